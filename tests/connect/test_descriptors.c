/* Connections made by exchanging descriptors. tests/core has their closing and their damage. */
#include "support.h"

static sw_peer_t create_end(rank_t *self, uint64_t flags, sw_peer_desc_t *theirs)
{
    sw_peer_options_t options = {.size = sizeof options, .flags = flags};
    sw_peer_t peer;
    sw_peer_desc_t mine;
    sw_peer_desc_t both[2];
    assert_ok(sw_peer_create(self->worker, &options, &peer, &mine));
    assert_ok(sw_domain_exchange(self->domain, &mine, both, sizeof mine));
    *theirs = both[!self->rank];
    return peer;
}

/* Rank 0 connects, or rank 1, or both, as the bits of `who` say. */
static sw_peer_t establish(rank_t *self, uint64_t flags, unsigned who)
{
    sw_peer_desc_t theirs;
    sw_peer_t peer = create_end(self, flags, &theirs);
    if (who >> self->rank & 1)
        assert_ok(sw_peer_connect(self->worker, peer, &theirs));
    assert_ok(sw_peer_await(self->queue, peer, 0, 0));
    assert_int_equal(finish(self->queue).peer, peer);
    return peer;
}

/* Each round replaces one connection while all the others, and that one too, have puts in flight.
 */
RANKS_TEST(connections_come_and_go_under_traffic, 2)
{
    enum { PEERS = 12, ROUNDS = 20, LENGTH = 40000 };
    buffer_t in = make_buffer(self, PEERS * LENGTH, true, 0);
    buffer_t out = make_buffer(self, PEERS * LENGTH, false, 0);
    sw_remote_t target = share(self, in.region);
    sw_queue_t *traffic;
    assert_ok(sw_queue_create(self->worker, NULL, &traffic));
    sw_peer_t peers[PEERS];
    for (unsigned i = 0; i < PEERS; i++)
        peers[i] = establish(self, 0, i % 3 + 1);

    uint64_t seed = 1;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        bool writer = round % 2 == self->rank;
        fill_pattern(out.bytes, PEERS * LENGTH, round);
        for (size_t i = 0; i < PEERS && writer; i++)
            assert_ok(sw_put(traffic, peers[i], sw_remote_at(target, i * LENGTH),
                             out.bytes + i * LENGTH, LENGTH, 0, 0));
        sw_peer_t *replaced = &peers[next_random(&seed) % PEERS];
        if (!writer) {
            assert_ok(sw_peer_watch(self->queue, *replaced, 0, 0));
            finish_as(self->queue, SW_ERR_CLOSED, NULL);
        }
        assert_ok(sw_peer_close(self->worker, *replaced));
        *replaced = establish(self, 0, round % 3 + 1);
        for (size_t i = 0; i < PEERS && writer; i++)
            finish(traffic);
        barrier(self);
        assert_true(writer || has_pattern(in.bytes, PEERS * LENGTH, round));
    }
}

RANKS_TEST(a_stale_descriptor_is_never_established, 2)
{
    sw_peer_desc_t theirs;
    sw_peer_t peer = create_end(self, 0, &theirs);
    if (self->rank == 0)
        assert_ok(sw_peer_close(self->worker, peer));
    barrier(self);
    if (self->rank == 1) {
        assert_ok(sw_peer_connect(self->worker, peer, &theirs));
        assert_ok(sw_peer_await(self->queue, peer, 0, 0));
        finish_as(self->queue, SW_ERR_REFUSED, "stale");
        assert_ok(sw_peer_close(self->worker, peer));
    }
    establish(self, 0, 2);
}

RANKS_TEST(strict_order, 2)
{
    expect_strict_order(self, establish(self, SW_PEER_STRICT, 3));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        EVERYWHERE(connections_come_and_go_under_traffic),
        ON(a_stale_descriptor_is_never_established, PROCESS, SHM),
        ON(a_stale_descriptor_is_never_established, INLINE, TCP),
        ON(strict_order, INLINE, SHM),
        ON(strict_order, PROCESS, TCP),
    };
    return RUN_TESTS(tests);
}
