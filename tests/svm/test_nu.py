"""A ν that is too large or too small gives an error, and never a model."""

import re

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn import svm
from svm_reference import noisy

from duality.svm import NuSVC, OneClassSVM, audit, verify


def least_nu(X, y):
    """The largest ν at which w = Σ αᵢyᵢxᵢ can be 0, with Σ αᵢyᵢ = 0 and 0 ≤ α ≤ 1: an LP."""
    rows = np.c_[X, np.ones(len(y))].T * y
    return -linprog(-np.ones(len(y)), A_eq=rows, b_eq=0 * rows[:, 0], bounds=(0, 1)).fun / len(y)


@pytest.mark.parametrize("seed", range(4))
def test_nu_is_too_small_exactly_where_the_hulls_overlap(seed):
    X, y = noisy(60, 2, seed)
    nu = least_nu(X, y)
    for fit in (
        lambda nu: NuSVC(nu=nu, kernel="linear").fit(X, y),
        lambda nu: NuSVC(nu=nu, kernel="precomputed").fit(X @ X.T, y),
        lambda nu: verify(X, y, kind="nu-svc", nu=nu, solver=["SMO", "OSQP"][seed % 2]).svm,
    ):
        with pytest.raises(ValueError, match=r"nu is too small for classes -1\S* and 1.* Raise nu"):
            fit(0.95 * nu)
        assert fit(1.05 * nu) is not None


def test_libsvms_rounding_noise_is_not_audited():
    X, y = noisy(60, 2)
    model = svm.NuSVC(nu=least_nu(X, y) / 2, kernel="linear").fit(X, y)
    with pytest.raises(ValueError, match="nu is too small"):
        audit(model, X, y)


def test_a_fit_that_is_stopped_does_not_blame_nu():
    """The classes are separable, so every ν has a margin, but the starting point has none."""
    X, y = [[0, 9], [0, 0], [0, 20], [0, 15], [1, -9], [1, 0], [1, 20], [1, 15]], [0] * 4 + [1] * 4
    assert NuSVC(nu=0.25, kernel="linear").fit(X, y).score(X, y) == 1
    with pytest.raises(ValueError, match="Raise max_iter"):
        NuSVC(nu=0.25, kernel="linear", max_iter=0).fit(X, y)


@pytest.mark.parametrize("X", [[[-1], [0.3], [2]], [[-1], [1]], noisy(50, 3)[0]])
def test_one_class_around_the_origin(X):
    with pytest.raises(ValueError, match="origin lies among the data"):
        OneClassSVM(kernel="linear", nu=0.4).fit(X)
    with pytest.raises(ValueError, match="origin lies among the data"):
        verify(X, kind="one-class", nu=0.4)


@pytest.mark.parametrize(
    ("options", "weights", "largest"),
    [({}, None, 2 / 6), ({"class_weight": {0: 3}}, None, 2 / 16), ({}, [1] * 9 + [0.5], 1 / 5.5)],
)
def test_nu_must_suit_every_pair(options, weights, largest):
    X, y = np.c_[[0, 1, 2, 3, 4, 6, 7, 8, 9, 20]], [0] * 5 + [1] * 4 + [2]
    with pytest.raises(ValueError, match="nu is infeasible for classes 0 and 2") as error:
        NuSVC(nu=1.01 * largest, **options).fit(X, y, weights)
    named = float(re.search(r"at most (\S+),", str(error.value))[1])
    assert named == pytest.approx(largest, rel=1e-3)
    model = NuSVC(nu=named, **options).fit(X, y, weights)
    assert audit(model, X, y, sample_weight=weights).verdict == "verified"
    with pytest.raises(ValueError, match="nu is infeasible"):
        audit(model.set_params(nu=1.01 * largest), X, y, sample_weight=weights)


@pytest.mark.parametrize(("nu", "words"), [("0.1", "nu is too small"), ("0.9", "nu is infeasible")])
def test_the_command_saves_nothing(run, tmp_path, nu, words):
    rows = "0,a\n2,a\n1,b\n3,b\n4,b\n9,c\n10,c\n"
    flags = f"svm d.csv --kind nu-svc --nu {nu} --solver SMO --save m.json"
    status, _, err = run(*flags.split(), d_csv=rows)
    assert (status, words in err, (tmp_path / "m.json").exists()) == (2, True, False)
