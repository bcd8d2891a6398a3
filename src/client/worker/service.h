/* What the calls that start workers need of a service. */
#ifndef SW_CLIENT_WORKER_SERVICE_H
#define SW_CLIENT_WORKER_SERVICE_H

#include "client/client.h"
#include "net/conn.h"

/* Where a service on another host is, and the key to it. */
typedef struct {
    char host[SW_HOST_MAX];
    uint16_t port;
    sw_key_t key;
} sw_far_t;

/* service.c. A null `given` is the program's default service. */
sw_status_t sw_service_hold(sw_service_t *given, sw_service_t **service);
pid_t sw_service_pid(const sw_service_t *service);
const char *sw_service_name(const sw_service_t *service); /* "" for a private one */
bool sw_service_is_remote(const sw_service_t *service);

/* Asking frees the request and opens the reply. A remote service passes some connections on to a
 * helper, which `*helper` then leads to; it is NULL for other requests. */
sw_message_t sw_service_request(const sw_service_t *service, unsigned op);
sw_status_t sw_service_ask(sw_service_t *service, sw_message_t *request, sw_message_t *reply,
                           sw_conn_t **helper);

/* The failure that ended a remote worker, or SW_OK if the service does not know. */
sw_status_t sw_service_fate(const sw_service_t *service, uint64_t id, pid_t pid);

/* remote_service.c. Each request is a connection of its own, so none is left idle. */
sw_status_t sw_far_parse(const char *name, const char *key_file, sw_far_t *far);
sw_status_t sw_far_ask(const sw_far_t *far, const sw_message_t *request, sw_message_t *reply,
                       sw_deadline_t deadline, sw_conn_t **helper);

/* relay.c: starts the thread that stands in for a remote worker. Takes the connection over. */
sw_status_t sw_relay_start(sw_worker_t *worker, const sw_worker_options_t *options,
                           sw_conn_t *conn);

#endif
