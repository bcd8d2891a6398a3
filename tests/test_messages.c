/* Tagged messages: sizes, matching, truncation, flow control and cancellation. */
#include "support/processes.h"

#include <string.h>
#include <sys/uio.h>

enum { MiB = 1 << 20 };

static const size_t sizes[] = {0,     1,    8,    40,    57,    256,   257,    2048,   2049,
                               32768, 8192, 8193, 16384, 16385, 65537, 262144, 262145, 8 * MiB + 3};

/* Both kinds of memory on each side, since each pairing takes its own path. */
RANKS_TEST(every_size_arrives_whole, 2)
{
    buffer_t buffers[] = {make_buffer(self, 9 * MiB, true, 0),
                          make_buffer(self, 9 * MiB, false, 0)};
    for (unsigned kinds = 0; kinds < 4; kinds++) {
        uint8_t *bytes = buffers[kinds >> self->rank & 1].bytes + 1;
        for (size_t i = 0; i < sizeof sizes / sizeof sizes[0]; i++) {
            uint64_t tag = kinds * 100 + i;
            if (self->rank == 0) {
                fill_pattern(bytes, sizes[i], tag);
                assert_ok(sw_send(self->queue, self->other, tag, bytes, sizes[i], 0, tag));
                assert_int_equal(finish(self->queue).cookie, tag);
                continue;
            }
            bytes[sizes[i]] = 0xee;
            assert_ok(
                sw_recv(self->queue, self->other, tag, SW_TAG_EXACT, bytes, sizes[i] + 1, 0, tag));
            sw_completion_t done = finish(self->queue);
            assert_int_equal(done.length, sizes[i]);
            assert_int_equal(done.tag, tag);
            assert_int_equal(done.peer, self->other);
            assert_true(has_pattern(bytes, sizes[i], tag));
            assert_int_equal(bytes[sizes[i]], 0xee);
        }
    }
}

RANKS_TEST(a_long_message_fills_the_buffer_and_says_so, 2)
{
    static const size_t cases[][2] = {{9, 8}, {100, 0}, {MiB, 1000}, {MiB, 0}, {MiB, MiB - 1}};
    for (int allocated = 0; allocated < 2; allocated++) {
        uint8_t *bytes = make_buffer(self, MiB, allocated, 0).bytes;
        for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
            if (self->rank == 0) {
                fill_pattern(bytes, cases[i][0], i);
                assert_ok(sw_send(self->queue, self->other, i, bytes, cases[i][0], 0, 0));
                finish(self->queue);
                continue;
            }
            bytes[cases[i][1]] = 0xee;
            assert_ok(sw_recv(self->queue, self->other, i, SW_TAG_EXACT, bytes, cases[i][1], 0, 0));
            assert_int_equal(finish_as(self->queue, SW_ERR_TRUNCATED, "did not fit").length,
                             cases[i][0]);
            assert_true(has_pattern(bytes, cases[i][1], i));
            assert_int_equal(bytes[cases[i][1]], 0xee);
        }
    }
}

static void send_tags(rank_t *self, const uint64_t *tags, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        assert_ok(sw_send(self->queue, self->other, tags[i], &i, sizeof i, 0, 0));
        finish(self->queue);
    }
}

/* The same receives take the same messages, whichever of the two come first. */
RANKS_TEST(the_oldest_receive_takes_the_oldest_message, 2)
{
    static const uint64_t tags[] = {0x11, 0x12, 0x11, 1ull << 63, 0x11};
    const struct {
        sw_peer_t from;
        uint64_t tag, mask, expected;
    } receives[] = {{self->other, 0x12, SW_TAG_EXACT, 1},
                    {SW_PEER_ANY, 0x10, 0xf0, 0},
                    {SW_PEER_ANY, 0x11, SW_TAG_EXACT, 2},
                    {self->other, 0x11, SW_TAG_EXACT, 4},
                    {SW_PEER_ANY, 0, 0, 3}};
    enum { COUNT = 5, LAST = 0x99 };
    for (int unexpected = 0; unexpected < 2; unexpected++) {
        if (self->rank == 0) {
            barrier(self);
            send_tags(self, tags, COUNT);
            if (unexpected)
                send_tags(self, &(uint64_t){LAST}, 1);
            continue;
        }
        uint64_t got[COUNT];
        if (unexpected) {
            barrier(self);
            assert_ok(sw_recv(self->queue, self->other, LAST, SW_TAG_EXACT, got, 8, 0, 0));
            finish(self->queue);
        }
        for (uint64_t i = 0; i < COUNT; i++)
            assert_ok(sw_recv(self->queue, receives[i].from, receives[i].tag, receives[i].mask,
                              &got[i], 8, 0, i));
        if (!unexpected) {
            assert_ok(sw_flush(self->queue, 0, 0));
            finish(self->queue);
            barrier(self);
        }
        for (int i = 0; i < COUNT; i++) {
            sw_completion_t done = finish(self->queue);
            assert_int_equal(got[done.cookie], receives[done.cookie].expected);
            assert_int_equal(done.tag, tags[got[done.cookie]]);
        }
    }
}

