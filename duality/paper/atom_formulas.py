"""Write the printed formula of each nonlinear CVXPY atom.

`_ENTRYWISE` and `_NOTATIONS` map an atom's class to its notation. Other atoms keep their CVXPY
name.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Protocol

import cvxpy as cp
import numpy as np

from duality.derive.rules import closed_forms as closed
from duality.model.abstract_functions import Applied, Conjugated
from duality.model.internals import Elementwise, Hstack, Shape, Vstack, geo_mean_factors
from duality.model.quadratic_forms import Factor
from duality.model.trees import unwrapped
from duality.paper import abstract_formulas, named_functions
from duality.paper.formula import constructors as sy
from duality.paper.formula.glossary import Glossary
from duality.paper.formula.reductions import (
    along,
    each_entry,
    inner,
    norm,
    quadratic_form,
    squares,
    total,
)
from duality.paper.formula.tree import ONE, Expr, Op


class Write(Protocol):
    """The part of `formula_builder.Transcriber` that writes an atom's arguments."""

    glossary: Glossary

    def __call__(self, node: cp.Expression, role: str = ...) -> Expr: ...

    def broadcast(self, node: cp.Expression, shape: Shape, role: str = ...) -> Expr: ...


def formula(write: Write, atom: cp.Expression) -> Expr:
    """Return the atom in its own notation, or else under its CVXPY name."""
    if isinstance(atom, Applied):
        return abstract_formulas.applied(write(atom.args[0]), [*map(write, atom.args[1:])])
    if isinstance(atom, Conjugated):
        head, w, *slopes = map(write, atom.args)
        return abstract_formulas.conjugated(head, w, slopes, write.glossary)
    kinds = type(atom).__mro__
    if entrywise := next((_ENTRYWISE[kind] for kind in kinds if kind in _ENTRYWISE), None):
        return entrywise(*(write.broadcast(arg, atom.shape) for arg in atom.args))
    is_flat = isinstance(atom, Elementwise) or max(each.ndim for each in atom.args) <= 2
    notation = next((_NOTATIONS[kind] for kind in kinds if kind in _NOTATIONS), None)
    found = notation(write, atom) if notation and is_flat else None
    return found or named_functions.as_in_cvxpy(atom, [write(arg) for arg in atom.args])


def axis_of(atom: cp.Expression) -> int | None:
    """Return the matrix axis that the atom reduces, or None if it reduces all entries together."""
    axes = np.atleast_1d(atom.axis if atom.axis is not None else (0, 1))
    return int(axes[0]) % 2 if len(axes) == 1 and atom.args[0].ndim == 2 else None


def _reduction(write: Write, atom: cp.Expression, build: Callable[[Expr], Expr]) -> Expr:
    axis, z = axis_of(atom), write(atom.args[0])
    return build(z) if axis is None else along(axis, build, z)


def _exp(z: Expr) -> Expr:
    return sy.entrywise("exp", z)


def _log(z: Expr) -> Expr:
    return sy.entrywise("log", z)


def _relative_entropy(x: Expr, y: Expr) -> Expr:
    return sy.times(x, _log(sy.divide(x, y)))


def _maximum(*args: Expr) -> Expr:
    others = [arg for arg in args if not sy.is_zero(arg)]
    if len(args) == 2 and len(others) == 1:
        return sy.entrywise("pos", others[0])
    return sy.entrywise("maximum", *args)


def _divide_by_weight(z: Expr, w: Expr) -> Expr:
    """Return z/w, with terms that are multiples of w divided out: (u − w)/w becomes u/w − 1."""
    ratios = [(term, sy.divide(term, w)) for term in sy.terms(z)]
    plain = {
        t: r for t, r in ratios if all(f.op in (Op.ONES, Op.IDENTITY) for f in sy.factors(r)[1])
    }
    rest = sy.add(sy.zeros(z.shape), *(term for term, _ in ratios if term not in plain))
    return sy.add(sy.divide(rest, w), *plain.values())


