/* Devices. A map is exported with no context at hand, and a region belongs to one worker, so all
 * that a process does on one device shares one worker. */
#ifndef SW_DOCA_DEV_H
#define SW_DOCA_DEV_H

#include "common/error.h"

#include <doca_dev.h>
#include <sidewire/connect.h>
#include <sys/types.h>

/* Made once, and never freed. */
struct doca_devinfo {
    sw_device_info_t device;
    char name[DOCA_DEVINFO_IBDEV_NAME_SIZE];
    char pci[DOCA_DEVINFO_PCI_ADDR_SIZE];
};

/* All but `info` and `exporter` is under one lock. */
struct doca_dev {
    struct doca_devinfo info;
    struct doca_dev *next;
    unsigned opens;
    unsigned holders; /* objects that forbid the last close */
    unsigned gpus;    /* which do not forbid it, but keep the worker */
    sw_worker_t *worker;
    pid_t owner;                  /* of the worker */
    struct sd_exporter *exporter; /* pci.c */
    sw_peer_t placeholder; /* never connects, so that receives can wait while there is no other */
};

enum { SD_MAX_TASKS = 1 << 20 };    /* in one context */
enum { SD_MAX_TRANSFER = 1 << 30 }; /* reported as a task's limit, since programs ask for one */

/* Defines the query of a limit that is the same on every device. */
#define SD_LIMIT(name, type, limit)                                                                \
    doca_error_t name(const struct doca_devinfo *info, __typeof__(type) *value)                    \
    {                                                                                              \
        SD_GET(info, value, limit);                                                                \
    }

/* Defines the query of something that every device can do. */
#define SD_SUPPORTED(name)                                                                         \
    doca_error_t name(const struct doca_devinfo *info)                                             \
    {                                                                                              \
        return info ? DOCA_SUCCESS : DOCA_ERROR_INVALID_VALUE;                                     \
    }

void sd_dev_hold(struct doca_dev *dev);
void sd_dev_release(struct doca_dev *dev);

/* Starts it on first use. */
doca_error_t sd_dev_worker(struct doca_dev *dev, sw_worker_t **worker);

/* The device whose worker is to own a GPU's memory: an open one, or else the first. */
struct doca_dev *sd_dev_hold_for_gpu(void);
void sd_dev_release_for_gpu(struct doca_dev *dev);

/* Whether `text` is the PCI address whose long form is `own`. */
doca_error_t sd_pci_equal(const char *own, const char *text, uint8_t *equal);

/* Writes the long form of "bb:dd.f" or "dddd:bb:dd.f". */
doca_error_t sd_pci_parse(const char *text, char address[DOCA_DEVINFO_PCI_ADDR_SIZE]);

#endif
