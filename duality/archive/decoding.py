"""From parsed JSON back to the dataclasses that it was written from."""

import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
from cattrs import Converter
from cattrs.gen import make_dict_structure_fn, override

from duality.model.arrays import Array
from duality.optimality.evidence import Basis
from duality.optimality.verdict import Verdict
from duality.render.document import Display, Part, Plot, Table
from duality.render.notation import Math
from duality.report.report import NamedPoint
from duality.report.results import ConstraintResult
from duality.svm.auditing import AuditReport
from duality.svm.classifier import Classifier

#: Each kind of part is known by a key that only it has.
_PARTS = {"lines": Display, "headers": Table, "series": Plot}


def _array(data: Any, _: object = None) -> Array:
    """null is NaN, and "inf" is inf."""
    if isinstance(data, dict):
        return np.asarray(_array(data["real"]) + 1j * _array(data["imag"]))
    array = np.array(data)
    return array if array.dtype.kind in "bif" else np.array(data, dtype=float)


def _labels(data: list[Any], _: object) -> Array:
    """Words stay words, even "inf"."""
    return np.array(data, dtype=None if len({*map(type, data)}) == 1 else object)


def _text(data: object, _: object) -> str:
    if not isinstance(data, str):
        raise TypeError("text is expected")
    return data


@cache
def converter() -> Converter:
    made = Converter()

    def public(kind: Any, **hooks: Callable[..., Any]) -> Callable[..., Any]:
        """Private fields are never saved, and so never read."""
        rules: Any = {f.name: override(omit=True) for f in fields(kind) if f.name.startswith("_")}
        rules |= {name: override(struct_hook=hook) for name, hook in hooks.items()}
        return make_dict_structure_fn(kind, made, **rules)

    def part(data: Any, _: object) -> Any:
        if isinstance(data, str):
            return data
        return made.structure(data, {key in data: kind for key, kind in _PARTS.items()}[True])

    def constraint(data: Any, _: object) -> Any:
        parts = [data["multiplier"]] if data["parts"] == 1 else data["multiplier"]
        return plain_constraint({**data, "multiplier": parts}, ConstraintResult)

    made.register_structure_hook(str, _text)
    made.register_structure_hook(Verdict, lambda data, _: Verdict(data))
    made.register_structure_hook(Basis, lambda data, _: Basis(data))
    made.register_structure_hook(float, lambda data, _: math.nan if data is None else float(data))
    made.register_structure_hook_func(lambda kind: kind == Array, _array)
    made.register_structure_hook(Part, part)
    made.register_structure_hook(
        str | Math, lambda data, _: data if isinstance(data, str) else made.structure(data, Math)
    )
    made.register_structure_hook(
        NamedPoint, lambda data, _: NamedPoint({name: _array(v) for name, v in data.items()})
    )
    made.register_structure_hook_factory(is_dataclass, lambda kind: public(kind))
    plain_constraint = public(ConstraintResult)
    made.register_structure_hook_func(lambda kind: kind is ConstraintResult, constraint)
    hook = public(Classifier, classes=_labels, partition=_labels)
    made.register_structure_hook_func(lambda kind: kind is Classifier, hook)
    audit = public(AuditReport, pairs=lambda data, _: tuple(audit(e, AuditReport) for e in data))
    made.register_structure_hook_func(lambda kind: kind is AuditReport, audit)
    return made
