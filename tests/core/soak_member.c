/* One member of the soak. With each of the others it keeps a send, a receive, a put that it reads
 * back, and an atomic in flight. */
#include "soak.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SEND, RECEIVE, PUT_THEN_GET, ADD, LANES };
enum { SEAL = 0x5a };

/* A region holds a buffer for each lane, and what the other end puts after its two words. */
enum { LARGEST = 300000, INBOX = LANES * LARGEST, REGION = INBOX + 16 + LARGEST };

/* What the second half may add. Pools take a minute to grow to their full size. */
enum { WARM_UP_MS = 60000, COLD_SLACK_KIB = 16384, WARM_SLACK_KIB = 3072 };

typedef struct {
    uint64_t turn;
    uint64_t posted_at; /* zero when nothing is in flight */
} lane_t;

/* The memory of a connection that is over, which nobody may write again. */
typedef struct {
    sw_region_t *shared;
    size_t shared_bytes; /* without what peers put, unless revoking succeeded */
    uint8_t *ordinary;
} retired_t;

typedef struct {
    sw_peer_t peer; /* SW_PEER_NONE between connections */
    bool connected;
    uint64_t epoch;
    sw_region_t *regions[2];
    uint8_t *ordinary;
    letter_t theirs;
    lane_t lanes[LANES];
} partner_t;

typedef struct {
    board_t *board;
    unsigned index;
    sw_worker_t *worker;
    sw_queue_t *queue;
    bool lost;
    uint64_t resume_at;
    partner_t partners[MEMBERS];
    retired_t retired[MEMBERS];
} member_t;

static _Atomic uint64_t *epoch_with(const member_t *self, unsigned other)
{
    return self->index < other ? &self->board->epochs[self->index][other]
                               : &self->board->epochs[other][self->index];
}

/* False for a failure that a fault explains. Any other ends the soak. */
static bool went_well(member_t *self, sw_status_t status)
{
    bool struck = strstr(sw_error(), "by signal 9 ") || strstr(sw_error(), "was silent");
    if ((status == SW_ERR_WORKER_LOST && struck) || status == SW_ERR_SERVICE_LOST)
        self->lost = true;
    else if (status != SW_ERR_PEER_LOST && status != SW_ERR_CLOSED && status != SW_ERR_CANCELED &&
             status != SW_ERR_REFUSED && status != SW_ERR_KEY)
        assert_ok(status);
    return status == SW_OK;
}

/* ---- Traffic ------------------------------------------------------------------------------ */

typedef struct {
    uint64_t seed;
    size_t length;
    uint8_t *bytes;
    sw_remote_t words;
} step_t;

/* Both ends work out the same seed and length for a message. */
static step_t step_of(const member_t *self, unsigned other, unsigned lane)
{
    const partner_t *partner = &self->partners[other];
    uint64_t turn = partner->lanes[lane].turn / (lane == PUT_THEN_GET ? 2 : 1);
    uint64_t sender = lane == RECEIVE ? other : self->index;
    uint64_t state = partner->epoch << 40 | turn << 8 | sender << 1 | (lane > RECEIVE);
    uint64_t seed = next_random(&state);
    uint8_t *region = sw_region_address(partner->regions[seed >> (60 + lane) & 1]);
    return (step_t){seed, (seed >> 8) % (LARGEST >> seed % 16), region + lane * LARGEST,
                    sw_remote_at(partner->theirs.targets[lane != ADD && seed >> 59 & 1], INBOX)};
}

static sw_status_t post(member_t *self, unsigned other, unsigned lane)
{
    partner_t *partner = &self->partners[other];
    step_t step = step_of(self, other, lane);
    sw_remote_t target = sw_remote_at(step.words, 16);
    uint64_t cookie = partner->epoch << 16 | other << 8 | lane;
    sw_queue_t *queue = self->queue;
    sw_peer_t peer = partner->peer;
    if (lane == RECEIVE)
        return sw_recv(queue, peer, 0, 0, step.bytes, LARGEST, 0, cookie);
    if (lane == ADD)
        return sw_atomic(queue, peer, step.words, SW_ATOMIC_ADD, 1, 0, 0, cookie);
    if (lane == PUT_THEN_GET && partner->lanes[lane].turn % 2)
        return sw_get(queue, peer, target, step.bytes, step.length, 0, cookie);
    fill_pattern(step.bytes, step.length, step.seed);
    return lane == SEND ? sw_send(queue, peer, step.seed, step.bytes, step.length, 0, cookie)
                        : sw_put_signal(queue, peer, target, step.bytes, step.length,
                                        sw_remote_at(step.words, 8), step.seed, 0, cookie);
}

