/* GPUNetIO: a server and a client context in one process, whose kernels talk to each other. */
#include "gpu/rig.cuh"
#include "kit.h"

#include <doca_buf_array.h>
#include <doca_gpunetio_dev_rdma.cuh>

enum { SLOTS = 8, ELEMENT = 1024, ELEMENTS = 4, ROUNDS = 3 * SLOTS };

struct side {
    doca_rdma *rdma;
    doca_gpu_dev_rdma *handle;
    uint8_t *bytes;
    doca_gpu_buf_arr *mine, *theirs;
};

struct scene {
    doca_dev *dev;
    doca_gpu *gpu;
    side server, client;
    uint64_t *notes;
    doca_rdma_connection *connection; /* the client's latest */
};

static std::vector<doca_mmap *> maps;
static std::vector<doca_buf_arr *> arrays;

static void *gpu_alloc(scene &w, size_t size, size_t alignment, doca_gpu_mem_type type)
{
    void *on_device, *on_host;
    OK(doca_gpu_mem_alloc(w.gpu, size, alignment, type, &on_device, &on_host));
    assert_true(!alignment || (uintptr_t)on_device % alignment == 0);
    return on_device;
}

static doca_gpu_buf_arr *cut(scene &w, doca_mmap *map)
{
    doca_buf_arr *array;
    doca_gpu_buf_arr *handle;
    OK(doca_buf_arr_create(ELEMENTS, &array));
    OK(doca_buf_arr_set_params(array, map, ELEMENT, 1));
    GIVES(doca_buf_arr_start(array), BAD_STATE);
    OK(doca_buf_arr_set_target_gpu(array, w.gpu));
    GIVES(doca_buf_arr_start(array), NO_MEMORY);
    OK(doca_buf_arr_set_params(array, map, ELEMENT, 0));
    GIVES(doca_buf_arr_get_gpu_handle(array, &handle), BAD_STATE);
    OK(doca_buf_arr_start(array));
    OK(doca_buf_arr_get_gpu_handle(array, &handle));
    maps.push_back(map);
    arrays.push_back(array);
    return handle;
}

/* Fresh memory on both sides, and one more connection. */
static void connect(scene &w, doca_gpu_mem_type type)
{
    side *sides[] = {&w.server, &w.client};
    doca_rdma_connection *connections[2];
    const void *descs[2];
    size_t lengths[2];
    for (int i = 0; i < 2; i++) {
        sides[i]->bytes = (uint8_t *)gpu_alloc(w, ELEMENTS * ELEMENT, i ? 0 : 65536, type);
        doca_mmap *map = make_map(w.dev, sides[i]->bytes, ELEMENTS * ELEMENT, REMOTE_ALL);
        sides[i]->mine = cut(w, map);
        sides[!i]->theirs = cut(w, import_map(w.dev, map));
        OK(doca_rdma_export(sides[i]->rdma, &descs[i], &lengths[i], &connections[i]));
    }
    for (int i = 0; i < 2; i++)
        OK(doca_rdma_connect(sides[i]->rdma, descs[!i], lengths[!i], connections[i]));
    w.connection = connections[1];
}

static scene open_scene(uint32_t slots = SLOTS)
{
    scene w = {};
    sw_gpu_info_t info = {};
    info.size = sizeof info;
    assert_ok(sw_gpu_select(nullptr, &info));
    w.dev = open_device();
    OK(doca_gpu_create(info.pci, &w.gpu));
    for (side *s : {&w.server, &w.client}) {
        OK(doca_rdma_create(w.dev, &s->rdma));
        OK(doca_rdma_set_permissions(s->rdma, REMOTE_ALL));
        OK(doca_rdma_set_max_num_connections(s->rdma, 2));
        OK(doca_rdma_set_send_queue_size(s->rdma, slots));
        OK(doca_rdma_set_recv_queue_size(s->rdma, slots));
        OK(doca_ctx_set_datapath_on_gpu(doca_rdma_as_ctx(s->rdma), w.gpu));
        OK(doca_ctx_start(doca_rdma_as_ctx(s->rdma)));
        OK(doca_rdma_get_gpu_handle(s->rdma, &s->handle));
    }
    w.notes = (uint64_t *)gpu_alloc(w, NOTES * 8, 0, DOCA_GPU_MEM_TYPE_GPU_CPU);
    return w;
}

