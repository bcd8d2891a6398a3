/* Finding and loading the DOCA plugins on UROM_PLUGIN_PATH. */
#include "adapter.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOAD_MS = 10000 };

typedef doca_error_t get_iface_t(struct urom_plugin_iface *iface);
typedef doca_error_t get_version_t(uint64_t *version);

static bool directory_at(uint64_t index, char directory[PATH_MAX])
{
    const char *rest = getenv("UROM_PLUGIN_PATH");
    for (; rest && index > 0; index--)
        if ((rest = strchr(rest, ';')))
            rest++;
    if (rest)
        snprintf(directory, PATH_MAX, "%.*s", (int)strcspn(rest, ";"), rest);
    return rest;
}

/* Privately, since all have the same symbols; and for good, since some leave threads behind. */
static void *load(uint64_t index, const char *name)
{
    char directory[PATH_MAX];
    char path[PATH_MAX + DOCA_UROM_PLUGIN_NAME_MAX_LEN + 4];
    if (strchr(name, '/') || !directory_at(index, directory) || !*directory) {
        sw_fail(SW_ERR_NOT_FOUND, "it is not on UROM_PLUGIN_PATH");
        return NULL;
    }
    snprintf(path, sizeof path, "%s/%s.so", directory, name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        sw_fail(SW_ERR_INVALID, "%s", dlerror());
    return library;
}

sw_status_t sd_file_load(uint64_t directory, const char *name, struct urom_plugin_iface *iface)
{
    void *library = load(directory, name);
    if (!library)
        return sw_fail(SW_ERR_INVALID, "cannot load plugin %s: %s", name, sw_error());
    get_iface_t *get_iface = (get_iface_t *)dlsym(library, "urom_plugin_get_iface");
    DOCA_STRUCT_CTOR(*iface);
    if (!get_iface || get_iface(iface) != DOCA_SUCCESS || !iface->open || !iface->worker_cmd ||
        !iface->progress || !iface->notif_pack)
        return sw_fail(SW_ERR_INVALID, "plugin %s did not give a whole table of entry points",
                       name);
    return SW_OK;
}

static void examine(sd_file_t *file)
{
    void *library = load(file->directory, file->info.plugin_name);
    if (!library) {
        snprintf(file->problem, sizeof file->problem, "%s", sw_error());
        return;
    }
    get_version_t *get_version = (get_version_t *)dlsym(library, "urom_plugin_get_version");
    file->is_plugin = get_version && dlsym(library, "urom_plugin_get_iface") &&
                      get_version(&file->info.version) == DOCA_SUCCESS;
}

/* In a child, so that a file that crashes or hangs as it loads is merely left off the list. */
static void examine_apart(sd_file_t *file)
{
    int ends[2];
    if (pipe(ends) != 0) {
        snprintf(file->problem, sizeof file->problem, "cannot make a pipe: %m");
        return;
    }
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        examine(file);
        _exit(write(ends[1], file, sizeof *file) != sizeof *file);
    }
    close(ends[1]);
    if (child < 0)
        snprintf(file->problem, sizeof file->problem, "cannot fork: %m");
    else if (poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, LOAD_MS) != 1 ||
             read(ends[0], file, sizeof *file) != sizeof *file)
        snprintf(file->problem, sizeof file->problem, "it crashed or hung as it was loaded");
    close(ends[0]);
    if (child > 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

static int is_library(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return suffix && suffix != entry->d_name && strcmp(suffix, ".so") == 0;
}

bool sd_file_describe(uint64_t index, sd_file_t *file)
{
    char directory[PATH_MAX];
    for (*file = (sd_file_t){0}; directory_at(file->directory, directory); file->directory++) {
        struct dirent **entries;
        int count = scandir(directory, &entries, is_library, alphasort);
        if (count < 0)
            continue;
        size_t length = index < (uint64_t)count ? strlen(entries[index]->d_name) - 3 : 0;
        if (length > 0)
            memcpy(file->info.plugin_name, entries[index]->d_name,
                   sw_min(length, sizeof file->info.plugin_name - 1));
        for (int i = 0; i < count; i++)
            free(entries[i]);
        free(entries);

        if (length >= sizeof file->info.plugin_name)
            snprintf(file->problem, sizeof file->problem, "its name is too long");
        else if (length > 0)
            examine_apart(file);
        if (length > 0)
            return true;
        index -= (uint64_t)count;
    }
    return false;
}
