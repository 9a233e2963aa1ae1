"""Compare what was made from an expression graph with the graph, at seeded points in its bounds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import cvxpy as cp
import numpy as np

from duality.judge.guard.probes import Probe
from duality.judge.guard.row_comparison import Mismatch
from duality.judge.original.cvxpy_problem import Original
from duality.judge.original.formulas import node_values
from duality.model.arrays import Array
from duality.model.graph.graph import Graph
from duality.model.tolerances import AGREEMENT
from duality.model.values import Point

#: How far the points lie from the origin or from a bound, and whether all entries are positive.
_SPREADS = ((1.0, True), (0.05, True), (1.0, False), (1.0, False), (20.0, True), (20.0, False))


def points_within(box: Sequence[tuple[Any, Any]], is_whole: Any = False) -> Iterator[Array]:
    """Yield seeded points within the bounds, with whole values where `is_whole` marks that."""
    (low, high), rng = np.array(box, float).reshape(-1, 2).T, np.random.default_rng(0)
    for spread, is_positive in _SPREADS:
        share, sign = rng.uniform(0.1, 0.9, len(low)), rng.choice([1, -1], len(low))
        with np.errstate(invalid="ignore"):
            x = np.where(
                np.isfinite(high), high - spread * share, spread * share * sign ** (1 - is_positive)
            )
            x = np.where(np.isfinite(low), low + spread * share, x)
            x = np.where(np.isfinite(high - low), low + share * (high - low), x)
        yield np.where(is_whole, np.clip(np.round(x), np.ceil(low), np.floor(high)), x)


def _differs(graph: Graph, x: Array, roots: Any, right: Array, found: Array) -> bool:
    """Return whether `found` is off by more than rounding, where the graph has a value."""
    with np.errstate(invalid="ignore"):
        excess = np.where(np.isnan(right), 0.0, np.abs(found - right) - AGREEMENT * np.abs(right))
        if np.all(excess <= 0):
            return False
        moved = (np.array(node_values(graph.nodes, x, way * AGREEMENT))[roots] for way in (1, -1))
        return not np.all(excess <= np.nan_to_num(np.fmax(*(np.abs(m - right) for m in moved))))


def validate_tape(
    graph: Graph, values: Callable[[Array], Array], box: Sequence[tuple[Any, Any]]
) -> None:
    """Raise Mismatch unless `values` gives those of the graph's nodes."""
    for x in islice(points_within(box), 2):
        validate_values(graph, x, slice(None), np.array(node_values(graph.nodes, x)), values(x))


def validate_values(graph: Graph, x: Array, roots: Any, right: Array, found: Array) -> None:
    """Raise Mismatch unless the values that were found for the roots at x are the `right` ones."""
    if _differs(graph, x, roots, right, found):
        raise Mismatch("the values of its nonlinear formulas")


def agrees(
    written: Mapping[int, cp.Expression],
    roots: Sequence[int],
    graph: Graph,
    points: Sequence[tuple[Array, Point]],
) -> bool:
    """Return whether each root's expression has its values, at the points where it is defined.

    A point is the graph's input, and the same as CVXPY's values. Where a root is defined at none of
    them, the expressions that were written for the nodes under it are compared.
    """
    values = np.array([node_values(graph.nodes, x) for x, _ in points])
    unseen = [root for root in roots if np.isnan(values[:, root]).all()]
    nodes = sorted({*roots, *graph.below(unseen)}.intersection(written))
    originals = [Original(cp.Problem(cp.Minimize(written[node]))) for node in nodes]
    for (x, point), right in zip(points, values, strict=True):
        probes = [Probe(original, point) for original in originals]
        found = [np.nan if p.violated(with_rows=False) else p.reading.objective for p in probes]
        if _differs(graph, x, nodes, right[nodes], np.array(found, float)):
            return False
    return True
