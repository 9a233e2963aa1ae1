"""Model files: Python that defines `problem` and, optionally, the author's own `dual`."""

import sys
import traceback
import types
from pathlib import Path

import cvxpy as cp

from duality.errors import InputError
from duality.formats.text import PathLike, read_text
from duality.model.functions import NonlinearProblem

_MODULE = "_duality_model"


def run_model(path: PathLike) -> tuple[cp.Problem | NonlinearProblem, cp.Problem | None]:
    """Reading the file runs it, as an import would: it can import the modules beside it."""
    source, file = read_text(path), Path(path).resolve()
    module = types.ModuleType(_MODULE)
    module.__file__ = str(file)
    saved = sys.argv, sys.path[:]
    sys.argv, sys.modules[_MODULE] = [str(file)], module
    sys.path.insert(0, str(file.parent))
    try:
        exec(compile(source, str(file), "exec"), module.__dict__)
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
        where = f", line {frames[-1].lineno}" if frames else ""
        message = " ".join(str(error).split())[:300]
        raise InputError(f"{path}{where}: {type(error).__name__}: {message}") from error
    finally:
        sys.argv, sys.path[:] = saved
        del sys.modules[_MODULE]
    problem, dual = getattr(module, "problem", None), getattr(module, "dual", None)
    if not isinstance(problem, cp.Problem | NonlinearProblem):
        raise InputError(f"{path} must define `problem`, a cvxpy.Problem or a NonlinearProblem")
    if dual is not None and not isinstance(dual, cp.Problem):
        raise InputError(f"{path}: `dual` must be a cvxpy.Problem, not {type(dual).__name__}")
    return problem, dual
