/* Writing frames to a ring, reading them from it, and waking the other side. */
#include "link/shm/shm.h"

#include <sys/mman.h>
#include <sys/socket.h>

enum { BATCH_BYTES = 2040, BURST_BYTES = 192, CLAIMED_MAX = 4096, RECORDS_PER_TURN = 32 };

enum {
    LONG_FRAME = 2048,         /* from which a frame goes in a cell, if there is one */
    SLOTS_PER_TURN = 512 << 4, /* that one poll reads, roughly: 512 KiB */
    /* Of a worker's links, how many may bring cells, and how many may grow without need. */
    MOST_WITH_CELLS = 16,
    MOST_GROWN = 48
};

/* The labels of records that hold no frames. */
enum {
    GROWN = 1, /* the last of the small ring */
    IN_CELL    /* its body is a cell_record_t */
};

typedef struct {
    uint32_t cell; /* as the reader calls it */
    uint32_t length;
} cell_record_t;

/* A link's file holds its control words, the small ring, the large ring and the cells. */
static const unsigned ring_slots[] = {[RING_SMALL] = 128, [RING_LARGE] = 1024};

static size_t ring_offset(ring_size_t size)
{
    return sizeof(link_control_t) +
           (size == RING_LARGE ? sw_ring_bytes(ring_slots[RING_SMALL]) : 0);
}

static size_t cells_offset(void)
{
    return ring_offset(RING_LARGE) + sw_ring_bytes(ring_slots[RING_LARGE]);
}

size_t sw_shm_link_bytes(void)
{
    return cells_offset() + (size_t)SW_CELLS * SW_CELL_BYTES;
}

static void enter_ring(shm_link_t *link, ring_size_t size)
{
    link->size = size;
    link->ring = sw_ring_attach((uint8_t *)link->memory.data + ring_offset(size), ring_slots[size]);
    link->offered = 0;
}

void sw_shm_attach(shm_link_t *link)
{
    link->control = link->memory.data;
    link->base.ended = &link->control->ended;
    link->cells.files[0] = (uint8_t *)link->memory.data + cells_offset();
    link->cells.returned = &link->control->returned;
    enter_ring(link, RING_SMALL);
}

