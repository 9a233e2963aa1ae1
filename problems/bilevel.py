"""J. F. Bard's linear bilevel example: the leader picks x, and the follower answers with y."""

import cvxpy as cp

import duality

x, y = cp.Variable(nonneg=True, name="x"), cp.Variable(name="y")
rows = [x + y >= 3, y <= 2 * x, 2 * x + y <= 12, 3 * x - 2 * y <= 4, y >= 0]
follower = duality.kkt(cp.Problem(cp.Minimize(y), rows), outer=[x])
problem = cp.Problem(cp.Minimize(x - 4 * y), follower.with_binaries(bound=100))
