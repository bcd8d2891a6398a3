#include "engine/board.h"

#include "engine/peer.h"

#include <stdio.h>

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
