#include "engine/core/stats.h"

#include "engine/peer/endpoint.h"
#include "engine/queue/wq.h"

#include <stdio.h>
#include <unistd.h>

_Static_assert(SW_BOARD_PLUGINS >= SW_MAX_PLUGINS, "the board names every plugin");

sw_row_t *sw_board_take(sw_board_t *board, sw_peer_t peer)
{
    /* The program could scribble on these, so no index is used unchecked. */
    uint32_t index = board->first_free % SW_BOARD_ROWS;
    if (index != 0)
        board->first_free = board->rows[index].next_free;
    else if (board->rows_used < SW_BOARD_ROWS - 1)
        index = ++board->rows_used % SW_BOARD_ROWS;
    if (index != 0)
        board->rows[index] = (sw_row_t){.peer = peer, .name = "an unconnected peer"};
    return &board->rows[index];
}

void sw_board_give(sw_board_t *board, sw_row_t *row)
{
    if (row == board->rows)
        return;
    board->rows[0].sent += row->sent;
    board->rows[0].received += row->received;
    *row = (sw_row_t){.next_free = board->first_free};
    board->first_free = (uint32_t)(row - board->rows);
}

void sw_board_fail(sw_board_t *board, sw_status_t status)
{
    if (status == SW_ERR_CANCELED)
        return;
    board->errors++;
    snprintf(board->last_error, sizeof board->last_error, "%s", sw_error());
}

void sw_board_describe(sw_engine_t *engine)
{
    sw_board_t *board = &engine->page->board;
    for (unsigned i = 0; i < engine->host_count; i++)
        if (!board->plugins[i][0])
            snprintf(board->plugins[i], SW_NAME_MAX, "%s", engine->hosts[i].plugin.name);

    for (uint32_t i = 1; i <= board->rows_used && i < SW_BOARD_ROWS; i++) {
        sw_row_t *row = &board->rows[i];
        const sw_node_t *node = sw_map_get(&engine->nodes, row->peer);
        if (!node || node->state == row->state)
            continue;
        sw_peer_info_t info;
        sw_node_query(node, &info);
        row->state = node->state;
        row->status = info.status;
        memcpy(row->transport, info.transport, sizeof row->transport);
        memcpy(row->name, info.name, sizeof row->name - 1);
    }
}

static const sw_request_t *oldest_of(const sw_port_t *port)
{
    const sw_list_t *lists[] = {&port->addressed, &port->local, &port->flushes, &port->behind};
    const sw_request_t *oldest = NULL;
    for (size_t i = 0; i < sw_count(lists); i++) {
        if (sw_list_empty(lists[i]))
            continue;
        const sw_request_t *first = sw_list_first(lists[i], sw_request_t, open);
        if (!oldest || first->sequence < oldest->sequence)
            oldest = first;
    }
    return oldest;
}

void sw_board_note_kernels(sw_engine_t *engine, uint64_t now)
{
    sw_board_t *board = &engine->page->board;
    uint32_t count = 0;
    sw_list_each (port, &engine->ports, sw_port_t, node) {
        if (!port->kernel || count == SW_BOARD_KERNELS)
            continue;
        sw_kernel_row_t *row = &board->kernels[count++];
        const sw_request_t *oldest = oldest_of(port);
        if (oldest && (oldest->sequence != row->sequence || row->pending == 0))
            *row =
                (sw_kernel_row_t){.sequence = oldest->sequence,
                                  .since = now,
                                  .label = SW_LABEL((uint32_t)oldest->plugin, oldest->command.op),
                                  .peer = oldest->peer};
        row->depth = port->depth;
        row->posted = port->sequence;
        row->pending = port->open_count;
    }
    board->kernel_count = count;
}

void sw_board_post(sw_board_t *board, const sw_engine_config_t *config, pid_t pid, const char *cpus)
{
    board->id = config->id;
    board->group = config->group;
    board->placement = config->placement;
    board->holder_pid = getpid();
    board->pid = pid;
    board->program_pid = (int64_t)config->program_pid;
    snprintf(board->cpus, sizeof board->cpus, "%s", cpus);
    /* Pairs with visit_board() in the reader. */
    atomic_store_explicit(&board->layout, sw_board_layout(), memory_order_release);
}
