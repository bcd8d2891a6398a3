/* Outgoing links: packing frames into parcels, and the endpoints that carry them. */
#include "link/ucx/ucx.h"

#include <stdalign.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    PARCEL_BYTES = SW_UCX_MAX_DATA + 256,
    FRAMES_PER_PARCEL =
        256,        /* enough to hide the system call, few enough for both ends to overlap */
    MAX_FLYING = 4, /* parcels of one link that UCX has not sent yet */
    MAX_SPARE = 64
};

/* All links to one worker share an endpoint, which stays open until it fails. UCX pairs the two
 * sides' endpoints in order of creation and shares a socket between a pair, so closing one that a
 * link had to itself could cut off another link's traffic from the other side. */
typedef struct {
    sw_ucx_t *ucx;
    uint64_t key;
    ucp_ep_h endpoint;
    sw_list_t links;
    sw_list_t node; /* in the transport's `failed` */
    ucs_status_t failure;
} wire_t;

typedef struct parcel {
    sw_list_t node;
    sw_ucx_t *ucx;
    struct outgoing *link; /* NULL once that is closed */
    const uint8_t *lent;
    size_t lent_length;
    struct {
        sw_parcel_label_t label;
        sw_frame_header_t frame;
        uint8_t head[SW_MAX_FRAME_HEAD];
    } header;
    alignas(16) uint8_t frames[PARCEL_BYTES];
} parcel_t;

typedef struct outgoing {
    sw_link_t base;
    wire_t *wire; /* NULL once that has failed */
    sw_list_t node;
    sw_parcel_label_t next;
    parcel_t *open;
    size_t used;
    unsigned frames, flying;
} outgoing_t;

static outgoing_t *outgoing_of(const sw_link_t *base)
{
    return sw_container(base, outgoing_t, base);
}

/* ---- Endpoints ---------------------------------------------------------------------------- */

static void on_failure(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    wire_t *wire = context;
    if (wire->failure == UCS_OK) {
        wire->failure = status;
        sw_list_append(&wire->ucx->failed, &wire->node);
    }
}

static void close_wire(wire_t *wire)
{
    sw_ucx_t *ucx = wire->ucx;
    sw_list_remove(&wire->node);
    sw_map_take(&ucx->wires, wire->key);
    sw_list_each (link, &wire->links, outgoing_t, node) {
        sw_list_remove(&link->node);
        link->wire = NULL;
        ucx->events.lost(link->base.owner,
                         sw_fail(SW_ERR_PEER_LOST, "the link over %s failed: %s", ucx->base.name,
                                 ucs_status_string(wire->failure)));
    }
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request = SW_HUSHED(ucp_ep_close_nbx(wire->endpoint, &param));
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    free(wire);
}

void sw_ucx_close_failed(sw_ucx_t *ucx)
{
    sw_list_each (wire, &ucx->failed, wire_t, node)
        close_wire(wire);
}

void sw_ucx_close_all(sw_ucx_t *ucx)
{
    wire_t *wire;
    for (size_t cursor = 0; (wire = sw_map_next(&ucx->wires, &cursor));)
        on_failure(wire, NULL, UCS_ERR_CANCELED);
    sw_ucx_close_failed(ucx);
    /* Forced closes finish in progress calls. Nobody is left to hear of a late arrival. */
    ucx->events.hello = NULL;
    for (int turn = 0; turn < 16 || (turn < 1000 && !sw_list_empty(&ucx->flying)); turn++)
        ucp_worker_progress(ucx->worker);
}

static sw_status_t find_wire(sw_ucx_t *ucx, const void *address, size_t length, wire_t **found)
{
    uint64_t key = sw_hash(address, length) | 1;
    *found = sw_map_get(&ucx->wires, key);
    if (*found)
        return SW_OK;

    wire_t *wire = malloc(sizeof *wire);
    if (!wire || sw_map_put(&ucx->wires, key, wire) != SW_OK) {
        free(wire);
        return sw_fail(SW_ERR_NO_MEMORY, "out of memory");
    }
    *wire = (wire_t){.ucx = ucx, .key = key};
    sw_list_init(&wire->links);
    sw_list_init(&wire->node);
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = address,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {on_failure, wire}};
    ucs_status_t status = SW_HUSHED(ucp_ep_create(ucx->worker, &params, &wire->endpoint));
    if (status != UCS_OK) {
        sw_list_remove(&wire->node);
        free(sw_map_take(&ucx->wires, key));
        return sw_fail(SW_ERR_PEER_LOST, "it cannot be reached over %s: %s", ucx->base.name,
                       ucs_status_string(status));
    }
    *found = wire;
    return SW_OK;
}

/* ---- Parcels ------------------------------------------------------------------------------ */

