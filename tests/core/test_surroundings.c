/* Programs that fork, and hosts that deny things. */
#include "support/pair.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sidewire/collective.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void put_and_get_back(end_t *end, uint64_t seed)
{
    fill_pattern(end->ordinary, PAIR_BYTES, seed);
    assert_ok(sw_put(end->queue, end->peer, end->their_ordinary, end->ordinary, PAIR_BYTES, 0, 0));
    finish(end->queue);
    memset(end->ordinary, 0, PAIR_BYTES);
    assert_ok(sw_get(end->queue, end->peer, end->their_ordinary, end->ordinary, PAIR_BYTES, 0, 0));
    finish(end->queue);
    assert_true(has_pattern(end->ordinary, PAIR_BYTES, seed));
}

static void misuse_in_child(end_t *end, sw_domain_t *domain)
{
    sw_completion_t done;
    sw_queue_t *queue;
    sw_region_t *region;
    sw_worker_info_t info = {.size = sizeof info};
    assert_fails(sw_send(end->queue, end->peer, 0, NULL, 0, 0, 0), SW_ERR_FORKED, "forked");
    assert_fails(sw_poll(end->queue, &done), SW_ERR_FORKED, NULL);
    assert_fails(sw_wait(end->queue, -1, &done), SW_ERR_FORKED, NULL);
    assert_fails(sw_queue_arm(end->queue), SW_ERR_FORKED, NULL);
    assert_fails(sw_cancel(end->queue, 7), SW_ERR_FORKED, NULL);
    assert_fails(sw_queue_create(end->worker, NULL, &queue), SW_ERR_FORKED, NULL);
    assert_fails(sw_region_alloc(end->worker, 1, NULL, &region), SW_ERR_FORKED, NULL);
    assert_fails(sw_region_revoke(end->regions[1]), SW_ERR_FORKED, NULL);
    assert_fails(sw_peer_close(end->worker, end->peer), SW_ERR_FORKED, NULL);
    assert_fails(sw_worker_query(end->worker, &info), SW_ERR_FORKED, NULL);
    assert_fails(sw_domain_exchange(domain, NULL, NULL, 0), SW_ERR_FORKED, NULL);
    sw_domain_leave(domain);
    pair_release(end);
    sw_worker_destroy(end->worker);
}

ALONE_TEST(a_forked_child_is_refused_and_harms_nothing)
{
    end_t end = pair_start(options, serve_until_closed);
    sw_domain_t *domain;
    assert_ok(sw_domain_join(end.worker, NULL, &domain));
    assert_ok(sw_recv(end.queue, end.peer, 0, 0, NULL, 0, 0, 7));
    pid_t child = fork_child();
    if (child == 0) {
        misuse_in_child(&end, domain);
        /* A sanitizer would take what only the parent's other threads hold for leaks. */
        (SANITIZED ? _exit : exit)(0);
    }
    assert_int_equal(reap(child), 0);
    put_and_get_back(&end, 1);
    assert_ok(sw_cancel(end.queue, 7));
    finish_as(end.queue, SW_ERR_CANCELED, NULL);
    pair_finish(&end, 0);
}

ALONE_TEST(a_forked_child_may_start_a_worker_of_its_own)
{
    sw_worker_t *worker;
    assert_ok(sw_worker_create(options, &worker));
    end_t end = pair_fork(options, 0, serve_until_closed);
    end.worker = worker;
    pair_connect(&end, NULL);
    assert_int_not_equal(process_status(end.their_worker, "PPid"),
                         process_status(worker_pid(worker), "PPid"));
    put_and_get_back(&end, 1);
    pair_finish(&end, 0);
}

/* As a container's default profile does. Every descendant inherits it. */
static void deny_process_vm(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)};
    struct sock_fprog filter = {sizeof steps / sizeof steps[0], steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        skip_alone("this kernel has no seccomp filters");
}

enum { SHARE = 400000, TEAM = 3 };

/* Returns how much of it this rank's worker moved by `path`. */
static uint64_t checked_alltoall(rank_t *self, uint64_t seed, const char *path)
{
    static uint8_t out[TEAM][SHARE], in[TEAM][SHARE];
    uint64_t before = path_bytes(self->worker, path);
    for (uint64_t rank = 0; rank < TEAM; rank++)
        fill_pattern(out[rank], SHARE, seed * 100 + self->rank * 10ull + rank);
    assert_ok(sw_alltoall(self->queue, sw_team_all(self->domain), out, in, SHARE, SW_BYTE, 0, 0));
    finish(self->queue);
    for (uint64_t rank = 0; rank < TEAM; rank++)
        assert_true(has_pattern(in[rank], SHARE, seed * 100 + rank * 10 + self->rank));
    return path_bytes(self->worker, path) - before;
}

