/* What listeners, dialed peers and channels share. */
#ifndef SW_CLIENT_CONNECT_CONNECT_H
#define SW_CLIENT_CONNECT_CONNECT_H

#include "client/client.h"
#include "net/key.h"

#include <sidewire/connect.h>

/* Checks the flags against `allowed`, fills in `retry_ms`, and loads the key. */
sw_status_t sw_connect_options_read(const sw_connect_options_t *given, uint64_t allowed,
                                    sw_connect_options_t *options, sw_key_t *key);

static inline sw_end_t sw_worker_end(const sw_worker_t *worker)
{
    return (sw_end_t){worker->host, worker->config.link};
}

/* As sw_peer_create(), with the device already chosen. `key` is as for sw_encryption_choose(). */
sw_status_t sw_peer_create_on(sw_worker_t *worker, const char *device, const sw_key_t *key,
                              uint64_t flags, sw_peer_t *peer, sw_peer_desc_t *desc);

#endif
