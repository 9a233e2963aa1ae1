"""Write the proof for an integer linear problem as VIPR 1.1 (Cheung, Gleixner and Steffy, 2017).

The tree's steps are replayed. Each becomes a sum of earlier lines (`lin`), which may be rounded
(`rnd`). A split is two assumptions (`asm`), which are dropped once both parts are done (`uns`).
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import Any, NamedTuple

from flint import fmpq

from duality.judge.proof.checker import ZERO, Vector, combination, read_vector
from duality.judge.proof.rationals import exact
from duality.judge.proof.tree.intervals import ONE
from duality.judge.proof.tree.program import VARIABLES, Factorable, number
from duality.judge.proof.tree_bounds import CheckedTree
from duality.runtime.errors import UnsupportedError


@dataclass(eq=False)
class _Line:
    """A constraint, with the rule that gives it from the lines that it `uses`. `a` None is OBJ."""

    a: Vector | None
    sense: str
    b: fmpq
    rule: str = ""
    uses: dict["_Line", fmpq] = field(default_factory=dict)
    parts: tuple["_Line", ...] = ()


class _Fact(NamedTuple):
    """An inequality … >= b, which is `weight` times a line."""

    line: _Line
    weight: fmpq
    b: fmpq


#: By column j and sign s, the best fact that is known of s · z_j.
_Box = dict[tuple[int, int], _Fact]


def to_vipr(tree: CheckedTree) -> str:
    """Return the file. It minimizes, so a maximized objective is negated."""
    p, (lower, upper, *_) = tree.program.minimizing(), tree.minimized
    if any(column.kind not in VARIABLES for column in p.columns):
        raise UnsupportedError("VIPR holds only linear problems; save this proof as .json")
    if upper == -inf:
        raise UnsupportedError("VIPR cannot say that a problem is unbounded; save it as .json")
    replay, n = _Replay(p, exact(lower) if isinstance(lower, Fraction) else None), len(p.columns)
    derived = [] if lower == -inf else replay.run(tree.witnesses["tree"])
    given, unit = replay.given, [n] * bool(p.constant)
    places = {line: k for k, line in enumerate([*given, *derived])}
    integers = [j for j in range(n) if p.is_whole[j]] + unit
    point = tree.witnesses["point"]
    solution = point and read_vector(point["values"], n) | dict.fromkeys(unit, ONE)
    ends = (str(end if abs(end) == inf else exact(end)) for end in (lower, upper))
    lines = [
        *["% The objective is negated, since the problem maximizes it."] * (p is not tree.program),
        f"VER 1.1\nVAR {n + len(unit)}",
        " ".join([*(f"x{j}" for j in range(n)), *["one"] * len(unit)]),
        f"INT {len(integers)}\n{' '.join(map(str, integers))}",
        f"OBJ min\n{_sparse((p.objective | dict.fromkeys(unit, p.constant)).items())}",
        f"CON {len(given)} 0",
        *(_text(line, places) for line in given),
        "RTP infeas" if lower == inf else f"RTP range {' '.join(ends)}",
        "SOL 0" if point is None else f"SOL 1\nbest {_sparse(solution.items())}",
        f"DER {len(derived)}",
        *(_text(line, places) for line in derived),
    ]
    return "\n".join(lines) + "\n"


def _sparse(pairs: Iterable[tuple[int, fmpq]]) -> str:
    words = [f"{j} {value}" for j, value in pairs if value]
    return " ".join([str(len(words)), *words])


def _text(line: _Line, places: dict[_Line, int]) -> str:
    left = "OBJ" if line.a is None else _sparse(line.a.items())
    stated, reason = f"c{places[line]} {line.sense} {line.b} {left}", ""
    if line.rule in ("lin", "rnd"):
        reason = _sparse((places[each], weight) for each, weight in line.uses.items())
    elif line.rule == "uns":
        reason = " ".join(str(places[each]) for each in line.parts)
    return f"{stated} {{ {line.rule} {reason} }} -1" if line.rule else stated


class _Replay:
    """Derives objective >= `floor`; or, with no floor, a contradiction."""

    def __init__(self, p: Factorable, floor: fmpq | None) -> None:
        self._p, self._floor, self._lines = p, floor, list[_Line]()
        self.given = [_Line(a, "E" if kind == "=" else "L", b) for a, kind, b in p.rows + p.domain]
        self._rows = [p.objective, *(a for a, _, _ in p.rows + p.domain)]
        #: By row i and sign s, the fact on s · row. Row 0 is the objective.
        self._sides: dict[tuple[int, int], _Fact] = {}
        for i, line in enumerate(self.given, 1):
            for sign in (1, -1) if line.sense == "E" else (-1,):
                a, fact = (
                    combination([(sign, self._rows[i])]),
                    _Fact(line, sign * ONE, sign * line.b),
                )
                self._sides[i, sign] = self._on_grid(a, fact)
        # The objective's constant is the cost of a variable that is fixed at 1.
        self._unit = _Line({len(p.columns): ONE}, "E", ONE)
        self.given += [self._unit] * bool(p.constant)

    def _add(self, line: _Line) -> _Line:
        self._lines.append(line)
        return line

    def _sum(self, a: Vector | None, terms: Iterable[tuple[fmpq, _Fact]]) -> _Fact:
        """Derive a·z >= b, as a sum of facts with positive weights."""
        uses, b = defaultdict[_Line, fmpq](fmpq), ZERO
        for weight, fact in terms:
            uses[fact.line] += weight * fact.weight
            b += weight * fact.b
        return _Fact(self._add(_Line(a, "G", b, "lin", uses)), ONE, b)

    def _on_grid(self, a: Vector, fact: _Fact) -> _Fact:
        """Round the right side of a·z >= b up, if a·z takes only multiples of some step."""
        if not (step := self._p.grid(a)) or (fact.b / step).q == 1:
            return fact
        if fact.line.sense == "E":
            fact = self._sum(a, [(ONE, fact)])
        whole, b = combination([(1 / step, a)]), (fact.b / step).ceil() * ONE
        line = self._add(_Line(whole, "G", b, "rnd", {fact.line: fact.weight / step}))
        return _Fact(line, step, b * step)

    def _split(self, a: Vector, end: fmpq) -> tuple[_Fact, _Fact]:
        """Assume a·z <= end, and a·z >= end + 1."""
        below, above = _Line(a, "L", end, "asm"), _Line(a, "G", end + 1, "asm")
        return _Fact(self._add(below), -ONE, -end), _Fact(self._add(above), ONE, end + 1)

    def _join(self, *parts: _Line) -> _Line:
        a, b = (Vector(), ONE) if self._floor is None else (None, self._floor)
        return self._add(_Line(a, "G", b, "uns", parts=parts))

    def _finish(self, fact: _Fact) -> _Line:
        """From a bound on the objective without its constant, derive the one with it."""
        constant = _Fact(self._unit, self._p.constant, self._p.constant)
        return self._sum(None, [(ONE, fact), *[(ONE, constant)] * bool(constant.b)]).line

    def run(self, tree: dict[str, Any]) -> list[_Line]:
        """Return the lines that the conclusion needs, in order."""
        p, step, cutoff = self._p, self._p.grid(self._p.objective), tree["cutoff"]
        if cutoff is not None and step:
            end = ((number(cutoff) - p.constant) / step).ceil() - ONE
            below, above = self._split(combination([(1 / step, p.objective)]), end)
            self._sides[0, -1], rest = (
                _Fact(f.line, f.weight * step, f.b * step) for f in (below, above)
            )
            last = self._join(self._tree(tree["steps"]), below.line, self._finish(rest), above.line)
        else:
            if cutoff is not None:
                best = _Fact(
                    self._add(_Line(None, "L", number(cutoff), "sol")), -ONE, -number(cutoff)
                )
                terms = [
                    (ONE, best),
                    *[(ONE, _Fact(self._unit, *[p.constant] * 2))] * bool(p.constant),
                ]
                self._sides[0, -1] = self._sum(combination([(-1, p.objective)]), terms)
            last = self._tree(tree["steps"])
        if self._floor is not None:
            last = self._add(_Line(None, "G", self._floor, "lin", {last: ONE}))
        needed = {last}
        for line in reversed(self._lines):
            needed.update((*line.uses, *line.parts) if line in needed else ())
        return [line for line in self._lines if line in needed]

    def _first_box(self) -> _Box:
        box: _Box = {}
        for (i, sign), (line, weight, b) in self._sides.items():
            if i and len(self._rows[i]) == 1:
                ((j, entry),) = self._rows[i].items()
                _narrow(
                    box, j, sign * _sign(entry), _Fact(line, weight / abs(entry), b / abs(entry))
                )
        return box

    def _tree(self, steps: Sequence[Any]) -> _Line:
        """Return the conclusion at the root. `pending` has the open splits."""
        box, pending = self._first_box(), list[tuple[_Box, _Line, _Line, list[_Line]]]()
        for kind, *rest in steps:
            if kind == "rows":
                self._apply(box, *rest)
            elif kind == "split":
                j, other = rest[0], box.copy()
                below, above = self._split({j: ONE}, number(rest[1]).floor() * ONE)
                _narrow(box, j, -1, below)
                _narrow(other, j, 1, above)
                pending.append((other, below.line, above.line, []))
            else:
                done = self._leaf(box, kind, rest[0])
                while pending and pending[-1][3]:
                    _, first, second, (earlier,) = pending.pop()
                    done = self._join(earlier, first, done, second)
                if pending:
                    pending[-1][3].append(done)
                    box = pending[-1][0]
        return done

    def _combined(self, y: Any) -> tuple[Vector, list[tuple[fmpq, _Fact]]]:
        weights = [(i, weight) for i, text in y[0] if (weight := number(text))]
        total = combination((weight, self._rows[i]) for i, weight in weights)
        return total, [(abs(weight), self._sides[i, _sign(weight)]) for i, weight in weights]

    def _leaf(self, box: _Box, kind: str, witness: Any) -> _Line:
        if kind == "empty":
            return self._sum({}, [(ONE, box[witness, 1]), (ONE, box[witness, -1])]).line
        (total, terms), c = self._combined(witness), self._p.objective
        if kind == "infeasible":
            return self._sum({}, [*terms, *_cancelling(box, total)]).line
        terms += _cancelling(box, combination([(1, total), (-1, c)]))
        assert self._floor is not None
        if not self._p.constant and sum((w * fact.b for w, fact in terms), ZERO) >= self._floor:
            return self._sum(None, terms).line
        return self._finish(self._on_grid(c, self._sum(c, terms)))

    def _apply(self, box: _Box, y: Any, limits: list[Any]) -> None:
        """First cancel the columns that have no new limit, which all the limits then share."""
        total, terms = self._combined(y)
        kept = {j: total[j] for j, _, _ in limits}
        if len(limits) > 1:
            others = {j: r for j, r in total.items() if j not in kept}
            total, terms = kept, [(ONE, self._sum(kept, [*terms, *_cancelling(box, others)]))]
        found = {}
        for j, r in kept.items():
            every = [*terms, *_cancelling(box, {k: v for k, v in total.items() if k != j})]
            a = {j: _sign(r) * ONE}
            found[j] = self._on_grid(a, self._sum(a, ((w / abs(r), fact) for w, fact in every)))
        for j, side, value in limits:
            # The limit as it was stated is weaker, but has fewer digits.
            fact, stated = found[j], number(value) * (1 if side == ">=" else -1)
            fact.line.b = stated if fact.line.rule == "lin" else fact.line.b
            _narrow(box, j, _sign(kept[j]), fact._replace(b=fact.line.b))


def _sign(value: fmpq) -> int:
    return 1 if value > 0 else -1


def _cancelling(box: _Box, total: Vector) -> Iterator[tuple[fmpq, _Fact]]:
    """Yield the bounds whose sum has the left side −total·z."""
    return ((abs(r), box[j, -_sign(r)]) for j, r in total.items())


def _narrow(box: _Box, j: int, sign: int, fact: _Fact) -> None:
    if (j, sign) not in box or fact.b > box[j, sign].b:
        box[j, sign] = fact
