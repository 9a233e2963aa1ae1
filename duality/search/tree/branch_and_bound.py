"""The search for a tree. It takes the box with the lowest bound, and dives while that pays."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from math import inf
from typing import Any

import numpy as np
from flint import fmpq

from duality.judge.proof.rationals import exact, nearest
from duality.judge.proof.tree.branches import ranged_rows
from duality.judge.proof.tree.program import Factorable
from duality.model.arrays import Array
from duality.model.tolerances import CONSTANT_SHARE
from duality.report.proof import to_json_value
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.progress import report_step
from duality.search.tree.boxes import BoxSolver, Node
from duality.search.tree.branching import FARTHEST, Brancher, Split
from duality.search.tree.exact_lps import exact_bound
from duality.search.tree.float_form import Box, FloatForm, Step, as_number
from duality.search.tree.identities import with_identities
from duality.search.tree.incumbents import Incumbents
from duality.search.tree.local_problem import LocalProblem
from duality.search.tree.propagation import EmptyBox, propagate

#: The search stops when its boxes and steps take about this many bytes.
MAX_BYTES = 2**30
_ROOT_ROUNDS = 12
#: At every so many levels of the tree, LPs narrow the arguments of the nonlinear columns.
_TIGHTENING = 4
#: If no more leaves of a linear problem tie with the best value, they are solved exactly.
_MAX_TIES = 200


@dataclass(frozen=True)
class Goal:
    """When a search ends: once its gap is `tol` × the best value's size, or at a limit.

    That size is at least `unit`. `sense` is −1 if the user maximizes what is negated here.
    """

    deadline: Deadline
    tol: float
    unit: float = 1.0
    offset: float = 0.0
    max_solves: float = inf
    sense: int = 1

    def gap(self, value: float) -> float:
        """Return the gap that will do. The objective's constant, `offset`, does not widen it."""
        size = max(min(abs(value), abs(value - self.offset)), CONSTANT_SHARE * abs(self.offset))
        return self.tol * max(size, self.unit)


