"""Single characters in Unicode and in LaTeX, and the escaping of users' text for LaTeX."""

from functools import cache

from duality.model.greek import GREEK

VULGAR = {"1/2": "½", "1/3": "⅓", "2/3": "⅔", "1/4": "¼", "3/4": "¾", "1/8": "⅛"}
SUPERSCRIPTS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
#: The characters that Unicode has as subscripts, of those that indices are made of.
LOWERED = "0123456789ijklmnpst+−="
SUBSCRIPTS = str.maketrans(LOWERED, "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖₗₘₙₚₛₜ₊₋₌")

_MATH_ESCAPES = {
    **{sign: "\\" + sign for sign in "_%$&#{} "},
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
    "'": r"\text{'}",
}


def math_text(name: str) -> str:
    """Escape text for LaTeX's math mode."""
    return "".join(
        _MATH_ESCAPES.get(c, c) if " " <= c <= "~" else rf"\text{{{latex_text(c)}}}" for c in name
    )


#: The signs that formulas may use, by the name of their LaTeX command.
SIGNS = {
    "le": "≤", "ge": "≥", "ne": "≠", "approx": "≈", "in": "∈", "to": "→", "mapsto": "↦",
    "preceq": "⪯", "succeq": "⪰", "Rightarrow": "⇒", "times": "×", "cdot": "·", "circ": "∘",
    "pm": "±", "infty": "∞", "partial": "∂", "nabla": "∇", "top": "⊤", "ast": "∗", "star": "⋆",
    "ell": "ℓ", "langle": "⟨", "rangle": "⟩", "cdots": "⋯", "vdots": "⋮", "sum": "∑",
    "otimes": "⊗", "dagger": "†", "dots": "…", "prime": "′",
}  # fmt: skip
_TEXT_SIGNS = {
    **{letter: rf"\ensuremath{{\{name}}}" for name, letter in GREEK.items()},
    **{sign: rf"\ensuremath{{\tfrac{{{f[0]}}}{{{f[2]}}}}}" for f, sign in VULGAR.items()},
    **{c.translate(SUPERSCRIPTS): rf"\ensuremath{{{{}}^{{{c}}}}}" for c in "0123456789-"},
    **{c.translate(SUBSCRIPTS): rf"\ensuremath{{{{}}_{{{c.replace('−', '-')}}}}}" for c in LOWERED},
    **{sign: rf"\ensuremath{{\{name}}}" for name, sign in SIGNS.items()},
    "√": r"\ensuremath{\surd}",
    "ᴴ": r"\ensuremath{{}^{\mathsf{H}}}",
    "−": r"\ensuremath{-}",
    "‖": r"\ensuremath{\|}",
    "ᵀ": r"\ensuremath{^\top}",
    "…": r"\dots{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "{-}",
    "`": r"\textasciigrave{}",
    '"': r"\textquotedbl{}",
    "ŉ": "'n",
}


def latex_text(text: str) -> str:
    """Escape text for pdflatex. A character that it has no glyph for becomes its code point."""
    return "".join(c if c.isascii() and c.isalnum() else _spell(c) for c in text)


@cache
def _spell(c: str) -> str:
    if c in _TEXT_SIGNS or c.isspace():
        return _TEXT_SIGNS.get(c, " ")
    from pylatexenc.latexencode import unicode_to_latex

    # Beyond Latin-1 and common punctuation, the usual macros need packages of their own.
    is_safe = " " <= c <= "~" or "À" <= c <= "ž" or c in "‘’“”–—°"
    spelled = unicode_to_latex(c, unknown_char_policy="keep") if is_safe else c
    return str(spelled) if is_safe and spelled.isascii() else f"U+{ord(c):04X}"
