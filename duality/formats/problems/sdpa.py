"""SDPA files, sparse or dense:  minimize cᵀx  subject to  Σ xᵢFᵢ − F₀ ⪰ 0,  block by block."""

import math
import re
from collections.abc import Iterator
from itertools import islice

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.formats.text import PathLike
from duality.judge.guard.conversion_check import validate_blocks
from duality.model.arrays import Array
from duality.model.defined_names import ArrayNames
from duality.runtime.errors import InputError

_MAX_VARIABLES = 1_000_000
_MAX_BLOCKS = 100_000
#: The entries of all blocks together: one block of order 10,000.
_MAX_ENTRIES = 10**8

_PUNCTUATION = str.maketrans(",(){}=", "      ")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?")
_IF_SPARSE = "a .dat file is read as dense SDPA, and a sparse one is named .dat-s"
#: SCIP-SDP's sections, which other readers take for comments.
_SECTION = re.compile(r"^\*(INTEGER|RANK1)\*?[ \t]*$", re.MULTILINE)

#: A block's numbers, by their column-major place in it and the matrix that they belong to.
_Entries = dict[tuple[int, int], float]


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
        """Read `count` numbers of the header, over any number of lines.

        Words may follow the last.
        """
        values: list[float] = []
        for words in self:
            needed = count - len(values)
            values += map(self.number, words[:needed])
            if len(words) > needed and _NUMBER.fullmatch(words[needed]):
                raise self.error(f"there are more than the {count} numbers expected for {what}")
            if len(values) == count:
                return values
        raise self.error(f"the file ends before {what}, so it is truncated")


def parse_sdpa(path: PathLike, text: str, is_dense: bool = False) -> cp.Problem:
    """Parse an SDPA file into a problem with a constraint for each block."""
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
    blocks = _dense_entries(lines, m, sizes) if is_dense else _sparse_entries(lines, costs, sizes)
    problem = _to_problem(costs, blocks, sizes, _integers(lines, text, m))
    validate_blocks(problem, costs, blocks)
    return problem


def _to_problem(
    costs: list[float], blocks: list[_Entries], sizes: list[int], integers: tuple[Array] | bool
) -> cp.Problem:
    x = cp.Variable(len(costs), name=ArrayNames().variable(), integer=integers)
    constraints = [
        _block(x, *each).set_label(f"block {k}")
        for k, each in enumerate(zip(blocks, sizes, strict=True), 1)
    ]
    c = cp.Constant(np.array(costs), name=ArrayNames().constant("c", len(costs)))
    return cp.Problem(cp.Minimize(c @ x), constraints)


def _sparse_entries(lines: _Lines, costs: list[float], sizes: list[int]) -> list[_Entries]:
    m, count = len(costs), len(sizes)
    blocks: list[_Entries] = [{} for _ in sizes]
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
    return blocks


def _dense_entries(lines: _Lines, m: int, sizes: list[int]) -> list[_Entries]:
    """Read dense matrices, which list each block in full, or the diagonal of a diagonal block."""
    numbers = (lines.number(word) for words in lines for word in words)
    blocks: list[_Entries] = [{} for _ in sizes]
    for matrix in range(m + 1):
        for block, n in zip(blocks, sizes, strict=True):
            count = n * n if n > 0 else -n
            values = np.array(list(islice(numbers, count)))
            if len(values) < count:
                raise lines.error(f"the file ends inside matrix {matrix}; {_IF_SPARSE}")
            if n > 0 and np.any(values.reshape(n, n) != values.reshape(n, n).T):
                raise lines.error(f"a block of matrix {matrix} is not symmetric; {_IF_SPARSE}")
            block |= {(int(place), matrix): values[place] for place in np.flatnonzero(values)}
    if next(numbers, None) is not None:
        raise lines.error(f"there are more numbers than {m + 1} matrices hold; {_IF_SPARSE}")
    return blocks


def _integers(lines: _Lines, text: str, m: int) -> tuple[Array] | bool:
    """Return the places of the integer variables, from the lines *1, *2, … after *INTEGER."""
    places = []
    for section in _SECTION.finditer(text):
        lines.line = text.count("\n", 0, section.start()) + 1
        if section[1] != "INTEGER":
            raise lines.error(f"SCIP-SDP's section *{section[1]} is not convex, so not supported")
        for line in text[section.end() :].split("\n")[1:]:
            lines.line += 1
            if listed := re.fullmatch(r"\*\s*([0-9]+)\s*", line):
                places.append(lines.whole(float(listed[1]), 1, m, "an integer variable") - 1)
            elif line.strip():
                break
    return (np.unique(places),) if places else False


def _block(x: cp.Variable, entries: _Entries, n: int) -> cp.Constraint:
    places = np.array(list(entries), dtype=int).reshape(-1, 2).T
    shape = (n * n if n > 0 else -n, x.size + 1)
    stacked = sp.csc_array((np.array(list(entries.values()), float), tuple(places)), shape=shape)
    image = cp.Constant(stacked[:, 1:]) @ x
    if n <= 1:
        return image >= stacked[:, [0]].toarray().ravel()
    offset = sp.csc_array(stacked[:, [0]].reshape((n, n)))
    return cp.reshape(image, (n, n), order="F") >> offset
