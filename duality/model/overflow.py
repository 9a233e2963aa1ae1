"""Find a coefficient that overflows once constants are multiplied out, as in 1e200·(1e200·x)."""

import math
from collections.abc import Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.internals import DivExpression
from duality.model.trees import Substitution, is_linear_atom, nodes
from duality.model.values import Values, is_finite

#: Trees whose bound on any coefficient is below this are not evaluated.
_SAFE = 1e250


def may_overflow(*roots: cp.Expression) -> bool:
    """Return False if a quick bound on the products of constants shows that none overflows."""
    bounds: dict[int, float] = {}
    for node in nodes(*roots):
        own = [bounds[id(arg)] for arg in node.args]
        if isinstance(node, cp.Constant):
            value = node.value.data if sp.issparse(node.value) else node.value
            bound = float(np.abs(value).max(initial=0.0))
        elif isinstance(node, DivExpression) and not node.args[1].variables():
            least = 1.0 if node.args[1].parameters() else np.abs(Values({})(node.args[1])).min()
            bound = own[0] / float(least or 1.0)
        elif isinstance(node, cp.MulExpression | cp.kron | cp.convolve):
            bound = math.prod(own)
        else:
            bound = max(own) if own and is_linear_atom(node) else 1.0
        if bound > _SAFE:
            return True
        bounds[id(node)] = bound
    return False


def overflows(roots: Sequence[cp.Expression]) -> bool:
    """Check whether a linear part of these trees is not finite where its inputs are near 1."""
    everything, rng = nodes(*roots), np.random.default_rng(0)
    inputs = [
        node
        for node in everything
        if not isinstance(node, cp.Constant) and not (node.args and is_linear_atom(node))
    ]
    fix = Substitution((node, cp.Constant(rng.uniform(0.5, 1, node.shape))) for node in inputs)
    values = Values({})
    with np.errstate(all="ignore"):
        parts = [*roots, *(arg for node in inputs for arg in node.args)]
        return not all(is_finite(values.raw(fix(part))) for part in parts)
