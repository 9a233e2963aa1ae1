"""The memoized walk, and the rewrites that are built on it."""

import cvxpy as cp
import numpy as np

from duality.model.internals import Rewriter
from duality.model.trees import Substitution
from duality.model.values import Values
from duality.model.walk import Walk


class Leaves(Walk):
    """Counts the leaves of a tree as if none of its nodes were shared."""

    visits = 0

    def visit(self, node):
        self.visits += 1
        return sum(map(self, node.args)) or 1


def doubled(node, times):
    for _ in range(times):
        node = cp.maximum(node, node)
    return node


def test_a_shared_node_is_visited_once():
    count = Leaves()
    assert (count(doubled(cp.Variable(), 12)), count.visits) == (2**12, 13)


def test_a_known_node_is_not_entered():
    inner = doubled(cp.Variable(), 3)
    count = Leaves([(inner, 5)])
    assert (count(doubled(inner, 2)), count.visits) == (20, 2)


def test_a_node_that_was_freed_does_not_pass_its_result_to_another():
    values = Values({})
    assert [float(values(cp.Constant(k))) for k in range(50)] == list(range(50))


def test_a_substitution_copies_only_what_changes():
    x, y, z = (cp.Variable(2) for _ in range(3))
    kept = cp.exp(y)
    result = Substitution([(x, z)])(cp.maximum(2 * x, kept))
    assert result.args[1] is kept
    assert Values({y.id: np.zeros(2), z.id: np.array([0.0, 3])})(result).tolist() == [1, 6]


def test_a_rule_sees_its_arguments_already_rewritten():
    x = cp.Variable()
    drop_exp = Rewriter(lambda atom: atom.args[0] if isinstance(atom, cp.exp) else atom)
    assert drop_exp(cp.exp(cp.exp(x))) is x
