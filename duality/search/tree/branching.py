"""Where to split a box: at a fractional integer, or at an argument of a column that is missed."""

import math
from collections import defaultdict
from math import inf
from typing import NamedTuple

import numpy as np

from duality.search.tree.boxes import BoxSolver, Node, middle

#: An integer is fractional if it is this far from a whole number.
_FRACTIONAL = 1e-9
#: A column with no bound is split no further out than this.
FARTHEST = 1e12


class Split(NamedTuple):
    """`moves` is how much of the LP's point each child is expected to cut off."""

    column: int
    at: float
    moves: tuple[float, float]


class Brancher:
    """Ranks splits by pseudo-costs: each column's past gains in the bound, for a unit of move."""

    def __init__(self, solver: BoxSolver) -> None:
        self._solver, self._form = solver, solver.form
        self._integers = np.array(solver.form.integers, int)
        self._gains, self._counts = np.zeros((2, 2, solver.form.size))
        #: Each column's width at the root.
        self.widths = np.full(solver.form.size, inf)

    def learn(self, split: Split, parent: Node, children: list[Node]) -> float:
        """Record what a split gained, and return its score."""
        room = self._solver.level - parent.bound
        gains = [max(min(child.bound - parent.bound, room), 0.0) for child in children]
        for side, (gain, move) in enumerate(zip(gains, split.moves, strict=True)):
            if gain < inf and move > 0:
                self._gains[side, split.column] += gain / max(move, 1e-3)
                self._counts[side, split.column] += 1
        floor = 1e-6 * (room if room < inf else 1.0)
        return math.prod(min(gain, 1e100) + floor if gain >= 0 else 0.0 for gain in gains)

    def is_known(self, split: Split) -> bool:
        return bool(self._counts[:, split.column].max() >= 1) or not any(split.moves)

    def splits(self, node: Node) -> list[Split]:
        """Return the splits that cut off the LP's point, best first. None do if it is feasible."""
        if node.x is None or node.bound == -inf:
            return self.widest(node)
        return self._fractional(node) or self._spatial(node)

    def _fractional(self, node: Node) -> list[Split]:
        assert node.x is not None
        x = node.x[self._integers]
        moves = np.array([x - np.floor(x), np.ceil(x) - x])
        is_open = moves.min(axis=0) > _FRACTIONAL
        if not is_open.any():
            return []
        columns, x, moves = self._integers[is_open], x[is_open], moves[:, is_open]
        counts, mean = self._counts[:, columns], self._gains.sum() / max(self._counts.sum(), 1) or 1
        costs = np.where(counts, self._gains[:, columns] / np.maximum(counts, 1), mean)
        order = np.argsort(-np.prod(costs * moves + 1e-6 * mean, axis=0), kind="stable")[:8]
        found = (Split(int(columns[k]), math.floor(x[k]), tuple(moves[:, k])) for k in order)
        return [s for s in found if node.box.low[s.column] <= s.at < node.box.high[s.column]]

    def _spatial(self, node: Node) -> list[Split]:
        """Blame each miss on its arguments, by its effect on the bound and by their widths."""
        assert node.x is not None
        assert node.safe is not None
        z, box, blame = node.x, node.box, defaultdict[int, float](float)
        pull, gap = node.safe.pull + np.abs(node.safe.residual), self._solver.level - node.bound
        gap = gap if gap < inf else 1 + abs(node.bound)
        for k, args in self._form.args.items():
            miss = min(abs(self._solver.miss(k, z)), 1e30)
            if miss > 1e-11 * abs(z[k]) + 1e-14:
                share = min(miss / (box.high[k] - box.low[k] + 1e-9), 1.0) + 1e-9
                shares = [self._share(node, j) for j in args]
                for j, own in zip(args, shares, strict=True):
                    if own > 0:
                        blame[j] += (miss * pull[k] / gap + 0.01 * share * own) * own / max(shares)
        best = sorted(blame, key=blame.__getitem__, reverse=True)[:3]
        return [self._split(node, j, float(z[j])) for j in best]

    def _share(self, node: Node, j: int) -> float:
        """Return how much of its width a column has left; 0 if it cannot be split."""
        low, high = node.box.low[j], node.box.high[j]
        if high - low == inf:
            return 2.0 * (max(low, -high) < FARTHEST)
        if high - low <= 1e-9 * max(-low, high) + 1e-14:
            return 0.0
        return (high - low) / (self.widths[j] if self.widths[j] < inf else max(-low, high, 1.0))

    def _split(self, node: Node, j: int, x: float) -> Split:
        low, high = node.box.low[j], node.box.high[j]
        at = middle(low, high)
        if high - low < inf:
            at = min(max(0.75 * x + 0.25 * at, low + (high - low) / 5), high - (high - low) / 5)
            if high - low > 1e4 * max(abs(x), 1.0):
                at = min(max(at, x - 100 * max(abs(x), 1.0)), x + 100 * max(abs(x), 1.0))
            if low < 0 < high and self._bends_at_zero(j):
                at = 0.0
        at = float(min(math.floor(at), high - 1)) if self._form.is_whole[j] else at
        return Split(j, at, (0.0, 0.0))

    def _bends_at_zero(self, j: int) -> bool:
        """Return whether some curve of this column has a kink, a pole or an inflection at 0."""
        columns = (self._form.program.columns[~i] for i in self._form.uses[j] if i < 0 and ~i != j)
        return any(
            kind == "abs" or (kind == "power" and (numbers[0] < 0 or numbers[0].p % 2))
            for kind, _, numbers in columns
        )

    def widest(self, node: Node) -> list[Split]:
        """Return a split for when the LP gives no advice. Unbounded variables come first."""
        box, form = node.box, self._form
        columns = {j for args in form.args.values() for j in args}.union(form.integers)
        # Of several with no bound, the one nearest the origin goes first, so that they take turns.
        ranks = {
            j: (share, j in form.variables, -max(box.low[j], -box.high[j], 0.0))
            for j in sorted(columns)
            if (share := self._share(node, j)) > 0
        }
        if not ranks:
            return []
        j = max(ranks, key=ranks.__getitem__)
        return [self._split(node, j, middle(box.low[j], box.high[j]))]
