"""Every small change to a proof file."""

import copy
from fractions import Fraction as F
from functools import reduce
from operator import getitem

WORDS = {"<=": ["="], "=": ["<="], "minimize": ["maximize"], "maximize": ["minimize"]}
WORDS |= {"linear": ["poly", "rbf"], "poly": ["linear", "rbf"], "rbf": ["linear", "poly"]}
WORDS |= {"inf": ["-inf", "0"], "-inf": ["inf", "0"], "program": [], "svm": [], "duality-proof": []}
WORDS |= {"float": ["decimal"], "decimal": ["float"]}
KINDS = ["second-order", "exponential", "power", "semidefinite", "products"]
WORDS |= dict.fromkeys(KINDS, KINDS)


def others(value):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1, value - 1, -value]
    if isinstance(value, list):
        return [None, [], value[1:], value[:-1], value[::-1], value + value[:1]]
    if not isinstance(value, str):
        return [None] if value else [[], [[0, "1"]], [[1, "1"]], [[0, "1"], [1, "1"]], ["1", "1"]]
    if value in WORDS:
        return WORDS[value]
    v, hair = F(value), F(1, 10**30)
    return [*map(str, (v + hair, v - hair, v + 1, v - 1, -v, 2 * v, 0)), "inf", "-inf"]


def changes(data, path=()):
    items = data.items() if isinstance(data, dict) else enumerate(data)
    for key, value in items:
        yield from (((*path, key), other) for other in others(value) if other != value)
        if isinstance(value, dict | list):
            yield from changes(value, (*path, key))


def changed(data, path, value):
    data = copy.deepcopy(data)
    reduce(getitem, path[:-1], data)[path[-1]] = value
    return data
