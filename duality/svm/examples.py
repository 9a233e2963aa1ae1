"""Real data sets that scikit-learn ships, for a run with no data of the user's."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from duality.model.arrays import Array
from duality.svm.machine import ONE_CLASS, SVC, SVR


@dataclass(frozen=True, eq=False)
class Example:
    """A data set, with the C that suits it."""

    name: str
    X: Array
    y: Array | None
    C: float
    features: Sequence[str]


def examples(standardize: bool = False, kind: str = SVC) -> list[Example]:
    """A data set that suits the kind. For svc, one that a hard margin separates comes first."""
    from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
    from sklearn.preprocessing import scale

    prepare, how = (scale, "standardized") if standardize else (np.asarray, "raw")
    data = {SVR: partial(load_diabetes, scaled=False), ONE_CLASS: load_iris}.get(
        kind, load_breast_cancer
    )()
    X, features = prepare(data.data), [str(each) for each in data.feature_names]
    if kind == SVR:
        return [Example(f"Diabetes, {how} features", X, data.target, 1.0, features)]
    if kind == ONE_CLASS:
        return [Example(f"Iris, {how} features", X, None, 1.0, features)]
    soft = Example(
        f"Breast cancer, {how} features", X, data.target_names[data.target], 1.0, features
    )
    iris = load_iris()
    setosa, name = np.where(iris.target == 0, "setosa", "other"), "Iris, setosa against the rest"
    hard = Example(name, prepare(iris.data), setosa, np.inf, iris.feature_names)
    return [hard, soft] if kind == SVC else [soft]
