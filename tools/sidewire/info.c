/* `sidewire info` says what this host offers. It finds each path by setting it up, not by guessing,
 * and gathers everything as JSON, from which the text is printed too. */
#include "commands.h"
#include "environment.h"

#include <dlfcn.h>
#include <getopt.h>
#include <jansson.h>
#include <sidewire/connect.h>
#include <sidewire/gpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Usage: sidewire info [--json] [--toward HOST]\n"
    "Shows this host's devices, GPUs and plugins, the path that each kind of transfer would take\n"
    "with the present SIDEWIRE_ settings, and what is missing. Sends nothing to other hosts.\n\n"
    "  --json         one object\n"
    "  --toward HOST  only the network path that leads to this host\n";

enum { LINE = 768, ANSWER_MS = 10000 };

typedef struct {
    json_t *devices, *gpus, *plugins, *paths, *missing;
    bool has_rdma;
    bool tcp_works; /* on loopback */
} report_t;

/* Names and reasons may hold any bytes, which must neither break JSON nor steer a terminal. */
static json_t *text(const char *bytes)
{
    char clean[LINE];
    size_t length = strnlen(bytes, sizeof clean);
    for (size_t i = 0; i < length; i++)
        clean[i] = (char)(bytes[i] < ' ' || bytes[i] > '~' ? '?' : bytes[i]);
    return json_stringn(clean, length);
}

static void add_path(report_t *report, const char *transfer, const char *path, const char *detail)
{
    json_array_append_new(report->paths, json_pack("{so so so}", "transfer", text(transfer), "path",
                                                   text(path), "detail", text(detail)));
}

static void add_missing(report_t *report, const char *what, const char *help)
{
    json_array_append_new(report->missing,
                          json_pack("{so so}", "what", text(what), "help", text(help)));
}

/* ---- Paths -------------------------------------------------------------------------------- */

/* Connects a worker to itself. */
static sw_status_t try_link(sw_link_kind_t link, const char *device, const char *toward,
                            sw_peer_info_t *info)
{
    sw_worker_options_t options = {.size = sizeof options, .link = link, .device = device};
    sw_peer_options_t peer_options = {.size = sizeof peer_options, .toward = toward};
    sw_worker_t *worker = NULL;
    sw_queue_t *queue;
    sw_peer_t peers[2];
    sw_peer_desc_t desc;
    sw_completion_t done = {0};
    sw_status_t status = sw_worker_create(&options, &worker);
    for (size_t i = 0; i < 2 && status == SW_OK; i++)
        status = sw_peer_create(worker, &peer_options, &peers[i], &desc);
    *info = (sw_peer_info_t){.size = sizeof *info};
    if (status == SW_OK && (status = sw_queue_create(worker, NULL, &queue)) == SW_OK &&
        (status = sw_peer_connect(worker, peers[0], &desc)) == SW_OK &&
        (status = sw_peer_await(queue, peers[0], 0, 0)) == SW_OK &&
        (status = sw_wait(queue, ANSWER_MS, &done)) == SW_OK && (status = done.status) == SW_OK)
        status = sw_peer_query(worker, peers[0], info);
    sw_worker_destroy(worker);
    return status;
}

static bool link_is(const char *name)
{
    const char *setting = variable("SIDEWIRE_LINK");
    return setting && strcasecmp(setting, name) == 0;
}

/* No port is opened on an interface that nobody asked about. */
static sw_status_t try_tcp_on_loopback(report_t *report, const char *interface,
                                       sw_peer_info_t *info)
{
    sw_status_t status = report->tcp_works ? SW_OK : try_link(SW_LINK_TCP, "lo", NULL, info);
    report->tcp_works = status == SW_OK;
    snprintf(info->transport, sizeof info->transport, "tcp/%s", interface);
    return status;
}

/* Left to itself, a worker would reach itself by shared memory; so this asks for each kind. */
static void find_network_path(report_t *report, const char *transfer, const char *name, bool asked)
{
    sw_device_info_t device = {.size = sizeof device};
    sw_peer_info_t info;
    sw_status_t status = sw_device_find(name, &device);
    bool by_card = status == SW_OK && (link_is("rdma") || (device.rdma_up && !link_is("tcp")));
    if (by_card)
        status = try_link(SW_LINK_RDMA, name, NULL, &info);
    if (by_card && status != SW_OK && *device.interface && !link_is("rdma")) {
        add_missing(report, device.rdma, sw_error());
        by_card = false;
        status = SW_OK;
    }
    if (!by_card && status == SW_OK)
        status = asked || !*device.interface ? try_link(SW_LINK_TCP, name, NULL, &info)
                                             : try_tcp_on_loopback(report, device.interface, &info);
    if (status == SW_OK)
        add_path(report, transfer, info.transport,
                 by_card && *device.interface ? "TCP toward a host without a card" : "");
    else
        add_missing(report, transfer, sw_error());
}

