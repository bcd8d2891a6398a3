/* The plugin interface. A plugin is a named set of commands that runs inside a worker.
 *
 * A worker runs one callback at a time, and none may block. They all run on one thread only in a
 * process or thread worker: an inline worker runs them on whichever thread calls Sidewire, and an
 * adaptive one on its helper too. The sw_host_ calls may be made only from callbacks.
 *
 * A plugin file is NAME.so, defines `sw_plugin`, and links with the library.
 * Later releases may lengthen the structs that the worker owns: contacts, commands and frames.
 */
#ifndef SIDEWIRE_PLUGIN_H
#define SIDEWIRE_PLUGIN_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

/** One plugin's view of its worker. */
typedef struct sw_host sw_host_t;

/** One plugin's view of a peer. The worker owns it, from first use until SW_PEER_FORGOTTEN. */
typedef struct sw_contact {
    void *state; /* the plugin's own, NULL at first; the rest is read-only */
    sw_peer_t peer;
    sw_status_t status; /* SW_OK, or why the peer is gone */
    const char *reason; /* that, in words that name the peer */
    const char *name;
    uint32_t max_data; /* the most data that one frame carries, at least SW_MIN_FRAME_DATA */
    uint32_t flags;    /* SW_PEER_STRICT */
    bool maps;         /* sw_host_map() can succeed */
} sw_contact_t;

#define SW_SCRATCH_BYTES 128

/** The worker owns it, and it lives until it is completed. */
typedef struct sw_command {
    uint32_t op;
    uint32_t flags;
    const void *args; /* a private copy, aligned to 8 and valid during `command` only */
    size_t args_length;
    sw_contact_t *contact; /* the peer that it is addressed to, or NULL */
    uint64_t progress;     /* the plugin's own: zero at first, kept across SW_ERR_AGAIN */
    uint64_t scratch[SW_SCRATCH_BYTES / 8]; /* the plugin's own, uninitialised */
} sw_command_t;

/** A frame's bytes last for the callback only, may be unaligned, and may still be changed by the
 * sender: copy the head before checking it. */
typedef struct sw_frame {
    uint32_t kind;
    uint32_t head_length;
    const void *head;
    const void *data;
    size_t data_length;
} sw_frame_t;

/** A range of the program's memory, as part of a transfer. */
typedef struct sw_piece {
    uint64_t address; /* as the program sees it */
    uint64_t length;
    uint64_t ahead; /* bytes that follow it in the same transfer, so that copies can overlap */
} sw_piece_t;

typedef enum sw_peer_event {
    SW_PEER_CLOSING = 0,  /* return SW_ERR_AGAIN until the plugin has finished with it */
    SW_PEER_GONE = 1,     /* no more frames either way: fail what depends on it */
    SW_PEER_ALONE = 2,    /* follows GONE when no other peer is left to wait for */
    SW_PEER_FORGOTTEN = 3 /* the contact is about to be freed */
} sw_peer_event_t;

typedef enum sw_activity {
    SW_IDLE = 0,     /* nothing to do until a command, a frame or room on a link comes */
    SW_WATCHING = 1, /* waits for something that cannot wake the worker: naps stay within 8 ms */
    SW_BUSY = 2      /* did some work, or must be polled without pause */
} sw_activity_t;

