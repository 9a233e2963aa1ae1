"""Shor's dual written out: M₀ + Σ λᵢMᵢ − γE ⪰ 0, with a matrix for each row of each constraint."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.variable_groups import enrol
from duality.model.defined_names import printed_as
from duality.model.names import fresh_names, names_in
from duality.model.spaces import space_text
from duality.paper import primal
from duality.paper.formula import constructors as sy
from duality.paper.formula.reductions import each_entry
from duality.paper.formula.tree import Expr, Op, Symbol, walk
from duality.paper.printed_model import PaperModel
from duality.paper.relations import joined_relations, semidefinite
from duality.paper.typeset.document import Section
from duality.paper.typeset.notation import symbol
from duality.paper.writer import DisplayedFormulas, Writer
from duality.search.quadratic.shor import ShorDual


class ShorExposition:
    """The primal, the Lagrangian and the dual. `multipliers` has a variable for each constraint."""

    def __init__(self, shor: ShorDual) -> None:
        self._shor, self._paper = shor, PaperModel.of(shor.quadratics.model)
        self._labels = primal.span_labels(self._paper)
        self.multipliers = self._in_families()
        meanings = {id(shor.level): "the bound on the Lagrangian"}
        for block, variable in zip(self._paper.model.blocks, self.multipliers, strict=True):
            meanings[id(variable)] = (
                f"{space_text(variable)}multiplier of {self._labels[id(block)]}"
            )
        roots = [*self._paper.model.roots, *self.multipliers, shor.level]
        self._writer = Writer(roots, self._paper.roster, meanings)
        primal.introduce_data(self._writer, self._paper)
        self.primal = primal.primal(self._writer, self._paper)
        self._z = symbol(self._writer.legend.glossary.fresh("zwyv")).text

    @property
    def _form(self) -> str:
        return f"{self._z}ᵀM{self._z}"

    def _in_families(self) -> list[cp.Variable]:
        """Return the dual's own multipliers, but with one letter for those of a loop."""
        shor, found = self._shor, []
        taken = names_in(*self._paper.model.roots, *shor.multipliers, shor.level)
        letters = fresh_names(("lambda", "nu", "mu", "eta", "omega"), taken)
        names: dict[Hashable, str] = {}
        for block, variable in zip(self._paper.model.blocks, shor.multipliers, strict=True):
            if (place := self._paper.places.get(id(block.constraint))) is not None:
                name = names.get(place.family) or block.sources[0].symbol or next(letters)
                names[place.family] = name
                own = place._replace(family=(place.family, "multiplier"))
                variable = enrol(cp.Variable(variable.shape, name=name), own)
            found.append(variable)
        return found

    def _signs(self) -> list[Expr]:
        pairs = zip(self.multipliers, self._shor.quadratics.layout.groups, strict=True)
        signs = [variable >= 0 for variable, group in pairs if not group.is_equality]
        return list(joined_relations(self._writer.write, signs))

    @cached_property
    def lagrangian(self) -> DisplayedFormulas:
        writer, parts = self._writer, [[variable] for variable in self.multipliers]
        formula = primal.lagrangian(writer, self._paper, self._paper.model.blocks, parts)
        return writer.lines([formula]) + writer.remark("with", self._signs())

    @cached_property
    def dual(self) -> DisplayedFormulas:
        writer, quadratics = self._writer, self._shor.quadratics
        side, sense = quadratics.side, quadratics.model.sense
        stack = ", ".join(
            dict.fromkeys(printed_as(each.name()) for each in quadratics.model.variables[:3])
        )
        stack += ", …" * (len(quadratics.model.variables) > 3)
        own = self._matrices(
            ["M_0", "N_0"], f"the objective as {self._form}, with {self._z} = ({stack}, 1)"
        )
        own.members[()] = sense * quadratics.matrix(np.eye(1, quadratics.forms.shape[0])[0])
        corner = self._matrices("EJ", "0, but for a 1 in its last corner")
        corner.members[()] = sp.coo_array(([1.0], ([side - 1], [side - 1])))
        objective, E = (Expr(Op.SYMBOL, (), (side, side), each) for each in (own, corner))
        level = writer.write(self._shor.level)
        total = sy.add(sy.scale(sense, sy.subtract(objective, sy.times(level, E))), *self._terms())
        lines = [semidefinite(total), *self._signs()]
        # The definition of z mentions the variables, which may need one of their own.
        stacked = writer.lines(map(writer.write, quadratics.model.variables[:3])).essentials()
        shown = writer.problem(-sense, level, lines)
        return replace(shown, symbols=shown.symbols + stacked.symbols)

    def _matrices(self, letters: Iterable[str], meaning: str) -> Symbol:
        name = self._writer.legend.glossary.fresh(letters)
        return Symbol(name, meaning, shapes={(self._shor.quadratics.side,) * 2}, is_hermitian=True)

    def _terms(self) -> list[Expr]:
        """Return each constraint's multipliers times its matrices."""
        quadratics, terms = self._shor.quadratics, []
        shape, symbols = (quadratics.side,) * 2, dict[Symbol, Symbol]()
        rows = quadratics.layout.split(np.arange(1, quadratics.forms.shape[0]))
        for block, variable, own in zip(
            self._paper.model.blocks, self.multipliers, rows, strict=True
        ):
            weight = self._writer.write(variable)
            if weight.data not in symbols:
                meaning = f"{self._labels[id(block)]} as {self._form}"
                symbols[weight.data] = self._matrices(
                    [f"{m}_{len(symbols) + 1}" for m in "MN"], meaning
                )
            named = symbols[weight.data]
            for place, row in np.ndenumerate(np.squeeze(own)):
                labels = (*(key.data for key in weight.args), *place)
                named.members[labels] = quadratics.forms[[row]].reshape(shape)
            if weight.is_scalar:
                terms.append(sy.times(weight, Expr(Op.SYMBOL, weight.args, shape, named)))
                continue

            def term(entry: Expr, named: Symbol = named, outer: Expr = weight) -> Expr:
                keys = (key for key in walk(entry) if key.op is Op.INDEX)
                return sy.times(entry, Expr(Op.SYMBOL, (*outer.args, *keys), shape, named))

            terms.append(each_entry("sum", term, weight)._replace(shape=shape))
        return terms

    def sections(self) -> list[Section]:
        """Return the derivation, for a report."""
        side = "above" if self._shor.quadratics.sense > 0 else "below"
        why = (
            f"Stack the variables, with a 1 below them, as {self._z}. Each function is then "
            f"{self._form} for a symmetric matrix M, and L stays {side} a level for all values of "
            "the variables exactly when this matrix inequality holds. So the dual is exact, convex "
            "or not."
        )
        return [
            Section("Primal", (self.primal.essentials().defined(),), detail=True),
            Section("Lagrangian", (self.lagrangian.display,), detail=True),
            Section("Dual", (why, self.dual.display), detail=True),
            self._writer.symbols(),
        ]
