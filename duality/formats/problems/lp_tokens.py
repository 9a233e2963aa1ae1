"""Split an LP file into tokens. The hard part is to tell a name from a keyword or a number.

In CPLEX's format a name holds no operator, so `x-y` is a difference. Gurobi, HiGHS and SCIP write
names as they are, and put blanks between all tokens. Their first lines say who wrote the file.
"""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from duality.formats.text import numbered_lines

_SECTIONS = {
    "unsupported": r"(?:min|max)imize\s+multi-objectives|general\s+constraints?|gen(?:eral)?\s?cons"
    r"|pwl(?:obj)?|scenarios?",
    "minimize": r"minimi[sz]e|minimum|min",
    "maximize": r"maximi[sz]e|maximum|max",
    # Gurobi puts a level after Lazy Constraints.
    "rows": r"subject\s+to|such\s+that|s\.t\.?|st\.?|user\s+cuts"
    r"|lazy\s+constraints(?:\s+[1-3]\s*$)?",
    "bounds": r"bounds?",
    "generals": r"generals?|gen|integers?",
    "binaries": r"binary|binaries|bin",
    "semis": r"semi-continuous|semis?",
    "sets": r"sos",
    "end": r"end",
}
_KEYWORD = re.compile(
    r"\s*(?:{})(?!\S)(?!\s*[:<>=])".format("|".join(f"(?P<{k}>{v})" for k, v in _SECTIONS.items())),
    re.IGNORECASE,
)
#: Gurobi puts indices in square brackets, which otherwise enclose quadratic terms.
_INDEX = r"\[[^\[\]\s]*+\]"
_NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_TOKEN = re.compile(
    rf"""(?P<label>(?<!\S)(?:[^\s:<>=\[]|{_INDEX})++)\s*:
      | (?P<number>{_NUMBER})
      | (?P<relation><=|=<|>=|=>|==|[<>=])
      | (?P<symbol>->|[-+*^\[\]/:])
      | (?P<name>(?:[^\s:<>=+\-*^\[\]]|{_INDEX})++)""",
    re.VERBOSE,
)
#: In the section SOS:  label: S2 :: x:1 y:-2
_SET_TOKEN = re.compile(
    rf"(?P<order>[sS][12])\s*::|(?P<label>(?<![^\s:])[^\s:]++)\s*:|(?P<number>[-+]?{_NUMBER})(?!\S)"
    r"|(?P<name>\S++)"
)
_SIGNED = re.compile(rf"[-+]?(inf|infinity|{_NUMBER})")
_OPERATOR = re.compile(r"<=|=<|>=|=>|->|[-+*/<>=\[]|\^2?|\](/2?)?")
#: A word with a hyphen between a name and something else, and no other operator.
_HYPHENATED = re.compile(r"(?<!\S)[^\W\d][^\s:<>=+*^\\-]*+(?:-[^\s:<>=+*^\\-]++)++(?!\S)(?!\s*:)")
#: Most of a large file is plain terms and bounds. Every dialect reads these alike, and a line of
#: them is one token.
_PLAIN_NAME = r"(?!(?i:inf|nan))[A-Za-z_][\w.,()#]*+(?:\[[\w,]*+\])?+(?!\S)"
_PLAIN_TERM = rf"\s*+(?:{_NUMBER}\s++)?+{_PLAIN_NAME}(?!\s*+:)"
_PLAIN_TERMS = re.compile(
    rf"\s*+(?:(?P<label>\w++):\s++|(?=[-+]))(?P<terms>[-+]?+{_PLAIN_TERM}(?:\s++[-+]{_PLAIN_TERM})*+)"
)
_TERM = re.compile(r"([-+]?)\s*+(?:([0-9.]\S*+)\s++)?+(\S++)\s*+")
_PLAIN_BOUND = re.compile(
    rf"\s*+(?:[-+]?{_NUMBER}\s++<=\s++{_PLAIN_NAME}\s++<=|{_PLAIN_NAME}\s++[<>]=)\s++[-+]?{_NUMBER}\s*+"
)
_QUADRATIC = re.compile(r"\[(?<![\w\]]\[)")
_WRITERS = {
    "Gurobi": r"(\\.*\n\s*)*?\\ LP format - for model browsing",
    "HiGHS": r"\\ File written by HiGHS",
    "SCIP": r"\\ SCIP STATISTICS",
}


class Token(NamedTuple):
    """A word of the file, with its line.

    `kind` is label, number, relation, name, heading, order (S1 or S2), or the symbol itself. It is
    `terms` for several plain terms, `bound` for a whole plain bound, `nothing` past the end, and
    `ambiguous` for a bound in which either number could be the name.
    """

    kind: str
    text: str
    line: int


def writer_of(text: str) -> str | None:
    """Return the solver that wrote the file, if it is one that writes names as they are."""
    start = text[:5000].lstrip()
    return next((name for name, mark in _WRITERS.items() if re.match(mark, start)), None)


