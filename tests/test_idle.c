/* Commands among very many idle ones are still found: by a signal, a peer's end, or sw_cancel(). */
#include "support/pair.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WAITS = 1000 };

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

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(a_wait_among_many_ends_however_its_word_changes_or_when_its_peer_goes),
        EACH_PLACEMENT(commands_are_canceled_in_any_order, SHM),
    };
    return RUN_TESTS(tests);
}
