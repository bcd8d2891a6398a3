/* The rows of docs/limits.md that no other test covers: at the limit where that is cheap, and just
 * past it. Also the arguments that every call must refuse. */
#include "client/client.h"
#include "connect/support.h"
#include "engine/core/core.h"
#include "exerciser.h"
#include "support/processes.h"

#include <fcntl.h>
#include <poll.h>
#include <sidewire/collective.h>
#include <sidewire/gpu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

static sw_status_t try_worker(sw_worker_options_t options)
{
    sw_worker_t *worker = NULL;
    options.size = sizeof options;
    sw_status_t status = sw_worker_create(&options, &worker);
    sw_worker_destroy(worker);
    return status;
}

ALONE_TEST(a_workers_options_have_limits)
{
    enum { SETTINGS = 1024, MESSAGE = 128 * 1024 };
    assert_ok(try_worker((sw_worker_options_t){.max_inflight = 1 << 20, .timeout_ms = INT32_MAX}));
    assert_fails(try_worker((sw_worker_options_t){.max_inflight = (1 << 20) + 1}), SW_ERR_LIMIT,
                 "1048576");
    assert_fails(try_worker((sw_worker_options_t){.timeout_ms = 99}), SW_ERR_INVALID, "100 to");
    assert_fails(try_worker((sw_worker_options_t){.timeout_ms = 1u << 31}), SW_ERR_INVALID,
                 "2147483647");
    assert_fails(try_worker((sw_worker_options_t){.cpus = "1024"}), SW_ERR_INVALID, "below 1024");

    char name[49] = "";
    const char *plugins[] = {memset(name, 'n', 47), NULL};
    assert_fails(try_worker((sw_worker_options_t){.plugins = plugins}), SW_ERR_NOT_FOUND, name);
    name[47] = 'n';
    assert_fails(try_worker((sw_worker_options_t){.plugins = plugins}), SW_ERR_INVALID, "1 to 47");

    const char *env[SETTINGS + 2] = {0};
    for (int i = 0; i < SETTINGS; i++)
        env[i] = "A=b";
    assert_ok(try_worker((sw_worker_options_t){.env = env}));
    env[SETTINGS] = "A=b";
    assert_fails(try_worker((sw_worker_options_t){.env = env}), SW_ERR_LIMIT, "1024");
    static char setting[MESSAGE];
    env[0] = memset(setting, 'A', MESSAGE - 1);
    env[1] = NULL;
    setting[1] = '=';
    assert_fails(try_worker((sw_worker_options_t){.env = env}), SW_ERR_LIMIT, "131072");

    sw_service_t *service;
    sw_service_options_t asked = {.size = sizeof asked, .max_workers = 8193};
    assert_fails(sw_service_open(&asked, &service), SW_ERR_LIMIT, "8192");
}

