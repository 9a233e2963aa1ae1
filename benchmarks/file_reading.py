"""How long `duality.read` takes on a file that HiGHS wrote, in times HiGHS's own reading.

python benchmarks/file_reading.py [COLUMNS]
"""

import sys
import tempfile
import time
from pathlib import Path

import highspy
import numpy as np
import scipy.sparse as sp

import duality


def write(path, columns):
    """Write an LP with a fifth as many rows as columns, and five entries in each column."""
    rng, rows, lp = np.random.default_rng(0), columns // 5, highspy.HighsLp()
    places = rng.integers(0, rows, 5 * columns), np.repeat(np.arange(columns), 5)
    A = sp.csc_array((rng.uniform(1, 9, 5 * columns).round(3), places), (rows, columns))
    lp.num_col_, lp.num_row_, lp.col_cost_ = columns, rows, rng.uniform(1, 9, columns).round(3)
    lp.col_lower_, lp.col_upper_ = np.zeros(columns), rng.integers(1, 9, columns).astype(float)
    lp.row_lower_, lp.row_upper_ = np.ones(rows), np.full(rows, np.inf)
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = A.indptr, A.indices, A.data
    highs = quiet()
    highs.passModel(lp)
    highs.writeModel(str(path))


def quiet():
    highs = highspy.Highs()
    highs.silent()
    return highs


def least_seconds(read, path):
    times = []
    for _ in range(2):
        start = time.perf_counter()
        read(str(path))
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    print("| format | HiGHS, s | ours, in times that |\n| --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("mps", "lp"):
            write(path := Path(folder, f"model.{suffix}"), int([*sys.argv, 100_000][1]))
            theirs = least_seconds(lambda name: quiet().readModel(name), path)
            print(f"| {suffix} | {theirs:.2f} | {least_seconds(duality.read, path) / theirs:.1f} |")


if __name__ == "__main__":
    main()
