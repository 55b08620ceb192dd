// The Python module: two things that are slow or impossible from Python itself.
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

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

static PyMethodDef methods[] = {
    {"address", address, METH_O, "The address of a buffer's first element."},
    {"empty_bytes", empty_bytes, METH_O, "Uninitialised bytes, to fill before anyone sees them."},
    {},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", nullptr, 0, methods};

PyMODINIT_FUNC PyInit__native() { return PyModuleDef_Init(&definition); }
