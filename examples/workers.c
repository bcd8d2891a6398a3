/* Four threads start four workers in two groups and run a loopback command on each. The main
 * thread then asks the service who is in each group. */
#include <inttypes.h>
#include <pthread.h>
#include <sidewire/sidewire.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORKERS = 4, GROUPS = 2, TIMEOUT_MS = 10000 };

typedef struct {
    sw_service_t *service;
    uint64_t id;
    sw_worker_t *worker;
} job_t;

static void require(bool holds, const char *what, const char *why)
{
    if (!holds) {
        fprintf(stderr, "workers: %s: %s\n", what, why);
        exit(1);
    }
}

static void check(sw_status_t status, const char *what)
{
    require(status == SW_OK, what, sw_error());
}

static void *start_and_greet(void *argument)
{
    job_t *job = argument;
    sw_worker_options_t options = {.size = sizeof options,
                                   .placement = SW_WORKER_PROCESS,
                                   .service = job->service,
                                   .id = job->id,
                                   .group = job->id % GROUPS};
    sw_queue_t *queue;
    uint32_t loopback;
    check(sw_worker_create(&options, &job->worker), "start a worker");
    check(sw_queue_create(job->worker, NULL, &queue), "create a queue");
    check(sw_worker_plugin(job->worker, "loopback", &loopback), "find the plugin");

    char hello[32] = "";
    char echo[32];
    sw_completion_t done;
    snprintf(hello, sizeof hello, "hello, worker %" PRIu64, job->id);
    check(sw_call(queue, SW_PEER_NONE, loopback, 0, hello, sizeof hello, echo, sizeof echo, 0, 0),
          "post");
    check(sw_wait(queue, TIMEOUT_MS, &done), "wait");
    check(done.status, "loopback");
    require(done.length == sizeof hello && memcmp(hello, echo, sizeof hello) == 0, "loopback",
            "the reply differs");
    return NULL;
}

int main(void)
{
    sw_service_t *service;
    check(sw_service_open(NULL, &service), "open the service");

    job_t jobs[WORKERS];
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        jobs[i] = (job_t){.service = service, .id = (uint64_t)i + 1};
        int error = pthread_create(&threads[i], NULL, start_and_greet, &jobs[i]);
        require(error == 0, "start a thread", strerror(error));
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);

    for (uint64_t group = 0; group < GROUPS; group++) {
        uint64_t ids[WORKERS];
        size_t count;
        check(sw_service_group(service, group, ids, WORKERS, &count), "query a group");
        require(count == 2 && ids[0] % GROUPS == group && ids[1] == ids[0] + GROUPS,
                "query a group", "wrong members");
        printf("group %" PRIu64 ": workers %" PRIu64 " and %" PRIu64 "\n", group, ids[0], ids[1]);
    }

    for (int i = 0; i < WORKERS; i++)
        sw_worker_destroy(jobs[i].worker);
    sw_service_close(service);
    return 0;
}
