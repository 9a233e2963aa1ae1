"""Reading a fitted SVC, NuSVC, SVR or OneClassSVM, ours or scikit-learn's."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import svm

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.audits.parts import OTHER_DATA, Data, Ensemble, Part, SvmPart, require_classes
from duality.svm.estimators.base_svm import Estimator
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import kernel_for
from duality.svm.original.plain_kernels import PlainKernel
from duality.svm.original.textbook_svm import Original, prices_of
from duality.svm.prediction.one_vs_one import ClassPair, groups, pairs, votes
from duality.svm.problem.arguments import as_points, labels_for
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import NU_SVC, ONE_CLASS, SVC, SVR, Machine
from duality.svm.problem.sample import Sample, Training
from duality.svm.solvers.watch import memory_of

_KINDS = {svm.SVC: SVC, svm.NuSVC: NU_SVC, svm.SVR: SVR, svm.OneClassSVM: ONE_CLASS}
KERNEL_MODELS = (Estimator, *_KINDS)
#: A support vector may differ from its row by this share, as after a pass through float32.
_SAME_ROW = 1e-6


def read_kernel_model(model: Any, data: Data) -> Part:
    """Return the model's problem and its answer, or one for each pair of classes."""
    fitted = _Fitted(model, data)
    training, count = fitted.training, len(getattr(model, "classes_", ()))
    whole: Part
    if count > 2:
        parts = [fitted.pair(each) for each in pairs(count)]
        whole = Ensemble("pairs of classes", parts, lambda v: np.argmax(votes(v, count), axis=1))
    else:
        whole = fitted.pair(pairs(2)[0]) if count else fitted.whole()
    labels = np.unique(training.labels, return_inverse=True)[1] if count else training.labels
    given = training.X, labels, training.upper_bounds
    return replace(whole, contents=(*given, model.dual_coef_, model.intercept_))


def _machine_of(model: Any) -> Machine:
    if isinstance(model, Estimator):
        return model._machine()
    kind = next(name for each, name in _KINDS.items() if isinstance(model, each))
    return Machine(kind, float(model.nu) or Machine.nu, float(model.epsilon))