def section_of(heading: Token) -> str | None:
    """Return the section that a heading opens, or None if the token is not a heading."""
    keyword = _KEYWORD.match(heading.text) if heading.kind == "heading" else None
    return keyword.lastgroup if keyword else None


def tokens(text: str, columns: Container[str]) -> Iterator[Token]:
    """Yield the file's tokens, and then `nothing` forever. `columns` has the names read so far."""
    heading = token = Token("nothing", "", 1)
    writer, section = writer_of(text), None
    has_sums = ("minimize", "maximize", "rows") if not _QUADRATIC.search(text) else ()
    for number, whole in numbered_lines(text):
        line = re.split(r"(?<!\S)\\" if writer else r"\\", whole)[0] if "\\" in whole else whole
        keyword = None if writer and line[:1].isspace() else _KEYWORD.match(line)
        if (
            keyword
            and token.kind not in ("+", "-", "*")
            and (writer or _is_heading(keyword, heading, columns))
        ):
            yield (heading := (token := Token("heading", keyword[0].strip(), number)))
            line, section = line[keyword.end() :], keyword.lastgroup
        is_open = token.kind in ("+", "-", "relation")
        if section == "bounds" and not is_open and _PLAIN_BOUND.fullmatch(line):
            yield (token := Token("bound", line.strip(), number))
            continue
        if section in has_sums and not is_open and (plain := _PLAIN_TERMS.match(line)):
            last = plain["terms"].rsplit(None, 1)[-1].lstrip("+-")
            if (plain["label"] or token.kind != "number") and not _KEYWORD.match(last):
                if plain["label"]:
                    yield Token("label", plain["label"], number)
                yield Token("terms", plain["terms"], number)
                token, line = Token("name", last, number), line[plain.end() :]
        if not line or line.isspace():
            continue
        if section == "sets":
            words = _words(line, _SET_TOKEN)
        elif writer:
            words = _spaced_words(line, section, columns, token.text, writer == "Gurobi")
        else:
            words = _words(line)
        for kind, word in words:
            yield (token := Token(kind, word, number))
    while True:
        yield Token("nothing", "", token.line)


def plain_terms(token: Token) -> list[tuple[float, str]]:
    """Return the coefficient and the name in each term of a `terms` token."""
    return [(float(sign + (size or "1")), name) for sign, size, name in _TERM.findall(token.text)]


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


def _words(line: str, pattern: re.Pattern[str] = _TOKEN) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each token in a line."""
    for found in pattern.finditer(line):
        kind = str(found.lastgroup)
        yield found[0] if kind == "symbol" else kind, found[kind]


def _spaced_words(
    line: str, section: str | None, columns: Container[str], before: str, is_gurobi: bool
) -> Iterator[tuple[str, str]]:
    """Tokenize a line from Gurobi, HiGHS or SCIP, where a word in a name's place is one name.

    That place is after a coefficient, or in a bound. Gurobi omits a coefficient of 1, so for it any
    word is a name that is not a number. `before` is the last token of the line above.
    """
    words = line.split()
    if section in ("generals", "binaries", "semis"):
        names = set(range(len(words)))
    elif section != "bounds":
        previous = enumerate([before, *words[:-1]][: len(words)])
        names = {k for k, word in previous if word == "*" or _SIGNED.fullmatch(word)}
        names = {k for k in names if words[k][0] not in "+-" or not _SIGNED.fullmatch(words[k])}
        if is_gurobi or "->" in words:
            names |= {k for k, word in enumerate(words) if not _SIGNED.fullmatch(word)}
    elif len(words) == 3 and words[1] == "<=":
        names = {k for k in (0, 2) if not _SIGNED.fullmatch(words[k])}
        names = names or {k for k in (0, 2) if words[k] in columns}
        if len(names) != 1 and all(map(_SIGNED.fullmatch, words[::2])):
            yield "ambiguous", " ".join(words)
    else:
        names = (
            {2} if len(words) == 5 else {0} if words[1:2] in (["free"], ["="], [">="]) else set()
        )
    for k, word in enumerate(words):
        if len(word) > 1 and word.endswith(":"):
            yield "label", word[:-1]
        elif k not in names or _OPERATOR.fullmatch(word):
            yield from _words(word)
        elif word.endswith("^2") and not is_gurobi and word[:-2] in columns:
            yield from (("name", word[:-2]), ("^", "^"), ("number", "2"))
        else:
            yield "name", word


def hyphenated_name(text: str) -> Token | None:
    """Return a word such as `lot-a` that may be one name, since a part of it is nowhere else."""
    code = re.sub(r"\\.*", "", text)
    suspects = [each for each in _HYPHENATED.finditer(code) if not _KEYWORD.match(each[0])]
    suspects = [each for each in suspects if each[0].lower() != "multi-objectives"]
    if not suspects:
        return None
    alone = {word for kind, word in _words(_HYPHENATED.sub("", code)) if kind == "name"}
    for found in suspects:
        parts = list(_words(found[0]))
        if len(parts) > 1 and any(kind == "name" and word not in alone for kind, word in parts):
            return Token("name", found[0], code.count("\n", 0, found.start()) + 1)
    return None
