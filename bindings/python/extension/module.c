#include "extension.h"

PyTypeObject *worker_type, *command_type, *buffer_type, *block_type;

static PyObject *errors;

PyObject *decode(const char *message)
{
    return PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace");
}

PyObject *raise_status(sw_status_t status, const char *message)
{
    PyObject *error =
        PyObject_CallMethod(errors, "from_status", "sN", sw_status_name(status), decode(message));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

void free_object(void *object)
{
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
    Py_DECREF(type);
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "sidewire._core",
                                     .m_size = -1};
    errors = PyImport_ImportModule("sidewire._errors");
    PyObject *module = errors ? PyModule_Create(&definition) : NULL;
    if (module && add_type(module, &worker_spec, &worker_type) &&
        add_type(module, &command_spec, &command_type) &&
        add_type(module, &buffer_spec, &buffer_type) &&
        add_type(module, &block_spec, &block_type) && add_command_numbers(module) &&
        PyModule_AddStringConstant(module, "VERSION", sw_version()) == 0)
        return module;
    Py_XDECREF(module);
    return NULL;
}
