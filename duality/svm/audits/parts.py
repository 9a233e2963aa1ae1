"""A fitted model as its parts: the problems that it was to solve, each with the model's answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.audits.logistic_problem import Logistic
from duality.svm.kernels.kernel import FeatureMap
from duality.svm.original.answer_check import OriginalLogistic
from duality.svm.original.textbook_svm import Original
from duality.svm.problem.gap import Fit
from duality.svm.problem.sample import Sample

OTHER_DATA = "audit needs the rows of the fit, in the same order, and any sample_weight"
ALONE = "Audit the inner model alone, on the data that it was given"


@dataclass(frozen=True, eq=False)
class Data:
    """All of the user's rows, after any preprocessing. The model was fitted to those in `rows`.

    The other fields record the wrappers around the model. `passes_weights` says whether they
    usually hand it the weights. `is_shared` says that its rows must line up with other models'.
    Each of the `doubts` is a reason why it may have been fitted to other data than this.
    """

    X: Any
    y: Any
    weights: Array
    rows: Array
    is_wrapped: bool = False
    passes_weights: bool = True
    is_shared: bool = False
    doubts: tuple[str, ...] = ()

    def fitted_rows(self, values: Any) -> Any:
        """Select the fit's rows from a table or vector of any type, or pass None on."""
        if values is None or np.array_equal(self.rows, np.arange(len(self.weights))):
            return values
        return _safe_indexing(values.tocsr() if sp.issparse(values) else values, self.rows)

    def doubting(self, doubt: str) -> "Data":
        """Add a doubt, which ends with what the user can do about it."""
        return replace(self, doubts=(*self.doubts, doubt))

    def renumbered(self, sample: Sample) -> Sample:
        """Renumber a sample of the fit's rows, so that it counts among all rows."""
        return replace(sample, rows=self.rows[sample.rows], size=len(self.weights))

    def expand_to_all_rows(self, values: Array) -> Array:
        """Expand values for the fit's rows to all rows, with 0 for the others."""
        whole = np.zeros(len(self.weights), dtype=values.dtype)
        whole[self.rows] = values
        return whole


@dataclass(frozen=True, eq=False, kw_only=True)
class _Named:
    """What all parts have: a `name`, notes, and the arrays (`contents`) for the report's hash.

    With `doubts`, the part may be another problem than was fitted, so a bad fit shows nothing.
    """

    name: str = ""
    notes: tuple[str, ...] = ()
    contents: tuple[Any, ...] = ()
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class SvmPart(_Named):
    """An SVM, and the model's answer. `X` has all rows, which `feature_map` takes to the sample's.

    A model that keeps no multipliers has β = 0 in its fit.
    """

    title: str
    sample: Sample
    original: Original
    fit: Fit
    X: Any
    memory: float
    has_multipliers: bool = True
    feature_map: FeatureMap | None = None


@dataclass(frozen=True, eq=False)
class LogisticPart(_Named):
    """A logistic regression, and the model's answer. `X` has all rows."""

    title: str
    problem: Logistic
    original: OriginalLogistic
    W: Array
    b: Array
    X: Any


@dataclass(frozen=True, eq=False)
class Ensemble(_Named):
    """Several parts. `predict` takes a column of decision values for each, and gives the classes.

    Without it, each part predicts on its own. `noun` is what the parts are called.
    """

    noun: str
    parts: Sequence["Part"]
    predict: Callable[[Array], Array] | None = None


Part = SvmPart | LogisticPart | Ensemble


def one_against_rest(parts: Sequence[Part]) -> Part:
    """Combine the parts into an ensemble in which the largest decision value wins."""
    if len(parts) == 1:
        return parts[0]
    return Ensemble("classes", parts, lambda values: np.argmax(values, axis=1))


def require_classes(model: Any, labels: Array) -> None:
    """Raise if the labels lack one of the model's classes."""
    if missing := set(model.classes_.tolist()) - set(np.unique(labels).tolist()):
        raise InputError(f"y has no label {missing.pop()!r}, which the model has")
