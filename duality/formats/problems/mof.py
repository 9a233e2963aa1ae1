"""MathOptFormat, the JSON that JuMP writes. Each constraint says that a function lies in a set.

JSON keeps no line numbers, so an error names the constraint.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from duality.formats.problems.cone_constraints import checked_cone
from duality.formats.problems.named_program import Affine, NamedProgram, ProgramError, Row, as_limit
from duality.formats.text import PathLike, read_json
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

#: The keys of each scalar set's lower and upper limit.
_INTERVALS = {
    "LessThan": (None, "upper"),
    "GreaterThan": ("lower", None),
    "EqualTo": ("value", "value"),
    "Parameter": ("value", "value"),
    "Interval": ("lower", "upper"),
}
_ORTHANTS = {
    "Reals": (-math.inf, math.inf),
    "Zeros": (0.0, 0.0),
    "Nonnegatives": (0.0, math.inf),
    "Nonpositives": (-math.inf, 0.0),
}
_CONES = {
    "SecondOrderCone": "second-order",
    "RotatedSecondOrderCone": "rotated",
    "ExponentialCone": "exponential",
    "DualExponentialCone": "dual exponential",
    "PowerCone": "power",
    "DualPowerCone": "dual power",
    "PositiveSemidefiniteConeTriangle": "semidefinite",
    "PositiveSemidefiniteConeSquare": "semidefinite",
    "GeometricMeanCone": "geometric mean",
    "RelativeEntropyCone": "relative entropy",
    **dict.fromkeys(("NormOneCone", "NormInfinityCone", "NormCone"), "norm"),
}
_SEMIS = ("Semicontinuous", "Semiinteger")
#: A scalar function: its terms, and its constant.
_Function = tuple[Row, float]


def read_mof(path: PathLike) -> NamedProgram:
    """Read the program in a MathOptFormat file, of version 0.4 or later."""
    data, reader = read_json(path), _Reader()
    with _at(path, "the file"):
        if not isinstance(data, dict) or not {"version", "variables", "constraints"} <= set(data):
            raise ProgramError(
                "this is not MathOptFormat, which has a version, variables and constraints"
            )
        if data["version"]["major"] > 1:
            raise ProgramError(
                f"version {data['version']['major']} of MathOptFormat is not supported"
            )
        reader.variables(data["variables"])
        constraints = list(enumerate(data["constraints"], start=1))
    with _at(path, "the objective"):
        reader.objective(data["objective"])
    # A semi-continuous range and an indicator depend on what the others say of their columns.
    for stage in range(3):
        for place, each in constraints:
            with _at(path, f"constraint {place}"):
                kind = _type(each["set"])
                if stage == (1 if kind in _SEMIS else 2 if kind.startswith("Indicator") else 0):
                    reader.constraint(each, str(each.get("name") or f"constraint {place}"))
    return reader.program


@contextmanager
def _at(path: PathLike, place: str) -> Iterator[None]:
    try:
        yield
    except ProgramError as error:
        raise InputError(f"{path}, in {place}: {error}") from None
    except KeyError as error:
        raise InputError(f"{path}, in {place}: the key {shown(error.args[0])} is missing") from None
    except (TypeError, AttributeError, ValueError, OverflowError):
        raise InputError(f"{path}, in {place}: an entry has the wrong type or size") from None


def _type(entry: dict[str, Any]) -> str:
    """Return the type of a function or a set. Before version 0.5, its key was `head`."""
    return str(entry.get("head") or entry["type"])


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise ProgramError(f"expected a finite number, not {shown(value)}")
    return float(value)


def _limit(value: Any, sign: int) -> float:
    """Return a limit. JSON has no infinity, so Julia writes null, or else Infinity regardless."""
    return (
        sign * math.inf if value is None or value == sign * math.inf else as_limit(_number(value))
    )


def _limits(given: dict[str, Any]) -> tuple[float, float]:
    if (kind := _type(given)) not in _INTERVALS:
        raise ProgramError(f"the set {shown(kind)} is not supported here")
    low, high = (None if key is None else given[key] for key in _INTERVALS[kind])
    return _limit(low, -1), _limit(high, 1)


class _Reader:
    def __init__(self) -> None:
        self.program = NamedProgram()
        self._names: set[str] = set()

    def variables(self, entries: list[dict[str, Any]]) -> None:
        for name in (str(each["name"]) for each in entries):
            if name in self.program.columns:
                raise ProgramError(f"two variables are named {shown(name)}")
            self.program.lower[self.program.column(name)] = -math.inf
        if not entries:
            raise ProgramError("there are no variables")

    def objective(self, given: dict[str, Any]) -> None:
        if given["sense"] not in ("min", "max", "feasibility"):
            raise ProgramError(
                f"the sense must be min, max or feasibility, not {shown(given['sense'])}"
            )
        if given["sense"] != "feasibility":
            if _type(given["function"]).startswith("Vector"):
                raise ProgramError("a model with several objectives is not supported")
            ((row, self.program.constant),) = self._functions(given["function"])
            self.program.objective = replace(row, name="the objective")
            self.program.maximize = given["sense"] == "max"

    def constraint(self, given: dict[str, Any], name: str) -> None:
        name = f"{name} ({len(self._names) + 1})" if name in self._names else name
        self._names.add(name)
        functions, where = self._functions(given["function"]), given["set"]
        if _type(given["function"]).endswith("Variable"):
            self._on_variable(_column_of(functions[0]), where)
        elif _type(given["function"]).startswith("Scalar"):
            self.program.rows.append(_row(name, functions[0], _limits(where)))
        else:
            self._on_vector(name, functions, where)

    def _on_variable(self, j: int, where: dict[str, Any]) -> None:
        program, kind = self.program, _type(where)
        if kind == "ZeroOne":
            program.make_binary(j)
        elif kind == "Integer":
            program.integers.add(j)
        elif kind in _SEMIS:
            # The variable's other bounds hold whether it is 0 or not.
            others = program.bounds(j)
            program.narrow(j, _limit(where["lower"], -1), _limit(where["upper"], 1))
            program.make_semicontinuous(j)
            program.narrow(j, *others)
            program.integers |= {j} if kind == "Semiinteger" else set()
        else:
            program.narrow(j, *_limits(where))

    def _on_vector(self, name: str, functions: list[_Function], where: dict[str, Any]) -> None:
        program, kind, size = self.program, _type(where), len(functions)
        if where.get("dimension", size) != size:
            raise ProgramError(f"the function has {size} entries, and the set {where['dimension']}")
        if kind in ("SOS1", "SOS2"):
            members = zip(map(_column_of, functions), map(_number, where["weights"]), strict=True)
            program.add_ordered_set(name, int(kind[3]), list(members))
        elif kind.startswith("Indicator"):
            trigger, function = functions
            value = ("zero", "one").index(where["activate_on"])
            program.add_indicator(
                _column_of(trigger), value, _row(name, function, _limits(where["set"]))
            )
        elif kind in _ORTHANTS or kind == "HyperRectangle":
            for k, function in enumerate(functions):
                limits = _ORTHANTS.get(kind) or (
                    _limit(where["lower"][k], -1),
                    _limit(where["upper"][k], 1),
                )
                program.rows.append(_row(f"{name}[{k + 1}]", function, limits))
        elif kind in _CONES:
            self._add_cone(name, functions, where)
        else:
            raise ProgramError(f"the set {shown(kind)} is not supported")

    def _add_cone(self, name: str, functions: list[_Function], where: dict[str, Any]) -> None:
        kind, exponents = _type(where), []
        if any(row.quadratic for row, _ in functions):
            raise ProgramError(f"a quadratic function in a {kind} is not supported")
        entries = [Affine(row.linear, constant) for row, constant in functions]
        if "Power" in kind:
            exponents = [alpha := _number(where["exponent"]), 1 - alpha]
        elif "Norm" in kind:
            exponents = [
                {"NormOneCone": 1.0, "NormInfinityCone": math.inf}.get(kind) or _number(where["p"])
            ]
        elif "Semidefinite" in kind:
            n = int(where["side_dimension"])
            if len(entries) != (n * n if "Square" in kind else n * (n + 1) // 2):
                raise ProgramError(f"{len(entries)} entries do not make a matrix of order {n}")
            entries = self._symmetric(name, entries, n) if "Square" in kind else entries
        self.program.cones.append(checked_cone(name, _CONES[kind], entries, exponents))

    def _symmetric(self, name: str, entries: list[Affine], n: int) -> list[Affine]:
        """Return a square matrix's lower triangle, and add rows that make it symmetric."""
        pairs = [(i, j) for i in range(n) for j in range(i + 1)]
        for i, j in pairs:
            if (lower := entries[i * n + j]) != (upper := entries[j * n + i]):
                limit = upper.constant - lower.constant
                row = Row(f"{name}[{i + 1},{j + 1}] is symmetric", limit, limit, dict(lower.linear))
                for column, a in upper.linear.items():
                    row.add(-a, column)
                self.program.rows.append(row)
        return [entries[i * n + j] for i, j in pairs]

    def _column(self, name: str) -> int:
        if name not in self.program.columns:
            raise ProgramError(f"the variable {shown(name)} was not declared")
        return self.program.columns[name]

    def _functions(self, given: dict[str, Any]) -> list[_Function]:
        """Return a function's entries. A scalar function has one."""
        kind = _type(given)
        if kind in ("Variable", "SingleVariable", "VectorOfVariables"):
            names = given.get("variables") or [given.get("name") or given["variable"]]
            return [(Row("", linear={self._column(name): 1.0}), 0.0) for name in names]
        if not kind.endswith(("AffineFunction", "QuadraticFunction")):
            raise ProgramError(
                f"a {shown(kind)} is not supported, only affine and quadratic functions"
            )
        is_vector = kind.startswith("Vector")
        constants = given["constants"] if is_vector else [given["constant"]]
        functions = [(Row(""), _number(each)) for each in constants]
        terms = (
            given["terms"]
            if "Affine" in kind
            else [*given["affine_terms"], *given["quadratic_terms"]]
        )
        for term in terms:
            place, own = (term["output_index"], term["scalar_term"]) if is_vector else (1, term)
            if place not in range(1, len(functions) + 1):
                raise ProgramError(f"the output index {place} is not from 1 to {len(functions)}")
            self._add_term(functions[int(place) - 1][0], own)
        return functions

    def _add_term(self, row: Row, term: dict[str, Any]) -> None:
        """Add a linear term, or an entry of Q in ½xᵀQx, which stands for its mirror image too."""
        coefficient = _number(term["coefficient"])
        if "variable" in term:
            row.add(coefficient, self._column(term["variable"]))
            return
        i, j = self._column(term["variable_1"]), self._column(term["variable_2"])
        row.add(coefficient / 2 if i == j else coefficient, i, j)


def _row(name: str, function: _Function, limits: tuple[float, float]) -> Row:
    row, constant = function
    return replace(row, name=name, low=limits[0] - constant, high=limits[1] - constant)


def _column_of(function: _Function) -> int:
    row, constant = function
    if constant or row.quadratic or [*row.linear.values()] != [1]:
        raise ProgramError("this set needs a plain variable")
    return next(iter(row.linear))
