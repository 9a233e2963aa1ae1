"""The infimum of one part for all multipliers: derived, tested, and merged into cases."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import sympy as sp

from duality.derive.closed_form.cases import Case, merged
from duality.derive.closed_form.conditions import Conditions, all_hold
from duality.derive.closed_form.evaluation import MP, Numbers, precise, size_of
from duality.derive.closed_form.minimize import MAX_NODES, minimize
from duality.derive.closed_form.numerical_test import passes
from duality.derive.closed_form.parts import Least, Part
from duality.derive.closed_form.rules.quadratic import reduced
from duality.derive.closed_form.samples import samples_of
from duality.derive.closed_form.signs import (
    Allowance,
    NoClosedFormError,
    Signs,
    factored,
    require_small,
)

#: The samples for a branch with a finite value, and for one without.
_SAMPLES = {False: 3, True: 2}
#: Only a formula with fewer nodes than this is tried in other forms.
_TIDIED = 150
#: What SymPy raises on algebra that it cannot do, such as comparing a complex number.
ALGEBRA_ERRORS = (
    NoClosedFormError, TypeError, ValueError, ArithmeticError, NotImplementedError,
    RecursionError, sp.polys.polyerrors.BasePolynomialError,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class ClosedPart:
    """A part with a closed form. Where none of the `cases` holds, its infimum is −∞.

    `printed` are the same cases, merged further by reading 0 log 0 as 0.
    """

    part: Part
    branches: tuple[tuple[Conditions, Least], ...]
    cases: tuple[Case, ...]
    printed: tuple[Case, ...]
    assumptions: Conditions


@dataclass(frozen=True, eq=False)
class OpenPart:
    """A part with no closed form. Its infimum is that of `rest`, with some variables `eliminated`.

    It `is_dropped` if the rules gave a formula that failed the numerical test.
    """

    part: Part
    rest: Part
    eliminated: Mapping[sp.Symbol, sp.Expr]
    is_dropped: bool = False


def part_infimum(
    part: Part, parameters: Mapping[sp.Symbol, sp.Expr], allowance: Allowance
) -> ClosedPart | OpenPart:
    """Return the part's closed form if it has one that passes the test, and else its reduction."""
    is_dropped = False
    with suppress(*ALGEBRA_ERRORS):
        signs = Signs(parameters, allowance)
        branches = [
            (c, _tidied(least)) for c, least in signs.explore(lambda: minimize(part, signs))
        ]
        if (closed := _tested(part, branches, signs)) is not None:
            return closed
        is_dropped = True
    with suppress(*ALGEBRA_ERRORS):
        if not allowance.is_spent and size_of(part.function, MAX_NODES) <= MAX_NODES:
            return OpenPart(part, *reduced(part, allowance), is_dropped)
    return OpenPart(part, part, {}, is_dropped)


def _tested(
    part: Part, branches: list[tuple[Conditions, Least]], signs: Signs
) -> ClosedPart | None:
    given, allowance = tuple(signs.assumptions), signs.allowance
    used = sp.Tuple(part.function, *(e for e, _ in part.region)).free_symbols
    symbols, finite, tested = sorted(used - set(part.variables), key=str), [], []
    for conditions, least in branches:
        allowance.require()
        count = _SAMPLES[least.is_unbounded] if part.nonlinear or signs.parameters else 1
        samples = samples_of((*conditions, *given), symbols, signs.parameters, count)
        if not all(passes(part, least, at) for at in samples):
            return None
        tested += [(at, precise(least.value, at)) for at in samples]
        finite += [] if least.is_unbounded else [Case(conditions, least.value, tuple(samples))]
    cases = merged(finite, given, False, allowance)
    printed = merged(cases, given, True, allowance)
    is_same = all(_gives(each, at, value) for each in (cases, printed) for at, value in tested)
    return ClosedPart(part, tuple(branches), cases, printed, given) if tested and is_same else None


def _gives(cases: tuple[Case, ...], at: Numbers, value: object) -> bool:
    """Return whether the merged cases still give a branch's value."""
    own = [precise(c.value, at, limits=True) for c in cases if all_hold(c.conditions, at)]
    return all(each == value or MP.almosteq(each, value, 1e-30) for each in own or [MP.ninf])


def _tidied(least: Least) -> Least:
    if least.is_unbounded:
        return least
    return Least(tidy(least.value), {x: tidy(value) for x, value in least.point.items()})


def tidy(given: sp.Expr, may_factor: bool = True) -> sp.Expr:
    """Return the shortest of a few forms of a small expression."""
    if given.is_Atom or size_of(given, _TIDIED) > _TIDIED or given.has(sp.CRootOf):
        return given
    forms = [sp.expand_mul(given, deep=False), given]
    with suppress(NoClosedFormError):
        if given.is_rational_function():
            whole = factored(given)
            forms += [whole] * may_factor + ([whole.expand()] if whole.is_polynomial() else [])
        elif given.is_number and not given.has(sp.log, sp.exp):
            forms.append(require_small(given).expand())
    return min(forms, key=sp.count_ops)
