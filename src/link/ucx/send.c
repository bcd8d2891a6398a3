/* Outgoing links: packing frames into parcels, and lending large ones. */
#include "link/ucx/ucx.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    /* Enough to hide the system call, and few enough for both ends to overlap. */
    FRAMES_PER_PARCEL = 512,
    MAX_FLYING = 4,   /* parcels of one link that have not been sent yet */
    MAX_ANSWERS = 32, /* likewise while UCX delivers, when none can leave */
    MAX_LOANS = 16
};

typedef struct {
    sw_strand_t strand;
    sw_parcel_label_t next;
    sw_parcel_t *open;
    size_t budget; /* bytes at which the open parcel leaves */
    unsigned loans;
} outgoing_t;

static outgoing_t *outgoing_of(const sw_link_t *base)
{
    return sw_container(base, outgoing_t, strand.base);
}

/* ---- Packing ------------------------------------------------------------------------------ */

static sw_parcel_t *take_parcel(outgoing_t *link)
{
    sw_wire_t *wire = link->strand.wire;
    return wire && link->strand.flying < (wire->ucx->inside ? MAX_ANSWERS : MAX_FLYING)
               ? sw_parcel_new(wire)
               : NULL;
}

static void dispatch(outgoing_t *link, sw_parcel_t *parcel, size_t front_length, size_t length)
{
    parcel->link = &link->strand;
    parcel->front.label = link->next;
    link->next.sequence++;
    link->strand.flying++;
    sw_parcel_send(link->strand.wire, parcel, parcel->loan ? SW_UCX_LOAN : SW_UCX_PARCEL,
                   front_length, length);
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
    sw_parcel_t *parcel = link->open;
    if (!parcel)
        return;
    size_t length = used(link);
    link->open = NULL;
    link->budget = 0;
    base->cursor = base->limit = NULL;
    if (length > 0)
        dispatch(link, parcel, sizeof(sw_parcel_label_t), length);
    else
        sw_parcel_recycle(parcel);
}

static size_t budget_with(const outgoing_t *link, size_t padded)
{
    return sw_max(link->budget, sw_min(padded * FRAMES_PER_PARCEL, SW_PARCEL_BYTES));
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
    /* Without an endpoint, it is not known yet whether a card will carry it. */
    bool ready = link->strand.wire && link->strand.wire->endpoint && link->loans < MAX_LOANS;
    sw_parcel_t *parcel = ready ? take_parcel(link) : NULL;
    if (!parcel)
        return SW_ERR_AGAIN;
    parcel->front.frame = header;
    sw_copy(parcel->front.head, head, header.head_length);
    size_t front_length = offsetof(sw_parcel_front_t, head) + header.head_length;

    if (link->strand.wire->kind == SW_LINK_TCP) {
        parcel->data = data;
        dispatch(link, parcel, front_length, header.data_length);
        return SW_OK;
    }
    const sw_pin_t *pin = parcel->loan =
        sw_pin_get(parcel->ucx, data, header.data_length + ahead, true);
    if (!pin) {
        sw_parcel_recycle(parcel);
        return SW_ERR_UNSUPPORTED;
    }
    uint64_t address = (uintptr_t)data;
    memcpy(parcel->frames, &address, sizeof address);
    memcpy(parcel->frames + sizeof address, pin->key, pin->key_length);
    link->loans++;
    dispatch(link, parcel, front_length, sizeof address + pin->key_length);
    return SW_OK;
}

ucs_status_t sw_ucx_on_return(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param)
{
    (void)data, (void)length, (void)param;
    sw_ucx_t *ucx = context;
    if (header_length != sizeof(sw_parcel_label_t))
        return UCS_OK;
    sw_list_each (parcel, &ucx->flying, sw_parcel_t, node) {
        if (parcel->loan && memcmp(&parcel->front.label, header, header_length) == 0) {
            outgoing_of(&parcel->link->base)->loans--;
            sw_parcel_end_loan(parcel);
            break;
        }
    }
    return UCS_OK;
}

bool sw_ucx_borrows(const sw_transport_t *base, const void *data, size_t length)
{
    uintptr_t start = (uintptr_t)data;
    sw_list_each (parcel, &sw_ucx_of(base)->flying, sw_parcel_t, node) {
        uintptr_t lent = (uintptr_t)parcel->data;
        if (lent < start + length && start < lent + parcel->length)
            return true;
    }
    return sw_pins_overlap(sw_ucx_of(base), data, length);
}

/* ---- Links -------------------------------------------------------------------------------- */

static bool ucx_idle(const sw_link_t *base)
{
    return outgoing_of(base)->strand.flying == 0 && outgoing_of(base)->loans == 0;
}

static void ucx_describe(const sw_link_t *base, sw_peer_info_t *info)
{
    const sw_wire_t *wire = outgoing_of(base)->strand.wire;
    if (wire) {
        info->link = wire->kind;
        snprintf(info->transport, sizeof info->transport, "%s", wire->name);
    }
}

/* Takes back what a dead peer's link has queued. False if that includes its hello. */
static bool recall(outgoing_t *link, sw_wire_t *wire)
{
    bool greeted = true;
    sw_list_each (parcel, &wire->queue, sw_parcel_t, turn) {
        if (parcel->link == &link->strand) {
            greeted &= parcel->front.label.sequence > 0;
            sw_parcel_drop(parcel);
        }
    }
    return greeted;
}

static void leave_wire(outgoing_t *link, sw_wire_t *wire, bool dead)
{
    /* Only closing the endpoint stops a card reading what was lent, or UCX spinning on a socket
     * that waits for its first answer. Otherwise it stays, in case the other worker lives. */
    if (dead && (link->loans > 0 || (!wire->connected && sw_list_empty(&wire->links)))) {
        sw_wire_fail(wire, UCS_ERR_ENDPOINT_TIMEOUT);
        sw_wires_close_failed(wire->ucx);
    } else if (!dead || recall(link, wire)) {
        sw_parcel_send_label(wire, SW_UCX_PARCEL,
                             (sw_parcel_label_t){link->next.link, SW_LAST_PARCEL});
    }
}

static void ucx_close(sw_link_t *base, bool dead)
{
    outgoing_t *link = outgoing_of(base);
    sw_list_remove(&link->strand.node);
    sw_wire_t *wire = link->strand.wire;
    link->strand.wire = NULL;
    if (wire)
        leave_wire(link, wire, dead);
    sw_list_each (parcel, &sw_ucx_of(base->transport)->flying, sw_parcel_t, node) {
        if (parcel->link == &link->strand) {
            parcel->link = NULL;
            sw_parcel_own_data(parcel);
            sw_parcel_end_loan(parcel);
        }
    }
    if (link->open)
        sw_parcel_recycle(link->open);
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
    sw_parcel_t *parcel = take_parcel(link);
    if (parcel) {
        memcpy(parcel->frames, hello, hello_length);
        dispatch(link, parcel, sizeof(sw_parcel_label_t), hello_length);
    }
    *out = &link->strand.base;
    return SW_OK;
}
