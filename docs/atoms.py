"""Rebuild the table of atoms: python docs/atoms.py"""

from pathlib import Path

from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.atom import Atom

from duality.derive.rules import RULES
from duality.model.internals import has_conic_form
from duality.model.names import atom_name
from duality.model.private_copy import INLINED

PAGE = Path(__file__).with_suffix(".md")
LEAD = """# Atoms

Look up a CVXPY function (an atom) here to see how `dualize` treats it.

| treatment | meaning |
| --- | --- |
| rule | A closed-form conjugate is used, for any axis and any constant or variable weight. |
| linear | Its adjoint is applied to the multiplier. |
| fallback | CVXPY's conic form of that atom is dualized. `Dual.fallbacks` lists such atoms. |
| refused | It is neither convex nor concave. [Other methods](nonconvex.md) may apply. |

If a function is not listed, CVXPY probably builds it from these atoms. `sum_squares` is
`quad_over_lin`; `square`, `sqrt` and `inv_pos` are `power`; `pos` is `maximum`; `lambda_min` is
`lambda_max`; and `tv`, `harmonic_mean` and `norm` are built from the norms.

Three atoms with a rule use the fallback in special cases: `log_det` with a variable weight (as in
a constraint), `geo_mean` with a zero weight, and `lambda_max` of a batch of matrices.

`perspective`, `suppfunc`, `indicator` and `partial_optimize` are replaced by their conic form in
the primal too, so the checks apply to that form. CVXPY's conic form of `quantum_rel_entr` is an
approximation. The checks use the exact function, and fail if the two differ by more than `tol`.

`python docs/atoms.py` generates this page from the installed CVXPY.

| atom | treatment |
| --- | --- |
"""
ABSTRACT = {"AffAtom", "AxisAtom", "BinaryOperator", "Elementwise", "UnaryOperator", "Wrap"}
INTERNAL = {"LogicExpression", "_NaryLogicExpression", "SymbolicQuadForm"}


def subclasses(kind):
    for each in kind.__subclasses__():
        yield each
        yield from subclasses(each)


def treatment(kind):
    if kind in RULES:
        return "rule"
    if issubclass(kind, AffAtom) and kind.__name__ != "cumprod":
        return "linear"
    is_logic = kind.__module__.endswith("logic")
    return "fallback" if kind in INLINED or (has_conic_form(kind) and not is_logic) else "refused"


def page():
    kinds = {*subclasses(Atom), *INLINED}
    own = (
        k
        for k in kinds
        if k.__module__.startswith("cvxpy") and k.__name__ not in ABSTRACT | INTERNAL
    )
    order = ["rule", "fallback", "linear", "refused"]
    rows = sorted({(order.index(treatment(k)), atom_name(k).lower(), atom_name(k)) for k in own})
    return LEAD + "".join(f"| `{name}` | {order[place]} |\n" for place, _, name in rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
