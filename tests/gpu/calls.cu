/* Every call of a kernel or a stream, on both paths. Starting CUDA takes seconds, so the same ranks
 * play all the scenes. */
#include "rig.cuh"

constexpr unsigned CROWD = on_gpu ? 4096 : 4;

template <sw_scope_t scope> void a_signal_implies_its_data(const world &w)
{
    /* One thread would take seconds over the largest. */
    unsigned rounds = scope == SW_THREAD ? 11 : 14;
    bool word_on_gpu = scope == SW_WARP;
    launch<scope>(
        1, KERNEL(unsigned) {
            const size_t sizes[] = {0,   1,    7,    8,     9,     255,    256,
                                    257, 4096, 4099, 20004, 65536, 300001, (2 << 20) + 12};
            sw_remote_t signal = word_on_gpu ? w.their_gpu : w.their_pinned;
            uint64_t *word = (uint64_t *)(word_on_gpu ? w.gpu : w.pinned);
            REQUIRE(sw_dev_path(w.queue, w.peer, w.their_gpu) ==
                    (w.direct ? SW_PATH_DIRECT : SW_PATH_WORKER));
            for (size_t i = 0, at = 64; i < rounds; at += (sizes[i++] + 79) / 64 * 64) {
                uint8_t *source = w.gpu + HALF + at + i % 3 * 4;
                paint<scope>(source, sizes[i], w.rank + 2 * i);
                REQUIRE(sw_dev_put_signal<scope>(
                            w.queue, w.peer, sw_remote_at(w.their_gpu, at + (i % 2 ? 0 : i % 5)),
                            source, sizes[i], signal, i % 2 ? 1 : i + 1,
                            i % 2 ? SW_SIGNAL_ADD : 0) == SW_OK);
                /* An adding signal in host memory takes the worker path, and the next one may not.
                 */
                if (w.direct)
                    REQUIRE(sw_dev_flush<scope>(w.queue) == SW_OK);
            }
            for (size_t i = 0, at = 64; i < rounds; at += (sizes[i++] + 79) / 64 * 64) {
                uint64_t seen = 0;
                REQUIRE(sw_dev_signal_wait<scope>(w.queue, w.peer, word, SW_CMP_GE, i + 1,
                                                  SW_DEV_TIMEOUT, &seen) == SW_OK);
                const uint8_t *target = w.gpu + at + (i % 2 ? 0 : i % 5);
                EXPECT(seen > i && painted<scope>(target, sizes[i], 1 - w.rank + 2 * i));
                EXPECT(target[-1] == 0 && target[sizes[i]] == 0);
            }
            REQUIRE(sw_dev_flush<scope>(w.queue) == SW_OK);
        });
}

/* Some are the word that marks an empty slot, which must arrive like any other. */
SW_INLINE uint64_t value_of(uint32_t rank, uint64_t index)
{
    return index % 37 == 0 ? SW_BLANK : index * 3 + rank + 1;
}

void two_kernels_post_many_laps_at_once(const world &w)
{
    const unsigned puts = 16384;
    void *streams[] = {stream_create(), stream_create()};
    for (unsigned kernel = 0; kernel < 2; kernel++)
        launch(
            CROWD,
            KERNEL(unsigned thread) {
                for (uint64_t i = kernel * puts + thread; i < (kernel + 1) * puts; i += CROWD) {
                    /* Records of one slot and of two, so that some pass the end of the ring. */
                    uint64_t words[8] = {value_of(w.rank, i)};
                    sw_remote_t target = sw_remote_at(w.their_pinned, 64 * i);
                    REQUIRE((i % 5 ? sw_dev_put_value(w.queue, w.peer, target, words[0])
                                   : sw_dev_put(w.queue, w.peer, target, words, 64)) == SW_OK);
                }
                if (w.direct || thread % 64 == 0)
                    REQUIRE(sw_dev_flush(w.queue) == SW_OK);
            },
            streams[kernel]);
    join(w);
    launch(
        1, KERNEL(unsigned) { REQUIRE(sw_dev_flush(w.queue) == SW_OK); });
    join(w);
    barrier(w.self);
    for (uint64_t i = 0; i < 2 * puts; i++)
        assert_int_equal(((uint64_t *)w.pinned)[8 * i], value_of(1 - w.rank, i));
    stream_finish(streams[0]);
    stream_finish(streams[1]);
}

