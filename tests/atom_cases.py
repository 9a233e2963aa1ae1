"""A row for each use of an atom: how to apply it, and on what it is defined."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from problems_with_duals import minimize

rng = np.random.default_rng(2)
B = rng.normal(size=(3, 3))
PD, SINGULAR = B @ B.T + np.eye(3), np.outer(B[0], B[0])
HERMITIAN = PD + 0.3j * (B - B.T)
q = np.array([0.5, 1.0, 2.0])
V, M, S = (3,), (3, 2), (3, 3)


def parameter(value, **attributes):
    return cp.Parameter(np.shape(value), value=value, **attributes)


def by_axis(name, atom, shape=M, kind="real"):
    variants = {"": {}, "_columns": {"axis": 0}, "_rows": {"axis": 1, "keepdims": True}}
    return {name + k: (lambda z, v=v: atom(z, **v), shape, kind) for k, v in variants.items()}


#: name: (function of z, the shape of z, and whether z is real, positive, definite, ...)
RULE_CASES = {
    "abs": (cp.abs, V, "real"),
    "pos": (cp.pos, V, "real"),
    "neg": (cp.neg, M, "real"),
    **by_axis("norm1", cp.norm1),
    **by_axis("norm_inf", cp.norm_inf),
    **by_axis("norm2", cp.pnorm),
    **by_axis("max", cp.max),
    **by_axis("min", cp.min),
    **by_axis("sum_squares", cp.sum_squares),
    **by_axis("log_sum_exp", cp.log_sum_exp),
    **by_axis("sum_largest", lambda z, **k: cp.sum_largest(z, 1.5, **k)),
    **by_axis("geo_mean", cp.geo_mean, kind="positive"),
    "geo_mean_weighted": (lambda z: cp.geo_mean(z, [1, 2, 3]), V, "positive"),
    "geo_mean_exact": (lambda z: cp.geo_mean(z, [1, 2, 3], approx=False), V, "positive"),
    "norm3": (lambda z: cp.norm(z, 3), V, "real"),
    "norm_exact": (lambda z: cp.pnorm(z, 1.7, approx=False), V, "real"),
    "norm_half": (lambda z: cp.pnorm(z, 0.5), V, "positive"),
    "harmonic_mean": (cp.harmonic_mean, V, "positive"),
    "frobenius": (lambda z: cp.norm(z, "fro"), M, "real"),
    "norm_squared": (lambda z: cp.norm(z, axis=0) ** 2, M, "real"),
    "norm_of_pos": (lambda z: cp.norm(cp.pos(z)), V, "real"),
    "total_variation": (cp.tv, S, "real"),
    "nuclear": (cp.normNuc, M, "real"),
    "spectral": (cp.sigma_max, M, "real"),
    "maximum": (lambda z: cp.maximum(z, z[0] - 1, q), V, "real"),
    "pinball": (lambda z: cp.maximum(0.3 * z, -0.7 * z), V, "real"),
    "pinball_concave": (lambda z: cp.minimum(-z, parameter(2.0, nonneg=True) * z), M, "real"),
    "minimum": (lambda z: cp.minimum(q, z), V, "real"),
    "square": (cp.square, V, "real"),
    "cube": (lambda z: cp.power(z, 3), V, "positive"),
    "fourth": (lambda z: cp.power(z, 4), V, "real"),
    "power_of_abs": (lambda z: cp.power(cp.abs(z), 1.5), M, "real"),
    "power_of_pos": (lambda z: cp.power(cp.pos(z), 3), V, "real"),
    "power_exact": (lambda z: cp.power(z, np.pi, approx=False), V, "positive"),
    "sqrt": (cp.sqrt, V, "positive"),
    "root": (lambda z: cp.power(z, 0.3), V, "positive"),
    "inv_pos": (cp.inv_pos, V, "positive"),
    "inverse_square": (lambda z: cp.power(z, -2), V, "positive"),
    "quad_form": (lambda z: cp.quad_form(z, PD), V, "real"),
    "quad_form_singular": (lambda z: cp.quad_form(z, SINGULAR), V, "real"),
    "quad_form_concave": (lambda z: cp.quad_form(z, -PD), V, "real"),
    "quad_form_sparse": (lambda z: cp.quad_form(z, sp.csc_array(PD)), V, "real"),
    "quad_form_diagonal": (lambda z: cp.quad_form(z, sp.diags_array(q)), V, "real"),
    "quad_form_parameter": (lambda z: cp.quad_form(z, parameter(PD, PSD=True)), V, "real"),
    "quad_over_lin": (lambda z: cp.quad_over_lin(z[:2], z[2]), V, "positive"),
    "quad_over_lin_columns": (lambda z: cp.quad_over_lin(z, z[0, 0], axis=0), M, "positive"),
    "matrix_frac": (lambda z: cp.matrix_frac(q, z), S, "definite"),
    "matrix_frac_both": (lambda z: cp.matrix_frac(z[:, :2], z + PD), S, "definite"),
    "matrix_frac_constant": (lambda z: cp.matrix_frac(z, cp.Constant(PD)), M, "real"),
    "huber": (lambda z: cp.huber(z, 0.4), V, "real"),
    "huber_parameter": (lambda z: cp.huber(z, parameter(0.4, nonneg=True)), V, "real"),
    "exp": (cp.exp, M, "real"),
    "log": (cp.log, V, "positive"),
    "log1p": (cp.log1p, V, "positive"),
    "entr": (cp.entr, V, "positive"),
    "logistic": (cp.logistic, V, "real"),
    "rel_entr": (lambda z: cp.rel_entr(z, z[::-1]), V, "positive"),
    "rel_entr_left": (lambda z: cp.rel_entr(z, q), V, "positive"),
    "rel_entr_right": (lambda z: cp.rel_entr(q, z), V, "positive"),
    "kl_div": (lambda z: cp.kl_div(z, z[0]), V, "positive"),
    "kl_div_left": (lambda z: cp.kl_div(z, q), V, "positive"),
    "kl_div_right": (lambda z: cp.kl_div(q, z), V, "positive"),
    "log_det": (cp.log_det, S, "definite"),
    "lambda_max": (cp.lambda_max, S, "definite"),
    "lambda_min": (cp.lambda_min, S, "definite"),
    "complex_abs": (cp.abs, V, "complex"),
    "complex_norm1": (cp.norm1, V, "complex"),
    "complex_norm2": (cp.norm, V, "complex"),
    "complex_norm3": (lambda z: cp.norm(z, 3), V, "complex"),
    "complex_norm_inf": (cp.norm_inf, V, "complex"),
    "complex_squares": (lambda z: cp.square(cp.abs(z)), V, "complex"),
    "complex_sum_squares": (cp.sum_squares, V, "complex"),
    "complex_quad_form": (lambda z: cp.quad_form(z, HERMITIAN), V, "complex"),
    "complex_nuclear": (cp.normNuc, M, "complex"),
    "complex_spectral": (cp.sigma_max, M, "complex"),
    "hermitian_lambda_max": (cp.lambda_max, S, "hermitian"),
    "hermitian_log_det": (cp.log_det, S, "hermitian"),
    "tr_inv": (cp.tr_inv, S, "definite"),
    "lambda_sum_largest": (lambda z: cp.lambda_sum_largest(z, 2), S, "definite"),
    "von_neumann_entr": (cp.von_neumann_entr, S, "definite"),
    "hermitian_lambda_sum": (lambda z: cp.lambda_sum_largest(z, 2), S, "hermitian"),
    "hermitian_entropy": (cp.von_neumann_entr, S, "hermitian"),
}

FALLBACK_CASES = {
    "xexp": (lambda z: cp.xexp(cp.pos(z)), V, "positive"),
    "cummax": (cp.cummax, V, "real"),
    "dotsort": (lambda z: cp.dotsort(z, q), V, "real"),
    "geo_mean_with_a_zero": (lambda z: cp.geo_mean(z, [1, 0, 2]), V, "positive"),
}

T = (2, 3, 2)
LINEAR_CASES = {
    "sum": (lambda z: cp.sum(z, axis=0) + cp.sum(z), M, "real"),
    "sum_rows": (lambda z: cp.sum(z, axis=1, keepdims=True) + z, M, "real"),
    "sum_3d": (lambda z: cp.sum(z, axis=(0, 2)), T, "real"),
    "broadcast": (lambda z: z + np.ones(T), M, "real"),
    "row_broadcast": (lambda z: cp.multiply(B, z), V, "real"),
    "left_and_right": (lambda z: q @ z @ B[:2] + B @ z @ q[:2], M, "real"),
    "sparse": (lambda z: 2 * cp.Constant(sp.csr_array(B)) @ z / q, V, "real"),
    "outer": (lambda z: cp.outer(z, q), V, "real"),
    "batched": (lambda z: z @ B[:2], T, "real"),
    "batched_parameter": (lambda z: z @ parameter(B[:2]), T, "real"),
    "transpose": (lambda z: cp.transpose(z, (1, 2, 0)), T, "real"),
    "reshape": (lambda z: cp.reshape(z.T, (3, 2), order="C") + z, M, "real"),
    "slices": (lambda z: z[::-1, 0] + z[1, 1], M, "real"),
    "disjoint_slices": (lambda z: cp.hstack([z[0], 2 * z[2]]), M, "real"),
    "repeats": (lambda z: (B @ z)[[0, 0, 2]], V, "real"),
    "mask": (lambda z: z[B > 0], S, "real"),
    "diff": (lambda z: cp.diff(z, 2), V, "real"),
    "stacks": (lambda z: cp.vstack([cp.hstack([z, z]), cp.hstack([z[0], q[:2]])]), M, "real"),
    "bmat": (lambda z: cp.bmat([[z[0], 1], [z[1], z[2]]]), V, "real"),
    "concatenate": (lambda z: cp.concatenate([z, 2 * z], axis=1), T, "real"),
    "concatenate_flat": (lambda z: cp.concatenate([z, z.T], axis=None), M, "real"),
    "diag": (lambda z: cp.diag(cp.diag(z, 1), -1) + cp.trace(z), S, "real"),
    "trace_product": (lambda z: cp.trace(B @ z), S, "real"),
    "upper_tri": (cp.upper_tri, S, "real"),
    "vec_to_upper_tri": (cp.vec_to_upper_tri, V, "real"),
    "cumsum": (lambda z: cp.cumsum(z, axis=1) + cp.cumsum(z, axis=0), M, "real"),
    "cumsum_flat": (lambda z: cp.cumsum(z, axis=None), M, "real"),
    "kron": (lambda z: cp.kron(B, z) + cp.kron(z, B), M, "real"),
    "kron_parameter": (lambda z: cp.kron(parameter(B), z), M, "real"),
    "convolve": (lambda z: cp.convolve(q, z), V, "real"),
    "partial_trace": (lambda z: cp.partial_trace(z, (2, 2), 1), (4, 4), "real"),
    "partial_trace_middle": (lambda z: cp.partial_trace(z, (2, 2, 2), 1), (8, 8), "real"),
    "partial_transpose": (lambda z: cp.partial_transpose(z, (2, 2), 1), (4, 4), "real"),
    "kron_square": (lambda z: cp.kron(B, z) - cp.kron(z, PD), S, "real"),
    "mean": (lambda z: cp.mean(z, axis=0), M, "real"),
    "first_power": (lambda z: cp.power(z, 1), V, "real"),
    "parts": (lambda z: cp.real(HERMITIAN @ z) + cp.imag(cp.multiply(q + 1j, z)), V, "complex"),
    "conjugate": (lambda z: cp.imag(z.H @ HERMITIAN / (1 + 2j)), M, "complex"),
    "complex_kron": (lambda z: cp.real(cp.kron(HERMITIAN, z)), M, "complex"),
    "hermitian_entries": (lambda z: cp.imag(z[0]) + cp.real(cp.trace(z)), S, "hermitian"),
}


def sample(shape, kind, seed):
    """A variable of the kind, and a value for it."""
    rng = np.random.default_rng(seed)
    value = rng.normal(size=shape)
    if kind in ("complex", "hermitian"):
        value = value + 1j * rng.normal(size=shape)
    if kind in ("definite", "hermitian"):
        value = value @ value.conj().T / 3 + np.eye(3)
        value = (value + value.conj().T) / 2
    attribute = {"definite": "symmetric", "complex": "complex", "hermitian": "hermitian"}.get(kind)
    variable = cp.Variable(shape, name="z", **({attribute: True} if attribute else {}))
    return variable, 0.3 + np.abs(value) if kind == "positive" else value


CASES = RULE_CASES | FALLBACK_CASES | LINEAR_CASES


def pinned(name, weight):
    """A problem with the atom's argument held fixed, and its optimal value."""
    function, shape, kind = CASES[name]
    z, value = sample(shape, kind, seed=len(name))
    atom = function(z)
    atom = atom if atom.is_convex() else -atom
    z.value = value
    entries, z.value = np.reshape(atom.value, atom.shape), None
    w = np.random.default_rng(0).uniform(0.5, 2, atom.shape)
    if weight == "multipliers":
        t = cp.Variable(atom.shape)
        return minimize(cp.sum(cp.multiply(w, t)), atom <= t, z == value), np.sum(w * entries)
    if weight == "one multiplier":
        t = cp.Variable()
        return minimize(2 * t, cp.sum(atom) <= t, z == value), 2 * np.sum(entries)
    if weight == "uniform":
        return minimize(1.5 * cp.sum(atom), z == value), 1.5 * np.sum(entries)
    if weight == "with a zero" and w.size > 1:
        w.flat[0] = 0
    factor = cp.Parameter(atom.shape, nonneg=True, value=w) if weight == "parameter" else w
    return minimize(cp.sum(cp.multiply(factor, atom)), z == value), np.sum(w * entries)