class _Fitted:
    """A fitted model with its training data. Building one raises if the two do not match."""

    def __init__(self, model: Any, data: Data) -> None:
        self._model, self._data, self._all = model, data, as_points(data.X)
        machine, is_ours, rows = _machine_of(model), isinstance(model, Estimator), data.rows
        X = data.fitted_rows(self._all)
        if X is not self._all and model.kernel == "precomputed" and X.shape[1] > len(rows):
            X = X[:, rows]
        if X.shape != tuple(model.shape_fit_):
            raise InputError(f"X has shape {X.shape}, not {model.shape_fit_}; {OTHER_DATA}")
        y = None if machine.kind == ONE_CLASS else data.y
        labels, weights = labels_for(machine.kind, y, len(data.weights))[rows], data.weights[rows]
        factors, self._notes = None, tuple[str, ...]()
        if machine.has_classes:
            require_classes(model, labels)
            given = dict(zip(model.classes_.tolist(), model.class_weight_.tolist(), strict=True))
            if machine.has_nu and not is_ours and len(set(given.values())) > 1:
                given = dict.fromkeys(given, 1.0)
                self._notes = (
                    "scikit-learn's NuSVC ignores class_weight, and so does this audit.",
                )
            factors = {label: given.get(label, 0.0) for label in np.unique(labels).tolist()}
        if is_ours:
            kernel = model._kernel
        else:
            kernel = kernel_for(X, weights, model.kernel, "auto", model.degree, model.coef0)
            kernel = replace(kernel, gamma=float(model._gamma))
        self._C = 1.0 if machine.has_nu else model.C
        self.training = Training.of(
            (X, labels, weights),
            *(kernel, machine, self._C, factors, getattr(model, "fit_intercept", True)),
        )
        plain = kernel.function or kernel.name, kernel.gamma, model.degree, model.coef0
        self._original = Original(
            self._all,
            data.expand_to_all_rows(labels),
            data.expand_to_all_rows(prices_of(labels, weights, self._C, factors)),
            PlainKernel.of(X, weights, *plain),
            fit_intercept=bool(getattr(model, "fit_intercept", True)),
            **asdict(machine),
        )
        self._coefficients = as_dense(model.dual_coef_)
        # LIBSVM numbers its support vectors among the rows that have weight.
        support, weighted = np.asarray(model.support_), np.flatnonzero(weights)
        readings = [weighted[support]] if support.max(initial=0) < len(weighted) else []
        readings = [support] if is_ours else [*readings, support]
        if (found := next(filter(self._are_support_vectors, readings), None)) is None:
            raise InputError(f"the model's support vectors are not rows of X and y; {OTHER_DATA}")
        self._rows = found

    def _are_support_vectors(self, rows: Array) -> bool:
        """Tell whether these training rows have the labels and values of the support vectors."""
        model, training = self._model, self.training
        if training.machine.has_classes and np.any(
            training.labels[rows] != np.repeat(model.classes_, model.n_support_)
        ):
            return False
        if not model.support_vectors_.shape[0]:
            return True
        ours, theirs = sp.csr_array(training.X[rows]), sp.csr_array(model.support_vectors_)
        return bool(abs(ours - theirs).max() <= _SAME_ROW * abs(theirs).max())

    def whole(self) -> SvmPart:
        """Return the problem of an SVM without classes, and the model's answer to it."""
        coefficients = np.zeros(len(self.training.labels))
        coefficients[self._rows] = self._coefficients.ravel()
        return self._part("", self.training.whole(), self._original, coefficients, 0)

    def pair(self, pair: ClassPair) -> SvmPart:
        """Return one pair's problem, and the model's answer to it."""
        model, members = self._model, groups(np.asarray(self._model.n_support_))
        negative, positive = model.classes_[[pair.negative, pair.positive]]
        coefficients = np.zeros(len(self.training.labels))
        for own, line in pair.lines():
            coefficients[self._rows[members[own]]] = self._coefficients[line, members[own]]
        sample = self.training.pair(negative, positive)
        if sample.machine.has_nu:
            totals = np.bincount(sample.y > 0, sample.upper_bounds)
            sample.machine.require_feasible(totals, sample.classes)
        is_in_pair = np.isin(self._original.labels, [negative, positive])
        prices = np.where(is_in_pair, self._original.prices, 0.0)
        original = replace(self._original, prices=prices, positive=positive)
        name = f"{positive} against {negative}"
        return self._part(name, sample, original, coefficients, pair.number)

    def _part(
        self, name: str, sample: Sample, original: Original, coefficients: Array, number: int
    ) -> SvmPart:
        model, beta, kind = self._model, coefficients[sample.rows], sample.machine.kind
        if np.count_nonzero(coefficients) != np.count_nonzero(beta):
            raise InputError("a support vector has weight 0; give the sample_weight of the fit")
        # A ν-SVM's answer was divided by its ρ.
        rho = (sample.mass or 0) / np.abs(beta).sum() if kind == NU_SVC and beta.any() else 0.0
        factor, sample = rho or 1.0, self._data.renumbered(sample)
        w = factor * as_dense(model.coef_)[number] if sample.kernel.name == "linear" else None
        fit = Fit.at(sample.problem, sample.machine.split(factor * beta), w)
        b = factor * float(model.intercept_[number]) + fit.shift
        fit = replace(fit, rho=-b) if kind == ONE_CLASS else replace(fit, b=b, rho=rho)
        memory = memory_of(model.cache_size)
        title = sample.title(self._C)
        # Where ρ is 0, nothing is left of a ν-SVM's multipliers.
        is_kept = kind != NU_SVC or rho > 0
        return SvmPart(
            title, sample, original, fit, self._all, memory, is_kept, name=name, notes=self._notes
        )
