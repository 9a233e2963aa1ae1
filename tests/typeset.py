"""Running pdflatex, and reading LaTeX back."""

import shutil
import subprocess

import pytest

from duality.archive.saved_formulas import SavedMath, parse
from duality.paper.typeset.document import Display, Table
from duality.paper.typeset.notation import Math

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


def compile_latex(path):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout.decode(errors="replace")[-1500:]
    return result.stdout.decode(errors="replace")


def assert_all_typeset(document):
    """Every formula of ours is read back from a saved report as it was written."""
    for part in (part for section in document.sections for part in section.parts):
        cells = [cell for row in part.rows for cell in row] if isinstance(part, Table) else []
        cells += [line.math for line in part.lines] if isinstance(part, Display) else []
        for cell in (cell for cell in cells if isinstance(cell, Math)):
            read = parse(SavedMath(cell.text, cell.latex))
            assert read and Math(read).latex == cell.latex
