"""Builds the CPU backend. The package's metadata is in setup.cfg."""

from glob import glob

from setuptools import Extension, setup

native = Extension(
    "dctcodec._native",
    sources=sorted(glob("cu/cpu/*.cpp")),
    depends=sorted(glob("cu/**/*.h", recursive=True)),
    include_dirs=["cu"],
    py_limited_api=True,
    extra_compile_args=[
        "-std=c++17",
        "-O3",
        "-g0",
        "-fwrapv",  # damaged coefficients overflow, and must do so as on the GPU
        "-fno-strict-aliasing",
        "-fno-math-errno",
        "-fno-trapping-math",  # or loops that clamp floats are vectorised only for AVX-512
        "-fvisibility=hidden",
        "-Wno-psabi",
        "-Wno-unknown-pragmas",
    ],
)

setup(ext_modules=[native])
