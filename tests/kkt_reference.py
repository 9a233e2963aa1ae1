"""Seeded problems in a few variables, and their KKT points by SciPy's root finder."""

from itertools import combinations

import numpy as np
import sympy as sp
from scipy.optimize import fsolve

import duality


def random_problem(seed):
    """Return the variables, f, the g of g <= 0 and the h of h = 0. The first g is a ball."""
    rng = np.random.default_rng(seed)
    x = sp.symbols("x y z")[: 2 + (seed % 5 == 4)]

    def term(degree):
        return int(rng.choice([-3, -2, -1, 1, 2, 3])) * sp.Mul(*rng.choice(x, degree))

    f = sum(term(k) for k in (1, 2, 2, 3)) + sum(int(rng.integers(1, 4)) * v for v in x)
    if seed % 2:
        f += rng.choice([sp.exp, sp.sin, sp.cos])(term(1)) + 1 / (4 + x[0]) + sp.sqrt(5 + x[1])
    g = [sum(v**2 for v in x) - int(rng.integers(2, 7))]
    other = term(1) + term(2) + x[-1] / 2 - sp.Rational(1, 3)
    return x, f, g + [other] * (seed % 3 == 1), [other] * (seed % 3 == 2)


def as_typed(f, g, h):
    return duality.SymbolicProblem(
        minimize=f, subject_to=[*(a <= 0 for a in g), *(sp.Eq(a, 0) for a in h)]
    )


def reference_points(x, f, g, h, starts):
    """Return each KKT point that is found, followed by its multipliers."""
    rng, found, limits = np.random.default_rng(0), [], sp.lambdify([x], g)
    for chosen in (c for k in range(len(g) + 1) for c in combinations(range(len(g)), k)):
        rows = [g[i] for i in chosen] + h
        m = sp.symbols(f"m:{len(rows)}")
        lagrangian = f + sum(a * b for a, b in zip(m, rows, strict=True))
        equations = sp.lambdify([[*x, *m]], [lagrangian.diff(v) for v in (*x, *m)])
        for start in rng.uniform(-2.5, 2.5, (starts, len(x) + len(m))):
            with np.errstate(all="ignore"):
                z = fsolve(equations, start, full_output=True, xtol=1e-12)[0]
                is_root = np.abs(equations(z)).max() < 1e-9
            point, weights = z[: len(x)], np.zeros(len(g) + len(h))
            weights[[*chosen, *range(len(g), len(weights))]] = z[len(x) :]
            is_new = not any(np.allclose(point, each[: len(x)], atol=1e-3) for each in found)
            if is_root and is_new and max(*limits(point), *-weights[: len(g)]) < 1e-8:
                found.append(np.concatenate([point, weights]))
    return found


def sampled_kind(x, f, g, h, point):
    """Return the kind that feasible points suggest, at a small distance and on each face."""
    value, limits, changes = sp.lambdify([x], f), sp.lambdify([x], g), []
    active = [a for a, level in zip(g, limits(point), strict=True) if level > -1e-9]
    for chosen in (c for k in range(len(active) + 1) for c in combinations(active, k)):
        near = point[:, None] + 1e-3 * np.random.default_rng(0).normal(size=(len(x), 2000))
        if rows := [*chosen, *h]:
            normals = np.array(sp.lambdify([x], sp.Matrix(rows).jacobian(x))(point), float)
            levels = sp.lambdify([x], rows)
            for _ in range(8):
                near = near - np.linalg.pinv(normals) @ np.array(levels(near))
        changes += list((value(near) - value(point))[np.max(limits(near), axis=0) <= 1e-14])
    return "minimum" if min(changes) > -1e-12 else "maximum" if max(changes) < 1e-12 else "saddle"
