/* The library in someone else's process: its signals, children, streams and limits stay theirs. */
#include "support/pair.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void put_and_get_back(end_t *end)
{
    fill_pattern(end->ordinary, PAIR_BYTES, 1);
    assert_ok(sw_put(end->queue, end->peer, end->their_ordinary, end->ordinary, PAIR_BYTES, 0, 0));
    finish(end->queue);
    assert_ok(sw_get(end->queue, end->peer, end->their_ordinary, end->allocated, PAIR_BYTES, 0, 0));
    finish(end->queue);
    assert_true(has_pattern(end->allocated, PAIR_BYTES, 1));
}

ALONE_TEST(a_schedulers_warning_to_every_process_leaves_the_job_running)
{
    const int warnings[] = {SIGTERM, SIGUSR1, SIGUSR2, SIGINT,  SIGHUP,
                            SIGQUIT, SIGALRM, SIGXCPU, SIGRTMIN};
    end_t end = pair_start(options, serve_until_closed);
    pid_t worker = worker_pid(end.worker);
    for (size_t i = 0; i < sizeof warnings / sizeof *warnings; i++) {
        assert_int_equal(kill((pid_t)process_status(worker, "PPid"), warnings[i]), 0);
        assert_int_equal(kill(worker, warnings[i]), 0);
    }
    sw_worker_t *another; /* which the service starts only after it has met those signals */
    assert_ok(sw_worker_create(options, &another));
    assert_int_equal(process_status(worker_pid(another), "PPid"), process_status(worker, "PPid"));
    sw_worker_destroy(another);
    put_and_get_back(&end);
    pair_finish(&end, 0);
}

ALONE_TEST(neither_wait_nor_sigchld_tells_of_the_service)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    sw_worker_t *worker;
    assert_ok(sw_worker_create(options, &worker));
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    assert_int_equal(errno, ECHILD);
    sw_worker_destroy(worker);
    sigpending(&signals);
    assert_false(sigismember(&signals, SIGCHLD));
}

static bool has_setting(pid_t pid, const char *setting)
{
    char command[256];
    snprintf(command, sizeof command, "grep -qz '^%s' /proc/%d/environ", setting, pid);
    return shell(command);
}

ALONE_TEST(the_programs_preloads_and_descriptors_stay_out_of_its_helpers)
{
    int inheritable[2];
    sw_worker_t *worker;
    assert_int_equal(pipe2(inheritable, O_NONBLOCK), 0);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    setenv("LD_PRELOAD", "libm.so.6", 1);
    assert_ok(sw_worker_create(options, &worker));
    assert_true(has_setting(worker_pid(worker), "ASAN_OPTIONS="));
    assert_false(has_setting(worker_pid(worker), "LD_PRELOAD="));
    assert_false(has_setting((pid_t)process_status(worker_pid(worker), "PPid"), "LD_PRELOAD="));
    close(inheritable[1]);
    assert_int_equal(read(inheritable[0], &(char){0}, 1), 0);
    sw_worker_destroy(worker);

    setenv("SIDEWIRE_WORKER_PRELOAD", "libc.so.6", 1);
    assert_ok(sw_worker_create(options, &worker));
    assert_true(has_setting(worker_pid(worker), "LD_PRELOAD=libc.so.6$"));
    sw_worker_destroy(worker);
}

ALONE_TEST(closed_standard_streams_stay_closed_and_may_be_reopened)
{
    end_t end = pair_fork(options, 0, serve_until_closed);
    int log = dup(STDERR_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    pair_connect(&end, options);
    bool closed = read(STDIN_FILENO, &(char){0}, 1) < 0 && errno == EBADF;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        closed &= write(fd, "a line of output\n", 17) < 0 && errno == EBADF;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        dup2(log, fd);
    assert_true(closed);
    put_and_get_back(&end);
    pair_finish(&end, 0);
}

static void put_once_resumed(end_t *end)
{
    tell(end, 0);
    hear(end);
    put_and_get_back(end);
    pair_meet(end);
}

/* Stops this program too, and then resumes both. */
static void be_suspended(end_t *end, uint32_t timeout_ms)
{
    pid_t self = getpid();
    pid_t shell = fork_child();
    if (shell == 0) {
        stop_process(self);
        nap_ms(2 * timeout_ms);
        kill(end->their_program, SIGCONT);
        kill(self, SIGCONT);
        _exit(0);
    }
    assert_int_equal(reap(shell), 0);
}

ALONE_TEST(a_job_on_the_staged_path_may_be_suspended_past_its_timeout)
{
    sw_worker_options_t impatient = *options;
    impatient.timeout_ms = (uint32_t)allowing_for_load(400);
    setenv("SIDEWIRE_MEMORY_PATH", "staged", 1);
    end_t end = pair_start(&impatient, put_once_resumed);
    hear(&end);
    stop_process(end.their_program);
    /* Their worker waits for its program to stage this, and so falls silent. */
    assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.allocated, PAIR_BYTES, 0, 0));
    be_suspended(&end, impatient.timeout_ms);
    finish(end.queue);
    tell(&end, 0);
    pair_meet(&end);
    assert_true(path_bytes(end.worker, "program_staged") > 0);
    pair_finish(&end, 0);
}

