"""Build formula trees, simplifying each node as it is made.

Numbers and scalars move to the front of a product, and like terms merge. Conjugates and transposes
are dropped where a matrix is known to be real or Hermitian. See `tree.py` for the nodes.
"""

import math
from collections.abc import Iterable

from duality.paper.formula.tree import ALL, ONE, SCALAR, Expr, Function, Op, Over, Shape, walk

#: The functions that act on each entry.
ENTRYWISE = {"exp", "log", "abs", "pos", "maximum", "minimum", "huber", "pow", "Re", "Im"}
_REAL_VALUED = {"abs", "Re", "Im", "norm", "nuclear", "spectral", "logdet", "lambda_max"}
_NONNEGATIVE = {"abs", "pos", "norm", "nuclear", "spectral"}
_KEEP_HERMITIAN = {"kron", "inverse", "pseudoinverse", "sqrtm", "expm", "abs", "Re"}
#: A sum of coefficients below this, relative to the last one added, is rounding and prints as 0.
_CANCELLED = 1e-15


def number(value: complex) -> Expr:
    """Return a scalar number."""
    return Expr(Op.NUMBER, data=value if value.imag else float(value.real))


def zeros(shape: Shape) -> Expr:
    """Return the matrix of zeros."""
    return Expr(Op.NUMBER, (), shape, 0.0)


def ones(shape: Shape) -> Expr:
    """Return the matrix of ones."""
    return ONE if shape == SCALAR else Expr(Op.ONES, (), shape)


def identity(order: int) -> Expr:
    """Return the identity matrix."""
    return ONE if order == 1 else Expr(Op.IDENTITY, (), (order, order))


def unit(key: Expr, height: int) -> Expr:
    """Return the columns of the identity of order `height` that the key selects."""
    is_whole = key == ALL or height == 1
    return identity(height) if is_whole else Expr(Op.UNIT, (key,), (height, key.shape[0]))


def is_zero(node: Expr) -> bool:
    """Return whether the node is written as 0."""
    return node.op is Op.NUMBER and not node.data


def terms(node: Expr) -> tuple[Expr, ...]:
    """Return the terms of a sum. Any other node is one term, and 0 has none."""
    return node.args if node.op is Op.SUM else () if is_zero(node) else (node,)


def factors(node: Expr) -> tuple[float, tuple[Expr, ...]]:
    """Split the node into its real coefficient and its other factors."""
    if node.op is Op.NUMBER and isinstance(node.data, float):
        return node.data, ()
    return (node.data, node.args) if node.op is Op.PRODUCT else (1.0, (node,))


def _product(coefficient: float, args: tuple[Expr, ...]) -> Expr:
    if not args:
        return number(coefficient)
    if len(args) == 1 and coefficient == 1:
        return args[0]
    return Expr(Op.PRODUCT, args, args[-1].shape, coefficient)


def _broadcast_shape(nodes: Iterable[Expr]) -> Shape:
    return next((node.shape for node in nodes if not node.is_scalar), SCALAR)


def add(*parts: Expr) -> Expr:
    """Return the sum. A scalar is broadcast to the shape of the other parts."""
    shape = _broadcast_shape(parts)
    sums: dict[tuple[Expr, ...], float] = {}
    for part in parts:
        for term in terms(part if part.shape == shape else times(part, ones(shape))):
            coefficient, rest = factors(term)
            total = sums.get(rest, 0.0) + coefficient
            sums[rest] = total if abs(total) > _CANCELLED * abs(coefficient) else 0.0
    kept = tuple(_product(coefficient, rest) for rest, coefficient in sums.items() if coefficient)
    return Expr(Op.SUM, kept, shape) if len(kept) > 1 else kept[0] if kept else zeros(shape)


def scale(coefficient: float, node: Expr) -> Expr:
    """Return coefficient · node."""
    return node if coefficient == 1 else times(number(coefficient), node)


def subtract(left: Expr, right: Expr) -> Expr:
    """Return left − right."""
    return add(left, scale(-1, right))


def times(*parts: Expr) -> Expr:
    """Return the entrywise product. A plain number is distributed over a sum."""
    coefficient, shape = 1.0, _broadcast_shape(parts)
    exponents: dict[Expr, float] = {}
    for part in parts:
        own, rest = factors(part)
        coefficient *= own
        for each in rest:
            base, exponent = (each.args[0], each.data) if each.op is Op.POWER else (each, 1.0)
            exponents[base] = exponents.get(base, 0.0) + exponent
    if not coefficient:
        return zeros(shape)
    powers = [
        base if exponent == 1 else Expr(Op.POWER, (base,), base.shape, exponent)
        for base, exponent in exponents.items()
        if exponent and base.op is not Op.ONES
    ]
    powers.sort(key=lambda each: not each.is_scalar)
    if _broadcast_shape(powers) != shape:
        powers.append(ones(shape))
    if len(powers) == 1 and powers[0].op is Op.SUM and coefficient != 1:
        return add(*(scale(coefficient, term) for term in powers[0].args))
    return _product(coefficient, tuple(powers))