/* In the order that programs use: the arrays outlive their maps, and the memory is never freed. */
static void close_scene(scene &w)
{
    await_kernels();
    assert_int_equal(w.notes[FAILED_LINE], 0);
    for (doca_mmap *map : maps)
        OK(doca_mmap_destroy(map));
    for (doca_buf_arr *array : arrays)
        OK(doca_buf_arr_destroy(array));
    maps.clear();
    arrays.clear();
    for (side *s : {&w.server, &w.client}) {
        OK(doca_ctx_stop(doca_rdma_as_ctx(s->rdma)));
        OK(doca_rdma_destroy(s->rdma));
    }
    OK(doca_dev_close(w.dev));
    OK(doca_gpu_destroy(w.gpu));
}

#define DOES(call) REQUIRE((call) == DOCA_SUCCESS)

SW_DEVICE doca_gpu_buf *element(const doca_gpu_buf_arr *array, uint64_t index)
{
    doca_gpu_buf *buf = nullptr;
    doca_gpu_dev_buf_get_buf(array, index, &buf);
    return buf;
}

SW_DEVICE bool becomes(const scene &w, uint8_t &byte, uint8_t value)
{
    for (uint64_t end = sw_detail::now_ns() + PATIENCE_MS * 1000000ull;
         DOCA_GPUNETIO_VOLATILE(byte) != value; sw_detail::nap())
        if (sw_detail::now_ns() > end || DOCA_GPUNETIO_VOLATILE(w.notes[FAILED_LINE]))
            return false;
    return true;
}

/* Never waits for its own writes, and mixes strong posts with weak ones. */
SW_DEVICE void serve(const scene &w, uint32_t connection)
{
    doca_gpu_dev_rdma *rdma = w.server.handle;
    doca_gpu_dev_rdma_r *receives;
    DOES(doca_gpu_dev_rdma_get_recv(rdma, &receives));
    doca_gpu_buf *flags = element(w.server.theirs, 3);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        DOES(doca_gpu_dev_rdma_recv_strong(receives, nullptr, 0, 0, 0));
        DOES(doca_gpu_dev_rdma_recv_strong(receives, element(w.server.mine, 1), 600, 8, 0));
        DOES(doca_gpu_dev_rdma_recv_commit_strong(receives));
        uint32_t count, immediates[2], connections[2];
        DOES(doca_gpu_dev_rdma_recv_wait_all(receives, DOCA_GPU_RDMA_RECV_WAIT_FLAG_NB, &count,
                                             nullptr));
        REQUIRE(count == 0);

        uint32_t position, mask;
        DOES(doca_gpu_dev_rdma_get_info(rdma, connection, &position, &mask));
        REQUIRE(position == round % SLOTS && mask == SLOTS - 1);
        uint8_t flag = (uint8_t)(round + 1);
        if (round % 2 == 0) {
            DOES(doca_gpu_dev_rdma_write_inline_strong(rdma, connection, flags, 0, &flag, 1, 0,
                                                       DOCA_GPU_RDMA_WRITE_FLAG_NONE));
            flag = 0;
            DOES(doca_gpu_dev_rdma_commit_strong(rdma, connection));
        } else {
            DOES(doca_gpu_dev_rdma_write_inline_weak(rdma, connection, flags, 0, &flag, 1, 0,
                                                     DOCA_GPU_RDMA_WRITE_FLAG_NONE, round));
            DOES(doca_gpu_dev_rdma_commit_weak(rdma, connection, 1));
        }
        DOES(doca_gpu_dev_rdma_recv_wait_all(receives, DOCA_GPU_RDMA_RECV_WAIT_FLAG_B, &count,
                                             immediates, connections));
        REQUIRE(count == 2 && immediates[0] == round && immediates[1] == ~round);
        REQUIRE(connections[0] == connection && connections[1] == connection);
        REQUIRE(painted<SW_THREAD>(w.server.bytes + 16, 500, round));
        REQUIRE(painted<SW_THREAD>(w.server.bytes + ELEMENT + 8, 500, round));
    }
}

