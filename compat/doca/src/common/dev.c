/* Listing and opening devices, and each one's worker. */
#include "common/dev.h"

#include "base/util.h"
#include "common/pci.h"

#include <pthread.h>
#include <unistd.h>

enum { MAX_DEVICES = 256 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct doca_dev *known; /* every device that has ever been listed, the newest first */

/* Lets a program that insists on one card's name or address have the loopback device. */
static doca_error_t disguise(struct doca_devinfo *info)
{
    const char *name = getenv("SIDEWIRE_DOCA_DEVICE_NAME");
    const char *pci = getenv("SIDEWIRE_DOCA_DEVICE_PCI");
    if (name && strlen(name) >= sizeof info->name)
        return sd_fail(DOCA_ERROR_INVALID_VALUE, "SIDEWIRE_DOCA_DEVICE_NAME is too long");
    snprintf(info->name, sizeof info->name, "%s", name && *name ? name : info->device.interface);
    return sd_pci_parse(pci && *pci ? pci : "00:00.0", info->pci);
}

static doca_error_t remember(const sw_device_info_t *device, struct doca_devinfo **info)
{
    struct doca_dev *dev = known;
    while (dev && strcmp(dev->info.device.name, device->name) != 0)
        dev = dev->next;
    if (!dev) {
        dev = calloc(1, sizeof *dev);
        if (!dev)
            return DOCA_ERROR_NO_MEMORY;
        dev->next = known;
        known = dev;
    }
    *info = &dev->info;
    if (dev->opens > 0)
        return DOCA_SUCCESS;
    dev->info.device = *device;
    if (device->loopback)
        return disguise(&dev->info);
    snprintf(dev->info.name, sizeof dev->info.name, "%s",
             *device->rdma ? device->rdma : device->interface);
    /* Programs select by address, so a virtual interface gets one that no card has. */
    unsigned number = (unsigned)sw_hash(device->name, strlen(device->name));
    if (strlen(device->pci) == sizeof dev->info.pci - 1)
        memcpy(dev->info.pci, device->pci, sizeof dev->info.pci);
    else
        snprintf(dev->info.pci, sizeof dev->info.pci, "ffff:%02x:%02x.%x", number >> 8 & 0xff,
                 number >> 3 & 0x1f, number & 7);
    return DOCA_SUCCESS;
}

doca_error_t doca_devinfo_create_list(struct doca_devinfo ***out, uint32_t *out_count)
{
    if (!out || !out_count)
        return DOCA_ERROR_INVALID_VALUE;
    sw_device_info_t *devices = calloc(MAX_DEVICES, sizeof *devices);
    struct doca_devinfo **list = calloc(MAX_DEVICES, sizeof *list);
    doca_error_t error = DOCA_ERROR_NO_MEMORY;
    size_t found = 0;
    if (devices && list) {
        devices->size = sizeof *devices;
        error = sd_check(sw_device_list(devices, MAX_DEVICES, &found));
    }

    uint32_t count = 0;
    pthread_mutex_lock(&lock);
    for (int loopback = 1; loopback >= 0; loopback--)
        for (size_t i = 0; !error && i < sw_min(found, MAX_DEVICES); i++)
            if (devices[i].loopback == loopback && (loopback || devices[i].up))
                error = remember(&devices[i], &list[count++]);
    pthread_mutex_unlock(&lock);
    free(devices);
    if (error) {
        free(list);
        return error;
    }
    *out = list;
    *out_count = count;
    return DOCA_SUCCESS;
}

doca_error_t doca_devinfo_destroy_list(struct doca_devinfo **list)
{
    doca_error_t error = list ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;
    free(list);
    return error;
}

doca_error_t doca_dev_open(struct doca_devinfo *info, struct doca_dev **dev)
{
    if (!info || !dev)
        return DOCA_ERROR_INVALID_VALUE;
    *dev = sw_container(info, struct doca_dev, info);
    pthread_mutex_lock(&lock);
    (*dev)->opens++;
    pthread_mutex_unlock(&lock);
    return DOCA_SUCCESS;
}

static void retire_if_unused(struct doca_dev *dev)
{
    if (dev->opens == 0 && dev->gpus == 0) {
        sd_pci_stop(dev);
        sw_worker_destroy(dev->worker);
        dev->worker = NULL;
    }
}

doca_error_t doca_dev_close(struct doca_dev *dev)
{
    if (!dev) /* programs close again what they have closed and set to NULL, and expect success */
        return DOCA_SUCCESS;
    pthread_mutex_lock(&lock);
    doca_error_t error = dev->opens == 0                       ? DOCA_ERROR_BAD_STATE
                         : dev->opens == 1 && dev->holders > 0 ? DOCA_ERROR_IN_USE
                                                               : DOCA_SUCCESS;
    if (!error) {
        dev->opens--;
        retire_if_unused(dev);
    }
    pthread_mutex_unlock(&lock);
    return error;
}

struct doca_devinfo *doca_dev_as_devinfo(const struct doca_dev *dev)
{
    return dev ? (struct doca_devinfo *)&dev->info : NULL;
}

void sd_dev_hold(struct doca_dev *dev)
{
    pthread_mutex_lock(&lock);
    dev->holders++;
    pthread_mutex_unlock(&lock);
}

void sd_dev_release(struct doca_dev *dev)
{
    pthread_mutex_lock(&lock);
    if (dev)
        dev->holders--;
    pthread_mutex_unlock(&lock);
}

struct doca_dev *sd_dev_hold_for_gpu(void)
{
    struct doca_devinfo **list;
    uint32_t count;
    if (doca_devinfo_create_list(&list, &count) != DOCA_SUCCESS)
        return NULL;
    struct doca_dev *chosen = NULL;
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++) {
        struct doca_dev *dev = sw_container(list[i], struct doca_dev, info);
        if (!chosen || (dev->opens > 0 && chosen->opens == 0))
            chosen = dev;
    }
    if (chosen)
        chosen->gpus++;
    pthread_mutex_unlock(&lock);
    free(list);
    return chosen;
}

