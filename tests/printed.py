"""Checks that printed formulas are true: each is evaluated as it stands, against CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from conic_forms import solvable
from formula_values import Evaluator

from duality.model.atom_domains import domain, hermitian_part
from duality.model.build import build_model
from duality.model.internals import Equality, Inequality
from duality.model.multiplier_names import with_symbols
from duality.model.spaces import project
from duality.model.trees import nodes, variables_in
from duality.model.values import Values, dense
from duality.paper.exposition import Exposition
from duality.paper.formula.tree import Op
from duality.paper.indexing import as_matrix


class NoInteriorError(Exception):
    """A weight that is always 0 leaves a formula with 0/0 at every point."""


def evaluator(values):
    def value_of(thing):
        is_leaf = isinstance(thing, cp.Expression)
        return values(thing).reshape(as_matrix(thing.shape)) if is_leaf else dense(thing)

    return Evaluator(value_of)


def close(value):
    return pytest.approx(value, rel=1e-8, abs=1e-9)


def slacks(sign, sides):
    """The numbers that say how far a relation is from failing, whichever way round it is put."""
    if sign == "range":
        return []
    if sign in ("≤", "≥"):
        steps = np.diff(np.broadcast_arrays(*sides), axis=0)
        return np.ravel(steps if sign == "≤" else -steps).real
    if sign in ("⪯", "⪰"):
        difference = hermitian_part(sides[0] - sides[1])
        return np.linalg.eigvalsh(difference if sign == "⪰" else -difference).ravel()
    if sign == "=":
        return 100j + np.abs(sides[0] - sides[1]).ravel()
    return np.concatenate([side.ravel() for side in sides])


def slacks_of(constraint, values):
    sides = [values(arg) for arg in constraint.args]
    if isinstance(constraint, cp.SOC):
        length = np.linalg.norm(sides[1], axis=constraint.axis if sides[1].ndim > 1 else None)
        return slacks("≤", [np.ravel(length), sides[0].ravel()])
    sign = {Inequality: "≤", Equality: "=", cp.PSD: "⪰"}.get(type(constraint))
    return slacks(sign, [*sides, 0] if sign == "⪰" else sides)


def in_order(arrays):
    """Without the rows that read 0 = 0 or repeat another, which need not be printed."""
    numbers = np.concatenate([[], *arrays]).astype(complex)
    numbers = numbers[np.abs(numbers.real) > 1e-11]
    kinds = (np.sort(numbers[numbers.imag == kind].real) for kind in (0, 100))
    return np.concatenate([each[np.diff(each, prepend=-np.inf) > 1e-11] for each in kinds])


def assert_says(shown, objective, constraints, values):
    """The display's objective and lines are these, and nothing else."""
    evaluate, (goal, *lines) = evaluator(values), shown.formulas
    assert evaluate(goal).item() == close(values(objective).item())
    lines = [line for line in lines if not is_domain(line)]
    printed = [slacks(*each) for line in lines for each in evaluate.relations(line)]
    assert in_order(printed) == close(in_order([slacks_of(c, values) for c in constraints]))


def is_domain(line):
    return is_domain(line.args[0]) if line.op is Op.OVER else line.data == "domain"


def point_near(centre, roots, rng):
    """Random values near the centre, at which all of the trees are finite and in their domains."""
    edges = [constraint for _, constraint in domain(*roots)]
    for radius in np.repeat(np.geomspace(0.3, 1e-4, 8), 2):
        point = {}
        for v in variables_in(*roots):
            noise = rng.normal(size=v.shape) + 1j * rng.normal(size=v.shape)
            point[v.id] = project(v, centre.get(v.id, 0) + radius * noise)
        values = Values(point)
        is_inside = all(
            isinstance(edge, Equality) or min(slacks_of(edge, values)) > 0 for edge in edges
        )
        if is_inside and all(np.isfinite(values(node)).all() for node in nodes(*roots)):
            return point
    raise NoInteriorError


def solve(objective, sense, constraints):
    """The optimum by Clarabel, and a point well inside the set of those that come near it."""
    objective, constraints = solvable(sense * objective, constraints)
    # As a variable of its own, the value is finite even a rounding error outside of a domain.
    level = cp.Variable()
    best = cp.Problem(cp.Minimize(level), [*constraints, objective <= level]).solve("CLARABEL")
    inside = cp.Problem(cp.Minimize(0), [*constraints, objective <= best + 1])
    inside.solve(solver="CLARABEL")
    return sense * best, {v.id: dense(v.value) for v in inside.variables()}


def assert_printed_truly(problem, optimum, names=None, start=None, exposition=None):
    """The primal, the Lagrangian and the dual are as printed, and that dual has this optimum.

    `start` has a value inside the domain for each variable, if the feasible set has no interior.
    """
    model, rng = with_symbols(build_model(problem, freeze=False), names), np.random.default_rng(7)
    model, exposition = (
        (exposition._model, exposition) if exposition else (model, Exposition(model))
    )
    raw, program = exposition.derivation.raw, exposition.derivation.program
    written = [block.constraint for block in model.blocks]
    if start is None:
        centre = solve(model.objective, model.sense, written)[1]
    else:
        centre = {twin.id: start(twin) for twin in model.variables}
    multipliers = [part for each in raw.multipliers for part in each.parts]
    cones = [c for c in written if isinstance(c, cp.ExpCone | cp.PowCone3D)]
    edges = [cp.log(arg) for c in cones for arg in c.args[isinstance(c, cp.ExpCone) :][:2]]
    point = point_near(centre, [*model.roots, *model.variables, *multipliers, *edges], rng)
    twins = [(v, variables_in(exposition._normal(v))[0]) for v in model.variables]
    values = Values(point | {twin.id: point[v.id].reshape(twin.shape) for v, twin in twins})
    # These print as atoms. test_normal_form.py shows that those hold at the same points.
    cones = (cp.ExpCone, cp.PowCone3D)
    shown = [exposition._normal.constraint(c) if isinstance(c, cones) else c for c in written]
    assert_says(exposition.primal, model.objective, shown, values)

    terms = [
        model.sense * block.sign * np.vdot(values(part), values(side)).real
        for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True)
        for part, side in zip(multiplier.parts, block.sides, strict=True)
    ]
    printed = evaluator(values)(exposition.lagrangian.formulas[0].args[1]).item()
    assert printed == close(values(model.objective).item() + sum(terms))

    objective = exposition.derivation.objective
    constraints = [condition.constraint for condition in program.conditions]
    value, centre = solve(objective, -model.sense, constraints)
    assert value == pytest.approx(optimum, rel=3e-5, abs=3e-5)
    roots = [objective, *(arg for constraint in constraints for arg in constraint.args)]
    assert_says(exposition.dual, objective, constraints, Values(point_near(centre, roots, rng)))
    return exposition