/* The worker joins a run of these into one command, where a bad one must harm no other. */
void a_run_of_inline_puts_is_checked_throughout(const world &w)
{
    const unsigned puts = 3000, bad = 2000;
    launch(
        1, KERNEL(unsigned) {
            for (uint64_t i = 0; i < puts; i++) {
                uint64_t words[3] = {i % 1000 == 999 ? SW_BLANK : i, ~i, ~0ull};
                sw_remote_t target = sw_remote_at(w.their_pinned, i == bad ? BYTES - 8 : 24 * i);
                REQUIRE(sw_dev_put(w.queue, w.peer, target, words, 20) == SW_OK);
            }
            REQUIRE(sw_dev_flush(w.queue) == SW_ERR_RANGE);
        });
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_RANGE, "outside the region");
    barrier(w.self);
    const uint64_t *words = (uint64_t *)w.pinned;
    for (uint64_t i = 0; i < puts; i++) {
        uint64_t wanted[3] = {i % 1000 == 999 ? SW_BLANK : i, ~i, UINT32_MAX}, none[3] = {};
        assert_memory_equal(words + 3 * i, i == bad ? none : wanted, sizeof wanted);
    }
    assert_int_equal(words[BYTES / 8 - 1], 0);
}

struct planned_put {
    bool to_gpu;
    uint64_t offset, length;
};

enum : uint64_t { PLANNED_PUTS = 4000, PLANNED_SPAN = 8192 };

/* Runs of 100 alike and runs of every length to both regions, at offsets that often overlap. */
SW_INLINE planned_put plan_of(uint32_t rank, uint64_t index)
{
    uint64_t run = index / 100;
    if (run % 5 == 4)
        return {run % 2 && index % 3 == 0, byte_of(rank + 2, index) * 29ull,
                (uint64_t)2 + byte_of(rank + 4, index) % (index % 4 ? 70 : SW_DEV_INLINE - 1)};
    uint64_t length =
        run % 4 == 0 ? 8 : 2 + byte_of(rank, run) % (run % 2 ? 31 : SW_DEV_INLINE - 1);
    return {run % 7 == 3, byte_of(rank + 2, index) * 29ull, length};
}

void runs_of_inline_puts_take_effect_in_order(const world &w)
{
    launch(
        1, KERNEL(unsigned) {
            sw_dev_batch_t batch(w.queue);
            for (uint64_t i = 0; i < PLANNED_PUTS; i++) {
                planned_put put = plan_of(w.rank, i);
                sw_remote_t to =
                    sw_remote_at(put.to_gpu ? w.their_gpu : w.their_pinned, put.offset);
                uint8_t *data = w.gpu + HALF + i * SW_DEV_INLINE;
                paint<SW_THREAD>(data, put.length, i);
                REQUIRE((i < PLANNED_PUTS / 2
                             ? sw_dev_put(w.queue, w.peer, to, data, put.length)
                             : sw_dev_batch_put(&batch, w.peer, to, data, put.length)) == SW_OK);
            }
            REQUIRE(sw_dev_commit(&batch) == SW_OK && sw_dev_flush(w.queue) == SW_OK);
        });
    join(w);
    barrier(w.self);
    uint8_t wanted[2][PLANNED_SPAN] = {}, from_gpu[PLANNED_SPAN];
    for (uint64_t i = 0; i < PLANNED_PUTS; i++) {
        planned_put put = plan_of(1 - w.rank, i);
        for (uint64_t at = 0; at < put.length; at++)
            wanted[put.to_gpu][put.offset + at] = byte_of(i, at);
    }
    copy(from_gpu, w.gpu, PLANNED_SPAN);
    assert_memory_equal(w.pinned, wanted[0], PLANNED_SPAN);
    assert_memory_equal(from_gpu, wanted[1], PLANNED_SPAN);
}