class TreeSearch:
    """One search on a minimization. `stop` says why it ended with boxes still open."""

    def __init__(self, p: Factorable, goal: Goal) -> None:
        self.program, self.goal, self.stop = p, goal, ""
        form = FloatForm(p)
        if form.args:
            form = FloatForm(with_identities(p, _unbounded(form), goal.deadline.share(0.2)))
        self.form, self._solver = form, BoxSolver(form, goal.deadline)
        self.points = Incumbents(LocalProblem(p, form), form, goal.deadline)
        self._brancher, self._grid = Brancher(self._solver), nearest(p.grid(p.objective))
        self.root = Node(form.first_box(), self._solver.first_places)
        self.cutoff: fmpq | None = None
        #: A variable with no bound, if a box that is open has one.
        self.unbounded: int | None = None
        #: The least bound of any leaf, without the objective's constant, when `run` last ended.
        self.floor = -inf
        self.nodes, self._bytes, self._next_start, self._pause = 0, 0, 0, 8.0
        self._assignments, self._ties = set[bytes](), dict[Node, Box]()
        self._arguments = sorted({j for args in form.args.values() for j in args})
        self._waiting, self._order = list[tuple[float, int, Node]](), count()

    def run(self, guesses: list[Array]) -> None:
        """Search, from any values of the variables that seem good. It can be resumed."""
        points, self.stop = self.points, ""
        for x in guesses:
            if not points.offer(x):
                points.from_start(x)
        if not self.form.args and points.x is None:
            points.from_highs(min(self.goal.deadline.left / 3, 20), points.local.bounds[:2])
        self._lower_cutoff()
        if not self.nodes:
            self.nodes = 1
            self._solve_root()
            self._wait([self.root])
        node = None
        while (node or self._waiting) and not self._must_stop(node):
            node = node or heapq.heappop(self._waiting)[2]
            children = [] if self._is_closed(node) else self._branch(node)
            children = sorted(
                (c for c in children if not self._is_closed(c)), key=lambda c: c.bound
            )
            node = children.pop(0) if children and self._is_promising(children[0]) else None
            self._wait(children)
        self._wait([node] if node else [])
        self._find_what_is_open()

    def _wait(self, nodes: list[Node]) -> None:
        for node in nodes:
            heapq.heappush(self._waiting, (node.bound, -next(self._order), node))

    def _must_stop(self, node: Node | None) -> bool:
        floor = min(node.bound if node else inf, self._waiting[0][0] if self._waiting else inf)
        if self.nodes % 64 < 2:
            ends = (
                self.goal.sense * (end + self.form.constant) for end in (floor, self.points.value)
            )
            report_step("{:,} boxes, {:.8g} ≤ optimum ≤ {:.8g}".format(self.nodes, *sorted(ends)))
        if self.goal.deadline.has_passed:
            self.stop = "the time limit was reached"
        elif self._solver.solves > self.goal.max_solves:
            self.stop = "the search reached its default limit; give a time limit for a longer one"
        elif self._bytes > MAX_BYTES:
            self.stop = "the tree reached its limit on memory"
        return bool(self.stop)

    def _find_what_is_open(self) -> None:
        """Set `floor`, the least bound of any leaf; `stop`; and `unbounded`."""
        worst = min(self.leaves(), key=lambda leaf: leaf.bound)
        self.floor, self.unbounded = min(worst.bound, self.points.value), None
        if self._is_past(worst.bound):
            self.stop = ""
            return
        self.stop = self.stop or "some boxes could not be closed in floating point"
        low, high = worst.box.low, worst.box.high
        loose = [j for j in self.form.variables if high[j] - low[j] == inf]
        furthest = max(loose, key=lambda j: max(low[j], -high[j], -1.0), default=None)
        if furthest is not None and (
            worst.bound == -inf or max(low[furthest], -high[furthest]) > 1e6
        ):
            self.unbounded = furthest

    def _is_past(self, bound: float) -> bool:
        return bound >= self._solver.level

    def _is_closed(self, node: Node) -> bool:
        if is_closed := self._is_past(node.bound):
            if node.box.low and node.bound < self.form.limits[0][1] and not self.form.args:
                self._ties[node] = node.box.copy()
            self._release(node)
        return is_closed

    def _release(self, node: Node) -> None:
        node.box.low = node.box.high = []
        node.x = node.basis = None
        node.places = {}

    def _is_promising(self, node: Node) -> bool:
        floor = self._waiting[0][0] if self._waiting else node.bound
        return not node.bound > floor + 0.25 * (self._solver.level - floor) or node.bound == floor

    def _lower_cutoff(self) -> None:
        """Set the cutoff from the best point. On a grid, a better one is a whole step better."""
        points, p = self.points, self.program
        if points.x is None:
            return
        gap = self.goal.gap(points.value + self.form.constant)
        is_proved = points.proved is not None and points.x is points.proved.x
        if points.proved is not None and is_proved and (self._grid > gap or not self.form.args):
            cutoff = points.proved.value
        else:
            cutoff = exact(points.value - gap) + p.constant
        self.cutoff = cutoff if self.cutoff is None else min(cutoff, self.cutoff)
        bare = Factorable(p.sense, p.constant, p.objective, p.columns, ())
        limit = as_number(ranged_rows(bare, self.cutoff)[0][2])
        level = limit + 1e-6 * self._grid + 1e-12 * abs(limit) if self._grid else limit
        self._solver.set_cutoff(limit, level if self._grid or self.form.args else limit - gap)
        self._solver.best = points.local.columns(points.x)

    def _solve_root(self) -> None:
        """Narrow the root by LPs, and seek points, for as long as the box shrinks."""
        root, form, solver = self.root, self.form, self._solver
        if crossed := [j for j in range(form.size) if root.box.low[j] > root.box.high[j]]:
            root.box.steps, root.bound = [["empty", crossed[0]]], inf
            return
        if crossed := [i for i, (_, low, high) in enumerate(form.exact_rows) if low > high]:
            both = [[crossed[0], 1.0], [crossed[0], -1.0]]
            root.box.steps, root.bound = [["infeasible", [both, []]]], inf
            return
        everything = [*(~k for k in form.args), *range(len(form.entries))]
        solver.work(root, everything, rounds=10)
        for _ in range(_ROOT_ROUNDS):
            if self._is_past(root.bound) or self.goal.deadline.has_passed:
                break
            is_better = self._seek_point(root, is_due=_ in (0, 3) and bool(form.args))
            loose = [j for j in range(form.size) if root.box.high[j] - root.box.low[j] == inf]
            loose = [j for j in loose if j in form.integers] if not form.args else loose
            lost = solver.tighten(root, sorted({*self._arguments, *loose[:100]}))
            if root.bound < inf:
                solver.work(root, everything if is_better else (), rounds=5)
            if lost < 0.05 and not is_better:
                break
        if not form.args:
            # The LP already has all that a row says of a continuous column.
            form.is_narrowed = form.is_whole
        self._brancher.widths = np.subtract(root.box.high, root.box.low)

    def _seek_point(self, node: Node, is_due: bool) -> bool:
        """Start a local search from the node, if one is due or its integers are new and whole."""
        points, box = self.points, node.box
        if node.x is not None:
            x = node.x[self.form.variables]
        else:
            ends = np.array([box.low, box.high])[:, self.form.variables]
            x = np.clip(np.random.default_rng(self.nodes).normal(size=ends.shape[1]), *ends)
        whole = x[points.local.is_integer]
        if len(whole) and np.abs(whole - whole.round()).max() < 1e-6:
            is_due |= (key := (whole.round() + 0.0).tobytes()) not in self._assignments
            self._assignments.add(key)
        if not is_due:
            return False
        if is_better := points.from_start(x, box):
            self._lower_cutoff()
        self._pause = 8.0 if is_better else self._pause * 1.3
        self._next_start = self.nodes + int(self._pause)
        return is_better

    def _branch(self, node: Node) -> list[Node]:
        """Split the node, and return its children. It stays a leaf if it closes or cannot split."""
        splits, form = self._brancher.splits(node), self.form
        if not splits and node.x is not None and self.points.offer(node.x[form.variables]):
            self._lower_cutoff()
        is_due = bool(form.args) and self.nodes >= self._next_start
        self._seek_point(node, is_due)
        is_spatial = bool(form.args) and not (splits and any(splits[0].moves))
        is_due = is_spatial and node.depth > 0 and node.depth % _TIGHTENING == 0
        if is_due and not self._is_past(node.bound) and self._solver.tighten(node, self._arguments):
            self._solver.work(node, (), rounds=2)
            splits = self._brancher.splits(node) if node.bound < inf else []
        if self._is_closed(node):
            return []
        if not (splits := splits or self._brancher.widest(node)) or self._is_too_far(node):
            self.stop = "" if node.bound > -inf else "the objective has no bound in some box"
            return []
        trials = [s for s in splits if not self._brancher.is_known(s)]
        best = None
        for split in dict.fromkeys([splits[0], *trials]):
            children = self._children(node, split)
            score = self._brancher.learn(split, node, children)
            if best is None or score > best[0]:
                best = score, split, children
            if any(self._is_past(child.bound) for child in children):
                best = score, split, children
                break
        assert best is not None
        _, split, node.children = best
        node.box.steps.append(["split", split.column, float(split.at)])
        self.nodes += 2
        self._bytes += 2 * (2000 + 100 * form.size + 40 * self._solver.relaxation.count)
        self._bytes += sum(600 * len(child.box.steps) for child in node.children)
        self._release(node)
        return node.children

    def _is_too_far(self, node: Node) -> bool:
        """Return whether the box is unbounded, far out, and still has no bound on its objective."""
        box = node.box
        far = [j for j in self.form.variables if max(box.low[j], -box.high[j]) >= FARTHEST]
        return node.bound == -inf and (bool(far) or node.depth > 200)

    def _children(self, node: Node, split: Split) -> list[Node]:
        j, at, children = split.column, float(split.at), []
        for is_upper in (False, True):
            box = node.box.copy()
            if is_upper:
                box.low[j] = at + 1 if self.form.is_whole[j] else at
            else:
                box.high[j] = at
            child = Node(box, node.places, node.depth + 1, node.bound, node.safe, None, node.basis)
            self._solver.work(
                child, [*self.form.uses[j], 0] if self.form.args else self.form.uses[j]
            )
            children.append(child)
        return children

    def leaves(self) -> Iterator[Node]:
        return (node for node in self._in_order() if not node.children)

    def _in_order(self, level: float = inf) -> Iterator[Node]:
        waiting = [self.root]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.children[::-1] if node.bound < level else ()

    def witness(self, share: float = 1.0) -> dict[str, Any]:
        """Return the tree as the checker takes it, with only this share of its splits.

        Those of the boxes with the lowest bounds are kept, which gives the best bound for its size.
        """
        steps, level = list[Step](), inf
        if share < 1 and (bounds := sorted(n.bound for n in self._in_order() if n.children)):
            level = bounds[int(share * len(bounds))]
        for node in self._in_order(level):
            is_cut = bool(node.children) and node.bound >= level
            steps += node.box.steps[:-1] if is_cut else node.box.steps
            if is_cut or (not node.children and node.bound < inf):
                steps.append(self._last_step(node))
        p, whole = self.program, self.form.program
        return {
            "columns": to_json_value(whole.columns[len(p.columns) :]),
            "identities": to_json_value([(a, b) for a, _, b in whole.domain[len(p.domain) :]]),
            "cutoff": to_json_value(self.cutoff),
            "steps": steps,
        }

    def _last_step(self, leaf: Node) -> Step:
        is_tied = leaf in self._ties and leaf.bound < self.form.limits[0][1]
        if is_tied and len(self._ties) <= _MAX_TIES and not self.stop:
            with suppress(GaveUp):
                if step := exact_bound(self.form, self._ties[leaf], self.goal.deadline):
                    return step
        return ["bound", [[], []] if leaf.safe is None else leaf.safe.witness]


def _unbounded(form: FloatForm) -> set[int]:
    """Return the columns that the rows alone leave without a bound."""
    box = form.first_box()
    try:
        propagate(form, box, [*(~k for k in form.args), *range(len(form.entries))])
    except EmptyBox:
        return set()
    return {j for j in range(form.size) if box.high[j] - box.low[j] == inf}
