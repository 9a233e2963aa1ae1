"""Read a problem from a file, in the format that its suffix names."""

import os
import sys
import traceback
import types
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import cvxpy as cp

from duality.formats.problems.cbf import parse_cbf
from duality.formats.problems.conversion import checked_problem
from duality.formats.problems.imported import imported
from duality.formats.problems.lp import parse_lp
from duality.formats.problems.mof import read_mof
from duality.formats.problems.mps import parse_mps
from duality.formats.problems.named_program import NamedProgram
from duality.formats.problems.nl import read_nl
from duality.formats.problems.nonlinear_program import nonlinear_problem
from duality.formats.problems.other_tools import as_problem, convert, is_foreign
from duality.formats.problems.sdpa import parse_sdpa
from duality.formats.text import PathLike, read_bytes, read_text, suffix
from duality.model.nonlinear_problem import NonlinearProblem
from duality.runtime.errors import InputError
from duality.runtime.global_state import gc_paused
from duality.runtime.messages import one_line

_MPS = (".mps", ".qps", ".sif")
_SDPA = (".dat-s", ".sdpa")
#: The suffixes of files that hold a problem as data, and not as code.
DATA_SUFFIXES = (".lp", *_MPS, *_SDPA, ".cbf", ".mof.json", ".nl")
#: Dense SDPA. Many other files have this suffix, so it is read only where it is asked for.
_DENSE_SDPA = ".dat"
_PARSERS = {".lp": parse_lp, ".cbf": parse_cbf, **dict.fromkeys(_MPS, parse_mps)}
_MODULE = "_duality_model"


class Contents(NamedTuple):
    """A file's problem. A model file also has its `namespace`, and perhaps the author's dual."""

    problem: cp.Problem | NonlinearProblem
    dual: cp.Problem | None = None
    namespace: dict[str, Any] | None = None


def read(path: PathLike | object) -> cp.Problem | NonlinearProblem:
    """Read a problem from a file, or convert a model of Pyomo or PuLP.

    Parameters
    ----------
    path : str, path-like or model
        A file whose suffix gives its format: `.py`, `.lp`, `.mps`, `.qps`, `.sif`, `.cbf`,
        `.mof.json`, `.nl`, `.dat-s`, `.sdpa`, or `.dat` for dense SDPA. It may be compressed as
        `.gz`, `.bz2` or `.xz`. A Python file is run, and must define `problem`. A Pyomo or PuLP
        model is left unchanged.

    Returns
    -------
    cvxpy.Problem or NonlinearProblem
        The second only if a Python file defines one.

    Examples
    --------
    >>> from pathlib import Path
    >>> import duality
    >>> _ = Path("small.lp").write_text("Maximize 3 a\\nSubject To\\n wood: a <= 4\\nEnd")
    >>> report = duality.verify(duality.read("small.lp"))
    >>> round(report.primal_value, 6), round(float(report.multiplier("wood")), 6)
    (12.0, 3.0)
    """
    if isinstance(path, str | os.PathLike):
        return read_with_dual(path)[0]
    if not is_foreign(path):
        raise InputError(f"expected a path, or a model of Pyomo or PuLP, not {type(path).__name__}")
    return convert(path).problem


def read_with_dual(path: PathLike) -> Contents:
    """Return all that a file defines."""
    kind = suffix(path)
    if kind == ".py":
        return run_model(path)
    return Contents(_read_data(path, kind))


@gc_paused()
def _read_data(path: PathLike, kind: str) -> cp.Problem:
    if kind in (".mof.json", ".json"):
        return _with_warnings(path, read_mof(path))
    if kind == ".nl":
        nonlinear, start = read_nl(path)
        problem = _with_warnings(
            path, nonlinear.program, lambda own: nonlinear_problem(replace(nonlinear, program=own))
        )
        return replace(imported(problem), start=start, is_from_nl=True).attach(problem)
    text = read_text(path)
    if kind in (*_SDPA, _DENSE_SDPA):
        return parse_sdpa(path, text, is_dense=kind == _DENSE_SDPA)
    if kind in _PARSERS:
        return _with_warnings(path, _PARSERS[kind](path, text))
    known = ", ".join((".py", *DATA_SUFFIXES, _DENSE_SDPA))
    raise InputError(f"{path}: the suffix must say what the file is: one of {known}")


def _with_warnings(
    path: PathLike,
    program: NamedProgram,
    to_problem: Callable[[NamedProgram], cp.Problem] = checked_problem,
) -> cp.Problem:
    """Convert a file's program. Each of its notes is a warning now, and a note in every report."""

    def placed(file: object, note: str) -> str:
        return f"{file}, {note}" if note.startswith("line ") else f"{file}: {note}"

    for note in program.notes:
        warnings.warn(placed(path, note), stacklevel=6)
    notes = [f"In {placed(Path(path).name, note)}." for note in program.notes]
    try:
        return to_problem(replace(program, notes=notes))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def run_model(path: PathLike) -> Contents:
    """Run a Python file as a module, and return the `problem` and any `dual` that it defines."""
    source, file = read_bytes(path), Path(path).resolve()
    module = types.ModuleType(_MODULE)
    module.__file__ = str(file)
    saved = sys.argv, sys.path[:]
    sys.argv, sys.modules[_MODULE] = [str(file)], module
    sys.path.insert(0, str(file.parent))
    try:
        exec(compile(source, str(file), "exec"), module.__dict__)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        where = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(
            f"{path}{where}: {type(error).__name__}: {one_line(error, 300)}"
        ) from error
    finally:
        sys.argv, sys.path[:] = saved
        del sys.modules[_MODULE]
    problem, dual = getattr(module, "problem", None), getattr(module, "dual", None)
    if problem is None and is_foreign(model := getattr(module, "model", None)):
        problem = model
    problem, dual = as_problem(problem), as_problem(dual)
    if not isinstance(problem, cp.Problem | NonlinearProblem):
        raise InputError(
            f"{path} must define `problem`: a cvxpy.Problem, a SymbolicProblem, a "
            "NonlinearProblem, or a model of Pyomo or PuLP"
        )
    if dual is not None and not isinstance(dual, cp.Problem):
        raise InputError(
            f"{path}: `dual` must be a cvxpy.Problem or a model of Pyomo or PuLP, "
            f"not {type(dual).__name__}"
        )
    return Contents(problem, dual, vars(module))
