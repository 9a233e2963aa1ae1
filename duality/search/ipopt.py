"""Ipopt, through CasADi, which is given the problem's graph and makes its own derivatives."""

import time
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from duality.conic.budget import Budget
from duality.conic.run import Run
from duality.model.arrays import Array
from duality.model.graph.graph import Graph, float_of
from duality.model.graph.tape import Tape

IPOPT = "IPOPT"
#: Bounds are not relaxed, so that an iterate stays in the domain that they mark out.
_SETTINGS = {"tol": 1e-10, "max_iter": 500, "bound_relax_factor": 0.0, "mu_strategy": "adaptive"}
_SILENT = {
    "print_time": False,
    "show_eval_warnings": False,
    "calc_lam_p": False,
    "inputs_check": False,
    "ipopt.print_level": 0,
    "ipopt.sb": "yes",
    # Else it would read any ipopt.opt in the caller's folder.
    "ipopt.option_file_name": "",
}
#: An answer counts as feasible for the search if no row is missed by more than this.
_NEARLY = 1e-6
_FLATTEST = 1e-6
_NAMES = {"abs": "fabs", "max": "fmax", "product": "times", "quotient": "rdivide"}


class Nlp(Protocol):
    """What Ipopt needs of a problem. `GraphProblem` documents each member."""

    graph: Graph
    tape: Tape
    roots: Array
    is_equality: Array
    sense: float

    @property
    def bounds(self) -> tuple[Array, Array, Array]: ...

    def probe(self, x: Array) -> Array: ...

    def misses(self, rows: Array) -> Array: ...


class Answer(NamedTuple):
    """A point, its objective, and by how much it misses the rows. `run` is its record."""

    x: Array
    value: float
    miss: float
    run: Run

    @property
    def is_feasible(self) -> bool:
        return self.miss <= _NEARLY

    @property
    def rank(self) -> tuple[bool, float]:
        """A key that puts feasible points first, and then low values."""
        return not self.is_feasible, self.value if self.is_feasible else self.miss


class Ipopt:
    """The solver for one problem. Rows in one variable are given to it as bounds."""

    def __init__(self, problem: Nlp, budget: Budget) -> None:
        import casadi

        self._problem = problem
        self.lower, self.upper, is_bound = problem.bounds
        x, weight = casadi.SX.sym("x", problem.graph.inputs), casadi.SX.sym("weight")
        nodes = _nodes(casadi, problem.graph, casadi.vertsplit(x))
        rows = [nodes[root] for root in problem.roots[1:][~is_bound]]
        self._least = np.where(problem.is_equality[~is_bound], 0.0, -np.inf)
        functions = {
            "x": x,
            "p": weight,
            "f": weight * nodes[problem.roots[0]],
            "g": casadi.vertcat(*rows),
        }
        options = {f"ipopt.{name}": value for name, value in _SETTINGS.items()} | _SILENT
        if budget.deadline.left < np.inf:
            options["ipopt.max_wall_time"] = max(budget.deadline.left / 2, 1e-2)
        self._solver = casadi.nlpsol("local", "ipopt", functions, options)

    def solve(self, start: Array, lower: Array, upper: Array) -> Answer:
        """Run once within these bounds. The answer's value and miss are our own."""
        began, problem = time.monotonic(), self._problem
        x, status = start, "failed"
        if np.all(lower <= upper):
            # Ipopt scales a steep objective down, but not a flat one up, as a fine grid makes it.
            steepest = np.abs(problem.tape.jacobian(start, problem.roots[:1]).data).max(initial=0.0)
            weight = 1 / np.clip(steepest, _FLATTEST, 1.0) if 0 < steepest < np.inf else 1.0
            found = self._solver(x0=start, p=weight, lbx=lower, ubx=upper, lbg=self._least, ubg=0)
            x, said = found["x"].full().ravel(), self._solver.stats()["return_status"]
            if said == "NonIpopt_Exception_Thrown":
                raise KeyboardInterrupt  # CasADi turns Ctrl-C into this status.
            status = {
                "Solve_Succeeded": "optimal",
                "Infeasible_Problem_Detected": "infeasible",
            }.get(said, "stopped" if said.startswith("Maximum") else "inaccurate")
        values = problem.probe(x)
        miss = float(np.nan_to_num(problem.misses(values[1:]).max(initial=0.0), nan=np.inf))
        miss = miss if np.isfinite(values[0]) else np.inf
        finding = "feasible" if miss <= _NEARLY else "not feasible"
        run = Run("primal", IPOPT, _SETTINGS, status, time.monotonic() - began)
        value = problem.sense * float(values[0])
        return Answer(x, float(values[0]), miss, replace(run, finding=finding, value=value))


def _nodes(casadi: Any, graph: Graph, inputs: list[Any]) -> list[Any]:
    found = list(inputs)
    for operation, places, data in graph.nodes[graph.inputs :]:
        args = [found[place] for place in places]
        if operation == "number":
            found.append(casadi.SX(float_of(data)))
        elif operation == "sum":
            terms = [z if a == 1 else float(a) * z for a, z in zip(data, args, strict=False)]
            found.append(reduce(casadi.plus, terms + [float(data[-1])] * bool(data[-1])))
        else:
            found.append(getattr(casadi, _NAMES.get(operation, operation))(*args))
    return found
