/* Lists of puts or gets. Each block runs as a command of its own that the engine never sees, and so
 * takes whichever path a single put or get would. GPU memory would then cost a wait for each block,
 * so it is copied from GPU to GPU many blocks at a time, or else read ahead and written late. */
#include "plugins/transfer/transfer.h"

#include <stdlib.h>

enum {
    BATCH = 8192,   /* entries read from the program at once */
    MAX_OPEN = 4096 /* blocks that wait for an answer */
};

typedef struct sw_block_list {
    sw_transfer_ep_t *ep;
    sw_command_t *command; /* NULL once the engine has taken it back */
    sw_blocks_args_t args;
    uint64_t next, bytes; /* the first entry that has not been taken, and the sum of those before */
    uint64_t open;
    struct part *starting; /* it has asked to be offered again */
    bool gets, signaled;
    sw_status_t status;
    char *reason;

    bool between_gpus; /* it is still worth trying to copy blocks that way */
    bool sent_block;   /* as a SW_FRAME_BLOCK */
    bool announced;    /* some gets, in a SW_FRAME_AHEAD */
    uint64_t losses;   /* of deferred writes, when it began */
    sw_read_ahead_t *ahead;
    uint64_t plans, plan_ends[SW_AHEAD_BATCHES]; /* how many were made, and where the latest end */

    uint64_t batch_start, batch_end;
    sw_block_t batch[];
} list_t;

typedef struct part {
    sw_command_t command;
    list_t *list;
    uint64_t index; /* or the list's count, for its signal */
    union {
        struct {
            sw_remote_t place;
            sw_span_t span;
        } block;
        struct {
            sw_put_signal_args_t args;
            sw_span_t nothing;
        } signal;
    };
} part_t;

static void spoil(list_t *list, sw_status_t status, uint64_t index)
{
    if (list->status != SW_OK || status == SW_OK)
        return;
    list->status = index < list->args.count
                       ? sw_fail(status, "block %llu: %s", (unsigned long long)index, sw_error())
                       : sw_fail(status, "the signal: %s", sw_error());
    list->reason = strdup(sw_error());
}

static void finish_if_over(list_t *list)
{
    if (list->open > 0 || list == list->ep->list)
        return;
    if (list->gets) {
        sw_host_t *host = list->ep->transfer->host;
        sw_host_land(host);
        if (list->status == SW_OK && (list->status = sw_host_check_losses(host, list->losses)))
            list->reason = strdup(sw_error());
    }
    if (list->status != SW_OK)
        sw_fail(list->status, "%s", list->reason ? list->reason : sw_status_name(list->status));
    if (list->command)
        sw_host_complete(list->command, list->status,
                         &(sw_result_t){.peer = list->ep->contact->peer,
                                        .length = list->status == SW_OK ? list->bytes : 0},
                         NULL, 0);
    free(list->reason);
    free(list);
}

static void free_part(part_t *part, sw_status_t status)
{
    spoil(part->list, status, part->index);
    sw_host_free(part->list->ep->transfer->host, part, sizeof *part);
}

void sw_part_finish(sw_command_t *command, sw_status_t status)
{
    part_t *part = sw_container(command, part_t, command);
    list_t *list = part->list;
    free_part(part, status);
    list->open--;
    finish_if_over(list);
}

static part_t *new_part(list_t *list, uint32_t op, size_t args_length)
{
    part_t *part = sw_host_alloc(list->ep->transfer->host, sizeof *part);
    if (!part) {
        spoil(list, sw_fail_memory(), list->next);
        return NULL;
    }
    part->command.op = op;
    part->command.flags = SW_PART | (list->command->flags & SW_SIGNAL_ADD);
    part->command.args = &part->block;
    part->command.args_length = args_length;
    part->command.contact = list->ep->contact;
    part->command.progress = 0;
    part->list = list;
    part->index = list->next;
    return part;
}

static sw_status_t read_batch(list_t *list)
{
    list->batch_start = list->next;
    list->batch_end = sw_min(list->next + BATCH, list->args.count);
    sw_piece_t piece = {list->args.blocks + list->next * sizeof(sw_block_t),
                        (list->batch_end - list->next) * sizeof(sw_block_t), 0};
    return sw_host_read(list->ep->transfer->host, &piece, list->batch);
}

/* ---- GPU memory --------------------------------------------------------------------------- */

