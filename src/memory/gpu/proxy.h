/* A copier for GPU memory that CUDA shares with no other process. The worker process and its
 * program both map the buffer. The worker sends each job over the stage socket, and the program's
 * thread runs it and counts it in the buffer's last bytes. */
#ifndef SW_MEMORY_GPU_PROXY_H
#define SW_MEMORY_GPU_PROXY_H

#include "memory/gpu/copier.h"

/* The first word of whatever comes over the stage socket. */
enum { SW_STAGE_READ, SW_STAGE_WRITE, SW_STAGE_GPU };

typedef struct {
    uint64_t kind;
    uint64_t copier; /* the worker's name for it */
    uint64_t ticket;
    sw_copy_job_t job;
    uint64_t length; /* these two, and the buffer's file, come with the first */
    char pci[24];
} sw_proxy_request_t;

/* The worker's side, as the sw_copier_ calls. */
sw_status_t sw_proxy_open(sw_copier_t *copier);
sw_status_t sw_proxy_start(sw_copier_t *copier, sw_copy_job_t job, uint64_t ticket);
sw_status_t sw_proxy_poll(sw_copier_t *copier, bool out, uint64_t ticket);

/* The program's side. It takes `file` over. A failure means that the worker can get no answer. */
sw_status_t sw_proxy_serve(const sw_proxy_request_t *request, int file);

/* Frees what this thread has kept for its worker. */
void sw_proxy_end(void);

#endif
