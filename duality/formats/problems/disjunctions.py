"""Write semi-continuous variables, special ordered sets and indicators with binary *switches*.

Each of them is made of rows that must hold unless a switch w is on. If the columns' own bounds keep
aᵀx − b at or below M, such a row is

    aᵀx − Mw <= b.

If they do not, no M would be right. The row is then *conditional*: (1 − w)(aᵀx − b) <= 0.
"""

import math
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from duality.formats.problems.named_program import Indicator, NamedProgram, OrderedSet, Row


@dataclass(eq=False)
class Formulation:
    """The switches and rows that stand for one disjunction.

    Each of `windows` lists columns, and has the switch in the same place of `switches`. The one
    with the largest Σ|x| is on, if that exceeds `threshold`. Later switches are defined by `sums`:
    a switch is a constant plus a multiple of each of some other columns.
    """

    switches: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    conditional: list[Indicator] = field(default_factory=list)
    windows: list[list[int]] = field(default_factory=list)
    threshold: float = -1.0
    sums: dict[int, tuple[float, Mapping[int, float]]] = field(default_factory=dict)

    def set_switches(self, x: MutableMapping[int, float]) -> None:
        """Add the switches to a point, with the values that suit it best."""
        sizes = [sum(abs(x[j]) for j in window) for window in self.windows]
        x.update(dict.fromkeys(self.switches, 0.0))
        if sizes and max(sizes) > self.threshold:
            x[self.switches[sizes.index(max(sizes))]] = 1.0
        for switch, (constant, terms) in self.sums.items():
            x[switch] = constant + sum(a * x[j] for j, a in terms.items())


def with_switches(program: NamedProgram) -> tuple[NamedProgram, list[Formulation]]:
    """Return the program with switches and rows in place of its disjunctions.

    The conditional rows stay, as indicators with the value 0. There is a formulation for each
    semi-continuous column, then for each set, and then for each indicator.
    """
    writer = _Writer(program)
    found = [
        *(writer.semicontinuous(j, near) for j, near in program.semicontinuous.items()),
        *map(writer.ordered_set, program.ordered_sets),
        *map(writer.indicator, program.indicators),
    ]
    rows = [*program.rows, *(row for each in found for row in each.rows)]
    conditional = [row for each in found for row in each.conditional]
    plain = replace(writer.program, semicontinuous={}, ordered_sets=[])
    return replace(plain, rows=rows, indicators=conditional), found


class _Writer:
    def __init__(self, program: NamedProgram) -> None:
        self._names = list(program.columns)
        self.program = replace(
            program,
            columns=dict(program.columns),
            lower=dict(program.lower),
            upper=dict(program.upper),
            integers=set(program.integers),
        )

    def semicontinuous(self, j: int, near: float) -> Formulation:
        """x = 0 unless w is on, and then x is at `near` or beyond it."""
        name, own = self._names[j], Formulation(windows=[[j]], threshold=abs(near) / 2)
        on = self._switch(own, f"{name} is on")
        limits = (0.0, math.inf) if near > 0 else (-math.inf, 0.0)
        own.rows.append(Row(f"the range of {name}", *limits, {j: 1.0, on: -near}))
        self._unless(own, [on], Row(f"{name} is off", 0.0, 0.0, {j: 1.0}))
        return own

    def ordered_set(self, given: OrderedSet) -> Formulation:
        """One window of consecutive members is on, and a member outside it is 0."""
        members, order = given.members, given.order
        own = Formulation(windows=[members[k : k + order] for k in range(len(members) - order + 1)])
        allowed = (" and ".join(self._names[j] for j in window) for window in own.windows)
        switches = [self._switch(own, f"{given.name} allows {names}") for names in allowed]
        own.rows.append(Row(given.name, 1.0, 1.0, dict.fromkeys(switches, 1.0)))
        for k, j in enumerate(members):
            row = Row(f"{self._names[j]} in {given.name}", 0.0, 0.0, {j: 1.0})
            self._unless(own, switches[max(k - order + 1, 0) : k + 1], row)
        return own

    def indicator(self, given: Indicator) -> Formulation:
        """The switch is the user's column or its complement, so the row's limits stay exact."""
        own, switch, row = Formulation(), given.column, given.row
        if given.value == 1:
            switch = self._sum(own, f"{row.name} is off", 1.0, {given.column: -1.0})
        else:
            row = replace(row, linear={j: a for j, a in row.linear.items() if j != switch})
        self._unless(own, [switch], row)
        return own

    def _switch(self, own: Formulation, name: str) -> int:
        while name in self.program.columns:
            name += "'"
        own.switches.append(switch := self.program.column(name))
        self.program.make_binary(switch)
        return switch

    def _sum(self, own: Formulation, name: str, constant: float, terms: dict[int, float]) -> int:
        switch = self._switch(own, name)
        own.sums[switch] = constant, terms
        linear = {switch: 1.0} | {j: -a for j, a in terms.items()}
        own.rows.append(Row(f"the definition of {name}", constant, constant, linear))
        return switch

    def _unless(self, own: Formulation, switches: Sequence[int], row: Row) -> None:
        """Add each limit of the row, to hold unless one of the switches is on."""
        for sign, limit in (1, row.high), (-1, row.low):
            if math.isinf(limit) and sign * limit > 0:
                continue
            side = replace(row, low=-math.inf) if sign > 0 else replace(row, high=math.inf)
            if (big_m := self._greatest_excess(row, sign, limit)) == math.inf:
                if len(switches) > 1:
                    terms = dict.fromkeys(switches, 1.0)
                    switches = [self._sum(own, f"{row.name} is free", 0.0, terms)]
                own.conditional.append(Indicator(switches[0], 0, side))
            elif big_m > 0:
                terms = dict.fromkeys(switches, -sign * big_m)
                own.rows.append(replace(side, linear=row.linear | terms))

    def _greatest_excess(self, row: Row, sign: int, limit: float) -> float:
        """Return the maximum of sign · (aᵀx − limit) within the bounds, rounded up."""
        terms = [(a, self.program.bounds(j)[sign * a > 0]) for j, a in row.linear.items() if a]
        if math.isinf(limit) or any(math.isinf(end) for _, end in terms):
            return math.inf
        exact = sign * (sum(Fraction(a) * Fraction(end) for a, end in terms) - Fraction(limit))
        return float(exact) if float(exact) >= exact else math.nextafter(float(exact), math.inf)
