"""Problems of W. Hock and K. Schittkowski, Test Examples for Nonlinear Programming Codes (1981).

By number: the problem at its published start, and its published optimal value.
"""

import numpy as np
from numpy import log, sin, sqrt

from duality import NonlinearProblem


def hs(f, start, value, at_least_0=None, equal_0=None, low=None, high=None):
    """The book's inequalities are c(x) >= 0."""
    inequalities = [lambda x: -np.array(at_least_0(*x))] if at_least_0 else []
    inequalities += [lambda x: np.subtract(low, x)] if low is not None else []
    inequalities += [lambda x: np.subtract(x, high)] if high is not None else []
    equalities = [lambda x: equal_0(*x)] if equal_0 else []
    problem = NonlinearProblem(
        lambda x: f(*x), inequalities=inequalities, equalities=equalities, start=start
    )
    return problem, value


PROBLEMS = {
    1: hs(lambda a, b: 100 * (b - a**2) ** 2 + (1 - a) ** 2, [-2, 1], 0, lambda a, b: b + 1.5),
    5: hs(lambda a, b: sin(a + b) + (a - b) ** 2 - 1.5 * a + 2.5 * b + 1, [0, 0],
          -sqrt(3) / 2 - np.pi / 3, low=[-1.5, -3], high=[4, 3]),
    6: hs(lambda a, b: (1 - a) ** 2, [-1.2, 1], 0, equal_0=lambda a, b: 10 * (b - a**2)),
    7: hs(lambda a, b: log(1 + a**2) - b, [2, 2], -sqrt(3),
          equal_0=lambda a, b: (1 + a**2) ** 2 + b**2 - 4),
    10: hs(lambda a, b: a - b, [-10, 10], -1, lambda a, b: -3 * a**2 + 2 * a * b - b**2 + 1),
    14: hs(lambda a, b: (a - 2) ** 2 + (b - 1) ** 2, [2, 2], 9 - 2.875 * sqrt(7),
           lambda a, b: 1 - a**2 / 4 - b**2, lambda a, b: a - 2 * b + 1),
    15: hs(lambda a, b: 100 * (b - a**2) ** 2 + (1 - a) ** 2, [-2, 1], 306.5,
           lambda a, b: [a * b - 1, a + b**2, 0.5 - a]),
    19: hs(lambda a, b: (a - 10) ** 3 + (b - 20) ** 3, [20.1, 5.84], -6961.81381,
           lambda a, b: [(a - 5) ** 2 + (b - 5) ** 2 - 100, 82.81 - (a - 6) ** 2 - (b - 5) ** 2],
           low=[13, 0], high=100),
    26: hs(lambda a, b, c: (a - b) ** 2 + (b - c) ** 4, [-2.6, 2, 2], 0,
           equal_0=lambda a, b, c: (1 + b**2) * a + c**4 - 3),
    29: hs(lambda a, b, c: -a * b * c, [1, 1, 1], -16 * sqrt(2),
           lambda a, b, c: 48 - a**2 - 2 * b**2 - 4 * c**2),
    33: hs(lambda a, b, c: (a - 1) * (a - 2) * (a - 3) + c, [0, 0, 3], sqrt(2) - 6,
           lambda a, b, c: [c**2 - a**2 - b**2, a**2 + b**2 + c**2 - 4, 5 - c], low=0),
    37: hs(lambda a, b, c: -a * b * c, [10, 10, 10], -3456,
           lambda a, b, c: [72 - a - 2 * b - 2 * c, a + 2 * b + 2 * c], low=0, high=42),
    39: hs(lambda a, b, c, d: -a, [2, 2, 2, 2], -1,
           equal_0=lambda a, b, c, d: [b - a**3 - c**2, a**2 - b - d**2]),
    40: hs(lambda a, b, c, d: -a * b * c * d, [0.8] * 4, -0.25,
           equal_0=lambda a, b, c, d: [a**3 + b**2 - 1, a**2 * d - c, d**2 - b]),
    49: hs(lambda a, b, c, d, e: (a - b) ** 2 + (c - 1) ** 2 + (d - 1) ** 4 + (e - 1) ** 6,
           [10, 7, 2, -3, 0.8], 0,
           equal_0=lambda a, b, c, d, e: [a + b + c + 4 * d - 7, c + 5 * e - 6]),
    62: hs(lambda a, b, c: -32.174 * (
               255 * log((a + b + c + 0.03) / (0.09 * a + b + c + 0.03))
               + 280 * log((b + c + 0.03) / (0.07 * b + c + 0.03))
               + 290 * log((c + 0.03) / (0.13 * c + 0.03))),
           [0.7, 0.2, 0.1], -26272.51448, equal_0=lambda a, b, c: a + b + c - 1, low=0, high=1),
    64: hs(lambda a, b, c: 5 * a + 50000 / a + 20 * b + 72000 / b + 10 * c + 144000 / c,
           [1, 1, 1], 6299.842428, lambda a, b, c: 1 - 4 / a - 32 / b - 120 / c, low=1e-5),
    71: hs(lambda a, b, c, d: a * d * (a + b + c) + c, [1, 5, 5, 1], 17.0140173,
           lambda *x: np.prod(x) - 25, lambda *x: np.dot(x, x) - 40, low=1, high=5),
    78: hs(lambda *x: np.prod(x), [-2, 1.5, 2, -1, -1], -2.91970041,
           equal_0=lambda a, b, c, d, e: [
               a**2 + b**2 + c**2 + d**2 + e**2 - 10, b * c - 5 * d * e, a**3 + b**3 + 1]),
    100: hs(lambda a, b, c, d, e, f, g: (
                (a - 10) ** 2 + 5 * (b - 12) ** 2 + c**4 + 3 * (d - 11) ** 2 + 10 * e**6
                + 7 * f**2 + g**4 - 4 * f * g - 10 * f - 8 * g),
            [1, 2, 0, 4, 0, 1, 1], 680.6300573,
            lambda a, b, c, d, e, f, g: [
                127 - 2 * a**2 - 3 * b**4 - c - 4 * d**2 - 5 * e,
                282 - 7 * a - 3 * b - 10 * c**2 - d + e,
                196 - 23 * a - b**2 - 6 * f**2 + 8 * g,
                -4 * a**2 - b**2 + 3 * a * b - 2 * c**2 - 5 * f + 11 * g]),
    110: hs(lambda *x: np.sum(log(np.subtract(x, 2)) ** 2 + log(np.subtract(10, x)) ** 2)
            - np.prod(x) ** 0.2, [9] * 10, -45.77846971, low=2.001, high=9.999),
}  # fmt: skip
