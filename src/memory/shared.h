/* How an allocated region lies in its memfd: the data, and then a page that says whether it is
 * still good. Importers look there before each operation, so that a revocation takes effect even
 * for one that has not yet heard of it. */
#ifndef SW_MEMORY_SHARED_H
#define SW_MEMORY_SHARED_H

#include "base/segment.h"
#include "base/util.h"
#include "memory/gpu/gpu.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SW_MAX_REGION (1ull << 46)

/* Set in the key of a region that peers on this host can map, which saves asking about the rest. */
#define SW_KEY_MAPPABLE 1u

static inline size_t sw_shared_bytes(uint64_t length)
{
    return sw_round_up(length, sw_page_size()) + sw_page_size();
}

static inline _Atomic uint32_t *sw_shared_revoked(void *data, uint64_t length)
{
    return (_Atomic uint32_t *)((uint8_t *)data + sw_round_up(length, sw_page_size()));
}

/* For another process's region. A core dump would fill in all the holes of its shared heap. */
static inline void sw_shared_omit_from_dumps(const sw_segment_t *segment)
{
    madvise(segment->data, segment->length, MADV_DONTDUMP);
}

/* What a program needs to map a peer's region for its kernels. Host memory's memfd goes with it. */
typedef struct {
    uint64_t length;
    uint32_t access, on_gpu;
    sw_gpu_extent_t extent;
} sw_export_info_t;

#endif
