"""Verdicts and proofs on SDPLIB: python benchmarks/semidefinite.py DATA_FOLDER [PART]...

The folder holds sdplib/ and sdplib_hard/, each with an optima.csv of `file` and `optimum`. The
parts are `problems`, `speed` and `models`. Prints Markdown. Every proof is rechecked from its file.
"""

import csv
import gzip
import math
import os
import statistics
import sys
import tempfile
import time
import warnings
from decimal import Decimal
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import cvxpy as cp
import qics
import research_models
import sdp_models
from proofs import width

import duality
from duality.judge.proof.checker import check

TO_VERIFY, TO_PROVE = 20, 60
#: Other open solvers, each timed if CVXPY finds it. Clarabel refuses a block of this order.
PEERS = ("SCS", "SDPA", "CVXOPT")


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def is_wrong(report, proof):
    """Against the proof, since many of the published values have three digits."""
    if report.verdict == "verified":
        allowed = 1e-6 * max(1, abs(report.primal_value))
        return not proof.lower - allowed <= report.primal_value <= proof.upper + allowed
    claims = {"infeasible": math.inf, "unbounded": -math.inf}
    return report.verdict in claims and not proof.lower <= claims[report.verdict] <= proof.upper


def has_published_digits(proof, listed):
    """Whether the enclosure comes within a unit of the last digit of the published value."""
    if listed in ("infeasible", "unbounded"):
        return proof.lower == proof.upper == (math.inf if listed == "infeasible" else -math.inf)
    unit = 10.0 ** Decimal(listed).as_tuple().exponent
    return proof.lower - unit <= float(listed) <= proof.upper + unit


def problems(folder):
    listed = {}
    for name in ("sdplib", "sdplib_hard"):
        with (folder / name / "optima.csv").open() as file:
            listed |= {folder / name / row["file"]: row["optimum"] for row in csv.DictReader(file)}
    print("| problem | verdict | evidence | s | width | prove, s | recheck, s | remarks |")
    print("| --- | --- | --- | ---: | ---: | ---: | ---: | --- |")
    widths = []
    for path in sorted(listed, key=lambda path: path.name):
        problem = duality.read(path)
        report, verifying = timed(lambda p=problem: duality.verify(p, time_limit=TO_VERIFY))
        proof, proving = timed(lambda p=problem: duality.prove(p, time_limit=TO_PROVE))
        text = proof._json().encode()
        checked, checking = timed(lambda text=text: check(text))
        assert checked[1:] == (proof.lower, proof.upper)
        remarks = ["WRONG VERDICT"] if is_wrong(report, proof) else []
        if not has_published_digits(proof, listed[path]):
            remarks.append(f"published as {listed[path]}")
        cells = [path.name.split(".")[0], report.verdict, report.evidence, f"{verifying:.1f}"]
        cells += [f"{width(proof):.0e}", f"{proving:.1f}", f"{checking:.1f}"]
        print(
            "|",
            " | ".join(map(str, [*cells, " ".join([*remarks, *proof.reasons])])),
            "|",
            flush=True,
        )
        if path.name.startswith(("control", "mcp", "theta", "truss")):
            widths.append(width(proof))
    median = statistics.median(widths)
    print(f"\ncontrol, mcp, theta and truss: median width {median:.0e}, widest {max(widths):.0e}.")


def speed(folder):
    print(
        "| problem | verify, s | one solve, s | verify / the fastest |\n| --- | ---: | --- | ---: |"
    )
    for path in sorted(folder.glob("sdplib*/mcp250*")):
        problem = duality.read(path)
        solves = {"QICS": one_by_qics(path)}
        for name in set(PEERS) & set(cp.installed_solvers()):
            solves[name] = timed(lambda p=problem, name=name: p.solve(solver=name))[1]
        ours = min(timed(lambda p=problem: duality.verify(p))[1] for _ in range(2))
        shown = ", ".join(f"{name} {seconds:.1f}" for name, seconds in sorted(solves.items()))
        ratio = ours / min(solves.values())
        print(f"| {path.name.split('.')[0]} | {ours:.1f} | {shown} | {ratio:.1f} |", flush=True)


def one_by_qics(path):
    """At its defaults, on the file as its own reader gives it."""
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch) / "problem.dat-s"
        plain.write_bytes(
            gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )
        models = [qics.io.read_sdpa(str(plain)) for _ in range(2)]
    return min(timed(lambda m=model: qics.Solver(m, verbose=0).solve())[1] for model in models)


def models(_):
    convex = [each for each in research_models.MODELS if each()[1] is not None]
    proofs = {each.__name__: duality.prove(each()[0]) for each in convex}
    loose = [n for n, p in proofs.items() if not (math.isfinite(p.lower) and width(p) <= 1e-6)]
    widest = max(width(proof) for name, proof in proofs.items() if name not in loose)
    print(
        f"{len(proofs) - len(loose)} of {len(proofs)} models are enclosed, to {widest:.0e} or less."
    )
    print(f"The rest: {', '.join(loose)}.")
    for name in ("lovasz_theta", "pep_gradient_descent"):
        print(f"{name}: {proofs[name]!r}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Imports, and Numba's compilation of QICS, are not timed.
    duality.verify(sdp_models.bisection()[0], prove=True)
    parts = {part.__name__: part for part in (problems, speed, models)}
    for name in sys.argv[2:] or parts:
        print(f"\n### {name}\n")
        parts[name](Path(sys.argv[1]))
