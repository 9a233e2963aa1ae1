"""Labelled samples from a table, and from a second table in the columns of the first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.datasets.columns import Column
from duality.formats.datasets.features import (
    Feature,
    categories_of,
    drop_flag,
    encode,
    looks_like_id,
)
from duality.formats.datasets.headers import DataTable, find_header, first_row, folded
from duality.formats.datasets.labels import class_finder, match_labels, read_labels
from duality.formats.datasets.samples import Samples, rows_to_keep
from duality.formats.grid import Grid
from duality.formats.numerals import is_number
from duality.model.arrays import Array
from duality.wording import counted, listed, shown

#: pandas and R save the row names as a first column with no title.
_ROW_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True, eq=False)
class TableLayout:
    """What a test table must share with the training table. Without a header, titles are ""."""

    titles: list[str]
    label: int
    features: list[Feature]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for feature in self.features for name in feature.names)

    @property
    def used(self) -> list[int]:
        """The positions of the label and then of the features."""
        return [self.label, *(feature.position for feature in self.features)]


def read_table(table: Grid, label: str | None, drop: Sequence[str]) -> tuple[Samples, TableLayout]:
    """The samples in a training table, and its layout. `label` and `drop` name columns."""
    if table.width < 2:
        raise InputError(
            f"{table.path}: there is one column, where features and a label are needed"
        )
    data, notes = find_header(table, [label or "", *drop])
    target, positions = _choose_columns(data, label, drop, notes)
    comma, names = data.has_decimal_comma([target, *positions]), data.names
    hint = "" if data.has_header else "; if the first row is a header, give --label its title"
    y, unlabelled = read_labels(data.column(target, comma), hint)
    missing = [(f"column {shown(names[target])}", unlabelled)]
    parsed: list[Array | Column] = []
    for j in positions:
        column = data.column(j, comma)
        numbers = column.numbers_unless_text(f"; correct it, or use {drop_flag(names[j])}")
        parsed.append(column if numbers is None else numbers)
        gaps = column.marks(column.missing_words()) if numbers is None else np.isnan(numbers)
        missing.append((f"column {shown(names[j])}", gaps))
    kept, left_out = rows_to_keep(table.path, data.lines, missing)
    features, values = [], []
    for j, each in zip(positions, parsed, strict=True):
        if isinstance(each, Column):
            categories = categories_of(table.path, names[j], each, kept)
            features.append(Feature(j, names[j], categories, each.missing_words()))
        else:
            features.append(Feature(j, names[j]))
        values.append(np.array(each.cells, object) if isinstance(each, Column) else each)
    notes = [*table.notes, *notes, *_remarks(features, values, kept), *left_out]
    layout = TableLayout(data.titles, target, features)
    return Samples(encode(features, values), y, kept, notes), layout


def _choose_columns(
    data: DataTable, label: str | None, drop: Sequence[str], notes: list[str]
) -> tuple[int, list[int]]:
    """The positions of the label and of the features. Adds to `notes`."""
    path, names, width = data.table.path, data.names, data.table.width
    dropped = {data.find(name) for name in drop}
    target = None if label is None else data.find(label)
    if target is None and data.says_label(width - 1) and width - 1 not in dropped:
        target = width - 1
    if target is not None and target in dropped:
        raise InputError(f"{path}: column {names[target]} is the label, so it cannot be dropped")
    if target is not None and data.is_empty(target):
        raise InputError(f"{path}: the label column {names[target]} is empty")
    free = [j for j in range(width) if j not in dropped and j != target]
    if empty := {j for j in free if data.is_empty(j)}:
        notes.append(f"empty columns are left out: {listed(names[j] for j in sorted(empty))}")
        free = [j for j in free if j not in empty]
    while free and data.has_header and _is_margin(data, free[-1]):
        notes.append(f"column {free.pop()} is left out: it has no title, and is mostly empty")
    has_others = len(free) > 1 + (target is None)
    if has_others and data.has_header and free[0] == 0 and data.titles[0] in _ROW_NAMES:
        notes.append(f"column {free.pop(0)} is left out: with no title, it is taken for row names")
    if target is None and free:
        free.remove(target := data.guess_label(free))
        if target != width - 1:
            notes.append(f"column {names[target]} is taken as the label; --label names another")
    if target is None or not free:
        raise InputError(f"{path}: no feature column is left beside the label")
    return target, free


def _is_margin(data: DataTable, j: int) -> bool:
    return not data.titles[j] and 2 * data.cells(j).count("") > len(data.lines)


def _remarks(features: list[Feature], values: list[Array], kept: Array) -> list[str]:
    notes = []
    if texts := [feature for feature in features if feature.categories]:
        notes.append(
            f"{counted(len(texts), 'text column')} one-hot encoded as "
            f"{counted(sum(len(each.names) for each in texts), 'feature')}: "
            f"{listed((each.name for each in texts), 12)}"
        )
    for feature, column in zip(features, values, strict=True):
        if looks_like_id(feature, column[kept]):
            notes.append(
                f"column {feature.name} looks like an ID; {drop_flag(feature.name)} leaves it out"
            )
        elif feature.categories and any(map(is_number, feature.categories)):
            notes.append(
                f"column {feature.name} mixes numbers and words, and is read as text: "
                f"{listed(feature.categories)}"
            )
    return notes


def read_test_table(table: Grid, layout: TableLayout, classes: Sequence[Any]) -> Samples:
    """The samples in a test table, in the training table's columns and classes."""
    data, used, notes = _align(table, layout, classes)
    comma = data.has_decimal_comma(used)
    y, unlabelled, respelled = match_labels(data.column(used[0], comma), classes)
    missing = [(f"column {shown(data.names[used[0]])}", unlabelled)]
    values = []
    for feature, j in zip(layout.features, used[1:], strict=True):
        column = data.column(j, comma)
        is_text = feature.categories is not None
        values.append(np.array(column.cells, object) if is_text else column.numbers())
        gaps = column.marks(feature.missing_words) if is_text else np.isnan(values[-1])
        missing.append((f"column {shown(data.names[j])}", gaps))
    kept, left_out = rows_to_keep(table.path, data.lines, missing)
    for feature, j, cells in zip(layout.features, used[1:], values, strict=True):
        if feature.categories and (new := set(cells[kept]).difference(feature.categories)):
            rows = counted(sum(cell in new for cell in cells[kept]), "row")
            notes.append(
                f"column {data.names[j]} has categories that training did not, encoded as zeros "
                f"in {rows}: {listed(sorted(new))}"
            )
    notes = [*table.notes, *notes, *respelled, *left_out]
    return Samples(encode(layout.features, values), y, kept, notes)


