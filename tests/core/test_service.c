/* The service: private, and shared through `sidewire serve`. */
#include "exerciser.h"
#include "support/pair.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LIMIT = 8 };

typedef struct {
    sw_service_t *handle;
    pid_t pid;
    char name[32]; /* empty for a private one */
    char cpu[12];  /* its only one */
} service_t;

static bool sharing; /* which kind the tests are being run on */

static pid_t serve(const service_t *service)
{
    int output[2];
    assert_int_equal(pipe(output), 0);
    pid_t pid = fork_child();
    if (pid == 0) {
        dup2(output[1], STDOUT_FILENO);
        /* As a shell does for a background job. */
        signal(SIGINT, SIG_IGN);
        execl(BUILD_DIR "/bin/sidewire", "sidewire", "serve", "--name", service->name, "--cpus",
              service->cpu, "--max-workers", "8", "--plugin-path", PLUGIN_DIR, NULL);
        _exit(127);
    }
    close(output[1]);
    char line[256] = "";
    assert_true(read(output[0], line, sizeof line - 1) > 0);
    assert_non_null(strstr(line, service->name));
    return pid;
}

static service_t start_service(void)
{
    service_t service = {0};
    snprintf(service.cpu, sizeof service.cpu, "%d", sched_getcpu());
    sw_service_options_t options = {.size = sizeof options};
    if (sharing) {
        snprintf(service.name, sizeof service.name, "test-%d", getpid());
        service.pid = serve(&service);
        options.name = service.name;
    } else {
        options.cpus = service.cpu;
        options.plugin_path = PLUGIN_DIR;
        options.max_workers = LIMIT;
    }
    assert_ok(sw_service_open(&options, &service.handle));
    return service;
}

static void end_service(const service_t *service)
{
    sw_service_close(service->handle);
    if (sharing) {
        kill(service->pid, SIGTERM);
        assert_int_equal(reap(service->pid), 0);
    }
}

static sw_status_t create(const service_t *service, sw_worker_options_t options,
                          sw_worker_t **worker)
{
    options.size = sizeof options;
    options.placement = SW_WORKER_PROCESS;
    options.service = service->handle;
    return sw_worker_create(&options, worker);
}

static sw_worker_info_t info_of(sw_worker_t *worker)
{
    sw_worker_info_t info = {.size = sizeof info};
    assert_ok(sw_worker_query(worker, &info));
    return info;
}

static size_t members(const service_t *service, uint64_t group, uint64_t ids[LIMIT])
{
    size_t count;
    assert_ok(sw_service_group(service->handle, group, ids, ids ? LIMIT : 0, &count));
    return count;
}

/* Zero if it is not listed. */
static uint64_t version_of(const sw_service_info_t *info, const char *name)
{
    for (size_t i = 0; info->plugins[i]; i++)
        if (strcmp(info->plugins[i]->name, name) == 0)
            return info->plugins[i]->version;
    return 0;
}

ALONE_TEST(it_lists_its_cpus_its_limit_and_the_plugins_that_load)
{
    service_t service = start_service();
    sw_service_info_t info = {.size = sizeof info};
    assert_ok(sw_service_query(service.handle, &info));
    assert_true(!sharing || info.pid == service.pid);
    assert_string_equal(info.cpus, service.cpu);
    assert_int_equal(info.max_workers, LIMIT);
    assert_int_equal(version_of(&info, "loopback"), 1);
    assert_int_equal(version_of(&info, "exerciser"), EXERCISER_VERSION);
    for (size_t i = 0; info.plugins[i]; i++)
        assert_null(strstr("explosive hollow misnamed other", info.plugins[i]->name));
    end_service(&service);
}

