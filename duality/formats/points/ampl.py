"""The `.sol` files that solvers such as Ipopt write for an `.nl` file, in text form.

After the solver's message come `Options`, four counts, the duals, the values, and `objno` with the
status. There are no names, so the order is that of the `.nl` file.
"""

from duality.formats.points.saved_point import SavedPoint
from duality.formats.points.solution_lines import SolutionFile


def read_ampl(file: SolutionFile) -> SavedPoint:
    """Read the values, and the duals if there are any. Those are shadow prices."""
    lines = file.after("Options")

    def numbers(count: float) -> list[float]:
        found = [file.number(*line) for _, line in zip(range(int(count)), lines, strict=False)]
        if len(found) < count:
            raise file.truncated()
        return found

    (count,) = numbers(1)
    # More than four options mean that there are two fewer, and that a tolerance follows the counts.
    numbers(count - 2 * (count > 4))
    _, dual_count, _, value_count, *_ = numbers(4 + (count > 4))
    duals, values = numbers(dual_count), numbers(value_count)
    if not values:
        raise file.no_solution(file.lines[0][1])
    if not next(lines, (0, ""))[1].startswith("objno"):
        raise file.truncated()
    columns = [(str(j), value, None) for j, value in enumerate(values)]
    rows = [(str(i), dual) for i, dual in enumerate(duals)]
    return file.solution([*columns], [*rows], by_position=True, is_for_nl=True)
