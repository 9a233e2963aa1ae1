"""A derivation written out, from the primal to the way back."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import cvxpy as cp

from duality.derive.derivation import Derivation
from duality.derive.push import AtomTerm
from duality.derive.recovery import Clue, clues
from duality.derive.stationarity import Equation
from duality.model import algebra as al
from duality.model.internals import Equality, Inequality
from duality.model.names import names_in
from duality.model.trees import Substitution, variables_in
from duality.render.document import Display, Line, Part, Section, Table
from duality.render.legend import Legend, space_text
from duality.render.notation import Binding, Math, comma_list, form, join, numeral
from duality.render.printer import Printer, Signed, scalar_times, signed_sum
from duality.render.relations import (
    constraint_lines,
    kind,
    led,
    problem_lines,
    relation,
    summarized,
)

#: The longest formula, in characters, that fits half a page.
_HALF_WIDTH = 40


def _equals(left: Math, right: Math) -> Math:
    return form("# = #", "# = #", left, right)


class Exposition:
    """A derivation as displayed mathematics. A symbol means the same in all its sections."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation, self._raw, self._model = derivation, derivation.raw, derivation.model
        own = (*self._raw.variables, *derivation.program.variables)
        self.show = Printer(Legend(names_in(*self._model.roots, *own)))
        meanings = self.show.legend.meanings
        meanings |= {id(v): f"{space_text(v)}dual variable" for v in own}
        for block, multiplier in zip(self._model.blocks, self._raw.multipliers, strict=True):
            meanings |= {
                id(v): f"{space_text(v)}multiplier of {block.label}" for v in multiplier.parts
            }
        # Unnamed data gets its letters in the order in which the primal shows it.
        self.primal = self._primal()

    def _primal(self) -> Display:
        blocks = self._model.blocks
        notes = []
        for block in blocks:
            remarks = [block.label] if block.sources[0].labelled else []
            if len(block.sources) > 1:
                remarks.append(f"{len(block.sources)} constraints, stacked")
            notes.append(", ".join(remarks))
        constraints = [block.constraint for block in blocks]
        model = self._model
        return Display(
            tuple(problem_lines(self.show, model.sense, model.objective, constraints, notes))
        )

    @cached_property
    def dual(self) -> Display:
        constraints = [each.constraint for each in self._derivation.program.conditions]
        sense, objective = -self._model.sense, self._derivation.objective
        return Display(tuple(problem_lines(self.show, sense, objective, constraints)))

    @cached_property
    def lagrangian(self) -> Display:
        """The Lagrangian in the user's sense: for a maximization, its terms are subtracted."""
        terms = self.show.signed(self._model.objective)
        parts = []
        for block, multiplier in zip(self._model.blocks, self._raw.multipliers, strict=True):
            for part, side in zip(multiplier.parts, block.sides, strict=True):
                terms.append(self._pairing(part, side, self._model.sense * block.sign))
                parts.append(part)
        name = form("L(#)", "L(#)", self._names([*self._model.variables, *parts]))
        cones = [each.cone for each in self._raw.multipliers if each.cone is not None]
        lines = [Line(_equals(name, signed_sum(terms)))]
        if cones:
            lines.append(Line(form("with #", r"\text{with } #", self._in_a_row(cones))))
        return Display(tuple(lines))

    def _names(self, variables: Sequence[cp.Variable]) -> Math:
        if len(variables) > 10:
            return comma_list(
                [*map(self.show, variables[:4]), Math("…", r"\dots"), self.show(variables[-1])]
            )
        return comma_list(map(self.show, variables), most=10)

    def _pairing(self, weight: cp.Expression, node: cp.Expression, sign: float = 1.0) -> Signed:
        """sign · Re⟨weight, node⟩"""
        (a, w), (b, z) = al.split(weight), al.split(node)
        if w is None or z is None or (w.size == 1 and node.size > 1):
            # One side is uniform, so this is a scalar times the sum of the other.
            scalar, other, factor = (z, weight, b) if z is None else (w, node, a)
            summed = al.total(other)
            parts = self.show.signed(summed)
            inside, piece = parts[0] if len(parts) == 1 else (1.0, lambda: self.show(summed))
            if scalar is None:
                return sign * factor * inside, piece
            front = self.show(scalar)
            return sign * factor * inside, lambda: scalar_times(front, piece()) if piece else front
        z = al.fit(z, w.shape)
        if w.is_complex():
            return sign * a * b, lambda: form(
                "Re⟨#, #⟩", r"\operatorname{Re}\langle #, # \rangle", self.show(w), self.show(z)
            )
        return sign * a * b, lambda: self.show.dot(w, z)

    def _supremand(self, term: AtomTerm) -> tuple[Math, Math]:
        """The atom's term of the Lagrangian, and what is maximized in its place."""
        slopes = [
            self._pairing(slope, z) for z, slope in term.conjugate.slopes if not al.is_zero(z)
        ]
        penalty = self.show.signed(al.scale(-1, term.conjugate.penalty))
        return signed_sum([self._pairing(term.weight, term.atom)]), signed_sum(slopes + penalty)

    def _in_a_row(self, constraints: Sequence[cp.Constraint]) -> Math:
        lines = constraint_lines(self.show, constraints)
        return join(",  ", r",\ \ ", (Math("…", r"\dots") if e.note else e.math for e in lines))

    def _conjugate(self, term: AtomTerm) -> Line:
        if term.is_fallback:
            return Line(self.show(term.atom), note="conic fallback: no closed form is used")
        slopes = [slope for _, slope in term.conjugate.slopes]
        given = {v.id for v in variables_in(term.weight)}
        fresh = [v for v in variables_in(*slopes, term.conjugate.penalty) if v.id not in given]
        atom, body = self._supremand(term)
        if term.conjugate.constraints:
            where = self._in_a_row(term.conjugate.constraints)
            math = form("# = sup {# : #}", r"# = \sup \{ # : # \}", atom, body, where)
        else:
            over = self._names(fresh)
            text = form("# = sup over # of #", "###", atom, over, body).text
            math = Math(text, rf"{atom.latex} = \sup_{{{over.latex}}} \ {body.latex}")
        return Line(math)

    def _stationarity(self, substitute: Substitution | None = None) -> list[Line]:
        def line(equation: Equation) -> Line:
            residual = substitute(equation.residual) if substitute else equation.residual
            name = self.show(equation.target).within(Binding.ATOM)
            zero = _equals(self.show.bound(al.tidy(residual)), numeral(0))
            return Line(form("∂L/∂#:  #", r"\partial L / \partial # \colon \quad #", name, zero))

        return summarized(self._raw.equations, lambda each: kind(each.residual), line)

    def _steps(self) -> list[Line]:
        lines = []
        for step in self._derivation.program.steps:
            changes = summarized(
                step.changes,
                lambda change: kind(change[1]),
                lambda change: Line(
                    _equals(self.show(change[0]), self.show.bound(al.tidy(change[1])))
                ),
            )
            lines += led(step.name, changes)
        return lines

    def _kkt(self) -> list[Line]:
        raw, blocks = self._raw, self._model.blocks
        gradients = [pair for term in raw.terms for pair in term.conjugate.tangents]
        kinked = [t for t in raw.terms if not t.conjugate.tangents and not t.is_fallback]
        cones = [each.cone for each in raw.multipliers if each.cone is not None]
        cones += [each for term in kinked for each in term.conjugate.constraints]
        paired = [i for i, block in enumerate(blocks) if not isinstance(block.constraint, Equality)]
        attained = summarized(
            kinked, lambda t: kind(t.atom), lambda t: Line(_equals(*self._supremand(t)))
        )
        slackness = summarized(paired, lambda i: kind(*blocks[i].sides), self._slackness)
        return [
            *led("stationarity", self._stationarity(Substitution(gradients, al.rebuild))),
            *led("subgradients", attained),
            *led("primal feasibility", constraint_lines(self.show, [b.constraint for b in blocks])),
            *led("dual feasibility", constraint_lines(self.show, cones)),
            *led("complementary slackness", slackness),
        ]

    def _slackness(self, i: int) -> Line:
        block, parts = self._model.blocks[i], self._raw.multipliers[i].parts
        if isinstance(block.constraint, Inequality) and block.constraint.size > 1:
            _, core = al.split(block.sides[0])
            product = self.show(cp.multiply(parts[0], al.number(1.0) if core is None else core))
        else:
            pairs = (self._pairing(m, side) for m, side in zip(parts, block.sides, strict=True))
            product = signed_sum([(abs(f) if len(parts) == 1 else f, piece) for f, piece in pairs])
        return Line(_equals(product, numeral(0)))

    def _clue(self, clue: Clue) -> Line:
        unknown = self.show(clue.unknown)
        if isinstance(clue.known, cp.Expression):
            return Line(_equals(unknown, self.show.bound(clue.known)))
        sign = ("", "") if clue.sign > 0 else ("−", "-")
        templates = f"# = {sign[0]}multiplier of (#)", rf"# = {sign[1]}\text{{multiplier of }} (#)"
        return Line(form(*templates, unknown, relation(self.show, clue.known)))

    def side_by_side(self) -> Table | None:
        """The primal beside the dual, if both are narrow enough."""
        sides = self.primal.lines, self.dual.lines
        if any(len(line.math.text) > _HALF_WIDTH for side in sides for line in side):
            return None
        pairs = zip_longest(*sides, fillvalue=Line(Math("", "")))
        rows = tuple(
            (p.lead, p.math if p.math.text else "", d.lead, d.math if d.math.text else "")
            for p, d in pairs
        )
        return Table(("primal", "", "dual", ""), rows)

    def legend(self) -> Section:
        """The table of symbols, as far as they have been printed."""
        rows = tuple((e.symbol, e.shape, e.meaning) for e in self.show.legend.entries)
        return Section("Symbols", (Table(("symbol", "shape", "meaning"), rows),), detail=True)

    def fallback_note(self) -> tuple[str, ...]:
        """A sentence on the atoms that went through their conic form, if any did."""
        names = ", ".join(self._raw.fallbacks)
        note = f"The conic fallback carries {names}: that part is CVXPY's conic form."
        return (note,) if names else ()

    def sections(self) -> list[Section]:
        """The whole derivation, from the primal to the way back."""
        negated = " The maximization is treated as minimizing −L." if self._model.sense < 0 else ""
        conjugates = summarized(self._raw.terms, lambda t: kind(t.atom), self._conjugate)
        recovery = summarized(clues(self._derivation), lambda c: kind(c.unknown), self._clue)
        plan: list[tuple[str, Sequence[str], Sequence[Line]]] = [
            ("Primal", [], self.primal.lines),
            ("Lagrangian", [], self.lagrangian.lines),
            (
                "Conjugates",
                ["Each nonlinear term is the supremum of linear ones." + negated],
                conjugates,
            ),
            (
                "Stationarity conditions",
                [
                    "The infimum over the primal variables is finite only where these hold."
                    + negated
                ],
                self._stationarity(),
            ),
            ("Simplification", [], self._steps()),
            ("Dual", self.fallback_note(), self.dual.lines),
            ("KKT conditions", [], self._kkt()),
            (
                "Recovering the primal point",
                [] if recovery else ["Solve the KKT conditions, with the dual point fixed."],
                recovery,
            ),
        ]
        sections = []
        for title, remarks, lines in plan:
            parts: list[Part] = [*remarks, Display(tuple(lines))] if lines else [*remarks]
            if lines or title.startswith("Recover"):
                sections.append(Section(title, tuple(parts), detail=True))
        return [*sections, self.legend()]
