/* Workers under a service that is reached by TCP, here on loopback. */
#include "plugins/errand.h"
#include "support.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MiB = 1 << 20, SHORT_MS = 400 };

/* A remote worker that is its own peer. */
typedef struct {
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_peer_t self;
    uint32_t errand, loopback;
} solo_t;

static server_t serve(const char *const *arguments)
{
    server_t server = server_start("127.0.0.1", arguments, NULL);
    setenv("SIDEWIRE_SERVICE", server.address, 1);
    return server;
}

static solo_t solo_start(const sw_worker_options_t *given)
{
    static const char *const plugins[] = {"errand", NULL};
    sw_worker_options_t options = *given;
    solo_t solo;
    sw_domain_t *domain;
    options.plugins = plugins;
    assert_ok(sw_worker_create(&options, &solo.worker));
    assert_ok(sw_queue_create(solo.worker, NULL, &solo.queue));
    assert_ok(sw_domain_join(solo.worker, NULL, &domain));
    assert_ok(sw_worker_plugin(solo.worker, "errand", &solo.errand));
    assert_ok(sw_worker_plugin(solo.worker, "loopback", &solo.loopback));
    solo.self = sw_domain_peer(domain, 0);
    return solo;
}

static void post_wait(const solo_t *solo)
{
    assert_ok(sw_recv(solo->queue, solo->self, 1, SW_TAG_EXACT, NULL, 0, 0, 0));
}

ALONE_TEST(the_service_is_queried_and_its_limits_hold)
{
    server_t server = serve(STRINGS("--max-workers", "2"));
    unsigned descriptors = count_descriptors(server.pid);
    char name[128];
    char key_file[64];
    snprintf(name, sizeof name, "tcp://%s", server.address);
    snprintf(key_file, sizeof key_file, "%s", getenv("SIDEWIRE_KEY_FILE"));
    unsetenv("SIDEWIRE_KEY_FILE");
    sw_service_t *service;
    sw_service_info_t info = {.size = sizeof info};
    assert_ok(sw_service_open(
        &(sw_service_options_t){sizeof(sw_service_options_t), name, .key_file = key_file},
        &service));
    assert_ok(sw_service_query(service, &info));
    assert_int_equal(info.pid, server.pid);
    assert_int_equal(info.max_workers, 2);
    uint64_t version = 0;
    for (size_t i = 0; info.plugins[i]; i++)
        if (strcmp(info.plugins[i]->name, "errand") == 0)
            version = info.plugins[i]->version;
    assert_int_equal(version, 7);

    sw_worker_t *workers[3];
    assert_fails(
        sw_worker_create(WORKER_OPTIONS(.service = service, .plugins = STRINGS("absent")), workers),
        SW_ERR_NOT_FOUND, "absent.so");
    assert_fails(sw_worker_create(WORKER_OPTIONS(.service = service, .cpus = "1000"), workers),
                 SW_ERR_INVALID, "1000");
    assert_ok(sw_worker_create(WORKER_OPTIONS(.service = service, .id = 9, .group = 3), workers));
    assert_fails(sw_worker_create(WORKER_OPTIONS(.service = service, .id = 9), workers + 1),
                 SW_ERR_EXISTS, "9");
    assert_ok(
        sw_worker_create(WORKER_OPTIONS(.service = service, .id = 4, .group = 3), workers + 1));
    assert_fails(sw_worker_create(WORKER_OPTIONS(.service = service), workers + 2), SW_ERR_LIMIT,
                 "2 workers");
    uint64_t ids[4];
    size_t count;
    assert_ok(sw_service_group(service, 3, ids, 4, &count));
    assert_true(count == 2 && ids[0] == 4 && ids[1] == 9);

    sw_worker_info_t about = {.size = sizeof about};
    assert_ok(sw_worker_query(workers[0], &about));
    assert_string_equal(about.memory_path, "network");
    assert_int_equal(process_status((pid_t)about.pid, "PPid"), server.pid);

    /* Its id and its place are free by the time that this returns. */
    sw_worker_destroy(workers[0]);
    assert_ok(sw_worker_create(WORKER_OPTIONS(.service = service, .id = 9), workers));
    sw_worker_destroy(workers[0]);
    sw_worker_destroy(workers[1]);
    assert_soon(count_descriptors(server.pid) == descriptors);
    server_stop(&server);
    assert_fails(sw_service_group(service, 3, ids, 4, &count), SW_ERR_SERVICE_LOST, name);
    sw_service_close(service);
}

