"""Values such as `edep_r < ${dataset.fiducial_radius}`, which a saved config must keep as they are.

Resolved, they would no longer follow an override of the key that they name.
"""

import re
from collections.abc import Iterator
from typing import Any

REFERENCE = re.compile(r"(?<!\\)\$\{dataset\.(\w+)\}")
References = dict[tuple[str, ...], str]


def find_references(dataset: dict[str, Any]) -> References:
    def is_plain(text: str) -> bool:
        named = [dataset.get(name, "${") for name in REFERENCE.findall(text)]
        return 0 < len(named) == text.count("${") and not any("${" in str(v) for v in named)

    def walk(node: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
        for key, value in node.items():
            if isinstance(value, dict):
                yield from walk(value, (*path, key))
            elif isinstance(value, str) and is_plain(value):
                yield (*path, key), value

    return dict(walk(dataset, ()))


def resolved(references: References, dataset: dict[str, Any]) -> References:
    return {
        path: REFERENCE.sub(lambda found: str(dataset[found[1]]), text)
        for path, text in references.items()
    }


def put_into(dataset: dict[str, Any], values: References) -> None:
    for (*parents, key), value in values.items():
        node = dataset
        for parent in parents:
            node = node[parent]
        node[key] = value
