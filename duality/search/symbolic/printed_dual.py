"""A dual function in SymPy's formulas, written out as a lecture derives it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, zip_longest

import sympy as sp

from duality.derive.closed_form.cases import Case, merged
from duality.derive.closed_form.conditions import Conditions, without_implied
from duality.derive.closed_form.dual_function import SECONDS, DualFunction
from duality.derive.closed_form.evaluation import size_of
from duality.derive.closed_form.part_infimum import ClosedPart, OpenPart, tidy
from duality.derive.closed_form.parts import FAR, Part, total
from duality.derive.closed_form.signs import Allowance
from duality.paper.sympy_math import problem_display, relation, typeset
from duality.paper.typeset.boxes import QUAD
from duality.paper.typeset.document import Display, Line, Section, Table
from duality.paper.typeset.document import Part as Paragraph
from duality.paper.typeset.notation import (
    Binding,
    Math,
    fenced,
    fraction,
    group,
    joined,
    numeral,
    row,
    subscript,
    symbol,
    word,
    words,
)
from duality.paper.writer import DisplayedFormulas
from duality.search.symbolic.printed_conditions import conditions_math, listed, with_signs
from duality.search.symbolic.printed_lagrangian import (
    applied,
    lagrangian_lines,
    letter_for,
    multiplier_lines,
    region_math,
    under,
)

#: The longest formula, in characters, that fits half a page.
_HALF_WIDTH = 40
#: Slopes are shown for a Lagrangian of at most so many nodes, and so many minimizers for a part.
_MAX_NODES, _MAX_BRANCHES = 1500, 8


class PrintedDual:
    """The formulas are in the user's sense, so a maximization has a supremum."""

    def __init__(self, function: DualFunction) -> None:
        self._function, self._form = function, function.form
        self._sense, self._name = function.form.sense, letter_for("gdq", function.form)
        self._infinite = typeset(-self._sense * sp.oo)
        self._bound = "inf" if self._sense > 0 else "sup"
        self._far = sp.Symbol(letter_for("tsu", self._form), positive=True)

    @cached_property
    def dual(self) -> DisplayedFormulas:
        """The dual problem, with the definitions of its symbols."""
        region, verb = region_math(self._form), "minimized" if self._sense > 0 else "maximized"
        over = [row(words(f"the Lagrangian is {verb} over "), listed(region))] if region else []
        lines = (
            *self._problem,
            *under("where", [*self._definitions, *multiplier_lines(self._form), *over]),
        )
        return DisplayedFormulas(Display((*lines, *self._assumptions)))

    def sections(self) -> list[Section]:
        """Return a section for each step."""
        extreme = "Minimizer" if self._sense > 0 else "Maximizer"
        lagrangian = (*lagrangian_lines(self._form), *under("where", multiplier_lines(self._form)))
        plan: list[tuple[str, Sequence[Paragraph]]] = [
            ("Primal", [problem_display(self._form)]),
            ("Lagrangian", [Display(lagrangian)]),
            ("Stationarity conditions", self._stationarity()),
            (extreme, [*chain.from_iterable(map(self._minimizers, self._function.parts))]),
            ("Dual function", self._statement()),
            ("Dual", [self.dual.display]),
        ]
        return [Section(title, tuple(parts), detail=True) for title, parts in plan if parts]

    def side_by_side(self) -> Table | None:
        """Return the primal beside the dual, or None if they need more room or definitions."""
        sides = problem_display(self._form).lines, (*self._problem, *self._assumptions)
        if self._definitions or any(len(x.math.text) > _HALF_WIDTH for s in sides for x in s):
            return None
        rows = tuple((*_cells(left), *_cells(right)) for left, right in zip_longest(*sides))
        return Table(("primal", "", "dual", ""), rows)

    @cached_property
    def _problem(self) -> tuple[Line, ...]:
        goal = Line(self._value, "maximize" if self._sense > 0 else "minimize")
        return goal, *under("subject to", self._domain)

    @cached_property
    def _domain(self) -> list[Math]:
        function = self._function
        domain = () if function.is_nowhere_finite else function.domain
        return self._conditions(with_signs(domain, function.multipliers))

    @cached_property
    def _assumptions(self) -> list[Line]:
        assumed = self._conditions(self._function.assumptions)
        return under("assuming", [listed(assumed)] if assumed else [])

    def _conditions(self, conditions: Conditions) -> list[Math]:
        return conditions_math(conditions, {*self._function.multipliers, *self._form.variables})

    @cached_property
    def _cases(self) -> list[tuple[ClosedPart, list[Case], sp.Symbol | None]]:
        """Each closed part's cases, with a name for the part if it needs more than the domain."""
        function, found, names = self._function, [], self._fresh(self._name)
        for each in [] if function.is_nowhere_finite else function.closed:
            cases = function.within_domain(each.printed)
            is_plain = len(cases) == 1 and function.is_exhaustive(each.printed)
            found.append((each, cases, None if is_plain else next(names)))
        return found

    def _fresh(self, letter: str) -> Iterator[sp.Symbol]:
        return (sp.Symbol(f"{letter}_{k}") for k in count(1))

    @cached_property
    def _roots(self) -> dict[sp.Expr, sp.Symbol]:
        """A name for each root of a polynomial that has no formula."""
        branches = (least for each in self._function.closed for _, least in each.branches)
        used = sp.Tuple(*(x for least in branches for x in (least.value, *least.point.values())))
        roots = sorted(used.atoms(sp.CRootOf), key=sp.default_sort_key)
        return dict(zip(roots, self._fresh(letter_for("rsw", self._form)), strict=False))

    def _show(self, given: sp.Expr) -> Math:
        return typeset(given.xreplace({**self._roots, FAR: self._far}))

    @cached_property
    def _value(self) -> Math:
        function = self._function
        if function.is_nowhere_finite:
            return self._infinite
        terms = [name or self._sense * cases[0].value for _, cases, name in self._cases]
        rests = [each.rest.split() for each in function.open]
        terms += [self._sense * each for each in (function.constant, *(c for c, _ in rests))]
        known = tidy(sp.Add(*(sp.expand_mul(each, deep=False) for each in terms)), may_factor=False)
        infima = [self._infimum(part) for _, parts in rests for part in parts]
        return joined("+", [self._show(known)] * (known != 0 or not infima) + infima)

    def _infimum(self, part: Part) -> Math:
        """Return inf over the variables, with their region if it is short and else beside it."""
        variables = joined(",", map(typeset, part.variables))
        if len(part.variables) > 4:
            variables = row(typeset(part.variables[0]), ",…,", typeset(part.variables[-1]))
        terms = {term: self._sense * a for term, a in part.terms.items()}
        body, region = typeset(total(terms)), self._conditions(part.region)
        region += [row(typeset(n), words(" integer")) for n in part.variables if n in part.integers]
        inside = fenced(row(body, ":", listed(region)), "{}") if region else fenced(body)
        return row(subscript(word(self._bound, "limit"), variables), inside)

    @cached_property
    def _definitions(self) -> list[Math]:
        lines = []
        for each, cases, name in self._cases:
            for case in cases if name is not None else ():
                value = row(typeset(name), "=", self._show(self._sense * case.value))
                lines.append(self._provided(value, case.conditions))
            if name is not None and not self._function.is_exhaustive(each.printed):
                lines.append(row(typeset(name), "=", self._infinite, QUAD, words("otherwise")))
        if any(len(each.printed) < len(each.cases) for each, _, _ in self._cases):
            lines.append(row(numeral(0), word("log"), numeral(0), "=", numeral(0)))
        return lines + self._root_lines(() if self._function.is_nowhere_finite else self._roots)

    def _root_lines(self, roots: Iterable[sp.Expr]) -> list[Math]:
        return [
            row(
                row(typeset(self._roots[r]), "≈", numeral(float(r)), words(" is a root of ")),
                typeset(r.poly.as_expr(self._roots[r])),
            )
            for r in roots
        ]

    def _provided(self, formula: Math, conditions: Conditions) -> Math:
        own = self._conditions(conditions)
        return row(formula, QUAD, words("if "), listed(own)) if own else formula

    def _statement(self) -> list[Paragraph]:
        function, head = self._function, applied(self._name, self._function.multipliers)
        lines = [Line(row(head, "=", self._value))]
        if function.is_nowhere_finite:
            why = "L is unbounded for all multipliers, so the dual gives no bound."
            return [why, Display((*lines, *self._assumptions))]
        if self._domain:
            lines += under("if", [listed(self._domain)])
            lines += under("otherwise", [row(head, "=", self._infinite)])
        shown = Display((*lines, *under("where", self._definitions), *self._assumptions))
        remark = "No closed form was found for what is left under the " + self._bound + "."
        return [shown, remark] if function.open else [shown]

    def _stationarity(self) -> list[Paragraph]:
        form, lines = self._form, []
        if size_of(form.lagrangian, _MAX_NODES) > _MAX_NODES:
            return []
        for part in (each.part for each in self._function.parts):
            kinks = sp.Tuple(*part.function.atoms(sp.Abs, sp.Max, sp.Min))
            for x in (x for x in part.variables if x not in form.integers and not kinks.has(x)):
                slope = sp.Add(
                    *(self._sense * a * sp.powsimp(t.diff(x)) for t, a in part.terms.items())
                )
                name = fraction(
                    row("∂", symbol(letter_for("LΛ", form))), row(group("∂", typeset(x)))
                )
                lines.append(Line(row(name, "=", relation(slope, "==", sp.S.Zero))))
        kind = "minimizer" if self._sense > 0 else "maximizer"
        why = f"At a {kind} inside the domain of L, these slopes are 0."
        return [why, Display(tuple(lines))] if lines else []

    def _minimizers(self, each: ClosedPart | OpenPart) -> list[Paragraph]:
        names = ", ".join(typeset(x).text for x in each.part.variables)
        side = "below" if self._sense > 0 else "above"
        if isinstance(each, OpenPart):
            lines = [Line(relation(x, "==", tidy(value))) for x, value in each.eliminated.items()]
            said = f"For the terms in {names}, no closed form was found."
            return [f"{said} These are eliminated:", Display(tuple(lines))] if lines else [said]
        given = each.assumptions
        finite = [(c, least) for c, least in each.branches if not least.is_unbounded]
        if not finite:
            return [f"The terms in {names} are unbounded {side} for all multipliers."]
        points = [
            Case(c, sp.Tuple(*(least.point[x] for x in each.part.variables))) for c, least in finite
        ]
        cases = merged(points, given, False, Allowance.of(SECONDS / 10))
        lines = [
            Line(
                self._provided(
                    self._point(each.part, case.value), without_implied(case.conditions, given)
                )
            )
            for case in cases[:_MAX_BRANCHES]
        ]
        used = sp.Tuple(*(x for _, least in finite for x in least.point.values()))
        lines += under("where", self._root_lines(r for r in self._roots if used.has(r)))
        after = []
        if len(cases) > _MAX_BRANCHES:
            after = [f"There are {len(cases) - _MAX_BRANCHES} more such cases."]
        elif any(least.is_unbounded for _, least in each.branches):
            after = [f"For other multipliers, the terms in {names} are unbounded {side}."]
        return [Display(tuple(lines)), *after]

    def _point(self, part: Part, values: Sequence[sp.Expr]) -> Math:
        point = dict(zip(part.variables, values, strict=True))
        pieces = [row(typeset(x), "=", self._show(value)) for x, value in point.items()]
        if not any(value.has(FAR) for value in point.values()):
            return listed(pieces)
        return row(listed(pieces), words(" as "), typeset(self._far), "→∞", binding=Binding.SUM)


def _cells(line: Line | None) -> tuple[str, str | Math]:
    return ("", "") if line is None else (line.lead, line.math)
