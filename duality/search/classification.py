"""The list of problem families, and the choice of one for a problem."""

from typing import Any, TypeAlias

import cvxpy as cp

from duality.model.nonlinear_problem import NonlinearProblem
from duality.search.convex.family import Convex
from duality.search.family import Candidate, Family
from duality.search.geometric.family import Geometric
from duality.search.integer.family import Integer
from duality.search.nonsmooth.family import Nonsmooth
from duality.search.quadratic.family import Quadratic
from duality.search.smooth.family import PlainFunctions, Smooth

#: `Any` stands for a model of Pyomo or PuLP, whose types are not imported.
Problem: TypeAlias = cp.Problem | NonlinearProblem | Any

#: The first family that recognizes a problem gets it. The last one refuses what it cannot take.
FAMILIES = (PlainFunctions, Convex, Geometric, Integer, Quadratic, Smooth, Nonsmooth)


def family_of(problem: Problem, *, freeze: bool = True) -> Family:
    """Return the problem in its family. Without `freeze`, a convex one keeps its parameters."""
    return Candidate(problem, freeze, FAMILIES).classify()


def family_as_written(problem: Problem, *, freeze: bool = True) -> Family:
    """As `family_of`, but a geometric program stays in its own variables, and so is nonconvex."""
    return Candidate(problem, freeze, [f for f in FAMILIES if f is not Geometric]).classify()
