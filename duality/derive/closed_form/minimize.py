"""The list of rules, and the infimum of a function in one branch."""

from collections.abc import Callable
from contextlib import suppress

import sympy as sp

from duality.derive.closed_form.evaluation import size_of
from duality.derive.closed_form.parts import Least, Minimize, Part
from duality.derive.closed_form.rules.affine_change import affine_change
from duality.derive.closed_form.rules.convex import convex
from duality.derive.closed_form.rules.homogeneous import homogeneous
from duality.derive.closed_form.rules.identities import completed_square, identities
from duality.derive.closed_form.rules.integer import integer
from duality.derive.closed_form.rules.log_sum_exp import log_sum_exp
from duality.derive.closed_form.rules.monomial import monomial, on_orthant
from duality.derive.closed_form.rules.norms import largest_entry, norm
from duality.derive.closed_form.rules.one_variable import one_variable
from duality.derive.closed_form.rules.polynomial import polynomial
from duality.derive.closed_form.rules.quadratic import quadratic
from duality.derive.closed_form.rules.waves import waves
from duality.derive.closed_form.signs import NoClosedFormError, Signs

#: The first rule that gives a result is used.
RULES: tuple[Callable[[Part, Signs, Minimize], Least | None], ...] = (
    quadratic, norm, on_orthant, affine_change, one_variable, monomial, log_sum_exp, polynomial,
    largest_entry, homogeneous, integer, identities, completed_square, waves, convex,
)  # fmt: skip
#: The most nodes in a part that the rules are tried on.
MAX_NODES = 1500


def minimize(whole: Part, signs: Signs) -> Least:
    """Return the infimum. Raises NoClosedFormError if a part has no rule, and none is unbounded."""
    if size_of(whole.function, MAX_NODES) > MAX_NODES:
        raise NoClosedFormError
    value, parts = whole.split()
    point: dict[sp.Symbol, sp.Expr] = {}
    is_known = True
    for part in parts:
        if (least := _by_a_rule(part, signs)) is None:
            is_known = False
        elif least.is_unbounded:
            return least
        else:
            value, point = value + least.value, point | dict(least.point)
    if not is_known:
        raise NoClosedFormError
    return Least(value, point)


def _by_a_rule(part: Part, signs: Signs) -> Least | None:
    for rule in RULES:
        signs.allowance.require()
        with suppress(NoClosedFormError):
            if (least := rule(part, signs, minimize)) is not None:
                return least
    return None
