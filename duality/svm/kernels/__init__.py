"""Kernels, and kernel matrices that are computed block by block as the solvers need them."""
