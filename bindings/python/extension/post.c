/* worker.post(NUMBER, *words, *owners) posts a command. A word is an integer, or a Buffer or bytes
 * that stands for its address. The command keeps all of its arguments until it completes.
 * worker.prepare() takes the same, and leaves the posting to the command's start(). */
#include "extension.h"

#include <sidewire/collective.h>
#include <sidewire/connect.h>

enum { MAX_WORDS = 10 };

#define POINTER(i) ((void *)(uintptr_t)w[i])
#define PEER ((sw_peer_t)w[0])
#define REMOTE(i) ((sw_remote_t){w[i], w[(i) + 1]})
#define TEAM (*(const sw_team_t *)POINTER(0))
#define LIST(call)                                                                                 \
    call(queue, PEER, POINTER(1), w[2], REMOTE(3), w[5], w[6] ? SW_SIGNAL_ADD : 0, cookie)

/* Each command's name, how many words it takes, and its call. */
#define COMMANDS(X)                                                                                \
    X(SEND, 4, sw_send(queue, PEER, w[1], POINTER(2), w[3], 0, cookie))                            \
    X(RECV, 5, sw_recv(queue, PEER, w[1], w[2], POINTER(3), w[4], 0, cookie))                      \
    X(PUT, 5, sw_put(queue, PEER, REMOTE(1), POINTER(3), w[4], 0, cookie))                         \
    X(PUT_SIGNAL, 9,                                                                               \
      sw_put_signal(queue, PEER, REMOTE(1), POINTER(3), w[4], REMOTE(5), w[7],                     \
                    w[8] ? SW_SIGNAL_ADD : 0, cookie))                                             \
    X(GET, 5, sw_get(queue, PEER, REMOTE(1), POINTER(3), w[4], 0, cookie))                         \
    X(PUT_LIST, 7, LIST(sw_put_list))                                                              \
    X(GET_LIST, 7, LIST(sw_get_list))                                                              \
    X(ATOMIC, 6, sw_atomic(queue, PEER, REMOTE(1), (sw_atomic_op_t)w[3], w[4], w[5], 0, cookie))   \
    X(SIGNAL_WAIT, 3, sw_signal_wait(queue, PEER, POINTER(1), SW_CMP_GE, w[2], 0, cookie))         \
    X(FLUSH, 0, sw_flush(queue, 0, cookie))                                                        \
    X(PEER_WATCH, 1, sw_peer_watch(queue, PEER, 0, cookie))                                        \
    X(PEER_AWAIT, 1, sw_peer_await(queue, PEER, 0, cookie))                                        \
    X(LISTENER_NEXT, 1, sw_listener_next(queue, POINTER(0), 0, cookie))                            \
    X(SHRINK, 3, sw_team_shrink(queue, TEAM, POINTER(1), POINTER(2), 0, cookie))                   \
    X(COLLECTIVE, 10, collective(queue, w, cookie))

static sw_status_t collective(sw_queue_t *queue, const uint64_t *w, uint64_t cookie)
{
    sw_collective_args_t args = {.team = TEAM,
                                 .send = POINTER(2),
                                 .recv = POINTER(3),
                                 .count = w[4],
                                 .type = (sw_type_t)w[5],
                                 .reduction = (sw_reduction_t)w[6],
                                 .root = (uint32_t)w[7],
                                 .reserved = (uint32_t)w[8],
                                 .blocks = POINTER(9)};
    return sw_call(queue, SW_PEER_NONE, SW_PLUGIN_COLLECTIVE, (uint32_t)w[1], &args, sizeof args,
                   NULL, 0, 0, cookie);
}

#define AS_NUMBER(name, words, call) name,
#define AS_ENTRY(name, words, call) {#name, words},
#define AS_CASE(name, words, call)                                                                 \
    case name:                                                                                     \
        return call;

enum { COMMANDS(AS_NUMBER) COMMAND_COUNT };

