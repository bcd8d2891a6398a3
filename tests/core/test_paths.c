/* Each kind of transfer takes the path that it should. The fast ones fall back in silence, so no
 * other test would notice their loss. */
#include "client/queue/queue.h"
#include "engine/queue/wq.h"
#include "support/harness.h"

#include <sidewire/collective.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE = 4 << 20, HEADERS = LARGE / 16 };

/* Over both ranks, since either may do the copying. */
static uint64_t total(rank_t *self, const char *path)
{
    barrier(self);
    uint64_t mine = path_bytes(self->worker, path);
    uint64_t both[2];
    assert_ok(sw_domain_exchange(self->domain, &mine, both, sizeof mine));
    return both[0] + both[1];
}

static void send_large(rank_t *self, uint8_t *bytes)
{
    if (self->rank == 0) {
        fill_pattern(bytes, LARGE, 1);
        assert_ok(sw_send(self->queue, self->other, 0, bytes, LARGE, 0, 0));
    } else {
        memset(bytes, 0, LARGE);
        assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, bytes, LARGE, 0, 0));
    }
    finish(self->queue);
    assert_true(has_pattern(bytes, LARGE, 1));
}

RANKS_TEST(a_message_from_a_shared_region_is_copied_once_by_its_receiver, 2)
{
    for (uint64_t shared = 0; shared < 2; shared++) {
        send_large(self, make_buffer(self, LARGE, self->rank == 0 || shared, 0).bytes);
        assert_int_equal(path_bytes(self->worker, "mapped"), self->rank * (shared + 1) * LARGE);
    }
    assert_in_range(total(self, "frames"), 1, HEADERS);
}

/* A sender that was held up could otherwise write after the receive had failed. */
RANKS_TEST(no_sender_writes_a_receive_buffer, 2)
{
    send_large(self, make_buffer(self, LARGE, self->rank == 1, 0).bytes);
    assert_int_equal(total(self, "mapped"), 0);
    assert_in_range(total(self, "process_vm") + total(self, "frames"), LARGE, LARGE + HEADERS);
}

RANKS_TEST(puts_and_gets_on_malloc_memory_go_as_frames, 2)
{
    buffer_t target = make_buffer(self, LARGE, false, 0);
    uint8_t *bytes = make_buffer(self, LARGE, false, 0).bytes;
    sw_remote_t theirs = share(self, target.region);
    fill_pattern(bytes, LARGE, self->rank);
    assert_ok(sw_put(self->queue, self->other, theirs, bytes, LARGE, 0, 0));
    finish(self->queue);
    memset(bytes, 0, LARGE);
    assert_ok(sw_get(self->queue, self->other, theirs, bytes, LARGE, 0, 0));
    finish(self->queue);
    assert_true(has_pattern(bytes, LARGE, self->rank));
    assert_in_range(total(self, "frames"), 4 * LARGE, 4 * LARGE + HEADERS);
    assert_int_equal(total(self, "mapped") + total(self, "process_vm"), 0);
}

RANKS_TEST(puts_and_gets_on_a_shared_region_need_no_frames, 2)
{
    buffer_t target = make_buffer(self, LARGE, true, 0);
    uint8_t *bytes = make_buffer(self, LARGE, false, 0).bytes;
    sw_remote_t theirs = share(self, target.region);
    const size_t lengths[] = {LARGE, 8};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(sw_put(self->queue, self->other, theirs, bytes, lengths[i], 0, 0));
        finish(self->queue);
        assert_ok(sw_get(self->queue, self->other, theirs, bytes, lengths[i], 0, 0));
        finish(self->queue);
    }
    assert_int_equal(path_bytes(self->worker, "mapped"), 2 * (LARGE + 8));
    assert_in_range(total(self, "frames"), 0, HEADERS);
}

RANKS_TEST(a_collective_on_shared_regions_needs_no_frames, 2)
{
    uint8_t *out = make_buffer(self, LARGE, true, 0).bytes;
    uint8_t *in = make_buffer(self, LARGE, true, 0).bytes;
    assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), out, in, LARGE / 4, SW_INT32,
                           SW_SUM, 0, 0));
    finish(self->queue);
    assert_true(total(self, "mapped") >= LARGE);
    assert_in_range(total(self, "frames"), 0, HEADERS);
}

