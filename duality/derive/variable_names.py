"""Letters for the dual's variables: α for an inequality, β for an equation, Λ for a matrix."""

from collections.abc import Hashable, Iterator

import cvxpy as cp

from duality.derive.dual_program import DualProgram
from duality.derive.raw_dual import RawDual
from duality.derive.variable_groups import is_kept, membership
from duality.model.internals import Equality, Inequality, given_name, rename
from duality.model.names import fresh_names, names_in
from duality.model.trees import variables_in

#: The letters for each kind of variable, which is named after its first.
_LETTERS = {
    "alpha": ("alpha", "mu", "lambda", "gamma", "eta"),
    "beta": ("beta", "nu", "theta", "omega"),
    "nu": ("nu", "beta", "theta", "omega"),
    "zeta": ("zeta", "xi", "chi"),
    "u": ("u", "v", "r", "q"),
    "v": ("v", "u", "r"),
    "Lambda": ("Lambda", "Gamma", "Omega"),
    "Gamma": ("Gamma", "Lambda", "Omega", "Phi"),
    "Y": ("Y", "Z", "Theta", "Psi"),
    "U": ("U", "V", "W"),
    "W": ("W", "V", "U"),
}
_CAPITALS = {"alpha": "Gamma", "beta": "Y", "nu": "Y", "zeta": "Y", "u": "U", "v": "U", "t": "T"}
#: For when a kind's own letters run out. A family cannot be numbered, since it has an index.
_SPARE = ("kappa", "rho", "sigma", "tau", "phi", "psi", "w", "z", "y", "p")
_SPARE_CAPITALS = ("Z", "Theta", "Phi", "Psi", "Xi", "Pi", "S", "T")
_FEW = 8
_MULTIPLIERS = {Inequality: "alpha", Equality: "beta", cp.PSD: "Lambda"}


def name_dual_variables(raw: RawDual, program: DualProgram) -> None:
    """Name every variable. Those left after the rewrites choose first, so an SVM's dual is in α."""
    taken, kinds = names_in(*raw.model.roots), _kinds(raw, program)
    survivors = {variable.id for variable in program.variables}
    units: dict[Hashable, list[cp.Variable]] = {}
    for variable in variables_in(*raw.variables, *program.introduced):
        member = membership(variable)
        units.setdefault(variable.id if member is None else member.family, []).append(variable)
    ranks: dict[tuple[int, str], list[list[cp.Variable]]] = {}
    for unit in units.values():
        first = unit[0]
        kind = kinds.get(first.id) or given_name(first) or "u"
        if is_kept(first):
            rank = 0, given_name(first) or kind
        else:
            is_matrix = first.ndim > 1 and sorted(first.shape)[-2] > 1
            is_left = any(variable.id in survivors for variable in unit)
            rank = 1 if is_left else 2, _CAPITALS.get(kind, kind) if is_matrix else kind
        ranks.setdefault(rank, []).append(unit)
    numbered: dict[str, Iterator[str]] = {}
    for (order, kind), peers in sorted(ranks.items(), key=lambda item: item[0][0]):
        letters = _LETTERS.get(kind, (kind,)) if order else (kind,)
        spare = (*letters, *(_SPARE if kind.islower() else _SPARE_CAPITALS))
        for unit in (each for each in peers if membership(each[0])):
            _rename(unit, _stem(spare, taken))
        singles = [each for each in peers if not membership(each[0])]
        free = [letter for letter in letters if letter not in taken]
        # A vector that is numbered would have two kinds of subscript.
        if order and len(free) < len(singles) <= _FEW and any(each[0].size > 1 for each in singles):
            free = [letter for letter in dict.fromkeys(spare) if letter not in taken]
        if len(singles) <= len(free):
            names = fresh_names(free, taken, kind)
        elif len(singles) == 1 and kind not in numbered:
            names = iter([_stem(spare, taken)])
        else:
            if kind not in numbered:
                numbered[kind] = fresh_names((), taken, _stem(spare, taken) if order else kind)
            names = numbered[kind]
        for unit in singles:
            _rename(unit, next(names))


def _kinds(raw: RawDual, program: DualProgram) -> dict[int, str]:
    """Return the kind of each multiplier, as a key of `_LETTERS`, by the variable's id."""
    kinds: dict[int, str] = {}
    for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True):
        kind = _MULTIPLIERS.get(type(block.constraint), "zeta")
        kinds |= {variable.id: kind for variable in variables_in(*multiplier.parts)}
    for step in program.steps:
        for old, value in step.changes:
            if step.name == "orient signs" and kinds.get(old.id) == "beta":
                kinds[value.args[0].id] = "nu"
    return kinds


def _stem(letters: tuple[str, ...], taken: set[str]) -> str:
    """Return a free letter that no name in `taken` uses with a numeric subscript."""
    stems = {name.rpartition("_")[0] for name in taken if name[-1].isdigit()}
    return next(fresh_names([each for each in letters if each not in stems], taken, letters[0]))


def _rename(unit: list[cp.Variable], name: str) -> None:
    """Give the members of a family one name. Their labels tell them apart."""
    for variable in unit:
        member = membership(variable)
        rename(variable, f"{name}_{member.block}" if member and member.block else name)
