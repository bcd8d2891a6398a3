#include "net/key.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool sw_key_is_set(const sw_key_t *key)
{
    static const sw_key_t none;
    return CRYPTO_memcmp(key, &none, sizeof none) != 0;
}

enum {
    MOST_BYTES = 4096,
    PIPE_MS = 60000 /* for a command that fetches the key from a secret store */
};

static bool decode(const char *text, size_t length, sw_key_t *key)
{
    static const char space[] = " \t\n\v\f\r";
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    const char *end = text + length;
    text += sw_starts_with(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    text += strspn(text, space);
    for (size_t i = 0; i < 2 * sizeof key->bytes; i++) {
        int digit = OPENSSL_hexchar2int((unsigned char)*text++);
        if (digit < 0)
            return false;
        key->bytes[i / 2] = (uint8_t)(key->bytes[i / 2] << 4 | digit);
    }
    return text + strspn(text, space) == end && sw_key_is_set(key);
}

static sw_status_t read_whole(const char *path, int fd, char *text, size_t *length)
{
    sw_deadline_t deadline = sw_deadline_ms(PIPE_MS);
    for (ssize_t got = -1; got != 0 && *length <= MOST_BYTES;) {
        if (!sw_fd_wait(fd, POLLIN, deadline))
            return sw_fail(SW_ERR_TIMEOUT, "the key file %s is a pipe that did not end within %d s",
                           path, PIPE_MS / 1000);
        got = read(fd, text + *length, MOST_BYTES + 1 - *length);
        if (got < 0 && errno != EAGAIN)
            return sw_fail_errno("cannot read the key file %s", path);
        *length += got > 0 ? (size_t)got : 0;
    }
    return SW_OK;
}

static sw_status_t read_key(const char *path, int fd, sw_key_t *key)
{
    char text[MOST_BYTES + 2] = "";
    size_t length = 0;
    sw_status_t status = read_whole(path, fd, text, &length);
    if (status == SW_OK && (length > MOST_BYTES || !decode(text, length, key))) {
        *key = (sw_key_t){0};
        status =
            sw_fail(SW_ERR_INVALID, "%s is not a key file: %s; make one with `sidewire key`", path,
                    length == 0              ? "it is empty"
                    : strlen(text) != length ? "it is not text in UTF-8"
                                             : "it must be UTF-8 text with 64 hexadecimal "
                                               "digits and nothing else but white space");
    }
    explicit_bzero(text, sizeof text);
    return status;
}

static bool is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* A pipe gives its bytes once, but every listener, call and join loads the key. */
static sw_status_t read_key_once(const char *path, int fd, const struct stat *file, sw_key_t *key)
{
    typedef struct piped {
        struct piped *next;
        struct stat file; /* as the reading left it */
        sw_key_t key;
    } piped_t;
    static piped_t *pipes;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    piped_t *known = pipes;
    while (known && !is_unchanged(&known->file, file))
        known = known->next;
    sw_status_t status = known ? SW_OK : read_key(path, fd, key);
    if (known) {
        *key = known->key;
    } else if (status != SW_OK) {
        sw_fail(status, "%s (a pipe serves one process only)", sw_error());
    } else if ((known = malloc(sizeof *known))) {
        *known = (piped_t){.next = pipes, .key = *key};
        fstat(fd, &known->file);
        pipes = known;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

sw_status_t sw_key_load(const char *path, sw_key_t *key)
{
    *key = (sw_key_t){0};
    path = path ? path : sw_env("SIDEWIRE_KEY_FILE");
    if (!path || !*path)
        return SW_OK;

    struct stat file;
    sw_status_t status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &file) != 0)
        status = sw_fail_errno("cannot read the key file %s", path);
    else if (file.st_mode & S_IRWXO)
        status =
            sw_fail(SW_ERR_ACCESS, "the key file %s is open to every user: chmod 600 it", path);
    else
        status =
            S_ISFIFO(file.st_mode) ? read_key_once(path, fd, &file, key) : read_key(path, fd, key);
    sw_close(&fd);
    return status;
}
