/* Two ranks run random commands at each other, and check every result and byte against plan.c.
 *
 * MODEL_SEED and MODEL_ROUNDS choose the run. With MODEL_TRANSPORT, the peer's transport must begin
 * with that text; only then are the RDMA cases run, since they need a card. */
#include "plan.h"

#include "base/clock.h"
#include "base/util.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/uio.h>

enum { UNTOUCHED = 0xa5, REUSED = 0x5a, NEVER_SENT = 77, DOOMED = MAX_STEPS };

/* Local buffers, and what every byte of them should be. */
typedef struct {
    uint8_t *bytes[2], *expected[2];
} arenas_t;

typedef struct {
    rank_t *self;
    uint64_t seed, round, random;
    plan_t mine, theirs;
    sw_queue_t *inward; /* receives and waits, which the window does not hold up */
    uint32_t loopback;
    arenas_t sending, receiving;
    buffer_t regions[REGIONS];
    sw_remote_t keys[KEYS];

    unsigned posted, awaited;   /* steps of each plan that have been posted for */
    unsigned open, open_inward; /* completions to come */
    unsigned mail_checked;
    bool done[MAX_STEPS];
} run_t;

static uint8_t scratch[MAX_TRANSFER];

#define check(run, index, condition)                                                               \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("seed %" PRIu64 ", round %" PRIu64 ", rank %u, step %u: not %s (%s)",         \
                     (run)->seed, (run)->round, (run)->self->rank, (unsigned)(index), #condition,  \
                     sw_error());                                                                  \
    } while (0)

/* ---- Local buffers ------------------------------------------------------------------------ */

static void scatter(const local_t *local, uint8_t *const *arenas, const uint8_t *data,
                    size_t length)
{
    struct iovec list[SW_MAX_IOV];
    for (unsigned i = 0, count = local_list(local, arenas[local->arena], list); i < count; i++) {
        size_t part = sw_min(list[i].iov_len, length);
        sw_copy(list[i].iov_base, data, part);
        data += part;
        length -= part;
    }
}

static const uint8_t *pattern(size_t length, uint64_t seed)
{
    fill_pattern(scratch, length, seed);
    return scratch;
}

static bool as_expected(const arenas_t *arenas, const local_t *local)
{
    return memcmp(arenas->bytes[local->arena] + local->offset,
                  arenas->expected[local->arena] + local->offset, local_extent(local)) == 0;
}

/* A buffer as the calls take it. */
typedef struct {
    void *buffer;
    size_t length;
    unsigned flags;
} argument_t;

static argument_t argument(const arenas_t *arenas, const local_t *local, struct iovec *list)
{
    local_list(local, arenas->bytes[local->arena], list);
    return local->parts ? (argument_t){list, local->parts, SW_IOV}
                        : (argument_t){list->iov_base, local->length, 0};
}

/* ---- Our commands ------------------------------------------------------------------------- */

static void prepare(run_t *run, const step_t *step)
{
    const local_t *local = &step->local;
    if (step->verb == GET) {
        if (step->got)
            scatter(local, run->sending.expected, step->got, local->length);
        return;
    }
    scatter(local, run->sending.expected, pattern(local->length, step->data), local->length);
    if (step->verb != CALL)
        scatter(local, run->sending.bytes, scratch, local->length);
}

static sw_status_t post(run_t *run, const step_t *step, uint64_t cookie)
{
    sw_queue_t *queue = run->self->queue;
    sw_peer_t peer = run->self->other;
    struct iovec list[SW_MAX_IOV];
    argument_t data = argument(&run->sending, &step->local, list);
    unsigned flags = step->flags | data.flags;
    uint32_t immediate = (uint32_t)step->operand;
    sw_remote_t place = sw_remote_at(run->keys[step->place.region], step->place.offset);
    sw_remote_t signal = sw_remote_at(run->keys[step->signal.region], step->signal.offset);
    switch (step->verb) {
    case PUT:
        return sw_put(queue, peer, place, data.buffer, data.length, flags, cookie);
    case PUT_SIGNAL:
        return sw_put_signal(queue, peer, place, data.buffer, data.length, signal, step->operand,
                             flags, cookie);
    case PUT_IMM:
        return sw_put_imm(queue, peer, place, data.buffer, data.length, step->tag, immediate, flags,
                          cookie);
    case GET:
        return sw_get(queue, peer, place, data.buffer, data.length, flags, cookie);
    case ATOMIC:
        return sw_atomic(queue, peer, place, step->op, step->operand, step->compare, flags, cookie);
    case SEND:
        return sw_send(queue, peer, step->tag, data.buffer, data.length, flags, cookie);
    case SEND_IMM:
        return sw_send_imm(queue, peer, step->tag, immediate, data.buffer, data.length, flags,
                           cookie);
    case CALL:
        return sw_call(queue, step->tag ? peer : SW_PEER_NONE, run->loopback, 0,
                       pattern(data.length, step->data), data.length, data.buffer, data.length,
                       flags, cookie);
    case FLUSH:
        return sw_flush(queue, flags, cookie);
    default:
        return sw_fence(queue, flags, cookie);
    }
}