_ENTRYWISE: dict[type, Callable[..., Expr]] = {
    cp.abs: lambda z: sy.entrywise("abs", z),
    cp.exp: _exp,
    cp.log1p: lambda z: _log(sy.add(ONE, z)),
    cp.log: _log,
    cp.logistic: lambda z: _log(sy.add(ONE, _exp(z))),
    cp.xexp: lambda z: sy.times(z, _exp(z)),
    cp.entr: lambda z: sy.scale(-1, sy.times(z, _log(z))),
    cp.rel_entr: _relative_entropy,
    cp.kl_div: lambda x, y: sy.add(_relative_entropy(x, y), sy.scale(-1, x), y),
    cp.maximum: _maximum,
    cp.minimum: lambda *args: sy.entrywise("minimum", *args),
    closed.ExpPerspective: lambda z, w: sy.times(w, _exp(_divide_by_weight(z, w))),
}


def _power(write: Write, atom: cp.Expression) -> Expr:
    z = unwrapped(atom.args[0])
    if atom.p_used is None:
        return sy.entrywise("pow", write(z), write(atom.p))
    if atom.p_used == 2 and isinstance(z, cp.Pnorm) and z.p == 2 and z.args[0].ndim <= 2:
        return _reduction(write, z, squares)
    return sy.power(write(z), float(atom.p_used))


def _power_perspective(write: Write, atom: cp.Expression) -> Expr:
    z, w = (write.broadcast(arg, atom.shape) for arg in atom.args)
    z = z.args[0] if atom.q == 2 and z.data == "abs" and sy.is_real(z.args[0]) else z
    return sy.times(sy.power(z, atom.q), sy.power(w, 1 - atom.q))


def _extreme(write: Write, atom: cp.Expression) -> Expr:
    z, kind = unwrapped(atom.args[0]), "max" if isinstance(atom, cp.max) else "min"
    if isinstance(z, Hstack | Vstack) and len(z.args) == z.size > 1 and axis_of(atom) is None:
        return sy.entrywise(f"{kind}imum", *map(write, z.args))
    return _reduction(write, atom, lambda each: each_entry(kind, lambda x: x, each))


def _log_sum_exp(write: Write, atom: cp.Expression) -> Expr:
    z = unwrapped(atom.args[0])
    if isinstance(z, Hstack) and axis_of(atom) is None:
        return _log(sy.add(*(total(_exp(write(arg))) for arg in z.args)))
    return _reduction(write, atom, lambda each: _log(total(_exp(each))))


def _quad_over_lin(write: Write, atom: cp.Expression) -> Expr:
    z, y = atom.args
    factor = z.args[0] if type(z) is cp.MulExpression else None
    if isinstance(factor, Factor) and abs(factor.power) == 0.5 and axis_of(atom) is None:
        matrix = write(factor.gram.matrix, "form")
        above = quadratic_form(write(z.args[1]), matrix if factor.power > 0 else sy.inverse(matrix))
    else:
        above = _reduction(write, atom, squares)
    return sy.divide(above, write(y))


def _geo_mean(write: Write, atom: cp.Expression) -> Expr | None:
    z, weights = unwrapped(atom.args[0]), np.array(atom.w, dtype=float)
    if not geo_mean_factors(atom).all():
        return None
    if isinstance(z, Vstack) and len(z.args) == len(weights) and axis_of(atom) == 0:
        return sy.times(*(sy.power(write(arg), p) for arg, p in zip(z.args, weights, strict=True)))
    if z.ndim > 1 and axis_of(atom) is None:
        return None
    meaning = "the geometric mean of the entries"
    if len(set(atom.w)) > 1:
        meaning += f", with the weights {', '.join(f'{p:.6g}' for p in weights)}"
    return _reduction(
        write,
        atom,
        lambda x: named_functions.defined(
            "geomean", meaning, lambda v: np.prod(v**weights), x, write.glossary
        ),
    )


def _sum_of_largest(k: float, values: np.ndarray) -> float:
    return float(np.clip(k - np.arange(len(values)), 0, 1) @ np.sort(values)[::-1])


def _sum_largest(write: Write, atom: cp.Expression) -> Expr:
    name, meaning = f"top{atom.k:g}", f"the sum of the {atom.k:g} largest entries"
    return _reduction(
        write,
        atom,
        lambda z: named_functions.defined(
            name, meaning, partial(_sum_of_largest, atom.k), z, write.glossary
        ),
    )


