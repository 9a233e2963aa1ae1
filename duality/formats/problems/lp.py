"""CPLEX LP files, in the dialects of CPLEX, Gurobi, HiGHS, SCIP, PuLP, Pyomo and linopy.

    Maximize    cost: 3 a + 5 b + [ 2 a * b - b ^ 2 ] / 2 + 7
    Subject To  wood: 3 a + 2 b <= 18
                shut: z = 0 -> a <= 0
    Bounds      -inf <= a <= 4
    Generals    b
    Binaries    z
    Semis       a
    SOS         either: S1 :: a:1 b:2
    End

Each kind of statement has a method that consumes its tokens.
"""

import math
import re
from collections.abc import Callable, Iterator
from itertools import tee

from duality.formats.problems.lp_tokens import (
    Token,
    hyphenated_name,
    plain_terms,
    section_of,
    tokens,
    writer_of,
)
from duality.formats.problems.named_program import (
    NamedProgram,
    ProgramError,
    Row,
    as_limit,
    at_line,
)
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import listed, shown

_INFINITY = ("inf", "infinity")
_MIRROR = {"<": ">", ">": "<", "=": "="}
#: GLPK leaves the objective's constant in a comment, and SCIP a constraint that LP cannot hold.
_GLPK_CONSTANT = re.compile(
    r"^\\\* constant term = ([-+]?[0-9.]+(?:e[-+]?[0-9]+)?) \*\\", re.MULTILINE
)
_SCIP_LEFT_OUT = re.compile(r"^\\\s+\[(\w+)\] <", re.MULTILINE)


def parse_lp(path: PathLike, text: str) -> NamedProgram:
    """Parse the program in an LP file."""
    reader = _Reader(text)
    try:
        _require_unambiguous(text)
        return reader.read()
    except ProgramError as error:
        raise InputError(f"{path}, line {error.line or reader.line}: {error}") from None


