/* Fails each allocation and system call of a program's life in turn: in the program, its service
 * and its worker. Each time the program must get a reason, and nothing may crash, hang or leak.
 * INJECT_EVERY=N fails only every Nth. */
#include "inject.h"
#include "services/support.h"

#include <fcntl.h>
#include <sidewire/collective.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        sw_status_t status_ = (call);                                                              \
        if (status_ != SW_OK)                                                                      \
            return status_;                                                                        \
    } while (0)

static injection_t *injection;
static int call; /* the one to fail this time */

/* What a life has made that its worker does not free. */
static struct {
    sw_worker_t *worker;
    sw_service_t *service;
    sw_channel_t *channels[2];
    pid_t child;
} made;

/* A life calls this where the part begins that no other covers. */
static void start_counting(void)
{
    injection->countdown = call;
}

static sw_status_t complete(sw_queue_t *queue)
{
    sw_completion_t done;
    sw_status_t status = sw_wait(queue, PATIENCE_MS / 4, &done);
    if (status == SW_ERR_TIMEOUT)
        fail_msg("a command hangs after %s failed", injection->failed);
    return status == SW_OK ? done.status : status;
}

/* ---- Lives -------------------------------------------------------------------------------- */

static sw_status_t live_alone(const sw_worker_options_t *options)
{
    static char ordinary[20000];
    sw_domain_t *domain;
    sw_queue_t *queue;
    sw_region_t *regions[2];
    sw_peer_t peers[2];
    sw_peer_desc_t descs[2];
    start_counting();
    TRY(sw_worker_create(options, &made.worker));
    TRY(sw_domain_join(made.worker, NULL, &domain));
    TRY(sw_queue_create(made.worker, NULL, &queue));
    TRY(sw_region_alloc(made.worker, sizeof ordinary, NULL, &regions[0]));
    TRY(sw_region_register(made.worker, ordinary, sizeof ordinary, NULL, &regions[1]));
    for (int i = 0; i < 2; i++)
        TRY(sw_peer_create(made.worker, NULL, &peers[i], &descs[i]));
    for (int i = 0; i < 2; i++)
        TRY(sw_peer_connect(made.worker, peers[i], &descs[1 - i]));

    char *allocated = sw_region_address(regions[0]);
    fill_pattern(ordinary, sizeof ordinary, 1);
    TRY(sw_put(queue, peers[0], region_start(regions[0]), ordinary, sizeof ordinary, 0, 0));
    TRY(complete(queue));
    memset(ordinary, 0, sizeof ordinary);
    TRY(sw_send(queue, peers[0], 1, allocated, sizeof ordinary, 0, 0));
    TRY(sw_recv(queue, peers[1], 1, SW_TAG_EXACT, ordinary, sizeof ordinary, 0, 0));
    TRY(complete(queue));
    TRY(complete(queue));
    assert_true(has_pattern(ordinary, sizeof ordinary, 1));
    TRY(sw_region_revoke(regions[0]));
    TRY(sw_peer_close(made.worker, peers[0]));
    sw_region_destroy(regions[0]);
    sw_queue_destroy(queue);
    sw_domain_leave(domain);
    return SW_OK;
}

/* Either end of a connection may be the one that hears of a failure, so this takes them in turn. */
static sw_status_t live_listening(const sw_worker_options_t *options)
{
    sw_queue_t *queue;
    sw_listener_t *listener;
    sw_peer_t caller;
    sw_completion_t done;
    TRY(sw_worker_create(options, &made.worker));
    TRY(sw_queue_create(made.worker, NULL, &queue));
    start_counting();
    TRY(sw_listener_create(made.worker, "127.0.0.1", 0, NULL, &listener));
    TRY(sw_peer_dial(made.worker, "127.0.0.1", sw_listener_port(listener), "?", 1, NULL, &caller));
    TRY(sw_peer_await(queue, caller, 0, 0));
    TRY(sw_listener_next(queue, listener, 0, 1));
    assert_ok(sw_wait(queue, PATIENCE_MS / 4, &done));
    TRY(done.status);
    TRY(sw_peer_accept(made.worker, done.peer, "!", 1));
    TRY(complete(queue));
    TRY(sw_send(queue, caller, 0, "word", 4, 0, 0));
    return complete(queue);
}

static server_t server;

