import cvxpy as cp

S = cp.Variable((2, 2), symmetric=True)
problem = cp.Problem(cp.Minimize(cp.huber(S[1, 0]) + cp.norm1(S) / 3), [S[0, 1] >= 2])
