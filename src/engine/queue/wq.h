/* The engine's side of a queue, and the commands that it has taken from it. */
#ifndef SW_ENGINE_QUEUE_WQ_H
#define SW_ENGINE_QUEUE_WQ_H

#include "engine/peer/endpoint.h"
#include "plugins/transfer/entry.h"
#include "ring/kernel_memory.h"

typedef enum {
    SW_REQUEST_NEW,     /* inside its first callback, and on no list */
    SW_REQUEST_HELD,    /* in a peer's pending queue */
    SW_REQUEST_BEHIND,  /* waiting for a fence */
    SW_REQUEST_PENDING, /* its plugin, or the engine, will complete it */
    SW_REQUEST_DONE     /* completed from inside its own callback */
} sw_request_state_t;

typedef struct sw_request {
    sw_command_t command;
    sw_wq_t *wq;
    sw_list_t open;    /* in one of the worker queue's lists */
    sw_list_t pending; /* in a peer's pending queue, or among its watchers */
    uint64_t sequence;
    uint32_t id;
    sw_peer_t peer;
    uint8_t plugin;
    uint8_t state;
    bool running;   /* inside its callback */
    bool owns_args; /* they were copied to the pool */
} sw_request_t;

/* The arguments of a receive into one buffer. */
typedef struct {
    sw_recv_args_t args;
    sw_span_t span;
} sw_one_recv_t;

/* What a flush reports. */
typedef struct {
    sw_status_t status;
    char *text;
} sw_fault_t;

struct sw_wq {
    sw_engine_t *engine;
    sw_queue_memory_t shared;
    uint64_t depth, open_count, sequence;
    bool fenced;
    bool in_call;          /* its own thread drives the engine, so its command ring is empty */
    struct sw_gpu_wq *gpu; /* for a GPU queue, which has only the command ring of `shared` */

    /* Open commands, each list in the order posted. */
    sw_list_t addressed, local, flushes, behind;
    sw_request_t **by_id;  /* the same, with one more place for all that have no id below `depth` */
    sw_fault_t fault;      /* since the last flush was posted */
    sw_recv_desc_t *descs; /* open too, but neither listed nor counted; a GPU queue has none */
    void *desc_memory;

    uint32_t done_ids[SW_IDS_PER_RECORD];
    unsigned done_count; /* always full in a GPU queue, so that nothing joins */
    sw_list_t overflow;  /* completions that found the ring full */
    uint64_t settled;
    sw_list_t dirty;

    sw_list_t node;
    bool removed; /* by the program; it lives on until its last command completes */
    int event;
    sw_segment_t memory;

    uint64_t wait_seen, wait_beats; /* see blocked.c */
};

static inline sw_request_t *sw_request_of(sw_command_t *command)
{
    return sw_container(command, sw_request_t, command);
}

/* wq.c: queues coming and going, and taking commands from their rings. */
sw_status_t sw_wq_add(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
void sw_wq_remove(sw_engine_t *engine, uint64_t handle);
bool sw_wq_intake(sw_wq_t *wq);   /* true if it took any */
void sw_wq_take_all(sw_wq_t *wq); /* that kernels have posted so far, even past its depth */
void sw_wq_tend(sw_wq_t *wq);
void sw_wqs_free(sw_engine_t *engine);

/* request.c: a command's way to its plugin. */
/* Without the memory for one, it fails the command and returns NULL. */
sw_request_t *sw_request_create(sw_wq_t *wq, uint32_t label, sw_command_header_t header,
                                const void *args, size_t args_length);
void sw_request_start(sw_request_t *request);
void sw_request_resume(sw_request_t *request); /* one that has waited behind a fence */
void sw_request_keep(sw_request_t *request, sw_list_t *list, sw_request_state_t state);
void sw_request_free(sw_request_t *request);
void sw_requests_cancel(sw_wq_t *wq, uint32_t id);
void sw_pending_retry(sw_engine_t *engine);
bool sw_requests_await(const sw_ep_t *ep); /* whether any has yet to start for this peer */
void sw_requests_fail(sw_ep_t *ep);        /* those that wait for a peer that is gone */

/* fast_path.c */
sw_status_t sw_recv_descs_create(sw_wq_t *wq);
bool sw_recv_descs_cancel(sw_wq_t *wq, uint32_t id); /* true if there was one */

/* blocked.c */
void sw_wqs_beat(sw_engine_t *engine);

/* flush.c */
void sw_flush_start(sw_request_t *request);
void sw_flush_note_failure(const sw_request_t *request, sw_status_t status);
void sw_flush_forget(sw_request_t *request);
void sw_flushes_settle(sw_wq_t *wq);

/* completion.c */
void sw_completion_post(sw_wq_t *wq, uint32_t id, sw_status_t status, const sw_result_t *result,
                        const void *reply, size_t reply_length);
bool sw_completions_flush(sw_wq_t *wq); /* false while some still wait for room */
void sw_completions_drop(sw_wq_t *wq);
void sw_done_write(sw_wq_t *wq);

/* Room among the plain successes being gathered. Not for a GPU queue, or a removed one. */
SW_ALWAYS_INLINE uint32_t *sw_done_room(sw_wq_t *wq, unsigned words)
{
    if (sw_unlikely(wq->done_count > SW_IDS_PER_RECORD - words))
        sw_done_write(wq);
    unsigned count = wq->done_count;
    if (count == 0)
        sw_list_enlist(&wq->engine->queues.dirty, &wq->dirty);
    wq->done_count = count + words;
    return wq->done_ids + count;
}

static inline sw_result_record_t sw_result_record(uint32_t id, sw_status_t status,
                                                  const sw_result_t *result, size_t reply_length)
{
    if (!result)
        return (sw_result_record_t){.id_flags = id, .status = status, .length = reply_length};
    return (sw_result_record_t){.id_flags = id | result->flags << SW_ID_BITS,
                                .status = status,
                                .peer = result->peer,
                                .immediate = result->immediate,
                                .length = result->length,
                                .value = result->value};
}

/* gpu_wq.c. The request goes on with the size of a reply, and the timeout of a stream's wait. */
sw_status_t sw_gpu_wq_open(sw_wq_t *wq, int memory, sw_message_t *request);
void sw_gpu_wq_close(sw_wq_t *wq);
/* False if it has failed the command instead. */
bool sw_gpu_wq_admit(sw_wq_t *wq, uint32_t label, sw_command_header_t header, const uint64_t *args,
                     size_t args_length);
void sw_gpu_wq_poll(sw_wq_t *wq);
void sw_kernel_complete(sw_wq_t *wq, uint32_t id, sw_status_t status, const sw_result_t *result,
                        const void *reply, size_t reply_length);

/* coalesce.c. Submits the put with this body, just taken, together with those that follow it in the
 * ring, and returns how many they are in all. With zero, it has submitted nothing. */
unsigned sw_puts_coalesce(sw_wq_t *wq, const sw_record_t *record, const uint64_t *body);

#endif
