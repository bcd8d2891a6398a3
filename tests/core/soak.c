/* soak SECONDS SEED LINKS: eight members exchange verified traffic, while their programs, workers
 * and services are killed, stopped and replaced. On a slow machine it goes on until enough have
 * been. Memory that a member has got back must stay unchanged when a stopped process resumes.
 *
 * A domain cannot replace a rank, so each pair has a connection, made through a board in shared
 * memory. The seed fixes the faults and their moments, though not what each one interrupts. */
#include "soak.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MEAN_GAP_MS = 60, SHORT_STOP_MS = 50, KILLS_PER_MINUTE = 100 };

typedef struct {
    board_t *board;
    uint64_t random;
    pid_t pids[MEMBERS];
    uint64_t resume_at[MEMBERS]; /* zero unless stopped */
    unsigned stops;
} chaos_t;

static void start_member(chaos_t *chaos, unsigned index)
{
    uint64_t seed = next_random(&chaos->random);
    chaos->resume_at[index] = 0;
    chaos->pids[index] = fork_child();
    if (chaos->pids[index] == 0) {
        alarm(0);
        run_member(chaos->board, index, seed);
        exit(0);
    }
}

static void resume_due(chaos_t *chaos, uint64_t now)
{
    for (unsigned index = 0; index < MEMBERS; index++) {
        if (chaos->resume_at[index] != 0 && chaos->resume_at[index] <= now) {
            kill(chaos->pids[index], SIGCONT);
            chaos->resume_at[index] = 0;
        }
    }
}

static void strike(chaos_t *chaos)
{
    uint64_t choice = next_random(&chaos->random);
    unsigned index = SURVIVORS + choice % (MEMBERS - SURVIVORS);
    unsigned kind = choice >> 8 & 7;
    if (kind < 3) {
        kill(chaos->pids[index], SIGKILL);
        /* Any other end is a failed assertion or a crash. */
        assert_int_equal(reap(chaos->pids[index]), 128 + SIGKILL);
        chaos->board->kills++;
        start_member(chaos, index);
    } else if (kind == 3) {
        bool past_timeout = (choice >> 16) % 2 == 0;
        kill(chaos->pids[index], SIGSTOP);
        chaos->resume_at[index] =
            now_ms() + (past_timeout ? 2 * TIMEOUT_MS : (choice >> 24) % SHORT_STOP_MS);
        chaos->stops++;
    } else {
        chaos->board->orders[index] = kind == 4   ? STOP_WORKER
                                      : kind == 5 ? KILL_SERVICE
                                                  : KILL_WORKER;
    }
}

/* The services and workers of killed members fall to us. No member ends by itself. */
static void reap_orphans(const chaos_t *chaos)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        for (unsigned index = 0; index < MEMBERS; index++)
            if (pid == chaos->pids[index])
                fail_msg("member %u failed", index);
}

/* Whatever happened, every pair must find its way back to moving data. */
static void await_recovery(board_t *board)
{
    for (unsigned index = 0; index < MEMBERS; index++) {
        for (unsigned other = 0; other < MEMBERS; other++) {
            uint64_t before = board->received[index][other];
            assert_soon(index == other || board->received[index][other] > before);
        }
    }
}

int main(int argc, char **argv)
{
    static const char *const links[] = {[SW_LINK_AUTO] = "both",
                                        [SW_LINK_SHM] = "shm",
                                        [SW_LINK_TCP] = "tcp",
                                        [SW_LINK_RDMA] = "rdma"};
    sw_link_kind_t link = SW_LINK_AUTO;
    while (argc == 4 && link <= SW_LINK_RDMA && strcmp(argv[3], links[link]) != 0)
        link++;
    if (argc != 4 || link > SW_LINK_RDMA) {
        fputs("Usage: soak SECONDS SEED both|shm|tcp|rdma\n", stderr);
        return 2;
    }
    harness_start(1, argv);
    harness_in_child();
    alarm(0);
    adopt_orphans();
    board_t *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    board->link = link;
    chaos_t chaos = {.board = board, .random = strtoull(argv[2], NULL, 10)};
    for (unsigned index = 0; index < MEMBERS; index++)
        start_member(&chaos, index);
    await_recovery(board);

    uint64_t duration = strtoull(argv[1], NULL, 10) * 1000;
    uint64_t kills = duration * KILLS_PER_MINUTE / 60000;
    for (uint64_t start = now_ms(); now_ms() - start < duration || board->kills < kills;) {
        board->phase = now_ms() - start < duration / 2 ? FIRST_HALF : SECOND_HALF;
        nap_ms(next_random(&chaos.random) % (2 * MEAN_GAP_MS));
        resume_due(&chaos, now_ms());
        strike(&chaos);
        reap_orphans(&chaos);
    }
    resume_due(&chaos, UINT64_MAX);
    await_recovery(board);

    board->phase = ENDING;
    for (unsigned index = 0; index < MEMBERS; index++)
        assert_int_equal(reap(chaos.pids[index]), 0);
    assert_no_child_is_left();
    printf("seed %s: %" PRIu64 " kills, %u programs stopped, %" PRIu64 " connections, %" PRIu64
           " commands of which %" PRIu64 " failed, %" PRIu64 " MiB verified, %" PRIu64
           " MiB unchanged once handed back\n",
           argv[2], (uint64_t)board->kills, chaos.stops, board->connections / 2,
           (uint64_t)board->commands, (uint64_t)board->failures, board->bytes >> 20,
           board->sealed >> 20);
    return 0;
}
