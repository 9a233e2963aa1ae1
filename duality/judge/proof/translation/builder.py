"""Build an exact conic program, by replacing each nonlinear atom with variables, rows and cones.

max(a, b) is replaced by a new variable t with t >= a and t >= b. That leaves the optimum as it is
provided that a smaller t never does harm, which `require_convex` tests on exact coefficients.
CVXPY's own analysis is not relied on: it finds signs in floating point, and trusts `psd_wrap` and
the like. A *form* is a dict of exact coefficients: see `linear_forms.py`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from flint import fmpq

from duality.judge.proof.checker import ZERO, Cone, Program, Vector, hessian
from duality.judge.proof.sums_of_squares import eliminated
from duality.judge.proof.translation.linear_forms import (
    ONE,
    UNIT,
    LinearForm,
    NotConvex,
    Refusal,
    complex_form,
    constant,
    difference,
    form_sum,
    imaginary,
    is_real,
    negated,
    real,
    scaled,
    value_of,
)
from duality.runtime.deadline import Deadline, GaveUp

#: A quadratic in a constraint is factored in rationals, whose digits grow with its order.
_MAX_COUPLED = 60
_WRONG_CURVATURE = "has a term of the wrong curvature"


class Builder:
    """An exact program that grows: each nonlinear atom adds variables, rows and cones to it."""

    #: The attributes of a variable for which `make_whole` may be called.
    discrete_kinds: tuple[str, ...] = ()

    def __init__(self) -> None:
        #: The variables that take only whole values. The program does not record them.
        self.integers: set[int] = set()
        self._count, self._last_symbol = 0, ONE
        self._rows: list[tuple[Vector, str, fmpq]] = []
        self._cones: list[Cone] = []
        #: Keys that may exceed the value that they stand for.
        self._relaxed: set[int] = set()
        #: +1 or −1, for keys that stand for a value of known sign.
        self.signs: dict[int, int] = {ONE: 1}
        #: Keys that stand for a quadratic, with the coefficient of each xᵢxⱼ.
        self._quadratics: dict[int, dict[tuple[int, int], fmpq]] = {}
        self._infinities: set[int] = set()

    @property
    def row_count(self) -> int:
        return len(self._rows)

    @property
    def cone_count(self) -> int:
        return len(self._cones)

    def variable(self) -> LinearForm:
        """Return a new variable."""
        self._count += 1
        return {self._count - 1: UNIT}

    def make_whole(self, form: LinearForm, is_boolean: bool) -> None:
        """Let a variable take only whole values, or only 0 and 1."""
        self.integers.update(form)
        for side in (negated(form), difference(form, constant(UNIT))) if is_boolean else ():
            self.constrain(side, "<=")

    def epigraph(self, sign: int = 0) -> LinearForm:
        """Return a new variable, which the caller must hold at or above a value of this sign."""
        top = self.variable()
        self._relaxed.update(top)
        self.signs |= dict.fromkeys(top, sign)
        return top

    def hypograph(self, sign: int = 0) -> LinearForm:
        """Return a new variable, which the caller must hold at or below a value of this sign."""
        return negated(self.epigraph(-sign))

    def _symbol(self) -> int:
        self._last_symbol -= 1
        return self._last_symbol

    def infinity(self, sign: int) -> LinearForm:
        """Return a form for ±inf. Each has a key of its own, so that two of them never cancel."""
        self._infinities.add(key := self._symbol())
        return {key: fmpq(sign)}

    # Curvature

    def require_convex(self, form: LinearForm) -> None:
        """Refuse a form that would fall as the variable standing for some atom rises."""
        if not is_real(form):
            raise Refusal("has a complex expression where a real one is needed")
        if any(entry < 0 and j in self._relaxed for j, entry in form.items()):
            raise NotConvex(_WRONG_CURVATURE)

    def is_affine(self, form: LinearForm) -> bool:
        """Check that the form holds no nonlinear atom."""
        keys = form.keys() if is_real(form) else real(form).keys() | imaginary(form).keys()
        return self._relaxed.isdisjoint(keys) and self._quadratics.keys().isdisjoint(keys)

    def affine(self, form: LinearForm) -> LinearForm:
        """Return the form if it is affine, as an argument must be where an atom is not monotone."""
        if not self.is_affine(form):
            raise NotConvex(_WRONG_CURVATURE)
        return form

    def convex(self, form: LinearForm) -> LinearForm:
        """Return a linear form at or above this one, for a place where larger is never better."""
        self.require_convex(form)
        if self._quadratics.keys().isdisjoint(form):
            return form
        rest = {j: entry for j, entry in form.items() if j not in self._quadratics}
        return form_sum([rest, *self._quadratic_epigraph(self._quadratic_part(form))])

    def concave(self, form: LinearForm) -> LinearForm:
        """Return a linear form at or below this one, for a place where smaller is never better."""
        return negated(self.convex(negated(form)))

    def _has_sign(self, form: LinearForm, sign: int) -> bool:
        return all(entry * self.signs.get(j, 0) * sign > 0 for j, entry in form.items())

    # Rows and cones

    def constrain(self, form: LinearForm, relation: str) -> None:
        """Add form <= 0 or form = 0. A bound of inf holds everywhere, and is left out."""
        if relation == "=" and not is_real(self.affine(form)):
            self._add_row(imaginary(form), "=")
            form = real(form)
        self.require_convex(form)
        infinite = [entry for j, entry in form.items() if j in self._infinities]
        if not infinite or relation == "=" or max(infinite) > 0:
            self._add_row(self.convex(form), relation)

    def define(self, form: LinearForm) -> None:
        """Add form = 0 to an atom's epigraph. The atom's own variable may occur in it."""
        self._add_row(form, "=")

    def _add_row(self, form: LinearForm, relation: str) -> None:
        self._require_finite(form)
        self._rows.append(({j: form[j] for j in form if j >= 0}, relation, -form.get(ONE, ZERO)))

    def _require_finite(self, form: LinearForm) -> None:
        if not is_real(form):
            raise Refusal("has a complex expression where a real one is needed")
        if not self._infinities.isdisjoint(form):
            raise Refusal("holds inf, other than as a bound that always holds")

    def cone(self, kind: str, forms: Iterable[LinearForm], share: fmpq = ZERO) -> None:
        """Put the forms in a cone. The caller must have applied `affine`, `convex` or `concave`."""
        rows = []
        for form in forms:
            self._require_finite(form)
            assert self._quadratics.keys().isdisjoint(form)
            rows.append(({j: -form[j] for j in form if j >= 0}, form.get(ONE, ZERO)))
        self._cones.append(Cone(kind, rows, share))

    def rotated_cone(self, left: LinearForm, right: LinearForm, forms: list[LinearForm]) -> None:
        """Add Σ form² <= left · right, with both factors at least 0."""
        ends = [form_sum([left, right]), difference(left, right)]
        self.cone("second-order", [*ends, *(scaled(2, form) for form in forms)])

    # Piecewise-linear atoms

    def maximum(self, forms: Sequence[LinearForm]) -> LinearForm:
        """Return a form t with t >= each of the forms."""
        values = [value for form in forms if (value := value_of(form)) is not None]
        if len(values) == len(forms):
            return constant(max(values))
        is_positive = any(self._has_sign(form, 1) for form in forms)
        is_negative = all(self._has_sign(form, -1) for form in forms)
        top = self.epigraph(1 if is_positive else -is_negative)
        for form in forms:
            self._add_row(difference(self.convex(form), top), "<=")
        return top

    def minimum(self, forms: Sequence[LinearForm]) -> LinearForm:
        """Return a form t with t <= each of the forms."""
        return negated(self.maximum([negated(form) for form in forms]))

    def nonnegative(self, form: LinearForm) -> LinearForm:
        """Return a form t with t >= this one, whose own value is known to be at least 0."""
        top = self.maximum([form])
        self.signs |= dict.fromkeys(top, 1)
        return top

    def magnitude(self, form: LinearForm) -> LinearForm:
        """Return a form t with t >= |form|."""
        if not is_real(form):
            return self.length([form])
        for sign in (1, -1):
            if self._has_sign(form, sign):
                return scaled(sign, form)
        top = self.maximum([form, negated(form)])
        self.signs |= dict.fromkeys(top, 1)
        return top

    def sum_largest(self, forms: Sequence[LinearForm], count: fmpq) -> LinearForm:
        """Return a form for the least of count·q + Σ max(xᵢ − q, 0), over q."""
        count = min(count, fmpq(len(forms)))
        values = [value for form in forms if (value := value_of(form)) is not None]
        is_constant = len(values) == len(forms)
        level = constant(sorted(values)[-int(count.ceil())]) if is_constant else self.variable()
        excesses = [self.maximum([difference(form, level), {}]) for form in forms]
        top = self.maximum([form_sum([scaled(count, level), *excesses])])
        if not is_constant and all(self._has_sign(form, 1) for form in forms):
            self.signs |= dict.fromkeys(top, 1)
        return top

    # Squares and products

    def sizes(self, forms: Iterable[LinearForm]) -> list[LinearForm]:
        """Return real linear forms whose sum of squares is at least Σ |form|²."""
        found = []
        for form in forms:
            if not is_real(form):
                found += [real(self.affine(form)), imaginary(form)]
            else:
                # Squaring is increasing only from 0 on.
                found.append(form if self.is_affine(form) else self.convex(self.magnitude(form)))
        return found

    def length(self, forms: Iterable[LinearForm]) -> LinearForm:
        """Return a form t with t >= the Euclidean norm of the forms."""
        parts = [part for part in self.sizes(forms) if part]
        if len(parts) <= 1:
            return self.magnitude(form_sum(parts))
        self.cone("second-order", [top := self.epigraph(1), *parts])
        return top

    def huber(self, form: LinearForm, width: fmpq) -> LinearForm:
        """Return a form for the least of u² + 2·width·max(|x| − u, 0), over u."""
        size = self.magnitude(form)
        value = value_of(size)
        inner = self.variable() if value is None else constant(min(value, width))
        outer = self.maximum([difference(size, inner), {}])
        return form_sum([self._square(inner), scaled(2 * width, outer)])

    def square(self, form: LinearForm) -> LinearForm:
        """Return a form that stands for |form|²."""
        return form_sum(map(self._square, self.sizes([form])))

    def _square(self, form: LinearForm) -> LinearForm:
        if (value := value_of(form)) is not None:
            return constant(value * value)
        j, factor = self._as_term(form)
        self._quadratics[key := self._symbol()] = {(j, j): factor * factor}
        self._relaxed.add(key)
        self.signs[key] = 1
        return {key: UNIT}

    def quadratic(
        self, forms: Sequence[LinearForm], entries: Iterable[tuple[int, int, fmpq]]
    ) -> LinearForm:
        """Return a form for Σ entry · formsᵢ · formsⱼ. Its convexity is tested where it is used."""
        values = [value for form in forms if (value := value_of(form)) is not None]
        if len(values) == len(forms):
            return constant(sum((entry * values[i] * values[j] for i, j, entry in entries), ZERO))
        if not all(map(self.is_affine, forms)):
            raise Refusal("has a quad_form of an expression that is not affine")
        terms = [self._as_term(form) for form in forms]
        products: dict[tuple[int, int], fmpq] = {}
        for i, j, entry in entries:
            (k, left), (m, right) = terms[i], terms[j]
            place = min(k, m), max(k, m)
            products[place] = products.get(place, ZERO) + entry * left * right
        self._quadratics[key := self._symbol()] = products
        return {key: UNIT}

    def product(self, left: LinearForm, right: LinearForm) -> LinearForm:
        """Return left · right, where either may be complex."""
        for factor, other in ((left, right), (right, left)):
            if (value := value_of(factor)) is not None:
                return scaled(value, other)
        if is_real(left) and is_real(right):
            return self._bilinear(left, right)
        (a, b), (c, d) = ((real(form), imaginary(form)) for form in (left, right))
        across = form_sum([self.product(a, d), self.product(b, c)])
        return complex_form(difference(self.product(a, c), self.product(b, d)), across)

    def _bilinear(self, left: LinearForm, right: LinearForm) -> LinearForm:
        raise NotConvex("has a product of two expressions, neither of them a finite constant")

    def _as_term(self, form: LinearForm) -> tuple[int, fmpq]:
        """Return a variable and a factor whose product equals the form."""
        if len(form) == 1 and min(form) >= 0:
            return next(iter(form.items()))
        self._add_row(difference(form, name := self.variable()), "=")
        return min(name), UNIT

    def _quadratic_part(self, form: LinearForm) -> dict[int, Vector]:
        """Return the coefficient of each xᵢxⱼ in the form, with i <= j."""
        products: dict[tuple[int, int], fmpq] = {}
        for key in filter(self._quadratics.__contains__, form):
            for place, entry in self._quadratics[key].items():
                products[place] = products.get(place, ZERO) + form[key] * entry
        quadratic: dict[int, Vector] = {}
        for (i, j), entry in products.items():
            if entry != 0:
                quadratic.setdefault(i, {})[j] = entry
        return quadratic

    def _quadratic_epigraph(self, quadratic: dict[int, Vector]) -> list[LinearForm]:
        """Return forms whose sum is at least the quadratic, from its exact factors Σ w (u·x)²."""
        matrix = dict(hessian(Program("minimize", self._count, ZERO, {}, quadratic, [])))
        if max(map(len, matrix.values()), default=0) > _MAX_COUPLED:
            raise Refusal(
                f"has a dense quad_form in more than {_MAX_COUPLED} variables; write it as "
                "sum_squares(F @ x)"
            )
        by_weight = defaultdict(list)
        try:
            for ((weight, row),) in eliminated(matrix, Deadline()):
                size = max(map(abs, row.values()))
                by_weight[weight * size * size / 2].append(scaled(1 / size, row))
        except GaveUp:
            raise NotConvex("has a quad_form that is not convex in its exact values") from None
        tops = []
        for weight, rows in by_weight.items():
            self.rotated_cone(top := self.epigraph(1), constant(UNIT), rows)
            tops.append(scaled(weight, top))
        return tops

    def program(self, sense: str, objective: LinearForm) -> Program:
        """Return the finished program, with this objective."""
        self.require_convex(scaled(1 if sense == "minimize" else -1, objective))
        self._require_finite(objective)
        linear, offset = {j: objective[j] for j in objective if j >= 0}, objective.get(ONE, ZERO)
        quadratic = self._quadratic_part(objective)
        return Program(sense, self._count, offset, linear, quadratic, self._rows, (*self._cones,))