static bool is_silent(const step_t *step)
{
    return (step->flags & SW_QUIET) && step->status == SW_OK;
}

/* Once a command is over, its buffer is ours: what it fetched is there, and what it sent may go. */
static void take_back(run_t *run, unsigned index)
{
    const step_t *step = &run->mine.steps[index];
    const local_t *local = &step->local;
    check(run, index, !run->done[index] && as_expected(&run->sending, local));
    run->done[index] = true;
    memset(run->sending.bytes[local->arena] + local->offset, REUSED, local_extent(local));
    memset(run->sending.expected[local->arena] + local->offset, REUSED, local_extent(local));
}

static void on_flushed(run_t *run, unsigned index, sw_status_t status)
{
    bool any_failed = false;
    bool explained = false;
    for (unsigned i = index; i-- > 0 && run->mine.steps[i].verb < FLUSH;) {
        const step_t *step = &run->mine.steps[i];
        any_failed |= step->status != SW_OK;
        explained |= step->status != SW_OK && step->status == status;
        if (is_silent(step))
            take_back(run, i);
        check(run, i, run->done[i] || (step->verb == CALL && !step->tag));
    }
    check(run, index, any_failed ? explained : status == SW_OK);
}

static void on_completion(run_t *run, const sw_completion_t *done)
{
    unsigned index = (unsigned)done->cookie;
    check(run, index, index < run->posted && !is_silent(&run->mine.steps[index]));
    const step_t *step = &run->mine.steps[index];
    run->open--;
    take_back(run, index);
    if (step->verb >= FLUSH) {
        on_flushed(run, index, done->status);
        return;
    }
    check(run, index, done->status == step->status);
    check(run, index, (done->status == SW_OK) == (*done->message == '\0'));
    if (done->status == SW_OK && step->verb == ATOMIC)
        check(run, index, done->value == step->value);
    else if (done->status == SW_OK)
        check(run, index, done->length == step->local.length);
}

/* ---- The other rank's --------------------------------------------------------------------- */

/* Receives go in the order of the messages, so however loosely each asks, it gets its own. */
static void await(run_t *run, unsigned index)
{
    const step_t *step = &run->theirs.steps[index];
    uint64_t choice = next_random(&run->random);
    sw_peer_t from = choice & 1 ? run->self->other : SW_PEER_ANY;
    if (step->announces) {
        const uint64_t *word = (const uint64_t *)run->regions[step->signal.region].bytes;
        assert_ok(sw_signal_wait(run->inward, from, word, SW_CMP_GE, step->value, 0, index));
    } else if (step_is_received(step)) {
        struct iovec list[SW_MAX_IOV];
        argument_t room = argument(&run->receiving, &step->landing, list);
        uint64_t mask = choice & 6 ? SW_TAG_EXACT : next_random(&run->random);
        assert_ok(sw_recv(run->inward, from, step->tag ^ (~mask & choice), mask, room.buffer,
                          room.length, room.flags, index));
    } else if (choice % 32 < 2) {
        static const uint64_t zero;
        uint64_t cookie = DOOMED + index;
        if (choice & 64)
            assert_ok(sw_recv(run->inward, from, NEVER_SENT, SW_TAG_EXACT, NULL, 0, 0, cookie));
        else if (choice & 128)
            assert_ok(sw_signal_wait(run->inward, from, &zero, SW_CMP_NE, 0, 0, cookie));
        else
            assert_ok(sw_peer_watch(run->inward, run->self->other, 0, cookie));
        assert_ok(sw_cancel(run->inward, cookie));
    } else {
        return;
    }
    run->open_inward++;
}

