"""Models with loops, in the many ways that people write them. Each returns its problem."""

import cvxpy as cp
import numpy as np
from problems_with_duals import maximize, minimize
from research_models import K, P, V, incidence, rng, simplex, spd

LOOPS = {}


def loop(case):
    LOOPS[case.__name__] = case
    return case


@loop
def transport_by_slices():
    C, X = K("C", rng().random((3, 4))), V("X", (3, 4), nonneg=True)
    supplies = [cp.sum(X[i, :]) == a for i, a in enumerate(simplex(3, 1))]
    demands = [cp.sum(X[:, j]) == b for j, b in enumerate(simplex(4, 2))]
    return minimize(cp.sum(cp.multiply(C, X)), *supplies, *demands)


@loop
def transport_by_variables():
    cost, supply, demand = rng().random((3, 4)), 1 + rng(1).random(3), rng(2).random(4) / 2
    x = {(i, j): V(f"x_{i}_{j}", nonneg=True) for i in range(3) for j in range(4)}
    rows = [sum(x[i, j] for j in range(4)) <= supply[i] for i in range(3)]
    rows += [sum(x[i, j] for i in range(3)) >= demand[j] for j in range(4)]
    return minimize(sum(cost[e] * x[e] for e in x), *rows)


@loop
def dispatch():
    a, c, most = 1 + rng().random(4), rng(1).random(4), 1 + rng(2).random(4)
    g = [V(f"g{i}") for i in range(4)]
    rows = [sum(g) == 3, *(g[i] <= most[i] for i in range(4)), *(each >= 0 for each in g)]
    return minimize(sum(a[i] * cp.square(g[i]) + c[i] * g[i] for i in range(4)), *rows)


@loop
def consensus():
    data = [
        (K(f"A{i}", rng(i).normal(size=(4, 2))), K(f"b{i}", rng(i).random(4))) for i in range(4)
    ]
    x, z = [V(f"x{i}", 2) for i in range(4)], V("z", 2)
    cost = sum(cp.sum_squares(A @ own - b) / 2 for (A, b), own in zip(data, x, strict=True))
    return minimize(cost, *(own == z for own in x))


@loop
def largest_eigenvalue():
    A, x = [K(f"A{i}", spd(3, i) - np.eye(3)) for i in range(5)], V("x", 4)
    return minimize(cp.lambda_max(A[0] + sum(x[i] * A[i + 1] for i in range(4))), cp.norm(x) <= 1)


@loop
def isotonic():
    x, y = V("x", 7), K("y", rng().normal(size=7))
    return minimize(cp.sum_squares(x - y) / 2, *(x[i] <= x[i + 1] for i in range(6)))


@loop
def stacked_scalars():
    x = [V(f"x{i}") for i in range(7)]
    return minimize(cp.sum_squares(cp.hstack(x)), *(x[i] + x[i + 1] >= 1 for i in range(6)))


@loop
def svm_by_rows():
    X, y = rng().normal(size=(8, 2)), np.resize([1.0, -1.0], 8)
    w, b, xi, C = V("w", 2), V("b"), V("xi", 8), P("C", 1.0)
    rows = [K(f"y{i}", y[i]) * (K(f"x{i}", X[i]) @ w + b) >= 1 - xi[i] for i in range(8)]
    return minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi), *rows, xi >= 0)


@loop
def hinge_by_terms():
    X, w, C = rng().normal(size=(8, 2)), V("w", 2), P("C", 1.0)
    return minimize(cp.sum_squares(w) / 2 + C * sum(cp.pos(1 - row @ w) for row in X))


@loop
def common_lyapunov():
    A = [K(f"A{i + 1}", rng(i).normal(size=(3, 3)) / 2 - 2 * np.eye(3)) for i in range(3)]
    X = V("P", (3, 3), symmetric=True)
    return minimize(cp.trace(X), X >> np.eye(3), *(a.T @ X + X @ a << 0 for a in A))


