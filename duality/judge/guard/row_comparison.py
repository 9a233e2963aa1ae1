"""Compare the model with the original, row by row, at test points.

The *original* is the user's problem, and the *model* is our rewritten copy. The model stacks its
constraints into *blocks*, and a block's *sources* say which constraint each of its rows came from.
A *probe* is a test point, with the original's values there (see `probes.py`).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import cvxpy as cp
import numpy as np

from duality.conic import cones
from duality.judge.guard.probes import Probe, far_probes, flat, label_of, seeded_values
from duality.judge.original.cvxpy_problem import Original, Reading, relation
from duality.judge.points import DualPoint, PrimalPoint
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality
from duality.model.names import atom_name
from duality.model.standard_form import Model, Source
from duality.model.tolerances import AGREEMENT, DEFAULT_TOL
from duality.model.trees import variables_in
from duality.model.values import Point, inner_terms
from duality.runtime.errors import UnsupportedError


class Mismatch(UnsupportedError):
    """The model differs from the original. The argument says where."""

    def __str__(self) -> str:
        return f"our rewritten model differs from the problem in {self.args[0]}"


class Smooth(Protocol):
    """A model's minimized objective and then its rows, as one function of a flat vector."""

    def probe(self, x: Array) -> Array: ...

    def rough_jacobian(self, x: Array, size: Array) -> Array: ...

    def terms(self, x: Array, slopes: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class Translation:
    """The model that the judge was given in place of the original, with the maps between them.

    For a geometric program, `logs` has the id of each variable's logarithm. `smooth` is the form in
    which a nonconvex model was evaluated. `left_out` has the positions of the constraints that a
    relaxation may lack. That weakens a lower bound, and the point is tested on the original.
    """

    model: Model
    logs: Mapping[int, int] | None = None
    smooth: Smooth | None = None
    left_out: frozenset[int] = frozenset()

    @cached_property
    def auxiliaries(self) -> list[cp.Variable]:
        """The model's variables that stand for none of the user's."""
        model = self.model.written or self.model
        ids = None if self.logs is None else set(self.logs.values())
        twins = {twin.id for own, twin in model.originals if ids is None or own.id in ids}
        return [each for each in model.variables if each.id not in twins]

    @property
    def has_auxiliaries(self) -> bool:
        return bool(self.auxiliaries or self.model.counterparts or self.model.inlined)

    def to_model(self, point: Point) -> Point:
        """Map a point of the user's problem to the model. Values of parameters are passed on."""
        if self.logs is not None:
            point = {**point, **{log: np.log(point[key]) for key, log in self.logs.items()}}
        model = self.model.written or self.model
        twins = {twin.id: point[own.id] for own, twin in model.originals if own.id in point}
        lost = [each for each in model.variables if each.id not in twins]
        return self.model.pack({**point, **twins, **seeded_values(lost)})

    def to_original(self, model: Model, point: Point) -> Point:
        """Map a point of this model, or of one that was made from it, to the user's problem."""
        point = model.unpack(point)
        own = {own.id: point[twin.id] for own, twin in (model.written or model).originals}
        if self.logs is None:
            return own
        return {key: np.exp(own[log]) for key, log in self.logs.items()}


class Comparison:
    """Compares two vectors, the original's and the model's: the objective, and then every row."""

    def __init__(self, original: Original, translation: Translation, has_objective: bool) -> None:
        self._original, self._translation, self._model = original, translation, translation.model
        self._has_objective = has_objective
        blocks, free = self._model.blocks, {each.id for each in translation.auxiliaries}
        if self._model.inlined and translation.logs is None:
            # CVXPY counts the variables of a partial optimum among the problem's own.
            known = {each.id for each in original.variables}
            free |= {twin.id for own, twin in self._model.originals if own.id not in known}
        self._free = free

        def is_plain(*roots: cp.Expression) -> bool:
            return not free or free.isdisjoint(each.id for each in variables_in(*roots))

        sizes = [_size(block.constraint) for block in blocks]
        self._starts = np.cumsum([1, *sizes])
        flags = [has_objective and is_plain(self._model.objective)]
        flags += [is_plain(*block.sides) for block in blocks]
        #: For each entry of the model's vector, whether it depends on the user's variables alone.
        self._is_plain = np.repeat(flags, [1, *sizes])
        self._implied: list[tuple[int, Source]] = []
        #: For each entry of the original's vector, its place in the model's, or −1.
        self._places = self._match_rows()
        marks = [k in translation.left_out for k in range(len(original.constraints))]
        self._may_lack = np.repeat([False, *marks], [1, *map(_size, original.constraints)])

    def _match_rows(self) -> Array:
        """Match each of the original's rows with the model's. Raises if one has no match."""
        model, constraints = self._model, self._original.constraints
        if self._has_objective and model.sense != self._original.sense:
            raise Mismatch("the sense of the objective")
        ids, listed = {each.id for each in constraints}, dict[int, list[tuple[int, Source]]]()
        for i, source in model.sources:
            key = None if source.position is None else model.constraint_ids[source.position]
            own = listed.setdefault(key, []) if key is not None and key in ids else self._implied
            own.append((i, source))
        places = [np.zeros(1, int)]
        for k, constraint in enumerate(constraints):
            if not listed.get(constraint.id):
                raise Mismatch(f"{label_of(self._original, k)}, which the model lacks")
            i, source = listed[constraint.id].pop(0)
            block = model.blocks[i].constraint
            rows = np.arange(_size(block)) if source.rows is None else np.ravel(source.rows, "F")
            if source.vectors is not None:
                rows = np.append(rows, rows + block.args[0].size)
            is_left_out = not np.any(rows >= 0)
            if len(rows) != _size(constraint) or not (
                is_left_out or _has_same_cone(block, constraint)
            ):
                raise Mismatch(f"the kind or the size of {label_of(self._original, k)}")
            places.append(np.where(rows < 0, -1, rows + self._starts[i]))
        return np.concatenate(places)

    def _original_vector(self, reading: Reading) -> Array:
        """Return the original's vector. A row is a difference of sides, or of logs or squares."""
        is_log, squared = self._translation.logs is not None, self._model.squared
        rows: list[Any] = [np.log(reading.objective) if is_log else reading.objective]
        for k, (each, sides) in enumerate(
            zip(self._original.constraints, reading.sides, strict=True)
        ):
            if relation(each) not in (Inequality, Equality):
                rows += _cone_rows(each, sides)
            elif is_log:
                rows.append(np.log(np.maximum(sides[0], 0.0)) - np.log(sides[1]))
            else:
                rows.append(sides[0] ** 2 - sides[1] ** 2 if k in squared else sides[0] - sides[1])
        return flat(rows)

    def _model_vector(self, point: PrimalPoint, as_terms: bool = False) -> Array:
        """Return the model's vector or, with `as_terms`, the magnitudes summed in each entry."""
        model, smooth = self._model, self._translation.smooth
        if smooth is not None:
            x = flat([point.point[each.id] for each in model.variables])
            if as_terms:
                return smooth.terms(x, smooth.rough_jacobian(x, np.abs(x) + 1))
            values = smooth.probe(x)
            return np.append(model.sense * values[0], values[1:])
        measure = point.terms if as_terms else point.values
        rows = [measure(model.objective)]
        for block in model.blocks:
            rows += _cone_rows(block.constraint, [*map(measure, block.sides)])
        return flat(rows)

    def require_same(self, probe: Probe) -> PrimalPoint:
        """Raise unless the two agree where both are defined. Returns the model's point."""
        point, places = (
            PrimalPoint(self._model, self._translation.to_model(probe.point)),
            self._places,
        )
        theirs, ours = self._original_vector(probe.reading), self._model_vector(point)[places]
        is_compared = np.isfinite(theirs) & self._is_plain[places] & (places >= 0)
        if self._translation.smooth is not None:
            # The smooth form has x³ for x < 0 too, and keeps the domain as a row.
            is_compared &= ~np.isnan(ours) & (not self._implied or self._is_defined_at(probe))
        differences = np.where(is_compared, np.abs(theirs - ours), 0.0)
        # Any other row may be left out only if its bound is infinite.
        is_lost = (places < 0) & ~self._may_lack & (np.real(theirs) > -np.inf)
        differences[np.isnan(differences) | is_lost] = np.inf
        excess = differences - AGREEMENT * np.where(is_compared, np.abs(theirs), 0.0)
        if np.any(excess > 0):
            terms = np.nan_to_num(np.abs(self._model_vector(point, as_terms=True)), posinf=0.0)
            excess -= AGREEMENT * terms[places]
            if (differs := excess > probe.allowance(self._original_vector, excess)).any():
                ends = np.cumsum([1, *map(_size, self._original.constraints)])
                k = int(np.searchsorted(ends, np.argmax(differs), side="right"))
                raise Mismatch(label_of(self._original, k - 1) if k else "the objective")
        if (
            probe.meets_attributes
            and (where := self._violated_domain(point))
            and self._is_defined_at(probe)
        ):
            raise Mismatch(f"{where}, which is narrower in the model")
        return point

    def _is_defined_at(self, probe: Probe) -> bool:
        """Check that the original's functions are all defined at the probe."""
        theirs = np.real(self._original_vector(probe.reading))
        is_finite = np.isfinite(theirs[0]) and np.all(theirs < np.inf)
        return bool(is_finite) and not probe.violated(with_rows=False)

    def _violated_domain(self, point: PrimalPoint) -> str | None:
        """Name a bound or a domain of the model that the point violates, if there is one."""
        model, free = self._model, self._free
        misses: dict[int, Array] = {}
        for i, source in self._implied:
            if i not in misses:
                counts = self._is_plain[self._starts[i] : self._starts[i + 1]].all()
                misses[i] = np.where(counts, point.coarse_violation(model.blocks[i].constraint), 0)
            if np.any(source.extract(misses[i]) > DEFAULT_TOL):
                return f'the constraint "{source.label}"'
        for atom, each in model.domain:
            is_plain = not free or free.isdisjoint(v.id for v in variables_in(*each.args))
            if is_plain and np.any(point.coarse_violation(each) > DEFAULT_TOL):
                return f"the domain of {atom_name(type(atom))}"
        return None

    def require_no_wider(self, centre: Point) -> None:
        """Raise if the model lacks some of the original's attributes or domains.

        A relaxation would do for a lower bound, but not for a direction of descent or for a dual.
        """
        original, translation = self._original, self._translation
        is_implied = original.implied or any(v.attributes["boolean"] for v in original.variables)
        if not is_implied or translation.logs is not None or translation.has_auxiliaries:
            return
        for probe in far_probes(original, centre):
            point = PrimalPoint(self._model, translation.to_model(probe.point))
            misses = {
                i: point.misses(self._model.blocks[i].constraint) for i in dict(self._implied)
            }
            ours = sum(source.extract(misses[i]).sum() for i, source in self._implied)
            ours += sum(point.misses(each).sum() for _, each in self._model.domain)
            if ours < (1 - 1e3 * AGREEMENT) * probe.distance_outside():
                raise Mismatch("an attribute or a domain, which is wider in the model")

    def require_bound(
        self, probe: Probe, point: PrimalPoint, dual: DualPoint, allowed: float
    ) -> None:
        """Raise if the original's Lagrangian, at the dual's multipliers, is below the dual's value.

        This takes the place of a comparison for rows that hold auxiliary variables.
        """
        weights, cone_terms = np.zeros(self._starts[-1], complex), 0.0
        weights[0] = self._model.sense * self._has_objective
        for i, block in enumerate(self._model.blocks):
            if block.sign > 0:
                weights[self._starts[i] : self._starts[i + 1]] = flat(dual.multipliers(i))
            elif block.sources[0].position is not None:
                sides = [*map(point.values, block.sides)]
                cone_terms += cones.pairing(block.constraint, dual.multipliers(i), sides)[0].sum()
        weights = np.where(self._places < 0, 0.0, weights[self._places])

        def lagrangian(reading: Reading) -> Array:
            return np.array(
                [inner_terms(weights, self._original_vector(reading)).sum() - cone_terms]
            )

        excess = dual.value - lagrangian(probe.reading) - allowed
        if excess > probe.allowance(lagrangian, excess) and self._is_defined_at(probe):
            raise Mismatch("an atom that was replaced by constraints, such as a supremum")


def _has_same_cone(block: cp.Constraint, constraint: cp.Constraint) -> bool:
    """Check that the two constraints have the same cone."""
    if type(block) is not relation(constraint):
        return False
    if not hasattr(block, "alpha"):
        return True
    return np.array_equal(np.ravel(block.alpha.value), np.ravel(constraint.alpha.value))


def _cone_rows(constraint: cp.Constraint, sides: Sequence[Array]) -> list[Array]:
    """Return the sides, with the norm in place of a second-order cone's vector.

    The model splits a complex vector into real parts, which keeps only its norm.
    """
    if not isinstance(constraint, cp.SOC):
        return list(sides)
    return [sides[0], np.linalg.norm(cones.by_row(constraint, sides)[:, 1:], axis=1)]


def _size(constraint: cp.Constraint) -> int:
    """Return the number of entries that the constraint has in the compared vectors."""
    if relation(constraint) in (Inequality, Equality):
        return int(constraint.size)
    if isinstance(constraint, cp.SOC):
        return 2 * int(constraint.args[0].size)
    return sum(each.size for each in constraint.args)
