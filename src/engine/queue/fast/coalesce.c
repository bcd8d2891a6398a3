/* Thousands of a kernel's threads post inline puts side by side, and nobody waits for any one of
 * them. So a run of one length for one region shares a command, a frame and an answer. */
#include "engine/queue/wq.h"
#include "plugins/transfer/scatter.h"

/* The words of a put's record, after the first. */
enum { HEADER, KEY, OFFSET, DATA };

/* Takes each next record that is like this one, and copies its offset and data. Stops at any blank
 * word: that may be one that a loose record has yet to bring. */
SW_ALWAYS_INLINE unsigned take_alike(sw_ring_t *shared, uint32_t length, const uint64_t *body,
                                     uint64_t *to, unsigned most)
{
    enum { AHEAD = 192, SECOND_LEVEL = 2 }; /* whose cache has room for more misses at once */
    const sw_record_t like = {.length = length};
    const size_t words = (length + 7) / 8 - OFFSET;
    const uint64_t loose = (uint64_t)SW_RECORD_LOOSE << 32;
    const uint64_t shape = SW_RECORD_WORD(-1, length, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT));
    const uint64_t header = body[HEADER];
    const uint64_t key = body[KEY];
    sw_ring_t ring = *shared;
    unsigned count = 0;
    for (; count < most; count++, to += words) {
        const _Atomic uint64_t *next = sw_ring_word(&ring, ring.position);
        /* Pairs with the fence in a kernel's write(). The words of the body then need no order. */
        uint64_t first = atomic_load_explicit(next, memory_order_acquire);
#define WORD(index) atomic_load_explicit(&next[1 + (index)], memory_order_relaxed)
        if ((first & ~loose) != (shape | SW_STAMP(ring.position)) || WORD(HEADER) != header ||
            WORD(KEY) != key)
            break;
        size_t i = 0;
        while (i < words && (to[i] = WORD(OFFSET + i)) != SW_BLANK)
            i++;
#undef WORD
        if (i < words)
            break;
        __builtin_prefetch(sw_ring_word(&ring, ring.position + AHEAD), 0, SECOND_LEVEL);
        sw_ring_consume(&ring, &like);
    }
    shared->position = ring.position;
    return count;
}

unsigned sw_puts_coalesce(sw_wq_t *wq, const sw_record_t *record, const uint64_t *body,
                          unsigned most)
{
    sw_command_header_t header;
    memcpy(&header, body, sizeof header);
    if (header.id_flags != (SW_ID_NONE | SW_CARRIED << SW_ID_BITS) || record->length <= 8 * DATA)
        return 0;
    struct {
        sw_scatter_head_t head;
        uint64_t puts[SW_SCATTER_BYTES / 8];
    } run;
    run.head = (sw_scatter_head_t){body[KEY], record->length - 8 * DATA};
    size_t stride = sw_scatter_stride(&run.head);
    if (2 * stride > sizeof run.puts || body[KEY] == SW_BLANK)
        return 0;
    sw_ring_t *ring = &wq->shared.commands;
    uint64_t *rest = run.puts + stride / 8;
    most = (unsigned)sw_min(most, sizeof run.puts / stride - 1);
    /* Twice, so that the loop for a single word is compiled by itself. */
    unsigned count = run.head.length == 8 ? take_alike(ring, 8 * DATA + 8, body, rest, most)
                                          : take_alike(ring, record->length, body, rest, most);
    if (count == 0)
        return 0;
    run.puts[stride / 8 - 1] = 0; /* padding must not carry old memory off the host */
    sw_copy(run.puts, &body[OFFSET], record->length - 8 * OFFSET);
    wq->sequence += count; /* which `sidewire ps` shows as posted */
    sw_wq_submit(wq, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SCATTER), header, &run,
                 sizeof run.head + (count + 1) * stride);
    return count;
}
