"""`psnr`, `mse` and `ssim` beside scikit-image, torch and CuPy.

The targets are twice the speed of scikit-image and of torch, and for `psnr` of a large image, 70%
of a copy's speed.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from skimage import metrics

import dctcodec as dc
from benchmarks.array_race import Case, race
from benchmarks.harness import Options
from benchmarks.pictures import SIZES, mosaic, photos
from benchmarks.workloads import Settings, pillow_decode, pillow_encode

_PEAK = 255
_GAUSSIAN = np.exp(-(np.arange(-5, 6, dtype=np.float32) ** 2) / (2 * 1.5**2))
_GAUSSIAN /= _GAUSSIAN.sum()


def run(options: Options) -> None:
    race(options, "Measures", partial(_cases, options.corpus), "scikit-image", "NumPy")


def _cases(corpus: Path | None) -> Iterator[Case]:
    psnr = {
        "scikit-image": partial(metrics.peak_signal_noise_ratio, data_range=_PEAK),
        "torch": lambda a, b: _decibels(_torch_mse(a, b)),
        "CuPy": lambda a, b: _decibels(_cupy_mse(a, b)),
    }
    ssim = {"scikit-image": _skimage_ssim, "torch": _torch_ssim}
    mse = {"scikit-image": metrics.mean_squared_error, "torch": _torch_mse, "CuPy": _cupy_mse}
    measures = [(dc.psnr, psnr, "24 MP"), (dc.mse, mse, "24 MP"), (dc.ssim, ssim, "4K")]
    for measure, peers, large in measures:
        ours = measure if measure is dc.mse else partial(measure, data_range=_PEAK)
        for size in "512x512", large:
            for dtype in "uint8", "float32":
                name, pair = (
                    f"{measure.__name__}, {dtype} RGB, {size}",
                    partial(_pair, corpus, size, dtype),
                )
                yield Case(name, pair, ours, "scikit-image", peers, 1e-4)
    for size, dtype in itertools.product(("512x512", "24 MP"), ("uint8", "float32")):
        pair = partial(_pair, corpus, size, dtype)
        for name, options, inputs, error in (
            ("by channel", {"by": "channel"}, pair, _channel_errors),
            ("by block", {"by": "block"}, pair, _block_errors),
            ("under a mask", {}, partial(_with_mask, pair), _masked_error),
        ):
            peers = dict.fromkeys(("NumPy", "torch", "CuPy"), partial(_array_psnr, error))
            name = f"psnr {name}, {dtype} RGB, {size}"
            yield Case(name, inputs, partial(_psnr, **options), "NumPy", peers, 1e-3)
        peers = dict.fromkeys(("NumPy", "torch", "CuPy"), _luma_psnr)
        name = f"psnr of luma, {dtype} RGB, {size}"
        yield Case(name, pair, partial(_psnr, luma=True), "NumPy", peers, 0.2)


def _pair(corpus: Path | None, size: str, dtype: str) -> list[Any]:
    """A picture, and what JPEG makes of it."""
    picture = mosaic(photos(corpus), SIZES[size], seed=0)
    return [picture.astype(dtype), pillow_decode(pillow_encode(picture, Settings())).astype(dtype)]


def _with_mask(pair: Callable[[], list[Any]]) -> list[Any]:
    a, b = pair()
    return [a, b, a[..., 1] > 100]


def _psnr(a: Any, b: Any, mask: Any = None, **options: Any) -> Any:
    return dc.psnr(a, b, _PEAK, mask, **options)


def _array_psnr(error: Callable[..., Any], a: Any, b: Any, *mask: Any) -> Any:
    """With NumPy, CuPy or torch. The result ends on the host, as ours does."""
    is_torch = hasattr(a, "float")
    difference = (a.float() if is_torch else a.astype(np.float32, copy=False)) - b
    with np.errstate(divide="ignore"):
        ratio = _PEAK**2 / error(difference * difference, *mask)
    if is_torch:
        return (10 * ratio.log10()).cpu().numpy()
    decibels = 10 * np.log10(ratio)
    return decibels.get() if hasattr(decibels, "get") else decibels


def _luma_psnr(a: Any, b: Any) -> Any:
    """It does not round the luma of bytes, as the codec does."""
    planes = (0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2] for x in (a, b))
    return _array_psnr(lambda squares: squares.mean(), *planes)


def _channel_errors(squares: Any) -> Any:
    return squares.mean(0).mean(0)


def _block_errors(squares: Any) -> Any:
    height, width, _ = squares.shape
    return squares.reshape(height // 8, 8, -1).mean(1).reshape(height // 8, width // 8, -1).mean(2)


def _masked_error(squares: Any, mask: Any) -> Any:
    return (squares * mask[..., None]).sum() / (3 * mask.sum())


def _decibels(error: float) -> float:
    return 10 * math.log10(_PEAK**2 / error)


def _torch_mse(a: Any, b: Any) -> float:
    from torch.nn.functional import mse_loss

    return float(mse_loss(a.float(), b.float()))


def _cupy_mse(a: Any, b: Any) -> float:
    difference = a.astype(np.float32, copy=False) - b
    return float((difference * difference).mean())


def _skimage_ssim(a: Any, b: Any) -> Any:
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}
    return metrics.structural_similarity(a, b, data_range=_PEAK, channel_axis=2, **options)


@cache
def _torch_window(device: Any) -> Any:
    import torch

    return torch.tensor(_GAUSSIAN, device=device).repeat(3, 1, 1, 1)


def _torch_ssim(a: Any, b: Any) -> float:
    """Five local moments, each from two one-dimensional convolutions."""
    from torch.nn.functional import conv2d

    window = _torch_window(a.device)

    def blur(x: Any) -> Any:
        return conv2d(conv2d(x, window, groups=3), window.transpose(2, 3), groups=3)

    a, b = (image.permute(2, 0, 1)[None].contiguous() / _PEAK for image in (a, b))
    mean_a, mean_b = blur(a), blur(b)
    product, squares = mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    covariance, variances = blur(a * b) - product, blur(a * a) + blur(b * b) - squares
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    return float((luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean())