/* Enough words for the worker's kernel, which stores them while the reader polls the last. */
void a_plain_put_follows_the_puts_before_it(const world &w)
{
    const uint64_t words = 3000;
    launch(
        1, KERNEL(unsigned) {
            for (uint64_t i = 0; i < 2 * words; i++)
                REQUIRE(sw_dev_put_value(w.queue, w.peer, sw_remote_at(w.their_gpu, i % words * 8),
                                         i + 1) == SW_OK);
            const uint64_t *landed = (uint64_t *)w.gpu;
            REQUIRE(w.direct || sw_dev_signal_wait(w.queue, w.peer, &landed[words - 1], SW_CMP_EQ,
                                                   2 * words) == SW_OK);
            for (uint64_t i = 0; i < words && !w.direct; i++)
                REQUIRE(sw_detail::load(&landed[i]) == words + i + 1);
            REQUIRE(sw_dev_flush(w.queue) == SW_OK);
        });
}

/* Or its adding would not be atomic with other threads', and a later signal could overtake it. */
void a_batched_signal_keeps_to_the_direct_path(const world &w)
{
    if (!w.direct)
        return;
    uint32_t rank = w.rank;
    sw_peer_t self = sw_domain_peer(w.self->domain, rank);
    sw_remote_t unmapped = sw_remote_at(region_start(w.gpu_region), HALF);
    launch(
        1, KERNEL(unsigned) {
            sw_dev_batch_t batch(w.queue);
            REQUIRE(sw_dev_batch_put(&batch, self, unmapped, &rank, sizeof rank) == SW_OK);
            REQUIRE(sw_dev_batch_put_signal(&batch, w.peer, {}, nullptr, 0, w.their_gpu, 1,
                                            SW_SIGNAL_ADD) == SW_OK);
            REQUIRE(sw_dev_signal_wait(w.queue, w.peer, (uint64_t *)w.gpu, SW_CMP_EQ, 1) == SW_OK);
            REQUIRE(sw_dev_commit(&batch) == SW_OK && sw_dev_flush(w.queue) == SW_OK);
        });
}

void a_batch_commits_in_order(const world &w)
{
    launch(
        1, KERNEL(unsigned) {
            const size_t pieces = 2 * SW_DEV_BATCH + 3, piece = 300;
            uint8_t *source = w.gpu + HALF;
            paint<SW_THREAD>(source, pieces * piece, w.rank);
            sw_dev_batch_t batch(w.queue);
            for (size_t at = 0; at < pieces * piece; at += piece) {
                sw_remote_t target = sw_remote_at(w.their_pinned, 8 + at);
                REQUIRE(sw_dev_batch_put(&batch, w.peer, target, source + at, 3) == SW_OK);
                REQUIRE(sw_dev_batch_put(&batch, w.peer, sw_remote_at(target, 3), source + at + 3,
                                         piece - 3) == SW_OK);
            }
            REQUIRE(sw_dev_batch_send(&batch, w.peer, 5, source, 16) == SW_OK);
            REQUIRE(sw_dev_batch_put_signal(&batch, w.peer, {}, nullptr, 0, w.their_pinned, 1) ==
                    SW_OK);
            REQUIRE(sw_dev_commit(&batch) == SW_OK && sw_dev_commit(&batch) == SW_OK);

            sw_dev_ticket_t ticket;
            sw_completion_t done;
            REQUIRE(sw_dev_signal_wait(w.queue, w.peer, (uint64_t *)w.pinned, SW_CMP_NE, 0) ==
                    SW_OK);
            REQUIRE(painted<SW_THREAD>(w.pinned + 8, pieces * piece, 1 - w.rank));
            REQUIRE(sw_dev_recv(w.queue, w.peer, 5, SW_TAG_EXACT, w.gpu, 16, &ticket) == SW_OK);
            REQUIRE(outcome(w, ticket, done) == SW_OK && painted<SW_THREAD>(w.gpu, 16, 1 - w.rank));
            REQUIRE(sw_dev_flush(w.queue) == SW_OK);
        });
}

