"""The Conic Benchmark Format of CBLIB and MOSEK.

    optimize  cᵀx + Σ⟨Cⱼ, Xⱼ⟩ + c₀   with  x ∈ K,  Xⱼ ⪰ 0,
    subject to  Ax + Σ⟨Fⱼ, Xⱼ⟩ + b ∈ K′   and   Σ xⱼHⱼ + D ⪰ 0

A file is a list of keywords, each followed by a count and that many lines. The format has no names,
so the columns are x[0], x[1], … and X0[0,0], X0[1,0], …, and the rows c[0], c[1], ….
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from duality.formats.problems.cone_constraints import checked_cone
from duality.formats.problems.mps_lines import number
from duality.formats.problems.named_program import Affine, NamedProgram, ProgramError, Row, at_line
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

#: A few lines can declare any number of entries. This is the limit for all of them together.
MAX_ENTRIES = 10_000_000
_LINEAR = {
    "F": (-math.inf, math.inf),
    "L+": (0.0, math.inf),
    "L-": (-math.inf, 0.0),
    "L=": (0.0, 0.0),
}
#: Our kind and exponents for each cone. The format lists an exponential cone's entries in reverse.
_CONES = {
    "Q": ("second-order", ()),
    "QR": ("rotated", ()),
    "EXP": ("exponential", ()),
    "EXP*": ("dual exponential", ()),
    "ONENORM": ("norm", (1.0,)),
    "INFNORM": ("norm", (math.inf,)),
}
_POWER = re.compile(r"@([0-9]{1,9}):(POW\*?)")


def parse_cbf(path: PathLike, text: str) -> NamedProgram:
    """Parse the program in a CBF file."""
    reader = _Reader(text)
    try:
        return reader.read()
    except ProgramError as error:
        raise InputError(f"{path}, line {error.line or reader.line}: {error}") from None


def _triangle(order: int) -> int:
    return order * (order + 1) // 2


class _Reader:
    def __init__(self, text: str) -> None:
        self._program, self.line, self._size = NamedProgram(), 0, 0
        self._lines = self._words(text)
        self._objective = Affine()
        #: For VAR and for CON: each cone's line, name and size.
        self._domains: dict[str, list[tuple[int, str, int]]] = {"VAR": [], "CON": []}
        #: For PSDVAR and for PSDCON: each matrix's order.
        self._orders: dict[str, list[int]] = {"PSDVAR": [], "PSDCON": []}
        self._exponents: dict[str, list[list[float]]] = {"POW": [], "POW*": []}
        self._counts = {"VAR": 0, "CON": 0}
        #: The rows by position, and the entries of each PSD constraint's lower triangle.
        self._rows: dict[int, Affine] = defaultdict(Affine)
        self._matrices: dict[tuple[int, int], Affine] = defaultdict(Affine)

    def _words(self, text: str) -> Iterator[list[str]]:
        for place, line in enumerate(text.split("\n"), start=1):
            if (words := line.split()) and not words[0].startswith("#"):
                self.line = place
                yield words

    def read(self) -> NamedProgram:
        headers: dict[str, Callable[[str], object]] = {
            "VER": lambda _: self._whole(self._take(1)[0], 5, "the version"),
            "OBJSENSE": self._sense,
            "OBJBCOORD": lambda _: self._constant(self._objective, self._take(1)[0]),
            **dict.fromkeys(("POWCONES", "POW*CONES"), self._power_cones),
            **dict.fromkeys(self._domains, self._cones),
            **dict.fromkeys(self._orders, self._matrix_orders),
        }
        seen: set[str] = set()
        for keyword, *rest in self._lines:
            if not seen and keyword != "VER":
                raise ProgramError("a CBF file starts with VER")
            if keyword == "CHANGE":
                raise ProgramError("CHANGE starts a second problem; keep one problem in the file")
            if rest or keyword in seen or not (keyword in headers or keyword in self._lists):
                raise ProgramError(
                    f"expected a new keyword, not {shown(' '.join([keyword, *rest]))}"
                )
            seen.add(keyword)
            headers.get(keyword, self._list)(keyword)
        if "OBJSENSE" not in seen or not (self._counts["VAR"] or self._orders["PSDVAR"]):
            raise ProgramError("the file has no OBJSENSE or no variables, so it looks truncated")
        if self._counts["CON"] and not {"ACOORD", "FCOORD"} & seen:
            raise ProgramError("the constraints have no coefficients, so the file looks truncated")
        return self._finish()

    # Lines

    def _take(self, count: int) -> list[str]:
        if (words := next(self._lines, None)) is None:
            raise ProgramError("the file ends within a list, so it is truncated")
        if len(words) != count:
            raise ProgramError(f"expected {count} entries, not {shown(' '.join(words))}")
        return words

    def _whole(self, text: str, end: float, what: str) -> int:
        if not (text.isascii() and text.isdigit() and len(text) < 19 and int(text) < end):
            raise ProgramError(f"{what} must be a whole number below {end:,}, not {shown(text)}")
        return int(text)

    def _declared(self, size: int) -> int:
        self._size += size
        if self._size > MAX_ENTRIES:
            raise ProgramError(f"the problem is past the limit of {MAX_ENTRIES:,} declared entries")
        return size

    def _count(self, text: str) -> int:
        return self._whole(text, 10**10, "a count")

    # The structure

    def _sense(self, keyword: str) -> None:
        if (sense := self._take(1)[0]) not in ("MIN", "MAX"):
            raise ProgramError(f"OBJSENSE must be MIN or MAX, not {shown(sense)}")
        self._program.maximize = sense == "MAX"

    def _power_cones(self, keyword: str) -> None:
        for _ in range(self._count(self._take(2)[0])):
            exponents = [number(self._take(1)[0]) for _ in range(self._count(self._take(1)[0]))]
            self._exponents[keyword.removesuffix("CONES")].append(exponents)

    def _cones(self, keyword: str) -> None:
        total, count = map(self._count, self._take(2))
        self._counts[keyword] = self._declared(total)
        for name, size in (self._take(2) for _ in range(count)):
            self._domains[keyword].append((self.line, name, self._count(size)))
        if sum(size for _, _, size in self._domains[keyword]) != total:
            raise ProgramError(f"the sizes of the cones in {keyword} do not add up to {total:,}")
        for j in range(total if keyword == "VAR" else 0):
            self._program.column(f"x[{j}]")

    def _matrix_orders(self, keyword: str) -> None:
        for _ in range(self._count(self._take(1)[0])):
            self._orders[keyword].append(order := self._count(self._take(1)[0]))
            self._declared(_triangle(order))

    # The data

    @property
    def _lists(self) -> dict[str, tuple[int, Callable[..., object]]]:
        """For each list, how many entries a line has, and what to do with them."""
        row, column, objective = self._row, self._column, self._objective
        return {
            "INT": (1, lambda j: self._program.integers.add(column(j))),
            "OBJACOORD": (2, lambda j, a: objective.add(number(a), column(j))),
            "OBJFCOORD": (4, lambda *entry: self._matrix_term(objective, *entry)),
            "ACOORD": (3, lambda i, j, a: row(i).add(number(a), column(j))),
            "FCOORD": (5, lambda i, *entry: self._matrix_term(row(i), *entry)),
            "BCOORD": (2, lambda i, b: self._constant(row(i), b)),
            "HCOORD": (5, lambda i, j, k, m, h: self._entry(i, k, m).add(number(h), column(j))),
            "DCOORD": (4, lambda i, k, m, d: self._constant(self._entry(i, k, m), d)),
        }

    def _list(self, keyword: str) -> None:
        (size, handle), places = self._lists[keyword], set()
        is_symmetric = keyword in ("OBJFCOORD", "FCOORD", "HCOORD", "DCOORD")
        for words in (self._take(size) for _ in range(self._count(self._take(1)[0]))):
            handle(*words)
            place = (*words[:-3], *sorted(words[-3:-1])) if is_symmetric else (*words[:-1],)
            if place in places and size > 1:
                raise ProgramError(f"{keyword} gives this coordinate twice, which CBF forbids")
            places.add(place)

    def _constant(self, owner: Affine, text: str) -> None:
        owner.constant = number(text)

    def _column(self, text: str) -> int:
        return self._program.column(f"x[{self._whole(text, self._counts['VAR'], 'a variable')}]")

    def _row(self, text: str) -> Affine:
        return self._rows[self._whole(text, self._counts["CON"], "a constraint")]

    def _place(self, keyword: str, matrix: str, *pair: str) -> tuple[int, int, int]:
        """Return the matrix's position, and the row and the column in its lower triangle."""
        k = self._whole(matrix, len(self._orders[keyword]), f"a matrix of {keyword}")
        j, i = sorted(self._whole(each, self._orders[keyword][k], "an index") for each in pair)
        return k, i, j

    def _entry(self, matrix: str, *pair: str) -> Affine:
        k, i, j = self._place("PSDCON", matrix, *pair)
        return self._matrices[k, _triangle(i) + j]

    def _matrix_term(self, owner: Affine, matrix: str, first: str, second: str, text: str) -> None:
        """Add a term of ⟨F, X⟩. An entry off the diagonal stands for its mirror image too."""
        k, i, j = self._place("PSDVAR", matrix, first, second)
        owner.add(number(text) * (1 if i == j else 2), self._program.column(f"X{k}[{i},{j}]"))

    # The program

    def _finish(self) -> NamedProgram:
        program = self._program
        program.objective.linear, program.constant = (
            self._objective.linear,
            self._objective.constant,
        )
        for k, order in enumerate(self._orders["PSDVAR"]):
            names = (f"X{k}[{i},{j}]" for i in range(order) for j in range(i + 1))
            entries = [Affine({program.column(name): 1.0}) for name in names]
            program.cones.append(checked_cone(f"X{k}", "semidefinite", entries))
        program.lower = dict.fromkeys(program.columns.values(), -math.inf)
        for keyword, domains in self._domains.items():
            start = 0
            for line, name, size in domains:
                with at_line(line):
                    self._add_domain(keyword == "VAR", name, range(start, start + size))
                start += size
        for k, order in enumerate(self._orders["PSDCON"]):
            entries = [self._matrices[k, place] for place in range(_triangle(order))]
            program.cones.append(checked_cone(f"matrix {k}", "semidefinite", entries))
        return program

    def _add_domain(self, are_columns: bool, name: str, places: range) -> None:
        program = self._program
        entries = [Affine({j: 1.0}) if are_columns else self._rows[j] for j in places]
        if name in _LINEAR:
            low, high = _LINEAR[name]
            for j, each in zip(places, entries, strict=True):
                if are_columns:
                    program.narrow(j, low, high)
                else:
                    limits = low - each.constant, high - each.constant
                    program.rows.append(Row(f"c[{j}]", *limits, each.linear))
            return
        kind, exponents = self._kind(name, len(places))
        label = f"{'x' if are_columns else 'c'}[{places.start}:{places.stop}]"
        entries = entries[::-1] if "exponential" in kind else entries
        program.cones.append(checked_cone(label, kind, entries, exponents))

    def _kind(self, name: str, size: int) -> tuple[str, tuple[float, ...]]:
        if name in ("GMEANABS", "GMEANABS*"):
            return "dual power" if name[-1] == "*" else "power", (1.0,) * (size - 1)
        if power := _POWER.fullmatch(name):
            listed = self._exponents[power[2]]
            exponents = listed[self._whole(power[1], len(listed), "a power cone's number")]
            return "power" if power[2] == "POW" else "dual power", tuple(exponents)
        if name not in _CONES:
            raise ProgramError(f"the cone {shown(name)} is not supported")
        return _CONES[name]
