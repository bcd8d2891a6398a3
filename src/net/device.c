/* Lists network interfaces and RDMA ports from the kernel and /sys, with no need of libibverbs. */
#include "base/error.h"
#include "base/settings.h"
#include "base/util.h"
#include "net/route.h"

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sidewire/connect.h>
#include <stdio.h>
#include <stdlib.h>

#define COPY(field, text) snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text)

enum { LINE = 64 };

typedef struct {
    sw_device_info_t *each;
    size_t count;
    bool incomplete; /* memory ran out */
} devices_t;

/* A file's first line, or "". */
static const char *read_line(const char *directory, const char *name, char line[LINE])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, LINE, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static const char *read_attribute(const char *interface, const char *name, char line[LINE])
{
    char directory[2 * LINE];
    snprintf(directory, sizeof directory, "/sys/class/net/%s", interface);
    return read_line(directory, name, line);
}

static bool is_pci(const char *text)
{
    int length = 0;
    sscanf(text, "%*4x:%*2x:%*2x.%*1x%n", &length);
    return length == sizeof "0000:00:00.0" - 1 && !text[length];
}

/* The nearest PCI function above the device: a virtio NIC has a level of its own in between. */
static void read_pci(const char *directory, sw_device_info_t *device)
{
    char path[PATH_MAX];
    if (!realpath(directory, path))
        return;
    for (char *last; !*device->pci && (last = strrchr(path, '/')); *last = '\0')
        if (is_pci(last + 1))
            COPY(device->pci, last + 1);
}

static sw_device_info_t *named(devices_t *devices, const char *name)
{
    for (size_t i = 0; i < devices->count; i++)
        if (strcmp(devices->each[i].name, name) == 0)
            return &devices->each[i];
    return NULL;
}

static sw_device_info_t *append(devices_t *devices, const char *name)
{
    sw_device_info_t *each = reallocarray(devices->each, devices->count + 1, sizeof *each);
    devices->incomplete |= !each;
    if (!each)
        return NULL;
    devices->each = each;
    sw_device_info_t *device = memset(&each[devices->count++], 0, sizeof *each);
    COPY(device->name, name);
    return device;
}

static void note_address(sw_device_info_t *device, const struct sockaddr *raw)
{
    sw_address_t address = sw_address_of(raw);
    if (raw->sa_family == AF_INET && !*device->ipv4) {
        inet_ntop(AF_INET, &address.v4.sin_addr, device->ipv4, sizeof device->ipv4);
    } else if (address.any.sa_family == AF_INET6 &&
               (!*device->ipv6 || strncmp(device->ipv6, "fe80:", 5) == 0)) {
        inet_ntop(AF_INET6, &address.v6.sin6_addr, device->ipv6, sizeof device->ipv6);
    } else if (raw->sa_family == AF_PACKET) {
        const struct sockaddr_ll *link = (const void *)raw;
        if (link->sll_halen == sizeof device->mac)
            memcpy(device->mac, link->sll_addr, sizeof device->mac);
    }
}

static void add_interface(devices_t *devices, const struct ifaddrs *entry)
{
    char name[IF_NAMESIZE];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
    sw_device_info_t *device = named(devices, name);
    if (!device && (device = append(devices, name))) {
        char directory[LINE];
        char line[LINE];
        snprintf(directory, sizeof directory, "/sys/class/net/%s", name);
        COPY(device->interface, name);
        device->up = (entry->ifa_flags & IFF_UP) && (entry->ifa_flags & IFF_RUNNING);
        device->loopback = entry->ifa_flags & IFF_LOOPBACK;
        long speed = strtol(read_line(directory, "speed", line), NULL, 10);
        device->speed_mbps = speed > 0 ? (uint32_t)speed : 0;
        read_pci(directory, device);
    }
    if (device && entry->ifa_addr)
        note_address(device, entry->ifa_addr);
}

