"""Three kernels compute the same DCT. The fastest is held back by memory, not by arithmetic.

Read cu/dct.cu beside this. It runs on the GPU if there is one, and otherwise on the CPU.
"""

import timeit
from functools import partial

import lesson
import matplotlib.pyplot as plt
import numpy as np

import dctcodec as dc

data = dc.encode(np.tile(lesson.picture("camera.png", "L"), (8, 8)))
try:
    pixels, where = dc.decode(data, output="cuda"), "GPU"
except dc.BackendError:
    pixels, where = dc.decode(data), "CPU"
plane = dc.ops.elementwise("subtract", pixels, 128, dtype=np.float32)
out = dc.dct(plane)
expected = np.array(out[:64])


def milliseconds(work):
    return 1000 * min(timeit.repeat(work, number=1, repeat=3))


# No kernel can beat reading every sample and writing every result.
copy = milliseconds(partial(dc.ops.elementwise, "convert", plane, out=out))

rungs = {
    "coefficient": "two matrix products",
    "row": "even and odd symmetry",
    "tuned": "wide loads, in memory order",
}
times = []
for kernel in rungs:
    times.append(milliseconds(partial(dc.dct, plane, kernel=kernel, out=out)))
    assert np.allclose(np.asarray(out[:64]), expected, atol=1e-2)
    print(f"{kernel:12} {times[-1]:7.2f} ms, {times[-1] / copy:4.1f} times a copy")

figure, axes = plt.subplots(figsize=(7, 3))
names = [f"{kernel}\n{idea}" for kernel, idea in rungs.items()]
whole = axes.barh(names, times, color="#e69f00", label="arithmetic and waiting")
axes.barh(names, np.minimum(times, copy), color="#0072b2", label="what a plain copy takes")
axes.bar_label(whole, fmt="%.1f", padding=3)
axes.set(xlabel=f"ms for {plane.shape[1]}x{plane.shape[0]} samples, on the {where}", xmargin=0.12)
axes.invert_yaxis()
axes.legend()

lesson.finish(figure)
