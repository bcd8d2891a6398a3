/* Whether a group of peers encrypts its TCP links, and the keys that follow from its secret. */
#ifndef SW_NET_ENCRYPTION_H
#define SW_NET_ENCRYPTION_H

#include "net/key.h"

typedef struct {
    sw_key_t key;      /* the key file's, which both ends must hold beside the secret; or zeros */
    uint32_t on;       /* TCP links are encrypted */
    uint32_t required; /* SIDEWIRE_ENCRYPT=1, which also rules RDMA out */
} sw_encryption_t;

/* By SIDEWIRE_ENCRYPT, and the key with which the two ends met. NULL means SIDEWIRE_KEY_FILE's. */
sw_status_t sw_encryption_choose(const sw_key_t *key, sw_encryption_t *encryption);

/* Keeps OpenSSL from freeing its tables in exit(), when a worker's thread may be using them. */
void sw_openssl_start(void);

/* HKDF-SHA-256 (RFC 5869) of the key and up to 96 more bytes, with the purpose as its info. */
sw_status_t sw_key_derive(const sw_key_t *key, const char *purpose, const void *bytes,
                          size_t length, sw_key_t *derived);

/* HKDF-Expand alone. */
sw_status_t sw_key_expand(const sw_key_t *key, const void *info, size_t info_length, uint8_t *out,
                          size_t length);

#endif
