/* Living beside the rest of a CUDA program: its graphs, streams, kernels and other GPUs. */
#include "allocators.cuh"

static void begin_capture(void *stream)
{
    const int global = 0; /* the default, and the mode that forbids the most */
    assert_driver("cuStreamBeginCapture_v2", stream, global);
}

static void *end_capture(void *stream)
{
    void *graph, *executable;
    assert_driver("cuStreamEndCapture", stream, &graph);
    assert_driver("cuGraphInstantiateWithFlags", &executable, graph, (uint64_t)0);
    assert_driver("cuGraphDestroy", graph);
    return executable;
}

static void replay(void *executable, void *stream)
{
    assert_driver("cuGraphLaunch", executable, stream);
    assert_driver("cuStreamSynchronize", stream);
}

/* ---- Graphs ------------------------------------------------------------------------------- */

/* Each replay swaps what the buffers hold then. The graph clears its own signal. */
static void replays_swap_new_data(const world &w, uint64_t seed)
{
    const size_t length = 200000;
    void *stream = stream_create();
    uint64_t *signal = (uint64_t *)w.pinned;
    begin_capture(stream);
    assert_ok(sw_stream_put(w.host_queue, stream, w.peer, w.their_gpu, w.gpu + HALF, 1000));
    assert_ok(sw_stream_put_signal(w.host_queue, stream, w.peer, sw_remote_at(w.their_gpu, 1000),
                                   w.gpu + HALF + 1000, length - 1000, w.their_pinned, 1, 0));
    assert_ok(sw_stream_signal_wait(w.host_queue, stream, w.peer, signal, SW_CMP_EQ, 1));
    assert_driver("cuMemsetD8Async", (uint64_t)signal, (unsigned char)0, sizeof *signal, stream);
    assert_driver("cuMemcpyAsync", (uint64_t)w.pinned + 8, (uint64_t)w.gpu, length, stream);
    void *graph = end_capture(stream);
    for (uint64_t round = seed; round < seed + 4; round++) {
        gpu_fill_pattern(w.gpu + HALF, length, 2 * round + w.rank);
        barrier(w.self);
        if (w.rank == round % 2)
            usleep(5000); /* so that the other has to wait */
        replay(graph, stream);
        assert_true(has_pattern(w.pinned + 8, length, 2 * round + 1 - w.rank));
    }
    assert_ok(sw_gpu_queue_check(w.host_queue));
    assert_driver("cuGraphExecDestroy", graph);
    stream_finish(stream);
    barrier(w.self);
}

static sw_status_t wait_in_vain(const world &w, void *stream)
{
    return sw_stream_signal_wait(w.host_queue, stream, w.peer, &w.notes[NOTE], SW_CMP_EQ, 99);
}

static void graphs_give_their_places_back(world w)
{
    open_queue(w, 50);
    void *stream = stream_create(), *graph;
    begin_capture(stream);
    for (int i = 0; i < SW_GRAPH_DEPTH; i++)
        assert_ok(wait_in_vain(w, stream));
    assert_fails(wait_in_vain(w, stream), SW_ERR_LIMIT, "destroy some");
    assert_driver("cuStreamEndCapture", stream, &graph);
    assert_driver("cuGraphDestroy", graph);

    /* The driver lets go of a graph on a thread of its own. */
    begin_capture(stream);
    for (int ms = 0; wait_in_vain(w, stream) != SW_OK; ms++, usleep(1000))
        assert_true(ms < PATIENCE_MS);
    graph = end_capture(stream);
    for (int round = 0; round < 2; round++) {
        replay(graph, stream);
        assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_TIMEOUT, "a stream waited 50 ms");
    }
    sw_gpu_queue_stop(w.host_queue);
    replay(graph, stream);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_CANCELED, "was stopped");
    sw_gpu_queue_destroy(w.host_queue);
    assert_driver("cuGraphExecDestroy", graph);
    stream_finish(stream);
}

static void stream_calls_are_replayed(rank_t *self)
{
    world w = make_world(self);
    replays_swap_new_data(w, 0);
    assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, w.their_gpu, nullptr));
    assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, w.their_pinned, nullptr));
    replays_swap_new_data(w, 10);
    if (w.rank == 0)
        graphs_give_their_places_back(w);
}

/* A process worker has the program's thread copy memory of the default pool. */
static void transfers_leave_a_capture_alone(rank_t *self)
{
    assert_ok(sw_gpu_select("0", nullptr));
    bool process = self->options->placement == SW_WORKER_PROCESS;
    uint8_t *bytes = allocate_by(process ? DEFAULT_POOL : PLAIN, BYTES);
    sw_remote_t theirs = share(self, register_memory(self, bytes, BYTES));
    gpu_fill_pattern(bytes + HALF, HALF, self->rank);
    void *stream = stream_create();
    begin_capture(stream);
    assert_driver("cuMemsetD8Async", (uint64_t)bytes, (unsigned char)0, (size_t)8, stream);
    barrier(self);
    sw_block_t halves[] = {{bytes + HALF, theirs, 4096},
                           {bytes + HALF + 4096, sw_remote_at(theirs, 4096), HALF - 4096}};
    assert_ok(sw_put_list(self->queue, self->other, halves, 2, {}, 0, 0, 0));
    finish(self->queue);
    sw_region_destroy(register_memory(self, bytes, 8));
    barrier(self);
    assert_driver("cuGraphExecDestroy", end_capture(stream));
    assert_true(gpu_has_pattern(bytes, HALF, 1 - self->rank));
    stream_finish(stream);
}

