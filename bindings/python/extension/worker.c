/* A worker, and its calls that are not commands. They may block, so they let go of the GIL. */
#include "extension.h"

#include <math.h>
#include <sidewire/collective.h>
#include <sidewire/connect.h>
#include <sys/eventfd.h>

static void destroy(worker_t *worker)
{
    sw_worker_t *dying = worker->worker;
    worker->worker = NULL;
    worker->queue = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    sw_worker_destroy(dying);
    PyEval_RestoreThread(thread);

    /* The caller may be on its way out with an exception, which destructors must not see. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    sw_completion_t canceled = {.status = SW_ERR_CANCELED, .message = "the worker was closed"};
    while (worker->in_flight)
        command_finish(worker->in_flight, &canceled);
    PyDict_Clear(worker->exposed);
    PyErr_Restore(type, value, traceback);
    queue_notify(worker);
}

/* An inline worker is for one thread at a time, together with its queue. */
static PyThreadState *enter(worker_t *worker)
{
    if ((worker->is_inline && !queue_claim(worker)) || !queue_usable(worker))
        return NULL;
    worker->held |= worker->is_inline;
    worker->calls++;
    return PyEval_SaveThread();
}

/* False if it has raised. */
static bool leave(worker_t *worker, PyThreadState *thread, sw_status_t status)
{
    PyEval_RestoreThread(thread);
    worker->held &= !worker->is_inline;
    if (status != SW_OK && !PyErr_Occurred())
        raise_status(status, sw_error());
    queue_notify(worker);
    if (--worker->calls == 0 && worker->closed && !worker->held && !worker->polling)
        destroy(worker);
    return status == SW_OK;
}

/* Runs `call`, which gives a status, or returns NULL from the function. */
#define CALL(worker, call)                                                                         \
    do {                                                                                           \
        PyThreadState *thread = enter(worker);                                                     \
        if (!thread || !leave(worker, thread, call))                                               \
            return NULL;                                                                           \
    } while (0)

static int to_handle(PyObject *number, void *handle)
{
    *(void **)handle = PyLong_AsVoidPtr(number);
    return !PyErr_Occurred();
}

static PyObject *worker_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    sw_worker_options_t options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "IIzzII", &options.placement, &options.link, &options.device,
                          &options.cpus, &options.timeout_ms, &options.max_inflight))
        return NULL;
    worker_t *worker = (worker_t *)PyType_GenericAlloc(type, 0);
    if (!worker)
        return NULL;
    worker->owner = getpid();
    worker->patience = INFINITY;
    worker->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->doorbell < 0)
        PyErr_SetFromErrno(PyExc_OSError);
    else if ((worker->exposed = PyDict_New()))
        worker->ready = PyList_New(0);

    if (worker->ready) {
        sw_worker_info_t info = {.size = sizeof info};
        PyThreadState *thread = PyEval_SaveThread();
        sw_status_t status = sw_worker_create(&options, &worker->worker);
        if (status == SW_OK)
            status = sw_queue_create(worker->worker, NULL, &worker->queue);
        if (status == SW_OK)
            status = sw_worker_query(worker->worker, &info);
        PyEval_RestoreThread(thread);
        worker->is_inline = info.placement == SW_WORKER_INLINE;
        if (status == SW_OK)
            return (PyObject *)worker;
        raise_status(status, sw_error());
    }
    Py_DECREF(worker);
    return NULL;
}

/* Commands in flight refer to their worker, so there are none. */
static void worker_dealloc(worker_t *worker)
{
    sw_worker_destroy(worker->worker);
    if (worker->doorbell >= 0)
        close(worker->doorbell);
    Py_XDECREF(worker->exposed);
    Py_XDECREF(worker->ready);
    free_object(worker);
}

static PyObject *worker_close(worker_t *worker, PyObject *unused)
{
    (void)unused;
    if (worker->owner != getpid())
        Py_RETURN_NONE;
    worker->closed = true;
    if (!queue_stop_polling(worker) ||
        (!(worker->is_inline && worker->calls) && !queue_claim(worker)))
        return NULL;
    queue_drain(worker);
    if (worker->worker && worker->calls == 0)
        destroy(worker);
    return PyBool_FromLong(!worker->worker);
}

/* ---- Domains ------------------------------------------------------------------------------ */

typedef struct {
    PyObject *function;
    size_t ranks;
} gatherer_t;

/* The package's function catches its own exceptions, and returns None for one. */
static int gather(void *context, const void *mine, void *all, size_t length)
{
    const gatherer_t *gatherer = context;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(gatherer->function, "y#", mine, (Py_ssize_t)length);
    bool whole =
        result && PyBytes_Check(result) && (size_t)PyBytes_Size(result) == length * gatherer->ranks;
    if (whole)
        memcpy(all, PyBytes_AsString(result), length * gatherer->ranks);
    Py_XDECREF(result);
    PyErr_Clear();
    PyGILState_Release(state);
    return !whole;
}

