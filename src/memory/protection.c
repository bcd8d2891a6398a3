#include "memory/protection.h"

#include "base/segment.h"
#include "base/util.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

/* Up to here, faulting the pages in is cheaper than reading the list of mappings. */
enum { FEW_PAGES = 1 << 20 };

bool sw_memory_permits(uint64_t address, uint64_t length, bool writes)
{
    uint64_t end = address + length;
    uint64_t at = address - address % sw_page_size();
    if (length <= FEW_PAGES && madvise((void *)(uintptr_t)at, end - at,
                                       writes ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0)
        return true;

    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return true;
    char *line = NULL;
    size_t room = 0;
    bool readable = true;
    while (at < end && (readable = getline(&line, &room, maps) > 0)) {
        char *rest; /* of "LOW-HIGH rwxp ..." */
        uint64_t low = strtoull(line, &rest, 16);
        uint64_t high = strtoull(rest + 1, &rest, 16);
        if (high <= at)
            continue;
        if (low > at || rest[1 + writes] == '-')
            break;
        at = high;
    }
    bool unknown = !readable && !feof(maps);
    free(line);
    fclose(maps);
    return at >= end || unknown;
}
