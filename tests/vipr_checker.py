"""A checker of VIPR 1.1 files, written from the format's specification, in Python's fractions."""

import math
from fractions import Fraction

SENSES = {"G": 1, "E": 0, "L": -1}


def checked_claim(text):
    """Return the words after RTP. Raises AssertionError unless the file proves them."""
    words = iter(" ".join(line for line in text.splitlines() if line[:1] != "%").split())

    def after(keyword):
        assert next(words) == keyword
        return next(words)

    def vector(first):
        if first == "OBJ":
            return cost
        return {int(next(words)): Fraction(next(words)) for _ in range(int(first))}

    def constraint():
        _, sense, b = next(words), SENSES[next(words)], Fraction(next(words))
        return vector(next(words)), sense, b

    assert after("VER") == "1.1"
    _ = [next(words) for _ in range(int(after("VAR")))]
    whole = {int(next(words)) for _ in range(int(after("INT")))}
    assert after("OBJ") == "min"
    cost = vector(next(words))
    count, _ = int(after("CON")), next(words)
    lines = [(constraint(), frozenset()) for _ in range(count)]
    claim = [kind := after("RTP"), *(next(words) for _ in range(2 * (kind == "range")))]
    best = math.inf
    for _ in range(int(after("SOL"))):
        _, x = next(words), vector(next(words))
        assert all(x.get(j, 0).denominator == 1 for j in whole)
        for (a, sense, b), _ in lines:
            excess = dot(a, x) - b
            assert sense * excess >= 0 if sense else excess == 0
        best = min(best, dot(cost, x))
    for place in range(count, count + int(after("DER"))):
        stated, rule = constraint(), after("{")
        if rule == "asm":
            assumed = frozenset([place])
        elif rule == "sol":
            assert stated[:2] == (cost, -1) and stated[2] >= best
            assumed = frozenset()
        elif rule == "uns":
            i, first, j, second = (int(next(words)) for _ in range(4))
            (a, low, b), (other, high, c) = lines[first][0], lines[second][0]
            assert (a, low, high, b + 1) == (other, -1, 1, c) and is_whole(a, whole) and b % 1 == 0
            assert dominates(lines[i][0], stated) and dominates(lines[j][0], stated)
            assumed = lines[i][1] - {first} | lines[j][1] - {second}
        else:
            weights = vector(next(words))
            a, sense, b = total([(weight, lines[i][0]) for i, weight in weights.items()])
            assert rule == "lin" or (sense and is_whole(a, whole))
            assert dominates(
                (a, sense, b if rule == "lin" else sense * math.ceil(sense * b)), stated
            )
            assumed = frozenset().union(*(lines[i][1] for i in weights))
        assert after("}") == "-1"
        lines.append((stated, assumed))
    if kind == "range":
        assert claim[2] == "inf" or best <= Fraction(claim[2])
    if claim[1:2] != ["-inf"]:
        goal = (cost, 1, Fraction(claim[1])) if kind == "range" else ({}, 1, 1)
        assert dominates(lines[-1][0], goal) and not lines[-1][1]
    return claim


def dot(a, x):
    return sum(entry * x.get(j, 0) for j, entry in a.items())


def is_whole(a, whole):
    return all(j in whole and entry.denominator == 1 for j, entry in a.items())


def total(terms):
    senses = {1 if weight * sense > 0 else -1 for weight, (_, sense, _) in terms if sense}
    assert len(senses) <= 1
    columns = {j for _, (a, _, _) in terms for j in a}
    a = {j: sum(weight * row.get(j, 0) for weight, (row, _, _) in terms) for j in columns}
    return {j: v for j, v in a.items() if v}, sum(senses), sum(w * b for w, (_, _, b) in terms)


def dominates(known, wanted):
    (a, sense, b), (other, way, c) = known, wanted
    if not a and (sense * b > 0 if sense else b != 0):
        return True
    return a == other and sense in (0, way) and (way * (b - c) >= 0 if way else b == c)
