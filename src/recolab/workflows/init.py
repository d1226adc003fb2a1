"""`recolab init`: a commented config folder for a user's file."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from recolab.config.composer import Composer
from recolab.data.formulas.lists import elements
from recolab.data.labels import USUAL_PAIRS, spelled
from recolab.io.column_names import event_id_columns, role_by_name
from recolab.io.location import Location, locate
from recolab.io.opening import open_source, open_sources
from recolab.io.source import SeveralTrees, Source
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.files import atomic
from recolab.runtime.progress import listed, note
from recolab.workflows.list_groups import holds_numbers, list_groups

LABEL_NAME = re.compile(r"label|target|class|y|is_?sig(nal)?|signal", re.IGNORECASE)
SIGNAL_TREE = re.compile(r".*sig.*|.*trees", re.IGNORECASE)
MAX_GUESSED_CLASSES = 10
MAX_COMPARED_TREES = 100
FEW_INPUTS = 2
UNSET = "???"

EXPERIMENT = """\
# @package _global_
defaults:
  - override /dataset: {name}
  - override /features: {name}
  - override /model: {model}  # such as bdt, mlp, deep_sets, linear, fisher, knn, random_forest

seed: 0
"""
OPTIONAL = """
# Rows must pass every cut. Formulas read as in ROOT.
# cuts:
#   central: abs(eta) < 2.4 && pt > 20
# derived:
#   leading_pt: jet_pt[0]
# balance: true  # give each class the same total weight in training
"""


def write_starter(
    given: str, folder: Path, target: str | None, tree: str | None, decimal: str | None
) -> tuple[str, str | None]:
    """Return the experiment's name, and the key that the user must still set."""
    file, classes = locate(given), list[str]()
    try:
        (source,) = open_sources([file], tree, decimal=decimal)
    except SeveralTrees as several:
        tree, classes = _meant(file, several.trees, target)
        chosen = tree or ("one class for each" if classes else "none, so choose one")
        note(f"{file} holds several trees: {listed(several.trees)}. The config takes {chosen}.")
        (source,) = open_sources([file], tree or several.trees[0])
        if not (tree or classes):
            source.schema, source.tree = pl.Schema(), UNSET
    name = re.sub(r"[^a-z0-9]+", "_", file.name.split(".")[0].lower()).strip("_")
    taken = {
        option
        for group in ("dataset", "features", "experiment")
        for option in Composer().options(group)
    }
    name = (
        name
        if name[:1].isalpha() and name not in {*taken, "null", "true", "false", "yes", "no"}
        else f"my_{name}"
    )
    labels = [column for column in source.schema if LABEL_NAME.fullmatch(column) and column != "y"]
    target = target or (labels[0] if labels and not classes else None)
    if target is not None and target not in source.schema:
        source.refuse_unreadable([target])
        raise unknown("column", target, source.schema, str(source))
    address = str(file.absolute() if isinstance(file, Path) else file)
    lines = [f"path: {_text(address)}  # a file, a glob or a list"]
    lines += [f"decimal: {_text(decimal)}"] if decimal else []
    lines += _samples(file, classes) if classes else _target(source, target)
    groups = list_groups(source)
    objects = next((lists for lists in groups.values() if target in lists), [])
    if objects:
        lines.append(f"per_object: {_texts(objects)}  # a row for each element, as the target has")
    usable = {n for n, t in source.schema.items() if holds_numbers(t) and not role_by_name(n)}
    sets = {
        key: measured
        for key, lists in groups.items()
        if lists != objects and (measured := [name for name in lists if name in usable])
    }
    flat = [
        n
        for n, t in source.schema.items()
        if t.is_numeric() and n != target and not role_by_name(n)
    ]
    # With hardly any flat input, the lists are what there is to learn from.
    uses_sets = bool(sets) and not objects and len(flat) < FEW_INPUTS
    texts = {
        "dataset": "\n".join([*lines, *_weight_and_id(source), OPTIONAL]),
        "features": _features(source, target, objects) + _sets(sets, uses_sets),
        "experiment": EXPERIMENT.format(name=name, model="deep_sets" if uses_sets else "bdt"),
    }
    paths = {folder / group / f"{name}.yaml": text for group, text in texts.items()}
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists already. Remove it, or choose another --folder.")
    for path, text in paths.items():
        with atomic(path) as draft:
            draft.write_text(text)
    return (
        name,
        None if target or classes else "tree and target" if source.tree == UNSET else "target",
    )