/** Only `size`, `name` and `command` are required. */
typedef struct sw_plugin {
    size_t size;
    const char *name; /* the file's name without ".so": up to 47 of A-Z a-z 0-9 _ - */
    uint64_t version; /* for people and programs: workers whose versions differ still talk */

    /** Without it, `state` in the other callbacks is the host. */
    sw_status_t (*open)(sw_host_t *host, void **state);

    /** Commands still open are dropped afterwards; they need no completion. */
    void (*close)(void *state);

    /** Returns SW_OK or an error (through sw_fail()) to complete the command; or SW_PENDING if
     * sw_host_complete() was or will be called; or, for a command with a contact, SW_ERR_AGAIN to
     * be offered it again before any later one for that peer. Canceling drops such a command
     * unannounced while its `progress` is zero, and the peer's death does so at any time. */
    sw_status_t (*command)(void *state, sw_command_t *command);

    /** The program wants a pending command back: complete it with SW_ERR_CANCELED, or ignore. */
    void (*cancel)(void *state, sw_command_t *command);

    /** A frame from this plugin in a peer's worker, in the order sent. An error ends the peer.
     * SW_ERR_AGAIN accepts the frame and asks for a turn at other work before the next. */
    sw_status_t (*frame)(void *state, sw_contact_t *contact, const sw_frame_t *frame);

    /** Called once in each pass of the worker, after commands and frames. */
    sw_activity_t (*poll)(void *state);

    /** Unknown events must be answered with SW_OK. */
    sw_status_t (*peer)(void *state, sw_contact_t *contact, sw_peer_event_t event);

    /** Writes what other ranks get from sw_host_blob(). `*length` comes in as the capacity. */
    sw_status_t (*publish)(void *state, void *blob, size_t *length);

    /** Says where a streamed frame's data belongs before it has come (`data` is NULL), so that an
     * RDMA NIC can put it there; or returns false. `frame` follows either way, and writing data
     * that is already in place costs nothing. If the piece has bytes ahead, the next frame may be
     * asked about before this one is delivered. */
    bool (*land)(void *state, sw_contact_t *contact, const sw_frame_t *frame, sw_piece_t *piece);

    /** Called `per_timeout` times in each of the worker's timeouts, even while it is idle. A
     * deadline that counts these does not blame a peer for a pause of this worker's. */
    void (*beat)(void *state, uint32_t per_timeout);
} sw_plugin_t;

/** What a plugin file defines. */
SW_API extern const sw_plugin_t sw_plugin;

