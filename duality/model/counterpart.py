"""The atoms that put a robust counterpart (the dual of an inner problem) into a CVXPY expression.

    sup over u of f(u, x)   =   min over α of  g(α, x) + I(constraints on α and x)

where the indicator I is 0 if its constraint holds, and else +∞. The dual variables α are called
auxiliary. The minimum needs no atom: the DCP rules allow a convex expression only where the solver
gains by making it small.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.cvxpy_hooks import register
from duality.model.internals import Equality, Inequality, NumericAtom, Shape, Wrap
from duality.model.safe_spelling import Respelling


def auxiliary(shape: Shape, name: str | None, **attributes: bool) -> cp.Variable:
    """Return a new variable that is marked as belonging to a counterpart.

    The mark is an attribute, since CVXPY splits a complex variable only if its type is exactly
    Variable.
    """
    variable = cp.Variable(shape, name=name, **attributes)
    variable.is_auxiliary = True
    return variable


def is_auxiliary(variable: object) -> bool:
    """Check whether `auxiliary` made the variable, so that it is not the user's."""
    return getattr(variable, "is_auxiliary", False)


class Indicator(NumericAtom):
    """The indicator of one real constraint. It takes the constraint's arguments, then its data."""

    #: CVXPY infers a problem's cones from the types of its atoms, so each cone has a subclass.
    cone: ClassVar[type[cp.Constraint]]

    def __init_subclass__(cls, cone: type[cp.Constraint]) -> None:
        cls.cone, _INDICATORS[cone] = cone, cls

    def __init__(self, *args: Any) -> None:
        self.data = args[-1]
        super().__init__(*args[:-1])
        register(type(self), self.cone, _conic_form)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The process that unpickles it may never have made one.
        self.__dict__.update(state)
        register(type(self), self.cone, _conic_form)

    def get_data(self) -> list[Any]:
        return [self.data]

    def is_incr(self, idx: int) -> bool:
        return self.cone is Inequality and idx == 0

    def is_decr(self, idx: int) -> bool:
        return self.cone is Inequality and idx == 1

    def numeric(self, values: Sequence[Array]) -> Array:
        """Return 0 or inf. With variables it is evaluated only at a solver's answer, so is 0."""
        if not self.is_constant():
            return np.zeros(())
        holds = self.cone(*map(cp.Constant, values), *self.data).value()
        return np.asarray(0.0 if holds else np.inf)


def _conic_form(
    atom: Indicator, args: Sequence[cp.Expression], solver_context: object = None
) -> tuple[cp.Expression, list[cp.Constraint]]:
    return cp.Constant(0.0), [atom.cone(*args, *atom.data)]


_INDICATORS: dict[type[cp.Constraint], type[Indicator]] = {}


class _Equal(Indicator, cone=Equality): ...


class _AtMost(Indicator, cone=Inequality): ...


class _Semidefinite(Indicator, cone=cp.PSD): ...


class _SecondOrder(Indicator, cone=cp.SOC): ...


class _Exponential(Indicator, cone=cp.ExpCone): ...


class _Power(Indicator, cone=cp.PowCone3D): ...


class _PowerOfMany(Indicator, cone=cp.PowConeND): ...


def _indicators(constraint: cp.Constraint) -> list[Indicator]:
    kind = _INDICATORS[type(constraint)]
    if not any(arg.is_complex() for arg in constraint.args):
        return [kind(*constraint.args, tuple(constraint.get_data()[:-1]))]
    real, imaginary = al.real_parts(constraint.expr)
    if isinstance(constraint, cp.PSD):
        return [kind(cp.bmat([[real, -imaginary], [imaginary, real]]), ())]
    return [kind(real, 0, ()), kind(imaginary, 0, ())]


class Counterpart(Wrap):  # type: ignore[misc]
    """The optimum of `objective` over the auxiliary variables, subject to `constraints`.

    It is convex if `kind` is "supremum", and concave if `kind` is "infimum".
    """

    def __init__(
        self, kind: str, objective: cp.Expression, constraints: Sequence[cp.Constraint]
    ) -> None:
        self.kind, self.objective, self.constraints = kind, objective, tuple(constraints)
        respell = Respelling()
        objective = respell(objective)
        barriers = [respell(each) for constraint in constraints for each in _indicators(constraint)]
        barrier = al.scale(1 if kind == "supremum" else -1, al.add(al.number(0.0), *barriers))
        super().__init__(objective + barrier if barriers else objective)

    def copy(self, args: Sequence[cp.Expression] | None = None, id_objects: Any = None) -> Any:
        """Return the bare argument when one of CVXPY's reductions copies it onto a new one."""
        return self if args is None else args[0]
