/* What a worker queue has more if kernels and streams post to it: mailboxes in place of a
 * completion ring, answers about peers, and commands that wait for a stream. */
#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"

typedef struct sw_gpu_wq {
    sw_kernel_memory_t shared;
    uint64_t reply_bytes, timeout_ms;
    uint64_t tick;        /* as last seen */
    unsigned open, waits; /* streams' commands, and those of them that have a deadline */
    struct {
        uint64_t serial;
        sw_deadline_t deadline; /* or zero */
    } started[SW_STREAM_SLOTS];
} sw_gpu_wq_t;

static void note_failure(sw_kernel_header_t *header, sw_status_t status, bool attended)
{
    if (!attended && header->fault == SW_OK)
        header->fault = status;
    if (header->failure == SW_OK) {
        strncpy(header->text, sw_error(), sizeof header->text - 1);
        header->failure = status; /* pairs with sw_gpu_queue_check(): the text is whole */
    }
}

static bool is_kicked(const sw_kernel_header_t *header)
{
    uint64_t kicks = 0;
    for (unsigned i = 0; i < SW_STREAM_GROUPS; i++)
        kicks |= atomic_load_explicit(&header->kicks[i], memory_order_relaxed);
    return kicks;
}

/* A copy in the program's CUDA context may stand in a hardware queue behind one of the program's,
 * whose stream waits for this worker. Only letting that stream go on can end it. */
static void release_streams(void *context)
{
    sw_engine_t *engine = context;
    sw_list_each (wq, &engine->queues.all, sw_wq_t, node) {
        sw_kernel_header_t *header = wq->gpu ? wq->gpu->shared.header : NULL;
        if (!header || (wq->gpu->open == 0 && !is_kicked(header)))
            continue;
        note_failure(header,
                     sw_fail(SW_ERR_TIMEOUT,
                             "the worker's copy was held up behind a stream that waited for the "
                             "worker: raise CUDA_DEVICE_MAX_CONNECTIONS, or use a process worker "
                             "and memory that CUDA can export"),
                     false);
        sw_kernel_stop(header, SW_ERR_TIMEOUT);
    }
}

sw_status_t sw_gpu_wq_open(sw_wq_t *wq, int memory, sw_message_t *request)
{
    uint64_t reply_bytes = sw_take_number(request);
    uint64_t timeout_ms = sw_take_number(request);
    if (wq->depth > SW_GPU_MAX_DEPTH || reply_bytes > SW_MAX_CALL)
        return sw_fail(SW_ERR_LIMIT, "a GPU queue is at most %d deep, with replies of %d bytes",
                       SW_GPU_MAX_DEPTH, SW_MAX_CALL);
    sw_status_t status =
        sw_segment_map(memory, sw_kernel_bytes(wq->depth, reply_bytes), &wq->memory);
    if (status != SW_OK)
        return status;
    sw_gpu_wq_t *gpu = wq->gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return sw_fail_memory();
    gpu->shared = sw_kernel_attach(wq->memory.data, wq->depth);
    gpu->reply_bytes = reply_bytes;
    gpu->timeout_ms = timeout_ms;
    wq->shared.commands = gpu->shared.commands;
    wq->done_count = SW_IDS_PER_RECORD;
    wq->engine->queues.gpu_count++;
    sw_copier_home_t *copiers = &wq->engine->space.copiers;
    copiers->stalled = release_streams;
    copiers->context = wq->engine;
    copiers->patience_ns = sw_engine_timeout(wq->engine) / 2; /* before peers give up on us */
    return SW_OK;
}

void sw_gpu_wq_close(sw_wq_t *wq)
{
    sw_kernel_header_t *header = wq->gpu->shared.header;
    sw_kernel_stop(header, SW_ERR_WORKER_LOST);
    header->drained = true; /* pairs with sw_gpu_queue_destroy(): no command touches memory now */
    wq->engine->queues.gpu_count--;
    free(wq->gpu);
    wq->gpu = NULL;
}

/* A worker inside the program takes any address outside a GPU region for host memory, and one that
 * a kernel names may well not be. Another process finds that out from the system call. */
