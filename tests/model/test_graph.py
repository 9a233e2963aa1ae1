"""The expression graph's values and derivatives, against SymPy's and CVXPY's."""

import cvxpy as cp
import numpy as np
import pytest
import sympy
from pytest import approx

from duality.model.graph.from_cvxpy import GraphWriter
from duality.model.graph.functions import FUNCTIONS
from duality.model.graph.graph import Graph
from duality.model.graph.tape import Tape

a, b = sympy.symbols("a b", real=True)


def assert_same(graph, root, formula, at):
    tape, x, put = Tape(graph), np.array(at), dict(zip((a, b), at, strict=True))
    gradient, hessian = sympy.Matrix([formula]).jacobian([a, b]), sympy.hessian(formula, [a, b])
    assert tape.values(x)[root] == approx(float(formula.subs(put)))
    assert tape.jacobian(x, [root]).toarray() == approx(np.array(gradient.subs(put), float))
    found = tape.hessian(x, [root], np.array([3.0])).toarray()
    assert found == approx(3 * np.array(hessian.subs(put), float))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_has_sympys_derivatives(name):
    graph = Graph(2)
    root = graph.call(name, graph.sum([graph.product(0, 1), 0], [1, 0.5]))
    formula = getattr(sympy, "Abs" if name == "abs" else name)(a * b + a / 2)
    assert_same(graph, root, formula, (0.4, 3.0 if name == "acosh" else 0.9))


@pytest.mark.parametrize("at", [(1.3, 0.7), (0.4, 2.0)])
def test_each_operation_has_sympys_derivatives(at):
    graph = Graph(2)
    terms = [graph.add(name, (0, 1)) for name in ("quotient", "power", "max")]
    root = graph.product(graph.total(terms), graph.product(0, 0))
    assert_same(graph, root, (a / b + a**b + (a if at[0] > at[1] else b)) * a * a, at)


def test_a_whole_power_has_derivatives_at_zero_and_below():
    graph = Graph(2)
    root = graph.total([graph.power(0, 1), graph.power(0, 2), graph.power(1, 3)])
    assert_same(graph, root, a + a**2 + b**3, (0.0, -2.0))


def test_a_long_chain_needs_no_recursion():
    graph, node = Graph(2), 0
    for _ in range(3000):
        node = graph.sum([graph.product(node, 1)], [1], 1)
    assert Tape(graph).jacobian(np.array([5.0, 1.0]), [node])[0, 0] == 1


M = np.arange(6.0).reshape(2, 3) - 2
ATOMS = {
    "product": lambda X, v: X @ v,
    "data on the left": lambda X, v: M.T @ cp.exp(X),
    "data on the right": lambda X, v: cp.log(X) @ M.T,
    "two matrices": lambda X, v: X @ X.T,
    "broadcast": lambda X, v: X / cp.sqrt(v),
    "moves": lambda X, v: cp.vstack([X[::-1, 1:].T[0], cp.reshape(X, 6, order="F")[[4, 1]]]),
    "sum along an axis": lambda X, v: cp.sum(cp.power(X, 3), axis=0),
    "norms": lambda X, v: cp.norm(X, 2, axis=1) + cp.norm1(v) + cp.norm_inf(X) + cp.pnorm(v, 3),
    "means": lambda X, v: cp.geo_mean(v, [1, 2, 3]) * cp.log_sum_exp(X, axis=1) * cp.prod(v),
    "entropies": lambda X, v: cp.entr(v) + cp.kl_div(v, X[0]) + cp.rel_entr(X[1], v),
    "others": lambda X, v: cp.huber(v, 1) + cp.logistic(v) + cp.xexp(v) + cp.log1p(v),
    "extremes": lambda X, v: cp.maximum(X[0], v, 1) * cp.min(X, axis=0),
    "quadratic": lambda X, v: cp.quad_form(v, M.T @ M) / cp.quad_over_lin(X, v[0]),
    "linear": lambda X, v: cp.cumsum(cp.square(v)) + cp.trace(cp.diag(v)) + cp.cumprod(v),
}


@pytest.mark.parametrize("name", ATOMS)
def test_an_expression_of_cvxpy_keeps_its_value(name):
    X, v = cp.Variable((2, 3)), cp.Variable(3)
    x = np.random.default_rng(0).uniform(0.3, 2, 9)
    X.value, v.value = x[:6].reshape((2, 3), order="F"), x[6:]
    expression = ATOMS[name](X, v)
    writer = GraphWriter([X, v], [expression])
    roots = writer.entries(expression)
    assert Tape(writer.graph).values(x)[roots] == approx(expression.value)