SW_DEVICE void call(const scene &w, uint32_t connection)
{
    doca_gpu_dev_rdma *rdma = w.client.handle;
    doca_gpu_buf *data = element(w.client.mine, 0);
    uintptr_t address;
    DOES(doca_gpu_dev_buf_get_addr(data, &address));
    for (uint32_t round = 0; round < ROUNDS; round++) {
        REQUIRE(becomes(w, w.client.bytes[3 * ELEMENT], (uint8_t)(round + 1)));
        paint<SW_THREAD>((uint8_t *)address + 4, 500, round);
        DOES(doca_gpu_dev_rdma_write_strong(rdma, connection, element(w.client.theirs, 0), 16, data,
                                            4, 500, round, DOCA_GPU_RDMA_WRITE_FLAG_IMM));
        DOES(doca_gpu_dev_rdma_send_strong(rdma, connection, data, 4, 500, ~round,
                                           DOCA_GPU_RDMA_SEND_FLAG_IMM));
        DOES(doca_gpu_dev_rdma_commit_strong(rdma, connection));
    }
    DOES(doca_gpu_dev_rdma_read_strong(rdma, connection, element(w.client.theirs, 0), 16,
                                       element(w.client.mine, 2), 0, 500, 0));
    DOES(doca_gpu_dev_rdma_commit_strong(rdma, connection));
    uint32_t commits;
    DOES(doca_gpu_dev_rdma_wait_all(rdma, &commits));
    REQUIRE(commits == ROUNDS + 1 &&
            painted<SW_THREAD>(w.client.bytes + 2 * ELEMENT, 500, ROUNDS - 1));
}

/* The second connection is set up while a kernel spins on the default stream, and that kernel
 * then uses it. */
static void connections_serve_running_kernels(void)
{
    scene w = open_scene();
    scene *later = (scene *)gpu_alloc(w, sizeof w, 0, DOCA_GPU_MEM_TYPE_CPU_GPU);
    uint8_t *ready = (uint8_t *)&w.notes[NOTE];
    connect(w, DOCA_GPU_MEM_TYPE_GPU_CPU);
    launch<SW_BLOCK>(
        2, KERNEL(unsigned group) {
            if (sw_detail::group_rank<SW_BLOCK>() != 0)
                return;
            group ? call(w, 0) : serve(w, 0);
            REQUIRE(becomes(w, *ready, 1));
            sw_detail::fence();
            group ? call(*later, 1) : serve(*later, 1);
        });
    connect(w, DOCA_GPU_MEM_TYPE_GPU);
    *later = w;
    __atomic_store_n(ready, 1, __ATOMIC_RELEASE);
    close_scene(w);
}

static void threads_post_and_only_commits_run(void)
{
    scene w = open_scene();
    connect(w, DOCA_GPU_MEM_TYPE_GPU_CPU);
    doca_gpu_dev_rdma *rdma = w.client.handle;
    launch(
        SLOTS, KERNEL(unsigned thread) {
            uint8_t byte = (uint8_t)(thread + 1);
            DOES(doca_gpu_dev_rdma_write_inline_strong(rdma, 0, element(w.client.theirs, 0), thread,
                                                       &byte, 1, 0, DOCA_GPU_RDMA_WRITE_FLAG_NONE));
        });
    await_kernels();
    assert_int_equal(*(uint64_t *)w.server.bytes, 0);
    launch(
        1, KERNEL(unsigned) {
            doca_gpu_buf *mine = element(w.client.mine, 0), *theirs = element(w.client.theirs, 0);
            auto none = DOCA_GPU_RDMA_WRITE_FLAG_NONE;
            REQUIRE(!element(w.client.mine, ELEMENTS));
            REQUIRE(doca_gpu_dev_rdma_write_strong(rdma, 0, theirs, 0, mine, 0, 1, 0, none) ==
                    DOCA_ERROR_FULL);
            DOES(doca_gpu_dev_rdma_commit_strong(rdma, 0));
            REQUIRE(doca_gpu_dev_rdma_write_strong(rdma, 0, theirs, 1, mine, 0, ELEMENTS * ELEMENT,
                                                   0, none) == DOCA_ERROR_INVALID_VALUE);
            REQUIRE(doca_gpu_dev_rdma_write_strong(rdma, 0, mine, 0, mine, 0, 1, 0, none) ==
                    DOCA_ERROR_INVALID_VALUE);
            REQUIRE(doca_gpu_dev_rdma_write_strong(rdma, 1, theirs, 0, mine, 0, 1, 0, none) ==
                    DOCA_ERROR_NOT_CONNECTED);
        });
    await_kernels();
    launch<SW_BLOCK>(
        2, KERNEL(unsigned group) {
            uint32_t commits;
            if (sw_detail::group_rank<SW_BLOCK>() != 0)
                return;
            DOES(doca_gpu_dev_rdma_wait_all(rdma, &commits));
            w.notes[NOTE + group] = commits;
        });
    await_kernels();
    assert_int_equal(w.notes[NOTE] + w.notes[NOTE + 1], 1);
    assert_int_equal(*(uint64_t *)w.server.bytes, 0x0807060504030201);
    close_scene(w);
}

