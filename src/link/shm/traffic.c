/* Writing frames to a ring, reading them from it, and waking the other side. */
#include "link/shm/shm.h"

#include <sys/socket.h>

enum { BATCH_BYTES = 2040, BURST_BYTES = 192, CLAIMED_MAX = 4096, RECORDS_PER_TURN = 32 };

static void wake(shm_link_t *link)
{
    /* If the socket is full, the peer has wake-ups enough; if it is closed, we will hear of it. */
    if (link->socket.fd >= 0)
        send(link->socket.fd, &(char){WAKE_UP}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* No room is on offer then, but the cursor still tells the engine which line it will need next. */
static void publish(shm_link_t *link, size_t bytes)
{
    uint64_t next = link->ring.position + SW_RECORD_SLOTS(bytes);
    if (next < link->offered)
        sw_ring_spoil(&link->ring, next);
    sw_ring_publish(&link->ring, bytes, 0);
    link->base.cursor = link->base.limit =
        (uint8_t *)sw_ring_word(&link->ring, link->ring.position);
}

static void publish_batch(shm_link_t *link)
{
    if (link->batch && link->base.limit == link->batch + BATCH_BYTES)
        publish(link, (size_t)(link->base.cursor - link->batch));
    link->batch = NULL;
}

static void *offer(shm_link_t *link, size_t bytes)
{
    void *room = sw_ring_reserve(&link->ring, bytes);
    if (sw_likely(room))
        link->offered = sw_max(link->offered, link->ring.position + SW_RECORD_SLOTS(bytes));
    return room;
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
    if (sw_unlikely(!room))
        sw_list_enlist(&shm_of(base->transport)->starved, &link->node);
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
        publish(link, bytes);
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

/* False if the engine asked for a break, which may come in the middle of a record. */
static bool deliver(shm_t *shm, shm_link_t *link, const sw_record_t *record)
{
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
    if (at >= record->length)
        sw_ring_consume(&link->ring, record);
    return more;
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
    for (unsigned count = 1;
         deliver(shm, link, &record) && count < limit && sw_ring_peek(&link->ring, &record);
         count++) {
    }

    /* In batches, since it takes a fence. A full ring holds more than a batch, so none is stuck. */
    if (link->ring.position - link->ring.seen >= SLOTS / 8) {
        sw_ring_release(&link->ring);
        if (sw_doorbell_ring(&link->control->room, SW_DOORBELL_ASLEEP))
            wake(link);
    }
    return true;
}

bool sw_shm_poll(sw_transport_t *base)
{
    shm_t *shm = shm_of(base);
    bool any = false;
    if (sw_unlikely(shm->backlog)) {
        sw_shm_accept(&shm->listener);
        any = !shm->backlog;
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
