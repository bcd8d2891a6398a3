/* How two workers that know only an address exchange cards, over a stream:
 *
 *     caller: greeting, sw_end_t       ->
 *                                      <- status, sw_end_t
 *     card, private data               ->                      (the program is asked)
 *                                      <- status, whether it accepts, card, private data
 *
 * The first round tells each whether its card needs a network address. The stream then ends, and
 * the links' own hellos establish the connection. */
#ifndef SW_ENGINE_HANDSHAKE_H
#define SW_ENGINE_HANDSHAKE_H

#include "base/gate.h"
#include "engine/connect.h"
#include "engine/peer.h"

#include <sidewire/connect.h>

typedef struct sw_switchboard {
    sw_list_t listeners;
    sw_list_t handshakes; /* those not yet over */
    uint64_t last_listener;
    sw_watch_t timer;
    sw_deadline_t alarm;
} sw_switchboard_t;

typedef struct {
    sw_engine_t *engine;
    uint64_t id;
    sw_venue_t venue;
    sw_gate_t *gate;
    sw_watch_t watch;
    sw_list_t node;
    sw_list_t offers;  /* handshakes that the program has yet to hear of */
    sw_list_t waiters; /* its commands that wait for one */
    unsigned backlog;  /* the handshakes that point here */
} sw_door_t;

typedef enum {
    SW_SHAKE_PAUSED,   /* caller: between attempts */
    SW_SHAKE_GREETING, /* caller: waits for the listener's worker */
    SW_SHAKE_ASKING,   /* caller: waits for the listener's program */
    SW_SHAKE_GREETED,  /* listener: waits for the request */
    SW_SHAKE_OFFERED,  /* listener: waits for its own program */
    SW_SHAKE_ANSWERED, /* listener: its last message is leaving */
    SW_SHAKE_OVER
} sw_shake_state_t;

/* Lives while it has a stream to finish with, or a peer that may be asked about it. */
typedef struct sw_handshake {
    sw_engine_t *engine;
    sw_shake_state_t state;
    sw_venue_t venue;
    sw_node_t *peer;
    sw_door_t *door; /* until the program hears of it */
    sw_stream_t *stream;
    sw_watch_t watch;
    sw_list_t node, offer;
    sw_deadline_t deadline;       /* for this state */
    sw_deadline_t patience, last; /* for a caller: to stop retrying; and to give up */
    uint32_t attempt;
    sw_end_t theirs;
    sw_address_t address;
    sw_message_t their_card, their_data, our_data;
} sw_handshake_t;

/* handshake.c */
sw_status_t sw_handshake_dial(sw_engine_t *engine, const sw_venue_t *venue, const void *data,
                              size_t length, sw_peer_t *peer);
void sw_handshake_greet(sw_door_t *door, sw_stream_t *stream, sw_message_t *first);
sw_status_t sw_handshake_adopt(sw_handshake_t *shake); /* gives it a peer */
sw_status_t sw_handshake_answer(sw_handshake_t *shake, bool accept, const void *data,
                                size_t length);
void sw_handshake_fail(sw_handshake_t *shake, sw_status_t status); /* may free it */
void sw_handshakes_expire(sw_watch_t *timer);

/* listener.c */
sw_status_t sw_pipe_kind(const sw_venue_t *venue, const sw_pipe_ops_t **kind);
void sw_door_deliver(sw_door_t *door);

#endif
