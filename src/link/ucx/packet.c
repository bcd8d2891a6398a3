/* A parcel's life: the pool, its wire's queue, and handing it to UCX. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

enum { MAX_SPARE = 64 };

sw_parcel_t *sw_parcel_new(sw_wire_t *wire)
{
    sw_ucx_t *ucx = wire->ucx;
    sw_parcel_t *parcel;
    if (ucx->spare_count > 0) {
        parcel = sw_container(ucx->spare.prev, sw_parcel_t, node); /* the warmest */
        sw_list_remove(&parcel->node);
        ucx->spare_count--;
    } else {
        parcel = malloc(sizeof *parcel);
        if (!parcel) {
            sw_wire_fail(wire, UCS_ERR_NO_MEMORY);
            return NULL;
        }
    }
    parcel->ucx = ucx;
    parcel->link = NULL;
    parcel->loan = NULL;
    parcel->data = parcel->frames;
    sw_list_init(&parcel->turn);
    return parcel;
}

void sw_parcel_recycle(sw_parcel_t *parcel)
{
    sw_ucx_t *ucx = parcel->ucx;
    if (ucx->spare_count == MAX_SPARE) {
        free(parcel);
        return;
    }
    sw_list_append(&ucx->spare, &parcel->node);
    ucx->spare_count++;
}

void sw_parcels_free(sw_ucx_t *ucx)
{
    sw_list_each (parcel, &ucx->flying, sw_parcel_t, node)
        free(parcel);
    sw_list_each (parcel, &ucx->spare, sw_parcel_t, node)
        free(parcel);
}

static void retire_if_done(sw_parcel_t *parcel)
{
    if (!parcel->sending && !parcel->loan) {
        sw_list_remove(&parcel->node);
        sw_parcel_recycle(parcel);
    }
}

void sw_parcel_end_loan(sw_parcel_t *parcel)
{
    sw_pin_put(parcel->ucx, parcel->loan);
    parcel->loan = NULL;
    retire_if_done(parcel);
}

void sw_parcel_own_data(sw_parcel_t *parcel)
{
    if (parcel->data != parcel->frames)
        parcel->data = memcpy(parcel->frames, parcel->data, parcel->length);
}

void sw_parcel_drop(sw_parcel_t *parcel)
{
    if (parcel->link)
        parcel->link->flying--;
    parcel->sending = false;
    sw_list_remove(&parcel->turn);
    retire_if_done(parcel);
}

static void on_sent(void *request, ucs_status_t status, void *context)
{
    sw_parcel_t *parcel = context;
    if (status != UCS_OK && parcel->link)
        sw_wire_fail(parcel->link->wire, status);
    sw_parcel_drop(parcel);
    if (request)
        ucp_request_free(request);
}

static ucs_status_ptr_t offer(const sw_wire_t *wire, sw_parcel_t *parcel, size_t front_length,
                              size_t length)
{
    /* Eager, because a small message would overtake one that went by rendezvous. */
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                     UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE |
                                     (wire->by_request ? 0 : UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL),
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = on_sent,
                                 .user_data = parcel,
                                 .memory_type = UCS_MEMORY_TYPE_HOST};
    return SW_HUSHED(ucp_am_send_nbx(wire->endpoint, parcel->id, &parcel->front, front_length,
                                     parcel->data, length, &param));
}

/* False if the socket has no room, in which case UCX wakes the worker when it has. What does not
 * fit of a parcel that it takes, it copies. */
static bool hand_over(sw_wire_t *wire, sw_parcel_t *parcel)
{
    if (wire->by_request)
        sw_parcel_own_data(parcel);
    ucs_status_ptr_t request = offer(wire, parcel, parcel->front_length, parcel->length);
    if (UCS_PTR_STATUS(request) == UCS_ERR_NO_RESOURCE && !wire->by_request) {
        /* If an empty message goes, this UCX never sends so much at once, and waiting is futile. */
        wire->by_request = offer(wire, parcel, 0, 0) == NULL;
        return wire->by_request && hand_over(wire, parcel);
    }
    wire->connected = true;
    sw_list_remove(&parcel->turn);
    if (!UCS_PTR_IS_PTR(request))
        on_sent(NULL, UCS_PTR_STATUS(request), parcel);
    return true;
}

bool sw_parcels_advance(sw_wire_t *wire)
{
    bool any = false;
    while (!sw_list_empty(&wire->queue) && wire->failure == UCS_OK &&
           hand_over(wire, sw_list_first(&wire->queue, sw_parcel_t, turn)))
        any = true;
    return any;
}

void sw_parcel_send(sw_wire_t *wire, sw_parcel_t *parcel, unsigned id, size_t front_length,
                    size_t length)
{
    sw_ucx_t *ucx = parcel->ucx;
    parcel->id = id;
    parcel->front_length = front_length;
    parcel->length = length;
    parcel->sending = true;
    sw_list_append(&ucx->flying, &parcel->node);
    if (!wire) {
        sw_parcel_drop(parcel);
    } else if (ucx->inside || !sw_list_empty(&wire->turn) || wire->failure != UCS_OK ||
               !hand_over(wire, parcel)) {
        sw_list_append(&wire->queue, &parcel->turn);
        sw_list_enlist(&ucx->waiting, &wire->turn);
    }
}

void sw_parcel_send_label(sw_wire_t *wire, unsigned id, sw_parcel_label_t label)
{
    sw_parcel_t *parcel = sw_parcel_new(wire);
    if (parcel) {
        parcel->front.label = label;
        sw_parcel_send(wire, parcel, id, sizeof label, 0);
    }
}
