/* Links between hosts: eager active messages on one UCX lane. What a pass of the engine commits to
 * a link travels as one message, a "parcel". */
#ifndef SW_LINK_UCX_UCX_H
#define SW_LINK_UCX_UCX_H

#include "base/list.h"
#include "base/map.h"
#include "link/link.h"

#include <ucp/api/ucp.h>

#define SW_UCX_AM_ID 0
#define SW_UCX_MAX_DATA (256 * 1024)

/* A parcel must fit one TCP segment, and UCX 1.13 aborts on a segment larger than its own. So this
 * is part of the protocol, whose version is checked before anything connects. */
#define SW_UCX_SEGMENT "272K"

/* The active message's header. For lent data, the frame's header and head follow it. */
typedef struct {
    uint64_t link;     /* random, chosen by the sender */
    uint64_t sequence; /* zero is the hello */
} sw_parcel_label_t;

typedef struct {
    sw_transport_t base;
    sw_link_events_t events;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    sw_map_t incoming; /* by sw_parcel_label_t.link */
    sw_map_t wires;    /* by the hash of the other worker's address */
    sw_list_t failed;  /* wires to close once UCX's callback is over */
    sw_list_t flying, spare;
    unsigned spare_count;
} sw_ucx_t;

static inline sw_ucx_t *sw_ucx_of(const sw_transport_t *base)
{
    return sw_container(base, sw_ucx_t, base);
}

/* log.c. Whatever UCX says during SW_HUSHED(call) is not printed, and sw_ucx_fail() quotes it. */
extern _Thread_local unsigned sw_ucx_depth;
#define SW_HUSHED(call)                                                                            \
    __extension__({                                                                                \
        sw_ucx_depth++;                                                                            \
        __auto_type result_ = (call);                                                              \
        sw_ucx_depth--;                                                                            \
        result_;                                                                                   \
    })
void sw_ucx_hush(bool own_process);
sw_status_t sw_ucx_fail(sw_status_t status, const char *what, ucs_status_t cause);

/* send.c */
sw_status_t sw_ucx_connect(sw_transport_t *base, const void *address, size_t address_length,
                           const void *hello, size_t hello_length, void *owner, sw_link_t **out);
bool sw_ucx_borrows(const sw_transport_t *base, const void *data, size_t length);
void sw_ucx_close_failed(sw_ucx_t *ucx);
void sw_ucx_close_all(sw_ucx_t *ucx);
void sw_ucx_free_parcels(sw_ucx_t *ucx);

/* receive.c */
ucs_status_t sw_ucx_on_parcel(void *context, const void *header, size_t header_length, void *data,
                              size_t length, const ucp_am_recv_param_t *param);

#endif
