"""The bounds on a graph's inputs that rows such as 2x <= 3 state."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction

from duality.model.graph.polynomials import Expansion, combination, degree
from duality.model.graph.ranges import Range


def simple_bounds(
    inputs: int,
    expand: Expansion,
    rows: Iterable[tuple[int, int, bool]],
    parameters: Sequence[float] = (),
) -> list[Range]:
    """Return each input's range. The last inputs are the `parameters`, which have these values.

    A row is its smaller side, its larger side, and whether they are equal. One that holds a
    parameter gives no bound, since the parameter may change.
    """
    count = inputs - len(parameters)
    box: list[Range] = [*[(-math.inf, math.inf)] * count, *((x, x) for x in parameters)]
    for small, large, is_equality in rows:
        if (left := expand(small)) is None or (right := expand(large)) is None:
            continue
        row = {key: a for key, a in combination([left, right], [1, -1]).items() if a}
        constant = row.pop((), 0)
        if len(row) != 1 or degree(row) != 1:
            continue
        (((j,), a),) = row.items()
        limit, (low, high) = -Fraction(constant) / Fraction(a), box[j]
        if j < count:
            box[j] = (
                max(low, limit) if a < 0 or is_equality else low,
                min(high, limit) if a > 0 or is_equality else high,
            )
    return box
