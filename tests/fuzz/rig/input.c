#include "input.h"

#include "base/error.h"
#include "system.h"

#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILES = 4, MAX_GROWTH = 64, MAX_REMEMBERED = 512, WATCHED_DESCRIPTORS = 128 };

bool tampered;

static const uint8_t *front, *middle, *back;
static unsigned spared; /* messages to pass by */
static uint8_t earlier[MAX_REMEMBERED];
static size_t earlier_length;
static int files[MAX_FILES];
static size_t file_count;

void give_up(const char *what, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s is false (the last error: %s)\n", file, line, what, sw_error());
    abort();
}

/* ---- Reading ------------------------------------------------------------------------------ */

bool input_is_left(void)
{
    return front < middle;
}

uint8_t take_byte(void)
{
    return front < middle ? *front++ : 0;
}

uint8_t tamper_byte(void)
{
    return middle < back ? *--back : 0;
}

static uint64_t word_from(uint8_t (*next)(void))
{
    static const uint64_t notable[] = {
        KEY,        ADDRESS,   ADDRESS + LENGTH - 8, LENGTH,     LENGTH + 1,     16384,
        16385,      20000,     UINT32_MAX,           UINT64_MAX, UINT64_MAX - 7, 1ull << 32,
        1ull << 46, 1ull << 63};
    uint8_t choice = next();
    if (choice < 96)
        return choice % 12;
    if (choice < 128)
        return (choice - 96) * 8ull;
    if (choice < 224)
        return notable[choice % sw_count(notable)];
    uint64_t word = 0;
    for (int i = 0; i < (choice < 248 ? 2 : 8); i++)
        word |= (uint64_t)next() << (choice < 248 ? 32 : 8) * i;
    return word;
}

uint64_t take_word(void)
{
    return word_from(take_byte);
}

char *take_text(int until, size_t *length)
{
    const uint8_t *end = until < 0 ? NULL : memchr(front, until, (size_t)(back - front));
    *length = (size_t)((end ? end : back) - front);
    char *text = calloc(1, *length + 1);
    require(text);
    memcpy(text, front, *length);
    front = end ? end + 1 : back;
    middle = back;
    return text;
}

const char *as_file(const void *bytes, size_t length)
{
    static char paths[MAX_FILES][32];
    require(file_count < MAX_FILES);
    int fd = files[file_count] = memfd_create("fuzz", MFD_CLOEXEC);
    require(fchmod(fd, 0600) == 0 && write(fd, bytes, length) == (ssize_t)length);
    snprintf(paths[file_count], sizeof *paths, "/proc/self/fd/%d", fd);
    return paths[file_count++];
}

/* ---- Tampering ---------------------------------------------------------------------------- */

/* `bytes` has room for MAX_GROWTH more. Returns the new length. */
static size_t edit(uint8_t *bytes, size_t length)
{
    uint8_t kind = tamper_byte();
    size_t at = tamper_byte();
    at = (kind & 128 ? at | (size_t)tamper_byte() << 8 : at * (kind & 64 ? 1 : 4)) % (length + 1);
    size_t width = sw_min(kind & 32 ? 4 : 8, length - at);
    uint64_t word = 0;
    memcpy(&word, bytes + at, width);
    switch (kind % 8) {
    case 0:
        return at;
    case 1:
        word = word_from(tamper_byte);
        width = 8 * (1 + tamper_byte() % (MAX_GROWTH / 8));
        memmove(bytes + at + width, bytes + at, length - at);
        for (size_t i = 0; i < width; i += 8)
            memcpy(bytes + at + i, &word, 8);
        return length + width;
    case 2:
        width = sw_min(tamper_byte(), length - at);
        memmove(bytes + at, bytes + at + width, length - at - width);
        return length - width;
    case 3:
        word += (uint64_t)(int8_t)tamper_byte();
        break;
    case 4:
    case 5:
        word = (word & ~0xffull) | tamper_byte();
        break;
    default:
        word = word_from(tamper_byte);
    }
    memcpy(bytes + at, &word, width);
    return length;
}

static void reseal_addr(uint8_t *bytes, size_t length)
{
    uint8_t *addr = memmem(bytes, length, "SWpeer\0", 8);
    if (!addr)
        return;
    sw_message_t fields = sw_message_view(addr, length - (size_t)(addr - bytes));
    sw_take_number(&fields);
    sw_take_number(&fields);
    for (int i = 0; i < 3; i++)
        sw_take_bytes(&fields, &(size_t){0});
    uint64_t hash = sw_hash(addr, fields.cursor);
    sw_take_number(&fields);
    if (fields.status == SW_OK)
        memcpy(addr + fields.cursor - sizeof hash, &hash, sizeof hash);
}

uint8_t *tamper(const void *bytes, size_t *length)
{
    enum { SPARING = 160, EDITING = 192, REPLAY = 250, MOST_EDITS = 4 };
    const void *original = bytes;
    size_t original_length = *length;
    uint8_t choice = spared ? 0 : tamper_byte();
    spared =
        choice >= SPARING && choice < EDITING ? choice - (unsigned)SPARING : spared - (spared > 0);
    uint8_t *edited = NULL;
    if (choice >= REPLAY) {
        bytes = earlier;
        *length = earlier_length;
    }
    if (choice >= EDITING) {
        tampered = true;
        edited = malloc(*length + (size_t)MOST_EDITS * MAX_GROWTH);
        require(edited);
        sw_copy(edited, bytes, *length);
        for (unsigned i = choice >= REPLAY; i <= choice % MOST_EDITS; i++)
            *length = edit(edited, *length);
        if (choice != EDITING)
            reseal_addr(edited, *length);
    }
    uint8_t *copy = malloc(*length);
    require(copy);
    sw_copy(copy, edited ? edited : bytes, *length);
    free(edited);
    if (original_length <= sizeof earlier && choice % 2 == 0) {
        sw_copy(earlier, original, original_length);
        earlier_length = original_length;
    }
    return copy;
}

void tamper_message(sw_message_t *message)
{
    uint8_t *bytes = tamper(message->data, &message->length);
    if (message->capacity)
        free(message->data);
    message->data = bytes;
    message->capacity = sw_max(message->length, 1);
}

/* ---- libFuzzer's entry points -------------------------------------------------------------- */

static int count_descriptors(void)
{
    struct pollfd fds[WATCHED_DESCRIPTORS];
    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        fds[fd] = (struct pollfd){.fd = fd};
    poll(fds, WATCHED_DESCRIPTORS, 0);
    int count = 0;
    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        count += !(fds[fd].revents & POLLNVAL);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);
const char *__asan_default_options(void);

/* A plugin may ask for as much memory as a command says, and must cope with a refusal. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64:quarantine_size_mb=32:"
           "malloc_context_size=8:intercept_tls_get_addr=0:allow_addr2line=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    front = bytes;
    middle = bytes + (length + 1) / 2;
    back = bytes + length;
    spared = 0;
    tampered = false;
    earlier_length = 0;
    int descriptors = count_descriptors();
    system_begin();
    fuzz();
    system_end();
    while (file_count > 0)
        close(files[--file_count]);
    require(count_descriptors() == descriptors);
    return 0;
}
