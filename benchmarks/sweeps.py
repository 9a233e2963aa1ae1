"""One sweep of OSQP and ECOS made four ways, which must all give the same verdicts.

    python benchmarks/sweeps.py FOLDER [--max-size 1000] [--time-limit 60]

FOLDER holds problem files and an optima.csv with `file`, `optimum` and `size`. The sweep is made
with one job, with two, killed halfway and resumed, and on a local Dask cluster. Each is the whole
`duality compare` command, and is timed from its start to its exit.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from distributed import LocalCluster

SOLVERS = ("OSQP", "ECOS")
WAYS = ("one job", "two jobs", "killed and resumed", "Dask")


def timed(command):
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.monotonic() - start, done.stderr.splitlines()[0]


def kill_after(command, runs):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        next(line for line in sweep.stderr if f"[{runs}/" in line)
        sweep.kill()


def sweep(way, command, runs):
    if way == "Dask":
        options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
        with LocalCluster(host="127.0.0.1", **options) as cluster:
            return timed([*command, "--scheduler", cluster.scheduler_address])
    command = [*command, "--jobs", "1" if way == "one job" else "2"]
    if way == "killed and resumed":
        kill_after(command, runs // 2)
    return timed(command)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--max-size", type=float, default=1000)
    parser.add_argument("--time-limit", default="60")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    optima = pd.read_csv(options.folder / "optima.csv", index_col="file")
    optima = optima[optima["size"] <= options.max_size]
    command = [sys.executable, "-m", "duality", "compare", "--time-limit", options.time_limit]
    command += [options.folder / file for file in optima.index]
    command += [f"--solver={solver}" for solver in SOLVERS]
    seconds, tables = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for way in options.ways:
            output = Path(scratch, f"{way}.csv")
            seconds[way], said = sweep(way, [*command, "-o", output], len(optima) * len(SOLVERS))
            table = tables[way] = pd.read_csv(output)
            same = (table.verdict == tables[options.ways[0]].verdict).sum()
            verified = table[table.verdict == "verified"]
            optimum = verified.problem.map(optima.optimum)
            wrong = ((verified.primal_value - optimum).abs() > 1e-5 * optimum.abs().clip(1)).sum()
            print(f"{way}: {seconds[way]:.1f} s, {said.split(' from ')[0].split(': ')[-1]}")
            print(f"  {table.verdict.value_counts().to_dict()}")
            print(f"  {same} of {len(table)} verdicts as in the first; {wrong} wrong", flush=True)
    if {"one job", "two jobs"} <= set(seconds):
        print(f"Two jobs are {seconds['one job'] / seconds['two jobs']:.2f} times as fast as one.")
    if any(not table.verdict.equals(tables[options.ways[0]].verdict) for table in tables.values()):
        sys.exit("The verdicts differ.")


if __name__ == "__main__":
    main()