static void a_receive_ends_with_the_last_peer(void)
{
    scene w = open_scene();
    connect(w, DOCA_GPU_MEM_TYPE_GPU_CPU);
    launch(
        1, KERNEL(unsigned) {
            doca_gpu_dev_rdma_r *receives;
            uint32_t count;
            DOES(doca_gpu_dev_rdma_get_recv(w.server.handle, &receives));
            DOES(doca_gpu_dev_rdma_recv_weak(receives, element(w.server.mine, 0), 44, 0, 0, 0));
            DOES(doca_gpu_dev_rdma_recv_weak(receives, nullptr, 0, 0, 0, 1));
            DOES(doca_gpu_dev_rdma_recv_commit_weak(receives, 2));
            uint8_t text[44] = {9};
            DOES(doca_gpu_dev_rdma_send_inline_strong(w.client.handle, 0, text, 44, 0,
                                                      DOCA_GPU_RDMA_SEND_FLAG_NONE));
            DOES(doca_gpu_dev_rdma_commit_strong(w.client.handle, 0));
            DOES(doca_gpu_dev_rdma_wait_all(w.client.handle, &count));
            DOCA_GPUNETIO_VOLATILE(w.notes[STARTED]) = 1;
            REQUIRE(doca_gpu_dev_rdma_recv_wait_all(receives, DOCA_GPU_RDMA_RECV_WAIT_FLAG_B,
                                                    &count,
                                                    nullptr) == DOCA_ERROR_CONNECTION_RESET);
            REQUIRE(count == 1 && w.server.bytes[0] == 9);
        });
    world notes = {};
    notes.notes = w.notes;
    await_note(notes, STARTED);
    OK(doca_rdma_connection_disconnect(w.connection));
    close_scene(w);
}

static void weak_posts_run_in_slot_order(void)
{
    scene w = open_scene(8192);
    connect(w, DOCA_GPU_MEM_TYPE_GPU_CPU);
    launch(
        1, KERNEL(unsigned) {
            doca_gpu_dev_rdma *rdma = w.client.handle;
            doca_gpu_buf *mine = element(w.client.mine, 0), *theirs = element(w.client.theirs, 0);
            doca_gpu_dev_rdma_r *receives;
            uint32_t count, immediates[2];
            DOES(doca_gpu_dev_rdma_get_recv(w.server.handle, &receives));
            DOES(doca_gpu_dev_rdma_recv_strong(receives, element(w.server.mine, 1), 1, 0, 0));
            DOES(doca_gpu_dev_rdma_recv_strong(receives, element(w.server.mine, 1), 1, 1, 0));
            DOES(doca_gpu_dev_rdma_recv_commit_strong(receives));
            uint8_t byte = 6;
            w.client.bytes[0] = 5;
            auto with = DOCA_GPU_RDMA_SEND_FLAG_IMM;
            DOES(doca_gpu_dev_rdma_send_inline_weak(rdma, 0, &byte, 1, 33, with, 3));
            DOES(doca_gpu_dev_rdma_send_weak(rdma, 0, mine, 0, 1, 22, with, 2));
            DOES(doca_gpu_dev_rdma_read_weak(rdma, 0, theirs, 9, mine, 1, 1, 0, 1));
            DOES(doca_gpu_dev_rdma_write_weak(rdma, 0, theirs, 9, mine, 0, 1, 0,
                                              DOCA_GPU_RDMA_WRITE_FLAG_NONE, 0));
            DOES(doca_gpu_dev_rdma_commit_weak(rdma, 0, 4));
            DOES(doca_gpu_dev_rdma_wait_all(rdma, &count));
            DOES(doca_gpu_dev_rdma_recv_wait_all(receives, DOCA_GPU_RDMA_RECV_WAIT_FLAG_B, &count,
                                                 immediates));
            REQUIRE(count == 2 && immediates[0] == 22 && immediates[1] == 33);
        });
    await_kernels();
    assert_int_equal(w.client.bytes[1], 5);
    assert_memory_equal(w.server.bytes + ELEMENT, "\5\6", 2);
    close_scene(w);
}