/* Waits for room if the queue was full of quiet commands. */
static bool refused(rank_t *self, sw_status_t status)
{
    if (status == SW_ERR_AGAIN)
        assert_int_equal(sw_wait(self->queue, -1, &(sw_completion_t){0}), SW_ERR_AGAIN);
    else
        assert_ok(status);
    return status == SW_ERR_AGAIN;
}

/* Bursts are packed, and completed in batches, in a way of their own for each range of lengths. The
 * stray messages, which no receive wants until the end, must hold none of the others up. */
RANKS_TEST(a_stream_outruns_its_receives, 2)
{
    enum { COUNT = 3000, WINDOW = 48, ROOM = 80, STRAY_EVERY = 100, STRAY = 1 };
    for (int allocated = 0; allocated < 2; allocated++) {
        uint8_t *bytes = make_buffer(self, (size_t)COUNT * ROOM, allocated, 0).bytes;
        for (uint64_t i = 0; self->rank == 0 && i < COUNT; i++) {
            fill_pattern(bytes + i * ROOM, i % ROOM, i);
            for (uint64_t tag = 0; tag <= (i % STRAY_EVERY == 0); tag++)
                while (refused(self, sw_send(self->queue, self->other, tag, bytes + i * ROOM,
                                             i % ROOM, SW_QUIET, 0))) {
                }
        }
        memset(bytes, 0xee, self->rank == 1 ? (size_t)COUNT * ROOM : 0);
        for (uint64_t i = 0; self->rank == 1 && i < COUNT + WINDOW; i++) {
            if (i >= WINDOW) {
                sw_completion_t done = finish(self->queue);
                assert_int_equal(done.cookie, i - WINDOW);
                assert_int_equal(done.length, done.cookie % ROOM);
                assert_true(has_pattern(bytes + done.cookie * ROOM, done.length, done.cookie));
                assert_int_equal(bytes[done.cookie * ROOM + done.length], 0xee);
            }
            if (i < COUNT) /* a third of the buffers fit exactly */
                assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, bytes + i * ROOM,
                                  i % 3 ? ROOM : i % ROOM, 0, i));
        }
        for (uint64_t i = 0; self->rank == 1 && i < COUNT; i += STRAY_EVERY) {
            assert_ok(sw_recv(self->queue, self->other, STRAY, SW_TAG_EXACT, bytes, ROOM, 0, 0));
            assert_int_equal(finish(self->queue).length, i % ROOM);
            assert_true(has_pattern(bytes, i % ROOM, i));
        }
        while (refused(self, sw_flush(self->queue, 0, 0))) {
        }
        finish(self->queue);
    }
}

/* A program that takes one message for each poll keeps its stream just short of receives. */
static void stream_slowly(rank_t *self, bool packed)
{
    enum { COUNT = 1000 };
    buffer_t flag = make_buffer(self, 8, false, SW_ACCESS_WRITE);
    sw_remote_t theirs = share(self, flag.region);
    uint64_t word = 1;
    for (int i = 0; self->rank == 0 && i < COUNT; i++) {
        assert_ok(
            sw_send(self->queue, self->other, 0, &word, sizeof word, packed ? SW_QUIET : 0, 0));
        if (!packed)
            finish(self->queue);
    }
    if (self->rank == 0) {
        assert_ok(sw_put(self->queue, self->other, theirs, &word, sizeof word, 0, 0));
        finish(self->queue);
    }
    for (int i = 0; self->rank == 1 && i < COUNT; i++) {
        assert_true(i < COUNT / 4 || flag.bytes[0]);
        assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, &word, sizeof word, 0, 0));
        finish(self->queue);
        if (!flag.bytes[0])
            nap_ms(20);
    }
}

