"""Documents that put every writer to the test."""

import numpy as np

from duality.archive.saved_formulas import SavedMath, restored
from duality.paper.typeset.document import (
    Axis,
    Display,
    Document,
    Line,
    Plot,
    Section,
    Series,
    Surface,
    Table,
)
from duality.paper.typeset.notation import fraction, numeral, symbol, words

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "a|b",
    "$x_%",
    "$a$ and $b$",
    "\\input{a}#&^~",
    "```",
    "[*a*](b)",
    "größe 日本",
    "_hidden",
    "</svg></math></title><script>",
    "\"'&amp; a)",
    "www.a.org http://a.org a@b.org :smile:",
]
#: What a report that was edited by hand might hold as a formula's LaTeX.
SMUGGLED = [
    r"\input{secret}",
    r"\text{\input{secret}}",
    r"\mathit{^^5cinput secret}",
    r"^^5cinput secret",
    r"\csname input\endcsname secret",
    r"\href{javascript:alert(1)}{x}",
    r"\text{<script>}",
    r"x$ \write18{secret} $",
    "x\n```\n<script>",
    r"\frac{x}",
    r"\frac12",
    r"x^1^2",
    r"x^\log",
    r"x % secret",
    r"x \\ y & z",
    "{x",
    "x}",
    "x\\",
    "{" * 5000 + "}" * 5000,
]


def saved(text, latex):
    """A formula as it is read from a saved report."""
    return restored(SavedMath(text, latex))


def series(label, kind, x, y):
    return Series(label, kind, tuple(map(float, x)), tuple(map(float, y)))


def everywhere(names):
    """With each name in every place that holds text."""
    sections = [
        Section(
            name,
            (
                name,
                Display((Line(fraction(symbol(name), numeral(2)), name, name),)),
                Display((Line(symbol(name)), Line(words(name)))),
                Table((name, "b"), ((name, symbol(name)),)),
            ),
        )
        for name in names
    ]
    lines = tuple(series(name, "line", (0, 1), (i, i + 1)) for i, name in enumerate(names))
    plot = Plot(" ".join(names), Axis(names[0]), Axis(names[3]), lines)
    return Document(" ".join(names), tuple(names), (*sections, Section("Plot", (plot,))))


def smuggling():
    formulas = [saved(f"formula {i}", latex) for i, latex in enumerate(SMUGGLED)]
    parts = (*(Display((Line(f),)) for f in formulas), Table(("a",), tuple((f,) for f in formulas)))
    return Document("Loaded", (), (Section("Formulas", parts),))


def oversized():
    headers = ("problem", *(f"solver number {i}" for i in range(14)))
    wide = Table(headers, (("lasso", *["-1.234567891e-05"] * 14),) * 3, tuple(range(1, 15)))
    long = Table(("what", "value", "why"), (("SHA-256", "9f86d081" * 8, "some words " * 20),) * 40)
    terms = " + ".join(f"x_{{{i}}}" for i in range(80))
    formula = saved(terms, terms)
    parts = (wide, "0a1b2c3d" * 40, Display((Line(formula, "minimize", "a note"),)), long)
    cell = Table(("where", "share"), ((formula, "1"),))
    return Document("W" * 90, ("REFUTED: too large.",), (Section("Large", (*parts, cell)),))


def boundary(count):
    rng, grid = np.random.default_rng(0), np.linspace(-4, 4, 61)
    left, right = rng.normal(size=(2, 2, count)) + np.array([-1, 1])[:, None, None]
    surface = Surface(tuple(grid), tuple(grid), tuple(map(tuple, grid + np.sin(grid)[:, None])))
    near = np.hstack([left, right])
    near = near[:, abs(near[0] + np.sin(near[1])) < 1][:, :count]
    points = (series("class 1", "points", *left), series("class 0", "points", *right))
    rings = series("support vectors", "rings", *near)
    return Plot("A boundary.", Axis("feature 0"), Axis("feature 1"), (*points, rings), surface)
