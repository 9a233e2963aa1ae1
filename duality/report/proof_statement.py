"""Describe proved bounds and their problem in words. Decimals are rounded outward."""

from collections import Counter
from fractions import Fraction
from math import inf

from duality.judge.proof.checker import ExactBound, Program, Svm
from duality.judge.proof.rationals import as_decimal, nearest
from duality.judge.proof.tree.program import Factorable
from duality.judge.proof.tree.proof_file import Bounds
from duality.runtime.messages import counted

#: What the statement is about, for each way of reading floating-point data as exact numbers.
ABOUT = {
    "float": "the exact values of the floating-point data",
    "decimal": "the shortest decimals, or simple fractions, that give the floating-point data",
}
#: A fraction of up to this many bits is shown as it is.
_SHORT_BITS = 70


def is_lifted(problem: Program) -> bool:
    """Return whether this is a nonconvex quadratic problem, with a variable for each product."""
    return any(cone.kind == "products" for cone in problem.cones)


def enclosure(lower: ExactBound, upper: ExactBound, name: str = "optimum") -> str:
    """Write the bounds as a formula: lower ≤ optimum ≤ upper, or optimum = a fraction."""
    if lower != upper:
        return f"{as_decimal(lower, upward=False)} ≤ {name} ≤ {as_decimal(upper, upward=True)}"
    if isinstance(lower, float) or max(map(abs, lower.as_integer_ratio())) < 2**_SHORT_BITS:
        return f"{name} = {lower}"
    low, high = as_decimal(lower, upward=False), as_decimal(upper, upward=True)
    return f"{low} ≤ {name} ≤ {high}; the proof has it exactly, as a fraction"


def claim(problem: Program | Svm | Factorable, lower: ExactBound, upper: ExactBound) -> str:
    """State what the bounds prove, such as that the problem is infeasible or the data separable."""
    text = enclosure(lower, upper)
    if isinstance(problem, Svm):
        if problem.prices is not None or (lower < inf and upper == inf):
            return text
        return f"the data is {'not separable' if lower == inf else 'separable'}; {text}"
    if lower != upper or isinstance(lower, Fraction):
        return text
    is_infeasible = (lower == inf) == (problem.sense == "minimize")
    return f"the problem is {'infeasible' if is_infeasible else 'unbounded'}; {text}"


def dual_claim(problem: Factorable, bounds: Bounds) -> tuple[str, ...]:
    """State what is proved of d*, unless that is no more than weak duality."""
    lower, upper, dual_lower, dual_upper = (
        bounds if problem.sense == "minimize" else bounds.negated()
    )
    if upper == -inf or (dual_lower == -inf and dual_upper == upper):
        return ()
    text = enclosure(bounds.dual_lower, bounds.dual_upper, "d*")
    return (f"For the dual, {text}{', so there is a duality gap' * (dual_upper < lower)}.",)


def subject(problem: Program | Svm | Factorable) -> str:
    """Describe the problem in a few words: its kind and its size."""
    if isinstance(problem, Factorable):
        kinds, rows = Counter(each.kind for each in problem.columns), problem.rows + problem.domain
        variables = kinds["real"] + kinds["integer"]
        kind = "linear" if variables == len(problem.columns) else "nonlinear"
        whole = f" ({kinds['integer']:,} integer)" * bool(kinds["integer"])
        sizes = [counted(variables, "variable") + whole, counted(len(rows), "row")]
        return f"a {kind} program to {problem.sense}, with {' and '.join(sizes)}"
    if isinstance(problem, Program):
        kind = "quadratic" if any(problem.quadratic.values()) else "linear"
        if problem.cones:
            kind = "lifted nonconvex quadratic" if is_lifted(problem) else "conic"
        cones = Counter(cone.kind for cone in problem.cones if cone.kind != "products")
        *sizes, last = (
            counted(problem.variables, "variable"),
            counted(len(problem.rows), "row"),
            *(counted(count, f"{name} cone") for name, count in cones.items()),
        )
        return f"a {kind} program to {problem.sense}, with {', '.join(sizes)} and {last}"
    gamma, coef0 = f"γ ≈ {nearest(problem.gamma):.6g}", f"coef0 ≈ {nearest(problem.coef0):.6g}"
    kernel = {
        "linear": "the linear kernel",
        "poly": f"a polynomial kernel (degree {problem.degree}, {gamma}, {coef0})",
        "rbf": f"an RBF kernel ({gamma})",
    }[problem.kernel]
    margin = "a hard margin"
    if problem.prices is not None:
        ends = (f"{nearest(pick(problem.prices)):.6g}" for pick in (min, max))
        margin = f"C ≈ {' to '.join(dict.fromkeys(ends))}"
    parts = f"{kernel}, {margin} and {'an' if problem.intercept else 'no'} intercept"
    return f"an SVM on {counted(len(problem.points), 'point')}, with {parts}"
