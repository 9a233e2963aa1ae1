"""What `check` costs on a Pyomo model of 10,000 variables, beside writing its .nl file.

    python benchmarks/sparse_control.py

The model steers x′ = f(x, u) to 0 over 5,000 steps. It is checked at its optimum, with no
multipliers, at a feasible point that is not optimal, and at an infeasible one.
"""

import math
import tempfile
import time
from pathlib import Path

import pyomo.environ as pyo

import duality

DYNAMICS = {
    "sin x + u": lambda x, u, sin=pyo.sin: sin(x) + u,
    "xu + u": lambda x, u, sin=None: x * u + u,
    "x + u": lambda x, u, sin=None: x + u,
}


def model(f, steps):
    m = pyo.ConcreteModel()
    m.x, m.u = pyo.Var(range(steps + 1)), pyo.Var(range(steps), bounds=(-1, 1))
    m.cost = pyo.Objective(expr=sum(m.x[t + 1] ** 2 + m.u[t] ** 2 / 10 for t in m.u) / steps)
    m.step = pyo.Constraint(
        range(steps), rule=lambda m, t: m.x[t + 1] == m.x[t] + f(m.x[t], m.u[t]) / steps
    )
    m.start = pyo.Constraint(expr=m.x[0] == 0.5)
    return m


def best_time(work, *args):
    times = []
    for _ in range(3):
        began = time.process_time()
        result = work(*args)
        times.append(time.process_time() - began)
    return min(times), result


def main(steps=5000):
    print("| x′ | at the optimum | at a worse point | at an infeasible point |")
    print("| --- | ---: | ---: | ---: |")
    for name, f in DYNAMICS.items():
        m, drifting = model(f, steps), [0.5]
        for _ in range(steps):
            drifting.append(drifting[-1] + f(drifting[-1], 0, math.sin) / steps)
        best = duality.verify(m).point
        points = [
            {"x": best[m.x].to_list(), "u": best[m.u].to_list()},
            *({"x": drifting, "u": [u] * steps} for u in (0, 0.1)),
        ]
        with tempfile.TemporaryDirectory() as folder:
            writing, _ = best_time(m.write, str(Path(folder, "control.nl")))
        checks = (best_time(duality.check, m, point) for point in points)
        cells = [f"{seconds / writing:.1f}, {report.verdict}" for seconds, report in checks]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