/* A signal or a message proves that every put before it has landed. */
static void check_mail(run_t *run, unsigned last)
{
    for (; run->mail_checked <= last; run->mail_checked++) {
        const step_t *step = &run->theirs.steps[run->mail_checked];
        if (step->place.region / 2 == MAILBOX / 2 && step->status == SW_OK)
            check(run, run->mail_checked,
                  has_pattern(run->regions[step->place.region].bytes + step->place.offset,
                              step->local.length, step->data));
    }
}

static void on_arrival(run_t *run, const sw_completion_t *done)
{
    unsigned index = (unsigned)done->cookie;
    run->open_inward--;
    if (index >= DOOMED) {
        check(run, index, done->status == SW_ERR_CANCELED);
        return;
    }
    const step_t *step = &run->theirs.steps[index];
    check_mail(run, index);
    if (step->announces) {
        check(run, index, done->status == SW_OK && done->value >= step->value);
        return;
    }

    bool put = step->verb == PUT_IMM;
    size_t length = put ? 0 : step->local.length;
    uint32_t flags = (put ? SW_GOT_PUT : 0) | (step->verb == SEND ? 0 : SW_GOT_IMMEDIATE);
    check(run, index, done->status == (length > step->landing.length ? SW_ERR_TRUNCATED : SW_OK));
    check(run, index, done->peer == run->self->other && done->tag == step->tag);
    check(run, index, done->length == step->local.length && done->flags == flags);
    check(run, index, !flags || done->immediate == (uint32_t)step->operand);
    scatter(&step->landing, run->receiving.expected, pattern(length, step->data), length);
    check(run, index, as_expected(&run->receiving, &step->landing));
}

/* ---- Rounds ------------------------------------------------------------------------------- */

static bool post_next(run_t *run)
{
    if (run->posted == run->mine.count || run->open >= run->mine.window)
        return false;
    const step_t *step = &run->mine.steps[run->posted];
    prepare(run, step);
    sw_status_t status = post(run, step, run->posted);
    if (status == SW_ERR_AGAIN)
        return false;
    check(run, run->posted, status == SW_OK);
    run->open += !is_silent(step);
    run->posted++;
    return true;
}

static bool take(run_t *run, sw_queue_t *queue, void (*handle)(run_t *, const sw_completion_t *))
{
    sw_completion_t done;
    sw_status_t status = sw_poll(queue, &done);
    if (status == SW_ERR_AGAIN)
        return false;
    assert_ok(status);
    handle(run, &done);
    return true;
}

/* Sleeps with no short limit, so that a lost wake-up fails the test. */
static void doze(run_t *run)
{
    struct pollfd fds[] = {{sw_queue_fd(run->self->queue), POLLIN, 0},
                           {sw_queue_fd(run->inward), POLLIN, 0}};
    if (sw_queue_arm(run->inward) == SW_OK && sw_queue_arm(run->self->queue) == SW_OK)
        check(run, run->posted, poll(fds, 2, PATIENCE_MS) != 0);
}

static void exchange(run_t *run)
{
    /* Receives are posted early in some rounds, and in others only when nothing else is left. */
    uint64_t eagerness = next_random(&run->random) % 4;
    sw_deadline_t deadline = sw_now() + PATIENCE_MS * SW_MS;
    while (run->posted < run->mine.count || run->awaited < run->theirs.count || run->open > 0 ||
           run->open_inward > 0) {
        bool moved = false;
        for (uint64_t burst = 1 + next_random(&run->random) % 32; burst > 0 && post_next(run);
             burst--)
            moved = true;
        moved |= take(run, run->self->queue, on_completion);
        moved |= take(run, run->inward, on_arrival);
        uint64_t wanted = eagerness * eagerness * eagerness + !moved;
        for (; wanted > 0 && run->awaited < run->theirs.count; wanted--, moved = true)
            await(run, run->awaited++);
        if (!moved)
            doze(run);
        check(run, run->posted, sw_now() < deadline);
    }
}

static void clear(arenas_t *arenas, const size_t *used)
{
    for (unsigned i = 0; i < 2; i++) {
        memset(arenas->bytes[i], UNTOUCHED, used[i] + 64);
        memset(arenas->expected[i], UNTOUCHED, used[i] + 64);
    }
}

