"""A document as one self-contained web page."""

from html import escape

from duality.render.document import Document
from duality.render.terminal import to_text


def to_html(document: Document) -> str:
    return f'<!DOCTYPE html>\n<meta charset="utf-8">\n<pre>{escape(to_text(document))}</pre>\n'
