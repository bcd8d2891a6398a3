/* The remote worker's end of the tunnel. It runs the engine on its own thread, and distrusts the
 * program: what arrives can name that program's memory and installed plugins, and nothing else. */
#ifndef SW_REMOTE_GATEWAY_H
#define SW_REMOTE_GATEWAY_H

#include "engine/engine.h"
#include "memory/program.h"
#include "remote/tunnel.h"

enum { SW_GATEWAY_WINDOWS = 8 };

/* Bytes of one transfer that were asked for before the engine wanted them. */
typedef struct {
    uint8_t *bytes;
    uint64_t start, length, filled;
    uint64_t next, end; /* where the transfer's next read begins, and its end; zero if unused */
} sw_gateway_window_t;

typedef struct {
    sw_tunnel_t tunnel;
    sw_engine_t *engine;
    sw_segment_t page;
    int page_file;
    uint64_t stats_hash;

    sw_gateway_window_t windows[SW_GATEWAY_WINDOWS];
    sw_gateway_window_t *filling; /* one read is open at a time */
    unsigned turn;
    uint64_t generation; /* the engine's, when the windows were filled */
    bool writing, unwritable;
} sw_gateway_t;

/* The whole life of a remote worker, whose service has left the connection on `socket`. Returns its
 * exit status. */
int sw_gateway_serve(int socket, const char *plugin_path, const char *cpus, uint64_t id);

/* program_memory.c: the engine's way to the program's memory, and the items that answer it. */
void sw_tunnel_memory_attach(sw_gateway_t *gateway);
sw_status_t sw_tunnel_memory_take(sw_gateway_t *gateway, const sw_item_t *item, const void *bytes);
void sw_tunnel_memory_free(sw_gateway_t *gateway);

#endif
