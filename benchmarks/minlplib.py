"""`verify` on small nonlinear problems in .nl files, against their published optima.

    python benchmarks/minlplib.py FOLDER

The folder holds the files, and optima.csv with the columns file, optimum and integers. A value is
the published one if it is within 1e-4 · max(1, |optimum|). A verdict is wrong if it calls another
value optimal, or the problem infeasible or unbounded.
"""

import argparse
import csv
import time
from collections import Counter
from pathlib import Path

import duality


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--only", nargs="*", help="the names of some files")
    options, counts = parser.parse_args(), Counter()
    with (options.folder / "optima.csv").open() as file:
        rows = [r for r in csv.DictReader(file) if not options.only or r["file"] in options.only]
    for row in rows:
        kind, right = "integer" if int(row["integers"]) else "continuous", float(row["optimum"])
        began = time.monotonic()
        problem = duality.read(options.folder / row["file"])
        report = duality.verify(problem, time_limit=options.seconds - 1)
        seconds = time.monotonic() - began
        assert str(duality.Lagrangian(problem))
        is_published = abs(report.primal_value - right) <= 1e-4 * max(1, abs(right))
        is_wrong = report.verdict in ("infeasible", "unbounded") or (report and not is_published)
        outcome = "wrong" if is_wrong else "found" if is_published else "not found"
        outcome = "late" if outcome == "found" and seconds > options.seconds else outcome
        counts[kind, outcome, str(report.verdict)] += 1
        if outcome != "found" or (kind, report.verdict) == ("continuous", "inconclusive"):
            print(f"{row['file']}: {outcome}, {seconds:.1f} s, for {right}: {report.summary}")
    for key, count in sorted(counts.items()):
        print("{:12}{:11}{:14}".format(*key), count)


if __name__ == "__main__":
    main()
