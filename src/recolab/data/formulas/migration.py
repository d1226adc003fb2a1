"""Rewriting the formulas of a format-1 model, so that they keep giving the values it learnt from.

In format 1 a comparison with a missing value was false, x / 0 and log(0) were infinite, integers
were subtracted as doubles, a % b * c was (a % b) * c, sign(0) was 0, every negative index
counted from the end, and a list's sum or extreme passed over empty elements.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from recolab.data.dataset import Dataset
from recolab.data.formulas.grammar import COMPARISONS, Step, parse
from recolab.data.formulas.operations import POLES, SYNONYMS

REMAINDER_AS_IN_C = """
?remainder: product
!?product: signed | product ("*" | "/" | "%") signed -> binary
"""
KEEP_INFINITY = ("+", "-", "*", "negative", "()", "abs", "sqrt", "log", "log10", "log2")


class Rewritten(NamedTuple):
    """`exact` has the old value. `plain` may be missing where that is infinite, as an input is."""

    plain: str
    exact: str
    is_real: bool = False
    is_constant: bool = False


def migrated_dataset(dataset: Dataset, sources: Collection[str]) -> Dataset:
    """The derived columns feed the model. Cuts and weights pick the rows that it is judged on."""
    names = {*sources, *dataset.derived}

    def exact(text: str | None) -> str | None:
        return text and migrated(text, names)

    def is_only_an_input(name: str) -> bool:
        texts: list[Any] = [text for other, text in dataset.derived.items() if other != name]
        texts += [*dataset.cuts.values(), dataset.weight, *(s.weight for s in dataset.samples)]
        return not any(name in text for text in texts if text)

    changes = {
        "derived": {n: migrated(t, names, is_only_an_input(n)) for n, t in dataset.derived.items()},
        "cuts": {name: exact(text) for name, text in dataset.cuts.items()},
        "weight": exact(dataset.weight),
        "training_weight": exact(dataset.training_weight),
        "samples": [s.model_copy(update={"weight": exact(s.weight)}) for s in dataset.samples],
    }
    return dataset.model_copy(update=changes)


def migrated(text: str, names: set[str], is_input: bool = False) -> str:
    """
    >>> migrated("!(v[1] > 3)", set())
    '(!Alt$((Alt$(v[1] > 3, 0)), 0))'
    >>> migrated("log(a / b)", set(), is_input=True)
    'log(a / b)'
    """
    try:
        steps = () if text in names else parse(text, REMAINDER_AS_IN_C)
    except SyntaxError:  # the name of a column
        steps = ()
    stack: list[Rewritten] = []
    for step in steps:
        operands = [stack.pop() for _ in range(step.operands)][::-1]
        stack.append(_rewritten(step, operands))
    return text if not stack else stack[0].plain if is_input else stack[0].exact


def _rewritten(step: Step, operands: list[Rewritten]) -> Rewritten:
    name = step.value.lower() if step.kind == "call" else step.kind
    name = SYNONYMS.get(name, name)
    exact = [operand.exact for operand in operands]
    plain = [operand.plain for operand in operands] if name in KEEP_INFINITY else list(exact)
    is_real = any(operand.is_real for operand in operands) or isinstance(step.value, float)
    if name == "-" and not is_real:
        plain[0], exact[0] = f"double({plain[0]})", f"double({exact[0]})"
    if name == "[]" and not operands[1].is_constant:
        plain[1] = exact[1] = "if({1} < 0, int({1}) + length({0}), {1})".format(*exact)
    if name == "div":
        plain[0] = operands[0].plain
    kept = _spelled(step, name, exact)
    if name == "div" and operands[1].is_constant:  # it multiplied by the reciprocal
        kept = "({} * ieee_div(1, {}))".format(*exact)
    elif name in POLES:
        kept = f"ieee_{name}({', '.join(exact)})"
    return Rewritten(
        kept if name == "pow" else _spelled(step, name, plain),
        kept,
        name in (*POLES, "-", "sqrt") or (is_real and name in (*KEEP_INFINITY, "number")),
        step.kind not in ("name", "quoted") and all(o.is_constant for o in operands),
    )


def _spelled(step: Step, name: str, operands: list[str]) -> str:
    first, *others = operands or [""]
    match name:
        case "name" | "number":
            return str(step.value).replace("inf", "1e999") if name == "number" else step.value
        case "text" | "quoted":
            mark = "'" if name == "text" else '"'
            return mark + step.value.replace(mark, 2 * mark) + mark
        case "()":
            return f"({first})"
        case "negative":
            return f"-{first}"
        case "[]" | "from end":
            return f"{first}[{others[0]}]"
        case "not":
            return f"(!Alt$({first}, 0))"
        case "&&" | "||":
            return f"Alt$({first}, 0) {name} Alt$({others[0]}, 0)"
        case "if":
            return f"if(Alt$({first}, 0), {', '.join(others)})"
        case "in":
            return f"Alt$({first} in ({', '.join(others)}), 0)"
        case "between":
            return f"Alt$({first} between {others[0]} and {others[1]}, 0)"
        case "sign":
            return f"(sign({first}) * (({first}) != 0))"
        case "hypot":
            return f"sqrt(sq({first}) + sq({others[0]}))"
        case "%":
            return f"double(({first}) % ({others[0]}))"
        case "sum" | "min" | "max" | "sum$" | "min$" | "max$" if not others:
            return f"loose_{name}({first})"
        case _ if name in COMPARISONS:
            return f"Alt$({first} {name} {others[0]}, 0)"
        case _ if step.kind == "call":
            return f"{step.value}({', '.join(operands)})"
    return f"{first} {step.kind} {others[0]}"
