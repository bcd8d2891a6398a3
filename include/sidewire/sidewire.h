/* Sidewire moves a program's data while the program computes.
 *
 * A thread posts commands on a queue, a worker carries them out, and completions come back on
 * the same queue. These rules hold for every call:
 *
 * - A call that fails leaves its outputs alone, and sw_error() then names the cause.
 * - Options, strings and descriptors are copied during the call.
 * - Option and info structs begin with `size`, which the caller sets to the struct's size. A zero
 *   field means the default, and a null options pointer means all defaults.
 * - Later releases may lengthen the structs that begin with `size`, and add statuses and constants.
 *   Other structs keep their layout unless they say otherwise.
 * - Services, workers, regions, listeners and peers may be used from any threads at once. A queue
 *   or a domain is used by one thread at a time, and so is an inline worker with all that belongs
 *   to it. Nothing may use an object while it or its worker is being destroyed.
 * - Destructors accept NULL, and leave sw_error() as it was.
 * - In a forked child, calls on the parent's objects return SW_ERR_FORKED and destructors do
 *   nothing.
 */
#ifndef SIDEWIRE_SIDEWIRE_H
#define SIDEWIRE_SIDEWIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SW_VERSION "0.2.0"
#define SW_API __attribute__((visibility("default")))
#ifdef __CUDACC__
#define SW_INLINE static inline __host__ __device__
#else
#define SW_INLINE static inline
#endif

/* ---- Status ------------------------------------------------------------------------------ */

typedef enum sw_status {
    SW_OK = 0,
    SW_PENDING = 1,            /* returned by plugins only: the command will finish later */
    SW_ERR_AGAIN = -1,         /* no room or nothing ready now: poll, then try again */
    SW_ERR_INVALID = -2,       /* a bad argument, handle or setting */
    SW_ERR_NO_MEMORY = -3,     /* an allocation failed */
    SW_ERR_LIMIT = -4,         /* past a stated limit */
    SW_ERR_NOT_FOUND = -5,     /* no such service, plugin, device or command */
    SW_ERR_EXISTS = -6,        /* the id, name or address is taken */
    SW_ERR_UNSUPPORTED = -7,   /* this machine, build or path cannot do it */
    SW_ERR_SYSTEM = -8,        /* the kernel or a driver failed a call */
    SW_ERR_TIMEOUT = -9,       /* a deadline passed */
    SW_ERR_CANCELED = -10,     /* the command was withdrawn */
    SW_ERR_TRUNCATED = -11,    /* the data did not fit the buffer */
    SW_ERR_RANGE = -12,        /* outside the region, misaligned, or not the program's memory */
    SW_ERR_ACCESS = -13,       /* the region does not permit it */
    SW_ERR_KEY = -14,          /* the region is unknown, revoked or destroyed */
    SW_ERR_PROTOCOL = -15,     /* malformed input, or another version's format */
    SW_ERR_REFUSED = -16,      /* the other side turned us away */
    SW_ERR_CLOSED = -17,       /* the peer was closed in good order */
    SW_ERR_PEER_LOST = -18,    /* the peer died or fell silent */
    SW_ERR_WORKER_LOST = -19,  /* this program's worker died or fell silent */
    SW_ERR_SERVICE_LOST = -20, /* the service ended, and its workers with it */
    SW_ERR_FORKED = -21,       /* the object belongs to the parent process */
    SW_ERR_FULL = -22          /* the target has no room left */
} sw_status_t;

/** The constant's name, such as "SW_ERR_RANGE". */
SW_API const char *sw_status_name(sw_status_t status);

/** Why this thread's last call or completion failed, unless that was with SW_ERR_AGAIN. Read it
 * before the thread's next call, which may change it even if it succeeds. */
SW_API const char *sw_error(void);

/** The version of the loaded library; SW_VERSION is the one compiled against. */
SW_API const char *sw_version(void);

/* ---- Service: starts, lists and reaps worker processes ------------------------------------ */

typedef struct sw_service sw_service_t;

