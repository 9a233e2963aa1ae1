"""The Lagrangian as a function that can be evaluated, and minimized."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.api.dual import Displayed
from duality.conic.budget import Budget
from duality.formats.points.name_matching import in_variables
from duality.formats.problems.other_tools import as_problem
from duality.judge.feasibility import largest
from duality.judge.guard.row_comparison import Translation
from duality.judge.points import PrimalPoint
from duality.judge.quadratic_bounds import dual_function
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.hashes import model_digest
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.standard_form import Block, Model
from duality.model.tolerances import DEFAULT_TOL, GIVEN_NOISE
from duality.paper.exposition import Exposition
from duality.paper.typeset.document import Display, Line
from duality.paper.typeset.notation import joined, row, superscript, words
from duality.paper.writer import Shown
from duality.report.report import Report, with_provenance
from duality.report.tables import SHOWN
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import deep_stack, quietly
from duality.search.classification import Modelled, Problem, classify, is_piecewise_linear
from duality.search.convex.dual_function import infimum
from duality.search.families import Convex, Integer, Local, Quadratic
from duality.search.flat_layout import flattened
from duality.search.guarded_report import guarded, require_faithful
from duality.search.integer.cutting_planes import DualFunction
from duality.search.integer.integer_problem import IntegerProblem
from duality.search.integer.lagrangian_bound import best_lagrangian_bound
from duality.search.primal_dual.given_point import with_auxiliaries
from duality.search.quadratic.printed_dual import ShorExposition
from duality.search.smooth.function_problem import FunctionProblem
from duality.search.user_input import UserPoint, function_point, read_point
from duality.search.user_multipliers import (
    GivenMultipliers,
    Multipliers,
    UserMultipliers,
    function_multipliers,
    read_multipliers,
)

_GENERAL = row(
    "L(x,α,β)=f(x)+", superscript(row("α"), "⊤"), "g(x)+", superscript(row("β"), "⊤"), "h(x)"
)


class Lagrangian(Displayed):
    """L(x, α, β) = f(x) + Σ αᵢgᵢ(x) + Σ βⱼhⱼ(x), in the user's sense and with CVXPY's signs.

    Multipliers are a list in the order of the constraints, or a mapping from constraints, where
    one that is left out is 0. Variable attributes get no multiplier: they restrict x. So do the
    constraints in `keep`, which a list of multipliers may skip.
    """

    @deep_stack()
    def __init__(self, problem: Problem, keep: Iterable[cp.Constraint | int | str] = ()) -> None:
        keep = [keep] if isinstance(keep, cp.Constraint | int | str) else list(keep)
        problem = as_problem(problem)
        self._problem, self._kept = problem, set[int]()
        self._symbolic = (
            None if isinstance(problem, NonlinearProblem) else classify(problem, freeze=False)
        )
        if self._symbolic is not None:
            require_faithful(problem, self._symbolic.translation)
        if keep and not isinstance(self._symbolic, Convex | Integer):
            raise UnsupportedError(
                "keep needs a problem that is convex but for any integer variables"
            )
        if keep:
            directory = self._family().model.directory
            self._kept = {place for each in keep for place in directory.find(each)}

    def _family(self) -> Modelled:
        """With the parameters' values as they are now."""
        problem = self._problem
        assert self._symbolic is not None and not isinstance(problem, NonlinearProblem)
        return classify(problem) if problem.parameters() else self._symbolic

    def _unstacked(self, family: Modelled) -> Model:
        """With a block for each constraint, if any is kept."""
        is_stacked = isinstance(family, Convex) and bool(self._kept)
        return build_model(self._problem, freeze=True, convex=False) if is_stacked else family.model

    def _read(self, model: Model, multipliers: UserMultipliers) -> Multipliers:
        dualized = [i for i in range(len(model.constraint_ids)) if i not in self._kept]
        is_short = (
            self._kept
            and isinstance(multipliers, Sequence | np.ndarray)
            and len(multipliers) == len(dualized)
        )
        given = dict(zip(dualized, multipliers, strict=True)) if is_short else multipliers
        found = read_multipliers(model, GivenMultipliers(given))
        for place in self._kept:
            if any(np.nan_to_num(part).any() for part in found[place]):
                raise InputError(f"{model.blocks[place].label} is kept, so it has no multiplier")
        return found

    @deep_stack()
    def value(self, point: UserPoint, multipliers: UserMultipliers) -> float:
        """L at a point. Outside the domain of an atom it is +inf, or −inf for a maximization."""
        if isinstance(self._problem, NonlinearProblem):
            x = function_point(self._problem, point)
            plain = FunctionProblem(self._problem, x)
            return float(
                np.append(
                    1, np.nan_to_num(function_multipliers(plain, GivenMultipliers(multipliers)))
                )
                @ plain.evaluate(x)
            )
        model = self._unstacked(self._family())
        values = with_auxiliaries(
            model,
            read_point(
                model, in_variables(self._problem, point) if isinstance(point, Mapping) else point
            ),
            Budget.start(None, DEFAULT_TOL),
        )
        relaxed = _relaxed(model, self._read(model, multipliers), self._kept, convex=False)
        measured = PrimalPoint(replace(relaxed, blocks=()), values)
        is_outside = largest(measured.coarse_violations) > DEFAULT_TOL
        return model.sense * (np.inf if is_outside else measured.value)

    @quietly()
    def dual_function(self, multipliers: UserMultipliers) -> float:
        """The infimum of L over x, or −inf. For a maximization, the supremum, or +inf.

        A nonconvex quadratic has multipliers on its attributes too, 0 if they are left out.
        """
        if isinstance(self._problem, NonlinearProblem) or isinstance(
            family := self._family(), Local
        ):
            raise UnsupportedError(
                "this Lagrangian can be minimized only locally, which gives no bound on d*"
            )
        model = self._unstacked(family)
        given = self._read(model, multipliers)
        if isinstance(family, Convex):
            return model.sense * infimum(_relaxed(model, given, self._kept, convex=True))
        weights = np.nan_to_num(flattened([parts[0] for parts in given]))
        if isinstance(family, Quadratic):
            return model.sense * dual_function(family.shor.quadratics, weights, noise=GIVEN_NOISE)
        for block, parts in zip(model.blocks, given, strict=True):
            if not block.sides[0].is_affine():
                _nonnegative(np.nan_to_num(parts[0]), block)
        function = DualFunction(model, self._kept, Budget.start(None, DEFAULT_TOL))
        return model.sense * function.at(weights)[0]

    @quietly()
    def maximize(self, *, tol: float = DEFAULT_TOL, time_limit: float | None = None) -> Report:
        """The best bound that the dual function gives, by cutting planes, beside the optimum.

        It is for piecewise-linear problems, with or without integer variables.
        """
        budget = Budget.start(None, tol, time_limit)
        family = None if isinstance(self._problem, NonlinearProblem) else self._family()
        if not isinstance(family, Convex | Integer) or not is_piecewise_linear(family.model):
            raise UnsupportedError(
                "maximize needs a piecewise-linear problem; for others, use verify"
            )
        model = (
            family.model
            if isinstance(family, Integer)
            else build_model(self._problem, freeze=True, convex=False)
        )
        report = best_lagrangian_bound(IntegerProblem(model), self._kept, budget)
        report = guarded(report, self._problem, Translation(model), budget)
        settings = {"keep": sorted(self._kept), "tol": tol, "time limit": time_limit}
        return with_provenance(report, settings, model_digest(model))

    @cached_property
    def _written(self) -> Shown:
        family = self._symbolic
        if family is None or isinstance(family, Local):
            return Shown(Display((Line(_GENERAL),)))
        if isinstance(family, Quadratic):
            return ShorExposition(family.shor).lagrangian
        keeps_attributes = isinstance(family, Integer) or bool(self._kept)
        shown = Exposition(self._unstacked(family), self._kept if keeps_attributes else None)
        return shown.lagrangian + _integrality(shown, family.model)

    def _shown(self) -> Shown:
        return self._written

    def _remarks(self) -> tuple[str, ...]:
        return self._symbolic.notes if isinstance(self._symbolic, Quadratic) else ()


