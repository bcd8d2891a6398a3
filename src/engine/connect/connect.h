/* Listen and connect, as the rest of the engine sees them. */
#ifndef SW_ENGINE_CONNECT_CONNECT_H
#define SW_ENGINE_CONNECT_CONNECT_H

#include "engine/engine.h"

#include <sidewire/plugin.h>

sw_status_t sw_connect_answer(sw_engine_t *engine, sw_message_t *request, sw_message_t *reply);
struct sw_handshake;
void sw_connect_describe(const struct sw_handshake *shake, sw_peer_info_t *info);
bool sw_connect_start(sw_command_t *command, uint64_t subject); /* false if it is not ours */
void sw_handshake_forget(struct sw_handshake *shake);

/* Completes what awaits the peer, if it is established by now. */
struct sw_ep;
void sw_ep_announce(struct sw_ep *ep);

/* After the engine's groups are freed, and before its queues are. */
void sw_connect_close(sw_engine_t *engine);

#endif
