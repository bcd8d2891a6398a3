/* Writing frames to a ring, reading them from it, and waking the other side. */
#include "link/shm/shm.h"

#include <sys/mman.h>
#include <sys/socket.h>

enum { BATCH_BYTES = 2040, BURST_BYTES = 192, CLAIMED_MAX = 4096, RECORDS_PER_TURN = 32 };

enum {
    LONG_FRAME = 2048,         /* from which a larger ring makes a stream faster */
    SLOTS_PER_TURN = 512 << 4, /* that one poll reads, roughly: 512 KiB */
    GROWN = 1 /* labels the last record of a ring; its body is the next one's size */
};

/* A worker's links may outgrow the small ring while fewer than `most` have the size. */
static const struct {
    unsigned slots, most;
} rings[RING_SIZES] = {{128, 0}, {1024, 32}, {4096, 16}};

static size_t ring_offset(ring_size_t size)
{
    size_t offset = sizeof(link_control_t);
    for (unsigned before = 0; before < size; before++)
        offset += sw_ring_bytes(rings[before].slots);
    return offset;
}

size_t sw_shm_link_bytes(void)
{
    return ring_offset(RING_SIZES);
}

static void enter_ring(shm_link_t *link, ring_size_t size)
{
    link->size = size;
    link->ring =
        sw_ring_attach((uint8_t *)link->memory.data + ring_offset(size), rings[size].slots);
    link->offered = 0;
}

void sw_shm_attach(shm_link_t *link)
{
    link->control = link->memory.data;
    link->base.ended = &link->control->ended;
    enter_ring(link, RING_SMALL);
}

