"""The user's own names for multipliers, from constraint labels such as "lambda" or `names=`."""

from collections.abc import Mapping
from dataclasses import replace

from duality.model.names import is_symbol, is_taken, names_in
from duality.model.standard_form import Model
from duality.runtime.errors import InputError


def with_symbols(model: Model, names: Mapping[object, str] | None = None) -> Model:
    """Return the model with `Source.symbol` set for each constraint whose multiplier has a name.

    A key of `names` is a constraint, its position or its label; or a tuple of those.
    """
    sources = [source for _, source in model.sources]
    labels = {id(s): s.label for s in sources if s.labelled and is_symbol(s.label)}
    if not labels and names is None:
        return model
    if names is not None and not isinstance(names, Mapping):
        raise InputError("names must map each constraint to the name of its multiplier")
    taken = names_in(*model.roots)
    symbols = {key: label for key, label in labels.items() if not is_taken(label, taken)}
    for key, name in (names or {}).items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(
                f"the name of a multiplier must be a string with a letter in it, not {name!r}"
            )
        if is_taken(name, taken):
            raise InputError(f"{name} cannot name a multiplier, since the problem uses that name")
        for constraint in key if isinstance(key, tuple) else (key,):
            symbols |= {id(sources[place]): name for place in model.directory.find(constraint)}
    blocks = (
        replace(block, sources=tuple(replace(s, symbol=symbols.get(id(s))) for s in block.sources))
        for block in model.blocks
    )
    return replace(model, blocks=tuple(blocks))
