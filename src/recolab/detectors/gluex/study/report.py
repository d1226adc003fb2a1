"""The paper's checks of a trained classifier, beyond those that every classification gets."""

from pathlib import Path

import numpy as np
import polars as pl

from recolab.data.dataset import Detector
from recolab.data.dataset_files import open_sample_files
from recolab.data.extraction import hit_chunks
from recolab.data.production import feature_table
from recolab.detectors.gluex.study.display import shower_display
from recolab.detectors.gluex.study.labels import label_agreement, omega_peak, two_samples
from recolab.detectors.gluex.study.pi0 import pi0_study
from recolab.io.opening import open_source
from recolab.models.bundle import Bundle
from recolab.runtime.progress import note
from recolab.runtime.report import Report

FIT_RESULTS = ["event_id", "fit_confidence", "three_pion_mass"]


def study(
    detector: Detector,
    bundle: Bundle,
    tables: dict[str, pl.DataFrame],
    inclusive_path: Path | str,
    comparison_path: Path | str,
) -> Report:
    """Each part runs if the files have the columns that it needs."""
    report = label_agreement(pl.concat(tables.values()))
    sources = [file.source for file in open_sample_files(detector, [])]
    fits = [s.read(FIT_RESULTS).unique() for s in sources if set(FIT_RESULTS) <= set(s.schema)]
    if fits:
        report |= omega_peak(pl.concat(fit.drop("event_id") for fit in fits))
    if bundle.working_point is None:
        return report

    inclusive, comparison = (feature_table(detector, p) for p in (inclusive_path, comparison_path))
    for path, table in (inclusive_path, inclusive), (comparison_path, comparison):
        if absent := sorted({"is_matched", *bundle.card.sources} - set(table.columns)):
            note(f"No π⁰ study and no comparison of samples: {path} lacks {absent[0]!r}.")
            return report

    inclusive = with_quality(inclusive, bundle)
    report |= pi0_study(inclusive).under("pi0")
    held_out = pl.concat([tables["val"], tables["test"]]).with_columns(quality="prediction")
    report |= two_samples(held_out, with_quality(comparison, bundle), bundle.working_point)
    source = open_source(inclusive_path, detector.tree)
    if detector.hit_columns(source.schema.names()):
        events = next(hit_chunks(detector, source, 0, min(source.n_rows, 200)))
        report |= shower_display(events, inclusive)
    return report


def with_quality(showers: pl.DataFrame, bundle: Bundle) -> pl.DataFrame:
    """The model's score, and 0 for a shower that is matched to a track or cannot be scored."""
    quality, unmatched = np.zeros(len(showers)), ~showers["is_matched"].to_numpy()
    quality[unmatched] = bundle.predict(showers.filter(unmatched))
    return showers.with_columns(quality=np.nan_to_num(quality))
