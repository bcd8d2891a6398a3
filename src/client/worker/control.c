/* Requests to a worker: over its socket, or straight to the engine if the program drives it. */
#include "base/system.h"
#include "client/client.h"
#include "memory/shared.h"

#include <sys/socket.h>

/* The socket's end is known a moment before the reason for it. */
static sw_status_t explain_end(sw_worker_t *worker)
{
    for (sw_deadline_t deadline = sw_deadline_ms(worker->config.timeout_ms + 2000ll);
         sw_now() < deadline; sw_nap(200 * SW_US)) {
        sw_status_t status = sw_worker_check(worker);
        if (status != SW_OK)
            return status;
    }
    return sw_fail(SW_ERR_WORKER_LOST, "the worker (pid %d) closed its socket", worker->pid);
}

static sw_status_t exchange(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply)
{
    sw_status_t status = sw_worker_check(worker);
    if (status == SW_OK)
        status = sw_message_check(request);
    if (status != SW_OK)
        return status;
    if (worker->placement->answer) {
        request->cursor = 0;
        sw_message_free(reply);
        worker->placement->answer(worker, request, reply);
        return sw_reply_open(reply);
    }

    /* No deadline here: when the worker dies or falls silent, its socket is shut down. */
    pthread_mutex_lock(&worker->control_lock);
    status = sw_message_send(worker->control, request, SW_NEVER);
    if (status == SW_OK) {
        /* Relaxed: it only hurries a spinning worker, which reads the request from the socket. */
        atomic_fetch_add_explicit(&worker->page->requests, 1, memory_order_relaxed);
        /* Without this answer, what the worker did is unknown and later answers are out of step. */
        if (sw_message_receive(worker->control, reply, SW_NEVER) != SW_OK) {
            shutdown(worker->control, SHUT_RDWR);
            status = SW_ERR_CLOSED;
        }
    }
    pthread_mutex_unlock(&worker->control_lock);
    if (status == SW_ERR_CLOSED)
        return explain_end(worker);
    return status == SW_OK ? sw_reply_open(reply) : status;
}

sw_status_t sw_worker_control(sw_worker_t *worker, sw_message_t *request, sw_message_t *reply)
{
    sw_message_t unwanted = {0};
    sw_status_t status = exchange(worker, request, reply ? reply : &unwanted);
    sw_message_free(&unwanted);
    sw_message_free(request);
    return status;
}

sw_status_t sw_worker_control_retry(sw_worker_t *worker, sw_message_t *request, unsigned timeouts)
{
    uint64_t timeout = worker->config.timeout_ms * SW_MS;
    uint64_t waited = 0;
    uint64_t before = sw_now();
    sw_message_t reply = {0};
    sw_status_t status;
    for (uint64_t nap = 20 * SW_US; (status = exchange(worker, request, &reply)) == SW_ERR_AGAIN;) {
        /* A turn counts for a beat at most, so that a pause of our own is not blamed on others. */
        uint64_t now = sw_now();
        waited += sw_min(now - before, timeout / SW_BEATS);
        before = now;
        if (waited >= timeout * timeouts) {
            status = sw_fail(SW_ERR_TIMEOUT, "timed out: %s", sw_error());
            break;
        }
        if (!worker->placement->advance || !worker->placement->advance(worker)) {
            sw_nap(nap);
            nap = sw_min(2 * nap, SW_MS);
        }
    }
    /* What the request wrote to peers must leave even if the program never polls again. */
    if (worker->engine && status == SW_OK)
        sw_engine_pass(worker->engine);
    sw_message_free(&reply);
    sw_message_free(request);
    return status;
}

void sw_worker_lose(sw_worker_t *worker, sw_status_t status)
{
    /* Before any buffer goes back to the program, peers that mapped it must stop using it. */
    atomic_store(&worker->token, 0);
    pthread_mutex_lock(&worker->owned_lock);
    sw_list_each (owned, &worker->owned, sw_owned_t, node)
        if (owned->revoked)
            atomic_store(owned->revoked, SW_REVOKED_BY_LOSS);
    pthread_mutex_unlock(&worker->owned_lock);

    sw_failure_keep(&worker->failure, status);
    memcpy(worker->page->stats.last_error, worker->failure.text, SW_ERROR_MAX);
    worker->page->stats.lost = status;
    /* Pairs with sw_worker_check(): the text is whole before anyone looks for it. */
    atomic_store_explicit(&worker->status, status, memory_order_release);
    shutdown(worker->control, SHUT_RDWR);
    pthread_mutex_lock(&worker->owned_lock);
    sw_list_each (owned, &worker->owned, sw_owned_t, node) {
        if (owned->event >= 0)
            sw_event_raise(owned->event);
        if (owned->lose)
            owned->lose(owned, status);
    }
    pthread_mutex_unlock(&worker->owned_lock);
}

sw_status_t sw_engine_request(sw_worker_t *worker, const sw_worker_options_t *options,
                              sw_message_t *request)
{
    cpu_set_t cpus;
    cpu_set_t programs;
    sw_status_t status = sw_cpus_parse(worker->cpus, &cpus);
    if (status == SW_OK)
        status = sw_event_create(&worker->wake_event);
    if (status == SW_OK)
        status = sw_segment_create(SW_STATS_FILE, sizeof(sw_page_t), &worker->page_memory,
                                   &worker->page_file);
    if (status != SW_OK)
        return status;
    worker->page = worker->page_memory.data;
    sched_getaffinity(0, sizeof programs, &programs);
    CPU_OR(&cpus, &cpus, &programs);
    for (uint32_t cpu = 0, count = 0; cpu < CPU_SETSIZE && CPU_COUNT(&programs) <= 2; cpu++)
        if (CPU_ISSET(cpu, &programs))
            worker->config.binding.cpus[count++] = cpu + 1;

    sw_add_number(request, SW_PROTOCOL_VERSION);
    sw_add_bytes(request, &worker->config, sizeof worker->config);
    sw_add_bytes(request, &cpus, sizeof cpus);
    sw_add_strings(request, options->plugins);
    sw_add_fd(request, worker->page_file);
    sw_add_fd(request, worker->wake_event);
    return sw_message_check(request);
}
