/* Matching beyond the plain receive: masks against a model, probes, claims and synchronous sends.
 */
#include "client/queue/queue.h"
#include "engine/queue/wq.h"
#include "support/pair.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/uio.h>

enum { MiB = 1 << 20, LAST = 1 << 30 };

static void say(rank_t *self, sw_peer_t peer, uint64_t tag, uint64_t value)
{
    assert_ok(sw_send(self->queue, peer, tag, &value, sizeof value, 0, 0));
    finish(self->queue);
}

static sw_completion_t look(rank_t *self, sw_peer_t peer, uint64_t tag, uint64_t mask,
                            sw_claim_t *claim, unsigned flags)
{
    assert_ok(sw_probe(self->queue, peer, tag, mask, claim, flags, 7));
    sw_completion_t done = finish(self->queue);
    assert_int_equal(done.cookie, 7);
    return done;
}

/* Returns once the worker has seen everything posted before. */
static void settle(sw_queue_t *queue)
{
    assert_ok(sw_flush(queue, 0, LAST));
    assert_int_equal(finish(queue).cookie, LAST);
}

typedef struct {
    uint64_t tag, mask, number;
    bool any;
} waiter_t;

static size_t oldest_fitting(const waiter_t *list, size_t count, const waiter_t *other)
{
    size_t i = 0;
    while (i < count && ((list[i].tag ^ other->tag) & list[i].mask & other->mask) != 0)
        i++;
    return i;
}

static waiter_t take_out(waiter_t *list, size_t *count, size_t at)
{
    waiter_t taken = list[at];
    for (--*count; at < *count; at++)
        list[at] = list[at + 1];
    return taken;
}

/* Sends to itself, so that the order of events is the program's. The tide turns between messages
 * and receives, and there are more masks than indexes. */
RANKS_TEST(masks_match_as_a_search_in_order_would, 2)
{
    enum { STEPS = 6000, TIDE = 500, MOST = 400 };
    static const uint64_t masks[] = {SW_TAG_EXACT, SW_TAG_EXACT, 0xff, 0xf0,  0x0f, 0xfe,
                                     0x7f,         0x3c,         0xc3, ~1ull, 0xaa};
    static waiter_t messages[MOST], receives[MOST];
    static uint64_t got[STEPS];
    size_t message_count = 0;
    size_t receive_count = 0;
    uint64_t random = env_number("SEED", 1) + self->rank;
    sw_peer_t me = sw_domain_peer(self->domain, self->rank);
    for (uint64_t step = 0; step < STEPS; step++) {
        bool sends = (next_random(&random) % 8 == 0) == (step / TIDE % 2);
        if (sends ? message_count == MOST : receive_count == MOST)
            sends = !sends;
        waiter_t next = {next_random(&random) & 0xff,
                         sends ? SW_TAG_EXACT : masks[next_random(&random) % 11], step,
                         next_random(&random) % 2};
        waiter_t *others = sends ? receives : messages;
        size_t *other_count = sends ? &receive_count : &message_count;
        size_t at = oldest_fitting(others, *other_count, &next);
        if (sends)
            assert_ok(sw_send(self->queue, me, next.tag, &next.number, 8, SW_QUIET, 0));
        else
            assert_ok(sw_recv(self->queue, next.any ? SW_PEER_ANY : me, next.tag, next.mask,
                              &got[step], 8, 0, step));
        if (at < *other_count) {
            waiter_t other = take_out(others, other_count, at);
            sw_completion_t done = finish(self->queue);
            assert_int_equal(done.cookie, sends ? other.number : step);
            assert_int_equal(got[done.cookie], sends ? step : other.number);
            assert_int_equal(done.tag, sends ? next.tag : other.tag);
        } else if (sends) {
            messages[message_count++] = next;
            look(self, me, next.tag, SW_TAG_EXACT, NULL, 0);
        } else {
            receives[receive_count++] = next;
        }
    }
    barrier(self);
}

