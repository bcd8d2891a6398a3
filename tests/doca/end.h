/* One end of an RDMA test: a context with every kind of task, and memory that peers may name. */
#ifndef TESTS_DOCA_END_H
#define TESTS_DOCA_END_H

#include "kit.h"

enum { END_BYTES = 1 << 20, END_POOL = 64 };

typedef struct {
    struct doca_dev *dev;
    struct doca_pe *pe;
    struct doca_rdma *rdma;
    struct doca_ctx *ctx;
    struct doca_rdma_connection *connection;
    uint8_t *bytes;
    struct doca_mmap *map, *theirs;
    struct doca_buf_inventory *inventory;
    struct doca_buf *buffers[256];
    size_t buffer_count;
    struct doca_task *reported;
    bool disconnects; /* in each task's callback */
} end_t;

/* The context is left idle, so that the test can set more. */
void end_open(end_t *end, uint32_t permissions);
void end_close(end_t *end);

/* Connects two running ends of this process, and gives each the other's map. */
void ends_pair(end_t *a, end_t *b);

/* A buffer on the end's own map or the peer's, released with the end. */
struct doca_buf *window(end_t *end, struct doca_mmap *map, size_t at, size_t length,
                        size_t data_length);
size_t data_length(const struct doca_buf *buf);

/* The status of the next task to be reported, which is then freed but stays in `reported`. */
doca_error_t next_report(end_t *end);

/* Allocates a task from its fields and submits it. */
#define SUBMIT(end, kind, ...)                                                                     \
    ({                                                                                             \
        struct doca_rdma_task_##kind *task_;                                                       \
        OK(doca_rdma_task_##kind##_allocate_init((end)->rdma, __VA_ARGS__, no_data, &task_));      \
        OK(doca_task_submit(doca_rdma_task_##kind##_as_task(task_)));                              \
        task_;                                                                                     \
    })

#endif
