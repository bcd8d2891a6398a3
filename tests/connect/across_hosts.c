/* One rank of a job that the shell tests spread over network namespaces.
 *
 *     across_hosts exchange             prints "RANK TRANSPORT" for every other rank
 *     across_hosts by-files DIRECTORY   the same, with an all-gather that uses no network
 *     across_hosts heals CUT HEAL       two ranks; rank 0 runs these shell commands in mid-transfer
 *     across_hosts breaks CUT
 */
#include "support/processes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 100000, STREAM = 8 << 20, PIECES = 64, PIECE = STREAM / PIECES };

static uint32_t number_in(const char *name)
{
    const char *text = getenv(name);
    return text ? (uint32_t)strtoul(text, NULL, 10) : 0;
}

static int gather_by_files(void *directory, const void *mine, void *all, size_t length)
{
    static unsigned round;
    char draft[256];
    char path[256];
    round++;
    snprintf(draft, sizeof draft, "%s/draft.%u", (char *)directory, number_in("RANK"));
    snprintf(path, sizeof path, "%s/%u.%u", (char *)directory, round, number_in("RANK"));
    FILE *file = fopen(draft, "w");
    assert_true(file && fwrite(mine, length, 1, file) == 1 && fclose(file) == 0);
    assert_int_equal(rename(draft, path), 0);
    for (uint32_t rank = 0; rank < number_in("WORLD_SIZE"); rank++) {
        snprintf(path, sizeof path, "%s/%u.%u", (char *)directory, round, rank);
        assert_soon((file = fopen(path, "r")));
        assert_true(fread((char *)all + rank * length, length, 1, file) == 1 && fclose(file) == 0);
    }
    return 0;
}

static void exchange(rank_t *self)
{
    buffer_t mine = make_buffer(self, LENGTH, true, 0);
    buffer_t all = make_buffer(self, (size_t)self->size * LENGTH, true, 0);
    fill_pattern(mine.bytes, LENGTH, self->rank);
    assert_ok(sw_domain_exchange(self->domain, mine.bytes, all.bytes, LENGTH));
    for (uint32_t rank = 0; rank < self->size; rank++)
        assert_true(has_pattern(all.bytes + rank * LENGTH, LENGTH, rank));

    fill_pattern(mine.bytes, LENGTH, 100 + self->rank);
    for (uint32_t rank = 0; rank < self->size; rank++) {
        sw_peer_t peer = sw_domain_peer(self->domain, rank);
        assert_ok(sw_recv(self->queue, peer, 0, 0, all.bytes + rank * LENGTH, LENGTH, 0, 0));
        assert_ok(sw_send(self->queue, peer, 0, mine.bytes, LENGTH, 0, 0));
    }
    for (uint32_t i = 0; i < 2 * self->size; i++)
        finish(self->queue);
    for (uint32_t rank = 0; rank < self->size; rank++) {
        assert_true(has_pattern(all.bytes + rank * LENGTH, LENGTH, 100 + rank));
        sw_peer_info_t info = {.size = sizeof info};
        assert_ok(sw_peer_query(self->worker, sw_domain_peer(self->domain, rank), &info));
        if (rank != self->rank)
            printf("%u %s\n", rank, info.transport);
    }
    barrier(self);
}

static void run(const char *command)
{
    assert_int_equal(system(command), 0); // NOLINT(cert-env33-c): the test's own script wrote it
}

static void outage(rank_t *self, const char *cut, const char *heal)
{
    buffer_t buffer = make_buffer(self, STREAM, true, 0);
    sw_remote_t target = share(self, buffer.region);
    sw_completion_t done;
    if (self->rank == 0) {
        fill_pattern(buffer.bytes, STREAM, 1);
        assert_ok(sw_put(self->queue, self->other, target, buffer.bytes, PIECE, 0, 0));
        finish(self->queue);
        run(cut);
        for (size_t at = PIECE; at < STREAM; at += PIECE)
            assert_ok(sw_put(self->queue, self->other, sw_remote_at(target, at), buffer.bytes + at,
                             PIECE, 0, 0));
        if (heal) {
            assert_fails(sw_wait(self->queue, 500, &done), SW_ERR_TIMEOUT, NULL);
            run(heal);
        }
        for (size_t i = 1; i < PIECES; i++)
            finish_as(self->queue, heal ? SW_OK : SW_ERR_PEER_LOST, heal ? NULL : "rank 1");
    } else if (!heal) {
        assert_ok(sw_peer_watch(self->queue, self->other, 0, 0));
        finish_as(self->queue, SW_ERR_PEER_LOST, "rank 0");
    }
    /* The ranks' own meeting point notices too, although it has no timeout once they have joined.
     */
    assert_fails(sw_domain_exchange(self->domain, NULL, NULL, 0), heal ? SW_OK : SW_ERR_PEER_LOST,
                 heal ? NULL : "is lost");
    assert_true(!heal || has_pattern(buffer.bytes, STREAM, 1));
}

int main(int argc, char **argv)
{
    harness_start(1, argv);
    harness_in_child();
    const char *mode = argc > 1 ? argv[1] : "";
    sw_domain_options_t by_files = {sizeof by_files, gather_by_files, argv[argc - 1],
                                    number_in("RANK"), number_in("WORLD_SIZE")};
    rank_t self = {0};
    assert_ok(sw_worker_create(NULL, &self.worker));
    if (sw_domain_join(self.worker, strcmp(mode, "by-files") == 0 ? &by_files : NULL,
                       &self.domain) != SW_OK) {
        puts(sw_error());
        sw_worker_destroy(self.worker);
        return 1;
    }
    assert_ok(sw_queue_create(self.worker, NULL, &self.queue));
    self.rank = sw_domain_rank(self.domain);
    self.size = sw_domain_size(self.domain);
    self.other = sw_domain_peer(self.domain, (self.rank + 1) % self.size);
    if (argc > 2 && strcmp(mode, "by-files") != 0)
        outage(&self, argv[2], argv[3]);
    else
        exchange(&self);
    sw_worker_destroy(self.worker);
    return 0;
}