void blocks_get_the_elements_of_an_array(const world &w)
{
    const size_t element = 200004, count = 4;
    sw_region_desc_t descs[2];
    sw_array_t arrays[2];
    gpu_fill_pattern(w.gpu, count * element, w.rank);
    assert_ok(sw_region_export(w.gpu_region, &descs[w.rank]));
    sw_region_desc_t own = descs[w.rank];
    assert_ok(sw_domain_exchange(w.self->domain, &own, descs, sizeof own));
    assert_fails(sw_array_cut(&own, BYTES + 1, &arrays[0]), SW_ERR_INVALID, "no elements");
    for (unsigned rank = 0; rank < 2; rank++)
        assert_ok(sw_array_cut(&descs[rank], element, &arrays[rank]));
    sw_array_t mine = arrays[w.rank], theirs = arrays[1 - w.rank];

    launch<SW_BLOCK>(
        count, KERNEL(unsigned block) {
            sw_dev_ticket_t ticket;
            sw_completion_t done;
            REQUIRE(sw_dev_get<SW_BLOCK>(w.queue, w.peer, sw_array_remote(theirs, block),
                                         sw_array_local(mine, count + block), element,
                                         &ticket) == SW_OK);
            REQUIRE(outcome<SW_BLOCK>(w, ticket, done) == SW_OK && done.length == element);
            REQUIRE(!sw_array_local(mine, mine.count));
            REQUIRE(sw_dev_get<SW_BLOCK>(w.queue, w.peer, sw_array_remote(theirs, theirs.count),
                                         w.gpu, 1, &ticket) == SW_OK);
            REQUIRE(outcome<SW_BLOCK>(w, ticket, done) == SW_ERR_RANGE);
        });
    join(w);
    assert_true(gpu_has_pattern(w.gpu + count * element, count * element, 1 - w.rank));
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_RANGE, "outside the region");
}

void atomics_return_each_value_once(const world &w)
{
    const unsigned threads = on_gpu ? 200 : 4;
    uint8_t *seen = w.pinned + HALF;
    launch(
        2 * threads, KERNEL(unsigned thread) {
            sw_remote_t word = thread % 2 ? w.their_gpu : w.their_pinned;
            sw_dev_ticket_t ticket;
            sw_completion_t done;
            REQUIRE(sw_dev_atomic(w.queue, w.peer, word, SW_ATOMIC_ADD, 1, 0, &ticket) == SW_OK);
            REQUIRE(outcome(w, ticket, done) == SW_OK && done.value < threads);
            seen[2 * done.value + thread % 2] = 1;
            /* Compare, swap, swap if equal, add: the old value after each. */
            const uint64_t steps[][4] = {{SW_ATOMIC_CSWAP, 9, 1, 0},
                                         {SW_ATOMIC_SWAP, 5, 0, 0},
                                         {SW_ATOMIC_CSWAP, 7, 5, 5},
                                         {SW_ATOMIC_ADD, 0, 0, 7}};
            for (unsigned i = 0; i < 4 && thread < 2; i++) {
                REQUIRE(sw_dev_atomic(w.queue, w.peer, sw_remote_at(word, 8),
                                      (sw_atomic_op_t)steps[i][0], steps[i][1], steps[i][2],
                                      &ticket) == SW_OK);
                REQUIRE(outcome(w, ticket, done) == SW_OK && done.value == steps[i][3]);
            }
        });
    join(w);
    for (unsigned i = 0; i < 2 * threads; i++)
        assert_int_equal(seen[i], 1);
}

