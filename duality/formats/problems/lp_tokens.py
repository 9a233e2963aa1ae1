"""Split an LP file into tokens. The hard part is to tell a name from a keyword or a number."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

_SECTIONS = {
    "unsupported": r"(?:min|max)imize\s+multi-objectives|general\s+constraints?|gen(?:eral)?\s?cons"
    r"|user\s+cuts|pwl(?:obj)?|scenarios?",
    "minimize": r"minimi[sz]e|minimum|min",
    "maximize": r"maximi[sz]e|maximum|max",
    "rows": r"subject\s+to|such\s+that|s\.t\.?|st\.?|lazy\s+constraints",
    "bounds": r"bounds?",
    "generals": r"generals?|gen|integers?",
    "binaries": r"binary|binaries|bin",
    "nonconvex": r"semi-continuous|semis?|sos[12]?",
    "end": r"end",
}
_KEYWORD = re.compile(
    r"\s*(?:{})(?!\S)(?!\s*[:<>=])".format("|".join(f"(?P<{k}>{v})" for k, v in _SECTIONS.items())),
    re.IGNORECASE,
)
#: Gurobi puts indices in square brackets, which otherwise enclose quadratic terms.
_INDEX = r"\[[^\[\]\s]*+\]"
_TOKEN = re.compile(
    rf"""(?P<label>(?<!\S)(?:[^\s:<>=\[]|{_INDEX})++)\s*:
      | (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)
      | (?P<relation><=|=<|>=|=>|==|[<>=])
      | (?P<symbol>->|[-+*^\[\]/:])
      | (?P<name>(?:[^\s:<>=+\-*^\[\]]|{_INDEX})++)""",
    re.VERBOSE,
)
_SIGNED = re.compile(r"[-+]?(inf|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)")
#: HiGHS writes names as they are, even those that start with a digit or are numbers.
_BY_HIGHS = "\\ File written by HiGHS"


class Token(NamedTuple):
    """A word of the file, with its line.

    `kind` is label, number, relation, name, heading, or the symbol itself. It is `nothing` past the
    end of the file, and `ambiguous` for a bound in which either number could be the name.
    """

    kind: str
    text: str
    line: int


def section_of(heading: Token) -> str | None:
    """Return the section that a heading opens, or None if the token is not a heading."""
    keyword = _KEYWORD.match(heading.text) if heading.kind == "heading" else None
    return keyword.lastgroup if keyword else None


def tokens(text: str, columns: Container[str]) -> Iterator[Token]:
    """Yield the file's tokens, and then `nothing` forever. `columns` has the names read so far."""
    heading = token = Token("nothing", "", 1)
    is_by_highs, section = text.startswith(_BY_HIGHS), None
    for number, whole in enumerate(text.split("\n"), start=1):
        line = whole.partition("\\")[0]
        keyword = None if is_by_highs and line[:1] == " " else _KEYWORD.match(line)
        if keyword and token.kind not in ("+", "-", "*") and _is_heading(keyword, heading, columns):
            yield (heading := (token := Token("heading", keyword[0].strip(), number)))
            line, section = line[keyword.end() :], keyword.lastgroup
        words = _highs_words(line, section, columns, token.text) if is_by_highs else _words(line)
        for kind, word in words:
            yield (token := Token(kind, word, number))
    while True:
        yield Token("nothing", "", token.line)


def _is_heading(keyword: re.Match[str], last: Token, columns: Container[str]) -> bool:
    """Return whether a keyword that starts a line opens a section. `last` is the last heading."""
    if not last.text or keyword.lastgroup in ("minimize", "maximize"):
        return not last.text
    is_indented = keyword[0][0].isspace()
    if keyword[0].strip() in columns:
        # The tools that write headings in lower case indent every name, and no heading.
        return last.text.islower() and not is_indented
    if keyword.string[keyword.end() :].lstrip().startswith(("+", "-")):
        return keyword.lastgroup in ("rows", "bounds") and not is_indented
    return True


def _words(line: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each token in a line."""
    for found in _TOKEN.finditer(line):
        kind = str(found.lastgroup)
        yield found[0] if kind == "symbol" else kind, found[kind]


def _highs_words(
    line: str, section: str | None, columns: Container[str], before: str
) -> Iterator[tuple[str, str]]:
    """Tokenize a line from HiGHS. A name is known by position: after a coefficient, or in a bound.

    `before` is the last token of the line above, since a line may end with a coefficient.
    """
    words = line.split()
    if section in ("generals", "binaries"):
        names = set(range(len(words)))
    elif section != "bounds":
        previous = enumerate([before, *words])
        names = {k for k, word in previous if word == "*" or _SIGNED.fullmatch(word)}
    elif len(words) == 3 and words[1] == "<=":
        names = {k for k in (0, 2) if not _SIGNED.fullmatch(words[k])}
        names = names or {k for k in (0, 2) if words[k] in columns}
        if len(names) != 1 and all(map(_SIGNED.fullmatch, words[::2])):
            yield "ambiguous", " ".join(words)
    else:
        names = {2} if len(words) == 5 else {0} if words[1:2] in (["free"], ["="]) else set()
    for k, word in enumerate(words):
        if k in names and word[0] in "0123456789." and not word.endswith(":"):
            yield "name", word
        else:
            yield from _words(word)
