#include "traffic.h"

#include "client/client.h"
#include "system.h"

#include <sidewire/collective.h>
#include <sidewire/remote_memory.h>
#include <sys/uio.h>

enum { MAX_RANKS = 10, SLOTS = 64, REGION_BYTES = 1 << 17, INBOX_BYTES = 1024, SEAL = 0x5a };
enum { ALLOCATED, ORDINARY, READ_ONLY, REGIONS };
enum { INBOX_AT = REGION_BYTES - INBOX_BYTES, BUFFERS = 3 };

typedef struct {
    bool busy;
    struct iovec buffers[BUFFERS];
} slot_t;

static struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
    uint32_t ranks;
    sw_peer_t firsts[MAX_RANKS];
    sw_region_t *regions[REGIONS];
    uint8_t *memory[REGIONS];
    sw_remote_t starts[REGIONS];
    slot_t slots[SLOTS];
} job;

static bool lies_in(uint64_t address, size_t length, const void *start, size_t limit)
{
    return start && sw_within(address - (uintptr_t)start, length, limit);
}

bool traffic_owns(uint64_t address, size_t length)
{
    bool owned = false;
    for (int i = 0; i < REGIONS; i++)
        owned |= lies_in(address, length, job.memory[i], REGION_BYTES);
    for (const slot_t *slot = job.slots; slot < job.slots + SLOTS; slot++)
        for (int i = 0; i < BUFFERS && slot->busy; i++)
            owned |= lies_in(address, length, slot->buffers[i].iov_base, slot->buffers[i].iov_len);
    return owned;
}

/* ---- Buffers ------------------------------------------------------------------------------ */

static slot_t *claim(void)
{
    slot_t *slot = job.slots;
    while (slot < job.slots + SLOTS && slot->busy)
        slot++;
    if (slot == job.slots + SLOTS)
        return NULL;
    slot->busy = true;
    return slot;
}

static void release(slot_t *slot)
{
    for (int i = 0; i < BUFFERS; i++)
        free(slot->buffers[i].iov_base);
    *slot = (slot_t){0};
}

static void *own_buffer(slot_t *slot, int index, size_t length)
{
    slot->buffers[index] = (struct iovec){calloc(1, length), length};
    require(slot->buffers[index].iov_base);
    return slot->buffers[index].iov_base;
}

/* In the allocated region, peers may reach it directly. */
static void *buffer(slot_t *slot, int index, size_t length, bool allocated)
{
    if (allocated && length <= REGION_BYTES / 2 - INBOX_BYTES)
        return job.memory[ALLOCATED] + index * REGION_BYTES / 2;
    return own_buffer(slot, index, length);
}

static size_t take_length(void)
{
    static const size_t lengths[] = {8,    0,    1,     24,    100,   1000,
                                     8192, 8200, 16384, 20000, 40000, 70000};
    return take_from(lengths);
}

/* ---- Steps -------------------------------------------------------------------------------- */

static sw_peer_t peer_of(uint32_t rank, uint32_t other)
{
    return job.firsts[rank % job.ranks] + other % job.ranks;
}

static sw_status_t post_items(slot_t *slot, sw_peer_t peer, sw_remote_t place, uint8_t how)
{
    uint64_t cookie = (uint64_t)(slot - job.slots);
    sw_layout_t layout = {.count = how & 32 ? 700 : 3, .item_bytes = 40, .stride = 48};
    if (how & 64) {
        uint64_t *offsets = own_buffer(slot, 1, layout.count * sizeof *offsets);
        for (uint64_t i = 0; i < layout.count; i++)
            offsets[i] = i * 40;
        layout = (sw_layout_t){layout.count, layout.item_bytes, 0, offsets};
    }
    void *items = own_buffer(slot, 0, layout.count * layout.item_bytes);
    return how & 128 ? sw_gather(job.queue, peer, place, layout, items, 0, cookie)
                     : sw_scatter(job.queue, peer, place, layout, items, 0, cookie);
}

