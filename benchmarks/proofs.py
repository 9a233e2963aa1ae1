"""Proofs on public test sets: python benchmarks/proofs.py DATA_FOLDER [SET]...

The folder holds netlib/, netlib_infeasible/, maros_meszaros/ and svm/, each with an optima.csv of
`file`, `optimum` and `size`. Prints Markdown. Every proof is saved, and rechecked from its file.
"""

import csv
import math
import sys
import tempfile
import time
import warnings
from fractions import Fraction
from pathlib import Path

import duality
from duality.judge.proof.checker import check

#: The largest size that is tried in each set.
SETS = {"netlib": 1500, "netlib_infeasible": 1500, "maros_meszaros": 1000, "svm": 5000}
TIGHT, SECONDS = 1e-8, 30


def svm_proof(path):
    from duality.formats.datasets.training_file import read_dataset
    from duality.svm.svm_proofs import exact_svm, prove_svm

    data = read_dataset(path)
    report = duality.svm.verify(
        data.X, data.y, sample_weight=data.kept, solver="NEWTON", time_limit=SECONDS
    )
    return prove_svm(exact_svm(data.X, data.y, {"sample_weight": data.kept}), report, SECONDS)


def width(proof):
    """Relative to the larger magnitude of the two bounds, with no floor."""
    if proof.lower == proof.upper:
        return 0.0
    if proof.reasons:
        return math.inf
    return float((proof.upper - proof.lower) / max(abs(proof.lower), abs(proof.upper)))


def distance(proof, listed):
    """How far the listed optimum lies outside the enclosure, relative to max(1, its magnitude)."""
    if listed == "infeasible":
        return 0.0 if proof.upper == math.inf else math.inf
    value = Fraction(listed)
    return float(max(proof.lower - value, value - proof.upper, 0) / max(abs(value), 1))


def measure(path, listed, scratch):
    start = time.perf_counter()
    try:
        is_svm = path.parent.name == "svm"
        proof = svm_proof(path) if is_svm else duality.prove(duality.read(path), time_limit=SECONDS)
    except duality.DualityError as error:
        return math.inf, 0.0, f"refused: {error} | | | |"
    proving = time.perf_counter() - start
    proof.save(scratch)
    start = time.perf_counter()
    assert check(scratch.read_bytes())[1:] == (proof.lower, proof.upper)
    times = f"{proving:.2f} | {time.perf_counter() - start:.2f}"
    said = " ".join(proof.reasons) or f"{width(proof):.0e}".replace("0e+00", "0")
    said = "infeasible" if proof.lower == math.inf else said
    off = distance(proof, listed)
    shown = f"{off:.0e}".replace("0e+00", "0")
    return width(proof), off, f"{said} | {shown} | {times} | {scratch.stat().st_size / 1e3:,.0f}"


def main(folder, names):
    warnings.simplefilter("ignore")
    # Imports and compilation are not timed.
    duality.prove(duality.read(Path(__file__).parent.parent / "problems" / "linear_program.py"))
    duality.svm.verify([[0], [1], [3]], [0, 0, 1], solver="NEWTON")
    for name in names or SETS:
        with (folder / name / "optima.csv").open() as file:
            rows = [row for row in csv.DictReader(file) if int(row["size"]) <= SETS[name]]
        print(f"\n### {name}\n")
        print("| problem | size | width | listed value off by | prove, s | recheck, s | file, kB |")
        print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
        results = []
        for row in rows:
            with tempfile.TemporaryDirectory() as scratch:
                path = folder / name / row["file"]
                results.append(measure(path, row["optimum"], Path(scratch) / "proof.json"))
            print(f"| {path.name.split('.')[0]} | {row['size']} | {results[-1][2]} |", flush=True)
        tight, worst = sum(r[0] < TIGHT for r in results), max(r[1] for r in results)
        print(f"\n{tight} of {len(rows)} are tighter than {TIGHT:g}.", end=" ")
        print(f"No listed value is off by more than {worst:.1e}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
