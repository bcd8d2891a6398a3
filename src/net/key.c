#include "net/key.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool sw_key_is_set(const sw_key_t *key)
{
    static const sw_key_t none;
    return CRYPTO_memcmp(key, &none, sizeof none) != 0;
}

static bool decode(const char *text, size_t length, sw_key_t *key)
{
    enum { DIGITS = 2 * sizeof key->bytes };
    if (length < DIGITS || strspn(text + DIGITS, " \r\n") != length - DIGITS)
        return false;
    for (size_t i = 0; i < DIGITS; i++) {
        int digit = OPENSSL_hexchar2int((unsigned char)text[i]);
        if (digit < 0)
            return false;
        key->bytes[i / 2] = (uint8_t)(key->bytes[i / 2] << 4 | digit);
    }
    return sw_key_is_set(key);
}

sw_status_t sw_key_load(const char *path, sw_key_t *key)
{
    *key = (sw_key_t){0};
    path = path ? path : sw_env("SIDEWIRE_KEY_FILE");
    if (!path || !*path)
        return SW_OK;

    char text[128] = "";
    struct stat file = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = fd >= 0 && fstat(fd, &file) == 0 ? read(fd, text, sizeof text - 1) : -1;
    sw_status_t status = SW_OK;
    if (length < 0)
        status = sw_fail_errno("cannot read the key file %s", path);
    else if (file.st_mode & S_IRWXO)
        status =
            sw_fail(SW_ERR_ACCESS, "the key file %s is open to every user: chmod 600 it", path);
    else if (!decode(text, (size_t)length, key))
        status =
            sw_fail(SW_ERR_INVALID, "%s is not a key file: make one with `sidewire key`", path);
    sw_close(&fd);
    explicit_bzero(text, sizeof text);
    return status;
}
