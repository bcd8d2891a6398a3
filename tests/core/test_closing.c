/* Connecting, and ending in good order: peers, domains and queues. */
#include "support/pair.h"

#include <string.h>
#include <unistd.h>

enum { QUARTER = PAIR_BYTES / 4 };

/* Far less than the worker's timeout, which is how a close that is stuck would end. */
static void close_promptly(end_t *end)
{
    uint64_t start = now_ms();
    assert_ok(sw_peer_close(end->worker, end->peer));
    assert_in_range(now_ms() - start, 0, 20000);
}

static void expect_four_quarters(end_t *end)
{
    serve_until_closed(end);
    assert_true(has_pattern(end->ordinary, PAIR_BYTES, 1));
}

static void put_four_quarters(end_t *end, bool fenced)
{
    fill_pattern(end->ordinary, PAIR_BYTES, 1);
    for (uint64_t i = 0; i < 4; i++) {
        assert_ok(sw_put(end->queue, end->peer, sw_remote_at(end->their_ordinary, i * QUARTER),
                         end->ordinary + i * QUARTER, QUARTER, 0, i));
        if (fenced)
            assert_ok(sw_fence(end->queue, SW_QUIET, 0));
    }
}

ALONE_TEST(closing_finishes_what_was_posted)
{
    end_t end = pair_start(options, expect_four_quarters);
    put_four_quarters(&end, false);
    close_promptly(&end);
    for (uint64_t i = 0; i < 4; i++)
        assert_int_equal(finish(end.queue).cookie, i);
    assert_fails(sw_peer_close(end.worker, end.peer), SW_ERR_INVALID, "has been closed");
    pair_finish(&end, 0);
}

ALONE_TEST(destroying_a_worker_finishes_what_waits_behind_fences)
{
    end_t end = pair_start(options, expect_four_quarters);
    put_four_quarters(&end, true);
    pair_finish(&end, 0);
}

ALONE_TEST(closing_cancels_what_waits_for_a_match)
{
    end_t end = pair_start(options, serve_until_closed);
    assert_ok(sw_send(end.queue, end.peer, 1, end.allocated, PAIR_BYTES, 0, 0));
    assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.ordinary, 8, 0, 0));
    close_promptly(&end);
    finish_as(end.queue, SW_ERR_CANCELED, "unmatched");
    finish_as(end.queue, SW_ERR_CLOSED, "closed by this program");
    pair_finish(&end, 0);
}

/* On a strict connection, the puts wait for the messages before them. */
ALONE_TEST(closing_cancels_an_unmatched_message_that_holds_others_up)
{
    end_t end = pair_fork(options, SW_PEER_STRICT, expect_four_quarters);
    pair_connect(&end, options);
    for (int round = 0; round < 2; round++) {
        assert_ok(sw_send(end.queue, end.peer, 1, "unwanted", 8, 0, 9));
        put_four_quarters(&end, false);
    }
    close_promptly(&end);
    for (int i = 0; i < 10; i++) {
        sw_completion_t done;
        assert_ok(sw_poll(end.queue, &done));
        assert_int_equal(done.status, done.cookie == 9 ? SW_ERR_CANCELED : SW_OK);
    }
    pair_finish(&end, 0);
}

static void send_and_leave(end_t *end)
{
    hear(end);
    assert_ok(sw_send(end->queue, end->peer, 1, "goodbye", 8, SW_QUIET, 0));
}

ALONE_TEST(a_message_outlasts_its_sender)
{
    end_t end = pair_start(options, send_and_leave);
    tell(&end, 0);
    await_end(end.their_program);
    for (int i = 0; i < 2; i++) {
        assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.ordinary, 8, 0, 0));
        finish_as(end.queue, i == 0 ? SW_OK : SW_ERR_CLOSED, i == 0 ? NULL : "has closed its end");
    }
    assert_string_equal((char *)end.ordinary, "goodbye");
    pair_finish(&end, 0);
}

/* Nearly as many empty ones as a link on one host holds. */
enum { LINKFUL = 3900 };

static void fill_the_link_and_leave(end_t *end)
{
    hear(end);
    for (uint64_t i = 0; i < LINKFUL; i++)
        assert_ok(sw_send(end->queue, end->peer, i, "", 0, SW_QUIET, 0));
}