ALONE_TEST(ids_are_unique_and_groups_list_the_living)
{
    service_t service = start_service();
    sw_worker_t *workers[4];
    static const uint64_t given[] = {UINT64_MAX, 7, 0, 0};
    for (int i = 0; i < 4; i++)
        assert_ok(create(&service, (sw_worker_options_t){.id = given[i], .group = i < 3 ? 5 : 0},
                         &workers[i]));
    uint64_t chosen = info_of(workers[2]).id;
    assert_int_not_equal(chosen, info_of(workers[3]).id);
    assert_int_equal(info_of(workers[1]).id, 7);
    assert_int_equal(info_of(workers[1]).group, 5);

    uint64_t ids[LIMIT];
    assert_int_equal(members(&service, 5, ids), 3);
    assert_memory_equal(ids, ((uint64_t[]){7, chosen, UINT64_MAX}), 3 * sizeof ids[0]);
    assert_int_equal(members(&service, 0, NULL), 1);
    assert_int_equal(members(&service, 6, ids), 0);

    sw_worker_t *twin;
    assert_fails(create(&service, (sw_worker_options_t){.id = 7}, &twin), SW_ERR_EXISTS,
                 "worker 7");
    sw_worker_destroy(workers[1]);
    assert_int_equal(members(&service, 5, ids), 2);
    assert_ok(create(&service, (sw_worker_options_t){.id = 7}, &workers[1]));
    kill(worker_pid(workers[0]), SIGKILL);
    assert_soon(members(&service, 5, ids) == 1);
    for (int i = 0; i < 4; i++)
        sw_worker_destroy(workers[i]);
    end_service(&service);
}

static void assert_variable(sw_worker_t *worker, const char *name, const char *expected)
{
    sw_queue_t *queue;
    uint32_t plugin;
    exercise_t args = {0};
    char value[64];
    snprintf(args.text, sizeof args.text, "%s", name);
    assert_ok(sw_queue_create(worker, NULL, &queue));
    assert_ok(sw_worker_plugin(worker, "exerciser", &plugin));
    assert_ok(sw_call(queue, SW_PEER_NONE, plugin, GETENV, &args, sizeof args, value, sizeof value,
                      0, 0));
    finish(queue);
    assert_string_equal(value, expected);
}

ALONE_TEST(a_worker_gets_its_cpus_environment_and_depth)
{
    setenv("KEPT", "the service's", 1);
    setenv("REPLACED", "the service's", 1);
    service_t service = start_service();
    sw_worker_t *worker;
    assert_ok(create(&service,
                     (sw_worker_options_t){
                         .cpus = service.cpu,
                         .env = (const char *const[]){"REPLACED=$(a) 'b'=c", "KEPT_TOO=", NULL},
                         .plugins = (const char *const[]){"exerciser", NULL},
                         .max_inflight = 3},
                     &worker));
    assert_variable(worker, "KEPT", "the service's");
    assert_variable(worker, "REPLACED", "$(a) 'b'=c");
    assert_variable(worker, "KEPT_TOO", "");

    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(worker_pid(worker), sizeof cpus, &cpus), 0);
    assert_int_equal(CPU_COUNT(&cpus), 1);
    assert_true(CPU_ISSET(strtoul(service.cpu, NULL, 10), &cpus));
    assert_string_equal(info_of(worker).cpus, service.cpu);

    sw_queue_t *queue;
    sw_queue_options_t deep = {sizeof deep, 4};
    assert_fails(sw_queue_create(worker, &deep, &queue), SW_ERR_LIMIT, "max_inflight of 3");
    assert_ok(sw_queue_create(worker, NULL, &queue));
    for (int i = 0; i < 4; i++)
        assert_fails(sw_flush(queue, 0, 0), i < 3 ? SW_OK : SW_ERR_AGAIN, NULL);
    sw_worker_destroy(worker);
    end_service(&service);
}

