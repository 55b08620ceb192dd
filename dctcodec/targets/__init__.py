"""Encoding to a PSNR or a size. docs/targets.md has the method."""
