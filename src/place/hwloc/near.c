/* A module, so that the library neither needs hwloc nor reads the topology unless asked. */
#include "base/error.h"
#include "place/place.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <string.h>

SW_API sw_near_fn sw_near;

static sw_status_t around_device(hwloc_topology_t topology, const char *name, hwloc_cpuset_t near)
{
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, name);
    for (hwloc_obj_t each = NULL; !device && (each = hwloc_get_next_osdev(topology, each));)
        if (each->name && strcmp(each->name, name) == 0)
            device = each;
    if (!device)
        return sw_fail(SW_ERR_NOT_FOUND,
                       "this host has no network card, RDMA device or PCI address \"%s\"", name);
    hwloc_bitmap_copy(near, hwloc_get_non_io_ancestor_obj(topology, device)->cpuset);
    return SW_OK;
}

/* The CPUs of every object of this type that has one of `cpus`. */
static void widen(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t cpus,
                  hwloc_cpuset_t wide)
{
    hwloc_bitmap_copy(wide, cpus);
    for (hwloc_obj_t each = NULL; (each = hwloc_get_next_obj_by_type(topology, type, each));)
        if (hwloc_bitmap_intersects(each->cpuset, cpus))
            hwloc_bitmap_or(wide, wide, each->cpuset);
}

/* Narrows `choice` to what is, or is not, in `set`, unless that leaves nothing. */
static void prefer(hwloc_cpuset_t choice, hwloc_const_cpuset_t set, bool inside)
{
    if (inside && hwloc_bitmap_intersects(choice, set))
        hwloc_bitmap_and(choice, choice, set);
    else if (!inside && !hwloc_bitmap_isincluded(choice, set))
        hwloc_bitmap_andnot(choice, choice, set);
}

/* A core of its own matters more to a worker than near memory does. */
static void around_program(hwloc_topology_t topology, hwloc_const_cpuset_t busy,
                           hwloc_cpuset_t choice, hwloc_cpuset_t near)
{
    prefer(choice, busy, false);
    widen(topology, HWLOC_OBJ_CORE, busy, near);
    prefer(choice, near, false);
    widen(topology, HWLOC_OBJ_NUMANODE, busy, near);
}

static sw_status_t choose(hwloc_topology_t topology, const char *device, const cpu_set_t *busy,
                          const cpu_set_t *allowed, cpu_set_t *cpus)
{
    hwloc_cpuset_t choice = hwloc_bitmap_alloc();
    hwloc_cpuset_t near = hwloc_bitmap_alloc();
    hwloc_cpuset_t programs = hwloc_bitmap_alloc();
    sw_status_t status = choice && near && programs ? SW_OK : sw_fail_memory();
    if (status == SW_OK)
        hwloc_cpuset_from_glibc_sched_affinity(topology, choice, allowed, sizeof *allowed);
    if (status == SW_OK && device) {
        status = around_device(topology, device, near);
    } else if (status == SW_OK) {
        hwloc_cpuset_from_glibc_sched_affinity(topology, programs, busy, sizeof *busy);
        around_program(topology, programs, choice, near);
    }
    if (status == SW_OK) {
        prefer(choice, near, true);
        hwloc_cpuset_to_glibc_sched_affinity(topology, choice, cpus, sizeof *cpus);
    }
    hwloc_bitmap_free(choice);
    hwloc_bitmap_free(near);
    hwloc_bitmap_free(programs);
    return status;
}

sw_status_t sw_near(const char *device, const cpu_set_t *busy, const cpu_set_t *allowed,
                    cpu_set_t *cpus)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return sw_fail_memory();
    /* These would move the caller from CPU to CPU, or open GPU drivers and displays. */
    static const char *const unwanted[] = {"x86",       "cuda",   "nvml", "rsmi",
                                           "levelzero", "opencl", "gl"};
    for (size_t i = 0; i < sizeof unwanted / sizeof unwanted[0]; i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
    if (device)
        hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    sw_status_t status = hwloc_topology_load(topology) == 0
                             ? choose(topology, device, busy, allowed, cpus)
                             : sw_fail(SW_ERR_SYSTEM, "hwloc cannot read this host's topology");
    hwloc_topology_destroy(topology);
    return status;
}
