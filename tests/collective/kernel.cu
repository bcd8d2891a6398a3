/* Collectives that a kernel starts, with no part played by the host's program. */
#include "gpu/rig.cuh"

#include <sidewire/collective.h>

SW_DEVICE sw_status_t run(const world &w, sw_collective_t kind, const sw_collective_args_t &args)
{
    sw_dev_ticket_t ticket;
    sw_completion_t done;
    sw_status_t status = sw_dev_call<SW_BLOCK>(w.queue, SW_PEER_NONE, SW_PLUGIN_COLLECTIVE, kind,
                                               &args, sizeof args, nullptr, 0, &ticket);
    return status == SW_OK ? outcome<SW_BLOCK>(w, ticket, done) : status;
}

/* Each round's sum is the next one's input, so a stale read on either side shows. */
void sums_feed_each_other(const world &w, sw_team_t team, uint8_t *memory, uint32_t count)
{
    launch<SW_BLOCK>(
        1, KERNEL(unsigned) {
            const uint32_t first = sw_detail::group_rank<SW_BLOCK>();
            const uint32_t stride = sw_detail::group_size<SW_BLOCK>();
            float *values = (float *)memory;
            for (uint32_t i = first; i < count; i += stride)
                values[i] = (float)i;
            for (uint32_t round = 1; round <= 3; round++) {
                for (uint32_t i = first; i < count; i += stride)
                    values[i] += (float)w.rank;
                REQUIRE(run(w, SW_ALLREDUCE,
                            {team, values, values, count, SW_FLOAT, SW_SUM, 0, 0, nullptr}) ==
                        SW_OK);
                for (uint32_t i = first; i < count; i += stride)
                    EXPECT(values[i] == (float)(((i + 1) << round) - 1));
            }
        });
    join(w);
}

void a_kernel_meets_a_program(const world &w, sw_team_t team)
{
    const size_t block = 300000;
    if (w.rank == 1) {
        std::vector<uint8_t> bytes(2 * block);
        for (size_t at = 0; at < block; at++)
            bytes[block + at] = (uint8_t)at;
        assert_ok(
            sw_allgather(w.self->queue, team, &bytes[block], bytes.data(), block, SW_BYTE, 0, 0));
        finish(w.self->queue);
        for (size_t at = 0; at < block; at++)
            assert_int_equal(bytes[at], (uint8_t)~at);
        assert_ok(sw_broadcast(w.self->queue, team, bytes.data(), 1, SW_BYTE, 0, 0, 0));
        finish_as(w.self->queue, SW_ERR_INVALID, "rank 0 posted barrier");
        return;
    }
    launch<SW_BLOCK>(
        1, KERNEL(unsigned) {
            const size_t first = sw_detail::group_rank<SW_BLOCK>();
            const size_t stride = sw_detail::group_size<SW_BLOCK>();
            for (size_t at = first; at < block; at += stride)
                w.gpu[at] = (uint8_t)~at;
            REQUIRE(run(w, SW_ALLGATHER,
                        {team, w.gpu, w.gpu, block, SW_BYTE, SW_SUM, 0, 0, nullptr}) == SW_OK);
            for (size_t at = first; at < block; at += stride)
                EXPECT(w.gpu[block + at] == (uint8_t)at);
            EXPECT(
                run(w, SW_BARRIER, {team, nullptr, nullptr, 0, SW_BYTE, SW_SUM, 0, 0, nullptr}) ==
                SW_ERR_INVALID);
        });
    join(w);
}

static void all_scenes(rank_t *self)
{
    world w = make_world(self);
    sw_team_t team = sw_team_all(self->domain);
    for (uint8_t *memory : {w.pinned, w.gpu})
        for (uint32_t count : {5, 200001})
            sums_feed_each_other(w, team, memory, count);
    a_kernel_meets_a_program(w, team);
    sw_gpu_queue_destroy(w.host_queue);
}

int main(int argc, char **argv)
{
    static const setting settings[] = {
        {"collectives (PROCESS, SHM)", all_scenes, SW_WORKER_PROCESS, SW_LINK_SHM},
        {"collectives (THREAD, TCP)", all_scenes, SW_WORKER_THREAD, SW_LINK_TCP}};
    return run_settings(settings, argc, argv);
}
