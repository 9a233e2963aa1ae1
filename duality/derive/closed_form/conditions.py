"""Conditions on the signs of expressions, and a test for conditions that contradict each other.

The test is sound but not complete: if it finds no contradiction, there may still be one.
"""

from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, product
from math import prod
from typing import Any, NamedTuple

import sympy as sp

from duality.derive.closed_form.evaluation import MP, ROUNDING, Numbers, precise

ANY, ZERO, POSITIVE, NEGATIVE = map(frozenset, ({-1, 0, 1}, {0}, {1}, {-1}))
NONNEGATIVE, NONPOSITIVE, NONZERO = ZERO | POSITIVE, ZERO | NEGATIVE, ANY - ZERO
OPERATORS = {
    ZERO: "==", POSITIVE: ">", NEGATIVE: "<", NONNEGATIVE: ">=", NONPOSITIVE: "<=", NONZERO: "!=",
}  # fmt: skip
#: Fourier–Motzkin elimination gives up at this many rows.
_MAX_ROWS = 150


class Condition(NamedTuple):
    """The sign of `expression` is one of `signs`."""

    expression: sp.Expr
    signs: frozenset[int]

    @classmethod
    def of(cls, relation: sp.Rel) -> "Condition":
        signs = next(s for s, operator in OPERATORS.items() if operator == relation.rel_op)
        return cls(relation.lhs - relation.rhs, signs)

    def negated(self) -> "Condition":
        return Condition(self.expression, ANY - self.signs)

    def holds(self, at: Numbers, noise: Any = ROUNDING) -> bool:
        value = precise(self.expression, at, noise)
        return not MP.isnan(value) and int(MP.sign(value)) in self.signs


Conditions = tuple[Condition, ...]


def all_hold(conditions: Iterable[Condition], at: Numbers, noise: Any = ROUNDING) -> bool:
    """Return whether the numbers meet every condition."""
    return all(each.holds(at, noise) for each in conditions)


def evident_signs(given: sp.Expr) -> frozenset[int]:
    """Return the signs that SymPy's assumptions leave possible."""
    if given.is_number:
        value = precise(given, {})
        return ANY if MP.isnan(value) else frozenset({int(MP.sign(value))})
    ruled_out = {-1: given.is_nonnegative, 0: given.is_zero is False, 1: given.is_nonpositive}
    return frozenset(sign for sign, is_out in ruled_out.items() if not is_out)


@lru_cache(maxsize=1024)
def signed(symbol: sp.Symbol, sign: int) -> sp.Expr:
    """Return a stand-in for the symbol, which SymPy knows to have this sign."""
    return sign * sp.Dummy(symbol.name, positive=True)


@lru_cache(maxsize=4096)
def solved(conditions: Conditions) -> tuple[dict[sp.Symbol, sp.Expr], Conditions]:
    """Solve the equations that are linear in a symbol. Return the values, and what is left."""
    for k, (expression, signs) in enumerate(conditions):
        for symbol in sorted(expression.free_symbols, key=str)[::-1] if signs == ZERO else ():
            rest, own = expression.as_independent(symbol, as_Add=True)
            if (slope := own / symbol).is_number:
                value = sp.expand_mul(-rest / slope)
                others = [*conditions[:k], *conditions[k + 1 :]]
                others += [Condition(symbol, NONNEGATIVE)] * bool(symbol.is_nonnegative)
                values, left = solved(
                    tuple(Condition(_put(e, {symbol: value}), s) for e, s in others)
                )
                return {**values, symbol: _put(value, values)}, left
    return {}, conditions


def _put(given: sp.Expr, values: dict[sp.Symbol, sp.Expr]) -> sp.Expr:
    new = given.xreplace(values)
    return given if new is given else new.expand(power_base=False, power_exp=False, log=False)


@lru_cache(maxsize=16384)
def is_empty(conditions: Conditions) -> bool:
    """Return whether the conditions are shown to contradict each other."""
    left: dict[sp.Expr, frozenset[int]] = {}
    unsolved = solved(conditions)[1]
    positive = {e: signed(e, 1) for e, signs in unsolved if e.is_Symbol and signs == POSITIVE}
    for expression, signs in unsolved:
        left[expression] = (
            left.get(expression, evident_signs(expression.xreplace(positive))) & signs
        )
    if not all(left.values()):
        return True
    rest = [Condition(*each) for each in left.items() if not each[0].is_number]
    return _is_empty_on_a_line(rest) or _is_empty_as_linear(rest)


