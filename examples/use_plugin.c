/* Loads the plugin in plugin/sum.c into a worker and calls it.
 *
 *     SIDEWIRE_PLUGIN_PATH=DIRECTORY_OF_SUM_SO ./use_plugin
 */
#include "plugin/sum.h"

#include <inttypes.h>
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 10000, TIMEOUT_MS = 10000 };

static void check(sw_status_t status)
{
    if (status != SW_OK) {
        fprintf(stderr, "use_plugin: %s\n", sw_error());
        exit(1);
    }
}

int main(void)
{
    static uint64_t values[COUNT];
    for (uint64_t i = 0; i < COUNT; i++)
        values[i] = i + 1;

    const char *plugins[] = {"sum", NULL};
    sw_worker_options_t options = {.size = sizeof options, .plugins = plugins};
    sw_worker_t *worker;
    sw_queue_t *queue;
    uint32_t sum;
    check(sw_worker_create(&options, &worker));
    check(sw_queue_create(worker, NULL, &queue));
    check(sw_worker_plugin(worker, "sum", &sum));

    sum_args_t args = {.address = (uintptr_t)values, .count = COUNT};
    uint64_t total = 0;
    sw_completion_t done;
    check(sw_call(queue, SW_PEER_NONE, sum, SUM_OP_ADD, &args, sizeof args, &total, sizeof total, 0,
                  0));
    check(sw_wait(queue, TIMEOUT_MS, &done));
    check(done.status);
    sw_worker_destroy(worker);

    bool right = total == (uint64_t)COUNT * (COUNT + 1) / 2;
    printf("the plugin added 1 to %d: %" PRIu64 ", %s\n", COUNT, total, right ? "right" : "WRONG");
    return right ? 0 : 1;
}
