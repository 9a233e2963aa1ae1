"""One harness for every atom, against the definition: a closed convex function is the supremum
that its conjugate gives. So with z pinned, the dual must reach ⟨w, φ(z)⟩ as NumPy has it.
"""

import cvxpy as cp
import numpy as np
import pytest
from atom_cases import FALLBACK_CASES, LINEAR_CASES, RULE_CASES, sample
from problems_with_duals import minimize, optimum

import duality
from duality.derive.rules import RULES

CASES = RULE_CASES | FALLBACK_CASES | LINEAR_CASES
WEIGHTS = ["uniform", "varied", "with a zero", "parameter", "multipliers", "one multiplier"]


def pinned(name, weight):
    """The problem, and its optimal value."""
    function, shape, kind = CASES[name]
    z, value = sample(shape, kind, seed=len(name))
    atom = function(z)
    atom = atom if atom.is_convex() else -atom
    z.value = value
    entries, z.value = np.reshape(atom.value, atom.shape), None
    w = np.random.default_rng(0).uniform(0.5, 2, atom.shape)
    if weight == "multipliers":
        t = cp.Variable(atom.shape)
        return minimize(cp.sum(cp.multiply(w, t)), atom <= t, z == value), np.sum(w * entries)
    if weight == "one multiplier":
        t = cp.Variable()
        return minimize(2 * t, cp.sum(atom) <= t, z == value), 2 * np.sum(entries)
    if weight == "uniform":
        return minimize(1.5 * cp.sum(atom), z == value), 1.5 * np.sum(entries)
    if weight == "with a zero" and w.size > 1:
        w.flat[0] = 0
    factor = cp.Parameter(atom.shape, nonneg=True, value=w) if weight == "parameter" else w
    return minimize(cp.sum(cp.multiply(factor, atom)), z == value), np.sum(w * entries)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("weight", WEIGHTS)
@pytest.mark.parametrize("name", CASES)
def test_the_dual_reaches_the_atoms_value(name, weight):
    problem, value = pinned(name, weight)
    dual = duality.dualize(problem)
    assert optimum(dual.problem) == pytest.approx(value, rel=2e-5, abs=2e-5)
    has_no_rule = name in FALLBACK_CASES or ("log_det" in name and "multiplier" in weight)
    assert bool(dual.fallbacks) == has_no_rule == ("conic fallback" in str(dual))
    shown = str(dual._document("")).replace("variable", "")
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
    assert set(RULES) <= used
