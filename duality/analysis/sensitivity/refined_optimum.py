"""A verified convex problem's optimum, refined until its KKT conditions hold to rounding.

A pair that is verified to 1e-6 may split one price between a binding row and a nearly binding one,
and cannot tell a kink from strong curvature. So the problem is solved again in its matrix form, and
finished by Newton's method on its tangent QP. The judge then checks that answer on the model, as it
would another program's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from duality.analysis.sensitivity.polyhedron import End
from duality.analysis.sensitivity.ranging import Extent, Ranging
from duality.analysis.sensitivity.tangent_qp import Tangent
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.conic.form import Form, Scaling, equilibrate
from duality.conic.polish import polish
from duality.judge.feasibility import largest
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality
from duality.model.standard_form import Block
from duality.model.trees import is_polyhedral
from duality.model.values import Point
from duality.runtime.deadline import Deadline
from duality.search.primal_dual.given_point import judge_given
from duality.search.primal_dual.outcome import Outcome

#: The relative KKT residual at which a pair counts as exact.
_EXACT = 1e-11
#: Newton's method needs fewer steps than this, unless the optimum is too degenerate for it.
_STEPS = 8
#: A multiplier that is not exact is shown if a second solve agrees with it to this share.
_SETTLED = 1e-3
#: A tangent QP is dense within each cone. It is built up to this many entries.
_MAX_ENTRIES = 4e6


@dataclass(frozen=True, eq=False)
class Change:
    """A change in a point and in its blocks' multipliers. Any multiple of a ray is valid too."""

    point: Point
    multipliers: list[Array]
    is_ray: bool


@dataclass(frozen=True, eq=False)
class Refined:
    """A refined primal-dual pair, with the means to find its ranges.

    `ranging` holds the pair, for the tangent QP of the equilibrated problem in `scaling`. The
    methods take and give the rows, columns and units of the problem before it was scaled.
    """

    scaling: Scaling
    tangent: Tangent
    ranging: Ranging

    def restore(self, x: Array, z: Array) -> tuple[Array, Array]:
        """Vectors of the QP, as those of the problem."""
        return self.scaling.restore(x, self.tangent.rows.T @ z)

    @cached_property
    def places(self) -> Array:
        """The place in the QP of each linear row."""
        return np.asarray(self.tangent.rows.T @ np.arange(len(self.ranging.z))).astype(int)

    def multiplier(self, i: int) -> Extent:
        """Return how far zᵢ can move and stay optimal."""
        low, high = self.ranging.multiplier(self.places[i], held=self.tangent.is_corner)
        return low * self.scaling.rows[i], high * self.scaling.rows[i]

    def value(self, j: int) -> Extent:
        """Return how far xⱼ can move and stay optimal."""
        low, high = self.ranging.value(j)
        return low * self.scaling.columns[j], high * self.scaling.columns[j]

    def right_side(self, i: int) -> Extent:
        """In an LP, how far bᵢ can move while z stays optimal."""
        (low, high), unit = self.ranging.right_side(i), self.scaling.cost * self.scaling.rows[i]
        return low / unit, high / unit

    def cost(self, j: int) -> Extent:
        """In an LP, how far qⱼ can move while x stays optimal."""
        (low, high), unit = self.ranging.cost(j), self.scaling.cost * self.scaling.columns[j]
        return low / unit, high / unit


