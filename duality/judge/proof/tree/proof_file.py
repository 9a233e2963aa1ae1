"""Checks the file of a proof for an integer or nonconvex problem."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from duality.judge.proof.checker import (
    READINGS,
    ExactBound,
    expect,
    fraction,
    in_balls,
    read_choice,
    read_fields,
    read_number,
    require,
)
from duality.judge.proof.tree.branches import tree_bound
from duality.judge.proof.tree.dual_optimum import (
    descent_bound,
    mixture_bound,
    multipliers_bound,
    ray_bound,
)
from duality.judge.proof.tree.feasible_point import point_bound
from duality.judge.proof.tree.intervals import ABOVE, BELOW, End, is_finite
from duality.judge.proof.tree.program import Factorable, read_program

FORMAT, VERSION = "duality-tree-proof", 1
#: Each witness, which may be null, with its check and the bound that holds without it.
WITNESSES: dict[str, tuple[Callable[..., End], End]] = {
    "tree": (tree_bound, BELOW),
    "point": (point_bound, ABOVE),
    "descent": (descent_bound, ABOVE),
    "dual": (multipliers_bound, BELOW),
    "mixture": (mixture_bound, ABOVE),
    "ray": (ray_bound, ABOVE),
}


class Bounds(NamedTuple):
    """lower <= p* <= upper, and dual_lower <= d* <= dual_upper."""

    lower: ExactBound = -inf
    upper: ExactBound = inf
    dual_lower: ExactBound = -inf
    dual_upper: ExactBound = inf

    def negated(self) -> "Bounds":
        return Bounds(-self.upper, -self.lower, -self.dual_upper, -self.dual_lower)


def bound_from(
    p: Factorable, name: str, witness: Any, poll: Callable[[], None] = lambda: None
) -> ExactBound:
    """The bound that one witness establishes for a minimization. Raises if it does not hold."""
    check, end = WITNESSES[name]
    more = [poll] if check in (tree_bound, multipliers_bound) else []
    with in_balls():
        found: End = end if witness is None else check(p, witness, *more)
    return fraction(found) if is_finite(found) else found.sign * inf


def combined(found: dict[str, ExactBound], sense: str) -> Bounds:
    """The bounds in the problem's own sense, from those of the witnesses and from d* <= p*."""
    upper, dual = min(found.get("point", inf), found.get("descent", inf)), found.get("dual", -inf)
    ceiling = min(upper, found.get("mixture", inf), found.get("ray", inf))
    bounds = Bounds(max(found.get("tree", -inf), dual), upper, dual, ceiling)
    return bounds if sense == "minimize" else bounds.negated()


def examine(data: Any) -> tuple[str, Factorable, Bounds]:
    """The reading, the problem and the bounds in a file's JSON. Raises unless they are shown."""
    keys = " ".join(("format version reading problem witnesses", *Bounds._fields))
    name, version, reading, stated, listed, *ends = read_fields(data, keys)
    expect(name == FORMAT, "this is not a proof file")
    expect(type(version) is int and version == VERSION, f"only version {VERSION} can be read")
    claim = Bounds(*(float(c) if c in ("inf", "-inf") else fraction(read_number(c)) for c in ends))
    reading, p = read_choice(reading, *READINGS), read_program(stated)
    witnesses = zip(WITNESSES, read_fields(listed, " ".join(WITNESSES)), strict=True)
    shown = combined({key: bound_from(p.minimizing(), key, w) for key, w in witnesses}, p.sense)
    for key, claimed, proved in zip(Bounds._fields, claim, shown, strict=True):
        is_shown = claimed <= proved if key.endswith("lower") else claimed >= proved
        require(is_shown, f"the witnesses do not establish the {key.replace('_', ' ')} bound")
    return reading, p, claim
