/* Memory that has gone back to the program is never written again, whatever a peer does later. */
#include "support/pair.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PUT = 1, SEAL = 0x5a };

static bool holds_only(const uint8_t *bytes, uint8_t value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, PAIR_BYTES - 1) == 0;
}

static sw_worker_options_t impatient(const sw_worker_options_t *options)
{
    sw_worker_options_t changed = *options;
    changed.timeout_ms = (uint32_t)allowing_for_load(300);
    return changed;
}

/* ---- A peer that stands still in the middle of a put --------------------------------------- */

static void stall_in_a_put(end_t *end)
{
    memset(end->ordinary, PUT, PAIR_BYTES);
    stall_at(end, end->ordinary + PAIR_BYTES / 8, PAIR_BYTES / 8);
    assert_ok(sw_put(end->queue, end->peer, end->their_allocated, end->ordinary, PAIR_BYTES, 0, 0));
    sw_completion_t done;
    assert_ok(sw_wait(end->queue, PATIENCE_MS, &done));
    assert_int_not_equal(done.status, SW_OK);
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    assert_ok(sw_wait(end->queue, PATIENCE_MS, &done));
    tell(end, 0);
    hear(end);
}

static end_t lose_a_stalled_peer(const sw_worker_options_t *options)
{
    sw_worker_options_t mine = impatient(options);
    end_t end =
        pair_fork(&(sw_worker_options_t){.size = sizeof mine, .placement = SW_WORKER_INLINE}, 0,
                  stall_in_a_put);
    pair_connect(&end, &mine);
    assert_ok(sw_peer_watch(end.queue, end.peer, 0, 0));
    finish_as(end.queue, SW_ERR_PEER_LOST, "silent");
    hear(&end);
    return end;
}

ALONE_TEST(revoking_waits_for_a_lost_peer_to_let_go)
{
    end_t end = lose_a_stalled_peer(options);
    assert_ok(sw_peer_close(end.worker, end.peer));
    assert_ok(sw_region_revoke(end.regions[0]));
    assert_fails(sw_region_revoke(end.regions[1]), SW_ERR_TIMEOUT, "middle of a put");
    tell(&end, 0);
    hear(&end);
    assert_ok(sw_region_revoke(end.regions[1]));
    memset(end.allocated, SEAL, PAIR_BYTES);
    tell(&end, 0);
    await_end(end.their_program);
    assert_true(holds_only(end.allocated, SEAL));
    pair_finish(&end, 0);
}

ALONE_TEST(revoking_succeeds_once_a_lost_peer_has_ended)
{
    end_t end = lose_a_stalled_peer(options);
    kill(end.their_program, SIGKILL);
    await_end(end.their_program);
    assert_ok(sw_region_revoke(end.regions[1]));
    pair_finish(&end, 128 + SIGKILL);
}

ALONE_TEST(a_destroyed_regions_successor_is_left_alone)
{
    end_t end = lose_a_stalled_peer(options);
    sw_region_destroy(end.regions[1]);
    sw_region_t *successor;
    assert_ok(sw_region_alloc(end.worker, PAIR_BYTES, NULL, &successor));
    tell(&end, 0);
    hear(&end);
    assert_true(holds_only(sw_region_address(successor), 0));
    tell(&end, 0);
    pair_finish(&end, 0);
}

/* ---- A worker that outlasts its claim on the program ---------------------------------------- */

static void await_loss(end_t *end)
{
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    finish_as(end->queue, SW_ERR_PEER_LOST, NULL);
}

ALONE_TEST(a_silent_worker_is_killed_even_if_its_service_is_stopped)
{
    sw_worker_options_t mine = impatient(options);
    end_t end = pair_fork(options, 0, await_loss);
    pair_connect(&end, &mine);
    pid_t worker = worker_pid(end.worker);
    pid_t service = (pid_t)process_status(worker, "PPid");
    assert_ok(sw_recv(end.queue, end.peer, 0, 0, end.allocated, PAIR_BYTES, 0, 0));
    stop_process(service);
    stop_process(worker);
    finish_as(end.queue, SW_ERR_WORKER_LOST, "silent");
    await_end(worker);
    kill(service, SIGCONT);
    pair_finish(&end, 0);
}

/* The child keeps the worker's sockets open, and no fork handler hears of it. */
static void exec_beside_a_child(end_t *end)
{
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        alarm(PATIENCE_MS / 1000);
        pause();
    }
    char numbers[64];
    snprintf(numbers, sizeof numbers, "%" PRIuPTR " %d %d", (uintptr_t)end->ordinary, end->socket,
             child);
    fcntl(end->socket, F_SETFD, 0);
    execl("/proc/self/exe", "successor", "--successor", numbers, NULL);
    fail();
}

static int succeed(char *numbers)
{
    void *address = (void *)(uintptr_t)strtoull(numbers, &numbers, 10);
    end_t end = {.socket = (int)strtol(numbers, &numbers, 10)};
    pid_t child = (pid_t)strtol(numbers, NULL, 10);
    uint8_t *bytes =
        mmap(address, PAIR_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    tell(&end, 0);
    hear(&end);
    kill(child, SIGKILL);
    reap(child);
    return !holds_only(bytes, 0);
}

ALONE_TEST(a_worker_leaves_its_programs_successor_alone)
{
    end_t end = pair_start(options, exec_beside_a_child);
    hear(&end);
    memset(end.ordinary, PUT, PAIR_BYTES);
    assert_ok(sw_put(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
    assert_ok(sw_get(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
    for (int i = 0; i < 2; i++)
        finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    tell(&end, 0);
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--successor") == 0)
        return succeed(argv[2]);
    const struct CMUnitTest tests[] = {
        ON(revoking_waits_for_a_lost_peer_to_let_go, PROCESS, SHM),
        ON(revoking_waits_for_a_lost_peer_to_let_go, INLINE, SHM),
        ON(revoking_succeeds_once_a_lost_peer_has_ended, THREAD, SHM),
        ON(a_destroyed_regions_successor_is_left_alone, PROCESS, SHM),
        ON(a_silent_worker_is_killed_even_if_its_service_is_stopped, PROCESS, SHM),
        ON(a_worker_leaves_its_programs_successor_alone, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