def _integrality(exposition: Exposition, model: Model) -> Shown:
    """The line that says which variables stay whole, if any do."""
    if not model.integers:
        return Shown(Display(()))
    is_few = len(model.integers) <= SHOWN and all(len(p) == v.size for v, p in model.integers)
    names = [joined(",", [exposition.show(v) for v, _ in model.integers])] if is_few else []
    text = " integer" if is_few else "the integer variables at whole values"
    return Shown(Display((Line(row(words("for "), *names, words(text))),)))


def _relaxed(model: Model, multipliers: Multipliers, kept: set[int], convex: bool) -> Model:
    """Minimize sense · L, subject to the kept blocks and the attributes that have no multiplier."""
    terms, left = [al.scale(model.sense, model.objective)], []
    for place, (block, parts) in enumerate(zip(model.blocks, multipliers, strict=True)):
        if place in kept or (block.sources[0].position is None and np.isnan(parts[0]).any()):
            left.append(block)
            continue
        for part, side in zip(parts, block.sides, strict=True):
            weight = block.sign * np.nan_to_num(part)
            weight = _nonnegative(weight, block) if convex and not side.is_affine() else weight
            # With a name, the constant is not folded into others, so the checks see what cancels.
            product = cp.multiply(cp.Constant(np.conj(weight), name="m"), side)
            terms.append(al.real(cp.sum(product)))
    return replace(model, objective=cp.sum(cp.hstack(terms)), sense=1.0, blocks=tuple(left))


def _nonnegative(weight: Array, block: Block) -> Array:
    if np.min(weight) < -DEFAULT_TOL * max(1.0, np.max(weight)):
        raise InputError(f"the multiplier of {block.label} is negative, so L is not convex")
    return np.maximum(weight, 0.0)