static void play_round(run_t *run)
{
    plan_round(&run->mine);
    plan_round(&run->theirs);
    clear(&run->sending, run->mine.used);
    clear(&run->receiving, run->theirs.landed);
    run->posted = run->awaited = run->mail_checked = 0;
    memset(run->done, 0, sizeof run->done);

    exchange(run);
    barrier(run->self);
    for (unsigned i = 0; i < 2; i++) {
        const arenas_t *out = &run->sending;
        const arenas_t *in = &run->receiving;
        check(run, i, !memcmp(out->bytes[i], out->expected[i], run->mine.used[i] + 64));
        check(run, i, !memcmp(in->bytes[i], in->expected[i], run->theirs.landed[i] + 64));
    }
    for (unsigned i = 0; i < REGIONS; i++)
        check(run, i, !memcmp(run->regions[i].bytes, run->theirs.memory[i], region_length(i)));
}

/* Collective, and so also the barrier that ends a round's checks. */
static void open_region(run_t *run, unsigned number)
{
    buffer_t *region = &run->regions[number];
    uint8_t *ordinary = number % 2 ? region->bytes : NULL;
    if (ordinary)
        assert_ok(sw_region_register(run->self->worker, ordinary, region_length(number), NULL,
                                     &region->region));
    else
        *region =
            make_buffer(run->self, region_length(number), number % 2 == 0, region_access(number));
    memcpy(region->bytes, run->theirs.memory[number], region_length(number));
    run->keys[number] = share(run->self, region->region);
}

/* The old region stays, revoked, for one round; or goes at once. */
static void replace_region(run_t *run, unsigned kind, sw_region_t **revoked)
{
    sw_region_t *old = run->regions[PASSING + kind].region;
    sw_region_destroy(*revoked);
    *revoked = NULL;
    if (run->round % 4 < 2) {
        assert_ok(sw_region_revoke(old));
        *revoked = old;
    } else {
        sw_region_destroy(old);
    }
    run->keys[STALE + kind] = run->keys[PASSING + kind];
    open_region(run, PASSING + kind);
}

static void open_arenas(run_t *run, arenas_t *arenas)
{
    arenas->bytes[0] = make_buffer(run->self, ARENA_BYTES, true, 0).bytes;
    uint8_t *rest = make_buffer(run->self, 3 * (size_t)ARENA_BYTES, false, 0).bytes;
    arenas->bytes[1] = rest;
    arenas->expected[0] = rest + ARENA_BYTES;
    arenas->expected[1] = rest + 2 * (size_t)ARENA_BYTES;
}

RANKS_TEST(random_commands_match_the_model, 2)
{
    static run_t state;
    run_t *run = &state;
    run->self = self;
    run->seed = env_number("MODEL_SEED", 10 * self->options->link + self->options->placement);
    run->random = run->seed + self->rank;
    plan_start(&run->mine, run->seed << 8 | self->rank << 7);
    plan_start(&run->theirs, run->seed << 8 | !self->rank << 7);
    assert_ok(sw_queue_create(self->worker, NULL, &run->inward));
    assert_ok(sw_worker_plugin(self->worker, "loopback", &run->loopback));
    open_arenas(run, &run->sending);
    open_arenas(run, &run->receiving);
    for (unsigned i = 0; i < REGIONS; i++)
        open_region(run, i);
    for (unsigned i = STALE; i < KEYS; i++)
        run->keys[i].key = run->keys[OPEN + i % 2].key ^ (uint64_t)i << 20;

    sw_region_t *revoked = NULL;
    for (uint64_t rounds = env_number("MODEL_ROUNDS", 24); run->round < rounds; run->round++) {
        play_round(run);
        replace_region(run, run->round % 2, &revoked);
    }

    sw_peer_info_t info = {.size = sizeof info};
    const char *transport = getenv("MODEL_TRANSPORT");
    assert_ok(sw_peer_query(self->worker, self->other, &info));
    assert_int_equal(info.link, self->options->link);
    if (transport)
        assert_memory_equal(info.transport, transport, strlen(transport));
    plan_end(&run->mine);
    plan_end(&run->theirs);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {EVERYWHERE(random_commands_match_the_model)};
    const struct CMUnitTest with_card[] = {EACH_PLACEMENT(random_commands_match_the_model, RDMA)};
    const char *transport = getenv("MODEL_TRANSPORT");
    return transport && strncmp(transport, "rc_", 3) == 0 ? RUN_TESTS(with_card) : RUN_TESTS(tests);
}
