"""The plots of an SVM's report."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from duality.model.arrays import Array
from duality.paper.typeset.document import Axis, Plot, Series, Surface
from duality.report.charts import fitting_axis, plot_values, scatter_series
from duality.svm.classifier import Classifier
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.machine import ONE_CLASS, SVC, SVR
from duality.svm.problem.partition import BOUND, FREE, OUTSIDE, UNDECIDED
from duality.svm.problem.sample import Sample
from duality.svm.solvers.watch import Progress

#: The side of the grid on which the boundary is traced, and the most steps of a history.
_GRID, _STEPS = 61, 300
#: A relative gap is drawn no lower than this.
_FLOOR = 1e-16
#: Larger data is not made dense for a picture of its hulls.
_MOST_ENTRIES = 2_000_000
_MARGINS = {
    SVC: "margin, y times the decision value",
    SVR: "margin, ε less the size of the error",
    ONE_CLASS: "margin, the decision value",
}
_AT_THE_CAP = "at its cap short of it, and anything between only on it."


def alpha_against_margin(svm: Classifier) -> list[Plot]:
    """Plot α against each row's margin, which shows complementary slackness."""
    is_squared = svm.loss != "hinge"
    margins, alpha = svm.margins, np.abs(svm.alpha)
    y, edge = fitting_axis("α", alpha), f"margin {svm.edge:.4g}"
    is_spread = np.nanmax(np.abs(margins)) > 10
    x = Axis(_MARGINS.get(svm.kind, _MARGINS[SVC]), "symlog" if is_spread else "linear", 2.0)
    masks = ((kind, svm.partition == kind) for kind in (OUTSIDE, FREE, BOUND, UNDECIDED))
    series, thinning_note = scatter_series(
        [(k, "points", margins[m], alpha[m]) for k, m in masks], x, y
    )
    guide = Series(edge, "guide", (svm.edge, svm.edge), (0.0, float(alpha.max())))
    caption = f"α against margin. At the optimum α is 0 beyond {edge}, " + (
        "and in proportion to any shortfall." if is_squared else _AT_THE_CAP
    )
    return [Plot(caption + thinning_note, x, y, (*series, guide))]


def convergence(history: Sequence[Progress], solver: str) -> list[Plot]:
    """Plot the two bounds and their gap over a solver's run."""
    if len(history) < 2:
        return []
    places = np.unique(np.linspace(0, len(history) - 1, _STEPS).astype(int))
    steps, primal, dual = np.array([astuple(history[i]) for i in places], dtype=float).T

    def series(label: str, values: Array) -> Series:
        shown = np.isfinite(values) & (values > 0)
        return Series(label, "steps", plot_values(steps[shown]), plot_values(values[shown]))

    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = np.where(dual > 0, np.maximum((primal - dual) / dual, _FLOOR), np.inf)
    x, bounds = Axis(f"iterations of {solver}"), (series("primal", primal), series("dual", dual))
    values = np.concatenate([each.y for each in bounds])
    is_wide = len(values) and values.max() > 10 * values.min()
    caption = f"The best primal and dual values over {solver}'s run. The optimum lies between them."
    return [
        Plot(
            caption, Axis(x.label, "symlog"), Axis("value", "log" if is_wide else "linear"), bounds
        ),
        Plot("The relative gap between them.", x, Axis("gap", "log"), (series("gap", gaps),)),
    ]


