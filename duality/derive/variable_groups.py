"""Families of dual variables: those that belong together, such as one for each step of a loop.

A rewrite treats all members of a family alike, and they share a name. A variable that was never
enrolled is a family of its own.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import cvxpy as cp

from duality.model.internals import rename


class Member(NamedTuple):
    """A variable's place in a family, where `labels` are its loop indices.

    The blocks of one matrix share a family, and differ in `block`.
    """

    family: Hashable
    labels: tuple[int | str | tuple[int, ...], ...] = ()
    block: str = ""


def enrol(variable: cp.Variable, member: Member | None) -> cp.Variable:
    """Record the place of a dual variable in its family, and return the variable."""
    variable.member = member
    return variable


def membership(variable: cp.Expression) -> Member | None:
    """Return the place that `enrol` recorded, if any."""
    return getattr(variable, "member", None)


def successor(variable: cp.Variable, of: cp.Variable, step: str) -> cp.Variable:
    """Enrol a variable that the rewrite named `step` puts in the place of the variable `of`."""
    member = membership(of)
    return enrol(variable, member and member._replace(family=(step, member.family)))


def family_of(variable: cp.Variable) -> Hashable:
    """Return a key that is equal for the variables of one family."""
    member = membership(variable)
    return variable.id if member is None else (member.family, member.block)


def families(variables: Iterable[cp.Variable]) -> list[list[cp.Variable]]:
    """Group the variables by family, oldest first."""
    groups: dict[Hashable, list[cp.Variable]] = {}
    for variable in sorted(variables, key=lambda each: each.id):
        groups.setdefault(family_of(variable), []).append(variable)
    return list(groups.values())


def keep(variable: cp.Variable, name: str) -> None:
    """Give a multiplier the user's name for it. No rewrite then removes it or changes its sign."""
    rename(variable, name)
    variable.is_kept = True


def is_kept(variable: cp.Variable) -> bool:
    """Check whether `keep` marked the variable."""
    return getattr(variable, "is_kept", False)