static void outlive_the_service(end_t *end)
{
    assert_ok(sw_recv(end->queue, end->peer, 0, SW_TAG_EXACT, NULL, 0, 0, 0));
    tell(end, 0);
    finish_as(end->queue, SW_ERR_SERVICE_LOST, NULL);
    tell(end, 0);
    hear(end);
}

/* This end is inline, so it sees the region revoked before it sees the link end. */
ALONE_TEST(a_put_to_a_peer_whose_service_died_blames_the_peer_and_not_the_key)
{
    end_t end = pair_fork(options, 0, outlive_the_service);
    pair_connect(&end,
                 &(sw_worker_options_t){.size = sizeof *options, .placement = SW_WORKER_INLINE});
    assert_ok(sw_put(end.queue, end.peer, end.their_allocated, "mapped", 6, 0, 0));
    finish(end.queue);
    hear(&end);
    kill((pid_t)process_status(end.their_worker, "PPid"), SIGKILL);
    hear(&end);
    assert_ok(sw_put(end.queue, end.peer, end.their_allocated, "late", 4, 0, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    tell(&end, 0);
    pair_finish(&end, 0);
}

static void set_limit(int resource, rlim_t soft)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = soft;
    assert_int_equal(setrlimit(resource, &limit), 0);
}

ALONE_TEST(a_region_past_the_file_size_limit_fails_alone)
{
    sw_region_t *region;
    sw_worker_t *worker;
    end_t end = pair_start(options, serve_until_closed);
    set_limit(RLIMIT_FSIZE, 1000);
    assert_fails(sw_worker_create(options, &worker), SW_ERR_LIMIT, "ulimit -f");
    set_limit(RLIMIT_FSIZE, 64 << 20);
    assert_fails(sw_region_alloc(end.worker, 65 << 20, NULL, &region), SW_ERR_LIMIT, "ulimit -f");
    assert_ok(sw_region_alloc(end.worker, 1 << 20, NULL, &region));
    put_and_get_back(&end);
    pair_finish(&end, 0);
}

/* Each descriptor in turn is the last that the limit allows. */
ALONE_TEST(running_out_of_descriptors_names_the_limit_and_leaves_nothing)
{
    unsigned before = count_descriptors(getpid());
    sw_status_t status = SW_ERR_LIMIT;
    for (unsigned limit = before; status != SW_OK; limit++) {
        sw_worker_t *worker = NULL;
        sw_queue_t *queue;
        sw_region_t *region;
        sw_domain_t *domain;
        set_limit(RLIMIT_NOFILE, limit);
        status = sw_worker_create(options, &worker);
        if (status == SW_OK)
            status = sw_queue_create(worker, NULL, &queue);
        if (status == SW_OK)
            status = sw_region_alloc(worker, 1, NULL, &region);
        if (status == SW_OK)
            status = sw_domain_join(worker, NULL, &domain);
        if (status != SW_OK)
            assert_fails(status, SW_ERR_LIMIT, "ulimit -n");
        sw_worker_destroy(worker);
        set_limit(RLIMIT_NOFILE, 256);
        assert_int_equal(count_descriptors(getpid()), before);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(a_schedulers_warning_to_every_process_leaves_the_job_running, PROCESS, SHM),
        ON(neither_wait_nor_sigchld_tells_of_the_service, PROCESS, SHM),
        ON(the_programs_preloads_and_descriptors_stay_out_of_its_helpers, PROCESS, SHM),
        ON(a_job_on_the_staged_path_may_be_suspended_past_its_timeout, PROCESS, SHM),
        ON(a_job_on_the_staged_path_may_be_suspended_past_its_timeout, PROCESS, TCP),
        ON(a_put_to_a_peer_whose_service_died_blames_the_peer_and_not_the_key, PROCESS, SHM),
        EVERYWHERE(closed_standard_streams_stay_closed_and_may_be_reopened),
        EACH_PLACEMENT(a_region_past_the_file_size_limit_fails_alone, SHM),
        EACH_PLACEMENT(running_out_of_descriptors_names_the_limit_and_leaves_nothing, SHM),
    };
    return RUN_TESTS(tests);
}