RANKS_TEST(a_slow_stream_holds_up_nothing_behind_it, 2)
{
    stream_slowly(self, true);
}

RANKS_TEST(a_slow_stream_of_lone_messages_holds_up_nothing_either, 2)
{
    stream_slowly(self, false);
}

RANKS_TEST(any_source_reports_the_sender, 4)
{
    sw_peer_t root = sw_domain_peer(self->domain, 0);
    assert_ok(
        sw_send_imm(self->queue, root, 5, 100 + self->rank, &self->rank, sizeof self->rank, 0, 0));
    finish(self->queue);
    unsigned seen = 0;
    for (uint32_t i = 0; self->rank == 0 && i < self->size; i++) {
        uint32_t sender;
        assert_ok(sw_recv(self->queue, SW_PEER_ANY, 5, SW_TAG_EXACT, &sender, sizeof sender, 0, 0));
        sw_completion_t done = finish(self->queue);
        assert_int_equal(done.peer - root, sender);
        assert_int_equal(done.flags, SW_GOT_IMMEDIATE);
        assert_int_equal(done.immediate, 100 + sender);
        seen |= 1u << sender;
    }
    assert_int_equal(seen, self->rank == 0 ? 0xf : 0);
}

/* More than the receiver will hold: the rest waits at the sender, and holds nothing else up. */
RANKS_TEST(a_flood_waits_at_the_sender, 2)
{
    enum { COUNT = 2400, LENGTH = 8000 };
    uint8_t *bytes = make_buffer(self, (size_t)COUNT * LENGTH, false, 0).bytes;
    buffer_t flag = make_buffer(self, 8, false, 0);
    sw_remote_t their_flag = share(self, flag.region);
    if (self->rank == 1) {
        assert_ok(
            sw_signal_wait(self->queue, self->other, (uint64_t *)flag.bytes, SW_CMP_EQ, 1, 0, 0));
        finish(self->queue);
        for (uint64_t i = COUNT; i-- > 0;) {
            assert_ok(sw_recv(self->queue, self->other, i, SW_TAG_EXACT, bytes, LENGTH, 0, 0));
            finish(self->queue);
            assert_true(has_pattern(bytes, LENGTH, i));
        }
        return;
    }

    uint64_t completed = 0;
    for (uint64_t i = 0; i < COUNT; i++) {
        fill_pattern(bytes + i * LENGTH, LENGTH, i);
        for (; i - completed >= 1000; completed++)
            finish(self->queue);
        assert_ok(sw_send(self->queue, self->other, i, bytes + i * LENGTH, LENGTH, 0, i));
    }
    assert_ok(sw_put(self->queue, self->other, their_flag, NULL, 0, 0, COUNT));
    while (finish(self->queue).cookie != COUNT)
        completed++;
    assert_in_range(completed, 1000, (16 * MiB) / LENGTH);
    assert_ok(
        sw_put_signal(self->queue, self->other, their_flag, NULL, 0, their_flag, 1, SW_QUIET, 0));
    for (; completed < COUNT; completed++)
        finish(self->queue);
}

RANKS_TEST(unmatched_commands_can_be_canceled, 2)
{
    uint8_t *bytes = make_buffer(self, MiB, true, 0).bytes;
    assert_ok(sw_recv(self->queue, self->other, 1, SW_TAG_EXACT, bytes, 8, 0, 10));
    assert_ok(sw_send(self->queue, self->other, 2, bytes, MiB, 0, 11));
    assert_ok(sw_signal_wait(self->queue, self->other, (uint64_t *)bytes, SW_CMP_NE, 0, 0, 12));
    for (uint64_t cookie = 12; cookie >= 10; cookie--) {
        assert_ok(sw_cancel(self->queue, cookie));
        assert_int_equal(finish_as(self->queue, SW_ERR_CANCELED, NULL).cookie, cookie);
    }
    assert_fails(sw_cancel(self->queue, 10), SW_ERR_NOT_FOUND, "cookie 10");
    barrier(self);

    /* Neither the withdrawn receive nor the withdrawn message is still there to match. */
    assert_ok(sw_send(self->queue, self->other, 1, "new", 4, SW_QUIET, 0));
    assert_ok(sw_recv(self->queue, self->other, 0, 0, bytes, MiB, 0, 13));
    assert_int_equal(finish(self->queue).cookie, 13);
    assert_string_equal((char *)bytes, "new");
}

