"""Points inside a circle against points outside it. No line separates them, but a plane does once
φ(x) = (x₁, x₂, x₁², x₂²). The dual never forms φ: it needs only K(x, z) = x·z + x²·z²."""

import cvxpy as cp
import numpy as np

rng = np.random.default_rng(0)
inside = np.arange(40) < 20
radius = np.where(inside, rng.uniform(0, 0.8, 40), rng.uniform(1.2, 2, 40))
angle = rng.uniform(0, 2 * np.pi, 40)
points = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
y = cp.Constant(np.where(inside, 1.0, -1.0), name="y")

Phi = cp.Constant(np.hstack([points, points**2]), name="Phi")
w, b = cp.Variable(4, name="w"), cp.Variable(name="b")
problem = cp.Problem(
    cp.Minimize(cp.sum_squares(w) / 2), [(cp.multiply(y, Phi @ w + b) >= 1).set_label("margin")]
)

K = cp.Constant(points @ points.T + points**2 @ points.T**2, name="K")
alpha = cp.Variable(40, name="alpha")
dual = cp.Problem(
    cp.Maximize(cp.sum(alpha) - cp.quad_form(cp.multiply(y, alpha), K) / 2),
    [y @ alpha == 0, alpha >= 0],
)
