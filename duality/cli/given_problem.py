"""The problem that a command is about: a file, or formulas typed on the command line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from duality.runtime.errors import InputError
from duality.runtime.messages import shown

File = Annotated[
    Path | None,
    typer.Argument(
        help="A Python model file (reading it runs it), or LP, MPS, CBF, MOF, NL or SDPA."
    ),
]
Minimize = Annotated[
    str | None, typer.Option(metavar="FORMULA", help='In place of a file, such as "x^2 + y^2".')
]
Maximize = Annotated[str | None, typer.Option(metavar="FORMULA", help="In place of --minimize.")]
SubjectTo = Annotated[
    list[str] | None,
    typer.Option(metavar="CONSTRAINT", help='Such as "x*y >= 1". Repeat for several.'),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option("--parameter", metavar="NAME=VALUE", help="A parameter. Repeat for several."),
]


class Given(NamedTuple):
    """A problem, its name in a title, and a model file's own dual and names."""

    problem: Any
    name: str
    dual: Any = None
    namespace: dict[str, Any] | None = None


def given_problem(
    file: Path | None,
    minimize: str | None,
    maximize: str | None,
    subject_to: list[str] | None,
    parameters: list[str] | None,
) -> Given:
    """Read the file, or parse the formulas."""
    is_typed = minimize is not None or maximize is not None
    if file is not None and (is_typed or subject_to or parameters):
        raise InputError(
            f"give a file or formulas, not both. If {shown(str(file))} is part of a formula, put "
            "the formula in quotes; each constraint needs its own --subject-to"
        )
    if file is not None:
        from duality.formats.problems.problem_file import read_with_dual

        problem, dual, namespace = read_with_dual(file)
        return Given(problem, file.name, dual, namespace)
    if not is_typed or (minimize is not None and maximize is not None):
        raise InputError("give a file, or one of --minimize and --maximize")
    from duality.formats.problems.formulas.symbolic_problem import SymbolicProblem

    values = assignments(parameters or (), "--parameter")
    problem = SymbolicProblem(
        minimize=minimize, maximize=maximize, subject_to=subject_to or (), parameters=values
    )
    return Given(problem._problem, "the typed problem")


def assignments(texts: Sequence[str], option: str) -> dict[str, float]:
    """Return the values in texts such as `a=2` or `x=1, y=1/3`."""
    values: dict[str, float] = {}
    for each in (part for text in texts for part in text.split(",")):
        name, _, value = map(str.strip, each.partition("="))
        if name in values:
            raise InputError(f"{option} gives {shown(name)} twice")
        top, is_fraction, bottom = value.partition("/")
        try:
            values[name] = float(top) / float(bottom if is_fraction else 1)
        except (ValueError, ZeroDivisionError):
            raise InputError(f"{option} takes NAME=NUMBER, not {shown(each)}") from None
    return values
