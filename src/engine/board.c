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
    (void)engine;
}
