"""Write the KKT conditions of a scalar problem in the user's own formulas."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp

from duality.model.graph.symbolic_form import SymbolicForm, SymbolicRow
from duality.paper.sympy_math import relation, typeset
from duality.paper.typeset.boxes import QUAD, WIDE, Box
from duality.paper.typeset.document import Display, Line
from duality.paper.typeset.notation import (
    Binding,
    Math,
    call,
    fenced,
    joined,
    juxtapose,
    numeral,
    row,
)

#: A name, its exact value or a float, and that value as a float.
Entry = tuple[str, Any, float]
#: A table shows an exact number of at most this many characters.
_LONGEST = 26


def is_domain(name: str, is_implied: bool) -> bool:
    """Return whether a row stands for an atom's domain."""
    return is_implied and name.startswith("domain of")


def needed_rows(form: SymbolicForm) -> tuple[SymbolicRow, ...]:
    """Return the rows, without the domains that are open or that another row states."""
    stated = {
        r.function for r in form.rows if not is_domain(r.name, r.is_implied) and r.relation != "=="
    }
    stated |= {each.lts - each.gts for each in form.domain if each.rel_op in ("<", ">")}
    rows = []
    for each in form.rows:
        if not is_domain(each.name, each.is_implied) or each.function not in stated:
            stated |= {each.function} if each.relation != "==" else set()
            rows.append(each)
    return tuple(rows)


def scalar_conditions(form: SymbolicForm) -> Display:
    """Return the Lagrangian, which defines the multipliers, and the four kinds of condition."""
    rows = needed_rows(form)
    signed = [each for each in rows if each.relation != "=="]
    terms = [row("+" if form.sense > 0 else "−", _product(each)) for each in rows]
    names = map(typeset, [*form.variables, *(each.multiplier for each in rows)])
    lagrangian = row(call(row("L"), *names), "=", typeset(form.objective), *terms)
    primal = [relation(each.left, each.relation, each.right) for each in rows]
    notes = [f"multiplier {typeset(each.multiplier).text}" for each in rows]
    dual = joined(row(",", WIDE), (relation(each.multiplier, ">=", sp.S.Zero) for each in signed))
    zero = numeral(0)
    return Display(
        (
            Line(lagrangian, "Lagrangian"),
            *_lines("stationarity", (_stationarity(form, rows, x) for x in form.variables)),
            *_lines("primal feasibility", primal, notes),
            *_lines("domain", map(typeset, _unstated(form, rows))),
            *_lines("dual feasibility", [dual] if signed else []),
            *_lines("complementary slackness", (row(_product(r), "=", zero) for r in signed)),
        )
    )


def _unstated(form: SymbolicForm, rows: Sequence[SymbolicRow]) -> list[sp.Rel]:
    """Return the relations of the domain, less the rows and the signs of divisors."""
    stated = {each.function for each in rows if each.relation != "=="}
    stated |= {sign * r.lhs for r in form.domain if r.rel_op == "!=" for sign in (1, -1)}
    return [r for r in form.domain if r.rel_op not in ("<=", ">=") or r.lts - r.gts not in stated]


def _lines(lead: str, formulas: Iterable[Math], notes: Sequence[str] = ()) -> list[Line]:
    return [Line(f, "" if k else lead, notes[k] if notes else "") for k, f in enumerate(formulas)]


def _product(each: SymbolicRow) -> Math:
    function = typeset(each.function)
    return juxtapose(
        typeset(each.multiplier), function if each.function.is_Symbol else fenced(function)
    )


def _stationarity(form: SymbolicForm, rows: Sequence[SymbolicRow], x: sp.Symbol) -> Math:
    """Write ∂L/∂x = 0, with the objective's terms first and then each multiplier's."""
    weights = [sp.S.One, *(form.sense * each.multiplier for each in rows)]
    parts: list[Math | str] = []
    for weight, function in zip(
        weights, [form.objective, *(r.function for r in rows)], strict=True
    ):
        if (term := weight * _derivative(function, x)) != 0:
            is_negative = not term.is_Add and term.could_extract_minus_sign()
            shown = typeset(-term if is_negative else term)
            parts += ["−"] if is_negative else ["+"] if parts else []
            parts.append(shown.within(Binding.OPERATOR) if parts else shown)
    head = row("∂L/∂", typeset(x).within(Binding.ATOM), Box("comma", ":"), QUAD)
    return row(head, *(parts or [numeral(0)]), "=", numeral(0))


class _Size(sp.Function):  # type: ignore[misc]
    """|u|, for a u that is real even where SymPy cannot tell."""

    def fdiff(self, _: int = 1) -> sp.Expr:
        return sp.Function("sign")(self.args[0])


def _derivative(function: sp.Expr, x: sp.Symbol) -> sp.Expr:
    slope = function.replace(sp.Abs, _Size).diff(x).replace(_Size, sp.Abs)
    return slope.replace(sp.Heaviside, lambda u, *_: sp.Function("step")(u))


def has_kinks(form: SymbolicForm) -> bool:
    return any(f.has(sp.Abs, sp.Max) for f in (form.objective, *(r.function for r in form.rows)))


def assignment(entry: Entry) -> Math:
    """Write name = value, or name ≈ value where the exact one is long or unknown."""
    name, exact, near = entry
    left = typeset(sp.Symbol(name)) if name else row()
    if not isinstance(exact, float) and not exact.has(sp.CRootOf):
        shown = typeset(exact)
        if len(shown.text) <= _LONGEST:
            return row(left, "=", shown) if name else shown
    digits, _, exponent = f"{abs(near):.6g}".partition("e")
    size = numeral(abs(near)) if exponent else row(Box("number", digits))
    return row(left, "≈", row("−" * (near < 0), size))
