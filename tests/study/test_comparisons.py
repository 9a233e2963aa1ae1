"""Comparisons: what is compared, what each row says, and how it is saved."""

import csv
import json
import math
import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from duality.conic.answer import Answer
from duality.conic.solvers import BACKENDS, Backend
from duality.model.hashes import fingerprint
from duality.report.output.serialization import to_json
from duality.report.provenance import provenance
from duality.runtime.errors import DualityError, InputError
from duality.study import performance_profile
from duality.study.comparison import Comparison
from duality.study.jobs import Entrant, Job, Result, RunSettings
from duality.study.journal import Journal
from duality.study.row import Row
from duality.study.solver_defaults import at_own_defaults
from duality.study.sources import ProblemSource, collect, pack, unpack
from duality.study.sweep import compare

NAMES = ["<img src=x onerror=alert(1)>", "=1+1", "a|b", "$x_%", " @A1", "-2", "\t+3", "＝1", "a;=1"]


def projection(floor=1.0):
    """min ‖x‖² over x >= floor in two dimensions is 2·floor²."""
    x = cp.Variable(2)
    return cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= floor])


def infeasible():
    x = cp.Variable()
    return cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])


def comparison_of(*rows):
    return Comparison(rows, False, 1e-6, math.inf, provenance(["OSQP"], {"tol": 1e-6}, "0" * 64))


def test_problems_in_memory_are_compared_and_left_untouched():
    solved, x = projection(), cp.Variable()
    solved.solve(solver="OSQP")
    before = solved.variables()[0].value.copy()
    # log x − x is greatest at x = 1.
    logarithm = cp.Problem(cp.Maximize(cp.log(x) - x))
    concave = cp.Problem(cp.Minimize(-cp.square(x)))
    problems = {"=1+1": solved, "log": logarithm, "none": infeasible(), "concave": concave}
    frame = compare(problems, ["osqp", "ECOS", "Osqp"], jobs=2).to_frame()
    assert list(frame.problem) == [name for name in problems for _ in range(2)]
    assert list(frame.solver) == ["OSQP", "ECOS"] * 4
    assert list(frame.verdict) == [
        *("verified", "verified", "unsupported", "verified"),
        *("infeasible", "infeasible", "unsupported", "unsupported"),
    ]
    verified = frame[frame.verdict == "verified"]
    assert list(verified.primal_value) == pytest.approx([2, 2, -1], abs=1e-6)
    assert list(verified.dual_value) == pytest.approx([2, 2, -1], abs=1e-6)
    assert (verified[["gap", "primal_residual", "dual_residual"]] <= 1e-6).all(axis=None)
    assert list(frame.primal_status[[0, 4]]) == ["optimal", "infeasible"]
    assert "OSQP cannot take" in frame.reason[2]
    assert not frame.false_claim.any()
    assert np.array_equal(solved.variables()[0].value, before)
    assert x.value is None


