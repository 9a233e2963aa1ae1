"""Real data sets that scikit-learn ships, for a run with no data of the user's."""

from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array


@dataclass(frozen=True, eq=False)
class Example:
    """A data set, with the C that suits it."""

    name: str
    X: Array
    y: Array
    C: float


def examples(standardize: bool = False) -> list[Example]:
    """Two data sets: one that a hard margin separates, and one that needs a soft margin."""
    from sklearn.datasets import load_breast_cancer, load_iris
    from sklearn.preprocessing import scale

    iris, cancer = load_iris(), load_breast_cancer()
    setosa = np.where(iris.target == 0, "setosa", "other")
    prepare, how = (scale, "standardized") if standardize else (np.asarray, "raw")
    return [
        Example("Iris, setosa against the rest", prepare(iris.data), setosa, np.inf),
        Example(
            f"Breast cancer, {how} features",
            prepare(cancer.data),
            cancer.target_names[cancer.target],
            1.0,
        ),
    ]
