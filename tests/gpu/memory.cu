/* Memory from each of CUDA's allocators, at both ends of every kind of transfer. */
#include "allocators.cuh"

#include <malloc.h>

/* A slice that starts within one chunk and ends within another. */
enum : size_t { WHOLE = 3 * CHUNK, LEAD = 4096, LENGTH = WHOLE - 3 * LEAD, PART = LENGTH / 2 };

struct slice {
    uint8_t *bytes;
    sw_region_t *region;
    sw_remote_t theirs;
};

static std::vector<uint8_t> download(const void *gpu, size_t length)
{
    std::vector<uint8_t> bytes(length);
    copy(bytes.data(), gpu, length);
    return bytes;
}

static void clear(void *gpu, size_t length)
{
    copy(gpu, std::vector<uint8_t>(length).data(), length);
}

static void ranges_go_both_ways(rank_t *self, const slice &s)
{
    gpu_fill_pattern(s.bytes, PART, self->rank);
    assert_ok(sw_put(self->queue, self->other, sw_remote_at(s.theirs, PART), s.bytes, PART, 0, 0));
    finish(self->queue);
    barrier(self);
    assert_true(gpu_has_pattern(s.bytes + PART, PART, 1 - self->rank));
    clear(s.bytes, PART);
    assert_ok(sw_get(self->queue, self->other, sw_remote_at(s.theirs, PART), s.bytes, PART, 0, 0));
    finish(self->queue);
    assert_true(gpu_has_pattern(s.bytes, PART, self->rank));
    barrier(self);

    assert_ok(sw_recv(self->queue, self->other, 1, SW_TAG_EXACT, s.bytes + PART + 1, 999, 0, 0));
    assert_ok(sw_send(self->queue, self->other, 1, s.bytes, 999, 0, 0));
    finish(self->queue);
    finish(self->queue);
    assert_true(gpu_has_pattern(s.bytes + PART + 1, 999, 1 - self->rank));
}

/* Blocks of every alignment, in slots that are in another order at each end. */
static void lists_go_both_ways(rank_t *self, const slice &s, size_t slot)
{
    const size_t count = PART / slot;
    std::vector<sw_block_t> blocks(count);
    std::vector<uint8_t> sources[2], put(PART), got(PART);
    for (unsigned rank = 0; rank < 2; rank++) {
        sources[rank].resize(PART);
        fill_pattern(sources[rank].data(), PART, slot + rank);
    }
    for (size_t i = 0; i < count; i++) {
        size_t from = i * slot + i % 5 * 4;
        size_t to = (count - 1 - i) * slot + (i % 3 ? i % 5 * 4 : i % 17);
        size_t length = i % 7 ? slot - 16 - i % 23 : i % 16;
        blocks[i] = {s.bytes + from, sw_remote_at(s.theirs, PART + to), length};
        memcpy(&put[to], &sources[1 - self->rank][from], length);
        memcpy(&got[from], &sources[self->rank][from], length);
    }
    copy(s.bytes, sources[self->rank].data(), PART);
    clear(s.bytes + PART, PART);
    barrier(self);
    assert_ok(sw_put_list(self->queue, self->other, blocks.data(), count, {}, 0, 0, 0));
    finish(self->queue);
    barrier(self);
    assert_true(download(s.bytes + PART, PART) == put);
    clear(s.bytes, PART);
    assert_ok(sw_get_list(self->queue, self->other, blocks.data(), count, {}, 0, 0, 0));
    finish(self->queue);
    assert_true(download(s.bytes, PART) == got);
    barrier(self);
}

/* What was read ahead for the rest of a list must not be what a later get brings. */
static void a_bad_block_is_named(rank_t *self, const slice &s)
{
    const size_t count = 300, bad = 270, length = 4096;
    std::vector<sw_block_t> blocks(count);
    for (size_t i = 0; i < count; i++)
        blocks[i] = {s.bytes + i * length, sw_remote_at(s.theirs, PART + i * length), length};
    blocks[bad].remote.offset = LENGTH - 1;
    assert_ok(sw_put_list(self->queue, self->other, blocks.data(), count, {}, 0, 0, 0));
    finish_as(self->queue, SW_ERR_RANGE, "block 270");
    blocks[bad] = {nullptr, blocks[0].remote, length};
    assert_ok(sw_get_list(self->queue, self->other, blocks.data(), count, {}, 0, 0, 0));
    finish_as(self->queue, SW_ERR_INVALID, "block 270");
    barrier(self);
    gpu_fill_pattern(s.bytes + PART, length, 9);
    barrier(self);
    assert_ok(sw_get(self->queue, self->other, blocks[bad].remote, s.bytes, length, 0, 0));
    finish(self->queue);
    assert_true(gpu_has_pattern(s.bytes, length, 9));
    barrier(self);
}