static void check(member_t *self, const sw_completion_t *done)
{
    unsigned other = done->cookie >> 8 & 0xff;
    unsigned index = done->cookie & 0xff;
    partner_t *partner = &self->partners[other];
    lane_t *lane = &partner->lanes[index];
    assert_int_equal(done->cookie >> 16, partner->epoch);
    assert_int_not_equal(lane->posted_at, 0);
    lane->posted_at = 0;
    self->board->commands++;

    step_t step = step_of(self, other, index);
    if (!went_well(self, done->status)) {
        self->board->failures++;
        partner->connected = false;
        atomic_compare_exchange_strong(epoch_with(self, other), &(uint64_t){partner->epoch},
                                       partner->epoch + 1);
    } else if (index == ADD) {
        assert_int_equal(done->value, lane->turn);
    } else if (index == RECEIVE || (index == PUT_THEN_GET && lane->turn % 2)) {
        assert_int_equal(done->length, step.length);
        assert_true(has_pattern(step.bytes, step.length, step.seed));
        self->board->bytes += step.length;
        self->board->received[self->index][other] += index == RECEIVE;
    }
    /* The buffer is ours again, so anyone who still reads it must get wrong bytes. */
    memset(step.bytes, 0xee, step.length);
    lane->turn++;
}

static void take_completions(member_t *self, int timeout_ms)
{
    sw_completion_t done;
    for (; sw_wait(self->queue, timeout_ms, &done) == SW_OK; timeout_ms = 0)
        check(self, &done);
}

/* ---- Connections -------------------------------------------------------------------------- */

static void check_seal(member_t *self, const uint8_t *bytes, size_t length)
{
    assert_true(bytes[0] == SEAL && memcmp(bytes, bytes + 1, length - 1) == 0);
    self->board->sealed += length;
}

static void check_retired(member_t *self, retired_t *retired)
{
    check_seal(self, retired->ordinary, REGION);
    if (retired->shared)
        check_seal(self, sw_region_address(retired->shared), retired->shared_bytes);
    sw_region_destroy(retired->shared);
    retired->shared = NULL;
}

/* It is looked at again when the next connection ends, by when a stopped peer has resumed. */
static void retire(member_t *self, partner_t *partner)
{
    retired_t *retired = &self->retired[partner - self->partners];
    check_retired(self, retired);
    uint8_t *spare = retired->ordinary;
    sw_region_destroy(partner->regions[1 - partner->epoch % 2]);
    *retired = (retired_t){partner->regions[partner->epoch % 2], INBOX, partner->ordinary};
    memset(retired->ordinary, SEAL, REGION);
    if (retired->shared) {
        sw_status_t status = sw_region_revoke(retired->shared);
        if (status != SW_ERR_TIMEOUT && went_well(self, status))
            retired->shared_bytes = REGION;
        memset(sw_region_address(retired->shared), SEAL, retired->shared_bytes);
    }
    *partner = (partner_t){.ordinary = spare};
}

static void hang_up(member_t *self, partner_t *partner)
{
    if (partner->peer != SW_PEER_NONE)
        went_well(self, sw_peer_close(self->worker, partner->peer));
    for (unsigned lane = 0; lane < LANES; lane++)
        assert_soon((take_completions(self, 0), partner->lanes[lane].posted_at == 0));
    retire(self, partner);
}

static void call(member_t *self, unsigned other, uint64_t epoch)
{
    partner_t *partner = &self->partners[other];
    letter_t letter;
    partner->epoch = epoch;
    memset(partner->ordinary + INBOX, 0, 8);
    sw_region_t **regions = partner->regions;
    if (!went_well(self, sw_region_alloc(self->worker, REGION, NULL, &regions[epoch % 2])) ||
        !went_well(self, sw_region_register(self->worker, partner->ordinary, REGION, NULL,
                                            &regions[1 - epoch % 2])) ||
        !went_well(self, sw_peer_create(self->worker, NULL, &partner->peer, &letter.desc)))
        return;
    for (int i = 0; i < 2; i++)
        letter.targets[i] = region_start(regions[i]);
    self->board->mail[self->index][other].epoch = 0;
    self->board->mail[self->index][other].letter = letter;
    self->board->mail[self->index][other].epoch = epoch;
}

static void answer(member_t *self, unsigned other)
{
    partner_t *partner = &self->partners[other];
    if (self->board->mail[other][self->index].epoch != partner->epoch)
        return;
    partner->theirs = self->board->mail[other][self->index].letter;
    if (self->board->mail[other][self->index].epoch != partner->epoch)
        return;
    partner->connected =
        went_well(self, sw_peer_connect(self->worker, partner->peer, &partner->theirs.desc));
    self->board->connections++;
}

static void tend(member_t *self, unsigned other)
{
    partner_t *partner = &self->partners[other];
    uint64_t epoch = *epoch_with(self, other);
    if (epoch != partner->epoch) {
        hang_up(self, partner);
        call(self, other, epoch);
    } else if (!partner->connected) {
        answer(self, other);
    }
    for (unsigned index = 0; index < LANES && partner->connected; index++) {
        lane_t *lane = &partner->lanes[index];
        if (lane->posted_at == 0 && went_well(self, post(self, other, index)))
            lane->posted_at = now_ms();
        else if (lane->posted_at != 0 && now_ms() - lane->posted_at > PATIENCE_MS)
            fail_msg("command %u of member %u to member %u hangs", index, self->index, other);
    }
}