ALONE_TEST(bad_requests_are_refused_by_name_and_start_nothing)
{
    static const struct {
        const char *cpus, *setting;
        sw_status_t status;
        const char *text;
    } cases[] = {{NULL, "LD_PRELOAD=/absent.so", SW_ERR_REFUSED, "LD_PRELOAD"},
                 {NULL, "LD_LIBRARY_PATH=/absent", SW_ERR_REFUSED, "LD_LIBRARY_PATH"},
                 {NULL, "LD_AUDIT=/absent.so", SW_ERR_REFUSED, "LD_AUDIT"},
                 {NULL, "UCX_MODULE_DIR=/absent", SW_ERR_REFUSED, "UCX_MODULE_DIR"},
                 {NULL, "NAME", SW_ERR_INVALID, "NAME=value"},
                 {NULL, "=value", SW_ERR_INVALID, "NAME=value"},
                 {"1023", NULL, SW_ERR_INVALID, "not all among the service's"},
                 {"3-1", NULL, SW_ERR_INVALID, "not a list of CPUs"}};
    service_t service = start_service();
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        sw_worker_t *worker;
        sw_worker_options_t asked = {.cpus = cases[i].cpus,
                                     .env = (const char *const[]){cases[i].setting, NULL}};
        assert_fails(create(&service, asked, &worker), cases[i].status, cases[i].text);
    }
    assert_int_equal(members(&service, 0, NULL), 0);
    end_service(&service);
}

typedef struct {
    const service_t *service;
    pthread_t thread;
    sw_worker_t *worker;
    sw_status_t status;
} starter_t;

static void *start_one(void *argument)
{
    starter_t *starter = argument;
    starter->status = create(starter->service, (sw_worker_options_t){.group = 1}, &starter->worker);
    if (starter->status != SW_OK)
        assert_fails(starter->status, SW_ERR_LIMIT, "limit of 8 workers");
    return NULL;
}

ALONE_TEST(many_threads_start_workers_up_to_the_limit)
{
    enum { THREADS = LIMIT + 4 };
    service_t service = start_service();
    starter_t starters[THREADS] = {0};
    for (int i = 0; i < THREADS; i++) {
        starters[i].service = &service;
        assert_int_equal(pthread_create(&starters[i].thread, NULL, start_one, &starters[i]), 0);
    }
    unsigned started = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(starters[i].thread, NULL);
        started += starters[i].status == SW_OK;
    }
    /* They outlive the threads that started them. */
    uint64_t ids[LIMIT];
    assert_int_equal(started, LIMIT);
    assert_int_equal(members(&service, 1, ids), LIMIT);
    for (int i = 1; i < LIMIT; i++)
        assert_true(ids[i - 1] < ids[i]);
    for (int i = 0; i < THREADS; i++)
        sw_worker_destroy(starters[i].worker);
    assert_ok(create(&service, (sw_worker_options_t){0}, &starters[0].worker));
    sw_worker_destroy(starters[0].worker);
    end_service(&service);
}

typedef enum { EXITS, ABORTS, IS_KILLED, EXECS, LEAVES_A_CHILD, ENDINGS } ending_t;

static _Noreturn void live_and_end(int report, int hold, ending_t ending)
{
    sw_worker_t *worker;
    assert_ok(sw_worker_create(NULL, &worker));
    pid_t pids[] = {worker_pid(worker), (pid_t)process_status(worker_pid(worker), "PPid")};
    stop_process(pids[0]); /* so that it cannot notice by itself */
    assert_int_equal(write(report, pids, sizeof pids), sizeof pids);
    if (ending == ABORTS)
        abort();
    if (ending == IS_KILLED)
        raise(SIGKILL);
    dup2(hold, STDIN_FILENO);
    if (ending == EXECS || (ending == LEAVES_A_CHILD && fork() == 0)) {
        if (ending == EXECS)
            execlp("cat", "cat", NULL);
        _exit((int)read(hold, pids, 1));
    }
    _exit(0);
}

