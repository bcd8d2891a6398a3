/* Thousands of a kernel's threads post inline puts side by side, and nobody waits for any one of
 * them. So a run of one length for one region shares a command, a frame and an answer. */
#include "engine/port.h"
#include "plugins/transfer/scatter.h"

/* The words of a put's record, after the first. */
enum { HEADER, KEY, OFFSET, DATA };

/* Takes each next record that is like this one, and copies its `words` of offset and data. Stops at
 * any blank word: that may be one that a loose record has yet to bring. */
SW_ALWAYS_INLINE unsigned take_alike(sw_ring_t *shared, sw_record_t like, const uint64_t *body,
                                     size_t words, uint64_t *to, unsigned most)
{
    enum { AHEAD = 24 };
    const uint64_t header = body[HEADER];
    const uint64_t key = body[KEY];
    sw_ring_t ring = *shared;
    sw_record_t next;
    unsigned count = 0;
    for (; count < most && sw_ring_peek(&ring, &next); count++, to += words) {
        /* Relaxed: the peek has ordered a fenced record's words, and a loose one's need no order.
         */
#define WORD(index)                                                                                \
    atomic_load_explicit((const _Atomic uint64_t *)next.body + (index), memory_order_relaxed)
        if (next.label != like.label || (next.length & ~SW_RECORD_LOOSE) != like.length ||
            WORD(HEADER) != header || WORD(KEY) != key)
            break;
        bool whole = key != SW_BLANK;
        for (size_t i = 0; i < words; i++)
            whole &= (to[i] = WORD(OFFSET + i)) != SW_BLANK;
#undef WORD
        if (!whole)
            break;
        __builtin_prefetch(sw_ring_word(&ring, ring.position + AHEAD));
        sw_ring_consume(&ring, &like);
    }
    shared->position = ring.position;
    return count;
}

unsigned sw_kernel_gather(sw_port_t *port, const sw_record_t *record, const uint64_t *body,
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
    if (2 * stride > sizeof run.puts)
        return 0;
    unsigned count =
        take_alike(&port->shared.commands, *record, body, stride / 8, run.puts + stride / 8,
                   (unsigned)sw_min(most, sizeof run.puts / stride - 1));
    if (count == 0)
        return 0;
    run.puts[stride / 8 - 1] = 0; /* padding must not carry old memory off the host */
    sw_copy(run.puts, &body[OFFSET], record->length - 8 * OFFSET);
    sw_port_submit(port, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SCATTER), header, &run,
                   sizeof run.head + (count + 1) * stride);
    return count;
}