typedef struct sw_service_options {
    size_t size;
    /* A running `sidewire serve`: its name on this host, or "HOST:PORT" or "tcp://HOST" for one on
     * another, whose workers run there. Default: $SIDEWIRE_SERVICE, or else a private service. */
    const char *name;
    /* The next three shape a private service; a shared one has its own settings. */
    const char *cpus;        /* a list such as "0-3,8"; default: the CPUs this job may use */
    const char *plugin_path; /* directories joined by ':'; default: $SIDEWIRE_PLUGIN_PATH */
    uint64_t max_workers;    /* default 256 */
    const char *key_file;    /* for a service on another host; default: $SIDEWIRE_KEY_FILE */
} sw_service_options_t;

typedef struct sw_plugin_info {
    size_t size;
    const char *name;
    uint64_t version;
} sw_plugin_info_t;

/** The pointers stay valid until the service is closed. */
typedef struct sw_service_info {
    size_t size;
    int64_t pid;
    uint64_t max_workers;
    const char *cpus;
    const sw_plugin_info_t *const *plugins; /* those that load, ended by NULL */
} sw_service_info_t;

/** Needed only to query a service or to choose one: sw_worker_create() finds its own. */
SW_API sw_status_t sw_service_open(const sw_service_options_t *options, sw_service_t **service);

/** Workers keep the service open. A private one ends with its last user, or with the program. */
SW_API void sw_service_close(sw_service_t *service);

SW_API sw_status_t sw_service_query(sw_service_t *service, sw_service_info_t *info);

/** Stores up to `capacity` ids of the group's live workers, ascending, and how many there are. */
SW_API sw_status_t sw_service_group(sw_service_t *service, uint64_t group, uint64_t *ids,
                                    size_t capacity, size_t *count);

/* ---- Worker: carries commands out --------------------------------------------------------- */

typedef struct sw_worker sw_worker_t;

typedef enum sw_placement {
    SW_WORKER_DEFAULT = 0, /* $SIDEWIRE_WORKER, or else a process */
    SW_WORKER_PROCESS = 1,
    SW_WORKER_THREAD = 2,
    SW_WORKER_INLINE = 3, /* runs inside this program's calls, so it moves only when polled */
    /* Runs inside this program's calls, and on a helper thread between them. It needs no spare
     * core, and is the one to choose unless kernels post or plugins must not crash the program. */
    SW_WORKER_ADAPTIVE = 4
} sw_placement_t;

typedef enum sw_link_kind {
    SW_LINK_AUTO = 0, /* $SIDEWIRE_LINK, or else shared memory on one host and a network beyond */
    SW_LINK_SHM = 1,
    SW_LINK_TCP = 2,
    SW_LINK_RDMA = 3
} sw_link_kind_t;

typedef struct sw_worker_options {
    size_t size;
    sw_placement_t placement;
    sw_link_kind_t link;
    sw_service_t *service;      /* process workers; default: one shared by this program */
    uint64_t id;                /* unique in the service; default: the service chooses */
    uint64_t group;             /* any number; see sw_service_group() */
    const char *cpus;           /* such as "2,3", "near" or "near:eth0"; default: all allowed */
    const char *const *env;     /* process workers: "NAME=value" strings, ended by NULL */
    const char *const *plugins; /* names to load beside the built-in ones, ended by NULL */
    const char *device;         /* for network links; default: $SIDEWIRE_DEVICE, or by route */
    uint32_t max_inflight;      /* the depth of this worker's queues, at most; default 1024 */
    uint32_t timeout_ms;        /* silence that counts as death; $SIDEWIRE_TIMEOUT_MS, or 30 s */
} sw_worker_options_t;

/** The strings stay valid until the worker is destroyed. */
typedef struct sw_worker_info {
    size_t size;
    uint64_t id;
    uint64_t group;
    int64_t pid;
    sw_placement_t placement;
    uint32_t max_inflight;
    const char *cpus;
    const char *memory_path;   /* to malloc memory: "direct", "process_vm", "staged" or "network" */
    const char *memory_reason; /* why that path was chosen */
} sw_worker_info_t;

