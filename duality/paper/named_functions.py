"""Write functions that have a notation of their own, and define them for the reader.

Each is a `Function` node, which can also compute its value. `places` are column-major positions.
"""

from collections.abc import Callable, Sequence

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import Shape, index, index_key, special_index
from duality.model.names import atom_name
from duality.model.trees import atom_data
from duality.model.values import apply_atom
from duality.paper.formula import constructors as sy
from duality.paper.formula.glossary import MOST_LISTED, Glossary
from duality.paper.formula.tree import Expr, Function, Symbol
from duality.paper.indexing import as_matrix
from duality.paper.operators import (
    Embedding,
    Extension,
    Gradient,
    GradientAdjoint,
    LinearMap,
    PartialTrace,
    Stencil,
    Subsystem,
)
from duality.paper.typeset.notation import (
    Binding,
    Math,
    call,
    numeral,
    row,
    subscript,
    superscript,
    symbol,
    word,
    words,
)

_GRADIENT = (
    "an image's differences to the right and downward, with a column for each pixel that has "
    "both; ∇* is its adjoint"
)


def _evaluator(node: cp.Expression) -> Callable[..., Array]:
    """Return a function that evaluates the atom on arguments given as matrices."""

    def evaluate(*values: Array) -> Array:
        args = [value.reshape(arg.shape) for value, arg in zip(values, node.args, strict=True)]
        return np.reshape(apply_atom(node, args), as_matrix(node.shape))

    return evaluate


def as_in_cvxpy(node: cp.Expression, args: Sequence[Expr]) -> Expr:
    """Write an atom under its CVXPY name, with its options, such as an axis."""
    name, extras = atom_name(type(node)), list[Math]()
    if getattr(node, "k", 0):
        extras.append(numeral(node.k))
    if getattr(node, "axis", None) is not None and node.args[0].ndim > 1:
        extras.append(words(f"axis {node.axis}"))
    if isinstance(node, index | special_index):
        extras.append(words(_key_text(index_key(node))))
    if isinstance(node, cp.reshape | cp.broadcast_to | cp.transpose):
        lengths = getattr(node, "axes", node.shape) or ()
        order = ", by rows" * (getattr(node, "order", "F") == "C")
        extras += [words(f"{tuple(lengths)}{order}")] if lengths else []
    function = Function(
        (type(node), node.shape, atom_data(node)),
        _evaluator(node),
        lambda *shown: call(word(name), *shown, *extras),
        is_real=not node.is_complex(),
    )
    return sy.call(function, *args, shape=as_matrix(node.shape))


def _key_text(key: object) -> str:
    """Write an index into an array of more than two axes in Python's notation."""
    if isinstance(key, tuple):
        return f"[{', '.join(map(_key_text, key))}]"
    if isinstance(key, slice):
        ends = [key.start, key.stop, *([key.step] if key.step else [])]
        return ":".join("" if each is None else str(each) for each in ends)
    return "…" if key is Ellipsis else str(np.asarray(key).tolist())


def defined(
    name: str, meaning: str, evaluate: Callable[[Array], float], z: Expr, glossary: Glossary
) -> Expr:
    """Apply a named real function to all entries of z. `meaning` is its printed definition."""
    named = glossary.operator(meaning, meaning, word(name))
    function = Function(
        named,
        lambda value: np.asarray(evaluate(value.ravel(order="F"))),
        _call_notation(named),
        named,
        is_real=True,
    )
    return sy.call(function, z)


def reshaped(z: Expr, shape: Shape, order: str, glossary: Glossary) -> Expr:
    """Write a reshape with vec, which stacks columns, and mat, its inverse."""
    if min(z.shape) > 1 and z.shape != shape:
        z = sy.linear("vec", z if order == "F" else sy.transpose(z), (z.shape[0] * z.shape[1], 1))
    if z.shape == shape or min(shape) == 1:
        return z
    shape = shape if order == "F" else shape[::-1]
    meaning = f"the {shape[0]} × {shape[1]} matrix that has these entries, column after column"
    named = glossary.operator(meaning, meaning, word("mat"))
    function = Function(
        named, lambda value: value.reshape(shape, order="F"), _call_notation(named), named
    )
    matrix = sy.linear(function, z if z.shape[1] == 1 else sy.transpose(z), shape)
    return matrix if order == "F" else sy.transpose(matrix)


