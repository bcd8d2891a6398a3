/* Every way in which a kernel could be left waiting. */
#include "rig.cuh"

#include <signal.h>

static pid_t worker_pid(const rank_t *self)
{
    sw_worker_info_t info = {};
    info.size = sizeof info;
    assert_ok(sw_worker_query(self->worker, &info));
    return (pid_t)info.pid;
}

/* A thread in each kind of wait, none with a deadline, which must all end with `status`. */
void launch_waiters(const world &w, sw_peer_t from, sw_status_t status)
{
    w.notes[STARTED] = 0;
    launch(
        3, KERNEL(unsigned thread) {
            sw_dev_ticket_t ticket;
            sw_completion_t done;
            sw_status_t got = SW_OK;
            if (thread == 0) {
                got = sw_dev_signal_wait(w.queue, from, (uint64_t *)w.gpu, SW_CMP_EQ, 99, -1);
            } else if (thread == 1) {
                got = sw_dev_recv(w.queue, from, 99, SW_TAG_EXACT, nullptr, 0, &ticket);
                sw_detail::store(&w.notes[STARTED], 1);
                if (got == SW_OK && (got = sw_dev_wait(w.queue, ticket, &done, -1)) == SW_OK)
                    got = done.status;
            } else {
                while (got == SW_OK &&
                       (got = sw_dev_put_value(w.queue, from, w.their_pinned, 1)) == SW_OK)
                    got = sw_dev_flush(w.queue);
            }
            REQUIRE(got == status);
        });
    await_note(w, STARTED);
}

void deadlines_end_waits(world w)
{
    open_queue(w, 50);
    launch(
        1, KERNEL(unsigned) {
            const uint64_t *word = (uint64_t *)w.gpu;
            REQUIRE(sw_dev_signal_wait(w.queue, w.peer, word, SW_CMP_GE, 1, 0) == SW_ERR_TIMEOUT);
            REQUIRE(sw_dev_signal_wait(w.queue, w.peer, word, SW_CMP_GE, 1) == SW_ERR_TIMEOUT);
            REQUIRE(sw_dev_signal_wait(w.queue, 12345, word, SW_CMP_GE, 1, -1) == SW_ERR_INVALID);
            REQUIRE(sw_dev_status(w.queue) == SW_OK);
        });
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_INVALID, "12345");
    void *stream = stream_create();
    assert_ok(sw_stream_signal_wait(w.host_queue, stream, w.peer, (uint64_t *)w.gpu, SW_CMP_GE, 1));
    stream_finish(stream);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_TIMEOUT, "a stream waited 50 ms");

    /* A stopped worker leaves the ring full. */
    assert_int_equal(kill(worker_pid(w.self), SIGSTOP), 0);
    launch(
        on_gpu ? 1024 : 2, KERNEL(unsigned) {
            sw_status_t status = SW_OK;
            while (status == SW_OK)
                status = sw_dev_put_value(w.queue, w.peer, w.their_pinned, 1);
            REQUIRE(status == SW_ERR_TIMEOUT);
        });
    await_kernels();
    assert_int_equal(kill(worker_pid(w.self), SIGCONT), 0);
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_TIMEOUT, "stopped it");
    sw_gpu_queue_destroy(w.host_queue);
}

void the_host_stops_kernels_and_streams(world w)
{
    open_queue(w);
    void *stream = stream_create();
    launch_waiters(w, w.peer, SW_ERR_CANCELED);
    assert_ok(sw_stream_signal_wait(w.host_queue, stream, w.peer, (uint64_t *)w.gpu, SW_CMP_GE, 1));
    sw_gpu_queue_stop(w.host_queue);
    stream_finish(stream);
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), SW_ERR_CANCELED, "was stopped");
    sw_gpu_queue_destroy(w.host_queue);

    open_queue(w);
    launch_waiters(w, w.peer, SW_ERR_CANCELED);
    sw_gpu_queue_destroy(w.host_queue);
    await_kernels();
    assert_int_equal(w.notes[FAILED_LINE], 0);
}

/* The kernel cannot end without the worker, and the host cannot go on without the kernel. */
void traffic_goes_on_while_the_host_is_stuck_in_cuda(const world &w)
{
    void *doomed = device_malloc(1 << 20), *stream = stream_create();
    sw_peer_t self = sw_domain_peer(w.self->domain, w.rank);
    sw_remote_t own = region_start(w.gpu_region);
#ifdef __CUDACC__
    void *doomed_host;
    assert_cuda(cudaMallocHost(&doomed_host, 1 << 20));
#endif
    for (int call = 0; call < (on_gpu ? 3 : 1); call++) {
        launch(
            1, KERNEL(unsigned) {
                for (uint64_t end = sw_detail::now_ns() + 50000000; sw_detail::now_ns() < end;) {
                    REQUIRE(sw_dev_put(w.queue, self, sw_remote_at(own, HALF), w.gpu, 1 << 17) ==
                            SW_OK);
                    REQUIRE(sw_dev_flush(w.queue) == SW_OK);
                }
            });
        if (call == 0)
            device_free(doomed);
        if (call == 1) /* a kernel that is not loaded yet */
            launch(
                1, KERNEL(unsigned) { w.notes[NOTE] = 0; }, stream);
#ifdef __CUDACC__
        if (call == 2)
            assert_cuda(cudaFreeHost(doomed_host));
#endif
        join(w);
    }
    stream_finish(stream);
}