/** Returns once the worker runs, with its plugins open. */
SW_API sw_status_t sw_worker_create(const sw_worker_options_t *options, sw_worker_t **worker);

/** Closes the worker's peers as sw_peer_close() does, stops it, and frees its queues, regions,
 * domains and listeners. Nothing touches the program's buffers afterwards. */
SW_API void sw_worker_destroy(sw_worker_t *worker);

SW_API sw_status_t sw_worker_query(sw_worker_t *worker, sw_worker_info_t *info);

/** Finds the number that sw_call() takes for a plugin loaded in this worker. */
SW_API sw_status_t sw_worker_plugin(sw_worker_t *worker, const char *name, uint32_t *plugin);

/* ---- Regions: memory that peers may name -------------------------------------------------- */

typedef struct sw_region sw_region_t;

enum {
    SW_ACCESS_READ = 1,
    SW_ACCESS_WRITE = 2, /* puts and signals */
    SW_ACCESS_ATOMIC = 4,
    SW_ACCESS_NONE = 8 /* alone: peers may do nothing, where zero would mean everything */
};

typedef enum sw_memory {
    SW_MEMORY_HOST = 0,
    SW_MEMORY_GPU = 1,
    SW_MEMORY_PINNED = 2 /* host memory that kernels reach at the same address */
} sw_memory_t;

typedef struct sw_region_options {
    size_t size;
    uint32_t access;    /* SW_ACCESS_ bits; default: read, write and atomic */
    sw_memory_t memory; /* what to allocate; sw_region_register() finds it out */
    const char *gpu;    /* an index or a PCI address; default: the calling thread's GPU */
} sw_region_options_t;

/** A place in a peer's region. A plain value: copy it, send it, hand it to a kernel. */
typedef struct sw_remote {
    uint64_t key;
    uint64_t offset;
} sw_remote_t;

/** Describes a region to a peer. Whoever holds it and a connection has the region's access. */
typedef struct sw_region_desc {
    uint8_t bytes[64];
} sw_region_desc_t;

typedef struct sw_region_info {
    size_t size;
    sw_remote_t start;
    uint64_t length;
    uint64_t address; /* in the owner's address space */
    uint32_t access;
    sw_memory_t memory;
} sw_region_info_t;

/** Allocates zeroed, page-aligned memory. In host memory that is a shared region: the worker and
 * peers on this host map it, so a put, a get or a long message from it takes one copy. */
SW_API sw_status_t sw_region_alloc(sw_worker_t *worker, size_t length,
                                   const sw_region_options_t *options, sw_region_t **region);

/** Lets peers name memory that the program already has, which must outlive the region. Host memory
 * needs no region to be the local side of a command; GPU memory does, and may come from any of
 * CUDA's allocators. */
SW_API sw_status_t sw_region_register(sw_worker_t *worker, void *address, size_t length,
                                      const sw_region_options_t *options, sw_region_t **region);

/** Ends peers' access for good. On success no peer touches the memory again. Waits for peers on
 * this host that have mapped it, so their inline workers must be polling. A lost or closed peer
 * that could be stopped in a put counts until it runs again or ends. After the worker's timeout it
 * gives SW_ERR_TIMEOUT, and may be called again. */
SW_API sw_status_t sw_region_revoke(sw_region_t *region);

/** Makes the key stale, and frees the memory if sw_region_alloc() made it. The program's commands
 * on it must be over. From CUDA 12.5 it waits for no kernel: while any is running, GPU or pinned
 * memory stays until a later call that allocates or destroys such a region finds none. */
SW_API void sw_region_destroy(sw_region_t *region);

SW_API void *sw_region_address(const sw_region_t *region);
SW_API sw_status_t sw_region_export(const sw_region_t *region, sw_region_desc_t *desc);

/** Reads a descriptor. It needs no worker or connection, and leaves nothing to free. */
SW_API sw_status_t sw_region_import(const sw_region_desc_t *desc, sw_region_info_t *info);

/** The place `offset` bytes further on. */
SW_INLINE sw_remote_t sw_remote_at(sw_remote_t remote, uint64_t offset)
{
    /* Saturates, so that an overflow is refused by the target instead of wrapping into range. */
    remote.offset = offset > UINT64_MAX - remote.offset ? UINT64_MAX : remote.offset + offset;
    return remote;
}

