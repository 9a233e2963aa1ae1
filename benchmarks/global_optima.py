"""`prove` on integer and nonlinear problems, against their published optima and beside SCIP.

    python benchmarks/global_optima.py FOLDER [--seconds 20] [--reading decimal] [--vipr CHECKER]

The folder holds .nl or MPS files, and optima.csv with the columns file and optimum. Errors are
relative to max(1, |optimum|). A bound is tight within 1e-5 of the optimum or of the other bound.
It is false if it passes the optimum by more than 1e-4, which allows for the feasibility tolerance
that the optimum was found with. Our time includes checking the proof. SCIP needs `pyscipopt`.
"""

import argparse
import csv
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import cvxpy as cp

import duality


def scip_seconds(path, seconds):
    import pyscipopt

    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(path))
    model.setParams({"limits/time": seconds, "limits/gap": 1e-6, "limits/absgap": 1e-6})
    began = time.monotonic()
    model.optimize()
    return time.monotonic() - began


def is_accepted(proof, checker):
    with tempfile.TemporaryDirectory() as folder:
        proof.save(path := Path(folder) / "proof.vipr")
        run = subprocess.run([checker, path], capture_output=True, text=True, check=False)
    return "Successfully verified" in run.stdout


def findings(proof, optimum, is_minimized):
    unit, lower, upper = max(1, abs(optimum)), float(proof.lower), float(proof.upper)
    is_closed = upper - lower <= 1e-5 * unit
    bound = lower if is_minimized else upper
    return {
        "with a tight bound": is_closed or abs(bound - optimum) <= 1e-5 * unit,
        "proved on both sides": is_closed,
        "with equal bounds": proof.lower == proof.upper,
        "with a false bound": max(lower - optimum, optimum - upper) > 1e-4 * unit,
        "with d* on both sides": proof.dual_lower == proof.dual_upper
        or float(proof.dual_upper - proof.dual_lower) <= 1e-5 * unit,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--reading", default="float")
    parser.add_argument("--vipr", help="a program that checks VIPR files")
    parser.add_argument("--only", nargs="*", help="the names of some files")
    options, counts, times = parser.parse_args(), Counter(), []
    with (options.folder / "optima.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if not options.only or r["file"] in options.only]
    for row in rows:
        problem = duality.read(path := options.folder / row["file"])
        began = time.monotonic()
        proof = duality.prove(problem, time_limit=options.seconds, reading=options.reading)
        seconds = time.monotonic() - began
        found = findings(proof, float(row["optimum"]), isinstance(problem.objective, cp.Minimize))
        if options.vipr:
            found["accepted as VIPR"] = is_accepted(proof, options.vipr)
        counts.update({name: int(holds) for name, holds in found.items()})
        if find_spec("pyscipopt"):
            times.append((seconds, scip_seconds(path, options.seconds)))
        if seconds > 2 or not found["proved on both sides"] or found["with a false bound"]:
            print(
                f"{row['file']}, {seconds:.1f} s, for {row['optimum']}: {proof!r}", *proof.reasons
            )
    for name, count in counts.items():
        print(f"{count} of {len(rows)} {name}")
    if times:
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        ratio = statistics.median(a / b for a, b in times)
        print(f"median seconds: {ours:.3f}, and SCIP's {theirs:.3f}; median ratio {ratio:.1f}")


if __name__ == "__main__":
    main()
