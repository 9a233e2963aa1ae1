"""The functions of one argument in an expression graph, each with its first two derivatives."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import erf

from duality.model.arrays import Array

_Of = Callable[[Array], Array]


class Function(NamedTuple):
    """f, f′ and f″. Outside its domain f is NaN, and where it has no derivative that is."""

    value: _Of
    slope: _Of
    curvature: _Of


def _bell(z: Array) -> Array:
    return np.asarray(2 / np.sqrt(np.pi) * np.exp(-z * z))


FUNCTIONS = {
    "exp": Function(np.exp, np.exp, np.exp),
    "log": Function(np.log, np.reciprocal, lambda z: -1 / z**2),
    "sin": Function(np.sin, np.cos, lambda z: -np.sin(z)),
    "cos": Function(np.cos, lambda z: -np.sin(z), lambda z: -np.cos(z)),
    "tan": Function(np.tan, lambda z: np.cos(z) ** -2, lambda z: 2 * np.tan(z) / np.cos(z) ** 2),
    "sinh": Function(np.sinh, np.cosh, np.sinh),
    "cosh": Function(np.cosh, np.sinh, np.cosh),
    "tanh": Function(
        np.tanh, lambda z: np.cosh(z) ** -2, lambda z: -2 * np.tanh(z) / np.cosh(z) ** 2
    ),
    "asin": Function(np.arcsin, lambda z: (1 - z * z) ** -0.5, lambda z: z * (1 - z * z) ** -1.5),
    "acos": Function(
        np.arccos, lambda z: -((1 - z * z) ** -0.5), lambda z: -z * (1 - z * z) ** -1.5
    ),
    "atan": Function(np.arctan, lambda z: 1 / (1 + z * z), lambda z: -2 * z / (1 + z * z) ** 2),
    "asinh": Function(
        np.arcsinh, lambda z: (z * z + 1) ** -0.5, lambda z: -z * (z * z + 1) ** -1.5
    ),
    "acosh": Function(
        np.arccosh, lambda z: (z * z - 1) ** -0.5, lambda z: -z * (z * z - 1) ** -1.5
    ),
    "atanh": Function(np.arctanh, lambda z: 1 / (1 - z * z), lambda z: 2 * z / (1 - z * z) ** 2),
    "erf": Function(erf, _bell, lambda z: -2 * z * _bell(z)),
    # At the kink, 0 is a subgradient.
    "abs": Function(np.abs, np.sign, lambda z: np.where(z == 0, np.nan, 0.0)),
}
#: The functions that `Graph.call` takes. Only the last two take several arguments.
NAMES = (*FUNCTIONS, "sqrt", "log10", "log2", "max", "min")