static sw_status_t open_service(void)
{
    sw_service_options_t named = {.size = sizeof named, .name = server.address};
    return sw_service_open(&named, &made.service);
}

static sw_status_t live_asking(const sw_worker_options_t *options)
{
    (void)options;
    start_counting();
    TRY(open_service());
    return sw_service_query(made.service, &(sw_service_info_t){.size = sizeof(sw_service_info_t)});
}

static sw_status_t live_afar(const sw_worker_options_t *options)
{
    static sw_service_t *service;
    sw_worker_options_t asked = *options;
    sw_queue_t *queue;
    if (!service) {
        assert_ok(open_service());
        service = made.service;
        made.service = NULL;
    }
    start_counting();
    asked.service = service;
    TRY(sw_worker_create(&asked, &made.worker));
    TRY(sw_queue_create(made.worker, NULL, &queue));
    TRY(sw_flush(queue, 0, 0));
    return complete(queue);
}

/* The other process suffers only from what this one does, and is killed when this one is done. */
static bool fork_partner(void)
{
    injection->only = getpid();
    made.child = fork_child();
    return made.child == 0;
}

static sw_status_t join_and_add(const sw_worker_options_t *options, bool counted)
{
    static float numbers[2][8192];
    sw_domain_t *domain;
    sw_queue_t *queue;
    TRY(sw_worker_create(options, &made.worker));
    TRY(sw_queue_create(made.worker, NULL, &queue));
    if (counted)
        start_counting();
    TRY(sw_domain_join(made.worker, NULL, &domain));
    TRY(sw_allreduce(queue, sw_team_all(domain), numbers[0], numbers[1], 8192, SW_FLOAT, SW_SUM, 0,
                     0));
    return complete(queue);
}

static const char *ranks[2]; /* this process's, and its partner's */

static sw_status_t live_as_rank(const sw_worker_options_t *options)
{
    char text[32];
    snprintf(text, sizeof text, "injection-%d", getpid());
    setenv("SIDEWIRE_JOB", text, 1);
    snprintf(text, sizeof text, "%d", (int)allowing_for_load(2000));
    setenv("SIDEWIRE_JOIN_TIMEOUT_MS", text, 1);
    setenv("MASTER_ADDR", "127.0.0.1", 1);
    setenv("WORLD_SIZE", "2", 1);
    bool partner = fork_partner();
    setenv("RANK", ranks[partner], 1);
    sw_status_t status = join_and_add(options, !partner);
    if (partner) {
        sw_worker_destroy(made.worker);
        _exit(0);
    }
    return status;
}

static sw_status_t live_on_channel(const sw_worker_options_t *options)
{
    const sw_connect_options_t *patient = CONNECT_OPTIONS(.timeout_ms = PATIENCE_MS / 4);
    sw_peer_t peer;
    uint16_t port;
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    if (fork_partner()) {
        sw_channel_t *listener;
        assert_ok(sw_channel_listen("127.0.0.1", 0, patient, &listener));
        assert_ok(sw_worker_create(options, &made.worker));
        port = sw_channel_port(listener);
        assert_int_equal(write(ready[1], &port, sizeof port), sizeof port);
        if (sw_channel_accept(listener, &made.channels[1]) == SW_OK)
            sw_channel_peer(made.channels[1], made.worker, NULL, &peer);
        pause();
    }
    assert_int_equal(read(ready[0], &port, sizeof port), sizeof port);
    close(ready[0]);
    close(ready[1]);
    TRY(sw_worker_create(options, &made.worker));
    start_counting();
    TRY(sw_channel_listen("127.0.0.1", 0, patient, &made.channels[0]));
    TRY(sw_channel_connect("127.0.0.1", port, patient, &made.channels[1]));
    return sw_channel_peer(made.channels[1], made.worker, NULL, &peer);
}

/* ---- Failing each call -------------------------------------------------------------------- */

static void end_life(void)
{
    if (made.child) {
        kill(made.child, SIGKILL);
        int status = reap(made.child);
        assert_true(status == 0 || status == 128 + SIGKILL);
    }
    sw_worker_destroy(made.worker);
    sw_service_close(made.service);
    sw_channel_close(made.channels[0]);
    sw_channel_close(made.channels[1]);
    memset(&made, 0, sizeof made);
    injection->countdown = 0;
}