def apart(node: Expr) -> tuple[Expr, Expr]:
    """Split the node into (scalar, array), whose product it is. For a scalar, the array is 1."""
    if node.is_scalar:
        return node, ONE
    if is_zero(node):
        return number(0), ones(node.shape)
    coefficient, rest = factors(node)
    count = sum(each.is_scalar for each in rest)
    return _product(coefficient, rest[:count]), _product(1.0, rest[count:])


def content(node: Expr) -> tuple[float, Expr]:
    """Factor a sum as (number, rest), taking out the magnitude and sign that all terms share."""
    numbers = [factors(term)[0] for term in terms(node)]
    if not numbers:
        return 1.0, node
    is_shared = all(math.isclose(abs(each), abs(numbers[0]), rel_tol=1e-14) for each in numbers)
    shared = (abs(numbers[0]) if is_shared else 1.0) * (-1 if max(numbers) < 0 else 1)
    if shared == 1:
        return 1.0, node
    signs = [math.copysign(1, each * shared) if is_shared else -each for each in numbers]
    return shared, add(
        *(_product(s, factors(t)[1]) for s, t in zip(signs, terms(node), strict=True))
    )


def power(base: Expr, exponent: float) -> Expr:
    """Raise each entry to a power. An integer power is distributed over a product."""
    scalar, array = apart(base)
    if exponent in (0, 1) or base == ONE or (is_zero(base) and exponent > 0):
        return base if exponent else ones(base.shape)
    if base.op is Op.NUMBER and is_real(base) and base.data > 0 and not base.data.is_integer():
        return number(base.data**exponent)
    if array.op is Op.ONES:
        return times(power(scalar, exponent), array)
    if exponent == round(exponent) and not is_zero(base):
        coefficient, rest = factors(base)
        if base.op is Op.SUM:
            coefficient, inside = content(base)
            rest = (inside,)
        raised = [
            Expr(Op.POWER, each.args, each.shape, each.data * exponent)
            if each.op is Op.POWER
            else Expr(Op.POWER, (each,), each.shape, float(exponent))
            for each in rest
        ]
        return times(number(coefficient**exponent), *raised)
    return Expr(Op.POWER, (base,), base.shape, float(exponent))


def divide(above: Expr, below: Expr) -> Expr:
    """Return above / below, entry by entry."""
    return times(above, power(below, -1))


def is_real(node: Expr) -> bool:
    """Return whether the node's structure shows that it is real."""
    if node.op in (Op.SYMBOL, Op.NUMBER):
        return bool(node.data.is_real) if node.op is Op.SYMBOL else isinstance(node.data, float)
    if node.op is Op.CALL:
        if node.data.is_real if isinstance(node.data, Function) else node.data in _REAL_VALUED:
            return True
        if node.data in ("trace", "inner", "diag") and all(map(is_hermitian, node.args)):
            return True
        if node.data == "trace" and node.args[0].op is Op.CHAIN and len(node.args[0].args) == 2:
            return all(map(is_hermitian, node.args[0].args)) or is_real(node.args[0])
    return all(map(is_real, node.args))


def is_hermitian(node: Expr) -> bool:
    """Return whether the node's structure shows that it is Hermitian (symmetric, if real)."""
    if len(node.shape) != 2 or node.shape[0] != node.shape[1]:
        return False
    if node.is_scalar:
        return is_real(node)
    if node.op is Op.SYMBOL:
        return bool(node.data.is_hermitian)
    if node.op is Op.CALL:
        if node.data == "Diag":
            return is_real(node)
        is_function = isinstance(node.data, Function)
        keeps = node.data.keeps_hermitian if is_function else node.data in _KEEP_HERMITIAN
        return keeps and all(map(is_hermitian, node.args))
    if node.op is Op.ENTRY:
        return node.args[1] == node.args[2] and is_hermitian(node.args[0])
    simple = (Op.NUMBER, Op.ONES, Op.IDENTITY, Op.SUM, Op.PRODUCT, Op.TRANSPOSE, Op.CONJUGATE)
    return node.op in simple and all(map(is_hermitian, node.args))