/* The package makes no call that uses a domain's all-gather after this one. */
static PyObject *worker_join(worker_t *worker, PyObject *arguments)
{
    gatherer_t gatherer;
    sw_domain_options_t options = {.size = sizeof options, .context = &gatherer};
    if (!PyArg_ParseTuple(arguments, "OII", &gatherer.function, &options.rank, &options.ranks))
        return NULL;
    gatherer.ranks = options.ranks;
    options.allgather = gather;
    sw_domain_t *domain = NULL;
    PyThreadState *thread = enter(worker);
    if (!thread)
        return NULL;
    sw_status_t status =
        sw_domain_join(worker->worker, gatherer.function == Py_None ? NULL : &options, &domain);
    uint32_t rank = sw_domain_rank(domain);
    sw_team_t team = sw_team_all(domain);
    if (!leave(worker, thread, status))
        return NULL;
    return Py_BuildValue("NIIIy#", PyLong_FromVoidPtr(domain), rank, team.ranks, team.first, &team,
                         (Py_ssize_t)sizeof team);
}

static PyObject *worker_leave(worker_t *worker, PyObject *handle)
{
    sw_domain_t *domain;
    if (!to_handle(handle, &domain))
        return NULL;
    CALL(worker, (sw_domain_leave(domain), SW_OK));
    Py_RETURN_NONE;
}

static PyObject *worker_create_team(worker_t *worker, PyObject *arguments)
{
    sw_domain_t *domain;
    const uint32_t *ranks;
    Py_ssize_t bytes;
    uint32_t channel;
    if (!PyArg_ParseTuple(arguments, "O&y#I", to_handle, &domain, &ranks, &bytes, &channel))
        return NULL;
    sw_team_t team;
    CALL(worker,
         sw_team_create(domain, ranks, (uint32_t)((size_t)bytes / sizeof *ranks), channel, &team));
    return PyBytes_FromStringAndSize((const char *)&team, sizeof team);
}

static PyObject *worker_free_team(worker_t *worker, PyObject *arguments)
{
    sw_domain_t *domain;
    const sw_team_t *team;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "O&y#", to_handle, &domain, &team, &bytes))
        return NULL;
    CALL(worker, sw_team_free(domain, *team));
    Py_RETURN_NONE;
}

/* ---- Regions ------------------------------------------------------------------------------ */

static sw_status_t expose(sw_worker_t *worker, const buffer_t *buffer, uint32_t access,
                          sw_region_t **region, sw_region_info_t *info)
{
    sw_region_options_t options = {.size = sizeof options, .access = access};
    sw_region_desc_t desc;
    sw_status_t status =
        sw_region_register(worker, buffer->address, (size_t)buffer->size, &options, region);
    if (status == SW_OK)
        status = sw_region_export(*region, &desc);
    return status == SW_OK ? sw_region_import(&desc, info) : status;
}

static PyObject *worker_register(worker_t *worker, PyObject *arguments)
{
    buffer_t *buffer;
    uint32_t access;
    if (!PyArg_ParseTuple(arguments, "O!I", buffer_type, &buffer, &access))
        return NULL;
    sw_region_t *region = NULL;
    sw_region_info_t info = {.size = sizeof info};
    CALL(worker, expose(worker->worker, buffer, access, &region, &info));
    /* Should this fail, no peer ever learns the key. */
    PyObject *handle = PyLong_FromVoidPtr(region);
    if (handle && PyDict_SetItem(worker->exposed, handle, (PyObject *)buffer) < 0)
        Py_CLEAR(handle);
    return Py_BuildValue("NKK", handle, info.start.key, info.start.offset);
}

/* Only a revocation that succeeds says that no peer touches the memory again. */
static sw_status_t withdraw(sw_region_t *region)
{
    sw_status_t status = sw_region_revoke(region);
    if (status == SW_OK)
        sw_region_destroy(region);
    return status;
}

static PyObject *worker_unregister(worker_t *worker, PyObject *handle)
{
    sw_region_t *region;
    if (!to_handle(handle, &region))
        return NULL;
    /* Another thread may get the same handle as soon as the region is freed. */
    PyObject *buffer = Py_XNewRef(PyDict_GetItem(worker->exposed, handle));
    if (!buffer)
        Py_RETURN_NONE;
    PyThreadState *thread = enter(worker);
    bool withdrawn = thread && leave(worker, thread, withdraw(region));
    if (withdrawn && PyDict_GetItem(worker->exposed, handle) == buffer)
        PyDict_DelItem(worker->exposed, handle);
    Py_DECREF(buffer);
    return withdrawn ? Py_NewRef(Py_None) : NULL;
}

