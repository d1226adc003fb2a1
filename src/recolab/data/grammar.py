"""sqlglot's parser, adjusted where ROOT and SQL spell the same thing differently."""

from functools import cache
from typing import Any, ClassVar

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.parser import Parser
from sqlglot.tokens import Tokenizer, TokenType

MAX_LENGTH = 10_000
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
WORDS = ("AND", "OR", "NOT", "IN", "BETWEEN", "TRUE", "FALSE", "NULL")
SYMBOLS = ("==", "!=", "<>", "<=", ">=", "::")


class _Tokenizer(Tokenizer):
    # Few words are reserved, so that a column may be called `end`, `time` or `group`.
    KEYWORDS: ClassVar = {word: Tokenizer.KEYWORDS[word] for word in (*WORDS, *SYMBOLS)} | {
        "&&": TokenType.AND,
        "||": TokenType.OR,
        "**": TokenType.CARET,
    }
    COMMENTS: ClassVar[list[str]] = []
    HEX_STRINGS: ClassVar = [("0x", "")]
    IDENTIFIERS: ClassVar = ['"', "`"]


class _Parser(Parser):
    # Every call stays as typed: SQL's own functions would turn log(x) into log10(x).
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}
    EXPONENT: ClassVar = {TokenType.CARET: exp.Pow}
    # In C, % binds like * and /.
    FACTOR: ClassVar = Parser.FACTOR | {TokenType.MOD: exp.Mod}


@cache
def parse(text: str) -> Any:
    """The syntax tree of one expression. Raises SyntaxError with the form to use."""
    if len(text) > MAX_LENGTH:
        raise SyntaxError(f"an expression may have {MAX_LENGTH:,} characters at most.")
    if "?" in text and not set("'\"`") & set(text):
        raise SyntaxError("write test ? a : b as if(test, a, b).")
    dialect = Dialect()
    try:
        tokens = _without_namespaces(_Tokenizer(dialect).tokenize(text))
        trees = _Parser(dialect=dialect).parse_into(exp.Condition, tokens, text)
    except (SqlglotError, RecursionError) as error:
        raise SyntaxError(
            'this is not a valid expression. Names with spaces or signs need "double quotes".'
        ) from error
    if len(trees) != 1 or trees[0] is None:
        raise SyntaxError("give one expression.")
    _refuse_ambiguity(trees[0], any(token.text == "!" for token in tokens))
    return _with_signs_outside_powers(trees[0])


def _without_namespaces(tokens: list[Any]) -> list[Any]:
    kept: list[Any] = []
    for token in tokens:
        if token.token_type == TokenType.DCOLON and kept and kept[-1].text in ("TMath", "std"):
            kept.pop()
        else:
            kept.append(token)
    return kept


def _refuse_ambiguity(tree: Any, has_bang: bool) -> None:
    """Stop where C and SQL would group the same text differently."""
    for node in tree.walk():
        sides = list(node.iter_expressions())
        if isinstance(node, COMPARISONS) and any(isinstance(s, COMPARISONS) for s in sides):
            raise SyntaxError("write a < x < b as a < x && x < b.")
        if isinstance(node, exp.Pow) and isinstance(node.this, exp.Pow):
            raise SyntaxError("write a^b^c as a^(b^c) or (a^b)^c.")
        if has_bang and isinstance(node, exp.Not) and isinstance(node.this, exp.Binary):
            raise SyntaxError("put parentheses round what ! applies to: !(a > b) or (!a) * b.")
        if isinstance(node, exp.BitwiseAnd | exp.BitwiseOr) and (
            isinstance(node.parent, (*COMPARISONS, exp.BitwiseAnd, exp.BitwiseOr))
            and type(node.parent) is not type(node)
        ):
            raise SyntaxError("& and | act on bits and need parentheses; for logic use && and ||.")


def _with_signs_outside_powers(tree: Any) -> Any:
    """SQL reads -x^2 as (-x)^2."""
    root = exp.Paren(this=tree)
    for power in list(root.find_all(exp.Pow)):
        while isinstance(power.this, exp.Neg):
            power.set("this", power.this.this)
            negated = power.replace(exp.Neg())
            negated.set("this", power)
    return root
