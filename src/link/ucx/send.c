/* Outgoing links: packing frames into parcels, and lending large ones. */
#include "link/ucx/ucx.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    PARCEL_BYTES = SW_UCX_MAX_DATA + 256,
    /* Enough to hide the system call, and few enough for both ends to overlap. */
    FRAMES_PER_PARCEL = 512,
    MAX_FLYING = 4, /* parcels of one link that UCX has not sent yet */
    MAX_LOANS = 16,
    MAX_SPARE = 64
};

typedef struct {
    sw_strand_t strand;
    sw_parcel_label_t next;
    struct parcel *open;
    size_t budget; /* bytes at which the open parcel leaves */
    unsigned flying, loans;
} outgoing_t;

typedef struct parcel {
    sw_list_t node;
    sw_ucx_t *ucx;
    outgoing_t *link; /* NULL once that is closed */
    bool sending;
    sw_pin_t *loan;      /* until it is returned */
    const uint8_t *lent; /* what UCX sends from instead of `frames` */
    size_t lent_length;
    sw_parcel_front_t front;
    alignas(8) uint8_t frames[PARCEL_BYTES];
} parcel_t;

static outgoing_t *outgoing_of(const sw_link_t *base)
{
    return sw_container(base, outgoing_t, strand.base);
}

/* ---- Parcels ------------------------------------------------------------------------------ */

static parcel_t *new_parcel(sw_wire_t *wire)
{
    sw_ucx_t *ucx = wire->ucx;
    parcel_t *parcel;
    if (ucx->spare_count > 0) {
        parcel = sw_container(ucx->spare.prev, parcel_t, node); /* the warmest */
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
    parcel->lent = NULL;
    return parcel;
}

static parcel_t *take_parcel(outgoing_t *link)
{
    return link->flying < MAX_FLYING && link->strand.wire ? new_parcel(link->strand.wire) : NULL;
}

static void recycle(parcel_t *parcel)
{
    sw_ucx_t *ucx = parcel->ucx;
    if (ucx->spare_count == MAX_SPARE) {
        free(parcel);
        return;
    }
    sw_list_append(&ucx->spare, &parcel->node);
    ucx->spare_count++;
}

void sw_ucx_free_parcels(sw_ucx_t *ucx)
{
    sw_list_each (parcel, &ucx->flying, parcel_t, node)
        free(parcel);
    sw_list_each (parcel, &ucx->spare, parcel_t, node)
        free(parcel);
}

static void retire_if_done(parcel_t *parcel)
{
    if (!parcel->sending && !parcel->loan) {
        sw_list_remove(&parcel->node);
        recycle(parcel);
    }
}

static void on_sent(void *request, ucs_status_t status, void *context)
{
    parcel_t *parcel = context;
    outgoing_t *link = parcel->link;
    if (link) {
        link->flying--;
        if (status != UCS_OK)
            sw_wire_fail(link->strand.wire, status);
    }
    parcel->sending = false;
    retire_if_done(parcel);
    if (request)
        ucp_request_free(request);
}

static void transmit(sw_wire_t *wire, unsigned id, parcel_t *parcel, size_t front_length,
                     const void *data, size_t length)
{
    parcel->sending = true;
    sw_list_append(&parcel->ucx->flying, &parcel->node);

    /* Eager, because a small message would overtake one that went by rendezvous. */
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                     UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = on_sent,
                                 .user_data = parcel,
                                 .memory_type = UCS_MEMORY_TYPE_HOST};
    ucs_status_ptr_t request = wire ? SW_HUSHED(ucp_am_send_nbx(wire->endpoint, id, &parcel->front,
                                                                front_length, data, length, &param))
                                    : NULL;
    if (!UCS_PTR_IS_PTR(request))
        on_sent(NULL, UCS_PTR_STATUS(request), parcel);
}

