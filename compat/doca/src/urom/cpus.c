/* The service's CPUs, and those that SIDEWIRE_DOCA_CPUS pretends it has. */
#include "urom/urom.h"

doca_error_t sd_cpus_learn(struct doca_urom_service *service, const char *list)
{
    DOCA_CPU_ZERO(&service->real_cpus);
    for (char *end; *list; list = *end ? end + 1 : end) {
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        for (; first <= last && first < UCS_CPU_SETSIZE; first++)
            DOCA_CPU_SET(first, &service->real_cpus);
    }
    service->cpus = service->real_cpus;

    const char *pretended = getenv("SIDEWIRE_DOCA_CPUS");
    if (!pretended || !*pretended)
        return DOCA_SUCCESS;
    char *end;
    long count = strtol(pretended, &end, 10);
    if (*end || count < 1 || count > UCS_CPU_SETSIZE)
        return sd_fail(DOCA_ERROR_INVALID_VALUE,
                       "SIDEWIRE_DOCA_CPUS is a count from 1 to %d, not \"%s\"", UCS_CPU_SETSIZE,
                       pretended);
    while (count-- > 0)
        DOCA_CPU_SET(count, &service->cpus);
    return DOCA_SUCCESS;
}

/* A worker that asks for a pretended CPU may run on any real one, which an empty list means. */
doca_error_t sd_cpus_choose(const struct doca_urom_service *service, const doca_cpu_set_t *set,
                            char list[SD_CPU_LIST_MAX])
{
    int length = 0;
    bool real = true;
    for (int cpu = 0; cpu < UCS_CPU_SETSIZE; cpu++) {
        if (!doca_cpu_is_set(cpu, set))
            continue;
        if (!doca_cpu_is_set(cpu, &service->cpus))
            return sd_fail(DOCA_ERROR_INVALID_VALUE,
                           "the service does not have CPU %d (see SIDEWIRE_DOCA_CPUS)", cpu);
        real = real && doca_cpu_is_set(cpu, &service->real_cpus);
        length += snprintf(list + length, (size_t)(SD_CPU_LIST_MAX - length), "%s%d",
                           length ? "," : "", cpu);
    }
    list[real ? length : 0] = '\0';
    return DOCA_SUCCESS;
}
