/* A worker address says who a worker is and how to reach it, and holds the secret of one of its
 * groups of peers. It is what a peer descriptor contains, and what the ranks of a domain gather. */
#ifndef SW_ENGINE_PEER_WORKER_ADDRESS_H
#define SW_ENGINE_PEER_WORKER_ADDRESS_H

#include "engine/core/core.h"

/* The first 8 are the group's name, which a TCP link sends in the clear. */
enum { SW_SECRET_BYTES = 24 };

typedef struct {
    uint64_t machine, host; /* sw_machine_identity() and sw_host_identity() */
    uint64_t worker, program_pid, token_address;
    uint64_t local_address;
    uint32_t placement, link; /* as the worker was asked for */
    uint8_t secret[SW_SECRET_BYTES];
    uint32_t encrypted; /* its TCP links are */
    uint32_t key_check; /* tells whether another key is the same as its own */
    char host_name[40];
    sw_cpu_use_t cpus;
} sw_worker_addr_head_t;

/* Its pointers are into the bytes that it was read from. */
typedef struct {
    sw_worker_addr_head_t head;
    const void *tcp, *rdma;
    size_t tcp_length, rdma_length; /* zero for a transport that this group does not have */
    const void *blobs;              /* a message of plugin names, each followed by its bytes */
    size_t blobs_length;
} sw_worker_addr_t;

void sw_worker_addr_write(const sw_worker_addr_t *addr, sw_message_t *message);

/* Ignores any padding after the worker address. */
sw_status_t sw_worker_addr_read(const void *bytes, size_t length, sw_worker_addr_t *addr);

/* In constant time. */
bool sw_secret_equal(const uint8_t *a, const uint8_t *b);

#endif
