/* Shared memory: a memfd whose size is sealed, so that no sharer can make another's access fault,
 * and which goes away with its last user. */
#ifndef SW_BASE_SEGMENT_H
#define SW_BASE_SEGMENT_H

#include <sidewire/sidewire.h>

typedef struct {
    void *data; /* NULL when there is none */
    size_t length;
} sw_segment_t;

size_t sw_page_size(void);

/* Fails unless every page of the range is mapped in this process. */
sw_status_t sw_memory_mapped(const void *address, size_t length);

/* The caller passes `*fd` on and closes it. `name` shows in /proc/PID/maps. */
sw_status_t sw_segment_create(const char *name, size_t length, sw_segment_t *segment, int *fd);

/* Refuses a file that is shorter than `length` or could shrink. Leaves `fd` open. */
sw_status_t sw_segment_map(int fd, size_t length, sw_segment_t *segment);

void sw_segment_unmap(sw_segment_t *segment);

#endif