/* ---- Peers: other workers, reached through a connection or a domain ----------------------- */

/** Belongs to one worker, which never reuses it. */
typedef uint32_t sw_peer_t;

#define SW_PEER_NONE ((sw_peer_t)0)
#define SW_PEER_ANY ((sw_peer_t)0xffffffffu)

enum {
    /* A message completes only once received, and holds up later one-sided operations until then,
     * as on an RDMA reliable connection. */
    SW_PEER_STRICT = 1
};

typedef struct sw_peer_options {
    size_t size;
    /* The other end's host name or address, if it may be on another host. Without this or the
     * worker's `device`, only this host can connect. */
    const char *toward;
    uint64_t flags;
} sw_peer_options_t;

/** Describes one end of a connection, and holds the secret that admits the other. */
typedef struct sw_peer_desc {
    uint8_t bytes[896];
} sw_peer_desc_t;

#define SW_MAX_PRIVATE_DATA 1024

typedef struct sw_peer_info {
    size_t size;
    sw_status_t status;  /* SW_OK, or why the peer is gone */
    sw_link_kind_t link; /* SW_LINK_AUTO until connected */
    char transport[64];  /* such as "shm", "tcp/eth0" or "rc_verbs/mlx5_0:1" */
    char name[128];      /* as error messages call it */
    /* The rest is empty unless the peer came from a listener or from dialing: see connect.h. */
    char address[80];
    uint64_t port;
    size_t data_length; /* of what it sent with its request, acceptance or rejection */
    uint8_t data[SW_MAX_PRIVATE_DATA];
    uint64_t encrypted; /* of any peer: 1 if its link is TCP within TLS, otherwise 0 */
} sw_peer_info_t;

/** Makes this end of a connection. Carry `desc` to the other end by any means. */
SW_API sw_status_t sw_peer_create(sw_worker_t *worker, const sw_peer_options_t *options,
                                  sw_peer_t *peer, sw_peer_desc_t *desc);

/** Pairs `peer` with the other end, without waiting for it. One side's call is enough. */
SW_API sw_status_t sw_peer_connect(sw_worker_t *worker, sw_peer_t peer,
                                   const sw_peer_desc_t *other);

/** Finishes the transfers already posted, cancels what still waits for a match, and tells the
 * other end. Finishing and telling each take at most the worker's timeout. A peer that is gone
 * needs closing too. */
SW_API sw_status_t sw_peer_close(sw_worker_t *worker, sw_peer_t peer);

/** Works until the peer is closed, also once it is gone. */
SW_API sw_status_t sw_peer_query(sw_worker_t *worker, sw_peer_t peer, sw_peer_info_t *info);

/* ---- Domains: all the ranks of a job ------------------------------------------------------ */

typedef struct sw_domain sw_domain_t;

/** Gathers `length` bytes from every rank into `all`, in rank order. Returns 0 on success. It must
 * not use the domain's worker if that is inline, since another thread runs it meanwhile. */
typedef int (*sw_allgather_fn)(void *context, const void *mine, void *all, size_t length);

typedef struct sw_domain_options {
    size_t size;
    /* Must work until the domain is left. Default: the job of the innermost launcher (see
     * SIDEWIRE_LAUNCHER), or with no launcher a domain of one. */
    sw_allgather_fn allgather;
    void *context;
    uint32_t rank; /* these two go with `allgather` */
    uint32_t ranks;
} sw_domain_options_t;

/** Collective: every rank succeeds, or every rank fails and names the one at fault. */
SW_API sw_status_t sw_domain_join(sw_worker_t *worker, const sw_domain_options_t *options,
                                  sw_domain_t **domain);

/** Closes the domain's peers as sw_peer_close() does. Not collective. */
SW_API void sw_domain_leave(sw_domain_t *domain);

SW_API uint32_t sw_domain_rank(const sw_domain_t *domain);
SW_API uint32_t sw_domain_size(const sw_domain_t *domain);

