/* Buffer(object, writable) pins an object's memory, through the buffer protocol or a DLPack
 * capsule, and says where it is and what it holds. */
#include "extension.h"

/* DLPack's structs, which its specification fixes. */
typedef struct {
    char *data;
    int32_t device_type, device_id;
    int32_t dimensions;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor_t;

typedef struct {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
    dl_tensor_t tensor;
} dl_versioned_t;

enum { DL_READ_ONLY = 1 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_COMPLEX };

static bool refuse(const char *why)
{
    raise_status(SW_ERR_INVALID, why);
    return false;
}

static const char scattered[] = "the buffer is not C-contiguous, and Sidewire does not copy it";

static const char *format_of(const dl_tensor_t *tensor)
{
    static const struct {
        uint8_t code, bits;
        const char *format;
    } formats[] = {{DL_INT, 8, "b"},       {DL_INT, 16, "h"},      {DL_INT, 32, "i"},
                   {DL_INT, 64, "q"},      {DL_UINT, 8, "B"},      {DL_UINT, 16, "H"},
                   {DL_UINT, 32, "I"},     {DL_UINT, 64, "Q"},     {DL_FLOAT, 16, "e"},
                   {DL_FLOAT, 32, "f"},    {DL_FLOAT, 64, "d"},    {DL_BFLOAT, 16, "[bfloat16]"},
                   {DL_COMPLEX, 64, "Zf"}, {DL_COMPLEX, 128, "Zd"}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats && tensor->lanes == 1; i++)
        if (formats[i].code == tensor->code && formats[i].bits == tensor->bits)
            return formats[i].format;
    return "unknown";
}

/* The capsule is kept unconsumed, so its own destructor returns the tensor to its producer. */
static bool pin_capsule(buffer_t *buffer, PyObject *capsule, const char **format)
{
    const dl_tensor_t *tensor;
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        const dl_versioned_t *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        if (versioned->major != 1)
            return refuse("the object uses a DLPack later than version 1");
        buffer->read_only = (versioned->flags & DL_READ_ONLY) != 0;
        tensor = &versioned->tensor;
    } else if (!(tensor = PyCapsule_GetPointer(capsule, "dltensor"))) {
        return false;
    }
    if (tensor->bits * tensor->lanes % 8 != 0)
        return refuse("the buffer's elements are not whole bytes");

    int64_t count = 1;
    bool contiguous = true;
    for (int32_t i = tensor->dimensions; i-- > 0; count *= tensor->shape[i])
        contiguous &= !tensor->strides || tensor->shape[i] == 1 || tensor->strides[i] == count;
    if (!contiguous && count > 0)
        return refuse(scattered);
    buffer->capsule = Py_NewRef(capsule);
    buffer->address = tensor->data ? tensor->data + tensor->byte_offset : NULL;
    buffer->item_size = tensor->bits * tensor->lanes / 8;
    buffer->size = count * buffer->item_size;
    *format = format_of(tensor);
    return true;
}

/* In a record's format, the names of fields stand between colons. */
static bool holds_objects(const char *format)
{
    for (bool in_name = false; *format; format++) {
        in_name ^= *format == ':';
        if (*format == 'O' && !in_name)
            return true;
    }
    return false;
}

static bool pin_view(buffer_t *buffer, PyObject *object, const char **format)
{
    Py_buffer *view = &buffer->view;
    if (PyObject_GetBuffer(object, view, PyBUF_FULL_RO) < 0)
        return false;
    *format = view->format ? view->format : "B";
    if (!PyBuffer_IsContiguous(view, 'C'))
        return refuse(scattered);
    if (holds_objects(*format))
        return refuse("the buffer holds Python objects, which mean nothing to another process");
    buffer->address = view->buf;
    buffer->size = view->len;
    buffer->item_size = view->itemsize;
    buffer->read_only = view->readonly != 0;
    return true;
}

static PyObject *buffer_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    (void)keywords;
    PyObject *object;
    int writable;
    const char *given = NULL;
    if (!PyArg_ParseTuple(arguments, "Op|z", &object, &writable, &given))
        return NULL;
    buffer_t *buffer = (buffer_t *)PyType_GenericAlloc(type, 0);
    const char *format = NULL;
    if (buffer &&
        (PyCapsule_CheckExact(object) ? pin_capsule : pin_view)(buffer, object, &format) &&
        (!writable || !buffer->read_only ||
         refuse("the buffer is read-only, and this call writes to it")) &&
        (buffer->format = PyUnicode_FromString(given ? given : format)))
        return (PyObject *)buffer;
    Py_XDECREF((PyObject *)buffer);
    return NULL;
}

static void buffer_dealloc(buffer_t *buffer)
{
    PyBuffer_Release(&buffer->view);
    Py_XDECREF(buffer->capsule);
    Py_XDECREF(buffer->format);
    free_object(buffer);
}

static PyMemberDef members[] = {
    {"address", T_ULONG, offsetof(buffer_t, address), READONLY, NULL},
    {"item_size", T_PYSSIZET, offsetof(buffer_t, item_size), READONLY, NULL},
    {"read_only", T_BOOL, offsetof(buffer_t, read_only), READONLY, NULL},
    {"size", T_PYSSIZET, offsetof(buffer_t, size), READONLY, NULL},
    {"format", T_OBJECT, offsetof(buffer_t, format), READONLY, NULL},
    {0}};

PyType_Spec buffer_spec = {
    "sidewire._core.Buffer", sizeof(buffer_t), 0, TYPE_FLAGS | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){
        {Py_tp_new, buffer_new}, {Py_tp_dealloc, buffer_dealloc}, {Py_tp_members, members}, {0}}};
