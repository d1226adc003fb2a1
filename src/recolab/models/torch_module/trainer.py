"""Building a user's module, and turning the trained one into ONNX."""

import io
import warnings
from functools import partial

import torch

from recolab.codegen.graph import OPSETS
from recolab.config.user_code import with_arguments
from recolab.models.lightning.training import train_on_matrix
from recolab.models.predictor import Fitted
from recolab.models.scaling import Scaling
from recolab.models.torch_module.predictor import OnnxNetwork
from recolab.models.torch_module.settings import TorchModule
from recolab.runtime.errors import InputError
from recolab.tasks.problem import Problem, Reporter

TRIED_ROWS = 5


class Shaped(torch.nn.Module):
    """One output may come as (rows,)."""

    def __init__(self, module: torch.nn.Module, n_outputs: int) -> None:
        super().__init__()
        self.module, self.n_outputs = module, n_outputs

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.module(inputs).reshape(-1, self.n_outputs)


def train(settings: TorchModule, problem: Problem, seed: int, report: Reporter) -> Fitted:
    return train_on_matrix(partial(_built, settings), _converted, settings, problem, seed, report)


def _built(settings: TorchModule, n_inputs: int, n_outputs: int) -> torch.nn.Module:
    """It is tried and exported once now, so that a fault costs no training."""
    make, name = with_arguments(settings.module, "model.module"), settings.module["_target_"]
    try:
        module = make(n_inputs=n_inputs, n_outputs=n_outputs).eval()
        shape = tuple(module(torch.zeros(TRIED_ROWS, n_inputs)).shape)
        if shape != (TRIED_ROWS, n_outputs) and (n_outputs > 1 or shape != (TRIED_ROWS,)):
            raise ValueError(f"it gives the shape {shape}, not ({TRIED_ROWS}, {n_outputs})")
        network = module if len(shape) == 2 else Shaped(module, n_outputs)
        _exported(network, n_inputs)
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        raise InputError(
            f"model.module {name} does not work. {type(error).__name__}: {reason}"
        ) from error
    return network.train()


def _converted(network: torch.nn.Module, scaling: Scaling) -> OnnxNetwork:
    return OnnxNetwork(scaling, _exported(network, scaling.width))


def _exported(network: torch.nn.Module, n_inputs: int) -> bytes:
    with io.BytesIO() as buffer, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            (torch.zeros(TRIED_ROWS, n_inputs),),
            buffer,
            input_names=["inputs"],
            output_names=["raw"],
            dynamic_axes={"inputs": {0: "rows"}, "raw": {0: "rows"}},
            opset_version=OPSETS[""],
            dynamo=False,  # that exporter takes seconds for each trial
        )
        return buffer.getvalue()
