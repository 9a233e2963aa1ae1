"""Conic forms of the atoms that only the printed dual has, so that a test can solve that dual."""

import cvxpy as cp
import numpy as np

from duality.derive.rules import closed_forms as closed
from duality.model.abstract_functions import Applied, Conjugated, Quadratic
from duality.model.internals import constraint_with_args, with_args
from duality.model.values import dense
from duality.paper.operators import LinearMap


def solvable(objective, constraints):
    """The convex objective and the constraints, in CVXPY's own atoms."""
    cones, known = [], {}

    def lower(node):
        if id(node) not in known:
            args = [lower(arg) for arg in node.args]
            if isinstance(node, cp.Constant):
                found = cp.Constant(dense(node.value))
            elif isinstance(node, LinearMap):
                found = by_matrix(node, *args)
            elif type(node) in EPIGRAPHS:
                found = cp.Variable(node.shape)
                cones.extend(EPIGRAPHS[type(node)](node, found, *args))
            else:
                found = with_args(node, args) if args else node
            known[id(node)] = found
        return known[id(node)]

    lowered = [constraint_with_args(each, [*map(lower, each.args)]) for each in constraints]
    return lower(objective), [*lowered, *cones]


def by_matrix(node, z):
    columns = [np.ravel(node.numeric([unit.reshape(z.shape)])) for unit in np.eye(z.size)]
    return cp.reshape(np.array(columns).T @ cp.vec(z, order="C"), node.shape, order="C")


def flat(node, like):
    return cp.vec(node + np.zeros(like.shape), order="F")


def exp_perspective(node, t, z, w):
    return [cp.rel_entr(flat(w, t), flat(t, t)) <= -flat(z, t)]


def power_perspective(node, t, z, w):
    size = cp.Variable(t.size)
    return [flat(z, t) <= size, cp.PowCone3D(flat(t, t), flat(w, t), size, 1 / node.q)]


def soft_maximum(node, t, z, w, q):
    terms = cp.Variable(z.shape)
    return [*exp_perspective(node, terms, z - t, w), cp.sum(cp.multiply(q, terms)) <= w]


def trace_exp(node, t, z, w):
    """A convex increasing function of the eigenvalues, as in Ben-Tal and Nemirovski's lectures."""
    order = z.shape[0]
    s, terms, cones = cp.Variable(order), cp.Variable(order), []
    for k in range(1, order + 1):
        excess, level = cp.Variable(z.shape, hermitian=True), cp.Variable()
        cones += [excess >> 0, excess + level * np.eye(order) >> z]
        cones.append(cp.real(cp.trace(excess)) + k * level <= cp.sum(s[:k]))
    return [*cones, *exp_perspective(node, terms, s, w), cp.sum(terms) <= t]


def log_trace_exp(node, t, z, w):
    return trace_exp(node, w, z - t * np.eye(z.shape[0]), w)


def negative_trace_root(node, t, z, w):
    root = cp.Variable(z.shape)
    return [cp.bmat([[z, root], [root.T, w * np.eye(z.shape[0])]]) >> 0, -cp.trace(root) <= t]


def pseudoinverse_form(node, t, z, matrix):
    column = cp.reshape(z, (z.shape[0], -1), order="F")
    corner = cp.Variable((column.shape[1],) * 2)
    return [cp.bmat([[matrix, column], [column.H, corner]]) >> 0, cp.trace(corner) <= t]


def stand_in(head, like):
    """d, a and c of the quadratic ½ Σ dz² + aᵀz + c, read from its values and slopes."""
    zeros, ones = ([np.full(z.shape, level) for z in like] for level in (0.0, 1.0))
    f = Quadratic(head.value, zeros)
    a = f.gradient(zeros)
    return [s - b for s, b in zip(f.gradient(ones), a, strict=True)], a, f.value(zeros)


def abstract(node, t, head, *args):
    d, a, c = stand_in(head, args)
    terms = (
        cp.multiply(p / 2, z**2) + cp.multiply(q, z) for p, q, z in zip(d, a, args, strict=True)
    )
    return [sum(map(cp.sum, terms)) + c <= t]


def abstract_conjugate(node, t, head, w, *slopes):
    d, a, c = stand_in(head, slopes)
    scaled = ((u - w * q) / np.sqrt(2 * p) for p, q, u in zip(d, a, slopes, strict=True))
    return [sum(cp.quad_over_lin(each, w) for each in scaled) - c * w <= t]


EPIGRAPHS = {
    Applied: abstract,
    Conjugated: abstract_conjugate,
    closed.ExpPerspective: exp_perspective,
    closed.PowerPerspective: power_perspective,
    closed.SoftMaximum: soft_maximum,
    closed.TraceExp: trace_exp,
    closed.LogTraceExp: log_trace_exp,
    closed.NegativeTraceRoot: negative_trace_root,
    closed.PseudoInverseForm: pseudoinverse_form,
    cp.MatrixFrac: pseudoinverse_form,
}