ALONE_TEST(only_the_key_admits)
{
    char output[1024];
    unsetenv("SIDEWIRE_KEY_FILE");
    assert_int_equal(run_tool(STRINGS("serve", "--name", "test-keyless", "--listen", "127.0.0.1:0"),
                              output, sizeof output),
                     1);
    assert_non_null(strstr(output, "needs a key"));

    server_t server = serve(NULL);
    int silent = call_port(server.port);
    int babbler = call_port(server.port);
    assert_int_equal(write(babbler, "GET / HTTP/1.0\r\n\r\n", 18), 18);
    expect_hang_up(babbler);

    sw_service_t *service;
    sw_service_options_t how = {sizeof how, .key_file = ""};
    assert_fails(sw_service_open(&how, &service), SW_ERR_REFUSED, "SIDEWIRE_KEY_FILE");
    file_t other = make_key(2);
    how.key_file = other.path;
    assert_fails(sw_service_open(&how, &service), SW_ERR_REFUSED, "another key");
    how = (sw_service_options_t){sizeof how, .name = "127.0.0.1:http"};
    assert_fails(sw_service_open(&how, &service), SW_ERR_INVALID, "port");
    how.name = ":7";
    assert_fails(sw_service_open(&how, &service), SW_ERR_INVALID, "needs a host");
    char nobody[32];
    int reserved;
    snprintf(nobody, sizeof nobody, "127.0.0.1:%u", reserve_port(&reserved));
    how.name = nobody;
    assert_fails(sw_service_open(&how, &service), SW_ERR_NOT_FOUND, nobody);

    sw_worker_destroy(solo_start(WORKER_OPTIONS(.id = 1)).worker);
    close(silent);
    server_stop(&server);
}

