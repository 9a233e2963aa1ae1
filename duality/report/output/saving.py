"""Write a result to a file, in the format that the file's suffix names."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from duality.paper.typeset.document import Document, Plot
from duality.report.output import plots
from duality.report.output.html import to_html
from duality.report.output.latex import to_latex
from duality.report.output.markdown import to_github
from duality.report.output.serialization import to_json
from duality.report.output.terminal import to_text
from duality.runtime.errors import InputError
from duality.runtime.files import replace_contents, require_replaceable

_SUFFIXES = (".html", ".md", ".tex", ".txt")
#: The formats whose plots are files of their own.
_FIGURES: dict[str, plots.Format] = {".md": "svg", ".tex": "pdf"}


def require_writable(path: str | os.PathLike[str], suffixes: tuple[str, ...] = (".json",)) -> Path:
    """Refuse a path that could not be saved to, before any work is done."""
    path, known = Path(path), (*_SUFFIXES, *suffixes)
    if path.suffix.lower() not in known:
        raise InputError(f"cannot write {path}: the suffix must be one of {', '.join(known)}")
    with _writing(path):
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        require_replaceable(path)
    return path


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def save_document(path: str | os.PathLike[str], document: Document) -> None:
    """Write a document. Its figures go first, so that it never points to one that is missing."""
    path = require_writable(path, suffixes=())
    figures = _figures(path, document)
    writers: dict[str, Callable[[], str]] = {
        ".html": lambda: to_html(document),
        ".md": lambda: to_github(document, list(figures)),
        ".tex": lambda: to_latex(document, list(figures)),
        ".txt": lambda: to_text(document) + "\n",
    }
    text = writers[path.suffix.lower()]()
    for name in figures:
        require_writable(path.with_name(name), (".svg", ".pdf"))
    for name, drawing in figures.items():
        write_atomically(path.with_name(name), drawing, like=path)
    write_atomically(path, text)


def _figures(path: Path, document: Document) -> dict[str, bytes]:
    """Draw the plots, keyed by file name. For report.md these are report-figure-1.svg and so on."""
    if (format := _FIGURES.get(path.suffix.lower())) is None:
        return {}
    stem = re.sub("[^A-Za-z0-9_-]+", "-", path.stem)[:100]
    if stem != path.stem:
        # TeX and links take few characters safely. The digest keeps "a b" and "a+b" apart.
        digest = hashlib.sha256(os.fsencode(path.stem)).hexdigest()[:6]
        stem = f"{stem.strip('-')}-{digest}".lstrip("-")
    found = [part for each in document.sections for part in each.parts if isinstance(part, Plot)]
    return {
        f"{stem}-figure-{number}.{format}": plots.draw(plot, format)
        for number, plot in enumerate(found, 1)
    }


def write_atomically(
    path: str | os.PathLike[str], data: str | bytes, like: Path | None = None
) -> None:
    """Replace the file's contents whole, or not at all. Its mode, owner and links are kept.

    Text is written as UTF-8, with line endings kept. A new file is no more open than `like`.
    """
    contents = data.encode(errors="replace") if isinstance(data, str) else data
    with _writing(Path(path)):
        replace_contents(Path(path), contents, like)


class Savable:
    """A result that is written as a document, or as the JSON of its data."""

    def _document(self) -> Document:
        raise NotImplementedError

    def _data(self) -> dict[str, Any]:
        raise NotImplementedError

    def _json(self) -> str:
        return to_json(self._data())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result to a file.

        Parameters
        ----------
        path : str or path-like
            Its suffix chooses the format: `.html`, `.md`, `.tex`, `.txt` or `.json`. With `.md` and
            `.tex`, each plot is written to a file beside it.
        """
        if require_writable(path).suffix.lower() == ".json":
            write_atomically(path, self._json())
        else:
            save_document(path, self._document())
