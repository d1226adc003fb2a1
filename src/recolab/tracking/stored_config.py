"""A logged run's config, as it applies from here."""

from pathlib import Path
from typing import Any

import yaml

from recolab.io.friends import is_tree_name
from recolab.io.location import is_remote
from recolab.tracking.record import Tag
from recolab.tracking.runs import Run

FORMULAS = {"cuts", "derived", "weight", "training_weight", "samples"}


def stored_config(run: Run) -> dict[str, Any]:
    stored = run.read("config.yaml", lambda path: yaml.safe_load(path.read_text()))
    if "scale" not in stored["target"]:  # format 1, whose formulas the model's card has migrated
        stored["target"]["scale"] = "linear"
        stored["dataset"] |= run.bundle.card.dataset.model_dump(mode="json", include=FORMULAS)
    for files in (stored["dataset"], *stored["dataset"]["samples"]):
        _anchor(files, Path(run.tags[Tag.FOLDER]))
    return stored | {"run_name": run.name}


def _anchor(files: dict[str, Any], origin: Path) -> None:
    """A relative path that finds nothing here is taken from where the run was started."""

    def anchored(text: str) -> str:
        is_found = (
            is_remote(text)
            or Path(text).is_absolute()
            or Path(text).exists()
            or any(Path().glob(text))
        )
        return text if is_found else str(origin / Path(text).expanduser())

    for key in ("path", "test_path"):
        files[key] = list(map(anchored, files[key]))
    files["friends"] = [f if is_tree_name(f) else anchored(f) for f in files.get("friends", [])]
