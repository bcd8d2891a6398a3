/* How a shared region lies in its memfd: the data, and then a page that says whether it is
 * still good. Importers look there before each operation, so that a revocation takes effect even
 * for one that has not yet heard of it. The rest of that page lists the workers that have mapped it
 * to write, which can take themselves off even after their links to the owner are gone. A GPU
 * region that a peer's worker has mapped has such a page too, with no data before it. */
#ifndef SW_MEMORY_SHARED_H
#define SW_MEMORY_SHARED_H

#include "base/segment.h"
#include "base/util.h"
#include "memory/gpu/share.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SW_MAX_REGION (1ull << 46)

/* Set in the key of a region that peers on this host can map, which saves asking about the rest. */
#define SW_KEY_MAPPABLE 1u

/* Set in the key of every other region of host memory. Peers send to GPU memory in batches. */
#define SW_KEY_HOST (1u << 19)

/* In the key of GPU memory, one of these is set. */
#define SW_KEY_ALLOCATED (1u << 18)
#define SW_KEY_REGISTERED (1u << 17)

static inline bool sw_key_is_on_gpu(uint64_t key)
{
    return !(key & (SW_KEY_MAPPABLE | SW_KEY_HOST));
}

static inline size_t sw_shared_bytes(uint64_t length)
{
    return sw_round_up(length, sw_page_size()) + sw_page_size();
}

/* What that word holds once it is not zero. A loss is also reported by the owner's links. */
enum { SW_REVOKED = 1, SW_REVOKED_BY_LOSS };

static inline _Atomic uint32_t *sw_shared_revoked(void *data, uint64_t length)
{
    return (_Atomic uint32_t *)((uint8_t *)data + sw_round_up(length, sw_page_size()));
}

enum { SW_ACCESS_CHANGE = SW_ACCESS_WRITE | SW_ACCESS_ATOMIC };

/* Replaces one entry in the list of writers, where zero is a free one. False if there is none. */
static inline bool sw_shared_swap_writer(void *data, uint64_t length, uint32_t old, uint32_t with)
{
    _Atomic uint32_t *words = sw_shared_revoked(data, length);
    for (size_t i = SW_APART / sizeof *words, end = sw_page_size() / sizeof *words; i < end; i++)
        if (atomic_load(&words[i]) == old &&
            atomic_compare_exchange_strong(&words[i], &(uint32_t){old}, with))
            return true;
    return false;
}

/* For another process's region. A core dump would fill in all the holes of its shared heap. */
static inline void sw_shared_omit_from_dumps(const sw_segment_t *segment)
{
    madvise(segment->data, segment->length, MADV_DONTDUMP);
}

/* What it takes to map a peer's region. Host memory's memfd goes with it, or GPU memory's handles.
 */
typedef struct {
    uint64_t length;
    uint32_t access, on_gpu;
    uint64_t writer; /* what the importer is called in the list of writers */
    sw_gpu_extent_t extent;
} sw_export_info_t;

#endif
