/* The shared heap: its allocator, forks, and the paths that its memory takes. */
#include "memory/shared.h"
#include "support/harness.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sidewire/collective.h>
#include <sidewire/heap.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define HEAP_BYTES (512 * MIB)

/* Inlined, its result is a dangling pointer to gcc 12. */
__attribute__((noinline)) static uint8_t *allocate(size_t length)
{
    void *address = NULL;
    assert_ok(sw_heap_alloc(length, 0, &address));
    return address;
}

static void await_success(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* A test whose body starts in a process that has no heap yet, as the ranks' tests do. */
#define ALONE(name)                                                                                \
    static void name##_body(void);                                                                 \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        pid_t child = fork();                                                                      \
        if (child == 0) {                                                                          \
            harness_in_child();                                                                    \
            name##_body();                                                                         \
            _exit(0);                                                                              \
        }                                                                                          \
        await_success(child);                                                                      \
    }                                                                                              \
    static void name##_body(void)

static size_t resident_bytes(void *address, size_t length)
{
    static unsigned char pages[HEAP_BYTES / 4096];
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    assert_int_equal(mincore(address, length, pages), 0);
    size_t bytes = 0;
    for (size_t i = 0; i < length / page; i++)
        bytes += (pages[i] & 1) * page;
    return bytes;
}

static unsigned open_files(void)
{
    unsigned count = 0;
    DIR *files = opendir("/proc/self/fd");
    assert_non_null(files);
    while (readdir(files))
        count++;
    closedir(files);
    return count;
}

ALONE(bad_requests_name_their_cause)
{
    void *address = &address;
    setenv("SIDEWIRE_HEAP_MIB", "0", 1);
    assert_fails(sw_heap_alloc(1, 0, &address), SW_ERR_INVALID, "SIDEWIRE_HEAP_MIB");
    setenv("SIDEWIRE_HEAP_MIB", "8", 1);
    assert_fails(sw_heap_alloc(1, 0, NULL), SW_ERR_INVALID, NULL);
    assert_fails(sw_heap_alloc(1, 48, &address), SW_ERR_INVALID, "power of two");
    assert_fails(sw_heap_alloc(8 * MIB + 1, 0, &address), SW_ERR_NO_MEMORY, "SIDEWIRE_HEAP_MIB");
    assert_fails(sw_heap_alloc(SIZE_MAX, SIZE_MAX / 2 + 1, &address), SW_ERR_NO_MEMORY, "8 MiB");
    assert_ptr_equal(address, &address);

    uint8_t *bytes = allocate(MIB);
    void *others[] = {NULL, &address, bytes + 1, bytes + MIB / 2, bytes + MIB};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        assert_int_equal(sw_heap_size(others[i]), 0);
        sw_heap_free(others[i]);
    }
    assert_int_equal(sw_heap_size(bytes), MIB);
    sw_heap_free(bytes);
    sw_heap_free(bytes);
    assert_int_equal(sw_heap_size(bytes), 0);
    assert_int_equal(sw_heap_size(allocate(8 * MIB)), 8 * MIB);
}

static void *churn(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    struct {
        uint64_t *words, last, mark;
    } held[64] = {0};
    for (unsigned turn = 0; turn < 5000 + 64; turn++) {
        size_t i = turn < 5000 ? next_random(&state) % 64 : turn - 5000;
        if (held[i].words) {
            assert_true(held[i].words[0] == held[i].mark);
            assert_true(held[i].words[held[i].last] == held[i].mark);
            sw_heap_free(held[i].words);
        }
        if (turn >= 5000)
            continue;
        size_t length = next_random(&state) % ((size_t)1 << next_random(&state) % 23);
        size_t alignment = (size_t)1 << next_random(&state) % 20;
        void *address;
        assert_ok(sw_heap_alloc(length, alignment, &address));
        assert_true(sw_heap_size(address) >= length && (uintptr_t)address % alignment == 0);
        held[i].words = address;
        held[i].last = sw_heap_size(address) / 8 - 1;
        held[i].words[0] = held[i].words[held[i].last] = held[i].mark = next_random(&state);
    }
    return NULL;
}

ALONE(threads_allocate_at_random_and_all_joins_up_again)
{
    pthread_t threads[3];
    for (uintptr_t i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, (void *)i), 0);
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    allocate(HEAP_BYTES);
}

ALONE(allocations_take_no_descriptors)
{
    allocate(0);
    unsigned before = open_files();
    for (int i = 0; i < 5000; i++)
        allocate(10000);
    assert_int_equal(open_files(), before);
}

