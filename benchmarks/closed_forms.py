"""The dual functions of seeded random formulas, against a numerical minimum of each Lagrangian.

    python benchmarks/closed_forms.py [--count 200] [--seed 0]

The reference shares no code with duality: SymPy's own parser reads the text, and SciPy's
Nelder–Mead minimizes it from the best of many random points. Where the closed form is finite, the
two must agree to 1e-4. Where it is infinite, the minimum must keep falling as its box grows.
"""

import argparse
import random
import time
from collections import Counter
from functools import reduce

import numpy as np
import sympy as sp
from scipy.optimize import minimize
from sympy.codegen.numpy_nodes import logaddexp

import duality

#: Terms in one variable v. Each capital letter becomes a random positive number.
TERMS = [
    "A*v**2", "A*(v - B)**2", "A*exp(v)", "A*exp(-B*v)", "-A*log(v)", "A*v*log(v)", "-A*sqrt(v)",
    "A*v**4", "A*(v + B)**4", "A*v**(3/2)", "A/sqrt(v)", "A*abs(v - B)", "A*Max(v, B)", "-A*v**2",
    "A*sqrt(B + v**2)", "A*log(1 + exp(v))", "A*cosh(v)", "A*sin(B*v)", "A*cos(v) + B*sin(v)",
    "A*v**3", "A*v**2 - B*log(v)", "A*exp(v) + B*exp(-v)", "A*v**2 + B*abs(v)", "-A*log(B + v)",
    "A*v**4 - B*v**2", "-A*sqrt(B - v**2)", "A*abs(v) + B*abs(v - C)", "A*v", "A*2**v",
]  # fmt: skip
COUPLED = [
    "A*x**2 + B*y**2 + C*x*y", "A*x*y", "A*(x - y)**2 + B*y", "-A*log(B + x + C*y)",
    "A*sqrt(x**2 + B*y**2)", "A*log(exp(x) + B*exp(y))", "A*log(1 + exp(x) + exp(y))",
    "-A*x**(1/3)*y**(2/3)", "-A*x**(1/4)*y**(1/2)", "-A*x**(2/3)*y**(2/3)", "A*Max(x, y)",
    "A*exp(x + y) + B*(x - y)**2", "A*abs(x - y) + B*y**2", "A*exp(x - B*y) + C*exp(x + y)",
    "A*sqrt(1 + (x - B)**2 + y**2)", "A/(sqrt(x)*sqrt(y))", "A*(x + y)**4 + B*(x - y)**2",
]  # fmt: skip
LINEAR = ["A*x + B*y - C", "C - A*x - B*y", "A*x - B*y - C", "x - C", "C - y"]
QUADRATIC = ["x**2 + A*y**2 - C", "C - x*y", "(x - A)*(x - B)", "x**2 - A*y", "C - x**2 - y**2"]
NUMBERS = ["1", "2", "3", "(1/2)", "(3/2)", "4", "(1/4)"]
PARAMETERS = {"p": 2.0, "q": 0.75}


def random_formulas(rng):
    """Return an objective to minimize, and the functions of the rows with their relations."""

    def filled(text):
        choices = NUMBERS + [*PARAMETERS] * has_parameters
        return "".join(rng.choice(choices) if c in "ABC" else c for c in text)

    def separable():
        return " + ".join(rng.choice(TERMS).replace("v", v) for v in "xy")

    kind, has_parameters = rng.random(), rng.random() < 0.25
    if kind < 0.4:
        objective, pool = separable(), LINEAR
    elif kind < 0.65:
        objective, pool = rng.choice(COUPLED), LINEAR
    elif kind < 0.8:
        objective, pool = rng.choice([*COUPLED[:3], "x**2 + A*y**2"]), QUADRATIC + LINEAR[:2]
    else:
        objective, pool = "A*x - B*y", [f"{rng.choice([separable(), *COUPLED])} - C"]
    rows = rng.sample(pool, min(len(pool), rng.choice([1, 1, 2])))
    return filled(objective), [(filled(row), rng.choice(["<=", "<=", "=="])) for row in rows]


def numerical_minimum(function, radius, rng):
    """Return the least value that is found where both variables are at most `radius` in size."""

    def at(x):
        value = function(*x)
        return np.where(np.isnan(value) | (np.abs(x).max(axis=0) > radius), np.inf, value)

    sizes = np.exp(rng.uniform(-4, np.log(radius), (1, 6000)))
    points = np.hstack([sizes * rng.normal(size=(2, 6000)), 3 * rng.normal(size=(2, 2000))])
    points[:, :1000] *= np.exp(rng.uniform(-np.log(radius) * 2, 0, (2, 1000)))
    points[0, 1000:1200] = points[1, 1200:1400] = 0
    best, options = np.inf, {"xatol": 1e-9, "fatol": 1e-10, "maxfev": 400}
    for x in points.T[np.argsort(at(points))[:2]]:
        for _ in range(3):
            x = minimize(at, x, method="Nelder-Mead", options=options).x
        best = min(best, float(at(x)))
    return best


