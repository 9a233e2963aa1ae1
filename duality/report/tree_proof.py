"""The proof for an integer or nonconvex problem. Its lower bound comes from a tree of boxes."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from duality.judge.proof.rationals import shortened
from duality.judge.proof.tree import proof_file
from duality.judge.proof.tree.proof_file import Bounds
from duality.judge.proof.tree_bounds import CheckedTree
from duality.report.named_point import NamedPoint
from duality.report.output.saving import require_writable, write_atomically
from duality.report.output.vipr import to_vipr
from duality.report.proof import Proof, to_json_value
from duality.report.proof_statement import dual_claim
from duality.runtime.messages import counted


@dataclass(frozen=True, eq=False, repr=False)
class TreeProof(Proof):
    """A `Proof` whose file has the format of `judge/proof/tree`."""

    _checked: CheckedTree = field(kw_only=True)

    @cached_property
    def point(self) -> Mapping[str, Any]:
        """The point, in fractions. If an equation is curved, a tiny box about it is feasible."""
        if self._names is None or (witness := self._witnesses["point"]) is None:
            return NamedPoint({})
        return self._names.point(self._vector(witness["values"]) or {})

    def _json(self) -> str:
        ends = self.lower, self.upper, self.dual_lower, self.dual_upper
        program = self._checked.program
        data = {
            "format": proof_file.FORMAT,
            "version": proof_file.VERSION,
            "reading": self.reading,
            **dict(zip(Bounds._fields, map(to_json_value, ends), strict=True)),
            "problem": {f.name: to_json_value(getattr(program, f.name)) for f in fields(program)},
            "witnesses": self._checked.witnesses,
        }
        return json.dumps(data, separators=(",", ":")) + "\n"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the proof to a file.

        Parameters
        ----------
        path : str or path-like
            As for any `Proof`. For an integer linear problem, the suffix may also be `.vipr`.
        """
        if require_writable(path, (".json", ".vipr")).suffix.lower() == ".vipr":
            write_atomically(path, to_vipr(self._checked))
        else:
            super().save(path)


def tree_proof(tree: CheckedTree, reasons: Sequence[str], reading: str) -> TreeProof:
    """Return the proof that the accepted witnesses make."""
    lower, upper, dual_lower, dual_upper = bounds = Bounds(
        *(shortened(end, upward=bool(k % 2)) for k, end in enumerate(tree.bounds))
    )
    remarks = dual_claim(tree.program, bounds)
    if (witness := tree.witnesses["tree"]) is not None:
        boxes = 1 + 2 * sum(step[0] == "split" for step in witness["steps"])
        remarks += (f"The tree has {counted(boxes, 'node')}.",)
    return TreeProof(
        lower,
        upper,
        tuple(reasons),
        reading=reading,
        dual_lower=dual_lower,
        dual_upper=dual_upper,
        _problem=tree.program,
        _witnesses=tree.witnesses,
        _remarks=remarks,
        _checked=tree,
    )
