/* Thin wrappers over the kernel, which turn its errors into ours. */
#ifndef SW_BASE_SYSTEM_H
#define SW_BASE_SYSTEM_H

#include "base/clock.h"

#include <pthread.h>
#include <sidewire/sidewire.h>
#include <sys/types.h>

/* Closes `*fd` unless it is -1, and makes it so. */
void sw_close(int *fd);

/* Precedes the making of a descriptor. Where the program has closed a standard stream, it puts a
 * placeholder that fails as a closed one does, so that printf() and freopen() hit nothing of ours.
 */
void sw_streams_hold(void);

sw_status_t sw_random(void *bytes, size_t length);

/* -1 where the kernel has no pidfds or the process is in another pid namespace: callers then rely
 * on a socket's end alone. */
int sw_pidfd(pid_t pid);

/* Waits for poll() `events`, or for an error on the descriptor. False if the deadline came first.
 */
bool sw_fd_wait(int fd, short events, sw_deadline_t deadline);

sw_status_t sw_event_create(int *fd);
void sw_event_raise(int fd);
void sw_event_clear(int fd);

/* Starts a thread that takes no signals, so that the program's handlers stay on its own threads.
 * Its stack is sufficient and affordable whatever `ulimit -s` says. */
sw_status_t sw_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

/* Equal for processes that share CPUs, whatever their namespaces. */
uint64_t sw_machine_identity(void);

/* Equal for processes that share interfaces and ports, whoever their users are. */
uint64_t sw_network_identity(void);

/* Equal for two processes exactly when they can reach each other's abstract sockets as one user. */
uint64_t sw_host_identity(void);

/* The path of a file in the library's private directory, wherever the library was installed. */
sw_status_t sw_private_path(const char *name, char *path, size_t capacity);

/* Loads one of the modules there that keep a dependency out of the library, and never unloads it.
 */
sw_status_t sw_module_load(const char *name, const char *symbol, void **entry);

/* The directories to look for plugins in: `first`, which may be NULL, and then the library's own.
 * The caller frees the result. */
sw_status_t sw_plugin_path(const char *first, char **path);

/* For our own processes, which hold descriptors for every region and peer. */
void sw_raise_file_limit(void);

#endif