def _largest_eigenvalues(write: Write, atom: cp.Expression) -> Expr:
    def evaluate(entries: np.ndarray) -> float:
        return _sum_of_largest(atom.k, np.linalg.eigvalsh(entries.reshape(atom.args[0].shape)))

    meaning = f"the sum of the {atom.k:g} largest eigenvalues"
    return named_functions.defined(
        f"eig{atom.k:g}", meaning, evaluate, write(atom.args[0]), write.glossary
    )


def _soft_maximum(write: Write, atom: cp.Expression) -> Expr:
    z, w, q = (write(arg, "factor") for arg in atom.args)
    return sy.times(w, _log(inner(q, _exp(_divide_by_weight(z, w)))))


def _trace_exp(write: Write, atom: cp.Expression) -> Expr:
    z, w = map(write, atom.args)
    trace = sy.trace(_matrix_function("expm", _divide_by_weight(sy.hermitian_part(z), w)))
    return sy.times(w, _log(trace) if isinstance(atom, closed.LogTraceExp) else trace)


def _trace_root(write: Write, atom: cp.Expression) -> Expr:
    z, w = map(write, atom.args)
    return sy.times(sy.number(-1), sy.power(w, 0.5), sy.trace(_matrix_function("sqrtm", z)))


def _matrix_function(name: str, z: Expr) -> Expr:
    return sy.call(name, z, shape=z.shape)


def _von_neumann(write: Write, atom: cp.Expression) -> Expr:
    z = write(atom.args[0])
    return sy.scale(-1, sy.trace(sy.chain(z, _matrix_function("logm", z))))


def _matrix_frac(write: Write, atom: cp.Expression) -> Expr:
    kind = "pseudoinverse" if isinstance(atom, closed.PseudoInverseForm) else "inverse"
    return quadratic_form(write(atom.args[0]), sy.inverse(write(atom.args[1], "form"), kind))


def _norm(p: float) -> "Notation":
    return lambda write, atom: _reduction(write, atom, lambda z: norm(z, p or float(atom.p)))


def _spectral(name: str) -> "Notation":
    def notation(write: Write, atom: cp.Expression) -> Expr:
        z = write(atom.args[0])
        shared, inside = sy.content(z) if name in ("nuclear", "spectral") else (1.0, z)
        return sy.scale(abs(shared), sy.call(name, inside))

    return notation


Notation = Callable[[Write, cp.Expression], Expr | None]
_NOTATIONS: dict[type, Notation] = {
    cp.Power: _power,
    cp.huber: lambda write, atom: sy.entrywise("huber", write(atom.args[0]), write(atom.M)),
    cp.norm1: _norm(1),
    cp.norm_inf: _norm(math.inf),
    cp.Pnorm: _norm(0),
    cp.max: _extreme,
    cp.min: _extreme,
    cp.sum_largest: _sum_largest,
    cp.log_sum_exp: _log_sum_exp,
    cp.GeoMean: _geo_mean,
    cp.quad_over_lin: _quad_over_lin,
    cp.QuadForm: lambda write, atom: quadratic_form(
        write(atom.args[0]), write(atom.args[1], "form")
    ),
    cp.MatrixFrac: _matrix_frac,
    cp.normNuc: _spectral("nuclear"),
    cp.sigma_max: _spectral("spectral"),
    cp.log_det: _spectral("logdet"),
    cp.lambda_sum_largest: _largest_eigenvalues,
    cp.lambda_max: _spectral("lambda_max"),
    cp.tr_inv: lambda write, atom: sy.trace(sy.inverse(write(atom.args[0]))),
    cp.von_neumann_entr: _von_neumann,
    closed.PowerPerspective: _power_perspective,
    closed.SoftMaximum: _soft_maximum,
    closed.TraceExp: _trace_exp,
    closed.LogTraceExp: _trace_exp,
    closed.NegativeTraceRoot: _trace_root,
    closed.PseudoInverseForm: _matrix_frac,
}
