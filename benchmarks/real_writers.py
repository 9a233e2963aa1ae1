"""Random models, written and solved by other tools, against what duality makes of their files.

    python benchmarks/real_writers.py --count 100

Each tool builds the parts of a model that it has, and its own optimum is the reference. Then every
problem file must have that optimum, every solution file must be accepted, and a point that is moved
off the optimum must be refuted. A tool that is not installed is skipped.
"""

import argparse
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from tool_models import TOOLS, random_model

import duality


def outcomes(written):
    """Yield each file's name, and what went wrong with it or None."""
    for source, solutions in written.problems:
        name = source.name if isinstance(source, Path) else "model"
        try:
            problem = duality.read(source)
            report = duality.verify(problem, time_limit=20)
        except duality.DualityError as error:
            yield name, f"refused: {error}"
            continue
        if not report.optimal:
            yield name, f"not settled: {report.summary}"
            continue
        is_right = np.isclose(report.primal_value, written.optimum, rtol=1e-5, atol=1e-5)
        yield name, None if is_right else f"wrong: {report.primal_value} for {written.optimum}"
        for path in solutions:
            try:
                checked = duality.check(problem, path, time_limit=20)
                yield f"{name} at {path.name}", None if checked else f"wrong: {checked.summary}"
            except duality.DualityError as error:
                yield f"{name} at {path.name}", f"refused: {error}"
        yield f"{name} spoiled", spoiled(problem, report)


def spoiled(problem, report):
    """Move the point along the objective's gradient, which must change its value or break a row."""
    (x,) = problem.variables()
    x.save_value(point := np.array(report.point[x]))
    gradient = problem.objective.expr.grad[x]
    gradient = np.ravel(gradient.toarray() if hasattr(gradient, "toarray") else gradient)
    if not gradient.any():
        return None
    point[np.argmax(np.abs(gradient))] += 1
    checked = duality.check(problem, {x: point}, time_limit=20)
    return None if checked.verdict == "refuted" else f"wrong: {checked.summary}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tools", nargs="+", default=list(TOOLS), choices=list(TOOLS))
    parser.add_argument("--keep", type=Path, help="a folder in which the files stay")
    options, counts = parser.parse_args(), Counter()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.first_seed, options.first_seed + options.count):
            for tool in options.tools:
                (folder := Path(options.keep or scratch, f"{tool}-{seed}")).mkdir(parents=True)
                try:
                    written = TOOLS[tool](random_model(seed), folder)
                except (ImportError, FileNotFoundError):
                    counts[tool, "not installed"] += 1
                    continue
                for name, fault in outcomes(written) if written else ():
                    counts[tool, (fault or "right").partition(":")[0]] += 1
                    if fault:
                        print(f"{tool}, seed {seed}, {name}: {fault}", flush=True)
    for (tool, outcome), count in sorted(counts.items()):
        print(f"{tool:8}{outcome:14}{count:6}")


if __name__ == "__main__":
    main()
