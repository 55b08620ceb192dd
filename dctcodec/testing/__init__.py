"""Guards image quality in tests. The `psnr_regression` fixture of pytest is built on this."""

from dctcodec.testing.comparison import assert_psnr
from dctcodec.testing.regression import PsnrRegression

__all__ = ["PsnrRegression", "assert_psnr"]