/** A rank's peer, this rank's included; SW_PEER_NONE past the last. A domain's peers are
 * consecutive numbers, so `peer - sw_domain_peer(domain, 0)` is a peer's rank. */
SW_API sw_peer_t sw_domain_peer(const sw_domain_t *domain, uint32_t rank);

#define SW_MAX_EXCHANGE 1048576

/** Collective, blocking and meant for set-up: gathers `length` bytes from every rank into `all`.
 * With a length of zero it is a barrier. */
SW_API sw_status_t sw_domain_exchange(sw_domain_t *domain, const void *mine, void *all,
                                      size_t length);

/** Collective: stores the start of each rank's `region` in `starts[rank]`. A rank may pass NULL. */
SW_API sw_status_t sw_domain_share(sw_domain_t *domain, const sw_region_t *region,
                                   sw_remote_t *starts);

/* ---- Queues and completions --------------------------------------------------------------- */

typedef struct sw_queue sw_queue_t;

typedef struct sw_queue_options {
    size_t size;
    uint64_t depth; /* commands in flight at once; default and limit: the worker's max_inflight */
} sw_queue_options_t;

enum {
    SW_GOT_IMMEDIATE = 1, /* `immediate` is valid */
    SW_GOT_PUT = 2,       /* sw_put_imm() used this receive up, and left its buffer alone */
    SW_GOT_NOTHING = 4    /* a probe with SW_NO_WAIT found no message */
};

typedef struct sw_completion {
    uint64_t cookie;
    sw_status_t status;
    sw_peer_t peer;  /* for a receive, the sender */
    uint64_t length; /* bytes of the transfer or reply; if truncated, of the whole of it */
    uint64_t tag;    /* receives */
    uint64_t value;  /* atomics: the old value; signal waits: the value seen */
    uint32_t immediate;
    uint32_t flags;      /* SW_GOT_ bits */
    const char *message; /* why it failed, or ""; valid until this thread's next Sidewire call */
    uint64_t reserved;   /* zero */
} sw_completion_t;

SW_API sw_status_t sw_queue_create(sw_worker_t *worker, const sw_queue_options_t *options,
                                   sw_queue_t **queue);

/** Cancels what can be canceled and waits for the rest, at most the worker's timeout. Should that
 * pass, the remaining commands' buffers are safe to free only once the worker is destroyed. */
SW_API void sw_queue_destroy(sw_queue_t *queue);

/** Takes one completion, or returns SW_ERR_AGAIN. The command's own result is its `status`. */
SW_API sw_status_t sw_poll(sw_queue_t *queue, sw_completion_t *completion);

/** As sw_poll(), but waits: SW_ERR_TIMEOUT after `timeout_ms`, or never if that is negative. After
 * a post was refused for lack of room, returns SW_ERR_AGAIN if some comes with no completion. */
SW_API sw_status_t sw_wait(sw_queue_t *queue, int timeout_ms, sw_completion_t *completion);

/** Sends off now what posts have left for the next poll or for the helper: short frames that wait
 * for company, and the copying of longer transfers, up to 512 KiB on this host or 4 MiB on a
 * network. Call it before computing: it also wakes a helper that has a CPU of its own. It takes no
 * completion, and does nothing while another thread or process drives the worker. */
SW_API void sw_queue_submit(sw_queue_t *queue);

/** A descriptor for poll or epoll, owned by the queue. Call sw_queue_arm() before each sleep. */
SW_API int sw_queue_fd(const sw_queue_t *queue);

/** SW_OK: the descriptor becomes readable when sw_poll() may have something. SW_ERR_AGAIN: it may
 * already, so poll instead of sleeping. */
SW_API sw_status_t sw_queue_arm(sw_queue_t *queue);

/** Makes the queue's current or next sw_wait() or sw_queue_arm() return SW_ERR_AGAIN rather than
 * wait, and an armed descriptor readable. Any thread or signal handler may call it. */
SW_API void sw_queue_wake(sw_queue_t *queue);

