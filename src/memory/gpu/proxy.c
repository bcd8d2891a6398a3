#include "memory/gpu/proxy.h"

#include "base/error.h"
#include "base/socket.h"
#include "base/system.h"
#include "base/util.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The program's answers for one lane. */
typedef struct {
    _Atomic uint64_t finished, failures;
    char reason[SW_ERROR_MAX];
} answers_t;

static size_t file_bytes(size_t length)
{
    return length + 2 * sizeof(answers_t);
}

/* ---- The worker --------------------------------------------------------------------------- */

static sw_status_t fail_ended(void)
{
    return sw_fail(SW_ERR_PEER_LOST, "its program has ended");
}

static sw_status_t ask(sw_copier_t *copier, sw_copy_job_t job, uint64_t ticket, int file)
{
    sw_proxy_request_t request = {SW_STAGE_GPU, (uintptr_t)copier, ticket, job, copier->length, ""};
    memcpy(request.pci, copier->site.pci, sizeof request.pci);
    if (sw_packet_send(*copier->site.home->program_socket, &request, sizeof request, &file,
                       file >= 0, SW_NEVER) == SW_OK)
        return SW_OK;
    copier->lanes[job.way == SW_COPY_OUT].finished = ticket;
    return sw_fail(SW_ERR_SYSTEM, "cannot ask the program to copy GPU memory: %s", sw_error());
}

sw_status_t sw_proxy_open(sw_copier_t *copier)
{
    int file;
    sw_status_t status =
        sw_segment_create("sidewire-gpu-stage", file_bytes(copier->length), &copier->memory, &file);
    if (status != SW_OK)
        return status;
    copier->buffer = copier->memory.data;
    uint64_t ticket = ++copier->lanes[SW_COPY_IN].started;
    status = ask(copier, (sw_copy_job_t){.way = SW_COPY_IN}, ticket, file);
    sw_close(&file);
    return status == SW_OK ? sw_copier_wait(copier, SW_COPY_IN, ticket) : status;
}

sw_status_t sw_proxy_start(sw_copier_t *copier, sw_copy_job_t job, uint64_t ticket)
{
    return ask(copier, job, ticket, -1);
}

sw_status_t sw_proxy_poll(sw_copier_t *copier, bool out, uint64_t ticket)
{
    answers_t *answers = (answers_t *)(copier->buffer + copier->length) + out;
    /* Pairs with sw_proxy_serve(): the data is there, and a failure has been counted. */
    if (atomic_load_explicit(&answers->finished, memory_order_acquire) < ticket)
        return sw_fd_wait(*copier->site.home->program_socket, POLLRDHUP, 0) ? fail_ended()
                                                                            : SW_ERR_AGAIN;
    uint64_t failures = answers->failures;
    if (failures == copier->lanes[out].failures)
        return SW_OK;
    /* It may be a later job's, so it stands until the last is over. */
    if (ticket == copier->lanes[out].started)
        copier->lanes[out].failures = failures;
    return sw_fail(SW_ERR_SYSTEM, "in the program: %.*s", SW_ERROR_MAX - 1, answers->reason);
}

/* ---- The program -------------------------------------------------------------------------- */

typedef struct served {
    struct served *next;
    uint64_t name;
    sw_copier_t copier;
    sw_segment_t file; /* mapped once more, so that a copier that did not open can say why */
} served_t;

static _Thread_local served_t *all_served; /* each worker has a thread of its own */

static sw_status_t open_copier(served_t *served, const sw_proxy_request_t *request, int file)
{
    static const sw_copier_home_t home = {0};
    sw_copier_site_t site = {.home = &home};
    memcpy(site.pci, request->pci, sizeof site.pci - 1);
    sw_status_t status = sw_gpu_open(site.pci, &site.gpu);
    return status == SW_OK ? sw_copier_open(&served->copier, &site, request->length, file) : status;
}

static sw_status_t run(sw_copier_t *copier, sw_copy_job_t job)
{
    uint64_t ticket;
    sw_status_t status = sw_copier_start(copier, job, &ticket);
    sw_status_t finished = sw_copier_wait(copier, (sw_copy_way_t)job.way, ticket);
    return status != SW_OK ? status : finished;
}

sw_status_t sw_proxy_serve(const sw_proxy_request_t *request, int file)
{
    served_t *served = file >= 0 ? calloc(1, sizeof *served) : all_served;
    sw_status_t status = SW_OK;
    if (file >= 0 && served) {
        *served = (served_t){.next = all_served, .name = request->copier};
        all_served = served;
        if (sw_segment_map(file, file_bytes(request->length), &served->file) == SW_OK)
            status = open_copier(served, request, file);
    }
    while (served && served->name != request->copier)
        served = served->next;
    if (served && served->file.data && file < 0)
        status = run(&served->copier, request->job);
    sw_close(&file);
    if (!served || !served->file.data)
        return sw_fail_memory();

    answers_t *answers = (answers_t *)((uint8_t *)served->file.data + request->length) +
                         (request->job.way == SW_COPY_OUT);
    if (status != SW_OK) {
        strncpy(answers->reason, sw_error(), sizeof answers->reason - 1);
        answers->failures++;
    }
    atomic_store_explicit(&answers->finished, request->ticket, memory_order_release);
    return SW_OK;
}

void sw_proxy_end(void)
{
    for (served_t *served; (served = all_served); free(served)) {
        all_served = served->next;
        sw_copier_close(&served->copier);
        sw_segment_unmap(&served->file);
    }
}
