"""Write the nodes of an expression graph with CVXPY's own atoms, so that its rules can judge them.

The quadratic terms of a sum are expanded together, so (x − 2)(x − 4) is seen to be convex. A few
common spellings, such as z log z and √(u² + v²), become the atoms that they are.
"""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from fractions import Fraction

import cvxpy as cp
import numpy as np

from duality.model.graph.graph import Graph, Number
from duality.model.graph.polynomials import Expansion, Polynomial, combination, degree
from duality.model.graph.ranges import Range, factors_of, sign_of

#: A quadratic form counts as semidefinite if no eigenvalue is wrong by this share of the largest.
_FLAT = 1e-14
#: A node with its weight in a sum.
_Term = tuple[Number, int]


class NoAtomError(Exception):
    """CVXPY has no atom for a node."""


class AtomWriter:
    """Returns a node as a CVXPY expression with the same values, or raises NoAtomError.

    `leaf` gives the expression for an input, and `parameters` lists the inputs that are data. An
    atom with a narrower domain than its node, such as 1/z for z > 0, is used only where `ranges`
    keep z within it. For z³, that needs `narrows_odd_powers` too.
    """

    def __init__(
        self,
        graph: Graph,
        leaf: Callable[[int], cp.Expression],
        constants: Mapping[int, float],
        ranges: Sequence[Range],
        parameters: Container[int] = (),
        narrows_odd_powers: bool = False,
    ) -> None:
        self._graph, self._leaf, self._constants, self._ranges = graph, leaf, constants, ranges
        self.expand = Expansion(graph, constants, parameters)
        self._narrows_odd_powers = narrows_odd_powers
        self.written: dict[int, cp.Expression] = {}

    def __call__(self, node: int) -> cp.Expression:
        if node not in self.written:
            self.written[node] = self._write(node)
        return self.written[node]

    def _write(self, node: int) -> cp.Expression:
        operation, args, data = self._graph.nodes[node]
        if node in self._constants:
            return cp.Constant(self._constants[node])
        if operation == "input":
            return self._leaf(data)
        if operation == "power" and args[1] in self._constants:
            return self._power(args[0], self._constants[args[1]])
        if operation == "sum" or self.expand(node) is not None:
            return self._sum(node)
        if operation in ("product", "quotient"):
            return self._product(node)
        if operation == "power" and self._constants.get(args[0], 0) > 0:
            return cp.exp(math.log(self._constants[args[0]]) * self(args[1]))
        if operation == "log":
            return self._log(args[0])
        if operation == "cosh":
            return (cp.exp(self(args[0])) + cp.exp(-self(args[0]))) / 2
        if operation in ("exp", "abs", "max"):
            return {"exp": cp.exp, "abs": cp.abs, "max": cp.maximum}[operation](*map(self, args))
        raise NoAtomError

    # Sums

    def _terms(self, node: int) -> tuple[list[_Term], Number]:
        """Return the terms that are not sums themselves, and the constant."""
        terms, constant, waiting = [], 0.0, list[_Term]([(1, node)])
        while waiting:
            weight, own = waiting.pop()
            operation, args, data = self._graph.nodes[own]
            if own in self._constants:
                constant += weight * self._constants[own]
            elif operation == "sum":
                constant += weight * data[-1]
                waiting += [(weight * a, arg) for a, arg in zip(data, args, strict=False)][::-1]
            else:
                terms.append((weight, own))
        return terms, constant

    def _sum(self, node: int) -> cp.Expression:
        terms, constant = self._terms(node)
        curved = [(a, n) for a, n in terms if degree(self.expand(n) or {}) == 2]
        are_squares = all(
            self._graph.nodes[n][0] == "power" and a * curved[0][0] > 0 for a, n in curved
        )
        expanded = [
            (a, n, own)
            for a, n in terms
            if (own := self.expand(n)) is not None and not (are_squares and degree(own) == 2)
        ]
        done = {n for _, n, _ in expanded}
        total = combination(
            [{(): constant}, *(p for *_, p in expanded)], [1, *(a for a, *_ in expanded)]
        )
        parts = [_scaled(a, self(n)) for a, n in terms if n not in done] + self._polynomial(total)
        return sum(parts[1:], parts[0]) if parts else cp.Constant(0.0)

    def _polynomial(self, polynomial: Polynomial) -> list[cp.Expression]:
        terms = {monomial: float(a) for monomial, a in polynomial.items() if a}
        parts = [_scaled(a, self._leaf(m[0])) for m, a in terms.items() if len(m) == 1]
        parts += [cp.Constant(terms[()])] if () in terms else []
        products = {m: a for m, a in terms.items() if len(m) == 2}
        inputs = sorted({j for monomial in products for j in monomial})
        if all(i == j for i, j in products):
            return [
                *(_scaled(a, cp.square(self._leaf(i))) for (i, _), a in products.items()),
                *parts,
            ]
        matrix, places = np.zeros((len(inputs),) * 2), {j: k for k, j in enumerate(inputs)}
        for (i, j), a in products.items():
            matrix[places[i], places[j]] += a / 2
            matrix[places[j], places[i]] += a / 2
        low, high = np.linalg.eigvalsh(matrix)[[0, -1]]
        if min(-low, high) > _FLAT * max(-low, high):
            return [
                *(_scaled(a, self._leaf(i) * self._leaf(j)) for (i, j), a in products.items()),
                *parts,
            ]
        sign = 1 if high > -low else -1
        form = cp.quad_form(cp.hstack([*map(self._leaf, inputs)]), sign * matrix, assume_PSD=True)
        return [_scaled(sign, form), *parts]

    # Powers and logarithms

    def _power(self, base: int, p: float) -> cp.Expression:
        if p % 1:
            return self._root(base, p)
        z, sign = self(base), sign_of(self._ranges[base])
        if p in (0, 1):
            return z if p else 0 * z + 1
        if p > 0 and p % 2 == 0:
            # CVXPY takes a power of a negative number only if the exponent is 2, 4, 8, ….
            return _power(z if math.log2(p).is_integer() else cp.abs(z), p)
        if not sign or (p > 0 and not self._narrows_odd_powers):
            raise NoAtomError
        return _scaled(sign**p, _power(_scaled(sign, z), p))

    def _root(self, base: int, p: float) -> cp.Expression:
        """Return a fractional power, whose base is >= 0 wherever it is defined."""
        factors = factors_of(self._graph, base, self._constants)
        if len(factors) > 1 and all(self._is_nonnegative(*each) for each in factors):
            return self._monomial([(z, q * p) for z, q in factors])
        terms, constant = self._terms(base)
        squares = [factors_of(self._graph, n, self._constants) for _, n in terms]
        is_norm = all(len(each) == 1 and each[0][1] == 2 for each in squares)
        if p >= 0.5 and is_norm and min(constant, *(a for a, _ in terms)) >= 0:
            entries = [
                _scaled(a**0.5, self(s[0][0])) for (a, _), s in zip(terms, squares, strict=True)
            ]
            norm = cp.norm2(cp.hstack(entries + [constant**0.5] * bool(constant)))
            return norm if p == 0.5 else _power(norm, 2 * p)
        return _power(self(base), p)

    def _log(self, arg: int) -> cp.Expression:
        terms, constant = self._terms(arg)
        if constant >= 0 and all(a > 0 and self._graph.nodes[n][0] == "exp" for a, n in terms):
            entries = [self(self._graph.nodes[n][1][0]) + math.log(a) for a, n in terms]
            return cp.log_sum_exp(cp.hstack(entries + ([math.log(constant)] if constant else [])))
        factors = factors_of(self._graph, arg, self._constants)
        if len(factors) > 1 and all(self._is_nonnegative(*each) for each in factors):
            first, *rest = (_scaled(p, cp.log(self(z))) for z, p in factors)
            return sum(rest, first)
        return cp.log(self(arg))

    # Products

    def _is_nonnegative(self, base: int, p: float) -> bool:
        """Return whether the base of a power is >= 0, by its range or by the power's domain."""
        return p % 1 != 0 or sign_of(self._ranges[base]) > 0

    def _product(self, node: int) -> cp.Expression:
        """Return the data among a product's factors, times the atom that the others make."""
        weight, factors = list[cp.Expression](), []
        for base, p in self._factors(node):
            if (z := self(base)).is_constant():
                weight.append(z if p == 1 else 1 / z if p == -1 else _power(z, p))
            else:
                factors.append((base, p))
        whole = self._varying(factors) if factors else weight.pop()
        return math.prod(weight[1:], start=weight[0]) * whole if weight else whole

    def _factors(self, node: int) -> list[tuple[int, float]]:
        return factors_of(self._graph, node, self._constants)

    def _varying(self, factors: list[tuple[int, float]]) -> cp.Expression:
        if len(factors) == 1:
            return self._power(*factors[0])
        if len(factors) == 2:
            for (z, p), (w, q) in factors, factors[::-1]:
                if (p, q) == (1, 1) and (entropy := self._entropy(z, w)) is not None:
                    return entropy
                if (p, q) == (2, -1) and self._is_nonnegative(w, q):
                    return cp.quad_over_lin(self(z), self(w))
        if all(self._is_nonnegative(*each) for each in factors) and sum(p for _, p in factors) <= 1:
            return self._monomial(factors)
        if [p for _, p in factors] != [1, 1]:
            raise NoAtomError
        return self(factors[0][0]) * self(factors[1][0])

    def _entropy(self, z: int, other: int) -> cp.Expression | None:
        """Return a·z log z or a·z log(z/w), if that is the product of the two nodes."""
        (operation, args, _), (terms, constant) = self._graph.nodes[other], self._terms(z)
        if operation != "log":
            return None
        for weight, own in [(1, z), *(terms if len(terms) == 1 and not constant else [])]:
            if args[0] == own:
                return _scaled(-weight, cp.entr(self(own)))
            inner, parts, _ = self._graph.nodes[args[0]]
            if inner == "quotient" and parts[0] == own and self._is_nonnegative(parts[1], -1):
                return _scaled(weight, cp.rel_entr(self(own), self(parts[1])))
        return None

    def _monomial(self, factors: list[tuple[int, float]]) -> cp.Expression:
        """Return Π zᵖ: concave if each p > 0 and Σp <= 1, and convex if each p < 0."""
        bases, exponents = [self(z) for z, _ in factors], [_fraction(p) for _, p in factors]
        if max(exponents) < 0:
            return cp.exp(
                cp.sum(cp.hstack([p * cp.log(z) for z, (_, p) in zip(bases, factors, strict=True)]))
            )
        if min(exponents) <= 0:
            raise NoAtomError
        mean, total = cp.geo_mean(cp.hstack(bases), exponents), sum(exponents)
        return mean if total == 1 else _power(mean, float(total))


def _scaled(weight: Number, expression: cp.Expression) -> cp.Expression:
    return (
        expression if weight == 1 else -expression if weight == -1 else float(weight) * expression
    )


def _fraction(p: float) -> Fraction:
    return Fraction(p).limit_denominator(10**6)


def _power(z: cp.Expression, p: float) -> cp.Expression:
    exact = Fraction(p).limit_denominator(1024)
    exponent = int(exact) if exact.denominator == 1 else exact
    return cp.power(z, exponent) if float(exact) == p else cp.power(z, p, approx=False)