static bool fits_a_frame(const list_t *list, uint64_t length)
{
    return length > 0 && length <= list->ep->contact->max_data;
}

/* Has the blocks from this one on read ahead, here or at the peer. Returns where it stopped. */
static uint64_t plan(list_t *list, uint64_t index)
{
    enum { MOST = 2048 };
    union {
        sw_span_t ours[MOST];
        sw_ahead_t theirs[MOST];
    } pieces;
    sw_contact_t *contact = list->ep->contact;
    size_t most = list->gets ? sw_min(contact->max_data / sizeof(sw_ahead_t), MOST) : MOST;
    size_t count = 0;
    for (uint64_t bytes = 0; index < list->batch_end && count < most; index++) {
        const sw_block_t *block = &list->batch[index - list->batch_start];
        if (!fits_a_frame(list, block->length) ||
            (list->gets && !sw_host_is_gpu_key(block->remote.key)))
            continue;
        if ((bytes += sw_round_up(block->length, SW_AHEAD_ALIGNMENT)) > SW_AHEAD_BYTES)
            break;
        if (list->gets)
            pieces.theirs[count++] = (sw_ahead_t){block->remote, block->length};
        else
            pieces.ours[count++] = (sw_span_t){(uintptr_t)block->local, block->length};
    }
    if (count > 0 && list->gets)
        sw_host_send(contact, SW_FRAME_AHEAD, NULL, 0, &pieces, count * sizeof(sw_ahead_t));
    else if (count > 0)
        sw_host_read_ahead(list->ep->transfer->host, &list->ahead, pieces.ours, count);
    list->announced |= count > 0 && list->gets;
    return index;
}

/* Makes a new plan whenever the oldest has been used up. */
static void plan_ahead(list_t *list)
{
    for (;;) {
        uint64_t *oldest = &list->plan_ends[list->plans % SW_AHEAD_BATCHES];
        uint64_t from = sw_max(list->plan_ends[(list->plans - 1) % SW_AHEAD_BATCHES], list->next);
        if (*oldest > list->next || from == list->batch_end)
            return;
        *oldest = plan(list, from);
        list->plans++;
    }
}

/* What was read ahead and never asked for must not serve a later command. */
static void stop_starting(list_t *list)
{
    if (list->announced)
        sw_host_send(list->ep->contact, SW_FRAME_AHEAD, NULL, 0, NULL, 0);
    sw_host_end_ahead(&list->ahead);
    list->ep->list = NULL;
    finish_if_over(list);
}

/* SW_ERR_UNSUPPORTED once the rest has to go block by block. */
static sw_status_t copy_between_gpus(list_t *list)
{
    const sw_block_t *blocks = &list->batch[list->next - list->batch_start];
    size_t done = 0;
    sw_status_t status =
        sw_copy_between_gpus(list->ep, blocks, list->batch_end - list->next, !list->gets, &done);
    list->between_gpus = status != SW_ERR_UNSUPPORTED;
    list->next += done;
    list->command->progress += done;
    for (size_t i = 0; i < done; i++)
        list->bytes += blocks[i].length;
    if (done > 0)
        sw_turn_spend(list->ep, sw_turn_left(list->ep));
    return status;
}

static sw_status_t start_put(list_t *list, part_t *part)
{
    sw_piece_t piece = {part->block.span.address, part->block.span.length, 0};
    bool to_gpu = sw_host_is_gpu_key(part->block.place.key);
    if (part->command.op != SW_OP_PUT || !fits_a_frame(list, piece.length) ||
        !(to_gpu || (list->ahead && sw_host_expects(list->ahead, &piece))))
        return sw_put_start(list->ep, &part->command);
    sw_status_t status = sw_put_block(list->ep, &part->command, list->ahead, !list->sent_block);
    list->sent_block |= to_gpu && status == SW_PENDING;
    return status;
}

/* ---- Any memory --------------------------------------------------------------------------- */

static part_t *take_block(list_t *list)
{
    if (list->args.count > 1 && (list->gets || sw_host_has_gpu_memory(list->ep->transfer->host)))
        plan_ahead(list);
    const sw_block_t *block = &list->batch[list->next - list->batch_start];
    if (list->status == SW_OK && !block->local && block->length > 0)
        spoil(list, sw_fail(SW_ERR_INVALID, "its buffer is null"), list->next);
    uint32_t op = list->gets ? SW_OP_GET : SW_OP_PUT;
    part_t *part = list->status == SW_OK ? new_part(list, op, sizeof part->block) : NULL;
    if (part) {
        part->block.place = block->remote;
        part->block.span = (sw_span_t){(uintptr_t)block->local, block->length};
        list->bytes += block->length;
        list->next++;
    }
    return part;
}