/* Whichever way each race goes, a receive ends once and a message is received once. */
RANKS_TEST(cancels_race_a_stream_on_two_queues, 2)
{
    enum { COUNT = 4000, WINDOW = 24, WORDS = 9 };
    static uint64_t words[COUNT][WORDS];
    static bool seen[COUNT];
    for (uint64_t i = 0; self->rank == 0 && i < COUNT; i++) {
        words[i][0] = i;
        assert_ok(sw_send(self->queue, self->other, 0, words[i], 8 + 8 * (i % WORDS), 0, 0));
        for (int j = 0; i % 100 == 99 && j < 100; j++)
            finish(self->queue);
    }

    sw_queue_t *queues[2] = {self->queue};
    assert_ok(sw_queue_create(self->worker, NULL, &queues[1]));
    uint64_t random = 1;
    for (uint64_t left = self->rank == 1 ? COUNT : 0; left > 0;) {
        uint64_t posted = left < WINDOW ? left : WINDOW;
        bool ended[WINDOW] = {0};
        memset(words, 0xff, sizeof words[0] * WINDOW);
        for (uint64_t i = 0; i < posted; i++) {
            assert_ok(sw_recv(queues[i % 2], self->other, 0, SW_TAG_EXACT, words[i],
                              sizeof words[i], 0, i));
            uint64_t victim = next_random(&random) % WINDOW;
            if (victim <= i)
                assert_ok(sw_cancel(queues[victim % 2], victim));
        }
        for (uint64_t i = 0; i < posted; i++) {
            sw_completion_t done;
            assert_ok(sw_wait(queues[i % 2], PATIENCE_MS, &done));
            assert_true(done.cookie < posted && done.cookie % 2 == i % 2 && !ended[done.cookie]);
            ended[done.cookie] = true;
            uint64_t number = words[done.cookie][0];
            assert_int_equal(done.status, number == UINT64_MAX ? SW_ERR_CANCELED : SW_OK);
            if (done.status == SW_OK) {
                assert_true(number < COUNT && !seen[number]);
                assert_int_equal(done.length, 8 + 8 * (number % WORDS));
                seen[number] = true;
                left--;
            }
        }
    }
}

RANKS_TEST(lists_gather_and_scatter, 2)
{
    uint8_t *bytes = make_buffer(self, 4 * MiB, self->rank, 0).bytes;
    uint8_t *whole = make_buffer(self, 2 * MiB, false, 0).bytes;
    for (size_t unit = 1; unit <= 100000; unit *= 10) {
        size_t first = (self->rank ? 3 : 7) * unit;
        size_t second = 10 * unit - first;
        struct iovec list[] = {{bytes + 2 * MiB, first}, {NULL, 0}, {bytes, second}};
        if (self->rank == 0) {
            fill_pattern(whole, 10 * unit, unit);
            memcpy(list[0].iov_base, whole, first);
            memcpy(list[2].iov_base, whole + first, second);
            assert_ok(sw_send(self->queue, self->other, 0, list, 3, SW_IOV, 0));
        } else {
            assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, list, 3, SW_IOV, 0));
        }
        assert_int_equal(finish(self->queue).length, 10 * unit);
        memcpy(whole, list[0].iov_base, first);
        memcpy(whole + first, list[2].iov_base, second);
        assert_true(has_pattern(whole, 10 * unit, unit));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(every_size_arrives_whole),
        EVERYWHERE(a_long_message_fills_the_buffer_and_says_so),
        EVERYWHERE(the_oldest_receive_takes_the_oldest_message),
        EVERYWHERE(a_stream_outruns_its_receives),
        ON(a_slow_stream_holds_up_nothing_behind_it, INLINE, SHM),
        ON(a_slow_stream_of_lone_messages_holds_up_nothing_either, INLINE, SHM),
        EVERYWHERE(any_source_reports_the_sender),
        EVERYWHERE(a_flood_waits_at_the_sender),
        EVERYWHERE(unmatched_commands_can_be_canceled),
        EVERYWHERE(cancels_race_a_stream_on_two_queues),
        EVERYWHERE(lists_gather_and_scatter),
    };
    return RUN_TESTS(tests);
}
