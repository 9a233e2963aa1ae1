"""An order that cannot be filled: 30 chairs and 10 tables take 110 hours, and there are 100."""

import cvxpy as cp

chairs, tables = cp.Variable(name="chairs"), cp.Variable(name="tables")
problem = cp.Problem(
    cp.Maximize(20 * chairs + 70 * tables),
    [
        (2 * chairs + 5 * tables <= 100).set_label("workshop hours"),
        (3 * chairs + 12 * tables <= 400).set_label("timber"),
        (chairs >= 30).set_label("chair order"),
        (tables >= 10).set_label("table order"),
    ],
)