static void copy_chameleon(const char *path)
{
    int from = open(PLUGIN_DIR "/chameleon.so", O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    assert_true(sendfile(to, from, NULL, INT32_MAX) > 0);
    close(from);
    close(to);
}

ALONE_TEST(a_worker_holds_32_plugins)
{
    enum { PLUGINS = 32 };
    char folder[] = BUILD_DIR "/tests/core/copies-XXXXXX";
    char names[PLUGINS][8];
    char paths[PLUGINS][sizeof folder + 16];
    const char *list[PLUGINS + 1] = {0};
    assert_non_null(mkdtemp(folder));
    setenv("SIDEWIRE_PLUGIN_PATH", folder, 1);

    sw_worker_options_t asked = *options;
    asked.plugins = list;
    uint32_t number = 0;
    size_t count = 0;
    for (sw_worker_t *worker;; sw_worker_destroy(worker)) {
        snprintf(names[count], sizeof names[count], "copy%u", (uint8_t)count);
        snprintf(paths[count], sizeof paths[count], "%s/copy%u.so", folder, (uint8_t)count);
        copy_chameleon(paths[count]);
        list[count] = names[count];
        count++;
        if (number == PLUGINS - 1)
            break;
        assert_ok(sw_worker_create(&asked, &worker));
        assert_ok(sw_worker_plugin(worker, list[count - 1], &number));
    }
    assert_fails(try_worker(asked), SW_ERR_LIMIT, "32 plugins");
    while (count > 0)
        unlink(paths[--count]);
    rmdir(folder);
}

static void allow_many_files(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    if (files.rlim_max < 8192 || setrlimit(RLIMIT_NOFILE, &files) != 0)
        skip_alone("the limit on open files is too low");
}

ALONE_TEST(a_worker_serves_1024_queues)
{
    enum { QUEUES = 1024 };
    allow_many_files();
    sw_worker_t *worker;
    sw_queue_t *queue;
    sw_queue_options_t shallow = {sizeof shallow, 1};
    assert_ok(sw_worker_create(options, &worker));
    for (int i = 0; i < QUEUES; i++)
        assert_ok(sw_queue_create(worker, &shallow, &queue));
    assert_fails(sw_queue_create(worker, &shallow, &queue), SW_ERR_LIMIT, "1024 queues");
    assert_ok(sw_flush(queue, 0, 0));
    finish(queue);
    sw_queue_destroy(queue);
    assert_ok(sw_queue_create(worker, &shallow, &queue));
    sw_worker_destroy(worker);
}

static sw_status_t try_peer(sw_worker_t *worker, sw_peer_t *peer)
{
    return sw_peer_create(worker, NULL, peer, &(sw_peer_desc_t){0});
}

/* A million peers take a gigabyte, and four billion an hour, so this sets the engine's counts. */
ALONE_TEST(a_worker_has_limits_on_its_peers)
{
    sw_worker_t *worker;
    sw_peer_t peer;
    assert_ok(sw_worker_create(options, &worker));
    sw_engine_t *engine = worker->engine;
    engine->peers.eps.count = 1 << 20;
    assert_fails(try_peer(worker, &peer), SW_ERR_LIMIT, "1048576 peers at once");
    engine->peers.eps.count = 0;

    engine->peers.last_peer = UINT32_MAX - 2;
    assert_ok(try_peer(worker, &peer));
    assert_int_equal(peer, UINT32_MAX - 1);
    assert_ok(sw_peer_close(worker, peer));
    assert_fails(try_peer(worker, &peer), SW_ERR_LIMIT, "2^32 - 2 in all");
    sw_worker_destroy(worker);
}

/* A peer takes the device that leads to it. */
ALONE_TEST(a_worker_uses_7_devices)
{
    enum { DEVICES = 7 };
    if (!become_a_new_host() ||
        !shell(
            "ip link set lo up && for i in 0 1 2 3 4 5 6 7; do ip link add a$i type veth peer b$i"
            " && ip address add 10.78.$i.1/24 dev a$i && ip link set a$i up && ip link set b$i up"
            " || exit; done 2>/dev/null"))
        skip_alone("making network namespaces needs root, iproute2 and veth");
    assert_soon(shell("! ip -br link show type veth | grep -qv ' UP '"));
    sw_worker_t *worker;
    assert_ok(sw_worker_create(options, &worker));
    for (int i = 0; i <= DEVICES + 1; i++) {
        char address[16];
        snprintf(address, sizeof address, "10.78.%d.2", i % (DEVICES + 1));
        sw_peer_options_t toward = {.size = sizeof toward, .toward = address};
        assert_fails(sw_peer_create(worker, &toward, &(sw_peer_t){0}, &(sw_peer_desc_t){0}),
                     i == DEVICES ? SW_ERR_LIMIT : SW_OK, i == DEVICES ? "7 devices" : NULL);
    }
    sw_worker_destroy(worker);
}

ALONE_TEST(regions_are_limited_by_open_files)
{
    enum { FILES = 64 };
    sw_worker_t *worker;
    sw_region_t *region;
    sw_region_t *last = NULL;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FILES, FILES}), 0);
    assert_ok(sw_worker_create(options, &worker));
    sw_status_t status;
    for (int count = 0; (status = sw_region_alloc(worker, 1, NULL, &region)) == SW_OK; count++) {
        assert_true(count < FILES);
        last = region;
    }
    assert_fails(status, SW_ERR_LIMIT, "ulimit -n");
    sw_region_destroy(last);
    assert_ok(sw_region_alloc(worker, 1, NULL, &region));
    sw_worker_destroy(worker);
}

