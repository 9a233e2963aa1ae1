"""Kernels, and their matrices, which are computed in blocks and never held whole."""
