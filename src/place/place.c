#include "place/place.h"

#include "base/error.h"
#include "base/system.h"

#include <string.h>

static const char prefix[] = SW_NEAR ":";

sw_status_t sw_place(const char *asked, const cpu_set_t *allowed, cpu_set_t *cpus)
{
    if (strncmp(asked, prefix, strlen(prefix)) != 0)
        return sw_cpus_parse(asked, cpus);
    const char *what = asked + strlen(prefix);
    bool is_list = what[strspn(what, "0123456789,- ")] == '\0';
    cpu_set_t busy;
    if (is_list && sw_cpus_parse(what, &busy) != SW_OK)
        return SW_ERR_INVALID;
    void *entry;
    if (sw_module_load("place-hwloc.so", "sw_near", &entry) != SW_OK)
        return sw_fail(SW_ERR_UNSUPPORTED, "\"near\" needs a Sidewire built with hwloc: %s",
                       sw_error());
    return ((sw_near_fn *)entry)(is_list ? NULL : what, &busy, allowed, cpus);
}

const char *sw_place_here(const char *asked, char room[SW_CPU_LIST_MAX + sizeof SW_NEAR])
{
    cpu_set_t ours;
    if (!asked || strcmp(asked, SW_NEAR) != 0 || sched_getaffinity(0, sizeof ours, &ours) != 0)
        return asked;
    sw_cpus_format(&ours, stpcpy(room, prefix));
    return room;
}
