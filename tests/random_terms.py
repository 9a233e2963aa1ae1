"""Random expressions, each built twice: in CVXPY, and as a NumPy function of the same variables."""

from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import numpy_atoms
import scipy.sparse as sp

SHAPES = [(), (1,), (2,), (3,), (3,), (2, 2), (2, 3), (3, 1), (1, 2), (3, 3), (2, 1, 2), (2, 2, 2)]
MOST_ENTRIES = 12


@dataclass(eq=False)
class Term:
    """`at` takes values by variable id. `value` is at the planted point."""

    expression: cp.Expression
    at: Callable
    value: np.ndarray
    leaves: frozenset

    @property
    def shape(self):
        return self.value.shape

    def __neg__(self):
        return term(lambda m, z: -z, self)


def term(formula, *args, in_numpy=None):
    """formula(m, *args), where m is CVXPY or its NumPy twin, unless that has its own formula."""
    twin = in_numpy or (lambda *values: formula(numpy_atoms, *values))
    expression = formula(cp, *(arg.expression for arg in args))
    value = np.asarray(twin(*(arg.value for arg in args)))
    # The libraries differ on whether `keepdims` gives a scalar an axis.
    value = value.reshape(expression.shape) if value.size == 1 else value
    assert expression.shape == value.shape, (expression, expression.shape, value.shape)

    def at(point):
        return np.reshape(twin(*(arg.at(point) for arg in args)), value.shape)

    return Term(expression, at, value, frozenset().union(*(arg.leaves for arg in args)))


def _basis(variable):
    """Orthonormal directions that span the values which the variable can take."""
    given, shape = variable.attributes, variable.shape
    units = [unit.reshape(shape) for unit in np.eye(variable.size)]
    if given["diag"] or given["sparsity"]:
        return [unit for unit in units if np.trace(unit)]
    if any(given[key] for key in ("symmetric", "hermitian", "PSD", "NSD")):
        upper = [unit for unit in units if np.triu(unit).any()]
        units = [unit + unit.T for unit in upper]
        units += [1j * (u - u.T) for u in upper if given["hermitian"] and not np.trace(u)]
    elif variable.is_complex():
        units = ([] if given["imag"] else units) + [1j * unit for unit in units]
    return [unit / np.linalg.norm(unit) for unit in units]