static void wake(shm_link_t *link)
{
    /* If the socket is full, the peer has wake-ups enough; if it is closed, we will hear of it. */
    if (link->socket.fd >= 0)
        send(link->socket.fd, &(char){WAKE_UP}, 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* No room is on offer then, but the cursor still tells the engine which line it will need next. */
SW_ALWAYS_INLINE void publish(shm_link_t *link, size_t bytes, uint32_t label)
{
    uint64_t next = link->ring.position + SW_RECORD_SLOTS(bytes);
    if (next < link->offered)
        sw_ring_spoil(&link->ring, next);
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

/* Runs at least once in each lap. A ring always keeps a slot free for saying that it has grown. */
SW_RARE bool find_room(shm_link_t *link, size_t bytes)
{
    shm_t *shm = shm_of(link->base.transport);
    if (link->introduction)
        return false;
    uint64_t slots = SW_RECORD_SLOTS(bytes) + 1;
    /* Every link can have a ring that holds the longest frame. */
    if (link->size == RING_SMALL &&
        (shm->grown < MOST_GROWN || !sw_ring_has_room(&link->ring, slots))) {
        publish(link, 0, GROWN);
        shm->grown++;
        enter_ring(link, RING_LARGE);
    }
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

/* Without a free cell the frame goes in the ring, so nobody ever waits for one. */
SW_RARE void *offer_long(shm_link_t *link, size_t bytes)
{
    shm_t *shm = shm_of(link->base.transport);
    if (!offer(link, sizeof(cell_record_t)))
        return NULL;
    if (!link->cells.brought && shm->with_cells < MOST_WITH_CELLS) {
        shm->with_cells++;
        sw_cells_bring(&link->cells);
    }
    link->cell = sw_cells_choose(&link->cells);
    if (link->cell < 0)
        return offer(link, bytes);
    sw_claim_line(sw_ring_body(&link->ring));
    return sw_cell_memory(&link->cells, (uint32_t)link->cell);
}

SW_RARE void publish_cell(shm_link_t *link, size_t bytes)
{
    cell_record_t record = {sw_cell_mirror((unsigned)link->cell), (uint32_t)bytes};
    sw_cells_send(&link->cells, (unsigned)link->cell);
    memcpy(sw_ring_body(&link->ring), &record, sizeof record);
    publish(link, sizeof record, IN_CELL);
    /* In a stream the next frame is likely to be as long, and to go in a cell that is cold. */
    const sw_cells_t *cells = &link->cells;
    if (cells->warm || !cells->cold)
        return;
    const uint8_t *next = sw_cell_memory(cells, (uint32_t)__builtin_ctzll(cells->cold));
    for (size_t at = 0; at < sw_min(bytes, CLAIMED_MAX); at += SW_SLOT_BYTES)
        sw_claim_line(next + at);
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
    link->cell = -1;
    return sw_likely(bytes < LONG_FRAME) ? offer(link, bytes) : offer_long(link, bytes);
}

void sw_shm_commit(sw_link_t *base, size_t bytes)
{
    shm_link_t *link = link_of(base);
    link->bursting = true;
    if (link->batch) {
        base->cursor = link->batch + sw_round_up(bytes, 8);
        base->limit = link->batch + BATCH_BYTES;
    } else if (link->cell >= 0) {
        publish_cell(link, bytes);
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

/* The start of a record, from which the CPU's own prefetcher carries on. */
static void fetch_start(const uint8_t *body, size_t from, size_t length)
{
    enum { MOST = 1024 };
    for (size_t at = from; at < sw_min(length, MOST); at += SW_SLOT_BYTES)
        __builtin_prefetch(body + at);
}

/* After a long record, which is probably part of a stream, also the line that says whether there is
 * another. */
static void fetch(const shm_link_t *link, const sw_record_t *record)
{
    enum { LONG = 500 };
    fetch_start(record->body, SW_FIRST_SLOT, record->length);
    const sw_ring_t *ring = &link->ring;
    if (record->length > LONG)
        __builtin_prefetch(sw_ring_word(ring, ring->position + SW_RECORD_SLOTS(record->length)));
}

/* The writer never returns to the old ring, so its pages can go. */
SW_RARE bool follow(shm_link_t *link, const sw_record_t *record)
{
    if (record->label != GROWN || link->size != RING_SMALL)
        return break_link(link);
    size_t start = sw_round_up(sizeof(link_control_t), sw_page_size());
    size_t end = ring_offset(RING_LARGE) & ~(sw_page_size() - 1);
    if (start < end)
        madvise((uint8_t *)link->memory.data + start, end - start, MADV_REMOVE);
    enter_ring(link, RING_LARGE);
    return true;
}

/* False once this poll has read enough. */
static bool count_read(shm_t *shm, uint64_t slots)
{
    shm->released += slots;
    shm->chores |= shm->released >= SLOTS_PER_TURN;
    return shm->released < SLOTS_PER_TURN;
}

SW_RARE bool deliver_cell(shm_t *shm, shm_link_t *link, const sw_record_t *record)
{
    cell_record_t said = *(const volatile cell_record_t *)record->body;
    sw_cells_t alone = {0};
    sw_cells_t *cells = link->base.back ? &link_of(link->base.back)->cells : &alone;
    cells->files[1] = link->cells.files[0];
    const uint8_t *frame = sw_cell_memory(cells, said.cell);
    if (!frame || said.length > SW_CELL_BYTES || record->length != sizeof said)
        return break_link(link);
    fetch_start(frame, 0, said.length);
    __builtin_prefetch(sw_ring_word(&link->ring, link->ring.position + 1));

    bool more = true;
    size_t taken = shm->events.frames(link->base.owner, frame, said.length, &more);
    if (taken == SW_MALFORMED || (taken > 0 && taken < said.length))
        return break_link(link);
    if (taken < said.length)
        return more;
    sw_cells_receive(cells, said.cell, link->cells.returned);
    sw_ring_consume(&link->ring, record);
    return count_read(shm, SW_RECORD_SLOTS(said.length)) && more;
}

/* False if the engine asked for a break, which may come in the middle of a record. */
static bool deliver(shm_t *shm, shm_link_t *link, const sw_record_t *record)
{
    if (sw_unlikely(record->label != 0))
        return record->label == IN_CELL ? deliver_cell(shm, link, record) : follow(link, record);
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

/* In batches, since it takes a fence. A full ring holds more than a batch, so none is stuck. */
SW_RARE bool release(shm_t *shm, shm_link_t *link)
{
    uint64_t slots = link->ring.position - link->ring.seen;
    sw_ring_release(&link->ring);
    if (sw_doorbell_ring(&link->control->room, SW_DOORBELL_ASLEEP))
        wake(link);
    return count_read(shm, slots);
}

static bool receive(shm_t *shm, shm_link_t *link)
{
    sw_record_t record;
    bool was_idle = link->idle;
    link->idle = !sw_ring_peek(&link->ring, &record) || link->broken;
    if (link->idle)
        return false;
    /* Looking for a second record is a cache miss, which a lone frame should not wait for. */
    unsigned limit =
        record.length <= SW_FIRST_SLOT && was_idle && !record.label ? 1 : RECORDS_PER_TURN;
    for (bool more = true; more;) {
        more = deliver(shm, link, &record);
        if (sw_unlikely(link->ring.position - link->ring.seen >= link->ring.capacity / 8))
            more &= release(shm, link);
        more = more && --limit > 0 && sw_ring_peek(&link->ring, &record);
    }
    /* In an exchange the next may be there already, and can cross while the program works. */
    if (!was_idle)
        __builtin_prefetch(sw_ring_word(&link->ring, link->ring.position));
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