static void waits_end(rank_t *self)
{
    world w = make_world(self);
    if (w.rank == 0) {
        deadlines_end_waits(w);
        the_host_stops_kernels_and_streams(w);
        traffic_goes_on_while_the_host_is_stuck_in_cuda(w);
    }
}

struct news {
    sw_dev_queue_t *queue;
    sw_peer_t peer;
    sw_remote_t mapped, unmapped;
};

/* All of it happens while a kernel spins on the default stream, which it then puts to use. */
void things_are_added_while_a_kernel_runs(rank_t *self)
{
    world w = make_world(self);
    news *added = (news *)w.pinned;
    bool local = self->options->link == SW_LINK_SHM;
    launch(
        1, KERNEL(unsigned) {
            sw_detail::store(&w.notes[STARTED], 1);
            REQUIRE(sw_dev_signal_wait(w.queue, SW_PEER_NONE, &w.notes[NOTE], SW_CMP_EQ, 1) ==
                    SW_OK);
            news n = *added;
            REQUIRE((sw_dev_path(w.queue, n.peer, n.mapped) == SW_PATH_DIRECT) == local);
            REQUIRE(sw_dev_put_value(w.queue, n.peer, n.mapped, 10ull + w.rank) == SW_OK);
            REQUIRE(sw_dev_put_value(n.queue, n.peer, n.unmapped, 20ull + w.rank) == SW_OK);
            REQUIRE(sw_dev_flush(w.queue) == SW_OK && sw_dev_flush(n.queue) == SW_OK);
        });
    await_note(w, STARTED);

    world second = w;
    open_queue(second);
    sw_peer_desc_t mine, descs[2];
    assert_ok(sw_peer_create(self->worker, nullptr, &added->peer, &mine));
    assert_ok(sw_domain_exchange(self->domain, &mine, descs, sizeof mine));
    assert_ok(sw_peer_connect(self->worker, added->peer, &descs[1 - w.rank]));
    sw_region_t *regions[] = {allocate(self, SW_MEMORY_GPU, 8),
                              allocate(self, SW_MEMORY_PINNED, 8)};
    added->queue = second.queue;
    added->mapped = share(self, regions[0]);
    added->unmapped = share(self, regions[1]);
    assert_ok(sw_gpu_queue_map(w.host_queue, added->peer, added->mapped, nullptr));
    __atomic_store_n(&w.notes[NOTE], 1, __ATOMIC_RELEASE);
    join(w);
    barrier(self);
    for (unsigned i = 0; i < 2; i++) {
        uint64_t word;
        copy(&word, sw_region_address(regions[i]), sizeof word);
        assert_int_equal(word, 10 * (i + 1) + 1 - w.rank);
    }

    /* Rank 0 marks that it is about to unmap, and rank 1's revocation must wait for that. */
    if (w.rank == 0) {
        usleep(100000);
        assert_ok(sw_put(self->queue, w.peer, sw_remote_at(w.their_pinned, HALF), "x", 1, 0, 0));
        finish(self->queue);
        sw_gpu_queue_unmap(w.host_queue, added->peer, added->mapped);
    } else {
        assert_ok(sw_region_revoke(regions[0]));
        assert_true(!local || w.pinned[HALF] == 'x');
    }
    barrier(self);
    if (w.rank == 0 && local)
        assert_fails(sw_gpu_queue_map(w.host_queue, added->peer, added->mapped, nullptr),
                     SW_ERR_KEY, "did not lend");
}

static void end_worker(const rank_t *self)
{
    if (self->options->placement == SW_WORKER_PROCESS)
        assert_int_equal(kill(worker_pid(self), SIGKILL), 0);
    else
        end_engine(self->queue);
}

/* To rank 1 that is its worker, and to rank 0 its peer. */
static void a_death_ends_every_wait(rank_t *self)
{
    world w = make_world(self);
    sw_status_t status = w.rank == 0 ? SW_ERR_PEER_LOST : SW_ERR_WORKER_LOST;
    void *stream = stream_create();
    launch_waiters(w, w.peer, status);
    assert_ok(
        sw_stream_signal_wait(w.host_queue, stream, w.peer, (uint64_t *)w.pinned, SW_CMP_EQ, 99));
    barrier(self);
    if (w.rank == 1)
        end_worker(self);
    stream_finish(stream);
    join(w);
    assert_fails(sw_gpu_queue_check(w.host_queue), status, w.rank == 0 ? "rank 1" : "worker");
    self->domain = nullptr;
}

