/* A GPU's memory is regions of one device's worker. */
#ifndef SW_DOCA_GPU_H
#define SW_DOCA_GPU_H

#include "base/list.h"
#include "common/dev.h"

#include <doca_gpunetio.h>
#include <doca_gpunetio_layout.h>
#include <pthread.h>

struct doca_gpu {
    char pci[DOCA_DEVINFO_PCI_ADDR_SIZE];
    struct doca_dev *dev;
    _Atomic unsigned users; /* the program, its started buffer arrays and its running contexts */
    pthread_mutex_t lock;
    sw_list_t allocations; /* the program's, under the lock */
    sw_list_t tables;      /* of stopped buffer arrays, likewise */
};

/* Pinned memory for a buffer array. Unpinning waits for every running kernel, so the GPU keeps a
 * table for later arrays, and frees it only with its last user. */
typedef struct {
    sw_list_t node;
    size_t capacity;
    sw_region_t *region;
} sd_table_t;

/* A table counts as a user of the GPU until it is returned. */
doca_error_t sd_table_take(struct doca_gpu *gpu, size_t length, sd_table_t **table);
void sd_table_return(struct doca_gpu *gpu, sd_table_t *table);

void sd_gpu_release(struct doca_gpu *gpu);

/* Zeroed memory that peers cannot name, which the caller frees with sw_region_destroy(). */
doca_error_t sd_gpu_region(struct doca_gpu *gpu, sw_memory_t memory, size_t length,
                           sw_region_t **region);

#endif
