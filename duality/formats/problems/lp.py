"""CPLEX LP files, in the dialects of CPLEX, Gurobi, HiGHS, SCIP, PuLP, Pyomo and linopy.

    Maximize    cost: 3 a + 5 b + [ 2 a * b - b ^ 2 ] / 2 + 7
    Subject To  wood: 3 a + 2 b <= 18
    Bounds      -inf <= a <= 4
    Generals    b
    End

Each kind of statement has a method that consumes its tokens.
"""

import math
import warnings
from collections.abc import Callable, Iterator

from duality.formats.problems.lp_tokens import Token, section_of, tokens
from duality.formats.problems.named_program import NamedProgram, Row, as_limit
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

_INFINITY = ("inf", "infinity")
_MIRROR = {"<": ">", ">": "<", "=": "="}


def parse_lp(path: PathLike, text: str) -> NamedProgram:
    """Parse the program in an LP file."""
    return _Reader(path, text).read()


class _Reader:
    def __init__(self, path: PathLike, text: str) -> None:
        self._path, self._program = path, NamedProgram()
        self._binaries: set[int] = set()
        self._row_names: set[str] = set()
        self._tokens = tokens(text, self._program.columns)
        self._last, self._next = Token("nothing", "", 1), next(self._tokens)

    def read(self) -> NamedProgram:
        program, heading = self._program, self._take()
        if (sense := self._section(heading)) not in ("minimize", "maximize"):
            raise self._error("an LP file in CPLEX's format starts with Minimize or Maximize")
        program.maximize = sense == "maximize"
        self._accept("label")
        program.constant = self._terms(program.objective)
        statements: dict[str, Callable[[], object]] = {
            "rows": self._row,
            "bounds": self._bound,
            "generals": lambda: program.integers.add(self._column()),
            "binaries": lambda: self._binaries.add(self._column()),
        }
        while True:
            heading = self._expect("heading", "a sign or a section such as Subject To")
            if (section := self._section(heading)) == "end":
                return self._finish()
            while self._next.kind != "heading":
                if section not in statements:
                    raise self._error(f"the section {shown(heading.text)} is not supported")
                statements[section]()

    def _section(self, token: Token) -> str | None:
        if (section := section_of(token)) == "unsupported":
            raise self._error(f"the section {shown(token.text)} is not supported")
        return section

    def _finish(self) -> NamedProgram:
        program = self._program
        if not program.columns:
            raise self._error("End comes before any variable")
        for j in self._binaries:
            program.lower[j] = max(program.lower.get(j, 0.0), 0.0)
            program.upper[j] = min(program.upper.get(j, 1.0), 1.0)
        program.integers |= self._binaries
        for name, j in program.columns.items():
            if j not in program.lower and program.upper.get(j, 0.0) < 0:
                message = f"{name} has a negative upper bound, and keeps the lower bound 0"
                warnings.warn(f"{self._path}: {message}", stacklevel=2)
        return program

    # Tokens

    def _take(self) -> Token:
        self._last, self._next = self._next, next(self._tokens)
        return self._last

    def _accept(self, kind: str) -> Token | None:
        return self._take() if self._next.kind == kind else None

    def _expect(self, kind: str, wanted: str) -> Token:
        if (token := self._take()).kind == "nothing":
            raise self._error("the file ends without End, so it is truncated")
        if token.kind != kind:
            raise self._error(f"expected {wanted}, not {shown(token.text)}")
        return token

    def _error(self, message: str) -> InputError:
        return InputError(f"{self._path}, line {self._last.line}: {message}")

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
            raise self._error(f"expected a finite number, not {shown(token.text)}")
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
        if sign is None and self._next.kind in ("number", "name", "["):
            sign = 1.0
        while sign is not None:
            yield sign
            sign = self._sign()

    def _terms(self, row: Row) -> float:
        """Add a sum of terms to the row. Returns the sum of those that are constant."""
        constant = 0.0
        for sign in self._signs():
            if self._accept("["):
                self._quadratic_terms(row, sign)
            elif self._is_at_infinity():
                constant += sign * float(self._take().text)
                if self._next.kind != "relation":
                    raise self._error("a term is infinite")
            elif (number := self._coefficient()) is not None and self._next.kind != "name":
                constant += sign * number
            elif self._next.text.lower() in ("nan", *_INFINITY):
                raise self._error(f"expected a finite term, not {self._take().text}")
            else:
                row.add(sign * (1.0 if number is None else number), self._column())
        return constant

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
            raise self._error(f"{what} must be 2, not {shown(self._last.text)}")

    # Statements

    def _relation(self) -> str:
        """Read the relation that comes next: <, > or =."""
        return self._expect("relation", "a sign, <=, >= or =").text.strip("=") or "="

    def _row(self) -> None:
        """Read `terms <= number`, `number <= terms` or `number <= terms <= number`; or >= or =."""
        row = Row(self._row_name())
        constant, relation = self._terms(row), self._relation()
        limits = []
        if not row.linear and not row.quadratic:
            before, constant = constant, self._terms(row)
            limits.append((_MIRROR[relation], as_limit(before)))
        if not limits or self._next.kind == "relation":
            limits.append((self._relation() if limits else relation, self._limit()))
        if self._accept("->"):
            raise self._error("an indicator constraint is not convex, so not supported")
        if self._next.line == self._last.line and self._next.kind not in ("label", "nothing"):
            raise self._error(f"a right side is one number, and {shown(self._next.text)} follows")
        for relation, limit in limits:
            row.low = row.low if relation == "<" else max(row.low, limit - constant)
            row.high = row.high if relation == ">" else min(row.high, limit - constant)
        self._program.rows.append(row)

    def _row_name(self) -> str:
        """Read a row's name. A row with no name, or a duplicate one, is named by its number."""
        label, place = self._accept("label"), f"row {len(self._program.rows) + 1}"
        if label is None:
            return place
        is_taken = label.text in self._row_names
        self._row_names.add(label.text)
        return f"{place} ({label.text})" if is_taken else label.text

    def _bound(self) -> None:
        """Read `x free`, or x with a limit before it, after it, or both."""
        if bound := self._accept("ambiguous"):
            raise self._error(
                f"in {shown(bound.text)}, either number could be a column's name; "
                "have HiGHS write MPS"
            )
        limits = []
        if self._next.kind != "name" or self._is_at_infinity():
            before = self._limit()
            limits.append((_MIRROR[self._relation()], before))
        j = self._column()
        if self._next.text.lower() == "free" and self._next.line == self._last.line:
            self._take()
            limits += [(">", -math.inf), ("<", math.inf)]
        elif not limits or self._next.kind == "relation":
            limits.append((self._relation(), self._limit()))
        for relation, limit in limits:
            if relation != "<":
                self._program.lower[j] = limit
            if relation != ">":
                self._program.upper[j] = limit
