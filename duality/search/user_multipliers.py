"""Reading the multipliers that a user or a solution file gives.

The judge takes Lagrangian multipliers m, which are >= 0 on every inequality. A shadow price is
d(optimum)/d(right side) = sense · direction · m. Here sense is +1 for a minimization, and direction
is the Lagrangian's slope in the row's right side (see `model.standard_form.Source`).
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, Literal, cast

import cvxpy as cp
import numpy as np

from duality.formats.points.saved_point import Prices
from duality.model.arrays import Array
from duality.model.constraint_lookup import Directory, by_index
from duality.model.internals import Shape
from duality.model.names import entry_names
from duality.model.standard_form import Model, Source
from duality.runtime.errors import InputError
from duality.search.user_input import read_array

#: In the order of the constraints; or by constraint, position, label or row name. None is
#: "not given".
UserMultipliers = Sequence[Any] | Mapping[Any, Any]
Convention = Literal["lagrangian", "shadow"]
#: For each block, an array for each of its sides, with NaN where nothing was given.
Multipliers = list[list[Array]]


@dataclass(frozen=True, eq=False)
class GivenMultipliers:
    """Multipliers as the user or a solution file gave them. `are_prices` is the convention."""

    values: UserMultipliers | Prices
    are_prices: bool = False


def by_row_name(problem: Any, given: UserMultipliers | None) -> UserMultipliers | None:
    """Turn a list with a number for each named row into a mapping. Leave anything else as it is."""
    names = entry_names(problem)
    if not names or not isinstance(given, list | tuple | np.ndarray) or len(given) != len(names):
        return given
    sizes = [constraint.size for constraint in problem.constraints]
    is_by_constraint = sizes == [1] * len(given) or not all(map(np.isscalar, given))
    return given if is_by_constraint else dict(zip(names, given, strict=True))


def read_multipliers(model: Model, given: GivenMultipliers) -> Multipliers:
    """Return the multipliers of the model's constraints, with NaN where none is given."""
    whole, by_name = _sorted_out(model, given.values)
    blocks = [[_unknown(side) for side in block.sides] for block in model.blocks]
    for place, value in whole.items():
        if value is None:
            continue
        index, source = model.sources[place]
        parts, what = blocks[index], f"the multiplier of {source.label}"
        values = value if len(parts) > 1 else [value]
        if not isinstance(values, Sized) or len(values) != len(parts):
            raise InputError(f"{what} must be a list of {len(parts)} arrays, one for each argument")
        for part, own in zip(parts, cast(Any, values), strict=True):
            array = read_array(own, _shape(part, source), what, np.iscomplexobj(part))
            source.insert(
                part, _from_prices(array, source, model.sense) if given.are_prices else array
            )
    rows: dict[int, Array] = {}
    for places, number in by_name:
        for place, row in places:
            index, source = model.sources[place]
            if place not in rows:
                rows[place] = np.array(source.extract(blocks[index][0], np.nan))
            sign = model.sense * source.direction if given.are_prices else 1.0
            if len(places) == 1:
                rows[place].flat[row] = sign * number
            else:
                # A row with two limits has one number, as an equality has: its sign picks a limit.
                sign = sign if given.are_prices else -source.direction
                rows[place].flat[row] = max(sign * number, 0.0)
    for place, array in rows.items():
        index, source = model.sources[place]
        source.insert(blocks[index][0], array)
    return blocks


def _from_prices(prices: Array, source: Source, sense: float) -> Array:
    """Convert shadow prices to multipliers. A cone has no right side, so its value is kept."""
    multipliers = np.asarray(sense * prices / source.direction) if source.direction else prices
    # CVXPY stores a >= b as b <= a, so with variables on both sides either may have been meant.
    is_reversed = source.is_reversible and -multipliers.min() > multipliers.max()
    return np.asarray(-multipliers) if is_reversed else multipliers


def _sorted_out(
    model: Model, given: UserMultipliers | Prices
) -> tuple[dict[int, Any], list[tuple[list[tuple[int, int]], float]]]:
    """Separate the multipliers of whole constraints, by position, from those of named rows."""
    sources, directory = [source for _, source in model.sources], model.directory
    if isinstance(given, Prices):
        # A row or a column with no limit has no multiplier.
        return {}, [
            *((directory.rows.get(name, []), price) for name, price in given.rows),
            *((directory.columns.get(name, []), cost) for name, cost in given.columns.items()),
        ]
    if not hasattr(given, "items"):
        return _in_order(given, len(model.constraint_ids), len(sources)), []
    whole: dict[int, Any] = {}
    by_name, labels = [], {source.label for source in sources}
    for key, value in _each_member(directory, cast(Mapping[Any, Any], given)):
        if limits := directory.limits_of(key):
            if value is not None:
                what = f"the multiplier of {directory.index.name_of(key)}"
                by_name.append((limits, float(read_array(value, (), what, is_complex=False))))
            continue
        first, *repeats = _find(directory, key, labels)
        whole[first] = value
        # An object that the problem lists twice has all of its multiplier at its first place.
        for place in repeats:
            index, source = model.sources[place]
            zeros = [np.zeros(_shape(side, source)) for side in model.blocks[index].sides]
            whole[place] = zeros if len(zeros) > 1 else zeros[0]
    return whole, by_name


def _each_member(directory: Directory, given: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """Yield the keys and values, with an indexed constraint's members in its place."""
    for key, value in given.items():
        if value is None or directory.members(key) is None:
            yield key, value
        else:
            members, name = directory.index.members(key) or {}, directory.index.name_of(key)
            yield from (
                each for each in by_index(members, value, name) if directory.limits_of(each[0])
            )


def _in_order(given: Any, count: int, with_implied: int) -> dict[int, Any]:
    """Number a list of multipliers. It may also cover the constraints that attributes imply."""
    if not isinstance(given, Sequence | np.ndarray) or isinstance(given, str):
        raise InputError("multipliers must be a list, or map constraints to arrays")
    if len(given) not in (count, with_implied):
        raise InputError(f"{len(given)} multipliers were given for {count} constraints")
    return dict(enumerate(given))


def _find(directory: Directory, key: Any, labels: Iterable[str]) -> list[int]:
    """Return the positions for a key. A file gives a position as text."""
    is_position = isinstance(key, str) and key.isascii() and key.isdigit() and key not in labels
    return directory.find(int(key) if is_position else key)


def _unknown(side: cp.Expression) -> Array:
    return np.full(side.shape, np.nan, complex if side.is_complex() else float, order="F")


def _shape(side: Any, source: Source) -> Shape:
    """Return the shape of one constraint's share of a side of its block."""
    places = source.places_in(side)
    return tuple(side.shape if places is None else places.shape)
