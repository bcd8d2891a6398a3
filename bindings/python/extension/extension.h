/* sidewire._core: what the Python package cannot do safely or quickly in Python. It shares one
 * queue among threads, and keeps a command's buffers alive until its completion. It trusts the
 * addresses that the package gives it. The GIL guards every field here. */
#ifndef SW_PYTHON_EXTENSION_H
#define SW_PYTHON_EXTENSION_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <sidewire/sidewire.h>
#include <string.h>
#include <structmember.h>
#include <unistd.h>

typedef struct command command_t;

typedef struct {
    PyObject head;
    sw_worker_t *worker; /* NULL once destroyed */
    sw_queue_t *queue;
    pid_t owner;
    bool is_inline;
    bool closed;
    unsigned calls; /* on the worker, without the GIL: the last one destroys it if it is closed */
    PyObject *exposed; /* each region's buffer, by the region's handle */

    bool held;         /* a thread has the queue, and has let go of the GIL */
    unsigned wanted;   /* threads that need the queue briefly, and go before those that only wait */
    unsigned sleepers; /* on `turn` */
    uint32_t turn;     /* a futex, which changes whenever a sleeper may be able to go on */

    double patience; /* the seconds for which a post waits for room in the queue */
    command_t *in_flight;
    unsigned watched; /* commands in flight that have a callback */
    PyObject *ready;  /* the callbacks of completed commands */
    int doorbell;     /* wakes the thread that runs them */
    bool collecting;  /* that thread sleeps on the doorbell */
    bool polling;     /* and on the queue's descriptor */
} worker_t;

struct command {
    PyObject head;
    worker_t *worker;
    command_t *next, **link; /* in the worker's list, which owns a reference */
    PyObject *arguments;     /* among them the owners of its buffers */
    PyObject *callback;
    PyObject *message; /* of its failure, or else the exception that kept it from starting */
    long number;
    bool started, done, succeeded;
    bool unwanted; /* the program has asked to cancel it */
    sw_completion_t completion;
};

typedef struct {
    PyObject head;
    void *address;
    Py_ssize_t size, item_size;
    bool read_only;
    PyObject *format; /* as the struct module writes it */
    Py_buffer view;
    PyObject *capsule;
} buffer_t;

extern PyTypeObject *worker_type, *command_type, *buffer_type, *block_type;
extern PyType_Spec worker_spec, command_spec, buffer_spec, block_spec;

#define TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)

/* ---- module.c ---- */

/* Raises the package's exception for a status, and returns NULL. */
PyObject *raise_status(sw_status_t status, const char *message);
PyObject *decode(const char *message);
void free_object(void *object);

/* ---- queue.c: those that return bool have raised if it is false ---- */

/* Monotonic seconds. */
double now(void);
bool queue_usable(const worker_t *worker);
/* A forked child must not wait for a thread that only its parent has. */
bool queue_in_owner(const worker_t *worker);
/* Returns with the queue free. It stays so until the caller lets go of the GIL or runs Python. */
bool queue_claim(worker_t *worker);
/* Follows every use of the queue: wakes the threads that depend on it. */
void queue_notify(worker_t *worker);
/* Waits a short while, for a completion or for the thread that has the queue. */
bool queue_progress(worker_t *worker, double deadline);
void queue_drain(worker_t *worker);
/* Returns once the thread that runs callbacks has left the queue's descriptor. */
bool queue_stop_polling(worker_t *worker);
PyObject *queue_collect(worker_t *worker, PyObject *unused);

/* ---- command.c ---- */

void command_finish(command_t *command, const sw_completion_t *completion);

/* ---- post.c ---- */

PyObject *post(worker_t *worker, PyObject *arguments);
PyObject *prepare(worker_t *worker, PyObject *arguments);
/* Posts a prepared command, unless it is done. False if it has raised. */
bool submit(command_t *command);
bool is_collective(const command_t *command);
bool add_command_numbers(PyObject *module);

#endif