/* Only a worker inside the call shows how many requests it has made. */
static uint64_t requests_made(const rank_t *self)
{
    return self->queue->wq ? self->queue->wq->sequence : 0;
}

/* Each round has another kind of wildcard, among receives for one whole tag. In every second round
 * the messages come first. */
RANKS_TEST(wildcards_skip_the_general_path_and_keep_their_order, 2)
{
    enum { COUNT = 40, KINDS = 5 };
    static const uint64_t masks[KINDS] = {0, ~0xffull, ~0xfffull, SW_TAG_EXACT, 0};
    static uint64_t words[COUNT][2];
    sw_peer_t me = sw_domain_peer(self->domain, self->rank);
    say(self, me, LAST, 0); /* which opens the link */
    assert_ok(sw_recv(self->queue, me, LAST, SW_TAG_EXACT, words, 8, 0, 0));
    finish(self->queue);
    for (uint64_t round = 0; round < 2 * KINDS; round++) {
        uint64_t mask = masks[round / 2];
        uint64_t tags[COUNT];
        for (uint64_t i = 0; i < COUNT; i++)
            tags[i] = 0xabcdull << 40 | (i & ~mask);
        for (uint64_t i = 0; round % 2 && i < COUNT; i++)
            say(self, me, tags[i], round + i);
        if (round % 2)
            look(self, me, tags[COUNT - 1], SW_TAG_EXACT, NULL, 0);
        uint64_t requests = requests_made(self);
        for (uint64_t i = 0; i < COUNT; i++) {
            bool whole = i % 3 == 0;
            assert_ok(sw_recv(self->queue, whole || round / 2 < 3 ? me : SW_PEER_ANY,
                              whole ? tags[i] : tags[0], whole ? SW_TAG_EXACT : mask, words[i],
                              8 + i % 2 * 8, 0, i));
        }
        for (uint64_t i = 0; round % 2 == 0 && i < COUNT; i++) {
            words[i][1] = round + i;
            assert_ok(sw_send(self->queue, me, tags[i], &words[i][1], 8, SW_QUIET, 0));
        }
        for (uint64_t i = 0; i < COUNT; i++) {
            sw_completion_t done = finish(self->queue);
            assert_true(done.cookie == i && done.tag == tags[i] && done.peer == me);
            assert_true(done.length == 8 && words[i][0] == round + i);
        }
        assert_int_equal(requests_made(self), requests);
    }
    barrier(self);
}

/* The sender stays out of its worker until the receiver has every message. */
RANKS_TEST(submitted_sends_arrive_with_no_poll, 2)
{
    static const size_t lengths[] = {8, 8, 100, 20000, 8, 100000, 8};
    enum { COUNT = sizeof lengths / sizeof *lengths };
    uint8_t *bytes = make_buffer(self, MiB, false, 0).bytes;
    buffer_t word = make_buffer(self, 8, true, 0);
    sw_remote_t theirs = share(self, word.region);
    if (self->rank == 0)
        fill_pattern(bytes, MiB, 1);
    for (uint64_t round = 1; round <= 2; round++) { /* the first opens and maps what they need */
        for (size_t i = 0; i < COUNT && self->rank == 0; i++)
            assert_ok(sw_send(self->queue, self->other, i, bytes, lengths[i], 0, 0));
        if (self->rank == 0 && round == 2) {
            sw_queue_submit(self->queue);
            while (atomic_load((_Atomic uint64_t *)word.bytes) < round)
                sched_yield();
        }
        for (size_t i = 0; i < COUNT; i++) {
            if (self->rank == 1)
                assert_ok(sw_recv(self->queue, self->other, i, SW_TAG_EXACT, bytes, MiB, 0, 0));
            assert_int_equal(finish(self->queue).length, lengths[i]);
        }
        if (self->rank == 1) {
            assert_ok(sw_atomic(self->queue, self->other, theirs, SW_ATOMIC_ADD, 1, 0, 0, 0));
            finish(self->queue);
        }
        barrier(self);
    }
}

