/* What the collective plugin needs of its worker, above all to share memory with all the workers of
 * its host without a link to each. */
#ifndef SW_PLUGINS_COMMON_NEIGHBOURS_H
#define SW_PLUGINS_COMMON_NEIGHBOURS_H

#include <sidewire/plugin.h>

/* A number that is equal for the peers that reach each other by shared memory, whichever worker
 * asks. It opens no link. */
sw_status_t sw_host_place(sw_host_t *host, sw_peer_t peer, uint64_t *place);

/* A descriptor for a peer on this host, which takes it when the next frame comes; -1 if it was
 * lost. Giving may fail for a while. */
bool sw_host_give_fd(sw_contact_t *contact, int fd);
int sw_host_take_fd(sw_contact_t *contact);

/* Sends a frame from the worker's own memory, which is free again afterwards: without a copy where
 * the kernel takes it at once. False if the link is full. */
bool sw_host_try_send(sw_contact_t *contact, uint32_t kind, const void *head, size_t head_length,
                      const void *data, size_t length);

/* Whether all the frames for this peer would still reach it if this worker stood still. */
bool sw_host_drained(sw_contact_t *contact);

/* Whether this worker is itself leaving the peer's domain. */
bool sw_host_leaving(sw_contact_t *contact);

/* Lets any worker of this host that knows its address end this one's sleep. */
typedef struct sw_waker sw_waker_t;

sw_status_t sw_host_waker_open(sw_host_t *host, sw_waker_t **waker);
void sw_host_waker_close(sw_waker_t *waker);
uint64_t sw_host_waker_address(const sw_waker_t *waker);
void sw_host_wake(const sw_waker_t *own, uint64_t address);

#endif
