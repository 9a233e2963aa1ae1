"""The program of a nonconvex quadratic problem: each product xᵢxⱼ is a variable of its own.

One cone, of the kind `products`, says that those variables are the products. So the program is
exactly the problem, and its dual is Shor's SDP.
"""

from collections.abc import Iterable, Sequence

from flint import fmpq

from duality.judge.proof.checker import Program, combination
from duality.judge.proof.translation.builder import Builder
from duality.judge.proof.translation.linear_forms import (
    ONE,
    UNIT,
    LinearForm,
    Refusal,
    difference,
    negated,
)

#: The SDP is solved for at most this many variables in products.
_MAX_FACTORS = 150


class LiftingBuilder(Builder):
    """A Builder that takes the product of any two affine forms."""

    discrete_kinds = ("boolean",)

    def __init__(self) -> None:
        super().__init__()
        self._products: dict[tuple[int, int], LinearForm] = {}
        self._factors: set[int] = set()
        self._lifted: set[int] = set()

    @property
    def has_products(self) -> bool:
        return bool(self._products)

    def make_whole(self, form: LinearForm, is_boolean: bool) -> None:
        self.constrain(difference(self.product(form, form), form), "=")

    def _monomial(self, i: int, j: int) -> LinearForm:
        i, j = sorted((i, j))
        if i == ONE:
            return {j: UNIT}
        if (i, j) not in self._products:
            self._factors |= {i, j}
            if len(self._factors) > _MAX_FACTORS:
                raise Refusal(f"is not convex, in more than {_MAX_FACTORS} variables")
            self._products[i, j] = self.variable()
            self._lifted.update(self._products[i, j])
        return self._products[i, j]

    def _is_linear(self, form: LinearForm) -> bool:
        return (
            self.is_affine(form) and self._lifted.isdisjoint(form) and min(form, default=0) >= ONE
        )

    def _bilinear(self, left: LinearForm, right: LinearForm) -> LinearForm:
        if not (self._is_linear(left) and self._is_linear(right)):
            return super()._bilinear(left, right)
        terms = ((a * b, self._monomial(i, j)) for i, a in left.items() for j, b in right.items())
        return combination(terms)

    def square(self, form: LinearForm) -> LinearForm:
        parts = self.sizes([form])
        squares = (self.product(p, p) if self._is_linear(p) else self._square(p) for p in parts)
        return combination((1, each) for each in squares)

    def quadratic(
        self, forms: Sequence[LinearForm], entries: Iterable[tuple[int, int, fmpq]]
    ) -> LinearForm:
        lines: list[list[tuple[fmpq, LinearForm]]] = [[] for _ in forms]
        for i, j, entry in entries:
            lines[i].append((entry, forms[j]))
        pairs = zip(forms, map(combination, lines), strict=True)
        return combination((1, self.product(*pair)) for pair in pairs)

    def program(self, sense: str, objective: LinearForm) -> Program:
        self._add_products_of_bounds()
        u = [*sorted(self._factors), ONE]
        self.cone("products", [self._monomial(i, j) for k, i in enumerate(u) for j in u[k:]])
        return super().program(sense, objective)

    def _add_products_of_bounds(self) -> None:
        """Add (x − l)(u − x) >= 0, which follows from l <= x <= u and bounds x² in the SDP."""
        slacks: dict[tuple[int, bool], LinearForm] = {}
        for a, relation, b in self._rows:
            if relation == "<=" and len(a) == 1 and (j := min(a)) in self._factors:
                slacks.setdefault((j, a[j] > 0), combination([(-1, a), (b, {ONE: UNIT})]))
        for j in sorted(self._factors):
            if (j, False) in slacks and (j, True) in slacks:
                self.constrain(negated(self.product(slacks[j, False], slacks[j, True])), "<=")