def _call_notation(named: Symbol, is_adjoint: bool = False) -> Callable[[Math], Math]:
    head = named.notation or symbol(named.name)
    return lambda z: call(superscript(head, "∗") if is_adjoint else head, z)


def _selection(places: Array, shape: Shape, glossary: Glossary) -> Symbol:
    entries = np.transpose(np.unravel_index(places.ravel(order="F"), shape, order="F"))
    which = f"{places.size} entries that the model indexes"
    if places.size <= MOST_LISTED:
        texts = (f"({', '.join(map(str, each + glossary.base))})" for each in entries)
        which = f"entries {', '.join(texts)}"
    meaning = (
        f"the map that picks the {which}; its adjoint, with a star, puts them back among zeros"
    )
    return glossary.operator(("picks", shape, places.shape, places.tobytes()), meaning, "PQS")


def picking(z: Expr, places: Array, shape: Shape, glossary: Glossary) -> Expr:
    """Write a selection of entries that do not form a submatrix."""
    named = _selection(places, shape, glossary)
    function = Function(
        named, lambda value: value.ravel(order="F")[places], _call_notation(named), named
    )
    return sy.linear(function, z, as_matrix(places.shape))


def placing(w: Expr, places: Array, shape: Shape, glossary: Glossary) -> Expr:
    """Write the adjoint of `picking`."""
    named = _selection(places, shape, glossary)
    evaluate = _evaluator(Embedding(cp.Variable(places.shape, complex=True), shape, places))
    function = Function((named, "adjoint"), evaluate, _call_notation(named, is_adjoint=True), named)
    return sy.linear(function, w, as_matrix(shape))


def operator(node: LinearMap, z: Expr, glossary: Glossary) -> Expr:
    """Write a partial trace or transpose, an image's gradient or stencil, or the adjoint of one."""
    notation: Callable[[Math], Math]
    if isinstance(node, Gradient | GradientAdjoint):
        named = glossary.operator("gradient", _GRADIENT, row("∇"))
        head = row("∇") if isinstance(node, Gradient) else superscript(row("∇"), "∗")
        notation = lambda z: row(head, z.within(Binding.ATOM), binding=Binding.PRODUCT)  # noqa: E731
    elif isinstance(node, Stencil):
        lines = "; ".join(", ".join(numeral(w).text for w in line) for line in node.data)
        meaning = f"the stencil [{lines}], applied wherever it fits; a star marks its adjoint"
        named = glossary.operator(("stencil", node.data), meaning, "LSK")
        head = superscript(symbol(named.name), "∗") if node.is_adjoint else symbol(named.name)
        notation = lambda z: row(head, z.within(Binding.ATOM), binding=Binding.PRODUCT)  # noqa: E731
    elif isinstance(node, PartialTrace | Extension):
        named = _partial_symbol("trace", word("tr"), node.data, glossary)
        notation = _call_notation(named, is_adjoint=isinstance(node, Extension))
    else:
        named = _partial_symbol("transpose", word("T", "mathsf"), node.data, glossary)
        notation = lambda z: superscript(z, named.notation or "")  # noqa: E731
    key = type(node), node.shape, named
    function = Function(
        key, _evaluator(node), notation, named, keeps_hermitian=node.keeps_hermitian
    )
    return sy.linear(function, z, node.shape)


def _partial_symbol(what: str, head: Math, part: Subsystem, glossary: Glossary) -> Symbol:
    orders = " ⊗ ".join(str(order) for k, order in enumerate(part) if order > 1 or k == 1)
    place = 1 + (part.before > 1)
    meaning = f"the partial {what} over factor {place} of a tensor product of orders {orders}"
    return glossary.operator((what, part), meaning, subscript(head, numeral(place)))
