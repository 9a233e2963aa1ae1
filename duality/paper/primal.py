"""Write the primal problem and its Lagrangian as formulas.

A *block* is one constraint of the model, and its *sources* are the user's constraints behind it.
"""

from collections.abc import Hashable, Iterator, Sequence

import cvxpy as cp

from duality.model import algebra as al
from duality.model.internals import Inequality, given_name
from duality.model.standard_form import Block
from duality.model.trees import literal, nodes, unwrapped
from duality.paper.formula import constructors as sy
from duality.paper.formula.reductions import relation
from duality.paper.formula.tree import Expr, Function, Op
from duality.paper.printed_model import PaperModel
from duality.paper.relations import primal_relations, relations
from duality.paper.typeset.notation import Math, call, joined, row
from duality.paper.writer import DisplayedFormulas, Writer


def span_labels(paper: PaperModel) -> dict[int, str]:
    """Return each block's label, by id. Blocks in a loop share the label "first … last"."""
    loops: dict[Hashable, list[Block]] = {}
    for block in paper.model.blocks:
        place = paper.places.get(id(block.constraint))
        loops.setdefault(place.family if place else id(block), []).append(block)
    return {
        id(block): " … ".join(dict.fromkeys((loop[0].label, loop[-1].label)))
        for loop in loops.values()
        for block in loop
    }


def introduce_data(writer: Writer, paper: PaperModel) -> None:
    """Assign letters to unnamed data in reading order, whichever section is printed first."""
    writer.legend.place, labels = "the objective", span_labels(paper)
    if _has_unnamed_leaves(paper.model.objective):
        writer.write(paper.model.objective)
    for block in paper.model.blocks:
        writer.legend.place = labels[id(block)]
        if _has_unnamed_leaves(*block.constraint.args):
            primal_relations(writer.write, block)
    writer.legend.place = ""


def _has_unnamed_leaves(*roots: cp.Expression) -> bool:
    leaves = (node for node in nodes(*roots) if not node.args)
    return any(literal(leaf) is None and not given_name(leaf) for leaf in leaves)


def primal(writer: Writer, paper: PaperModel) -> DisplayedFormulas:
    """Write the problem as the user gave it."""
    model, labels, write = paper.model, span_labels(paper), writer.write
    objective, lines = write(model.objective), []
    for block in model.blocks:
        remarks = [labels[id(block)]] if block.sources[0].labelled else []
        if len(block.sources) > 1:
            remarks.append(f"{len(block.sources)} constraints, stacked")
        lines += _attach_note(primal_relations(write, block), ", ".join(remarks))
    for each in _hidden_domains(paper):
        lines += _attach_note(relations(write, each), "domain")
    return writer.problem(model.sense, objective, lines)


def _attach_note(lines: Sequence[Expr], note: str) -> list[Expr]:
    return [Expr(Op.TAGGED, (line,), data=note) if note else line for line in lines]


def _hidden_domains(paper: PaperModel) -> Iterator[cp.Constraint]:
    """Yield x ≥ 0 for atoms such as 1/x and x³, whose formulas hide that domain in CVXPY."""
    blocks = (block.constraint for block in paper.model.blocks)
    stated = {al.key(each.expr) for each in blocks if isinstance(each, Inequality)}
    for atom, constraint in paper.model.domain:
        if isinstance(atom, cp.Power) and atom.p_used and float(atom.p_used).is_integer():
            z = atom.args[0]
            if not z.is_nonneg() and al.key(constraint.expr) not in stated:
                stated.add(al.key(constraint.expr))
                yield unwrapped(z) >= 0


def lagrangian(
    writer: Writer,
    paper: PaperModel,
    blocks: Sequence[Block],
    parts: Sequence[Sequence[cp.Expression]],
) -> Expr:
    """Write L(x, α) = …, where `parts` has the multiplier variables of each block.

    In a maximization the constraints' terms are subtracted.
    """
    model, write = paper.model, writer.write
    terms = [write(model.objective)]
    for block, own in zip(blocks, parts, strict=True):
        for part, side in zip(own, block.sides, strict=True):
            factor, core = al.split(side)
            side, factor = (
                (al.scale(-1, side), -1) if factor < 0 and core is not None else (side, 1)
            )
            terms.append(sy.scale(factor * model.sense * block.sign, write.pairing(part, side)))
    variables = [*model.variables, *(v for own in parts for part in own for v in part.variables())]
    return relation("=", applied(writer, "L", variables), sy.add(*terms))


def applied(writer: Writer, name: str, variables: Sequence[cp.Expression]) -> Expr:
    """Write name(x, α, …). Indexed variables such as x₁, x₂, x₃ are listed once, as x."""
    names = names_of(writer, variables)

    def notation(*shown: Math) -> Math:
        return call(row(name), joined(",", shown))

    return sy.call(Function(name, None, notation), *names)


def names_of(writer: Writer, variables: Sequence[cp.Expression]) -> list[Expr]:
    """Return the variables' distinct symbols, without subscripts."""
    symbols = dict.fromkeys(writer.write(variable).data for variable in variables)
    return [Expr(Op.SYMBOL, data=each) for each in symbols]