/* The first message is awaited, which makes a stream of those behind it. */
ALONE_TEST(a_full_link_outlasts_its_sender)
{
    end_t end = pair_start(options, fill_the_link_and_leave);
    assert_ok(sw_recv(end.queue, end.peer, 0, SW_TAG_EXACT, end.ordinary, 8, SW_QUIET, 0));
    assert_ok(sw_peer_watch(end.queue, end.peer, 0, 0));
    tell(&end, 0);
    await_end(end.their_program);
    finish_as(end.queue, SW_ERR_CLOSED, "has closed its end");
    for (uint64_t i = 1; i < LINKFUL; i++) {
        assert_ok(sw_recv(end.queue, end.peer, i, SW_TAG_EXACT, end.ordinary, 8, 0, 0));
        finish(end.queue);
    }
    pair_finish(&end, 0);
}

/* No link was ever opened, so there was none to say goodbye on. */
RANKS_TEST(a_rank_that_left_unused_counts_as_closed, 2)
{
    sw_domain_t *second;
    assert_ok(sw_domain_join(self->worker, NULL, &second));
    if (self->rank == 1)
        sw_domain_leave(second);
    barrier(self);
    if (self->rank == 0) {
        assert_ok(sw_recv(self->queue, sw_domain_peer(second, 1), 0, 0, NULL, 0, 0, 0));
        finish_as(self->queue, SW_ERR_CLOSED, "rank 1");
    }
}

ALONE_TEST(a_descriptor_admits_one_other_end)
{
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_peer_t peers[4];
    sw_peer_desc_t descs[4];
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    for (int i = 0; i < 4; i++)
        assert_ok(sw_peer_create(worker, NULL, &peers[i], &descs[i]));
    assert_ok(sw_send(queue, peers[0], 0, NULL, 0, 0, 0));
    finish_as(queue, SW_ERR_INVALID, "not connected yet");

    /* One side's call is enough. */
    assert_ok(sw_peer_connect(worker, peers[1], &descs[0]));
    assert_ok(sw_send(queue, peers[1], 0, NULL, 0, SW_QUIET, 0));
    assert_ok(sw_recv(queue, peers[0], 0, 0, NULL, 0, 0, 0));
    finish(queue);
    assert_fails(sw_peer_connect(worker, peers[0], &descs[2]), SW_ERR_EXISTS, "another end");

    for (int i = 2; i < 4; i++) {
        assert_ok(sw_peer_connect(worker, peers[i], &descs[0]));
        assert_ok(sw_peer_watch(queue, peers[i], 0, 0));
        finish_as(queue, SW_ERR_REFUSED, "stale or was used before");
        if (i == 2)
            assert_ok(sw_peer_close(worker, peers[0]));
    }
    sw_worker_destroy(worker);
}

ALONE_TEST(a_damaged_descriptor_is_refused)
{
    sw_worker_t *worker;
    sw_region_t *region;
    sw_peer_t peer;
    sw_peer_desc_t desc;
    sw_region_desc_t region_desc;
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_peer_create(worker, NULL, &peer, &desc));
    assert_ok(sw_region_alloc(worker, 1, NULL, &region));
    assert_ok(sw_region_export(region, &region_desc));

    size_t used = sizeof desc;
    while (desc.bytes[used - 1] == 0)
        used--;
    for (size_t at = 0; at < used; at++) {
        desc.bytes[at] ^= 0x10;
        assert_fails(sw_peer_connect(worker, peer, &desc), SW_ERR_PROTOCOL,
                     at / 8 == 1 ? "version" : "descriptor");
        desc.bytes[at] ^= 0x10;
    }
    for (size_t at = 0; at < sizeof region_desc; at++) {
        sw_region_info_t info = {.size = sizeof info};
        region_desc.bytes[at] ^= 0x10;
        assert_fails(sw_region_import(&region_desc, &info), SW_ERR_PROTOCOL, "descriptor");
        region_desc.bytes[at] ^= 0x10;
    }
    sw_worker_destroy(worker);
}

static void send_after_meeting(end_t *end)
{
    pair_meet(end);
    assert_ok(sw_send(end->queue, end->peer, 1, "mine", 5, SW_QUIET, 0));
    serve_until_closed(end);
}

