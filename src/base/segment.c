#include "base/segment.h"

#include "base/error.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void *map_anew(int fd, size_t length)
{
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)

/* ThreadSanitizer knows memory by its address, so it cannot see that a store through one mapping
 * pairs with a load through another. Under it, a process maps each file once. */
typedef struct mapping {
    struct mapping *next;
    ino_t file;
    sw_segment_t whole;
    unsigned users;
} mapping_t;

static mapping_t *mappings;
static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock(void)
{
    pthread_mutex_lock(&mappings_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mappings_lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static void *map_file(int fd, const struct stat *file, size_t length)
{
    lock();
    mapping_t *mapping = mappings;
    while (mapping && (mapping->file != file->st_ino || mapping->whole.length < length))
        mapping = mapping->next;
    void *data = mapping ? mapping->whole.data : map_anew(fd, length);
    if (mapping) {
        mapping->users++;
    } else if (data != MAP_FAILED && (mapping = malloc(sizeof *mapping))) {
        *mapping = (mapping_t){mappings, file->st_ino, {data, length}, 1};
        mappings = mapping;
    }
    unlock();
    return data;
}

static void unmap_file(const sw_segment_t *segment)
{
    lock();
    mapping_t **place = &mappings;
    while (*place && (*place)->whole.data != segment->data)
        place = &(*place)->next;
    mapping_t *mapping = *place;
    if (!mapping) {
        munmap(segment->data, segment->length);
    } else if (--mapping->users == 0) {
        munmap(mapping->whole.data, mapping->whole.length);
        *place = mapping->next;
        free(mapping);
    }
    unlock();
}

#else

static void *map_file(int fd, const struct stat *file, size_t length)
{
    (void)file;
    return map_anew(fd, length);
}

static void unmap_file(const sw_segment_t *segment)
{
    munmap(segment->data, segment->length);
}

#endif

size_t sw_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

sw_status_t sw_memory_mapped(const void *address, size_t length)
{
    size_t lead = (uintptr_t)address % sw_page_size();
    /* MS_ASYNC does nothing but check. */
    if (msync((char *)address - lead, length + lead, MS_ASYNC) == 0)
        return SW_OK;
    return sw_fail(SW_ERR_RANGE, "the %zu bytes at %p are not all memory of this program", length,
                   address);
}

/* Past `ulimit -f` the kernel would not just refuse, but kill the program with SIGXFSZ. */
static int set_length(int fd, size_t length)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || length <= limit.rlim_cur)
        return ftruncate(fd, (off_t)length);
    errno = EFBIG;
    return -1;
}

sw_status_t sw_segment_create(const char *name, size_t length, sw_segment_t *segment, int *fd)
{
    sw_status_t status;
    sw_streams_hold();
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || set_length(*fd, length) != 0 ||
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        status = sw_fail_errno("cannot create %zu bytes of shared memory", length);
    else
        status = sw_segment_map(*fd, length, segment);
    if (status != SW_OK)
        sw_close(fd);
    return status;
}

sw_status_t sw_segment_map(int fd, size_t length, sw_segment_t *segment)
{
    struct stat file;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) != 0 ||
        (uint64_t)file.st_size < length)
        return sw_fail(SW_ERR_PROTOCOL, "shared memory is unsealed or shorter than %zu bytes",
                       length);
    void *data = map_file(fd, &file, length);
    if (data == MAP_FAILED)
        return sw_fail_errno("cannot map %zu bytes of shared memory%s", length,
                             errno == ENOMEM ? " (see `ulimit -v` and vm.max_map_count)" : "");
    *segment = (sw_segment_t){data, length};
    return SW_OK;
}

void sw_segment_unmap(sw_segment_t *segment)
{
    if (segment->data)
        unmap_file(segment);
    *segment = (sw_segment_t){0};
}
