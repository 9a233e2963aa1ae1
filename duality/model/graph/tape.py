"""Values and exact sparse derivatives of a graph's nodes, computed with whole arrays.

Let D hold the partial derivative of each node in each of its arguments. The derivatives of some
nodes R in the inputs are the first columns of R(I + D + D² + …), which ends since the graph has no
cycle. The Hessian of a weighted sum is Σ λₙ ∂²n/∂a∂b · ∇a ∇bᵀ over each node n and each pair of its
arguments, where λₙ is the sum's derivative in n.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.model.graph.functions import FUNCTIONS
from duality.model.graph.graph import Graph, float_of

_BINARY = {"product": np.multiply, "quotient": np.divide, "power": np.power, "max": np.maximum}


class Tape:
    """A graph as arrays. Nodes of one depth and operation are evaluated together."""

    def __init__(self, graph: Graph) -> None:
        nodes, self.inputs, self.size = graph.nodes, graph.inputs, len(graph.nodes)
        groups = defaultdict[tuple[int, str], list[int]](list)
        for place, (depth, node) in enumerate(zip(graph.depths, nodes, strict=True)):
            groups[depth, node[0]].append(place)
        #: The value of each number, and the constant of each sum.
        self._constants = np.zeros(self.size)
        numbers = groups[0, "number"]
        self._constants[numbers] = [float_of(nodes[k][2]) for k in numbers]
        #: In order of depth: the operation, its nodes, and their arguments or a matrix of weights.
        self._steps: list[tuple[str, Array, Array | sp.csr_array]] = []
        #: Whether a node holds an input, and whether it is only a sum of inputs and constants.
        self.is_variable = np.arange(self.size) < self.inputs
        self.is_affine = np.ones(self.size, bool)
        for (_, operation), own in sorted(each for each in groups.items() if each[0][0]):
            places, args = np.array(own), np.fromiter(chain(*(nodes[k][1] for k in own)), int)
            starts = np.cumsum([0, *(len(nodes[k][1]) for k in own)])
            self.is_variable[places] = np.logical_or.reduceat(self.is_variable[args], starts[:-1])
            is_affine = np.logical_and.reduceat(self.is_affine[args], starts[:-1])
            self.is_affine[places] = is_affine if operation == "sum" else ~self.is_variable[places]
            if operation != "sum":
                self._steps.append((operation, places, args.reshape(len(own), -1).T))
                continue
            weights = np.fromiter(chain(*(nodes[k][2][:-1] for k in own)), float)
            self._constants[places] = [nodes[k][2][-1] for k in own]
            matrix = sp.csr_array((weights, args, starts), shape=(len(own), self.size))
            self._steps.append((operation, places, matrix))

    def arrays(self) -> Iterator[object]:
        """Yield all that defines the tape, to be hashed."""
        yield from (self._constants, *self._steps)

    def values(self, x: Array) -> Array:
        """Return every node's value. Outside its domain, a node is NaN or infinite."""
        values = self._constants.copy()
        values[: self.inputs] = x
        with np.errstate(all="ignore"):
            for operation, places, args in self._steps:
                if operation == "sum":
                    values[places] += args @ values
                else:
                    function = _BINARY.get(operation) or FUNCTIONS[operation].value
                    values[places] = function(*values[args])
        return values

    def jacobian(self, x: Array, roots: Sequence[int] | Array) -> sp.csr_array:
        """Return the gradient of each root, as a row."""
        return self._gradients(self._partials(self.values(x)), np.asarray(roots, int))

    def hessian(self, x: Array, roots: Sequence[int] | Array, weights: Array) -> sp.csr_array:
        """Return the Hessian of Σ weightₖ · rootₖ. It holds NaN at a kink."""
        values = self.values(x)
        partials, adjoints = self._partials(values), np.zeros(self.size)
        step = np.bincount(np.asarray(roots, int), weights, self.size)
        while step.any():
            adjoints += step
            used = np.flatnonzero(step)
            step = partials[used].T @ step[used]
        terms = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        with np.errstate(all="ignore"):
            for operation, places, args in self._nonlinear():
                for i, j, second in _second_partials(operation, values[places], values[args]):
                    is_used = self.is_variable[args[i]] & self.is_variable[args[j]]
                    is_used &= (adjoints[places] != 0) & (second != 0)
                    # Each term comes again with its transpose, so that of a square is halved.
                    weight = adjoints[places] * second * (0.5 if i == j else 1)
                    terms.append((args[i][is_used], args[j][is_used], weight[is_used]))
        left, right, weight = map(np.concatenate, zip(*terms, strict=True))
        half = self._gradients(partials, left).T @ (
            sp.diags_array(weight) @ self._gradients(partials, right)
        )
        return sp.csr_array(half + half.T)

    def _nonlinear(self) -> Iterator[tuple[str, Array, Array]]:
        return ((name, places, args) for name, places, args in self._steps if name != "sum")

    def _partials(self, values: Array) -> sp.csr_array:
        """Return D, without the entries for arguments that are constant."""
        edges = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        with np.errstate(all="ignore"):
            for operation, places, args in self._steps:
                if isinstance(args, sp.csr_array):
                    edges.append((np.repeat(places, np.diff(args.indptr)), args.indices, args.data))
                    continue
                slopes = _first_partials(operation, values[places], values[args])
                edges += [(places, *pair) for pair in zip(args, slopes, strict=True)]
        parents, children, data = map(np.concatenate, zip(*edges, strict=True))
        used = self.is_variable[children]
        return sp.csr_array((data[used], (parents[used], children[used])), (self.size, self.size))

    def _gradients(self, partials: sp.csr_array, roots: Array) -> sp.csr_array:
        count = len(roots)
        step = sp.csr_array((np.ones(count), roots, np.arange(count + 1)), (count, self.size))
        total = step
        while (step := step @ partials).nnz:
            total = total + step
        return sp.csr_array(total[:, : self.inputs])


def _first_partials(operation: str, value: Array, args: Array) -> list[Array]:
    """Return the operation's derivative in each argument."""
    if operation in FUNCTIONS:
        return [FUNCTIONS[operation].slope(args[0])]
    a, b = args
    if operation == "product":
        return [b, a]
    if operation == "quotient":
        return [1 / b, -value / b]
    if operation == "power":
        return [np.where(b == 0, 0.0, b * a ** (b - 1)), value * np.log(a)]
    return [np.heaviside(a - b, 0.5), np.heaviside(b - a, 0.5)]


def _second_partials(operation: str, value: Array, args: Array) -> list[tuple[int, int, Array]]:
    """Return the second derivative in each pair of arguments i <= j, unless it is always 0."""
    if operation in FUNCTIONS:
        return [(0, 0, FUNCTIONS[operation].curvature(args[0]))]
    a, b = args
    if operation == "product":
        return [(0, 1, np.ones(len(a)))]
    if operation == "quotient":
        return [(0, 1, -1 / b**2), (1, 1, 2 * value / b**2)]
    if operation == "power":
        in_base = np.where(b * (b - 1) == 0, 0.0, b * (b - 1) * a ** (b - 2))
        mixed = a ** (b - 1) * (1 + b * np.log(a))
        return [(0, 0, in_base), (0, 1, mixed), (1, 1, value * np.log(a) ** 2)]
    return [(k, k, np.where(a == b, np.nan, 0.0)) for k in (0, 1)]
