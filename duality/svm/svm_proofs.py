"""Proofs for support vector machines, from the numerical answer in a report.

Any classifier bounds the optimum from above, once it meets a hard margin. Any α within its bounds
and with Σ αᵢyᵢ = 0 bounds it from below. The report's are made so exactly, in rationals.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq

from duality.judge.proof import checker
from duality.judge.proof.checker import MAX_DEGREE, ZERO, Program, Svm, Vector, combination, dot
from duality.judge.proof.rationals import as_float, exact
from duality.model.arrays import Array
from duality.report.proof import Proof, checked_proof
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.errors import UnsupportedError
from duality.search.exact.prover import deadline_of
from duality.search.exact.qp_witnesses import Witnesses, settle_feasibility
from duality.svm.classifier import Classifier
from duality.svm.kernels.kernel import kernel_for
from duality.svm.problem.arguments import as_points, labels_of, upper_bounds_of, weights_of
from duality.svm.problem.machine import Machine, machine_for
from duality.svm.problem.sample import Training
from duality.svm.svm_report import SvmReport
from duality.svm.svm_verify import verify

#: Separability is left to an exact LP only up to this many coefficients.
_MOST_ENTRIES = 1_000_000
#: A rescaled margin exceeds 1 by this factor, so that the checker's interval for it stays above 1.
_ALLOWANCE = 1 + fmpq(1, 2**60)
_DEFAULTS: dict[str, Any] = {
    "C": 1.0,
    "kernel": "linear",
    "gamma": "scale",
    "degree": 3,
    "coef0": 0.0,
}


@dataclass(frozen=True, eq=False)
class ExactSvm:
    """An SVM in rationals. `rows` has the place of each of its points among the input rows."""

    problem: Svm
    rows: Array


def require_provable(settings: Mapping[str, Any]) -> None:
    """Raise if this kind of SVM or kernel has no proofs. `settings` are arguments of `verify`."""
    given = _DEFAULTS | dict(settings)
    name = "callable" if callable(given["kernel"]) else str(given["kernel"]).lower()
    if machine_for(given.get("kind", "svc"), loss=given.get("loss", "hinge")) != Machine():
        raise UnsupportedError("proofs are for the kind svc, with the hinge loss")
    if name in ("callable", "sigmoid", "precomputed"):
        raise UnsupportedError(f"proofs are for the linear, poly and rbf kernels, not a {name} one")
    if name.startswith("poly") and (given["coef0"] < 0 or given["degree"] > MAX_DEGREE):
        raise UnsupportedError(
            f"a proof needs a poly kernel with coef0 at least 0 and a degree up to {MAX_DEGREE}"
        )


def exact_svm(X: Any, y: Any, settings: Mapping[str, Any]) -> ExactSvm:
    """Return, in rationals, the SVM that `verify` solves with these arguments, on X as given."""
    require_provable(settings)
    given, X = _DEFAULTS | dict(settings), as_points(X)
    labels, weights = labels_of(y, X.shape[0]), weights_of(given.get("sample_weight"), X.shape[0])
    upper_bounds = upper_bounds_of(given["C"], labels, weights, given.get("class_weight"))
    kernel = kernel_for(X, weights, *(given[k] for k in ("kernel", "gamma", "degree", "coef0")))
    has_intercept = bool(given.get("fit_intercept", True))
    sample = Training(X, labels, upper_bounds, kernel, has_intercept).binary(given.get("positive"))
    table, is_poly = sp.csr_array(sample.X), kernel.name == "poly"
    cells = list(zip(table.indices.tolist(), table.data.tolist(), strict=True))
    problem = Svm(
        kernel.name,
        exact(kernel.gamma) if kernel.name != "linear" else ZERO,
        kernel.degree if is_poly else 0,
        exact(kernel.coef0) if is_poly else ZERO,
        has_intercept,
        [{j: exact(v) for j, v in cells[a:b] if v} for a, b in pairwise(table.indptr.tolist())],
        sample.y.astype(int).tolist(),
        None if sample.is_hard else list(map(exact, sample.upper_bounds.tolist())),
    )
    return ExactSvm(problem, sample.rows)


def prove(X: Any, y: Any, *, time_limit: float | None = None, **settings: Any) -> Proof:
    """Prove bounds on an SVM's optimum, in exact arithmetic.

    The answer of `verify` is made exactly feasible in rationals. The bounds are as tight as that
    answer, so a smaller `tol` tightens them. For a hard margin, the proof shows that the data is,
    or is not, separable.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (rows, features)
        The points.
    y : array-like of shape (rows,)
        The labels.
    time_limit : float, optional
        The most seconds for solving and proving.
    **settings
        Other arguments of `verify`. The kind must be "svc" with the hinge loss, and the kernel
        linear, RBF, or polynomial with `coef0` ≥ 0. A `feature_map` is not supported.

    Returns
    -------
    Proof
        The bounds `lower` and `upper`, with the points that establish them.

    Examples
    --------
    >>> import duality
    >>> proof = duality.svm.prove([[0], [2], [3]], [0, 1, 1], C=10)
    >>> proof.lower <= 0.5 <= proof.upper, proof.upper - proof.lower < 1e-6
    (True, True)
    """
    if settings.get("feature_map") is not None:
        raise UnsupportedError("a proof takes no feature_map; give it the mapped points as X")
    machine, deadline = exact_svm(X, y, settings), deadline_of(time_limit)
    report = verify(X, y, time_limit=time_limit, **settings)
    return prove_svm(machine, report, max(deadline.left, 1e-9))


def prove_svm(machine: ExactSvm, report: SvmReport, time_limit: float | None = None) -> Proof:
    """Build a proof from a report's answer. A poor answer gives loose bounds, never false ones."""
    p, deadline = machine.problem, deadline_of(time_limit)
    alpha: Vector = {}
    found: tuple[Vector, fmpq] | None = None if p.prices is None else ({}, ZERO)
    overlap, reason = None, "no classifier was found that separates the data exactly"
    if report.svm is not None and np.isfinite([*report.svm.alpha, report.svm.b]).all():
        alpha = _feasible(p, report.svm.alpha[machine.rows])
        found = _classifier(p, report.svm, machine.rows)
    if found is None:
        suspects = np.flatnonzero(np.isin(machine.rows, report.overlap)).tolist()
        try:
            found, overlap = _separability(p, suspects, deadline)
        except GaveUp as error:
            reason = str(error)
    weights, b = found or (None, ZERO)
    witnesses = {"weights": weights, "intercept": b, "alpha": alpha, "overlap": overlap}
    reasons = [f"No upper bound is proved: {reason}."] if found is None and overlap is None else []
    return checked_proof(p, witnesses, reasons)