def conjugate(node: Expr) -> Expr:
    """Return the complex conjugate."""
    if is_real(node):
        return node
    if node.op is Op.CONJUGATE:
        return node.args[0]
    if node.op is Op.NUMBER:
        return number(node.data.conjugate())
    if node.op is Op.TRANSPOSE:
        return transpose(conjugate(node.args[0]))
    if node.op in (Op.SUM, Op.PRODUCT, Op.CHAIN):
        return node._replace(args=tuple(map(conjugate, node.args)))
    return Expr(Op.CONJUGATE, (node,), node.shape)


def transpose(node: Expr) -> Expr:
    """Return nodeᵀ. The transpose moves inside a sum or a product, unless that is a column."""
    shape = node.shape[::-1]
    if node.is_scalar or node.op is Op.IDENTITY:
        return node
    if node.op in (Op.ONES, Op.NUMBER):
        return node._replace(shape=shape)
    if node.op is Op.TRANSPOSE:
        return node.args[0]
    scalar, array = apart(node)
    if scalar != ONE:
        return times(scalar, transpose(array))
    if node.shape[1] > 1 and node.op in (Op.SUM, Op.PRODUCT):
        return (add if node.op is Op.SUM else times)(*map(transpose, node.args))
    if node.shape[1] > 1 and node.op is Op.CHAIN:
        return chain(*map(transpose, node.args[::-1]))
    if is_hermitian(node) and (is_real(node) or node.op is Op.CONJUGATE):
        return conjugate(node)
    return Expr(Op.TRANSPOSE, (node,), shape)


def adjoint(node: Expr) -> Expr:
    """Return the conjugate transpose."""
    return node if is_hermitian(node) else transpose(conjugate(node))


def chain(*parts: Expr) -> Expr:
    """Return the matrix product. A part that is 1 × 1 multiplies as a scalar."""
    scalars, arrays = [], list[Expr]()
    for part in parts:
        scalar, array = apart(part)
        scalars.append(scalar)
        if array != ONE:
            arrays += array.args if array.op is Op.CHAIN else [array]
    arrays = [each for each in arrays if each.op is not Op.IDENTITY] or arrays[:1]
    if len(arrays) < 2:
        return times(*scalars, *arrays)
    shape = (arrays[0].shape[0], arrays[-1].shape[1])
    if len(arrays) == 2 and arrays[0].op is arrays[1].op is Op.ONES:
        return times(*scalars, number(arrays[0].shape[1]), ones(shape))
    return times(*scalars, Expr(Op.CHAIN, tuple(arrays), shape))


def factored(node: Expr) -> Expr:
    """Rewrite Aᵀu − Aᵀv as Aᵀ(u − v) in a sum of vectors."""
    groups: dict[object, list[Expr]] = {}
    for place, term in enumerate(terms(node)):
        array = apart(term)[1]
        is_image = array.op is Op.CHAIN and node.shape[1] == 1 and array.args[0].op is Op.TRANSPOSE
        groups.setdefault(array.args[0] if is_image else place, []).append(term)
    if len(groups) == len(terms(node)):
        return node
    parts = []
    for key, group in groups.items():
        if isinstance(key, Expr) and len(group) > 1:
            rests = (times(scalar, chain(*array.args[1:])) for scalar, array in map(apart, group))
            shared, inside = content(add(*rests))
            group = [scale(shared, chain(key, inside))]
        parts += group
    return add(*parts)


def call(name: str | Function, *args: Expr, shape: Shape = SCALAR) -> Expr:
    """Apply a function to its arguments, with no simplification."""
    return Expr(Op.CALL, args, shape, name)


def entrywise(name: str, *args: Expr) -> Expr:
    """Apply a function to each entry. Multiples of the ones matrix give such a multiple."""
    shape, pairs = _broadcast_shape(args), [apart(arg) for arg in args]
    if shape != SCALAR and all(array == ONE or array.op is Op.ONES for _, array in pairs):
        return times(entrywise(name, *(scalar for scalar, _ in pairs)), ones(shape))
    if name == "abs":
        shared, inside = content(args[0])
        is_plain = inside == ONE or (inside.op is Op.CALL and inside.data in _NONNEGATIVE)
        return scale(abs(shared), inside if is_plain else call(name, inside, shape=shape))
    if name == "log" and args[0].op is Op.NUMBER and is_real(args[0]) and 0 < args[0].data <= 1:
        inverse = float(round(1 / args[0].data)) if args[0].data > 1e-9 else 0.0
        if abs(inverse * args[0].data - 1) < 1e-15:
            return number(0) if inverse == 1 else scale(-1, call(name, number(inverse)))
    return call(name, *args, shape=shape)