static void fail_each_call(sw_status_t (*live)(const sw_worker_options_t *),
                           const sw_worker_options_t *options)
{
    unsigned descriptors = count_descriptors(getpid());
    unsigned mappings = count_shared_mappings(getpid());
    unsigned servers_descriptors = server.pid ? count_descriptors(server.pid) : 0;
    int step = (int)env_number("INJECT_EVERY", 1);
    assert_true(step >= 1);
    int tried = 0;
    int failures = 0;
    do {
        call = 1 + step * tried++;
        *injection = (injection_t){0};
        uint64_t start = now_ms();
        sw_status_t status = live(options);
        if (status != SW_OK && (!*injection->failed || !*sw_error() || status >= SW_ERR_AGAIN))
            fail_msg("call %d (%s): %s, \"%s\"", call, injection->failed, sw_status_name(status),
                     sw_error());
        if (getenv("VERBOSE"))
            fprintf(stderr, "%d %s, %d ms: %s\n", call, injection->failed, (int)(now_ms() - start),
                    status ? sw_error() : "");
        failures += status != SW_OK;
        end_life();
        if (now_ms() - start > 20000 || count_descriptors(getpid()) != descriptors ||
            count_shared_mappings(getpid()) != mappings)
            fail_msg("call %d (%s) caused a leak or a long wait", call, injection->failed);
        if (server.pid) {
            assert_soon(count_descriptors(server.pid) == servers_descriptors);
        } else {
            assert_no_child_is_left();
        }
    } while (*injection->failed);
    if (server.pid)
        server_stop(&server);
    if (call == 1)
        skip_alone("this sanitizer's functions come before preloaded ones");
    printf("%d calls failed in turn, and %d of them failed the program\n", tried - 1, failures);
    assert_true(failures > tried / 4);
}

ALONE_TEST(a_program_alone)
{
    fail_each_call(live_alone, options);
}

ALONE_TEST(a_listener_and_its_caller)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), make_key(1).fd);
    setenv("SIDEWIRE_KEY_FILE", path, 1);
    fail_each_call(live_listening, options);
}

ALONE_TEST(a_remote_service)
{
    server = server_start("127.0.0.1", STRINGS("--plugin-path", ""), NULL);
    fail_each_call(live_asking, options);
}

ALONE_TEST(a_remote_worker)
{
    server = server_start("127.0.0.1", NULL, NULL);
    fail_each_call(live_afar, options);
}

ALONE_TEST(the_first_rank)
{
    ranks[0] = "0", ranks[1] = "1";
    fail_each_call(live_as_rank, options);
}

ALONE_TEST(another_rank)
{
    ranks[0] = "1", ranks[1] = "0";
    fail_each_call(live_as_rank, options);
}

ALONE_TEST(a_side_channel)
{
    fail_each_call(live_on_channel, options);
}

/* The second run has the module preloaded, and the file open. */
static void run_again(char **argv)
{
    char path[64];
    int file = memfd_create("injection", 0);
    assert_int_equal(ftruncate(file, sizeof *injection), 0);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
    setenv(INJECTION_VARIABLE, path, 1);
    setenv("LD_PRELOAD", BUILD_DIR "/tests/core/inject.so", 1);
    setenv("SIDEWIRE_WORKER_PRELOAD", BUILD_DIR "/tests/core/inject.so", 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    execv("/proc/self/exe", argv);
    fail_msg("cannot run this program again");
}

int main(int argc, char **argv)
{
    const char *path = getenv(INJECTION_VARIABLE);
    if (!path) {
        run_again(argv);
        return 1;
    }
    injection = mmap(NULL, sizeof *injection, PROT_READ | PROT_WRITE, MAP_SHARED,
                     open(path, O_RDWR | O_CLOEXEC), 0);
    const struct CMUnitTest tests[] = {EACH_PLACEMENT(a_program_alone, SHM),
                                       ON(a_listener_and_its_caller, INLINE, SHM),
                                       ON(a_listener_and_its_caller, INLINE, TCP),
                                       ON(a_remote_service, PROCESS, SHM),
                                       ON(a_remote_worker, PROCESS, SHM),
                                       ON(the_first_rank, INLINE, SHM),
                                       ON(another_rank, INLINE, SHM),
                                       ON(a_side_channel, INLINE, SHM)};
    return RUN_TESTS(tests);
}