RANKS_TEST(a_large_message_leaves_by_tcp_from_where_it_lies, 2)
{
    send_large(self, make_buffer(self, LARGE, true, 0).bytes);
    assert_int_equal(total(self, "zero_copy"), LARGE);
    assert_int_equal(total(self, "mapped") + total(self, "process_vm"), 0);
}

RANKS_TEST(a_worker_process_reaches_malloc_memory_as_it_reports, 2)
{
    sw_worker_info_t info = {.size = sizeof info};
    assert_ok(sw_worker_query(self->worker, &info));
    bool staged = strcmp(info.memory_path, "staged") == 0;
    send_large(self, make_buffer(self, LARGE, false, 0).bytes);
    assert_int_equal(path_bytes(self->worker, staged ? "program_staged" : "program_vm"), LARGE);
    assert_int_equal(path_bytes(self->worker, staged ? "program_vm" : "program_staged"), 0);
}

RANKS_TEST(small_messages_skip_the_general_path, 2)
{
    enum { COUNT = 16 };
    uint64_t words[COUNT] = {0};
    uint64_t requests = 0;
    for (int round = 0; round < 2; round++) { /* the first opens the link */
        requests = self->queue->wq->sequence;
        for (int i = 0; i < COUNT; i++)
            assert_ok(sw_recv(self->queue, self->other, 0, SW_TAG_EXACT, &words[i], 8, 0, 0));
        for (int i = 0; i < COUNT; i++)
            assert_ok(sw_send(self->queue, self->other, 0, &requests, 8, SW_QUIET, 0));
        assert_true(round == 0 || self->queue->packed > 0);
        for (int i = 0; i < COUNT; i++)
            finish(self->queue);
    }
    assert_int_equal(self->queue->wq->sequence, requests);
}

RANKS_TEST(atomics_on_a_shared_region_skip_the_general_path_and_starve_nothing, 2)
{
    buffer_t word = make_buffer(self, 8, true, 0);
    buffer_t other = make_buffer(self, 8, false, 0);
    sw_remote_t theirs = share(self, word.region);
    sw_remote_t unmapped = share(self, other.region);
    uint64_t requests = 0;
    if (self->rank == 1) {
        assert_ok(
            sw_signal_wait(self->queue, self->other, (uint64_t *)word.bytes, SW_CMP_GE, 100, 0, 0));
        finish(self->queue);
        assert_ok(sw_put(self->queue, self->other, unmapped, &(uint8_t){1}, 1, 0, 0));
        finish(self->queue);
        return;
    }
    for (uint64_t i = 0; !other.bytes[0]; i++) { /* the first maps the region */
        assert_ok(sw_atomic(self->queue, self->other, theirs, SW_ATOMIC_ADD, 1, 0, 0, i));
        sw_completion_t done = finish(self->queue);
        assert_true(done.value == i && done.cookie == i && done.length == 8);
        requests = i == 0 ? self->queue->wq->sequence : requests;
    }
    assert_int_equal(self->queue->wq->sequence, requests);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(a_message_from_a_shared_region_is_copied_once_by_its_receiver, SHM),
        EACH_PLACEMENT(no_sender_writes_a_receive_buffer, SHM),
        EACH_PLACEMENT(puts_and_gets_on_malloc_memory_go_as_frames, SHM),
        EACH_PLACEMENT(puts_and_gets_on_a_shared_region_need_no_frames, SHM),
        EACH_PLACEMENT(a_collective_on_shared_regions_needs_no_frames, SHM),
        EACH_PLACEMENT(a_large_message_leaves_by_tcp_from_where_it_lies, TCP),
        ON(a_worker_process_reaches_malloc_memory_as_it_reports, PROCESS, TCP),
        ON(atomics_on_a_shared_region_skip_the_general_path_and_starve_nothing, INLINE, SHM),
        ON(small_messages_skip_the_general_path, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