ALONE_TEST(a_program_cannot_steer_or_read_the_worker)
{
    server_t server = serve(STRINGS("--allow-env", "COLOUR,LD_PRELOAD"));
    static const char *const settings[] = {"LD_PRELOAD=x.so", "UCX_LOG_FILE=log", "HOME=/",
                                           "COLOU=1", "SIDEWIRE_PLUGIN_PATH=."};
    sw_worker_t *worker;
    for (size_t i = 0; i < sizeof settings / sizeof settings[0]; i++)
        assert_fails(sw_worker_create(WORKER_OPTIONS(.env = STRINGS(settings[i])), &worker),
                     SW_ERR_REFUSED, i ? "--allow-env" : "what code is loaded");
    assert_fails(sw_worker_create(WORKER_OPTIONS(.plugins = STRINGS("../plugins/errand")), &worker),
                 SW_ERR_INVALID, "not a plugin name");

    solo_t solo = solo_start(WORKER_OPTIONS(.env = STRINGS("COLOUR=teal")));
    char value[16];
    assert_ok(sw_call(solo.queue, SW_PEER_NONE, solo.errand, ERRAND_GETENV, "COLOUR", 7, value,
                      sizeof value, 0, 0));
    finish(solo.queue);
    assert_string_equal(value, "teal");

    /* An address of the worker's means the program's memory there, whichever way the data goes. */
    uint64_t secret[2];
    uint64_t again[2];
    assert_ok(sw_call(solo.queue, SW_PEER_NONE, solo.errand, ERRAND_SECRET, NULL, 0, secret,
                      sizeof secret, 0, 0));
    finish(solo.queue);
    uint64_t *ours = (uint64_t *)(uintptr_t)secret[0];
    void *page = (void *)(uintptr_t)(secret[0] & -(uint64_t)getpagesize());
    if (mmap(page, (size_t)getpagesize(), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != page)
        skip_alone("the program has something else at that address of the worker's");
    sw_region_t *region;
    assert_ok(sw_region_register(solo.worker, ours, sizeof *ours, NULL, &region));
    *ours = 5;
    assert_ok(sw_atomic(solo.queue, solo.self, region_start(region), SW_ATOMIC_SWAP, 6, 0, 0, 0));
    assert_int_equal(finish(solo.queue).value, 5);
    assert_int_equal(*ours, 6);
    assert_ok(sw_call(solo.queue, SW_PEER_NONE, solo.errand, ERRAND_SECRET, NULL, 0, again,
                      sizeof again, 0, 0));
    finish(solo.queue);
    assert_int_equal(again[1], secret[1]);
    sw_worker_destroy(solo.worker);
    server_stop(&server);
}

/* Pieces are read ahead and written behind, which must neither hide a fault nor keep old bytes. */
ALONE_TEST(a_hole_in_a_buffer_fails_that_command_alone)
{
    server_t server = serve(NULL);
    solo_t solo = solo_start(WORKER_OPTIONS(.id = 1));
    enum { LENGTH = 3 * MiB, HOLE = 65536 };
    sw_region_t *region;
    assert_ok(sw_region_alloc(solo.worker, LENGTH, NULL, &region));
    uint8_t *there = sw_region_address(region);
    uint8_t *here = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sw_remote_t start = region_start(region);

    assert_int_equal(mprotect(here + MiB, HOLE, PROT_NONE), 0);
    assert_ok(sw_put(solo.queue, solo.self, start, here, LENGTH, 0, 0));
    finish_as(solo.queue, SW_ERR_RANGE, "readable");
    assert_ok(sw_get(solo.queue, solo.self, start, here, LENGTH, 0, 0));
    finish_as(solo.queue, SW_ERR_RANGE, "writable");
    assert_int_equal(mprotect(here + MiB, HOLE, PROT_READ | PROT_WRITE), 0);

    for (uint64_t round = 0, seed = 1; round < 12; round++) {
        size_t from = next_random(&seed) % 96 * 16384;
        fill_pattern(here + from, LENGTH - from, round);
        assert_ok(sw_put(solo.queue, solo.self, start, here + from, LENGTH - from, 0, 0));
        finish(solo.queue);
        assert_true(has_pattern(there, LENGTH - from, round));
        fill_pattern(there, LENGTH - from, ~round);
        assert_ok(sw_get(solo.queue, solo.self, start, here + from, LENGTH - from, 0, 0));
        finish(solo.queue);
        assert_true(has_pattern(here + from, LENGTH - from, ~round));
    }
    sw_worker_destroy(solo.worker);
    server_stop(&server);
}

/* Far more than the rings and the socket hold, each way, on several queues at once. */
ALONE_TEST(large_calls_fill_the_rings_and_lose_nothing)
{
    enum { QUEUES = 3, CALLS = 400 };
    server_t server = serve(NULL);
    solo_t solo = solo_start(WORKER_OPTIONS(.id = 1));
    sw_queue_t *queues[QUEUES];
    uint8_t(*replies)[SW_MAX_CALL] = calloc((size_t)QUEUES * CALLS, SW_MAX_CALL);
    for (size_t q = 0; q < QUEUES; q++)
        assert_ok(sw_queue_create(solo.worker, NULL, &queues[q]));
    for (uint64_t i = 0; i < (uint64_t)QUEUES * CALLS; i++) {
        uint8_t args[SW_MAX_CALL];
        fill_pattern(args, sizeof args - i, i);
        sw_status_t status;
        assert_soon((status = sw_call(queues[i % QUEUES], SW_PEER_NONE, solo.loopback, 0, args,
                                      sizeof args - i, replies[i], SW_MAX_CALL, 0, i)) !=
                    SW_ERR_AGAIN);
        assert_ok(status);
    }
    for (uint64_t i = 0; i < (uint64_t)QUEUES * CALLS; i++) {
        assert_int_equal(finish(queues[i % QUEUES]).cookie, i);
        assert_true(has_pattern(replies[i], SW_MAX_CALL - i, i));
    }
    free(replies);
    sw_worker_destroy(solo.worker);
    server_stop(&server);
}

ALONE_TEST(a_lost_worker_fails_commands_with_the_cause)
{
    server_t server = serve(NULL);
    unsigned descriptors = count_descriptors(server.pid);
    unsigned ours = count_descriptors(getpid());
    solo_t solo = solo_start(WORKER_OPTIONS(.id = 1));
    post_wait(&solo);
    kill(worker_pid(solo.worker), SIGKILL);
    finish_as(solo.queue, SW_ERR_WORKER_LOST, "killed by signal 9");
    assert_fails(sw_flush(solo.queue, 0, 0), SW_ERR_WORKER_LOST, server.address);
    sw_worker_destroy(solo.worker);

    uint32_t timeout_ms = (uint32_t)allowing_for_load(SHORT_MS);
    for (int hang = 0; hang < 2; hang++) {
        solo = solo_start(WORKER_OPTIONS(.timeout_ms = timeout_ms));
        uint64_t start = now_ms();
        if (!hang)
            stop_process(worker_pid(solo.worker));
        assert_ok(
            sw_call(solo.queue, SW_PEER_NONE, solo.errand, ERRAND_HANG, NULL, 0, NULL, 0, 0, 0));
        finish_as(solo.queue, SW_ERR_WORKER_LOST, "was silent");
        assert_true(now_ms() - start >= timeout_ms / 2);
        await_end(worker_pid(solo.worker));
        sw_worker_destroy(solo.worker);
    }
    assert_soon(count_descriptors(server.pid) == descriptors);
    assert_int_equal(count_descriptors(getpid()), ours);
    server_stop(&server);
}

ALONE_TEST(the_service_takes_its_workers_with_it)
{
    static const int signals[] = {SIGTERM, SIGKILL};
    for (size_t i = 0; i < 2; i++) {
        server_t server = serve(NULL);
        solo_t solo = solo_start(WORKER_OPTIONS(.id = 1));
        post_wait(&solo);
        kill(server.pid, signals[i]);
        finish_as(solo.queue, SW_ERR_SERVICE_LOST, server.address);
        await_end(worker_pid(solo.worker));
        sw_worker_destroy(solo.worker);
        reap(server.pid);
    }
}

static void hang_the_worker(end_t *end)
{
    uint32_t errand;
    assert_ok(sw_worker_plugin(end->worker, "errand", &errand));
    assert_ok(sw_call(end->queue, SW_PEER_NONE, errand, ERRAND_HANG, NULL, 0, NULL, 0, 0, 0));
    nap_ms(50);
    tell(end, 0);
    pause();
}

static void sleep_through_it(end_t *end)
{
    assert_ok(sw_peer_watch(end->queue, end->peer, 0, 0));
    raise(SIGSTOP);
    finish_as(end->queue, SW_ERR_WORKER_LOST, "this program was silent");
}

ALONE_TEST(a_dead_or_silent_program_leaves_no_worker)
{
    server_t server = serve(NULL);
    unsigned descriptors = count_descriptors(server.pid);
    end_t end = pair_start(WORKER_OPTIONS(.plugins = STRINGS("errand")), hang_the_worker);
    hear(&end);
    assert_ok(sw_peer_watch(end.queue, end.peer, 0, 0));
    kill(end.their_program, SIGKILL);
    finish_as(end.queue, SW_ERR_PEER_LOST, NULL);
    await_end(end.their_worker);
    pair_finish(&end, 128 + SIGKILL);

    /* Its worker is then waiting for the program's memory, too. */
    end = pair_fork(WORKER_OPTIONS(.timeout_ms = (uint32_t)allowing_for_load(SHORT_MS)), 0,
                    sleep_through_it);
    pair_connect(&end, NULL);
    assert_int_equal(waitpid(end.their_program, NULL, WUNTRACED), end.their_program);
    assert_ok(sw_get(end.queue, end.peer, end.their_ordinary, end.ordinary, PAIR_BYTES, 0, 0));
    sw_completion_t done;
    assert_ok(sw_wait(end.queue, PATIENCE_MS, &done));
    assert_int_equal(done.status, SW_ERR_PEER_LOST);
    await_end(end.their_worker);
    kill(end.their_program, SIGCONT);
    pair_finish(&end, 0);
    assert_soon(count_descriptors(server.pid) == descriptors);
    server_stop(&server);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_service_is_queried_and_its_limits_hold),
        cmocka_unit_test(only_the_key_admits),
        cmocka_unit_test(a_program_cannot_steer_or_read_the_worker),
        cmocka_unit_test(a_hole_in_a_buffer_fails_that_command_alone),
        cmocka_unit_test(large_calls_fill_the_rings_and_lose_nothing),
        cmocka_unit_test(a_lost_worker_fails_commands_with_the_cause),
        cmocka_unit_test(the_service_takes_its_workers_with_it),
        cmocka_unit_test(a_dead_or_silent_program_leaves_no_worker)};
    return RUN_TESTS(tests);
}