class Draw:
    """The random choices of one model, and its variables with their planted values."""

    def __init__(self, rng, is_complex=False, is_integer=False):
        self.rng, self.is_complex, self.is_integer = rng, is_complex, is_integer
        self.variables, self.bases = {}, {}
        #: By variable id, a slope that the variable's own bounds balance at the planted point.
        self.pressures = {}

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def chance(self, share):
        return self.rng.random() < share

    def normal(self, *shape):
        return self.rng.normal(size=shape)

    def positive(self, *shape):
        return self.rng.uniform(0.5, 2, shape)

    def data(self, *shape):
        """Complex half of the time, in a complex model."""
        is_complex = self.is_complex and self.chance(0.5)
        return self.normal(*shape) + 1j * self.normal(*shape) if is_complex else self.normal(*shape)

    def constant(self, value, **attributes):
        """The value as an array or, now and then, as a parameter."""
        value = np.asarray(value)
        attributes |= {"complex": True} if np.iscomplexobj(value) else {}
        is_plain = self.chance(0.85)
        leaf = (
            cp.Constant(value) if is_plain else cp.Parameter(value.shape, value=value, **attributes)
        )
        return Term(leaf, lambda point: value, value, frozenset())

    def leaf(self, value, **attributes):
        variable = cp.Variable(np.shape(value), name=f"x{len(self.variables)}", **attributes)
        key = variable.id
        self.bases[key] = _basis(variable)
        self.variables[key] = Term(variable, lambda p: p[key], np.asarray(value), frozenset([key]))
        return self.variables[key]

    def variable(self, shape):
        """One with any attribute that suits its shape. Some entries are planted on a bound."""
        value, is_square = self.normal(*shape), len(shape) == 2 and shape[0] == shape[1]
        if self.is_integer:
            if self.chance(0.5):
                return self.leaf(np.round(2 * value), integer=True)
            return self.leaf(1.0 * (value > 0), boolean=True)
        if self.is_complex:
            value, kind = (
                value + 1j * self.normal(*shape),
                self.pick(["complex", "imag", "complex"]),
            )
            if is_square and self.chance(0.5):
                return self.leaf((value + value.conj().T) / 2, hermitian=True)
            return self.leaf(1j * value.imag if kind == "imag" else value, **{kind: True})
        kinds = ["", "", "", "nonneg", "nonpos", "bounds"]
        kind = self.pick(kinds + is_square * ["symmetric", "PSD", "NSD", "diag", "sparsity"])
        sign, is_held = -1 if kind in ("nonpos", "NSD") else 1, self.rng.random(shape) < 0.3
        if kind in ("nonneg", "nonpos"):
            x = self.leaf(sign * np.abs(value) * ~is_held, **{kind: True})
        elif kind == "bounds":
            high = np.where(self.rng.random(shape) < 0.3, np.inf, value + 1)
            # An equation on x, once rounded, could contradict a bound that is exactly tight.
            x = self.leaf(value, bounds=[value - np.where(is_held, 1e-14, 1.0), high])
        elif kind in ("PSD", "NSD"):
            return self.leaf(sign * (value @ value.T / 3 + np.eye(len(value))), **{kind: True})
        elif kind in ("diag", "sparsity"):
            pattern = np.diag_indices(len(value)) if kind == "sparsity" else True
            return self.leaf(np.diag(np.diag(value)), **{kind: pattern})
        else:
            return self.leaf((value + value.T) / 2, symmetric=True) if kind else self.leaf(value)
        self.pressures[x.expression.id] = sign * is_held * self.positive(*shape)
        return x

    def along(self, z, several=False):
        """`axis` and `keepdims` for a reduction of z."""
        ndim = z.value.ndim
        axes = [None, *range(ndim), *[-1][:ndim], *[(0, 2)][: several and ndim == 3]]
        return {"axis": self.pick(axes), "keepdims": self.chance(0.4)}

    def beside(self, shape):
        """A shape that broadcasts with this one."""
        options = [shape, (), shape[1:], tuple(self.pick([1, n]) for n in shape)]
        return self.pick(options + [(2, *shape)] * (len(shape) < 2))

    def affine(self, shape=None, first=None):
        """A few linear atoms on a variable, with entries of about 1. `first` names the first."""
        known = [x for x in self.variables.values() if shape in (None, x.shape)]
        if known and (len(self.variables) > 2 or self.chance(0.5)):
            z = self.pick(known)
        elif len(self.variables) > 2:
            z = self.pick([*self.variables.values()])
        else:
            z = self.variable(self.pick(SHAPES) if shape is None else shape)
        if first is not None:
            suits, step = LINEAR[first]
            z = step(self, z if suits(z.shape) else self.shaped(z, next(filter(suits, SHAPES[3:]))))
        for _ in range(self.rng.integers(3)):
            longer = self.pick([step for suits, step in LINEAR.values() if suits(z.shape)])(self, z)
            is_small = 0 < longer.value.size <= MOST_ENTRIES and longer.value.ndim <= 3
            z = longer if is_small and shape in (None, longer.shape) else z
        z = z if shape is None else self.shaped(z, shape)
        size = np.abs(z.value).max()
        return z if size < 3 else term(lambda m, z: z / size, z)

    def shaped(self, z, shape):
        if z.shape == shape:
            return z
        A = self.normal(int(np.prod(shape)), z.value.size) / z.value.size**0.5
        return term(lambda m, z: m.reshape(A @ m.vec(z, order="F"), shape, order="F"), z)

    def real(self, shape=None, first=None):
        z = self.affine(shape, first)
        if z.expression.is_complex():
            z = term(self.pick([lambda m, z: m.real(z), lambda m, z: m.imag(z)]), z)
        return self.shifted(z, self.normal(*z.shape) / 2) if self.chance(0.5) else z

    def shifted(self, z, shift):
        return term(lambda m, z, c: z + c, z, self.constant(shift))

    def above_0(self, shape=None):
        z = self.real(shape)
        if self.chance(0.5):
            return z if z.value.min() > 0.4 else self.shifted(z, self.positive() - z.value.min())
        return self.shifted(z, self.positive(*z.shape) - z.value)

    def definite(self, order=None):
        order = order or self.pick([2, 2, 3])
        z = self.affine((order, order))
        if not z.expression.is_hermitian() or not np.allclose(z.value, z.value.conj().T):
            wrap = "hermitian_wrap" if z.expression.is_complex() else "symmetric_wrap"
            z = term(lambda m, z: getattr(m, wrap)((z + m.conj(z.T)) / 2), z)
        lift = self.positive() - np.linalg.eigvalsh(z.value)[0] + np.arange(order) / 3
        return term(lambda m, z: z + np.diag(lift), z)


def _with(formula, *makers):
    """A step that draws the formula's other arguments once, from the shape of its first."""

    def step(draw, z):
        drawn = [make(draw, z) for make in makers]
        return term(lambda m, z: formula(m, z, *drawn), z)

    return step


def _times(formula, shape_of):
    return lambda draw, z: term(formula, z, draw.constant(draw.data(*shape_of(draw, z.shape))))


def _key(draw, z):
    options = [0, -1, slice(None), slice(None, None, -1), slice(None, None, 2), slice(-2, None)]
    return tuple(draw.pick(options) for _ in range(draw.rng.integers(1, z.value.ndim + 1)))


def _mask(draw, z):
    return (draw.rng.random(z.shape) < 0.5) | (z.value == z.value.flat[0])


