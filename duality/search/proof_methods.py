"""The choice of a method of proof: conic duality, Shor's relaxation, or a tree of boxes."""

from contextlib import suppress
from math import inf

import cvxpy as cp

from duality.judge.proof.translation.factorable import Translated, factorable_program
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import Point
from duality.report.proof import Proof
from duality.report.proof_statement import is_lifted
from duality.runtime.deadline import Deadline
from duality.runtime.errors import DualityError, NotConvexError, UnsupportedError
from duality.search.classification import family_of
from duality.search.exact.prover import ExactProblem, exact_problem, prove_program
from duality.search.tree.branch_and_bound import Goal
from duality.search.tree.family import TreeFamily
from duality.search.tree.prover import TreeProver

#: A tree closes at this relative gap.
_GAP = DEFAULT_TOL / 2
#: If a quadratic problem's tree takes more LPs than this, Shor's relaxation gets a turn.
_BEFORE_SHOR = 1500
#: The bounds on d* get at most so many seconds, and so many LPs for each tree.
_DUAL_SECONDS, _DUAL_SOLVES = 1.0, 300


class ProofSearch:
    """A problem's exact programs. Making one refuses a problem that has none, before any search."""

    def __init__(
        self, problem: cp.Problem, reading: str = "float", deadline: Deadline | None = None
    ) -> None:
        self._problem, self._reading = problem, reading
        self._conic: ExactProblem | None = None
        self._factorable: Translated | None = None
        try:
            self._conic = exact_problem(problem, reading, deadline)
        except UnsupportedError as refusal:
            is_convex = problem.is_dcp() and not isinstance(refusal, NotConvexError)
            if is_convex and not problem.is_mixed_integer():
                raise
            self._factorable = factorable_program(problem, reading)
        if self._conic is not None and is_lifted(self._conic.program):
            with suppress(UnsupportedError):
                self._factorable = factorable_program(problem, reading)

    def run(self, deadline: Deadline, guess: Point | None = None) -> Proof:
        """Return the tightest proof that is found in time. `guess` is a good point."""
        if self._factorable is None:
            assert self._conic is not None
            return prove_program(self._conic, deadline, guess)[0]
        prover = TreeProver(self._problem, self._factorable, Goal(deadline, _GAP))
        lifted = None
        prover.run(
            [guess] if guess else [],
            _BEFORE_SHOR if self._conic else inf,
            0.2 if self._conic else 1,
        )
        if prover.search.stop and self._conic is not None:
            x = prover.search.points.x
            lifted = prove_program(
                self._conic, deadline.share(0.5), guess if x is None else prover.point_at(x)
            )[0]
            if (
                _width(lifted)
                <= 10 * prover.goal.gap(prover.goal.sense * float(lifted.lower))
                < inf
            ):
                return lifted
            prover.run()
        prover.check()
        if not prover.search.stop and self._has_tree_dual():
            prover.bound_dual(_DUAL_SECONDS, _DUAL_SOLVES)
        proof = prover.proof(self._reading)
        return lifted if lifted is not None and _width(lifted) < _width(proof) else proof

    def _has_tree_dual(self) -> bool:
        """Return whether the tree's d* is the one that `dualize` and `verify` mean."""
        assert self._factorable is not None
        with suppress(DualityError):
            family = self._factorable.has_same_dual and family_of(self._problem)
            return isinstance(family, TreeFamily) and family.has_tree_dual
        return False


def _width(proof: Proof) -> float:
    return 0.0 if proof.lower == proof.upper else float(proof.upper - proof.lower)