/* ---- Running kernels ---------------------------------------------------------------------- */

static bool is_allocated(const void *address)
{
    uint64_t base;
    size_t length;
    return driver("cuMemGetAddressRange_v2", &base, &length, (uint64_t)address) == 0;
}

/* The kernel ends only when the host says so, and then uses the memory that was destroyed. */
void destroying_never_waits_for_a_kernel(rank_t *self)
{
    world w = make_world(self);
    sw_region_t *doomed[] = {allocate(self, SW_MEMORY_GPU, 8), allocate(self, SW_MEMORY_PINNED, 8),
                             register_memory(self, allocate_by(PLAIN, CHUNK), 8)};
    uint64_t *gpu = (uint64_t *)sw_region_address(doomed[0]);
    uint64_t *pinned = (uint64_t *)sw_region_address(doomed[1]);
    sw_region_t *lent = allocate(self, SW_MEMORY_GPU, 8);
    sw_remote_t mapped[] = {share(self, lent), w.their_pinned};
    for (sw_remote_t place : mapped)
        assert_ok(sw_gpu_queue_map(w.host_queue, w.peer, place, nullptr));
    launch(
        1, KERNEL(unsigned) {
            sw_detail::store(&w.notes[STARTED], 1);
            REQUIRE(sw_dev_signal_wait(w.queue, SW_PEER_NONE, &w.notes[NOTE], SW_CMP_EQ, 1,
                                       on_gpu ? 3000 : PATIENCE_MS) == SW_OK);
            *gpu = *pinned + 1;
            REQUIRE(sw_detail::load(gpu) == 1);
        });
    await_note(w, STARTED);
    for (sw_region_t *region : doomed)
        sw_region_destroy(region);
    for (sw_remote_t place : mapped)
        sw_gpu_queue_unmap(w.host_queue, w.peer, place);
    sw_region_destroy(allocate(self, SW_MEMORY_GPU, 8));
    assert_int_equal(__atomic_load_n(&w.notes[FAILED_LINE], __ATOMIC_RELAXED), 0);
    assert_true(is_allocated(gpu));
    __atomic_store_n(&w.notes[NOTE], 1, __ATOMIC_RELEASE);
    join(w);

    /* The owner hears of the unmapping with no further call of the other's. */
    assert_ok(sw_region_revoke(lent));
    barrier(self);
    sw_region_destroy(lent);
    assert_false(is_allocated(gpu));
}

/* ---- Two GPUs ----------------------------------------------------------------------------- */

void another_gpu_reaches_any_memory(rank_t *self)
{
    assert_ok(sw_gpu_select("0", nullptr));
    uint8_t *targets[ALLOCATORS];
    for (int kind = 0; kind < ALLOCATORS; kind++)
        targets[kind] = allocate_by(kind, 2 * CHUNK) + CHUNK - 4096;
    assert_ok(sw_gpu_select("1", nullptr));
    world w = make_world(self);
    sw_peer_t own = sw_domain_peer(self->domain, self->rank);
    for (int kind = 0; kind < ALLOCATORS; kind++) {
        sw_remote_t place = region_start(register_memory(self, targets[kind], 8192));
        sw_path_t path;
        assert_ok(sw_gpu_queue_map(w.host_queue, own, place, &path));
        assert_int_equal(path, SW_PATH_DIRECT);
        gpu_fill_pattern(w.gpu, 8192, kind);
        void *stream = stream_create();
        assert_ok(sw_stream_put(w.host_queue, stream, own, place, w.gpu, 8000));
        stream_finish(stream);
        launch(
            1, KERNEL(unsigned) {
                REQUIRE(sw_dev_put(w.queue, own, sw_remote_at(place, 8000), w.gpu + 8000, 192) ==
                        SW_OK);
            });
        join(w);
        assert_true(gpu_has_pattern(targets[kind], 8192, kind));
    }
}

#ifdef __CUDACC__

/* ---- What only a real driver shows -------------------------------------------------------- */

/* Chunks come last, since for them the whole context is changed. */
void a_put_after_a_memset_sends_the_new_bytes(rank_t *self)
{
    assert_ok(sw_gpu_select("0", nullptr));
    buffer_t host = make_buffer(self, CHUNK, true, 0);
    for (int kind : {PLAIN, DEFAULT_POOL, CHUNKS}) {
        uint8_t *bytes = allocate_by(kind, CHUNK);
        register_memory(self, bytes, CHUNK);
        gpu_fill_pattern(bytes, CHUNK, 1);
        launch(
            1, KERNEL(unsigned) {
                for (uint64_t end = sw_detail::now_ns() + 100000000; sw_detail::now_ns() < end;) {
                }
            });
        assert_cuda(cudaMemset(bytes, 7 + kind, CHUNK));
        assert_ok(sw_put(self->queue, sw_domain_peer(self->domain, self->rank),
                         region_start(host.region), bytes, CHUNK, 0, 0));
        finish(self->queue);
        for (size_t at = 0; at < CHUNK; at++)
            assert_int_equal(host.bytes[at], 7 + kind);
    }
}