static void find_path_toward(report_t *report, const char *host)
{
    char transfer[LINE];
    snprintf(transfer, sizeof transfer, "to %s", host);
    sw_peer_info_t info;
    if (try_link(SW_LINK_TCP, "", host, &info) != SW_OK)
        add_missing(report, transfer, sw_error());
    else if (strcmp(info.transport, "tcp/lo") == 0)
        add_path(report, transfer, "as within this host", "");
    else
        find_network_path(report, transfer, info.transport + strcspn(info.transport, "/") + 1,
                          true);
}

static void find_local_paths(report_t *report)
{
    static const char *const placements[] = {"", "a process", "a thread", "inline", "adaptive"};
    sw_worker_t *worker = NULL;
    sw_worker_info_t info = {.size = sizeof info};
    if (sw_worker_create(NULL, &worker) != SW_OK || sw_worker_query(worker, &info) != SW_OK) {
        add_missing(report, "workers", sw_error());
    } else {
        add_path(report, "commands to the worker", "ring", placements[info.placement]);
        add_path(report, "allocated memory", "mapped", "by the worker and by peers on this host");
        add_path(report, "ordinary memory", info.memory_path, info.memory_reason);
    }
    sw_worker_destroy(worker);

    sw_peer_info_t peer;
    if (try_link(SW_LINK_AUTO, NULL, NULL, &peer) == SW_OK)
        add_path(report, "within this host", peer.transport, "");
    else
        add_missing(report, "within this host", sw_error());
}

/* ---- What the host has -------------------------------------------------------------------- */

static json_t *device_json(const sw_device_info_t *device)
{
    const uint8_t *m = device->mac;
    char mac[18] = "";
    if (m[0] | m[1] | m[2] | m[3] | m[4] | m[5])
        snprintf(mac, sizeof mac, "%02x:%02x:%02x:%02x:%02x:%02x", m[0], m[1], m[2], m[3], m[4],
                 m[5]);
    return json_pack("{so so so si sb ss ss ss ss sb sb sI}", "name", text(device->name),
                     "interface", text(device->interface), "rdma", text(device->rdma), "rdma_port",
                     (int)device->rdma_port, "rdma_up", device->rdma_up, "pci", device->pci, "ipv4",
                     device->ipv4, "ipv6", device->ipv6, "mac", mac, "up", device->up, "loopback",
                     device->loopback, "speed_mbps", (json_int_t)device->speed_mbps);
}

static void find_devices(report_t *report, bool with_paths)
{
    size_t capacity = 0;
    size_t count = 0;
    sw_device_list(NULL, 0, &capacity);
    sw_device_info_t *devices = calloc(capacity + 1, sizeof *devices);
    if (devices)
        devices->size = sizeof *devices;
    if (!devices || sw_device_list(devices, capacity, &count) != SW_OK)
        add_missing(report, "devices", devices ? sw_error() : "out of memory");
    for (size_t i = 0; devices && i < count && i < capacity; i++) {
        const sw_device_info_t *device = &devices[i];
        json_array_append_new(report->devices, device_json(device));
        report->has_rdma |= device->rdma_up;
        bool addressed = *device->ipv4 || (*device->ipv6 && strncmp(device->ipv6, "fe80:", 5) != 0);
        char transfer[LINE];
        snprintf(transfer, sizeof transfer, "to hosts on %s", device->name);
        if (with_paths && device->up && !device->loopback && (addressed || device->rdma_up))
            find_network_path(report, transfer, device->name, false);
    }
    free(devices);
    if (!report->has_rdma)
        add_missing(
            report, "RDMA",
            "no RDMA device has an active port, so hosts talk by TCP: load the card's driver "
            "and install rdma-core; in a container, pass /dev/infiniband in");
}

static void find_gpus(report_t *report)
{
    for (int index = 0;; index++) {
        char name[16];
        snprintf(name, sizeof name, "%d", index);
        sw_gpu_info_t gpu = {.size = sizeof gpu};
        sw_status_t status = sw_gpu_select(name, &gpu);
        if (status != SW_OK) {
            if (index == 0 || status != SW_ERR_NOT_FOUND)
                add_missing(report, "GPU", sw_error());
            break;
        }
        json_array_append_new(report->gpus, json_pack("{si so so}", "index", index, "name",
                                                      text(gpu.name), "pci", text(gpu.pci)));
    }
    if (json_array_size(report->gpus) > 0) {
        add_path(report, "kernel, within this host", "direct",
                 "to regions given to sw_gpu_queue_map(); otherwise through the worker");
        add_path(report, "GPU memory, to other hosts", "staged", "through pinned host memory");
    }
}

static void find_plugins(report_t *report)
{
    sw_service_t *service = NULL;
    sw_service_info_t info = {.size = sizeof info};
    if (sw_service_open(NULL, &service) != SW_OK || sw_service_query(service, &info) != SW_OK)
        add_missing(report, "service", sw_error());
    for (size_t i = 0; info.plugins && info.plugins[i]; i++)
        json_array_append_new(report->plugins,
                              json_pack("{so sI}", "name", text(info.plugins[i]->name), "version",
                                        (json_int_t)info.plugins[i]->version));
    sw_service_close(service);
}

