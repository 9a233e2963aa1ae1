"""Measuring the KKT conditions at one point of a smooth problem.

Missing multipliers are found by least squares. Every function is measured against its *row scale*:
how much it changes when x moves by its own size. That makes each check independent of how a
function is scaled. Arrays with an entry for each function have the objective first.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import lsq_linear

from duality.conic.highs import solve_lp
from duality.judge.checks import Check, as_checks
from duality.judge.evidence import Basis
from duality.judge.local_units import offset_of
from duality.judge.smooth_bounds import value_error_of, violation_of
from duality.model.arrays import Array, relative
from duality.model.standard_form import Model
from duality.model.tolerances import (
    ACTIVE,
    CERTAIN,
    CLEAR_GAIN,
    CONSTANT_SHARE,
    DEPENDENT,
    EPSILON,
    ROUNDING,
    STIFFEST,
    ZERO_OPTIMUM,
)
from duality.model.values import Point
from duality.search.smooth.smooth_problem import SmoothProblem

#: The reach is read from steps of the first of these shares of x's size that stays in the domain.
_STRIDES = (0.1, 1e-2, 1e-3, 1e-4, 1e-5)
#: Multipliers below these sizes, in units of the reaches, are tried at 0.
_IDLE = (1e-13, 1e-9, 1e-5)


class KktPoint:
    """A point x with its multipliers and checks. A multiplier given as NaN is recovered."""

    def __init__(
        self, problem: SmoothProblem, x: Array, tol: float, multipliers: Array | None = None
    ) -> None:
        self.problem, self.x, self.tol = problem, x, tol
        self._values, self._is_equality = problem.evaluate(x), problem.is_equality
        self.value, self.rows = problem.objective(x), self._values[1:]
        self._given = np.full(len(self.rows), np.nan) if multipliers is None else multipliers

    @cached_property
    def size(self) -> Array:
        """Each variable's own unit."""
        return self.problem.scales(self.x).size

    @cached_property
    def derivatives(self) -> tuple[Array, Array]:
        """The Jacobian and its error, for steps in units of x's size."""
        slopes, error = self.problem.jacobian(self.x)
        return slopes * self.size, error * self.size

    @cached_property
    def second_differences(self) -> Array:
        """For each function and variable, a second difference over a long step."""
        second_differences, probe = (
            np.full((len(self._values), len(self.x)), np.nan),
            self.problem.probe,
        )
        for j, unit in enumerate(np.diag(self.size)):
            for stride in _STRIDES:
                if np.isnan(second_differences[0, j]):
                    sums = probe(self.x + stride * unit) + probe(self.x - stride * unit)
                    second_differences[:, j] = (sums - 2 * self._values) / stride**2
        return np.asarray(np.nan_to_num(second_differences))

    @cached_property
    def row_scale(self) -> Array:
        """Each function's change over a step of x's size. Curvature counts for 1 at most.

        That keeps a steep wall nearby from excusing a violation.
        """
        slopes, second_differences = (
            np.abs(self.derivatives[0]).max(axis=1),
            np.abs(self.second_differences).max(axis=1),
        )
        return np.asarray(np.maximum(slopes, np.minimum(second_differences, 1.0)).clip(1e-300))

    @cached_property
    def scale(self) -> float:
        """The unit of errors in value: max(1, |f|), or less where the objective is small.

        A constant in the objective does not count, where the expressions show one.
        """
        row_scale, problem = float(self.row_scale[0]), self.problem
        offset = 0.0 if self.model is None else offset_of(self.model)
        size = min(abs(self.value), abs(self.value - offset))
        if row_scale < 1:
            step = problem.probe(self.x + problem.typical(self.x))[0] - self.value
            unit = min(1.0, float(np.nan_to_num(abs(step))))
            row_scale = unit if size < ZERO_OPTIMUM * unit else row_scale
        least = min(1.0, row_scale) if row_scale > 1e-300 else 1.0
        return max(size, least, CONSTANT_SHARE * abs(offset))

    @cached_property
    def misses(self) -> Array:
        return self.problem.misses(self.rows)

    @cached_property
    def violations(self) -> Array:
        """Each row's violation, divided by what a step of every variable's size changes in it."""
        slopes = np.abs(self.derivatives[0][1:]).sum(axis=1)
        return np.asarray(self.misses / np.maximum(slopes, self.row_scale[1:]))

    @cached_property
    def terms(self) -> Array:
        return self.problem.terms(self.x, self.derivatives[0] / self.size)

    @cached_property
    def rounding_violation(self) -> float:
        """The largest violation of a row, divided by the size of that row's terms."""
        return violation_of(self)

    @property
    def basis(self) -> Basis:
        return self.problem.basis

    @property
    def model(self) -> Model | None:
        return self.problem.layout.model

    @property
    def point(self) -> Point:
        """The values by the ids of the model's variables."""
        return self.problem.layout.values(self.x)

    @property
    def infeasibility(self) -> float:
        return float(self.violations.max(initial=0.0))

    @cached_property
    def active(self) -> Array:
        """For each row, whether it binds and so may have a multiplier."""
        return np.asarray(
            self._is_equality | (self.rows >= -ACTIVE * self.tol * self.row_scale[1:])
        )

    @cached_property
    def normals(self) -> Array:
        """The constraints' gradients, each over its row scale."""
        return np.asarray(self.derivatives[0][1:] / self.row_scale[1:, None])

    @cached_property
    def multipliers(self) -> Array:
        """The multipliers that come nearest to stationarity, on the active rows.

        One that should be 0 comes out as noise, which nothing may cancel. So small ones are dropped
        in turn, for as long as that helps. One that was given is dropped only if it is below `tol`.
        """
        is_given = ~np.isnan(self._given)
        used = is_given | (self.active & self.normals.any(axis=1))
        best = self._fitted(used)
        for share in _IDLE:
            least = np.where(is_given, min(share, self.tol), share) * self.row_scale[0]
            is_idle = used & (np.abs(best) * self.row_scale[1:] <= least)
            if best[is_idle].any():
                fewer = self._fitted(used & ~is_idle)
                if self._imbalance(fewer) <= max(self._imbalance(best), EPSILON):
                    best, used = fewer, used & ~is_idle
        return best

    def _fitted(self, used: Array) -> Array:
        """Return multipliers for these rows: the given ones, and the rest from least squares."""
        multipliers, slopes = np.where(used, np.nan_to_num(self._given), 0.0), self.derivatives[0]
        free = used & np.isnan(self._given)
        if free.any():
            target, most = (
                -(slopes[0] + multipliers @ slopes[1:]) / self.row_scale[0],
                1 / DEPENDENT,
            )
            bounds = np.where(self._is_equality[free], -most, 0.0), np.full(free.sum(), most)
            found = lsq_linear(self.normals[free].T, target, bounds, "bvls", tol=1e-15).x
            multipliers[free] = found * self.row_scale[0] / self.row_scale[1:][free]
        return np.asarray(multipliers)

    @property
    def weights(self) -> Array:
        """Each function's weight in the Lagrangian: 1, and then the multipliers."""
        return np.append(1.0, self.multipliers)

    @cached_property
    def _coupling(self) -> Array:
        """For each function and variable, how the slope changes as all the variables move."""
        signs = np.random.default_rng(0).uniform(0.5, 1, len(self.x)) * np.where(self.x < 0, -1, 1)
        for stride in _STRIDES[1:]:
            if np.isfinite(self.problem.probe(moved := self.x + stride * signs * self.size)).all():
                here, there = (self.problem.rough_jacobian(x, self.size) for x in (self.x, moved))
                noise = ROUNDING / _STRIDES[-1] * np.abs(self._values)[:, None]
                return np.asarray((np.abs(there - here) * self.size - noise).clip(0.0) / stride)
        return np.zeros_like(self.second_differences)

    def _imbalance(self, multipliers: Array) -> float:
        """∇L, with the error of its derivatives added, against the terms that should cancel.

        Each variable is judged by itself, so that no larger one can excuse it.
        """
        (slopes, error), weights = self.derivatives, np.append(1.0, multipliers)
        curve = np.abs(weights) @ np.maximum(np.abs(self.second_differences), self._coupling)
        residual = np.abs(weights @ slopes) + np.abs(weights[weights != 0]) @ error[weights != 0]

        def against(most: float) -> float:
            terms = np.abs(weights) @ np.abs(slopes) + curve.clip(max=most)
            return float(relative(residual, terms).max())

        most = STIFFEST * max(self.scale, 1.0)
        if against(np.inf) <= self.tol < against(most):
            # More counts only if L curves so in every direction that Newton's step gains little.
            hessian, doubt = self.problem.curvature(self.x, weights, np.diag(self.size))
            least = max(float(np.linalg.eigvalsh(hessian)[0]) - CERTAIN * doubt, 0.0)
            most = max(most, np.sqrt(least * self.scale / self.tol))
        return against(most)

    @cached_property
    def checks(self) -> dict[str, Check]:
        """The four KKT conditions, as relative errors."""
        wrong_sign = (
            np.where(self._is_equality, 0.0, -self.multipliers)
            * self.row_scale[1:]
            / self.row_scale[0]
        )
        errors = {
            "stationarity": self._imbalance(self.multipliers),
            "primal_feasibility": self.infeasibility,
            "dual_feasibility": wrong_sign.max(initial=0.0) + 0.0,
            "complementary_slackness": np.abs(self.multipliers * self.rows).sum() / self.scale,
        }
        return as_checks(errors, self.tol)

    @property
    def error(self) -> float:
        """The largest error of any check."""
        return max(check.value for check in self.checks.values())

    @cached_property
    def licq(self) -> bool:
        """Whether the active constraints' gradients are independent."""
        return _is_independent(self.normals[self.active])

    @cached_property
    def mfcq(self) -> bool:
        """Whether Mangasarian and Fromovitz's constraint qualification holds.

        The equalities' gradients are independent, and a direction along them enters all active
        rows.
        """
        normals, is_equality = self.normals[self.active], self._is_equality[self.active]
        if self.licq or not _is_independent(normals[is_equality]) or is_equality.all():
            return self.licq
        # Maximize t, where d runs along the equalities and enters every other row by t.
        A, rows = np.column_stack([normals, ~is_equality]), (np.where(is_equality, 0, -np.inf), 0)
        found = solve_lp(-np.eye(len(self.x) + 1)[-1], A, rows, (-1, 1))
        return found is not None and bool(np.max(normals[~is_equality] @ found[:-1]) < -DEPENDENT)

    def tangents(self, rows: Array) -> Array:
        """Orthonormal directions along these rows, for steps in units of x's size."""
        normals = self.normals[rows]
        largest = np.linalg.norm(normals, 2) if len(normals) else 0.0
        if largest <= DEPENDENT:
            return np.eye(len(self.x))
        return np.asarray(null_space(normals, DEPENDENT / largest))

    def is_feasible_beyond_doubt(self) -> bool:
        """Return whether the point is exactly feasible, or is so to rounding and MFCQ holds."""
        return self.rounding_violation == 0 or (self.rounding_violation <= ROUNDING and self.mfcq)

    def beats(self, other: "KktPoint") -> bool:
        """Whether this is a feasible point whose value is lower by more than the tolerance."""
        gain = (
            other.value - value_error_of(other) - self.value - value_error_of(self)
        ) / other.scale
        if gain > CLEAR_GAIN and self.rounding_violation <= ROUNDING:
            return True
        return gain > self.tol and self.is_feasible_beyond_doubt()


def _is_independent(normals: Array) -> bool:
    return not len(normals) or bool(np.linalg.matrix_rank(normals, DEPENDENT) == len(normals))
