"""`recolab cut`: a cut chosen on some unseen rows, and judged on others."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from recolab.config.schema import Yields
from recolab.data.splits import uniform
from recolab.data.table import check_weights
from recolab.metrics.predictions import KEYS, Predictions
from recolab.metrics.significance import FIGURES, MIN_BACKGROUND_ROWS, Scan
from recolab.runtime.errors import InputError
from recolab.runtime.progress import note
from recolab.tracking.runs import Run

Aim = Callable[[Scan], int]
"""Picks one of a scan's cuts."""


@dataclass(frozen=True)
class Cut:
    """Rows pass at or above `value`. `figures` are from the `reporting` rows, with their errors."""

    value: float
    figures: dict[str, float]
    choosing: Predictions
    reporting: Predictions


def unseen_rows(run: Run) -> tuple[Predictions, Predictions]:
    """Deployed folds leave every row unseen. The test rows still choose nothing."""
    test = _of_two_classes(run.judged("test"))
    if not run.card.context.folds:
        return run.judged("val"), test
    first, second = halves(run.judged("out_of_fold"))
    joined = pl.concat(one.frame[[*KEYS, "prediction"]] for one in (second, test))
    return first, replace(test, frame=joined)


def halves(judged: Predictions) -> tuple[Predictions, Predictions]:
    is_first = uniform(_of_two_classes(judged).frame["event"].to_numpy(), "cut") < 0.5
    first, second = (replace(judged, frame=judged.frame.filter(m)) for m in (is_first, ~is_first))
    return first, second


def choose_cut(choosing: Predictions, reporting: Predictions, yields: Yields, aim: Aim) -> Cut:
    for judged in choosing, reporting:
        check_weights(judged.target, judged.weight, judged.classes, "one half of the rows")
    scan = Scan.of(choosing, yields)
    if not scan.is_solid.any():
        raise InputError(
            f"A cut must rest on {MIN_BACKGROUND_ROWS} background rows, and those to choose on are "
            f"worth {scan.background.rows[-1]:.1f} in all."
        )
    value, other = scan.cut_at(aim(scan)), Scan.of(reporting, yields)
    figures = {}
    for name in ("efficiency", "background", *FIGURES):
        figures[name], figures[f"{name}_error"] = other.measured(name, value)
    return Cut(value, figures, choosing, reporting)


def highest(figure: str) -> Aim:
    def aim(scan: Scan) -> int:
        best = scan.best(figure) or 0
        if scan.values(figure).argmax() != best or not scan.is_solid[best]:
            note(
                f"The cut is as tight as {MIN_BACKGROUND_ROWS} background rows allow. "
                "More of them may give a better one."
            )
        return best

    return aim


def with_efficiency(wanted: float) -> Aim:
    def aim(scan: Scan) -> int:
        position = int(np.argmax(scan.signal.share >= wanted - 1e-12))
        if not scan.is_solid[position]:
            note(f"Under {MIN_BACKGROUND_ROWS} background rows pass, so their share is uncertain.")
        return position

    return aim


def with_purity(wanted: float) -> Aim:
    """The loosest cut that reaches it."""

    def aim(scan: Scan) -> int:
        if (purity := scan.cautious("purity")).max() < wanted:
            raise InputError(
                f"A purity of {wanted:g} is out of reach for cuts that rest on "
                f"{MIN_BACKGROUND_ROWS} background rows or more. The highest is {purity.max():.4g}."
            )
        return int(np.flatnonzero(purity >= wanted)[-1])

    return aim


def _of_two_classes(judged: Predictions) -> Predictions:
    if len(judged.classes) != 2:
        raise InputError("A cut needs a classifier of signal against background.")
    return judged
