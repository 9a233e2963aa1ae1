"""The rule for a function that has no formula: its conjugate stays a symbol."""

import cvxpy as cp

from duality.derive.rules.conjugate import Conjugate, is_data, is_fixed, like
from duality.model.abstract_functions import Conjugated
from duality.runtime.errors import UnsupportedError


def applied(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """w f(z) = sup ⟨u, z⟩ − w f*(u/w),  for a closed, proper, convex f"""
    head, *args = atom.args
    if is_data(w) and not is_fixed(w):
        raise UnsupportedError(
            f"{head.name()} has the weight 0, which leaves only its unknown domain; leave it out"
        )
    slopes = [like(z) for z in args]
    return Conjugate(list(zip(args, slopes, strict=True)), Conjugated(head, w, *slopes))
