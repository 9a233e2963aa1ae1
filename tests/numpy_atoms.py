"""CVXPY's atoms, from their definitions in NumPy and SciPy, under the same names.

A formula that takes this module or `cvxpy` as its first argument can be written once for both.
"""

import builtins
from functools import reduce

import numpy as np
import scipy.linalg as la
from scipy import special

abs, exp, log, log1p, sqrt, square = np.abs, np.exp, np.log, np.log1p, np.sqrt, np.square
real, imag, conj, kron, outer, multiply = np.real, np.imag, np.conj, np.kron, np.outer, np.multiply
sum, max, min, mean, prod, diff = np.sum, np.max, np.min, np.mean, np.prod, np.diff
cumsum, cumprod, transpose, diag = np.cumsum, np.cumprod, np.transpose, np.diag
hstack, vstack, stack, bmat = np.hstack, np.vstack, np.stack, np.block
concatenate, broadcast_to, conv, convolve = np.concatenate, np.broadcast_to, *[np.convolve] * 2
entr, rel_entr, kl_div = special.entr, special.rel_entr, special.kl_div
log_sum_exp = special.logsumexp
psd_wrap = nsd_wrap = symmetric_wrap = skew_symmetric_wrap = hermitian_wrap = np.asarray
nonneg_wrap = nonpos_wrap = np.asarray


def reshape(z, shape, order):
    return np.reshape(z, shape, order=order)


def vec(z, order):
    return np.ravel(z, order)


def trace(z):
    return np.trace(z, axis1=-2, axis2=-1)


def upper_tri(z):
    return z[np.triu_indices(len(z), 1)][:, None]


def maximum(*args):
    return reduce(np.maximum, args)


def minimum(*args):
    return reduce(np.minimum, args)


def pos(z):
    return np.maximum(z, 0)


def power(z, p, approx=True):
    return np.power(z, float(p))


def inv_pos(z):
    return 1 / z


def xexp(z):
    return z * np.exp(z)


def logistic(z):
    return np.logaddexp(0, z)


def huber(z, width):
    return 2 * special.huber(width, z)


def cummax(z, axis):
    return np.maximum.accumulate(z, axis)


def pnorm(z, p=2, axis=None, keepdims=False, approx=True):
    return np.sum(np.abs(z) ** float(p), axis=axis, keepdims=keepdims) ** (1 / p)


def norm1(z, **along):
    return np.sum(np.abs(z), **along)


def norm_inf(z, **along):
    return np.max(np.abs(z), **along)


def quad_over_lin(z, y, **along):
    return np.sum(np.abs(z) ** 2, **along) / y


def sum_squares(z, **along):
    return quad_over_lin(z, 1, **along)


def _largest(ascending, k):
    """The sum of the last k along the last axis. A fraction of k takes that share of one more."""
    return ascending @ np.clip(k - np.arange(ascending.shape[-1]), 0, 1)[::-1]


def sum_largest(z, k, axis=None, keepdims=False):
    rows = np.ravel(z) if axis is None else np.moveaxis(z, axis, -1)
    return np.reshape(_largest(np.sort(rows), k), np.sum(z, axis, keepdims=keepdims).shape)


def dotsort(z, weights):
    padded = np.append(weights, np.zeros(np.size(z) - len(weights)))
    return np.sort(z, axis=None) @ np.sort(padded)


def geo_mean(z, p=None, approx=True, **along):
    if p is None:
        return np.exp(np.mean(np.log(z), **along))
    return np.prod(z ** (np.array(p) / builtins.sum(p)))


def quad_form(z, matrix):
    return np.real(np.conj(z) @ (matrix @ z))


def matrix_frac(z, matrix):
    return np.real(np.vdot(z, la.solve(matrix, z)))


def normNuc(z):
    return la.svdvals(z).sum()


def sigma_max(z):
    return la.svdvals(z)[0]


def lambda_max(z):
    return np.linalg.eigvalsh(z)[..., -1]


def lambda_min(z):
    return np.linalg.eigvalsh(z)[..., 0]


def lambda_sum_largest(z, k):
    return _largest(np.linalg.eigvalsh(z), k)


def log_det(z):
    return np.log(np.linalg.eigvalsh(z)).sum()


def tr_inv(z):
    return np.sum(1 / np.linalg.eigvalsh(z))


def von_neumann_entr(z):
    return entr(np.linalg.eigvalsh(z)).sum()


def quantum_rel_entr(x, y):
    eigenvalues, vectors = np.linalg.eigh(y)
    logarithm = vectors * np.log(eigenvalues) @ vectors.conj().T
    return -von_neumann_entr(x) - np.real(np.trace(x @ logarithm))


def gmatmul(exponents, z):
    return np.exp(exponents @ np.log(z))


def one_minus_pos(z):
    return 1 - z


def eye_minus_inv(z):
    return la.inv(np.eye(len(z)) - z)


def pf_eigenvalue(z):
    return np.abs(la.eigvals(z)).max()
