#include "harness.h"

#include "client/queue/queue.h"
#include "sidewire/launch.h"

#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_RANKS = 64, MAX_ORDINARY = 256, RANK_SECONDS = 240, MANY_RANKS = 16 };

typedef struct {
    const sw_worker_options_t *options;
    void (*body)(rank_t *);
    unsigned ranks;
} job_t;

static void *ordinary[MAX_ORDINARY];
static size_t ordinary_count;

void harness_start(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    setenv("UCX_WARN_UNUSED_ENV_VARS", "n", 1);
    setenv("UCX_HANDLE_ERRORS", "none", 1);
}

void harness_in_child(void)
{
    /* Otherwise cmocka would go on to the next test, here in the child. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++)
        signal(faults[i], SIG_DFL);
    alarm(RANK_SECONDS);
}

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_cur < most ? limit.rlim_cur : most;
    assert_int_equal(setrlimit(resource, &limit), 0);
}

void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    assert_int_equal(syscall(SYS_capset, &header, none), 0);
}

/* Root is excused from limits that large jobs meet, such as that of descriptors in flight. The user
 * id stays, since another user might not be able to reach the build. */
static void become_ordinary(void)
{
    lower_limit(RLIMIT_NOFILE, 1024);
    lower_limit(RLIMIT_MEMLOCK, 8 << 20);
    assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0); /* or exec() would restore them */
    drop_capabilities();
}

static int run_rank(unsigned rank, void *context)
{
    const job_t *job = context;
    harness_in_child();
    if (job->ranks >= MANY_RANKS)
        become_ordinary();
    rank_t self = {.rank = rank, .options = job->options};
    assert_ok(sw_worker_create(job->options, &self.worker));
    assert_ok(sw_domain_join(self.worker, NULL, &self.domain));
    assert_ok(sw_queue_create(self.worker, NULL, &self.queue));
    self.size = sw_domain_size(self.domain);
    self.other = sw_domain_peer(self.domain, (rank + 1) % self.size);
    job->body(&self);
    /* A body that leaves the domain itself sets it to NULL. */
    if (self.domain)
        barrier(&self);
    sw_worker_destroy(self.worker);
    while (ordinary_count > 0)
        free(ordinary[--ordinary_count]);
    return 0;
}

void run_ranks(unsigned ranks, const sw_worker_options_t *options, void (*body)(rank_t *))
{
    job_t job = {options, body, ranks};
    int status = launch_ranks("test", ranks, run_rank, &job);
    unsetenv("WORLD_SIZE");
    assert_int_equal(status, 0);
}

void expect_status(sw_status_t got, sw_status_t wanted, const char *text, const char *call,
                   const char *file, int line)
{
    if (got == wanted && (!text || strstr(sw_error(), text)))
        return;
    print_error("%s:%d: %s gave %s (%s), not %s (%s)\n", file, line, call, sw_status_name(got),
                got == SW_OK ? "" : sw_error(), sw_status_name(wanted), text ? text : "");
    _fail(file, line);
}

sw_completion_t expect_completion(sw_queue_t *queue, sw_status_t wanted, const char *text,
                                  const char *file, int line)
{
    sw_completion_t done = {0};
    sw_status_t status;
    do
        status = sw_wait(queue, PATIENCE_MS, &done);
    while (status == SW_ERR_AGAIN);
    expect_status(status, SW_OK, NULL, "waiting", file, line);
    expect_status(done.status, wanted, text, "the command", file, line);
    return done;
}

/* Meeting other ranks orders this thread against its own worker's, but by way of their processes,
 * which ThreadSanitizer cannot see. A request and its answer show it the same order. */
static void meet_own_worker(const rank_t *self)
{
    if (THREADS_SANITIZED)
        sw_worker_plugin(self->worker, "loopback", &(uint32_t){0});
}

void barrier(rank_t *self)
{
    meet_own_worker(self);
    assert_ok(sw_domain_exchange(self->domain, NULL, NULL, 0));
    meet_own_worker(self);
}

buffer_t make_buffer(rank_t *self, size_t length, bool allocated, uint32_t access)
{
    sw_region_options_t options = {.size = sizeof options, .access = access};
    buffer_t buffer = {0};
    if (allocated) {
        assert_ok(sw_region_alloc(self->worker, length, &options, &buffer.region));
    } else {
        assert_true(ordinary_count < MAX_ORDINARY);
        void *memory = ordinary[ordinary_count++] = calloc(1, length);
        assert_ok(sw_region_register(self->worker, memory, length, &options, &buffer.region));
    }
    buffer.bytes = sw_region_address(buffer.region);
    return buffer;
}

sw_remote_t region_start(const sw_region_t *region)
{
    sw_region_desc_t desc;
    sw_region_info_t info = {.size = sizeof info};
    assert_ok(sw_region_export(region, &desc));
    assert_ok(sw_region_import(&desc, &info));
    return info.start;
}

sw_remote_t share(rank_t *self, const sw_region_t *region)
{
    sw_remote_t starts[MAX_RANKS];
    assert_true(self->size <= MAX_RANKS);
    meet_own_worker(self);
    assert_ok(sw_domain_share(self->domain, region, starts));
    meet_own_worker(self);
    return starts[(self->rank + 1) % self->size];
}

uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
    z = (z ^ z >> 27) * 0x94d049bb133111ebu;
    return z ^ z >> 31;
}

void fill_pattern(void *bytes, size_t length, uint64_t seed)
{
    seed = next_random(&seed);
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = next_random(&seed);
        memcpy((char *)bytes + at, &word, length - at < 8 ? length - at : 8);
    }
}

bool has_pattern(const void *bytes, size_t length, uint64_t seed)
{
    seed = next_random(&seed);
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = next_random(&seed);
        if (memcmp((const char *)bytes + at, &word, length - at < 8 ? length - at : 8) != 0)
            return false;
    }
    return true;
}

uint64_t env_number(const char *name, uint64_t usual)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

void end_engine(sw_queue_t *queue)
{
    sw_ring_publish(&queue->shared.commands, 0, 0);
    sw_worker_plugin(queue->worker, "transfer", &(uint32_t){0}); /* which first reads the ring */
}