RANKS_TEST(a_probe_reports_a_message_and_leaves_it, 2)
{
    uint8_t *bytes = make_buffer(self, MiB, false, 0).bytes;
    if (self->rank == 0) {
        barrier(self);
        fill_pattern(bytes, MiB, 1);
        say(self, self->other, 0x11, 1);
        assert_ok(sw_send_imm(self->queue, self->other, 0x22, 5, bytes, MiB, 0, 0));
        finish(self->queue);
        return;
    }
    assert_int_equal(look(self, SW_PEER_ANY, 0, 0, NULL, SW_NO_WAIT).flags, SW_GOT_NOTHING);
    assert_ok(sw_probe(self->queue, self->other, 0x33, SW_TAG_EXACT, NULL, 0, 3));
    assert_ok(sw_probe(self->queue, SW_PEER_ANY, 0x20, 0xf0, NULL, 0, 2));
    settle(self->queue);
    barrier(self);
    sw_completion_t done = finish(self->queue);
    assert_int_equal(done.cookie, 2);
    assert_int_equal(done.peer, self->other);
    assert_int_equal(done.tag, 0x22);
    assert_int_equal(done.length, MiB);
    assert_int_equal(done.flags, SW_GOT_IMMEDIATE);
    assert_int_equal(done.immediate, 5);
    assert_ok(sw_cancel(self->queue, 3));
    finish_as(self->queue, SW_ERR_CANCELED, NULL);

    assert_int_equal(look(self, self->other, 0, 0, NULL, SW_NO_WAIT).tag, 0x11);
    for (uint64_t tag = 0x11; tag <= 0x22; tag += 0x11) {
        assert_ok(sw_recv(self->queue, self->other, 0, 0, bytes, MiB, 0, 0));
        assert_int_equal(finish(self->queue).tag, tag);
    }
    assert_true(has_pattern(bytes, MiB, 1));
    assert_fails(sw_probe(self->queue, self->other, 0, 0, NULL, SW_QUIET, 0), SW_ERR_INVALID,
                 "flags");
    assert_fails(sw_probe(self->queue, SW_PEER_NONE, 0, 0, NULL, 0, 0), SW_ERR_INVALID, "peer");
}

RANKS_TEST(only_its_claim_receives_a_claimed_message, 2)
{
    uint8_t *bytes = make_buffer(self, MiB, false, 0).bytes;
    if (self->rank == 0) {
        barrier(self);
        fill_pattern(bytes, MiB, 1);
        assert_ok(sw_send(self->queue, self->other, 1, bytes, MiB, 0, 0));
        for (uint64_t value = 1; value <= 2; value++)
            say(self, self->other, 1, value);
        finish(self->queue);
        return;
    }
    sw_claim_t early = 0;
    sw_claim_t late = 0;
    uint64_t value = 0;
    assert_ok(sw_probe(self->queue, self->other, 1, SW_TAG_EXACT, &early, 0, 0));
    settle(self->queue);
    barrier(self);
    assert_int_equal(finish(self->queue).length, MiB);
    look(self, self->other, 1, SW_TAG_EXACT, NULL, 0);
    assert_int_equal(look(self, SW_PEER_ANY, 0, 0, &late, SW_NO_WAIT).length, 8);
    assert_ok(sw_recv(self->queue, self->other, 1, SW_TAG_EXACT, &value, 8, 0, 0));
    finish(self->queue);
    assert_int_equal(value, 2);

    assert_ok(sw_recv_claimed(self->queue, late, &value, 8, 0, 0));
    assert_int_equal(finish(self->queue).peer, self->other);
    assert_int_equal(value, 1);
    assert_ok(sw_recv_claimed(self->queue, late, &value, 8, 0, 0));
    finish_as(self->queue, SW_ERR_NOT_FOUND, "no message is claimed");
    struct iovec halves[] = {{bytes, MiB / 2}, {bytes + MiB / 2, MiB / 2}};
    assert_ok(sw_recv_claimed(self->queue, early, halves, 2, SW_IOV, 0));
    assert_int_equal(finish(self->queue).length, MiB);
    assert_true(has_pattern(bytes, MiB, 1));
}

