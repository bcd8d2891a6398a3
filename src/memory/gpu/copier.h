/* Copies between a GPU and a pinned buffer, or within the GPU, while the worker goes on. The worker
 * starts them itself, or for memory that only the program can reach it asks the program's thread
 * (proxy.c). Jobs out of the GPU run in the order started, and so do all the others. */
#ifndef SW_MEMORY_GPU_COPIER_H
#define SW_MEMORY_GPU_COPIER_H

#include "base/segment.h"
#include "memory/gpu/gpu.h"

typedef enum { SW_COPY_IN, SW_COPY_OUT, SW_COPY_ACROSS } sw_copy_way_t;

/* An end that lies in the buffer is an offset into it. */
typedef struct {
    uint64_t to, from, length;
} sw_gpu_copy_t;

/* Data that goes in is followed by this many spare bytes, and is spoiled, unless it is long. */
enum { SW_COPY_SPARE = 16, SW_COPY_LONG = 64 * 1024 };

typedef struct {
    uint64_t way;         /* sw_copy_way_t */
    uint64_t list, count; /* where in the buffer they lie, until the job is over */
    uint64_t ordered;     /* otherwise they take effect in any order */
} sw_copy_job_t;

/* What the copiers of one worker share. */
typedef struct {
    bool own_process; /* none of the program's kernels and streams is in its CUDA context */
    const int *program_socket;
    /* Optional: called when a job is overdue, since the program's streams may be in its way. */
    void (*stalled)(void *context);
    void *context;
    uint64_t patience_ns;
} sw_copier_home_t;

/* Which GPU, and who starts the copies: with no `gpu`, the program. */
typedef struct {
    const sw_copier_home_t *home;
    sw_gpu_t *gpu;
    char pci[24];
} sw_copier_site_t;

enum { SW_COPIER_EVENTS = 8 };

typedef struct {
    void *stream;
    uint64_t started, finished; /* tickets */
    void *events[SW_COPIER_EVENTS];
    uint64_t failures; /* the program's count, as last reported */
} sw_copy_lane_t;

/* All zeros is a closed one. */
typedef struct {
    sw_copier_site_t site;
    uint8_t *buffer;
    size_t length;
    sw_segment_t memory; /* which holds the buffer */
    bool pinned;
    uint64_t scratch;        /* inside the program, a few bytes of GPU memory that nobody reads */
    sw_copy_lane_t lanes[2]; /* by whether they lead out */
} sw_copier_t;

/* Close it even if this fails. `length` is a multiple of 8, and `file` is -1 or holds the buffer.
 */
sw_status_t sw_copier_open(sw_copier_t *copier, const sw_copier_site_t *site, size_t length,
                           int file);
void sw_copier_close(sw_copier_t *copier);

/* Gives a ticket even if it fails, since a part may have started. */
sw_status_t sw_copier_start(sw_copier_t *copier, sw_copy_job_t job, uint64_t *ticket);

/* For that job and those before it. Polling gives SW_ERR_AGAIN until they are over. */
sw_status_t sw_copier_poll(sw_copier_t *copier, sw_copy_way_t way, uint64_t ticket);
sw_status_t sw_copier_wait(sw_copier_t *copier, sw_copy_way_t way, uint64_t ticket);

/* enqueue.c: puts a job on one of this process's streams. */
sw_status_t sw_copies_enqueue(const sw_copier_t *copier, void *stream, sw_copy_job_t job);

#endif