static void wake(shm_link_t *link)
{
    /* If the socket is full, the peer has wake-ups enough; if it is closed, we will hear of it. */
    if (link->socket.fd >= 0)
        send(link->socket.fd, &(char){WAKE_UP}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* Data must never pass for a record. The reader sees to that after a short record, but reading
 * every line of a long one again would cost it a tenth of the transfer. So for a lap after a long
 * one, the writer checks the one slot that the reader will look at next.
 *
 * No room is on offer then, but the cursor still tells the engine which line it will need next. */
SW_ALWAYS_INLINE void publish(shm_link_t *link, size_t bytes, uint32_t label)
{
    uint64_t next = link->ring.position + SW_RECORD_SLOTS(bytes);
    if (next < link->offered)
        sw_ring_spoil(&link->ring, next);
    if (sw_unlikely(bytes >= LONG_FRAME))
        link->offered = next + link->ring.capacity;
    sw_ring_publish(&link->ring, bytes, label);
    link->base.cursor = link->base.limit =
        (uint8_t *)sw_ring_word(&link->ring, link->ring.position);
}

static void publish_batch(shm_link_t *link)
{
    if (link->batch && link->base.limit == link->batch + BATCH_BYTES)
        publish(link, (size_t)(link->base.cursor - link->batch), 0);
    link->batch = NULL;
}

static void grow(shm_t *shm, shm_link_t *link, ring_size_t size)
{
    *(uint8_t *)sw_ring_body(&link->ring) = (uint8_t)size;
    publish(link, 1, GROWN);
    shm->rings[link->size]--;
    shm->rings[size]++;
    enter_ring(link, size);
}

/* Runs at least once in each lap. A ring always keeps a slot free for saying that it has grown. */
SW_RARE bool find_room(shm_link_t *link, size_t bytes)
{
    shm_t *shm = shm_of(link->base.transport);
    if (link->introduction)
        return false;
    uint64_t slots = SW_RECORD_SLOTS(bytes) + 1;
    ring_size_t best = bytes >= LONG_FRAME ? RING_LARGE : RING_MEDIUM;
    while (best > link->size && shm->rings[best] >= rings[best].most)
        best--;
    /* Every link can have a ring that holds the longest frame. */
    if (best == RING_SMALL && link->size == RING_SMALL && !sw_ring_has_room(&link->ring, slots))
        best = RING_MEDIUM;
    if (best > link->size)
        grow(shm, link, best);
    if (sw_ring_has_room(&link->ring, slots))
        return true;
    sw_list_enlist(&shm->starved, &link->node);
    return false;
}

SW_ALWAYS_INLINE void *offer(shm_link_t *link, size_t bytes)
{
    sw_ring_t *ring = &link->ring;
    if (sw_unlikely(ring->position + SW_RECORD_SLOTS(bytes) - ring->seen >= ring->capacity) &&
        !find_room(link, bytes))
        return NULL;
    link->offered = sw_max(link->offered, ring->position + SW_RECORD_SLOTS(bytes));
    return sw_ring_body(ring);
}

/* The first frame of a pass goes at once, for latency, unless the last pass was a burst. Small ones
 * after it share a record, which fills its cache lines and tells the reader how many to fetch. */
void *sw_shm_reserve(sw_link_t *base, size_t bytes)
{
    shm_link_t *link = link_of(base);
    publish_batch(link);
    if (link->bursting && bytes <= BATCH_BYTES / 2) {
        link->batch = offer(link, BATCH_BYTES);
        if (link->batch)
            return link->batch;
    }
    void *room = offer(link, bytes);
    /* publish() is about to read it. */
    if (sw_unlikely(bytes >= LONG_FRAME) && room)
        sw_claim_line(sw_ring_word(&link->ring, link->ring.position + SW_RECORD_SLOTS(bytes)));
    return room;
}

void sw_shm_commit(sw_link_t *base, size_t bytes)
{
    shm_link_t *link = link_of(base);
    link->bursting = true;
    if (link->batch) {
        base->cursor = link->batch + sw_round_up(bytes, 8);
        base->limit = link->batch + BATCH_BYTES;
    } else {
        publish(link, bytes, 0);
        /* The next frame is likely to be as long. */
        for (size_t slot = 1;
             bytes > SW_SLOT_BYTES && bytes < CLAIMED_MAX && slot <= SW_RECORD_SLOTS(bytes); slot++)
            sw_claim_line(sw_ring_word(&link->ring, link->ring.position + slot));
    }
}

void sw_shm_flush(sw_link_t *base, bool frames)
{
    shm_link_t *link = link_of(base);
    if (frames)
        link->bursting = link->batch && base->cursor - link->batch >= BURST_BYTES;
    publish_batch(link);
    if (sw_doorbell_ring(&link->control->frames,
                         frames ? SW_DOORBELL_ASLEEP : SW_DOORBELL_WATCHING))
        wake(link);
}

static bool break_link(shm_link_t *link)
{
    link->broken = true;
    sw_shm_report_loss(link, sw_fail(SW_ERR_PROTOCOL, "it sent a malformed frame"));
    return false;
}

/* The start of a record, from which the CPU's own prefetcher carries on; and after a long one,
 * which is probably part of a stream, the line that says whether there is another. */
static void fetch(const shm_link_t *link, const sw_record_t *record)
{
    enum { MOST = 1024, LONG = 500 };
    for (size_t at = SW_FIRST_SLOT; at < sw_min(record->length, MOST); at += SW_SLOT_BYTES)
        __builtin_prefetch((const uint8_t *)record->body + at);
    const sw_ring_t *ring = &link->ring;
    if (record->length > LONG)
        __builtin_prefetch(sw_ring_word(ring, ring->position + SW_RECORD_SLOTS(record->length)));
}

/* The writer never returns to the old ring, so its pages can go. */
SW_RARE bool follow(shm_link_t *link, const sw_record_t *record)
{
    uint8_t size = *(const volatile uint8_t *)record->body;
    if (record->label != GROWN || size <= link->size || size >= RING_SIZES)
        return break_link(link);
    size_t start = sw_round_up(sizeof(link_control_t), sw_page_size());
    size_t end = ring_offset(size) & ~(sw_page_size() - 1);
    if (start < end)
        madvise((uint8_t *)link->memory.data + start, end - start, MADV_REMOVE);
    enter_ring(link, size);
    return true;
}

/* False if the engine asked for a break, which may come in the middle of a record. */
static bool deliver(shm_t *shm, shm_link_t *link, const sw_record_t *record)
{
    if (sw_unlikely(record->label != 0))
        return follow(link, record);
    if (sw_unlikely(record->length > SW_RECORD_MAX || record->length < link->offset))
        return break_link(link);
    const uint8_t *body = record->body;
    size_t at = link->offset;
    if (at == 0 && record->length > SW_FIRST_SLOT)
        fetch(link, record);

    bool more = true;
    size_t taken = shm->events.frames(link->base.owner, body + at, record->length - at, &more);
    if (sw_unlikely(taken == SW_MALFORMED))
        return break_link(link);
    at += taken;
    link->offset = at < record->length ? at : 0;
    if (at >= record->length && record->length >= LONG_FRAME)
        link->ring.position += SW_RECORD_SLOTS(record->length); /* see publish() */
    else if (at >= record->length)
        sw_ring_consume(&link->ring, record);
    return more;
}

/* In batches, since it takes a fence. A full ring holds more than a batch, so none is stuck. False
 * once this poll has read enough. */
SW_RARE bool release(shm_t *shm, shm_link_t *link)
{
    shm->released += link->ring.position - link->ring.seen;
    sw_ring_release(&link->ring);
    if (sw_doorbell_ring(&link->control->room, SW_DOORBELL_ASLEEP))
        wake(link);
    shm->chores |= shm->released >= SLOTS_PER_TURN;
    return shm->released < SLOTS_PER_TURN;
}

static bool receive(shm_t *shm, shm_link_t *link)
{
    sw_record_t record;
    bool was_idle = link->idle;
    link->idle = !sw_ring_peek(&link->ring, &record) || link->broken;
    if (link->idle)
        return false;
    /* Looking for a second record is a cache miss, which a lone frame should not wait for. */
    unsigned limit = record.length <= SW_FIRST_SLOT && was_idle ? 1 : RECORDS_PER_TURN;
    for (bool more = true; more;) {
        more = deliver(shm, link, &record);
        if (sw_unlikely(link->ring.position - link->ring.seen >= link->ring.capacity / 8))
            more &= release(shm, link);
        more = more && --limit > 0 && sw_ring_peek(&link->ring, &record);
    }
    return true;
}

bool sw_shm_poll(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    bool any = false;
    if (sw_unlikely(shm->chores)) {
        shm->released = 0;
        sw_shm_tend_idle(shm);
    }
    sw_list_each (link, &shm->incoming, shm_link_t, node)
        any |= receive(shm, link);
    return any;
}

bool sw_shm_arm(sw_transport_t *base, bool watching)
{
    shm_t *shm = shm_of(base);
    sw_list_each (link, &shm->incoming, shm_link_t, node)
        sw_doorbell_set(&link->control->frames,
                        SW_DOORBELL_ASLEEP | (watching ? SW_DOORBELL_WATCHING : 0));
    sw_list_each (link, &shm->starved, shm_link_t, node)
        sw_doorbell_set(&link->control->room, SW_DOORBELL_ASLEEP);
    return true;
}

void sw_shm_disarm(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    sw_list_each (link, &shm->incoming, shm_link_t, node)
        sw_doorbell_reset(&link->control->frames, 0);
    /* A link that is still full comes back on this list in the next pass. */
    sw_list_each (link, &shm->starved, shm_link_t, node) {
        sw_doorbell_reset(&link->control->room, 0);
        sw_list_remove(&link->node);
    }
}
