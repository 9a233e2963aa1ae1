"""All that is done in one box: narrow it, solve its LP, add tangents, and narrow it again."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf, nan
from typing import Any

import numpy as np
from flint import fmpq

from duality.judge.proof.rationals import nearest
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.search.tree.float_form import Box, FloatForm
from duality.search.tree.float_functions import MARGIN, down, up
from duality.search.tree.propagation import EmptyBox, apply, implied, propagate, worthwhile
from duality.search.tree.relaxation import Answer, Lp, Places, Relaxation
from duality.search.tree.safe_bounds import SafeBound

#: So many more LPs may be solved in a box, if narrowing it has cut off the last one's point.
_MORE = 3
#: Another round of tangents must close this share of the gap.
_PROGRESS = 0.1


@dataclass(eq=False)
class Node:
    """A box of the tree. `bound` is on the objective without its constant, and `safe` shows it."""

    box: Box
    places: Places
    depth: int = 0
    bound: float = -inf
    safe: SafeBound | None = None
    x: Array | None = None
    basis: Any = None
    children: list["Node"] = field(default_factory=list)


class BoxSolver:
    """Works on one node at a time. `level` is the value that a bound must reach to close a box."""

    def __init__(self, form: FloatForm, deadline: Deadline) -> None:
        self.form, self._deadline, self.level, self.solves = form, deadline, inf, 0
        hypots = [k for k in form.args if form.program.columns[k].kind == "hypot"]
        angles = tuple(math.pi / 4 * each for each in (1, 3, 5, 7, 0, 2, 4, 6))
        self.first_places: dict[int, tuple[float, ...]] = dict.fromkeys(
            form.curves, (nan, 0.5, -1.0, 1.0, 0.0)
        )
        self.first_places |= dict.fromkeys(hypots, (0.0, *angles))
        self.relaxation = Relaxation(form, self.first_places)
        #: The columns' values at the best point known.
        self.best: Array | None = None

    def work(self, node: Node, waiting: Iterable[int], rounds: int = 3) -> None:
        """Bound the node. If its box is empty, the bound is inf."""
        try:
            propagate(self.form, node.box, waiting)
            self._with_best_tangents(node)
            for done in range(rounds + _MORE):
                before = node.bound
                if not self._solve(node) or node.bound >= self.level or done == rounds + _MORE - 1:
                    return
                changed = self._by_reduced_costs(node)
                is_cut = self._add_tangents(node)
                gap = min(self.level - node.bound, 1 + abs(node.bound))
                propagate(self.form, node.box, (i for j in changed for i in self.form.uses[j]))
                is_slow = done + 1 >= rounds or node.bound - before < _PROGRESS * gap * (done > 0)
                if (is_slow or not is_cut) and self._holds_its_point(node):
                    return
        except EmptyBox:
            node.bound, node.safe, node.x = inf, None, None

    def _holds_its_point(self, node: Node) -> bool:
        """Return whether the LP's point is still in the box, and so can guide a split."""
        assert node.x is not None
        low, high = np.array(node.box.low), np.array(node.box.high)
        room = np.where(self.form.is_whole, 1e-6, (high - low) / 10 + 1e-6 * np.abs(node.x) + 1e-9)
        return bool(np.all((low - room <= node.x) & (node.x <= high + room)))

    def _solve(self, node: Node) -> bool:
        """Solve the node's LP, and keep its bound if it is best. Returns whether it solved."""
        form, relaxation = self.form, self.relaxation
        relaxation.load(lp := relaxation.lp(node.box, node.places), node.basis)
        answer = self._answer(node, lp, form.cost)
        y = answer.y if answer.x is not None else 0 * answer.y
        safe = SafeBound(relaxation, lp, y, form.program.objective, form.cost)
        node.x, node.basis = answer.x, None if answer.x is None else relaxation.basis()
        if node.safe is None or safe.value >= node.safe.value:
            node.safe, node.bound = safe, safe.value
        self._last = safe
        return answer.x is not None

    def _answer(self, node: Node, lp: Lp, cost: Array) -> Answer:
        """Minimize on the loaded LP. Raises EmptyBox if a ray shows that it has no point."""
        self.solves += 1
        answer = self.relaxation.solve(cost, self._deadline.left + 0.1)
        if answer.x is None and answer.y.any():
            for y in answer.y, -answer.y:
                if (ray := SafeBound(self.relaxation, lp, y, {}, 0 * cost)).value > 0:
                    node.box.steps.append(["infeasible", ray.witness])
                    raise EmptyBox
        return answer

    def _by_reduced_costs(self, node: Node) -> list[int]:
        """Narrow the columns that cannot move far before the objective passes the cutoff."""
        safe, cutoff = self._last, self.form.limits[0][1]
        if not -inf < safe.value < cutoff < inf:
            return []
        slack = cutoff - safe.value + MARGIN * (abs(cutoff) + abs(safe.value))
        moving = np.flatnonzero(safe.residual)
        entries = zip(moving.tolist(), (-safe.residual[moving]).tolist(), strict=True)
        if not (limits := implied(self.form, node.box, entries, slack)):
            return []
        rows, cuts = safe.witness
        return [j for j, _, _ in apply(node.box, "rows", [[*rows, [0, -1.0]], cuts], limits)]

    def _place(self, k: int, z: Array) -> float:
        args = self.form.args[k]
        return float(z[args[0]]) if len(args) == 1 else math.atan2(z[args[1]], z[args[0]])

    def _with_best_tangents(self, node: Node) -> None:
        """Give each curve a tangent at the best point, or mid-box if that is outside."""
        places, box = {}, node.box
        for k, own in node.places.items():
            at, j = own[0] if self.best is None else self._place(k, self.best), self.form.args[k][0]
            if k in self.form.curves and not box.low[j] <= at <= box.high[j]:
                at = middle(box.low[j], box.high[j])
            places[k] = (at, *own[1:])
        node.places = places

    def _add_tangents(self, node: Node) -> bool:
        """Put a tangent wherever one would cut off the LP's point. Returns whether any would."""
        assert node.x is not None
        places, z, box, is_cut = dict(node.places), node.x, node.box, False
        for k, own in node.places.items():
            miss, j = self.miss(k, z), self.form.args[k][0]
            if not abs(miss) > 1e-9 * abs(z[k]) + 1e-12:
                continue
            at, low, high = self._place(k, z), box.low[j], box.high[j]
            m, M = self.form.curves[k].curvature(low, high) if k in self.form.curves else (0, inf)
            if (m >= 0 and miss < 0) or (M <= 0 and miss > 0):
                spare = range(1, len(own))
                if k in self.form.curves:
                    at = at if low < at < high else at + (middle(low, high) - at) / 20
                    slot = max(spare, key=lambda s: (not low < own[s] < high, abs(own[s] - at)))
                else:
                    slot = min(spare[4:], key=lambda s: math.cos(own[s] - at))
                places[k], is_cut = (*own[:slot], at, *own[slot + 1 :]), True
        node.places = places
        return is_cut

    def miss(self, k: int, z: Array) -> float:
        """Return column k's value less its definition's; inf where that is undefined."""
        args = [float(z[j]) for j in self.form.args[k]]
        try:
            if k in self.form.curves:
                return float(z[k]) - self.form.curves[k].value(args[0])
        except (ArithmeticError, ValueError):
            return inf
        is_product = self.form.program.columns[k].kind == "product"
        return float(z[k]) - (args[0] * args[1] if is_product else math.hypot(*args))

    def tighten(self, node: Node, columns: Iterable[int]) -> float:
        """Minimize and maximize each column over the LP, and narrow the box to the results.

        Returns the mean share of their widths that the columns lost.
        """
        form, box, relaxation = self.form, node.box, self.relaxation
        wanted = [(j, sign) for j in columns if box.low[j] < box.high[j] for sign in (1, -1)]
        relaxation.load(lp := relaxation.lp(box, node.places), node.basis, with_cutoff=True)
        seen, changed = np.array([np.full(form.size, inf)] * 2), []
        with np.errstate(invalid="ignore"):
            near = np.array([lp.low, -lp.high]) + np.nan_to_num(lp.high - lp.low, posinf=0) / 20
        try:
            for j, sign in wanted:
                if node.x is not None:
                    seen = np.minimum(seen, [node.x, -node.x])
                if seen[int(sign < 0), j] <= near[int(sign < 0), j] or self._deadline.has_passed:
                    continue
                cost = sign * np.eye(1, form.size, j)[0]
                if (answer := self._answer(node, lp, cost)).x is None:
                    continue
                seen = np.minimum(seen, [answer.x, -answer.x])
                safe = SafeBound(relaxation, lp, answer.y, {j: fmpq(sign)}, cost)
                if limits := self._limit(box, j, sign, safe):
                    apply(box, "rows", safe.witness, limits)
                    changed.append(j)
            propagate(form, box, (i for j in changed for i in form.uses[j]))
        except EmptyBox:
            node.bound, node.safe, node.x = inf, None, None
            return 0.0
        before = (lp.high - lp.low).tolist()
        kept = ((box.high[j] - box.low[j], before[j]) for j, _ in wanted)
        return sum(1 - new / old for new, old in kept if new < old) / max(len(wanted), 1)

    def _limit(self, box: Box, j: int, sign: int, safe: SafeBound) -> list[Any]:
        """The checker divides by the sum's own coefficient of z_j, which must be near ±1."""
        if not abs(safe.residual[j]) < 1e-6 or safe.value == -inf:
            return []
        side, value = (">=", down(safe.value)) if sign > 0 else ("<=", up(-safe.value))
        return worthwhile(self.form, box, j, side, value)

    def set_cutoff(self, limit: fmpq | float, level: float) -> None:
        """From now on, consider only points whose objective is at most the limit."""
        self.form.limits[0] = -inf, limit if isinstance(limit, float) else nearest(limit)
        self.level = level


def middle(low: float, high: float) -> float:
    """Return a place well inside a span, which may be infinite."""
    if high - low < inf:
        return (low + high) / 2
    if low < 0 < high:
        return 0.0
    return 4 * low + 1 if high == inf else 4 * high - 1
