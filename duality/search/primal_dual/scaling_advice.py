"""Name the row or the variable whose scaling is likely to defeat a solver."""

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.model.internals import coefficients
from duality.model.names import entry_names
from duality.model.spaces import is_plain
from duality.model.standard_form import Block, Model
from duality.model.trees import is_matrix_form
from duality.report.results import row_name

#: Coefficients that differ by less than this factor trouble no solver.
_WIDE = 1e5


def scaling_note(model: Model) -> tuple[str, ...]:
    """Return a note on the row or variable whose coefficients differ most, if they do by much."""
    blocks = [b for b in model.blocks if len(b.sides) == 1 and is_matrix_form(*b.sides)]
    if not blocks or not all(is_plain(v) and v.is_real() for v in model.variables):
        return ()
    matrix = sp.coo_array(coefficients([b.sides[0] for b in blocks], model.variables)[0])
    if not matrix.nnz:
        return ()
    sizes = np.abs(matrix.data)
    by_row, by_column = _widest(matrix.row, sizes), _widest(matrix.col, sizes)
    is_row = sizes[by_row[1]] / sizes[by_row[0]] >= _WIDE
    small, large = by_row if is_row else by_column
    if sizes[large] / sizes[small] < _WIDE:
        return ()
    row, column = _row(blocks, matrix.row[large]), _column(model, matrix.col[large])
    where = f"{row} has" if is_row else f"the variable {column} has"
    largest = f"on {column}" if is_row else f"in {row}"
    return (
        f"The model is badly scaled: {where} coefficients from {sizes[small]:.3g} to "
        f"{sizes[large]:.3g}, the largest {largest}. Solvers lose accuracy there, so change its "
        "units, or make a big M as small as the data allows.",
    )


def _widest(groups: Array, sizes: Array) -> tuple[int, int]:
    """Return the places of the least and greatest size, in the group with the largest ratio."""
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, sizes)
    large = int(np.argmax(sizes / least[groups]))
    return int(np.argmin(np.where(groups == groups[large], sizes, np.inf))), large


def _row(blocks: list[Block], place: int) -> str:
    for block in blocks:
        side = block.sides[0]
        for source in block.sources:
            rows = source.extract(np.arange(side.size).reshape(side.shape, order="F"), -1)
            if (found := np.flatnonzero(rows == place)).size:
                return row_name(source.label, np.shape(rows), found[0], source.names)
        place -= side.size
    return "a row"


def _column(model: Model, place: int) -> str:
    owners = {twin.id: own for own, twin in model.originals}
    for variable in model.variables:
        if place < variable.size:
            index = np.unravel_index(place, variable.shape or (1,), order="F")
            flat = int(np.ravel_multi_index(index, variable.shape or (1,)))
            names = entry_names(owners.get(variable.id, variable))
            return row_name(variable.name(), variable.shape, flat, names)
        place -= variable.size
    return "a variable"
