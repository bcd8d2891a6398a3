#include "base/settings.h"

#include "base/error.h"
#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_STRUCT = 4096 };

static sw_status_t stated_size(const void *theirs, const char *type, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return sw_fail(SW_ERR_INVALID, "%s.size is %zu: set it to sizeof(%s)", type, *size, type);
    return SW_OK;
}

sw_status_t sw_options_read(void *ours, size_t size, const void *theirs, const char *type)
{
    memset(ours, 0, size);
    if (!theirs)
        return SW_OK;
    size_t given;
    if (stated_size(theirs, type, &given) != SW_OK)
        return SW_ERR_INVALID;
    for (size_t i = size; i < given; i++)
        if (((const char *)theirs)[i] != 0)
            return sw_fail(SW_ERR_UNSUPPORTED, "%s sets an option that Sidewire %s does not have",
                           type, SW_VERSION);
    memcpy(ours, theirs, sw_min(size, given));
    return SW_OK;
}

sw_status_t sw_info_write(void *theirs, const void *ours, size_t size, const char *type)
{
    size_t given;
    if (stated_size(theirs, type, &given) != SW_OK)
        return SW_ERR_INVALID;
    memset(theirs, 0, given);
    memcpy(theirs, ours, sw_min(size, given));
    memcpy(theirs, &given, sizeof given);
    return SW_OK;
}

const char *sw_env(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

sw_status_t sw_parse_number(const char *what, const char *text, uint64_t least, uint64_t most,
                            uint64_t *value)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno != 0 || number < least || number > most)
        return sw_fail(SW_ERR_INVALID,
                       "%s is \"%s\": expected a whole number from %" PRIu64 " to %" PRIu64, what,
                       text, least, most);
    *value = number;
    return SW_OK;
}

sw_status_t sw_env_number(const char *name, uint64_t least, uint64_t most, uint64_t *value)
{
    const char *text = sw_env(name);
    return text ? sw_parse_number(name, text, least, most, value) : SW_OK;
}

sw_status_t sw_env_choice(const char *name, const char *const *words, unsigned *value)
{
    const char *text = sw_env(name);
    if (!text)
        return SW_OK;
    for (unsigned i = 0; words[i]; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *value = i;
            return SW_OK;
        }
    }
    sw_fail(SW_ERR_INVALID, "%s is \"%s\": expected %s", name, text, words[0]);
    for (unsigned i = 1; words[i]; i++)
        sw_fail(SW_ERR_INVALID, "%s%s%s", sw_error(), words[i + 1] ? ", " : " or ", words[i]);
    return SW_ERR_INVALID;
}

sw_status_t sw_name_check(const char *what, const char *name)
{
    size_t length =
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-");
    if (length == 0 || length >= SW_NAME_MAX || name[length])
        return sw_fail(SW_ERR_INVALID,
                       "\"%s\" is not a %s name: use 1 to %d letters, digits, '_' or '-'", name,
                       what, SW_NAME_MAX - 1);
    return SW_OK;
}

bool sw_path_next(const char **rest, char *directory, size_t capacity)
{
    *rest += strspn(*rest, ":");
    size_t length = strcspn(*rest, ":");
    snprintf(directory, capacity, "%.*s", (int)length, *rest);
    *rest += length;
    return length > 0;
}

static bool read_cpu(const char **text, unsigned long *cpu)
{
    char *end;
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;
    *cpu = strtoul(*text, &end, 10);
    *text = end + strspn(end, " ");
    return *cpu < CPU_SETSIZE;
}

sw_status_t sw_cpus_parse(const char *list, cpu_set_t *set)
{
    CPU_ZERO(set);
    unsigned long first;
    for (const char *text = list; read_cpu(&text, &first); text++) {
        unsigned long last = first;
        if (*text == '-') {
            text++;
            if (!read_cpu(&text, &last) || last < first)
                break;
        }
        for (unsigned long cpu = first; cpu <= last; cpu++)
            CPU_SET(cpu, set);
        if (*text == '\0')
            return SW_OK;
        if (*text != ',')
            break;
    }
    return sw_fail(SW_ERR_INVALID, "\"%s\" is not a list of CPUs below %d, such as 0-3,8", list,
                   CPU_SETSIZE);
}

void sw_cpus_format(const cpu_set_t *set, char list[SW_CPU_LIST_MAX])
{
    size_t used = 0;
    list[0] = '\0';
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, set))
            continue;
        size_t first = cpu;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, set))
            cpu++;
        used +=
            (size_t)snprintf(list + used, SW_CPU_LIST_MAX - used, "%s%zu", used ? "," : "", first);
        if (cpu > first)
            used += (size_t)snprintf(list + used, SW_CPU_LIST_MAX - used, "-%zu", cpu);
    }
}

sw_status_t sw_thread_move(pthread_t thread, const char *list)
{
    cpu_set_t asked;
    cpu_set_t granted;
    if (sw_cpus_parse(list, &asked) != SW_OK)
        return SW_ERR_INVALID;
    if (pthread_setaffinity_np(thread, sizeof asked, &asked) != 0 ||
        pthread_getaffinity_np(thread, sizeof granted, &granted) != 0 ||
        !CPU_EQUAL(&asked, &granted))
        return sw_fail(SW_ERR_INVALID, "CPUs %s are not all available on this machine", list);
    return SW_OK;
}
