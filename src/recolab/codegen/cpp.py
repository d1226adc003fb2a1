"""Values as C++ source."""

import re
from collections.abc import Iterable
from importlib import resources
from string import Template

import numpy as np

# C++'s keywords, and global names of the standard headers that a file is likely to be called.
RESERVED = """alignas alignof and asm auto bool break case catch char class concept const constexpr
continue default delete do double else enum explicit export extern false float for friend goto if
inline int long mutable namespace new not nullptr operator or private protected public register
requires return short signed sizeof static struct switch template this throw true try typedef
typename union unsigned using virtual void volatile while xor std main linux unix time clock index
random rand exp log pow gamma signal select read write link remove exit free system round floor
abs div sin cos tan erf nan y0 y1 yn j0 j1 jn"""


def namespace_for(stem: str) -> str:
    """
    >>> [namespace_for(stem) for stem in ("out", "2024 best-bdt", "class")]
    ['out', 'model_2024_best_bdt', 'class_model']
    """
    name = re.sub(r"[^A-Za-z0-9]+", "_", stem).strip("_")
    return (
        f"{name}_model"
        if name in RESERVED.split()
        else name
        if name[:1].isalpha()
        else f"model_{name}"
    )


def template(package: str | None, name: str) -> Template:
    return Template((resources.files(str(package)) / name).read_text())


def flag(name: str, value: bool) -> str:
    return f"inline constexpr bool {name} = {str(value).lower()};"


def array(kind: str, name: str, values: np.ndarray) -> str:
    numbers = values.ravel().tolist()
    listed = joined(map(number, numbers) if kind == "float" else numbers)
    return f"inline constexpr {kind} {name}[] = {{{listed}}};"


def std_array(kind: str, name: str, values: list[object]) -> str:
    """Unlike a plain array, it may be empty."""
    return f"inline constexpr std::array<{kind}, {len(values)}> {name} = {{{joined(values)}}};"


def joined(values: Iterable[object]) -> str:
    texts = list(map(str, values))
    return ",\n".join(",".join(texts[start : start + 9]) for start in range(0, len(texts), 9))


def number(value: float) -> str:
    return f"{value:.8e}f"


def strings(name: str, texts: list[str]) -> str:
    return std_array("const char*", name, [string(text) for text in texts])


def string(text: str) -> str:
    r"""Users' text goes only into string literals, with whatever could end one escaped.

    >>> print(string('a"b\\??/'))
    "a\042b\134\077\077/"
    """
    plain = (
        chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in text.encode()
    )
    return '"' + "".join(plain) + '"'