class Optimum:
    """A verified optimum, refined: the `point`, and the `multipliers` of each constraint.

    If they could not be refined they are the search's own, `exact` is None and `obstacle` says why.
    `labels` has ±(1 + its place in the matrix form) for each row, and 0 for a cone.
    """

    def __init__(self, outcome: Outcome, budget: Budget) -> None:
        assert outcome.pair is not None
        self.model = model = outcome.pool.raw.model
        self.side = Side("sensitivity", model.problem())
        pairs = zip(self.side.row_labels(), model.blocks, strict=True)
        self.labels = [own * isinstance(b.constraint, Inequality | Equality) for own, b in pairs]
        self.point: Point = outcome.pair.primal.point
        self.multipliers = [outcome.pair.dual.multipliers(i)[0] for i in range(len(model.blocks))]
        self.exact: Refined | None = None
        self.obstacle = ""
        self._nearest: Refined | None = None
        if (form := self.side.form) is None:
            self.multipliers = [np.zeros_like(each) for each in self.multipliers]
        elif _dense_entries(form) > _MAX_ENTRIES:
            self.obstacle = "its cones are too large for Newton's method"
        elif not self._refine(form, outcome, budget):
            self.obstacle = (
                "time ran out"
                if budget.is_spent
                else "no answer that meets the KKT conditions to rounding was found and verified"
            )

    def _refine(self, form: Form, outcome: Outcome, budget: Budget) -> bool:
        """Return whether Newton's method reaches an exact pair from some solver's answer."""
        scaling = equilibrate(form, with_data=True)
        for _, solution in budget.solutions(self.side):
            if solution.vectors is None:
                continue
            x, z = solution.vectors
            for each in _newton(scaling, x / scaling.columns, z / scaling.rows, budget.deadline):
                if self._nearest is None or each.ranging.error < self._nearest.ranging.error:
                    self._nearest = each
                if each.ranging.error <= _EXACT and each.tangent.is_valid:
                    if self._accept(each, outcome, budget):
                        return True
                    break
        return False

    def settled_multipliers(self) -> list[Array]:
        """The multipliers, with NaN for any that is not exact and that Newton's method moved."""
        if self.exact is not None or (nearest := self._nearest) is None:
            return self.multipliers
        others = self._unpacked(nearest, nearest.ranging.x, nearest.ranging.z)[1]
        least = _SETTLED * largest(self.multipliers)
        return [
            np.where(np.abs(own - other) <= _SETTLED * (np.abs(own) + least), own, np.nan)
            for own, other in zip(self.multipliers, others, strict=True)
        ]

    def _accept(self, exact: Refined, outcome: Outcome, budget: Budget) -> bool:
        """Keep the pair if it is the verified one, or the judge verifies it too."""
        point, multipliers = self._unpacked(exact, exact.ranging.x, exact.ranging.z)
        point = {**self.point, **point}
        given = [*map(_for_the_judge, self.model.blocks, multipliers)]
        old, new = [*self.point.values(), *self.multipliers], [*point.values(), *multipliers]
        is_known = all(
            np.allclose(a, b, rtol=_EXACT, atol=0) for a, b in zip(old, new, strict=True)
        )
        if (
            not is_known
            and judge_given(outcome, point, given, budget).verdict is not Verdict.VERIFIED
        ):
            return False
        self.exact, self.point, self.multipliers = exact, point, multipliers
        return True

    def _unpacked(self, exact: Refined, x: Array, z: Array) -> tuple[Point, list[Array]]:
        x, z = exact.restore(x, z)
        return self.side.point_at(x), [picked(z, labels) for labels in self.labels]

    def changes(self, rows: list[Array], columns: list[Array]) -> Iterator[Change | None]:
        """Changes that span those of the optimal pairs, in the rows and columns with these labels.

        None stands for a change that could not be checked. At a corner of a cone there may be
        changes that are not valid.
        """
        assert self.exact is not None
        ranging = self.exact.ranging
        for end in ranging.duals.spanning(self.exact.places[_places(rows)]):
            yield None if end.witness is None else self._change(0 * ranging.x, end.witness, end)
        for end in ranging.primals.spanning(_places(columns)):
            yield None if end.witness is None else self._change(end.witness, 0 * ranging.z, end)

    def _change(self, x: Array, z: Array, end: End) -> Change:
        assert self.exact is not None
        return Change(*self._unpacked(self.exact, x, z), is_ray=end.value == -np.inf)


def _for_the_judge(block: Block, multipliers: Array) -> list[Array]:
    """Return a block's multipliers, with NaN for those that the judge is to find itself.

    Those are a cone's, and the zeros of curved rows, at which a conjugate is finite only exactly.
    """
    if not isinstance(block.constraint, Inequality | Equality):
        return [np.full(side.shape, np.nan) for side in block.sides]
    is_curved = not is_polyhedral(block.constraint)
    return [np.where((multipliers == 0) & is_curved, np.nan, multipliers)]


def picked(vector: Array, labels: Array) -> Array:
    """For each label ±(1 + i), ± the vector's entry i; and 0 for the label 0."""
    if np.iscomplexobj(labels):
        return np.asarray(picked(vector, labels.real) + 1j * picked(vector, labels.imag))
    places = np.abs(labels).astype(int) - 1
    return np.asarray(np.sign(labels) * vector[places] if len(vector) else 0.0 * labels)


def _places(labels: list[Array]) -> Array:
    flat = np.concatenate([[], *map(np.ravel, labels)])
    return np.asarray(np.setdiff1d(np.abs([flat.real, flat.imag]).astype(int), 0) - 1)


def _dense_entries(form: Form) -> int:
    """Return the entries of the largest dense blocks in the tangent QP."""
    A, curved = form.A.tocsr(), (rows for _, rows, _ in form.cones.curved())
    spans = ((rows, A.indices[A.indptr[rows.start] : A.indptr[rows.stop]]) for rows in curved)
    return sum(max(rows.stop - rows.start, len(np.unique(used))) ** 2 for rows, used in spans)


def _newton(scaling: Scaling, x: Array, z: Array, deadline: Deadline) -> Iterator[Refined]:
    """This pair, and then each step of Newton's method from it. An LP or QP was polished before."""
    form = scaling.form
    for _ in range(_STEPS):
        with np.errstate(all="ignore"):
            tangent = Tangent.at(form, x, z)
        qp, multipliers = tangent.form, tangent.rows @ z
        if deadline.has_passed or not np.isfinite(np.append(qp.P.data, qp.A.data)).all():
            return
        yield Refined(scaling, tangent, Ranging(qp, x, multipliers, deadline))
        if not form.cones.kinds:
            return
        step = polish(qp, x, multipliers, deadline)
        x, z = step.x, tangent.conic_multipliers(step.z, form.b - form.A @ step.x)