void messages_report_their_source_and_immediate(const world &w)
{
    launch<SW_WARP>(
        1, KERNEL(unsigned) {
            constexpr sw_scope_t warp = SW_WARP;
            const size_t sizes[] = {0, 44, REPLY_BYTES, 5000, 700000};
            uint8_t *source = w.gpu + HALF;
            sw_dev_ticket_t ticket, sent;
            sw_completion_t done;
            REQUIRE(sw_dev_recv<warp>(w.queue, w.peer, 99, SW_TAG_EXACT, nullptr, 0, &ticket) ==
                    SW_OK);
            REQUIRE(sw_dev_test<warp>(w.queue, ticket, &done) == SW_ERR_AGAIN);
            REQUIRE(sw_dev_wait<warp>(w.queue, ticket, &done, 2) == SW_ERR_TIMEOUT);
            REQUIRE(sw_dev_cancel<warp>(w.queue, ticket) == SW_OK);
            REQUIRE(outcome<warp>(w, ticket, done) == SW_ERR_CANCELED);

            for (uint32_t i = 0; i < 5; i++) {
                paint<warp>(source, sizes[i], w.rank + 2 * i);
                REQUIRE(sw_dev_recv<warp>(w.queue, SW_PEER_ANY, 0, 0, w.gpu, sizes[i], &ticket) ==
                        SW_OK);
                REQUIRE(sw_dev_send_imm<warp>(w.queue, w.peer, i, 70 + i, source, sizes[i],
                                              &sent) == SW_OK);
                REQUIRE(outcome<warp>(w, sent, done) == SW_OK &&
                        outcome<warp>(w, ticket, done) == SW_OK);
                EXPECT(done.peer == w.peer && done.tag == i && done.length == sizes[i]);
                EXPECT(done.immediate == 70 + i && done.flags == SW_GOT_IMMEDIATE);
                EXPECT(painted<warp>(w.gpu, sizes[i], 1 - w.rank + 2 * i));
            }

            REQUIRE(sw_dev_put_imm<warp>(w.queue, w.peer, w.their_pinned, source, 999, 7, 8) ==
                    SW_OK);
            REQUIRE(sw_dev_send<warp>(w.queue, w.peer, 7, source, 16) == SW_OK);
            REQUIRE(sw_dev_recv<warp>(w.queue, w.peer, 7, SW_TAG_EXACT, nullptr, 0, &ticket) ==
                    SW_OK);
            REQUIRE(outcome<warp>(w, ticket, done) == SW_OK && (done.flags & SW_GOT_PUT));
            EXPECT(done.immediate == 8 && painted<warp>(w.pinned, 999, 1 - w.rank + 8));
            REQUIRE(sw_dev_recv<warp>(w.queue, w.peer, 7, SW_TAG_EXACT, w.gpu, 8, &ticket) ==
                    SW_OK);
            REQUIRE(outcome<warp>(w, ticket, done) == SW_ERR_TRUNCATED && done.length == 16);
            REQUIRE(sw_dev_flush<warp>(w.queue) == SW_OK);
        });
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_TRUNCATED, nullptr);
}

void more_threads_than_tickets_call_a_plugin(const world &w)
{
    uint32_t loopback;
    assert_ok(sw_worker_plugin(w.self->worker, "loopback", &loopback));
    launch(
        DEPTH + 6, KERNEL(unsigned thread) {
            uint8_t args[REPLY_BYTES + 1], reply[REPLY_BYTES + 1];
            sw_dev_ticket_t ticket;
            sw_completion_t done = {};
            for (unsigned round = 0; round < 3; round++) {
                size_t length = thread == 0 ? sizeof args : (thread * 131 + round) % sizeof args;
                paint<SW_THREAD>(args, length, thread + round);
                REQUIRE(sw_dev_call(w.queue, SW_PEER_NONE, loopback, 0, args, length, reply,
                                    sizeof reply, &ticket) == SW_OK);
                REQUIRE(outcome(w, ticket, done) == (thread == 0 ? SW_ERR_TRUNCATED : SW_OK));
                REQUIRE(done.length == length);
                REQUIRE(painted<SW_THREAD>(reply, length - (thread == 0), thread + round));
            }
            REQUIRE(sw_dev_call(w.queue, SW_PEER_NONE, 31, 0, nullptr, 0, nullptr, 0, &ticket) ==
                    SW_OK);
            REQUIRE(outcome(w, ticket, done) == SW_ERR_NOT_FOUND);
            REQUIRE(sw_dev_call(w.queue, SW_PEER_NONE, loopback, 0, w.gpu, SW_MAX_CALL + 1, nullptr,
                                0) == SW_ERR_LIMIT);
        });
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_NOT_FOUND, "no plugin number 31");
}

