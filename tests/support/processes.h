/* Tests that start, stop and kill processes, and look at what those hold. */
#ifndef TESTS_PROCESSES_H
#define TESTS_PROCESSES_H

#include "harness.h"

#include <sys/types.h>

/* A test whose body runs in a process of its own, so that it may change its environment, limits or
 * CPUs. It fails if any process that it started outlives it. `options` is what ON() gave, or NULL.
 */
#define ALONE_TEST(name)                                                                           \
    static void name##_body(const sw_worker_options_t *options);                                   \
    static void name(void **state)                                                                 \
    {                                                                                              \
        run_alone(*state, name##_body);                                                            \
    }                                                                                              \
    static void name##_body(const sw_worker_options_t *options __attribute__((unused)))

void run_alone(const sw_worker_options_t *options, void (*body)(const sw_worker_options_t *));

/* From such a body. */
_Noreturn void skip_alone(const char *reason);

/* As fork(), for a child that dies with its parent and in which a failed assertion is fatal. */
pid_t fork_child(void);

/* Makes every descendant that loses its parent a child of this process. */
void adopt_orphans(void);
void assert_no_child_is_left(void);

/* Waits for a child, and gives its status as a shell would. */
int reap(pid_t child);

/* Sends SIGSTOP, and returns once that has taken effect. */
void stop_process(pid_t pid);

/* Waits until it has ended, whoever its parent is. */
void await_end(pid_t pid);

uint64_t now_ms(void);
void nap_ms(unsigned ms);

/* A promised time, stretched by as much as this machine is overloaded or sanitized. */
uint64_t allowing_for_load(uint64_t ms);

/* Polls for a condition that must come true. */
#define assert_soon(condition)                                                                     \
    for (uint64_t patience_ends = now_ms() + PATIENCE_MS; !(condition); nap_ms(2))                 \
        if (now_ms() > patience_ends)                                                              \
    fail_msg("%s never came true", #condition)

/* A number from /proc/PID/status, such as "PPid" or "VmRSS" (in KiB). */
uint64_t process_status(pid_t pid, const char *field);
uint64_t process_cpu_ns(pid_t pid);
unsigned count_descriptors(pid_t pid);
unsigned count_shared_mappings(pid_t pid);

/* Fails if the process has shared memory or a socket with a name in the file system: those are what
 * could outlast it. */
void assert_leaves_no_files(pid_t pid);

pid_t worker_pid(sw_worker_t *worker);

/* True if the command succeeded. */
bool shell(const char *command);

/* Moves this process to a network namespace of its own. False without the right to. */
bool become_a_new_host(void);

#endif
