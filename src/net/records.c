#include "net/records.h"

#include "base/error.h"
#include "base/util.h"
#include "net/encryption.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <string.h>

enum { HEADER = 5, TAG = 16, KEY = 16, SHORT_RECORD = 256 };
enum { HANDSHAKE = 22, APPLICATION_DATA = 23 };

/* The one handshake message that may follow: KeyUpdate, which asks for none in return. */
static const uint8_t key_update[] = {24, 0, 0, 1, 0};

/* Also empties OpenSSL's queue of errors, which the program may be using too. */
static sw_status_t fail_cipher(void)
{
    ERR_clear_error();
    return sw_fail(SW_ERR_SYSTEM, "OpenSSL cannot encrypt with AES-GCM");
}

/* HKDF-Expand-Label with no context (section 7.1). */
static sw_status_t expand(const sw_key_t *secret, const char *label, uint8_t *out, uint8_t length)
{
    uint8_t info[32] = {0, length};
    char *text = (char *)info + 3;
    info[2] = (uint8_t)(stpcpy(stpcpy(text, "tls13 "), label) - text);
    return sw_key_expand(secret, info, 4u + info[2], out, length);
}

static sw_status_t use_secret(sw_records_t *records)
{
    uint8_t key[KEY];
    records->sequence = 0;
    records->prepared = false;
    sw_status_t status = expand(&records->secret, "key", key, sizeof key);
    if (status == SW_OK)
        status = expand(&records->secret, "iv", records->iv, sizeof records->iv);
    if (status == SW_OK &&
        !EVP_CipherInit_ex(records->cipher, EVP_aes_128_gcm(), NULL, key, NULL, records->sending))
        status = fail_cipher();
    explicit_bzero(key, sizeof key);
    return status;
}

static sw_status_t change_key(sw_records_t *records)
{
    sw_key_t old = records->secret;
    sw_status_t status = expand(&old, "traffic upd", records->secret.bytes, sizeof old.bytes);
    explicit_bzero(&old, sizeof old);
    return status == SW_OK ? use_secret(records) : status;
}

sw_status_t sw_records_start(sw_records_t *records, const sw_key_t *secret, bool sending)
{
    *records = (sw_records_t){.cipher = EVP_CIPHER_CTX_new(),
                              .secret = *secret,
                              .per_key = SW_RECORDS_PER_KEY,
                              .sending = sending};
    return records->cipher ? use_secret(records) : fail_cipher();
}

void sw_records_stop(sw_records_t *records)
{
    EVP_CIPHER_CTX_free(records->cipher);
    explicit_bzero(records, sizeof *records);
}

void sw_records_prepare(sw_records_t *records)
{
    if (records->prepared || !records->cipher)
        return;
    uint8_t nonce[sizeof records->iv];
    memcpy(nonce, records->iv, sizeof nonce);
    for (unsigned i = 0; i < sizeof records->sequence; i++)
        nonce[sizeof nonce - 1 - i] ^= (uint8_t)(records->sequence >> 8 * i);
    records->prepared = EVP_CipherInit_ex(records->cipher, NULL, NULL, NULL, nonce, -1);
}

static bool update(sw_records_t *records, uint8_t *out, const void *in, size_t length)
{
    int moved;
    return EVP_CipherUpdate(records->cipher, out, &moved, in, (int)length);
}

/* Spends the nonce, whatever becomes of the record. */
static bool begin(sw_records_t *records, const uint8_t *header)
{
    sw_records_prepare(records);
    bool prepared = records->prepared;
    records->prepared = false;
    records->sequence++;
    return prepared && update(records, NULL, header, HEADER);
}

typedef struct {
    const struct iovec *part;
    size_t taken; /* of that one */
} source_t;