def stable_log(u):
    """Return log u, in a form that does not overflow if u is a sum of exponentials."""
    if not (u.is_Add and u.has(sp.exp)):
        return sp.log(u)
    logs = (sp.expand_log(sp.log(each), force=True).replace(sp.log, undone) for each in u.args)
    return reduce(logaddexp, logs)


def undone(u):
    return u.args[0] if isinstance(u, sp.exp) else sp.log(u)


def agrees(value, function):
    rng = np.random.default_rng(0)
    if value == -np.inf:
        near, middle, far = (numerical_minimum(function, r, rng) for r in (1e3, 1e6, 1e12))
        return far < -1e8 or near > middle + 0.05 > far + 0.1
    margin = 1e-4 * (1 + abs(value))
    for radius in (1e2, 1e5, 1e10, 1e20):
        if (found := numerical_minimum(function, radius, rng)) <= value + margin:
            return found >= value - margin
    return False


def trial_multipliers(function, symbols, rows, rng):
    """Return up to three multipliers inside the domain and two outside, with the value at each."""
    found = {True: {}, False: {}}
    edges = [each.lhs - each.rhs for each in sorted(function.atoms(sp.Rel), key=str)]
    for _ in range(40):
        at = {
            m: sp.Rational(rng.randint(0 if relation == "<=" else -12, 12), rng.choice([4, 4, 16]))
            for m, (_, relation) in zip(symbols, rows, strict=True)
        }
        if edges and rng.random() < 0.5:
            edge, m = rng.choice(edges), rng.choice(symbols)
            edge = edge.subs({s: x for s, x in at.items() if s != m})
            if edge.is_polynomial(m) and sp.degree(edge, m) == 1:
                at[m] = -edge.subs(m, 0) / edge.diff(m)
        if all(
            at[m] >= 0 for m, (_, relation) in zip(symbols, rows, strict=True) if relation == "<="
        ):
            value = float(function.subs(at))
            found[value != -np.inf][tuple(map(float, at.values()))] = value
    return [*found[True].items()][:3] + [*found[False].items()][:2]


def run(seed, counts):
    """Test one problem, and return the seconds that its dual took."""
    rng = random.Random(seed)
    objective, rows = random_formulas(rng)
    texts = [f"{row} {relation} 0" for row, relation in rows]
    formulas = [sp.sympify(each) for each in (objective, *(row for row, _ in rows))]
    used = {str(s) for each in formulas for s in each.free_symbols}
    values = {name: value for name, value in PARAMETERS.items() if name in used}
    problem = duality.SymbolicProblem(
        minimize=objective.replace("Max", "max"),
        subject_to=[each.replace("Max", "max") for each in texts],
        parameters=values,
    )
    start = time.process_time()
    dual = duality.dualize(problem)
    function, _ = dual.function, str(dual)
    seconds = time.process_time() - start
    counts["dropped by the built-in test"] += any(part.is_dropped for part in dual._function.open)
    if function is None:
        print("no closed form:", seed, objective, texts)
        return seconds
    exact = {sp.Symbol(name): sp.Rational(value) for name, value in values.items()}
    formulas = [each.subs(exact).replace(sp.log, stable_log) for each in formulas]
    parts = [sp.lambdify(sp.symbols("x y"), each, "numpy") for each in formulas]
    symbols, wrong = [dual.multiplier(k) for k in range(len(rows))], []
    for weights, value in trial_multipliers(function.subs(exact), symbols, rows, rng):

        def lagrangian(x, y, weights=(1.0, *weights)):
            return sum(w * part(x, y) for w, part in zip(weights, parts, strict=True))

        counts["points inside the domain" if value > -np.inf else "points outside it"] += 1
        wrong += [] if agrees(value, lagrangian) else [(weights, value)]
    counts["with a closed form"] += 1
    counts["of which are −∞ everywhere"] += function.subs(exact) == -sp.oo
    counts["that disagree"] += bool(wrong)
    if wrong:
        print("DISAGREES:", seed, objective, texts, function, wrong)
    return seconds


@np.errstate(all="ignore")
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options, counts = parser.parse_args(), Counter()
    times = [run(seed, counts) for seed in range(options.seed, options.seed + options.count)]
    print(f"{options.count} formulas")
    for name, count in counts.items():
        print(f"{count:5} {name}")
    print(f"slowest {max(times):.2f} s, median {np.median(times):.2f} s")


if __name__ == "__main__":
    main()
