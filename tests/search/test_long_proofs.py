"""Where an exact optimum has very many digits, a proof has close bounds with short numbers."""

import decimal
from fractions import Fraction

import numpy as np
import pytest
from everyday_shapes import MODELS
from flint import fmpq

import duality
from duality.api import proofs
from duality.judge.proof.rationals import as_decimal
from duality.runtime.deadline import Deadline
from duality.search.exact import prover
from duality.search.exact.linear_systems import TooLong, solve_exactly


@pytest.mark.parametrize("name", ["control", "planning", "quadratic_rows"])
def test_bounds_from_inside_are_close(name, monkeypatch):
    monkeypatch.setattr(prover, "_MANY_VARIABLES", 10)
    monkeypatch.setattr(prover, "_LONG", 1)
    problem = MODELS[name](0.2, np.random.default_rng(0))
    proof, value = duality.prove(problem), problem.solve(solver="CLARABEL")
    assert proof.lower < proof.upper
    assert [float(proof.lower), float(proof.upper)] == pytest.approx([value] * 2, rel=1e-6)


def test_a_chain_is_solved_unless_it_is_too_long():
    """x₀ = 1 and 3xₖ = xₖ₋₁."""
    rows = [{0: fmpq(1)}, *({k - 1: fmpq(-1), k: fmpq(3)} for k in range(1, 200))][::-1]
    system = rows, [fmpq(0)] * 199 + [fmpq(1)], range(200), Deadline()
    assert solve_exactly(*system)[199] == fmpq(1, 3**199)
    with pytest.raises(TooLong):
        solve_exactly(*system, most_bits=1000)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("nudge", [1, -1])
def test_a_very_long_bound_is_rounded_outward(sign, nudge):
    value = sign * (1 + Fraction(nudge, 3**20_000))
    low, high = (Fraction(decimal.Decimal(as_decimal(value, upward=up))) for up in (False, True))
    assert low < value < high and high - low < 1e-15


def test_a_time_limit_ends_the_translation(monkeypatch):
    monkeypatch.setattr(proofs, "_GRACE", 0)
    proof = duality.prove(MODELS["control"](0.2, np.random.default_rng(0)), time_limit=1e-9)
    assert (proof.lower, proof.upper) == (-np.inf, np.inf) and "holds no program" in proof.reasons[
        0
    ]
