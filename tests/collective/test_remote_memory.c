/* Inboxes, scatter and gather. */
#include "support/pair.h"

#include <sidewire/remote_memory.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static size_t record_length(uint32_t sender, uint64_t index)
{
    uint64_t seed = (uint64_t)sender << 32 | index;
    return 8 + next_random(&seed) % (index % 50 ? 200 : SW_MAX_RECORD - 7);
}

static void append_records(rank_t *self, sw_remote_t inbox, uint64_t count)
{
    for (uint64_t index = 0; index < count;) {
        uint8_t record[SW_MAX_RECORD];
        size_t length = record_length(self->rank, index);
        uint64_t name = (uint64_t)self->rank << 32 | index;
        memcpy(record, &name, 8);
        fill_pattern(record + 8, length - 8, name);
        assert_ok(
            sw_append(self->queue, sw_domain_peer(self->domain, 0), inbox, record, length, 0, 0));
        sw_completion_t done;
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
        if (done.status == SW_ERR_FULL) {
            nap_ms(1);
            continue;
        }
        assert_ok(done.status);
        assert_int_equal(done.length, length);
        index++;
    }
}

static void take_records(rank_t *self, void *inbox, size_t bytes, uint64_t count)
{
    uint64_t next[4] = {0};
    for (uint64_t taken = 0; taken < count; taken++) {
        uint8_t record[SW_MAX_RECORD];
        size_t length;
        sw_status_t status = sw_inbox_take(inbox, bytes, record, sizeof record, &length);
        if (status == SW_ERR_AGAIN) {
            assert_ok(sw_signal_wait(self->queue, SW_PEER_ANY, inbox, SW_CMP_GE, taken + 1, 0, 0));
            finish(self->queue);
            status = sw_inbox_take(inbox, bytes, record, sizeof record, &length);
        }
        assert_ok(status);
        uint64_t name;
        memcpy(&name, record, 8);
        assert_in_range(name >> 32, 1, 3);
        assert_int_equal((uint32_t)name, next[name >> 32]++);
        assert_int_equal(length, record_length(name >> 32, (uint32_t)name));
        assert_true(has_pattern(record + 8, length - 8, name));
    }
}

RANKS_TEST(records_from_many_arrive_whole_and_once, 4)
{
    enum { BYTES = 20003, EACH = 300 };
    for (int allocated = 0; allocated < 2; allocated++) {
        buffer_t memory = make_buffer(self, BYTES, allocated, SW_ACCESS_WRITE);
        assert_ok(sw_inbox_init(memory.bytes, BYTES));
        sw_remote_t starts[4];
        assert_ok(sw_domain_share(self->domain, memory.region, starts));
        if (self->rank == 0)
            take_records(self, memory.bytes, BYTES, 3 * EACH);
        else
            append_records(self, starts[0], EACH);
    }
}