static void find_module(report_t *report, const char *file, const char *what, const char *help)
{
    char module[PRIVATE_PATH_MAX];
    private_path(file, module);
    if (!dlopen(module, RTLD_LAZY | RTLD_LOCAL)) {
        char why[LINE];
        snprintf(why, sizeof why, "%s: %s", help, dlerror());
        add_missing(report, what, why);
    }
}

static void find_key(report_t *report)
{
    const char *path = variable("SIDEWIRE_KEY_FILE");
    sw_channel_t *listener = NULL;
    if (!path)
        add_missing(report, "key",
                    "listeners, services and torchrun jobs reach other hosts only with a key: run "
                    "`sidewire key FILE` and set SIDEWIRE_KEY_FILE");
    else if (sw_channel_listen("127.0.0.1", 0, NULL, &listener) != SW_OK)
        add_missing(report, "key", sw_error());
    sw_channel_close(listener);
}

/* ---- Text --------------------------------------------------------------------------------- */

static const char *field(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

static long long number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void print_device(const json_t *device)
{
    printf("  %-16s%s", field(device, "name"),
           json_is_true(json_object_get(device, "up")) ? "up" : "down");
    if (*field(device, "rdma"))
        printf("  %s:%lld%s", field(device, "rdma"), number(device, "rdma_port"),
               json_is_true(json_object_get(device, "rdma_up")) ? "" : " (inactive)");
    if (number(device, "speed_mbps"))
        printf("  %g Gb/s", (double)number(device, "speed_mbps") / 1000);
    static const char *const keys[] = {"ipv4", "ipv6", "mac", "pci"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        printf("%s%s", *field(device, keys[i]) ? "  " : "", field(device, keys[i]));
}

static void print_gpu(const json_t *gpu)
{
    printf("  %-16lld%s  %s", number(gpu, "index"), field(gpu, "name"), field(gpu, "pci"));
}

static void print_plugin(const json_t *plugin)
{
    printf("  %-15s version %lld", field(plugin, "name"), number(plugin, "version"));
}

static void print_path(const json_t *path)
{
    printf("  %-27s %s", field(path, "transfer"), field(path, "path"));
    if (*field(path, "detail"))
        printf(" (%s)", field(path, "detail"));
}

static void print_missing(const json_t *missing)
{
    printf("  %s: %s", field(missing, "what"), field(missing, "help"));
}

static void print_section(const char *title, const json_t *list, void (*print)(const json_t *))
{
    printf("\n%s\n%s", title, json_array_size(list) ? "" : "  none\n");
    for (size_t i = 0; i < json_array_size(list); i++) {
        print(json_array_get(list, i));
        putchar('\n');
    }
}

/* ---- The command -------------------------------------------------------------------------- */

static void gather(report_t *report, const char *toward)
{
    const char *device = variable("SIDEWIRE_DEVICE");
    bool named = device != NULL;
    bool networked = !link_is("shm");
    find_plugins(report);
    find_local_paths(report);
    find_devices(report, networked && !named && !toward);
    if (networked && named)
        find_network_path(report, "to other hosts", device, true);
    else if (networked && toward)
        find_path_toward(report, toward);
    find_gpus(report);
    find_module(report, "bootstrap-pmix.so", "PMIx",
                "for joining under mpirun or srun without MPI, build Sidewire with libpmix-dev");
    if (report->has_rdma)
        find_module(report, "pipe-rdmacm.so", "RDMA CM", "build Sidewire with librdmacm-dev");
    find_key(report);
}

static int info(int argc, char **argv)
{
    static const struct option options[] = {{"json", no_argument, NULL, 'j'},
                                            {"toward", required_argument, NULL, 't'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    bool json = false;
    const char *toward = NULL;
    argv[0] = "sidewire info";
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == '?' || option == 'h') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? 0 : EXIT_USAGE;
        }
        json |= option == 'j';
        toward = option == 't' ? optarg : toward;
    }
    if (optind < argc) {
        fprintf(stderr, "sidewire info: unexpected argument %s\n%s", argv[optind], usage);
        return EXIT_USAGE;
    }

    report_t report = {json_array(), json_array(), json_array(), json_array(),
                       json_array(), false,        false};
    gather(&report, toward);
    json_t *all = json_pack("{ss so so so so so}", "version", sw_version(), "devices",
                            report.devices, "gpus", report.gpus, "plugins", report.plugins, "paths",
                            report.paths, "missing", report.missing);
    if (all && json) {
        json_dumpf(all, stdout, 0);
        putchar('\n');
    } else if (all) {
        printf("Sidewire %s\n", sw_version());
        print_section("Devices", report.devices, print_device);
        print_section("GPUs", report.gpus, print_gpu);
        print_section("Plugins", report.plugins, print_plugin);
        print_section("Paths", report.paths, print_path);
        print_section("Missing", report.missing, print_missing);
    }
    bool written = all && fflush(stdout) == 0 && !ferror(stdout);
    if (!written)
        perror("sidewire info: cannot write the report");
    json_decref(all);
    return !written;
}

COMMAND("info", "show devices, GPUs, plugins, paths and what is missing", info)
