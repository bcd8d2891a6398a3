/* What the host prepares for the device calls. It is installed only because kernels compile it in:
 * programs do not use it. */
#ifndef DOCA_GPUNETIO_LAYOUT_H
#define DOCA_GPUNETIO_LAYOUT_H

#include <doca_compat.h>
#include <sidewire/gpu.h>

/* ---- In pinned memory, which the host can write while kernels run ------------------------- */

struct doca_gpu_buf {
    uint64_t address, length; /* to the end of the map */
    sw_remote_t place;        /* the key is zero for a local buffer */
    uint64_t access;
};

struct doca_gpu_buf_arr {
    uint64_t count;
    struct doca_gpu_buf *elements;
};

struct doca_gpu_link {
    uint64_t tag; /* zero until it is connected */
    sw_peer_t peer;
    uint32_t permissions;
};

struct doca_gpu_dev_rdma {
    sw_dev_queue_t *queue;
    uint64_t tag;
    uint32_t connections;
    uint32_t send_slots, receive_slots; /* powers of two */
    struct doca_gpu_link *links;
    /* In GPU memory, since kernels change them atomically. */
    struct doca_gpu_counters *counters; /* of receives, and then of each connection's sends */
    struct doca_gpu_slot *sends, *receives;
};

/* ---- In GPU memory: posts wait here until their commit hands them to the queue ------------ */

struct doca_gpu_counters {
    uint32_t posted, committed;
    uint32_t reported, commits; /* of the receives' counters only; `commits` counts the sends' */
    uint64_t zero;
};

struct doca_gpu_slot {
    uint32_t operation, immediate;
    uint64_t address, length; /* a null address with a length: the data is in `bytes` */
    sw_remote_t place;
    uint64_t bytes[6]; /* inline data, or a receive's ticket */
};

#endif
