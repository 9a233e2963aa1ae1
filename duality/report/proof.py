"""`Proof`: exact bounds on an optimum, made only from witnesses that the checker has accepted.

A *witness* is a rational point or ray from which `judge.proof.checker` recomputes a bound.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import Any

from flint import fmpq

from duality.judge.proof import checker
from duality.judge.proof.checker import ExactBound, Program, Svm, Vector
from duality.judge.proof.exact_bounds import Checked
from duality.judge.proof.rationals import exact, shortened
from duality.judge.proof.tree.program import Factorable
from duality.judge.proof.tree_bounds import CheckedTree
from duality.paper.typeset.document import Document, Section
from duality.report.certificate import Names, weighted_sum
from duality.report.named_point import NamedPoint
from duality.report.output.saving import Savable
from duality.report.output.terminal import to_text
from duality.report.proof_statement import ABOUT, claim, enclosure, subject
from duality.runtime.errors import DualityError, UnsupportedError

#: The title of a report's section on a proof.
PROVED_BOUNDS = "Proved bounds"


@dataclass(frozen=True, eq=False, repr=False)
class Proof(Savable):
    """Proved bounds lower <= optimum <= upper, as returned by `prove` and `svm.prove`.

    `str(proof)` states the result. `save(path)` writes the proof as `.json`, which `duality
    recheck` checks again, or its statement as `.html`, `.md`, `.tex` or `.txt`. For an integer
    linear problem it also writes `.vipr`, which other checkers read.

    Attributes
    ----------
    lower, upper : Fraction or float
        Bounds on the optimal value of your objective, whether you minimize or maximize. Each is a
        `Fraction` or ±inf.
    reasons : tuple of str
        Why a bound was not proved, or why a search for the global optimum did not finish.
    reading : {"float", "decimal"}
        Whether the proof is about the exact values of the floating-point data, or about the
        shortest decimals or simple fractions that round to them.
    dual_lower, dual_upper : Fraction or float
        For a nonconvex problem, bounds on the optimum d* of its Lagrangian dual. They are −inf and
        inf where nothing is proved of it.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x = cp.Variable()
    >>> proof = duality.prove(cp.Problem(cp.Minimize(x), [3 * x >= 1]))
    >>> proof.lower, proof.upper, proof.reasons
    (Fraction(1, 3), Fraction(1, 3), ())
    """

    lower: ExactBound
    upper: ExactBound
    reasons: tuple[str, ...]
    reading: str = field(default="float", kw_only=True)
    dual_lower: ExactBound = field(default=-inf, kw_only=True)
    dual_upper: ExactBound = field(default=inf, kw_only=True)
    _problem: Program | Svm | Factorable = field(kw_only=True)
    _witnesses: Any = field(kw_only=True)
    _checked: Checked | CheckedTree = field(kw_only=True)
    _remarks: tuple[str, ...] = field(default=(), kw_only=True)
    _names: Names | None = field(default=None, kw_only=True)

    @cached_property
    def point(self) -> Mapping[str, Any]:
        """The exactly feasible point, in fractions, by variable or by name. Empty if none."""
        if self._names is None or (x := self._vector(self._witnesses["point"])) is None:
            return NamedPoint({})
        return self._names.point(x)

    def multiplier(self, constraint: Any) -> Any:
        """Return the fractions by which the proof weighs a constraint.

        They prove the bound on the dual's side, or else that the problem is infeasible.

        Parameters
        ----------
        constraint : cvxpy.Constraint, int or str
            As for `Report.multiplier`, with the same signs.

        Returns
        -------
        Fraction, array of Fraction, or list of those
            A cone with several arguments has a list.
        """
        y = self._multipliers()[0]
        if self._names is None or y is None or not isinstance(self._problem, Program):
            raise DualityError("this proof holds no multipliers of the constraints")
        return self._names.multiplier(constraint, self._problem, y)

    @staticmethod
    def _vector(witness: Any) -> Vector | None:
        return None if witness is None else checker.read_vector(witness, inf)

    def _multipliers(self) -> tuple[Vector | None, Vector | None]:
        """Return the multipliers, and unless they are a ray, where the Lagrangian is least."""
        if not isinstance(self._problem, Program):
            return None, None
        if self._witnesses["farkas"] is not None or (dual := self._witnesses["dual"]) is None:
            return self._vector(self._witnesses["farkas"]), None
        return self._vector(dual["multipliers"]), self._vector(dual["point"])

    def _sum(self) -> list[Section]:
        (y, v), p = self._multipliers(), self._problem
        if self._names is None or y is None or not isinstance(p, Program):
            return []
        bound = self.lower if p.sense == "minimize" else self.upper
        return weighted_sum(self._names, p, y, v, bound)

    def _json(self) -> str:
        kind = "svm" if isinstance(self._problem, Svm) else "program"
        problem = {each.name: getattr(self._problem, each.name) for each in fields(self._problem)}
        data = {
            "format": checker.FORMAT,
            "version": checker.VERSION,
            "reading": self.reading,
            "lower": to_json_value(self.lower),
            "upper": to_json_value(self.upper),
            "problem": {"kind": kind}
            | {name: to_json_value(each) for name, each in problem.items()},
            "witnesses": self._witnesses,
        }
        return json.dumps(data, separators=(",", ":")) + "\n"

    def _lines(self) -> tuple[str, ...]:
        head = "PROVED" if not self.reasons else "NOT FULLY PROVED"
        return (
            f"{head}: {claim(self._problem, self.lower, self.upper)}.",
            *self.reasons,
            *self._remarks,
            f"This is {subject(self._problem)}. The statement is about {ABOUT[self.reading]}. "
            "Decimal bounds are rounded outward.",
        )

    def _section(self) -> Section:
        return Section(PROVED_BOUNDS, (*self._lines(), *(p for s in self._sum() for p in s.parts)))

    def _document(self) -> Document:
        return Document("Proof", self._lines(), tuple(self._sum()))

    def __str__(self) -> str:
        return to_text(self._document())

    def __repr__(self) -> str:
        return f"<Proof: {enclosure(self.lower, self.upper)}>"


def to_json_value(value: Any) -> Any:
    """Convert to JSON values: a number to a string, and a vector to sorted [index, value] pairs."""
    if isinstance(value, fmpq | float | Fraction):
        return str(exact(value) if isinstance(value, Fraction) else value)
    if isinstance(value, Mapping):
        if any(isinstance(key, str) for key in value):
            return {key: to_json_value(each) for key, each in value.items()}
        return [[key, to_json_value(value[key])] for key in sorted(value)]
    return list(map(to_json_value, value)) if isinstance(value, list | tuple) else value


def checked_proof(
    problem: Program | Svm, witnesses: Mapping[str, Any], reasons: Sequence[str]
) -> Proof:
    """Run the checker on the witnesses, in their saved form, and return the bounds as a Proof."""
    written = to_json_value(witnesses)
    try:
        checked = Checked(problem, written)
    except checker.Malformed as error:
        raise UnsupportedError(f"the proof is beyond the limits of its format: {error}") from None
    lower, upper = shortened(checked.lower, upward=False), shortened(checked.upper, upward=True)
    return Proof(
        lower, upper, tuple(reasons), _problem=problem, _witnesses=written, _checked=checked
    )
