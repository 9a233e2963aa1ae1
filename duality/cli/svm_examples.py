"""The data sets that `duality svm` runs when it is given no file. scikit-learn ships them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.svm.problem.machine import ONE_CLASS, SVC, SVR


@dataclass(frozen=True, eq=False)
class Example:
    """A data set, with the C that suits it."""

    name: str
    X: Array
    y: Array | None
    C: float
    features: Sequence[str]


def examples(standardize: bool = False, kind: str = SVC) -> list[Example]:
    """Return data sets that suit this kind of SVM. For svc, a separable one comes first."""
    from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
    from sklearn.preprocessing import scale

    prepare, how = (scale, "standardized") if standardize else (np.asarray, "raw")
    iris = load_iris()
    setosa, name = np.where(iris.target == 0, "setosa", "other"), "Iris, setosa against the rest"
    if kind == SVR:
        data = load_diabetes(scaled=False)
        name = f"Diabetes, {how} features"
        return [Example(name, prepare(data.data), data.target, 1.0, data.feature_names)]
    if kind != SVC:
        name, y = ("Iris", None) if kind == ONE_CLASS else (name, setosa)
        return [Example(name, prepare(iris.data), y, 1.0, iris.feature_names)]
    data = load_breast_cancer()
    labels, features = data.target_names[data.target], data.feature_names.tolist()
    return [
        Example(name, prepare(iris.data), setosa, np.inf, iris.feature_names),
        Example(f"Breast cancer, {how} features", prepare(data.data), labels, 1.0, features),
    ]
