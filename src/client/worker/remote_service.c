/* Asking a service on another host. */
#include "base/service_protocol.h"
#include "client/worker/service.h"
#include "remote/handover.h"

sw_status_t sw_far_parse(const char *name, const char *key_file, sw_far_t *far)
{
    static const char scheme[] = "tcp://";
    bool prefixed = strncmp(name, scheme, strlen(scheme)) == 0;
    far->port = SW_SERVICE_PORT;
    sw_status_t status =
        sw_address_split(prefixed ? name + strlen(scheme) : name, far->host, &far->port);
    if (status == SW_OK && (!far->host[0] || far->port == 0))
        status = sw_fail(SW_ERR_INVALID, "it needs a host and a port other than 0");
    if (status == SW_OK)
        status = sw_key_load(key_file, &far->key);
    if (status == SW_OK && !sw_key_is_set(&far->key))
        status = sw_fail(SW_ERR_REFUSED, "it needs its key: name the file in SIDEWIRE_KEY_FILE");
    return status == SW_OK ? SW_OK
                           : sw_fail(status, "cannot use the service %s: %s", name, sw_error());
}

sw_status_t sw_far_ask(const sw_far_t *far, const sw_message_t *request, sw_message_t *reply,
                       sw_deadline_t deadline, sw_conn_t **helper)
{
    sw_conn_t *conn = NULL;
    sw_status_t status = sw_conn_dial(far->host, far->port, &far->key, 0, deadline, &conn);
    if (status == SW_OK)
        status = sw_conn_send(conn, request, deadline);
    if (status == SW_OK)
        status = sw_conn_receive(conn, reply, deadline);
    sw_message_t verdict = sw_message_view(reply->data, reply->length);
    if (status != SW_OK || !helper || sw_reply_open(&verdict) != SW_OK) {
        sw_conn_close(conn);
        return status;
    }

    sw_pipe_t pipe = sw_conn_detach(conn);
    conn = NULL;
    status = sw_conn_resume(&pipe, &far->key, false, &conn);
    if (status == SW_OK)
        status = sw_conn_flush(conn, deadline);
    if (status == SW_OK)
        *helper = conn;
    else
        sw_conn_close(conn);
    return status;
}