/* Each thread writes its places twice, and the signal after them lies in the same memory. */
void kernels_and_streams_write(const world &w, const slice &s, uint64_t round)
{
    const unsigned threads = on_gpu ? 256 : 2, puts = 1024, stride = LENGTH / puts / 64 * 64;
    sw_remote_t theirs = s.theirs;
    launch(
        threads, KERNEL(unsigned thread) {
            for (uint64_t i = thread; i < puts; i += threads) {
                uint8_t data[41] = {};
                sw_remote_t place = sw_remote_at(theirs, 8 + i * stride + i % 2 * 3);
                REQUIRE(sw_dev_put(w.queue, w.peer, place, data, 1 + i % 41) == SW_OK);
                paint<SW_THREAD>(data, sizeof data, i + round);
                REQUIRE(sw_dev_put(w.queue, w.peer, place, data, 1 + i % 41) == SW_OK);
            }
            sw_detail::fence();
        });
    join(w);
    void *stream = stream_create();
    assert_ok(sw_stream_put_signal(w.host_queue, stream, w.peer, {}, nullptr, 0, theirs, round, 0));
    assert_ok(
        sw_stream_signal_wait(w.host_queue, stream, w.peer, (uint64_t *)s.bytes, SW_CMP_EQ, round));
    stream_finish(stream);
    assert_ok(sw_gpu_queue_check(w.host_queue));
    std::vector<uint8_t> landed = download(s.bytes, LENGTH);
    for (uint64_t i = 0; i < puts; i++)
        for (size_t at = 0; at <= i % 41; at++)
            assert_int_equal(landed[8 + i * stride + i % 2 * 3 + at], byte_of(i + round, at));
    barrier(w.self);
}

static void any_memory(rank_t *self)
{
    assert_ok(sw_gpu_select("0", nullptr));
    bool local = self->options->link == SW_LINK_SHM;
    slice slices[ALLOCATORS];
    for (int kind = 0; kind < ALLOCATORS; kind++) {
        if (self->rank == 0)
            fprintf(stderr, "memory: %s\n", allocator_names[kind]);
        slice &s = slices[kind];
        s.bytes = allocate_by(kind, WHOLE) + LEAD;
        if (kind == CHUNKS)
            assert_fails(sw_region_register(self->worker, s.bytes, WHOLE, nullptr, &s.region),
                         SW_ERR_RANGE, "side by side");
        s.region = register_memory(self, s.bytes, LENGTH);
        sw_region_destroy(register_memory(self, s.bytes + CHUNK, 8));
        s.theirs = share(self, s.region);

        uint64_t before = path_bytes(self->worker, "mapped");
        ranges_go_both_ways(self, s);
        lists_go_both_ways(self, s, kind == PLAIN ? 1024 : 16384);
        bool between_gpus =
            local && is_exportable(kind) && self->options->placement == SW_WORKER_PROCESS;
        assert_int_equal(path_bytes(self->worker, "mapped") - before > 2 * PART, between_gpus);
        a_bad_block_is_named(self, s);
    }

    if (self->options->placement != SW_WORKER_INLINE) {
        world w = make_world(self);
        for (int kind = 0; kind < ALLOCATORS; kind++) {
            if (self->rank == 0)
                fprintf(stderr, "kernels: %s\n", allocator_names[kind]);
            kernels_and_streams_write(w, slices[kind], 1);
            sw_path_t path;
            assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, slices[kind].theirs, &path));
            if ((path == SW_PATH_DIRECT) != (local && is_exportable(kind)))
                fail_msg("the path is %d: %s", path, sw_error());
            if (path == SW_PATH_DIRECT)
                kernels_and_streams_write(w, slices[kind], 2);
        }
        sw_gpu_queue_destroy(w.host_queue);
    }

    /* A worker that has the memory mapped must not write it once the region is gone. */
    barrier(self);
    sw_region_destroy(slices[CHUNKS].region);
    clear(slices[CHUNKS].bytes, PART);
    barrier(self);
    sw_block_t whole = {slices[PLAIN].bytes, slices[CHUNKS].theirs, PART};
    assert_ok(sw_put_list(self->queue, self->other, &whole, 1, {}, 0, 0, 0));
    finish_as(self->queue, SW_ERR_KEY, "stale");
    barrier(self);
    assert_true(download(slices[CHUNKS].bytes, PART) == std::vector<uint8_t>(PART));
    assert_ok(sw_region_revoke(slices[PLAIN].region));
}

/* Longer than all the buffers that read ahead and write late, and each worker serves two lists at
 * once. */
