"""Read a table for testing or prediction, aligning its columns with the training table's."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from duality.formats.datasets.arff import Relation
from duality.formats.datasets.feature_columns import encode
from duality.formats.datasets.headers import DataTable, find_header, first_row, folded
from duality.formats.datasets.labels import Labelling, class_finder
from duality.formats.datasets.samples import Samples, drop_flag, rows_to_keep
from duality.formats.datasets.tabular import TableLayout
from duality.formats.grid import Grid
from duality.formats.numerals import is_missing, is_number
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, listed, shown

#: Whether a column holds labels is judged on this many rows.
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class _Positions:
    """Where a table has the training table's features, and its label if it has that."""

    features: list[int]
    label: int | None


def read_test_table(table: Grid, layout: TableLayout, labelling: Labelling) -> Samples:
    """Return the samples in a test table or a table to predict, in the training table's columns."""
    data, at, notes = _align(table, layout, labelling)
    label = None if labelling.target == "none" else at.label
    comma = _has_decimal_comma(data, at.features, label, labelling)
    labels = None if label is None else data.column(label, comma, labelling.is_required)
    y, unlabelled, respelled = labelling.read(labels, len(data.lines))
    missing = []
    if label is not None and labelling.is_required:
        missing.append((f"column {shown(data.names[label])}", unlabelled))
    values = []
    for feature, j in zip(layout.features, at.features, strict=True):
        column = data.column(j, comma)
        is_text = feature.categories is not None
        values.append(feature.respelled(column) if is_text else column.numbers())
        gaps = column.marks(feature.missing_words) if is_text else np.isnan(values[-1])
        missing.append((f"column {shown(data.names[j])}", gaps))
        if is_text:
            notes += _respelling_note(
                data.names[j], set(zip(column.cells, values[-1], strict=True))
            )
    kept, incomplete = rows_to_keep(table.path, data.lines, missing)
    for feature, j, cells in zip(layout.features, at.features, values, strict=True):
        if feature.categories and (new := set(cells[kept]).difference(feature.categories)):
            if len(new) > 1 and new == set(cells[kept]):
                raise InputError(
                    f"{table.path}: column {data.names[j]} has none of the training file's "
                    f"categories ({listed(feature.categories)}), but {listed(sorted(new))}; "
                    f"spell them alike in both files, or train with {drop_flag(feature.name)}"
                )
            rows = counted(sum(cell in new for cell in cells[kept]), "row")
            notes.append(
                f"column {data.names[j]} has categories that training did not, encoded as zeros "
                f"in {rows}: {listed(sorted(new))}"
            )
    notes = [*table.notes, *notes, *respelled]
    return Samples(encode(layout.features, values), y, kept, unlabelled, notes, incomplete)


def _respelling_note(name: str, readings: set[tuple[str, str]]) -> list[str]:
    """Return a note on the words that are read as a category with another spelling."""
    changed = [
        f"{shown(cell)} as {shown(category)}"
        for cell, category in sorted(readings)
        if cell != category and not is_number(cell)
    ]
    words = f"column {name} is read in the training file's spelling: {', '.join(changed[:8])}"
    return [words] if changed else []


def _has_decimal_comma(
    data: DataTable, features: list[int], label: int | None, labelling: Labelling
) -> bool:
    """Return whether numbers have a decimal comma. A label that is not required causes no error."""
    if label is not None:
        if labelling.is_required:
            return data.has_decimal_comma([label, *features])
        with suppress(InputError):
            return data.has_decimal_comma([label, *features])
    return data.has_decimal_comma(features)


