"""Choosing a model's inputs, and finding the columns of the files that they come from."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from recolab.data.context import Context
from recolab.data.dataset import Detector, as_list
from recolab.data.formulas.scope import Scope
from recolab.data.inputs import SetColumns, list_names, summary_names
from recolab.data.sample_files import SampleFile
from recolab.io.column_names import matches, role_by_name
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.progress import note

MAX_INPUTS = 5_000


def choose_inputs(
    files: list[SampleFile],
    columns: list[str],
    exclude: list[str],
    keep: list[str],
    sets: SetColumns,
    context: Context,
) -> list[str]:
    """The named columns or, with none named, every numeric one that is no leak."""
    dataset = files[0].dataset
    for target in set(dataset.targets) & set(columns):
        raise InputError(f"The target {target!r} is also among features.columns.")
    learnt = set(files[0].scope.sources(n for n in dataset.targets if n in files[0].scope))
    for text in context.formulas:
        if learnt and learnt <= set(files[0].scope.sources([text])):
            raise InputError(f"{text!r} uses the target, which a prediction must do without.")
    for name, count in Counter(columns).items():
        if count > 1:
            raise InputError(f"features.columns lists {name!r} twice.")
    for name, count in Counter(lists := list_names(sets)).items():
        if count > 1:
            raise InputError(f"features.sets lists {name!r} twice. Derive it under another name.")
    in_sets = [*lists, *files[0].scope.sources(lists)]
    hidden = _hidden(files[0].scope, context)
    candidates = columns or _safe_columns(files, keep, in_sets, context.fold_of, hidden)
    known = {*candidates, *dataset.derived, *(n for file in files for n in file.source.schema)}
    for key, patterns in ("exclude", exclude), ("keep", keep):
        for pattern in patterns:
            if not any(matches(name, [pattern]) for name in known):
                raise unknown("column", pattern, known, f"the data, for features.{key}")
    chosen = [name for name in candidates if not matches(name, exclude)]
    for name in [name for name in chosen if name in hidden]:
        note(f"{name} is no input, although it is named: the background must be flat in it.")
        chosen.remove(name)
    if not (chosen or sets):
        raise InputError(
            "No column is left as an input. Name some in features.columns, or lists of hits in "
            "features.sets."
        )
    for name in set(chosen) & set(summaries := summary_names(sets)):
        raise InputError(f"The input {name!r} follows from features.sets already. Leave it out.")
    if (count := len(chosen) + len(summaries)) > MAX_INPUTS:
        raise InputError(f"{count:,} inputs are more than the limit of {MAX_INPUTS:,}.")
    blank = files[0].scope.blank
    if dataset.per_object and not any(blank.result(n).of_objects for n in [*chosen, *lists]):
        raise InputError("No input differs between the objects of dataset.per_object. Add one.")
    return chosen


def _hidden(scope: Scope, context: Context) -> list[str]:
    """Given the mass, in any unit, a model carves the peak more sharply than can be undone."""
    names = context.flat_in if context.flat_for == "background" else []
    single = [sources for name in names if len(sources := scope.sources([name])) == 1]
    alike = [name for name in scope.derived if single and scope.sources([name]) in single]
    return [*names, *(name for (name,) in single), *alike]


def input_sources(file: SampleFile, inputs: list[str], context: Context) -> dict[str, str]:
    """The file's columns that a model needs, each as number, flag, long, list, lists or text."""

    def kind(name: str) -> str:
        dtype = file.scope.schema[name]
        if dtype in (pl.Int64, pl.UInt64) and _exceeds_doubles(
            file.source.read([name], 1000)[name]
        ):
            return "long"
        if dtype.is_nested():
            return "lists" if getattr(dtype, "inner", pl.Null).is_nested() else "list"
        return "number" if dtype.is_numeric() else "flag" if dtype == pl.Boolean else "text"

    return {name: kind(name) for name in file.scope.sources([*inputs, *context.formulas])}


def _exceeds_doubles(column: pl.Series) -> bool:
    return 2 * (column.cast(pl.Float64).abs() > 2**53).sum() > column.count()


def _safe_columns(
    files: list[SampleFile],
    keep: list[str],
    in_sets: list[str],
    fold_of: str | None,
    hidden: list[str],
) -> list[str]:
    chosen: dict[str, None] = {}
    left_out: dict[str, str] = {}
    unsuited = dict.fromkeys(_in_differing_cuts(files), "in a sample's cut")
    unsuited |= dict.fromkeys(files[0].scope.sources(as_list(fold_of)), "in cv.fold_of")
    unsuited |= dict.fromkeys(hidden, "flat_in")
    for file in files:
        scope, roles = file.scope, _roles(file, keep, unsuited)
        for name in dict.fromkeys([*scope.schema, *scope.derived]):
            if file.source.of_friends.get(name) == name:
                continue
            dtype, origins = scope.blank.column(name).dtype, [name, *scope.sources([name])]
            role = next((roles[origin] for origin in origins if roles.get(origin)), None)
            if matches(name, keep) and not roles.get(name):
                role = None
            if dtype.is_nested() and name in in_sets:
                continue
            if role is None and not (dtype.is_numeric() or dtype == pl.Boolean):
                role = "a list" if dtype.is_nested() else "not a number"
            if role is None:
                chosen[name] = None
            else:
                left_out[name] = role
    for name in chosen:
        if left_out.get(name) in ("a list", "not a number"):
            raise InputError(f"The column {name!r} holds numbers in some of the files only.")
    if left_out and not isinstance(files[0].dataset, Detector):
        by_role = {role: [n for n in left_out if left_out[n] == role] for role in left_out.values()}
        note("Not inputs: " + "; ".join(f"{', '.join(n)} ({r})" for r, n in by_role.items()))
    return [name for name in chosen if name not in left_out]


def _in_differing_cuts(files: list[SampleFile]) -> list[str]:
    """The columns of a cut that differs between samples, which would tell the samples apart."""
    differing = [name for name in files[0].cuts if len({file.cuts[name] for file in files}) > 1]
    return [n for file in files for n in file.scope.sources(file.cuts[cut] for cut in differing)]


def _roles(file: SampleFile, keep: list[str], unsuited: dict[str, str]) -> dict[str, str | None]:
    """Why a column is no input. What a target or weight is made from shares its role."""
    dataset, scope = file.dataset, file.scope
    roles = {name: role_by_name(name) for name in [*scope.schema, *scope.derived]}
    friendly = file.source.of_friends
    roles |= {name: "truth" for name, full in friendly.items() if role_by_name(full) == "truth"}
    if isinstance(dataset, Detector):
        measured = set(dataset.measured)
        roles |= {name: None if name in measured else "not measured" for name in scope.schema}
    roles |= {name: roles.get(name) or role for name, role in unsuited.items()}
    roles |= dict.fromkeys(dataset.spectators, "spectator")
    roles |= dict.fromkeys(filter(None, [dataset.split_by]), "split_by")
    roles |= {name: None for name in roles if matches(name, keep)}
    given: dict[str, Sequence[str | None]] = {
        "id": file.event_id,
        "truth": [dataset.group],
    }
    given["weight"] = [file.weight, *{dataset.training_weight} & {*scope.schema}]
    given["target"] = dataset.targets if file.sample.label is None else []
    for role, texts in given.items():
        for text in texts:
            if text and (role != "truth" or text in scope):
                roles |= dict.fromkeys([text, *scope.sources([text])], role)
    twins = {name: roles.get(full) for name, full in friendly.items() if not matches(name, keep)}
    return roles | {name: role for name, role in twins.items() if role}
