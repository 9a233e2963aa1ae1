"""Our verdicts on seeded random models, against their planted optima, as a Markdown table.

    python benchmarks/random_models.py [--count 5000] [--first-seed 0] [--jobs 2] [--thorough]

The generator is tests/random_models.py. A crash counts as wrong, and so does a model that kills its
process or hangs it. The exit status is 1 if any answer is wrong.
"""

import argparse
import faulthandler
import os
import sys
import time
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import pandas as pd
from random_models import GRADES, SHARES, kind_of, random_model

#: A process is ended if one model keeps it for this many times the time limit.
PATIENCE = 20


def run(seed, options):
    warnings.simplefilter("ignore")
    faulthandler.dump_traceback_later(PATIENCE * options.time_limit, exit=True)
    start = time.process_time()
    try:
        grade, answer = random_model(seed).grade(options.time_limit, options.thorough)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        grade, answer = "wrong", f"{Path(place.filename).name}:{place.lineno}: {error!r}"
    faulthandler.cancel_dump_traceback_later()
    return grade, answer, time.process_time() - start


def work(seeds, options):
    """The results for seeds from a shared iterator, in a process that is replaced if it dies."""
    results, process = [], ProcessPoolExecutor(1, get_context("spawn"))
    for seed in seeds:
        try:
            result = process.submit(run, seed, options).result()
        except BrokenProcessPool:
            result = "wrong", "its process died", 0.0
            process = ProcessPoolExecutor(1, get_context("spawn"))
        results.append((kind_of(seed).__name__, seed, *result))
        if result[0] in options.list:
            print(f"seed {seed} is {result[0]}", file=sys.stderr, flush=True)
    process.shutdown()
    return results


def main():
    names = [kind.__name__ for kind in SHARES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--time-limit", type=float, default=10, help="seconds for each model")
    parser.add_argument("--thorough", action="store_true", help="print and solve each dual too")
    parser.add_argument("--kinds", nargs="+", default=names, choices=names)
    parser.add_argument("--list", nargs="+", default=["wrong"], choices=GRADES)
    options = parser.parse_args()
    every = range(options.first_seed, options.first_seed + options.count)
    seeds = iter([seed for seed in every if kind_of(seed).__name__ in options.kinds])
    with ThreadPoolExecutor(options.jobs) as threads:
        parts = [threads.submit(work, seeds, options) for _ in range(options.jobs)]
        rows = [row for part in parts for row in part.result()]
    results = pd.DataFrame(rows, columns=["kind", "seed", "grade", "answer", "seconds"])
    results = results.sort_values("seed")
    print(f"| kind | {' | '.join(GRADES)} | settled | CPU seconds |\n| --- |{' ---: |' * 6}")
    for name, own in [*results.groupby("kind", sort=False), ("all", results)]:
        counts = " | ".join(str((own["grade"] == grade).sum()) for grade in GRADES)
        settled = (own["grade"] == "right").mean()
        print(f"| {name} | {counts} | {settled:.1%} | {own['seconds'].sum():.0f} |")
    print()
    for row in results[results["grade"].isin(options.list)].itertuples():
        print(
            f"- seed {row.seed} ({row.kind}) is {row.grade}: {' '.join(row.answer.split())[:200]}"
        )
    return int((results["grade"] == "wrong").any())


if __name__ == "__main__":
    sys.exit(main())
