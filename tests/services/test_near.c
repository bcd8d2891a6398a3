/* Placing a worker near its program or a device. Large machines are ones that hwloc makes up. */
#include "place/place.h"
#include "support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static sw_near_fn *load_module(void)
{
    void *module = dlopen(BUILD_DIR "/lib/sidewire/place-hwloc.so", RTLD_NOW);
    if (!module)
        skip_alone("built without hwloc");
    return (sw_near_fn *)dlsym(module, "sw_near");
}

/* Sets of CPUs are masks here. */
static uint64_t near(const char *device, uint64_t busy, uint64_t allowed)
{
    cpu_set_t sets[3] = {0};
    memcpy(&sets[0], &busy, sizeof busy);
    memcpy(&sets[1], &allowed, sizeof allowed);
    assert_ok(load_module()(device, &sets[0], &sets[1], &sets[2]));
    uint64_t chosen;
    memcpy(&chosen, &sets[2], sizeof chosen);
    return chosen;
}

ALONE_TEST(a_spare_core_comes_first_and_then_near_memory)
{
    setenv("HWLOC_SYNTHETIC", "numa:2 core:4 pu:2", 1);
    assert_int_equal(near(NULL, 0x0001, 0xffff), 0x00fc);
    assert_int_equal(near(NULL, 0x0c00, 0xffff), 0xf300);
    assert_int_equal(near(NULL, 0x0001, 0xf0f0), 0x00f0);
    assert_int_equal(near(NULL, 0x0055, 0xffff), 0xff00);
    assert_int_equal(near(NULL, 0x0001, 0x0003), 0x0002);
    assert_int_equal(near(NULL, 0xffff, 0xffff), 0xffff);
}

#define SETS(cpus, nodes)                                                                          \
    "cpuset=\"" cpus "\" complete_cpuset=\"" cpus "\" nodeset=\"" nodes                            \
    "\" complete_nodeset=\"" nodes "\""
#define PACKAGE(index, mask, inside)                                                               \
    "<object type=\"Package\" " SETS(                                                              \
        mask, mask) ">\n"                                                                          \
                    "<object type=\"NUMANode\" os_index=\"" index                                  \
                    "\" " SETS(mask, mask) "/>\n"                                                  \
                                           "<object type=\"PU\" os_index=\"" index                 \
                                           "\" " SETS(mask, mask) "/>\n" inside "</object>\n"
#define CARD                                                                                       \
    "<object type=\"PCIDev\" pci_busid=\"0000:3b:00.0\" pci_type=\"0207 [15b3:101b] [15b3:0007] "  \
    "00\">\n"                                                                                      \
    "<object type=\"OSDev\" name=\"mlx5_0\" osdev_type=\"3\"/>\n</object>\n"

ALONE_TEST(a_device_draws_a_worker_to_its_package)
{
    file_t machine =
        make_file("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n"
                  "<object type=\"Machine\" " SETS("0x3", "0x3") ">\n" PACKAGE("0", "0x1", "")
                      PACKAGE("1", "0x2", CARD) "</object>\n</topology>\n");
    setenv("HWLOC_XMLFILE", machine.path, 1);
    assert_int_equal(near("mlx5_0", 0, 3), 2);
    assert_int_equal(near("0000:3b:00.0", 0, 3), 2);
    assert_int_equal(near("mlx5_0", 0, 1), 1);
}

ALONE_TEST(a_near_worker_leaves_its_program_a_cpu)
{
    load_module();
    cpu_set_t all;
    cpu_set_t one = {0};
    sched_getaffinity(0, sizeof all, &all);
    if (CPU_COUNT(&all) < 2)
        skip_alone("it takes two CPUs");
    server_t server = server_start("127.0.0.1", NULL, NULL);
    int ours = sched_getcpu();
    CPU_SET(ours, &one);
    sched_setaffinity(0, sizeof one, &one);

    sw_worker_t *worker;
    setenv("SIDEWIRE_SERVICE", server.name, 1);
    assert_ok(sw_worker_create(WORKER_OPTIONS(.cpus = "near"), &worker));
    assert_int_equal(sched_getaffinity(worker_pid(worker), sizeof all, &all), 0);
    assert_false(CPU_ISSET(ours, &all));
    sw_worker_destroy(worker);
    assert_fails(sw_worker_create(WORKER_OPTIONS(.cpus = "near:nothing"), &worker),
                 SW_ERR_NOT_FOUND, "nothing");
    assert_fails(sw_worker_create(WORKER_OPTIONS(.cpus = "near:"), &worker), SW_ERR_INVALID,
                 "list of CPUs");
    setenv("SIDEWIRE_SERVICE", server.address, 1);
    assert_fails(sw_worker_create(WORKER_OPTIONS(.cpus = "near"), &worker), SW_ERR_INVALID,
                 "another host");

    /* A thread has only the job's CPUs to choose from. */
    sw_worker_info_t info = {.size = sizeof info};
    assert_ok(sw_worker_create(WORKER_OPTIONS(SW_WORKER_THREAD, .cpus = "near"), &worker));
    assert_ok(sw_worker_query(worker, &info));
    assert_int_equal(strtol(info.cpus, NULL, 10), ours);
    sw_worker_destroy(worker);
    server_stop(&server);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spare_core_comes_first_and_then_near_memory),
        cmocka_unit_test(a_device_draws_a_worker_to_its_package),
        cmocka_unit_test(a_near_worker_leaves_its_program_a_cpu)};
    return RUN_TESTS(tests);
}
