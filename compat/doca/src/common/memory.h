/* Maps, buffers and peers' sync events, as the contexts see them. */
#ifndef SW_DOCA_MEMORY_H
#define SW_DOCA_MEMORY_H

#include "base/list.h"
#include "common/pci.h"

#include <doca_buf_inventory.h>
#include <doca_mmap.h>
#include <doca_sync_event.h>
#include <stdatomic.h>
#include <sys/uio.h>

enum { SD_MAP_DEVICES = 16 };
enum { SD_ACCESS_PCI = DOCA_ACCESS_FLAG_PCI_READ_ONLY | DOCA_ACCESS_FLAG_PCI_READ_WRITE };

typedef struct {
    struct doca_dev *dev;
    sw_region_t *_Atomic region; /* made on first need */
    sw_region_t *pci_region;     /* apart, since its permissions differ */
    sd_pci_desc_t desc;          /* an export for RDMA is its `rdma` alone */
} sd_binding_t;

struct doca_mmap {
    uint8_t *address;
    size_t length;
    uint32_t access; /* DOCA's flags */
    bool started, imported, exported;
    sw_memory_t memory;    /* known once it has a region */
    sw_remote_t remote;    /* an imported map's start */
    atomic_size_t buffers; /* threads with inventories of their own may share a map */
    sd_owner_t *owner;     /* if it was imported from a descriptor that names its exporter */
    sd_pci_desc_t onward;  /* then, what it is exported again as */
    union doca_data user_data;
    doca_mmap_memrange_free_cb_fn_t *free_range;
    void *free_argument;
    uint32_t device_count, max_devices;
    sd_binding_t bindings[SD_MAP_DEVICES];
};

struct doca_buf {
    uint8_t *head, *data;
    size_t length, data_length;
    struct doca_mmap *map;
    struct doca_buf_inventory *inventory; /* NULL for a buffer that is part of a task */
    struct doca_buf *next;                /* in its chain, or among the free ones */
    uint16_t references;
    bool follows; /* in a chain, and not its head */
};

struct doca_sync_event_remote_net {
    sw_remote_t word;
};

/* Makes a started local map known to a device's worker, which GPU memory needs even as the local
 * side of a transfer. The device must have been added. */
doca_error_t sd_map_register(struct doca_mmap *map, const struct doca_dev *dev);

/* NULL if the device was not added. */
sd_binding_t *sd_map_binding(struct doca_mmap *map, const struct doca_dev *dev);

/* For a buffer whose count has reached zero. It overwrites `next`. */
void sd_inventory_return(struct doca_buf *buf);

static inline bool sd_range_holds(const void *start, size_t length, const void *part,
                                  size_t part_length)
{
    return (uintptr_t)part >= (uintptr_t)start &&
           sw_within((uintptr_t)part - (uintptr_t)start, part_length, length);
}

static inline size_t sd_buf_room(const struct doca_buf *buf)
{
    return buf->length - (size_t)(buf->data - buf->head) - buf->data_length;
}

/* Where an address of an imported map is. */
static inline sw_remote_t sd_map_place(const struct doca_mmap *map, const uint8_t *address)
{
    return sw_remote_at(map->remote, (uintptr_t)address - (uintptr_t)map->address);
}

/* Totals over a chain, which may be NULL. */
size_t sd_chain_data(const struct doca_buf *chain);
size_t sd_chain_room(const struct doca_buf *chain);

/* Why a task cannot use a chain in this way, or NULL. Without SD_CHAIN_OVER_PCI it must be local.
 */
enum { SD_CHAIN_WRITTEN = 1, SD_CHAIN_OVER_PCI = 2 };
const char *sd_chain_fault(const struct doca_buf *chain, unsigned use);

/* Lists a chain's data parts, or else the room behind them, up to `limit` bytes. */
size_t sd_chain_list(const struct doca_buf *chain, bool room, size_t limit,
                     struct iovec list[SW_MAX_IOV]);

/* Counts `length` bytes that were written into that room as data. */
void sd_chain_grow(struct doca_buf *chain, size_t length);

#endif
