"""A bundle as an MLflow pyfunc. Stored models name this module, so it must keep its place."""

import warnings
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from recolab.models.card import load_card

if TYPE_CHECKING:
    from recolab.models.bundle import Bundle

BUNDLE_ARTIFACT = "model/data/bundle"


def bundle_in(folder: Path) -> Path:
    """The bundle in a downloaded MLflow model or run, or else the folder itself."""
    inner = (folder / BUNDLE_ARTIFACT, folder / BUNDLE_ARTIFACT.removeprefix("model/"))
    return next((path for path in inner if path.is_dir()), folder)


def save_pyfunc(bundle: Path, folder: Path, run_id: str) -> None:
    import mlflow.pyfunc
    import numpy as np
    from mlflow.models import Model, ModelSignature
    from mlflow.types.schema import AnyType, Array, ColSpec, DataType, Schema, TensorSpec

    card = load_card(bundle)
    # Doubles: over REST, 3.7 in an integer column would silently become 3.
    types = {"number": DataType.double, "text": DataType.string}
    types["long"] = DataType.long  # a double would round these
    # The bundle checks lists itself: MLflow refuses whole numbers in them, and uneven nested ones.
    # Event numbers come as integers or as doubles.
    kinds = card.sources | dict.fromkeys(card.fold_sources, "any")
    inputs = Schema([ColSpec(types.get(kind, AnyType()), name) for name, kind in kinds.items()])
    shape = (-1, len(card.output_names)) if len(card.output_names) > 1 else (-1,)
    outputs = Schema([TensorSpec(np.dtype(float), shape)])
    if card.dataset.per_object:
        outputs = Schema([ColSpec(Array(DataType.double), name) for name in card.output_names])
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    mlflow.pyfunc.save_model(
        str(folder),
        loader_module=__name__,
        data_path=str(bundle),
        mlflow_model=Model(run_id=run_id, artifact_path="model"),
        signature=ModelSignature(inputs, outputs),
        pip_requirements=[f"recolab=={metadata.version('recolab')}"],
    )


def _load_pyfunc(path: str) -> Bundle:
    from recolab.models.storage import load_bundle

    return load_bundle(Path(path))