ALONE_TEST(workers_end_however_their_program_does)
{
    service_t service = start_service();
    setenv("SIDEWIRE_SERVICE", service.name, 1);
    for (ending_t ending = 0; ending < ENDINGS; ending++) {
        int report[2];
        int hold[2];
        assert_int_equal(pipe(report) | pipe(hold), 0);
        pid_t program = fork_child();
        if (program == 0) {
            close(hold[1]);
            live_and_end(report[1], hold[0], ending);
        }
        close(report[1]);
        pid_t pids[2];
        assert_int_equal(read(report[0], pids, sizeof pids), sizeof pids);
        await_end(pids[0]);
        if (sharing)
            assert_int_equal(pids[1], service.pid);
        else
            await_end(pids[1]);
        assert_int_equal(members(&service, 0, NULL), 0);
        close(hold[1]);
        reap(program);
    }
    end_service(&service);
}

ALONE_TEST(an_interrupt_or_a_termination_stops_it_cleanly)
{
    static const int numbers[] = {SIGINT, SIGTERM};
    for (int i = 0; i < 2; i++) {
        service_t service = start_service();
        sw_worker_t *worker;
        sw_queue_t *queue;
        assert_ok(create(&service, (sw_worker_options_t){0}, &worker));
        assert_ok(sw_queue_create(worker, NULL, &queue));
        assert_ok(sw_recv(queue, SW_PEER_ANY, 0, 0, NULL, 0, 0, 0));
        pid_t pid = (pid_t)process_status(worker_pid(worker), "PPid");
        kill(pid, numbers[i]);
        finish_as(queue, SW_ERR_SERVICE_LOST, "was stopped");
        assert_int_equal(kill(worker_pid(worker), 0), -1);
        await_end(pid);
        assert_int_equal(reap(pid), 0);

        sw_worker_t *another;
        assert_fails(create(&service, (sw_worker_options_t){0}, &another), SW_ERR_SERVICE_LOST,
                     "has ended");
        sw_worker_destroy(worker);
        sw_service_close(service.handle);
    }
}

ALONE_TEST(a_service_that_cannot_be_had_says_why)
{
    sw_service_t *service;
    char name[32];
    snprintf(name, sizeof name, "test-%d", getpid());
    sw_service_options_t asked = {.size = sizeof asked, .name = name};
    assert_fails(sw_service_open(&asked, &service), SW_ERR_NOT_FOUND, "sidewire serve --name");
    asked = (sw_service_options_t){.size = sizeof asked, .cpus = "1023"};
    assert_fails(sw_service_open(&asked, &service), SW_ERR_INVALID, "CPUs 1023");
}

ALONE_TEST(a_private_service_ends_with_its_last_user)
{
    sw_worker_t *workers[2];
    adopt_orphans(); /* so that no other process has to reap it first */
    for (int i = 0; i < 2; i++)
        assert_ok(sw_worker_create(NULL, &workers[i]));
    pid_t service = (pid_t)process_status(worker_pid(workers[0]), "PPid");
    sw_worker_destroy(workers[0]);
    assert_int_equal(process_status(worker_pid(workers[1]), "PPid"), service);
    sw_worker_destroy(workers[1]);
    assert_int_equal(kill(service, 0), -1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest either[] = {
        cmocka_unit_test(it_lists_its_cpus_its_limit_and_the_plugins_that_load),
        cmocka_unit_test(ids_are_unique_and_groups_list_the_living),
        cmocka_unit_test(a_worker_gets_its_cpus_environment_and_depth),
        cmocka_unit_test(bad_requests_are_refused_by_name_and_start_nothing),
        cmocka_unit_test(many_threads_start_workers_up_to_the_limit),
        cmocka_unit_test(workers_end_however_their_program_does),
    };
    const struct CMUnitTest shared[] = {
        cmocka_unit_test(an_interrupt_or_a_termination_stops_it_cleanly),
    };
    const struct CMUnitTest opening[] = {
        cmocka_unit_test(a_service_that_cannot_be_had_says_why),
        cmocka_unit_test(a_private_service_ends_with_its_last_user),
    };
    int failures = RUN_TESTS(opening) + RUN_TESTS(either);
    sharing = true;
    puts("With a shared service:");
    return failures + RUN_TESTS(either) + RUN_TESTS(shared);
}