void a_refused_put_fails_every_flush_until_the_host_has_looked(const world &w)
{
    sw_region_t *read_only = allocate(w.self, SW_MEMORY_GPU, 8, SW_ACCESS_READ);
    sw_remote_t theirs = share(w.self, read_only);
    if (w.direct)
        assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, theirs, nullptr));
    struct {
        sw_remote_t target;
        sw_status_t status;
        const char *text;
    } cases[] = {{sw_remote_at(w.their_gpu, BYTES - 4), SW_ERR_RANGE, "outside the region"},
                 {{w.their_gpu.key ^ 1ull << 50, 0}, SW_ERR_KEY, "stale or unknown"},
                 {theirs, SW_ERR_ACCESS, "does not permit writes"}};
    for (const auto &bad : cases) {
        sw_remote_t target = bad.target;
        sw_status_t status = bad.status;
        launch(
            1, KERNEL(unsigned) {
                REQUIRE(sw_dev_put(w.queue, w.peer, target, nullptr, 8) == SW_ERR_INVALID);
                REQUIRE(sw_dev_flush(w.queue) == SW_OK);
                REQUIRE(sw_dev_put_value(w.queue, w.peer, target, ~0ull) == SW_OK);
                REQUIRE(sw_dev_flush(w.queue) == status && sw_dev_flush(w.queue) == status);
            });
        join(w);
        assert_fails(sw_gpu_queue_check(w.host_queue), status, bad.text);
    }
    sw_gpu_queue_unmap(w.host_queue, w.peer, theirs);
    barrier(w.self);
    uint64_t words[2];
    copy(&words[0], w.gpu + BYTES - 8, 8);
    copy(&words[1], sw_region_address(read_only), 8);
    assert_int_equal(words[0] | words[1], 0);
    sw_region_destroy(read_only);
}

void gpu_memory_in_no_region_is_refused(const world &w)
{
    /* The stand-in's is memory that a worker process can read like any other. */
    if (!on_gpu && w.self->options->placement == SW_WORKER_PROCESS)
        return;
    uint8_t *stray = (uint8_t *)device_malloc(BYTES);
    launch(
        1, KERNEL(unsigned) {
            sw_dev_ticket_t ticket;
            sw_completion_t done;
            REQUIRE(sw_dev_send(w.queue, w.peer, 3, stray, 4096, &ticket) == SW_OK);
            REQUIRE(outcome(w, ticket, done) == SW_ERR_RANGE);
        });
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_RANGE, "GPU memory");
    device_free(stray);
}

void streams_put_and_wait_with_no_kernel(const world &w)
{
    const size_t length = 300000;
    gpu_fill_pattern(w.gpu + HALF, length, w.rank);
    sw_gpu_queue_t *queue = w.host_queue;
    void *stream = stream_create();
    assert_ok(sw_stream_put(queue, stream, w.peer, w.their_gpu, w.gpu + HALF, 1000));
    assert_ok(sw_stream_put_signal(queue, stream, w.peer, sw_remote_at(w.their_gpu, 1000),
                                   w.gpu + HALF + 1000, length - 1000, w.their_pinned, 1, 0));
    assert_ok(sw_stream_signal_wait(queue, stream, w.peer, (uint64_t *)w.pinned, SW_CMP_GE, 1));
    /* Sends back what came, which is right only if the wait held the stream up. */
    assert_ok(sw_stream_put_signal(queue, stream, w.peer, sw_remote_at(w.their_pinned, 8), w.gpu,
                                   length, w.their_pinned, 1, SW_SIGNAL_ADD));
    assert_ok(sw_stream_signal_wait(queue, stream, w.peer, (uint64_t *)w.pinned, SW_CMP_EQ, 2));
    stream_finish(stream);
    assert_true(has_pattern(w.pinned + 8, length, w.rank));
}