RANKS_TEST(a_full_inbox_refuses_and_loses_nothing, 2)
{
    enum { BYTES = SW_INBOX_HEADER + 3 * 16 };
    buffer_t memory = make_buffer(self, 2 * BYTES, self->rank, 0);
    assert_ok(sw_inbox_init(memory.bytes, BYTES));
    sw_remote_t inbox = share(self, memory.region);
    static const uint64_t words[] = {11, 22, 33, 44};
    for (int i = 0; i < 4; i++)
        assert_ok(sw_append(self->queue, self->other, inbox, &words[i], 8, 0, 0));
    for (int i = 0; i < 3; i++)
        assert_int_equal(finish(self->queue).value, i);
    finish_as(self->queue, SW_ERR_FULL, "takes 16 bytes, and 0 of 48 are free");
    static const char wide[41];
    assert_ok(sw_append(self->queue, self->other, inbox, wide, 40, 0, 0));
    finish_as(self->queue, SW_ERR_FULL, "takes 48 bytes");
    assert_ok(sw_append(self->queue, self->other, inbox, wide, 41, 0, 0));
    finish_as(self->queue, SW_ERR_LIMIT, "takes 56 bytes, and the whole inbox holds 48");
    assert_ok(sw_append(self->queue, self->other, sw_remote_at(inbox, BYTES), words, 8, 0, 0));
    finish_as(self->queue, SW_ERR_INVALID, "no inbox");
    assert_ok(sw_append(self->queue, self->other, inbox, words, SW_MAX_RECORD + 1, 0, 0));
    finish_as(self->queue, SW_ERR_LIMIT, "at most 16384 bytes");
    barrier(self);

    uint64_t word;
    size_t length;
    assert_fails(sw_inbox_take(memory.bytes, BYTES, &word, 7, &length), SW_ERR_TRUNCATED,
                 "8 bytes");
    assert_int_equal(length, 8);
    assert_fails(sw_inbox_take(memory.bytes, BYTES + 8, &word, 8, &length), SW_ERR_INVALID,
                 "no inbox");
    assert_fails(sw_inbox_init(memory.bytes + 4, BYTES), SW_ERR_INVALID, "aligned");
    for (int i = 0; i < 3; i++) {
        assert_ok(sw_inbox_take(memory.bytes, BYTES, &word, 8, &length));
        assert_int_equal(word, words[i]);
    }
    assert_fails(sw_inbox_take(memory.bytes, BYTES, &word, 8, &length), SW_ERR_AGAIN, NULL);
    assert_int_equal(memory.bytes[BYTES], 0);
}

/* Each rank keeps a model of the other's region. */
RANKS_TEST(scatter_and_gather_follow_a_model, 2)
{
    enum { BYTES = 3 << 20, MOST = 3000, ROUNDS = 24 };
    uint8_t *model = make_buffer(self, BYTES, false, 0).bytes;
    uint8_t *packed = make_buffer(self, BYTES, self->rank, 0).bytes;
    uint8_t *back = make_buffer(self, BYTES, !self->rank, 0).bytes;
    sw_remote_t place = share(self, make_buffer(self, BYTES, self->rank, 0).region);
    static uint64_t offsets[MOST];
    uint64_t seed = self->rank;

    for (int round = 0; round < ROUNDS; round++) {
        static const uint64_t widths[] = {1, 8, 100, SW_MAX_ITEM};
        sw_layout_t layout = {.item_bytes = widths[round % 4],
                              .offsets = round / 4 % 2 ? offsets : NULL};
        layout.count = round >= 20 ? (uint64_t)round % 2
                                   : 260 + next_random(&seed) % (round % 4 == 3 ? 100 : MOST - 260);
        layout.stride =
            round / 8 ? next_random(&seed) % (BYTES / (layout.count + 1)) : layout.item_bytes;
        fill_pattern(packed, layout.count * layout.item_bytes, seed);
        for (uint64_t i = 0; i < layout.count; i++) {
            offsets[i] = layout.offsets ? next_random(&seed) % (BYTES - layout.item_bytes + 1)
                                        : i * layout.stride;
            memcpy(model + offsets[i], packed + i * layout.item_bytes, layout.item_bytes);
        }
        assert_ok(sw_scatter(self->queue, self->other, place, layout, packed, SW_QUIET, 0));
        assert_ok(sw_gather(self->queue, self->other, place, layout, back, 0, 0));
        assert_int_equal(finish(self->queue).length, layout.count * layout.item_bytes);
        for (uint64_t i = 0; i < layout.count; i++)
            assert_memory_equal(back + i * layout.item_bytes, model + offsets[i],
                                layout.item_bytes);
    }
    assert_ok(sw_get(self->queue, self->other, place, back, BYTES, 0, 0));
    finish(self->queue);
    assert_true(memcmp(back, model, BYTES) == 0);
}

