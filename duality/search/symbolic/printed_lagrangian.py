"""The Lagrangian in the user's own formulas, with a symbol for each multiplier."""

from collections.abc import Iterable, Sequence

import sympy as sp

from duality.derive.closed_form.conditions import NONNEGATIVE, Condition
from duality.derive.closed_form.dual_function import region_of
from duality.model.graph.symbolic_form import SymbolicForm
from duality.paper.sympy_math import relation, typeset
from duality.paper.typeset.document import Display, Line
from duality.paper.typeset.notation import (
    Binding,
    Math,
    call,
    joined,
    juxtapose,
    row,
    symbol,
    words,
)
from duality.paper.writer import DisplayedFormulas
from duality.search.symbolic.printed_conditions import conditions_math, listed

#: A longer list of arguments is cut short with dots; a longer constraint is given by its name.
_MAX_ARGUMENTS, _MAX_CHARACTERS = 6, 50


def printed_lagrangian(form: SymbolicForm) -> DisplayedFormulas:
    """Return L, the signs of its multipliers, and the region of its variables."""
    return DisplayedFormulas(Display(tuple(lagrangian_lines(form))))


def lagrangian_lines(form: SymbolicForm) -> list[Line]:
    """Return the lines of `printed_lagrangian`. Each constraint is a term, in the order given."""
    rows = [each for each in form.rows if not each.is_implied]
    terms = [typeset(form.objective)] if form.objective != 0 or not rows else []
    for each in rows:
        is_negated = each.function.could_extract_minus_sign() and not each.function.is_Add
        factor = typeset(-each.function if is_negated else each.function).within(Binding.PRODUCT)
        sign = "−" if is_negated != (form.sense < 0) else "+" if terms else ""
        terms.append(row(sign, juxtapose(typeset(each.multiplier), factor)))
    multipliers = [each.multiplier for each in rows]
    head = applied(letter_for("LΛ", form), form.variables, multipliers)
    signed = tuple(Condition(m, NONNEGATIVE) for m in multipliers if m.is_nonnegative)
    remarks = (("with ", conditions_math(signed, multipliers)), ("over ", region_math(form)))
    return [
        Line(row(head, "=", *terms)),
        *(Line(row(words(lead), listed(own))) for lead, own in remarks if own),
    ]


def region_math(form: SymbolicForm) -> list[Math]:
    """Return the conditions that restrict the variables, and have no multiplier."""
    whole = [row(typeset(x), words(" integer")) for x in form.variables if x in form.integers]
    return conditions_math(region_of(form), form.variables) + whole


def multiplier_lines(form: SymbolicForm) -> list[Math]:
    """Return a line for each multiplier, which names its constraint."""
    lines = []
    for each in (each for each in form.rows if not each.is_implied):
        written = relation(each.left, each.relation, each.right)
        what = written if len(written.text) <= _MAX_CHARACTERS else words(each.name)
        lines.append(row(typeset(each.multiplier), words(" is the multiplier of "), what))
    return lines


def applied(name: str, *groups: Sequence[sp.Symbol]) -> Math:
    """Return a function with its arguments."""
    arguments: list[Math] = []
    for own in ([*map(typeset, each)] for each in groups):
        is_long = len(own) > _MAX_ARGUMENTS
        arguments += [joined(",", [own[0], "…", own[-1]])] if is_long else own
    return call(symbol(name), *arguments) if arguments else symbol(name)


def letter_for(letters: str, form: SymbolicForm) -> str:
    """Return the first letter that starts no name in the problem, or else a doubled one."""
    names = (*form.variables, *form.parameters, *(each.multiplier for each in form.rows))
    taken = {each.name.partition("[")[0].rstrip("_0123456789") for each in names}
    return next(c * n for n in range(1, len(taken) + 2) for c in letters if c * n not in taken)


def under(lead: str, lines: Iterable[Math]) -> list[Line]:
    """Return the lines, with a word before the first."""
    return [Line(each, "" if k else lead) for k, each in enumerate(lines)]
