"""Our verdicts on seeded problems with planted answers, as a Markdown table.

    python benchmarks/planted_answers.py [--each 150] [--jobs 2] [--kinds big_m ...]

The generators are in tests/planted.py. A crash counts as wrong.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import pandas as pd
from planted import KINDS, planted

GRADES = ["right", "wrong", "open"]
SECONDS = 20


def run(task):
    kind, seed = task
    case, start = planted(kind, seed), time.monotonic()
    try:
        report = case.report(time_limit=SECONDS)
        grade, answer = case.grade(report), f"{report.verdict} {report.primal_value:.10g}"
    except Exception as error:
        grade, answer = "wrong", repr(error)
    return kind.__name__, seed, grade, answer, str(case.answers), time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=150)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--kinds", nargs="+", default=[kind.__name__ for kind in KINDS])
    parser.add_argument("--list", nargs="+", default=["wrong"], choices=GRADES)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.each)
    tasks = [(kind, seed) for kind in KINDS if kind.__name__ in options.kinds for seed in seeds]
    with ProcessPoolExecutor(options.jobs) as pool:
        columns = ["kind", "seed", "grade", "answer", "planted", "seconds"]
        results = pd.DataFrame(pool.map(run, tasks), columns=columns)
    print("| kind | right | wrong | not settled | seconds |\n| --- | ---: | ---: | ---: | ---: |")
    for name, own in [*results.groupby("kind", sort=False), ("all", results)]:
        counts = " | ".join(str((own["grade"] == grade).sum()) for grade in GRADES)
        print(f"| {name} | {counts} | {own['seconds'].sum():.0f} |")
    listed = results[results["grade"].isin(options.list)]
    if len(listed):
        print(listed.to_string(index=False, max_colwidth=70))


if __name__ == "__main__":
    main()
