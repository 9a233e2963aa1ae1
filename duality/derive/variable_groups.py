"""Dual variables that belong together, as those of a loop's steps do. A rewrite treats them alike.

A variable that was never enrolled is a family of its own.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import cvxpy as cp

from duality.model.internals import rename


class Member(NamedTuple):
    """A place in a family. The blocks of one matrix share a family, and differ in `block`."""

    family: Hashable
    labels: tuple[int | str | tuple[int, ...], ...] = ()
    block: str = ""


def enrol(variable: cp.Variable, member: Member | None) -> cp.Variable:
    """Give one of our own variables its place in a family, if it has one."""
    variable.member = member
    return variable


def membership(variable: cp.Expression) -> Member | None:
    """The place that `enrol` gave it, if any."""
    return getattr(variable, "member", None)


def successor(variable: cp.Variable, of: cp.Variable, step: str) -> cp.Variable:
    """Enrol a variable that a step of this name puts in the place of another."""
    member = membership(of)
    return enrol(variable, member and member._replace(family=(step, member.family)))


def family_of(variable: cp.Variable) -> Hashable:
    """A key that is equal for the variables of one family."""
    member = membership(variable)
    return variable.id if member is None else (member.family, member.block)


def families(variables: Iterable[cp.Variable]) -> list[list[cp.Variable]]:
    """The variables by family, oldest first."""
    groups: dict[Hashable, list[cp.Variable]] = {}
    for variable in sorted(variables, key=lambda each: each.id):
        groups.setdefault(family_of(variable), []).append(variable)
    return list(groups.values())


def keep(variable: cp.Variable, name: str) -> None:
    """Give a multiplier the user's name for it. No rewrite then removes it or changes its sign."""
    rename(variable, name)
    variable.is_kept = True


def is_kept(variable: cp.Variable) -> bool:
    """Whether `keep` marked it."""
    return getattr(variable, "is_kept", False)
