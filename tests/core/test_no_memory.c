/* What a worker does when memory runs out and stays out. test_injection.c fails single calls. */
#include "support/processes.h"

#include <stdlib.h>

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
ALONE_TEST(every_command_completes_though_a_completion_found_no_room)
{
    enum { DEPTH = 3072 };
    if (SANITIZED)
        skip_alone("the sanitizers replace malloc");
    sw_worker_options_t deep = *options;
    deep.max_inflight = DEPTH;
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_queue_t *bystander;
    assert_ok(sw_worker_create(&deep, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_queue_create(worker, NULL, &bystander));
    sw_peer_t refusing = make_refused_peer(worker, queue);
    sw_peer_t unconnected;
    assert_ok(sw_peer_create(worker, NULL, &unconnected, &(sw_peer_desc_t){0}));
    uint64_t word;
    assert_ok(sw_recv(bystander, unconnected, 1, SW_TAG_EXACT, &word, sizeof word, 0, 0));

    out_of_memory = true;
    uint64_t posted = 0;
    while (posted < DEPTH && sw_send(queue, refusing, 1, NULL, 0, 0, posted) == SW_OK)
        posted++;
    out_of_memory = false;
    assert_int_equal(posted, DEPTH);

    static bool completed[DEPTH];
    int lost = 0;
    for (int i = 0; i < DEPTH; i++) {
        sw_completion_t done;
        assert_ok(sw_wait(queue, (int)allowing_for_load(2000), &done));
        assert_false(completed[done.cookie]);
        completed[done.cookie] = true;
        lost += done.status == SW_ERR_WORKER_LOST;
    }
    assert_in_range(lost, 1, DEPTH - 1);
    finish_as(bystander, SW_ERR_WORKER_LOST, "no memory");
    assert_fails(sw_recv(bystander, unconnected, 1, SW_TAG_EXACT, &word, sizeof word, 0, 0),
                 SW_ERR_WORKER_LOST, "no memory");
    sw_queue_destroy(queue);
    sw_worker_destroy(worker);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        ON(every_command_completes_though_a_completion_found_no_room, INLINE, SHM),
    };
    return RUN_TESTS(tests);
}
