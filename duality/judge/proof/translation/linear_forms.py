"""Exact linear forms, real or complex, and arrays of them.

A form is a dict from a variable's index to its rational coefficient.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from duality.judge.proof.checker import ZERO, Vector, combination
from duality.model.arrays import Array

#: Coefficients by variable, without zeros. Keys below 0 are not variables of the program.
LinearForm = Vector
#: The key of a form's constant term.
ONE = -1
UNIT, HALF = fmpq(1), fmpq(1, 2)
#: Added to a key, this makes it stand for i times as much. So forms add alike, complex or not.
_IMAGINARY = 2**62


class Refusal(Exception):
    """An expression cannot be translated. The message follows the name of its place."""


class NotConvex(Refusal):
    """A refusal because the rules of disciplined convex programming (DCP) are broken."""


def constant(value: fmpq) -> LinearForm:
    """Return the form with this constant value."""
    return {ONE: value} if value != 0 else {}


def value_of(form: LinearForm) -> fmpq | None:
    """Return the form's value if it is a real constant, and else None."""
    return form.get(ONE, ZERO) if len(form) == (ONE in form) else None


def number(form: LinearForm, what: str) -> fmpq:
    """Return the value of a form that must be a real constant. `what` names it in the refusal."""
    if (value := value_of(form)) is None:
        raise Refusal(f"has {what} that is not a finite constant")
    return value


def scaled(weight: fmpq | int, form: LinearForm) -> LinearForm:
    """Return weight · form."""
    return {j: weight * entry for j, entry in form.items()} if weight != 0 else {}


def negated(form: LinearForm) -> LinearForm:
    """Return −form."""
    return scaled(-1, form)


def form_sum(forms: Iterable[LinearForm]) -> LinearForm:
    """Return the sum of the forms."""
    return combination((1, form) for form in forms)


def difference(left: LinearForm, right: LinearForm) -> LinearForm:
    """Return left − right."""
    return combination(((1, left), (-1, right)))


def is_real(form: LinearForm) -> bool:
    """Check that the form has no imaginary part."""
    return max(form, default=0) < _IMAGINARY // 2


def real(form: LinearForm) -> LinearForm:
    """Return the real part."""
    return {j: entry for j, entry in form.items() if j < _IMAGINARY // 2}


def imaginary(form: LinearForm) -> LinearForm:
    """Return the imaginary part."""
    return {j - _IMAGINARY: entry for j, entry in form.items() if j >= _IMAGINARY // 2}


def complex_form(real_part: LinearForm, imaginary_part: LinearForm) -> LinearForm:
    """Return real_part + i · imaginary_part."""
    return real_part | {j + _IMAGINARY: entry for j, entry in imaginary_part.items()}


def conjugate(form: LinearForm) -> LinearForm:
    """Return the complex conjugate."""
    return form if is_real(form) else complex_form(real(form), negated(imaginary(form)))


def array(forms: Sequence[LinearForm], shape: tuple[int, ...]) -> Array:
    """Return the forms as an array of this shape."""
    return np.fromiter(forms, object, len(forms)).reshape(shape)


def each(function: Callable[..., LinearForm], *arrays: Array) -> Array:
    """Apply the function entry by entry, with broadcasting."""
    spread = np.broadcast_arrays(*arrays)
    entries = zip(*(one.flat for one in spread), strict=True)
    return array([function(*forms) for forms in entries], spread[0].shape)


def along(function: Callable[[list[LinearForm]], LinearForm], forms: Array, axis: Any) -> Array:
    """Reduce each slice along the axes to one form."""
    axes = list(range(forms.ndim)) if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(forms, axes, range(forms.ndim - len(axes), forms.ndim))
    shape = moved.shape[: forms.ndim - len(axes)]
    return array([function(list(moved[(*i, ...)].flat)) for i in np.ndindex(shape)], shape)