RANKS_TEST(silent_callers_make_room_for_a_real_one, 1)
{
    enum { SHAKING = 128, SILENT = SHAKING + 20, PATIENT_MS = 10000 };
    sw_listener_t *listener;
    assert_ok(sw_listener_create(self->worker, "127.0.0.1", 0, NULL, &listener));
    pid_t worker = worker_pid(self->worker);
    unsigned descriptors = count_descriptors(worker);
    uint64_t start = now_ms();
    int callers[SILENT];
    for (int i = 0; i < SILENT; i++)
        callers[i] = call_port(sw_listener_port(listener));
    do
        assert_true(count_descriptors(worker) <= descriptors + SHAKING);
    while (poll(&(struct pollfd){callers[0], POLLIN, 0}, 1, 20) == 0);
    assert_true(now_ms() - start < PATIENT_MS);

    sw_peer_t peer;
    assert_ok(sw_peer_dial(self->worker, "127.0.0.1", sw_listener_port(listener), NULL, 0,
                           CONNECT_OPTIONS(.retry_ms = PATIENCE_MS), &peer));
    assert_ok(sw_listener_next(self->queue, listener, 0, 0));
    finish(self->queue);
    expect_hang_up(callers[0]);
}

RANKS_TEST(a_worker_takes_part_in_4096_teams, 2)
{
    enum { TEAMS = 4096 };
    sw_team_t team = sw_team_all(self->domain);
    for (uint32_t done = 0; team.channel < TEAMS;) {
        assert_ok(sw_barrier(self->queue, team, 0, 0));
        for (team.channel++; team.channel % 512 == 0 && done < team.channel; done++)
            finish(self->queue);
    }
    assert_ok(sw_barrier(self->queue, team, 0, 0));
    finish_as(self->queue, SW_ERR_LIMIT, "4096 teams");
    assert_ok(sw_barrier(self->queue, sw_team_all(self->domain), 0, 0));
    finish(self->queue);
}

/* Every other rank says what this one does, but for its number. */
static int gather_echoes(void *ranks, const void *mine, void *all, size_t length)
{
    enum { REPORT_BYTES = 256, RANK_AT = 8 };
    for (uint32_t rank = 0; rank < *(uint32_t *)ranks; rank++) {
        char *part = memcpy((char *)all + rank * length, mine, length);
        if (length == REPORT_BYTES)
            memcpy(part + RANK_AT, &rank, sizeof rank);
    }
    return 0;
}

ALONE_TEST(a_domain_has_65536_ranks)
{
    uint32_t ranks = 65536;
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_domain_options_t asked = {sizeof asked, gather_echoes, &ranks, 0, ranks};
    assert_ok(sw_worker_create(options, &worker));
    assert_ok(sw_domain_join(worker, &asked, &domain));
    sw_peer_info_t info = {.size = sizeof info};
    assert_ok(sw_peer_query(worker, sw_domain_peer(domain, ranks - 1), &info));
    assert_non_null(strstr(info.name, "rank 65535"));
    asked.ranks = ++ranks;
    assert_fails(sw_domain_join(worker, &asked, &domain), SW_ERR_INVALID, "65536 ranks");
    sw_worker_destroy(worker);
}

ALONE_TEST(a_gpu_queue_has_limits)
{
    sw_worker_options_t roomy = *options;
    roomy.max_inflight = 1 << 20;
    sw_worker_t *worker;
    sw_gpu_queue_t *queue;
    assert_ok(sw_worker_create(&roomy, &worker));
    sw_gpu_queue_options_t asked = {.size = sizeof asked, .depth = SW_GPU_MAX_DEPTH + 1};
    assert_fails(sw_gpu_queue_create(worker, &asked, &queue), SW_ERR_LIMIT, "65536");
    sw_worker_destroy(worker);
}

RANKS_TEST(commands_and_regions_have_limits, 1)
{
    static uint8_t bytes[2][SW_MAX_CALL + 1];
    uint32_t loopback;
    assert_ok(sw_worker_plugin(self->worker, "loopback", &loopback));
    fill_pattern(bytes[0], SW_MAX_CALL, 1);
    for (size_t past = 0; past < 2; past++)
        assert_fails(sw_call(self->queue, SW_PEER_NONE, loopback, 0, bytes[0], SW_MAX_CALL + past,
                             bytes[1], SW_MAX_CALL, 0, 0),
                     past ? SW_ERR_LIMIT : SW_OK, past ? "16384" : NULL);
    finish(self->queue);
    assert_true(has_pattern(bytes[1], SW_MAX_CALL, 1));

    struct iovec list[SW_MAX_IOV + 1];
    for (size_t i = 0; i <= SW_MAX_IOV; i++)
        list[i] = (struct iovec){bytes[0] + i, 1};
    assert_fails(sw_send(self->queue, self->other, 0, list, SW_MAX_IOV + 1, SW_IOV, 0),
                 SW_ERR_LIMIT, "64 buffers");
    assert_ok(sw_send(self->queue, self->other, 0, list, SW_MAX_IOV, SW_IOV, 0));
    assert_int_equal(finish(self->queue).length, SW_MAX_IOV);

    sw_region_t *region;
    assert_fails(sw_region_alloc(self->worker, (1ull << 46) + 1, NULL, &region), SW_ERR_LIMIT,
                 "64 TiB");
    assert_fails(sw_region_alloc(self->worker, 0, NULL, &region), SW_ERR_INVALID, "1 byte");
    assert_fails(sw_region_register(self->worker, (void *)8, 8, NULL, &region), SW_ERR_RANGE,
                 "not all memory");
}

