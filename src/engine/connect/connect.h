/* Listen and connect, as the program's side of the library and the rest of the engine see it. */
#ifndef SW_ENGINE_CONNECT_CONNECT_H
#define SW_ENGINE_CONNECT_CONNECT_H

#include "engine/engine.h"
#include "net/key.h"
#include "net/route.h"

#include <sidewire/plugin.h>

/* Commands of the engine that kernels never post. They take a listener, and a peer. */
enum { SW_OP_NEXT_REQUEST = 0x80, SW_OP_AWAIT };

/* What follows SW_CONTROL_CONNECT. Keys travel in these requests, and never in commands. */
typedef enum {
    SW_CONNECT_LISTEN,   /* sw_conn_params_t -> listener, port */
    SW_CONNECT_UNLISTEN, /* listener */
    SW_CONNECT_DIAL,     /* sw_conn_params_t, private data -> peer */
    SW_CONNECT_ACCEPT,   /* peer, private data */
    SW_CONNECT_REJECT    /* peer, private data */
} sw_connect_op_t;

/* Where and how to listen or to call. */
typedef struct {
    sw_addresses_t addresses;
    sw_key_t key;
    uint32_t flags;
    uint32_t retry_ms, timeout_ms;
    char device[SW_DEVICE_MAX]; /* for the link; empty for the one that routes to the other end */
} sw_conn_params_t;

sw_status_t sw_connect_answer(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
struct sw_handshake;
void sw_connect_describe(const struct sw_handshake *shake, sw_peer_info_t *info);
void sw_connect_start(sw_command_t *command, uint64_t subject);

/* After the engine's groups are freed, and before its queues are. */
void sw_connect_close(sw_engine_t *engine);

#endif
