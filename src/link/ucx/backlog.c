/* Fetching large frames' data by RDMA read, and keeping what arrives meanwhile in order behind
 * them. */
#include "link/ucx/ucx.h"

#include <stdlib.h>

typedef struct {
    sw_list_t node;
    sw_incoming_t *link; /* NULL if that gave up waiting for the read */
    enum { UNREAD, READING, READY } state;
    bool remote_read;
    bool passable;          /* the RDMA read behind it may run at the same time */
    uint8_t *place, *spare; /* where an RDMA read's data goes: its destination, or else `spare` */
    sw_registration_t *registration;
    ucp_rkey_h key;
    sw_ucx_packet_front_t front;
    size_t length;
    uint8_t bytes[];
} held_t;

static sw_ucx_t *ucx_of(const sw_incoming_t *link)
{
    return sw_ucx_of(link->base.transport);
}

static sw_ucx_ep_t *way_back(sw_incoming_t *link)
{
    const sw_ucx_ep_t *found = link->ep_key ? NULL : sw_ucx_ep_of(ucx_of(link), link->base.owner);
    if (found)
        link->ep_key = found->key;
    return link->ep_key ? sw_map_get(&ucx_of(link)->eps, link->ep_key) : NULL;
}

void sw_backlog_add(sw_incoming_t *link, const sw_ucx_packet_front_t *front, const void *data,
                    size_t length)
{
    held_t *held = malloc(sizeof *held + length);
    if (!held) {
        sw_incoming_break(link, sw_fail_memory());
        return;
    }
    *held = (held_t){
        .link = link, .state = front ? UNREAD : READY, .remote_read = front, .length = length};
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
    held->registration =
        held->place ? sw_registration_get(ucx, held->place, length + ahead, false) : NULL;
    held->passable = held->registration && ahead > 0;
    if (!held->registration)
        held->place = held->spare = malloc(length + 1);
    return held->place != NULL;
}

static void start_read(held_t *held)
{
    sw_ucx_ep_t *ep = way_back(held->link);
    held->state = READING;
    held->link->reading++;
    uint64_t address;
    memcpy(&address, held->bytes, sizeof address);
    ucs_status_t status =
        !ep || !sw_ucx_ep_open(ep) ? UCS_ERR_CONNECTION_RESET
        : !find_place(held)
            ? UCS_ERR_NO_MEMORY
            : ucp_ep_rkey_unpack(ep->endpoint, held->bytes + sizeof address, &held->key);
    if (status != UCS_OK) {
        held->key = NULL;
        on_read(NULL, status, held);
        return;
    }

    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA |
                                                 (held->registration ? UCP_OP_ATTR_FIELD_MEMH : 0),
                                 .cb.send = on_read,
                                 .user_data = held,
                                 .memh = held->registration ? held->registration->handle : NULL};
    ucs_status_ptr_t request = ucp_get_nbx(ep->endpoint, held->place, held->front.frame.data_length,
                                           address, held->key, &param);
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
    sw_registration_put(ucx_of(link), held->registration);
    sw_ucx_ep_t *ep = held->remote_read ? way_back(link) : NULL;
    if (ep)
        sw_ucx_packet_send_label(ep, SW_UCX_READ_DONE, held->front.label);
    if (!link->broken)
        sw_incoming_deliver(link, held->remote_read ? &held->front : NULL,
                            held->remote_read ? held->place : held->bytes, held->length);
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
    /* The NIC is writing to memory that the program is about to get back. */
    if (!sw_ucx_drain(ucx_of(link), &link->reading)) {
        sw_ucx_ep_fail(way_back(link), UCS_ERR_ENDPOINT_TIMEOUT);
        sw_ucx_eps_close_failed(ucx_of(link));
        sw_ucx_drain(ucx_of(link), &link->reading);
    }
    sw_list_each (held, &link->backlog, held_t, node) {
        if (held->state == READING) {
            sw_registration_put(ucx_of(link), held->registration);
            held->link = NULL;
        } else {
            finish(link, held);
        }
    }
    sw_list_remove(&link->node);
}
