"""A user's function `f(target, prediction, weight)` as a metric."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from recolab.config.user_code import with_arguments
from recolab.data.sample_files import target_keys
from recolab.metrics.bootstrap import Scorer, resampled_error
from recolab.metrics.metric import Metric
from recolab.metrics.predictions import Predictions
from recolab.runtime.errors import InputError


def user_metric(name: str, settings: Mapping[str, Any]) -> Metric:
    own = {key: value for key, value in settings.items() if key not in ("better", "unit")}
    function = with_arguments(own, f"metrics.{name}")

    def quick(judged: Predictions) -> Scorer:
        target, prediction = (
            judged.columns(names) if len(names) > 1 else judged.frame[names[0]].to_numpy()
            for names in (
                [*target_keys(judged.dataset).values()] or ["target"],
                judged.question.value_names,
            )
        )

        def score(draws: np.ndarray) -> float:
            # Rows are repeated and not reweighted, since the function may ignore weights.
            rows = np.repeat(np.arange(len(draws)), draws.astype(int))
            try:
                return float(function(target[rows], prediction[rows], judged.weight[rows]))
            except Exception as error:
                if (draws != 1).any():  # a resample may lack a class
                    return math.nan
                raise InputError(
                    f"metrics.{name} failed: {type(error).__name__}: {error}"
                ) from error

        return score

    def measure(judged: Predictions) -> tuple[float, float]:
        score, events = quick(judged), judged.frame["event"].to_numpy()
        return score(np.ones(len(events))), resampled_error(score, events)

    return Metric(name, settings["better"], measure, str(settings.get("unit", "")), True, quick)