/* Far more than the queue's depth are still in its ring when the stream's command starts. */
void a_stream_follows_its_kernels_puts(const world &w)
{
    const size_t puts = 20 * DEPTH, length = SW_DEV_INLINE + 44;
    gpu_fill_pattern(w.gpu + HALF, puts * length, w.rank);
    launch(
        1, KERNEL(unsigned) {
            for (size_t at = 0; at < puts * length; at += length)
                REQUIRE(sw_dev_put(w.queue, w.peer, sw_remote_at(w.their_gpu, at),
                                   w.gpu + HALF + at, length) == SW_OK);
        });
    join(w);
    void *stream = stream_create();
    assert_ok(
        sw_stream_put_signal(w.host_queue, stream, w.peer, {}, nullptr, 0, w.their_pinned, 1, 0));
    assert_ok(
        sw_stream_signal_wait(w.host_queue, stream, w.peer, (uint64_t *)w.pinned, SW_CMP_EQ, 1));
    stream_finish(stream);
    assert_true(gpu_has_pattern(w.gpu, puts * length, 1 - w.rank));
}

void cpu_threads_use_a_slice_of_the_users_allocation(const world &w)
{
    const size_t lead = 4100, length = (3 << 20) + 5;
    rank_t *self = w.self;
    uint8_t *whole = (uint8_t *)device_malloc(BYTES), *slice = whole + lead;
    sw_region_t *region, *inner;
    assert_fails(sw_region_register(self->worker, slice, BYTES, nullptr, &region), SW_ERR_RANGE,
                 "one GPU allocation");
    assert_ok(sw_region_register(self->worker, slice, length, nullptr, &region));
    /* Regions may overlap, and each lasts by itself. */
    assert_ok(sw_region_register(self->worker, slice + 8, 8, nullptr, &inner));
    sw_region_destroy(inner);
    sw_remote_t theirs = share(self, region);

    gpu_fill_pattern(w.gpu, length, w.rank);
    assert_ok(sw_put(self->queue, w.peer, theirs, w.gpu, length, 0, 0));
    finish(self->queue);
    assert_ok(sw_get(self->queue, w.peer, theirs, w.pinned, length, 0, 0));
    finish(self->queue);
    assert_true(has_pattern(w.pinned, length, w.rank));
    barrier(self);
    assert_true(gpu_has_pattern(slice, length, 1 - w.rank));

    for (size_t size : {(size_t)3, (size_t)8, length}) {
        assert_ok(sw_recv(self->queue, w.peer, 1, SW_TAG_EXACT, w.gpu + HALF, size, 0, 0));
        assert_ok(sw_send(self->queue, w.peer, 1, slice, size, 0, 0));
        finish(self->queue);
        finish(self->queue);
        assert_true(gpu_has_pattern(w.gpu + HALF, size, w.rank));
    }
    assert_ok(sw_put(self->queue, w.peer, w.their_gpu, slice + length - 4, 8, 0, 0));
    finish_as(self->queue, SW_ERR_RANGE, "only partly in a GPU region");
    barrier(self);
    sw_region_destroy(region);
    device_free(whole);
}

/* Each keeps finding its link full, so the worker goes back and forth between their data. */
void large_puts_from_the_gpu_take_turns(const world &w)
{
    const size_t length = HALF - 12345;
    sw_peer_t self = sw_domain_peer(w.self->domain, w.rank);
    sw_region_t *region = allocate(w.self, SW_MEMORY_GPU, BYTES);
    sw_remote_t theirs = share(w.self, region), own = sw_remote_at(region_start(region), HALF);
    gpu_fill_pattern(w.gpu, length, w.rank);
    gpu_fill_pattern(w.gpu + HALF, length, 2);
    launch(
        2, KERNEL(unsigned thread) {
            REQUIRE(sw_dev_put(w.queue, thread ? self : w.peer, thread ? own : theirs,
                               w.gpu + thread * HALF, length) == SW_OK);
            REQUIRE(sw_dev_flush(w.queue) == SW_OK);
        });
    join(w);
    barrier(w.self);
    const uint8_t *landed = (uint8_t *)sw_region_address(region);
    assert_true(gpu_has_pattern(landed, length, 1 - w.rank));
    assert_true(gpu_has_pattern(landed + HALF, length, 2));
    sw_region_destroy(region);
}

