"""Our verdicts on the field's test sets, beside each solver's own claims.

    python benchmarks/verdicts.py FOLDER RESULTS.csv [--modes auto OSQP claims:OSQP ...]

FOLDER holds one folder for each set, and each of those an optima.csv with `file`, `optimum` and
`size`. The mode `auto` is verify with no solver named, a solver's name is verify with that solver,
and `claims:NAME` is a plain solve through CVXPY at its defaults. Finished runs in RESULTS.csv are
not repeated. The tables are printed as Markdown.
"""

import argparse
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}

import cvxpy as cp
import pandas as pd

import duality
import duality.api.verify_and_check

SETS = ("maros_meszaros", "netlib", "netlib_infeasible", "sdplib")
COLUMNS = ["set", "file", "size", "optimum", "mode", "answer", "value", "evidence", "seconds"]
SMALL = 3000
CLAIMS = {cp.OPTIMAL: "verified", cp.INFEASIBLE: "infeasible", cp.UNBOUNDED: "unbounded"}


def answer(path, mode, seconds, pipe):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    warnings.simplefilter("ignore")
    try:
        problem = duality.read(path)
        if mode.startswith("claims:"):
            problem.solve(solver=mode.removeprefix("claims:"))
            pipe.send((CLAIMS.get(problem.status, "inconclusive"), problem.value, None))
        else:
            solver = None if mode == "auto" else mode
            report = duality.verify(problem, solver=solver, time_limit=seconds)
            pipe.send((str(report.verdict), report.primal_value, report.evidence))
    except (duality.DualityError, cp.SolverError, cp.DCPError):
        pipe.send(("refused", None, None))
    except Exception as error:
        pipe.send((f"crashed: {type(error).__name__}", None, None))


def run(path, mode, seconds):
    """In a process of its own, which is ended at twice the limit."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["__main__", "duality.api.verify_and_check", "duality.formats.problems.problem_file"]
    )
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=answer, args=(path, mode, seconds, sender))
    process.start()
    start = time.monotonic()
    sender.close()
    try:
        result = receiver.recv() if receiver.poll(2 * seconds) else ("timed out", None, None)
    except EOFError:
        result = ("crashed: killed", None, None)
    process.kill()
    process.join()
    return (*result, round(time.monotonic() - start, 2))


def grade(row):
    """right, wrong or open."""
    if row["answer"] not in ("verified", "infeasible", "unbounded", "gap"):
        return "open"
    if row["optimum"] in ("infeasible", "unbounded") or row["answer"] != "verified":
        return "right" if row["answer"] == row["optimum"] else "wrong"
    optimum, tolerance = float(row["optimum"]), 1e-4 if row["set"] == "sdplib" else 1e-5
    return "right" if abs(row["value"] - optimum) <= tolerance * max(1, abs(optimum)) else "wrong"


def summarize(results):
    results = results.assign(grade=results.apply(grade, axis=1))
    for title, rows in (
        (f"Size up to {SMALL}", results[results["size"] <= SMALL]),
        ("All sizes", results),
    ):
        print(f"\n{title}: right / wrong / not settled\n")
        print("| | " + " | ".join(SETS) + " |\n" + "| --- " * (len(SETS) + 1) + "|")
        for mode, own in rows.groupby("mode", sort=False):
            grades = [own[own["set"] == name]["grade"] for name in SETS]
            cells = [
                " / ".join(str((g == k).sum()) for k in ("right", "wrong", "open")) for g in grades
            ]
            print(f"| {mode} | " + " | ".join(c if c != "0 / 0 / 0" else "–" for c in cells) + " |")
    ours = results[~results["mode"].str.startswith("claims:")]
    print("\nWhat our settled verdicts rest on\n")
    is_small = (ours["size"] <= SMALL).rename(f"size up to {SMALL}")
    print(pd.crosstab([is_small, ours["set"]], ours["evidence"]).to_string())
    faults = ours[(ours["grade"] == "wrong") | ours["answer"].str.startswith("crashed")]
    print(f"\nOur wrong verdicts and crashes: {len(faults)}")
    if len(faults):
        print(faults.to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--modes", nargs="*", default=["auto"])
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--max-size", type=float, default=float("inf"))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    if not options.results.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(options.results, index=False)
    done = set(
        pd.read_csv(options.results)[["set", "file", "mode"]].itertuples(index=False, name=None)
    )
    tasks = [
        (name, row.file, row.size, row.optimum, mode)
        for mode in options.modes
        for name in options.sets
        for row in pd.read_csv(
            options.folder / name / "optima.csv", dtype={"optimum": str}
        ).itertuples()
        if row.size <= options.max_size and (name, row.file, mode) not in done
    ]

    def finish(task):
        name, file, *_, mode = task
        row = (*task, *run(options.folder / name / file, mode, options.seconds))
        pd.DataFrame([row]).to_csv(options.results, mode="a", header=False, index=False)

    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(finish, tasks))
    summarize(pd.read_csv(options.results, dtype={"optimum": str}))


if __name__ == "__main__":
    main()