def _align(
    table: Grid, layout: TableLayout, labelling: Labelling
) -> tuple[DataTable, _Positions, list[str]]:
    """Decide whether the table has a header, and locate the training columns in it. Add notes."""
    first, fitting = first_row(table), _fitting_columns(table, layout, labelling)
    for columns in fitting:
        if first == [layout.titles[j] for j in columns]:
            return DataTable(table, True), _positions(layout, columns), []
    offered = set(map(folded, first)) - {""}
    wanted = [feature.position for feature in layout.features]
    if layout.label is not None and labelling.is_required:
        wanted.append(layout.label)
    shared = [j for j in wanted if folded(layout.titles[j]) in offered]
    if sum(not is_number(layout.titles[j]) for j in shared) > len(wanted) / 2:
        return _align_by_title(DataTable(table, True), layout, labelling)
    options = [_positions(layout, columns) for columns in fitting]
    if any(_starts_with_data(table, layout, at, labelling) for at in options):
        data, notes = DataTable(table, False), list[str]()
    else:
        data, notes = find_header(table)
    if data.has_header and any(layout.titles[j] for j in wanted):
        has_label = layout.label is not None and folded(layout.titles[layout.label]) in offered
        lacks_feature = has_label and all(at.label is None for at in options)
        if not options or lacks_feature or set(shared) - {layout.label}:
            return _align_by_title(data, layout, labelling)
    if not options:
        raise InputError(
            f"{table.path}: there are {table.width} columns, where the training file has "
            f"{len(layout.titles)}{'' if layout.label is None else ', counting the label'}"
        )
    if data.has_header:
        notes.append(
            "columns are matched by position, since the titles are not the training file's"
        )
    return (
        data,
        options[0] if len(options) == 1 else _resolve_missing_column(data, options, labelling),
        notes,
    )


def _fitting_columns(table: Grid, layout: TableLayout, labelling: Labelling) -> list[list[int]]:
    """Return each list of training columns that a table of this width might hold.

    It may have every column or only those that are used, and may lack a label that is not required.
    """
    every = set(range(len(layout.titles)))
    used = {feature.position for feature in layout.features} | (every & {layout.label})
    choices = [every] if used == every else [every, used]
    if layout.label is not None and not labelling.is_required:
        choices += [columns - {layout.label} for columns in choices]
    return [sorted(columns) for columns in choices if len(columns) == table.width]


def _positions(layout: TableLayout, columns: list[int]) -> _Positions:
    """Return the positions in a table that holds these training columns, in their order."""
    rank: dict[int | None, int] = {j: k for k, j in enumerate(columns)}
    features = [rank[feature.position] for feature in layout.features]
    return _Positions(features, rank.get(layout.label))


def _starts_with_data(
    table: Grid, layout: TableLayout, at: _Positions, labelling: Labelling
) -> bool:
    """Return whether the first row has a training class, or only known categories and numbers."""
    if isinstance(table, Relation):
        return False
    first = first_row(table)
    if at.label is not None and class_finder(labelling.classes)(first[at.label]) is not None:
        return True
    cells = [
        (first[j], feature.categories)
        for j, feature in zip(at.features, layout.features, strict=True)
        if not is_missing(first[j])
    ]
    return any(known for _, known in cells) and all(
        cell in known if known else is_number(cell) for cell, known in cells
    )


def _resolve_missing_column(
    data: DataTable, options: list[_Positions], labelling: Labelling
) -> _Positions:
    """Decide whether a table that is one column short lacks the label or the unused column."""
    labelled, unlabelled = options
    assert labelled.label is not None
    cells = [cell for cell in data.cells(labelled.label)[:_SAMPLE_ROWS] if not is_missing(cell)]
    if not cells:
        return labelled
    if labelling.target == "class":
        find = class_finder(labelling.classes)
        matches = [cell for cell in cells if find(cell) is not None]
        if 2 * len(matches) <= len(cells):
            return unlabelled
        # A feature too may be all 0 and 1, but it will not be spelled as the classes' words are.
        if not all(map(is_number, matches)):
            return labelled
    if labelled.features == unlabelled.features:
        return unlabelled
    raise InputError(
        f"{data.table.path}: with {data.table.width} columns, the file may lack either the label "
        "or the column that training left out; give it all of the training file's columns, "
        "only the features, or a header with the training file's titles"
    )


def _align_by_title(
    data: DataTable, layout: TableLayout, labelling: Labelling
) -> tuple[DataTable, _Positions, list[str]]:
    offered = set(map(folded, data.titles)) - {""}
    where = {title: j for j, title in enumerate(data.names)}

    def find(j: int) -> int:
        if folded(title := layout.titles[j]) not in offered:
            role = "label column" if j == layout.label else "column"
            raise InputError(
                f"{data.table.path}: the training file's {role} {shown(title or j)} "
                f"is not among the titles ({listed(data.titles)})"
            )
        return where[title] if title in where else data.find(title)

    label = None
    if layout.label is not None and (
        labelling.is_required or folded(layout.titles[layout.label]) in offered
    ):
        label = find(layout.label)
    return data, _Positions([find(feature.position) for feature in layout.features], label), []
