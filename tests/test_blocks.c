/* Lists of puts and gets. */
#include "support/pair.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 600, SLOT = 20000, BYTES = COUNT * SLOT };

static const sw_remote_t no_signal;

/* Slots in another order at each end, in two kinds of region, with lengths of every class. */
RANKS_TEST(blocks_go_there_and_back_before_their_signal, 2)
{
    buffer_t targets[] = {make_buffer(self, BYTES, true, 0), make_buffer(self, BYTES, false, 0)};
    buffer_t word = make_buffer(self, 8, self->rank, 0);
    uint8_t *local = make_buffer(self, BYTES, false, 0).bytes;
    sw_remote_t theirs[] = {share(self, targets[0].region), share(self, targets[1].region)};
    sw_remote_t signal = share(self, word.region);
    static sw_block_t blocks[COUNT];
    uint64_t random = 1;
    uint64_t total = 0;
    uint64_t shared = 0;
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t length = next_random(&random) % (SLOT >> i % 17 | 1);
        blocks[i] = (sw_block_t){local + i * SLOT,
                                 sw_remote_at(theirs[i / 20 % 2], i * 7 % COUNT * SLOT), length};
        fill_pattern(blocks[i].local, length, i);
        total += length;
        shared += i / 20 % 2 || length <= 4096 ? 0 : length;
    }

    sw_queue_t *queue = self->queue;
    assert_ok(sw_put_list(queue, self->other, blocks, COUNT, signal, 5, SW_QUIET, 0));
    assert_ok(sw_signal_wait(queue, self->other, (uint64_t *)word.bytes, SW_CMP_GE, 5, 0, 0));
    finish(queue);
    for (size_t i = 0; i < COUNT; i++) {
        const uint8_t *landed = targets[i / 20 % 2].bytes + blocks[i].remote.offset;
        assert_true(has_pattern(landed, blocks[i].length, i));
        assert_int_equal(landed[blocks[i].length], 0);
    }
    assert_ok(sw_flush(queue, 0, 0));
    finish(queue);

    memset(local, 0, BYTES);
    assert_ok(sw_get_list(queue, self->other, blocks, COUNT, signal, 2, SW_SIGNAL_ADD, 9));
    sw_completion_t done = finish(queue);
    assert_true(done.cookie == 9 && done.length == total && done.peer == self->other);
    for (size_t i = 0; i < COUNT; i++)
        assert_true(has_pattern(blocks[i].local, blocks[i].length, i));
    barrier(self);
    assert_int_equal(*(uint64_t *)word.bytes, 7);
    if (self->options->link == SW_LINK_SHM)
        assert_in_range(path_bytes(self->worker, "mapped"), 2 * shared, 2 * total);
}

RANKS_TEST(a_bad_block_is_named_and_keeps_the_signal_back, 2)
{
    for (int shared = 0; shared < 2; shared++) {
        buffer_t target = make_buffer(self, 64, shared, 0);
        sw_remote_t theirs = share(self, target.region);
        sw_queue_t *queue = self->queue;
        uint64_t words[3] = {0};
        sw_block_t blocks[] = {{&words[0], sw_remote_at(theirs, 8), 8},
                               {&words[1], sw_remote_at(theirs, 60), 8},
                               {&words[2], sw_remote_at(theirs, 16), 8}};
        assert_ok(sw_put_list(queue, self->other, blocks, 3, theirs, 1, 0, 0));
        finish_as(queue, SW_ERR_RANGE, "block 1: ");
        assert_ok(sw_get_list(queue, self->other, blocks, 3, theirs, 1, 0, 0));
        finish_as(queue, SW_ERR_RANGE, "block 1: ");
        blocks[0].local = NULL;
        assert_ok(sw_put_list(queue, self->other, blocks, 1, theirs, 1, 0, 0));
        finish_as(queue, SW_ERR_INVALID, "block 0: its buffer is null");
        assert_ok(sw_put_list(queue, self->other, NULL, 0, sw_remote_at(theirs, 4), 1, 0, 0));
        finish_as(queue, SW_ERR_RANGE, "the signal: ");
        barrier(self);
        assert_int_equal(*(uint64_t *)target.bytes, 0);
        barrier(self);

        assert_ok(sw_put_list(queue, self->other, NULL, 0, theirs, 3, 0, 0));
        assert_int_equal(finish(queue).length, 0);
        barrier(self);
        assert_int_equal(*(uint64_t *)target.bytes, 3);
    }
}

/* The commands behind a list wait their turn. */
RANKS_TEST(the_longest_list_keeps_its_place_in_order, 2)
{
    buffer_t target = make_buffer(self, SW_MAX_BLOCKS, false, 0);
    sw_remote_t theirs = share(self, target.region);
    sw_queue_t *queue = self->queue;
    if (self->rank == 1) {
        assert_ok(sw_recv(queue, self->other, 0, 0, NULL, 0, 0, 0));
        finish(queue);
        assert_true(has_pattern(target.bytes, SW_MAX_BLOCKS, 1));
        return;
    }
    sw_block_t *blocks = calloc(SW_MAX_BLOCKS, sizeof *blocks);
    fill_pattern(target.bytes, SW_MAX_BLOCKS, 1);
    for (size_t i = 0; i < SW_MAX_BLOCKS; i++)
        blocks[i] = (sw_block_t){target.bytes + i, sw_remote_at(theirs, i), 1};
    assert_fails(sw_put_list(queue, self->other, blocks, SW_MAX_BLOCKS + 1, no_signal, 0, 0, 0),
                 SW_ERR_LIMIT, "1048576");
    assert_fails(sw_get_list(queue, self->other, NULL, 1, no_signal, 0, 0, 0), SW_ERR_INVALID,
                 "null");
    assert_fails(sw_put_list(queue, SW_PEER_ANY, blocks, 1, no_signal, 0, 0, 0), SW_ERR_INVALID,
                 "peer");
    assert_fails(sw_put_list(queue, self->other, blocks, 1, no_signal, 0, SW_IOV, 0),
                 SW_ERR_INVALID, "flags");
    assert_ok(sw_put_list(queue, self->other, blocks, SW_MAX_BLOCKS, no_signal, 0, 0, 0));
    assert_ok(sw_send(queue, self->other, 0, NULL, 0, SW_QUIET, 0));
    assert_int_equal(finish(queue).length, SW_MAX_BLOCKS);
    free(blocks);
}

