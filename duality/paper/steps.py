"""Write the steps of a derivation: conjugates, stationarity, simplifications, KKT and recovery.

Each nonlinear atom is written as f(z) = sup uᵀz − f*(u). The code calls u the *slope*, f*(u) the
*penalty*, and the atom's coefficient in the Lagrangian its *weight*. The *raw* dual is the dual
before any simplification.
"""

import cvxpy as cp

from duality.derive.derivation import Derivation
from duality.derive.primal_equations import PrimalEquation, primal_equations
from duality.derive.push import AtomTerm
from duality.model import algebra as al
from duality.model.internals import Equality, Inequality
from duality.model.trees import Substitution, variables_in
from duality.paper.formula import constructors as sy
from duality.paper.formula.reductions import entrywise_relations, relation
from duality.paper.formula.tree import Expr, Function, Op
from duality.paper.relations import dual_relations, joined_relations, primal_relations, relations
from duality.paper.typeset.boxes import NOTHING, QUAD, WIDE, Box
from duality.paper.typeset.notation import Binding, Math, fenced, group, joined, row, word, words
from duality.paper.writer import NOTHING_SHOWN, DisplayedFormulas, Writer

_FALLBACK = "conic fallback: no closed form is used"


def _supremum_over(body: Math, *variables: Math) -> Math:
    below = group(joined(",", variables))
    return row(
        Box("scripts", parts=(Box("limit", "sup"), below, NOTHING)), body.within(Binding.OPERATOR)
    )


def _supremum_where(body: Math, *conditions: Math) -> Math:
    inside = row(body, ":", joined(row(",", WIDE), conditions))
    return row(word("sup", "limit"), fenced(inside, "{}"))


def _derivative(target: Math, equation: Math) -> Math:
    return row("∂L/∂", target.within(Binding.ATOM), Box("comma", ":"), QUAD, equation)


# Notations that have no value of their own.
SUPREMUM_OVER = Function("supremum over", None, _supremum_over)
SUPREMUM_WHERE = Function("supremum where", None, _supremum_where)
DERIVATIVE = Function("derivative", None, _derivative)
MULTIPLIER_OF = Function("multiplier", None, lambda c: row(words("multiplier of "), fenced(c)))


class Steps:
    """Writes the sections of a derivation other than the primal, the Lagrangian and the dual."""

    def __init__(self, writer: Writer, derivation: Derivation) -> None:
        self._lines, self._write = writer.lines, writer.write
        self._derivation, self._raw = derivation, derivation.raw

    def _supremand(self, term: AtomTerm) -> tuple[Expr, Expr]:
        """Return the atom's term in the Lagrangian, and the function whose supremum equals it."""
        write = self._write
        slopes = (write.pairing(slope, z) for z, slope in term.conjugate.slopes)
        body = sy.subtract(sy.add(*slopes), write(term.conjugate.penalty))
        return write.pairing(term.weight, term.atom), body

    def conjugates(self) -> DisplayedFormulas:
        """Write each atom as a supremum."""
        return self._lines(map(self._conjugate, self._raw.terms))

    def _conjugate(self, term: AtomTerm) -> Expr:
        if term.is_fallback:
            return Expr(Op.TAGGED, (self._write(term.atom),), data=_FALLBACK)
        atom, body = self._supremand(term)
        if term.conjugate.constraints:
            where = Expr(Op.AND, tuple(joined_relations(self._write, term.conjugate.constraints)))
            return relation("=", atom, sy.call(SUPREMUM_WHERE, body, where))
        given = {variable.id for variable in variables_in(term.weight, term.atom)}
        slopes = variables_in(*(slope for _, slope in term.conjugate.slopes))
        fresh = (self._write(variable) for variable in slopes if variable.id not in given)
        return relation("=", atom, sy.call(SUPREMUM_OVER, body, *fresh))

    def stationarity(
        self, substitute: Substitution | None = None, lead: str = ""
    ) -> DisplayedFormulas:
        """Write ∂L/∂x = 0 for each primal variable x, after the substitution if one is given."""
        lines = []
        for each in self._raw.equations:
            residual = al.tidy(substitute(each.residual) if substitute else each.residual)
            target = self._write(each.target)
            lines += [sy.call(DERIVATIVE, target, line) for line in self._equate_to_zero(residual)]
        return self._lines(lines, lead)

    def _equate_to_zero(self, node: cp.Expression) -> list[Expr]:
        return dual_relations(self._write, node == 0) or [relation("=", sy.number(0), sy.number(0))]

    def rewrites(self) -> DisplayedFormulas:
        """Write the value of each variable that a rewrite removed."""
        shown, write = NOTHING_SHOWN, self._write
        for step in self._derivation.program.steps:
            changes = (relation("=", write(v), write(al.tidy(value))) for v, value in step.changes)
            shown += self._lines(changes, step.name)
        return shown

    def kkt(self) -> DisplayedFormulas:
        """Write the KKT conditions."""
        raw, write = self._raw, self._write
        gradients = [pair for term in raw.terms for pair in term.conjugate.tangents]
        kinked = [t for t in raw.terms if not t.conjugate.tangents and not t.is_fallback]
        cones = [each.cone for each in raw.multipliers if each.cone is not None]
        cones += [each for term in kinked for each in term.conjugate.constraints]
        primal = (line for b in raw.model.blocks for line in primal_relations(write, b))
        return (
            self.stationarity(Substitution(gradients, al.rebuild), "stationarity")
            + self._lines((relation("=", *self._supremand(t)) for t in kinked), "subgradients")
            + self._lines(primal, "primal feasibility")
            + self._lines(joined_relations(write, cones), "dual feasibility")
            + self._lines(self._slackness(), "complementary slackness")
        )

    def _slackness(self) -> list[Expr]:
        lines, write = [], self._write
        for block, multiplier in zip(self._raw.model.blocks, self._raw.multipliers, strict=True):
            pairs = list(zip(multiplier.parts, block.sides, strict=True))
            if isinstance(block.constraint, Inequality):
                product = sy.times(write(pairs[0][0]), sy.content(write(pairs[0][1]))[1])
            elif not isinstance(block.constraint, Equality):
                product = sy.content(sy.add(*(write.pairing(*pair) for pair in pairs)))[1]
            else:
                continue
            lines += entrywise_relations("=", [product, sy.zeros(product.shape)])
        return lines

    def recovery(self) -> DisplayedFormulas:
        """Write the equations that recover the primal point from a dual solution."""
        return self._lines(map(self._recovery_equation, primal_equations(self._derivation)))

    def _recovery_equation(self, clue: PrimalEquation) -> Expr:
        unknown = self._write(clue.unknown)
        if isinstance(clue.known, cp.Expression):
            return relation("=", unknown, self._write.broadcast(clue.known, clue.unknown.shape))
        known = sy.call(MULTIPLIER_OF, *relations(self._write, clue.known, whole=True))
        return relation("=", unknown, sy.scale(clue.sign, known))
