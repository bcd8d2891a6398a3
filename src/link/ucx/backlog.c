/* Reading loans by RDMA, and keeping what arrives meanwhile in order behind them. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

typedef struct {
    sw_list_t node;
    sw_incoming_t *link; /* NULL if that gave up waiting for the read */
    enum { UNREAD, READING, READY } state;
    bool loan, has_front;
    bool passable;          /* the loan behind it may be read at the same time */
    uint8_t *place, *spare; /* where a loan's data goes: its destination, or else `spare` */
    sw_pin_t *pin;
    ucp_rkey_h key;
    sw_parcel_front_t front;
    size_t length;
    uint8_t bytes[];
} held_t;

static sw_ucx_t *ucx_of(const sw_incoming_t *link)
{
    return sw_ucx_of(link->base.transport);
}

static sw_wire_t *way_back(sw_incoming_t *link)
{
    const sw_wire_t *found = link->wire_key ? NULL : sw_wire_of(ucx_of(link), link->base.owner);
    if (found)
        link->wire_key = found->key;
    return link->wire_key ? sw_map_get(&ucx_of(link)->wires, link->wire_key) : NULL;
}

void sw_backlog_add(sw_incoming_t *link, const sw_parcel_front_t *front, const void *data,
                    size_t length, bool loan)
{
    held_t *held = malloc(sizeof *held + length);
    if (!held) {
        sw_incoming_break(link, sw_fail_memory());
        return;
    }
    *held = (held_t){.link = link,
                     .state = loan ? UNREAD : READY,
                     .loan = loan,
                     .has_front = front,
                     .length = length};
    if (front)
        held->front = *front;
    sw_copy(held->bytes, data, length);
    sw_list_append(&link->backlog, &held->node);
    sw_list_enlist(&ucx_of(link)->delayed, &link->node);
}

static void on_read(void *request, ucs_status_t status, void *context)
{
    held_t *held = context;
    sw_incoming_t *link = held->link;
    if (held->key)
        ucp_rkey_destroy(held->key);
    if (request)
        ucp_request_free(request);
    if (!link) {
        free(held->spare);
        free(held);
        return;
    }
    held->state = READY;
    link->reading--;
    if (status != UCS_OK)
        sw_incoming_break(link, sw_fail(SW_ERR_PEER_LOST, "reading from it over %s failed: %s",
                                        ucx_of(link)->base.name, ucs_status_string(status)));
}

static bool find_place(held_t *held)
{
    sw_ucx_t *ucx = ucx_of(held->link);
    size_t length = held->front.frame.data_length;
    uint64_t ahead = 0;
    held->place =
        ucx->events.land(held->link->base.owner, held->front.frame, held->front.head, &ahead);
    held->pin = held->place ? sw_pin_get(ucx, held->place, length + ahead, false) : NULL;
    held->passable = held->pin && ahead > 0;
    if (!held->pin)
        held->place = held->spare = malloc(length + 1);
    return held->place != NULL;
}

static void start_read(held_t *held)
{
    sw_wire_t *wire = way_back(held->link);
    held->state = READING;
    held->link->reading++;
    uint64_t address;
    memcpy(&address, held->bytes, sizeof address);
    ucs_status_t status =
        !wire || !sw_wire_open(wire) ? UCS_ERR_CONNECTION_RESET
        : !find_place(held)
            ? UCS_ERR_NO_MEMORY
            : ucp_ep_rkey_unpack(wire->endpoint, held->bytes + sizeof address, &held->key);
    if (status != UCS_OK) {
        held->key = NULL;
        on_read(NULL, status, held);
        return;
    }

    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 (held->pin ? UCP_OP_ATTR_FIELD_MEMH : 0),
                                 .cb.send = on_read,
                                 .user_data = held,
                                 .memh = held->pin ? held->pin->handle : NULL};
    ucs_status_ptr_t request = ucp_get_nbx(
        wire->endpoint, held->place, held->front.frame.data_length, address, held->key, &param);
    if (!UCS_PTR_IS_PTR(request))
        on_read(NULL, UCS_PTR_STATUS(request), held);
}

static bool start_reads(sw_incoming_t *link)
{
    bool any = false;
    sw_list_each (held, &link->backlog, held_t, node) {
        if (held->state == UNREAD && !link->broken) {
            start_read(held);
            any = true;
        }
        if (!held->passable)
            break;
    }
    return any;
}

/* Both pins go before the frame is delivered, which may hand either buffer back to its program. */
static void finish(sw_incoming_t *link, held_t *held)
{
    sw_list_remove(&held->node);
    sw_pin_put(ucx_of(link), held->pin);
    sw_wire_t *wire = held->loan ? way_back(link) : NULL;
    if (wire)
        sw_parcel_send_label(wire, SW_UCX_RETURN, held->front.label);
    if (!link->broken)
        sw_incoming_deliver(link, held->has_front ? &held->front : NULL,
                            held->loan ? held->place : held->bytes, held->length);
    free(held->spare);
    free(held);
}

bool sw_backlogs_advance(sw_ucx_t *ucx)
{
    bool any = false;
    sw_list_each (link, &ucx->delayed, sw_incoming_t, node) {
        sw_list_each (held, &link->backlog, held_t, node) {
            any |= start_reads(link);
            if (held->state != READY)
                break;
            finish(link, held);
            any = true;
        }
        if (sw_list_empty(&link->backlog))
            sw_list_remove(&link->node);
    }
    return any;
}

void sw_backlog_drop(sw_incoming_t *link)
{
    /* The card is writing to memory that the program is about to get back. */
    if (!sw_ucx_drain(ucx_of(link), &link->reading)) {
        sw_wire_fail(way_back(link), UCS_ERR_ENDPOINT_TIMEOUT);
        sw_wires_close_failed(ucx_of(link));
        sw_ucx_drain(ucx_of(link), &link->reading);
    }
    sw_list_each (held, &link->backlog, held_t, node) {
        if (held->state == READING) {
            sw_pin_put(ucx_of(link), held->pin);
            held->link = NULL;
        } else {
            finish(link, held);
        }
    }
    sw_list_remove(&link->node);
}
