/* The secret that both ends of a connection must hold. `sidewire key` makes its file. */
#ifndef SW_NET_KEY_H
#define SW_NET_KEY_H

#include <sidewire/sidewire.h>

/* All zeros is "no key": the same protocol, with a secret that everybody knows. */
typedef struct {
    uint8_t bytes[32];
} sw_key_t;

/* A null path means $SIDEWIRE_KEY_FILE; "", or that being unset, means no key. */
sw_status_t sw_key_load(const char *path, sw_key_t *key);

bool sw_key_is_set(const sw_key_t *key);

#endif