static void dispatch(outgoing_t *link, parcel_t *parcel, size_t front_length, const void *data,
                     size_t length)
{
    parcel->link = link;
    parcel->front.label = link->next;
    link->next.sequence++;
    link->flying++;
    transmit(link->strand.wire, parcel->loan ? SW_UCX_LOAN : SW_UCX_PARCEL, parcel, front_length,
             data, length);
}

static size_t used(const outgoing_t *link)
{
    const uint8_t *cursor = link->strand.base.cursor;
    return cursor ? (size_t)(cursor - link->open->frames) : 0;
}

static void ucx_flush(sw_link_t *base, bool frames)
{
    (void)frames;
    outgoing_t *link = outgoing_of(base);
    parcel_t *parcel = link->open;
    if (!parcel)
        return;
    size_t length = used(link);
    link->open = NULL;
    link->budget = 0;
    base->cursor = base->limit = NULL;
    if (length > 0)
        dispatch(link, parcel, sizeof(sw_parcel_label_t), parcel->frames, length);
    else
        recycle(parcel);
}

static size_t budget_with(const outgoing_t *link, size_t padded)
{
    return sw_max(link->budget, sw_min(padded * FRAMES_PER_PARCEL, PARCEL_BYTES));
}

static void *ucx_reserve(sw_link_t *base, size_t bytes)
{
    outgoing_t *link = outgoing_of(base);
    size_t padded = sw_round_up(bytes, 8);
    if (used(link) + padded > budget_with(link, padded))
        ucx_flush(base, true);
    if (!link->open)
        link->open = take_parcel(link);
    base->limit = base->cursor; /* the frame may be abandoned, and so may the offer of more room */
    if (!link->open)
        return NULL;
    uint8_t *room = link->open->frames + used(link);
    memset(room + padded - 8, 0, 8); /* padding must not carry old memory off the host */
    return room;
}

static void ucx_commit(sw_link_t *base, size_t bytes)
{
    outgoing_t *link = outgoing_of(base);
    size_t padded = sw_round_up(bytes, 8);
    link->budget = budget_with(link, padded);
    base->cursor = link->open->frames + used(link) + padded;
    base->limit = link->open->frames + link->budget;
}

/* ---- Lending ------------------------------------------------------------------------------ */

static sw_status_t ucx_lend(sw_link_t *base, sw_frame_header_t header, const void *head,
                            const void *data, uint64_t ahead)
{
    outgoing_t *link = outgoing_of(base);
    ucx_flush(base, true);
    parcel_t *parcel = link->loans < MAX_LOANS ? take_parcel(link) : NULL;
    if (!parcel)
        return SW_ERR_AGAIN;
    parcel->front.frame = header;
    sw_copy(parcel->front.head, head, header.head_length);
    size_t front_length = offsetof(sw_parcel_front_t, head) + header.head_length;

    if (link->strand.wire->kind == SW_LINK_TCP) {
        parcel->lent = data;
        parcel->lent_length = header.data_length;
        dispatch(link, parcel, front_length, data, header.data_length);
        return SW_OK;
    }
    const sw_pin_t *pin = parcel->loan =
        sw_pin_get(parcel->ucx, data, header.data_length + ahead, true);
    if (!pin) {
        recycle(parcel);
        return SW_ERR_UNSUPPORTED;
    }
    uint64_t address = (uintptr_t)data;
    memcpy(parcel->frames, &address, sizeof address);
    memcpy(parcel->frames + sizeof address, pin->key, pin->key_length);
    link->loans++;
    dispatch(link, parcel, front_length, parcel->frames, sizeof address + pin->key_length);
    return SW_OK;
}

static void end_loan(parcel_t *parcel)
{
    sw_pin_put(parcel->ucx, parcel->loan);
    parcel->loan = NULL;
    retire_if_done(parcel);
}

void sw_ucx_return(sw_wire_t *wire, sw_parcel_label_t loan)
{
    parcel_t *parcel = new_parcel(wire);
    if (parcel) {
        parcel->front.label = loan;
        transmit(wire, SW_UCX_RETURN, parcel, sizeof loan, NULL, 0);
    }
}