void offsets_pass_4_gib(const world &w)
{
    const size_t far = (4ull << 30) + 8, length = 100000;
    uint8_t *huge = (uint8_t *)device_malloc(far + 8 + length);
    sw_region_t *region;
    assert_ok(sw_region_register(w.self->worker, huge, far + 8 + length, nullptr, &region));
    sw_remote_t theirs = sw_remote_at(share(w.self, region), far);
    if (w.direct)
        assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, theirs, nullptr));
    gpu_fill_pattern(w.gpu, length + 8, w.rank);
    launch<SW_BLOCK>(
        1, KERNEL(unsigned) {
            REQUIRE(sw_dev_put<SW_BLOCK>(w.queue, w.peer, theirs, w.gpu, 8) == SW_OK);
            REQUIRE(sw_dev_put<SW_BLOCK>(w.queue, w.peer, sw_remote_at(theirs, 8), w.gpu + 8,
                                         length) == SW_OK);
            REQUIRE(sw_dev_flush<SW_BLOCK>(w.queue) == SW_OK);
        });
    join(w);
    sw_gpu_queue_unmap(w.host_queue, w.peer, theirs);
    barrier(w.self);
    assert_true(gpu_has_pattern(huge + far, length + 8, 1 - w.rank));
    sw_region_destroy(region);
    device_free(huge);
}

#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }

static void play(const world &w)
{
    static const struct {
        const char *name;
        void (*play)(const world &);
    } scenes[] = {SCENE(a_signal_implies_its_data<SW_THREAD>),
                  SCENE(a_signal_implies_its_data<SW_WARP>),
                  SCENE(a_signal_implies_its_data<SW_BLOCK>),
                  SCENE(two_kernels_post_many_laps_at_once),
                  SCENE(a_run_of_inline_puts_is_checked_throughout),
                  SCENE(runs_of_inline_puts_take_effect_in_order),
                  SCENE(a_plain_put_follows_the_puts_before_it),
                  SCENE(a_batched_signal_keeps_to_the_direct_path),
                  SCENE(a_batch_commits_in_order),
                  SCENE(blocks_get_the_elements_of_an_array),
                  SCENE(atomics_return_each_value_once),
                  SCENE(messages_report_their_source_and_immediate),
                  SCENE(more_threads_than_tickets_call_a_plugin),
                  SCENE(a_refused_put_fails_every_flush_until_the_host_has_looked),
                  SCENE(gpu_memory_in_no_region_is_refused),
                  SCENE(large_puts_from_the_gpu_take_turns),
                  SCENE(offsets_pass_4_gib),
                  SCENE(streams_put_and_wait_with_no_kernel),
                  SCENE(a_stream_follows_its_kernels_puts),
                  SCENE(cpu_threads_use_a_slice_of_the_users_allocation)};
    for (const auto &scene : scenes) {
        if (w.rank == 0)
            fprintf(stderr, "%s path: %s\n", w.direct ? "direct" : "worker", scene.name);
        memset(w.pinned, 0, BYTES);
        copy(w.gpu, w.pinned, BYTES);
        barrier(w.self);
        scene.play(w);
        join(w);
        assert_ok(sw_gpu_queue_check(w.host_queue));
        barrier(w.self);
    }
}

static void all_scenes(rank_t *self)
{
    world w = make_world(self);
    play(w);
    sw_path_t paths[2];
    assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, w.their_gpu, &paths[0]));
    assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, w.their_pinned, &paths[1]));
    w.direct = self->options->link == SW_LINK_SHM;
    for (sw_path_t path : paths)
        assert_int_equal(path, w.direct ? SW_PATH_DIRECT : SW_PATH_WORKER);
    if (w.direct)
        play(w);
    else
        assert_non_null(strstr(sw_error(), "reached by a network"));
    sw_gpu_queue_destroy(w.host_queue);
}

int main(int argc, char **argv)
{
    static const setting settings[] = {
        {"all calls (PROCESS, SHM)", all_scenes, SW_WORKER_PROCESS, SW_LINK_SHM},
        {"all calls (PROCESS, TCP)", all_scenes, SW_WORKER_PROCESS, SW_LINK_TCP},
        {"all calls (THREAD, SHM)", all_scenes, SW_WORKER_THREAD, SW_LINK_SHM}};
    return run_settings(settings, argc, argv);
}