def real(node: Expr) -> Expr:
    """Return the real part, with real factors moved in front of it."""
    if is_real(node):
        return node
    if node.op is Op.SUM and any(map(is_real, node.args)):
        return add(*map(real, node.args))
    coefficient, rest = factors(node)
    inside = times(*(each for each in rest if not is_real(each)))
    inside = inside.args[0] if inside.op is Op.CONJUGATE else inside
    return times(
        number(coefficient), *filter(is_real, rest), call("Re", inside, shape=inside.shape)
    )


def linear(name: str | Function, arg: Expr, shape: Shape) -> Expr:
    """Apply a linear function to a matrix, with scalar factors moved in front of it."""
    scalar, array = apart(arg)
    return times(scalar, call(name, array, shape=shape))


def trace(node: Expr) -> Expr:
    """Return the trace, distributed over sums and diagonal blocks."""
    scalar, array = apart(node)
    if array == ONE or array.op in (Op.IDENTITY, Op.ONES):
        return scale(node.shape[0], scalar)
    if array.op is Op.SUM:
        return times(scalar, add(*map(trace, array.args)))
    if array.op is Op.CALL and array.data == "Re":
        return times(scalar, real(trace(array.args[0])))
    if array.op is Op.BLOCKS and len(array.args) == array.data**2:
        diagonal = array.args[:: array.data + 1]
        if all(each.shape[0] == each.shape[1] for each in diagonal):
            return times(scalar, add(*map(trace, diagonal)))
    # tr M = tr Mᵀ, so tr(AΛ) and tr(ΛAᵀ) are spelled alike, and add up.
    return times(scalar, call("trace", min(array, transpose(array), key=_count_transposes)))


def _count_transposes(node: Expr) -> int:
    return sum(each.op is Op.TRANSPOSE for each in walk(node))


def hermitian_part(node: Expr) -> Expr:
    """Return (M + Mᴴ)/2."""
    return node if is_hermitian(node) else add(scale(0.5, node), scale(0.5, adjoint(node)))


def inverse(node: Expr, kind: str = "inverse") -> Expr:
    """Return the inverse or, by `kind`, the pseudoinverse, with scalar factors moved in front."""
    scalar, array = apart(node)
    if array == ONE or array.op is Op.IDENTITY:
        return times(power(scalar, -1), array)
    shared, array = content(array)
    return divide(call(kind, array, shape=array.shape), scale(shared, scalar))


def diagonal(node: Expr) -> Expr:
    """Return the matrix that has this vector on its diagonal."""
    scalar, array = apart(node)
    order = max(node.shape)
    is_uniform = array == ONE or array.op is Op.ONES
    return times(scalar, identity(order) if is_uniform else call("Diag", array, shape=(order,) * 2))


def kron(left: Expr, right: Expr) -> Expr:
    """Return the Kronecker product."""
    (a, p), (b, q) = apart(left), apart(right)
    shape = p.shape[0] * q.shape[0], p.shape[1] * q.shape[1]
    if p.op is q.op is Op.IDENTITY:
        return times(a, b, identity(shape[0]))
    return times(a, b, times(p, q) if ONE in (p, q) else call("kron", p, q, shape=shape))


def over(kind: str, indices: tuple[int, ...], body: Expr, *clauses: Expr, shape: Shape) -> Expr:
    """Combine the body's values over the indices, whose ranges the `clauses` give.

    `kind` is as in `tree.Over`. Scalar factors that have none of the indices move out of a sum.
    """
    if kind != "sum":
        return Expr(Op.OVER, (body, *clauses), shape, Over(kind, indices))
    coefficient, rest = content(body)
    outside, inside = list[Expr](), list[Expr]()
    for each in factors(rest)[1]:
        is_fixed = all(n.op is not Op.INDEX or n.data.number not in indices for n in walk(each))
        (outside if is_fixed and each.is_scalar else inside).append(each)
    summed = Expr(Op.OVER, (_product(1.0, tuple(inside)), *clauses), shape, Over(kind, indices))
    return zeros(shape) if is_zero(body) else times(number(coefficient), *outside, summed)


def blocks(rows: list[list[Expr]]) -> Expr:
    """Return a block matrix, from its rows of blocks."""
    cells = tuple(cell for each in rows for cell in each)
    shape = sum(each[0].shape[0] for each in rows), sum(cell.shape[1] for cell in rows[0])
    return cells[0] if len(cells) == 1 else Expr(Op.BLOCKS, cells, shape, len(rows[0]))
