"""Open a data file as a table or as LIBSVM text. The contents decide, whatever the suffix."""

from itertools import chain, islice

from duality.formats.datasets.arff import is_arff, read_arff
from duality.formats.datasets.libsvm import is_libsvm
from duality.formats.datasets.workbooks import is_workbook, read_workbook
from duality.formats.delimited import commented_header, split_rows
from duality.formats.grid import Grid, to_grid
from duality.formats.text import PathLike, decode, read_bytes


def load(path: PathLike, expects_libsvm: bool = False) -> Grid | str:
    """Return a table, or the text of a LIBSVM file. `expects_libsvm` decides an ambiguous file."""
    data = read_bytes(path)
    if is_workbook(data):
        return read_workbook(path, data)
    text = decode(path, data)
    del data
    if is_arff(text):
        return read_arff(path, text)
    if is_libsvm(text, expects_libsvm):
        return text
    separator, rows = split_rows(path, text)
    first = list(islice(rows, 1))
    titles = commented_header(text, separator, first[0]) if first else None
    if titles is None:
        return to_grid(path, chain(first, rows), separator)
    line = first[0][0] - 1
    note = f"the comment on line {line} is taken as the header"
    return to_grid(path, chain([(line, titles)], first, rows), separator, (note,))
