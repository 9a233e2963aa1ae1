"""Typeset SymPy's expressions and relations, in the boxes that all output formats are made from."""

import re
from dataclasses import replace
from typing import Any

import sympy as sp

from duality.model.graph.symbolic_form import SymbolicForm
from duality.paper.typeset.boxes import Box
from duality.paper.typeset.document import Display, Line
from duality.paper.typeset.notation import (
    Binding,
    Math,
    call,
    fenced,
    fraction,
    joined,
    juxtapose,
    numeral,
    row,
    subscript,
    superscript,
    symbol,
    tag,
    word,
    words,
)

_RELATIONS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠", "<": "<", ">": ">"}
_CONSTANTS = {sp.pi: "π", sp.E: "e", sp.oo: "∞"}
#: A fraction is written as a decimal if that is exact, and its denominator is above this.
_SMALL = 20


def typeset(given: Any) -> Math:
    """Return an expression, a relation, or an And or an Or of relations, as mathematics."""
    if isinstance(given, sp.Rel):
        return relation(given.lhs, given.rel_op, given.rhs)
    if isinstance(given, sp.And | sp.Or):
        parts = (
            fenced(typeset(a)) if isinstance(a, sp.And | sp.Or) else typeset(a) for a in given.args
        )
        return joined(words(" and " if isinstance(given, sp.And) else " or "), parts)
    if given.is_Symbol:
        return _name(given.name)
    if given in _CONSTANTS:
        return row(_CONSTANTS[given])
    if given.is_Add:
        return _sum(given)
    if given.could_extract_minus_sign():
        return row("−", typeset(-given).within(Binding.OPERATOR), binding=Binding.SUM)
    if given.is_Number:
        return _number(given)
    if given.is_Mul or _is_divisor(given):
        return _product(given)
    if given.is_Pow:
        return _power(*given.args)
    if isinstance(given, sp.Abs):
        return fenced(typeset(given.args[0]), "||")
    if isinstance(given, sp.floor | sp.ceiling):
        return call(
            word("floor" if isinstance(given, sp.floor) else "ceil"), typeset(given.args[0])
        )
    return call(word(type(given).__name__.lower()), *map(typeset, given.args))


def relation(left: Any, sign: str, right: Any) -> Math:
    """Return `left sign right`, with the sides as they are given."""
    return row(typeset(left), _RELATIONS[sign], typeset(right), binding=Binding.SUM)


def problem_display(form: SymbolicForm) -> Display:
    """Return the problem, with a line for each row."""
    lines = [Line(typeset(form.objective), "minimize" if form.sense > 0 else "maximize")]
    for k, each in enumerate(form.rows):
        lines.append(
            Line(relation(each.left, each.relation, each.right), "" if k else "subject to")
        )
    return Display(tuple(lines))


def _name(name: str) -> Math:
    """Typeset a name. An index in brackets, as in x[2] or make[a,b], becomes a subscript."""
    if indexed := re.fullmatch(r"(\w+)\[([\w, ]+)\]", name):
        return subscript(
            symbol(indexed[1]), joined(",", (tag(k.strip()) for k in indexed[2].split(",")))
        )
    return symbol(name)


def _number(value: Any) -> Math:
    """Typeset a nonnegative number. A rational one is never rounded."""
    if not value.is_Rational:
        return numeral(float(value))
    if value.q == 1 and value.p < 10**15:
        return row(Box("number", str(value.p)))
    text = repr(float(value)) if abs(sp.log(value, 10)) < 300 else ""
    if text and (value.q > _SMALL or value.q == 1) and sp.Rational(text) == value:
        digits, _, exponent = text.partition("e")
        if not exponent:
            return row(Box("number", digits.removesuffix(".0")))
        power = superscript(numeral(10), numeral(int(exponent)))
        factor = () if digits == "1" else (Box("number", digits), "×")
        return Math(row(*factor, power).boxes, Binding.PRODUCT, wordy=True)
    above, below = (row(Box("number", str(each))) for each in (value.p, value.q))
    return above if value.q == 1 else fraction(above, below)


def _sum(given: Any) -> Math:
    """Start with a positive term, if there is one."""
    terms = given.as_ordered_terms()
    first = next((each for each in terms if not each.could_extract_minus_sign()), terms[0])
    parts: list[Math | str] = [typeset(first)]
    for term in (each for each in terms if each is not first):
        is_negative = term.could_extract_minus_sign()
        parts += [
            "−" if is_negative else "+",
            typeset(-term if is_negative else term).within(Binding.OPERATOR),
        ]
    return row(*parts, binding=Binding.SUM)


def _is_divisor(factor: Any) -> bool:
    """Return whether it goes below the line, as x⁻² does and x^(1 − a) does not."""
    return bool(factor.is_Pow and not factor.exp.is_Add and factor.exp.could_extract_minus_sign())


def _product(given: Any) -> Math:
    weight, rest = given.as_coeff_Mul()
    above, below = [], []
    if weight.is_Rational and weight.q <= _SMALL:
        weight, below = sp.Integer(weight.p), [sp.Integer(weight.q)] * (weight.q != 1)
    for factor in rest.as_ordered_factors():
        if _is_divisor(factor):
            below.append(sp.Pow(factor.base, -factor.exp))
        else:
            above.append(factor)
    top = _side_by_side([weight] * (weight != 1 or not above) + above)
    return fraction(top, _side_by_side(below)) if below else top


def _side_by_side(factors: list[Any]) -> Math:
    first, *rest = map(typeset, factors)
    product = first.within(Binding.PRODUCT) if rest else first
    for before, each in zip(factors, rest, strict=False):
        # In text, nothing else shows where the exponent of a^p or the root in √2 ends.
        runs_on = before.is_Pow and not before.exp.is_Integer and not product.text.endswith(")")
        product = replace(product, wordy=True) if runs_on and each.text[0] != "√" else product
        product = juxtapose(product, each.within(Binding.PRODUCT))
    return product


def _power(base: Any, exponent: Any) -> Math:
    if exponent == sp.Rational(1, 2):
        return row(
            Box("sqrt", parts=(Box("group", parts=typeset(base).boxes),)), binding=Binding.POWER
        )
    return superscript(typeset(base), typeset(exponent))