static void memory_starts_as_zeros_and_may_go_before_its_map(void)
{
    scene w = open_scene();
    /* Twice for each type, so that the second may get what the first has dirtied. */
    for (int round = 0; round < 6; round++) {
        uint8_t *bytes =
            (uint8_t *)gpu_alloc(w, ELEMENTS * ELEMENT, 0, (doca_gpu_mem_type)(round / 2));
        launch(
            1, KERNEL(unsigned) {
                for (int i = 0; i < ELEMENTS * ELEMENT; i++)
                    REQUIRE(bytes[i]++ == 0);
            });
        await_kernels();
        cut(w, make_map(w.dev, bytes, ELEMENTS * ELEMENT, REMOTE_ALL));
        OK(doca_gpu_mem_free(w.gpu, bytes));
    }
    close_scene(w);
}

static void a_post_is_bounded_by_its_map_and_a_refused_one_runs_nothing(void)
{
    scene w = open_scene(1);
    connect(w, DOCA_GPU_MEM_TYPE_GPU_CPU);
    fill_pattern(w.client.bytes, ELEMENTS * ELEMENT, 1);
    launch(
        1, KERNEL(unsigned) {
            doca_gpu_dev_rdma *rdma = w.client.handle;
            doca_gpu_buf *mine = element(w.client.mine, 0), *theirs = element(w.client.theirs, 1);
            auto none = DOCA_GPU_RDMA_WRITE_FLAG_NONE;
            uint32_t commits, rest = (ELEMENTS - 1) * ELEMENT;
            DOES(doca_gpu_dev_rdma_write_weak(rdma, 0, theirs, 0, mine, 0, rest, 0, none, 0));
            DOES(doca_gpu_dev_rdma_commit_weak(rdma, 0, 1));
            DOES(doca_gpu_dev_rdma_wait_all(rdma, &commits));
            w.client.bytes[0]++; /* which would show if the slot ran again */
            REQUIRE(doca_gpu_dev_rdma_write_weak(rdma, 0, theirs, 0, mine, 0, rest + 1, 0, none,
                                                 1) == DOCA_ERROR_INVALID_VALUE);
            REQUIRE(doca_gpu_dev_rdma_commit_weak(rdma, 0, 1) == DOCA_ERROR_INVALID_VALUE);
            DOES(doca_gpu_dev_rdma_wait_all(rdma, &commits));
        });
    await_kernels();
    assert_true(has_pattern(w.server.bytes + ELEMENT, (ELEMENTS - 1) * ELEMENT, 1));
    close_scene(w);
}

static void arrays_and_maps_come_and_go_beside_a_kernel(void)
{
    scene w = open_scene();
    uint8_t *done = (uint8_t *)&w.notes[NOTE];
    void *memory = gpu_alloc(w, ELEMENTS * ELEMENT, 0, DOCA_GPU_MEM_TYPE_GPU);
    launch(
        1, KERNEL(unsigned) { REQUIRE(becomes(w, *done, 1)); });
    doca_gpu_buf_arr *handles[2];
    for (doca_gpu_buf_arr *&handle : handles) {
        handle = cut(w, make_map(w.dev, memory, ELEMENTS * ELEMENT, REMOTE_ALL));
        OK(doca_buf_arr_destroy(arrays.back()));
        OK(doca_mmap_destroy(maps.back()));
        arrays.pop_back();
        maps.pop_back();
    }
    assert_ptr_equal(handles[0], handles[1]);
    __atomic_store_n(done, 1, __ATOMIC_RELEASE);
    close_scene(w);
}

