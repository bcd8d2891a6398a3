/* Reads a worker's path counters as `sidewire ps` does. */
#include "harness.h"

#include <sidewire/survey.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uint64_t id;
    const char *path;
    uint64_t bytes;
    unsigned found;
} search_t;

static sw_status_t visit(void *context, const sw_survey_worker_t *worker)
{
    search_t *search = context;
    if (worker->program_pid != getpid() || worker->id != search->id || *worker->program_host)
        return SW_OK;
    for (size_t i = 0; worker->paths[i]; i++) {
        if (strcmp(worker->paths[i]->name, search->path) == 0) {
            search->bytes = worker->paths[i]->bytes;
            search->found++;
        }
    }
    return SW_OK;
}

uint64_t path_bytes(sw_worker_t *worker, const char *path)
{
    sw_worker_info_t info = {.size = sizeof info};
    assert_ok(sw_worker_query(worker, &info));
    search_t search = {.id = info.id, .path = path};
    assert_ok(sw_survey(visit, &search));
    assert_int_equal(search.found, 1);
    return search.bytes;
}
