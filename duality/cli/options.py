"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

File = Annotated[
    Path, typer.Argument(help="A Python model file (reading it runs it), or MPS, QPS or SDPA.")
]
Solvers = Annotated[
    list[str] | None,
    typer.Option("--solver", metavar="NAME", help="Solves both sides. Repeat it to compare."),
]
Tol = Annotated[float, typer.Option("--tol", help="The relative accuracy that verified means.")]
TimeLimit = Annotated[
    float | None, typer.Option("--time-limit", metavar="SECONDS", help="Stop solving after this.")
]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Also save as .html, .md, .tex, .txt or .json."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