void sd_dev_release_for_gpu(struct doca_dev *dev)
{
    pthread_mutex_lock(&lock);
    dev->gpus--;
    retire_if_unused(dev);
    pthread_mutex_unlock(&lock);
}

/* A map is `malloc` memory, which the program's own threads reach with no system call. Only a
 * process keeps going while the program is inside CUDA, and an inline worker could not serve a
 * passive target. */
static sw_placement_t choose_placement(void)
{
    const char *asked = getenv("SIDEWIRE_WORKER");
    if (asked && *asked)
        return strcasecmp(asked, "inline") == 0 ? SW_WORKER_ADAPTIVE : SW_WORKER_DEFAULT;
    for (const struct doca_dev *dev = known; dev; dev = dev->next)
        if (dev->gpus > 0)
            return SW_WORKER_PROCESS;
    return SW_WORKER_ADAPTIVE;
}

static sw_status_t start_worker(struct doca_dev *dev)
{
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = choose_placement(),
                                   .device = dev->info.device.loopback ? "" : dev->info.device.name,
                                   .max_inflight = SD_MAX_TASKS};
    sw_worker_t *worker = NULL;
    sw_status_t status = sw_worker_create(&options, &worker);
    if (status == SW_OK)
        status = sw_peer_create(worker, NULL, &dev->placeholder, &(sw_peer_desc_t){0});
    if (status != SW_OK) {
        sw_worker_destroy(worker);
        return status;
    }
    dev->worker = worker;
    dev->owner = getpid();
    return SW_OK;
}

doca_error_t sd_dev_worker(struct doca_dev *dev, sw_worker_t **worker)
{
    pthread_mutex_lock(&lock);
    sw_status_t status = dev->worker && dev->owner == getpid() ? SW_OK : start_worker(dev);
    *worker = dev->worker;
    pthread_mutex_unlock(&lock);
    return sd_check(status);
}

/* A target may exit the moment that it sees a write. A worker answers this question between its
 * passes, so by then it has acknowledged all that the program can have seen. */
__attribute__((destructor)) static void let_workers_finish(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    for (const struct doca_dev *dev = known; dev; dev = dev->next)
        if (dev->worker && dev->owner == getpid())
            sw_peer_query(dev->worker, dev->placeholder,
                          &(sw_peer_info_t){.size = sizeof(sw_peer_info_t)});
    pthread_mutex_unlock(&lock);
}
