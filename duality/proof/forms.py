"""Exact linear forms, and the program that grows as nonlinear atoms are replaced by them.

max(a, b) is replaced by a new variable t with t >= a and t >= b. That leaves the optimum as it is
provided that a smaller t never does harm, which `require_convex` tests on exact coefficients.
CVXPY's own analysis is not relied on: it finds signs in floating point, and takes wraps on trust.
"""

from collections.abc import Iterable, Sequence

from flint import fmpq

from duality.proof.checker import ZERO, Program, Vector, combination

#: Coefficients by variable, without zeros. Keys below 0 are not variables of the program.
LinearForm = Vector
#: The key of a form's constant term.
ONE = -1
UNIT = fmpq(1)


class Refusal(Exception):
    """Why an expression cannot be taken. It ends a sentence that begins with the place."""


class NotConvex(Refusal):
    """The same, where the DCP rules are broken."""


def constant(value: fmpq) -> LinearForm:
    """The form with this constant value."""
    return {ONE: value} if value != 0 else {}


def value_of(form: LinearForm) -> fmpq | None:
    """The form's value if it is constant, and else None."""
    return form.get(ONE, ZERO) if len(form) == (ONE in form) else None


def scaled(weight: fmpq | int, form: LinearForm) -> LinearForm:
    """weight · form"""
    return {j: weight * entry for j, entry in form.items()} if weight != 0 else {}


def form_sum(forms: Iterable[LinearForm]) -> LinearForm:
    """The sum of the forms."""
    return combination((1, form) for form in forms)


def difference(left: LinearForm, right: LinearForm) -> LinearForm:
    """left − right"""
    return combination(((1, left), (-1, right)))


