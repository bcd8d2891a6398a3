/* Finding peers by address: listen and connect, a side channel for descriptors, and this host's
 * network devices. The rules at the top of sidewire.h hold here too.
 *
 *     server                                      client
 *     sw_listener_create()
 *     sw_listener_next()   -> request             sw_peer_dial()
 *     sw_peer_accept() or sw_peer_reject()
 *     sw_peer_await()      -> established         sw_peer_await()  -> established or failed
 *     sw_peer_watch()      -> disconnected        sw_peer_watch()  -> disconnected
 *     sw_peer_close()                             sw_peer_close()
 *
 * Each arrow is a completion on a queue, whose `peer` says which connection it concerns. A request,
 * an acceptance and a rejection carry up to SW_MAX_PRIVATE_DATA bytes of `data`, which the other
 * end reads with sw_peer_query().
 */
#ifndef SIDEWIRE_CONNECT_H
#define SIDEWIRE_CONNECT_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These join SW_PEER_STRICT in `flags`. */
enum {
    SW_CONNECT_OPEN = 0x100,   /* a listener with no key takes callers from other hosts too */
    SW_CONNECT_RDMA_CM = 0x200 /* the address and port are RDMA CM's, not TCP's */
};

typedef struct sw_connect_options {
    size_t size;
    /* Made by `sidewire key`; both ends need the same. Default: $SIDEWIRE_KEY_FILE; "" for none. */
    const char *key_file;
    uint64_t flags;
    /* For a caller: how long to keep trying while nobody listens; default 1 s. */
    uint32_t retry_ms;
    /* For a caller: how long to wait for the answer, and on a channel, for anything. By default a
     * channel waits 60 s, and a request waits this worker's timeout for the listener's worker, and
     * then for as long as the listener's program takes. */
    uint32_t timeout_ms;
} sw_connect_options_t;

/* ---- Listen and connect ------------------------------------------------------------------- */

typedef struct sw_listener sw_listener_t;

/** Listens at a host name, or an IPv4 or IPv6 address; port 0 is any free one. A null `address` is
 * every address of this host. With neither a key nor SW_CONNECT_OPEN it is the loopback ones, and
 * any other is refused. The worker frees the listener if the program does not. */
SW_API sw_status_t sw_listener_create(sw_worker_t *worker, const char *address, uint16_t port,
                                      const sw_connect_options_t *options,
                                      sw_listener_t **listener);

/** Cancels sw_listener_next() and rejects the requests that it has not delivered. Peers stay. */
SW_API void sw_listener_destroy(sw_listener_t *listener);

SW_API uint16_t sw_listener_port(const sw_listener_t *listener);

/** A command: completes with the oldest request, as a new `peer` that the program must accept,
 * reject or close. Up to 1,024 requests wait for this call; further ones are refused. `flags`
 * must be zero. */
SW_API sw_status_t sw_listener_next(sw_queue_t *queue, sw_listener_t *listener, unsigned flags,
                                    uint64_t cookie);

/** Commands may be addressed to the peer at once. If this fails, as it does when the caller has
 * given up, the peer still needs closing. */
SW_API sw_status_t sw_peer_accept(sw_worker_t *worker, sw_peer_t peer, const void *data,
                                  size_t length);

/** Turns the caller away with SW_ERR_REFUSED, and closes the peer. */
SW_API sw_status_t sw_peer_reject(sw_worker_t *worker, sw_peer_t peer, const void *data,
                                  size_t length);

/** Starts connecting a new peer, and blocks only to look a host name up. Receives may be posted at
 * once, and other commands once it is established. It needs closing whatever the outcome. */
SW_API sw_status_t sw_peer_dial(sw_worker_t *worker, const char *address, uint16_t port,
                                const void *data, size_t length,
                                const sw_connect_options_t *options, sw_peer_t *peer);

/** A command: completes once the other end's worker has been heard from over the link, however the
 * peer was made; or else with the failure, such as SW_ERR_REFUSED (rejected, or the keys differ),
 * SW_ERR_NOT_FOUND (nobody listens) or SW_ERR_TIMEOUT. */
SW_API sw_status_t sw_peer_await(sw_queue_t *queue, sw_peer_t peer, unsigned flags,
                                 uint64_t cookie);

/* ---- Channels: a side channel between two programs, for descriptors and other set-up ------- */

/** Needs no worker. Its calls block, and it is used by one thread at a time. */
typedef struct sw_channel sw_channel_t;

/** As sw_listener_create(), but the result serves only sw_channel_accept() and sw_channel_port().
 */
SW_API sw_status_t sw_channel_listen(const char *address, uint16_t port,
                                     const sw_connect_options_t *options, sw_channel_t **listener);
SW_API uint16_t sw_channel_port(const sw_channel_t *listener);

/** Waits for the next caller that holds the key. SW_ERR_TIMEOUT leaves the listener usable. */
SW_API sw_status_t sw_channel_accept(sw_channel_t *listener, sw_channel_t **channel);

SW_API sw_status_t sw_channel_connect(const char *address, uint16_t port,
                                      const sw_connect_options_t *options, sw_channel_t **channel);

/** Both ends call it with the same length, up to SW_MAX_EXCHANGE; zero makes it a barrier. After a
 * failure the channel can only be closed. */
SW_API sw_status_t sw_channel_exchange(sw_channel_t *channel, const void *mine, void *theirs,
                                       size_t length);

/** Both ends call it: creates a peer toward the other end, exchanges descriptors and connects. The
 * peer outlives the channel, and `toward` in the options is ignored. */
SW_API sw_status_t sw_channel_peer(sw_channel_t *channel, sw_worker_t *worker,
                                   const sw_peer_options_t *options, sw_peer_t *peer);

SW_API void sw_channel_close(sw_channel_t *channel);

/* ---- Devices ------------------------------------------------------------------------------ */

/** A network interface, a port of an RDMA device, or both at once. Unknown strings are empty. */
typedef struct sw_device_info {
    size_t size;
    char name[64];      /* what sw_worker_options_t.device takes to mean exactly this one */
    char interface[16]; /* such as "eth0" */
    char rdma[64];      /* such as "mlx5_0" */
    char pci[16];       /* such as "0000:3b:00.0" */
    char ipv4[16], ipv6[48];
    uint8_t mac[6];
    bool up, loopback;
    uint32_t speed_mbps;
    uint16_t rdma_port; /* from 1 */
    bool rdma_up;
} sw_device_info_t;

/** Describes up to `capacity` devices and stores how many there are, loopback first. The `size` of
 * the first element stands for all of them. */
SW_API sw_status_t sw_device_list(sw_device_info_t *devices, size_t capacity, size_t *count);

/** Describes the device that a worker would use for this name: an interface, an RDMA device with an
 * optional ":PORT", or a PCI address, and then optionally "@GID_INDEX" and "/6" (IPv6). */
SW_API sw_status_t sw_device_find(const char *name, sw_device_info_t *device);

#ifdef __cplusplus
}
#endif

#endif