def boundary(sample: Sample, svm: Classifier) -> Plot | None:
    """Plot the decision boundary for two features, or a regression for one. Else return None.

    `sample` has the points before any feature map.
    """
    if sample.X.shape[1] != (1 if svm.kind == SVR else 2) or sample.kernel.name == "precomputed":
        return None
    X, is_support = as_dense(sample.X), svm.alpha[sample.rows] != 0
    pads = 0.06 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 10.0)
    lines = np.linspace(X.min(axis=0) - pads, X.max(axis=0) + pads, _GRID).T
    try:
        values = svm.decision_function(np.stack(np.meshgrid(*lines), -1).reshape(-1, len(lines)))
    except ValueError:  # The user's kernel or feature map need not be defined between the points.
        return None
    if svm.kind == SVR:
        return _tube(sample, is_support, lines[0], values)
    # A surface's contours are drawn at 0 and ±1. One class has only the first.
    reach = 2 * float(np.abs(values).max()) if svm.kind == ONE_CLASS else svm.edge
    if not reach > 0:
        return None
    (across, up), values = lines, values / reach
    grid = tuple(tuple(float(f"{v:.4g}") for v in line) for line in values.reshape(_GRID, _GRID))
    x, y = Axis("feature 0"), Axis("feature 1")
    classes = [(f"class {svm.classes[k]}", sample.y == 2 * k - 1) for k in (1, 0)]
    classes = [("points", sample.y > 0)] if svm.kind == ONE_CLASS else classes
    series, thinning_note = scatter_series(
        [
            *((label, "points", X[mask, 0], X[mask, 1]) for label, mask in classes),
            ("support vectors", "rings", X[is_support, 0], X[is_support, 1]),
        ],
        x,
        y,
    )
    margins = "" if svm.kind == ONE_CLASS else ", the two margins"
    caption = f"The boundary{margins} and the support vectors.{thinning_note}"
    return Plot(caption, x, y, series, Surface(plot_values(across), plot_values(up), grid), True)


def hulls(sample: Sample, weights: Array | None) -> Plot | None:
    """Plot the two classes' convex hulls, and the point that they share, if there is one.

    `weights` are those of the overlap, by input row. More than two features are projected onto the
    plane of the classes' means and of the widest spread.
    """
    if weights is None or not sample.has_intercept or sample.kernel.name != "linear":
        return None
    if sample.X.shape[0] * sample.X.shape[1] > _MOST_ENTRIES:
        return None
    X, x, y, remark = as_dense(sample.X), Axis("feature 0"), Axis("feature 1"), ""
    if X.shape[1] == 1:
        X, y = np.column_stack([X, 0 * X]), Axis("")
    elif X.shape[1] > 2:
        X, remark = _projected(X, sample.y), " The points are projected onto a plane."
        x, y = Axis("between the classes' means"), Axis("widest spread across that")
    own, classes = weights[sample.rows], [(k, sample.y == 2 * k - 1) for k in (1, 0)]
    shared = own[sample.y > 0] @ X[sample.y > 0] / own[sample.y > 0].sum()
    series, thinning_note = scatter_series(
        [
            *(
                (f"class {sample.classes[k]}", "points", X[mask, 0], X[mask, 1])
                for k, mask in classes
            ),
            ("rows that overlap", "rings", X[own > 0, 0], X[own > 0, 1]),
            ("in both hulls", "points", shared[:1], shared[1:]),
        ],
        x,
        y,
    )
    outlines = (
        Series(f"hull of class {sample.classes[k]}", "guide", *map(plot_values, _hull(X[mask]).T))
        for k, mask in classes
    )
    caption = "The convex hulls of the classes overlap, so no hyperplane separates them."
    return Plot(caption + remark + thinning_note, x, y, (*series, *outlines), None, True)


def _projected(X: Array, y: Array) -> Array:
    between = X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)
    between = between / np.linalg.norm(between) if between.any() else np.eye(1, len(between))[0]
    rest = X - X.mean(axis=0)
    rest = rest - np.outer(rest @ between, between)
    return np.column_stack([X @ between, X @ np.linalg.svd(rest, full_matrices=False)[2][0]])


def _hull(points: Array) -> Array:
    """Return the corners of the convex hull, as a closed path."""
    try:
        corners = ConvexHull(points).vertices
    except QhullError:  # The points lie on one line.
        corners = np.lexsort(points.T)[[0, -1]]
    return np.asarray(points[[*corners, corners[0]]])


def _tube(sample: Sample, is_support: Array, across: Array, values: Array) -> Plot:
    """Plot a regression on one feature, with its ε-tube."""
    X, x, y = as_dense(sample.X)[:, 0], Axis("feature 0"), Axis("value")
    points, thinning_note = scatter_series(
        [
            ("points", "points", X, sample.y),
            ("support vectors", "rings", X[is_support], sample.y[is_support]),
        ],
        x,
        y,
    )
    line, epsilon = plot_values(across), sample.machine.epsilon
    curves = (
        Series("the function", "line", line, plot_values(values)),
        Series("+ε", "guide", line, plot_values(values + epsilon)),
        Series("−ε", "guide", line, plot_values(values - epsilon)),
    )
    caption = f"The function, its tube and the support vectors.{thinning_note}"
    return Plot(caption, x, y, (*points, *curves))
