"""Compile the primal so that one solve of it gives a whole point of the dual.

A solver returns the multipliers of rows. The dual also has a slope for each atom, which at a kink
no gradient determines. So a variable δ, held at 0, is added to the atom's argument, and the slope
is the derivative of the solver's Lagrangian in δ. A cone's multiplier is read the same way.
"""

from collections.abc import Sequence

import cvxpy as cp

from duality.conic.compiled_problem import Side, Solution
from duality.derive.raw_dual import RawDual
from duality.derive.tangents import Tangents, slope_variables
from duality.model.internals import constraint_with_args, with_args
from duality.model.spaces import project
from duality.model.trees import Substitution
from duality.model.values import Point, Values


class PrimalSide(Side):
    """The compiled primal. Without `has_shifts` it has no δ, and can go to any solver."""

    def __init__(self, raw: RawDual, has_shifts: bool) -> None:
        self._raw, shifts, problem = raw, _Shifts(raw), raw.model.problem()
        shifted = shifts.problem(problem) if has_shifts else problem
        self._shifts = shifts.made if shifts.made and shifted.is_dcp() else []
        held = [shift for shift, _, _ in self._shifts]
        super().__init__("primal", shifted if held else problem, held)

    def dual_point(self, solution: Solution) -> Point | None:
        """Return the point of the raw dual that goes with a solution, if it has multipliers."""
        if (
            solution.point is None
            or solution.multipliers is None
            or any(term.is_fallback for term in self._raw.terms)
        ):
            return None
        slopes, tangents = self.slopes(solution), Tangents(self._raw)
        known = {
            variable.id: project(variable, slopes[shift.id] / factor)
            for shift, factor, variable in self._shifts
            if shift.id in slopes
        }
        for multiplier, parts in zip(self._raw.multipliers, solution.multipliers, strict=True):
            known |= {
                v.id: project(v, part) for v, part in zip(multiplier.parts, parts, strict=False)
            }
        if any(part.id not in known for each in self._raw.multipliers for part in each.parts):
            return None
        return tangents.with_epigraphs(tangents.at(Values(solution.point), known))


class _Shifts(Substitution):
    """Adds a δ to each affine argument that has a slope of its own, and to each side of a cone."""

    def __init__(self, raw: RawDual) -> None:
        super().__init__(())
        self._raw = raw
        self._terms = {id(term.atom): term for term in raw.terms if not term.conjugate.tangents}
        #: (δ, c, u) for each δ, in which the Lagrangian has the derivative c · u.
        self.made: list[tuple[cp.Variable, float, cp.Variable]] = []

    def problem(self, problem: cp.Problem) -> cp.Problem:
        """Return the model's problem, with the shifts."""
        constraints = []
        for each, multiplier in zip(problem.constraints, self._raw.multipliers, strict=True):
            if len(multiplier.parts) == 1:
                constraints.append(self.constraint(each))
                continue
            pairs = zip(each.args, multiplier.parts, strict=True)
            constraints.append(
                constraint_with_args(each, [self._shifted(z, -1, u) for z, u in pairs])
            )
        return cp.Problem(type(problem.objective)(self(problem.objective.expr)), constraints)

    def visit(self, node: cp.Expression) -> cp.Expression:
        if id(node) not in self._terms:
            return super().visit(node)
        return self._with_shifts(node, slope_variables(self._terms[id(node)]))

    def _with_shifts(
        self, node: cp.Expression, slopes: Sequence[tuple[cp.Expression, float, cp.Variable]]
    ) -> cp.Expression:
        """Shift these nodes below an atom. One that is no argument lies inside the first."""
        own = {id(z): (factor, u) for z, factor, u in slopes}
        deeper = [each for each in slopes if not any(each[0] is arg for arg in node.args)]
        args = []
        for arg in node.args:
            if id(arg) in own:
                args.append(self._shifted(arg, *own.pop(id(arg))))
            elif deeper and not arg.is_constant() and arg.args:
                args.append(self._with_shifts(arg, deeper))
                deeper = []
            else:
                args.append(self(arg))
        return with_args(node, args)

    def _shifted(self, z: cp.Expression, factor: float, u: cp.Variable) -> cp.Expression:
        if z.is_complex() or not z.is_affine():
            return self(z)
        self.made.append((shift := cp.Variable(z.shape), factor, u))
        return self(z) + shift
