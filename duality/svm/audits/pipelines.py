"""Rebuilding the table that a pipeline's last step was fitted to.

A pipeline fits its last step to what `fit_transform` gave, and that need not be what `transform`
gives afterwards: a target encoder cross-fits its codes, a resampler acts only in the fit, and a
random step never repeats itself. So each step is run again on a copy, and the result is used only
if it can be reproduced. The user's own steps and data are never changed.
"""

from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from duality.runtime.errors import DualityError, InputError, UnsupportedError
from duality.svm.audits.parts import ALONE, Data
from duality.svm.kernels.gram import as_dense

#: Two routes to one table may differ by this share of a column's size, in float64 and in float32.
_SAME, _SAME_IN_SINGLE = 1e-9, 1e-5
_CONTAINERS = (Pipeline, FeatureUnion, ColumnTransformer)


def final_step_data(pipeline: Pipeline, data: Data) -> tuple[Data, list[str]]:
    """Return the data as the pipeline's last step got it, and notes on how it was rebuilt."""
    steps = [step for _, step in pipeline.steps[:-1] if not _is_placeholder(step)]
    if not steps:
        return data, []
    replayed: list[str] = []
    try:
        X, y = deepcopy(data.fitted_rows(data.X)), data.fitted_rows(data.y)
        resamplers = [type(step).__name__ for step in steps if hasattr(step, "fit_resample")]
        if resamplers and (data.is_shared or np.any(data.weights != 1)):
            raise UnsupportedError(
                f"audit cannot follow the rows through the {resamplers[0]}, in folds, in one class "
                f"against the rest, or with sample weights. {ALONE}"
            )
        for step in steps:
            if hasattr(step, "fit_resample"):
                X, y = _resampled(step, X, y)
            else:
                X = _AsInFit(step, y, replayed).transform(X)
        if resamplers:
            data = replace(data, X=X, y=y, weights=np.ones(len(y)), rows=np.arange(len(y)))
        else:
            data = replace(data, X=_among_all_rows(X, steps, data))
    except DualityError:
        raise
    except (ValueError, TypeError, AttributeError, LookupError) as error:
        raise InputError(f"the pipeline cannot transform X: {_first_line(error)}") from error
    notes = [f"Rows are counted and numbered as the {name} gives them." for name in resamplers[-1:]]
    for name in dict.fromkeys(replayed):
        notes.append(
            f"The model was fitted to what the {name}'s fit_transform gives, and not its "
            "transform. It is audited, and its predictions are counted, on those values."
        )
    for name in (*resamplers, *replayed):
        data = data.doubting(f"the {name} may have given other values in the fit. {ALONE}")
    return data, notes


@dataclass
class _AsInFit:
    """A fitted step whose `transform` gives what its `fit_transform` gave.

    The name of each step for which the two differ is added to `replayed`.
    """

    step: Any
    y: Any
    replayed: list[str]

    def transform(self, X: Any) -> Any:
        step, method = self.step, getattr(type(self.step), "fit_transform", None)
        if not any(method is each.fit_transform for each in _CONTAINERS):
            return self._alone(X)
        if isinstance(step, Pipeline):
            for _, each in step.steps:
                X = X if _is_placeholder(each) else replace(self, step=each).transform(X)
            return X
        # The container itself selects the columns, and weights and joins the results.
        step = copy(step)
        members = "transformers_" if isinstance(step, ColumnTransformer) else "transformer_list"
        standing_in = [
            (name, each if _is_placeholder(each) else replace(self, step=each), *columns)
            for name, each, *columns in getattr(step, members)
        ]
        vars(step).update({members: standing_in, "n_jobs": 1})
        return step.transform(X)

    def __getattr__(self, name: str) -> Any:
        """Give a container the step's other attributes, such as the names of its features."""
        return getattr(object.__getattribute__(self, "step"), name)

    def _alone(self, X: Any) -> Any:
        """Return what a step that is no container gave in the fit."""
        step, name = deepcopy(self.step), type(self.step).__name__
        now = step.transform(deepcopy(X))
        owner = next((each for each in type(step).__mro__ if "fit_transform" in vars(each)), None)
        is_plain = owner in (None, TransformerMixin)
        # scikit-learn's plain steps keep nothing between calls, so they need no new fit.
        if not (is_plain and type(step).__module__.startswith("sklearn.")):
            try:
                twin = clone(step, safe=False)
                first = _fit_transform(twin, X, self.y)
                later = twin.transform(deepcopy(X))
            except Exception as error:
                if not is_plain:
                    raise _cannot_run(name, error) from error
            else:
                if _same(first, later):
                    return first if _same(later, now) else now
                # A clone of the twin starts from any generator that the twin has drawn from.
                again = _fit_transform(clone(twin, safe=False), X, self.y)
                if not (_same(first, again) and _same(later, now)):
                    raise _not_reproducible(name)
                self.replayed.append(name)
                return first
        if not _same(now, step.transform(deepcopy(X))):
            raise _not_reproducible(name)
        return now