def _align(
    table: Grid, layout: TableLayout, classes: Sequence[Any]
) -> tuple[DataTable, list[int], list[str]]:
    """The positions in a test table of the label and the features."""
    first, wanted = first_row(table), [layout.titles[j] for j in layout.used]
    if first == layout.titles:
        return DataTable(table, True), layout.used, []
    offered = set(map(folded, first)) - {""}
    shared = [title for title in wanted if folded(title) in offered]
    if sum(not is_number(title) for title in shared) > len(wanted) / 2:
        return _by_title(DataTable(table, True), wanted, layout)
    used = _by_position(table, layout)
    if used is not None and class_finder(classes)(first[used[0]]) is not None:
        return DataTable(table, False), used, []
    data, notes = find_header(table)
    if data.has_header and any(wanted) and (used is None or len(set(shared) - {wanted[0]})):
        return _by_title(data, wanted, layout)
    if used is None:
        raise InputError(
            f"{table.path}: there are {table.width} columns, where the training file has "
            f"{len(layout.titles)}, counting the label"
        )
    if data.has_header:
        notes.append(
            "columns are matched by position, since the titles are not the training file's"
        )
    return data, used, notes


def _by_title(
    data: DataTable, wanted: list[str], layout: TableLayout
) -> tuple[DataTable, list[int], list[str]]:
    offered = set(map(folded, data.titles)) - {""}
    for j, title in zip(layout.used, wanted, strict=True):
        if folded(title) not in offered:
            role = "label column" if j == layout.label else "column"
            raise InputError(
                f"{data.table.path}: the training file's {role} {shown(title or j)} "
                f"is not among the titles ({listed(data.titles)})"
            )
    where = {title: j for j, title in enumerate(data.names)}
    return data, [where[t] if t in where else data.find(t) for t in wanted], []


def _by_position(table: Grid, layout: TableLayout) -> list[int] | None:
    """The table may have all of the training table's columns, or only those that are used."""
    if table.width == len(layout.titles):
        return layout.used
    if table.width != len(layout.used):
        return None
    rank = {j: k for k, j in enumerate(sorted(layout.used))}
    return [rank[j] for j in layout.used]
