"""The errors that duality raises on purpose."""


class DualityError(Exception):
    """The base class of every error that duality raises on purpose.

    Its message is one line that names the cause. An error for malformed input or for an unsupported
    problem is also a `ValueError`.

    Examples
    --------
    >>> import duality
    >>> try:
    ...     duality.NonlinearProblem(sum, start=[])
    ... except duality.DualityError as error:
    ...     print(error)
    start must hold at least one number, and no NaN or inf
    """


class InputError(DualityError, ValueError):
    """A file, an array or an argument is malformed."""


class UnsupportedError(DualityError, ValueError):
    """The problem is well formed, but duality or the chosen solver does not support it."""


class NotConvexError(UnsupportedError):
    """The problem breaks CVXPY's rules of disciplined convex programming (DCP)."""

    def __init__(self, template: str, expression: object) -> None:
        """`template` has `{}` where `expression`, the offending subexpression, is named."""
        super().__init__(template, expression)
        self.template = template
        self.expression = expression

    def __str__(self) -> str:
        return self.template.replace("{}", str(self.expression), 1)