/* `port` is "/sys/class/infiniband/NAME/ports/NUMBER". */
static void describe_port(const char *port, sw_device_info_t *device)
{
    char line[LINE];
    sscanf(port, "/sys/class/infiniband/%56[^/]", device->rdma);
    device->rdma_port = (uint16_t)strtoul(strrchr(port, '/') + 1, NULL, 10);
    device->rdma_up = strstr(read_line(port, "state", line), "ACTIVE") != NULL;
    if (!device->speed_mbps)
        device->speed_mbps = 1000 * (uint32_t)strtoul(read_line(port, "rate", line), NULL, 10);
    read_pci(port, device);
}

static bool attach(devices_t *devices, const char *interface, const char *port)
{
    sw_device_info_t *device = named(devices, interface);
    if (!device || *device->rdma)
        return false;
    describe_port(port, device);
    return true;
}

static glob_t match(const char *directory, const char *pattern)
{
    char path[PATH_MAX];
    glob_t found = {0};
    snprintf(path, sizeof path, "%s/%s", directory, pattern);
    glob(path, 0, NULL, &found);
    return found;
}

/* An interface for another partition, such as ib0.8001, names its parent. */
static void attach_children(devices_t *devices, const char *parent, const char *port)
{
    char line[LINE];
    for (size_t i = 0; i < devices->count; i++) {
        const char *interface = devices->each[i].interface;
        if (*interface && strcmp(read_attribute(interface, "parent", line), parent) == 0)
            attach(devices, interface, port);
    }
}

/* RoCE names its interfaces beside its GIDs; IP over InfiniBand shares the NIC's directory. */
static void add_port(devices_t *devices, const char *port)
{
    sw_device_info_t alone = {0};
    describe_port(port, &alone);
    char line[LINE];
    bool attached = false;
    glob_t found = match(port, "gid_attrs/ndevs/*");
    for (size_t i = 0; i < found.gl_pathc; i++)
        attached |= attach(devices, read_line("", found.gl_pathv[i], line), port);
    globfree(&found);
    found = match(port, "../../device/net/*");
    bool roce = attached;
    for (size_t i = 0; i < found.gl_pathc && !roce; i++) {
        const char *interface = strrchr(found.gl_pathv[i], '/') + 1;
        if (strtoul(read_line(found.gl_pathv[i], "dev_port", line), NULL, 10) + 1 ==
            alone.rdma_port) {
            attached |= attach(devices, interface, port);
            attach_children(devices, interface, port);
        }
    }
    globfree(&found);

    snprintf(alone.name, sizeof alone.name, "%.56s:%u", alone.rdma, alone.rdma_port);
    alone.up = alone.rdma_up;
    sw_device_info_t *device = attached ? NULL : append(devices, "");
    if (device)
        *device = alone;
}

static sw_status_t read_devices(devices_t *devices)
{
    *devices = (devices_t){0};
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0)
        return sw_fail_errno("cannot list the network interfaces");
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        add_interface(devices, one);
    freeifaddrs(all);
    glob_t ports = match("/sys/class/infiniband", "*/ports/*");
    for (size_t i = 0; i < ports.gl_pathc; i++)
        add_port(devices, ports.gl_pathv[i]);
    globfree(&ports);
    return devices->incomplete ? sw_fail_memory() : SW_OK;
}

static bool answers_to(const sw_device_info_t *device, const char *name)
{
    char port[2 * LINE];
    snprintf(port, sizeof port, "%s:%u", device->rdma, device->rdma_port);
    const char *without_domain = strchr(device->pci, ':');
    return (*device->rdma && (strcmp(device->rdma, name) == 0 || strcmp(port, name) == 0)) ||
           (without_domain &&
            (strcasecmp(device->pci, name) == 0 || strcasecmp(without_domain + 1, name) == 0));
}

