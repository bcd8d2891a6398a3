#include "memory/heap/heap.h"

#include "base/error.h"
#include "base/settings.h"
#include "base/system.h"
#include "memory/heap/extents.h"
#include "memory/shared.h"

#include <errno.h>
#include <pthread.h>
#include <sidewire/heap.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { SLOTS = 4096, MOST_MIB = 8 << 20 };

/* Every peer on the host maps all of it, and 256 of these fill half of an address space. */
#define MOST_BY_DEFAULT (256ull << 30)

typedef struct {
    int fd;
    dev_t device;
    ino_t inode;
} file_t;

uint8_t *_Atomic sw_heap_base;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sw_extents_t extents;
static file_t file;
static size_t heap_bytes, file_bytes;
static size_t dumped_bytes; /* no allocation has reached further */
static bool slot_taken[SLOTS];

/* ---- The file ------------------------------------------------------------------------------ */

/* -1 if the program has closed it, as daemons close all that they did not open. */
static int own_fd(void)
{
    struct stat status;
    bool same =
        fstat(file.fd, &status) == 0 && status.st_dev == file.device && status.st_ino == file.inode;
    return same ? file.fd : -1;
}

/* Not a segment's mapping, since a fork moves it. */
static sw_status_t create_file(file_t *made, uint8_t **data)
{
    struct stat status = {0};
    sw_segment_t segment = {0};
    sw_status_t result = sw_segment_create("sidewire-heap", file_bytes, &segment, &made->fd);
    if (result != SW_OK)
        return result;
    sw_segment_unmap(&segment);
    fstat(made->fd, &status);
    made->device = status.st_dev;
    made->inode = status.st_ino;
    *data = mmap(NULL, file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, made->fd, 0);
    if (*data != MAP_FAILED)
        return SW_OK;
    result = sw_fail_errno("cannot map the shared heap's %zu bytes", file_bytes);
    sw_close(&made->fd);
    return result;
}

/* A child that bypasses the fork handlers must not write to its parent's heap, and a core dump
 * would fill in every hole that it covers. */
static void advise(uint8_t *base)
{
    madvise(base, file_bytes, MADV_DONTFORK);
    madvise(base + dumped_bytes, file_bytes - dumped_bytes, MADV_DONTDUMP);
}

/* ---- Forking: the parent makes the child's copy, since it goes on writing afterwards -------- */

static file_t child_file;
static uint8_t *child_copy;

/* System calls fail where memcpy() would kill the parent: at a page that the program has protected,
 * or for which there is no memory. Writing the file takes no page faults, so it is the fastest. */
static ssize_t copy_some(int fd, off_t from, size_t length)
{
    if (fd < 0 && child_file.fd < 0) {
        memcpy(child_copy + from, extents.base + from, length);
        return (ssize_t)length;
    }
    ssize_t copied = pwrite(child_file.fd, extents.base + from, length, from);
    return copied > 0 ? copied : pread(fd, child_copy + from, length, from);
}

/* Skips holes, which reading would fill. */
static bool copy_range(int fd, off_t from, off_t end)
{
    while (from < end) {
        off_t data = fd < 0 ? from : lseek(fd, from, SEEK_DATA);
        if (data < 0 && errno == ENXIO)
            break;
        from = data > from ? data : from;
        off_t hole = fd < 0 ? -1 : lseek(fd, from, SEEK_HOLE);
        off_t stop = hole > from && hole < end ? hole : end;
        for (ssize_t copied; from < stop; from += copied)
            if ((copied = copy_some(fd, from, (size_t)(stop - from))) <= 0)
                return false;
    }
    return true;
}

