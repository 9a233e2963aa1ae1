"""The errors that duality raises on purpose."""


class DualityError(Exception):
    """The base of every error raised on purpose. Its message is one line that names the cause."""


class InputError(DualityError, ValueError):
    """A file, an array or an argument is malformed."""


class UnsupportedError(DualityError, ValueError):
    """The problem is well formed, but lies outside what duality or the named solver can take."""


class NotConvexError(UnsupportedError):
    """The problem breaks the DCP rules."""

    def __init__(self, template: str, expression: object) -> None:
        """`template` has `{}` where `expression`, the offending subexpression, is named."""
        super().__init__(template, expression)
        self.template = template
        self.expression = expression

    def __str__(self) -> str:
        return self.template.replace("{}", str(self.expression), 1)