static parcel_t *take_parcel(outgoing_t *link)
{
    sw_ucx_t *ucx = sw_ucx_of(link->base.transport);
    if (link->flying >= MAX_FLYING || !link->wire)
        return NULL;
    parcel_t *parcel;
    if (ucx->spare_count > 0) {
        parcel = sw_container(ucx->spare.prev, parcel_t, node); /* the warmest */
        sw_list_remove(&parcel->node);
        ucx->spare_count--;
    } else {
        parcel = malloc(sizeof *parcel);
        if (!parcel) {
            on_failure(link->wire, NULL, UCS_ERR_NO_MEMORY);
            return NULL;
        }
    }
    parcel->ucx = ucx;
    parcel->link = link;
    parcel->lent = NULL;
    return parcel;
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

static void on_sent(void *request, ucs_status_t status, void *context)
{
    parcel_t *parcel = context;
    outgoing_t *link = parcel->link;
    if (link) {
        link->flying--;
        if (status != UCS_OK && link->wire)
            on_failure(link->wire, NULL, status);
    }
    sw_list_remove(&parcel->node);
    recycle(parcel);
    if (request)
        ucp_request_free(request);
}

static void dispatch(outgoing_t *link, parcel_t *parcel, size_t header_length, const void *data,
                     size_t length)
{
    parcel->header.label = link->next;
    link->next.sequence++;
    link->flying++;
    sw_list_append(&parcel->ucx->flying, &parcel->node);

    /* Eager, because a small message would overtake one that went by rendezvous. */
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                     UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = on_sent,
                                 .user_data = parcel,
                                 .memory_type = UCS_MEMORY_TYPE_HOST};
    ucs_status_ptr_t request =
        link->wire ? SW_HUSHED(ucp_am_send_nbx(link->wire->endpoint, SW_UCX_AM_ID, &parcel->header,
                                               header_length, data, length, &param))
                   : NULL;
    if (!UCS_PTR_IS_PTR(request))
        on_sent(NULL, UCS_PTR_STATUS(request), parcel);
}

static void ucx_flush(sw_link_t *base, bool frames)
{
    (void)frames;
    outgoing_t *link = outgoing_of(base);
    parcel_t *parcel = link->open;
    if (!parcel)
        return;
    link->open = NULL;
    if (link->used > 0)
        dispatch(link, parcel, sizeof(sw_parcel_label_t), parcel->frames, link->used);
    else
        recycle(parcel);
    link->used = 0;
    link->frames = 0;
}

static void *ucx_reserve(sw_link_t *base, size_t bytes)
{
    outgoing_t *link = outgoing_of(base);
    if (sw_unlikely(link->used + bytes > PARCEL_BYTES || link->frames == FRAMES_PER_PARCEL))
        ucx_flush(base, true);
    if (sw_unlikely(!link->open))
        link->open = take_parcel(link);
    return link->open ? link->open->frames + link->used : NULL;
}

static void ucx_commit(sw_link_t *base, size_t bytes)
{
    outgoing_t *link = outgoing_of(base);
    size_t padded = sw_round_up(bytes, 8);
    if (padded != bytes)
        memset(link->open->frames + link->used + bytes, 0, padded - bytes);
    link->used += padded;
    link->frames++;
}

static bool ucx_lend(sw_link_t *base, sw_frame_header_t header, const void *head, const void *data)
{
    outgoing_t *link = outgoing_of(base);
    ucx_flush(base, true);
    parcel_t *parcel = take_parcel(link);
    if (!parcel)
        return false;
    parcel->lent = data;
    parcel->lent_length = header.data_length;
    parcel->header.frame = header;
    sw_copy(parcel->header.head, head, header.head_length);
    dispatch(link, parcel, sizeof(sw_parcel_label_t) + sizeof header + header.head_length, data,
             header.data_length);
    return true;
}

bool sw_ucx_borrows(const sw_transport_t *base, const void *data, size_t length)
{
    uintptr_t start = (uintptr_t)data;
    sw_list_each (parcel, &sw_ucx_of(base)->flying, parcel_t, node) {
        uintptr_t lent = (uintptr_t)parcel->lent;
        if (lent && lent < start + length && start < lent + parcel->lent_length)
            return true;
    }
    return false;
}

/* ---- Links -------------------------------------------------------------------------------- */

static bool ucx_idle(const sw_link_t *base)
{
    return outgoing_of(base)->flying == 0;
}

static void ucx_close(sw_link_t *base, bool dead)
{
    outgoing_t *link = outgoing_of(base);
    sw_ucx_t *ucx = sw_ucx_of(base->transport);
    bool borrowing = false;
    sw_list_each (parcel, &ucx->flying, parcel_t, node) {
        if (parcel->link == link) {
            parcel->link = NULL;
            borrowing |= parcel->lent != NULL;
        }
    }
    sw_list_remove(&link->node);
    /* Only closing the endpoint makes UCX let go of memory that the program is about to get back.
     */
    if (link->wire && (dead || borrowing)) {
        on_failure(link->wire, NULL, UCS_ERR_ENDPOINT_TIMEOUT);
        sw_ucx_close_failed(ucx);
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
                                      .close = ucx_close};
    uint64_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        return sw_fail(SW_ERR_SYSTEM, "cannot get random bytes");
    wire_t *wire = NULL;
    sw_status_t status = find_wire(sw_ucx_of(base), address, address_length, &wire);
    if (!wire)
        return status;
    outgoing_t *link = malloc(sizeof *link);
    if (!link)
        return sw_fail(SW_ERR_NO_MEMORY, "out of memory");
    *link = (outgoing_t){.base = {&ops, base, owner}, .wire = wire, .next.link = id | 1};
    sw_list_append(&wire->links, &link->node);

    /* Without a parcel the wire has failed, and the link will be reported lost. */
    parcel_t *parcel = take_parcel(link);
    if (parcel) {
        memcpy(parcel->frames, hello, hello_length);
        dispatch(link, parcel, sizeof(sw_parcel_label_t), parcel->frames, hello_length);
    }
    *out = &link->base;
    return SW_OK;
}
