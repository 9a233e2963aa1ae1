"""A solver may be given as CVXPY takes it: by name, or as an object."""

import cvxpy as cp
import pytest
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from problems_with_duals import minimize

import duality

x = cp.Variable()
PROBLEM = minimize(x, x >= 1)


@pytest.mark.parametrize("solver", [CLARABEL(), [CLARABEL(), "clarabel"]], ids=["one", "list"])
def test_cvxpys_own_object_stands_for_its_name(solver):
    report = duality.verify(PROBLEM, solver=solver)
    assert (report.verdict, report.solvers[0].solver) == ("verified", "CLARABEL")
    assert report.primal_value == pytest.approx(1)


def test_anything_else_is_refused():
    class Custom(CLARABEL): ...

    with pytest.raises(duality.DualityError, match="Custom is a custom solver"):
        duality.verify(PROBLEM, solver=Custom())
    with pytest.raises(duality.DualityError, match="by its name, not as int"):
        duality.verify(PROBLEM, solver=3)