static sw_status_t post_transfer(slot_t *slot, uint8_t kind)
{
    sw_queue_t *queue = job.queue;
    uint64_t cookie = (uint64_t)(slot - job.slots);
    uint8_t how = take_byte();
    sw_peer_t peer = peer_of(how & 1, ~how & 1);
    sw_remote_t start = job.starts[(how >> 1 & 3) % REGIONS];
    sw_remote_t place = sw_remote_at(start, 64);
    uint64_t tag = how >> 3 & 1;
    if (kind == 0)
        return post_items(slot, peer, place, how);

    size_t length = take_length();
    void *data = buffer(slot, 0, length, how & 16);
    unsigned flags = (how & 96) == 96 && kind < 7 ? SW_IOV : 0;
    struct iovec list[] = {{data, length / 3}, {(char *)data + length / 3, length - length / 3}};
    data = flags ? list : data;
    length = flags ? sw_count(list) : length;
    switch (kind) {
    case 1:
        return how & 128 ? sw_send_imm(queue, peer, tag, 9, data, length, flags, cookie)
                         : sw_send(queue, peer, tag, data, length, flags, cookie);
    case 2:
        return sw_recv(queue, how & 128 ? SW_PEER_ANY : peer, tag, how & 4 ? 0 : SW_TAG_EXACT, data,
                       length, flags, cookie);
    case 3:
        return sw_put(queue, peer, place, data, length, flags, cookie);
    case 4:
        return sw_put_signal(queue, peer, place, data, length, start, 1, flags, cookie);
    case 5:
        return sw_put_imm(queue, peer, place, data, length, tag, 9, flags, cookie);
    case 6:
        return sw_get(queue, peer, place, data, length, flags, cookie);
    case 7:
        return sw_atomic(queue, peer, start, (how >> 5) % 3, 1, 0, 0, cookie);
    case 8:
        return sw_append(queue, peer, sw_remote_at(start, INBOX_AT), data, length, 0, cookie);
    default:
        return how & 128 ? sw_fence(queue, 0, cookie) : sw_flush(queue, 0, cookie);
    }
}

static sw_status_t post_collective(slot_t *slot, uint32_t rank, uint8_t how, size_t length)
{
    sw_collective_t kind = how % 8;
    bool reduces = kind >= SW_REDUCE && kind <= SW_REDUCE_SCATTER;
    bool counted = kind != SW_BARRIER && kind != SW_ALLTOALLV;
    size_t count = length / sizeof(float);
    size_t block = count * sizeof(float);
    bool sends_each = kind == SW_REDUCE_SCATTER || kind >= SW_ALLTOALL;
    sw_blocks_t *blocks = own_buffer(slot, 2, job.ranks * sizeof *blocks);
    for (uint32_t i = 0; i < job.ranks; i++)
        blocks[i] = (sw_blocks_t){i * count, count, i * count, count};
    sw_collective_args_t args = {
        .team = {job.firsts[rank], 1, job.ranks, 0},
        .send = buffer(slot, 0, block * (sends_each ? job.ranks : 1), how & 8),
        .recv = buffer(slot, 1, block * (kind >= SW_ALLGATHER ? job.ranks : 1), how & 16),
        .count = counted ? count : 0,
        .type = kind == SW_BARRIER ? SW_BYTE : SW_FLOAT,
        .reduction = reduces ? how >> 6 : 0,
        .blocks = kind == SW_ALLTOALLV ? blocks : NULL};
    if ((how & 32) && (kind == SW_ALLREDUCE || kind >= SW_ALLTOALL))
        args.send = args.recv;
    return sw_call(job.queue, SW_PEER_NONE, SW_PLUGIN_COLLECTIVE, kind, &args, sizeof args, NULL, 0,
                   0, (uint64_t)(slot - job.slots));
}

static void post_on_ranks(bool all)
{
    uint8_t how = take_byte();
    size_t length = take_length();
    uint8_t chosen = all ? UINT8_MAX : take_byte();
    for (uint32_t rank = 0; rank < job.ranks; rank++) {
        slot_t *slot = chosen >> rank % 8 & 1 ? claim() : NULL;
        if (slot && post_collective(slot, rank, how, length) != SW_OK)
            release(slot);
    }
}

/* Until nothing has come for a while. */
static void collect(int patience_ms)
{
    for (sw_completion_t done; sw_wait(job.queue, patience_ms, &done) == SW_OK;) {
        require(done.cookie < SLOTS && job.slots[done.cookie].busy);
        require(done.status == SW_OK || strlen(done.message) < SW_ERROR_MAX);
        release(&job.slots[done.cookie]);
    }
}

/* As a GPU queue does, to map a peer's region. */
static void borrow(uint8_t how)
{
    sw_message_t request = sw_control_request(how & 1 ? SW_CONTROL_UNIMPORT : SW_CONTROL_IMPORT);
    sw_add_number(&request, peer_of(0, 1));
    sw_add_number(&request, job.starts[how / 2 % REGIONS].key);
    sw_worker_control(job.worker, &request, NULL);
}

