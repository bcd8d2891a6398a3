/* Fails each allocation and system call of a program's life in turn: in the program, its service
 * and its worker. Each time the program must get a reason, and nothing may crash, hang or leak. */
#include "inject.h"
#include "support/processes.h"

#include <fcntl.h>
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

static sw_status_t complete(sw_queue_t *queue)
{
    sw_completion_t done;
    sw_status_t status = sw_wait(queue, PATIENCE_MS / 4, &done);
    if (status == SW_ERR_TIMEOUT)
        fail_msg("a command hangs after %s failed", injection->failed);
    return status == SW_OK ? done.status : status;
}

static sw_status_t live(const sw_worker_options_t *options, sw_worker_t **worker)
{
    static char ordinary[20000];
    sw_domain_t *domain;
    sw_queue_t *queue;
    sw_region_t *regions[2];
    sw_peer_t peers[2];
    sw_peer_desc_t descs[2];
    TRY(sw_worker_create(options, worker));
    TRY(sw_domain_join(*worker, NULL, &domain));
    TRY(sw_queue_create(*worker, NULL, &queue));
    TRY(sw_region_alloc(*worker, sizeof ordinary, NULL, &regions[0]));
    TRY(sw_region_register(*worker, ordinary, sizeof ordinary, NULL, &regions[1]));
    for (int i = 0; i < 2; i++)
        TRY(sw_peer_create(*worker, NULL, &peers[i], &descs[i]));
    for (int i = 0; i < 2; i++)
        TRY(sw_peer_connect(*worker, peers[i], &descs[1 - i]));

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
    TRY(sw_peer_close(*worker, peers[0]));
    sw_region_destroy(regions[0]);
    sw_queue_destroy(queue);
    sw_domain_leave(domain);
    return SW_OK;
}

ALONE_TEST(every_failure_is_survived)
{
    unsigned descriptors = count_descriptors(getpid());
    unsigned mappings = count_shared_mappings(getpid());
    int failures = 0;
    int call = 0;
    do {
        *injection = (injection_t){.countdown = ++call};
        sw_worker_t *worker = NULL;
        uint64_t start = now_ms();
        sw_status_t status = live(options, &worker);
        if (status != SW_OK && (!*injection->failed || !*sw_error() || status >= SW_ERR_AGAIN))
            fail_msg("call %d (%s): %s, \"%s\"", call, injection->failed, sw_status_name(status),
                     sw_error());
        if (getenv("VERBOSE"))
            fprintf(stderr, "%d %s: %s\n", call, injection->failed, status ? sw_error() : "");
        failures += status != SW_OK;
        sw_worker_destroy(worker);
        if (now_ms() - start > 20000 || count_descriptors(getpid()) != descriptors ||
            count_shared_mappings(getpid()) != mappings)
            fail_msg("call %d (%s) caused a leak or a long wait", call, injection->failed);
        assert_no_child_is_left();
    } while (*injection->failed);
    if (call == 1)
        skip_alone("this sanitizer's functions come before preloaded ones");
    printf("%d calls failed in turn, and %d of them failed the program\n", call - 1, failures);
    assert_true(failures > 50);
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
    const struct CMUnitTest tests[] = {EACH_PLACEMENT(every_failure_is_survived, SHM)};
    return RUN_TESTS(tests);
}