def _require_unambiguous(text: str) -> None:
    writer = writer_of(text)
    if writer is None and (word := hyphenated_name(text)):
        raise ProgramError(
            f"{shown(word.text)} could be one name with a hyphen, as for Gurobi, or a difference, "
            "as for CPLEX; rename it, or put blanks around the minus",
            word.line,
        )
    if writer == "SCIP" and (left_out := _SCIP_LEFT_OUT.search(text)):
        raise ProgramError(
            f"SCIP could not write this {shown(left_out[1])} constraint, so the file is not its "
            "model; delete the comment to go on without it",
            _line_of(left_out),
        )


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._program = text, NamedProgram()
        self._is_by_gurobi = writer_of(text) == "Gurobi"
        self._binaries: set[int] = set()
        self._semis: set[int] = set()
        #: The line of each column that is listed under Integers, and not under Generals.
        self._integers: dict[int, int] = {}
        #: Each indicator's line, column, value and row.
        self._indicators: list[tuple[int, int, float, Row]] = []
        self._row_names: set[str] = set()
        #: The name of the next set, if it was read with the members of the last.
        self._set_name = ""
        self._tokens = tokens(text, self._program.columns)
        self._last, self._next = Token("nothing", "", 1), next(self._tokens)
        self._heading = self._last

    @property
    def line(self) -> int:
        return self._last.line

    def read(self) -> NamedProgram:
        program = self._program
        if (sense := self._section(self._take())) not in ("minimize", "maximize"):
            raise ProgramError("an LP file in CPLEX's format starts with Minimize or Maximize")
        program.maximize = sense == "maximize"
        self._accept("label")
        program.constant = self._terms(program.objective)
        statements: dict[str | None, Callable[[], object]] = {
            "rows": self._row,
            "bounds": self._bound,
            "generals": self._general,
            "binaries": lambda: self._binaries.add(self._column()),
            "semis": lambda: self._semis.add(self._column()),
            "sets": self._ordered_set,
        }
        while True:
            self._heading = self._expect("heading", "a sign or a section such as Subject To")
            if (section := self._section(self._heading)) == "end":
                return self._finish()
            if section not in statements:
                raise ProgramError("a model with several objectives is not supported")
            while self._next.kind != "heading":
                statements[section]()

    def _section(self, token: Token) -> str | None:
        if (section := section_of(token)) == "unsupported":
            raise ProgramError(f"the section {shown(token.text)} is not supported")
        return section

    def _finish(self) -> NamedProgram:
        program = self._program
        if not program.columns:
            raise ProgramError("End comes before any variable")
        for j in self._binaries:
            program.make_binary(j)
        self._add_notes()
        for j in sorted(self._semis):
            program.make_semicontinuous(j)
        for line, column, value, row in self._indicators:
            with at_line(line):
                program.add_indicator(column, value, row)
        return program

    def _add_notes(self) -> None:
        program, names = self._program, list(self._program.columns)
        if found := _GLPK_CONSTANT.search(self._text):
            program.constant += float(found[1])
            program.notes.append(
                f"line {_line_of(found)}: the objective's constant is from GLPK's comment alone, "
                "which solvers ignore"
            )
        if bare := {names[j]: line for j, line in self._integers.items() if j not in program.upper}:
            program.notes.append(
                f"line {min(bare.values())}: a column under Integers has no upper bound unless "
                f"one is given, where CPLEX has 1: {listed(bare)}"
            )
        if low := [names[j] for j, u in program.upper.items() if u < 0 and j not in program.lower]:
            program.notes.append(
                f"a column with a negative upper bound keeps the lower bound 0: {listed(low)}"
            )

    # Tokens

    def _take(self) -> Token:
        self._last, self._next = self._next, next(self._tokens)
        return self._last

    def _accept(self, kind: str) -> Token | None:
        return self._take() if self._next.kind == kind else None

    def _expect(self, kind: str, wanted: str) -> Token:
        if (token := self._take()).kind == "nothing":
            raise ProgramError("the file ends without End, so it is truncated")
        if token.kind != kind:
            raise ProgramError(f"expected {wanted}, not {shown(token.text)}")
        return token

    # Expressions

    def _column(self) -> int:
        return self._program.column(self._expect("name", "a variable").text)

    def _sign(self) -> float | None:
        """Read the product of the signs that come next, if there are any."""
        sign = None
        while self._next.kind in ("+", "-"):
            sign = (sign or 1.0) * (-1.0 if self._take().kind == "-" else 1.0)
        return sign

    def _coefficient(self) -> float | None:
        token = self._accept("number")
        if token and math.isinf(float(token.text)):
            raise ProgramError(f"expected a finite number, not {shown(token.text)}")
        return float(token.text) if token else None

    def _is_at_infinity(self) -> bool:
        return self._next.text.lower() in _INFINITY and self._next.kind == "name"

    def _limit(self) -> float:
        """Read a right side or a bound."""
        sign = self._sign() or 1.0
        token = self._take() if self._is_at_infinity() else self._expect("number", "a number")
        return as_limit(sign * float(token.text))

    def _signs(self) -> Iterator[float]:
        """Yield the sign of each term of a sum. Only the first term may lack one."""
        sign = self._sign()
        if sign is None and self._next.kind in ("number", "name", "[", "terms"):
            sign = 1.0
        while sign is not None:
            yield sign
            sign = 1.0 if self._next.kind == "terms" else self._sign()

    def _terms(self, row: Row) -> float:
        """Add a sum of terms to the row. Returns the sum of those that are constant."""
        constant = 0.0
        for sign in self._signs():
            if self._next.kind == "terms":
                self._plain_terms(row.linear)
            elif self._accept("["):
                self._quadratic_terms(row, sign)
            elif self._is_at_infinity():
                constant += sign * float(self._take().text)
                if self._next.kind != "relation":
                    raise ProgramError("a term is infinite")
            elif (number := self._coefficient()) is not None and self._next.kind != "name":
                if self._is_by_gurobi:
                    raise ProgramError(
                        f"for Gurobi, {shown(self._last.text)} is a name here, and for others a "
                        "constant; have it write MPS"
                    )
                constant += sign * number
            elif self._next.text.lower() in ("nan", *_INFINITY):
                raise ProgramError(f"expected a finite term, not {self._take().text}")
            else:
                row.add(sign * (1.0 if number is None else number), self._column())
        return constant

    def _plain_terms(self, linear: dict[int, float]) -> None:
        columns = self._program.columns
        for coefficient, name in plain_terms(self._next):
            if math.isinf(coefficient):
                raise ProgramError(f"expected a finite number before {name}", self._next.line)
            j = columns.setdefault(name, len(columns))
            linear[j] = linear.get(j, 0.0) + coefficient
        self._take()

    def _quadratic_terms(self, row: Row, sign: float) -> None:
        terms = []
        for own in self._signs():
            number, i = self._coefficient(), self._column()
            if self._accept("^"):
                j = i
                self._expect_two("the exponent")
            else:
                self._expect("*", "^ 2 or * in a quadratic term")
                j = self._column()
            terms.append((own * (1.0 if number is None else number), i, j))
        self._expect("]", "a sign or ]")
        if self._accept("/"):
            self._expect_two("the divisor")
            sign /= 2
        for coefficient, i, j in terms:
            row.add(sign * coefficient, i, j)

    def _expect_two(self, what: str) -> None:
        if float(self._expect("number", "2").text) != 2:
            raise ProgramError(f"{what} must be 2, not {shown(self._last.text)}")

    # Statements

    def _relation(self) -> str:
        """Read the relation that comes next: <, > or =."""
        return self._expect("relation", "a sign, <=, >= or =").text.strip("=") or "="

    def _row(self) -> None:
        """Read a row, which `z = 1 ->` or `z = 0 ->` before it makes an indicator constraint."""
        row = self._limited(self._row_name())
        if not self._accept("->"):
            self._program.rows.append(row)
            return
        if [*row.linear.values()] != [1] or row.quadratic or row.low != row.high:
            raise ProgramError("an indicator starts with a variable, =, and 0 or 1")
        (column,) = row.linear
        self._indicators.append((self.line, column, row.low, self._limited(row.name)))

    def _limited(self, name: str) -> Row:
        """Read `terms <= number`, `number <= terms` or `number <= terms <= number`; or >= or =."""
        row, is_empty = Row(name), self._next.kind == "relation"
        constant, relation = self._terms(row), self._relation()
        limits = []
        if not (row.linear or row.quadratic or is_empty or self._is_at_last_number()):
            before, constant = constant, self._terms(row)
            limits.append((_MIRROR[relation], as_limit(before)))
        if not limits or self._next.kind == "relation":
            limits.append((self._relation() if limits else relation, self._limit()))
        if self._next.line == self.line and self._next.kind not in ("label", "nothing", "->"):
            raise ProgramError(f"a right side is one number, and {shown(self._next.text)} follows")
        for relation, limit in limits:
            row.low = row.low if relation == "<" else max(row.low, limit - constant)
            row.high = row.high if relation == ">" else min(row.high, limit - constant)
        return row

    def _is_at_last_number(self) -> bool:
        """Return whether a number comes next and ends its line, as in the row `0 >= -5`."""
        self._tokens, ahead = tee(self._tokens)
        first = next(ahead) if self._next.kind in ("+", "-") else self._next
        return first.kind == "number" and next(ahead).line > first.line

    def _row_name(self) -> str:
        """Read a row's name. A row with no name, or a duplicate one, is named by its number."""
        label, place = (
            self._accept("label"),
            f"row {len(self._program.rows) + len(self._indicators) + 1}",
        )
        if label is None:
            return place
        is_taken = label.text in self._row_names
        self._row_names.add(label.text)
        return f"{place} ({label.text})" if is_taken else label.text

    def _bound(self) -> None:
        """Read `x free`, or x with a limit before it, after it, or both."""
        if self._next.kind == "bound":
            self._plain_bound()
            return
        if bound := self._accept("ambiguous"):
            raise ProgramError(
                f"in {shown(bound.text)}, either number could be a column's name; "
                "have the solver write MPS"
            )
        limits = []
        if self._next.kind != "name" or self._is_at_infinity():
            before = self._limit()
            limits.append((_MIRROR[self._relation()], before))
        j = self._column()
        if self._next.text.lower() == "free" and self._next.line == self._last.line:
            self._take()
            if self._program.bounds(j)[1] < math.inf:
                raise ProgramError(
                    "this column already has an upper bound, and solvers differ on whether free "
                    "removes it"
                )
            limits += [(">", -math.inf), ("<", math.inf)]
        elif not limits or self._next.kind == "relation":
            limits.append((self._relation(), self._limit()))
        for relation, limit in limits:
            if relation != "<":
                self._program.lower[j] = limit
            if relation != ">":
                self._program.upper[j] = limit

    def _plain_bound(self) -> None:
        *before, name, relation, limit = self._next.text.split()
        program, j = self._program, self._program.column(name)
        (program.upper if relation == "<=" else program.lower)[j] = as_limit(float(limit))
        if before:
            program.lower[j] = as_limit(float(before[0]))
        self._take()

    def _general(self) -> None:
        self._program.integers.add(j := self._column())
        if self._heading.text.lower().startswith("int"):
            self._integers[j] = self.line

    def _ordered_set(self) -> None:
        """Read `name: S1 :: x:1 y:2`. The name is optional."""
        program, label = self._program, self._accept("label")
        name = label.text if label else self._set_name or f"sos{len(program.ordered_sets) + 1}"
        order, weights, self._set_name = self._expect("order", "S1 :: or S2 ::"), [], ""
        while member := self._accept("label"):
            if self._next.kind == "order":
                self._set_name = member.text
                break
            weight = float(self._expect("number", "a weight").text)
            weights.append((program.column(member.text), weight))
        with at_line(order.line):
            program.add_ordered_set(name, int(order.text[1]), weights)