static void take_step(void)
{
    enum { KINDS = 10 };
    uint8_t step = take_byte();
    if (step < 140) {
        slot_t *slot = claim();
        if (slot && post_transfer(slot, step % KINDS) != SW_OK)
            release(slot);
    } else if (step < 180) {
        post_on_ranks(step < 172);
    } else if (step < 232) {
        collect(step % 2);
    } else if (step < 240) {
        sw_cancel(job.queue, step % 8);
    } else if (step < 246) {
        borrow(step);
    } else if (step < 250) {
        char record[128];
        sw_inbox_take(job.memory[step % 2] + INBOX_AT, INBOX_BYTES, record, sizeof record,
                      &(size_t){0});
    } else if (step < 253) {
        sw_region_revoke(job.regions[step % REGIONS]);
    } else {
        sw_peers_close(job.worker, job.firsts[step % 2], true);
    }
}

/* ---- Setting up --------------------------------------------------------------------------- */

static bool join(const char *device)
{
    sw_message_t replies[MAX_RANKS] = {0};
    sw_message_t addrs = {0};
    bool good = true;
    for (uint32_t rank = 0; rank < job.ranks && good; rank++) {
        size_t length;
        good = went_well(sw_peers_add(job.worker, job.ranks, rank, 0, device, &job.firsts[rank],
                                      &replies[rank]));
        const void *addr = sw_take_bytes(&replies[rank], &length);
        sw_add_bytes(&addrs, addr, length);
        sw_message_free(&replies[rank]);
    }
    for (uint32_t rank = 0; rank < job.ranks && good; rank++) {
        sw_message_t request = sw_control_request(SW_CONTROL_GROUP_MEET);
        sw_add_number(&request, job.firsts[rank]);
        sw_add_number(&request, true);
        sw_add_number(&request, 0);
        for (addrs.cursor = 0; addrs.cursor < addrs.length;) {
            size_t length;
            const void *addr = sw_take_bytes(&addrs, &length);
            sw_add_bytes(&request, addr, length);
        }
        good = went_well(sw_worker_control(job.worker, &request, NULL));
    }
    sw_message_free(&addrs);
    return good;
}

static bool add_region(int kind)
{
    sw_region_options_t options = {.size = sizeof options,
                                   .access = kind == READ_ONLY ? SW_ACCESS_READ : 0};
    sw_region_t **region = &job.regions[kind];
    if (kind != ALLOCATED) {
        require((job.memory[kind] = malloc(REGION_BYTES)));
        memset(job.memory[kind], SEAL, REGION_BYTES);
    }
    if (!went_well(kind == ALLOCATED ? sw_region_alloc(job.worker, REGION_BYTES, &options, region)
                                     : sw_region_register(job.worker, job.memory[kind],
                                                          REGION_BYTES, &options, region)))
        return false;
    sw_region_desc_t desc;
    sw_region_info_t info = {.size = sizeof info};
    must(sw_region_export(*region, &desc));
    must(sw_region_import(&desc, &info));
    job.starts[kind] = info.start;
    job.memory[kind] = sw_region_address(*region);
    if (kind != READ_ONLY)
        must(sw_inbox_init(job.memory[kind] + INBOX_AT, INBOX_BYTES));
    return true;
}

static void check_the_end(void)
{
    for (uint32_t rank = 0; rank < job.ranks; rank++)
        sw_peers_close(job.worker, job.firsts[rank], true);
    for (uint64_t cookie = 0; cookie < SLOTS; cookie++)
        if (job.slots[cookie].busy)
            sw_cancel(job.queue, cookie);
    collect(1);
    for (int i = 0; i < SLOTS; i++)
        require(!job.slots[i].busy);
    const uint8_t *sealed = job.memory[READ_ONLY];
    require(*sealed == SEAL && memcmp(sealed, sealed + 1, REGION_BYTES - 1) == 0);
}

void run_traffic(const sw_worker_options_t *options, unsigned where, bool own_worker)
{
    memset(&job, 0, sizeof job);
    uint8_t how = take_byte();
    job.ranks = how >= 254 ? MAX_RANKS : 2 + (how & 6) / 6;
    sw_worker_options_t asked = *options;
    asked.link = how & 1 ? SW_LINK_TCP : SW_LINK_SHM;
    asked.max_inflight = SLOTS;
    asked.timeout_ms = TIMEOUT_MS;
    bool ready = went_well(sw_worker_create(&asked, &job.worker)) &&
                 went_well(sw_queue_create(job.worker, NULL, &job.queue)) &&
                 join(how & 1 ? "lo" : "");
    for (int kind = 0; kind < REGIONS && ready; kind++)
        ready = add_region(kind);

    tampering = where;
    while (ready && input_is_left() && elapsed_ms() < TIMEOUT_MS * 4)
        take_step();
    if (ready)
        collect(1);
    if (own_worker)
        check_the_end();
    sw_worker_destroy(job.worker);
    for (int i = 0; i < SLOTS; i++)
        release(&job.slots[i]);
    free(job.memory[ORDINARY]);
    free(job.memory[READ_ONLY]);
    memset(&job, 0, sizeof job);
}