static sw_status_t choose(devices_t *devices, const char *name, sw_device_info_t *chosen)
{
    const sw_device_info_t *exact = named(devices, name);
    const sw_device_info_t *best = exact;
    for (size_t i = 0; i < devices->count && !exact; i++) {
        const sw_device_info_t *device = &devices->each[i];
        if (answers_to(device, name) &&
            (!best || device->rdma_up + device->up > best->rdma_up + best->up))
            best = device;
    }
    if (best) {
        *chosen = *best;
        return SW_OK;
    }
    sw_fail(SW_ERR_NOT_FOUND, "there is no device named %s: this host has", name);
    for (size_t i = 0; devices->each && i < devices->count; i++) {
        const sw_device_info_t *device = &devices->each[i];
        bool both = *device->interface && *device->rdma;
        sw_fail(SW_ERR_NOT_FOUND, "%s%s %s%s%s", sw_error(), i ? "," : "", device->name,
                both ? " or " : "", both ? device->rdma : "");
    }
    return SW_ERR_NOT_FOUND;
}

static sw_status_t check_gid(const sw_device_info_t *device, const char *text, int *gid)
{
    uint64_t index;
    if (sw_parse_number("the GID index", text, 0, UINT8_MAX, &index) != SW_OK)
        return SW_ERR_INVALID;
    if (!*device->rdma)
        return sw_fail(SW_ERR_NOT_FOUND, "%s has no RDMA device, and so no GIDs", device->name);
    char path[3 * LINE];
    char line[LINE];
    snprintf(path, sizeof path, "%s/ports/%u/gids/%u", device->rdma, device->rdma_port,
             (unsigned)index);
    read_line("/sys/class/infiniband", path, line);
    if (!line[strspn(line, "0:")])
        return sw_fail(SW_ERR_NOT_FOUND, "%s:%u has no GID at index %s (see `ibv_devinfo -v`)",
                       device->rdma, device->rdma_port, text);
    *gid = (int)index;
    return SW_OK;
}

static bool is_gid_of(const char *text, const sw_address_t *address)
{
    struct sockaddr_in6 gid = {.sin6_family = AF_INET6};
    if (inet_pton(AF_INET6, text, &gid.sin6_addr) != 1)
        return false;
    sw_address_t its = sw_address_of((const struct sockaddr *)&gid);
    return sw_address_same_host(&its, address);
}

/* A RoCE port has GIDs for each address of each of its interfaces, VLANs included, and the one in
 * use decides which of them carries the traffic. Version 2 is the one that routers forward. */
static int find_gid(const sw_device_info_t *device, const sw_address_t *address)
{
    char port[3 * LINE];
    snprintf(port, sizeof port, "/sys/class/infiniband/%s/ports/%u", device->rdma,
             device->rdma_port);
    int best = -1;
    int best_merit = -1;
    glob_t found = match(port, "gid_attrs/ndevs/*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char name[LINE];
        char line[LINE];
        if (strcmp(read_line("", found.gl_pathv[i], line), device->interface) != 0)
            continue;
        int index = (int)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);
        snprintf(name, sizeof name, "gids/%d", index);
        int merit = 2 * is_gid_of(read_line(port, name, line), address);
        snprintf(name, sizeof name, "gid_attrs/types/%d", index);
        merit += strstr(read_line(port, name, line), "v2") != NULL;
        if (merit > best_merit) {
            best = index;
            best_merit = merit;
        }
    }
    globfree(&found);
    return best;
}

/* Without the bit for full membership, which the port's table has. -1 unless it is a child. */
static int find_pkey(const char *interface)
{
    char line[LINE];
    if (!*read_attribute(interface, "parent", line) || !*read_attribute(interface, "pkey", line))
        return -1;
    return (int)(strtoul(line, NULL, 16) & 0x7fff);
}

static bool parse_address(const char *text, sw_address_t *address)
{
    memset(address, 0, sizeof *address);
    if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1)
        address->any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1)
        address->any.sa_family = AF_INET6;
    return address->any.sa_family != AF_UNSPEC;
}