static bool seal_one(sw_records_t *records, uint8_t type, source_t *source, size_t length,
                     uint8_t *out)
{
    size_t body = length + 1 + TAG;
    memcpy(out, (uint8_t[]){APPLICATION_DATA, 3, 3, (uint8_t)(body >> 8), (uint8_t)body}, HEADER);
    bool sound = begin(records, out);
    uint8_t *text = out + HEADER;
    /* A call of the cipher costs more than copying a short record together. */
    bool copies = length <= SHORT_RECORD;
    for (size_t at = 0; at < length;) {
        if (source->taken == source->part->iov_len)
            *source = (source_t){source->part + 1, 0};
        const uint8_t *from = (const uint8_t *)source->part->iov_base + source->taken;
        size_t part = sw_min(length - at, source->part->iov_len - source->taken);
        if (copies)
            memcpy(text + at, from, part);
        else
            sound = sound && update(records, text + at, from, part);
        source->taken += part;
        at += part;
    }
    text[length] = type;
    size_t done = copies ? 0 : length;
    return sound && update(records, text + done, text + done, length + 1 - done) &&
           EVP_EncryptFinal_ex(records->cipher, text + length + 1, &(int){0}) &&
           EVP_CIPHER_CTX_ctrl(records->cipher, EVP_CTRL_GCM_GET_TAG, TAG, text + length + 1) > 0;
}

SW_RARE sw_status_t seal_key_update(sw_records_t *records, uint8_t *out)
{
    struct iovec message = {(void *)key_update, sizeof key_update};
    return seal_one(records, HANDSHAKE, &(source_t){&message, 0}, sizeof key_update, out)
               ? change_key(records)
               : fail_cipher();
}

sw_status_t sw_records_seal(sw_records_t *records, const struct iovec *parts, size_t count,
                            uint8_t *out, size_t *written)
{
    size_t left = 0;
    for (size_t i = 0; i < count; i++)
        left += parts[i].iov_len;
    size_t at = 0;
    for (source_t source = {parts, 0}; left > 0;) {
        if (sw_unlikely(records->sequence >= records->per_key)) {
            sw_status_t status = seal_key_update(records, out + at);
            if (status != SW_OK)
                return status;
            at += sizeof key_update + SW_RECORD_EXTRA;
        }
        size_t length = sw_min(left, SW_RECORD_DATA);
        if (!seal_one(records, APPLICATION_DATA, &source, length, out + at))
            return fail_cipher();
        at += length + SW_RECORD_EXTRA;
        left -= length;
    }
    *written += at;
    return SW_OK;
}

sw_status_t sw_records_open(sw_records_t *records, const uint8_t **bytes, size_t *length,
                            uint8_t *out, size_t *written)
{
    const uint8_t *header = *bytes;
    if (*length < HEADER)
        return SW_ERR_AGAIN;
    size_t body = (size_t)header[3] << 8 | header[4];
    if (header[0] != APPLICATION_DATA || body <= TAG || body > SW_RECORD_DATA + 1 + TAG)
        return sw_fail(SW_ERR_PROTOCOL, "a TLS record has a wrong type or length");
    if (*length < HEADER + body)
        return SW_ERR_AGAIN;
    size_t text = body - TAG;
    if (!begin(records, header) || !update(records, out, header + HEADER, text) ||
        EVP_CIPHER_CTX_ctrl(records->cipher, EVP_CTRL_GCM_SET_TAG, TAG,
                            (void *)(header + HEADER + text)) <= 0 ||
        EVP_DecryptFinal_ex(records->cipher, out + text, &(int){0}) <= 0) {
        ERR_clear_error();
        return sw_fail(SW_ERR_PROTOCOL, "a TLS record fails its check");
    }
    *bytes += HEADER + body;
    *length -= HEADER + body;

    do /* past any padding, to the type */
        text--;
    while (text > 0 && out[text] == 0);
    if (sw_likely(out[text] == APPLICATION_DATA)) {
        *written += text;
        return SW_OK;
    }
    if (out[text] == HANDSHAKE && text == sizeof key_update && memcmp(out, key_update, text) == 0)
        return change_key(records);
    return sw_fail(SW_ERR_PROTOCOL, "a TLS record of type %u has no place on a link", out[text]);
}
