/* What a program may put in its worker's environment. */
#include "service/service.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_VARIABLES = 1024 };

/* Such a variable would let a program run its own code in a shared service's worker. */
static bool steers_a_loader(const char *setting)
{
    static const char *const prefixes[] = {"LD_",
                                           "GLIBC_TUNABLES=",
                                           "GCONV_PATH=",
                                           "OPENSSL_",
                                           "UCX_MODULE_DIR=",
                                           "UCX_CONFIG_DIR=",
                                           "IBV_DRIVERS=",
                                           "RDMAV_DRIVERS=",
                                           "CUDA_INJECTION",
                                           "UROM_PLUGIN_PATH="};
    for (size_t i = 0; i < sw_count(prefixes); i++)
        if (sw_starts_with(setting, prefixes[i]))
            return true;
    return false;
}

static bool is_listed(const char *names, const char *setting, size_t name_length)
{
    for (size_t length; names && *names; names += length + (names[length] == ',')) {
        length = strcspn(names, ",");
        if (length == name_length && strncmp(names, setting, length) == 0)
            return true;
    }
    return false;
}

/* Any library may take a file's name from any variable, so the network gets only known ones. */
static bool is_allowed(const sw_program_t *program, const char *setting, size_t name_length)
{
    return !program->conn ||
           is_listed("UCX_TLS,UCX_NET_DEVICES,UCX_LOG_LEVEL", setting, name_length) ||
           is_listed(program->server->allowed_env, setting, name_length);
}

sw_status_t sw_environment_build(const sw_program_t *program, sw_message_t *request,
                                 const char ***out)
{
    uint64_t added = sw_take_number(request);
    if (added > MAX_VARIABLES)
        return sw_fail(SW_ERR_LIMIT, "a worker takes at most %d environment settings",
                       MAX_VARIABLES);
    size_t count = 0;
    while (environ[count])
        count++;
    const char **env = *out = calloc(count + added + 1, sizeof *env);
    if (!env)
        return sw_fail_memory();
    memcpy(env, environ, count * sizeof *env);

    for (; added > 0; added--) {
        const char *setting = sw_take_string(request);
        size_t name_length = strcspn(setting, "=");
        if (name_length == 0 || !setting[name_length])
            return sw_fail(SW_ERR_INVALID, "\"%s\" is not of the form NAME=value", setting);
        if (steers_a_loader(setting))
            return sw_fail(SW_ERR_REFUSED,
                           "%.*s decides what code is loaded, so a worker takes it only from its "
                           "service's environment",
                           (int)name_length, setting);
        if (!is_allowed(program, setting, name_length))
            return sw_fail(SW_ERR_REFUSED,
                           "a program on another host may set %.*s only if the service was started "
                           "with --allow-env for it",
                           (int)name_length, setting);
        size_t at = 0;
        while (at < count && strncmp(env[at], setting, name_length + 1) != 0)
            at++;
        count += at == count;
        env[at] = setting;
    }
    return SW_OK;
}
