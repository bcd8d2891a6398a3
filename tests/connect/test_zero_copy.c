/* What a worker remembers of regions that it lent to peers' kernels. The driver is the stand-in. */
#include "support/harness.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sidewire/gpu.h>

/* Both ends are one worker's. The borrower's peer closes first, so it never gives the region back.
 */
static void borrow_and_leave(rank_t *self, sw_gpu_queue_t *queue, sw_remote_t place)
{
    sw_peer_t peers[2];
    sw_peer_desc_t desc;
    sw_path_t path;
    for (int i = 0; i < 2; i++)
        assert_ok(sw_peer_create(self->worker, NULL, &peers[i], &desc));
    assert_ok(sw_peer_connect(self->worker, peers[0], &desc));
    assert_ok(sw_gpu_queue_map(queue, peers[0], place, &path));
    assert_int_equal(path, SW_PATH_DIRECT);
    for (int i = 0; i < 2; i++)
        assert_ok(sw_peer_close(self->worker, peers[i]));
    sw_gpu_queue_unmap(queue, peers[0], place);
}

RANKS_TEST(borrowers_that_leave_cost_no_memory, 1)
{
    enum { ROUNDS = 200, LESS_THAN_A_LOAN = 64 };
    sw_gpu_queue_t *queue;
    assert_non_null(dlopen(BUILD_DIR "/tests/gpu/driver/libcuda.so.1", RTLD_NOW));
    assert_ok(sw_gpu_queue_create(self->worker, NULL, &queue));
    sw_remote_t place = region_start(make_buffer(self, 4096, true, 0).region);
    size_t before = 0;
    for (int round = -20; round < ROUNDS; round++) {
        before = round == 0 ? mallinfo2().uordblks : before;
        borrow_and_leave(self, queue, place);
    }
    assert_in_range(mallinfo2().uordblks, 1, before + (size_t)ROUNDS * LESS_THAN_A_LOAN);
}

int main(int argc, char **argv)
{
    if (SANITIZED) {
        print_message("skipped: a sanitizer's allocator keeps no count for mallinfo2()\n");
        return 77;
    }
    const struct CMUnitTest tests[] = {ON(borrowers_that_leave_cost_no_memory, THREAD, SHM)};
    return RUN_TESTS(tests);
}