ucs_status_t sw_ucx_on_return(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param)
{
    (void)data, (void)length, (void)param;
    sw_ucx_t *ucx = context;
    if (header_length != sizeof(sw_parcel_label_t))
        return UCS_OK;
    sw_list_each (parcel, &ucx->flying, parcel_t, node) {
        if (parcel->loan && memcmp(&parcel->front.label, header, header_length) == 0) {
            parcel->link->loans--;
            end_loan(parcel);
            break;
        }
    }
    return UCS_OK;
}

bool sw_ucx_borrows(const sw_transport_t *base, const void *data, size_t length)
{
    uintptr_t start = (uintptr_t)data;
    sw_list_each (parcel, &sw_ucx_of(base)->flying, parcel_t, node) {
        uintptr_t lent = (uintptr_t)parcel->lent;
        if (lent && lent < start + length && start < lent + parcel->lent_length)
            return true;
    }
    return sw_pins_overlap(sw_ucx_of(base), data, length);
}

/* ---- Links -------------------------------------------------------------------------------- */

static bool ucx_idle(const sw_link_t *base)
{
    return outgoing_of(base)->flying == 0 && outgoing_of(base)->loans == 0;
}

static void ucx_describe(const sw_link_t *base, sw_peer_info_t *info)
{
    const sw_wire_t *wire = outgoing_of(base)->strand.wire;
    if (wire) {
        info->link = wire->kind;
        snprintf(info->transport, sizeof info->transport, "%s", wire->name);
    }
}

static void ucx_close(sw_link_t *base, bool dead)
{
    outgoing_t *link = outgoing_of(base);
    sw_ucx_t *ucx = sw_ucx_of(base->transport);
    bool borrowing = false;
    sw_list_each (parcel, &ucx->flying, parcel_t, node)
        borrowing |= parcel->link == link && parcel->lent;

    /* UCX must let go of memory that the program is to get back. Closing the endpoint makes it, but
     * ends the other links to that worker too, so a live one gets the chance to take the data. */
    if (borrowing && !dead)
        borrowing = !sw_ucx_drain(ucx, &link->flying);
    sw_list_remove(&link->strand.node);
    sw_wire_t *wire = link->strand.wire;
    link->strand.wire = NULL;
    if (wire && (dead || borrowing)) {
        sw_wire_fail(wire, UCS_ERR_ENDPOINT_TIMEOUT);
        sw_wires_close_failed(ucx);
    }
    sw_list_each (parcel, &ucx->flying, parcel_t, node) {
        if (parcel->link == link) {
            parcel->link = NULL;
            end_loan(parcel);
        }
    }
    if (link->open)
        recycle(link->open);
    free(link);
}

sw_status_t sw_ucx_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **out)
{
    static const sw_link_ops_t ops = {.reserve = ucx_reserve,
                                      .commit = ucx_commit,
                                      .lend = ucx_lend,
                                      .flush = ucx_flush,
                                      .idle = ucx_idle,
                                      .describe = ucx_describe,
                                      .close = ucx_close};
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        return sw_fail(SW_ERR_SYSTEM, "cannot get random bytes");
    sw_wire_t *wire = NULL;
    sw_status_t status = sw_wire_find(sw_ucx_of(base), address, address_length, &wire);
    if (!wire)
        return status;
    outgoing_t *link = malloc(sizeof *link);
    if (!link)
        return sw_fail_memory();
    *link = (outgoing_t){
        .strand = {.base = {.ops = &ops, .transport = base, .owner = owner}, .wire = wire},
        .next.link = id | 1};
    sw_list_append(&wire->links, &link->strand.node);

    /* Without a parcel the wire has failed, and the link will be reported lost. */
    parcel_t *parcel = take_parcel(link);
    if (parcel) {
        memcpy(parcel->frames, hello, hello_length);
        dispatch(link, parcel, sizeof(sw_parcel_label_t), parcel->frames, hello_length);
    }
    *out = &link->strand.base;
    return SW_OK;
}
