// The Python module: a few things that are slow or impossible from Python itself.
#define Py_LIMITED_API 0x030C0000
#include <Python.h>

#include "markers.h"

static PyObject* address(PyObject*, PyObject* object) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_STRIDES) < 0) return nullptr;
    PyObject* result = PyLong_FromVoidPtr(view.buf);
    PyBuffer_Release(&view);
    return result;
}

static PyObject* empty_bytes(PyObject*, PyObject* argument) {
    const Py_ssize_t size = PyLong_AsSsize_t(argument);
    return PyErr_Occurred() ? nullptr : PyBytes_FromStringAndSize(nullptr, size);
}

static const uint8_t* bytes_of(PyObject* file) {
    return reinterpret_cast<const uint8_t*>(PyBytes_AsString(file));
}

static PyObject* scan_end(PyObject*, PyObject* arguments) {
    PyObject* file;
    Py_ssize_t at;
    if (!PyArg_ParseTuple(arguments, "Sn", &file, &at)) return nullptr;
    const uint8_t* const data = bytes_of(file);
    const Py_ssize_t size = PyBytes_Size(file);
    // Giving up the GIL costs more than a small file does.
    PyThreadState* const released = size - at > 1 << 18 ? PyEval_SaveThread() : nullptr;
    at = next_marker(data + clamp<Py_ssize_t>(at, 0, size), data + size) - data;
    if (released) PyEval_RestoreThread(released);
    return PyLong_FromSsize_t(at);
}

static PyObject* next_segment(PyObject*, PyObject* arguments) {
    PyObject *file, *tables;
    Py_ssize_t at;
    if (!PyArg_ParseTuple(arguments, "SnY", &file, &at, &tables)) return nullptr;
    if (PyByteArray_Size(tables) != sizeof(TablePlace[TABLE_SLOTS]))
        return PyErr_Format(PyExc_ValueError, "tables must have a place for each slot");
    const auto slots = reinterpret_cast<TablePlace*>(PyByteArray_AsString(tables));
    const uint8_t* const data = bytes_of(file);
    const Py_ssize_t size = PyBytes_Size(file);
    for (;;) {
        at = next_marker(data + clamp<Py_ssize_t>(at, 0, size), data + size) - data;
        const int marker = at < size ? data[at + 1] : 0;
        const Py_ssize_t start = at + 4;
        if (marker == START_OF_IMAGE || marker == END_OF_IMAGE) at += 2;
        else at = start > size ? start : at + 2 + (data[at + 2] << 8 | data[at + 3]);
        if (marker != HUFFMAN_TABLES || at > size || !find_tables(data, start, at, slots))
            return Py_BuildValue("inn", marker, start, at);
    }
}

static PyMethodDef methods[] = {
    {"address", address, METH_O, "The address of a buffer's first element."},
    {"empty_bytes", empty_bytes, METH_O, "Uninitialised bytes, to fill before anyone sees them."},
    {"scan_end", scan_end, METH_VARARGS, "Where the entropy-coded data at an offset ends."},
    {"next_segment", next_segment, METH_VARARGS, "A marker, and where its contents start and end."},
    {},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
