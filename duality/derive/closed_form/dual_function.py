"""The dual function of a problem: a constant, plus the infimum of each part of the Lagrangian.

Everything here is for sense · L, which is minimized, except where the user's sense is named.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import sympy as sp

from duality.derive.closed_form.cases import Case, covers, hull
from duality.derive.closed_form.conditions import (
    NONNEGATIVE,
    NONZERO,
    OPERATORS,
    ZERO,
    Condition,
    Conditions,
    evident_signs,
    is_empty,
    without_implied,
)
from duality.derive.closed_form.evaluation import size_of
from duality.derive.closed_form.part_infimum import ClosedPart, OpenPart, part_infimum, tidy
from duality.derive.closed_form.parts import Part
from duality.derive.closed_form.signs import Allowance
from duality.model.graph.symbolic_form import SymbolicForm

#: Seconds of processor time for all parts, and for one. After that a part keeps its infimum.
SECONDS, _SECONDS_EACH = 3.0, 1.5
#: Conditions are compared with each other only if there are at most so many.
_COMPARED = 12


@dataclass(frozen=True, eq=False)
class DualFunction:
    """The infimum of sense · L, for multipliers of inequalities that are nonnegative."""

    form: SymbolicForm
    constant: sp.Expr
    parts: tuple[ClosedPart | OpenPart, ...]

    @property
    def closed(self) -> list[ClosedPart]:
        return [each for each in self.parts if isinstance(each, ClosedPart)]

    @property
    def open(self) -> list[OpenPart]:
        return [each for each in self.parts if isinstance(each, OpenPart)]

    @property
    def multipliers(self) -> list[sp.Symbol]:
        return [row.multiplier for row in self.form.rows if not row.is_implied]

    @cached_property
    def assumptions(self) -> Conditions:
        """What the formulas assume of the parameters."""
        return _fewest(tuple(c for each in self.closed for c in each.assumptions), ())

    @cached_property
    def domain(self) -> Conditions:
        """Conditions that hold wherever the function is finite. A part in cases may need more."""
        found: dict[sp.Expr, frozenset[int]] = {}
        for each in (each.printed for each in self.closed if each.printed):
            own = each[0].conditions if len(each) == 1 else self._hull(each)
            found |= {e: signs & found.get(e, signs) for e, signs in own}
        return _fewest(tuple(Condition(*each) for each in found.items()), self.assumptions)

    def _hull(self, cases: tuple[Case, ...]) -> Conditions:
        return hull(cases, self.assumptions) if len(cases) <= _COMPARED else ()

    @cached_property
    def is_nowhere_finite(self) -> bool:
        if not all(signs for _, signs in self.domain):
            return True
        is_void = len(self.domain) <= 3 * _COMPARED and is_empty((*self.domain, *self.assumptions))
        return is_void or not all(self.within_domain(each.printed) for each in self.closed)

    def within_domain(self, cases: tuple[Case, ...]) -> list[Case]:
        """Return the cases that can occur, each with its conditions beyond `domain`."""
        if len(cases) == 1:
            return [replace(cases[0], conditions=())]
        given = self._near(cases)
        left = (case for case in cases if not is_empty((*case.conditions, *given)))
        return [replace(case, conditions=_fewest(case.conditions, given)) for case in left]

    def is_exhaustive(self, cases: tuple[Case, ...]) -> bool:
        """Return whether one of the cases is shown to hold throughout `domain`."""
        return len(cases) == 1 or covers((), cases, self._near(cases))

    def _near(self, cases: tuple[Case, ...]) -> Conditions:
        """Return the known conditions that share a symbol with the cases."""
        used = sp.Tuple(*(e for case in cases for e, _ in case.conditions)).free_symbols
        return tuple(c for c in (*self.domain, *self.assumptions) if c[0].free_symbols & used)

    @cached_property
    def real_multipliers(self) -> dict[sp.Symbol, sp.Symbol]:
        """For each multiplier, a symbol that may also be negative."""
        return {m: sp.Symbol(m.name, real=True) for m in self.multipliers}

    def expression(self) -> sp.Expr | None:
        """Return the function in the user's sense, in `real_multipliers`; or None if it is open.

        It is ∓∞ outside its domain, and NaN where an assumption on the parameters fails.
        """
        if self.open and not self.is_nowhere_finite:
            return None
        sense, real = self.form.sense, self.real_multipliers
        pieces = [(sp.nan, ~self._logical(self.assumptions))]
        if not self.is_nowhere_finite:
            value, signed = sense * self.constant, [m for m in real if m.is_nonnegative]
            for each in self.closed:
                own = [(sense * c.value, c.conditions) for c in self.within_domain(each.cases)]
                cases = [(v.xreplace(real), self._logical(c)) for v, c in own]
                value += sp.Piecewise(*cases, (-sense * sp.oo, True))
            own_signs = {e for e, signs in self.domain if signs <= NONNEGATIVE}
            inside = (
                *(Condition(m, NONNEGATIVE) for m in signed if m not in own_signs),
                *self.domain,
            )
            single = (c for p in self.closed if len(p.cases) == 1 for c in p.cases[0].conditions)
            inside += _fewest(tuple(single), (*self.domain, *self.assumptions))
            pieces.append((tidy(value, may_factor=False).xreplace(real), self._logical(inside)))
        return self.form.for_the_user(sp.Piecewise(*pieces, (-sense * sp.oo, True)))

    def _logical(self, conditions: Conditions) -> sp.Basic:
        real = self.real_multipliers
        return sp.And(*(sp.Rel(e.xreplace(real), 0, OPERATORS[signs]) for e, signs in conditions))


def _fewest(conditions: Conditions, given: Conditions) -> Conditions:
    conditions = tuple(c for c in dict.fromkeys(conditions) if c not in given)
    is_small = len(conditions) + len(given) <= _COMPARED and all(signs for _, signs in conditions)
    return without_implied(conditions, given) if is_small else conditions


def _plain(condition: Condition) -> list[Condition]:
    """Write x√y ≠ 0 as x ≠ 0 and y ≠ 0, and √y ≥ 0 as y ≥ 0."""
    expression, signs = condition
    if signs == NONZERO and expression.is_Mul:
        return [c for each in expression.args for c in _plain(Condition(each, signs))]
    if expression.is_Pow and expression.exp.is_positive:
        is_root = expression.exp.is_integer is False and signs <= NONNEGATIVE
        return [Condition(expression.base, signs)] if signs == NONZERO or is_root else [condition]
    return [condition]


def region_of(form: SymbolicForm) -> Conditions:
    """Return the conditions on x under which L is minimized: the domain, and the implied rows."""
    implied = (
        Condition(-row.function, ZERO if row.relation == "==" else NONNEGATIVE)
        for row in form.rows
        if row.is_implied
    )
    found: dict[sp.Expr, frozenset[int]] = {}
    for expression, signs in (*(c for r in form.domain for c in _plain(Condition.of(r))), *implied):
        if -1 in signs and 1 not in signs:
            expression, signs = -expression, frozenset(-s for s in signs)
        if size_of(expression, 200) > 200 or not evident_signs(expression) <= signs:
            found[expression] = signs & found.get(expression, signs)
    return tuple(Condition(*each) for each in found.items())


def dual_function(form: SymbolicForm) -> DualFunction:
    """Derive the dual function, with a closed form for each part that has one."""
    whole = Part(form.sense * form.lagrangian, form.variables, region_of(form), form.integers)
    return DualFunction(form, *_derived(whole, tuple(form.parameters.items())))


@lru_cache(maxsize=32)
def _derived(
    whole: Part, parameters: tuple[tuple[sp.Symbol, sp.Expr], ...]
) -> tuple[sp.Expr, tuple[ClosedPart | OpenPart, ...]]:
    """Small parts go first, so that a hard one cannot use up their time."""
    allowance, (constant, parts) = Allowance.of(SECONDS), whole.split()
    order = sorted(parts, key=lambda part: size_of(part.function, 1000))
    found = {
        part: part_infimum(part, dict(parameters), allowance.at_most(_SECONDS_EACH))
        for part in order
    }
    return constant, tuple(found[part] for part in parts)
