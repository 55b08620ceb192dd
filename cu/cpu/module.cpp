// The Python module: a few things that are slow or impossible from Python itself.
#define Py_LIMITED_API 0x030B0000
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

static PyObject* scan_end(PyObject*, PyObject* arguments) {
    PyObject* file;
    Py_ssize_t start;
    if (!PyArg_ParseTuple(arguments, "Sn", &file, &start)) return nullptr;
    const uint8_t* const data = reinterpret_cast<const uint8_t*>(PyBytes_AsString(file));
    const uint8_t *const end = data + PyBytes_Size(file),
                         *at = data + clamp<Py_ssize_t>(start, 0, end - data);
    // Codes below the first frame marker's are stuffing, reserved, or damage.
    while ((at = next_prefix(at, end)) < end && (at[1] < 0xc0 || is_restart(at[1]))) at += 2;
    return PyLong_FromSsize_t(at - data);
}

static PyMethodDef methods[] = {
    {"address", address, METH_O, "The address of a buffer's first element."},
    {"empty_bytes", empty_bytes, METH_O, "Uninitialised bytes, to fill before anyone sees them."},
    {"scan_end", scan_end, METH_VARARGS, "Where the entropy-coded data at an offset ends."},
    {},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