RANKS_TEST(a_long_alltoall_is_copied_once_until_one_rank_is_refused, TEAM)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* for Yama, where there is one */
    for (uint32_t rank = 0; rank < TEAM; rank++) {
        sw_peer_t peer = sw_domain_peer(self->domain, rank);
        assert_ok(sw_send(self->queue, peer, 0, NULL, 0, SW_QUIET, 0));
        assert_ok(sw_recv(self->queue, peer, 0, SW_TAG_EXACT, NULL, 0, 0, 0));
        finish(self->queue);
    }
    assert_int_equal(checked_alltoall(self, 0, "process_vm"), (TEAM - 1) * SHARE);
    assert_int_equal(checked_alltoall(self, 1, "slices"), 0);
    if (self->rank == 1)
        deny_process_vm();
    for (uint64_t round = 2; round < 8; round++)
        assert_true(checked_alltoall(self, round, "slices") >= (TEAM - 1) * SHARE);
    assert_int_equal(checked_alltoall(self, 8, "process_vm"), 0); /* the others no longer try */
}

/* Rank 1 is refused after it has read its peers' memory once. */
static void exchange_before_and_after(rank_t *self)
{
    enum { BLOCK = 700000 };
    uint8_t *send = make_buffer(self, 3 * BLOCK, false, 0).bytes;
    uint8_t *recv = make_buffer(self, 3 * BLOCK, false, 0).bytes;
    for (uint32_t round = 0; round < 3; round++) {
        if (round == 1 && self->rank == 1)
            deny_process_vm();
        for (size_t to = 0; to < 3; to++)
            fill_pattern(send + to * BLOCK, BLOCK, 9 * round + 3 * self->rank + to);
        assert_ok(
            sw_alltoall(self->queue, sw_team_all(self->domain), send, recv, BLOCK, SW_BYTE, 0, 0));
        finish(self->queue);
        for (size_t from = 0; from < 3; from++)
            assert_true(has_pattern(recv + from * BLOCK, BLOCK, 9 * round + 3 * from + self->rank));

        uint32_t *sums = (uint32_t *)recv;
        uint32_t count = 3 * BLOCK / sizeof *sums;
        for (uint32_t i = 0; i < count; i++)
            sums[i] = i * self->rank + round;
        assert_ok(sw_allreduce(self->queue, sw_team_all(self->domain), sums, sums, count, SW_UINT32,
                               SW_SUM, 0, 0));
        finish(self->queue);
        for (uint32_t i = 0; i < count; i++)
            assert_int_equal(sums[i], 3 * (i + round));

        assert_ok(sw_recv(self->queue, SW_PEER_ANY, round, SW_TAG_EXACT, recv, BLOCK, 0, 0));
        assert_ok(sw_send(self->queue, self->other, round, send, BLOCK, 0, 0));
        finish(self->queue);
        finish(self->queue);
        assert_true(has_pattern(recv, BLOCK, 9 * round + 3 * ((self->rank + 2) % 3)));
    }
}

ALONE_TEST(frames_take_over_when_the_kernel_starts_to_refuse)
{
    if (prctl(PR_GET_SECCOMP) < 0)
        skip_alone("this kernel has no seccomp filters");
    run_ranks(3, options, exchange_before_and_after);
}

static void expect_bad_buffers_to_fail_alone(end_t *end)
{
    uint8_t *bytes =
        mmap(NULL, PAIR_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(bytes + PAIR_BYTES / 2, PAIR_BYTES / 2, PROT_NONE), 0);
    for (int mapped = 0; mapped < 2; mapped++) {
        sw_remote_t place = mapped ? end->their_allocated : end->their_ordinary;
        assert_ok(sw_put(end->queue, end->peer, place, bytes, PAIR_BYTES, 0, 0));
        finish_as(end->queue, SW_ERR_RANGE, "not readable memory");
        assert_ok(sw_get(end->queue, end->peer, place, bytes, PAIR_BYTES, 0, 0));
        finish_as(end->queue, SW_ERR_RANGE, "not writable memory");
    }
    put_and_get_back(end, 2);
}

