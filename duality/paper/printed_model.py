"""Prepare the model for printing, and derive its dual from the constraints as the user wrote them.

The dual that is solved stacks a loop's constraints into one matrix, and models closed forms with
cones. The printed dual is equivalent, but keeps the loops and the closed forms. A *block* is one
constraint of the model, and its *sources* are the user's constraints behind it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cvxpy as cp

from duality.derive.derivation import Derivation
from duality.derive.raw_dual import derive
from duality.derive.rewrites import simplify
from duality.derive.variable_groups import Member
from duality.derive.variable_names import name_dual_variables
from duality.model.code_names import CodeNames
from duality.model.internals import given_name, index, special_index
from duality.model.multiplier_names import with_symbols
from duality.model.standard_form import Block, Model
from duality.model.trees import nodes, sides, unwrapped
from duality.paper import printed_rewrites
from duality.paper.indexed_data import Family, FamilyIndex
from duality.paper.loops import Loops
from duality.paper.named_data import NamedData
from duality.paper.normal_form import NormalForm
from duality.paper.operator_recognition import Recognizer
from duality.paper.printed_variables import PaperPusher


@dataclass(frozen=True, eq=False)
class PaperModel:
    """A model with its operators named and its loops labelled. `places` is as in `Loops`."""

    model: Model
    roster: FamilyIndex
    places: dict[int, Member]

    @classmethod
    def of(cls, model: Model, normal: NormalForm | None = None) -> "PaperModel":
        """Prepare a model for printing. Without a `normal` form, its variables stay the same."""
        model = model if any(s.symbol for _, s in model.sources) else with_symbols(model)
        blocks = sorted((each for block in model.blocks for each in _unstack(block)), key=_order)
        if normal is not None:
            blocks = [Block(normal.constraint(each.constraint), each.sources) for each in blocks]
            twins = ((own, normal(twin), twin) for own, twin in model.originals)
            originals = tuple(
                (own, v if isinstance(v, cp.Variable) else old) for own, v, old in twins
            )
            model = replace(model, objective=normal(model.objective), originals=originals)
        recognize = Recognizer()
        objective = recognize(model.objective)
        written = [recognize.constraint(block.constraint) for block in blocks]
        roster = FamilyIndex(
            [objective, *(side for each in written for side in sides(each))], model
        )
        loops = Loops(roster)
        objective = loops.objective(objective)
        written = loops.constraints(written, [block.sources[0].symbol for block in blocks])
        blocks = [
            _with_family_name(
                Block(constraint, block.sources), roster, id(constraint) in loops.places
            )
            for constraint, block in zip(written, blocks, strict=True)
        ]
        paper = cls(replace(model, objective=objective, blocks=tuple(blocks)), roster, loops.places)
        return paper if model.code_names is None else paper._named(model.code_names)

    def _named(self, names: CodeNames) -> "PaperModel":
        """Return the model with the names that its data and constraints have in the user's code."""
        model, rename = self.model, NamedData(names, self.model.roots)
        blocks, places = [], dict[int, Member]()
        for block in model.blocks:
            sources, position = block.sources, block.sources[0].position
            is_open = len(sources) == 1 and position is not None and not sources[0].labelled
            place = self.places.get(id(block.constraint))
            key = model.constraint_ids[position or 0] if is_open and place is None else -1
            if label := names.of_constraint(key):
                sources = (replace(sources[0], label=label, labelled=True),)
            blocks.append(Block(rename.constraint(block.constraint), sources))
            places |= {id(blocks[-1].constraint): place} if place else {}
        atoms = (node for node in nodes(*model.roots) if id(node) in self.places)
        places |= {id(rename(node)): self.places[id(node)] for node in atoms}
        if rename.has_families:
            self.roster.count_from_zero()
        named = replace(model, objective=rename(model.objective), blocks=tuple(blocks))
        return PaperModel(named, self.roster, places)

    def derivation(self, blocks: Sequence[Block] | None = None) -> Derivation:
        """Derive the dual with multipliers for these blocks, or by default for all."""
        model = self.model if blocks is None else replace(self.model, blocks=tuple(blocks))
        raw = derive(model, PaperPusher(self.places))
        program = simplify(raw, printed_rewrites.without_implied_multipliers(raw, raw.program()))
        program = printed_rewrites.with_soft_maxima(printed_rewrites.at_their_floors(program))
        program = printed_rewrites.without_implied_conditions(program)
        name_dual_variables(raw, program)
        return Derivation(raw, program)


def _order(block: Block) -> tuple[bool, int]:
    position = block.sources[0].position
    return position is None, position or 0


def _with_family_name(block: Block, roster: FamilyIndex, is_in_loop: bool) -> Block:
    """Strip the number from a multiplier's name in a loop: lambda_3 becomes member 3 of lambda."""
    first, *rest = block.sources
    member = roster.multiplier(first.symbol)
    if not is_in_loop or member is None or not isinstance(member.family, Family):
        return block
    return replace(block, sources=(replace(first, symbol=member.family.stem), *rest))


def _unstack(block: Block) -> Iterator[Block]:
    if len(block.sources) == 1 or _reads_better_stacked(block):
        yield block
        return
    for source in block.sources:
        assert source.written is not None
        yield Block(source.written, (replace(source, rows=None),))


def _reads_better_stacked(block: Block) -> bool:
    """Return whether the block should stay stacked, as in Ax ≤ b or x ≥ 0.

    That suits rows of unnamed numbers times whole vectors, and bounds on each entry.
    """
    if any(source.rows is not None and (source.rows < 0).any() for source in block.sources):
        return True
    written = [source.written for source in block.sources if source.written is not None]
    if len(written) < len(block.sources) or sum(c.size for c in written) != block.constraint.size:
        return True
    if any(c.size > 1 for c in written) or any(source.symbol for source in block.sources):
        return False
    own, stacked = nodes(*(arg for c in written for arg in c.args)), nodes(*block.constraint.args)
    if any(not node.args and node.is_constant() and given_name(node) for node in own):
        return False
    picked = {
        id(unwrapped(node.args[0])) for node in own if isinstance(node, index | special_index)
    }
    return not any(
        isinstance(node, cp.reshape)
        or (type(node) is cp.MulExpression and id(node.args[1]) in picked)
        for node in stacked
    )
