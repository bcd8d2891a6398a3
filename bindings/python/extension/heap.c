/* HeapBlock(size): writable bytes in the shared heap, freed with the last array that views them. */
#include "extension.h"

#include <sidewire/heap.h>

typedef struct {
    PyObject head;
    void *address;
    Py_ssize_t size;
} block_t;

static PyObject *block_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(arguments, "n", &size))
        return NULL;
    block_t *block = (block_t *)PyType_GenericAlloc(type, 0);
    if (!block)
        return NULL;
    block->size = size;
    sw_status_t status = sw_heap_alloc(size ? (size_t)size : 1, 0, &block->address);
    if (status == SW_OK)
        return (PyObject *)block;
    raise_status(status, sw_error());
    Py_DECREF(block);
    return NULL;
}

static int block_get_buffer(block_t *block, Py_buffer *view, int flags)
{
    return PyBuffer_FillInfo(view, (PyObject *)block, block->address, block->size, 0, flags);
}

static void block_dealloc(block_t *block)
{
    sw_heap_free(block->address);
    free_object(block);
}

PyType_Spec block_spec = {"sidewire._core.HeapBlock", sizeof(block_t), 0, TYPE_FLAGS,
                          (PyType_Slot[]){{Py_tp_new, block_new},
                                          {Py_tp_dealloc, block_dealloc},
                                          {Py_bf_getbuffer, block_get_buffer},
                                          {0}}};
