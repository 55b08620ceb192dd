"""The per-sample and per-bit work, shipped as source for PyCUDA to compile."""
