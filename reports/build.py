"""Rebuild the gallery's reports, and the README's plot: python reports/build.py"""

import math
import runpy
from dataclasses import replace
from functools import partial
from pathlib import Path

from sklearn.datasets import make_moons

import duality
from duality.formats.problems.problem_file import read_with_dual
from duality.report.output.plots import draw

HERE = Path(__file__).parent
MODELS = sorted((HERE.parent / "problems").glob("*.py"))


def on_model(model):
    """With OSQP and ECOS where they can take the problem."""
    problem, dual, _ = read_with_dual(model)
    for solvers in (["OSQP", "ECOS"], ["ECOS", "CLARABEL"], ["CLARABEL", "SCS"], None):
        try:
            report = duality.verify(problem, dual=dual, solver=solvers)
        except duality.DualityError:
            continue
        return replace(report, title=f"problems/{model.name}")
    raise SystemExit(f"no solver takes {model.name}")


def on_circle():
    model = runpy.run_path(HERE.parent / "problems" / "svm_feature_map.py")
    return duality.svm.verify(
        model["points"],
        ["inside" if each else "outside" for each in model["inside"]],
        C=math.inf,
        feature_map=lambda x: (x[0], x[1], x[0] ** 2, x[1] ** 2),
        kernel=lambda A, B: A @ B.T + A**2 @ B.T**2,
        solver=["OSQP", "ECOS", "SMO"],
    )


def on_moons():
    X, y = make_moons(120, noise=0.17, random_state=0)
    return duality.svm.verify(X, y, C=10, kernel="rbf", solver=["OSQP", "ECOS", "SMO"])


#: name: (what it is about, the function that makes its report)
GALLERY = {
    **{m.stem: (f"[{m.name}](../problems/{m.name})", partial(on_model, m)) for m in MODELS},
    "svm_circle": ("`svm.verify` with a feature map and its kernel", on_circle),
    "svm_moons": ("`svm.verify` with an RBF kernel, on two half moons", on_moons),
}


def main():
    for stale in (*HERE.glob("*.md"), *HERE.glob("*.svg"), *HERE.glob("*.png")):
        stale.unlink()
    rows = ["| problem | report | verdict |", "| --- | --- | --- |"]
    for name, (about, make) in GALLERY.items():
        report = make()
        untimed = tuple(replace(run, time=math.nan) for run in report.runs)
        replace(report, runs=untimed).save(HERE / f"{name}.md")
        rows.append(f"| {about} | [{name}.md]({name}.md) | {report.verdict} |")
    lead = "# Gallery\n\n`python reports/build.py` generates this folder.\n\n"
    (HERE / "README.md").write_text(lead + "\n".join(rows) + "\n", encoding="utf-8")
    (HERE.parent / "docs" / "boundary.png").write_bytes(draw(on_moons().boundary, "png"))


if __name__ == "__main__":
    main()
