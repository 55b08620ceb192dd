"""JPEG's stages one at a time, as functions on NumPy and GPU arrays."""
