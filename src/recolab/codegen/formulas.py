"""Plain formulas in an export: conditions on numbers, and a fold from event numbers.

A formula that needs more, such as a list or text, is left to the caller.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

from recolab.data.formulas.grammar import parse

# Each with ONNX's operators for where it holds and where it fails. A missing value does neither.
COMPARISONS = {
    "<": ("Less", "GreaterOrEqual"),
    "<=": ("LessOrEqual", "Greater"),
    ">": ("Greater", "LessOrEqual"),
    ">=": ("GreaterOrEqual", "Less"),
}
ARITHMETIC = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "negative": "Neg"}
ARITHMETIC |= {"abs": "Abs", "fabs": "Abs"}
CPP = {
    "Less": "({} < {})",
    "LessOrEqual": "({} <= {})",
    "Greater": "({} > {})",
    "GreaterOrEqual": "({} >= {})",
    "And": "({} && {})",
    "Or": "({} || {})",
    "Add": "({} + {})",
    "Sub": "({} - {})",
    "Mul": "({} * {})",
    "Div": "({} / {})",
    "Neg": "(-{})",
    "Abs": "std::fabs({})",
}
MAX_STEPS = 200


class NotPlain(Exception):
    pass


@dataclass(frozen=True)
class Node:
    """An operator or function with its operands, or a `name` or `number` with its value."""

    kind: str
    operands: tuple[Node, ...] = ()
    value: Any = None

    def values(self, kind: str) -> Iterator[Any]:
        yield from [self.value] * (self.kind == kind)
        for operand in self.operands:
            yield from operand.values(kind)


def tree_of(text: str, is_number: Callable[[str], bool]) -> Node:
    """`is_number` tells the names that a caller can pass."""
    if is_number(text):
        return Node("name", value=text)
    stack: list[Node] = []
    try:
        steps = parse(text)
    except SyntaxError:  # a column's exact name
        raise NotPlain from None
    for step in steps:
        operands = tuple(reversed([stack.pop() for _ in range(step.operands)]))
        kind = {"call": str(step.value).lower(), "quoted": "name"}.get(step.kind, step.kind)
        if len(steps) > MAX_STEPS or (kind == "name" and not is_number(step.value)):
            raise NotPlain
        stack.append(operands[0] if kind == "()" else Node(kind, operands, step.value))
    return stack[0]


def condition(node: Node, holds: bool = True) -> Node:
    """In ONNX's operators: true where the formula holds or, if not `holds`, where it fails."""
    both, either = ("And", "Or") if holds else ("Or", "And")

    def joined(operator: str, *parts: Node) -> Node:
        return reduce(lambda a, b: Node(operator, (a, b)), (condition(p, holds) for p in parts))

    match node.kind, node.operands:
        case "&&", parts:
            return joined(both, *parts)
        case "||", parts:
            return joined(either, *parts)
        case "!" | "not", (inner,):
            return condition(inner, not holds)
        case "==", (a, b):
            return condition(Node("between", (a, b, b)), holds)
        case "!=", sides:
            return condition(Node("==", sides), not holds)
        case "between", (value, low, high):
            return joined(both, Node(">=", (value, low)), Node("<=", (value, high)))
        case "in", (value, *items):
            return joined(either, *(Node("==", (value, item)) for item in items))
        case kind, sides if kind in COMPARISONS:
            return Node(COMPARISONS[kind][not holds], tuple(map(_number, sides)))
    return condition(Node("!=", (node, Node("number", value=0))), holds)


def _number(node: Node) -> Node:
    if node.kind in ("name", "number"):
        return node
    if node.kind not in ARITHMETIC or (node.kind == "/" and not _is_divisor(node.operands[1])):
        raise NotPlain
    return Node(ARITHMETIC[node.kind], tuple(map(_number, node.operands)))


def _is_divisor(node: Node) -> bool:
    return node.kind == "number" and node.value > 0


def condition_in_onnx(node: Node, graph: Any, column: Callable[[str], str]) -> Any:
    if node.kind in ("name", "number"):
        return column(node.value) if node.kind == "name" else float(node.value)
    return graph(node.kind, *(condition_in_onnx(one, graph, column) for one in node.operands))


def condition_in_cpp(node: Node, position: Callable[[str], int]) -> str:
    """On `x`, with `has` for the values that are there, since -ffast-math ignores NaN."""
    if node.kind in ("name", "number"):
        return f"x({position(node.value)})" if node.kind == "name" else repr(float(node.value))
    source = CPP[node.kind].format(*(condition_in_cpp(one, position) for one in node.operands))
    if any(node.kind in pair for pair in COMPARISONS.values()):
        guards = [f"has({position(name)})" for name in dict.fromkeys(node.values("name"))]
        return f"({' && '.join([*guards, source])})"
    return source


def whole_number_in_cpp(node: Node, position: Callable[[str], int]) -> str:
    """On the integers `id0`, `id1` and so on, in operations that cannot overflow."""
    if node.kind == "name":
        return f"id{position(node.value)}"
    if (
        node.kind == "%"
        and _is_divisor(divisor := node.operands[1])
        and divisor.value in range(2**31)
    ):
        return f"({whole_number_in_cpp(node.operands[0], position)} % {divisor.value})"
    operands = [whole_number_in_cpp(one, position) for one in node.operands]
    if node.kind == "hash":
        return reduce(lambda key, value: f"detail::mixed({value}, {key})", operands, "0")
    if node.kind in ("abs", "fabs", "int"):
        return operands[0] if node.kind == "int" else f"detail::size_of({operands[0]})"
    raise NotPlain
