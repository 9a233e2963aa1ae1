"""AMPL's `.nl` files in text form, as AMPL, Pyomo and JuMP write them (Gay, 2005).

After ten lines of counts come segments, each under a letter: C and O for the nonlinear part of a
row or an objective, in prefix order; J and G for its linear part; r and b for the limits; V for a
shared expression; x for a start; and S for a suffix. The names are in `.row` and `.col` files.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from duality.formats.problems.mps_lines import number
from duality.formats.problems.named_program import NamedProgram, ProgramError, Row
from duality.formats.problems.nonlinear_program import NonlinearProgram
from duality.formats.text import PathLike, decode, read_bytes, read_text
from duality.model.arrays import Array
from duality.model.graph.graph import Graph
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

_FUNCTIONS = {
    15: "abs", 37: "tanh", 38: "tan", 39: "sqrt", 40: "sinh", 41: "sin", 42: "log10", 43: "log",
    44: "exp", 45: "cosh", 46: "cos", 47: "atanh", 49: "atan", 50: "asinh", 51: "asin",
    52: "acosh", 53: "acos",
}  # fmt: skip
#: By its code, each operation's number of arguments, or None if the next line has it, and its rule.
_OPERATIONS: dict[int, tuple[int | None, Callable[..., int]]] = {
    0: (2, lambda g, a, b: g.total([a, b])),
    1: (2, Graph.difference),
    2: (2, Graph.product),
    3: (2, lambda g, a, b: g.add("quotient", (a, b))),
    5: (2, lambda g, a, b: g.add("power", (a, b))),
    11: (None, lambda g, *args: g.call("min", *args)),
    12: (None, lambda g, *args: g.call("max", *args)),
    16: (1, lambda g, a: g.scaled(-1, a)),
    54: (None, lambda g, *args: g.total(args)),
    **{code: (1, lambda g, a, name=name: g.call(name, a)) for code, name in _FUNCTIONS.items()},
}
_REFUSED = {
    4: "mod",
    13: "floor",
    14: "ceil",
    35: "if-then-else",
    48: "atan2",
    64: "a piecewise term",
}


def read_nl(path: PathLike) -> tuple[NonlinearProgram, Array]:
    """Return the program, and its start with NaN where there is none."""
    if (data := read_bytes(path))[:1] == b"b" and data[1:2].isdigit():
        raise InputError(f"{path}: this .nl file is binary; have AMPL write text, with write gNAME")
    reader = _Reader(decode(path, data))
    try:
        return reader.read(*(_names(path, kind) for kind in ("col", "row")))
    except ProgramError as error:
        raise InputError(f"{path}, line {error.line or reader.line}: {error}") from None


def _names(path: PathLike, kind: str) -> list[str] | None:
    """Return the names in the file of this kind beside the problem's, if there is one."""
    name = Path(path).name
    beside = Path(path).with_name(f"{name[: name.lower().rindex('.nl')]}.{kind}")
    has_names = beside.is_file() and beside.stat().st_size
    return [each.strip() for each in read_text(beside).strip().split("\n")] if has_names else None