/* The first list has all been started by then, the second has not, and the third has not begun. */
ALONE_TEST(a_peer_that_dies_fails_each_list_once)
{
    static sw_block_t blocks[10000];
    end_t end = pair_start(options, serve_until_closed);
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        blocks[i] = (sw_block_t){end.ordinary, end.their_ordinary, 5000};
    stop_process(end.their_worker);
    assert_ok(sw_put_list(end.queue, end.peer, blocks, 2, no_signal, 0, 0, 1));
    assert_ok(sw_get_list(end.queue, end.peer, blocks, 10000, no_signal, 0, 0, 2));
    assert_ok(sw_put_list(end.queue, end.peer, blocks, 10000, no_signal, 0, 0, 4));
    assert_fails(sw_wait(end.queue, 20, &(sw_completion_t){0}), SW_ERR_TIMEOUT, NULL);
    kill(end.their_program, SIGKILL);
    uint64_t cookies = 0;
    for (int i = 0; i < 3; i++)
        cookies += finish_as(end.queue, SW_ERR_PEER_LOST, NULL).cookie;
    assert_int_equal(cookies, 7);
    pair_finish(&end, 128 + SIGKILL);
}

/* From host memory to a GPU, within it, and back, each time in another order. */
static void move_through_a_gpu(const sw_worker_options_t *options)
{
    rank_t self = {0};
    assert_ok(sw_worker_create(options, &self.worker));
    sw_region_t *regions[3];
    sw_region_options_t on_gpu = {.size = sizeof on_gpu, .memory = SW_MEMORY_GPU};
    for (int i = 0; i < 3; i++) {
        if (sw_region_alloc(self.worker, BYTES, &on_gpu, &regions[i]) != SW_OK) {
            sw_worker_destroy(self.worker);
            skip_alone("there is no GPU");
        }
    }
    assert_ok(sw_domain_join(self.worker, NULL, &self.domain));
    assert_ok(sw_queue_create(self.worker, NULL, &self.queue));
    sw_peer_t peer = sw_domain_peer(self.domain, 0);
    buffer_t host = make_buffer(&self, BYTES, true, 0);
    const struct {
        const sw_region_t *local, *remote;
        bool get;
    } steps[] = {{host.region, regions[0], false}, {regions[0], regions[1], false},
                 {regions[2], regions[1], true},   {regions[2], host.region, false},
                 {regions[0], host.region, true},  {host.region, regions[0], true}};
    static sw_block_t blocks[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        fill_pattern(host.bytes + i * SLOT, SLOT - i, i);
    for (size_t step = 0; step < 6; step++) {
        for (size_t i = 0; i < COUNT; i++) {
            size_t from = (i + step) % COUNT * SLOT;
            size_t to = (i + step + 1) % COUNT * SLOT;
            blocks[i] = (sw_block_t){
                (uint8_t *)sw_region_address(steps[step].local) + (steps[step].get ? to : from),
                sw_remote_at(region_start(steps[step].remote), steps[step].get ? from : to),
                SLOT - i};
        }
        assert_ok((steps[step].get ? sw_get_list : sw_put_list)(self.queue, peer, blocks, COUNT,
                                                                no_signal, 0, 0, 0));
        finish(self.queue);
    }
    for (size_t i = 0; i < COUNT; i++)
        assert_true(has_pattern(host.bytes + (i + 6) % COUNT * SLOT, SLOT - i, i));
    sw_worker_destroy(self.worker);
}

ALONE_TEST(blocks_may_lie_in_gpu_memory)
{
    move_through_a_gpu(options);
}

ALONE_TEST(blocks_may_lie_in_the_stand_in_drivers_memory)
{
    assert_non_null(dlopen(BUILD_DIR "/tests/gpu/driver/libcuda.so.1", RTLD_NOW));
    move_through_a_gpu(options);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EACH_PLACEMENT(blocks_go_there_and_back_before_their_signal, SHM),
        ON(blocks_go_there_and_back_before_their_signal, PROCESS, TCP),
        ON(blocks_go_there_and_back_before_their_signal, ADAPTIVE, TCP),
        ON(a_bad_block_is_named_and_keeps_the_signal_back, PROCESS, SHM),
        ON(a_bad_block_is_named_and_keeps_the_signal_back, INLINE, TCP),
        ON(the_longest_list_keeps_its_place_in_order, INLINE, SHM),
        ON(a_peer_that_dies_fails_each_list_once, INLINE, SHM),
        ON(a_peer_that_dies_fails_each_list_once, THREAD, TCP),
        ON(blocks_may_lie_in_gpu_memory, PROCESS, SHM),
        ON(blocks_may_lie_in_gpu_memory, ADAPTIVE, TCP),
        ON(blocks_may_lie_in_the_stand_in_drivers_memory, THREAD, SHM),
        ON(blocks_may_lie_in_the_stand_in_drivers_memory, INLINE, TCP),
    };
    return RUN_TESTS(tests);
}
