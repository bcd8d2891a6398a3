/* On a machine with no GPU, or with all of them hidden, asking for one fails and says why. */
#include "support/harness.h"

#include <sidewire/gpu.h>
#include <stdlib.h>

RANKS_TEST(only_gpu_calls_fail, 1)
{
    sw_region_t *region;
    sw_gpu_queue_t *queue;
    sw_region_options_t options = {.size = sizeof options, .memory = SW_MEMORY_GPU};
    assert_fails(sw_gpu_select(NULL, NULL), SW_ERR_UNSUPPORTED, "GPU");
    assert_fails(sw_region_alloc(self->worker, 8, &options, &region), SW_ERR_UNSUPPORTED, "GPU");
    options.memory = SW_MEMORY_PINNED;
    assert_fails(sw_region_alloc(self->worker, 8, &options, &region), SW_ERR_UNSUPPORTED, "GPU");
    assert_fails(sw_gpu_queue_create(self->worker, NULL, &queue), SW_ERR_UNSUPPORTED, "GPU");
    assert_non_null(make_buffer(self, 8, false, 0).region);
}

int main(int argc, char **argv)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const struct CMUnitTest tests[] = {ON(only_gpu_calls_fail, PROCESS, SHM)};
    return RUN_TESTS(tests);
}
