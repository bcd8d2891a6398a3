/* Requests from programs on other hosts. The acceptor has checked their key before they get here.
 */
#include "base/system.h"
#include "remote/handover.h"
#include "service/service.h"

enum { REPLY_MS = 250 };

static void answer(sw_server_t *server, sw_conn_t *conn, sw_message_t *request)
{
    sw_message_t reply = {0};
    server->network.conn = conn;
    if (sw_take_number(request) == SW_SERVICE_MAGIC)
        server->answer(&server->network, request, &reply);
    else
        sw_reply_end(&reply, sw_fail(SW_ERR_PROTOCOL, "that port belongs to a Sidewire service"));
    server->network.conn = NULL;
    /* A new connection's socket has room for any reply but a group of thousands, for which this is
     * the one wait of the service. */
    sw_status_t status = sw_conn_send(conn, &reply, sw_deadline_ms(REPLY_MS));
    sw_message_free(&reply);
    if (status != SW_OK) {
        sw_conn_close(conn); /* for a helper too, whose program would wait for this reply */
        return;
    }

    /* Not shut down, since a helper may have it now. */
    sw_pipe_t pipe = sw_conn_detach(conn);
    sw_close(&pipe.fd);
}

static void on_caller(sw_watch_t *watch)
{
    sw_server_t *server = sw_container(watch, sw_server_t, callers);
    sw_message_t request = {0};
    for (sw_conn_t *conn; sw_acceptor_take(server->acceptor, 0, &conn, &request) == SW_OK;)
        answer(server, conn, &request);
    sw_message_free(&request);
}

sw_status_t sw_network_listen(sw_server_t *server)
{
    /* Even on loopback, where other users would otherwise run workers as this one. */
    if (!sw_key_is_set(&server->key))
        return sw_fail(SW_ERR_REFUSED, "--listen needs a key: make one with `sidewire key FILE`, "
                                       "and name it with --key-file or SIDEWIRE_KEY_FILE");
    char host[SW_HOST_MAX];
    uint16_t port = SW_SERVICE_PORT;
    sw_addresses_t addresses;
    sw_status_t status = sw_address_split(server->address, host, &port);
    if (status == SW_OK)
        status = sw_acceptor_addresses(host, port, &server->key, false, &addresses);
    if (status == SW_OK)
        status = sw_acceptor_open(&sw_tcp, &addresses, &server->key, &server->acceptor);
    if (status != SW_OK)
        return status;
    server->network.server = server;
    server->callers = (sw_watch_t){sw_acceptor_fd(server->acceptor), on_caller};
    return sw_poller_add(&server->poller, &server->callers, EPOLLIN);
}

void sw_network_close(sw_server_t *server)
{
    if (server->acceptor)
        sw_poller_remove(&server->poller, &server->callers);
    sw_acceptor_close(server->acceptor);
    server->acceptor = NULL;
}
