/* Thousands of a kernel's threads post inline puts side by side, and nobody waits for any one of
 * them. So a run of them for one peer shares a command, a frame and an answer. */
#include "engine/queue/wq.h"
#include "plugins/transfer/scatter.h"

/* The words of a put's record, after the first. */
enum { HEADER, KEY, OFFSET, DATA };

enum {
    LONGEST = 256,
    USUAL_WORDS = DATA + SW_SCATTER_SHORT / 8,
    SLOT_WORDS = SW_FIRST_SLOT / 8,
    RUN_WORDS = SW_SCATTER_BYTES / 8
};

#define PUT_LABEL SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_PUT)
#define WORD(record, index) atomic_load_explicit(&(record)[1 + (index)], memory_order_relaxed)

static inline void prefetch_ring(const sw_ring_t *ring, unsigned slot)
{
    enum { AHEAD = 192, SECOND_LEVEL = 2 }; /* whose cache has room for more misses at once */
    __builtin_prefetch(sw_ring_word(ring, ring->position + AHEAD + slot), 0, SECOND_LEVEL);
}

/* Only a hint, in one branch. */
SW_ALWAYS_INLINE bool is_next_alike(const sw_ring_t *ring, uint32_t length, uint64_t key)
{
    const _Atomic uint64_t *next = sw_ring_word(ring, ring->position);
    uint64_t its_length =
        atomic_load_explicit(next, memory_order_relaxed) >> 32 & (SW_RECORD_LOOSE - 1);
    return ((its_length ^ length) | (WORD(next, KEY) ^ key)) == 0;
}

/* Takes each next record that has this length, header and key, and copies its offset and data.
 * Stops at any blank word: that may be one that a loose record has yet to bring. */
SW_ALWAYS_INLINE unsigned take_alike(sw_ring_t *ring, uint32_t length, uint64_t header,
                                     uint64_t key, uint64_t *to, const uint64_t *end)
{
    const sw_record_t like = {.length = length};
    const size_t words = (length + 7) / 8 - OFFSET;
    const uint64_t loose = (uint64_t)SW_RECORD_LOOSE << 32;
    const uint64_t shape = SW_RECORD_WORD(-1, length, PUT_LABEL);
    unsigned count = 0;
    for (; words <= (size_t)(end - to); count++, to += words) {
        const _Atomic uint64_t *next = sw_ring_word(ring, ring->position);
        /* Pairs with the fence in a kernel's write(). The words of the body then need no order. */
        uint64_t first = atomic_load_explicit(next, memory_order_acquire);
        if ((first & ~loose) != (shape | SW_STAMP(ring->position)) ||
            WORD(next, HEADER) != header || WORD(next, KEY) != key ||
            (to[0] = WORD(next, OFFSET)) >> SW_SCATTER_OFFSET_BITS)
            break;
        size_t i = 1;
        while (i < words && (to[i] = WORD(next, OFFSET + i)) != SW_BLANK)
            i++;
        if (i < words)
            break;
        prefetch_ring(ring, 0);
        sw_ring_consume(ring, &like);
    }
    return count;
}

/* Takes the next record if it is any put with this header, and copies its key, offset and data. It
 * may write USUAL_WORDS past `end`. Returns the record's length, or zero. */
SW_ALWAYS_INLINE uint32_t take_any(sw_ring_t *ring, uint64_t header, uint64_t *to,
                                   const uint64_t *end)
{
    const _Atomic uint64_t *next = sw_ring_word(ring, ring->position);
    sw_record_t record;
    if (!sw_ring_peek(ring, &record) || record.label != PUT_LABEL || WORD(next, HEADER) != header)
        return 0;
    unsigned loose = record.length - SW_RECORD_LOOSE <= SW_FIRST_SLOT;
    record.length -= loose * SW_RECORD_LOOSE;
    size_t words = (record.length + 7) / 8;
    if (record.length - (8 * DATA + 1) >= LONGEST || words - KEY > (size_t)(end - to))
        return 0;
    /* As much as a short put may have, since a branch on its length would often be mispredicted.
     * The ring has spare slots after its last. */
    unsigned blank = 0;
#pragma GCC unroll 6
    for (unsigned i = KEY; i < SLOT_WORDS; i++)
        blank |= (unsigned)((to[i - KEY] = WORD(next, i)) == SW_BLANK) << i;
#pragma GCC unroll 4
    for (unsigned i = SLOT_WORDS; i < USUAL_WORDS; i++)
        to[i - KEY] = WORD(next, i);
    if ((blank & ((loose << sw_min(words, SLOT_WORDS)) - loose)) || to[0] == SW_BLANK ||
        to[OFFSET - KEY] >> SW_SCATTER_OFFSET_BITS)
        return 0;
    prefetch_ring(ring, 0);
    prefetch_ring(ring, 1);
    /* Where the next record begins depends on this one, so its load must not wait even briefly. */
    __builtin_prefetch((const void *)(next + 8 * SW_SLOT_BYTES / 8));
    __builtin_prefetch((const void *)(next + 9 * SW_SLOT_BYTES / 8));
    if (sw_unlikely(words > USUAL_WORDS)) {
        memcpy(to + USUAL_WORDS - KEY, (const uint64_t *)record.body + USUAL_WORDS,
               8 * (words - USUAL_WORDS));
        sw_ring_consume(ring, &record);
    } else {
        /* As that does, with no branch. A first slot never holds the next lap's stamp. */
        uint64_t last = ring->position + (words > SLOT_WORDS);
        sw_ring_spoil(ring, last + ring->capacity);
        ring->position = last + 1;
    }
    return record.length;
}

unsigned sw_puts_coalesce(sw_wq_t *wq, const sw_record_t *record, const uint64_t *body)
{
    sw_command_header_t header;
    memcpy(&header, body, sizeof header);
    uint32_t length = record->length;
    if (header.id_flags != (SW_ID_NONE | SW_CARRIED << SW_ID_BITS) ||
        length - (8 * DATA + 1) >= LONGEST || body[KEY] == SW_BLANK ||
        body[OFFSET] >> SW_SCATTER_OFFSET_BITS)
        return 0;
    uint64_t run[RUN_WORDS + USUAL_WORDS];
    const uint64_t *end = run + RUN_WORDS;
    run[(length + 7) / 8 - KEY - 1] = 0; /* padding must not carry old memory off the host */
    sw_copy(run, &body[KEY], length - 8 * KEY);

    sw_ring_t ring = wq->shared.commands;
    uint64_t *group = run;
    unsigned total = 0;
    do {
        size_t words = (length + 7) / 8 - OFFSET;
        uint64_t *rest = group + 1 + words;
        unsigned count = 1;
        /* Twice, so that the loop for a single word is compiled by itself. */
        if (sw_unlikely(is_next_alike(&ring, length, *group)))
            count += length == 8 * DATA + 8
                         ? take_alike(&ring, 8 * DATA + 8, body[HEADER], *group, rest, end)
                         : take_alike(&ring, length, body[HEADER], *group, rest, end);
        group[1] |= sw_scatter_shape(length - 8 * DATA, count);
        group += 1 + count * words;
        total += count;
    } while ((length = take_any(&ring, body[HEADER], group, end)));
    /* As a plain put to GPU memory, it would wait there for all that is on its way in. */
    if (total == 1 && !sw_key_is_on_gpu(body[KEY]))
        return 0;
    wq->shared.commands.position = ring.position;
    wq->sequence += total - 1; /* which `sidewire ps` shows as posted */
    sw_wq_submit(wq, SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SCATTER), header, run,
                 (size_t)(group - run) * sizeof *run);
    return total;
}
