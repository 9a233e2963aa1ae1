"""Reading a problem from a file, in the format that its suffix names."""

import cvxpy as cp

from duality.errors import InputError
from duality.formats.linear import to_problem
from duality.formats.mps import parse_mps
from duality.formats.python import run_model
from duality.formats.sdpa import parse_sdpa
from duality.formats.text import PathLike, read_text, suffix
from duality.model.functions import NonlinearProblem

_MPS = (".mps", ".qps", ".sif")
_SDPA = (".dat-s", ".sdpa")
#: The suffixes of files that hold a problem as data, and not as code.
DATA_SUFFIXES = (*_MPS, *_SDPA)


def read(path: PathLike) -> cp.Problem | NonlinearProblem:
    """A problem from a Python model file, or an MPS, QPS or SDPA sparse file, gzipped or not.

    Reading a Python file runs it.
    """
    return read_with_dual(path)[0]


def read_with_dual(path: PathLike) -> tuple[cp.Problem | NonlinearProblem, cp.Problem | None]:
    """The problem, and the author's own dual if a model file defines one."""
    kind = suffix(path)
    if kind == ".py":
        return run_model(path)
    text = read_text(path)
    if kind in _SDPA:
        return parse_sdpa(path, text), None
    if kind in _MPS:
        return to_problem(parse_mps(path, text)), None
    known = ", ".join((".py", *DATA_SUFFIXES))
    raise InputError(f"{path}: the suffix must say what the file is: one of {known}")
