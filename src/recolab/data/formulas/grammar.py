"""From a formula's text to its steps. Each step follows those that make its operands."""

from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

MAX_LENGTH = 50_000
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
ARITHMETIC = ("+", "-", "*", "/", "%")
SYNONYMS = {"=": "==", "<>": "!=", "**": "^", "and": "&&", "or": "||"}

# ROOT, unlike C, reads a % b * c as a % (b * c).
REMAINDER = """
!?remainder: product | product "%" remainder -> binary
!?product: signed | product ("*" | "/") signed -> binary
"""
GRAMMAR = r"""
?start: either | either "?" start ":" start -> choice
!?either: both | either ("||" | "or"i) both -> binary
!?both: denial | both ("&&" | "and"i) denial -> binary
?denial: comparison | "not"i denial -> denied
?comparison: bits
    | comparison compare bits -> binary
    | bits [negated] "in"i "(" start ("," start)* ")" -> among
    | bits [negated] "between"i bits "and"i bits -> between
!negated: "not"i
!?compare: "==" | "=" | "!=" | "<>" | "<" | "<=" | ">" | ">="
!?bits: shift | bits ("&" | "|") shift -> binary
!?shift: sum | shift ("<<" | ">>") sum -> binary
!?sum: remainder | sum ("+" | "-") remainder -> binary
?signed: power | "+" signed | "-" signed -> negative | "!" signed -> bang
!?power: atom | atom ("^" | "**") signed -> binary
?atom: NUMBER -> number
    | TEXT -> text
    | QUOTED -> quoted
    | NAME -> name
    | NAME "(" (start ("," start)*)? ")" -> call
    | "(" start ")" -> group
    | atom "[" start "]" -> element

NUMBER: /0x[0-9a-f]+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?/i
TEXT: /'([^']|'')*'/
QUOTED: /"([^"]|"")*"|`[^`]*`/
NAME: /((TMath|TVector2|std)::)?(?![\d.])[^-\s+*\/%^()\[\]{},;:<>=!&|?~'"`]+/
%ignore /\s+/
"""


class Step(NamedTuple):
    """`kind` is an operator, or number, text, name, quoted or call, which have a `value`."""

    kind: str
    operands: int = 0
    value: Any = None


Steps = list[Step]


def _applied(kind: str, *operands: Steps, value: Any = None) -> Steps:
    steps = operands[0] if operands else []  # extended in place, so that a long sum stays linear
    for operand in operands[1:]:
        steps += operand
    steps.append(Step(kind, len(operands), value))
    return steps


@v_args(inline=True)
class _ToSteps(Transformer):
    def number(self, token: Token) -> Steps:
        exact = Decimal(int(token, 16) if token.lower().startswith("0x") else str(token))
        is_whole = exact < 2**64 and exact == int(exact)
        return _applied("number", value=int(exact) if is_whole else float(exact))

    def text(self, token: Token) -> Steps:
        return _applied("text", value=token[1:-1].replace("''", "'"))

    def quoted(self, token: Token) -> Steps:
        return _applied("quoted", value=token[1:-1].replace('""', '"'))

    def name(self, token: Token) -> Steps:
        return _applied("name", value=str(token))

    def call(self, token: Token, *arguments: Steps) -> Steps:
        return _applied("call", *arguments, value=str(token).rpartition("::")[2])

    def choice(self, *parts: Steps) -> Steps:
        return _applied("call", *parts, value="if")

    def group(self, inner: Steps) -> Steps:
        return _applied("()", inner)

    def negative(self, inner: Steps) -> Steps:
        return _applied("negative", inner)

    def bang(self, inner: Steps) -> Steps:
        return _applied("!", inner)

    def denied(self, inner: Steps) -> Steps:
        return _applied("not", inner)

    def element(self, values: Steps, index: Steps) -> Steps:
        is_from_end = [step.kind for step in index] == ["number", "negative"]
        return _applied("from end" if is_from_end else "[]", values, index)

    def among(self, value: Steps, negated: Any, *items: Steps) -> Steps:
        return self._test("in", value, negated, *items)

    def between(self, value: Steps, negated: Any, *limits: Steps) -> Steps:
        return self._test("between", value, negated, *limits)

    def _test(self, kind: str, value: Steps, negated: Any, *others: Steps) -> Steps:
        has_bang = value[-1].kind == "!"
        steps = _applied(kind, value[:-1] if has_bang else value, *others)
        return _applied("not", steps) if has_bang != (negated is not None) else steps

    def binary(self, left: Steps, token: Token, right: Steps) -> Steps:
        kind = SYNONYMS.get(token.lower(), str(token))
        _refuse_ambiguity(kind, left[-1].kind, right)
        return _applied(kind, left, right)


def _refuse_ambiguity(kind: str, left: str, right: Steps) -> None:
    """Stop where ROOT, C and Python would group the same text differently."""
    sides = {left, right[-1].kind}
    if kind in COMPARISONS and sides & {*COMPARISONS}:
        raise SyntaxError("write a < x < b as a < x && x < b.")
    if kind == "^" and next(s.kind for s in reversed(right) if s.kind != "negative") == "^":
        raise SyntaxError("write a^b^c as a^(b^c) or (a^b)^c.")
    if left == "!" and kind not in ("&&", "||"):
        raise SyntaxError("put parentheses round what ! applies to: !(a > b) or (!a) * b.")
    if kind in (*COMPARISONS, "&", "|") and sides & {"&", "|"} - {kind}:
        raise SyntaxError("& and | act on bits and need parentheses; for logic use && and ||.")
    if kind in ("<<", ">>") and sides & {*ARITHMETIC, "<<", ">>"}:
        raise SyntaxError(f"put parentheses round what {kind} applies to: (a {kind} 2) + b.")


@cache
def _parser(remainder: str) -> Lark:
    return Lark(GRAMMAR + remainder, parser="lalr", transformer=_ToSteps())


@cache
def parse(text: str, remainder: str = REMAINDER) -> tuple[Step, ...]:
    """Raises SyntaxError with the form to use.

    >>> [step.value or step.kind for step in parse("-x^2 < 3")]
    ['x', 2, '^', 'negative', 3, '<']
    """
    if len(text) > MAX_LENGTH:
        raise SyntaxError(f"a formula may have {MAX_LENGTH:,} characters at most.")
    try:
        steps: Any = _parser(remainder).parse(text)
    except UnexpectedInput as error:
        is_cut_off = getattr(getattr(error, "token", None), "type", "") == "$END"
        place = "its end" if is_cut_off else repr(text[error.pos_in_stream :][:20])
        raise SyntaxError(
            f'this is not a valid formula at {place}. Names with spaces or signs need "quotes".'
        ) from None
    return tuple(steps)