ALONE_TEST(a_bad_buffer_fails_only_its_command)
{
    end_t end = pair_start(options, serve_until_closed);
    expect_bad_buffers_to_fail_alone(&end);
    pair_finish(&end, 0);
}

ALONE_TEST(data_is_staged_where_process_vm_readv_is_denied)
{
    deny_process_vm();
    end_t end = pair_start(options, serve_until_closed);
    sw_worker_info_t info = {.size = sizeof info};
    assert_ok(sw_worker_query(end.worker, &info));
    assert_string_equal(info.memory_path, "staged");
    assert_non_null(strstr(info.memory_reason, "refuses process_vm_readv"));
    put_and_get_back(&end, 1);

    uint64_t word = 0;
    assert_ok(sw_put_signal(end.queue, end.peer, end.their_ordinary, NULL, 0, end.their_ordinary,
                            40, SW_QUIET, 0));
    assert_ok(sw_atomic(end.queue, end.peer, end.their_ordinary, SW_ATOMIC_ADD, 2, 0, SW_QUIET, 0));
    assert_ok(sw_get(end.queue, end.peer, end.their_ordinary, &word, sizeof word, 0, 0));
    finish(end.queue);
    assert_int_equal(word, 42);
    expect_bad_buffers_to_fail_alone(&end);
    pair_finish(&end, 0);
}

static void call_on_a_second_connection(end_t *end)
{
    assert_ok(sw_recv(end->queue, end->peer, 0, 0, NULL, 0, 0, 0));
    finish(end->queue);
    sw_peer_t second;
    sw_peer_desc_t desc;
    sw_peer_desc_t theirs;
    assert_int_equal(read(end->socket, &theirs, sizeof theirs), sizeof theirs);
    assert_ok(sw_peer_create(end->worker, NULL, &second, &desc));
    assert_ok(sw_peer_connect(end->worker, second, &theirs));
    assert_ok(sw_send(end->queue, second, 1, NULL, 0, 0, 0));
    finish(end->queue);
    tell(end, 0);
    serve_until_closed(end);
}

ALONE_TEST(a_peer_that_called_while_descriptors_had_run_out_is_heard_later)
{
    end_t end = pair_start(options, call_on_a_second_connection);
    sw_peer_t second;
    sw_peer_desc_t desc;
    assert_ok(sw_peer_create(end.worker, NULL, &second, &desc));
    assert_ok(sw_recv(end.queue, second, 1, SW_TAG_EXACT, NULL, 0, 0, 0));
    assert_ok(sw_send(end.queue, end.peer, 0, NULL, 0, 0, 0));
    finish(end.queue);

    struct rlimit usual;
    sw_completion_t done;
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual.rlim_max});
    assert_int_equal(write(end.socket, &desc, sizeof desc), sizeof desc);
    hear(&end);
    assert_fails(sw_wait(end.queue, 20, &done), SW_ERR_TIMEOUT, NULL);
    sw_queue_t *queue;
    assert_fails(sw_queue_create(end.worker, NULL, &queue), SW_ERR_LIMIT, "ulimit -n");
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_ok(sw_wait(end.queue, PATIENCE_MS / 4, &done));
    assert_ok(done.status);
    pair_finish(&end, 0);
}

ALONE_TEST(no_locked_memory_is_needed)
{
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    end_t end = pair_start(options, serve_until_closed);
    put_and_get_back(&end, 1);
    assert_int_equal(process_status(worker_pid(end.worker), "VmLck"), 0);
    assert_int_equal(process_status(worker_pid(end.worker), "VmPin"), 0);
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(a_forked_child_is_refused_and_harms_nothing),
        ON(a_forked_child_may_start_a_worker_of_its_own, PROCESS, SHM),
        ON(a_bad_buffer_fails_only_its_command, PROCESS, SHM),
        ON(a_bad_buffer_fails_only_its_command, PROCESS, TCP),
        ON(data_is_staged_where_process_vm_readv_is_denied, PROCESS, SHM),
        ON(data_is_staged_where_process_vm_readv_is_denied, PROCESS, TCP),
        ON(a_long_alltoall_is_copied_once_until_one_rank_is_refused, INLINE, SHM),
        ON(frames_take_over_when_the_kernel_starts_to_refuse, INLINE, SHM),
        ON(a_peer_that_called_while_descriptors_had_run_out_is_heard_later, INLINE, SHM),
        ON(no_locked_memory_is_needed, PROCESS, SHM),
        ON(no_locked_memory_is_needed, PROCESS, TCP),
    };
    return RUN_TESTS(tests);
}