def _meant(file: Location, trees: list[str], target: str | None) -> tuple[str | None, list[str]]:
    """One tree or a pattern, or else the trees that are classes. Neither, where that is unclear."""
    patterns = {re.sub(r"\d+(?=[^/]*/)", "*", tree) for tree in trees}
    if len(patterns) == 1:
        return patterns.pop(), []
    if len(patterns) > MAX_COMPARED_TREES:
        return None, []
    columns = {name: frozenset(open_source(file, name).schema) for name in patterns}
    if target:
        holders = [name for name in patterns if target in columns[name]]
        if len(holders) == 1:
            return holders[0], []
        if holders:
            raise InputError(
                f"{file} has {target!r} in {listed(sorted(holders))}. Choose with --tree."
            )
        raise unknown("column", target, frozenset().union(*columns.values()), str(file))
    shared = frozenset.intersection(*columns.values())
    is_alike = len(patterns) == len(trees) and 2 * len(shared) > min(map(len, columns.values()))
    return None, trees if is_alike else []


def _text(value: str) -> str:
    """As a YAML string that OmegaConf does not interpolate."""
    return json.dumps(value.replace("${", r"\${"), ensure_ascii=False)


def _texts(values: Iterable[str]) -> str:
    return f"[{', '.join(map(_text, values))}]"


def _samples(file: Location, trees: list[str]) -> list[str]:
    lines = [
        "task: classification",
        "samples:  # one class for each tree; remove those you do not need",
    ]
    for tree in trees:
        weights = [n for n in open_source(file, tree).schema if n.lower() == "weight"]
        weight = f", weight: {_text(weights[0])}" if weights else ""
        lines.append(f"  - {{tree: {_text(tree)}, label: {_text(tree)}{weight}}}")
    signal = next(filter(SIGNAL_TREE.fullmatch, trees), trees[0])
    return [*lines, f"{'# ' * (len(trees) > 2)}signal: {_text(signal)}"]


def _target(source: Source, target: str | None) -> list[str]:
    lines = [f"tree: {_text(source.tree)}"] if source.tree else []
    if target is None:
        return [
            *lines,
            "task: ???  # regression or classification",
            "target: ???  # the column to learn",
        ]
    column = source.read([target])[target]
    if column.dtype.is_nested():
        column = elements(column)
    if column.dtype.is_nested():
        raise InputError(f"The target {target!r} holds a list of lists in each row.")
    if column.dtype.is_numeric() and column.n_unique() > MAX_GUESSED_CLASSES:
        energy = "# quantity: energy  # with unit: MeV, this adds the fit of a, b, c and ã"
        return [*lines, "task: regression", f"target: {_text(target)}", energy]
    source.keep_padding([target])
    if not source.schema[target].is_nested():
        column = source.read([target])[target]
    labels = spelled(column).drop_nulls().unique().sort()
    classes = list({label.lower(): label for label in labels}.values())
    lines += ["task: classification", f"target: {_text(target)}"]
    if len(classes) == 2 and set(map(str.lower, classes)) not in map(set, USUAL_PAIRS):
        lines.append(
            f"signal: {_text(classes[1])}  # a guess; the other class is {_text(classes[0])}"
        )
    return lines


def _weight_and_id(source: Source) -> list[str]:
    weights = [name for name in source.schema if role_by_name(name) == "weight"]
    ids = ", ".join(map(_text, event_id_columns(source.schema)))
    return [
        f"# weight: {_text(weights[0] if weights else 'weight')}  # a column or an expression",
        f"{'# ' * (not ids)}event_id: [{ids or 'run, event'}]  # keeps an event in one split",
    ]


def _features(source: Source, target: str | None, objects: list[str]) -> str:
    lines = [
        "# With no column listed, every numeric one is used that is no leak. They are:",
        "columns:",
    ]
    for name, dtype in source.schema.items():
        role = "the target" if name == target else role_by_name(name)
        dtype = getattr(dtype, "inner", dtype) if name in objects else dtype
        if dtype.is_nested():
            role = role or "a list: put it in a set, or derive an element, a length or a sum"
        elif not (dtype.is_numeric() or dtype.to_python() is bool):
            role = role or "not a number"
        lines.append(f"  # - {_text(name)}" + (f"  # left out: {role}" if role else ""))
    lines += [f"  # - {_text(name)}  # left out: it cannot be read" for name in source.unreadable]
    return "\n".join([*lines, "exclude: []  # names or patterns, such as 'jet_*'", ""])


def _sets(sets: dict[str, list[str]], is_on: bool) -> str:
    if not sets:
        return ""
    lines = ["sets:", *(f"  {_text(key)}: {_texts(lists)}" for key, lists in sets.items())]
    heading = "\n# Lists of equal length. model=deep_sets learns from each of their elements.\n"
    return heading + "".join(f"{'' if is_on else '# '}{line}\n" for line in lines)