def possible_signs(expression: sp.Expr, conditions: Conditions) -> frozenset[int]:
    """Return the signs that the expression may have under the conditions."""
    trials = {s: (*conditions, Condition(expression, frozenset({s}))) for s in (-1, 0, 1)}
    return frozenset(sign for sign, trial in trials.items() if not is_empty(trial))


def without_implied(conditions: Conditions, given: Conditions = ()) -> Conditions:
    """Drop each condition that follows from the others and from those that are given."""
    kept = list(dict.fromkeys(conditions))
    for each in kept[::-1]:
        others = [c for c in kept if c != each]
        if is_empty((*others, *given, each.negated())):
            kept = others
    return tuple(kept)


def _is_empty_on_a_line(conditions: list[Condition]) -> bool:
    """Test the polynomials in each single symbol, at their roots and between them."""
    groups: dict[sp.Symbol, list[tuple[int, tuple[Fraction, ...], frozenset[int]]]] = {}
    for expression, signs in conditions:
        if len(expression.free_symbols) == 1 and (found := _roots(expression)):
            (symbol,) = expression.free_symbols
            groups.setdefault(symbol, []).append((*found, signs))
    for symbol, group in groups.items():
        roots = sorted({Fraction(0), *(root for _, own, _ in group for root in own)})
        places = [*roots, roots[0] - 1, roots[-1] + 1, *((a + b) / 2 for a, b in pairwise(roots))]
        if not any(
            all(lead * prod((x > r) - (x < r) for r in own) in signs for lead, own, signs in group)
            for x in places
            if x >= 0 or not symbol.is_nonnegative
        ):
            return True
    return False


@lru_cache(maxsize=4096)
def _roots(expression: sp.Expr) -> tuple[int, tuple[Fraction, ...]] | None:
    """Return a polynomial's leading sign and its real roots, to 60 digits."""
    if not expression.is_polynomial():
        return None
    polynomial = sp.Poly(expression, *expression.free_symbols)
    weights = polynomial.all_coeffs()
    if len(weights) != 2 and not (2 < len(weights) < 10 and all(w.is_Rational for w in weights)):
        return None
    roots = [-weights[1] / weights[0]] if len(weights) == 2 else polynomial.real_roots()
    digits = (Fraction(MP.nstr(precise(root, {}), 60)) for root in roots)
    return int(MP.sign(precise(weights[0], {}))), tuple(digits)


#: Σ weight · term ≥ 0, or > 0 if the flag is set. The constant's term is 1.
_Row = tuple[dict[sp.Expr, Fraction], bool]


def _is_empty_as_linear(conditions: list[Condition]) -> bool:
    """Treat each product of symbols as an unknown of its own, and eliminate them all."""
    rows: list[_Row] = []
    for expression, signs in conditions:
        pairs = (term.as_coeff_Mul(rational=True) for term in sp.Add.make_args(expression))
        weights = {term: Fraction(int(w.p), int(w.q)) for w, term in pairs}
        for side in (side for side in (1, -1) if -side not in signs):
            rows.append(({term: side * w for term, w in weights.items()}, 0 not in signs))
    terms = list(dict.fromkeys(term for row, _ in rows for term in row if term != 1))
    rows += [({t: Fraction(1)}, bool(t.is_positive)) for t in terms if t.is_nonnegative]
    for term in terms:
        above, below = ([r for r in rows if side * r[0].get(term, 0) > 0] for side in (1, -1))
        if len(rows) + len(above) * len(below) > _MAX_ROWS:
            return False
        rows = [row for row in rows if not row[0].get(term)]
        for (a, is_strict), (b, is_too) in product(above, below):
            both = {t: a.get(t, 0) / a[term] - b.get(t, 0) / b[term] for t in (*a, *b)}
            rows.append((both, is_strict or is_too))
    constants = ((row.get(sp.S.One, 0), is_strict) for row, is_strict in rows)
    return any(value < 0 or (is_strict and value == 0) for value, is_strict in constants)
