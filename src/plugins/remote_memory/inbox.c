/* An inbox's layout, and its two users: the worker appends, and the program takes.
 *
 * Peers can write to it with puts too, so neither trusts what it finds there. */
#include "plugins/remote_memory/remote_memory.h"

#include <inttypes.h>
#include <stdatomic.h>

#define MAGIC 0x31786f626e697773u /* "swinbox1" */

/* A ring of bytes follows. A record is a 64-bit length and the padded data, which may wrap. */
typedef struct {
    uint64_t appended;
    uint64_t tail; /* bytes ever appended */
    uint64_t magic, capacity;
    uint64_t unused[4];
    uint64_t head; /* bytes ever taken, on the program's own cache line */
} header_t;

_Static_assert(sizeof(header_t) <= SW_INBOX_HEADER, "the header has outgrown its room");

static uint64_t room_for(uint64_t length)
{
    return sizeof(uint64_t) + sw_round_up(length, 8);
}

static uint64_t load(const uint64_t *word)
{
    return atomic_load_explicit((const _Atomic uint64_t *)word, memory_order_acquire);
}

/* Pairs with load() on the other side: no record is read unfinished, or overwritten unread. */
static void store(uint64_t *word, uint64_t value)
{
    atomic_store_explicit((_Atomic uint64_t *)word, value, memory_order_release);
}

static sw_status_t damaged(void)
{
    return sw_fail(SW_ERR_INVALID, "there is no inbox at that place, or it has been overwritten");
}

/* ---- The program --------------------------------------------------------------------------- */

static sw_status_t measure(const void *inbox, size_t length, uint64_t *capacity)
{
    *capacity = (length - SW_INBOX_HEADER) & ~(uint64_t)7;
    if (inbox && (uintptr_t)inbox % 8 == 0 && length >= SW_INBOX_HEADER + room_for(0))
        return SW_OK;
    sw_fail(SW_ERR_INVALID, "an inbox needs %d bytes or more, aligned to 8", SW_INBOX_HEADER + 8);
    return SW_ERR_INVALID;
}

sw_status_t sw_inbox_init(void *inbox, size_t inbox_length)
{
    uint64_t capacity;
    sw_status_t status = measure(inbox, inbox_length, &capacity);
    if (status == SW_OK)
        *(header_t *)inbox = (header_t){.magic = MAGIC, .capacity = capacity};
    return status;
}

sw_status_t sw_inbox_take(void *inbox, size_t inbox_length, void *buffer, size_t capacity,
                          size_t *length)
{
    if (!length || (!buffer && capacity > 0))
        return sw_fail_null(__func__);
    uint64_t size;
    sw_status_t status = measure(inbox, inbox_length, &size);
    if (status != SW_OK)
        return status;
    header_t *header = inbox;
    const uint8_t *ring = (const uint8_t *)inbox + SW_INBOX_HEADER;
    uint64_t head = header->head;
    uint64_t used = load(&header->tail) - head;
    if (header->magic != MAGIC || header->capacity != size || used > size || head % 8 != 0)
        return damaged();
    if (used == 0)
        return SW_ERR_AGAIN;

    uint64_t bytes = load((const uint64_t *)(ring + head % size));
    if (bytes > SW_MAX_RECORD || room_for(bytes) > used)
        return damaged();
    *length = bytes;
    if (bytes > capacity)
        return sw_fail(SW_ERR_TRUNCATED, "a record of %" PRIu64 " bytes does not fit in %zu", bytes,
                       capacity);
    uint64_t at = (head + sizeof bytes) % size;
    uint64_t first = sw_min(bytes, size - at);
    sw_copy(buffer, ring + at, first);
    if (first < bytes)
        memcpy((uint8_t *)buffer + first, ring, bytes - first);
    store(&header->head, head + room_for(bytes));
    return SW_OK;
}

/* ---- The worker ---------------------------------------------------------------------------- */

static sw_status_t read_header(sw_host_t *host, uint64_t address, header_t *copy)
{
    const header_t *header = sw_host_pointer(host, address, sizeof *header);
    if (!header)
        return sw_host_read(host, &(sw_piece_t){address, sizeof *copy, 0}, copy);
    *copy = (header_t){header->appended, header->tail, header->magic, header->capacity,
                       .head = load(&header->head)};
    return SW_OK;
}

static sw_status_t publish(sw_host_t *host, uint64_t address, uint64_t value)
{
    uint64_t *word = sw_host_pointer(host, address, sizeof value);
    if (word) {
        store(word, value);
        return SW_OK;
    }
    atomic_thread_fence(memory_order_release); /* as store() */
    return sw_host_write(host, &(sw_piece_t){address, sizeof value, 0}, &value);
}

static sw_status_t write_ring(sw_host_t *host, uint64_t ring, uint64_t size, uint64_t position,
                              const uint8_t *bytes, uint64_t length)
{
    uint64_t at = position % size;
    uint64_t first = sw_min(length, size - at);
    sw_status_t status = sw_host_write(host, &(sw_piece_t){ring + at, first, 0}, bytes);
    if (status == SW_OK && first < length)
        status = sw_host_write(host, &(sw_piece_t){ring, length - first, 0}, bytes + first);
    return status;
}

static sw_status_t find(sw_host_t *host, sw_remote_t place, uint64_t *address, header_t *header)
{
    sw_status_t status = sw_host_check(host, place, SW_INBOX_HEADER, SW_ACCESS_WRITE, address);
    if (status == SW_OK)
        status = *address % 8 == 0 ? read_header(host, *address, header) : damaged();
    if (status != SW_OK)
        return status;
    if (header->magic != MAGIC || header->capacity == 0 ||
        header->tail - header->head > header->capacity)
        return damaged();
    uint64_t ring;
    return sw_host_check(host, sw_remote_at(place, SW_INBOX_HEADER), header->capacity,
                         SW_ACCESS_WRITE, &ring);
}

sw_status_t sw_inbox_append(sw_host_t *host, sw_remote_t place, const void *record, size_t length,
                            uint64_t *number)
{
    uint64_t address = 0;
    header_t header = {0};
    sw_status_t status = find(host, place, &address, &header);
    if (status != SW_OK)
        return status;
    uint64_t size = header.capacity;
    uint64_t room = size - (header.tail - header.head);
    /* Not SW_ERR_FULL, on which a sender would try again for ever. */
    if (room_for(length) > size)
        return sw_fail(SW_ERR_LIMIT,
                       "the record takes %" PRIu64 " bytes, and the whole inbox holds %" PRIu64,
                       room_for(length), size);
    if (room_for(length) > room)
        return sw_fail(SW_ERR_FULL,
                       "the inbox is full: the record takes %" PRIu64 " bytes, and %" PRIu64
                       " of %" PRIu64 " are free",
                       room_for(length), room, size);

    uint64_t ring = address + SW_INBOX_HEADER;
    uint64_t bytes = length;
    status = write_ring(host, ring, size, header.tail, (const uint8_t *)&bytes, sizeof bytes);
    if (status == SW_OK)
        status = write_ring(host, ring, size, header.tail + sizeof bytes, record, length);
    if (status == SW_OK)
        status = publish(host, address + offsetof(header_t, tail), header.tail + room_for(length));
    /* Last, so that whoever waits on the count finds the record. */
    if (status == SW_OK)
        status = publish(host, address + offsetof(header_t, appended), header.appended + 1);
    *number = header.appended;
    return status;
}