def _offset(draw, z):
    return draw.pick([0, 0, 1, -1])


def _axis(draw, z):
    return int(draw.rng.integers(z.value.ndim))


def _sparse(draw, z):
    return sp.csr_array(draw.normal(3, z.shape[0]) * (draw.rng.random((3, z.shape[0])) < 0.7))


def _order(draw, z):
    return draw.pick("CF")


def _with_skew_part(draw, z):
    skew = term(lambda m, z: m.real(z - z.T) if draw.is_complex else z - z.T, z)
    return term(lambda m, z, skew: z + m.skew_symmetric_wrap(skew), z, skew)


def _rank(*allowed):
    return lambda shape: len(shape) in allowed


def _is_square(shape):
    return len(shape) == 2 and shape[0] == shape[1] > 1


ANY, ARRAY, VECTOR, MATRIX = _rank(0, 1, 2, 3), _rank(1, 2, 3), _rank(1), _rank(2)
#: name: (which shapes it takes, and the step from a term to a longer one)
LINEAR = {
    "add": (ANY, _times(lambda m, z, c: c - z, Draw.beside)),
    "add a variable": (
        ANY,
        lambda d, z: term(lambda m, z, y: z + y, z, d.shaped(z, d.beside(z.shape))),
    ),
    "multiply": (ANY, _times(lambda m, z, c: m.multiply(c, z), Draw.beside)),
    "divide": (ANY, _with(lambda m, z, c: z / c, lambda d, z: d.positive(*z.shape))),
    "left product": (
        _rank(1, 2),
        _times(lambda m, z, A: A @ z, lambda d, s: d.pick([(2, s[0]), s[:1]])),
    ),
    "right product": (
        ARRAY,
        _times(lambda m, z, A: z @ A, lambda d, s: d.pick([(s[-1], 2), s[-1:]])),
    ),
    "batched product": (MATRIX, _times(lambda m, z, A: A @ z, lambda d, s: (2, 2, s[0]))),
    "sparse product": (_rank(1, 2), _with(lambda m, z, A: A @ z, _sparse)),
    "outer": (VECTOR, _times(lambda m, z, c: m.outer(z, c), lambda d, s: (2,))),
    "kron": (MATRIX, _times(lambda m, z, A: m.kron(A, z), lambda d, s: (2, 1))),
    "kron on the right": (MATRIX, _times(lambda m, z, A: m.kron(z, A), lambda d, s: (1, 2))),
    "convolve": (VECTOR, _times(lambda m, z, c: m.convolve(c, z), lambda d, s: (2,))),
    "conv": (VECTOR, _times(lambda m, z, c: m.conv(c, z), lambda d, s: (2,))),
    "sum": (ARRAY, _with(lambda m, z, along: m.sum(z, **along), lambda d, z: d.along(z, True))),
    "cumsum": (ARRAY, _with(lambda m, z, axis: m.cumsum(z, axis=axis), _axis)),
    "trace": (_is_square, _with(lambda m, z: m.trace(z))),
    "conj": (ANY, _with(lambda m, z: m.conj(z))),
    "skew part": (_is_square, _with_skew_part),
}
#: These only move entries, so a geometric program may use them too.
MOVES = {
    "index": (ARRAY, _with(lambda m, z, key: z[key], _key)),
    "list": (ARRAY, _with(lambda m, z: z[[-1, 0, 0]])),
    "mask": (ARRAY, _with(lambda m, z, mask: z[mask], _mask)),
    "transpose": (
        _rank(2, 3),
        _with(
            lambda m, z, axes: m.transpose(z, axes),
            lambda d, z: d.rng.permutation(z.value.ndim).tolist(),
        ),
    ),
    "reshape": (ARRAY, _with(lambda m, z, order: m.reshape(z, z.shape[::-1], order=order), _order)),
    "vec": (ANY, _with(lambda m, z, order: m.vec(z, order=order), _order)),
    "broadcast_to": (_rank(0, 1, 2), _with(lambda m, z: m.broadcast_to(z, (2, *z.shape)))),
    "hstack": (ANY, _with(lambda m, z: m.hstack([z, 2 * z]))),
    "vstack": (ANY, _with(lambda m, z: m.vstack([z / 2, z]))),
    "concatenate": (ARRAY, _with(lambda m, z, axis: m.concatenate([z, z / 2], axis=axis), _axis)),
    "bmat": (MATRIX, _with(lambda m, z: m.bmat([[z, z[:, :1]], [z[:1], 2 * z[:1, :1]]]))),
    "diagonal": (_is_square, _with(lambda m, z, k: m.diag(z, k), _offset)),
    "stacked diagonals": (_is_square, _with(lambda m, z: m.vstack([m.diag(z), z[0]]))),
    "upper_tri": (_is_square, _with(lambda m, z: m.upper_tri(z))),
}
LINEAR |= MOVES | {"diag": (VECTOR, _with(lambda m, z, k: m.diag(z, k), _offset))}