/* ---- Commands ------------------------------------------------------------------------------
 *
 * A post never waits for room or for a peer, but with an inline or adaptive worker it may copy data
 * inside the call. SW_OK: exactly one completion carrying `cookie` follows, even if the peer or the
 * worker dies, and the buffer belongs to Sidewire until then. Anything else: nothing was queued and
 * no completion follows; SW_ERR_AGAIN says that the queue is full. A flag that makes no sense for a
 * command is refused.
 *
 * One queue's puts, gets and atomics take effect at a peer in the order posted, and its messages
 * are matched in that order. A message arrives after the puts posted before it.
 */

enum {
    /* No completion on success. A later sw_flush() frees the buffer of a send, put or get. It does
     * not wait for a receive, so the program's own protocol must tell when a quiet one is over. */
    SW_QUIET = 1,
    SW_IOV = 2,        /* the buffer is an array of `struct iovec`, and the length counts them */
    SW_SIGNAL_ADD = 4, /* sw_put_signal() adds the value instead of storing it */
    SW_SYNC = 8,       /* a send completes only once a receive has taken the message */
    SW_NO_WAIT = 128   /* a probe completes at once, with SW_GOT_NOTHING if need be */
};

#define SW_MAX_IOV 64
#define SW_MAX_CALL 16384 /* bytes of a plugin command's arguments, and of its reply */

/** Completion means that the buffer may be reused, not that the message was received. A large
 * message, or any once the peer holds too many unexpected ones, completes only when matched. */
SW_API sw_status_t sw_send(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, const void *buffer,
                           size_t length, unsigned flags, uint64_t cookie);

/** As sw_send(), with 32 more bits that the receiver finds in its completion. */
SW_API sw_status_t sw_send_imm(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint32_t immediate,
                               const void *buffer, size_t length, unsigned flags, uint64_t cookie);

#define SW_TAG_EXACT UINT64_MAX

/** Takes the oldest message from `peer` whose tag equals `tag` in the bits of `mask`. A longer one
 * fills the buffer and gives SW_ERR_TRUNCATED. With SW_PEER_ANY it fails when no peer is left,
 * unless the last was a connection that closed in good order. */
SW_API sw_status_t sw_recv(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask,
                           void *buffer, size_t length, unsigned flags, uint64_t cookie);

/** A message that was taken out of matching, and waits for sw_recv_claimed(). Never zero. */
typedef uint64_t sw_claim_t;

/** Completes as sw_recv() would, with the message's peer, tag, length and immediate, but moves no
 * data. If `claim` is NULL, the message stays for any receive to take. Otherwise it is reserved:
 * `*claim` names it at completion, until it is received or its peer is closed. Not SW_QUIET. */
SW_API sw_status_t sw_probe(sw_queue_t *queue, sw_peer_t peer, uint64_t tag, uint64_t mask,
                            sw_claim_t *claim, unsigned flags, uint64_t cookie);

/** As sw_recv(), for a claimed message. Any queue of the same worker will do. */
SW_API sw_status_t sw_recv_claimed(sw_queue_t *queue, sw_claim_t claim, void *buffer, size_t length,
                                   unsigned flags, uint64_t cookie);

/** Completion means that the data is visible at the peer, whose program takes no part. */
SW_API sw_status_t sw_put(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target, const void *buffer,
                          size_t length, unsigned flags, uint64_t cookie);

/** As sw_put(), and then stores `value` in the aligned 64-bit word at `signal`: whoever sees the
 * value sees the data. With a length of zero, `target` is ignored and only the signal is sent. */
SW_API sw_status_t sw_put_signal(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                                 const void *buffer, size_t length, sw_remote_t signal,
                                 uint64_t value, unsigned flags, uint64_t cookie);

/** As sw_put(), and then completes one of the peer's receives as a message with `tag` would. */
SW_API sw_status_t sw_put_imm(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                              const void *buffer, size_t length, uint64_t tag, uint32_t immediate,
                              unsigned flags, uint64_t cookie);

/** Completion means that the data is in `buffer`. The peer's program takes no part. */
SW_API sw_status_t sw_get(sw_queue_t *queue, sw_peer_t peer, sw_remote_t source, void *buffer,
                          size_t length, unsigned flags, uint64_t cookie);

