"""MkDocs hooks that let one set of Markdown files serve both the repository and the site.

- README.md becomes the home page.
- Any other file that a page links to outside docs/ is copied into the site, under repository/.
  Source code is shown as a page, and a folder as a list of its files.
- Headings get the anchors that GitHub gives them.
- GitHub's `math` code blocks become MathML at build time, so a page needs no script to show them.
"""

import posixpath
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from pymdownx.slugs import slugify

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
IMAGES = {".png", ".svg"}
#: Matches code, which is left alone, or else the path in a relative link.
LINK = re.compile(
    r'^```.*?^```|`[^`\n]*`|(?:(?<=\]\()|(?<=src="))(?P<path>[\w.][\w./-]*)(?=[#)"])', re.M | re.S
)

#: The file in the repository that each Markdown page of the site comes from.
_sources: dict[str, Path] = {}


def on_config(config: MkDocsConfig) -> None:
    """Use GitHub's anchors, and typeset `math` code blocks."""
    config.mdx_configs["toc"]["slugify"] = slugify(case="lower")
    fence = {"name": "math", "class": "formula", "format": _display_math}
    config.mdx_configs["pymdownx.superfences"] = {"custom_fences": [fence]}


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add the README, and every file outside docs/ that a chain of links leads to."""
    _sources.clear()
    pending, seen = [ROOT / "README.md", *DOCS.glob("*.md")], set()
    while pending:
        path = pending.pop()
        # A missing file is left out, so that MkDocs reports the link to it.
        if path in seen or not path.exists() or not path.is_relative_to(ROOT):
            continue
        seen.add(path)
        if not path.is_relative_to(DOCS):
            files.append(File.generated(config, _site_path(path), content=_content(path)))
        if path.suffix == ".md":
            _sources[_site_path(path)] = path
            links = (match["path"] for match in LINK.finditer(path.read_text("utf-8")))
            pending += [(path.parent / link).resolve() for link in links if link]


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Point each link at its target's place in the site."""
    source = _sources.get(page.file.src_uri)
    if source is None:
        return markdown

    def relink(match: re.Match[str]) -> str:
        target = (source.parent / (match["path"] or "")).resolve()
        if not match["path"] or not target.is_relative_to(ROOT):
            return match[0]
        return posixpath.relpath(_site_path(target), posixpath.dirname(page.file.src_uri) or ".")

    return LINK.sub(relink, markdown)


def _site_path(path: Path) -> str:
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    # MkDocs skips names that start with a dot, such as .ci/run.
    name = "/".join(part.lstrip(".") for part in path.relative_to(ROOT).parts)
    return f"repository/{name}" + ("" if path.suffix in {".md", *IMAGES} else ".md")


def _content(path: Path) -> str | bytes:
    if path.suffix in IMAGES:
        return path.read_bytes()
    title = f"# `{path.relative_to(ROOT).as_posix()}`\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.iterdir() if each.name != "__pycache__")
        return title + "".join(f"- `{name}`\n" for name in names)
    text = path.read_text("utf-8")
    return text if path.suffix == ".md" else f"{title}````{path.suffix[1:]}\n{text}````\n"


def _display_math(latex: str, *_: object, **__: object) -> str:
    # latex2mathml aligns the columns of `align*`, and gives both bars of `\|x\|` the same height.
    latex = re.sub(r"\\[lr]Vert", r"\\|", latex.replace("{aligned}", "{align*}"))
    return f'<div class="formula">{convert(latex, display="block")}</div>'
