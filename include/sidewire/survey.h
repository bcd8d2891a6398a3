/* Looking at this user's workers on this host from outside, as `sidewire ps` does.
 *
 * A survey only reads shared memory. It needs no answer from a program or a worker and disturbs
 * neither, so it also shows those that are stopped or never polled. Figures of a running job may
 * be from slightly different moments.
 *
 * The library owns these structs, and later releases may lengthen them. Lists end with NULL, and
 * strings are never NULL.
 */
#ifndef SIDEWIRE_SURVEY_H
#define SIDEWIRE_SURVEY_H

#include <sidewire/sidewire.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct sw_survey_command {
    size_t size;
    const char *operation; /* such as "recv", "allreduce", or "sum:0" for a plugin's command 0 */
    const char *peer_name; /* as error messages call it; "any peer"; or "" */
    sw_peer_t peer;
    bool tagged;  /* `tag` is valid */
    uint64_t tag; /* of a send or a receive; the value that a signal wait compares with */
    uint64_t length;
    uint64_t cookie;
    uint64_t age_ms; /* to within 100 ms */
} sw_survey_command_t;

#define SW_SURVEY_COMMANDS 16

typedef struct sw_survey_queue {
    size_t size;
    /* For a GPU queue, only what the worker has taken is counted, without bytes. Its one oldest
     * command has an operation, the peer that it is addressed to, and its age since it became that.
     */
    bool gpu;
    uint64_t depth;
    uint64_t posted;                          /* commands, ever */
    uint64_t pending;                         /* posted, and not finished by the worker */
    uint64_t unclaimed;                       /* finished, and not yet polled by the program */
    uint64_t bytes_out;                       /* of sends and puts */
    uint64_t bytes_in;                        /* of receives and gets */
    const sw_survey_command_t *const *oldest; /* up to SW_SURVEY_COMMANDS pending, in order */
} sw_survey_queue_t;

typedef struct sw_survey_peer {
    size_t size;
    sw_peer_t peer;
    sw_status_t status; /* SW_OK, or why it is gone */
    const char *name;
    const char *transport;
    uint64_t sent, received; /* bytes over its link, so without copies in mapped regions */
    uint64_t encrypted;      /* 1 if its link is TCP within TLS */
} sw_survey_peer_t;

/** The bytes that a worker has moved in one way. Later releases may add ways.
 *
 * - "frames": copied into a link, the frames' own headers included.
 * - "zero_copy": sent by a network link from where they lay.
 * - "slices": of collectives, put into the memory that a team shares on this host.
 * - "mapped": copied to or from a peer's shared region, or from GPU to GPU.
 * - "process_vm": read by the kernel from a peer's program.
 * - "program_vm", "program_staged": copied between a worker process and its own program's `malloc`
 *   memory, by the kernel or by a thread of the program.
 */
typedef struct sw_survey_path {
    size_t size;
    const char *name;
    uint64_t bytes;
} sw_survey_path_t;

typedef struct sw_survey_worker {
    size_t size;
    /* "running", "stopped", "lost"; or "unreadable" for one of another release, of which only the
     * program is known. */
    const char *state;
    uint64_t id, group;
    sw_placement_t placement;
    int64_t pid, program_pid;
    const char *program;      /* its command's name, if it is on this host */
    const char *host;         /* the worker's, or "" for this one */
    const char *program_host; /* likewise */
    const char *service;      /* its name; "" for a private one, or none */
    const char *cpus;
    int64_t idle_ms; /* since an inline worker was polled; -1 if never, or for other placements */
    uint64_t sent, received; /* as for a peer, with the closed ones included */
    uint64_t errors;         /* failed commands, other than canceled ones */
    const char *last_error;
    const char *const *plugins;
    const sw_survey_peer_t *const *peers;
    const sw_survey_queue_t *const *queues; /* known on the program's host only */
    const sw_survey_path_t *const *paths;
} sw_survey_worker_t;

/** What it is given lasts until it returns. Any result but SW_OK ends the survey. */
typedef sw_status_t (*sw_survey_fn)(void *context, const sw_survey_worker_t *worker);

/** Calls `visit`, on this thread, for each worker that runs on this host or whose program does.
 * Returns the first failure, its own or `visit`'s. */
SW_API sw_status_t sw_survey(sw_survey_fn visit, void *context);

#ifdef __cplusplus
}
#endif

#endif
