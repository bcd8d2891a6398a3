#include "base/segment.h"

#include "base/error.h"
#include "base/system.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

sw_status_t sw_segment_create(const char *name, size_t length, sw_segment_t *segment, int *fd)
{
    sw_status_t status;
    *fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || ftruncate(*fd, (off_t)length) != 0 ||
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
    void *data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (data == MAP_FAILED)
        return sw_fail_errno("cannot map %zu bytes of shared memory", length);
    *segment = (sw_segment_t){data, length};
    return SW_OK;
}

void sw_segment_unmap(sw_segment_t *segment)
{
    if (segment->data)
        munmap(segment->data, segment->length);
    *segment = (sw_segment_t){0};
}