class _Reader:
    def __init__(self, text: str) -> None:
        self._most, self.line = text.count("\n") + 1, 0
        self._lines = self._words(text)
        self._program, self._graph = NamedProgram(), Graph(0)
        #: By the segment's letter, C or O, and its number: its nonlinear part, and its linear one.
        self._nonlinear: dict[tuple[str, int], int] = {}
        self._linear: dict[tuple[str, int], dict[int, float]] = {}
        self._shared: dict[int, int] = {}
        self._suffixes: dict[str, dict[int, float]] = {}
        self._start: dict[int, float] = {}

    def _words(self, text: str) -> Iterator[list[str]]:
        for place, line in enumerate(text.split("\n"), start=1):
            if words := line.partition("#")[0].split():
                self.line = place
                yield words

    def _take(self, least: int = 1) -> list[str]:
        if (words := next(self._lines, None)) is None:
            raise ProgramError("the file ends within a segment, so it is truncated")
        if len(words) < least:
            raise ProgramError(f"expected {least} entries, not {shown(' '.join(words))}")
        return words

    def _whole(self, text: str, end: int | None = None) -> int:
        """Parse an index below `end`, or a count, which cannot exceed the number of lines."""
        end = self._most if end is None else end
        if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) < end):
            raise ProgramError(f"expected a whole number below {end:,}, not {shown(text)}")
        return int(text)

    def read(
        self, columns: list[str] | None, rows: list[str] | None
    ) -> tuple[NonlinearProgram, Array]:
        entries = self._header(columns, rows)
        segments: dict[str, Callable[[list[str]], object]] = {
            "C": self._body, "O": self._body, "J": self._terms, "G": self._terms,
            "r": self._limits, "b": self._limits, "V": self._define, "S": self._suffix,
            "x": lambda words: self._start.update(self._pairs(words[1], self._graph.inputs)),
            "d": lambda words: self._pairs(words[1], len(self._program.rows)),
            "k": lambda words: [self._take() for _ in range(self._whole(words[1]))],
        }  # fmt: skip
        seen = set()
        for first, *rest in self._lines:
            if first[0] not in segments:
                raise ProgramError(f"{shown(first)} starts no segment that is supported")
            seen.add(first[0])
            segments[first[0]]([first[0], first[1:], *rest, "", ""])
        counts = [sum(len(t) for (k, _), t in self._linear.items() if k == kind) for kind in "CO"]
        is_whole = "b" in seen and ("r" in seen or not self._program.rows) and counts == entries
        if not is_whole or len(self._nonlinear) < len(self._program.rows) + self._objectives:
            raise ProgramError("the file lacks some of what its header counts, so it is truncated")
        return self._finish()

    def _header(self, columns: list[str] | None, rows: list[str] | None) -> list[int]:
        """Read the counts. Returns how many linear terms the rows have, and the objectives."""
        if not self._take()[0].startswith("g"):
            raise ProgramError("an .nl file starts with g")
        lines = [
            [*map(self._whole, self._take(least)[:6]), 0, 0] for least in (3, 2, 2, 3, 2, 5, 2)
        ]
        (n, m, self._objectives, *_), _, _, curved, _, whole, entries = lines
        if lines[0][5] or lines[1][2] or lines[4][1]:
            raise ProgramError(
                "logical, complementarity and imported functions are not supported", 2
            )
        self._take(), self._take()
        columns, rows = (
            columns or [f"x[{j}]" for j in range(n)],
            rows or [f"c[{i}]" for i in range(m)],
        )
        if not n or len(set(columns)) != n or not m <= len(rows) <= m + self._objectives:
            raise ProgramError(
                f"it has {n} variables and {m} rows, which its .col and .row files lack", 2
            )
        program, self._graph = self._program, Graph(n)
        program.columns, program.rows = {c: j for j, c in enumerate(columns)}, [*map(Row, rows[:m])]
        # The columns come in groups, each with its integers last: nonlinear in both rows and
        # objectives, in rows only, and in objectives only. The linear integers end the list.
        for end, count in zip(
            (curved[2], curved[0], max(curved[:2]), n), (*whole[2:5], sum(whole[:2])), strict=True
        ):
            if not count <= end <= n:
                raise ProgramError("the counts of nonlinear and integer variables do not fit", 7)
            program.integers |= set(range(end - count, end))
        self._binaries = range(n - sum(whole[:2]), n - whole[1])
        return entries[:2]

    # Segments. Each gets its letter, and the words after that.

    def _key(self, letter: str, text: str) -> tuple[str, int]:
        kind = "C" if letter in "CJ" else "O"
        return kind, self._whole(text, len(self._program.rows) if kind == "C" else self._objectives)

    def _body(self, words: list[str]) -> None:
        if (key := self._key(*words[:2])) == ("O", 0):
            self._program.maximize = bool(self._whole(words[2], 2))
        self._nonlinear[key] = self._expression()

    def _terms(self, words: list[str]) -> None:
        key = self._key(*words[:2])
        self._linear[key] = self._pairs(words[2], self._graph.inputs)

    def _pairs(self, count: str, end: int) -> dict[int, float]:
        lines = (self._take(2) for _ in range(self._whole(count)))
        return {self._whole(index, end): number(value) for index, value, *_ in lines}

    def _limits(self, words: list[str]) -> None:
        """Each line is 0 low high, 1 high, 2 low, 3 for no limit, or 4 value."""
        program = self._program
        for k in range(len(program.rows) if words[0] == "r" else self._graph.inputs):
            first, *rest = self._take()
            kind = self._whole(first, 5)
            if (
                len(values := [number(each, infinite=True) for each in rest])
                != (2, 1, 1, 0, 1)[kind]
            ):
                raise ProgramError("the number of limits does not fit their kind")
            low, high = (
                values[0] if kind in (0, 2, 4) else -math.inf,
                values[-1] if kind in (0, 1, 4) else math.inf,
            )
            if words[0] == "r":
                program.rows[k].low, program.rows[k].high = low, high
            else:
                program.lower[k], program.upper[k] = low, high

    def _define(self, words: list[str]) -> None:
        lines = [self._take(2) for _ in range(self._whole(words[2]))]
        args, weights = (
            [self._variable(each[0]) for each in lines],
            [number(each[1]) for each in lines],
        )
        self._shared[self._whole(words[1], 10**9)] = self._graph.sum(
            [self._expression(), *args], [1, *weights]
        )

    def _suffix(self, words: list[str]) -> None:
        is_on_columns, pairs = self._whole(words[1], 8) % 4 == 0, self._pairs(words[2], 10**9)
        if words[3] in ("sos", "sosref"):
            raise ProgramError("AMPL's own form of a piecewise-linear term is not supported")
        self._suffixes[words[3]] = pairs if is_on_columns else {}

    # Expressions

    def _variable(self, text: str) -> int:
        j = self._whole(text, 10**9)
        if j >= self._graph.inputs and j not in self._shared:
            raise ProgramError(f"there is no variable {j}")
        return self._shared.get(j, j)

    def _expression(self) -> int:
        """Read one expression in prefix order, with no recursion."""
        waiting: list[tuple[Callable[..., int], int, list[int]]] = []
        while True:
            word = self._take()[0]
            if word[0] == "o":
                if (code := self._whole(word[1:], 1000)) not in _OPERATIONS:
                    raise ProgramError(
                        f"{_REFUSED.get(code, f'the operation {code}')} is not supported"
                    )
                count, rule = _OPERATIONS[code]
                waiting.append((rule, count or self._whole(self._take()[0]) or 1, []))
                continue
            if word[0] not in "nslv":
                raise ProgramError(
                    f"expected a number, a variable or an operation, not {shown(word)}"
                )
            node = (
                self._variable(word[1:]) if word[0] == "v" else self._graph.number(number(word[1:]))
            )
            while waiting:
                rule, count, args = waiting[-1]
                args.append(node)
                if len(args) < count:
                    break
                node = rule(self._graph, *waiting.pop()[2])
            else:
                return node

    def _finish(self) -> tuple[NonlinearProgram, Array]:
        program, graph = self._program, self._graph
        found = NonlinearProgram(program, graph)
        for j in self._binaries:
            program.make_binary(j)
        if self._objectives > 1:
            program.notes.append("it has several objectives, and as for a solver the first counts")
        for kind, k in [("O", 0)] * bool(self._objectives) + [
            ("C", k) for k in range(len(program.rows))
        ]:
            node, row = (
                self._nonlinear[kind, k],
                program.rows[k] if kind == "C" else program.objective,
            )
            terms = {j: a for j, a in self._linear.get((kind, k), {}).items() if a}
            if (constant := graph.literal(node)) is None:
                node = graph.sum([node, *terms], [1, *terms.values()])
                found.bodies |= {k: node} if kind == "C" else {}
                found.objective = node if kind == "O" else found.objective
            elif kind == "C":
                row.linear, row.low, row.high = terms, row.low - constant, row.high - constant
            else:
                row.linear, program.constant = terms, float(constant)
        self._add_ordered_sets()
        return found, np.array([self._start.get(j, np.nan) for j in range(graph.inputs)])

    def _add_ordered_sets(self) -> None:
        """`sosno` numbers a column's set, with a minus for an SOS2, and `ref` is its weight."""
        sets: dict[float, list[tuple[int, float]]] = {}
        for j, key in self._suffixes.get("sosno", {}).items():
            if key and j < self._graph.inputs:
                sets.setdefault(key, []).append((j, self._suffixes.get("ref", {}).get(j, 0.0)))
        for key, weights in sets.items():
            self._program.add_ordered_set(f"sos{abs(key):g}", 1 if key > 0 else 2, weights)