/** Sets this thread's sw_error() text, which may be among the arguments, and returns `status`. */
SW_API sw_status_t sw_fail(sw_status_t status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

/* ---- Completing --------------------------------------------------------------------------- */

/** Fields of the program's completion. */
typedef struct sw_result {
    sw_peer_t peer;
    uint32_t immediate;
    uint64_t length;
    uint64_t value; /* appears as both `value` and `tag` */
    uint32_t flags;
} sw_result_t;

/** Ends a command, once. A failure carries sw_error() with it; a success, up to SW_MAX_CALL bytes
 * of reply. Without a result, the completion's length is the reply's. */
SW_API void sw_host_complete(sw_command_t *command, sw_status_t status, const sw_result_t *result,
                             const void *reply, size_t reply_length);

/** Whether the program can be taken to post nothing until this plugin completes a command: each of
 * its queues has been in one sw_wait() for the worker's timeout, and holds no other commands. It is
 * slow, and always false in a remote worker. */
SW_API bool sw_host_blocked(sw_host_t *host);

/** Memory from the worker's free lists, for use where malloc would be too slow. It is NULL if
 * there is none, and is freed with the length that it was asked for. */
SW_API void *sw_host_alloc(sw_host_t *host, size_t length);
SW_API void sw_host_free(sw_host_t *host, void *memory, size_t length);

/* ---- Peers and frames --------------------------------------------------------------------- */

#define SW_MIN_FRAME_DATA 16384
#define SW_MAX_FRAME_HEAD 128
#define SW_MAX_BLOB 8192

/** Finds a peer and opens its link. Succeeds for one that is gone, too: see its `status`. */
SW_API sw_status_t sw_host_contact(sw_host_t *host, sw_peer_t peer, sw_contact_t **contact);

/** Call before waiting for any peer at all: it fails if none is left, and otherwise makes sure that
 * SW_PEER_ALONE will come when none is. */
SW_API sw_status_t sw_host_expect_any(sw_host_t *host);

/** Describes the domain that `peer` is in, without opening a link. Rank r is peer `*first + r`,
 * and `*rank` is this worker's own. */
SW_API sw_status_t sw_host_domain(sw_host_t *host, sw_peer_t peer, sw_peer_t *first, uint32_t *rank,
                                  uint32_t *ranks);

/** What this plugin published on a domain's peer. Valid until the domain is left. */
SW_API sw_status_t sw_host_blob(sw_host_t *host, sw_peer_t peer, const void **blob, size_t *length);

/** Room for a frame of `kind` (0 to 255): `head_length` bytes, a multiple of 8, and then the data.
 * Fill it and call sw_host_commit() before any other frame call, or just abandon it.
 *
 * Returns NULL when the link is full; the worker wakes when it has room. With `always`, a frame
 * that does not fit waits in the worker's memory instead, so the caller must bound how many it
 * sends; NULL then means that the peer is gone or about to be reported so. */
SW_API void *sw_host_reserve(sw_contact_t *contact, uint32_t kind, size_t head_length,
                             size_t data_length, bool always);
SW_API void sw_host_commit(sw_contact_t *contact);

/** Reserves with `always`, fills and commits. */
SW_API void sw_host_send(sw_contact_t *contact, uint32_t kind, const void *head, size_t head_length,
                         const void *data, size_t data_length);

/** Sends a frame whose data is in the program's memory, without a copy where the link can. The
 * memory must stay unchanged until the peer answers. SW_ERR_AGAIN when the link is full. */
SW_API sw_status_t sw_host_stream(sw_contact_t *contact, uint32_t kind, const void *head,
                                  size_t head_length, const sw_piece_t *data, bool always);

/* ---- The program's memory ----------------------------------------------------------------- */

/** Where the worker can touch the range directly, or NULL. Valid until the callback returns. */
SW_API void *sw_host_pointer(sw_host_t *host, uint64_t address, uint64_t length);

/** These two reach any memory, a GPU's included. A write with bytes ahead of it may land as late
 * as the next write with none. */
SW_API sw_status_t sw_host_read(sw_host_t *host, const sw_piece_t *from, void *to);
SW_API sw_status_t sw_host_write(sw_host_t *host, const sw_piece_t *to, const void *from);

/** Checks a peer's request against a region's key, bounds and permissions, and finds its address.
 */
SW_API sw_status_t sw_host_check(sw_host_t *host, sw_remote_t place, uint64_t length,
                                 uint32_t access, uint64_t *address);

/** Names the range for sw_host_map() on a peer. False unless it is in a shared region or the
 * shared heap. */
SW_API bool sw_host_locate(sw_host_t *host, uint64_t address, uint64_t length, sw_remote_t *place);

/** Maps a peer's shared region, checking bounds and `access` (zero for a place that the peer's
 * plugin handed out). The pointer is valid until the callback returns. SW_ERR_AGAIN: the peer has
 * been asked, and its answer wakes the worker. SW_ERR_UNSUPPORTED: use frames instead. */
SW_API sw_status_t sw_host_map(sw_contact_t *contact, sw_remote_t place, uint64_t length,
                               uint32_t access, void **pointer);

/** Names any range of host memory for sw_host_fetch() on a peer, or returns false. The name is good
 * for any peer while this worker lives, and guards nothing: hold the command open, so that the
 * range stays valid and unchanged, until the peer has answered or is gone. */
SW_API bool sw_host_expose(sw_host_t *host, uint64_t address, uint64_t length, sw_remote_t *place);

/** Copies what a peer on this host has exposed, straight from its program; a length of zero asks
 * whether that can be done. It blocks for the copy, so take a few MiB at a time. Every failure, a
 * bad range included, is SW_ERR_UNSUPPORTED and leaves anything in `to`: use frames instead. */
SW_API sw_status_t sw_host_fetch(sw_contact_t *contact, sw_remote_t place, uint64_t length,
                                 void *to);

/** Wakes the peer's worker if it is SW_WATCHING: call after changing its mapped memory. */
SW_API void sw_host_nudge(sw_contact_t *contact);

#ifdef __cplusplus
}
#endif

#endif
