"""The Proof. It is made only from witnesses that the checker has accepted."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any

from flint import fmpq

from duality.judge.proof import checker
from duality.judge.proof.checker import ExactBound, Program, Svm
from duality.judge.proof.exact_bounds import Checked
from duality.judge.proof.rationals import exact, shortened
from duality.paper.typeset.document import Document, Section
from duality.report.output.saving import Savable
from duality.report.output.terminal import to_text
from duality.report.proof_statement import ABOUT, claim, enclosure, subject
from duality.runtime.errors import UnsupportedError


@dataclass(frozen=True, eq=False, repr=False)
class Proof(Savable):
    """lower <= optimum <= upper, in the user's sense.

    Each bound is a Fraction or ±inf. `reasons` says why a side is not proved, and is else empty.
    `reading` is float for the exact values of the data, and decimal for what they stand for.
    """

    lower: ExactBound
    upper: ExactBound
    reasons: tuple[str, ...]
    reading: str = field(default="float", kw_only=True)
    _problem: Program | Svm = field(kw_only=True)
    _witnesses: Any = field(kw_only=True)
    _checked: Checked = field(kw_only=True)
    _remarks: tuple[str, ...] = field(default=(), kw_only=True)

    def _json(self) -> str:
        kind = "svm" if isinstance(self._problem, Svm) else "program"
        problem = {each.name: getattr(self._problem, each.name) for each in fields(self._problem)}
        data = {
            "format": checker.FORMAT,
            "version": checker.VERSION,
            "reading": self.reading,
            "lower": _plain(self.lower),
            "upper": _plain(self.upper),
            "problem": {"kind": kind} | {name: _plain(each) for name, each in problem.items()},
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
        return Section("Proved bounds", self._lines())

    def _document(self) -> Document:
        return Document("Proof", self._lines(), ())

    def __str__(self) -> str:
        return to_text(self._document())

    def __repr__(self) -> str:
        return f"<Proof: {enclosure(self.lower, self.upper)}>"


def _plain(value: Any) -> Any:
    """A number is a string, and a vector a list of pairs in the order of their indices."""
    if isinstance(value, fmpq | float | Fraction):
        return str(exact(value) if isinstance(value, Fraction) else value)
    if isinstance(value, Mapping):
        if any(isinstance(key, str) for key in value):
            return {key: _plain(each) for key, each in value.items()}
        return [[key, _plain(value[key])] for key in sorted(value)]
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def checked_proof(
    problem: Program | Svm, witnesses: Mapping[str, Any], reasons: Sequence[str]
) -> Proof:
    """The Proof whose bounds the checker finds from the witnesses, as a file would hold them."""
    written = _plain(witnesses)
    try:
        checked = Checked(problem, written)
    except checker.Malformed as error:
        raise UnsupportedError(f"the proof is beyond the limits of its format: {error}") from None
    lower, upper = shortened(checked.lower, upward=False), shortened(checked.upper, upward=True)
    return Proof(
        lower, upper, tuple(reasons), _problem=problem, _witnesses=written, _checked=checked
    )
