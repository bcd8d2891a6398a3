/* A job of many ranks on one machine, in which every rank talks to every other. */
#include "support/harness.h"

enum { RANKS = 64, BYTES = 1000 };

RANKS_TEST(sixty_four_ranks_all_exchange, RANKS)
{
    static uint8_t outgoing[RANKS][BYTES];
    static uint8_t incoming[RANKS][BYTES];
    struct {
        uint8_t slots[RANKS][BYTES];
        uint64_t arrived;
    } * board;
    sw_remote_t boards[RANKS];
    buffer_t memory = make_buffer(self, sizeof *board, self->rank % 2, 0);
    board = (void *)memory.bytes;
    assert_ok(sw_domain_share(self->domain, memory.region, boards));

    for (uint32_t step = 1; step < RANKS; step++) {
        uint32_t rank = (self->rank + step) % RANKS;
        sw_peer_t peer = sw_domain_peer(self->domain, rank);
        fill_pattern(outgoing[rank], BYTES, self->rank * RANKS + rank);
        assert_ok(sw_recv(self->queue, peer, rank, SW_TAG_EXACT, incoming[rank], BYTES, 0, rank));
        assert_ok(sw_send(self->queue, peer, self->rank, outgoing[rank], BYTES, 0, rank));
        assert_ok(sw_put_signal(
            self->queue, peer, sw_remote_at(boards[rank], (uint64_t)self->rank * BYTES),
            outgoing[rank], BYTES, sw_remote_at(boards[rank], sizeof board->slots), 1,
            SW_SIGNAL_ADD, rank));
    }
    assert_ok(
        sw_signal_wait(self->queue, SW_PEER_ANY, &board->arrived, SW_CMP_EQ, RANKS - 1, 0, 0));
    for (unsigned i = 0; i < 3 * (RANKS - 1) + 1; i++)
        finish(self->queue);

    for (uint32_t rank = 0; rank < RANKS; rank++) {
        if (rank == self->rank)
            continue;
        assert_true(has_pattern(incoming[rank], BYTES, rank * RANKS + self->rank));
        assert_true(has_pattern(board->slots[rank], BYTES, rank * RANKS + self->rank));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {ON(sixty_four_ranks_all_exchange, PROCESS, SHM),
                                       ON(sixty_four_ranks_all_exchange, INLINE, SHM),
                                       ON(sixty_four_ranks_all_exchange, INLINE, TCP)};
    return RUN_TESTS(tests);
}
