"""There is nothing to learn."""

from recolab.data.matrix import Origin
from recolab.models.column.predictor import Score
from recolab.models.column.settings import Column
from recolab.models.predictor import Fitted
from recolab.runtime.errors import InputError
from recolab.tasks.output import Output
from recolab.tasks.problem import Problem, Reporter


def train(settings: Column, problem: Problem, seed: int, report: Reporter) -> Fitted:
    if problem.n_outputs > 1 or problem.table.features != [settings.column]:
        raise InputError("model=column gives one score. With more classes, set dataset.signal.")
    origin = problem.table.origins.get(settings.column, Origin())
    return Fitted(Score(), Score(), output=Output(scale=1 / origin.factor, offset=origin.shift))
