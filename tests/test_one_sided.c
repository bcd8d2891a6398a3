/* Puts, signals, gets, atomics, flushes and fences, on mapped and on ordinary memory. */
#include "support/harness.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum { MiB = 1 << 20 };

static void await_signal(rank_t *self, const buffer_t *signal, uint64_t value)
{
    assert_ok(sw_signal_wait(self->queue, self->other, (uint64_t *)signal->bytes, SW_CMP_GE, value,
                             0, 0));
    assert_int_equal(finish(self->queue).value, value);
}

RANKS_TEST(a_signal_never_overtakes_its_data, 2)
{
    enum { ROUNDS = 40 };
    uint8_t *source = make_buffer(self, MiB, false, 0).bytes;
    for (int kinds = 0; kinds < 4; kinds++) {
        buffer_t inbox = make_buffer(self, MiB, kinds & 1, 0);
        buffer_t signal = make_buffer(self, 8, kinds & 2, 0);
        sw_remote_t their_inbox = share(self, inbox.region);
        sw_remote_t their_signal = share(self, signal.region);
        uint64_t seed = 1;
        for (uint64_t round = 1; round <= ROUNDS; round++) {
            size_t length = next_random(&seed) % (2u << round % 20);
            if (round % 2 == self->rank) {
                await_signal(self, &signal, round);
                assert_true(has_pattern(inbox.bytes, length, round));
                continue;
            }
            /* Half by a plain put, so that order across commands is tried too. */
            fill_pattern(source, length, round);
            size_t half = length / 2;
            assert_ok(sw_put(self->queue, self->other, their_inbox, source, half, SW_QUIET, 0));
            assert_ok(sw_put_signal(self->queue, self->other, sw_remote_at(their_inbox, half),
                                    source + half, length - half, their_signal, round, SW_QUIET,
                                    0));
            assert_ok(sw_flush(self->queue, 0, 0));
            finish(self->queue);
        }
    }
}

RANKS_TEST(the_target_need_not_call, 2)
{
    for (int allocated = 0; allocated < 2; allocated++) {
        buffer_t buffer = make_buffer(self, MiB + 8, allocated, 0);
        sw_remote_t theirs = share(self, buffer.region);
        if (self->rank == 0) {
            fill_pattern(buffer.bytes, MiB, 3);
            assert_ok(sw_put_signal(self->queue, self->other, theirs, buffer.bytes, MiB,
                                    sw_remote_at(theirs, MiB), 1, SW_SIGNAL_ADD, 0));
            finish(self->queue);
            continue;
        }
        while (atomic_load((_Atomic uint64_t *)(buffer.bytes + MiB)) == 0)
            usleep(100);
        assert_true(has_pattern(buffer.bytes, MiB, 3));
    }
}

RANKS_TEST(a_bad_request_fails_alone_and_changes_nothing, 2)
{
    uint8_t *source = make_buffer(self, 2 * MiB, true, 0).bytes;
    memset(source, 0xff, 2 * MiB);
    for (int allocated = 0; allocated < 2; allocated++) {
        buffer_t open = make_buffer(self, MiB, allocated, 0);
        buffer_t closed = make_buffer(self, MiB, allocated, SW_ACCESS_READ);
        fill_pattern(open.bytes, MiB, 1);
        fill_pattern(closed.bytes, MiB, 2);
        sw_remote_t good = share(self, open.region);
        sw_remote_t read_only = share(self, closed.region);
        const struct {
            sw_remote_t target;
            size_t length;
            sw_remote_t signal;
            sw_status_t status;
            const char *text;
        } cases[] = {
            {good, MiB + 1, good, SW_ERR_RANGE, "outside the region"},
            {sw_remote_at(good, UINT64_MAX - 3), 8, good, SW_ERR_RANGE, "outside the region"},
            {read_only, MiB, good, SW_ERR_ACCESS, "writes"},
            {{good.key ^ 4, 0}, MiB, good, SW_ERR_KEY, "stale"},
            {{0, (uintptr_t)open.bytes}, 8, good, SW_ERR_KEY, "stale"},
            {good, MiB, read_only, SW_ERR_ACCESS, "writes"},
            {good, MiB, sw_remote_at(good, 4), SW_ERR_RANGE, "aligned"},
        };
        for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
            assert_ok(sw_put_signal(self->queue, self->other, cases[i].target, source,
                                    cases[i].length, cases[i].signal, 7, SW_QUIET, i));
            assert_ok(sw_flush(self->queue, 0, 99));
            assert_int_equal(finish_as(self->queue, cases[i].status, cases[i].text).cookie, i);
            assert_int_equal(finish_as(self->queue, cases[i].status, cases[i].text).cookie, 99);
        }
        assert_ok(sw_get(self->queue, self->other, good, source, 2 * MiB, 0, 0));
        finish_as(self->queue, SW_ERR_RANGE, "peer rank");
        assert_ok(sw_atomic(self->queue, self->other, read_only, SW_ATOMIC_ADD, 1, 0, 0, 0));
        finish_as(self->queue, SW_ERR_ACCESS, "atomics");
        barrier(self);
        assert_true(has_pattern(open.bytes, MiB, 1));
        assert_true(has_pattern(closed.bytes, MiB, 2));
        assert_int_equal(source[0], 0xff);
    }
}