bool sw_gpu_wq_admit(sw_wq_t *wq, uint32_t label, sw_command_header_t header, const uint64_t *args,
                     size_t args_length)
{
    sw_space_t *space = &wq->engine->space;
    if (!space->direct || label > SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT) ||
        label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_ATOMIC) ||
        (header.id_flags >> SW_ID_BITS & SW_CARRIED) || args_length < sizeof(sw_span_t))
        return true;
    sw_span_t span = {args[args_length / 8 - 2], args[args_length / 8 - 1]};
    if (label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT))
        span = (sw_span_t){args[0], sizeof(uint64_t)};
    if (span.length == 0 || sw_space_mapping(space, span.address, span.length) ||
        sw_space_gpu_region(space, span.address, span.length))
        return true;

    const void *address = (const void *)(uintptr_t)span.address;
    sw_memory_t memory = SW_MEMORY_GPU;
    sw_gpu_t *gpu;
    sw_gpu_classify(address, &memory, &gpu);
    sw_status_t status =
        memory == SW_MEMORY_GPU
            ? sw_fail(SW_ERR_RANGE, "the GPU memory at %p is in no region", address)
            : sw_memory_mapped(address, span.length);
    if (status != SW_OK)
        sw_completion_post(wq, header.id_flags & SW_ID_NONE, status, NULL, NULL, 0);
    return status == SW_OK;
}

/* ---- Completions -------------------------------------------------------------------------- */

static void complete_stream_command(sw_gpu_wq_t *gpu, uint32_t index)
{
    sw_kernel_header_t *header = gpu->shared.header;
    gpu->open -= gpu->open > 0;
    gpu->waits -= gpu->started[index].deadline != 0;
    gpu->started[index].deadline = 0;
    /* Each pairs with the stream's wait. */
    if (index < SW_STREAM_DEPTH)
        atomic_store_explicit(&header->done[index], gpu->started[index].serial,
                              memory_order_release);
    else
        atomic_store_explicit(&header->replays[index - SW_STREAM_DEPTH].done, 1,
                              memory_order_release);
}

void sw_kernel_complete(sw_wq_t *wq, uint32_t id, sw_status_t status, const sw_result_t *result,
                        const void *reply, size_t reply_length)
{
    sw_gpu_wq_t *gpu = wq->gpu;
    sw_kernel_header_t *header = gpu->shared.header;
    if (status != SW_OK) {
        reply_length = 0;
        if (status != SW_ERR_CANCELED)
            note_failure(header, status, !(id & SW_ID_STREAM));
    }
    if (id & SW_ID_STREAM) {
        if (id != SW_ID_NONE)
            complete_stream_command(gpu, (id & ~SW_ID_STREAM) % SW_STREAM_SLOTS);
        return;
    }

    uint64_t index = id % (1u << SW_MAILBOX_BITS);
    if (index >= wq->depth)
        return;
    sw_mailbox_t *mailbox =
        (sw_mailbox_t *)(gpu->shared.mailboxes + index * SW_MAILBOX_BYTES(gpu->reply_bytes));
    uint32_t flags = SW_MAIL_DONE;
    if (result || reply_length > 0) {
        flags |= SW_MAIL_RESULT;
        mailbox->result = sw_result_record(id, status, result, reply_length);
        mailbox->reply_length = reply_length;
        sw_copy(mailbox + 1, reply, sw_min(reply_length, gpu->reply_bytes));
    }
    /* Pairs with await_mail(). */
    atomic_store_explicit(sw_atomic_word(&mailbox->word),
                          SW_MAIL_WORD(id | flags, status, header->fault), memory_order_release);
}

/* ---- Streams and inquiries ---------------------------------------------------------------- */

