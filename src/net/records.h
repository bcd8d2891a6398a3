/* One direction of a TLS 1.3 session whose handshake is over: the records of RFC 8446, section 5,
 * with TLS_AES_128_GCM_SHA256. OpenSSL's own record layer costs a short message more than twice
 * what its cipher does, and copies a long one at both ends. */
#ifndef SW_NET_RECORDS_H
#define SW_NET_RECORDS_H

#include "net/key.h"

#include <sys/uio.h>

enum {
    SW_RECORD_DATA = 16384,
    SW_RECORD_EXTRA = 5 + 1 + 16, /* its header, its type and its tag */
    SW_RECORDS_PER_KEY = 1 << 22  /* AES-GCM is safe for about 2^24 */
};

typedef struct {
    struct evp_cipher_ctx_st *cipher; /* NULL until it has started */
    sw_key_t secret;
    uint8_t iv[12];
    uint64_t sequence;
    uint64_t per_key; /* records that a sender seals before it changes its key */
    bool sending, prepared;
} sw_records_t;

/* From the direction's first traffic secret. Stopping is due even if starting failed. */
sw_status_t sw_records_start(sw_records_t *records, const sw_key_t *secret, bool sending);
void sw_records_stop(sw_records_t *records);

/* Optional: does now what it can of the next record's work. */
void sw_records_prepare(sw_records_t *records);

/* Adds to `*written`. It needs SW_RECORD_EXTRA more bytes for each record, and twice that for a
 * change of key. */
sw_status_t sw_records_seal(sw_records_t *records, const struct iovec *parts, size_t count,
                            uint8_t *out, size_t *written);

/* Takes one record from `*bytes` and adds its data to `*written`, or returns SW_ERR_AGAIN if that
 * is not whole yet. `out` needs room for SW_RECORD_DATA and one more byte. */
sw_status_t sw_records_open(sw_records_t *records, const uint8_t **bytes, size_t *length,
                            uint8_t *out, size_t *written);

#endif
