"""Write out a derivation: primal, Lagrangian, dual, KKT conditions and primal recovery.

The *model* is the private standard-form copy of the user's problem, and a *block* is one of its
constraints. The *raw* dual is the dual before any simplification.
"""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest

import cvxpy as cp

from duality.derive.derivation import Derivation
from duality.model.spaces import space_text
from duality.model.standard_form import Block, Model
from duality.model.trees import variables_in
from duality.paper import primal as problems
from duality.paper.named_data import NamedData
from duality.paper.normal_form import NormalForm
from duality.paper.printed_model import PaperModel
from duality.paper.relations import joined_relations, ranges
from duality.paper.steps import Steps
from duality.paper.typeset.document import Line, Part, Section, Table
from duality.paper.typeset.notation import Math
from duality.paper.writer import DisplayedFormulas, Writer
from duality.runtime.global_state import gc_paused

#: The longest formula, in characters, that fits half a page.
_HALF_WIDTH = 40


class Exposition:
    """A model's derivation as displayed formulas. A symbol means the same in every section.

    Each part is derived on first use. The constraints at the positions in `kept` get no multiplier.
    If `kept` is given, neither do variable attributes such as `nonneg=True`.
    """

    def __init__(self, model: Model, kept: Iterable[int] | None = None) -> None:
        self._model, self._positions = model, set() if kept is None else {None, *kept}
        self._normal = NormalForm()

    @cached_property
    @gc_paused()
    def _paper(self) -> PaperModel:
        blocks = tuple(b for b in self._model.blocks if 0 not in b.sources[0].shape)
        originals = tuple(pair for pair in self._model.originals if pair[1].size)
        return PaperModel.of(replace(self._model, blocks=blocks, originals=originals), self._normal)

    def _blocks(self, are_kept: bool) -> list[Block]:
        blocks = self._paper.model.blocks
        return [b for b in blocks if (b.sources[0].position in self._positions) == are_kept]

    @cached_property
    @gc_paused()
    def derivation(self) -> Derivation:
        return self._paper.derivation(self._blocks(are_kept=False))

    @cached_property
    @gc_paused()
    def _writer(self) -> Writer:
        paper, derivation = self._paper, self.derivation
        own = (*derivation.raw.variables, *derivation.program.introduced)
        roots = [*paper.model.roots, *paper.model.variables, *own]
        writer = Writer(roots, paper.roster, _meanings(paper, derivation))
        problems.introduce_data(writer, paper)
        return writer

    @cached_property
    @gc_paused()
    def primal(self) -> DisplayedFormulas:
        return problems.primal(self._writer, self._paper)

    def show(self, node: cp.Expression) -> Math:
        """Typeset an expression in the model's variables."""
        names, node = self._model.code_names, self._normal(node)
        return self._writer.show(node if names is None else NamedData(names, [])(node))

    @cached_property
    @gc_paused()
    def dual(self) -> DisplayedFormulas:
        writer, derivation = self._writer, self.derivation
        objective = writer.write(derivation.objective)
        constraints = [each.constraint for each in derivation.program.conditions]
        lines = [
            *ranges(writer.write, derivation.objective),
            *joined_relations(writer.write, constraints),
        ]
        return writer.problem(-derivation.model.sense, objective, dict.fromkeys(lines))

    @cached_property
    @gc_paused()
    def lagrangian(self) -> DisplayedFormulas:
        writer, raw = self._writer, self.derivation.raw
        parts = [each.parts for each in raw.multipliers]
        cones = [each.cone for each in raw.multipliers if each.cone is not None]
        kept = [block.constraint for block in self._blocks(are_kept=True)]
        return (
            writer.lines([problems.lagrangian(writer, self._paper, raw.model.blocks, parts)])
            + writer.remark("with", joined_relations(writer.write, cones))
            + writer.remark("over", joined_relations(writer.write, kept))
        )

    def side_by_side(self) -> Table | None:
        """Return a table of the primal beside the dual, or None if either is too wide."""
        sides = self.primal.display.lines, self.dual.display.lines
        if any(len(line.math.text) > _HALF_WIDTH for side in sides for line in side):
            return None
        rows = tuple((*_cells(left), *_cells(right)) for left, right in zip_longest(*sides))
        defined = (self.primal + self.dual).essentials().invented
        lines = (line for each in defined for line in textwrap.wrap(each, _HALF_WIDTH))
        where = tuple(("" if k else "where", line, "", "") for k, line in enumerate(lines))
        return Table(("primal", "", "dual", ""), rows + where)

    @gc_paused()
    def sections(self) -> list[Section]:
        """Return a section for each step of the derivation, and then the table of symbols."""
        is_negated = self.derivation.model.sense < 0
        negated = " The maximization is treated as minimizing −L." if is_negated else ""
        finite = "The infimum over the primal variables is finite only where these hold."
        # The two problems are written first, so that they have the first choice of letters.
        primal, dual, steps = self.primal, self.dual, Steps(self._writer, self.derivation)
        recovery = steps.recovery()
        plan: list[tuple[str, Sequence[str], DisplayedFormulas]] = [
            ("Primal", [], primal),
            ("Lagrangian", [], self.lagrangian),
            (
                "Conjugates",
                ["Each nonlinear term is the supremum of linear ones." + negated],
                steps.conjugates(),
            ),
            ("Stationarity conditions", [finite + negated], steps.stationarity()),
            ("Simplification", [], steps.rewrites()),
            ("Dual", fallback_note(self.derivation.raw.fallbacks), dual),
            ("KKT conditions", [], steps.kkt()),
            (
                "Recovering the primal point",
                []
                if recovery.formulas
                else ["Solve the KKT conditions, with the dual point fixed."],
                recovery,
            ),
        ]
        sections = []
        for title, remarks, shown in plan:
            display = shown.essentials().defined() if title in ("Primal", "Dual") else shown.display
            parts: list[Part] = [*remarks, display] if shown.formulas else [*remarks]
            if shown.formulas or title.startswith("Recover"):
                sections.append(Section(title, tuple(parts), detail=True))
        return [*sections, self._writer.symbols()]


def fallback_note(atoms: Sequence[str]) -> tuple[str, ...]:
    """Return a sentence naming the atoms that were dualized through their conic form, if any."""
    note = f"The conic fallback carries {', '.join(atoms)}: that part is CVXPY's conic form."
    return (note,) if atoms else ()


def _cells(line: Line | None) -> tuple[str, str | Math]:
    return ("", "") if line is None else (line.lead, line.math)


def _meanings(paper: PaperModel, derivation: Derivation) -> dict[int, str]:
    """Return a description of each dual variable, by its id."""
    raw, labels = derivation.raw, problems.span_labels(paper)
    own = variables_in(*raw.variables, *derivation.program.introduced)
    meanings = {id(variable): "dual variable" for variable in own}
    for term in raw.terms:
        for variable in variables_in(*(slope for _, slope in term.conjugate.slopes)):
            meanings[id(variable)] = "conjugate variable"
    for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True):
        for part in multiplier.parts:
            what = "multiplier" if isinstance(part, cp.Variable) else "block of the multiplier"
            meanings |= {id(v): f"{what} of {labels[id(block)]}" for v in variables_in(part)}
    for step in derivation.program.steps:
        for old, value in step.changes if step.name == "orient signs" else ():
            meanings[id(value.args[0])] = f"negated {meanings[id(old)]}"
    return {id(variable): space_text(variable) + meanings[id(variable)] for variable in own}
