"""Models of many parts, packed, against the model as written and against CVXPY's solves."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import duality
from duality.model import internals, packing
from duality.model.build import build_model
from duality.model.hashes import model_digest
from duality.model.values import Values

RANDOM = np.random.default_rng(0)
A, Q = RANDOM.normal(size=(3, 3)), np.eye(3) + 0.3
X, y, s = (
    cp.Variable((3, 4), name="X"),
    cp.Variable(3, nonneg=True, name="y"),
    cp.Variable(name="s"),
)
BIG = cp.Variable(400, name="big")
PACKED = [
    *(lambda t: A @ X[:, t] - y + 1, lambda t: X[:, t] @ A / 2, lambda t: (X.T @ A)[t, ::-1]),
    *(lambda t: cp.hstack([s, 2 * y, X[0, t]]), lambda t: cp.vstack([y, X[:, t] + s]).T),
    *(lambda t: cp.multiply(A[t], X[[2, 0, 0], t]), lambda t: cp.sum(X[:, : t + 1]) - s),
    *(lambda t: cp.sum(X, axis=0)[t], lambda t: sp.eye_array(400, k=t) @ BIG + 1, lambda t: A @ X),
    *(lambda t: cp.abs(X[:, t] - 1) + y, lambda t: cp.exp(X[:2, t:]), lambda t: -cp.log(y + t)),
    *(
        lambda t: cp.norm1(X[:, t]),
        lambda t: cp.norm(X[: t + 1, t], "inf"),
        lambda t: cp.max(A @ y),
    ),
    *(lambda t: cp.norm(X[:, t] - y) + 2 * cp.norm(X, "fro"), lambda t: cp.log_sum_exp(X[t])),
    *(lambda t: cp.quad_over_lin(X[:, t], t + 1), lambda t: (y + t) ** 3 + cp.square(X[:, t])),
    *(lambda t: cp.huber(X[t], 0.2 + t), lambda t: cp.maximum(X[:, t], y) + cp.pos(y - 1)),
    *(lambda t: cp.rel_entr(y, X[:, t]), lambda t: cp.logistic(s * t) - cp.min(y)),
]


@pytest.fixture(autouse=True)
def _pack_everything(monkeypatch):
    monkeypatch.setattr(packing, "MANY_PARTS", 0)


@pytest.mark.parametrize("k", range(len(PACKED)))
def test_every_row_and_the_objective_keep_their_values(k):
    parts = [PACKED[k](t) for t in range(3)]
    forms = sum((t + 1) * cp.quad_form(X[:, t] - y, Q) for t in range(3))
    problem = cp.Problem(cp.Maximize(-forms - cp.sum(cp.square(y))), [each <= 5 for each in parts])
    model = build_model(problem, freeze=True)
    packed = packing.packed(model)
    point = {v.id: RANDOM.uniform(0.5, 1.5, v.shape) for v in model.variables}
    written, ours = Values(point), Values(packed.pack(point))
    assert ours(packed.objective) == pytest.approx(written(model.objective))
    for (i, source), (j, twin) in zip(model.sources, packed.sources, strict=True):
        rows = twin.extract(ours(packed.blocks[j].constraint.expr))
        assert rows == pytest.approx(source.extract(written(model.blocks[i].constraint.expr)))
    assert all(
        np.array_equal(v, point[key]) for key, v in packed.unpack(packed.pack(point)).items()
    )


@pytest.mark.parametrize(
    "constraint",
    [
        cp.exp(cp.abs(s)) <= 2,
        cp.diag(y) >> 0,
        cp.lambda_max(X[:, :3]) <= 1,
    ],
)
def test_what_cannot_be_packed_is_left_alone(constraint):
    problem = cp.Problem(cp.Minimize(0), [constraint])
    assert packing.packed(build_model(problem, freeze=True)) is None


def control(steps=5, reach=1.0):
    x, u = cp.Variable((3, steps + 1), name="x"), cp.Variable((3, steps), name="u")
    cost, rows = 0, [(x[:, 0] == 2).set_label("start")]
    for t in range(steps):
        cost += cp.quad_form(x[:, t + 1], Q) + cp.sum_squares(u[:, t])
        rows += [x[:, t + 1] == x[:, t] + u[:, t], cp.norm(u[:, t]) <= reach]
    return cp.Problem(cp.Minimize(cost), rows)


def test_the_report_is_in_the_users_variables_and_constraints(monkeypatch):
    problem = control()
    report = duality.verify(problem)
    problem.solve(solver="CLARABEL", tol_gap_rel=1e-11, tol_gap_abs=1e-11)
    assert report.primal_value == pytest.approx(problem.value) and report.slater.point[
        "u"
    ].shape == (3, 5)
    for each in problem.variables():
        assert report.point[each] == pytest.approx(each.value, abs=1e-4)
    for each in problem.constraints:
        assert report.multiplier(each) == pytest.approx(each.dual_value, abs=1e-3)
    monkeypatch.setattr(packing, "MANY_PARTS", 10**6)
    plain = duality.verify(problem)
    assert [s.title for s in report.sections] == [s.title for s in plain.sections]
    assert (report.problems, report.provenance) == (plain.problems, plain.provenance)


def test_any_other_verdict_comes_from_the_model_as_written():
    report = duality.verify(control(reach=-1.0))
    assert report.verdict == "infeasible" and "packed" not in str(report)


def test_stand_ins_for_slices_leave_the_stacked_rows_as_they_are(monkeypatch):
    x = cp.Variable((3, 9), nonneg=True)
    rows = [x[:, t + 1] == x[:, t] + 0.1 * (A @ x[:, t]) / 3 + x[:, t] / 7 + t for t in range(8)]
    problem = cp.Problem(cp.Minimize(cp.sum(x)), rows)
    by_cvxpy = model_digest(build_model(problem, freeze=True))
    monkeypatch.setattr(internals, "_MANY_ENTRIES", 0)
    assert model_digest(build_model(problem, freeze=True)) == by_cvxpy