/* Freeing the worker's own GPU buffers would wait for a kernel that has nothing to do with it. */
void a_death_waits_for_no_other_kernel(rank_t *self)
{
    world w = make_world(self);
    rank_t other = *self;
    assert_ok(sw_worker_create(self->options, &other.worker));
    assert_ok(sw_queue_create(other.worker, nullptr, &other.queue));
    sw_region_t *region = allocate(&other, SW_MEMORY_GPU, 8);
    launch(
        1, KERNEL(unsigned) {
            sw_detail::store(&w.notes[STARTED], 1);
            REQUIRE(sw_dev_signal_wait(w.queue, SW_PEER_NONE, &w.notes[NOTE], SW_CMP_EQ, 1,
                                       on_gpu ? 10000 : PATIENCE_MS) == SW_OK);
        });
    await_note(w, STARTED);
    end_worker(&other);
    sw_completion_t done;
    assert_int_equal(sw_wait(other.queue, PATIENCE_MS, &done), SW_ERR_WORKER_LOST);
    sw_region_destroy(region);
    __atomic_store_n(&w.notes[NOTE], 1, __ATOMIC_RELEASE);
    join(w);
    sw_worker_destroy(other.worker);
}

void destroying_the_worker_ends_its_kernels(rank_t *self)
{
    rank_t other = *self;
    assert_ok(sw_worker_create(self->options, &other.worker));
    world w = {};
    w.self = &other;
    w.notes = (uint64_t *)sw_region_address(allocate(self, SW_MEMORY_PINNED, NOTES * 8));
    w.gpu = (uint8_t *)sw_region_address(allocate(&other, SW_MEMORY_GPU, 8));
    open_queue(w);
    launch(
        1, KERNEL(unsigned) {
            sw_detail::store(&w.notes[STARTED], 1);
            REQUIRE(sw_dev_signal_wait(w.queue, SW_PEER_NONE, (uint64_t *)w.gpu, SW_CMP_NE, 0,
                                       -1) == SW_ERR_WORKER_LOST);
        });
    await_note(w, STARTED);
    sw_worker_destroy(other.worker);
    await_kernels();
    assert_int_equal(w.notes[FAILED_LINE], 0);
}

static void bad_requests_are_named(rank_t *self)
{
    sw_gpu_info_t info = {sizeof info, -1, "", ""};
    assert_ok(sw_gpu_select("0", &info));
    assert_ok(sw_gpu_select(std::string(info.pci).c_str(), &info));
    assert_int_equal(info.index, 0);
    assert_fails(sw_gpu_select("63", nullptr), SW_ERR_NOT_FOUND, "no GPU 63");
    assert_fails(sw_gpu_select("ffff:ff:1f.7", nullptr), SW_ERR_NOT_FOUND, "ffff:ff:1f.7");
    assert_fails(sw_gpu_select("first", nullptr), SW_ERR_INVALID, "first");

    sw_region_t *region;
    sw_region_options_t huge = {sizeof huge, 0, SW_MEMORY_GPU, info.pci};
    assert_fails(sw_region_alloc(self->worker, 1ull << 45, &huge, &region), SW_ERR_NO_MEMORY,
                 "GPU memory");
    sw_gpu_queue_t *queue;
    assert_fails(sw_gpu_queue_create(self->worker, nullptr, &queue), SW_ERR_UNSUPPORTED,
                 "process or thread worker");
}

int main(int argc, char **argv)
{
    static const setting settings[] = {
        SETTING(waits_end, PROCESS, SHM),
        SETTING(things_are_added_while_a_kernel_runs, PROCESS, SHM),
        SETTING(things_are_added_while_a_kernel_runs, THREAD, TCP),
        SETTING(a_death_ends_every_wait, PROCESS, SHM),
        SETTING(a_death_ends_every_wait, PROCESS, TCP),
        SETTING(a_death_ends_every_wait, THREAD, SHM),
        SETTING(a_death_ends_every_wait, ADAPTIVE, SHM),
        SETTING(a_death_waits_for_no_other_kernel, PROCESS, SHM),
        SETTING(a_death_waits_for_no_other_kernel, THREAD, SHM),
        SETTING(a_death_waits_for_no_other_kernel, ADAPTIVE, SHM),
        SETTING(destroying_the_worker_ends_its_kernels, PROCESS, SHM),
        SETTING(destroying_the_worker_ends_its_kernels, THREAD, SHM),
        SETTING(bad_requests_are_named, INLINE, SHM)};
    return run_settings(settings, argc, argv);
}
