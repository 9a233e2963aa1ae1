"""The signs of coefficients. Where one depends on the multipliers, each answer opens a branch."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

import sympy as sp

from duality.derive.closed_form.conditions import (
    ANY,
    POSITIVE,
    Condition,
    Conditions,
    evident_signs,
    possible_signs,
    signed,
    solved,
)
from duality.derive.closed_form.evaluation import MP, precise, size_of

#: The most branches of one part.
_MAX_BRANCHES = 120
#: The limits on an expression that is factored.
_MAX_NODES, _MAX_SYMBOLS, _MAX_DEGREE = 400, 24, 24
R = TypeVar("R")


class NoClosedFormError(Exception):
    """No rule applies to a part, or it is too large."""


@dataclass(frozen=True)
class Allowance:
    """The processor time at which to give up. It is looked at between steps, which are small."""

    end: float

    @classmethod
    def of(cls, seconds: float) -> "Allowance":
        return cls(time.thread_time() + seconds)

    def at_most(self, seconds: float) -> "Allowance":
        return Allowance(min(self.end, time.thread_time() + seconds))

    @property
    def is_spent(self) -> bool:
        return time.thread_time() > self.end

    def require(self) -> None:
        if self.is_spent:
            raise NoClosedFormError


@dataclass(eq=False)
class Signs:
    """What is known in one branch. A parameter is assumed to keep the sign that it has now."""

    parameters: Mapping[sp.Symbol, sp.Expr]
    allowance: Allowance
    #: Whether a root that has no formula may be given as a decimal.
    may_round: bool = False
    conditions: Conditions = ()
    assumptions: dict[Condition, None] = field(default_factory=dict)
    _unexplored: list[Conditions] = field(default_factory=list)

    def explore(self, run: Callable[[], R]) -> list[tuple[Conditions, R]]:
        """Call `run` once for each branch. The branches' conditions partition the multipliers."""
        found: list[tuple[Conditions, R]] = []
        self._unexplored = [()]
        while self._unexplored:
            if len(found) >= _MAX_BRANCHES:
                raise NoClosedFormError
            self.conditions = self._unexplored.pop()
            result = run()
            found.append((self.conditions, result))
        return found

    def of(self, given: sp.Expr) -> int:
        """Return −1, 0 or 1 for an expression in the multipliers and the parameters."""
        self.allowance.require()
        given = sp.sympify(given, strict=True)
        if given.is_number:
            return self._present(given)
        known, factors = dict(self.conditions), _factors(given)
        if not all(factor in known or factor.is_number for factor, _ in factors):
            factors = _factors(given.xreplace(solved(self.conditions)[0]))
        sign = 1
        for factor, is_odd in factors:
            if not (own := self._of_factor(factor)):
                return 0
            sign *= own if is_odd else 1
        return sign

    def evident(self, given: sp.Expr) -> frozenset[int]:
        """Return the signs that are possible by inspection, with no new branch."""
        positive = (e for e, signs in self.conditions if e.is_Symbol and signs == POSITIVE)
        given = given.xreplace({each: signed(each, 1) for each in positive})

        def assuming(symbols: list[sp.Symbol]) -> frozenset[int]:
            return evident_signs(given.xreplace({p: signed(p, self._present(p)) for p in symbols}))

        needed = [p for p in self.parameters if given.has(p)]
        best = assuming(needed)
        if -1 in best and 1 in best:
            return evident_signs(given)
        for each in needed[::-1]:
            if assuming(fewer := [p for p in needed if p != each]) == best:
                needed = fewer
        for each in needed:
            self._assume(each)
        return best

    def _of_factor(self, factor: sp.Expr) -> int:
        if factor.is_number:
            return self._present(factor)
        possible = dict(self.conditions).get(factor) or self.evident(factor)
        if len(possible) > 1 and factor.free_symbols <= self.parameters.keys():
            return self._assume(factor)
        if len(possible) > 1:
            possible &= possible_signs(factor, (*self.conditions, *self.assumptions))
        # With no sign left the branch is empty, and any answer will do.
        sign, *others = sorted(possible or {1}, key=(1, -1, 0).index)
        branches = [(*self.conditions, Condition(factor, frozenset({s}))) for s in (sign, *others)]
        if others:
            self.conditions = branches[0]
            self._unexplored += branches[:0:-1]
        return int(sign)

    def _present(self, given: sp.Expr) -> int:
        value = precise(given.xreplace(self.parameters), {})
        if MP.isnan(value):
            raise NoClosedFormError
        return int(MP.sign(value))

    def _assume(self, given: sp.Expr) -> int:
        sign = self._present(given)
        self.assumptions[Condition(given, ANY & {sign})] = None
        return sign


def require_small(given: sp.Expr) -> sp.Expr:
    """Return the expression, if SymPy's algebra on it will be quick."""
    if size_of(given, _MAX_NODES) > _MAX_NODES:
        raise NoClosedFormError
    divisors: dict[sp.Expr, int] = {}
    for base, p in (each.args for each in given.atoms(sp.Pow) if each.exp.is_Rational):
        divisors[base] = max(divisors.get(base, 0), int(sp.ceiling(-p)))
    below = sum(n * degree(base) for base, n in divisors.items() if base.is_Add)
    if degree(given) + below > _MAX_DEGREE:
        raise NoClosedFormError
    return given


def degree(given: sp.Expr) -> int:
    """Return a bound on the degree of the numerators. A function counts as a symbol."""
    if given.is_Add or given.is_Mul:
        return int((max if given.is_Add else sum)(map(degree, given.args)))
    if given.is_Pow and given.exp.is_Rational:
        return max(int(sp.ceiling(given.exp)), 0) * degree(given.base)
    return int(not given.is_number)


def factored(given: sp.Expr) -> sp.Expr:
    """Return a rational function in factors, and anything else with its common factor taken out."""
    if given.is_Atom:
        return given
    is_plain = given.is_rational_function() and not given.has(sp.Float, sp.CRootOf)
    if is_plain and len(given.free_symbols) <= _MAX_SYMBOLS:
        return sp.factor(require_small(given))
    return sp.factor_terms(sp.together(require_small(given)))


@lru_cache(maxsize=4096)
def _factors(given: sp.Expr) -> tuple[tuple[sp.Expr, bool], ...]:
    """Return the factors that decide the sign, and for each whether its power keeps the sign."""
    found = []
    for factor in sp.Mul.make_args(factored(given)):
        base, exponent = (
            factor.args if factor.is_Pow and not factor.is_number else (factor, sp.S.One)
        )
        is_odd = not exponent.is_even
        if not base.is_number and base.could_extract_minus_sign():
            found.append((sp.S.NegativeOne, is_odd))
            base = -base
        found.append((base, is_odd))
    return tuple(found)
