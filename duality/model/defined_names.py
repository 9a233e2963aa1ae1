"""Names that come with a definition, which is printed beside every formula that uses them.

The data of a file, or of a PuLP or Pyomo model, is gathered into arrays that the user never named.
"""

from collections.abc import Iterable, Sequence

from duality.model.greek import ALIASES, GREEK
from duality.runtime.messages import abridged, shown

#: A definition lists at most this many names of rows or columns.
_LISTED = 6
#: For each usual letter, the others to try if it is one of the user's names, and its meaning.
_ARRAYS = {
    "x": ("zvw", "the columns"),
    "c": ("qp", "the objective's linear coefficients"),
    "Q": ("PR", "the objective's Hessian"),
    "A": ("EB", "the equality rows"),
    "b": ("dr", "the right sides of the equality rows"),
    "G": ("CU", "the rows with an upper limit"),
    "h": ("ks", "the upper limits of the rows"),
    "H": ("DF", "the rows with a lower limit"),
    "g": ("am", "the lower limits of the rows"),
    "f": ("o", "the values of the fixed columns"),
    "u": ("t", "the upper bounds of the columns"),
    "l": ("n", "the lower bounds of the columns"),
}


class DefinedName(str):
    """A leaf's name with its `meaning`. No symbol may take one of the `reserved` names.

    A private copy of a leaf has the same name, and so keeps its definition.
    """

    meaning = ""
    reserved: frozenset[str] = frozenset()
    #: The letter that formulas show in its place, if the name is also one of the user's.
    letter = ""
    #: The leaf stands for a function, so its shape and value mean nothing to a reader.
    is_function = False


def defined(name: str, meaning: str) -> DefinedName:
    """Return the name with this definition."""
    found = DefinedName(name)
    found.meaning = meaning
    return found


def printed_as(name: str) -> str:
    """Return the name that formulas show."""
    return name.letter or name if isinstance(name, DefinedName) else name


def reserved_by(names: Iterable[str | None]) -> set[str]:
    """Return the user's names that these names of leaves hide, such as those of the columns."""
    return {each for name in names if isinstance(name, DefinedName) for each in name.reserved}


class ArrayNames:
    """Names the arrays of one program, avoiding the user's `own` names for rows and columns."""

    def __init__(self, own: Sequence[str] = ()) -> None:
        names = {name.partition("[")[0].partition("(")[0] for name in own} | _components(own)
        self._reserved = frozenset(filter(_is_like_a_symbol, names))

    def variable(self, columns: Sequence[str] = (), key: str = "x") -> DefinedName:
        """Return the name of the vector of all the columns. Points know it by `key`."""
        printed = self._named("x", columns, key)
        name = defined(key, printed.meaning)
        name.letter, name.reserved = str(printed), self._reserved | {str(printed)}
        return name

    def constant(self, letter: str, size: int, members: Sequence[str] = ()) -> DefinedName | None:
        """Return the name of the array that usually has this letter. One number needs none."""
        return None if size == 1 else self._named(letter, members, letter)

    def _named(self, letter: str, members: Sequence[str], preferred: str) -> DefinedName:
        others, meaning = _ARRAYS[letter]
        numbered = (f"{letter}_{k}" for k in range(1, len(self._reserved) + 2))
        name = next(filter(self._is_free, (preferred, *others)), None)
        name = name or next(filter(self._is_free, numbered))
        listed = abridged([*map(shown, members[:_LISTED])], _LISTED, len(members))
        return defined(name, f"{meaning} ({listed})" if members else meaning)

    def _is_free(self, name: str) -> bool:
        return self._reserved.isdisjoint((name, name.replace("_", "")))


def _is_like_a_symbol(name: str) -> bool:
    """Return whether the name prints as a letter, perhaps with a small number."""
    stem = name.rstrip("0123456789").removesuffix("_")
    return (len(stem) == 1 or stem in GREEK or stem in ALIASES) and len(name) <= len(stem) + 4


def _components(names: Sequence[str]) -> set[str]:
    """Return the names of all parts of the Pyomo model behind these names, its parameters too."""
    owners = (getattr(name, "owner", None) for name in names)
    owner = next((each for each in owners if hasattr(each, "parent_block")), None)
    model = None if owner is None else owner.model()
    return set() if model is None else {each.local_name for each in model.component_objects()}
