"""A problem of plain Python functions as one vector function, with their results checked."""

from dataclasses import replace
from itertools import chain

import numpy as np

from duality.model.arrays import Array
from duality.model.nonlinear_problem import Function, NonlinearProblem
from duality.model.scipy_constraints import Limit
from duality.model.standard_form import Source
from duality.model.tolerances import CERTAIN, DEFAULT_TOL
from duality.runtime.errors import InputError
from duality.runtime.messages import one_line
from duality.search.flat_layout import Group, Layout, flattened
from duality.search.smooth.smooth_problem import SmoothProblem, spelled


class FunctionProblem(SmoothProblem):
    """A smooth problem whose functions, and perhaps derivatives, are the user's own."""

    def __init__(self, problem: NonlinearProblem, at: Array | None = None) -> None:
        """The constraints' shapes are read at the point `at`, or else at the start."""
        self._shape, start = problem.start.shape, problem.start.ravel().copy()
        self._functions = [problem.f, *problem.inequalities, *problem.equalities]
        self._derivatives = [
            problem.gradient,
            *problem.inequality_jacobians,
            *problem.equality_jacobians,
        ]
        self._names = ["the objective"] + [
            function.label if isinstance(function, Limit) else f"{kind} {place}"
            for kind, given in (
                ("inequality", problem.inequalities),
                ("equality", problem.equalities),
            )
            for place, function in enumerate(given)
        ]
        x = start if at is None else at
        self._shapes = [
            self._call(f, name, x).shape
            for f, name in zip(self._functions, self._names, strict=True)
        ]
        if np.prod(self._shapes[0]) != 1:
            raise InputError(f"the objective must return one number, not shape {self._shapes[0]}")
        groups = []
        for place, (function, name, shape) in enumerate(
            zip(self._functions[1:], self._names[1:], self._shapes[1:], strict=True)
        ):
            source = Source(name, place, shape)
            if isinstance(function, Limit):
                source = replace(source, names=function.names, direction=function.direction)
            groups.append(Group(source, shape, place >= len(problem.inequalities)))
        ids = tuple(map(id, self._functions[1:]))
        super().__init__(Layout(tuple(groups), ids, shape=self._shape), sense=1.0)
        self.start = start
        sizes = (np.full(int(np.prod(shape)), k) for k, shape in enumerate(self._shapes))
        self._owners = np.fromiter(chain(*sizes), dtype=int)

    def _call(self, function: Function, name: str, x: Array) -> Array:
        """Call a function of the user's. A failure or a bad result is an InputError."""
        point = x.reshape(self._shape)
        try:
            returned = function(point.copy())
        except Exception as error:
            fault = f"{type(error).__name__}: {one_line(error, 200)}"
            raise InputError(f"{name} raised {fault}, at x = {spelled(point.ravel())}") from error
        try:
            value = np.asarray(returned)
            value = value.astype(float, casting="no" if value.dtype == bool else "same_kind")
        except (TypeError, ValueError, OverflowError):
            what = f"{returned!r:.40}, where real numbers are needed,"
            raise InputError(f"{name} returned {what} at x = {spelled(point.ravel())}") from None
        if not np.isfinite(value).all():
            what = "NaN" if np.isnan(value).any() else "inf"
            raise InputError(f"{name} returned {what} at x = {spelled(point.ravel())}")
        return value

    def evaluate(self, x: Array) -> Array:
        values = []
        for function, name, shape in zip(self._functions, self._names, self._shapes, strict=True):
            values.append(self._call(function, name, x))
            if values[-1].shape != shape:
                change = f"shape {shape} at first, and {values[-1].shape}"
                raise InputError(f"{name} returned {change} at x = {spelled(x)}")
        return flattened(values)

    def _given(self, k: int, x: Array) -> Array:
        """Return the user's derivative of function k, with its rows in column-major order."""
        derivative, name, shape = self._derivatives[k], self._names[k], self._shapes[k]
        assert derivative is not None
        value = self._call(derivative, f"the derivative of {name}", x)
        if value.size != np.prod(shape) * len(x):
            wanted = (*shape, *self._shape)
            raise InputError(f"the derivative of {name} has shape {value.shape}, not {wanted}")
        return value.reshape(*shape, len(x)).reshape(-1, len(x), order="F")

    def rough_jacobian(self, x: Array, size: Array) -> Array:
        if None in self._derivatives or np.isnan(self.probe(x)[0]):
            return super().rough_jacobian(x, size)
        return np.vstack([self._given(k, x) for k in range(len(self._functions))])

    def jacobian(self, x: Array) -> tuple[Array, Array]:
        """Return the Jacobian and its error.

        A given derivative is first compared with differences.
        """
        found, error = super().jacobian(x)
        for k in (k for k, derivative in enumerate(self._derivatives) if derivative is not None):
            rows, given, size = self._owners == k, self._given(k, x), self.scales(x).size
            whole = np.max(np.abs(given) * size, axis=1) + np.abs(self.evaluate(x)[rows])
            whole += np.abs(self.probe(x + size / 10) - self.evaluate(x))[rows]
            excess = (
                np.abs(given - found[rows])
                - CERTAIN * error[rows]
                - DEFAULT_TOL * np.nan_to_num(whole, nan=1.0)[:, None] / size
            )
            i, j = np.unravel_index(np.argmax(excess), excess.shape)
            if excess[i, j] > 0:
                raise InputError(
                    f"the derivative of {self._names[k]} is wrong: by entry {j} of x it gives "
                    f"{given[i, j]:.8g}, and differences give {found[rows][i, j]:.8g}, "
                    f"at x = {spelled(x)}"
                )
            found[rows], error[rows] = given, 0.0
        return found, error
