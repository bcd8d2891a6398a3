/* Types that several headers share. */
#ifndef DOCA_TYPES_H
#define DOCA_TYPES_H

#include <doca_compat.h>

struct doca_buf;
struct doca_ctx;
struct doca_dev;
struct doca_dev_rep;
struct doca_devinfo;
struct doca_gpu;
struct doca_mmap;
struct doca_pe;
struct doca_task;

union doca_data {
    void *ptr;
    uint64_t u64;
};

/* The library never swaps bytes. */
typedef uint16_t doca_be16_t;
typedef uint32_t doca_be32_t;
typedef uint64_t doca_be64_t;

/** File descriptors. */
typedef int doca_event_handle_t;
typedef doca_event_handle_t doca_notification_handle_t;
#define doca_event_invalid_handle (-1)

#define DOCA_GID_BYTE_LENGTH 16

enum doca_access_flag {
    DOCA_ACCESS_FLAG_LOCAL_READ_ONLY = 0,
    DOCA_ACCESS_FLAG_LOCAL_READ_WRITE = 1,
    DOCA_ACCESS_FLAG_RDMA_READ = 2,
    DOCA_ACCESS_FLAG_RDMA_WRITE = 4,
    DOCA_ACCESS_FLAG_RDMA_ATOMIC = 8,
    DOCA_ACCESS_FLAG_PCI_READ_ONLY = 16,
    DOCA_ACCESS_FLAG_PCI_READ_WRITE = 32,
    DOCA_ACCESS_FLAG_PCI_RELAXED_ORDERING = 64
};

enum doca_gpu_mem_type {
    DOCA_GPU_MEM_TYPE_GPU,
    DOCA_GPU_MEM_TYPE_GPU_CPU,
    DOCA_GPU_MEM_TYPE_CPU_GPU
};

enum doca_mtu_size {
    DOCA_MTU_SIZE_256_BYTES,
    DOCA_MTU_SIZE_512_BYTES,
    DOCA_MTU_SIZE_1K_BYTES,
    DOCA_MTU_SIZE_2K_BYTES,
    DOCA_MTU_SIZE_4K_BYTES,
    DOCA_MTU_SIZE_RAW_ETHERNET
};

enum doca_pci_func_type { DOCA_PCI_FUNC_TYPE_PF, DOCA_PCI_FUNC_TYPE_VF, DOCA_PCI_FUNC_TYPE_SF };

#endif
