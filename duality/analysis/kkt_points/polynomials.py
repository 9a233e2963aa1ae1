"""Write SymPy's expressions as quotients of flint's polynomials.

Whatever is not a sum, a product or a whole power becomes a generator: a variable, a root, or a
*kernel* such as exp(x) or π.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp
from flint import fmpz_mpoly_ctx

from duality.runtime.deadline import Deadline, GaveUp

#: Flint cannot be interrupted, so it is given no polynomial beyond these sizes.
MAX_DEGREE, MAX_TERMS, _MAX_INDEX = 120, 5000, 20
Polynomial = Any


class Ring:
    """The polynomials in which these expressions can be written.

    Generator 0 is spare. `roots` gives the index q for each base u whose q-th root is a generator.
    """

    def __init__(
        self, variables: Sequence[sp.Symbol], expressions: Iterable[sp.Expr], deadline: Deadline
    ) -> None:
        self.variables, self._deadline = variables, deadline
        self.roots: dict[sp.Expr, int] = {}
        self._kernels: dict[sp.Expr, None] = {}
        self._seen: set[sp.Expr] = set(variables)
        for each in expressions:
            self._collect(each)
        roots = [sp.Pow(u, sp.Rational(1, q), evaluate=False) for u, q in self.roots.items()]
        self.generators = [sp.Dummy(), *roots, *self._kernels, *variables]
        self.context = fmpz_mpoly_ctx.get(("z", len(self.generators)), "degrevlex")
        self._one, own = self.context.constant(1), self.context.gens()
        self.root_of = dict(zip(self.roots, own[1:], strict=False))
        pairs = zip([*self._kernels, *variables], own[1 + len(roots) :], strict=True)
        self._fractions = {node: (z, self._one) for node, z in pairs}
        #: Polynomials that are not 0 where the expressions that were written so far have values.
        self.divisors: list[Polynomial] = []

    @property
    def is_algebraic(self) -> bool:
        return not self._kernels

    def _collect(self, node: sp.Expr) -> None:
        if node in self._seen or node.is_Rational:
            return
        self._seen.add(node)
        if node.is_Add or node.is_Mul:
            for arg in node.args:
                self._collect(arg)
        elif node.is_Pow and node.exp.is_Rational:
            self._collect(node.base)
            if (index := math.lcm(self.roots.get(node.base, 1), node.exp.q)) > _MAX_INDEX:
                self._kernels[node.base ** (node.exp % 1)] = None
            elif index > 1:
                self.roots[node.base] = index
        else:
            self._kernels[node] = None

    def fraction(self, node: sp.Expr) -> tuple[Polynomial, Polynomial]:
        """Return a numerator and a denominator with no common factor."""
        if node not in self._fractions:
            self._deadline.check()
            above, below = self._computed(node)
            common = above.gcd(below)
            self._fractions[node] = above / common, below / common
        return self._fractions[node]

    def _computed(self, node: sp.Expr) -> tuple[Polynomial, Polynomial]:
        if node.is_Rational:
            return self._one * node.p, self._one * node.q
        if node.is_Pow:
            index = self.roots.get(node.base, 1)
            if node.exp.is_Integer:
                return self._power(self.fraction(node.base), int(node.exp))
            if not index % node.exp.q:
                return self._power((self.root_of[node.base], self._one), int(node.exp * index))
            a, b = self._power(self.fraction(node.base), int(node.exp // 1))
            return a * self._fractions[node.base ** (node.exp % 1)][0], b
        (a, b), *rest = map(self.fraction, node.args)
        for c, d in rest:
            if node.is_Add:
                common = b.gcd(d)
                a, b = a * (d / common) + c * (b / common), b * (d / common)
            else:
                a, b = a * c, b * d
            require_small(a, b)
        return a, b

    def _power(self, base: tuple[Polynomial, Polynomial], power: int) -> tuple[Any, Any]:
        if power < 0:
            self.divisors.append(base[0])
        above, below = self._one, self._one
        for _ in range(abs(power)):
            above, below = above * base[0], below * base[1]
            require_small(above, below)
        return (below, above) if power < 0 else (above, below)

    def expression(self, polynomial: Polynomial) -> sp.Expr:
        """Return a polynomial as an expression."""
        bases = [g.doit(deep=False) if g.is_Pow else g for g in self.generators]
        terms = (
            sp.Mul(int(a), *(g ** int(k) for g, k in zip(bases, powers, strict=True) if k))
            for powers, a in polynomial.terms()
        )
        return sp.Add(*terms)


def require_small(*polynomials: Polynomial) -> None:
    if any(len(p) > MAX_TERMS or p.total_degree() > MAX_DEGREE for p in polynomials):
        raise GaveUp("its polynomials are too large")


def factors(*polynomials: Polynomial) -> list[Polynomial]:
    """Return the distinct irreducible factors that are not constant."""
    require_small(*polynomials)
    found = (factor for each in polynomials for factor, _ in each.factor()[1])
    return list({str(each): each for each in found}.values())
