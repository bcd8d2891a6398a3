/* Our own helper programs: starting them, and their first steps. */
#ifndef SW_BASE_PROCESS_H
#define SW_BASE_PROCESS_H

#include <sidewire/sidewire.h>
#include <sys/types.h>

/* Where a helper program finds the socket to whoever it serves. */
#define SW_HELPER_FD 3

/* Runs argv[0] from the library's private directory, in a process group of its own so that a
 * terminal's signals reach only the program. It gets standard output and error, and `socket` as
 * SW_HELPER_FD. */
sw_status_t sw_helper_start(const char *const *argv, char *const *env, int socket, pid_t *pid);

/* The same from a user's program, which must not notice: the helper is no child of it, so neither
 * wait() nor SIGCHLD tells of it, and what was preloaded into the program stays out. */
sw_status_t sw_helper_start_detached(const char *const *argv, int socket);

/* Begins a helper's main(). It closes what else was inherited, and from then on the helper ignores
 * the signals with which schedulers warn every process of a job. */
void sw_helper_begin(void);

/* The part of that which also suits a service that a user has started. */
void sw_helper_prepare(void);

/* Such as "was killed by signal 9 (Killed)", for a status from waitpid(). */
void sw_describe_exit(int wait_status, char *text, size_t capacity);

#endif
