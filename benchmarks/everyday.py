"""What each verb costs on everyday shapes of model, in plain solves, on one core.

    python benchmarks/everyday.py [--size 10] [--verbs verify,check] [MODEL]...

A plain solve is CVXPY's with Clarabel, or with HiGHS if there are integers. `check` gets its point
and multipliers. Each call is on a newly built problem, and has a time limit of 40 plain solves.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
sys.path.append(str(Path(__file__).parents[1] / "tests"))

import numpy as np
from everyday_shapes import MODELS

import duality

VERBS = ("verify", "check", "save", "sensitivity", "prove")


def timed(call, *args, **kwargs):
    start = time.perf_counter()
    return call(*args, **kwargs), time.perf_counter() - start


def solve(problem):
    problem.solve(solver="HIGHS" if problem.is_mixed_integer() else "CLARABEL")
    return problem


def measure(build, size, verbs):
    """Return the seconds of a plain solve, and for each verb its own, and if it is complete."""

    def fresh():
        return build(size, np.random.default_rng(0))

    solved, plain = min((timed(solve, fresh()) for _ in range(2)), key=lambda pair: pair[1])
    limit, found, is_convex = max(40 * plain, 5), {}, not solved.is_mixed_integer()
    if {"verify", "save"} & set(verbs):
        report, seconds = timed(duality.verify, fresh(), time_limit=limit)
        found["verify"] = seconds, report.optimal
    if "save" in verbs:
        with tempfile.TemporaryDirectory() as folder:
            found["save"] = timed(report.save, Path(folder, "report.html"))[1], True
    if "check" in verbs:
        problem = fresh()
        point = {v: s.value for v, s in zip(problem.variables(), solved.variables(), strict=True)}
        duals = [each.dual_value for each in solved.constraints] if is_convex else None
        report, seconds = timed(duality.check, problem, point, duals, time_limit=limit)
        found["check"] = seconds, report.optimal
    if "sensitivity" in verbs and is_convex and solved.is_lp():
        prices, seconds = timed(duality.sensitivity, fresh(), time_limit=limit)
        tables = prices.to_frame(), prices.reduced_costs()
        found["sensitivity"] = seconds, not any(each.isna().any().any() for each in tables)
    if "prove" in verbs and is_convex:
        proof, seconds = timed(duality.prove, fresh(), time_limit=limit)
        found["prove"] = seconds, proof.upper - proof.lower <= 1e-6 * max(1, abs(solved.value))
    return plain, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS))
    parser.add_argument("--size", type=float, default=10)
    parser.add_argument("--verbs", type=lambda text: text.split(","), default=VERBS)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in ("risk_limit", "facilities"):
        measure(MODELS[name], 0.5, given.verbs)  # This loads all that the verbs import.
    print(
        "| model | plain, s |",
        " | ".join(given.verbs),
        "|\n| --- |" + " ---: |" * (1 + len(given.verbs)),
    )
    ratios = {verb: [] for verb in given.verbs}
    for name in given.models:
        plain, found = measure(MODELS[name], given.size, given.verbs)
        cells = dict.fromkeys(given.verbs, "")
        for verb in cells.keys() & found.keys():
            ratios[verb].append(found[verb][0] / plain)
            cells[verb] = f"{ratios[verb][-1]:.1f}" + "†" * (not found[verb][1])
        print(f"| {name} | {plain:.2f} |", " | ".join(cells.values()), "|", flush=True)
    for name, pick in (("median", np.median), ("worst", max)):
        print(
            f"| **{name}** | |", " | ".join(f"{pick(r or [0]):.1f}" for r in ratios.values()), "|"
        )
    print("\n† Not shown optimal; or a range is missing; or the proved bounds are not within 1e-6.")


if __name__ == "__main__":
    main()