static void drop_copy(void)
{
    munmap(child_copy, file_bytes);
    child_copy = MAP_FAILED;
    sw_close(&child_file.fd);
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    if (!extents.base)
        return;
    int earlier = errno;
    if (create_file(&child_file, &child_copy) != SW_OK)
        child_copy = mmap(NULL, file_bytes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    int fd = own_fd();
    for (uint32_t first = 0, end; child_copy != MAP_FAILED && first < extents.pages; first = end) {
        /* Neighbours go together, since the search for a hole does not stop where an extent does.
         */
        bool used = extents.at[first].state == SW_EXTENT_USED;
        for (end = first; end < extents.pages && (extents.at[end].state == SW_EXTENT_USED) == used;)
            end += extents.at[end].pages;
        if (used &&
            !copy_range(fd, (off_t)(first * extents.page_size), (off_t)(end * extents.page_size)))
            drop_copy();
    }
    errno = earlier;
}

static void in_parent(void)
{
    int earlier = errno;
    if (extents.base && child_copy != MAP_FAILED)
        drop_copy();
    errno = earlier;
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    if (extents.base) {
        /* Not mremap(): UCX replaces that with one that drops the last argument. */
        if (child_copy == MAP_FAILED || syscall(SYS_mremap, child_copy, file_bytes, file_bytes,
                                                MREMAP_MAYMOVE | MREMAP_FIXED, extents.base) < 0) {
            static const char text[] =
                "sidewire: a forked child could not get its copy of the "
                "shared heap (see `free`, `ulimit -v` and SIDEWIRE_HEAP_MIB)\n";
            (void)!write(STDERR_FILENO, text, sizeof text - 1);
            abort();
        }
        advise(extents.base);
        file.fd = own_fd();
        sw_close(&file.fd);
        file = child_file;
        memset(slot_taken, 0, sizeof slot_taken);
    }
    pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

/* ---- Making the heap ----------------------------------------------------------------------- */

static uint64_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

static sw_status_t choose_size(size_t spare)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    uint64_t bytes = ((uint64_t)system.totalram + system.totalswap) * system.mem_unit;
    bytes = sw_min(sw_min(bytes, MOST_BY_DEFAULT), limit_of(RLIMIT_AS) / 8);
    bytes = sw_min(bytes, sw_max(limit_of(RLIMIT_FSIZE), spare) - spare);
    uint64_t mib = sw_max(bytes >> 20, 1);
    sw_status_t status = sw_env_number("SIDEWIRE_HEAP_MIB", 1, MOST_MIB, &mib);
    heap_bytes = mib << 20;
    file_bytes = heap_bytes + spare;
    return status;
}

static sw_status_t create(void)
{
    size_t page = sw_page_size();
    sw_extents_t made = {.page_size = page};
    sw_status_t status = choose_size(SLOTS * page);
    if (status == SW_OK)
        status = create_file(&file, &made.base);
    if (status != SW_OK)
        return status;
    made.pages = (uint32_t)(heap_bytes / page);
    made.at = mmap(NULL, made.pages * sizeof *made.at, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (made.at == MAP_FAILED) {
        status = sw_fail_errno("cannot map the shared heap's records");
        munmap(made.base, file_bytes);
        sw_close(&file.fd);
        return status;
    }
    /* The records in use lie far apart, and each would take a huge page. */
    madvise(made.at, made.pages * sizeof *made.at, MADV_NOHUGEPAGE);
    advise(made.base);
    extents = made;
    sw_extents_init(&extents);
    /* Pairs with sw_heap_exists(). */
    atomic_store_explicit(&sw_heap_base, made.base, memory_order_release);
    return SW_OK;
}

sw_status_t sw_heap_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    sw_status_t status = extents.base ? SW_OK : create();
    pthread_mutex_unlock(&lock);
    return status;
}

/* ---- Allocations --------------------------------------------------------------------------- */

sw_status_t sw_heap_take(size_t length, size_t alignment, void **address)
{
    size_t page = extents.page_size;
    size_t pages = length == 0 ? 1 : (length - 1) / page + 1;
    pthread_mutex_lock(&lock);
    uint32_t first = sw_extents_take(&extents, pages, sw_max(alignment / page, 1));
    if (first != SW_NO_EXTENT && (first + pages) * page > dumped_bytes) {
        dumped_bytes = sw_round_up((first + pages) * page, 1 << 20);
        madvise(extents.base, dumped_bytes, MADV_DODUMP);
    }
    pthread_mutex_unlock(&lock);
    if (first == SW_NO_EXTENT)
        return sw_fail(
            SW_ERR_NO_MEMORY,
            "the shared heap of %zu MiB has no room for %zu bytes: see SIDEWIRE_HEAP_MIB",
            heap_bytes >> 20, length);
    *address = extents.base + first * page;
    return SW_OK;
}

/* The length of the allocation at `address`, which it can also free. */
static size_t look_up(const void *address, bool give)
{
    if (!sw_heap_exists())
        return 0;
    size_t offset = (uintptr_t)address - (uintptr_t)extents.base;
    if (offset >= heap_bytes || offset % extents.page_size != 0)
        return 0;
    uint32_t first = (uint32_t)(offset / extents.page_size);
    pthread_mutex_lock(&lock);
    size_t pages = extents.at[first].state == SW_EXTENT_USED ? extents.at[first].pages : 0;
    if (pages > 0 && give)
        sw_extents_give(&extents, first);
    pthread_mutex_unlock(&lock);
    return pages * extents.page_size;
}

void sw_heap_free(void *address)
{
    look_up(address, true);
}

size_t sw_heap_size(const void *address)
{
    return look_up(address, false);
}

/* ---- Workers ------------------------------------------------------------------------------- */

sw_status_t sw_heap_attach(sw_heap_slot_t *slot, sw_message_t *request)
{
    uint64_t key;
    sw_status_t status = sw_random(&key, sizeof key);
    if (status != SW_OK)
        return status;
    pthread_mutex_lock(&lock);
    const bool *vacant = memchr(slot_taken, false, SLOTS);
    size_t index = vacant ? (size_t)(vacant - slot_taken) : 0;
    slot_taken[index] = true;
    pthread_mutex_unlock(&lock);
    if (!vacant)
        return sw_fail(SW_ERR_LIMIT, "at most %d workers can map the shared heap", SLOTS);

    slot->length = heap_bytes + index * extents.page_size;
    slot->revoked = sw_shared_revoked(extents.base, slot->length);
    atomic_store(slot->revoked, 0);
    sw_add_number(request, key | SW_KEY_MAPPABLE);
    sw_add_number(request, (uintptr_t)extents.base);
    sw_add_number(request, slot->length);
    sw_add_number(request, 0);
    sw_add_fd(request, own_fd());
    return sw_message_check(request);
}

void sw_heap_detach(sw_heap_slot_t *slot)
{
    if (!slot->revoked)
        return;
    pthread_mutex_lock(&lock);
    slot_taken[(slot->length - heap_bytes) / extents.page_size] = false;
    pthread_mutex_unlock(&lock);
    *slot = (sw_heap_slot_t){0};
}
