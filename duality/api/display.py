"""What the Lagrangian and the Dual share: being shown as text, as LaTeX and in Jupyter."""

from duality.render.document import Display
from duality.render.latex import aligned
from duality.render.legend import Legend
from duality.render.terminal import display_text


class Displayed:
    def _display(self) -> tuple[Display, Legend]:
        raise NotImplementedError

    def _remarks(self) -> tuple[str, ...]:
        return ()

    def latex(self) -> str:
        """An `aligned` environment, for use inside an equation."""
        return aligned(self._display()[0])

    def __str__(self) -> str:
        display, legend = self._display()
        invented = [f"{e.symbol.text}: {e.meaning}, {e.shape}" for e in legend.invented]
        where = [f"where {';  '.join(invented)}"] * bool(invented)
        return "\n".join([display_text(display), *where, *self._remarks()])

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"
