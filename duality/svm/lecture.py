"""An SVM's dual, derived step by step as a lecture derives it, with sums over the points.

The formulas are written here as they print. The tests evaluate each at a solved SVM.
"""

from itertools import zip_longest
from typing import Any

from duality.paper.typeset.document import Display, Line, Part, Section, Table
from duality.paper.typeset.notation import Math
from duality.paper.typeset.spelled import spelled
from duality.svm.problem.machine import NU_SVC, ONE_CLASS, SVR
from duality.svm.problem.sample import Sample

#: Each line has the words before it, and the formula.
_Lines = list[tuple[str, str]]


class Lecture:
    """The derivation for one kind of SVM, with its kernel, its weights and its intercept."""

    def __init__(self, sample: Sample) -> None:
        machine, prices = sample.machine, sample.upper_bounds
        self._kind, self._has_nu = machine.kind, machine.has_nu
        self._is_linear, self._has_b = sample.kernel.name == "linear", sample.has_intercept
        self._is_hard, self._is_squared = sample.is_hard, machine.is_squared and not sample.is_hard
        self._is_boxed = not (self._is_hard or self._is_squared)
        is_unit = machine.has_nu and prices.min() == prices.max() == 1
        self._C = "1" if is_unit else "Cᵢ" if machine.has_nu or prices.min() < prices.max() else "C"
        self._x = "xᵢ" if self._is_linear else "φ(xᵢ)"
        self._f = f"wᵀ{self._x}" + " + b" * self._has_b
        #: The weight of point i in w.
        self._weight = {SVR: "(αᵢ − λᵢ)", ONE_CLASS: "αᵢ"}.get(machine.kind, "αᵢyᵢ")
        labelled = f"yᵢ({self._f})" if self._has_b else f"yᵢ{self._f}"
        self._margin = self._f if machine.kind == ONE_CLASS else labelled
        self._edge = "ρ" if machine.has_nu else "1"

    def _objective(self) -> str:
        slack = "(ξᵢ + ζᵢ)" if self._kind == SVR else "ξᵢ²" if self._is_squared else "ξᵢ"
        loss = {"1": "Σᵢ", "C": "CΣᵢ", "Cᵢ": "ΣᵢCᵢ"}[self._C] + slack
        return "½‖w‖²" + " − νnρ" * self._has_nu + f" + {loss}" * (not self._is_hard)

    def _rows(self) -> list[tuple[str, str, str]]:
        """Return each constraint, its multiplier, and its slack."""
        if self._kind == SVR:
            f = self._f
            return [
                (f"{f} ≥ yᵢ − ε − ξᵢ", "αᵢ", f"({f} − yᵢ + ε + ξᵢ)"),
                (f"{f} ≤ yᵢ + ε + ζᵢ", "λᵢ", f"(yᵢ + ε + ζᵢ − {f.replace('+', '−')})"),
                ("ξᵢ ≥ 0", "μᵢ", "ξᵢ"),
                ("ζᵢ ≥ 0", "ηᵢ", "ζᵢ"),
            ]
        less, more = (f" {sign} ξᵢ" * (not self._is_hard) for sign in "−+")
        margin, edge = self._margin, self._edge
        first = f"{margin} ≥ {edge}{less}", "αᵢ", f"({margin} − {edge}{more})"
        return [first, *[("ξᵢ ≥ 0", "μᵢ", "ξᵢ")] * self._is_boxed]

    def primal(self) -> _Lines:
        return _problem("minimize", self._objective(), [each[0] for each in self._rows()])

    def lagrangian(self) -> _Lines:
        terms = "".join(f" − Σᵢ{multiplier}{slack}" for _, multiplier, slack in self._rows())
        signs = ",  ".join(f"{multiplier} ≥ 0" for _, multiplier, _ in self._rows())
        return [("", f"L = {self._objective()}{terms}"), ("with", signs)]

    def _equations(self) -> list[tuple[str, str]]:
        """Return each variable that gives the dual an equation, and that equation."""
        return [("b", f"Σᵢ{self._weight} = 0")] * self._has_b + [("ρ", "Σᵢαᵢ = νn")] * self._has_nu

    def stationarity(self) -> _Lines:
        found = [("w", f"w = Σᵢ{self._weight}{self._x}"), *self._equations()]
        found += [("ξᵢ", f"αᵢ + μᵢ = {self._C}")] * self._is_boxed
        found += [("ξᵢ", f"αᵢ = 2{self._C}ξᵢ")] * self._is_squared
        found += [("ζᵢ", f"λᵢ + ηᵢ = {self._C}")] * (self._kind == SVR)
        return [("", f"∂L/∂{variable} = 0 ⇒ {result}") for variable, result in found]

    def dual(self) -> _Lines:
        pair = {SVR: "(αᵢ − λᵢ)(αⱼ − λⱼ)", ONE_CLASS: "αᵢαⱼ"}.get(self._kind, "αᵢαⱼyᵢyⱼ")
        linear = "Σᵢyᵢ(αᵢ − λᵢ) − εΣᵢ(αᵢ + λᵢ)" if self._kind == SVR else "Σᵢαᵢ"
        objective = linear * (not self._has_nu) + f" − ½ΣᵢΣⱼ{pair}K(xᵢ, xⱼ)"
        objective += f" − Σᵢαᵢ²/(4{self._C})" * self._is_squared
        own = ("αᵢ", "λᵢ")[: 1 + (self._kind == SVR)]
        boxes = [f"0 ≤ {each} ≤ {self._C}" if self._is_boxed else f"{each} ≥ 0" for each in own]
        return _problem("maximize", objective, [*(each for _, each in self._equations()), *boxes])

    def slackness(self) -> _Lines:
        return [("", f"{multiplier}{slack} = 0") for _, multiplier, slack in self._rows()]

    def cases(self) -> list[tuple[str, str, str]]:
        """Return each case of αᵢ, what follows for the point, and where that puts it."""
        margin, edge, C = self._margin, self._edge, self._C
        if self._kind == SVR:
            error, size = f"|yᵢ − {self._f.replace('+', '−')}|", "|αᵢ − λᵢ|"
            return [
                ("αᵢ = λᵢ", f"{error} ≤ ε", "inside the tube, or on it"),
                (f"0 < {size} < {C}", f"{error} = ε", "on the tube: a free support vector"),
                (f"{size} = {C}", f"{error} ≥ ε", "outside, or on it: a bound support vector"),
            ]
        outside = "αᵢ = 0", f"{margin} ≥ {edge}", "beyond the margin, or on it"
        if self._is_hard:
            return [outside, ("αᵢ > 0", f"{margin} = 1", "on the margin: a support vector")]
        if self._is_squared:
            return [outside, ("αᵢ > 0", f"{margin} = 1 − αᵢ/(2{C})", "inside: a support vector")]
        return [
            outside,
            (f"0 < αᵢ < {C}", f"{margin} = {edge}", "on the margin: a free support vector"),
            (f"αᵢ = {C}", f"{margin} ≤ {edge}", "inside, or on it: a bound support vector"),
        ]

    def recovery(self) -> tuple[str, _Lines]:
        """Return what the points k and l are, and the formulas for b and for the function."""

        def score(point: str) -> str:
            return f"Σᵢ{self._weight}K(xᵢ, {point})"

        at_k, at_l, C = score("xₖ"), score("xₗ"), self._C.replace("ᵢ", "ₖ")
        which = f"any point with 0 < αₖ < {C}" if self._is_boxed else "any point with αₖ > 0"
        if self._kind == NU_SVC:
            words = "Let k and l be free support vectors, with yₖ = 1 and yₗ = −1."
            lines = [f"b = −½({at_k} + {at_l})", f"ρ = ½({at_k} − {at_l})"]
        elif self._kind == ONE_CLASS:
            words, lines = f"Let k be {which}.", [f"ρ = {at_k}"]
        elif self._has_b:
            level = "yₖ − ε" if self._kind == SVR else "yₖ" + f"(1 − αₖ/(2{C}))" * self._is_squared
            words, lines = f"Let k be {which}.", [f"b = {level} − {at_k}"]
        else:
            words, lines = "There is no intercept.", []
        if lines and self._is_boxed:
            words += " If there is none, the cases above leave an interval."
        shift = " − ρ" if self._kind == ONE_CLASS else " + b" * self._has_b
        return words, [("", each) for each in (*lines, f"f(x) = {score('x')}{shift}")]

    def sections(self) -> tuple[Section, ...]:
        """Return a section for each step."""
        data = {SVR: "The points xᵢ have values yᵢ.", ONE_CLASS: "The points are xᵢ."}.get(
            self._kind, "The points xᵢ have labels yᵢ = ±1."
        )
        data += " There is a constraint for each point."
        data += " φ is the kernel's feature map." * (not self._is_linear)
        if self._C == "Cᵢ":
            data += f" Cᵢ is {'' if self._has_nu else 'C times '}the point's weight."
        if self._has_nu:
            data += (
                f" n is {'the number of points' if self._C == '1' else 'the sum of the weights'}."
            )
        product = "xᵢᵀxⱼ" if self._is_linear else "φ(xᵢ)ᵀφ(xⱼ)"
        cases = tuple((_typeset(a), _typeset(b), where) for a, b, where in self.cases())
        words, recovery = self.recovery()
        steps: dict[str, tuple[Part, ...]] = {
            "Primal": (data, _display(self.primal())),
            "Lagrangian": (_display(self.lagrangian()),),
            "Stationarity conditions": (
                "L is convex in the primal variables, and is least where its derivatives are 0.",
                _display(self.stationarity()),
            ),
            "Dual": (
                "Put these into L. Only inner products of the points are left.",
                _display([*self.dual(), ("where", f"K(xᵢ, xⱼ) = {product}")]),
            ),
            "KKT conditions": (
                "Both problems' constraints and stationarity hold, with complementary slackness:",
                _display(self.slackness()),
                Table(("if", "then", "so the point is"), cases),
            ),
            "Recovering the primal point": (words, _display(recovery)),
        }
        return tuple(Section(title, parts, detail=True) for title, parts in steps.items())

    def side_by_side(self) -> Table:
        """Return the primal beside the dual."""
        sides = ([(lead, _typeset(text)) for lead, text in s] for s in (self.primal(), self.dual()))
        rows: Any = tuple(
            (*left, *right) for left, right in zip_longest(*sides, fillvalue=("", ""))
        )
        return Table(("primal", "", "dual", ""), rows)


def _problem(sense: str, objective: str, rows: list[str]) -> _Lines:
    return [(sense, objective), *(("" if k else "subject to", r) for k, r in enumerate(rows))]


def _display(lines: _Lines) -> Display:
    return Display(tuple(Line(_typeset(text), lead) for lead, text in lines))


def _typeset(text: str) -> Math:
    return spelled(text.replace("Σ", "∑"))
