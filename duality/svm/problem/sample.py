"""The training data (`Training`), and the rows of it that one SVM is fitted to (`Sample`)."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import listed
from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.gram import KernelMatrix, Selection
from duality.svm.kernels.kernel import Kernel
from duality.svm.problem.arguments import ClassWeight, upper_bounds_of
from duality.svm.problem.general_form import SvmProblem
from duality.svm.problem.machine import ONE_CLASS, Machine


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that one SVM is fitted to. `rows` gives their places among the `size` input rows.

    `X` is a C-ordered array or a CSR matrix; with a precomputed kernel it is the kernel matrix.
    `y` is −1 for `classes[0]` and +1 for `classes[1]`, or a regression's values. `upper_bounds` has
    each row's Cᵢ.
    """

    X: Any
    y: Array
    upper_bounds: Array
    rows: Array
    size: int
    classes: Array
    kernel: Kernel
    has_intercept: bool
    machine: Machine = field(default_factory=Machine)
    mass: float | None = None

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.upper_bounds[0]))

    @property
    def constraint_labels(self) -> tuple[str, ...]:
        """The names of the primal's constraints: those on the margins, and then those on ξ."""
        if self.machine.copies > 1:
            return "floor", "ceiling", "floor's slack", "ceiling's slack"
        return ("margin",) if self.is_hard or self.machine.is_squared else ("margin", "slack")

    @cached_property
    def points(self) -> Array:
        """For each of the problem's constraints, its row of X."""
        return self.machine.repeated(np.arange(len(self.y)))

    @cached_property
    def problem(self) -> SvmProblem:
        """The SVM on these rows, with its kernel matrix."""
        X, is_repeated = self.X, self.machine.copies > 1
        if self.kernel.name == "linear":
            return self.problem_on(Linear(X[self.points] if is_repeated else X, self.has_intercept))
        gram = self.kernel.gram(X, X)
        return self.problem_on(Selection(gram, self.points) if is_repeated else gram)

    def problem_on(self, gram: KernelMatrix) -> SvmProblem:
        """Return the SVM with this kernel matrix, which has a row for each constraint."""
        y, targets, level = self.machine.signs_and_targets(self.y)
        C, softness = self.upper_bounds[self.points], None
        if self.machine.is_squared and not self.is_hard:
            C, softness = np.full(len(y), np.inf), 1 / (2 * C)
        return SvmProblem(gram, y, C, self.has_intercept, targets, level, self.mass, softness)

    def title(self, C: float) -> str:
        """Return a report's title: the kind of SVM and the size of its data."""
        parts, width = [self.machine.named(C)], self.X.shape[1]
        if self.kernel.name != "linear":
            parts.append(str(self.kernel))
        if not self.has_intercept and self.mass is None:
            parts.append("no intercept")
        features = f", {width} feature{'s' * (width > 1)}" * (self.kernel.name != "precomputed")
        return f"{', '.join(parts)}: {len(self.y)} points{features}"

    def spread(self, values: Array, fill: object = 0.0) -> Array:
        """Expand values for the sample's rows to all input rows, with `fill` for the others."""
        whole = np.full((self.size, *values.shape[1:]), fill, dtype=values.dtype)
        whole[self.rows] = values
        return whole


@dataclass(frozen=True, eq=False)
class Training:
    """All input rows, of any number of classes. A row whose upper bound is 0 is left out.

    `labels` are classes, or a regression's values, or for one class all 1. `weights` are the sample
    weights alone, where those are known.
    """

    X: Any
    labels: Array
    upper_bounds: Array
    kernel: Kernel
    has_intercept: bool = True
    machine: Machine = field(default_factory=Machine)
    weights: Array | None = None

    @classmethod
    def of(
        cls,
        data: tuple[Any, Array, Array],
        kernel: Kernel,
        machine: Machine,
        C: object = 1.0,
        class_weight: ClassWeight = None,
        fit_intercept: object = True,
    ) -> "Training":
        """Build it from checked `data`, which is (X, labels, weights), and the user's arguments."""
        X, labels, weights = data
        if class_weight is not None and not machine.has_classes:
            raise InputError(f"class weights need classes, and the kind {machine.kind} has none")
        if machine.has_nu and not fit_intercept:
            raise InputError(f"the kind {machine.kind} cannot do without its intercept")
        upper_bounds = upper_bounds_of(C, labels, weights, class_weight)
        if not upper_bounds.any():
            raise InputError("every row has a sample weight or a class weight of zero")
        if machine.copies > 1 and np.isinf(upper_bounds).any():
            raise InputError("a regression needs a finite C")
        has_intercept = bool(fit_intercept) and machine.kind != ONE_CLASS
        return cls(X, labels, upper_bounds, kernel, has_intercept, machine, weights)

    @cached_property
    def classes(self) -> Array:
        """The sorted labels of the rows that have weight."""
        return np.unique(self.labels[self.upper_bounds > 0])

    def pair(self, negative: object, positive: object) -> Sample:
        """Return the sample of just these two classes."""
        is_positive = self.labels == positive
        counts = (is_positive | (self.labels == negative)) & (self.upper_bounds > 0)
        return self._classes(counts, is_positive, np.array([negative, positive]))

    def binary(self, positive: object = None) -> Sample:
        """Return the sample of `positive` against the rest. By default it is the greater label."""
        classes = self.classes
        shown = listed(classes, 5)
        if len(classes) < 2 or (len(classes) > 2 and positive is None):
            found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            hint = "; name the positive one, to set it against the rest" if len(classes) > 2 else ""
            raise InputError(
                f"an SVM needs two classes, and the labels have {found}: {shown}{hint}"
            )
        places = [i for i, each in enumerate(classes.tolist()) if each == positive]
        if positive is not None and not places:
            raise InputError(f"there is no class {positive}; the labels are {shown}")
        place = places[0] if places else 1
        if len(classes) == 2:
            return self.pair(classes[1 - place], classes[place])
        names = np.array([f"not {classes[place]}", classes[place].item()], dtype=object)
        return self._classes(self.upper_bounds > 0, self.labels == classes[place], names)

    def whole(self) -> Sample:
        """Return the sample of all rows that have weight, for an SVM without classes."""
        rows = np.flatnonzero(self.upper_bounds > 0)
        names = np.array([-1, 1] if self.machine.kind == ONE_CLASS else [], dtype=int)
        return self.sample(rows, self.labels[rows], names)

    def _classes(self, counts: Array, is_positive: Array, classes: Array) -> Sample:
        rows = np.flatnonzero(counts)
        return self.sample(rows, np.where(is_positive[rows], 1.0, -1.0), classes)

    def sample(self, rows: Array, y: Array, classes: Array) -> Sample:
        """Return the sample of these distinct rows. Its Σ α is capped at what the bounds allow."""
        X, C, mass = self.X, self.upper_bounds[rows], None
        if not np.array_equal(rows, np.arange(len(self.labels))):
            X = X[np.ix_(rows, rows)] if self.kernel.name == "precomputed" else X[rows]
        if self.machine.has_nu:
            most = 2 * min(C[y > 0].sum(), C[y < 0].sum()) if self.has_intercept else C.sum()
            mass = float(min(self.machine.nu * C.sum(), most))
        settings = self.kernel, self.has_intercept, self.machine
        return Sample(X, y, C, rows, len(self.labels), classes, *settings, mass)

    def __post_init__(self) -> None:
        if self.kernel.name == "precomputed" and self.X.shape[0] != self.X.shape[1]:
            raise InputError(f"a precomputed kernel matrix must be square, not {self.X.shape}")