/** One transfer of a list. The blocks of a list may lie in any regions, at both ends. */
typedef struct sw_block {
    void *local;
    sw_remote_t remote;
    uint64_t length;
} sw_block_t;

#define SW_MAX_BLOCKS 1048576

/** Puts or gets every block, with one completion whose `length` is their sum. The array is host
 * memory, and belongs to Sidewire as the buffers do. If all succeed, it then signals the peer as
 * sw_put_signal() does, unless the key of `signal` is zero. A failure names the first bad block;
 * others, before or after it, may have been moved. Blocks that go into GPU memory land in any
 * order, so they must not overlap there. A peer on this host may write them itself, so revoke
 * registered GPU memory that lists write before you reuse it. */
SW_API sw_status_t sw_put_list(sw_queue_t *queue, sw_peer_t peer, const sw_block_t *blocks,
                               size_t count, sw_remote_t signal, uint64_t value, unsigned flags,
                               uint64_t cookie);
SW_API sw_status_t sw_get_list(sw_queue_t *queue, sw_peer_t peer, const sw_block_t *blocks,
                               size_t count, sw_remote_t signal, uint64_t value, unsigned flags,
                               uint64_t cookie);

typedef enum sw_atomic_op {
    SW_ATOMIC_ADD = 0,
    SW_ATOMIC_SWAP = 1,
    SW_ATOMIC_CSWAP = 2 /* swaps only if the word equals `compare` */
} sw_atomic_op_t;

/** Works on an aligned 64-bit word; the completion's `value` is what it held before. */
SW_API sw_status_t sw_atomic(sw_queue_t *queue, sw_peer_t peer, sw_remote_t target,
                             sw_atomic_op_t op, uint64_t operand, uint64_t compare, unsigned flags,
                             uint64_t cookie);

typedef enum sw_compare { SW_CMP_GE = 0, SW_CMP_EQ = 1, SW_CMP_NE = 2 } sw_compare_t;

/** Completes once the local word compares true with `value`, unsigned. Fails if `from`, the peer
 * expected to signal, goes first; SW_PEER_ANY is as for sw_recv(), and SW_PEER_NONE never fails. */
SW_API sw_status_t sw_signal_wait(sw_queue_t *queue, sw_peer_t from, const uint64_t *signal,
                                  sw_compare_t compare, uint64_t value, unsigned flags,
                                  uint64_t cookie);

/** Completes after every earlier command that the queue addressed to a peer. Receives, probes,
 * waits, collectives and plugins' commands that name no peer do not count. Fails with the first
 * failure among those posted since the last flush or fence. */
SW_API sw_status_t sw_flush(sw_queue_t *queue, unsigned flags, uint64_t cookie);

/** As sw_flush(), and no later command of the queue starts before it completes. */
SW_API sw_status_t sw_fence(sw_queue_t *queue, unsigned flags, uint64_t cookie);

/** Completes when the peer goes: with SW_ERR_CLOSED, or with the failure that ended it. */
SW_API sw_status_t sw_peer_watch(sw_queue_t *queue, sw_peer_t peer, unsigned flags,
                                 uint64_t cookie);

/** Runs command `op` (0 to 255) of a plugin. `args` is copied at once; the reply is in `reply` at
 * completion. Naming a peer, rather than SW_PEER_NONE, orders it with that peer's commands. */
SW_API sw_status_t sw_call(sw_queue_t *queue, sw_peer_t peer, uint32_t plugin, uint32_t op,
                           const void *args, size_t args_length, void *reply, size_t reply_capacity,
                           unsigned flags, uint64_t cookie);

/** Asks to withdraw one command in flight with this cookie. The command still completes: with
 * SW_ERR_CANCELED, or as usual if it was too far along. SW_ERR_NOT_FOUND: there is none.
 * SW_ERR_AGAIN: the queue has no room for the request, so poll and ask again. */
SW_API sw_status_t sw_cancel(sw_queue_t *queue, uint64_t cookie);

#ifdef __cplusplus
}
#endif

#endif
