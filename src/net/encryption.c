#include "net/encryption.h"

#include "base/error.h"
#include "base/settings.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <string.h>

sw_status_t sw_encryption_choose(const sw_key_t *key, sw_encryption_t *encryption)
{
    static const char *const words[] = {"0", "1", NULL};
    enum { OFF, ON, UNSET };
    unsigned asked = UNSET;
    *encryption = (sw_encryption_t){0};
    sw_status_t status = sw_env_choice("SIDEWIRE_ENCRYPT", words, &asked);
    if (status != SW_OK || asked == OFF)
        return status;
    if (key)
        encryption->key = *key;
    else
        status = sw_key_load(NULL, &encryption->key);
    encryption->required = asked == ON;
    encryption->on = asked == ON || sw_key_is_set(&encryption->key);
    return status;
}

void sw_openssl_start(void)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
}

static sw_status_t hkdf(int mode, const uint8_t *key, size_t key_length, const void *info,
                        size_t info_length, uint8_t *out, size_t length)
{
    sw_openssl_start();
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    bool done = context && EVP_PKEY_derive_init(context) > 0 &&
                EVP_PKEY_CTX_hkdf_mode(context, mode) > 0 &&
                EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) > 0 &&
                EVP_PKEY_CTX_set1_hkdf_key(context, key, (int)key_length) > 0 &&
                EVP_PKEY_CTX_add1_hkdf_info(context, info, (int)info_length) > 0 &&
                EVP_PKEY_derive(context, out, &length) > 0;
    EVP_PKEY_CTX_free(context);
    if (done)
        return SW_OK;
    ERR_clear_error();
    return sw_fail(SW_ERR_SYSTEM, "OpenSSL cannot derive a key with HKDF-SHA-256");
}

sw_status_t sw_key_derive(const sw_key_t *key, const char *purpose, const void *bytes,
                          size_t length, sw_key_t *derived)
{
    enum { MOST = 96 };
    uint8_t material[sizeof key->bytes + MOST];
    if (length > MOST)
        return sw_fail(SW_ERR_LIMIT, "a key is derived from at most %d bytes", MOST);
    memcpy(mempcpy(material, key->bytes, sizeof key->bytes), bytes, length);
    sw_status_t status =
        hkdf(EVP_PKEY_HKDEF_MODE_EXTRACT_AND_EXPAND, material, sizeof key->bytes + length, purpose,
             strlen(purpose), derived->bytes, sizeof derived->bytes);
    explicit_bzero(material, sizeof material);
    return status;
}

sw_status_t sw_key_expand(const sw_key_t *key, const void *info, size_t info_length, uint8_t *out,
                          size_t length)
{
    return hkdf(EVP_PKEY_HKDEF_MODE_EXPAND_ONLY, key->bytes, sizeof key->bytes, info, info_length,
                out, length);
}