def test_an_unguarded_script_can_compare_at_default_settings(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import cvxpy as cp, duality\n"
        "x = cp.Variable(2)\n"
        "floor = cp.CallbackParam(lambda: 1.0)\n"
        "problem = cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= floor])\n"
        "found = duality.compare([problem, __file__], ['clarabel'], defaults=True)\n"
        "print([(r.verdict, round(r.primal_value, 5)) for r in found.rows], found.rows[1].reason)"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("[('verified', 2.0), ('unreadable', nan)] script.py, line 5")
    assert "cannot start a comparison of its own" in done.stdout


def test_an_unpacked_problem_shares_no_id_with_later_variables():
    far = cp.Variable().id + 10**6
    packed = pickle.dumps(far) + pickle.dumps(projection())
    assert unpack(packed).variables()[0].id < far <= cp.Variable().id


def test_a_fingerprint_follows_the_mathematics_alone():
    def variants():
        x, y, p = cp.Variable(2), cp.Variable(2), cp.Parameter(value=3.0)
        u, Q = cp.Variable(2, nonneg=True), np.array([[2.0, 1.0], [1.0, 2.0]])
        costs = [cp.norm(x, 3), cp.norm(x, 4), cp.norm(u, 3), cp.norm(y, 3), cp.abs(x[0])]
        costs += [cp.abs(x[1]), cp.quad_form(x, Q), cp.quad_form(x, 2 * Q), cp.sum(cp.huber(x, 2))]
        costs += [cp.sum(cp.huber(x, 3)), p * x[0], cp.Parameter(value=4.0) * x[0]]
        costs += [-cp.geo_mean(3 - x, [1, 2]), -cp.geo_mean(3 - x, [2, 1]), cp.sum(x**2)]
        return [cp.Problem(cp.Minimize(cost), [x >= 1]) for cost in costs]

    first, second = variants(), variants()
    for problem in second:
        problem.solve(solver="CLARABEL")
    assert [*map(fingerprint, first)] == [fingerprint(unpack(pack(each))) for each in second]
    assert len({*map(fingerprint, first)}) == len(first)


def test_folders_give_their_problem_files_under_distinct_names(tmp_path):
    model = "problem = None"
    files = {"a/p.py": model, "b/p.py": model, "b/Q.QPS.gz": "", "b/broken.py": "def"}
    skipped = {"optima.csv": "x", "README": "x", "helper.py": "x = 1", "__init__.py": ""}
    skipped |= {"__pycache__/c.py": model, ".git/d.py": model}
    for name, text in (files | skipped).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    sources = collect([tmp_path, tmp_path / "a" / "p.py", projection(), tmp_path / "gone.mps"])
    names = ["a/p.py", "Q.QPS.gz", "broken.py", "b/p.py", "problem 2", "gone.mps"]
    assert [source.name for source in sources] == names
    assert "no such file" in sources[-1].fault
    assert [source.name for source in collect({"set": tmp_path / "a"})] == ["set/p.py"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"problems": []}, "no problems were found"),
        ({"problems": "missing"}, "missing: no such file or folder"),
        ({"problems": [3]}, "not int"),
        ({"solvers": ["nonesuch"]}, "no solver named nonesuch"),
        ({"solvers": []}, "at least one solver"),
        ({"jobs": 0}, "jobs must be"),
        ({"tol": 2}, "tol must be"),
        ({"time_limit": -1}, "time limit must be"),
        ({"jobs": 2, "scheduler": "127.0.0.1:1"}, "not both"),
        ({"results": "."}, "not a file"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(DualityError, match=message):
        compare(**{"problems": projection(), "solvers": ["OSQP"], **arguments})


def judged_with(monkeypatch, problem, alter):
    """At OSQP's defaults, with `alter` making its answers from those of an accurate solver."""
    calls = []

    def adapter(form, settings, seconds):
        if settings:
            return BACKENDS["CLARABEL"].adapter(form, {}, seconds)
        calls.append(form)
        return alter(BACKENDS["CLARABEL"].adapter(form, {}, seconds), len(calls))

    monkeypatch.setitem(BACKENDS, "OSQP", Backend(adapter, "osqp"))
    *_, found = at_own_defaults(problem, "OSQP", 1e-6)
    assert len(calls) == 2
    assert found.is_final
    return found


@pytest.mark.parametrize(
    ("status", "side", "factor", "verdict", "reason"),
    [
        ("optimal", 1, 1.0, "verified", "pass every check"),
        ("optimal", 1, 1.01, "refuted", "primal is optimal, but the point is not optimal"),
        ("optimal", 1, 0.99, "refuted", "primal is optimal, but the point is infeasible"),
        ("optimal", 2, 0.9, "refuted", "dual is optimal, but"),
        ("infeasible", 1, 1.0, "refuted", "has the verified optimum 2"),
        ("stopped", 1, 1.01, "inconclusive", "No claim was shown to be false"),
        # The primal's multipliers would mend this one, were they borrowed.
        ("inaccurate", 2, 0.9, "inconclusive", "No claim was shown to be false"),
    ],
)
def test_defaults_get_no_help_and_only_false_claims_are_refuted(
    monkeypatch, status, side, factor, verdict, reason
):
    def alter(answer, call):
        return Answer(status, factor * answer.x, answer.z) if call == side else answer

    found = judged_with(monkeypatch, projection(), alter)
    assert (found.decision.verdict, found.false_claim) == (verdict, verdict == "refuted")
    assert reason in found.reason
    if side == 1 and status != "infeasible":
        assert found.values[0] == pytest.approx(2 * factor**2, rel=1e-6)


def test_defaults_on_an_infeasible_problem(monkeypatch):
    honest = judged_with(monkeypatch, infeasible(), lambda answer, _: answer)
    assert (honest.decision.verdict, honest.false_claim) == ("infeasible", False)
    lying = judged_with(
        monkeypatch, infeasible(), lambda a, _: Answer("optimal", 0 * a.x, np.ones_like(a.z))
    )
    assert (lying.decision.verdict, lying.false_claim) == ("refuted", True)


def test_profiles_count_verified_answers_only():
    rows = [
        *(Row("p", "A", "verified", time=1.0), Row("p", "B", "verified", time=4.0)),
        *(Row("q", "A", "refuted", time=0.1), Row("q", "B", "verified", time=3.0)),
        *(Row("r", "A", "timeout"), Row("r", "B", "inconclusive", time=1.0)),
    ]
    ratios = performance_profile.ratios(rows)
    assert ratios == {"A": [1], "B": [1, 4]}
    first, second = performance_profile.plot(ratios, 3).series
    assert (first.x, first.y) == ((1, 8), (1 / 3, 1 / 3))
    assert (second.x, second.y) == ((1, 4, 8), (1 / 3, 2 / 3, 2 / 3))


def test_a_long_report_shows_its_worst_rows():
    rows = [Row(f"fine{i}", "A", "verified", gap=i * 1e-9, time=1.0) for i in range(30)]
    text = str(comparison_of(*rows, Row("liar", "A", "refuted", false_claim=True, reason="why")))
    assert "Of 31 problems, we verified 30 with A. 1 run made a false claim" in text
    assert text.index("liar") < text.index("fine29")
    assert "fine0" not in text
    assert "liar, A: why" in text


def test_names_stay_text(tmp_path):
    rows = (Row(name, "A", "verified", primal_value=-2.5, time=1.0, reason=name) for name in NAMES)
    comparison = comparison_of(*rows)
    for suffix in ("csv", "html", "md", "tex", "json"):
        comparison.save(tmp_path / f"c.{suffix}")
    with (tmp_path / "c.csv").open(encoding="utf-8", newline="") as file:
        saved = list(csv.DictReader(file))
    expected = [NAMES[0], "'=1+1", "a|b", "$x_%", "' @A1", "'-2", "' +3", "'＝1", "a;=1"]
    assert [row["problem"] for row in saved] == [row["reason"] for row in saved] == expected
    frame = pd.read_csv(tmp_path / "c.csv")
    assert list(frame.columns) == list(comparison.to_frame().columns)
    assert (frame.primal_value == -2.5).all()
    assert frame.gap.isna().all()
    assert "<img src=x" not in (tmp_path / "c.html").read_text("utf-8")
    data = json.loads((tmp_path / "c.json").read_text("utf-8"))
    assert [row["problem"] for row in data["rows"]] == NAMES


def test_json_gives_back_the_comparison_or_says_what_is_wrong():
    text = to_json(comparison_of(Row("p", "A", "unbounded", primal_value=-math.inf))._data())
    data = json.loads(text)
    assert (data["schema"], data["kind"]) == (1, "comparison")
    assert to_json(Comparison.from_data(data)._data()) == text
    (row,) = data["rows"]
    faults = [{"verdict": "great"}, {"gap": "small"}, {"false_claim": "no"}, {"problem": None}]
    for rows in [*([row | fault] for fault in faults), [], [row, row], [3], None, "rows"]:
        with pytest.raises(InputError, match="malformed"):
            Comparison.from_data(data | {"rows": rows})
    for broken in ({}, [], data | {"provenance": 3}):
        with pytest.raises(InputError, match="malformed"):
            Comparison.from_data(broken)


def test_a_torn_line_costs_one_run(tmp_path):
    path = tmp_path / "runs.jsonl"
    jobs = [
        Job(ProblemSource(name, name), Entrant("A", "A"), RunSettings(False, 0.1, 1), {})
        for name in "abc"
    ]
    for job in jobs[:2]:
        Journal(path).add(job, Result(Row(job.source.name, "A", "verified")))
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.warns(UserWarning, match=r"runs\.jsonl, line 3 is unreadable"):
        Journal(path).add(jobs[2], Result(Row("c", "A", "verified")))
        assert [Journal(path).find(job) is not None for job in jobs] == [True, False, True]


@pytest.mark.parametrize("text", ["notes", '{"schema": 2, "kind": "comparison runs"}\n'])
def test_a_foreign_file_is_never_written_to(tmp_path, text):
    path = tmp_path / "mine"
    path.write_text(text)
    with pytest.raises(InputError, match="cannot keep results in"):
        compare(projection(), "OSQP", results=path)
    assert path.read_text() == text


def test_a_run_is_known_by_its_problem_solver_and_settings():
    def key(floor=1.0, solver="OSQP", defaults=False, tol=1e-6, time_limit=60.0):
        settings = RunSettings(defaults, tol, time_limit)
        return Job(collect(projection(floor))[0], Entrant(solver, solver), settings, {}).key

    others = [key(2.0), key(solver="SCS"), key(defaults=True), key(tol=0.1), key(time_limit=1.0)]
    assert key() == key()
    assert len({key(), *others}) == 6
