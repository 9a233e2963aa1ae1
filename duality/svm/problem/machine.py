"""The four kinds of SVM ("machines"), each as a special case of `general_form.py`.

| kind      | y               | t          | Cᵢ         | b   | mass       |
| --------- | --------------- | ---------- | ---------- | --- | ---------- |
| svc       | the label       | y          | C · weight | yes |            |
| nu-svc    | the label       | 0          | weight     | yes | ν Σ weight |
| one-class | +1              | 0          | weight     | no  | ν Σ weight |
| svr       | +1, and then −1 | value − yε | C · weight | yes |            |

So in a regression each row counts twice: as a floor for the function, and as a ceiling.
"""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np

from duality.model.arrays import Array
from duality.runtime.errors import InputError, UnsupportedError

SVC, NU_SVC, SVR, ONE_CLASS = KINDS = "svc", "nu-svc", "svr", "one-class"
#: The names of ξ for each copy of the rows.
SLACKS = ("xi", "zeta")
#: ν may exceed its limit by this share, to allow for rounding.
_NU_ROUNDING = 1e-13
_LOSSES = ("hinge", "squared_hinge")


@dataclass(frozen=True)
class Machine:
    """A kind of SVM, with its own parameters: ν, ε, and whether the hinge is squared."""

    kind: str = SVC
    nu: float = 0.5
    epsilon: float = 0.1
    is_squared: bool = False

    @property
    def has_classes(self) -> bool:
        return self.kind in (SVC, NU_SVC)

    @property
    def has_nu(self) -> bool:
        return self.kind in (NU_SVC, ONE_CLASS)

    @property
    def copies(self) -> int:
        """How many constraints each row has."""
        return 2 if self.kind == SVR else 1

    def signs_and_targets(self, y: Array) -> tuple[Array, Array, float]:
        """Return y, t − level and the level, from labels of ±1 or a regression's values.

        The level is a regression's median, and otherwise 0.
        """
        if self.kind != SVR:
            return y, y if self.kind == SVC else np.zeros(len(y)), 0.0
        level, signs = float(np.partition(y, len(y) // 2)[len(y) // 2]), np.ones(2 * len(y))
        signs[len(y) :] = -1
        return signs, np.tile(y - level, 2) - signs * self.epsilon, level

    def repeated(self, values: Array) -> Array:
        """Repeat a value for each row, so that there is one for each constraint."""
        return np.tile(values, 2) if self.kind == SVR else values

    def net(self, values: Array) -> Array:
        """Sum a value for each constraint, so that there is one for each row."""
        return np.asarray(values.reshape(2, -1).sum(axis=0)) if self.kind == SVR else values

    def split(self, net: Array) -> Array:
        """Return the β that has these sums by row, and uses at most one constraint of each row."""
        return np.append(net.clip(0), net.clip(max=0)) if self.kind == SVR else net

    def require_feasible(self, totals: Array, classes: Array) -> None:
        """Raise if ν is too large for two classes with these total weights."""
        largest = 2 * totals.min() / totals.sum()
        if self.kind == NU_SVC and self.nu > largest * (1 + _NU_ROUNDING):
            # The limit is rounded down, so that it can be used as it is printed.
            unit = 10.0 ** (math.floor(math.log10(largest)) - 3)
            limit = math.floor(largest * (1 + _NU_ROUNDING) / unit) * unit
            raise InputError(
                f"nu is infeasible for {_both(classes)}: it is {self.nu:g}, and can be at most "
                f"{limit:.4g}, which is twice the lighter class's share of their weight. Lower nu, "
                "or balance the classes"
            )

    def no_margin(self, classes: Array) -> InputError:
        """Return the error for a kind with a ν whose optimum is w = 0, which predicts nothing."""
        if self.kind == ONE_CLASS:
            return InputError(
                f"at nu = {self.nu:g} the origin lies among the data, so w is 0 and no point is "
                "told from another. Use the RBF kernel, or uncentred features, or a larger nu"
            )
        return InputError(
            f"nu is too small for {_both(classes)}: at {self.nu:g} their reduced hulls overlap, so "
            "w is 0 and they are not told apart. Raise nu, or use another kernel, or C in its place"
        )

    def named(self, C: float) -> str:
        """Return the SVM's name and parameters, for a title."""
        if self.has_nu:
            return f"{'ν-SVM' if self.has_classes else 'One-class SVM'}, ν = {self.nu:g}"
        if self.kind == SVR:
            return f"Support vector regression, C = {C:g}, ε = {self.epsilon:g}"
        if math.isinf(C):
            return "Hard-margin SVM"
        return f"Soft-margin SVM{', squared hinge' if self.is_squared else ''}, C = {C:g}"


def _both(classes: Array) -> str:
    first, second = sorted(classes.tolist(), key=str)
    return f"classes {first} and {second}"


def machine_for(
    kind: object, *, nu: object = None, epsilon: object = None, loss: object = "hinge"
) -> Machine:
    """Check the user's arguments, and return the kind of SVM that they describe."""
    name, loss = str(kind).lower().replace("_", "-"), str(loss).lower().replace("-", "_")
    if name not in KINDS:
        raise UnsupportedError(f"there is no kind of SVM {kind}; there are {', '.join(KINDS)}")
    if loss not in _LOSSES:
        raise UnsupportedError(f"there is no loss {loss}; there are {' and '.join(_LOSSES)}")
    for option, is_given, owners in (
        ("nu", nu is not None, (NU_SVC, ONE_CLASS)),
        ("epsilon", epsilon is not None, (SVR,)),
        ("the squared hinge", loss != "hinge", (SVC,)),
    ):
        if is_given and name not in owners:
            raise InputError(f"{option} is for the kind {' or '.join(owners)}, and not for {name}")
    nu, epsilon = Machine.nu if nu is None else nu, Machine.epsilon if epsilon is None else epsilon
    if not (isinstance(nu, Real) and 0 < float(nu) <= 1):
        raise InputError(f"nu must be a number above 0 and at most 1, not {nu}")
    if not (isinstance(epsilon, Real) and 0 <= float(epsilon) < math.inf):
        raise InputError(f"epsilon must be a finite number, at least 0, not {epsilon}")
    return Machine(name, float(nu), float(epsilon), loss != "hinge")
