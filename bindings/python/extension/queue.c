/* One queue for all threads. A thread that waits takes the queue and completes everybody's
 * commands, so a lone thread pays for no lock and no hand-over. A thread that posts wakes it and
 * goes first. */
#include "extension.h"

#include <limits.h>
#include <linux/futex.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <time.h>

/* Python runs signal handlers only when asked to, so no wait here is longer. */
enum { SLICE_MS = 100 };

double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

bool queue_usable(const worker_t *worker)
{
    if (worker->closed)
        raise_status(SW_ERR_INVALID, "the worker is closed");
    return !worker->closed;
}

bool queue_in_owner(const worker_t *worker)
{
    if (worker->owner == getpid())
        return true;
    raise_status(SW_ERR_FORKED, "the worker belongs to the parent process");
    return false;
}

static bool await_turn(worker_t *worker, int timeout_ms)
{
    if (!queue_in_owner(worker))
        return false;
    struct timespec timeout = {0, timeout_ms * 1000000L};
    uint32_t turn = worker->turn;
    worker->sleepers++;
    PyThreadState *thread = PyEval_SaveThread();
    syscall(SYS_futex, &worker->turn, FUTEX_WAIT_PRIVATE, turn, &timeout, NULL, 0);
    PyEval_RestoreThread(thread);
    worker->sleepers--;
    return true;
}

static void pass_turn(worker_t *worker)
{
    if (worker->sleepers == 0)
        return;
    worker->turn++;
    syscall(SYS_futex, &worker->turn, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void queue_notify(worker_t *worker)
{
    pass_turn(worker);
    /* Using the queue has disarmed its descriptor. */
    if (worker->collecting && (worker->watched || worker->closed || PyList_Size(worker->ready)))
        eventfd_write(worker->doorbell, 1);
}

bool queue_claim(worker_t *worker)
{
    while (worker->held) {
        worker->wanted++;
        sw_queue_wake(worker->queue);
        bool woken = await_turn(worker, SLICE_MS);
        worker->wanted--;
        if (!woken || PyErr_CheckSignals() < 0)
            return false;
    }
    return true;
}

static void deliver(const sw_completion_t *completion)
{
    command_finish((command_t *)(uintptr_t)completion->cookie, completion);
}

bool queue_progress(worker_t *worker, double deadline)
{
    int timeout_ms = SLICE_MS;
    if (isfinite(deadline))
        timeout_ms = (int)fmax(0, fmin(SLICE_MS, ceil((deadline - now()) * 1000)));
    if (worker->held || worker->wanted || worker->closed)
        return await_turn(worker, timeout_ms);

    worker->held = true;
    sw_completion_t completion;
    PyThreadState *thread = PyEval_SaveThread();
    sw_status_t status = sw_wait(worker->queue, timeout_ms, &completion);
    PyEval_RestoreThread(thread);
    worker->held = false;
    if (status == SW_OK)
        deliver(&completion);
    else if (status != SW_ERR_AGAIN && status != SW_ERR_TIMEOUT)
        raise_status(status, sw_error());
    queue_notify(worker);
    return status == SW_OK || !PyErr_Occurred();
}

void queue_drain(worker_t *worker)
{
    /* Letting go of a buffer may run any Python code, so the queue is checked each time. */
    sw_completion_t completion;
    while (!worker->held && worker->queue && sw_poll(worker->queue, &completion) == SW_OK)
        deliver(&completion);
    queue_notify(worker);
}

bool queue_stop_polling(worker_t *worker)
{
    while (worker->polling) {
        eventfd_write(worker->doorbell, 1);
        if (!await_turn(worker, SLICE_MS))
            return false;
    }
    return true;
}

/* Sleeps rather than spins: the program is computing, and the worker needs no help. */
static void sleep_on_queue(worker_t *worker)
{
    struct pollfd fds[] = {{.fd = worker->doorbell, .events = POLLIN},
                           {.fd = -1, .events = POLLIN}};
    int timeout_ms = worker->watched || worker->closed ? SLICE_MS : -1;
    if (worker->watched && !worker->held && !worker->closed) {
        fds[1].fd = sw_queue_fd(worker->queue);
        if (sw_queue_arm(worker->queue) != SW_OK)
            timeout_ms = 0;
    }
    worker->collecting = true;
    worker->polling = fds[1].fd >= 0;
    PyThreadState *thread = PyEval_SaveThread();
    eventfd_t rings;
    if (poll(fds, 2, timeout_ms) > 0 && fds[0].revents)
        eventfd_read(worker->doorbell, &rings);
    PyEval_RestoreThread(thread);
    worker->collecting = worker->polling = false;
    if (worker->closed)
        pass_turn(worker);
}

PyObject *queue_collect(worker_t *worker, PyObject *unused)
{
    (void)unused;
    if (!worker->worker && !worker->in_flight && PyList_Size(worker->ready) == 0)
        Py_RETURN_NONE;
    if (PyList_Size(worker->ready) == 0)
        sleep_on_queue(worker);
    if (worker->watched && !worker->closed)
        queue_drain(worker);
    PyObject *empty = PyList_New(0);
    if (!empty)
        return NULL;
    PyObject *ready = worker->ready;
    worker->ready = empty;
    return ready;
}
