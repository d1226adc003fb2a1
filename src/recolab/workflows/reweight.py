"""`recolab reweight`: a tracked run whose weights make simulation look like data."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from recolab.data.dataset import Dataset, Sample
from recolab.data.dataset_files import open_sample_files
from recolab.data.prepare import prepare
from recolab.data.sample_files import SampleFile
from recolab.data.splits import mix
from recolab.data.table import Table
from recolab.io.column_names import matches
from recolab.io.location import expand
from recolab.io.writers import check_format
from recolab.metrics import closure
from recolab.metrics.roc import roc
from recolab.models import reweighting
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.report import Report, expendable
from recolab.runtime.settings import checked
from recolab.tracking.outbox import post
from recolab.tracking.provenance import describe_reweighting, environment
from recolab.tracking.upload import run_id
from recolab.workflows.predict import Counts, Reading, predict_files

PLOTTED_COLUMNS = 20


@dataclass(frozen=True)
class Reweighted:
    run_id: str
    counts: Counts
    report: Report


def reweight(
    simulation: Sample,
    data: Sample,
    columns: Sequence[str],
    output: Path,
    *,
    cap: float | None = None,
    keep: Sequence[str] | None = None,
    name: str = reweighting.COLUMN,
    decimal: str | None = None,
    event_id: Sequence[str] | None = None,
) -> Reweighted:
    """`columns` are names or patterns. Rows that fail the simulation's cuts get a weight too."""
    started, labels = time.time(), {"simulation": simulation, "data": data}
    check_format(output)
    samples = [sample.model_copy(update={"label": label}) for label, sample in labels.items()]
    given = {"samples": samples, "decimal": decimal, "event_id": event_id}
    dataset = checked(Dataset, given | {"signal": "data", "balance": True})
    files = [f for f in open_sample_files(dataset, columns) if f.sample.label == "simulation"]
    features = _matching(columns, files, name if keep is None or name in keep else None)
    table = prepare(dataset, features, [])
    found = reweighting.fit_reweighting(table, cap)
    report = _report(table, found, cap)

    reading = Reading(simulation.tree, decimal, friends=simulation.friends)
    own = {str(file.source): _by_entry(file, table, found.factors) for file in files}
    counts = predict_files(
        found.bundle, expand(simulation.path), output, reading, keep, name, given=own
    )
    record = describe_reweighting(table, report, cap, started)
    post(record, report, {"environment.json": environment()}, bundle=found.bundle)
    return Reweighted(run_id(record.key), counts, report)


def _matching(patterns: Sequence[str], files: list[SampleFile], new: str | None) -> list[str]:
    if not (patterns and files):
        raise InputError("Name some columns to match." if files else "The simulation has no rows.")
    source, found = files[0].source, list[str]()
    if new in source.schema:
        raise InputError(f"{source} has a column {new!r} already. Name the new one with --column.")
    for pattern in patterns:
        if not (names := [name for name in source.schema if matches(name, [pattern])]):
            raise unknown("column", pattern, source.schema, str(source))
        found += names
    return list(dict.fromkeys(found))


def _by_entry(file: SampleFile, table: Table, factors: np.ndarray) -> np.ndarray:
    """NaN for the file's rows that are not in the table."""
    keys, found = mix(np.arange(file.source.n_rows), file.salt), np.full(file.source.n_rows, np.nan)
    _, entries, rows = np.intersect1d(keys, table.row, assume_unique=True, return_indices=True)
    found[entries] = factors[rows]
    return found


def _report(table: Table, found: reweighting.Reweighting, cap: float | None) -> Report:
    after, factors = (
        reweighting.with_factors(table, found.factors),
        found.factors[table.target == 0],
    )
    curves = {
        "before": roc(table.target == 1, found.scores, table.weight),
        "after": reweighting.closure(after, np.arange(len(table.target))),
        "on_new_rows": reweighting.closure_on_new_rows(table, cap),
    }
    metrics = {f"effective_rows_{when}": curves[when].n_background for when in ("before", "after")}
    for when, curve in curves.items():
        metrics |= {f"auc_{when}": curve.auc, f"auc_{when}_error": curve.auc_error}
    metrics |= {"largest_reweight": float(factors.max()), "capped_rows": found.capped}
    report = Report(metrics, tables={"closure": (gaps := closure.gaps(table, after))})
    with expendable("the plots"):
        from recolab.plots import reweighting as plots

        worst = gaps.top_k(PLOTTED_COLUMNS, by="gap_before")["column"].to_list()
        names = [name for name in table.features if name in worst]
        report.figures["distributions"] = plots.distributions(table, after, names)
        report.figures["weights"] = plots.factors(factors)
    return report
