"""The headers that Geant4 and ROOT's `TTree::ReadFile` give a text table."""

import math
import re
from itertools import product

GEANT4_LINE = re.compile(r"#(column|separator|vector_separator) +(.*?)[\s,;]*")
LEAF = re.compile(r"([^\W\d][\w.]*)((?:\[\d{1,4}\])*)(/[CBbSsIiFfDdLlGgO])?")
MAX_LEAF_VALUES = 20_000


def geant4_header(comments: list[str]) -> tuple[str, list[str], dict[str, str]] | None:
    """The separator, the names, and the separator within each column that holds a vector.

    >>> geant4_header(["#separator 44", "#column int id", "#column vector<double> edep"])
    (',', ['id', 'edep'], {'edep': ';'})
    """
    stated = [found.groups() for line in comments if (found := GEANT4_LINE.fullmatch(line))]
    columns = [
        re.fullmatch(r"((?:unsigned )?\S+) (.+)", text) for key, text in stated if key == "column"
    ]
    codes = {key: int(text) for key, text in stated if text.isdigit()}
    if not columns or not ("separator" in codes or "#class tools::" in "".join(comments)):
        return None
    types = [(found[2], found[1]) for found in columns if found]
    inner = chr(codes.get("vector_separator", 59))
    vectors = {name: inner for name, kind in types if re.search(r"vector<|\[\]", kind)}
    return chr(codes.get("separator", 44)), [name for name, _ in types], vectors


def leaf_names(line: str) -> list[str]:
    """The columns of a leaf list, or none if the line is not one.

    >>> leaf_names("x/F:v[2]/D:n")
    ['x', 'v[0]', 'v[1]', 'n']
    """
    leaves = [LEAF.fullmatch(text) for text in line.strip(" \t,;").split(":")]
    names: list[str] = []
    for leaf in leaves:
        shape = [int(size) for size in re.findall(r"\d+", leaf[2])] if leaf else []
        if not leaf or math.prod(shape) > MAX_LEAF_VALUES or (len(leaves) == 1 and not leaf[3]):
            return []
        cells = product(*map(range, () if leaf[3] == "/C" else shape))
        names += [leaf[1] + "".join(f"[{index}]" for index in cell) for cell in cells]
    return names
