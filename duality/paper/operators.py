"""CVXPY atoms for linear maps that are printed by name, each with its adjoint.

They occur only in the printed derivation, and never reach a solver.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.internals import AffAtom, Shape


class Subsystem(NamedTuple):
    """One factor of a tensor product: its order, and the orders of all before and after it."""

    before: int
    order: int
    after: int

    @property
    def tensor_shape(self) -> Shape:
        return (*self, *self)


class LinearMap(AffAtom):  # type: ignore[misc]
    """A real linear map of one argument. `data` holds the parameters of the map."""

    keeps_hermitian = False

    def __init__(self, z: cp.Expression, shape: Shape, data: Any = None) -> None:
        self.result_shape, self.data = shape, data
        super().__init__(z)

    def shape_from_args(self) -> Shape:
        return self.result_shape

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def get_data(self) -> list[Any]:
        return [self.data]

    def adjoint(self, w: cp.Expression) -> cp.Expression:
        """Apply the adjoint map to w."""
        raise NotImplementedError


class PartialTrace(LinearMap):
    """The trace over the Subsystem in `data`."""

    keeps_hermitian = True

    @classmethod
    def of(cls, z: cp.Expression, part: Subsystem) -> "PartialTrace":
        return cls(z, (part.before * part.after,) * 2, part)

    def numeric(self, values: Sequence[Array]) -> Array:
        tensor = values[0].reshape(self.data.tensor_shape)
        return np.asarray(np.trace(tensor, axis1=1, axis2=4)).reshape(self.shape)

    def adjoint(self, w: cp.Expression) -> cp.Expression:
        identity = cp.Constant(np.eye(self.data.order))
        if self.data.before == 1 or self.data.after == 1:
            return cp.kron(identity, w) if self.data.before == 1 else cp.kron(w, identity)
        return Extension(w, self.args[0].shape, self.data)


class Extension(LinearMap):
    """The tensor product with an identity on the Subsystem in `data`."""

    keeps_hermitian = True

    def numeric(self, values: Sequence[Array]) -> Array:
        before, order, after = self.data
        tensor = values[0].reshape(before, after, before, after)
        return np.asarray(np.einsum("acdf,be->abcdef", tensor, np.eye(order))).reshape(self.shape)


class PartialTranspose(LinearMap):
    """The transpose on the Subsystem in `data`."""

    keeps_hermitian = True

    def numeric(self, values: Sequence[Array]) -> Array:
        return values[0].reshape(self.data.tensor_shape).swapaxes(1, 4).reshape(self.shape)

    def adjoint(self, w: cp.Expression) -> cp.Expression:
        return PartialTranspose(w, self.shape, self.data)


class Gradient(LinearMap):
    """An image's differences to the right and downward: a column for each pixel that has both."""

    @classmethod
    def of(cls, image: cp.Expression) -> "Gradient":
        return cls(image, (2, math.prod(length - 1 for length in image.shape)))

    def numeric(self, values: Sequence[Array]) -> Array:
        (image,) = values
        steps = (each - image[:-1, :-1] for each in (image[:-1, 1:], image[1:, :-1]))
        return np.array([each.ravel(order="F") for each in steps])

    def adjoint(self, w: cp.Expression) -> cp.Expression:
        return GradientAdjoint(w, self.args[0].shape)


class GradientAdjoint(LinearMap):
    """Minus the divergence of a field of differences."""

    def numeric(self, values: Sequence[Array]) -> Array:
        image = np.zeros(self.shape, values[0].dtype)
        right, down = (each.reshape(image[1:, 1:].shape, order="F") for each in values[0])
        image[:-1, 1:] += right
        image[1:, :-1] += down
        image[:-1, :-1] -= right + down
        return image


class Stencil(LinearMap):
    """The weights in `data`, laid on an image wherever they fit; or the adjoint of that."""

    @property
    def is_adjoint(self) -> bool:
        return bool(self.size > self.args[0].size)

    def numeric(self, values: Sequence[Array]) -> Array:
        result, (height, width) = (
            np.zeros(self.shape, values[0].dtype),
            min(self.shape, values[0].shape),
        )
        for (i, j), weight in np.ndenumerate(self.data):
            window = np.s_[i : i + height, j : j + width]
            if self.is_adjoint:
                result[window] += weight * values[0]
            else:
                result += weight * values[0][window]
        return result

    def adjoint(self, w: cp.Expression) -> cp.Expression:
        return Stencil(w, self.args[0].shape, self.data)


class Embedding(LinearMap):
    """The adjoint of indexing: zeros, with the argument added at the column-major places `data`."""

    def numeric(self, values: Sequence[Array]) -> Array:
        whole = np.zeros(self.size, np.result_type(values[0], float))
        np.add.at(whole, self.data, np.reshape(values[0], self.data.shape))
        return whole.reshape(self.shape, order="F")