/* ---- A worker's life ---------------------------------------------------------------------- */

static void obey(member_t *self, pid_t service)
{
    pid_t worker = worker_pid(self->worker);
    order_t order =
        service ? atomic_exchange(&self->board->orders[self->index], NO_ORDER) : NO_ORDER;
    if (order == STOP_WORKER) {
        kill(worker, SIGSTOP);
        self->resume_at = now_ms() + (self->board->commands % 4 == 0 ? 2 * TIMEOUT_MS : 30);
    } else if (order != NO_ORDER) {
        kill(order == KILL_WORKER ? worker : service, SIGKILL);
        self->board->kills++;
    }
    if (self->resume_at != 0 && now_ms() >= self->resume_at) {
        kill(worker, SIGCONT);
        self->resume_at = 0;
    }
}

static void live(member_t *self, sw_placement_t placement)
{
    sw_worker_options_t options = {
        .size = sizeof options,
        .placement = placement,
        .link = self->board->link == SW_LINK_AUTO && self->index % 4 == 3 ? SW_LINK_TCP
                                                                          : self->board->link,
        .device = "lo",
        .timeout_ms =
            self->index < SURVIVORS ? (uint32_t)allowing_for_load(TIMEOUT_MS) : TIMEOUT_MS};
    sw_peer_t unused;
    sw_peer_desc_t desc;
    self->lost = false;
    self->worker = NULL;
    self->resume_at = 0;
    /* The peer starts both links, whose descriptors then count as the worker's own. */
    if (!went_well(self, sw_worker_create(&options, &self->worker)) ||
        !went_well(self, sw_queue_create(self->worker, NULL, &self->queue)) ||
        !went_well(self, sw_peer_create(self->worker, NULL, &unused, &desc)))
        return;
    pid_t worker = worker_pid(self->worker);
    pid_t service = placement == SW_WORKER_PROCESS ? (pid_t)process_status(worker, "PPid") : 0;
    unsigned descriptors = count_descriptors(worker);
    unsigned mappings = count_shared_mappings(worker);
    uint64_t halfway_kib = 0;
    uint64_t start = now_ms();
    for (unsigned other = 0; other < MEMBERS; other++)
        ++*epoch_with(self, other);

    while (!self->lost && self->board->phase != ENDING) {
        obey(self, service);
        for (unsigned other = 0; other < MEMBERS && !self->lost; other++)
            if (other != self->index)
                tend(self, other);
        take_completions(self, 2);
        if (self->index < SURVIVORS && halfway_kib == 0 && self->board->phase == SECOND_HALF)
            halfway_kib = process_status(worker, "RssAnon");
    }
    uint64_t slack_kib = (now_ms() - start) / 2 < WARM_UP_MS ? COLD_SLACK_KIB : WARM_SLACK_KIB;
    for (unsigned other = 0; other < MEMBERS; other++) {
        hang_up(self, &self->partners[other]);
        check_retired(self, &self->retired[other]);
    }
    if (self->lost || halfway_kib == 0)
        return;

    /* UCX keeps a timer, and a socket for each worker that still lives. */
    descriptors += 1 + (self->board->link == SW_LINK_TCP ? SURVIVORS - 1 : 0);
    assert_soon(count_descriptors(worker) <= descriptors);
    assert_soon(count_shared_mappings(worker) <= mappings);
    uint64_t kib = process_status(worker, "RssAnon");
    printf("member %u: its worker is back to %u descriptors, with %" PRIu64
           " KiB halfway and %" PRIu64 " KiB now\n",
           self->index, count_descriptors(worker), halfway_kib, kib);
    /* A sanitizer holds freed memory back, and finds leaks itself. */
    assert_true(SANITIZED || kib <= halfway_kib + slack_kib);
}

void run_member(board_t *board, unsigned index, uint64_t seed)
{
    static const sw_placement_t placements[] = {SW_WORKER_PROCESS, SW_WORKER_THREAD,
                                                SW_WORKER_INLINE, SW_WORKER_ADAPTIVE};
    member_t self = {.board = board, .index = index};
    for (unsigned other = 0; other < MEMBERS; other++) {
        self.partners[other].ordinary = calloc(1, REGION);
        self.retired[other].ordinary = memset(malloc(REGION), SEAL, REGION);
    }
    while (board->phase != ENDING) {
        live(&self, placements[index < SURVIVORS ? index : next_random(&seed) % 4]);
        sw_worker_destroy(self.worker);
    }
    for (unsigned other = 0; other < MEMBERS; other++) {
        free(self.partners[other].ordinary);
        free(self.retired[other].ordinary);
    }
}