ALONE_TEST(destroying_a_queue_withdraws_its_commands)
{
    end_t end = pair_start(options, send_after_meeting);
    sw_queue_t *queue;
    assert_ok(sw_queue_create(end.worker, NULL, &queue));
    assert_ok(sw_recv(queue, end.peer, 1, SW_TAG_EXACT, end.allocated, PAIR_BYTES, 0, 0));
    assert_ok(sw_signal_wait(queue, SW_PEER_NONE, (uint64_t *)end.allocated, SW_CMP_NE, 0, 0, 0));
    assert_ok(sw_peer_watch(queue, end.peer, 0, 0));
    assert_ok(sw_send(queue, end.peer, 2, end.ordinary, PAIR_BYTES, SW_QUIET, 0));
    assert_ok(sw_fence(queue, 0, 0));
    assert_ok(sw_recv(queue, end.peer, 0, 0, end.allocated, PAIR_BYTES, 0, 0));
    uint64_t start = now_ms();
    sw_queue_destroy(queue);
    assert_in_range(now_ms() - start, 0, 20000);

    pair_meet(&end);
    assert_ok(sw_recv(end.queue, end.peer, 1, SW_TAG_EXACT, end.ordinary, 8, 0, 0));
    finish(end.queue);
    assert_string_equal((char *)end.ordinary, "mine");
    assert_int_equal(end.allocated[0], 0);
    pair_finish(&end, 0);
}

enum { BURST = 20 };

static void receive_a_burst(end_t *end)
{
    for (uint64_t i = 0; i < BURST; i++) {
        assert_ok(sw_recv(end->queue, end->peer, i, SW_TAG_EXACT, end->ordinary, 8, 0, 0));
        assert_ok(sw_wait(end->queue, 10000, &(sw_completion_t){0}));
    }
    tell(end, 0);
    serve_until_closed(end);
}

/* An inline worker packs them, and keeps no record of them. */
ALONE_TEST(destroying_a_queue_sends_its_quiet_messages)
{
    end_t end = pair_start(options, receive_a_burst);
    sw_queue_t *queue;
    assert_ok(sw_queue_create(end.worker, NULL, &queue));
    for (uint64_t i = 0; i < BURST; i++)
        assert_ok(sw_send(i < 2 ? end.queue : queue, end.peer, i, "payload", 8, SW_QUIET, 0));
    sw_queue_destroy(queue);
    hear(&end);
    pair_finish(&end, 0);
}

static void live_briefly(const sw_worker_options_t *options)
{
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    sw_region_t *region;
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_domain_join(worker, NULL, &domain));
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_region_alloc(worker, 8, NULL, &region));
    assert_ok(sw_put(queue, sw_domain_peer(domain, 0), region_start(region), "x", 1, 0, 0));
    finish(queue);
    assert_ok(sw_recv(queue, SW_PEER_ANY, 0, 0, NULL, 0, 0, 0));
    sw_worker_destroy(worker);
}

ALONE_TEST(destroying_a_worker_gives_everything_back)
{
    live_briefly(options); /* UCX keeps a few things for good */
    unsigned descriptors = count_descriptors(getpid());
    unsigned mappings = count_shared_mappings(getpid());
    live_briefly(options);
    assert_int_equal(count_descriptors(getpid()), descriptors);
    assert_int_equal(count_shared_mappings(getpid()), mappings);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(closing_finishes_what_was_posted),
        EVERYWHERE(destroying_a_worker_finishes_what_waits_behind_fences),
        EVERYWHERE(closing_cancels_what_waits_for_a_match),
        EVERYWHERE(closing_cancels_an_unmatched_message_that_holds_others_up),
        EVERYWHERE(a_message_outlasts_its_sender),
        ON(a_full_link_outlasts_its_sender, INLINE, SHM),
        EVERYWHERE(a_rank_that_left_unused_counts_as_closed),
        EVERYWHERE(a_descriptor_admits_one_other_end),
        ON(a_damaged_descriptor_is_refused, INLINE, SHM),
        ON(a_damaged_descriptor_is_refused, INLINE, TCP),
        EVERYWHERE(destroying_a_queue_withdraws_its_commands),
        EVERYWHERE(destroying_a_queue_sends_its_quiet_messages),
        EVERYWHERE(destroying_a_worker_gives_everything_back),
    };
    return RUN_TESTS(tests);
}