/* An address of this host, or an address's label such as "eth0:1", stands for its interface. */
static void resolve_alias(char name[SW_HOST_MAX], sw_route_t *route)
{
    sw_address_t given;
    bool numeric = parse_address(name, &given);
    struct ifaddrs *all;
    if ((!numeric && !strchr(name, ':')) || getifaddrs(&all) != 0)
        return;
    for (const struct ifaddrs *one = all; one && !route->pinned; one = one->ifa_next) {
        sw_address_t its = one->ifa_addr ? sw_address_of(one->ifa_addr) : (sw_address_t){0};
        if (numeric ? sw_address_same_host(&its, &given)
                    : its.any.sa_family == AF_INET && strcmp(one->ifa_name, name) == 0) {
            route->address = its;
            route->pinned = true;
            snprintf(name, SW_HOST_MAX, "%.*s", (int)strcspn(one->ifa_name, ":"), one->ifa_name);
        }
    }
    freeifaddrs(all);
}

static sw_status_t find(const char *text, sw_device_info_t *device, sw_route_t *route)
{
    char name[SW_HOST_MAX];
    snprintf(name, sizeof name, "%s", text);
    char *suffix = strchr(name, '/');
    *route = (sw_route_t){.gid = -1, .pkey = -1};
    route->ipv6 = suffix && strcmp(suffix, "/6") == 0;
    route->pinned = suffix && parse_address(suffix + 1, &route->address);
    if (route->ipv6 || route->pinned)
        *suffix = '\0';
    char gid[LINE] = "";
    char *at = strchr(name, '@');
    if (at) {
        COPY(gid, at + 1);
        *at = '\0';
    }
    resolve_alias(name, route);
    devices_t devices;
    sw_status_t status = read_devices(&devices);
    if (status == SW_OK)
        status = choose(&devices, name, device);
    free(devices.each);
    if (status != SW_OK)
        return status;
    if (route->ipv6 && !*device->ipv6)
        return sw_fail(SW_ERR_NOT_FOUND, "%s has no IPv6 address", device->name);
    if (!route->pinned)
        parse_address(route->ipv6 || !*device->ipv4 ? device->ipv6 : device->ipv4, &route->address);
    if (*device->rdma && strcmp(name, device->interface) == 0) {
        /* Whoever sets UCX's own variables has chosen already. */
        route->gid = sw_env("UCX_IB_GID_INDEX") ? -1 : find_gid(device, &route->address);
        route->pkey = sw_env("UCX_IB_PKEY") ? -1 : find_pkey(device->interface);
    }
    return at ? check_gid(device, gid, &route->gid) : SW_OK;
}

sw_status_t sw_route_device(const char *name, sw_route_t *route)
{
    sw_device_info_t device = {0};
    sw_status_t status = find(name, &device, route);
    COPY(route->interface, device.interface);
    if (device.rdma_up)
        snprintf(route->rdma, sizeof route->rdma, "%.56s:%u", device.rdma, device.rdma_port);
    if (route->address.any.sa_family == AF_INET6)
        route->index = if_nametoindex(route->interface);
    if (sw_address_is_link_local(&route->address))
        route->address.v6.sin6_scope_id = route->index;
    return status;
}

sw_status_t sw_device_find(const char *name, sw_device_info_t *info)
{
    if (!name || !info)
        return sw_fail_null(__func__);
    sw_device_info_t device;
    sw_route_t route;
    sw_status_t status = find(name, &device, &route);
    return status == SW_OK ? sw_info_write(info, &device, sizeof device, "sw_device_info_t")
                           : status;
}

sw_status_t sw_device_list(sw_device_info_t *infos, size_t capacity, size_t *count)
{
    if (!count || (!infos && capacity > 0))
        return sw_fail_null(__func__);
    devices_t devices;
    sw_status_t status = read_devices(&devices);
    for (size_t i = 0; i < capacity && i < devices.count && status == SW_OK; i++) {
        char *info = (char *)infos + i * infos->size;
        memmove(info, infos, sizeof infos->size);
        status = sw_info_write(info, &devices.each[i], sizeof *devices.each, "sw_device_info_t");
    }
    if (status == SW_OK)
        *count = devices.count;
    free(devices.each);
    return status;
}
