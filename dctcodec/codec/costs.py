"""What backend="auto" expects each backend to take. docs/speed.md has the measurements."""

from dctcodec.backends.host import threads

_CPU_SECONDS_PER_PIXEL = 6e-9  # on one thread
_GPU_SECONDS_PER_PIXEL = 0.1e-9
_GPU_SECONDS_PER_CALL = 90e-6  # more than the CPU's
_PIXELS_PER_THREAD = 50_000


def gpu_saves(pixels: int) -> float:
    """The seconds that a running GPU saves on coding this many pixels."""
    useful_threads = max(1, min(threads(), pixels // _PIXELS_PER_THREAD))
    cpu: float = pixels * _CPU_SECONDS_PER_PIXEL / useful_threads**0.75
    return cpu - pixels * _GPU_SECONDS_PER_PIXEL - _GPU_SECONDS_PER_CALL
