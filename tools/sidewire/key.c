/* `sidewire key` makes the file that authenticates and encrypts traffic between hosts. */
#include "commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { KEY_BYTES = 32 };

static const char usage[] =
    "Usage: sidewire key FILE\n\n"
    "Writes a new random key to FILE, which must not exist, readable by you alone.\n"
    "Copy it to every host and name it there in SIDEWIRE_KEY_FILE.\n";

static bool write_key(int fd)
{
    unsigned char bytes[KEY_BYTES];
    char text[2 * KEY_BYTES + 1];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    text[sizeof text - 1] = '\n';
    errno = ENOSPC; /* what a short write means */
    return write(fd, text, sizeof text) == sizeof text && fsync(fd) == 0;
}

static int key(int argc, char **argv)
{
    if (argc != 2 || argv[1][0] == '-') {
        bool asked = argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0);
        fputs(usage, asked ? stdout : stderr);
        return asked ? 0 : EXIT_USAGE;
    }
    int fd = open(argv[1], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && write_key(fd) && close(fd) == 0)
        return 0;
    fprintf(stderr, "sidewire key: cannot create %s: %s\n", argv[1], strerror(errno));
    if (fd >= 0)
        unlink(argv[1]);
    return 1;
}

COMMAND("key", "make a key file, which secures traffic between hosts", key)
