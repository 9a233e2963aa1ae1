"""Names of variables, rows and atoms, and short new names for what the user left unnamed."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import cvxpy as cp

from duality.model.defined_names import reserved_by
from duality.model.greek import ALIASES, GREEK
from duality.model.internals import Leaf, given_name, rename
from duality.model.trees import nodes

_SPELLED = {letter: word for word, letter in GREEK.items()}


def fresh_names(letters: Iterable[str], taken: set[str], stem: str = "") -> Iterator[str]:
    """Yield the unused letters, then `stem` (or the first letter) numbered. Add each to `taken`."""
    letters = list(letters)
    numbered = (f"{stem or letters[0]}_{i}" for i in itertools.count(1))
    for name in itertools.chain(letters, numbered):
        if name not in taken:
            taken.add(name)
            yield name


def names_in(*roots: cp.Expression) -> set[str]:
    """Return the names used in these trees, in every spelling that would print alike."""
    leaves = (node for node in nodes(*roots) if isinstance(node, Leaf))
    names = [name for name in map(given_name, leaves) if name]
    return _spellings({*names, *reserved_by(names)})


def _spellings(names: set[str]) -> set[str]:
    names = names | {untilded(name) for name in names}
    names = names | {_SPELLED.get(name) or ALIASES.get(name, name) for name in names}
    return names | {f"{n.rstrip('0123456789')}_{n[len(n.rstrip('0123456789')) :]}" for n in names}


def untilded(name: str) -> str:
    """Return x for x_tilde. A reader relates the two, so nothing else may be called x."""
    return name.replace("_tilde", "")


def name_variables(variables: Sequence[cp.Variable], roots: Sequence[cp.Expression]) -> None:
    """Give each private variable a name that no other variable and no leaf of `roots` has."""
    names = [given_name(variable) for variable in variables]
    if all(names) and len(set(names)) == len(names):
        return
    taken = names_in(*roots)
    few = names.count(None) <= 4
    pools = {
        None: fresh_names("xzts" if few else "", taken, "x"),
        "": fresh_names("XZT" if few else "", taken, "X"),
    }
    seen: set[str] = set()
    for variable, name in zip(variables, names, strict=True):
        if name is None:
            name = next(pools["" if variable.ndim > 1 else None])
        elif name in seen:
            name = next(pools.setdefault(name, fresh_names("", taken, name)))
        seen.add(name)
        rename(variable, name)


def is_symbol(label: str) -> bool:
    """Check whether a label is one Latin letter, or a Greek one with any subscript."""
    stem = re.fullmatch(r"([^\W\d_]+)(_?\d+|_\w*|\[[\d, ]+\])?", label)
    is_greek = stem is not None and (ALIASES.get(stem[1], stem[1]) in GREEK or stem[1] in _SPELLED)
    return is_greek or bool(re.fullmatch("[A-Za-z]", label))


def is_taken(name: str, taken: set[str]) -> bool:
    """Check whether the name would print as one of those from `names_in`."""
    return not taken.isdisjoint(_spellings({name}))


Named = TypeVar("Named")


def name_entries(owner: Named, names: Iterable[str]) -> Named:
    """Attach the names of a variable's entries, or of a constraint's or a problem's rows, to it."""
    owner.entry_names = tuple(names)  # type: ignore[attr-defined]
    return owner


def entry_names(owner: object) -> tuple[str, ...] | None:
    """Return the names that `name_entries` attached, if any."""
    return getattr(owner, "entry_names", None)


def atom_name(kind: type) -> str:
    """Return the name of the CVXPY function that makes an atom of this type."""
    name = kind.__name__.removesuffix("Approx")
    return _FUNCTIONS.get(name, name)


_FUNCTIONS = {
    "Applied": "abstract function",
    "Concatenate": "concatenate",
    "Extremum": "supremum or infimum",
    "GeoMean": "geo_mean",
    "GraphAtom": "nonlinear formula",
    "MatrixFrac": "matrix_frac",
    "MulExpression": "matmul",
    "PartialProblem": "partial_optimize",
    "Pnorm": "pnorm",
    "Power": "power",
    "QuadForm": "quad_form",
    "Sum": "sum",
    "SuppFuncAtom": "suppfunc",
}
