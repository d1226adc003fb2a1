"""Inputs that try a model where an export is most likely to differ, and the comparison."""

import numpy as np
import polars as pl

from recolab.data.matrix import Origin, input_matrix
from recolab.models.bundle import Bundle
from recolab.runtime.errors import RecolabError
from recolab.tasks.output import Output

TOLERANCE = 1e-4


def probe_inputs(bundle: Bundle, count: int) -> np.ndarray:
    """Those that the predictors propose, with some missing.

    They are doubles where the model needs those.
    """
    random, shape = np.random.default_rng(0), (count, len(bundle.features))
    inputs = np.empty(shape, np.float32)
    for number, head in enumerate(bundle.heads):
        rows = slice(number, None, len(bundle.heads))
        inputs[rows] = head.predictor.probes(random, shape)[rows]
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
    shares = np.split(np.abs(np.nan_to_num(wanted)), len(bundle.heads), axis=1)
    return np.hstack(list(map(_tolerance, bundle.card.outputs, shares)))


def _tolerance(output: Output, sizes: np.ndarray) -> np.ndarray:
    if output.exponential:
        return TOLERANCE * sizes
    if output.link == "identity" and output.needs_doubles and not output.baseline:
        return TOLERANCE * output.scale + 1e-15 * sizes
    return np.full(sizes.shape, TOLERANCE * sizes.max())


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
