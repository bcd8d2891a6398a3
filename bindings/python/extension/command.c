/* A posted command. Its worker keeps it, and so its buffers, whatever the program drops. */
#include "extension.h"

#include <math.h>

void command_finish(command_t *command, const sw_completion_t *completion)
{
    worker_t *worker = command->worker;
    *command->link = command->next;
    if (command->next)
        command->next->link = command->link;
    command->completion = *completion;
    command->done = true;
    command->succeeded = completion->status == SW_OK;
    if (!command->succeeded && !command->message &&
        !(command->message = decode(completion->message)))
        PyErr_Clear();
    if (command->callback) {
        worker->watched--;
        if (PyList_Append(worker->ready, command->callback) < 0)
            PyErr_WriteUnraisable(command->callback);
        Py_CLEAR(command->callback);
    }
    Py_CLEAR(command->arguments);
    Py_DECREF(command);
}

static PyObject *command_wait(command_t *command, PyObject *timeout)
{
    double deadline = INFINITY;
    if (timeout != Py_None) {
        double seconds = PyFloat_AsDouble(timeout);
        if (PyErr_Occurred())
            return NULL;
        if (isnan(seconds))
            return raise_status(SW_ERR_INVALID, "the timeout is not a number");
        deadline = now() + seconds;
    }
    while (!command->done) {
        if (!queue_progress(command->worker, deadline))
            return NULL;
        if (command->done)
            break;
        if (PyErr_CheckSignals() < 0)
            return NULL;
        if (now() >= deadline) {
            /* Its completion may lie behind those of other commands. */
            queue_drain(command->worker);
            break;
        }
    }
    return PyBool_FromLong(command->done);
}

static PyObject *command_check(command_t *command, PyObject *unused)
{
    (void)unused;
    if (command->completion.status == SW_OK)
        Py_RETURN_NONE;
    if (command->message && PyExceptionInstance_Check(command->message)) {
        PyErr_SetObject((PyObject *)Py_TYPE(command->message), command->message);
        return NULL;
    }
    const char *message = command->message ? PyUnicode_AsUTF8AndSize(command->message, NULL) : "";
    return message ? raise_status(command->completion.status, message) : NULL;
}

/* A collective must start all the same: it counts in its team's order, and the others wait. */
static void withdraw(command_t *command)
{
    if (!is_collective(command))
        command_finish(command, &(sw_completion_t){.status = SW_ERR_CANCELED,
                                                   .message = "the command was canceled"});
}

static PyObject *command_cancel(command_t *command, PyObject *unused)
{
    (void)unused;
    worker_t *worker = command->worker;
    command->unwanted = true;
    while (!command->done && !worker->closed) {
        if (!queue_claim(worker))
            return NULL;
        sw_status_t status = SW_OK;
        if (!command->done && !command->started)
            withdraw(command);
        else if (!command->done && !worker->closed)
            status = sw_cancel(worker->queue, (uintptr_t)command);
        queue_notify(worker);
        if (status != SW_ERR_AGAIN)
            break;
        if (!queue_progress(worker, now() + 1e-3) || PyErr_CheckSignals() < 0)
            return NULL;
    }
    Py_RETURN_NONE;
}

static PyObject *command_start(command_t *command, PyObject *unused)
{
    if (!submit(command))
        return NULL;
    return command->unwanted ? command_cancel(command, unused) : Py_NewRef(Py_None);
}

static PyObject *command_fail(command_t *command, PyObject *exception)
{
    /* This wakes a thread that waits for it. */
    if (!queue_claim(command->worker))
        return NULL;
    if (!command->done && !command->started) {
        command->message = Py_NewRef(exception);
        command_finish(command, &(sw_completion_t){.status = SW_ERR_SYSTEM});
    }
    queue_notify(command->worker);
    Py_RETURN_NONE;
}

static PyObject *command_watch(command_t *command, PyObject *callback)
{
    worker_t *worker = command->worker;
    if (command->done)
        Py_RETURN_FALSE;
    if (command->callback)
        return raise_status(SW_ERR_EXISTS, "the command has a callback already");
    command->callback = Py_NewRef(callback);
    worker->watched++;
    queue_notify(worker);
    Py_RETURN_TRUE;
}

static void command_dealloc(command_t *command)
{
    Py_XDECREF(command->arguments);
    Py_XDECREF(command->message);
    Py_XDECREF((PyObject *)command->worker);
    free_object(command);
}

static PyMethodDef methods[] = {{"wait", (PyCFunction)command_wait, METH_O, NULL},
                                {"check", (PyCFunction)command_check, METH_NOARGS, NULL},
                                {"cancel", (PyCFunction)command_cancel, METH_NOARGS, NULL},
                                {"start", (PyCFunction)command_start, METH_NOARGS, NULL},
                                {"fail", (PyCFunction)command_fail, METH_O, NULL},
                                {"watch", (PyCFunction)command_watch, METH_O, NULL},
                                {0}};

static PyMemberDef members[] = {
    {"done", T_BOOL, offsetof(command_t, done), READONLY, NULL},
    {"succeeded", T_BOOL, offsetof(command_t, succeeded), READONLY, NULL},
    {"unwanted", T_BOOL, offsetof(command_t, unwanted), READONLY, NULL},
    {"peer", T_UINT, offsetof(command_t, completion.peer), READONLY, NULL},
    {"length", T_ULONGLONG, offsetof(command_t, completion.length), READONLY, NULL},
    {"tag", T_ULONGLONG, offsetof(command_t, completion.tag), READONLY, NULL},
    {"value", T_ULONGLONG, offsetof(command_t, completion.value), READONLY, NULL},
    {0}};

PyType_Spec command_spec = {
    "sidewire._core.Command", sizeof(command_t), 0, TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){
        {Py_tp_dealloc, command_dealloc}, {Py_tp_methods, methods}, {Py_tp_members, members}, {0}}};
