"""The user's problem, points and multipliers, checked and put in the model's terms."""

import re
from collections.abc import Mapping, Sequence, Sized
from typing import Any, cast

import cvxpy as cp
import numpy as np

from duality.errors import InputError, NotConvexError
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.directory import Directory
from duality.model.functions import NonlinearProblem
from duality.model.internals import Shape
from duality.model.names import names_in
from duality.model.problem import Model, Source
from duality.model.values import dense
from duality.nonconvex.layout import flattened
from duality.nonconvex.nlp.smooth import SmoothProblem
from duality.render.legend import Legend
from duality.render.printer import Printer

#: Values by variable or by variable name.
UserPoint = Mapping[Any, Any]
#: In the order of the constraints, or by constraint, position or label. None is "not given".
UserMultipliers = Sequence[Any] | Mapping[Any, Any]
#: For each block, an array for each of its sides, with NaN where nothing was given.
Multipliers = list[list[Array]]


def model_of(problem: cp.Problem, *, freeze: bool) -> Model:
    """The convex problem's Model. If it is not DCP, the error spells out the subexpression."""
    try:
        return build_model(problem, freeze=freeze)
    except NotConvexError as error:
        raise NotConvexError(error.template, _spelled(error.expression)) from None


def _spelled(node: cp.Expression) -> str:
    """As mathematics, and as CVXPY prints it where that is short enough to help."""
    text = Printer(Legend(names_in(node)))(node).text
    code = str(node) if sum(constant.size for constant in node.constants()) < 10 else text
    is_helpful = code != text and len(code) <= 60 and not re.search(r"\n|_wrap|var\d|param\d", code)
    return f"{text} (in CVXPY, {code})" if is_helpful else text


def read_array(value: Any, shape: Shape, what: str, is_complex: bool) -> Array:
    """The user's value as a finite array of this shape. `what` names it in an error."""
    try:
        array = dense(value)
        array = array.astype(complex if np.iscomplexobj(array) else float)
    except (TypeError, ValueError):
        raise InputError(f"{what} is not an array of numbers") from None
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
    """The user's point, as values by the ids of the model's own variables."""
    if not isinstance(point, Mapping):
        raise InputError("a point must map variables, or their names, to arrays")
    twins: dict[int | str, list[cp.Variable]] = {}
    for original, twin in model.originals:
        for key in {original.id, original.name(), twin.name()}:
            twins.setdefault(key, []).append(twin)
    values = {}
    for key, value in point.items():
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


def read_multipliers(model: Model, multipliers: UserMultipliers) -> Multipliers:
    """The user's multipliers, laid out by the model's blocks, with NaN where none is given."""
    given: dict[int, Any] = {}
    if isinstance(multipliers, Mapping):
        for key, value in multipliers.items():
            first, *repeats = model.directory.find(key)
            given[first] = value
            # An object that the problem lists twice has all of its multiplier at its first place.
            for place in repeats:
                index, source = model.sources[place]
                zeros = [np.zeros(_shape(side, source)) for side in model.blocks[index].sides]
                given[place] = zeros if len(zeros) > 1 else zeros[0]
    elif not isinstance(multipliers, Sequence | np.ndarray) or isinstance(multipliers, str):
        raise InputError("multipliers must be a list, or map constraints to arrays")
    elif len(multipliers) in (len(model.constraint_ids), len(model.sources)):
        given = dict(enumerate(multipliers))
    else:
        count = len(model.constraint_ids)
        raise InputError(f"{len(multipliers)} multipliers were given for {count} constraints")
    blocks = [[_unknown(side) for side in block.sides] for block in model.blocks]
    for place, value in given.items():
        if value is None:
            continue
        index, source = model.sources[place]
        parts, what = blocks[index], f"the multiplier of {source.label}"
        values = value if len(parts) > 1 else [value]
        if not isinstance(values, Sized) or len(values) != len(parts):
            raise InputError(f"{what} must be a list of {len(parts)} arrays, one for each argument")
        for part, own in zip(parts, cast(Any, values), strict=True):
            source.insert(part, read_array(own, _shape(part, source), what, np.iscomplexobj(part)))
    return blocks


def _unknown(side: cp.Expression) -> Array:
    return np.full(side.shape, np.nan, complex if side.is_complex() else float, order="F")


def _shape(side: Any, source: Source) -> Shape:
    """The shape of one constraint's share of a side of its block."""
    return tuple(side.shape) if source.rows is None else source.shape


def function_point(problem: NonlinearProblem, point: Any) -> Array:
    """The point of a NonlinearProblem as a flat vector, from an array or a mapping of x to one."""
    if isinstance(point, Mapping):
        if set(point) not in ({"x"}, {""}):
            raise InputError("the point of a NonlinearProblem is an array, or maps x to one")
        (point,) = point.values()
    return read_array(point, problem.start.shape, "the point", is_complex=False).ravel()


def function_multipliers(smooth: SmoothProblem, multipliers: UserMultipliers) -> Array:
    """The user's multipliers as a flat vector, inequalities first, with NaN for none given."""
    groups = smooth.layout.groups
    directory = Directory([group.source.label for group in groups], smooth.layout.ids)
    if isinstance(multipliers, Mapping):
        given = {directory.find(key)[0]: value for key, value in multipliers.items()}
    elif isinstance(multipliers, Sequence | np.ndarray) and len(multipliers) == len(groups):
        given = dict(enumerate(multipliers))
    else:
        raise InputError(
            f"multipliers must be a list of {len(groups)}, or map constraints to arrays"
        )
    arrays = [np.full(group.shape, np.nan) for group in groups]
    for place, value in given.items():
        if value is not None:
            what = f"the multiplier of {groups[place].source.label}"
            arrays[place] = read_array(value, groups[place].shape, what, is_complex=False)
    return flattened(arrays)
