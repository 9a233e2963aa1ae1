"""The arguments of `duality svm`. `svm_run.py` does the work, and is loaded only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from duality.cli.shared import Json, Output, Solvers, TimeLimit, Tol


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def svm(
    data: Annotated[
        Path | None,
        typer.Argument(
            help="CSV, TSV, xlsx, ARFF or LIBSVM, compressed or not. Omit it to run an example."
        ),
    ] = None,
    kind: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="svc or nu-svc for classes, svr for numbers, or one-class."
        ),
    ] = "svc",
    C: Annotated[
        str | None,
        typer.Option(
            "--C",
            "-C",
            metavar="C",
            help="The penalty on margin violations, 1 by default; or a list: 0.1,1,10.",
        ),
    ] = None,
    hard: Annotated[bool, typer.Option("--hard", help="Use a hard margin.")] = False,
    nu: Annotated[
        float | None, typer.Option(help="For nu-svc and one-class, in place of C; 0.5 by default.")
    ] = None,
    epsilon: Annotated[
        float | None,
        typer.Option(help="For svr, the largest error with no penalty; 0.1 by default."),
    ] = None,
    loss: Annotated[str, typer.Option(metavar="NAME", help="hinge or squared-hinge.")] = "hinge",
    kernel: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="linear (the default), poly, rbf, sigmoid or precomputed."
        ),
    ] = None,
    gamma: Annotated[
        str, typer.Option(metavar="VALUE", help="The kernel's gamma: a number, scale or auto.")
    ] = "scale",
    degree: Annotated[int, typer.Option(help="The degree of the polynomial kernel.")] = 3,
    coef0: Annotated[float, typer.Option(help="The constant in poly and sigmoid.")] = 0.0,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give all classes equal total weight.")
    ] = False,
    no_intercept: Annotated[bool, typer.Option("--no-intercept", help="Fix b at 0.")] = False,
    label: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="The label column, by name or number from 0; by default the last.",
        ),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The class to set against the rest.")
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")
    ] = None,
    skip_incomplete: Annotated[
        bool,
        typer.Option(
            "--skip-incomplete", help="Leave out the training and test rows with a missing value."
        ),
    ] = False,
    standardize: Annotated[
        bool, typer.Option("--standardize", help="Give each feature mean 0 and variance 1.")
    ] = False,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Report the score on this file.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL.json", help="Save the model, for `predict`.")
    ] = None,
    solver: Solvers = None,
    cache_size: Annotated[
        float, typer.Option(metavar="MB", help="The memory for kernel values in our solvers.")
    ] = 200,
    wants_proof: Annotated[
        bool, typer.Option("--prove", help="Also prove bounds on the optimum, in exact arithmetic.")
    ] = False,
    proof: Annotated[
        Path | None, typer.Option(metavar="PROOF.json", help="Prove, and save the proof here.")
    ] = None,
    tol: Tol = 1e-6,
    time_limit: TimeLimit = None,
    output: Output = None,
    as_json: Json = False,
) -> int:
    """Solve an SVM's primal and dual, and check that they agree.

    With no solver named, OSQP, ECOS and our own SMO and NEWTON run on small data, and on large
    data one of ours alone. Several classes get an SVM for each pair.
    """
    from duality.cli.svm_data import DataOptions
    from duality.cli.svm_run import Options, Proving, run

    options = Options(solver, tol, time_limit, output, as_json, save)
    model = {
        "kind": kind,
        "nu": nu,
        "epsilon": epsilon,
        "loss": loss,
        "kernel": kernel,
        "gamma": _number_or_word(gamma),
        "degree": degree,
        "coef0": coef0,
        "class_weight": "balanced" if balanced else None,
        "fit_intercept": not no_intercept,
        "cache_size": cache_size,
    }
    source = DataOptions(data, label, drop or (), positive, standardize, test, skip_incomplete)
    proving = Proving(proof) if wants_proof or proof else None
    return run(source, C, hard, model, options, proving)
