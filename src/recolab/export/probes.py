"""Inputs that try a model where an export is most likely to differ, and the comparison."""

import numpy as np
import polars as pl

from recolab.base.errors import RecolabError
from recolab.data.matrix import Origin, input_matrix
from recolab.models.bundle import Bundle
from recolab.models.forest import Forest

TOLERANCE = 1e-4


def probe_inputs(bundle: Bundle, count: int) -> np.ndarray:
    """On split thresholds and one float to either side, or over the inputs' range; some missing.

    They are doubles where the model needs those.
    """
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
        bent, knee = form.scaling.centre + spread * inputs, form.scaling.knee
        inputs = np.where(knee > 0, knee * np.sinh(bent.clip(-80, 80)), bent).astype(np.float32)
    inputs[(random.random(shape) < 0.2) & ~bundle.required] = np.nan
    inputs[-1, -1], inputs[-2, 0] = np.nan, np.inf
    if not bundle.card.needs_doubles:
        return inputs
    origins = (bundle.card.origins.get(name, Origin()) for name in bundle.features)
    return np.column_stack([o.restored(x) for o, x in zip(origins, inputs.T, strict=True)])


def expected(bundle: Bundle, inputs: np.ndarray) -> np.ndarray:
    matrix = input_matrix(pl.from_numpy(inputs, bundle.features, orient="row"), bundle.card.origins)
    return bundle.predict_matrix(matrix).reshape(len(inputs), -1)


def allowed_difference(bundle: Bundle, wanted: np.ndarray) -> np.ndarray:
    """For each value. A large offset or a few large values must not hide a fault."""
    output, sizes = bundle.card.output, np.abs(np.nan_to_num(wanted))
    if output.exponential:
        return TOLERANCE * sizes
    if output.link == "identity" and output.needs_doubles and not output.baseline:
        return TOLERANCE * output.scale + 1e-15 * sizes
    return np.full(wanted.shape, TOLERANCE * sizes.max())


def check_agreement(bundle: Bundle, inputs: np.ndarray, found: np.ndarray, runner: str) -> str:
    wanted = expected(bundle, inputs)
    found = found.reshape(wanted.shape)
    differences = np.where(np.isfinite(wanted), np.abs(found - wanted), 0)
    is_close = differences <= allowed_difference(bundle, wanted)
    if is_relative := bundle.card.output.exponential:
        differences /= np.where(wanted > 0, wanted, 1)
    difference = differences.max()
    if (np.isnan(found) != np.isnan(wanted)).any() or not is_close.all():
        raise RecolabError(
            f"{runner} differs from Python by {difference:.3g}; nothing was written."
        )
    size = f"{difference:.1e}{' of the value' * is_relative}"
    return f"{runner} agrees with Python to {size} on {len(inputs)} test rows"
