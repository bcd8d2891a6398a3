/* Which CPUs each thread and its worker run on. */
#include "environment.h"
#include "perf/tool.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool cpu_list_parse(const char *text, cpu_list_t *list)
{
    list->count = 0;
    for (const char *at = text; isdigit((unsigned char)*at);) {
        char *end;
        unsigned long first = strtoul(at, &end, 10);
        unsigned long last = first;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        if (first > last || last >= CPU_SETSIZE || list->count + (last - first) >= CPU_SETSIZE)
            break;
        while (first <= last)
            list->cpus[list->count++] = (uint16_t)first++;
        if (!*end)
            return true;
        if (*end != ',')
            break;
        at = end + 1;
    }
    return complain("\"%s\" is not a list of CPUs below %d, such as 0,2,4-7", text, CPU_SETSIZE);
}

void cpu_set_format(const cpu_set_t *set, char *text, size_t capacity)
{
    *text = '\0';
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, set))
            continue;
        int first = cpu;
        while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, set))
            cpu++;
        append(text, capacity, first == cpu ? "%s%d" : "%s%d-%d", *text ? "," : "", first, cpu);
    }
}

/* The first number in one of a CPU's topology files. */
static long topology(int cpu, const char *name, long otherwise)
{
    char text[128];
    snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/%s", cpu, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return otherwise;
    long value = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : otherwise;
    fclose(file);
    return value;
}

typedef struct {
    long sibling, cache, cpu;
} candidate_t;

static int by_preference(const void *left, const void *right)
{
    const candidate_t *a = left;
    const candidate_t *b = right;
    return (int)(a->sibling != b->sibling ? a->sibling - b->sibling
                 : a->cache != b->cache   ? a->cache - b->cache
                                          : a->cpu - b->cpu);
}

/* One CPU of every core before any core's second, and those that share a cache together. */
static void rank_cpus(const cpu_set_t *allowed, cpu_list_t *list)
{
    candidate_t candidates[CPU_SETSIZE];
    uint8_t taken[CPU_SETSIZE] = {0};
    list->count = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, allowed))
            continue;
        unsigned long core = (unsigned long)topology(cpu, "topology/thread_siblings_list", cpu);
        candidates[list->count++] = (candidate_t){
            taken[core % CPU_SETSIZE]++, topology(cpu, "cache/index3/shared_cpu_list", 0), cpu};
    }
    qsort(candidates, list->count, sizeof *candidates, by_preference);
    for (uint32_t i = 0; i < list->count; i++)
        list->cpus[i] = (uint16_t)candidates[i].cpu;
}

/* A list with a CPU for each of `takers` is dealt out in order, and a shorter one is shared. */
static void deal(const cpu_list_t *list, uint32_t index, uint32_t takers, cpu_set_t *set)
{
    CPU_ZERO(set);
    for (uint32_t i = 0; i < list->count; i++)
        if (list->count < takers || i == index)
            CPU_SET(list->cpus[i], set);
}

static uint32_t distinct(const cpu_list_t *list, cpu_set_t *seen)
{
    for (uint32_t i = 0; i < list->count; i++)
        CPU_SET(list->cpus[i], seen);
    return (uint32_t)CPU_COUNT(seen);
}

void place_choose(const job_t *job, uint32_t thread, uint32_t threads, bool is_inline,
                  place_t *place)
{
    const options_t *options = job->options;
    /* A server and its client have a command line each. */
    bool alone = job->adopts || options->server;
    uint32_t index = job->local_rank * threads + thread;
    uint32_t takers = job->local_ranks * threads;
    uint32_t pollers = is_inline ? takers : 2 * takers;
    uint32_t given_index = alone ? thread : index;
    uint32_t given_takers = alone ? threads : takers;

    cpu_set_t worker;
    CPU_ZERO(&worker);
    place->program = job->allowed;
    place->crowded = !job->bound && (uint32_t)CPU_COUNT(&job->allowed) < pollers;
    if (options->cpus.count || options->worker_cpus.count) {
        cpu_set_t seen = {0};
        if (options->cpus.count) {
            deal(&options->cpus, given_index, given_takers, &place->program);
            place->crowded |= distinct(&options->cpus, &seen) < given_takers;
        }
        if (options->worker_cpus.count) {
            deal(&options->worker_cpus, given_index, given_takers, &worker);
            place->crowded |= !is_inline && options->cpus.count &&
                              distinct(&options->worker_cpus, &seen) < 2 * given_takers;
        }
    } else if (!options->unpinned && !job->bound && !place->crowded) {
        cpu_list_t best;
        rank_cpus(&job->allowed, &best);
        /* The first CPU takes most interrupts, so it is left out when there are plenty. */
        uint32_t first = best.count > 2 * pollers;
        deal(&best, first + index, 0, &place->program);
        if (!variable("SIDEWIRE_SERVICE"))
            deal(&best, first + takers + index, 0, &worker);
    }
    if (is_inline)
        CPU_ZERO(&worker);
    cpu_set_format(&worker, place->worker, sizeof place->worker);
}

bool place_enter(const cpu_set_t *set)
{
    if (sched_setaffinity(0, sizeof *set, set) == 0)
        return true;
    int error = errno;
    char text[256];
    cpu_set_format(set, text, sizeof text);
    return complain("cannot run on CPU %s: %s", text,
                    error == EINVAL ? "it is not available here" : strerror(error));
}
