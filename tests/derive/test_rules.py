"""One harness for every atom, against the definition: a closed convex function is the supremum
that its conjugate gives. So with z pinned, the dual must reach ⟨w, φ(z)⟩ as NumPy has it.
"""

import cvxpy as cp
import numpy as np
import pytest
from atom_cases import CASES, FALLBACK_CASES, RULE_CASES, pinned, sample
from problems_with_duals import optimum

import duality
from duality.derive.rules import RULES
from duality.model.abstract_functions import Applied

WEIGHTS = ["uniform", "varied", "with a zero", "parameter", "multipliers", "one multiplier"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weight", WEIGHTS)
@pytest.mark.parametrize("name", CASES)
def test_the_dual_reaches_the_atoms_value(name, weight):
    problem, value = pinned(name, weight)
    dual = duality.dualize(problem)
    assert optimum(dual.problem) == pytest.approx(value, rel=2e-5, abs=2e-5)
    has_no_rule = name in FALLBACK_CASES or ("log_det" in name and "multiplier" in weight)
    assert bool(dual.fallbacks) == has_no_rule == ("conic fallback" in str(dual))
    shown = str(dual._document("") if weight == "parameter" else dual).replace("variable", "")
    assert not [word for word in ("var", "Promote", "None", "Approx", "_wrap") if word in shown]


@pytest.mark.parametrize("weight", ["varied", "multipliers"])
@pytest.mark.parametrize("name", CASES)
def test_verify_reaches_the_atoms_value(name, weight):
    problem, value = pinned(name, weight)
    report = duality.verify(problem)
    assert report.verdict == "verified", report
    assert report.primal_value == pytest.approx(value, rel=2e-6, abs=2e-6)


def test_every_rule_has_a_case():
    used = set()
    for function, shape, kind in RULE_CASES.values():
        used |= set(function(sample(shape, kind, 0)[0]).atoms())
    # An abstract function has no values. tests/paper/test_abstract_functions.py covers its rule.
    assert set(RULES) - {Applied} <= used


@pytest.mark.parametrize("atom", [cp.sqrt, lambda z: -cp.square(z)])
def test_a_weight_that_is_a_matrixs_diagonal(atom):
    """CVXPY stacks a diagonal on another vector wrongly, and these rules stack their weights."""
    z, s, t = cp.Variable(3), cp.Variable(3), cp.Variable(3)
    rows = [cp.diag(s) + 0.1 >> cp.diag(t), s <= atom(z), cp.abs(z - 1) <= 0.5]
    problem = cp.Problem(cp.Maximize(np.arange(1, 4) @ t), rows)
    assert optimum(duality.dualize(problem).problem) == pytest.approx(optimum(problem), rel=1e-5)
