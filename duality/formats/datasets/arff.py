"""Read ARFF, the format of Weka and OpenML: declared attributes, then dense or sparse rows.

SciPy's reader takes neither sparse rows nor strings, and liac-arff takes no dates.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from duality.formats.grid import Grid
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, shown

#: Sparse rows are filled in, so the size of the file does not bound rows × attributes.
MAX_CELLS = 50_000_000
#: Rows are turned into columns about this many cells at a time.
_BATCH_CELLS = 1_000_000
_SAMPLE_CHARACTERS = 100_000

_FIRST_LINE = re.compile(r"\s*+(?:%.*+\s*+)*+@(relation|attribute)\s", re.IGNORECASE)
_DECLARATIONS = re.compile(r"^[ \t]*@attribute\s.*\s+@(attribute|data)\b", re.I | re.MULTILINE)
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_TOKEN = re.compile(rf"{_QUOTED.pattern}|%.*|[{{}},]|[^\s{{}},%]+")
_NEEDS_TOKENS = re.compile(r"""['"%{}]""")
_NEEDS_UNQUOTING = re.compile(r"""['"?\s]""")
_ESCAPE = re.compile(r"\\(u001[eE]|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "u001e": "\x1e", "u001E": "\x1e"}
#: Some files give a range, as in `integer [1, 10]`, which Weka ignores.
_NUMERIC = re.compile(r"(numeric|real|integer)\s*([\[(].*[\])])?")


@dataclass(frozen=True)
class Attribute:
    """A declared column. Only a nominal one has `values`, and strings and dates are text.

    `omitted` is what a sparse row holds where it lists nothing, as a file would write it.
    """

    name: str
    is_numeric: bool = False
    values: frozenset[str] | None = None
    omitted: str = "?"


@dataclass(frozen=True, eq=False)
class Relation(Grid):
    """An ARFF file's table. Its first row has the attributes' names, and a missing cell is ""."""

    attributes: tuple[Attribute, ...]


class _Malformed(Exception):
    """What is wrong with a line, for a caller that knows which line it is."""


def is_arff(text: str) -> bool:
    """Return whether the text starts as ARFF does, or declares attributes below a stray line."""
    return bool(_FIRST_LINE.match(text) or _DECLARATIONS.search(text, 0, _SAMPLE_CHARACTERS))


def read_arff(path: PathLike, text: str) -> Relation:
    """Read the table in an ARFF file.

    A cell is checked against its type when its column is used.
    """
    source = enumerate(map(str.strip, unicodedata.normalize("NFC", text).split("\n")), 1)
    numbered = ((number, line) for number, line in source if line and line[0] != "%")
    attributes, data_line = _header(path, numbered)
    rows, lines = _rows(path, numbered, attributes), [data_line]
    pieces = [[attribute.name] for attribute in attributes]
    while batch := list(islice(rows, 1 + _BATCH_CELLS // len(attributes))):
        lines.extend(number for number, _ in batch)
        for piece, cells in zip(pieces, zip(*(row for _, row in batch), strict=True), strict=True):
            piece.append(_joined(cells))
    return Relation(path, ["\0".join(piece) for piece in pieces], lines, ",", 0, (), attributes)


def _header(
    path: PathLike, numbered: Iterator[tuple[int, str]]
) -> tuple[tuple[Attribute, ...], int]:
    """Consume lines up to @data. Return the attributes and the number of that line."""
    attributes: list[Attribute] = []
    number = 0
    try:
        for number, line in numbered:
            keyword = _TOKEN.findall(line)[0].lower()
            if keyword == "@attribute":
                attributes.append(_attribute(_tokens(line)[1:]))
            elif keyword == "@data":
                if not attributes:
                    raise _Malformed("there is no @attribute before @data")
                if set(_tokens(line)[1:]) - {","}:
                    raise _Malformed("the rows must start on the line below @data")
                return tuple(attributes), number
            elif keyword != "@relation":
                raise _Malformed(f"expected @attribute, @data or a % comment, not {shown(line)}")
        raise _Malformed("the file ends here, with no @data")
    except _Malformed as cause:
        raise InputError(f"{path}, line {number}: {cause}") from None


def _attribute(tokens: list[str]) -> Attribute:
    """Return the attribute that a name and a type declare."""
    if len(tokens) < 2 or tokens[0] == "{":
        raise _Malformed("an @attribute needs a name and a type")
    name, kind = _unquoted(tokens[0]), tokens[1:]
    if "{" in kind[1:] and _ends_in_weight(kind):
        raise _Malformed(f"{shown(name)} has an attribute weight, which is not supported")
    if kind[0] == "{":
        if kind[-1] != "}":
            raise _Malformed(f"the values of {shown(name)} do not end with }} on this line")
        values = list(filter(None, _cells(kind[1:-1]))) if "," in kind else kind[1:-1]
        return Attribute(name, False, frozenset(map(_value, values)), values[0] if values else "?")
    if _NUMERIC.fullmatch(" ".join(kind).lower()):
        return Attribute(name, is_numeric=True, omitted="0")
    if kind[0].lower() in ("string", "date"):
        return Attribute(name)
    if kind[0].lower() == "relational":
        raise _Malformed(f"{shown(name)} is a relational attribute, which is not supported")
    raise _Malformed(
        f"the type of {shown(name)}, {shown(' '.join(kind))}, is not numeric, real, integer, "
        "string, date or {values}; a name with a blank needs quotation marks"
    )


def _rows(
    path: PathLike, numbered: Iterator[tuple[int, str]], attributes: tuple[Attribute, ...]
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line, and its cell for each attribute, still quoted."""
    omitted = [attribute.omitted for attribute in attributes]
    for count, (number, line) in enumerate(numbered, 1):
        try:
            if count * len(attributes) > MAX_CELLS:
                raise _Malformed(
                    f"{counted(count, 'row')} of {len(attributes):,} attributes are past the "
                    f"limit of {MAX_CELLS:,} cells; LIBSVM format has no such limit"
                )
            if line.strip(", \t"):
                yield number, _row(line, omitted)
        except _Malformed as cause:
            raise InputError(f"{path}, line {number}: {cause}") from None


def _row(line: str, omitted: list[str]) -> list[str]:
    width = len(omitted)
    if not _NEEDS_TOKENS.search(line) and len(cells := line.split(",")) == width:
        return cells
    tokens = _tokens(line)
    if "{" in tokens[1:] and _ends_in_weight(tokens):
        raise _Malformed(f"{{{tokens[-2]}}} is an instance weight, which is not supported")
    if tokens[0] == "{":
        if tokens[-1] != "}":
            raise _Malformed("a sparse row does not end with }")
        return _sparse_row(tokens[1:-1], omitted)
    if "{" in tokens or "}" in tokens:
        raise _Malformed("a value with a brace needs quotation marks")
    if len(cells := _cells(tokens)) == width:
        return cells
    # To Weka, any run of commas and blanks is one separator.
    if len(words := [token for token in tokens if token != ","]) == width:
        return words
    count = len(cells if "," in tokens else words)
    raise _Malformed(f"{counted(count, 'value')}, where there are {counted(width, 'attribute')}")


def _sparse_row(tokens: list[str], omitted: list[str]) -> list[str]:
    """Build a whole row, from the pairs of an index and a value between its braces."""
    words = [token for token in tokens if token != ","]
    row, seen = omitted.copy(), set()
    if len(words) % 2 or "{" in words or "}" in words:
        raise _Malformed("a sparse row must list pairs of an index and a value, as in {0 1, 3 x}")
    for index, value in zip(words[::2], words[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and (j := int(index)) < len(row)):
            raise _Malformed(f"{shown(index)} is not an index from 0 to {len(row) - 1}")
        if j in seen:
            raise _Malformed(f"the index {j} is listed twice")
        seen.add(j)
        row[j] = value
    return row


def _ends_in_weight(tokens: list[str]) -> bool:
    return tokens[-3::2] == ["{", "}"] and bool(re.fullmatch(r"[-+\d.eE]+", tokens[-2]))


def _tokens(line: str) -> list[str]:
    """Return the words, quoted texts, commas and braces of a line, without its comment."""
    tokens: list[str] = _TOKEN.findall(line)
    if tokens[-1][0] == "%":
        tokens.pop()
    if any(token[0] in "'\"" and not _QUOTED.fullmatch(token) for token in tokens):
        raise _Malformed("a quotation mark is never closed")
    return tokens


def _cells(tokens: list[str]) -> list[str]:
    """Join the tokens between commas into cells.

    Words that should have been quoted stay together.
    """
    cells = [""]
    for token in tokens:
        if token == ",":
            cells.append("")
        else:
            cells[-1] = f"{cells[-1]} {token}" if cells[-1] else token
    return cells


def _joined(cells: tuple[str, ...]) -> str:
    """Return the cells' values, joined by NUL as a Grid holds them."""
    joined = "\0".join(cells)
    if not _NEEDS_UNQUOTING.search(joined):
        return joined
    values = {cell: _value(cell) for cell in set(cells)}
    return "\0".join(map(values.__getitem__, cells))


def _value(cell: str) -> str:
    return "" if cell.strip() == "?" else _unquoted(cell)


def _unquoted(text: str) -> str:
    """Strip quotation marks, escapes and outer blanks, to give the text of a CSV cell."""
    if not _QUOTED.fullmatch(text):
        return " ".join(text.split())
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text[1:-1]).strip()