static void start_stream_commands(sw_wq_t *wq, uint32_t first)
{
    sw_gpu_wq_t *gpu = wq->gpu;
    sw_kernel_header_t *header = gpu->shared.header;
    for (uint32_t i = first; i < first + SW_STREAM_DEPTH; i++) {
        if (atomic_load_explicit(&header->go[i], memory_order_relaxed) == 0)
            continue;
        /* Pairs with the stream's write, which the program enqueued after storing the command. */
        gpu->started[i].serial = atomic_exchange(&header->go[i], 0);
        /* A stop has let the stream go on, so the buffer may be in other use by now. */
        if (*sw_atomic_word(&header->notices.stop) != 0)
            continue;
        gpu->open++;
        /* What kernels posted earlier in that stream goes first. */
        sw_wq_take_all(wq);
        sw_stream_command_t command = header->stream_commands[i];
        if (command.label == SW_LABEL(SW_PLUGIN_TRANSFER, SW_OP_SIGNAL_WAIT)) {
            gpu->started[i].deadline = sw_deadline_ms((int64_t)gpu->timeout_ms);
            gpu->waits++;
        }
        command.header.id_flags = (command.header.id_flags & ~SW_ID_NONE) | SW_ID_STREAM | i;
        size_t length = sw_min(command.args_length, sizeof command.args);
        if (sw_gpu_wq_admit(wq, command.label, command.header, command.args, length))
            sw_wq_submit(wq, command.label, command.header, command.args, length);
    }
}

static void expire_waits(sw_wq_t *wq, uint64_t now)
{
    sw_gpu_wq_t *gpu = wq->gpu;
    for (uint32_t i = 0; i < SW_STREAM_SLOTS && gpu->waits > 0; i++) {
        if (gpu->started[i].deadline == 0 || now < gpu->started[i].deadline)
            continue;
        note_failure(gpu->shared.header,
                     sw_fail(SW_ERR_TIMEOUT, "a stream waited %u ms for a signal in vain",
                             (unsigned)gpu->timeout_ms),
                     false);
        sw_requests_cancel(wq, SW_ID_STREAM | i);
    }
}

static sw_status_t fate_of(sw_engine_t *engine, sw_peer_t peer)
{
    if (peer == SW_PEER_ANY)
        return sw_host_expect_any(&engine->hosts[SW_PLUGIN_TRANSFER]);
    sw_ep_t *ep;
    sw_status_t status = sw_ep_use(engine, peer, &ep);
    return status == SW_OK ? sw_ep_raise(ep) : status;
}

static void answer_inquiries(sw_wq_t *wq)
{
    sw_kernel_header_t *header = wq->gpu->shared.header;
    for (unsigned i = 0; i < SW_INQUIRIES; i++) {
        _Atomic uint64_t *asked = sw_atomic_word(&header->notices.asked[i]);
        _Atomic uint64_t *gone = sw_atomic_word(&header->notices.gone[i]);
        /* Being without peers can pass, and so can not knowing one. */
        sw_peer_t peer = (sw_peer_t)(*asked ?: *gone);
        if (peer == SW_PEER_NONE)
            continue;
        bool fresh = atomic_exchange(asked, 0) != 0;
        sw_status_t status = fate_of(wq->engine, peer);
        if (status != SW_OK && fresh)
            note_failure(header, status, true);
        /* Pairs with inquire(): whatever the peer wrote before it went is visible. */
        if (status != SW_OK)
            *gone = peer | (uint64_t)(uint32_t)status << 32;
        else if ((sw_peer_t)*gone == peer)
            *gone = 0;
    }
}

void sw_gpu_wq_poll(sw_wq_t *wq)
{
    sw_gpu_wq_t *gpu = wq->gpu;
    sw_kernel_header_t *header = gpu->shared.header;
    /* The exchange pairs with the stream's write: `go` was written first. */
    for (unsigned i = 0; i < SW_STREAM_GROUPS; i++)
        if (sw_unlikely(atomic_load_explicit(&header->kicks[i], memory_order_relaxed)) &&
            atomic_exchange(&header->kicks[i], 0))
            start_stream_commands(wq, i * SW_STREAM_DEPTH);
    if (sw_unlikely(header->returned_key)) {
        wq->engine->queues.return_import(wq->engine, (sw_peer_t)header->returned_peer,
                                         header->returned_key);
        header->returned_key = 0;
    }
    if (sw_unlikely(wq->engine->upkeep_time != gpu->tick)) {
        gpu->tick = wq->engine->upkeep_time;
        expire_waits(wq, gpu->tick);
        answer_inquiries(wq);
    }
}
