"""Reading the user's problem and points, with an error that names whatever is wrong.

The results are in terms of the model: our private copy of the problem, with its own variables.
"""

import re
from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.counterpart import is_auxiliary
from duality.model.internals import Shape
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.outer_variables import restore_outer
from duality.model.standard_form import Model
from duality.model.values import dense
from duality.paper.writer import expression_text
from duality.runtime.errors import InputError, NotConvexError

#: Values by variable, or by the name of a variable, an entry or a column.
UserPoint = Mapping[Any, Any]


def model_of(problem: cp.Problem, *, freeze: bool) -> Model:
    """Build a convex problem's model. If it is not DCP, the error spells out the subexpression."""
    try:
        return build_model(problem, freeze=freeze)
    except NotConvexError as error:
        raise NotConvexError(error.template, _spelled(error.expression)) from None


def inner_model(problem: cp.Problem) -> Model:
    """Build the model of a problem whose outer variables were replaced by parameters."""
    try:
        return build_model(problem, freeze=False)
    except NotConvexError as error:
        culprit = expression_text(restore_outer(error.expression)(error.expression))
        raise NotConvexError(f"with the outer variables held, {error.template}", culprit) from None


def _spelled(node: cp.Expression) -> str:
    """Write a node as mathematics, and as CVXPY prints it where that is short enough to help."""
    text = expression_text(node)
    code = str(node) if sum(constant.size for constant in node.constants()) < 10 else text
    is_helpful = code != text and len(code) <= 60 and not re.search(r"\n|_wrap|var\d|param\d", code)
    return f"{text} (in CVXPY, {code})" if is_helpful else text


def read_array(value: Any, shape: Shape, what: str, is_complex: bool) -> Array:
    """Convert the user's value to a finite array of this shape. `what` names it in an error."""
    try:
        array = dense(value)
        array = array.astype(complex if np.iscomplexobj(array) else float)
    except (TypeError, ValueError):
        raise InputError(f"{what} is not an array of numbers") from None
    except OverflowError:
        raise InputError(f"{what} holds a number that is too large for a float") from None
    is_flat = array.size == np.prod(shape) and np.squeeze(array).shape == tuple(
        n for n in shape if n != 1
    )
    if array.shape != shape and not is_flat:
        raise InputError(f"{what} has shape {array.shape}, where {shape} is needed")
    if not np.isfinite(array).all():
        raise InputError(f"{what} holds NaN or inf")
    if not is_complex and np.any(np.imag(array)):
        raise InputError(f"{what} is complex, where real numbers are needed")
    return np.reshape(array if is_complex else np.real(array), shape)


def read_point(model: Model, point: UserPoint) -> dict[int, Array]:
    """Return the user's point, as values by the ids of the model's own variables."""
    if not isinstance(point, Mapping):
        raise InputError("a point must map variables, or their names, to arrays")
    twins: dict[int | str, list[cp.Variable]] = {}
    for original, twin in model.originals:
        for key in {original.id, original.name(), twin.name()}:
            twins.setdefault(key, []).append(twin)
    values = {}
    for key, value in point.items():
        if is_auxiliary(key):
            continue
        name = key if isinstance(key, str) else key.name() if isinstance(key, cp.Variable) else key
        found = twins.get(key.id if isinstance(key, cp.Variable) else str(key), [])
        if not found:
            known = ", ".join(twin.name() for _, twin in model.originals[:10])
            raise InputError(f"the problem has no variable {name}; it has {known}")
        if len(found) > 1:
            raise InputError(
                f"{len(found)} variables are named {name}; give each a name of its own"
            )
        if value is not None:
            twin = found[0]
            values[twin.id] = read_array(
                value, twin.shape, f"the value of {name}", twin.is_complex()
            )
    for _, twin in model.originals:
        if twin.id not in values:
            raise InputError(f"the point has no value for the variable {twin.name()}")
    return values


def function_point(problem: NonlinearProblem, point: Any) -> Array:
    """Convert the point of a NonlinearProblem, an array or {"x": array}, to a flat vector."""
    if isinstance(point, Mapping):
        if set(point) not in ({"x"}, {""}):
            raise InputError("the point of a NonlinearProblem is an array, or maps x to one")
        (point,) = point.values()
    return read_array(point, problem.start.shape, "the point", is_complex=False).ravel()