static void long_lists(rank_t *self)
{
    const size_t block = 2048, count = 10000, bytes = block * count;
    sw_region_t *regions[] = {allocate(self, SW_MEMORY_GPU, bytes),
                              allocate(self, SW_MEMORY_GPU, bytes),
                              allocate(self, SW_MEMORY_GPU, bytes)};
    auto at = [&](int i) { return (uint8_t *)sw_region_address(regions[i]); };
    sw_remote_t theirs[] = {share(self, regions[0]), share(self, regions[1])};
    gpu_fill_pattern(at(0), bytes, self->rank);
    std::vector<sw_block_t> puts(count), gets(count);
    for (size_t i = 0; i < count; i++) {
        size_t offset = i * 7919 % count * block;
        puts[i] = {at(0) + offset, sw_remote_at(theirs[1], offset), block};
        gets[i] = {at(2) + offset, sw_remote_at(theirs[0], offset), block};
    }
    barrier(self);
    for (unsigned turn = 0; turn < 2; turn++)
        assert_ok(turn == self->rank
                      ? sw_put_list(self->queue, self->other, puts.data(), count, {}, 0, 0, 0)
                      : sw_get_list(self->queue, self->other, gets.data(), count, {}, 0, 0, 0));
    finish(self->queue);
    finish(self->queue);
    barrier(self);
    assert_true(gpu_has_pattern(at(1), bytes, 1 - self->rank));
    assert_true(gpu_has_pattern(at(2), bytes, 1 - self->rank));
}

/* The message has no receive at first, and the list must not read its target ahead of it. */
static void a_list_follows_a_strict_message(rank_t *self)
{
    const size_t length = 300000, block = 4096;
    sw_peer_options_t strict = {sizeof strict, nullptr, SW_PEER_STRICT};
    sw_peer_t peer;
    sw_peer_desc_t mine, descs[2];
    assert_ok(sw_peer_create(self->worker, &strict, &peer, &mine));
    assert_ok(sw_domain_exchange(self->domain, &mine, descs, sizeof mine));
    assert_ok(sw_peer_connect(self->worker, peer, &descs[1 - self->rank]));
    sw_region_t *region = allocate(self, SW_MEMORY_GPU, length);
    sw_remote_t theirs = share(self, region);
    std::vector<uint8_t> sent(length), got(2 * block);
    fill_pattern(sent.data(), length, 1);
    sw_block_t blocks[] = {{&got[0], theirs, block},
                           {&got[block], sw_remote_at(theirs, block), block}};
    if (self->rank == 0) {
        assert_ok(sw_send(self->queue, peer, 1, sent.data(), length, 0, 0));
        assert_ok(sw_get_list(self->queue, peer, blocks, 2, {}, 0, 0, 0));
        finish(self->queue);
        finish(self->queue);
        assert_memory_equal(got.data(), sent.data(), got.size());
    } else {
        usleep(50000);
        assert_ok(
            sw_recv(self->queue, peer, 1, SW_TAG_EXACT, sw_region_address(region), length, 0, 0));
        finish(self->queue);
    }
}

/* The writer's worker copies a list into this memory itself, and is in the middle of that. */
static void no_peer_writes_after_a_worker_is_destroyed(rank_t *self)
{
    const size_t length = 32 << 20;
    sw_worker_t *worker = self->worker;
    if (self->rank == 1)
        assert_ok(sw_worker_create(self->options, &worker));
    sw_peer_desc_t ours, descs[2];
    sw_peer_t peer;
    assert_ok(sw_peer_create(worker, nullptr, &peer, &ours));
    assert_ok(sw_domain_exchange(self->domain, &ours, descs, sizeof ours));
    assert_ok(sw_peer_connect(worker, peer, &descs[1 - self->rank]));
    assert_ok(sw_gpu_select("0", nullptr));
    uint8_t *bytes = (uint8_t *)device_malloc(length);
    copy(bytes, std::vector<uint8_t>(length, self->rank == 0).data(), length);
    sw_region_t *region;
    assert_ok(sw_region_register(worker, bytes, length, nullptr, &region));
    sw_remote_t theirs = share(self, region);

    if (self->rank == 0) {
        sw_block_t block = {bytes, theirs, length};
        assert_ok(sw_put_list(self->queue, peer, &block, 1, {}, 0, 0, 0));
        sw_completion_t either_way;
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &either_way));
        barrier(self);
        assert_true(path_bytes(worker, "mapped") > 0);
        return;
    }
    while (!download(bytes, 1)[0] && !download(bytes + length - 1, 1)[0])
        usleep(100);
    sw_worker_destroy(worker);
    clear(bytes, 4096);
    clear(bytes + length - 4096, 4096);
    barrier(self);
    assert_int_equal(download(bytes, 1)[0] | download(bytes + length - 1, 1)[0], 0);
}

int main(int argc, char **argv)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* or most of the time goes to page faults */
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    static const setting settings[] = {
        SETTING(any_memory, PROCESS, SHM),
        SETTING(any_memory, ADAPTIVE, TCP),
        SETTING(long_lists, PROCESS, TCP),
        SETTING(a_list_follows_a_strict_message, THREAD, SHM),
        SETTING(no_peer_writes_after_a_worker_is_destroyed, PROCESS, SHM),
#ifdef __CUDACC__
        SETTING(any_memory, PROCESS, TCP),
        SETTING(any_memory, THREAD, SHM),
        SETTING(any_memory, INLINE, SHM),
        SETTING(long_lists, PROCESS, SHM),
#endif
    };
    return run_settings(settings, argc, argv);
}
