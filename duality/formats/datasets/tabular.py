"""Read a training table: choose the label and feature columns, and decide which hold text."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from duality.formats.datasets.arff import Relation
from duality.formats.datasets.columns import Column
from duality.formats.datasets.feature_columns import Feature, categories_of, encode, looks_like_id
from duality.formats.datasets.headers import DataTable, find_header
from duality.formats.datasets.labels import Target, read_labels
from duality.formats.datasets.samples import Samples, drop_advice, drop_flag, rows_to_keep
from duality.formats.grid import Grid
from duality.formats.numerals import is_number
from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, listed, shown

#: pandas and R save the row names as a first column with no title.
_ROW_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True, eq=False)
class TableLayout:
    """What a test table must share with the training table. Without a header, titles are "".

    `label` is a position, which only data for one class may lack.
    """

    titles: list[str]
    label: int | None
    features: list[Feature]

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for feature in self.features for name in feature.names)


def read_table(
    table: Grid, label: str | None, drop: Sequence[str], target: Target
) -> tuple[Samples, TableLayout]:
    """Return the samples in a training table, and its layout. `label` and `drop` name columns."""
    if table.width < 2 and target != "none":
        raise InputError(
            f"{table.path}: there is one column, where features and a label are needed"
        )
    may_name_label = label is None and target != "none"
    if_header = (
        "; if the first row is a header, give --label a title from it" if may_name_label else ""
    )
    data, notes = find_header(table, [label or "", *drop], if_header)
    label_at, positions = _choose_columns(data, label, drop, target, notes)
    labels_at = [] if label_at is None or target == "none" else [label_at]
    comma, names = data.has_decimal_comma([*labels_at, *positions]), data.names
    hint = "; --label names another column" if may_name_label and data.has_header else if_header
    labels = data.column(labels_at[0], comma) if labels_at else None
    y, unlabelled = read_labels(labels, target, len(data.lines), hint)
    parsed: list[Array | Column] = []
    gaps = {}
    for j in positions:
        column = data.column(j, comma)
        numbers = column.numbers_unless_text(f"; correct it, or use {drop_flag(names[j])}")
        parsed.append(column if numbers is None else numbers)
        gaps[j] = column.marks(column.missing_words()) if numbers is None else np.isnan(numbers)

    def advise() -> str:
        rows = {names[j]: np.flatnonzero(gaps[j]) for j in positions if gaps[j].any()}
        return drop_advice(rows, len(positions), unlabelled)

    masks = dict.fromkeys(labels_at, unlabelled) | gaps
    missing = [(f"column {shown(names[j])}", mask) for j, mask in masks.items()]
    kept, incomplete = rows_to_keep(table.path, data.lines, missing, advise)
    features, values = [], []
    for j, each in zip(positions, parsed, strict=True):
        if isinstance(each, Column):
            categories = categories_of(table.path, names[j], each, kept)
            features.append(Feature(j, names[j], categories, each.missing_words()))
        else:
            features.append(Feature(j, names[j]))
        values.append(np.array(each.cells, object) if isinstance(each, Column) else each)
    notes = [*table.notes, *notes, *_remarks(table, features, values, kept)]
    layout = TableLayout(data.titles, label_at, features)
    return Samples(encode(features, values), y, kept, unlabelled, notes, incomplete), layout


def _choose_columns(
    data: DataTable, label: str | None, drop: Sequence[str], target: Target, notes: list[str]
) -> tuple[int | None, list[int]]:
    """Return the positions of the label and of the features. Adds to `notes`."""
    path, names, last = data.table.path, data.names, data.table.width - 1
    dropped = {data.find(name) for name in drop}
    label_at = None if label is None else data.find(label)
    is_arff, needs_label = isinstance(data.table, Relation), target != "none"
    is_guessed = needs_label and label is None
    if is_guessed and last not in dropped and (is_arff or data.says_label(last)):
        label_at = last
    if needs_label and label_at is not None:
        if label_at in dropped:
            raise InputError(
                f"{path}: column {names[label_at]} is the label, so it cannot be dropped"
            )
        if data.is_empty(label_at):
            raise InputError(f"{path}: the label column {names[label_at]} is empty")
    free = [j for j in range(last + 1) if j not in dropped and j != label_at]
    free = _drop_non_data_columns(data, free, 2 if is_guessed and label_at is None else 1, notes)
    if is_guessed and label_at is None and free:
        label_at = data.guess_label(free) if target == "class" and not is_arff else free[-1]
        free.remove(label_at)
    if not free:
        beside = " beside the label" if needs_label else ""
        raise InputError(f"{path}: no feature column is left{beside}")
    if is_guessed and label_at is not None:
        # Here the last column is the label by convention, which another's title may contradict.
        rivals = [j for j in free if (is_arff or target == "number") and data.says_label(j)]
        if rivals and not data.says_label(label_at):
            by_title, by_place = (shlex.quote(names[j]) for j in (rivals[0], label_at))
            raise InputError(
                f"{path}: the label could be column {by_title}, by its title, or the last column, "
                f"{by_place}; give --label {by_title} or --label {by_place}"
            )
        if label_at != last:
            notes.append(f"column {names[label_at]} is taken as the label; --label names another")
    return label_at, free


def _drop_non_data_columns(
    data: DataTable, free: list[int], needed: int, notes: list[str]
) -> list[int]:
    """Drop empty columns, untitled remarks, and row names if `needed` columns remain.

    Each drop is reported in `notes`.
    """
    names = data.names
    if empty := {j for j in free if data.is_empty(j)}:
        notes.append(f"empty columns are left out: {listed(names[j] for j in sorted(empty))}")
        free = [j for j in free if j not in empty]
    while free and data.has_header and _is_remarks_column(data, free[-1]):
        notes.append(f"column {free.pop()} is left out: it has no title, and is mostly empty")
    if len(free) > needed and data.has_header and free[0] == 0 and data.titles[0] in _ROW_NAMES:
        notes.append(f"column {free.pop(0)} is left out: with no title, it is taken for row names")
    return free


def _is_remarks_column(data: DataTable, j: int) -> bool:
    return not data.titles[j] and 2 * data.cells(j).count("") > len(data.lines)


def _remarks(table: Grid, features: list[Feature], values: list[Array], kept: Array) -> list[str]:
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
        elif not isinstance(table, Relation) and any(map(is_number, feature.categories or ())):
            notes.append(
                f"column {feature.name} mixes numbers and words, and is read as text: "
                f"{listed(feature.categories or ())}"
            )
    return notes
