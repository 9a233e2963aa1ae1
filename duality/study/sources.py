"""Turn the files, folders and problems given to `compare` into uniquely named problems."""

import hashlib
import io
import os
import pickle
import symtable
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path
from typing import Any, TypeAlias

import cvxpy as cp

from duality.formats.problems.other_tools import as_problem, is_foreign
from duality.formats.problems.problem_file import DATA_SUFFIXES
from duality.formats.text import PathLike, read_bytes, suffix
from duality.model.abstract_functions import require_formulas
from duality.model.hashes import fingerprint
from duality.model.internals import next_id
from duality.runtime.errors import InputError
from duality.runtime.messages import one_line

Problem: TypeAlias = PathLike | cp.Problem
Problems: TypeAlias = Problem | Iterable[Problem] | Mapping[str, Problem]
#: What a file's reader attaches to a problem: its rows' names, and its notes.
_FROM_A_READER = ("entry_names", "imported")


@dataclass(frozen=True)
class ProblemSource:
    """A named problem: a file or a pickle, with its hash. `fault` says why it is unreadable."""

    name: str
    digest: str = ""
    path: Path | None = None
    packed: bytes = field(default=b"", repr=False)
    fault: str = ""

    def contents(self) -> bytes:
        """Return the problem's bytes.

        A file is read only here, so a sweep need not fit in memory.
        """
        if self.fault:
            raise InputError(self.fault)
        if self.path is None:
            return self.packed
        contents = read_bytes(self.path)
        if hashlib.sha256(contents).hexdigest() != self.digest:
            raise InputError(f"{self.path}: the file changed during the sweep")
        return contents


def collect(problems: Problems) -> list[ProblemSource]:
    """List the problems in the order given, with a folder's files in the order of their paths."""
    given: list[tuple[str | None, object]]
    if isinstance(problems, Mapping):
        given = [(str(name), each) for name, each in problems.items()]
    elif isinstance(problems, Iterable) and not (
        isinstance(problems, str | bytes) or is_foreign(problems)
    ):
        given = [(None, each) for each in problems]
    else:
        given = [(None, problems)]
    found = [pair for place, each in enumerate(given) for pair in _expand(place, *each)]
    if not any(isinstance(each, cp.Problem) or os.path.lexists(each) for _, each in found):
        if found:
            raise InputError(f"{found[0][1]}: no such file or folder")
        places = ", ".join(str(each) for _, each in given[:3])
        raise InputError(f"no problems were found in {places or 'what was given'}")
    short = _short_names([each for name, each in found if name is None])
    sources: dict[str, ProblemSource] = {}
    for name, each in found:
        name = short.pop(_absolute_path(each), None) if name is None else name
        if name is not None:
            name = _unused_name(name.encode(errors="backslashreplace").decode(), sources)
            sources[name] = _source(name, each)
    return list(sources.values())


def _expand(place: int, name: str | None, given: object) -> list[tuple[str | None, Problem]]:
    if isinstance(given := as_problem(given), cp.Problem):
        require_formulas(given)
        return [(f"problem {place}" if name is None else name, given)]
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"a problem must be a path or a cvxpy.Problem, not {type(given).__name__} "
            f"(at {place if name is None else name})"
        )
    path = Path(given)
    if given == "" or "\0" in str(path):
        raise InputError(f"{given!r} is not a path")
    # Unlike Path.is_dir, this never raises.
    if not os.path.isdir(path):  # noqa: PTH112
        return [(name, path)]
    return [
        (None if name is None else f"{name}/{file.relative_to(path).as_posix()}", file)
        for file in sorted(_problem_files(path))
    ]


def _problem_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            if suffix(path) in DATA_SUFFIXES or (suffix(path) == ".py" and _is_model(path)):
                yield path


def _is_model(path: Path) -> bool:
    """Return whether a Python file names `problem`, without running it.

    A file that does not parse counts as a model, so that it gets a row that reports the error.
    """
    if not os.path.isfile(path) or not path.stat().st_size:  # noqa: PTH113
        return False
    try:
        source = decode_source(read_bytes(path))
        return "problem" in symtable.symtable(source, path.name, "exec").get_identifiers()
    except (InputError, SyntaxError, ValueError, RecursionError, MemoryError):
        return True


def _absolute_path(path: PathLike) -> Path:
    """Resolve the folder, but keep the file's own name: a link's target may have no suffix."""
    return Path(os.path.realpath(Path(path).parent), Path(path).name)


def _short_names(paths: Iterable[PathLike]) -> dict[Path, str]:
    """Name each file by the shortest tail of its path that distinguishes it from the others."""
    names: dict[Path, str] = {}
    left, depth = {_absolute_path(path) for path in paths}, 1
    while left:
        tails = {path: Path(*path.parts[-depth:]).as_posix() for path in left}
        counts = Counter(tails.values())
        names |= {path: tail for path, tail in tails.items() if counts[tail] == 1}
        left, depth = left - set(names), depth + 1
    return names


def _unused_name(name: str, taken: Mapping[str, ProblemSource]) -> str:
    while name in taken:
        name += "′"
    return name


def _source(name: str, given: Problem) -> ProblemSource:
    if isinstance(given, cp.Problem):
        try:
            return ProblemSource(name, fingerprint(given), packed=pack(given))
        except Exception as error:  # Pickling runs the code of whatever the problem holds.
            return ProblemSource(
                name, fault=f"it cannot be sent to another process: {one_line(error)}"
            )
    path = _absolute_path(given)
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110
        return ProblemSource(name, fault=f"{given}: this is not a regular file")
    try:
        return ProblemSource(name, hashlib.sha256(read_bytes(given)).hexdigest(), path)
    except InputError as error:
        return ProblemSource(name, fault=str(error))


def reduced(value: Any) -> Any:
    """Pickle a problem without its cached solver, and a callback parameter as its value."""
    if isinstance(value, cp.Problem):
        kept = {name: each for name, each in vars(value).items() if name in _FROM_A_READER}
        return cp.Problem, (value.objective, value.constraints), kept
    if isinstance(value, cp.CallbackParam):
        return cp.Constant, (value.value,)
    return NotImplemented


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return reduced(value)


def pack(problem: cp.Problem) -> bytes:
    """Pickle a problem for another process, with the sender's next CVXPY id."""
    buffer = io.BytesIO()
    pickle.dump(next_id(), buffer)
    _Packer(buffer, pickle.HIGHEST_PROTOCOL).dump(problem)
    return buffer.getvalue()


def unpack(contents: bytes) -> cp.Problem:
    """Restore a packed problem, and advance CVXPY's id counter past the sender's ids."""
    buffer = io.BytesIO(contents)
    next_id(at_least=pickle.load(buffer))
    return pickle.load(buffer)