#ifdef __CUDACC__
#define SEND(buf, offset, immediate)                                                               \
    DOES(doca_gpu_dev_rdma_send_strong(rdma, 0, buf, offset, 1, immediate,                         \
                                       DOCA_GPU_RDMA_SEND_FLAG_IMM))

/* Each pair of sends should arrive with the immediates 0 and 1. */
static __global__ void post_from_two_lanes(scene w)
{
    doca_gpu_dev_rdma *rdma = w.client.handle;
    doca_gpu_buf *a = element(w.client.mine, 0), *b = element(w.client.mine, 1);
    if (threadIdx.x == 0)
        SEND(a, 0, 0);
    else
        SEND(b, 1, 1);
    __syncthreads();
    if (threadIdx.x != 0)
        SEND(b, 2, 1);
    else
        SEND(a, 3, 0);
    __syncthreads();
    SEND(a, 4, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == 1)
        SEND(b, 5, 0);
    __syncthreads();
    if (threadIdx.x == 0)
        SEND(a, 6, 1);
    __syncthreads();
    if (threadIdx.x == 0)
        DOES(doca_gpu_dev_rdma_commit_strong(rdma, 0));
}
#endif

static void the_first_lane_posts_first_unless_a_barrier_says_otherwise(void)
{
#ifdef __CUDACC__
    scene w = open_scene();
    connect(w, DOCA_GPU_MEM_TYPE_GPU_CPU);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        post_from_two_lanes<<<1, 2>>>(w);
        launch(
            1, KERNEL(unsigned) {
                doca_gpu_dev_rdma_r *receives;
                uint32_t count, immediates[SLOTS];
                DOES(doca_gpu_dev_rdma_get_recv(w.server.handle, &receives));
                for (uint32_t i = 0; i < SLOTS; i++)
                    DOES(doca_gpu_dev_rdma_recv_strong(receives, element(w.server.mine, 0), 1, i,
                                                       0));
                DOES(doca_gpu_dev_rdma_recv_commit_strong(receives));
                DOES(doca_gpu_dev_rdma_recv_wait_all(receives, DOCA_GPU_RDMA_RECV_WAIT_FLAG_B,
                                                     &count, immediates));
                for (uint32_t i = 0; i < SLOTS; i++)
                    w.notes[NOTE] |= (uint64_t)(immediates[i] != i % 2) << i;
            });
    }
    await_kernels();
    assert_int_equal(w.notes[NOTE], 0); /* a bit for each place that was ever wrong */
    close_scene(w);
#else
    print_message("skipped: CPU threads have no lanes\n");
    skip();
#endif
}

int main(int argc, char **argv)
{
    if (on_gpu && !has_gpu())
        return 77;
    if (!on_gpu)
        setenv("LD_LIBRARY_PATH", BUILD_DIR "/tests/gpu/driver", 1); /* for the worker */
    doca_log_backend_create_standard();
#define CASE(test)                                                                                 \
    {                                                                                              \
#test, [](void **) { test(); }, nullptr, nullptr, nullptr                                  \
    }
    const CMUnitTest tests[] = {CASE(connections_serve_running_kernels),
                                CASE(threads_post_and_only_commits_run),
                                CASE(a_receive_ends_with_the_last_peer),
                                CASE(weak_posts_run_in_slot_order),
                                CASE(memory_starts_as_zeros_and_may_go_before_its_map),
                                CASE(a_post_is_bounded_by_its_map_and_a_refused_one_runs_nothing),
                                CASE(arrays_and_maps_come_and_go_beside_a_kernel),
                                CASE(the_first_lane_posts_first_unless_a_barrier_says_otherwise)};
    return RUN_TESTS(tests);
}
