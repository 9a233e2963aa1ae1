"""SDPA sparse files:  minimize cᵀx  subject to  Σ xᵢFᵢ − F₀ ⪰ 0,  block by block."""

import math
import re
from collections.abc import Iterator

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.errors import InputError
from duality.formats.text import PathLike

_MAX_VARIABLES = 1_000_000
_MAX_BLOCKS = 100_000
#: The entries of all blocks together: one block of order 10,000.
_MAX_ENTRIES = 10**8

_PUNCTUATION = str.maketrans(",(){}=", "      ")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?")


class _Lines:
    def __init__(self, path: PathLike, text: str) -> None:
        self._path, self.line = path, 0
        self._rest = iter(enumerate(text.split("\n"), start=1))

    def error(self, message: str) -> InputError:
        return InputError(f"{self._path}, line {self.line}: {message}")

    def __iter__(self) -> Iterator[list[str]]:
        for line, text in self._rest:
            words = text.translate(_PUNCTUATION).split()
            if words and words[0][0] not in '"*':
                self.line = line
                yield words

    def number(self, word: str) -> float:
        value = float(word.lower().replace("d", "e")) if _NUMBER.fullmatch(word) else math.nan
        if not math.isfinite(value):
            raise self.error(f"expected a finite number, not {word[:30]}")
        return value

    def whole(self, value: float, low: float, high: float, what: str) -> int:
        if not value.is_integer() or not low <= value <= high:
            raise self.error(
                f"{what} must be a whole number from {low:,} to {high:,}, not {value:g}"
            )
        return int(value)

    def take(self, count: int, what: str) -> list[float]:
        """Numbers of the header, over as many lines as it takes. Words may follow the last one."""
        values: list[float] = []
        for words in self:
            needed = count - len(values)
            values += map(self.number, words[:needed])
            if len(words) > needed and _NUMBER.fullmatch(words[needed]):
                raise self.error(f"there are more than the {count} numbers expected for {what}")
            if len(values) == count:
                return values
        raise self.error(f"the file ends before {what}, so it is truncated")


def parse_sdpa(path: PathLike, text: str) -> cp.Problem:
    """The problem in an SDPA sparse file, with a constraint for each block."""
    lines = _Lines(path, text)
    m, count = (
        lines.whole(lines.take(1, what)[0], 1, most, what)
        for what, most in (
            ("the number of variables", _MAX_VARIABLES),
            ("the number of blocks", _MAX_BLOCKS),
        )
    )
    sizes = [
        lines.whole(size, -_MAX_ENTRIES, _MAX_ENTRIES, "a block size")
        for size in lines.take(count, "the block sizes")
    ]
    if 0 in sizes or sum(n * n if n > 0 else -n for n in sizes) > _MAX_ENTRIES:
        raise lines.error(
            f"the blocks must hold from 1 to {_MAX_ENTRIES:,} entries in all, and none 0"
        )
    costs = lines.take(m, "the objective")
    blocks: list[dict[tuple[int, int], float]] = [{} for _ in sizes]
    for words in lines:
        if len(words) < 5 or (len(words) > 5 and _NUMBER.fullmatch(words[5])):
            raise lines.error("an entry is five numbers: matrix, block, row, column and value")
        *places, value = map(lines.number, words[:5])
        matrix = lines.whole(places[0], 0, m, "the matrix number")
        block = lines.whole(places[1], 1, count, "the block number") - 1
        n = sizes[block]
        i, j = (lines.whole(place, 1, abs(n), "a row or column") - 1 for place in places[2:])
        if n < 0 and i != j:
            raise lines.error("an entry of a diagonal block lies off the diagonal")
        for row in {i} if n < 0 else {i + n * j, j + n * i}:
            if blocks[block].setdefault((row, matrix), value) != value:
                raise lines.error("this entry was already given another value")
    if not any(matrix == m for block in blocks for _, matrix in block) and costs[-1]:
        raise lines.error(f"the file ends with no entry for matrix {m}, so it looks truncated")
    x = cp.Variable(m, name="x")
    constraints = [
        _block(x, *each).set_label(f"block {k}")
        for k, each in enumerate(zip(blocks, sizes, strict=True), 1)
    ]
    return cp.Problem(cp.Minimize(cp.Constant(np.array(costs), name="c") @ x), constraints)


def _block(x: cp.Variable, entries: dict[tuple[int, int], float], n: int) -> cp.Constraint:
    places = np.array(list(entries), dtype=int).reshape(-1, 2).T
    shape = (n * n if n > 0 else -n, x.size + 1)
    stacked = sp.csc_array((np.array(list(entries.values()), float), tuple(places)), shape=shape)
    image = cp.Constant(stacked[:, 1:]) @ x
    if n <= 1:
        return image >= stacked[:, [0]].toarray().ravel()
    offset = sp.csc_array(stacked[:, [0]].reshape((n, n)))
    return cp.reshape(image, (n, n), order="F") >> offset
