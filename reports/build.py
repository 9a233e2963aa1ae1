"""Rebuild the gallery's reports: python reports/build.py"""

import math
from dataclasses import replace
from pathlib import Path

import duality
from duality.formats.problems import read_with_dual

HERE = Path(__file__).parent
MODELS = sorted((HERE.parent / "problems").glob("*.py"))


def report_on(model):
    """With OSQP and ECOS where they can take the problem, and without timings."""
    problem, dual = read_with_dual(model)
    for solvers in (["OSQP", "ECOS"], ["ECOS", "CLARABEL"], ["CLARABEL", "SCS"]):
        try:
            report = duality.verify(problem, dual=dual, solver=solvers)
        except duality.DualityError:
            continue
        runs = tuple(replace(run, time=math.nan) for run in report.runs)
        return replace(report, title=f"problems/{model.name}", runs=runs)
    raise SystemExit(f"no solver takes {model.name}")


def main():
    rows = ["| problem | report | verdict |", "| --- | --- | --- |"]
    for model in MODELS:
        report = report_on(model)
        report.save(HERE / f"{model.stem}.md")
        links = f"[{model.name}](../problems/{model.name}) | [{model.stem}.md]({model.stem}.md)"
        rows.append(f"| {links} | {report.verdict} |")
    lead = "# Gallery\n\n`python reports/build.py` generates this folder from `problems/`.\n\n"
    (HERE / "README.md").write_text(lead + "\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