RANKS_TEST(a_refused_scatter_changes_no_byte, 2)
{
    enum { COUNT = 40000, BYTES = COUNT * 8 };
    buffer_t memory = make_buffer(self, BYTES, self->rank, 0);
    sw_remote_t place = share(self, memory.region);
    sw_remote_t read_only = share(self, make_buffer(self, BYTES, true, SW_ACCESS_READ).region);
    sw_remote_t write_only = share(self, make_buffer(self, BYTES, true, SW_ACCESS_WRITE).region);
    fill_pattern(memory.bytes, BYTES, 1);
    barrier(self);

    static uint64_t items[COUNT];
    static uint64_t offsets[COUNT] = {[COUNT - 1] = BYTES - 7};
    const struct {
        sw_remote_t place;
        sw_layout_t layout;
        sw_status_t status;
    } cases[] = {{place, {COUNT, 8, 0, offsets}, SW_ERR_RANGE},
                 {sw_remote_at(place, 1), {COUNT, 8, 8, NULL}, SW_ERR_RANGE},
                 {place, {3, 8, 1ull << 63, NULL}, SW_ERR_RANGE},
                 {place, {2, 8, UINT64_MAX - 3, NULL}, SW_ERR_RANGE},
                 {place, {1, 8, 0, (const uint64_t *)8}, SW_ERR_RANGE},
                 {place, {1, SW_MAX_ITEM + 1, 0, NULL}, SW_ERR_LIMIT},
                 {place, {SW_MAX_ITEMS + 1, 1, 0, NULL}, SW_ERR_LIMIT},
                 {{place.key ^ 1 << 20, 0}, {1, 8, 0, NULL}, SW_ERR_KEY},
                 {read_only, {1, 8, 0, NULL}, SW_ERR_ACCESS}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_ok(
            sw_scatter(self->queue, self->other, cases[i].place, cases[i].layout, items, 0, 0));
        finish_as(self->queue, cases[i].status, NULL);
    }
    assert_ok(sw_gather(self->queue, self->other, write_only, cases[8].layout, items, 0, 0));
    finish_as(self->queue, SW_ERR_ACCESS, "does not permit reads");
    assert_ok(sw_append(self->queue, self->other, read_only, items, 8, 0, 0));
    finish_as(self->queue, SW_ERR_ACCESS, "does not permit writes");
    assert_fails(sw_append(self->queue, SW_PEER_NONE, place, items, 8, 0, 0), SW_ERR_INVALID,
                 "peer");
    assert_fails(sw_append(self->queue, self->other, place, NULL, 8, 0, 0), SW_ERR_INVALID, "null");
    barrier(self);
    assert_true(has_pattern(memory.bytes, BYTES, 1));
}

ALONE_TEST(a_killed_peer_fails_what_is_sent_and_what_waits)
{
    end_t end = pair_start(options, serve_until_closed);
    stop_process(end.their_worker);
    sw_layout_t layout = {PAIR_BYTES / 64, 64, 64, NULL};
    assert_ok(sw_append(end.queue, end.peer, end.their_allocated, "x", 1, 0, 0));
    for (int i = 0; i < 3; i++)
        assert_ok(sw_gather(end.queue, end.peer, end.their_allocated, layout, end.ordinary, 0, 0));
    assert_ok(sw_scatter(end.queue, end.peer, end.their_ordinary, layout, end.allocated, 0, 0));
    sw_completion_t none;
    assert_fails(sw_wait(end.queue, 20, &none), SW_ERR_TIMEOUT, NULL);
    kill(end.their_program, SIGKILL);
    for (int i = 0; i < 5; i++)
        finish_as(end.queue, SW_ERR_PEER_LOST, "is lost");
    await_end(end.their_worker);
    pair_finish(&end, 128 + SIGKILL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(records_from_many_arrive_whole_and_once, PROCESS, SHM),
        ON(records_from_many_arrive_whole_and_once, THREAD, TCP),
        ON(a_full_inbox_refuses_and_loses_nothing, PROCESS, SHM),
        ON(scatter_and_gather_follow_a_model, PROCESS, SHM),
        ON(scatter_and_gather_follow_a_model, PROCESS, TCP),
        ON(scatter_and_gather_follow_a_model, THREAD, SHM),
        ON(a_refused_scatter_changes_no_byte, PROCESS, SHM),
        ON(a_refused_scatter_changes_no_byte, PROCESS, TCP),
        ON(a_killed_peer_fails_what_is_sent_and_what_waits, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
