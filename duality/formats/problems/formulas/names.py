"""Find the variables of typed formulas, and refuse the names that could mean something else."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from duality.formats.problems.formulas.parser import CONSTANTS, FUNCTIONS
from duality.formats.problems.formulas.tokens import Text
from duality.runtime.messages import listed, shown

#: A longer name is a word, and not a product.
_LONGEST_PRODUCT = 8
_NOT_NUMBERS = ("inf", "infinity", "nan", "oo")


def variables_in(texts: Sequence[Text], others: Collection[str]) -> set[str]:
    """Return the names that are no function or constant. `others` are known from elsewhere."""
    uses = [
        (text, token, after)
        for text in texts
        for token, after in pairwise(text.tokens)
        if token.kind == "name" and token.text not in FUNCTIONS
    ]
    names = {token.text for _, token, after in uses if after.kind != "("} - set(CONSTANTS)
    known = names | set(others)
    for text, token, after in uses:
        name, fault = token.text, ""
        if name in others:
            continue
        if name.lower() in _NOT_NUMBERS:
            fault = f"{name} is not a number; leave out a limit that is infinite"
        elif name == "e" and "d" in names and after.kind != "^":
            fault = "e could be a variable or Euler's number; rename it, or write exp(1)"
        elif parts := _split(name, known | {"pi", "π"}):
            fault = f"{name} could be one name or {parts}; write that, or rename it"
        elif name not in known and name not in CONSTANTS:
            fault = (
                f"{shown(name)} is no function; for a product write {shown(name)}*(…). The "
                f"functions are {listed(FUNCTIONS, 7)}"
            )
        if fault:
            raise text.error(token, fault)
    return names


def _split(name: str, known: Collection[str]) -> str:
    """Return the name as a product of other names, or a function of one, if it can be read so."""
    for k in range(1, len(name) if len(name) <= _LONGEST_PRODUCT else 0):
        first, rest = name[:k], name[k:]
        if first in FUNCTIONS and rest in known:
            return f"{first}({rest})"
        if first in known and (
            tail := rest if rest in known or rest in FUNCTIONS else _split(rest, known)
        ):
            return f"{first}*{tail}"
    return ""
