/* A listener that lets through only connections that hold its key and have sent their first
 * message. The rest are dropped without a word and hold nobody up: at once for a wrong key or
 * garbage, and for silence after ten seconds, or sooner if others need the room. */
#ifndef SW_NET_ACCEPTOR_H
#define SW_NET_ACCEPTOR_H

#include "net/conn.h"

typedef struct sw_acceptor sw_acceptor_t;

/* Where to listen. A null or empty `host` means every address, or with no key and not `open`, the
 * loopback ones; any other address then fails with SW_ERR_REFUSED. Port 0 is any free one. */
sw_status_t sw_acceptor_addresses(const char *host, uint16_t port, const sw_key_t *key, bool open,
                                  sw_addresses_t *addresses);

/* Listens on those of the addresses that this host has. `kind` is usually &sw_tcp. */
sw_status_t sw_acceptor_open(const sw_pipe_ops_t *kind, const sw_addresses_t *addresses,
                             const sw_key_t *key, sw_acceptor_t **acceptor);
void sw_acceptor_close(sw_acceptor_t *acceptor); /* accepts NULL */

uint16_t sw_acceptor_port(const sw_acceptor_t *acceptor);

/* For an event loop: when it is readable, take with a deadline of zero until SW_ERR_TIMEOUT. */
int sw_acceptor_fd(const sw_acceptor_t *acceptor);

/* The next connection and its first message, both now the caller's. It fails only by
 * SW_ERR_TIMEOUT, with no text. Further messages may have come already, so receive before waiting.
 */
sw_status_t sw_acceptor_take(sw_acceptor_t *acceptor, sw_deadline_t deadline, sw_conn_t **conn,
                             sw_message_t *first);

#endif
