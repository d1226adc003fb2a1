"""The paper's studies, made on every run. Each is left out if the files lack its columns."""

from typing import Any

import polars as pl

from recolab.data.dataset_files import open_files
from recolab.data.extraction import hit_chunks
from recolab.data.production import table_source
from recolab.detectors.juno.study.display import event_display
from recolab.detectors.juno.study.response import response_report
from recolab.detectors.juno.study.scores import floor_report, shell_report
from recolab.runtime.report import Report

RESPONSE_ROWS = 100_000


def study(detector: Any, tables: dict[str, pl.DataFrame]) -> Report:
    report = _detector_report(detector)
    if detector.target == "edep" and detector.is_energy_in_mev and "train" in tables:
        train, test = tables["train"], tables["test"]
        report |= floor_report(train, test) | shell_report(train, test, detector.fiducial_radius)
    return report


def _detector_report(detector: Any) -> Report:
    """What the detector saw, from the head of the first training file, before cuts."""
    given = [*detector.path, *(path for sample in detector.samples for path in sample.path)]
    source = open_files(detector)[0][1]
    report = response_report(table_source(detector, source).read(stop=RESPONSE_ROWS))
    if not given:
        hits = next(detector.simulate(0, 1, 2 * detector.simulation_seed))
    elif detector.hit_columns(source.schema.names()):
        hits = next(hit_chunks(detector, source))
    else:
        return report
    return report | Report(figures={"event_display": event_display(detector, hits)})