/* The stream's wait and a kernel behind it stand in the only hardware queue for kernels and writes.
 * After a copy, the wait would stand in the only one for copies. */
void one_hardware_queue_is_enough(rank_t *self)
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
    world w = make_world(self);
    cudaStream_t stream = (cudaStream_t)stream_create();
    fill_pattern(w.pinned, HALF, w.rank);
    for (uint64_t round = 0; round < 3; round++) { /* the first loads the kernel */
        size_t length = round == 2 ? 100001 : 0;
        if (round == 2)
            assert_cuda(cudaMemcpyAsync(w.gpu + HALF, w.pinned, HALF, cudaMemcpyDefault, stream));
        if (round > 0)
            assert_ok(sw_stream_signal_wait(w.host_queue, stream, w.peer, (uint64_t *)w.gpu,
                                            SW_CMP_EQ, round));
        launch(
            1, KERNEL(unsigned) { w.notes[NOTE] = *(uint64_t *)w.gpu; }, stream);
        barrier(self);
        assert_ok(sw_put_signal(self->queue, w.peer, sw_remote_at(w.their_gpu, 8), w.pinned, length,
                                round ? w.their_gpu : sw_remote_at(w.their_pinned, HALF), round, 0,
                                0));
        finish(self->queue);
        await_note(w, NOTE, round);
        join(w);
    }
    stream_finish(stream);
    assert_ok(sw_gpu_queue_check(w.host_queue));
    assert_true(gpu_has_pattern(w.gpu + 8, 100001, 1 - w.rank));
}

/* The program's own copy waits behind the put, in the only queue that copies out of the GPU have.
 */
static void a_copy_that_is_held_up_fails_by_name(rank_t *self)
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
    if (self->rank > 0)
        return;
    rank_t alone = *self;
    sw_worker_options_t options = *self->options;
    options.timeout_ms = 2000;
    assert_ok(sw_worker_create(&options, &alone.worker));
    world w = {};
    w.self = &alone;
    open_queue(w);
    sw_region_t *pinned = allocate(&alone, SW_MEMORY_PINNED, BYTES);
    uint8_t *gpu = (uint8_t *)sw_region_address(allocate(&alone, SW_MEMORY_GPU, BYTES));
    sw_peer_desc_t descs[2];
    sw_peer_t peers[2];
    for (int i = 0; i < 2; i++)
        assert_ok(sw_peer_create(alone.worker, nullptr, &peers[i], &descs[i]));
    for (int i = 0; i < 2; i++)
        assert_ok(sw_peer_connect(alone.worker, peers[i], &descs[1 - i]));

    void *stream = stream_create();
    uint64_t *go = (uint64_t *)sw_region_address(pinned) + HALF / 8 - 1;
    assert_ok(sw_stream_signal_wait(w.host_queue, stream, SW_PEER_NONE, go, SW_CMP_EQ, 1));
    assert_ok(sw_stream_put(w.host_queue, stream, peers[0], region_start(pinned), gpu, 1 << 20));
    assert_cuda(cudaMemcpyAsync(go + 1, gpu, HALF, cudaMemcpyDefault, (cudaStream_t)stream));
    __atomic_store_n(go, 1, __ATOMIC_RELEASE);
    stream_finish(stream);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_TIMEOUT, "CUDA_DEVICE_MAX_CONNECTIONS");
    sw_worker_destroy(alone.worker);
}

#endif

int main(int argc, char **argv)
{
    static const setting settings[] = {
        SETTING(stream_calls_are_replayed, PROCESS, SHM),
        SETTING(stream_calls_are_replayed, THREAD, TCP),
        SETTING(transfers_leave_a_capture_alone, PROCESS, SHM),
        SETTING(transfers_leave_a_capture_alone, THREAD, SHM),
        SETTING(transfers_leave_a_capture_alone, ADAPTIVE, TCP),
        SETTING(destroying_never_waits_for_a_kernel, PROCESS, SHM),
        SETTING(destroying_never_waits_for_a_kernel, ADAPTIVE, SHM),
        {"another_gpu_reaches_any_memory (PROCESS, SHM)", another_gpu_reaches_any_memory,
         SW_WORKER_PROCESS, SW_LINK_SHM, "1"},
#ifdef __CUDACC__
        SETTING(a_put_after_a_memset_sends_the_new_bytes, PROCESS, SHM),
        SETTING(one_hardware_queue_is_enough, THREAD, SHM),
        SETTING(a_copy_that_is_held_up_fails_by_name, THREAD, SHM),
#endif
    };
    return run_settings(settings, argc, argv);
}
