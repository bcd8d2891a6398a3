/* How two workers that know only a listener's host and port exchange their worker addresses, over a
 * control connection:
 *
 *     caller: greeting, sw_end_t   ->
 *                                  <- status, sw_end_t
 *     worker address, private data ->                      (the program is asked)
 *                                  <- status, whether it accepts, worker address, private data
 *
 * The first round tells each whether its worker address needs a network address. The control
 * connection then ends, and the links' own hellos establish the peers. */
#ifndef SW_ENGINE_CONNECT_HANDSHAKE_H
#define SW_ENGINE_CONNECT_HANDSHAKE_H

#include "engine/connect/connect.h"
#include "engine/peer/endpoint.h"
#include "net/acceptor.h"

#include <sidewire/connect.h>

#define SW_HANDSHAKE_MAGIC 0x6c6169645753u /* "SWdial" */

typedef struct sw_cm {
    sw_list_t listeners;
    sw_list_t handshakes; /* those not yet over */
    uint64_t last_listener;
    sw_watch_t timer;
    sw_deadline_t alarm;
} sw_cm_t;

typedef struct {
    sw_engine_t *engine;
    uint64_t id;
    sw_conn_params_t params;
    sw_acceptor_t *acceptor;
    sw_watch_t watch;
    sw_list_t node;
    sw_list_t offers;  /* handshakes that the program has yet to hear of */
    sw_list_t waiters; /* its commands that wait for one */
    unsigned backlog;  /* the handshakes that point here */
} sw_cm_listener_t;

typedef enum {
    SW_SHAKE_PAUSED,   /* caller: between attempts */
    SW_SHAKE_GREETING, /* caller: waits for the listener's worker */
    SW_SHAKE_ASKING,   /* caller: waits for the listener's program */
    SW_SHAKE_GREETED,  /* listener: waits for the request */
    SW_SHAKE_OFFERED,  /* listener: waits for its own program */
    SW_SHAKE_ANSWERED, /* listener: its last message is leaving */
    SW_SHAKE_OVER
} sw_shake_state_t;

/* Lives while its control connection is open, or while a peer may be asked about it. */
typedef struct sw_handshake {
    sw_engine_t *engine;
    sw_shake_state_t state;
    sw_conn_params_t params;
    sw_ep_t *peer;
    sw_cm_listener_t *listener; /* until the program hears of it */
    sw_conn_t *conn;
    sw_watch_t watch;
    sw_list_t node, offer;
    sw_deadline_t deadline;       /* for this state */
    sw_deadline_t patience, last; /* for a caller: to stop retrying; and to give up */
    uint32_t attempt;
    sw_end_t theirs;
    sw_address_t address;
    sw_message_t their_addr, their_data, our_data;
} sw_handshake_t;

/* handshake.c. The first takes what has arrived, and says whether the request has its answer. */
bool sw_handshake_poll(sw_handshake_t *shake);
sw_end_t sw_engine_end(const sw_engine_t *engine);
sw_handshake_t *sw_handshake_create(sw_engine_t *engine, const sw_conn_params_t *params);
sw_status_t sw_handshake_adopt(sw_handshake_t *shake); /* gives it a peer */
void sw_handshake_enter(sw_handshake_t *shake, sw_shake_state_t state, sw_deadline_t deadline);
void sw_handshake_take_conn(sw_handshake_t *shake, sw_conn_t *conn);
void sw_handshake_drop_conn(sw_handshake_t *shake);
sw_status_t sw_handshake_say(sw_handshake_t *shake, sw_message_t *message); /* frees the message */
sw_status_t sw_handshake_add_address(sw_handshake_t *shake, sw_message_t *message);
sw_status_t sw_handshake_take_address_and_data(sw_handshake_t *shake, sw_message_t *message);
sw_status_t sw_handshake_meet(sw_handshake_t *shake);
void sw_handshakes_expire(sw_watch_t *timer);

/* These two free it unless it has a peer. */
void sw_handshake_end(sw_handshake_t *shake);
void sw_handshake_fail(sw_handshake_t *shake, sw_status_t status);

/* connector.c */
sw_status_t sw_connector_dial(sw_engine_t *engine, const sw_conn_params_t *params, const void *data,
                              size_t length, sw_peer_t *peer);
sw_status_t sw_connector_attempt(sw_handshake_t *shake);
sw_status_t sw_connector_hear_greeting(sw_handshake_t *shake, sw_message_t *reply);
sw_status_t sw_connector_hear_answer(sw_handshake_t *shake, sw_message_t *reply);

/* Pauses a caller that may try again, and fails any other handshake. */
void sw_connector_retry_or_fail(sw_handshake_t *shake, sw_status_t status);

/* listener.c */
sw_status_t sw_cm_listener_hear_request(sw_handshake_t *shake, sw_message_t *request);
sw_status_t sw_cm_listener_answer(sw_handshake_t *shake, bool accept, const void *data,
                                  size_t length);
sw_status_t sw_cm_listener_open(sw_engine_t *engine, const sw_conn_params_t *params,
                                const sw_pipe_ops_t *kind, sw_message_t *reply);
sw_cm_listener_t *sw_cm_listener_find(sw_engine_t *engine,
                                      uint64_t id); /* NULL once it is closed */
void sw_cm_listener_deliver(sw_cm_listener_t *listener);
void sw_cm_listener_close(sw_cm_listener_t *listener);

/* connect.c */
sw_status_t sw_pipe_kind(const sw_conn_params_t *params, const sw_pipe_ops_t **kind);

#endif