ALONE(freed_memory_goes_back_to_the_system)
{
    uint8_t *large = memset(allocate(80 * MIB), 1, 80 * MIB);
    assert_int_equal(resident_bytes(large, 80 * MIB), 80 * MIB);
    sw_heap_free(large);
    assert_int_equal(resident_bytes(large, 80 * MIB), 0);

    uint8_t *parts[80];
    for (size_t i = 0; i < 80; i++)
        parts[i] = memset(allocate(MIB), 1, MIB);
    for (size_t i = 0; i < 80; i++)
        sw_heap_free(parts[i]);
    assert_in_range(resident_bytes(large, 80 * MIB), MIB, 64 * MIB);
    assert_int_equal(resident_bytes(allocate(MIB), MIB), MIB);
}

static void fork_and_diverge(uint8_t *bytes, int generations)
{
    int go[2];
    assert_int_equal(pipe(go), 0);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    /* The last fork has no descriptor for the child's copy. */
    if (generations == 1 && !SANITIZED)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    fill_pattern(bytes, MIB, 1);
    pid_t child = fork();
    setrlimit(RLIMIT_NOFILE, &limit);
    if (child == 0) {
        char byte;
        assert_int_equal(read(go[0], &byte, 1), 1);
        assert_true(has_pattern(bytes, MIB, 1));
        if (generations > 1)
            fork_and_diverge(bytes, generations - 1);
        sw_heap_free(memset(bytes, 0, MIB));
        sw_heap_free(allocate(100 * MIB));
        _exit(0);
    }
    fill_pattern(bytes, MIB, 2);
    assert_int_equal(write(go[1], "", 1), 1);
    await_success(child);
    assert_true(has_pattern(bytes, MIB, 2));
}

ALONE(a_forked_child_has_its_own_copy)
{
    uint8_t *untouched = allocate(200 * MIB);
    fork_and_diverge(allocate(MIB), 3);
    assert_int_equal(resident_bytes(untouched, 200 * MIB), 0);
}

ALONE(a_fork_survives_the_closing_of_all_descriptors)
{
    uint8_t *bytes = allocate(MIB);
    for (int fd = 3; fd < 100; fd++)
        close(fd);
    while (open("/dev/null", O_RDWR) < 100) {
    }
    fork_and_diverge(bytes, 2);
}

ALONE(a_fork_copies_pages_that_the_program_has_protected)
{
    uint8_t *bytes = allocate(MIB);
    fill_pattern(bytes, MIB, 1);
    assert_int_equal(mprotect(bytes + MIB / 4, MIB / 4, PROT_NONE), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(mprotect(bytes, MIB, PROT_READ) != 0 || !has_pattern(bytes, MIB, 1));
    await_success(child);
}

static void exchange(sw_queue_t *queue, sw_peer_t other, uint32_t rank, uint8_t *out, uint8_t *in)
{
    memset(in, 0, MIB);
    fill_pattern(out, MIB, rank);
    assert_ok(sw_recv(queue, other, 1, SW_TAG_EXACT, in, MIB, 0, 0));
    assert_ok(sw_send(queue, other, 1, out, MIB, 0, 0));
    finish(queue);
    finish(queue);
    assert_true(has_pattern(in, MIB, 1 - rank));
}

static void assert_only_mapped(sw_worker_t *worker, uint64_t least)
{
    assert_true(path_bytes(worker, "mapped") >= least);
    assert_true(path_bytes(worker, "frames") < MIB / 8);
    assert_int_equal(path_bytes(worker, "process_vm"), 0);
    assert_true(path_bytes(worker, "program_vm") < MIB / 8);
}

static int gather_by_domain(void *domain, const void *mine, void *all, size_t length)
{
    return sw_domain_exchange(domain, mine, all, length);
}

/* The rank's worker is older than the heap. The others are younger, and end before it does. */
RANKS_TEST(a_worker_maps_a_later_heap, 2)
{
    uint8_t *out = allocate(MIB);
    uint8_t *in = allocate(MIB);
    for (uint64_t turn = 1; turn <= 2; turn++) {
        sw_worker_t *worker;
        sw_domain_t *domain;
        sw_queue_t *queue;
        sw_domain_options_t options = {sizeof options, gather_by_domain, self->domain, self->rank,
                                       2};
        assert_ok(sw_worker_create(self->options, &worker));
        assert_ok(sw_domain_join(worker, &options, &domain));
        assert_ok(sw_queue_create(worker, NULL, &queue));
        exchange(queue, sw_domain_peer(domain, 1 - self->rank), self->rank, out, in);
        sw_worker_destroy(worker);

        exchange(self->queue, self->other, self->rank, out, in);
        assert_only_mapped(self->worker, turn * MIB / 2);
    }
}

static uint8_t *inherited;

static void exchange_inherited(rank_t *self)
{
    exchange(self->queue, self->other, self->rank, inherited, inherited + MIB);
    assert_only_mapped(self->worker, MIB / 2);
}

ALONE(a_worker_maps_an_inherited_heap)
{
    inherited = allocate(2 * MIB);
    sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_PROCESS};
    for (; options.placement <= SW_WORKER_ADAPTIVE; options.placement++)
        run_ranks(2, &options, exchange_inherited);
}

