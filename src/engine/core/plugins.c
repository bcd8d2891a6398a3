/* Loading plugins: the built-in ones, and files found by name on the service's path. */
#include "base/system.h"
#include "engine/core/core.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int sw_plugin_number(const sw_engine_t *engine, const char *name)
{
    for (unsigned i = 0; i < engine->host_count; i++)
        if (strcmp(engine->hosts[i].plugin.name, name) == 0)
            return (int)i;
    return -1;
}

static sw_status_t load(const char *path, const char *name, sw_host_t *host)
{
    /* Privately, since every plugin defines the same symbol. */
    host->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const sw_plugin_t *plugin = host->library ? dlsym(host->library, "sw_plugin") : NULL;
    sw_status_t status =
        plugin ? sw_options_read(&host->plugin, sizeof host->plugin, plugin, "sw_plugin_t")
               : sw_fail(SW_ERR_INVALID, "%s", dlerror());
    if (status == SW_OK &&
        (!host->plugin.command || !host->plugin.name || strcmp(host->plugin.name, name) != 0))
        status = sw_fail(SW_ERR_INVALID, "it must have a `command` and the name of its file");
    if (status == SW_OK)
        return SW_OK;
    if (host->library)
        dlclose(host->library);
    return sw_fail(status, "cannot load plugin %s: %s", name, sw_error());
}

static sw_status_t find(const char *plugin_path, const char *name, sw_host_t *host)
{
    sw_status_t status = sw_name_check("plugin", name);
    if (status != SW_OK)
        return status;
    char directory[PATH_MAX];
    char path[PATH_MAX + SW_NAME_MAX + 4];
    for (const char *rest = plugin_path; sw_path_next(&rest, directory, sizeof directory);) {
        snprintf(path, sizeof path, "%s/%s.so", directory, name);
        if (access(path, F_OK) == 0)
            return load(path, name, host);
    }
    return sw_fail(
        SW_ERR_NOT_FOUND,
        "there is no plugin %s.so in %s (see SIDEWIRE_PLUGIN_PATH, or --plugin-path for a "
        "shared service)",
        name, plugin_path);
}

static sw_status_t open_host(sw_engine_t *engine, const sw_host_t *loaded)
{
    sw_host_t *host = &engine->hosts[engine->host_count];
    *host = *loaded;
    host->engine = engine;
    host->state = host;
    host->paths = engine->page->stats.paths;
    sw_fail(SW_OK, "it gave no reason");
    sw_status_t status = host->plugin.open ? host->plugin.open(host, &host->state) : SW_OK;
    if (status == SW_OK) {
        engine->pollers |= (uint32_t)(host->plugin.poll != NULL) << engine->host_count++;
        return SW_OK;
    }
    status = sw_fail(sw_foreign_failure(status), "plugin %s did not open: %s", host->plugin.name,
                     sw_error());
    if (host->library)
        dlclose(host->library);
    return status;
}

sw_status_t sw_plugins_open(sw_engine_t *engine, const sw_plugin_t *const *builtins,
                            sw_message_t *names, const char *plugin_path)
{
    sw_status_t status = SW_OK;
    for (size_t i = 0; builtins[i] && status == SW_OK; i++)
        status = open_host(engine, &(sw_host_t){.plugin = *builtins[i]});

    for (uint64_t left = sw_take_number(names); left > 0 && status == SW_OK; left--) {
        const char *name = sw_take_string(names);
        if (sw_plugin_number(engine, name) >= 0)
            continue;
        if (engine->host_count == SW_MAX_PLUGINS)
            return sw_fail(SW_ERR_LIMIT, "a worker holds at most %d plugins", SW_MAX_PLUGINS);
        sw_host_t host = {0};
        status = find(plugin_path, name, &host);
        if (status == SW_OK)
            status = open_host(engine, &host);
    }
    return status;
}

void sw_plugins_beat(sw_engine_t *engine)
{
    for (unsigned i = 0; i < engine->host_count; i++)
        if (engine->hosts[i].plugin.beat)
            engine->hosts[i].plugin.beat(engine->hosts[i].state, SW_BEATS);
}

void sw_plugins_close(sw_engine_t *engine)
{
    while (engine->host_count > 0) {
        sw_host_t *host = &engine->hosts[--engine->host_count];
        if (host->plugin.close)
            host->plugin.close(host->state);
        if (host->library)
            dlclose(host->library);
    }
}

void sw_plugin_describe(const sw_plugin_t *plugin, sw_message_t *list)
{
    sw_add_string(list, plugin->name);
    sw_add_number(list, plugin->version);
}

sw_status_t sw_describe_plugin(const char *path, const char *name, sw_message_t *list)
{
    sw_host_t host = {0};
    sw_status_t status = load(path, name, &host);
    if (status == SW_OK)
        sw_plugin_describe(&host.plugin, list);
    return status;
}