class Builder:
    """An exact program that grows: each nonlinear atom adds variables and rows to it."""

    def __init__(self) -> None:
        self._count, self._last_symbol = 0, ONE
        self._rows: list[tuple[Vector, str, fmpq]] = []
        #: Keys that may exceed the value that they stand for.
        self._relaxed: set[int] = set()
        #: +1 or −1, for keys that stand for a value of known sign.
        self.signs: dict[int, int] = {ONE: 1}
        self._quadratics: dict[int, dict[tuple[int, int], fmpq]] = {}
        self._infinities: set[int] = set()

    def variable(self) -> int:
        """The number of a new variable."""
        self._count += 1
        return self._count - 1

    def _symbol(self) -> int:
        self._last_symbol -= 1
        return self._last_symbol

    def infinity(self, sign: int) -> LinearForm:
        """A form for ±inf. Each has a key of its own, so that two of them never cancel."""
        self._infinities.add(key := self._symbol())
        return {key: fmpq(sign)}

    def require_convex(self, form: LinearForm) -> None:
        """Refuse a form that would fall as the variable standing for some atom rises."""
        if any(entry < 0 and j in self._relaxed for j, entry in form.items()):
            raise NotConvex("has a term of the wrong curvature")

    def constrain(self, form: LinearForm, relation: str) -> None:
        """form <= 0 or form = 0. A bound of inf holds everywhere, and is left out."""
        self.require_convex(form)
        if relation == "=":
            self.require_convex(scaled(-1, form))
        infinite = [entry for j, entry in form.items() if j in self._infinities]
        if not infinite or relation == "=" or max(infinite) > 0:
            self._add_row(form, relation)

    def _add_row(self, form: LinearForm, relation: str) -> None:
        self._require_finite(form)
        if any(j in self._quadratics for j in form):
            raise Refusal("has a quadratic term that is not simply added to the objective")
        self._rows.append(({j: form[j] for j in form if j >= 0}, relation, -form.get(ONE, ZERO)))

    def _require_finite(self, form: LinearForm) -> None:
        if any(j in self._infinities for j in form):
            raise Refusal("holds inf, other than as a bound that always holds")

    def _is_affine(self, form: LinearForm) -> bool:
        return self._relaxed.isdisjoint(form)

    def _has_sign(self, form: LinearForm, sign: int) -> bool:
        return all(entry * self.signs.get(j, 0) * sign > 0 for j, entry in form.items())

    def maximum(self, forms: Sequence[LinearForm]) -> LinearForm:
        """A form t with t >= each of the forms."""
        values = [value for form in forms if (value := value_of(form)) is not None]
        if len(values) == len(forms):
            return constant(max(values))
        top = self.variable()
        for form in forms:
            self.require_convex(form)
            self._add_row(difference(form, {top: UNIT}), "<=")
        self._relaxed.add(top)
        if any(self._has_sign(form, 1) for form in forms):
            self.signs[top] = 1
        elif all(self._has_sign(form, -1) for form in forms):
            self.signs[top] = -1
        return {top: UNIT}

    def minimum(self, forms: Sequence[LinearForm]) -> LinearForm:
        """A form t with t <= each of the forms."""
        return scaled(-1, self.maximum([scaled(-1, form) for form in forms]))

    def magnitude(self, form: LinearForm) -> LinearForm:
        """A form t with t >= |form|."""
        for sign in (1, -1):
            if self._has_sign(form, sign):
                return scaled(sign, form)
        top = self.maximum([form, scaled(-1, form)])
        self.signs |= dict.fromkeys(top, 1)
        return top

    def sum_largest(self, forms: Sequence[LinearForm], count: fmpq) -> LinearForm:
        """The least of count·q + Σ max(xᵢ − q, 0), over q."""
        count = min(count, fmpq(len(forms)))
        values = [value for form in forms if (value := value_of(form)) is not None]
        is_constant = len(values) == len(forms)
        level = constant(sorted(values)[-int(count.ceil())]) if is_constant else self._free()
        excesses = [self.maximum([difference(form, level), {}]) for form in forms]
        top = self.maximum([form_sum([scaled(count, level), *excesses])])
        if not is_constant and all(self._has_sign(form, 1) for form in forms):
            self.signs |= dict.fromkeys(top, 1)
        return top

    def huber(self, form: LinearForm, width: fmpq) -> LinearForm:
        """The least of u² + 2·width·max(|x| − u, 0), over u."""
        size = self.magnitude(form)
        value = value_of(size)
        inner = self._free() if value is None else constant(min(value, width))
        outer = self.maximum([difference(size, inner), {}])
        return form_sum([self.square(inner), scaled(2 * width, outer)])

    def _free(self) -> LinearForm:
        return {self.variable(): UNIT}

    def square(self, form: LinearForm) -> LinearForm:
        """A form that stands for form², which only the objective may hold."""
        if (value := value_of(form)) is not None:
            return constant(value * value)
        if not self._is_affine(form):
            # Squaring is increasing only from 0 on.
            self.require_convex(form := self.magnitude(form))
        j, factor = self._as_term(form)
        self._quadratics[key := self._symbol()] = {(j, j): factor * factor}
        self._relaxed.add(key)
        return {key: UNIT}

    def quadratic(
        self, forms: Sequence[LinearForm], entries: Iterable[tuple[int, int, fmpq]]
    ) -> LinearForm:
        """Σ entry · formsᵢ · formsⱼ, exactly. Its convexity is for the proof to establish."""
        values = [value for form in forms if (value := value_of(form)) is not None]
        if len(values) == len(forms):
            return constant(sum((entry * values[i] * values[j] for i, j, entry in entries), ZERO))
        if not all(map(self._is_affine, forms)):
            raise Refusal("has a quad_form of an expression that is not affine")
        terms = [self._as_term(form) for form in forms]
        products: dict[tuple[int, int], fmpq] = {}
        for i, j, entry in entries:
            (k, left), (m, right) = terms[i], terms[j]
            place = min(k, m), max(k, m)
            products[place] = products.get(place, ZERO) + entry * left * right
        self._quadratics[key := self._symbol()] = products
        return {key: UNIT}

    def _as_term(self, form: LinearForm) -> tuple[int, fmpq]:
        """A variable and a factor, whose product equals the form."""
        if len(form) == 1 and min(form) >= 0:
            return next(iter(form.items()))
        self._add_row(difference(form, {(name := self.variable()): UNIT}), "=")
        return name, UNIT

    def program(self, sense: str, objective: LinearForm) -> Program:
        """The finished program, with this objective."""
        self.require_convex(scaled(1 if sense == "minimize" else -1, objective))
        self._require_finite(objective)
        parts = ((objective[key], self._quadratics[key]) for key in objective if key < ONE)
        products: dict[tuple[int, int], fmpq] = {}
        for weight, part in parts:
            for place, entry in part.items():
                products[place] = products.get(place, ZERO) + weight * entry
        quadratic: dict[int, Vector] = {}
        for (i, j), entry in products.items():
            if entry != 0:
                quadratic.setdefault(i, {})[j] = entry
        linear, offset = {j: objective[j] for j in objective if j >= 0}, objective.get(ONE, ZERO)
        return Program(sense, self._count, offset, linear, quadratic, self._rows)
