"""A function to be minimized, as a sum of terms; and its parts that share no variable."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import sympy as sp

from duality.derive.closed_form.conditions import Condition, Conditions
from duality.derive.closed_form.signs import NoClosedFormError, Signs

#: A point that depends on this symbol is a curve, on which the infimum is approached as it grows.
FAR = sp.Dummy("t", positive=True)
#: A product is multiplied out only if that gives at most so many terms.
_MAX_TERMS = 300

#: Each term, which is a product of functions of the variables, with its coefficient.
Terms = dict[sp.Expr, sp.Expr]


@dataclass(frozen=True)
class Least:
    """An infimum, and where it is reached. If it is −∞, the point may leave some variables free."""

    value: sp.Expr
    point: Mapping[sp.Symbol, sp.Expr] = field(default_factory=dict)

    @property
    def is_unbounded(self) -> bool:
        return self.value is sp.S.NegativeInfinity

    def with_values(self, values: Mapping[sp.Symbol, sp.Expr]) -> "Least":
        """Add variables that were eliminated, given in terms of those that were left."""
        more = {x: value.xreplace(self.point) for x, value in values.items()}
        return Least(self.value, {**self.point, **more})


@dataclass(frozen=True)
class Part:
    """Minimize `function` over the `variables` that meet the conditions in `region`."""

    function: sp.Expr
    variables: tuple[sp.Symbol, ...]
    region: Conditions = ()
    integers: frozenset[sp.Symbol] = frozenset()

    @cached_property
    def terms(self) -> Terms:
        return terms_of(self.function, frozenset(self.variables))

    @property
    def nonlinear(self) -> Terms:
        return {term: a for term, a in self.terms.items() if term != 1 and not term.is_Symbol}

    def slope(self, variable: sp.Symbol) -> sp.Expr:
        """Return the coefficient of the variable's linear term."""
        return self.terms.get(variable, sp.S.Zero)

    def is_restricted(self, variable: sp.Symbol) -> bool:
        return variable in self.integers or any(e.has(variable) for e, _ in self.region)

    def without(self, term: sp.Expr) -> "Part":
        return replace(self, function=total({t: a for t, a in self.terms.items() if t != term}))

    def substituted(self, values: Mapping[sp.Symbol, sp.Expr], new: Iterable[sp.Symbol]) -> "Part":
        """Return the part in other variables."""
        variables = (*(x for x in self.variables if x not in values), *new)

        def put(given: sp.Expr) -> sp.Expr:
            def tidy(each: sp.Expr) -> sp.Expr:
                slopes = affine(each, variables)
                return (
                    each if slopes is None else total({t: sp.cancel(a) for t, a in slopes.items()})
                )

            return given.xreplace(values).replace(lambda each: each.is_Add, tidy)

        region = tuple(Condition(put(e), signs) for e, signs in self.region)
        return Part(put(self.function), variables, region, self.integers)

    def split(self) -> tuple[sp.Expr, list["Part"]]:
        """Return the constant, and the parts that share no variable."""
        group = {x: frozenset({x}) for x in self.variables}
        for each in (*self.terms, *(e for e, _ in self.region)):
            joined = frozenset().union(*(group[x] for x in each.free_symbols if x in group))
            group |= dict.fromkeys(joined, joined)
        parts = [
            Part(
                total({t: a for t, a in self.terms.items() if t.free_symbols & own}),
                tuple(x for x in self.variables if x in own),
                tuple(c for c in self.region if c.expression.free_symbols & own),
                self.integers & own,
            )
            for own in dict.fromkeys(group.values())
        ]
        return self.terms.get(sp.S.One, sp.S.Zero), parts


#: What a rule calls for the smaller problem that it leaves.
Minimize = Callable[[Part, Signs], Least]


def total(terms: Terms) -> sp.Expr:
    """Return the sum of the terms."""
    return sp.Add(*(a * term for term, a in terms.items()))


@lru_cache(maxsize=4096)
def terms_of(given: sp.Expr, variables: frozenset[sp.Symbol]) -> Terms:
    """Multiply out products and squares, but not higher powers or the arguments of functions."""
    if given.free_symbols.isdisjoint(variables):
        return {sp.S.One: given} if given != 0 else {}
    if given.is_Add:
        return _gathered(pair for a in given.args for pair in terms_of(a, variables).items())
    is_square = given.is_Pow and given.exp == 2 and given.base.is_Add
    if not given.is_Mul and not is_square:
        return {given: sp.S.One}
    found = {sp.S.One: sp.S.One}
    for factor in [given.base] * 2 if is_square else given.args:
        own = terms_of(factor, variables)
        if len(found) > 1 and len(found) * len(own) > _MAX_TERMS:
            weight, term = given.as_independent(*variables, as_Add=False)
            return {term: weight}
        products = ((s * t, a * b) for s, a in found.items() for t, b in own.items())
        # A product such as √(x + 1)·√(x + 1) may itself be a sum.
        found = _gathered(
            (term, weight * c)
            for both, weight in products
            for term, c in (
                terms_of(both, variables) if both.is_Add or both.is_number else {both: 1}
            ).items()
        )
    return found


def _gathered(pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> Terms:
    lists: dict[sp.Expr, list[sp.Expr]] = {}
    for term, weight in pairs:
        lists.setdefault(term, []).append(weight)
    return {term: a for term, weights in lists.items() if (a := sp.Add(*weights)) != 0}


def affine(given: sp.Expr, variables: Iterable[sp.Symbol]) -> Terms | None:
    """Return the terms of an affine function, or None for any other."""
    terms = terms_of(given, frozenset(variables))
    return terms if all(term == 1 or term.is_Symbol for term in terms) else None


def line(given: sp.Expr, z: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """Return k and d if the function is kz + d."""
    terms = affine(given, [z])
    return None if terms is None else (terms.get(z, sp.S.Zero), terms.get(sp.S.One, sp.S.Zero))


def lowest(candidates: Iterable[Least], signs: Signs) -> Least:
    """Return the candidate with the least value, and of equal ones any that is attained."""
    best = None
    for each in candidates:
        if each.is_unbounded:
            return each
        if each.value is not sp.oo:
            order = -1 if best is None else signs.of(each.value - best.value)
            if order < 0 or (order == 0 and not any(x.has(FAR) for x in each.point.values())):
                best = each
    if best is None:
        raise NoClosedFormError
    return best
