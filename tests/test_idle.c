/* Commands among very many idle ones are still found: by a signal, a peer's end, sw_cancel(), or an
 * event loop. */
#include "support/pair.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

enum { WAITS = 1000, QUEUES = 1023 };

static const size_t chosen[] = {WAITS / 2, 0, WAITS - 1, 17};
enum { CHOSEN = sizeof chosen / sizeof *chosen };

static void write_when_asked(end_t *end)
{
    for (int mapped = 0; mapped < 2; mapped++) {
        for (size_t i = 0; i < CHOSEN - 1; i++) {
            uint64_t one = 1;
            sw_remote_t word =
                sw_remote_at(mapped ? end->their_allocated : end->their_ordinary, 8 * chosen[i]);
            pair_meet(end);
            assert_ok(i == 0   ? sw_put(end->queue, end->peer, word, &one, 8, 0, 0)
                      : i == 1 ? sw_put_signal(end->queue, end->peer, word, NULL, 0, word, 1, 0, 0)
                               : sw_atomic(end->queue, end->peer, word, SW_ATOMIC_ADD, 1, 0, 0, 0));
            finish(end->queue);
        }
    }
    pair_meet(end);
}

ALONE_TEST(a_wait_among_many_ends_however_its_word_changes_or_when_its_peer_goes)
{
    end_t end = pair_start(options, write_when_asked);
    sw_queue_t *queues[2];
    for (int mapped = 0; mapped < 2; mapped++) {
        uint64_t *words = (uint64_t *)(mapped ? end.allocated : end.ordinary);
        assert_ok(sw_queue_create(end.worker, NULL, &queues[mapped]));
        for (size_t i = 0; i < WAITS; i++)
            assert_ok(sw_signal_wait(queues[mapped], i % 2 ? end.peer : SW_PEER_NONE, &words[i],
                                     SW_CMP_EQ, 1, 0, i));
        for (size_t i = 0; i < CHOSEN; i++) {
            if (i < CHOSEN - 1)
                pair_meet(&end);
            else
                atomic_store((_Atomic uint64_t *)&words[chosen[i]], 1);
            assert_int_equal(finish(queues[mapped]).cookie, chosen[i]);
        }
    }
    pair_meet(&end);

    for (int mapped = 0; mapped < 2; mapped++) {
        sw_completion_t done;
        for (size_t i = 1; i < WAITS; i += 2)
            if (i != 17 && i != WAITS - 1)
                assert_int_equal(finish_as(queues[mapped], SW_ERR_CLOSED, NULL).cookie, i);
        assert_fails(sw_poll(queues[mapped], &done), SW_ERR_AGAIN, NULL);
    }
    pair_finish(&end, 0);
}

/* Cookies repeat, and each call must withdraw another command. */
RANKS_TEST(commands_are_canceled_in_any_order, 1)
{
    enum { COOKIES = WAITS / 2, STEPS = 6 * WAITS };
    static uint64_t word;
    unsigned posted[COOKIES] = {0};
    uint64_t seed = 1;
    for (unsigned step = 0, open = 0; step < STEPS; step++) {
        uint64_t cookie = next_random(&seed) % COOKIES;
        if (open < WAITS - 100 && (step < WAITS || next_random(&seed) % 2)) {
            assert_ok(
                step % 2
                    ? sw_signal_wait(self->queue, SW_PEER_NONE, &word, SW_CMP_NE, 0, 0, cookie)
                    : sw_recv(self->queue, self->other, step, SW_TAG_EXACT, NULL, 0, 0, cookie));
            posted[cookie]++;
            open++;
            continue;
        }
        for (unsigned i = 0; i < posted[cookie]; i++)
            assert_ok(sw_cancel(self->queue, cookie));
        for (; posted[cookie] > 0; posted[cookie]--, open--)
            assert_int_equal(finish_as(self->queue, SW_ERR_CANCELED, NULL).cookie, cookie);
        assert_fails(sw_cancel(self->queue, cookie), SW_ERR_NOT_FOUND, NULL);
    }
}

static void send_to_each_queue(end_t *end)
{
    for (uint64_t tag; (tag = hear(end)) != UINT64_MAX;) {
        assert_ok(sw_send(end->queue, end->peer, tag, NULL, 0, 0, 0));
        finish(end->queue);
    }
}

/* As an event loop does, which arms every queue and polls those that are ready. */
static void await_in_epoll(int outer, int inner, sw_queue_t **queues, sw_queue_t *wanted)
{
    for (bool found = false; !found;) {
        struct epoll_event events[QUEUES];
        sw_completion_t done;
        int ready = 0;
        for (size_t i = 0; i < QUEUES; i++)
            if (sw_queue_arm(queues[i]) != SW_OK)
                events[ready++].data.ptr = queues[i];
        if (ready == 0) {
            assert_int_equal(epoll_wait(outer, events, 1, PATIENCE_MS), 1);
            ready = epoll_wait(inner, events, QUEUES, 0);
        }
        for (int i = 0; i < ready; i++)
            found |= sw_poll(events[i].data.ptr, &done) == SW_OK && events[i].data.ptr == wanted;
    }
}

ALONE_TEST(the_most_queues_fit_a_programs_nested_epoll_sets)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < 5 * QUEUES)
        skip_alone("the hard limit of descriptors is too low");
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    end_t end = pair_start(options, send_to_each_queue);
    sw_queue_t *queues[QUEUES];
    int outer = epoll_create1(0);
    int inner = epoll_create1(0);
    assert_int_equal(
        epoll_ctl(outer, EPOLL_CTL_ADD, inner, &(struct epoll_event){.events = EPOLLIN}), 0);
    for (size_t i = 0; i < QUEUES; i++) {
        assert_ok(sw_queue_create(end.worker, &(sw_queue_options_t){sizeof(sw_queue_options_t), 1},
                                  &queues[i]));
        assert_ok(sw_recv(queues[i], end.peer, i, SW_TAG_EXACT, NULL, 0, 0, 0));
        struct epoll_event event = {.events = EPOLLIN, .data.ptr = queues[i]};
        assert_int_equal(epoll_ctl(inner, EPOLL_CTL_ADD, sw_queue_fd(queues[i]), &event), 0);
    }
    for (size_t i = 0; i < CHOSEN; i++) {
        tell(&end, chosen[i]);
        await_in_epoll(outer, inner, queues, queues[chosen[i]]);
    }
    tell(&end, UINT64_MAX);
    pair_finish(&end, 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(a_wait_among_many_ends_however_its_word_changes_or_when_its_peer_goes),
        ON(the_most_queues_fit_a_programs_nested_epoll_sets, INLINE, SHM),
        ON(the_most_queues_fit_a_programs_nested_epoll_sets, INLINE, TCP),
        EACH_PLACEMENT(commands_are_canceled_in_any_order, SHM),
    };
    return RUN_TESTS(tests);
}