static part_t *take_signal(list_t *list)
{
    part_t *part = new_part(list, SW_OP_PUT_SIGNAL, sizeof part->signal);
    if (part) {
        part->signal.args =
            (sw_put_signal_args_t){.signal = list->args.signal, .value = list->args.value};
        part->signal.nothing = (sw_span_t){0};
    }
    list->signaled = true;
    return part;
}

/* False if it has to be offered again. */
static bool offer(list_t *list)
{
    part_t *part = list->starting;
    sw_command_t *command = &part->command;
    sw_status_t status =
        command->op == SW_OP_GET ? sw_get_start(list->ep, command) : start_put(list, part);
    if (status == SW_ERR_AGAIN)
        return false;
    list->starting = NULL;
    list->command->progress++;
    /* So that a list of short blocks takes turns too. */
    sw_turn_spend(list->ep, 256);
    if (status != SW_PENDING) {
        free_part(part, status);
        return true;
    }
    list->open++;
    if (command->op != SW_OP_GET)
        sw_op_of(command)->stage = SW_STAGE_PART;
    return true;
}

/* The signal waits for every answer, since it must not follow a block that was refused. */
static sw_status_t advance(list_t *list)
{
    for (;;) {
        if (list->starting && !offer(list))
            return SW_ERR_AGAIN;
        bool blocks_left = list->next < list->args.count;
        if (list->status != SW_OK || (!blocks_left && list->signaled))
            return SW_OK;
        if (list->open >= (blocks_left ? MAX_OPEN : 1) || sw_turn_left(list->ep) == 0)
            return SW_ERR_AGAIN;
        /* The peer would read ahead before it has received an earlier message. */
        if (list->gets && sw_awaits_strict_sends(list->ep))
            return SW_ERR_AGAIN;
        if (blocks_left && list->next == list->batch_end)
            spoil(list, read_batch(list), list->next);
        if (list->status != SW_OK)
            return SW_OK;
        sw_status_t status =
            blocks_left && list->between_gpus ? copy_between_gpus(list) : SW_ERR_UNSUPPORTED;
        if (status == SW_ERR_AGAIN)
            return status;
        if (status == SW_ERR_UNSUPPORTED)
            list->starting = blocks_left ? take_block(list) : take_signal(list);
    }
}

static sw_status_t begin(sw_transfer_ep_t *ep, sw_command_t *command)
{
    const sw_blocks_args_t *args = command->args;
    if (command->args_length != sizeof *args || args->count > SW_MAX_BLOCKS)
        return sw_fail(SW_ERR_INVALID, "a list of transfers is malformed");
    if (sw_command_in_post(command))
        return SW_ERR_AGAIN;
    list_t *list = ep->list =
        malloc(sizeof *list + sw_min(args->count, BATCH) * sizeof(sw_block_t));
    if (!list)
        return sw_fail_memory();
    memset(list, 0, sizeof *list);
    list->ep = ep;
    list->command = command;
    list->args = *args;
    list->gets = command->op == SW_OP_GET_LIST;
    list->between_gpus = ep->contact->maps;
    list->losses = sw_host_losses(ep->transfer->host);
    list->signaled = args->signal.key == 0;
    command->progress = 1;
    sw_op_begin(sw_op_of(command), SW_STAGE_PUT, ep); /* which a cancel leaves alone */
    return SW_OK;
}

sw_status_t sw_blocks_start(sw_transfer_ep_t *ep, sw_command_t *command)
{
    sw_status_t status = command->progress == 0 ? begin(ep, command) : SW_OK;
    if (status == SW_OK)
        status = advance(ep->list);
    if (status != SW_OK)
        return status;
    stop_starting(ep->list);
    return SW_PENDING;
}

uint64_t sw_blocks_count(const sw_transfer_ep_t *ep)
{
    return ep->list->args.count;
}

void sw_blocks_abandon(sw_transfer_ep_t *ep)
{
    list_t *list = ep->list;
    if (!list)
        return;
    if (list->starting)
        free_part(list->starting, SW_OK);
    list->command = NULL;
    list->announced = false;
    stop_starting(list);
}
