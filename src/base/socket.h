/* Unix sockets in the abstract namespace, which leave no file behind and admit one user only. */
#ifndef SW_BASE_SOCKET_H
#define SW_BASE_SOCKET_H

#include "base/clock.h"

#include <sidewire/sidewire.h>
#include <sys/socket.h>

/* `type` is SOCK_SEQPACKET or SOCK_STREAM. Names are private to the user; sockets do not block. */
sw_status_t sw_socket_listen(const char *name, int type, int *fd);

/* SW_ERR_NOT_FOUND if nobody listens, SW_ERR_AGAIN if the listener's backlog is full. */
sw_status_t sw_socket_connect(const char *name, int type, int *fd);

/* SW_ERR_AGAIN if nobody is waiting. Other users are dropped unanswered. */
sw_status_t sw_socket_accept(int listener, int *fd);

sw_status_t sw_socket_pair(int fds[2]);

/* The process at the other end, or 0 if it is in another pid namespace. */
pid_t sw_socket_pid(int fd);

/* The kernel counts descriptors in flight over all of a user's processes, so another job that is
 * starting may leave no room for one. That passes, and is worth waiting this long for. */
enum { SW_IN_FLIGHT_PATIENCE_MS = 10000 };

/* Whole packets. SW_ERR_CLOSED at the socket's end; SW_ERR_TIMEOUT, with no text, at the deadline.
 */
sw_status_t sw_packet_send(int fd, const void *bytes, size_t length, const int *fds,
                           unsigned fd_count, sw_deadline_t deadline);
sw_status_t sw_packet_peek(int fd, sw_deadline_t deadline, size_t *length);

/* Does not wait. SW_ERR_LIMIT if the packet came but its descriptors could not be opened. */
sw_status_t sw_packet_receive(int fd, void *bytes, size_t capacity, int *fds, unsigned fd_capacity,
                              unsigned *fd_count);

#endif