def _feasible(p: Svm, values: Array) -> Vector:
    """Make α exactly feasible: clip it, and cut the heavier class's excess, free rows first."""
    alpha = {i: exact(v) for i, v in enumerate(values.tolist()) if v > 0}
    upper_bounds = p.prices
    if upper_bounds is not None:
        alpha = {i: min(v, upper_bounds[i]) for i, v in alpha.items()}
    excess = sum((v * p.labels[i] for i, v in alpha.items()), ZERO) if p.intercept else ZERO
    for i in sorted(
        alpha, key=lambda i: (upper_bounds is not None and alpha[i] == upper_bounds[i], -alpha[i])
    ):
        if excess * p.labels[i] > 0:
            cut = min(alpha[i], abs(excess))
            alpha[i], excess = alpha[i] - cut, excess - cut * p.labels[i]
    return {i: v for i, v in alpha.items() if v != 0}


def _classifier(p: Svm, svm: Classifier, rows: Array) -> tuple[Vector, fmpq] | None:
    """Return the weights and b in rationals. For a hard margin, scale the least margin to 1."""
    values = svm.w if p.kernel == "linear" and svm.w is not None else svm.alpha[rows] * p.labels
    weights = {j: exact(v) for j, v in enumerate(values.tolist()) if v and math.isfinite(v)}
    b = exact(svm.b) if p.intercept else ZERO
    if p.prices is not None:
        return weights, b
    with checker.in_balls():
        scores = checker.scores(p, weights)[0]
        least = min(checker.below(y * (s + b)) for y, s in zip(p.labels, scores, strict=True))
    if not (near := as_float(least, upward=False)) > 0:
        return None
    factor = (_ALLOWANCE if p.kernel == "rbf" else 1) / exact(near)
    return combination([(factor, weights)]), factor * b


def _separability(
    p: Svm, suspects: Sequence[int], deadline: Deadline
) -> tuple[tuple[Vector, fmpq] | None, Vector | None]:
    """Find a separator or an overlap by an exact LP: on the `suspects`, then on all rows."""
    seen: dict[Any, int] = {}
    for i, x in enumerate(p.points):
        first = seen.setdefault(() if p.kernel == "rbf" and p.gamma == 0 else (*x.items(),), i)
        if p.labels[first] != p.labels[i]:
            return None, {first: fmpq(1), i: fmpq(1)}
    if p.kernel == "rbf":
        # It separates any distinct points, so there is no overlap to look for.
        return None, None
    for rows in filter(None, (suspects, range(len(p.points)))):
        program, found = _margins(p, rows), Witnesses()
        settle_feasibility(program, found, deadline)
        if found.farkas is not None:
            return None, {rows[k]: v for k, v in found.farkas.items()}
        if found.point is not None and len(rows) == len(p.points):
            b = found.point.pop(program.variables - 1, ZERO)
            return (found.point, b if p.intercept else ZERO), None
    return None, None


def _margins(p: Svm, rows: Sequence[int]) -> Program:
    """Return the LP yᵢ(w·φ(xᵢ) + b) >= 1 on the rows, with b as the last variable."""
    features = [p.points[i] for i in rows]
    if (len(rows) ** 2 if p.kernel == "poly" else sum(map(len, features))) > _MOST_ENTRIES:
        raise GaveUp("the data is too large to settle its separability by an exact LP")
    if p.kernel == "poly":
        products = [[dot(x, z) for z in features] for x in features]
        features = [
            {k: checker.kernel(p, xz, ZERO, ZERO) for k, xz in enumerate(line)} for line in products
        ]
    width = 1 + max((j for x in features for j in x), default=0)
    offset = {width: fmpq(int(p.intercept))}
    lines = [
        (combination([(-p.labels[i], x | offset)]), "<=", fmpq(-1))
        for i, x in zip(rows, features, strict=True)
    ]
    return Program("minimize", width + 1, ZERO, {}, {}, lines)