static const struct {
    const char *name;
    Py_ssize_t words;
} commands[] = {COMMANDS(AS_ENTRY)};

static sw_status_t call(long number, sw_queue_t *queue, const uint64_t *w, uint64_t cookie)
{
    switch (number) {
        COMMANDS(AS_CASE)
    default:
        return SW_ERR_INVALID;
    }
}

bool add_command_numbers(PyObject *module)
{
    for (long number = 0; number < COMMAND_COUNT; number++)
        if (PyModule_AddIntConstant(module, commands[number].name, number) < 0)
            return false;
    return true;
}

static bool read_word(PyObject *object, uint64_t *word)
{
    if (PyLong_CheckExact(object))
        *word = PyLong_AsUnsignedLongLong(object);
    else if (PyObject_TypeCheck(object, buffer_type))
        *word = (uintptr_t)((buffer_t *)object)->address;
    else
        *word = (uintptr_t)PyBytes_AsString(object);
    return (*word != UINT64_MAX && *word != 0) || !PyErr_Occurred();
}

bool is_collective(const command_t *command)
{
    return command->number == COLLECTIVE || command->number == SHRINK;
}

bool submit(command_t *command)
{
    worker_t *worker = command->worker;
    if (command->done || command->started)
        return true;
    uint64_t words[MAX_WORDS] = {0};
    for (Py_ssize_t i = 0; i < commands[command->number].words; i++) {
        PyObject *object = PyTuple_GetItem(command->arguments, i + 1);
        if (!object || !read_word(object, &words[i]))
            return false;
    }
    for (double deadline = 0;;) {
        if (!queue_claim(worker) || !queue_usable(worker))
            return false;
        /* Another thread may have canceled it meanwhile, and let go of its buffers. */
        sw_status_t status =
            command->done ? SW_OK : call(command->number, worker->queue, words, (uintptr_t)command);
        /* A peer may be waiting for it, and the program may compute next. */
        long number = command->number;
        if (status == SW_OK && (number == SEND || number == PUT || number == PUT_SIGNAL))
            sw_queue_submit(worker->queue);
        queue_notify(worker);
        command->started = status == SW_OK;
        if (command->started)
            return true;
        if (status != SW_ERR_AGAIN) {
            raise_status(status, sw_error());
            return false;
        }
        if (deadline == 0)
            deadline = now() + worker->patience;
        if (now() >= deadline) {
            raise_status(SW_ERR_TIMEOUT, "the worker's limit on operations in flight is reached, "
                                         "and none of them completed within the timeout");
            return false;
        }
        if (!queue_progress(worker, deadline) || PyErr_CheckSignals() < 0)
            return false;
    }
}

static PyObject *create(worker_t *worker, PyObject *arguments, bool starts)
{
    PyObject *first = PyTuple_GetItem(arguments, 0);
    long number = first ? PyLong_AsLong(first) : -1;
    if (number < 0 || number >= COMMAND_COUNT)
        return PyErr_Format(PyExc_ValueError, "there is no such command");
    command_t *command = (command_t *)PyType_GenericAlloc(command_type, 0);
    if (!command)
        return NULL;
    command->worker = (worker_t *)Py_NewRef((PyObject *)worker);
    command->arguments = Py_NewRef(arguments);
    command->number = number;
    if (starts ? !submit(command) : !queue_in_owner(worker) || !queue_usable(worker)) {
        Py_DECREF(command);
        return NULL;
    }
    command->next = worker->in_flight;
    command->link = &worker->in_flight;
    if (command->next)
        command->next->link = &command->next;
    worker->in_flight = command;
    return Py_NewRef((PyObject *)command);
}

PyObject *post(worker_t *worker, PyObject *arguments)
{
    return create(worker, arguments, true);
}

PyObject *prepare(worker_t *worker, PyObject *arguments)
{
    return create(worker, arguments, false);
}
