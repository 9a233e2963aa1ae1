"""Parse typed formulas into an expression graph, by recursive descent.

    constraints:  chain, chain, …          chain:    sum <= sum <= …
    sum:          product + product − …    product:  signed * signed / signed, or side by side
    signed:       −signed, or power        power:    operand ^ signed

What people read in two ways, such as 1/2x, is an error that shows both.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction

from duality.formats.problems.formulas.tokens import Text, Token
from duality.model.graph.functions import NAMES
from duality.model.graph.graph import Graph
from duality.runtime.messages import shown

#: The limit on how deeply brackets, signs and powers may be nested.
MAX_NESTING = 50
#: The graph's name for each function, by the names that people type.
FUNCTIONS = (
    {name: name for name in NAMES}
    | {f"arc{name[1:]}": name for name in ("asin", "acos", "atan", "asinh", "acosh", "atanh")}
    | {"ln": "log", "Abs": "abs", "Max": "max", "Min": "min"}
)
CONSTANTS = ("e", "pi", "π")
_CLOSING = {"(": ")", "[": "]", "{": "}", "|": "|"}
_RELATIONS = ("<=", ">=", "==")
#: A constraint: its left side, its relation and its right side.
Relation = tuple[int, str, int]


class Parser:
    """Reads one text into `graph`. `inputs` has the node of each variable and parameter."""

    def __init__(self, text: Text, graph: Graph, inputs: Mapping[str, int]) -> None:
        self._text, self._graph, self._inputs = text, graph, inputs
        self._at, self._depth, self._is_in_bars = 0, 0, False

    def expression(self) -> int:
        """Read the whole text as one expression."""
        node = self._sum()
        self._expect("end", "an operator or the end")
        return node

    def constraints(self) -> list[Relation]:
        """Read the whole text as constraints. `a <= x <= b` is two, as is `x, y >= 0`."""
        chains = [self._chain()]
        while self._accept(","):
            comma, last = self._text.tokens[self._at - 1], chains[-1]
            chains.append(self._chain())
            if self._reads_two_ways(last, chains[-1]):
                raise self._text.error(
                    comma, "the two limits may be meant for both variables; give each its own"
                )
        self._expect("end", "an operator or the end")
        found: list[Relation] = []
        for k, (sides, relations) in enumerate(chains):
            if not relations:
                # In `x, y >= 0`, the first takes the rest of the second.
                rest, relations = next((c for c in chains[k:] if c[1]), ([], []))
                if len(relations) != 1 or max(sides[0], rest[0]) >= self._graph.inputs:
                    raise self._text.unexpected(self._next, "<=, >= or = in each constraint")
                sides = [sides[0], rest[1]]
            found += zip(sides, relations, sides[1:], strict=False)
        return found

    def _reads_two_ways(self, *chains: tuple[list[int], list[str]]) -> bool:
        """Return whether they are as in `0 <= x, y <= 1`."""
        (first, one), (second, other) = chains
        is_input = [node < self._graph.inputs for node in (*first, *second)]
        return one == other != ["=="] and is_input == [False, True, True, False]

    def _chain(self) -> tuple[list[int], list[str]]:
        sides, relations = [self._sum()], list[str]()
        while (token := self._next).kind in (*_RELATIONS, "<", ">", "!=", "≠"):
            if token.kind not in _RELATIONS:
                raise self._text.error(
                    token, f"with {token.text} there may be no optimum; write <=, >= or ="
                )
            if {*relations, token.kind} >= {"<=", ">="}:
                raise self._text.error(token, "a chain cannot hold both <= and >=")
            relations.append(self._take().kind)
            sides.append(self._sum())
        return sides, relations

    # Tokens

    @property
    def _next(self) -> Token:
        return self._text.tokens[self._at]

    def _take(self) -> Token:
        token, self._at = self._next, min(self._at + 1, len(self._text.tokens) - 1)
        return token

    def _accept(self, *kinds: str) -> Token | None:
        return self._take() if self._next.kind in kinds else None

    def _expect(self, kind: str, wanted: str) -> None:
        if not self._accept(kind):
            raise self._text.unexpected(self._next, wanted)

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._text.error(self._next, f"it is nested more than {MAX_NESTING} deep")
        yield
        self._depth -= 1

    def _starts_a_factor(self) -> bool:
        kind = self._next.kind
        return kind in ("name", "(", "[", "{", "√") or (kind == "|" and not self._is_in_bars)

    # Expressions

    def _sum(self) -> int:
        terms, weights = [self._product()], [1]
        while sign := self._accept("+", "-"):
            terms.append(self._product())
            weights.append(1 if sign.kind == "+" else -1)
        return self._graph.sum(terms, weights)

    def _product(self) -> int:
        graph, start, is_divided = self._graph, self._next, False
        node = self._signed()
        while (sign := self._accept("*", "/")) or self._starts_a_factor():
            if sign is None and is_divided:
                raise self._text.error(
                    self._next, "a/b c could be (a/b)*c or a/(b*c); write one of those"
                )
            other = self._signed() if sign else self._power()
            if not (is_divided := sign is not None and sign.kind == "/"):
                node = graph.product(node, other)
            elif (divisor := graph.literal(other)) and (top := graph.literal(node)) is not None:
                node = graph.number(top / divisor)
            else:
                node = (
                    graph.scaled(1 / divisor, node)
                    if divisor
                    else graph.add("quotient", (node, other))
                )
            if graph.depths[node] > 4 * MAX_NESTING:
                raise self._text.error(start, f"the product has over {4 * MAX_NESTING} levels")
        return node

    def _signed(self) -> int:
        with self._deeper():
            if not (sign := self._accept("+", "-")):
                return self._power()
            node, weight = self._signed(), 1 if sign.kind == "+" else -1
        literal = self._graph.literal(node)
        return (
            self._graph.scaled(weight, node)
            if literal is None
            else self._graph.number(weight * literal)
        )

    def _power(self) -> int:
        first, base = self._next, self._operand()
        if not self._accept("^"):
            return base
        is_e = first.text == "e" and "e" not in self._inputs
        exponent, last = self._signed(), self._text.tokens[self._at - 1]
        is_joined = self._next.place == last.place + len(last.text) and last.kind in (
            "number",
            "name",
        )
        if is_joined and self._starts_a_factor() and (is_e or first.kind == "number"):
            raise self._text.error(last, "a^bc could be a^(b*c) or (a^b)*c; write one of those")
        if last.text == "1" and last.kind == "number" and self._next.kind == "/":
            raise self._text.error(last, "a^1/b is a/b; for a root, write a^(1/b)")
        return (
            self._graph.add("exp", (exponent,))
            if is_e
            else self._graph.add("power", (base, exponent))
        )

    def _operand(self) -> int:
        token, graph = self._take(), self._graph
        if token.kind == "number":
            return graph.number(self._number(token))
        if token.kind in _CLOSING:
            return (
                self._enclosed(token)[0]
                if token.kind != "|"
                else graph.call("abs", *self._enclosed(token))
            )
        if token.text in self._inputs and token.kind == "name":
            return self._inputs[token.text]
        if token.kind == "√" or (token.kind == "name" and token.text in FUNCTIONS):
            return self._call(token, FUNCTIONS.get(token.text, "sqrt"))
        if token.kind == "name" and token.text in CONSTANTS:
            return graph.add("exp", (graph.number(1),)) if token.text == "e" else graph.number("pi")
        raise self._text.unexpected(token, "a number, a name or (")

    def _number(self, token: Token) -> Fraction:
        exponent = token.text.lower().partition("e")[2]
        if len(token.text) > 100 or abs(int(exponent or 0)) > 200:
            raise self._text.error(token, f"the number {shown(token.text)} is too long or extreme")
        return Fraction(token.text)

    def _enclosed(self, opening: Token, takes_several: bool = False) -> list[int]:
        outer, self._is_in_bars = self._is_in_bars, opening.kind == "|"
        nodes = [self._sum()]
        while takes_several and self._accept(","):
            nodes.append(self._sum())
        self._expect(_CLOSING[opening.kind], f"an operator or {_CLOSING[opening.kind]}")
        self._is_in_bars = outer
        return nodes

    def _call(self, token: Token, name: str) -> int:
        graph = self._graph
        if opening := self._accept("(", "[", "{"):
            args = self._enclosed(opening, takes_several=True)
        else:
            args = self._bare_argument(token)
        if name == "log" and len(args) == 2:
            return graph.add("quotient", tuple(graph.call("log", each) for each in args))
        if len(args) != 1 and name not in ("max", "min"):
            raise self._text.error(token, f"{token.text} takes one argument")
        return graph.call(name, *args)

    def _bare_argument(self, function: Token) -> list[int]:
        """Read the x of `log x`. Anything that could belong to it as well needs brackets."""
        is_simple = self._next.kind in ("name", "number", "|") and self._next.text not in FUNCTIONS
        if is_simple:
            with self._deeper():
                node = self._operand()
            is_open = self._starts_a_factor() and self._next.text not in FUNCTIONS
            if not is_open and self._next.kind not in ("^", "*", "/"):
                return [node]
        raise self._text.error(function, f"put the argument of {function.text} in brackets")