/* A peer in the middle of a copy has only this word to tell it that the buffer was taken back. */
ALONE(a_killed_workers_hold_is_revoked_for_good)
{
    const _Atomic uint32_t *first_word = (void *)(allocate(0) + HEAP_BYTES);
    sw_worker_options_t options = {.size = sizeof options, .placement = SW_WORKER_PROCESS};
    sw_worker_info_t info = {.size = sizeof info};
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_completion_t done;
    assert_ok(sw_worker_create(&options, &worker));
    sw_worker_destroy(worker);
    assert_int_equal(*first_word, SW_REVOKED_BY_LOSS);

    assert_ok(sw_worker_create(&options, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_worker_query(worker, &info));
    assert_int_equal(*first_word, 0);
    assert_int_equal(kill((pid_t)info.pid, SIGKILL), 0);
    assert_fails(sw_wait(queue, PATIENCE_MS, &done), SW_ERR_WORKER_LOST, NULL);
    assert_int_equal(*first_word, SW_REVOKED_BY_LOSS);
    sw_worker_destroy(worker);

    assert_ok(sw_worker_create(&options, &worker));
    assert_int_equal(*first_word, SW_REVOKED_BY_LOSS);
    sw_worker_destroy(worker);
}

RANKS_TEST(collectives_map_the_heap, 3)
{
    enum { BLOCK = 4 << 20 };
    uint8_t *out = allocate((size_t)3 * BLOCK);
    uint8_t *in = allocate((size_t)3 * BLOCK);
    for (size_t to = 0; to < 3; to++)
        fill_pattern(out + to * BLOCK, BLOCK, 3 * to + self->rank);
    assert_ok(sw_alltoall(self->queue, sw_team_all(self->domain), out, in, BLOCK, SW_BYTE, 0, 0));
    finish(self->queue);
    for (size_t from = 0; from < 3; from++)
        assert_true(has_pattern(in + from * BLOCK, BLOCK, 3 * (size_t)self->rank + from));
    assert_only_mapped(self->worker, BLOCK);
}

RANKS_TEST(a_registered_part_gives_peers_that_part_alone, 2)
{
    uint8_t *bytes = memset(allocate(3 * MIB), 0, 3 * MIB);
    uint8_t *local = allocate(MIB);
    sw_region_t *region;
    assert_ok(sw_region_register(self->worker, bytes + 8, MIB, NULL, &region));
    sw_remote_t remote = share(self, region);
    fill_pattern(local, MIB, self->rank);
    assert_ok(sw_put(self->queue, self->other, remote, local, MIB, 0, 0));
    finish(self->queue);
    assert_ok(sw_get(self->queue, self->other, remote, bytes + 2 * MIB, MIB, 0, 0));
    finish(self->queue);
    assert_ok(sw_get(self->queue, self->other, sw_remote_at(remote, 1), local, MIB, 0, 0));
    finish_as(self->queue, SW_ERR_RANGE, NULL);
    barrier(self);
    assert_true(has_pattern(bytes + 8, MIB, 1 - self->rank));
    assert_true(has_pattern(bytes + 2 * MIB, MIB, self->rank));

    sw_region_destroy(region);
    barrier(self);
    assert_ok(sw_get(self->queue, self->other, remote, local, MIB, 0, 0));
    finish_as(self->queue, SW_ERR_KEY, NULL);
    barrier(self);
}

int main(int argc, char **argv)
{
    setenv("SIDEWIRE_HEAP_MIB", "512", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_requests_name_their_cause),
        cmocka_unit_test(threads_allocate_at_random_and_all_joins_up_again),
        cmocka_unit_test(allocations_take_no_descriptors),
        cmocka_unit_test(freed_memory_goes_back_to_the_system),
        cmocka_unit_test(a_forked_child_has_its_own_copy),
        cmocka_unit_test(a_fork_survives_the_closing_of_all_descriptors),
        cmocka_unit_test(a_fork_copies_pages_that_the_program_has_protected),
        EACH_PLACEMENT(a_worker_maps_a_later_heap, SHM),
        cmocka_unit_test(a_worker_maps_an_inherited_heap),
        cmocka_unit_test(a_killed_workers_hold_is_revoked_for_good),
        EACH_PLACEMENT(collectives_map_the_heap, SHM),
        EVERYWHERE(a_registered_part_gives_peers_that_part_alone),
    };
    return RUN_TESTS(tests);
}