@loop
def shortest_path():
    edges, length = incidence()[0], 1 + rng().random(7)
    p = V("p", 5)
    rows = [p[j] - p[i] <= c for (i, j), c in zip(edges, length, strict=True)]
    return maximize(p[4] - p[0], *rows)


@loop
def facility_location():
    x = V("x", 2)
    return minimize(sum(cp.norm(x - place) for place in rng().normal(size=(6, 2))))


@loop
def enclosing_ball():
    x, r = V("x", 2), V("r")
    return minimize(r, *(cp.norm(x - place) <= r for place in rng().normal(size=(6, 2))))


@loop
def inventory():
    T, d = 6, K("d", 1 + rng().random(6))
    s, u, h = V("s", T + 1), V("u", T), P("h", 0.3)
    rows = [s[t + 1] == s[t] + u[t] - d[t] for t in range(T)]
    return minimize(cp.sum_squares(u) / 2 + h * cp.sum(s), s[0] == 0, *rows, s >= 0)


@loop
def control_by_lists(steps=6):
    r = rng()
    A, B = K("A", np.eye(3) + 0.1 * r.normal(size=(3, 3))), K("B", r.normal(size=(3, 2)))
    Q, R = K("Q", spd(3)), K("R", spd(2))
    x, u = [V(f"x{t}", 3) for t in range(steps + 1)], [V(f"u{t}", 2) for t in range(steps)]
    cost = sum(cp.quad_form(x[t + 1], Q) + cp.quad_form(u[t], R) for t in range(steps))
    rows = [x[t + 1] == A @ x[t] + B @ u[t] for t in range(steps)]
    return minimize(cost, x[0] == K("s", r.normal(size=3)), *rows)


@loop
def scenarios():
    data = [
        (K(f"A{k}", rng(k).normal(size=(3, 2))), K(f"b{k}", 1 + rng(k).random(3))) for k in range(5)
    ]
    x = V("x", 2)
    return minimize(K("c", np.ones(2)) @ x, *(A @ x <= b for A, b in data))


@loop
def network_utility():
    R, c, f = K("R", 1.0 * (rng().random((4, 5)) < 0.7)), K("c", 1 + rng().random(4)), V("f", 5)
    return maximize(sum(cp.log(f[j]) for j in range(5)), R @ f <= c)


@loop
def linear_matrix_inequality():
    F, x = [K(f"F{i}", spd(3, i) - np.eye(3) * (i > 0)) for i in range(5)], V("x", 4)
    c = K("c", np.array([np.trace(each.value) for each in F[1:]]))
    return minimize(c @ x, F[0] + sum(x[i] * F[i + 1] for i in range(4)) >> 0)


@loop
def second_order_cones():
    x, rows = V("x", 3), []
    for i in range(4):
        r = rng(i)
        A, b = K(f"A{i}", r.normal(size=(3, 3))), K(f"b{i}", r.normal(size=3) / 9)
        rows.append(cp.norm(A @ x + b) <= K(f"c{i}", r.normal(size=3) / 9) @ x + K(f"d{i}", 1 + i))
    return minimize(K("f", np.ones(3)) @ x, *rows)


@loop
def fused_on_a_graph():
    x, y, weight = V("x", 5), K("y", rng().normal(size=5)), P("lambda", 0.2)
    jumps = sum(cp.abs(x[i] - x[j]) for i, j in incidence()[0])
    return minimize(cp.sum_squares(x - y) / 2 + weight * jumps)


@loop
def entropic_transport():
    C, a, b = K("C", rng().random((4, 5))), K("a", simplex(4, 1)), K("b", simplex(5, 2))
    X, blur = V("P", (4, 5)), P("epsilon", 0.5)
    cost = cp.sum(cp.multiply(C, X)) - blur * cp.sum(cp.entr(X))
    return minimize(cost, cp.sum(X, axis=1) == a, cp.sum(X, axis=0) == b)
