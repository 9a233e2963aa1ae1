"""Random DCP problems: nested atoms, feasible at a known point and bounded."""

import cvxpy as cp
import numpy as np

#: Convex and nondecreasing, so that they take any convex argument.
RISING = [
    cp.pos,
    cp.logistic,
    lambda z: cp.exp(z / 4),
    lambda z: cp.maximum(z, z[::-1], -0.5),
    lambda z: cp.square(cp.pos(z)) / 4,
    lambda z: cp.power(cp.pos(z), 1.5) / 2,
    lambda z: cp.huber(cp.pos(z)),
    lambda z: cp.cummax(z),
    lambda z: -cp.log(30 - z),
    lambda z: -cp.sqrt(30 - z),
    lambda z: cp.cumsum(z) / 2 + cp.max(z),
]
ON_AFFINE = [
    lambda z: z,
    cp.abs,
    cp.square,
    cp.huber,
    lambda z: cp.power(z, 4) / 8,
    lambda z: cp.inv_pos(z + 4),
    lambda z: -cp.entr(z + 4),
    lambda z: cp.kl_div(z + 4, z[::-1] + 5),
    lambda z: cp.norm(z, 3) + z,
    lambda z: cp.quad_over_lin(z, z[0] + 5) + z,
    lambda z: z - cp.geo_mean(z + 4),
    lambda z: z + cp.quad_form(z, np.eye(3) + 0.5) / 4,
    lambda z: z + cp.lambda_max(cp.diag(z) + 0.3),
]
TO_SCALAR = [
    cp.sum,
    cp.max,
    cp.log_sum_exp,
    lambda z: cp.sum_largest(z, 2),
    lambda z: cp.norm(cp.pos(z)),
    lambda z: np.array([0.0, 1.0, 2.0]) @ z,
    lambda z: z[1],
]


def random_problem(seed, objective_scale=1.0, constraint_scale=1.0):
    """The problem and its variable. x = 0 is strictly feasible."""
    rng = np.random.default_rng(seed)
    x = cp.Variable(4, name="x", **[{}, {"bounds": [-1, 2]}][rng.integers(2)])

    def pick(options):
        return options[rng.integers(len(options))]

    def convex():
        z = pick(ON_AFFINE)(rng.normal(size=(3, 4)) / 2 @ x + rng.uniform(-1, 1, 3))
        for _ in range(rng.integers(3)):
            z = pick(RISING)(z)
        return z

    objective = pick(TO_SCALAR)(convex()) + rng.normal(size=4) @ x + 3
    constraints = [pick([cp.norm1, cp.norm2, cp.norm_inf])(x) <= 1.5]
    x.value = np.zeros(4)
    for _ in range(rng.integers(3)):
        g = pick([lambda z: z, *TO_SCALAR])(convex())
        constraints.append(
            constraint_scale * g <= constraint_scale * (g.value + rng.uniform(0.1, 1))
        )
    x.value = None
    if rng.integers(2):
        constraints.append(constraint_scale * rng.normal(size=4) @ x == 0)
    goal = cp.Minimize(objective) if rng.integers(2) else cp.Maximize(-objective)
    return cp.Problem(objective_scale * goal, constraints), x
