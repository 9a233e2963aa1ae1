"""Write an abstract function f and its conjugate f*, and define the conjugate for the reader."""

from collections.abc import Sequence

import numpy as np

from duality.model.abstract_functions import Quadratic
from duality.model.arrays import Array
from duality.paper.formula import constructors as sy
from duality.paper.formula.glossary import Glossary
from duality.paper.formula.subscripts import subscripted
from duality.paper.formula.tree import Expr, Function, Op
from duality.paper.typeset.notation import Math, call, row, superscript, symbol


def _value(seed: Array, *args: Array) -> Array:
    return np.asarray(Quadratic(seed, args).value(args))


def _conjugate_value(seed: Array, *slopes: Array) -> Array:
    return np.asarray(Quadratic(seed, slopes).conjugate(slopes))


def _starred(head: Math, *args: Math) -> Math:
    return call(superscript(head, "∗"), *args)


def applied(head: Expr, args: Sequence[Expr]) -> Expr:
    """Write f(z)."""
    return sy.call(Function("applied", _value, call, is_real=True), head, *args)


def conjugated(head: Expr, w: Expr, slopes: Sequence[Expr], glossary: Glossary) -> Expr:
    """Write w f*(u/w)."""
    name = symbol(head.data.name)
    name = subscripted(name, row("ijklmnpq"[: len(head.args)])) if head.args else name
    f, (y, z, t) = name.text, (own[own[0] == name.text[0]] for own in ("yv", "zw", "ts"))
    meaning = (
        f"the conjugate of {f}, which maps {y} to the supremum of ⟨{y}, {z}⟩ − {f}({z}) over {z}"
    )
    named = glossary.operator((head.data, "conjugate"), meaning, superscript(name, "∗"))
    named.is_defined_beside = True
    if w.op is not Op.NUMBER and named.meaning == meaning:
        named.meaning += (
            f"; at {t} = 0, {t}·{f}*({y}/{t}) is the supremum of ⟨{y}, {z}⟩ over the domain of {f}"
        )
    function = Function(named, _conjugate_value, _starred, named, is_real=True)
    return sy.times(w, sy.call(function, head, *(sy.divide(u, w) for u in slopes)))