RANKS_TEST(a_refused_post_has_no_completion, 1)
{
    sw_queue_t *queue = self->queue;
    sw_remote_t place = {0};
    sw_completion_t done;
    assert_fails(sw_send(NULL, self->other, 0, NULL, 0, 0, 0), SW_ERR_INVALID, "null");
    assert_fails(sw_send(queue, self->other, 0, NULL, 1, 0, 0), SW_ERR_INVALID, "null");
    assert_fails(sw_send(queue, SW_PEER_ANY, 0, NULL, 0, 0, 0), SW_ERR_INVALID, "particular peer");
    assert_fails(sw_recv(queue, SW_PEER_NONE, 0, 0, NULL, 0, 0, 0), SW_ERR_INVALID, "peer");
    assert_fails(sw_put(queue, self->other, place, "x", 1, SW_SIGNAL_ADD, 0), SW_ERR_INVALID,
                 "flags");
    assert_fails(sw_get(queue, self->other, place, &(struct iovec){NULL, 1}, 1, SW_IOV, 0),
                 SW_ERR_INVALID, "null");
    assert_fails(sw_signal_wait(queue, SW_PEER_NONE, NULL, SW_CMP_GE, 0, 0, 0), SW_ERR_INVALID,
                 "null");
    assert_fails(sw_call(queue, SW_PEER_NONE, 1, 256, NULL, 0, NULL, 0, 0, 0), SW_ERR_INVALID,
                 "command 256");
    assert_ok(sw_flush(queue, 0, 7));
    assert_int_equal(finish(queue).cookie, 7);
    assert_fails(sw_poll(queue, &done), SW_ERR_AGAIN, NULL);
}

ALONE_TEST(structs_of_other_releases_are_taken_as_far_as_they_go)
{
    struct {
        sw_worker_options_t known;
        uint64_t later;
    } newer = {.known = {.size = sizeof newer, .placement = SW_WORKER_INLINE, .group = 5}};
    sw_worker_t *worker;
    assert_ok(sw_worker_create(&newer.known, &worker));
    sw_worker_info_t older = {.size = offsetof(sw_worker_info_t, pid), .pid = -1};
    assert_ok(sw_worker_query(worker, &older));
    assert_int_equal(older.group, 5);
    assert_int_equal(older.pid, -1);
    sw_worker_destroy(worker);

    newer.later = 1;
    assert_fails(sw_worker_create(&newer.known, &worker), SW_ERR_UNSUPPORTED, "does not have");
    newer.known.size = 0;
    assert_fails(sw_worker_create(&newer.known, &worker), SW_ERR_INVALID, "set it to sizeof");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_workers_options_have_limits),
        ON(a_worker_holds_32_plugins, INLINE, SHM),
        ON(a_worker_serves_1024_queues, THREAD, SHM),
        ON(a_worker_has_limits_on_its_peers, INLINE, SHM),
        ON(a_worker_uses_7_devices, PROCESS, TCP),
        EACH_PLACEMENT(regions_are_limited_by_open_files, SHM),
        ON(silent_callers_make_room_for_a_real_one, PROCESS, SHM),
        ON(a_worker_takes_part_in_4096_teams, INLINE, SHM),
        ON(a_domain_has_65536_ranks, PROCESS, SHM),
        ON(a_gpu_queue_has_limits, THREAD, SHM),
        EACH_PLACEMENT(commands_and_regions_have_limits, SHM),
        EACH_PLACEMENT(a_refused_post_has_no_completion, SHM),
        cmocka_unit_test(structs_of_other_releases_are_taken_as_far_as_they_go),
    };
    return RUN_TESTS(tests);
}
