/* Starting and reaping our own helper programs. */
#ifndef SW_BASE_PROCESS_H
#define SW_BASE_PROCESS_H

#include <sidewire/sidewire.h>
#include <sys/types.h>

/* Where a helper program finds the socket to whoever it serves. */
#define SW_HELPER_FD 3

/* Runs argv[0] from the library's private directory, in a process group of its own so that a
 * terminal's interrupt reaches the program first. It inherits standard output and error, `socket`
 * as SW_HELPER_FD, and nothing else. */
sw_status_t sw_helper_start(const char *const *argv, char *const *env, int socket, pid_t *pid);

/* Such as "was killed by signal 9 (Killed)", for a status from waitpid(). */
void sw_describe_exit(int wait_status, char *text, size_t capacity);

#endif