RANKS_TEST(a_synchronous_send_waits_for_its_receive, 2)
{
    static const size_t sizes[] = {0, 8, 4000};
    uint8_t *bytes = make_buffer(self, 4000, false, 0).bytes;
    for (size_t i = 0; i < 3; i++) {
        uint64_t word;
        if (self->rank == 0) {
            fill_pattern(bytes, sizes[i], i);
            assert_ok(sw_send(self->queue, self->other, 1, bytes, sizes[i], SW_SYNC, 1));
            assert_ok(sw_recv(self->queue, self->other, 2, SW_TAG_EXACT, &word, 8, 0, 2));
            assert_int_equal(finish(self->queue).cookie, 2);
            assert_int_equal(sw_poll(self->queue, &(sw_completion_t){0}), SW_ERR_AGAIN);
            barrier(self);
            assert_int_equal(finish(self->queue).cookie, 1);
            continue;
        }
        look(self, self->other, 1, SW_TAG_EXACT, NULL, 0);
        say(self, self->other, 2, 0);
        barrier(self);
        assert_ok(sw_recv(self->queue, self->other, 1, SW_TAG_EXACT, bytes, 4000, 0, 0));
        assert_int_equal(finish(self->queue).length, sizes[i]);
        assert_true(has_pattern(bytes, sizes[i], i));
    }
    assert_fails(sw_recv(self->queue, self->other, 0, 0, bytes, 1, SW_SYNC, 0), SW_ERR_INVALID,
                 "flags");
}

static void send_two_and_die(end_t *end)
{
    assert_ok(sw_send(end->queue, end->peer, 1, end->ordinary, PAIR_BYTES, 0, 0));
    assert_ok(sw_send(end->queue, end->peer, 2, "small", 6, 0, 0));
    finish(end->queue);
    hear(end);
    _Exit(3);
}

static void a_death_fails_probes_and_keeps_what_has_come(void **state)
{
    end_t end = pair_start(*state, send_two_and_die);
    sw_claim_t claims[2];
    for (uint64_t i = 0; i < 2; i++) {
        assert_ok(sw_probe(end.queue, end.peer, i + 1, SW_TAG_EXACT, &claims[i], 0, 0));
        finish(end.queue);
    }
    for (uint64_t i = 0; i < 100; i++)
        assert_ok(sw_probe(end.queue, end.peer, 100 + i, i % 2 ? 0xff : SW_TAG_EXACT, NULL, 0, 0));
    tell(&end, 0);
    for (int i = 0; i < 100; i++)
        finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    assert_ok(sw_probe(end.queue, end.peer, 9, SW_TAG_EXACT, NULL, SW_NO_WAIT, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    assert_ok(sw_recv_claimed(end.queue, claims[0], end.ordinary, PAIR_BYTES, 0, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    assert_ok(sw_recv_claimed(end.queue, claims[1], end.ordinary, PAIR_BYTES, 0, 0));
    finish(end.queue);
    assert_string_equal((char *)end.ordinary, "small");
    pair_finish(&end, 3);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(masks_match_as_a_search_in_order_would, INLINE, SHM),
        EACH_PLACEMENT(wildcards_skip_the_general_path_and_keep_their_order, SHM),
        ON(submitted_sends_arrive_with_no_poll, INLINE, SHM),
        EACH_PLACEMENT(a_probe_reports_a_message_and_leaves_it, SHM),
        ON(a_probe_reports_a_message_and_leaves_it, INLINE, TCP),
        EACH_PLACEMENT(only_its_claim_receives_a_claimed_message, SHM),
        ON(only_its_claim_receives_a_claimed_message, INLINE, TCP),
        EACH_PLACEMENT(a_synchronous_send_waits_for_its_receive, SHM),
        ON(a_synchronous_send_waits_for_its_receive, INLINE, TCP),
        ON(a_death_fails_probes_and_keeps_what_has_come, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
