/* Reading and writing the program's memory through the tunnel. The engine waits for each answer,
 * so the pieces of a long transfer are read ahead and written behind. */
#include "remote/gateway.h"

#include <stdlib.h>

enum { FIRST_WINDOW = 64 * 1024, GROWTH = 4 };

/* One turn of waiting. Commands that arrive meanwhile go into their rings, for the next pass. */
static bool await(sw_gateway_t *gateway)
{
    sw_tunnel_t *tunnel = &gateway->tunnel;
    bool congested = sw_tunnel_congested(tunnel); /* its end may be what the caller waits for */
    sw_tunnel_beat(tunnel);
    sw_tunnel_flush(tunnel);
    if (!sw_tunnel_receive(tunnel) && congested == sw_tunnel_congested(tunnel))
        sw_tunnel_sleep(tunnel, -1, -1);
    return sw_tunnel_ok(tunnel);
}

/* Only peers get to hear this. */
static sw_status_t lost(void)
{
    return sw_fail(SW_ERR_PEER_LOST, "its remote worker has lost the program");
}

/* A window that outlived its transfer could hand old bytes to a later one. */
static void drop_stale_windows(sw_gateway_t *gateway)
{
    uint64_t generation = sw_engine_generation(gateway->engine);
    for (size_t i = 0; i < SW_GATEWAY_WINDOWS && generation != gateway->generation; i++)
        gateway->windows[i].end = 0;
    gateway->generation = generation;
}

static sw_gateway_window_t *window_for(sw_gateway_t *gateway, uint64_t address, uint64_t end)
{
    drop_stale_windows(gateway);
    sw_gateway_window_t *window = NULL;
    for (size_t i = 0; i < SW_GATEWAY_WINDOWS; i++)
        if (gateway->windows[i].end == end || (!window && gateway->windows[i].end == 0))
            window = &gateway->windows[i];
    window = window ? window : &gateway->windows[gateway->turn++ % SW_GATEWAY_WINDOWS];
    if (window->end == end && window->next == address)
        return window;

    while (gateway->filling == window)
        if (!await(gateway))
            break;
    *window = (sw_gateway_window_t){
        .bytes = window->bytes, .start = address, .next = address, .end = end};
    return window;
}

static sw_status_t refill(sw_gateway_t *gateway, sw_gateway_window_t *window, uint64_t wanted)
{
    while (gateway->filling)
        if (!await(gateway))
            return lost();
    if (!window->bytes && !(window->bytes = malloc(SW_READ_MAX)))
        return sw_fail_memory();
    /* Small at first, since more transfers than windows would waste what was read ahead. */
    uint64_t length = sw_max(sw_max(wanted, FIRST_WINDOW), GROWTH * window->length);
    window->length = sw_min(sw_min(length, SW_READ_MAX), window->end - window->next);
    window->start = window->next;
    window->filled = 0;
    gateway->filling = window;
    sw_tunnel_put(&gateway->tunnel, (sw_item_t){SW_ITEM_READ, 0, window->start, window->length},
                  NULL);
    return SW_OK;
}

static sw_status_t read_piece(sw_gateway_t *gateway, const sw_piece_t *piece, uint8_t *to)
{
    uint64_t stop = piece->address + piece->length;
    sw_gateway_window_t *window = window_for(gateway, piece->address, stop + piece->ahead);
    sw_status_t status = sw_tunnel_ok(&gateway->tunnel) ? SW_OK : lost();
    while (window->next < stop && status == SW_OK) {
        uint64_t offset = window->next - window->start;
        if (offset < window->filled) {
            uint64_t length = sw_min(window->filled - offset, stop - window->next);
            memcpy(to + (window->next - piece->address), window->bytes + offset, length);
            window->next += length;
        } else if (offset == window->length) {
            status = refill(gateway, window, stop - window->next);
        } else if (gateway->filling != window) {
            status = sw_program_memory_refusal(piece->address, piece->length + piece->ahead, false);
        } else if (!await(gateway)) {
            status = lost();
        }
    }
    if (status != SW_OK || piece->ahead == 0)
        window->end = 0;
    return status;
}

static sw_status_t write_piece(sw_gateway_t *gateway, const sw_piece_t *piece, const uint8_t *from)
{
    sw_tunnel_t *tunnel = &gateway->tunnel;
    for (size_t i = 0; i < SW_GATEWAY_WINDOWS; i++) {
        sw_gateway_window_t *window = &gateway->windows[i];
        if (piece->address < window->end && window->next < piece->address + piece->length)
            window->end = 0;
    }
    for (uint64_t done = 0; done < piece->length; done += SW_ITEM_MAX) {
        while (sw_tunnel_congested(tunnel))
            if (!await(gateway))
                return lost();
        uint32_t length = (uint32_t)sw_min(piece->length - done, SW_ITEM_MAX);
        uint64_t ahead = piece->length - done - length + piece->ahead;
        sw_tunnel_put(tunnel, (sw_item_t){SW_ITEM_WRITE, length, piece->address + done, ahead},
                      from + done);
    }
    if (piece->ahead > 0)
        return SW_OK;
    /* A peer is about to be told that the data is visible. */
    for (gateway->writing = true; gateway->writing;)
        if (!await(gateway))
            return lost();
    return gateway->unwritable ? sw_program_memory_refusal(piece->address, piece->length, true)
                               : SW_OK;
}

static sw_status_t copy(void *gateway, const sw_piece_t *piece, void *local, bool to_program)
{
    if (!sw_within(piece->address, piece->length, UINT64_MAX) ||
        !sw_within(piece->address + piece->length, piece->ahead, UINT64_MAX))
        return sw_program_memory_refusal(piece->address, piece->length, to_program);
    if (piece->length == 0)
        return SW_OK;
    return to_program ? write_piece(gateway, piece, local) : read_piece(gateway, piece, local);
}

void sw_tunnel_memory_attach(sw_gateway_t *gateway)
{
    sw_engine_set_remote_copy(gateway->engine, copy, gateway);
}

sw_status_t sw_tunnel_memory_take(sw_gateway_t *gateway, const sw_item_t *item, const void *bytes)
{
    sw_gateway_window_t *window = gateway->filling;
    if (item->kind == SW_ITEM_WRITTEN && gateway->writing) {
        gateway->writing = false;
        gateway->unwritable = item->a;
        return SW_OK;
    }
    if (item->kind != SW_ITEM_DATA || !window || item->length > window->length - window->filled)
        return sw_fail(SW_ERR_PROTOCOL, "the program sent something that was not asked for");
    memcpy(window->bytes + window->filled, bytes, item->length);
    window->filled += item->length;
    if (item->a || window->filled == window->length)
        gateway->filling = NULL;
    return SW_OK;
}

void sw_tunnel_memory_free(sw_gateway_t *gateway)
{
    for (size_t i = 0; i < SW_GATEWAY_WINDOWS; i++)
        free(gateway->windows[i].bytes);
}