def _is_placeholder(step: Any) -> bool:
    """Tell whether the step is None, "passthrough" or "drop"."""
    return step is None or isinstance(step, str)


def _fit_transform(step: Any, X: Any, y: Any) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(deepcopy(X), y)
    return step.fit(deepcopy(X), y).transform(deepcopy(X))


def _resampled(step: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """Return the rows and labels that a resampler gave in the fit."""
    name = type(step).__name__
    try:
        twin = clone(step, safe=False)
        first = twin.fit_resample(deepcopy(X), y)
        again = clone(twin, safe=False).fit_resample(deepcopy(X), y)
    except Exception as error:
        raise _cannot_run(name, error) from error
    if not all(map(_same, first, again)):
        raise _not_reproducible(name)
    return first[0], first[1]


def _among_all_rows(fitted: Any, steps: list[Any], data: Data) -> Any:
    """Put the fit's rows in their places among the others, which are transformed as new data."""
    size = len(data.weights)
    if np.array_equal(data.rows, np.arange(size)):
        return fitted
    others = deepcopy(data.X)
    for step in deepcopy(steps):
        others = step.transform(others)
    places = np.arange(size)
    places[data.rows] = size + np.arange(len(data.rows))
    if sp.issparse(fitted) or sp.issparse(others):
        return sp.vstack([sp.csr_array(others), sp.csr_array(fitted)], format="csr")[places]
    if hasattr(fitted, "iloc"):
        import pandas as pd

        return pd.concat([others, fitted]).iloc[places]
    return np.concatenate([others, fitted])[places]


def _same(first: Any, second: Any) -> bool:
    """Tell whether two outputs of a step are equal up to rounding. They need not be numbers."""
    if sp.issparse(first) and sp.issparse(second):
        a, b = sp.csr_array(first).astype(float), sp.csr_array(second).astype(float)
        a.data, b.data = np.nan_to_num(a.data), np.nan_to_num(b.data)
        share = _SAME_IN_SINGLE if first.dtype == np.float32 else _SAME
        return a.shape == b.shape and bool(abs(a - b).max() <= share * abs(a).max())
    if isinstance(first, list) and isinstance(second, list):
        with suppress(ValueError):  # A list of arrays has no truth value.
            if first == second:
                return True
    left, right = (
        np.asarray(as_dense(each) if sp.issparse(each) else each) for each in (first, second)
    )
    if left.shape != right.shape:
        return False
    if left.dtype.kind != "f" or right.dtype.kind != "f":
        return bool(np.array_equal(left.astype(str), right.astype(str)))
    share = _SAME_IN_SINGLE if left.dtype == np.float32 else _SAME
    sizes = np.abs(left).max(axis=0, where=np.isfinite(left), initial=0.0)
    # A column that is 0 but for rounding has the errors of the largest.
    slack = share * np.maximum(sizes, share**0.5 * sizes.max(initial=0.0))
    is_near = (np.abs(left - right) <= slack) | (left == right)
    return bool(np.all(is_near | (np.isnan(left) & np.isnan(right))))


def _not_reproducible(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"the {name} does not give the same values twice, so those that the model was fitted to "
        "are lost, unless X and y are not those of the fit. Give the step, or its cv, a whole "
        f"number as random_state, and fit again; or {ALONE.lower()}"
    )


def _cannot_run(name: str, error: Exception) -> UnsupportedError:
    return UnsupportedError(
        f"the {name} cannot be fitted again, to see what it gave the model "
        f"({_first_line(error)}). {ALONE}"
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0]
