/* Runs a test's body as real ranks: each is a process with a worker, a domain and a queue. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Far longer than anything should take, even under a sanitizer on a busy machine. */
enum { PATIENCE_MS = 60000 };

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define THREADS_SANITIZED true
#else
#define THREADS_SANITIZED false
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SANITIZED true
#else
#define SANITIZED THREADS_SANITIZED
#endif

typedef struct {
    sw_worker_t *worker;
    sw_domain_t *domain;
    sw_queue_t *queue;
    uint32_t rank, size;
    sw_peer_t other; /* the next rank */
    const sw_worker_options_t *options;
} rank_t;

/* Fails unless every rank returns from `body`. An assertion in a rank ends that rank. */
void run_ranks(unsigned ranks, const sw_worker_options_t *options, void (*body)(rank_t *));

/* A test whose body runs on `ranks` ranks. List it with one of the macros below. */
#define RANKS_TEST(name, ranks)                                                                    \
    static void name##_body(rank_t *self);                                                         \
    static void name(void **state)                                                                 \
    {                                                                                              \
        run_ranks(ranks, (const sw_worker_options_t *)*state, name##_body);                        \
    }                                                                                              \
    static void name##_body(rank_t *self)

/* Its state is a sw_worker_options_t. */
#define ON(test, where, how)                                                                       \
    {                                                                                              \
#test " (" #where ", " #how ")", test, NULL, NULL, &(sw_worker_options_t)                  \
        {                                                                                          \
            .size = sizeof(sw_worker_options_t), .placement = SW_WORKER_##where,                   \
            .link = SW_LINK_##how                                                                  \
        }                                                                                          \
    }
#define EACH_PLACEMENT(test, how)                                                                  \
    ON(test, PROCESS, how), ON(test, THREAD, how), ON(test, INLINE, how), ON(test, ADAPTIVE, how)
#define EVERYWHERE(test) EACH_PLACEMENT(test, SHM), EACH_PLACEMENT(test, TCP)

/* Runs the tests, or only those that match the pattern in argv[1]. */
#define RUN_TESTS(tests) (harness_start(argc, argv), cmocka_run_group_tests(tests, NULL, NULL))
void harness_start(int argc, char **argv);

/* The number in an environment variable, or `usual` if it is not set. */
uint64_t env_number(const char *name, uint64_t usual);

/* Of the calling thread, so that limits apply to root as well. */
void drop_capabilities(void);

/* Makes a failed assertion end this forked process, and so does taking too long. */
void harness_in_child(void);

#define assert_ok(call) expect_status((call), SW_OK, NULL, #call, __FILE__, __LINE__)

/* `text`, unless NULL, must be in sw_error(). */
#define assert_fails(call, status, text)                                                           \
    expect_status((call), status, text, #call, __FILE__, __LINE__)

void expect_status(sw_status_t got, sw_status_t wanted, const char *text, const char *call,
                   const char *file, int line);

/* The next completion, which must have this status; and one that must succeed. */
#define finish_as(queue, status, text) expect_completion(queue, status, text, __FILE__, __LINE__)
#define finish(queue) finish_as(queue, SW_OK, NULL)

sw_completion_t expect_completion(sw_queue_t *queue, sw_status_t wanted, const char *text,
                                  const char *file, int line);

void barrier(rank_t *self);

/* Gives the worker a damaged command, at which its engine ends. */
void end_engine(sw_queue_t *queue);

/* Zeroed memory in a region that lasts as long as the worker: the library's, or ordinary. */
typedef struct {
    uint8_t *bytes;
    sw_region_t *region;
} buffer_t;

buffer_t make_buffer(rank_t *self, size_t length, bool allocated, uint32_t access);

sw_remote_t region_start(const sw_region_t *region);

/* Collective: where the next rank's region starts. */
sw_remote_t share(rank_t *self, const sw_region_t *region);

/* What the worker has moved so far by one of the paths in <sidewire/survey.h>. */
uint64_t path_bytes(sw_worker_t *worker, const char *path);

/* Bytes that depend on the seed and on their place, so that any shift or mix-up shows. */
void fill_pattern(void *bytes, size_t length, uint64_t seed);
bool has_pattern(const void *bytes, size_t length, uint64_t seed);

/* A seeded generator (splitmix64). */
uint64_t next_random(uint64_t *state);

#ifdef __cplusplus
}
#endif

#endif