RANKS_TEST(a_revoked_key_is_stale, 2)
{
    for (int way = 0; way < 4; way++) {
        buffer_t buffer = make_buffer(self, 8, way & 1, 0);
        sw_remote_t theirs = share(self, buffer.region);
        assert_ok(sw_put(self->queue, self->other, theirs, "before", 7, 0, 0));
        finish(self->queue);
        barrier(self);
        if (way & 2)
            sw_region_destroy(buffer.region);
        else
            assert_ok(sw_region_revoke(buffer.region));
        barrier(self);
        assert_ok(sw_put(self->queue, self->other, theirs, "after", 6, 0, 0));
        finish_as(self->queue, SW_ERR_KEY, "stale");
        barrier(self);
        if (way != 3)
            assert_string_equal((char *)buffer.bytes, "before");
    }
}

RANKS_TEST(a_fence_lets_a_put_use_what_a_get_fetched, 2)
{
    for (size_t length = 8; length <= 2 * MiB; length *= 64) {
        buffer_t buffer = make_buffer(self, 2 * length, length == 512, 0);
        uint8_t *local = make_buffer(self, length, false, 0).bytes;
        fill_pattern(buffer.bytes, length, self->rank);
        sw_remote_t theirs = share(self, buffer.region);
        assert_ok(sw_get(self->queue, self->other, theirs, local, length, SW_QUIET, 0));
        assert_ok(sw_fence(self->queue, SW_QUIET, 0));
        assert_ok(
            sw_put(self->queue, self->other, sw_remote_at(theirs, length), local, length, 0, 0));
        finish(self->queue);
        barrier(self);
        assert_true(has_pattern(buffer.bytes + length, length, self->rank));
    }
}

RANKS_TEST(atomics_from_every_rank_add_up, 3)
{
    enum { EACH = 200 };
    sw_peer_t root = sw_domain_peer(self->domain, 0);
    for (int allocated = 0; allocated < 2; allocated++) {
        sw_remote_t starts[3];
        assert_ok(sw_domain_share(self->domain, make_buffer(self, 8, allocated, 0).region, starts));
        for (int i = 0; i < EACH; i++)
            assert_ok(sw_atomic(self->queue, root, starts[0], SW_ATOMIC_ADD, 1, 0, SW_QUIET, 0));
        assert_ok(sw_flush(self->queue, 0, 0));
        finish(self->queue);
        barrier(self);
        const uint64_t steps[][4] = {{SW_ATOMIC_CSWAP, 5, 1, 3 * EACH},
                                     {SW_ATOMIC_CSWAP, 6, 3 * EACH, 3 * EACH},
                                     {SW_ATOMIC_SWAP, 7, 0, 6},
                                     {SW_ATOMIC_ADD, 0, 0, 7}};
        for (int i = 0; self->rank == 1 && i < 4; i++) {
            assert_ok(sw_atomic(self->queue, root, starts[0], (sw_atomic_op_t)steps[i][0],
                                steps[i][1], steps[i][2], 0, 0));
            assert_int_equal(finish(self->queue).value, steps[i][3]);
        }
    }
}

RANKS_TEST(a_put_with_immediate_uses_up_a_receive, 2)
{
    for (int allocated = 0; allocated < 2; allocated++) {
        buffer_t buffer = make_buffer(self, MiB, allocated, 0);
        sw_remote_t theirs = share(self, buffer.region);
        if (self->rank == 0) {
            fill_pattern(buffer.bytes, MiB, 4);
            assert_ok(sw_put_imm(self->queue, self->other, theirs, buffer.bytes, MiB, 9, 77, 0, 0));
            finish(self->queue);
            continue;
        }
        char untouched[] = "same";
        assert_ok(
            sw_recv(self->queue, SW_PEER_ANY, 9, SW_TAG_EXACT, untouched, sizeof untouched, 0, 0));
        sw_completion_t done = finish(self->queue);
        assert_int_equal(done.flags, SW_GOT_PUT | SW_GOT_IMMEDIATE);
        assert_int_equal(done.immediate, 77);
        assert_int_equal(done.length, MiB);
        assert_true(has_pattern(buffer.bytes, MiB, 4));
        assert_string_equal(untouched, "same");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(a_signal_never_overtakes_its_data),
        ON(the_target_need_not_call, PROCESS, SHM),
        ON(the_target_need_not_call, PROCESS, TCP),
        ON(the_target_need_not_call, THREAD, SHM),
        ON(the_target_need_not_call, THREAD, TCP),
        EVERYWHERE(a_bad_request_fails_alone_and_changes_nothing),
        EVERYWHERE(a_revoked_key_is_stale),
        EVERYWHERE(a_fence_lets_a_put_use_what_a_get_fetched),
        EVERYWHERE(atomics_from_every_rank_add_up),
        EVERYWHERE(a_put_with_immediate_uses_up_a_receive),
    };
    return RUN_TESTS(tests);
}
