/* An engine that can go on no longer: what its program and its peers then see. */
#include "support/pair.h"

#include <stdlib.h>

enum { DEPTH = 3072 };

static _Thread_local bool out_of_memory;

#if !SANITIZED
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);

SW_API void *malloc(size_t size)
{
    return out_of_memory ? NULL : __libc_malloc(size);
}
#endif

/* Every command for this peer fails at once, with a long text. */
static sw_peer_t make_refused_peer(sw_worker_t *worker, sw_queue_t *queue)
{
    sw_peer_t ends[2];
    sw_peer_desc_t descs[2];
    for (int i = 0; i < 2; i++)
        assert_ok(sw_peer_create(worker, NULL, &ends[i], &descs[i]));
    assert_ok(sw_peer_close(worker, ends[1]));
    assert_ok(sw_peer_connect(worker, ends[0], &descs[1]));
    assert_ok(sw_recv(queue, ends[0], 1, SW_TAG_EXACT, NULL, 0, 0, 0));
    finish_as(queue, SW_ERR_REFUSED, "stale");
    assert_ok(sw_send(queue, ends[0], 1, NULL, 0, 0, 0));
    finish_as(queue, SW_ERR_REFUSED, "stale");
    return ends[0];
}

/* A queue's worth of long texts is more than its completion ring holds. */
static void overflow(sw_queue_t *queue, sw_peer_t refusing)
{
    out_of_memory = true;
    uint64_t posted = 0;
    while (posted < DEPTH && sw_send(queue, refusing, 1, NULL, 0, 0, posted) == SW_OK)
        posted++;
    out_of_memory = false;
    assert_int_equal(posted, DEPTH);
}

static void expect_each_completion(sw_queue_t *queue)
{
    static bool completed[DEPTH];
    int lost = 0;
    for (int i = 0; i < DEPTH; i++) {
        sw_completion_t done;
        assert_int_equal(sw_queue_arm(queue), SW_ERR_AGAIN);
        assert_ok(sw_wait(queue, (int)allowing_for_load(2000), &done));
        assert_false(completed[done.cookie]);
        completed[done.cookie] = true;
        lost += done.status == SW_ERR_WORKER_LOST;
    }
    assert_in_range(lost, 1, DEPTH - 1);
}

static void await_the_loss(end_t *end)
{
    pair_meet(end);
    assert_ok(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, NULL, 0, 0, 0));
    tell(end, 0);
    finish_as(end->queue, SW_ERR_PEER_LOST, NULL);
    tell(end, 0);
}

static end_t start_waiting_for_each_other(const sw_worker_options_t *options)
{
    end_t end = pair_start(options, await_the_loss);
    pair_meet(&end);
    hear(&end);
    assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.allocated, 8, 0, 0));
    return end;
}

static void expect_the_end(end_t *end)
{
    finish_as(end->queue, SW_ERR_WORKER_LOST, "worker");
    assert_fails(sw_recv(end->queue, end->peer, 1, SW_TAG_EXACT, end->allocated, 8, 0, 0),
                 SW_ERR_WORKER_LOST, "worker");
    hear(end); /* the peer learns of it while the worker still exists */
    sw_queue_destroy(end->queue);
    sw_region_destroy(end->regions[0]);
    sw_region_destroy(end->regions[1]);
    pair_finish(end, 0);
}

ALONE_TEST(it_ends_if_a_completion_finds_no_room)
{
    if (SANITIZED)
        skip_alone("the sanitizers replace malloc");
    sw_worker_options_t deep = *options;
    deep.max_inflight = DEPTH;
    end_t end = start_waiting_for_each_other(&deep);
    sw_queue_t *queue;
    assert_ok(sw_queue_create(end.worker, NULL, &queue));
    overflow(queue, make_refused_peer(end.worker, queue));
    expect_each_completion(queue);
    expect_the_end(&end);
}

ALONE_TEST(it_ends_at_a_damaged_command)
{
    end_t end = start_waiting_for_each_other(options);
    end_engine(end.queue);
    expect_the_end(&end);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(it_ends_if_a_completion_finds_no_room, INLINE, SHM),
        ON(it_ends_if_a_completion_finds_no_room, INLINE, TCP),
        ON(it_ends_at_a_damaged_command, ADAPTIVE, SHM),
        ON(it_ends_at_a_damaged_command, ADAPTIVE, TCP),
        ON(it_ends_at_a_damaged_command, THREAD, SHM),
        ON(it_ends_at_a_damaged_command, PROCESS, SHM),
    };
    return RUN_TESTS(tests);
}
