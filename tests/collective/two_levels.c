/* A rank of test_two_levels.sh: `two_levels forms`, `two_levels blocks BYTES`, or `two_levels COUNT
 * NAMED COMMAND`, where rank 0 runs COMMAND in the middle of allreduces, with the last rank's pid
 * in $LAST. Every rank but the last must then fail with the name of a rank from NAMED on, or of one
 * on the other side of it. */
#include "forms.h"
#include "support/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void disagree(rank_t *self)
{
    static float data[40000];
    sw_queue_t *queue = self->queue;
    sw_team_t all = sw_team_all(self->domain);
    bool odd = self->rank == self->size - 1;
    for (size_t count = 1; count <= 40000; count *= 200) {
        assert_ok(sw_allreduce(queue, all, data, data, odd ? 2 : count, SW_FLOAT, SW_SUM,
                               SW_FIXED_ORDER, 0));
        finish_as(queue, SW_ERR_INVALID, "allreduce of 2 float");
        assert_ok(sw_broadcast(queue, all, data, count, SW_FLOAT, odd, 0, 0));
        finish_as(queue, SW_ERR_INVALID, "with root 1");
    }
    sw_extent_t extents[16] = {0};
    assert_ok(sw_team_gatherv(queue, all, data, NULL, odd, extents, SW_FLOAT, 0, 0, 0));
    finish_as(queue, SW_ERR_INVALID, "sends 4 bytes to rank 0, which expects 0");
}

static void lose_last_rank(rank_t *self, size_t count, uint32_t named, const char *command)
{
    sw_team_t all = sw_team_all(self->domain);
    float *data = (float *)make_buffer(self, count * sizeof *data, false, 0).bytes;
    uint32_t last = (uint32_t)getpid();
    assert_ok(sw_broadcast(self->queue, all, &last, 1, SW_UINT32, self->size - 1, 0, 0));
    finish(self->queue);
    char pid[16];
    snprintf(pid, sizeof pid, "%u", last);
    setenv("LAST", pid, 1);

    sw_completion_t done = {0};
    for (int round = 0; done.status == SW_OK; round++) {
        assert_ok(
            sw_allreduce(self->queue, all, data, data, count, SW_FLOAT, SW_SUM, SW_FIXED_ORDER, 0));
        if (self->rank == 0 && round == 3)
            assert_true(shell(command));
        assert_ok(sw_wait(self->queue, PATIENCE_MS, &done));
    }
    assert_fails(done.status, SW_ERR_PEER_LOST, "peer rank ");
    uint32_t blamed =
        (uint32_t)strtoul(strstr(done.message, "peer rank ") + strlen("peer rank "), NULL, 10);
    if (self->rank < named && blamed < named)
        fail_msg("rank %u blames the wrong one: %s", self->rank, done.message);
    if (self->rank >= named)
        return;

    sw_team_t survivors;
    assert_ok(sw_team_shrink(self->queue, all, &survivors, NULL, 0, 0));
    finish(self->queue);
    assert_int_equal(survivors.ranks, named);
    try_forms(self, survivors, self->rank, 1, 16, 1000);
    if (self->rank == 0)
        assert_true(shell("kill -KILL $LAST 2>/dev/null || true"));
}

/* In place, and not, by turns. */
static void trade_blocks(rank_t *self, size_t block)
{
    uint8_t *sent = make_buffer(self, self->size * block, false, 0).bytes;
    uint8_t *apart = make_buffer(self, self->size * block, false, 0).bytes;
    for (size_t turn = 0; turn < 4; turn++) {
        uint8_t *got = turn % 2 ? apart : sent;
        for (size_t rank = 0; rank < self->size; rank++)
            fill_pattern(sent + rank * block, block, self->rank + 100 * (rank + 100 * turn));
        assert_ok(
            sw_alltoall(self->queue, sw_team_all(self->domain), sent, got, block, SW_BYTE, 0, 0));
        finish(self->queue);
        for (size_t rank = 0; rank < self->size; rank++)
            assert_true(
                has_pattern(got + rank * block, block, rank + 100 * (self->rank + 100 * turn)));
    }
}

int main(int argc, char **argv)
{
    harness_start(1, argv);
    harness_in_child();
    rank_t self = {0};
    assert_ok(sw_worker_create(NULL, &self.worker));
    assert_ok(sw_domain_join(self.worker, NULL, &self.domain));
    assert_ok(sw_queue_create(self.worker, NULL, &self.queue));
    self.rank = sw_domain_rank(self.domain);
    self.size = sw_domain_size(self.domain);
    if (argc == 4) {
        lose_last_rank(&self, strtoul(argv[1], NULL, 10), (uint32_t)strtoul(argv[2], NULL, 10),
                       argv[3]);
    } else if (strcmp(argv[1], "blocks") == 0) {
        trade_blocks(&self, strtoul(argv[2], NULL, 10));
    } else {
        disagree(&self);
        try_forms(&self, sw_team_all(self.domain), self.rank, env_number("SEED", self.size),
                  (unsigned)env_number("CASES", 96), 400000);
        assert_true(path_bytes(self.worker, "frames") > 0);
    }
    sw_worker_destroy(self.worker);
    return 0;
}
