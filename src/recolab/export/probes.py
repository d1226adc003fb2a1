"""Inputs that try a model where an export is most likely to differ, and the comparison."""

import numpy as np

from recolab.base.errors import RecolabError
from recolab.models.bundle import Bundle
from recolab.models.forest import Forest

TOLERANCE = 1e-4


def probe_inputs(bundle: Bundle, count: int) -> np.ndarray:
    """On split thresholds and one float to either side, or over the inputs' range; some missing."""
    random, form = np.random.default_rng(0), bundle.form
    shape = (count, len(bundle.features))
    inputs = random.normal(size=shape).astype(np.float32)
    if isinstance(form, Forest):
        inner = (form.left >= 0) & np.isfinite(form.threshold)
        for column in np.unique(form.feature[inner]):
            inputs[:, column] = random.choice(
                form.threshold[inner & (form.feature == column)], count
            )
        side = random.choice(np.array([-3e38, 0, 3e38], np.float32), shape)
        inputs = np.where(side == 0, inputs, np.nextafter(inputs, side))
    else:
        spread = 1 / np.where(form.scaling.factor > 0, form.scaling.factor, 1)
        inputs = (form.scaling.centre + spread * inputs).astype(np.float32)
    inputs[(random.random(shape) < 0.2) & ~bundle.required] = np.nan
    inputs[-1, -1], inputs[-2, 0] = np.nan, np.inf
    return inputs


def expected(bundle: Bundle, inputs: np.ndarray) -> np.ndarray:
    finite = np.where(np.isfinite(inputs), inputs, np.float32("nan"))
    return bundle.predict_matrix(finite).reshape(len(inputs), -1)


def allowed_difference(wanted: np.ndarray) -> float:
    return TOLERANCE * float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0))


def check_agreement(bundle: Bundle, inputs: np.ndarray, found: np.ndarray, runner: str) -> str:
    wanted = expected(bundle, inputs)
    found = found.reshape(wanted.shape)
    difference = np.abs(found - wanted)[np.isfinite(wanted)].max(initial=0)
    if (np.isnan(found) != np.isnan(wanted)).any() or not difference <= allowed_difference(wanted):
        raise RecolabError(
            f"{runner} differs from Python by {difference:.3g}; nothing was written."
        )
    return f"{runner} agrees with Python to {difference:.1e} on {len(inputs)} test rows"
