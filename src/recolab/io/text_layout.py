"""Where the table lies in a text file: its separator, its header and its first row."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field

from recolab.io.text_cells import MISSING
from recolab.io.text_headers import geant4_header, leaf_names
from recolab.runtime.errors import InputError

SPACES = " "
# The comma comes late because it may be the decimal mark in a table with another separator.
SEPARATORS = ("\t", ";", "|", ",", SPACES)
NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
# How ROOT spells Greek letters and antiparticles: #gamma, #pi^{0}, #bar{p}.
ROOT_SYMBOL = re.compile(
    r"#(var)?(alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|pi|rho|sigma"
    r"|tau|upsilon|phi|chi|psi|omega|[a-z]+\{)",
    re.IGNORECASE,
)

Line = tuple[int, str]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    first_line: int
    numeric: tuple[int, ...] = ()
    first_cells: frozenset[str] = frozenset()
    vectors: dict[str, str] = field(default_factory=dict)

    def is_remark(self, number: int, line: str, file: object) -> bool:
        """Whether a line is a comment, and no row whose first cell starts with #."""
        if not is_comment(line):
            return False
        cells = split(line, self.separator)
        if 0 in self.numeric or len(cells) < len(self.names) or not re.match(r"#[^\s#]", cells[0]):
            return True
        numbers = sum(
            bool(NUMBER.fullmatch(cells[i])) or cells[i].lower() in MISSING for i in self.numeric
        )
        needed = 1 if ROOT_SYMBOL.match(cells[0]) else len(self.numeric) // 2 + 1
        if any(cells[len(self.names) :]) or (self.numeric and numbers < needed):
            return True
        is_switched_off = cells[0][1:] in self.first_cells
        if is_switched_off == bool(ROOT_SYMBOL.match(cells[0])):
            raise InputError(
                f"{file}: line {number} may be a row or a comment. Put {cells[0]} in double quotes "
                "if it is a value, or a space after the # if the line is a comment."
            )
        return is_switched_off


def is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "//")) and not line.lstrip().startswith(
        ("#N/A", "#DIV/0", "#VALUE", "#REF", "#NUM", "#NAME")  # spreadsheet cells, not comments
    )


def is_empty(line: str) -> bool:
    return not line.strip(' \t,;|"')


def split(line: str, separator: str) -> list[str]:
    text = " ".join(line.split()) if separator == SPACES else line
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [cell.strip() for row in rows for cell in row]


def find_layout(lines: list[Line], file: str) -> Layout:
    """Judge from a file's first non-blank lines, each with its number."""
    if stated := _geant4_layout(lines, file):
        return stated
    content = [line for line in lines if not is_comment(line[1]) or _is_symbol_row(line[1])]
    if not content:
        raise InputError(f"{file} holds no rows.")
    leaves = leaf_names(content[0][1]) if content[1:] else []
    separator, width = _separator([text for _, text in content[bool(leaves) :]])
    rows = [(number, split(text, separator)) for number, text in content]
    body = [cells for _, cells in rows if len(cells) == width]
    numeric = [i for i in range(width) if _mostly_numbers([cells[i] for cells in body[-500:]])]
    used = [i for i in range(width) if any(cells[i] for cells in body)]

    def layout(names: list[str], first_line: int) -> Layout:
        first_cells = frozenset(cells[0] for cells in body)
        return Layout(
            separator, _named(names, width, file), first_line, tuple(numeric), first_cells
        )

    if len(leaves) == width:
        return layout(leaves, content[0][0] + 1)
    if len(leaves) > 1 and "/" in content[0][1]:
        raise InputError(
            f"{file}: line {content[0][0]} names {len(leaves)} columns, and the rows have {width}."
        )

    def is_data(cells: list[str]) -> bool:
        numbers = sum(bool(NUMBER.fullmatch(cells[i])) for i in numeric if i < len(cells))
        return 2 * numbers > len(numeric) and len(cells) > used[-1]

    def is_header(cells: list[str]) -> bool:
        # pandas and R leave the first name empty.
        full = len(cells) > used[-1] and all(cells[i] for i in used[1:] or used)
        is_value = (NUMBER.fullmatch(cell) or (cell and cell.lower() in MISSING) for cell in cells)
        return full and not any(cells[width:]) and not any(is_value)

    counted = list(map(str, range(width)))  # pandas' names for unnamed columns
    if width > 2 and rows[0][1] == counted and any("." in cell for cell in body[-1]):
        return layout(counted, rows[0][0] + 1)

    data = next((i for i, (_, cells) in enumerate(rows) if is_data(cells)), 1)
    headers = [row for row in rows[:data] if is_header(row[1])]
    if len(headers) > 1:
        raise InputError(
            f"{file}: lines {headers[0][0]} and {headers[1][0]} both look like the header. "
            "Start the one that is not with #."
        )
    if headers:
        number, names = headers[0]
        return layout(names, number + 1)
    for number, cells in rows[:data]:
        if sum(map(bool, cells)) > 1 and width / 2 < len(cells) <= width + (separator != SPACES):
            raise InputError(
                f"{file}: line {number} is neither a header nor a row of {width} cells. "
                "Name every column there, or start the line with # if it is a title."
            )
    first_line = rows[min(data, len(rows) - 1)][0]
    above = [text.lstrip("#/ ") for n, text in lines if n < first_line and is_comment(text)]
    # NumPy's savetxt puts the names in a comment.
    for mark in (separator, SPACES):
        if above and is_header(names := split(above[-1], mark)):
            return layout(names, first_line)
    return layout([], first_line)


def _geant4_layout(lines: list[Line], file: str) -> Layout | None:
    if not (stated := geant4_header([text for _, text in lines if is_comment(text)])):
        return None
    separator, names, vectors = stated
    last = max(number for number, text in lines if text.startswith("#column"))
    if rows := [text for number, text in lines if number > last and not is_comment(text)]:
        found, width = _separator(rows)  # a spreadsheet may have saved it with another
        if width == len(names) and (not vectors or len(split(rows[0], separator)) != width):
            separator = found
    return Layout(separator, _named(names, len(names), file), last + 1, (0,), vectors=vectors)


def _is_symbol_row(line: str) -> bool:
    return bool(ROOT_SYMBOL.match(line.lstrip()) and re.search(r"[\s,;|][-+]?\.?\d", line))


def _separator(lines: list[str]) -> tuple[str, int]:
    """The separator that cuts most lines into equally many cells, and the most numbers."""
    best, best_score = (",", 1), (0.0, 0.0)
    for separator in SEPARATORS:
        rows = [split(line, separator) for line in lines[-200:]]
        widths = Counter(len(cells) for cells in reversed(rows))
        width, count = widths.most_common(1)[0]
        cells = [cell for row in rows if len(row) == width for cell in row]
        if width > 1 and 2 * count >= len(rows):
            clean = [cell for cell in cells if NUMBER.fullmatch(cell) and cell[-1] != ","]
            if separator not in (",", SPACES) and 2 * len(clean) >= count:
                return separator, width
            score = (len(clean) / len(cells) + 1e-9, count / len(rows))
            if score > best_score:
                best, best_score = (separator, width), score
    return best


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in filled) >= len(filled) > 0


def _named(header: list[str], width: int, file: str) -> list[str]:
    padded = [*header, *[""] * width][:width]
    if header and not padded[0] and "index" not in padded:
        padded[0] = "index"
    names = [name or f"column{index}" for index, name in enumerate(padded)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise InputError(f"{file} has {count} columns named {name!r}.")
    return names
