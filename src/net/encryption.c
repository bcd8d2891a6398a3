#include "net/encryption.h"

#include "base/error.h"
#include "base/settings.h"

#include <openssl/err.h>
#include <openssl/hmac.h>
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

sw_status_t sw_key_derive(const sw_key_t *key, const char *purpose, const void *bytes,
                          size_t length, sw_key_t *derived)
{
    enum { PURPOSE = 32, MOST = 96 };
    uint8_t input[PURPOSE + MOST] = {0};
    sw_openssl_start();
    memcpy(input, purpose, strnlen(purpose, PURPOSE));
    bool done = length <= MOST && memcpy(input + PURPOSE, bytes, length) &&
                HMAC(EVP_sha256(), key->bytes, sizeof key->bytes, input, PURPOSE + length,
                     derived->bytes, NULL);
    explicit_bzero(input, sizeof input);
    if (done)
        return SW_OK;
    ERR_clear_error();
    return sw_fail(SW_ERR_SYSTEM, "OpenSSL cannot derive a key with HMAC-SHA-256");
}
