import cvxpy as cp

x = cp.Variable()
constraints = [cp.bmat([[x, 1], [1, 2 * x]]) >> 0, cp.exp(x) + cp.power(x, 3) <= 5.1, x**2 <= 2]
problem = cp.Problem(cp.Minimize(x), constraints)