/* ---- Connections -------------------------------------------------------------------------- */

static sw_status_t start_listening(sw_worker_t *worker, const char *address, uint16_t *port,
                                   const sw_connect_options_t *options, sw_listener_t **listener)
{
    sw_status_t status = sw_listener_create(worker, address, *port, options, listener);
    if (status == SW_OK)
        *port = sw_listener_port(*listener);
    return status;
}

static PyObject *worker_listen(worker_t *worker, PyObject *arguments)
{
    const char *address;
    uint16_t port;
    int open;
    sw_connect_options_t options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "zHzp", &address, &port, &options.key_file, &open))
        return NULL;
    options.flags = open ? SW_CONNECT_OPEN : 0;
    sw_listener_t *listener = NULL;
    CALL(worker, start_listening(worker->worker, address, &port, &options, &listener));
    return Py_BuildValue("NH", PyLong_FromVoidPtr(listener), port);
}

static PyObject *worker_stop_listening(worker_t *worker, PyObject *handle)
{
    sw_listener_t *listener;
    if (!to_handle(handle, &listener))
        return NULL;
    CALL(worker, (sw_listener_destroy(listener), SW_OK));
    Py_RETURN_NONE;
}

static PyObject *worker_dial(worker_t *worker, PyObject *arguments)
{
    const char *address;
    uint16_t port;
    sw_connect_options_t options = {.size = sizeof options};
    if (!PyArg_ParseTuple(arguments, "sHzI", &address, &port, &options.key_file, &options.retry_ms))
        return NULL;
    sw_peer_t peer = SW_PEER_NONE;
    CALL(worker, sw_peer_dial(worker->worker, address, port, NULL, 0, &options, &peer));
    return PyLong_FromUnsignedLong(peer);
}

static PyObject *worker_accept(worker_t *worker, PyObject *arguments)
{
    sw_peer_t peer;
    if (!PyArg_ParseTuple(arguments, "I", &peer))
        return NULL;
    CALL(worker, sw_peer_accept(worker->worker, peer, NULL, 0));
    Py_RETURN_NONE;
}

static PyObject *worker_close_peer(worker_t *worker, PyObject *arguments)
{
    sw_peer_t peer;
    if (!PyArg_ParseTuple(arguments, "I", &peer))
        return NULL;
    CALL(worker, sw_peer_close(worker->worker, peer));
    Py_RETURN_NONE;
}

static PyObject *worker_transport(worker_t *worker, PyObject *arguments)
{
    sw_peer_t peer;
    if (!PyArg_ParseTuple(arguments, "I", &peer))
        return NULL;
    sw_peer_info_t info = {.size = sizeof info};
    CALL(worker, sw_peer_query(worker->worker, peer, &info));
    return decode(info.transport);
}

static PyMethodDef methods[] = {
    {"post", (PyCFunction)post, METH_VARARGS, NULL},
    {"prepare", (PyCFunction)prepare, METH_VARARGS, NULL},
    {"collect", (PyCFunction)queue_collect, METH_NOARGS, NULL},
    {"close", (PyCFunction)worker_close, METH_NOARGS, NULL},
    {"join", (PyCFunction)worker_join, METH_VARARGS, NULL},
    {"leave", (PyCFunction)worker_leave, METH_O, NULL},
    {"create_team", (PyCFunction)worker_create_team, METH_VARARGS, NULL},
    {"free_team", (PyCFunction)worker_free_team, METH_VARARGS, NULL},
    {"register", (PyCFunction)worker_register, METH_VARARGS, NULL},
    {"unregister", (PyCFunction)worker_unregister, METH_O, NULL},
    {"listen", (PyCFunction)worker_listen, METH_VARARGS, NULL},
    {"stop_listening", (PyCFunction)worker_stop_listening, METH_O, NULL},
    {"dial", (PyCFunction)worker_dial, METH_VARARGS, NULL},
    {"accept", (PyCFunction)worker_accept, METH_VARARGS, NULL},
    {"close_peer", (PyCFunction)worker_close_peer, METH_VARARGS, NULL},
    {"transport", (PyCFunction)worker_transport, METH_VARARGS, NULL},
    {0}};

static PyMemberDef members[] = {{"closed", T_BOOL, offsetof(worker_t, closed), READONLY, NULL},
                                {"patience", T_DOUBLE, offsetof(worker_t, patience), 0, NULL},
                                {0}};

PyType_Spec worker_spec = {"sidewire._core.Worker", sizeof(worker_t), 0, TYPE_FLAGS,
                           (PyType_Slot[]){{Py_tp_new, worker_new},
                                           {Py_tp_dealloc, worker_dealloc},
                                           {Py_tp_methods, methods},
                                           {Py_tp_members, members},
                                           {0}}};
