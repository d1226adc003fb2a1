"""The Python interface. Functions import what they need, so `import recolab` is instant."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from recolab.data.dataset import Detector
    from recolab.models.bundle import Bundle
    from recolab.tracking.runs import Run


def train(*overrides: str, data: Any = None, config_dirs: Sequence[Path | str] = ()) -> Run:
    """Train one model, or run one search, as `recolab train` does, and return the logged run.

    `data` is a pandas or polars frame to use in place of `dataset.path`.
    """
    from recolab.config.composer import Composer
    from recolab.io.frames import frame_file
    from recolab.search.launch import launch
    from recolab.workflows import grid

    path = [] if data is None else [f"dataset.path={frame_file(data)}"]
    (run_id,) = grid.train(launch(Composer(config_dirs), [*overrides, *path]))

    from recolab.tracking.runs import find_run

    return find_run(run_id)


def load(model: Path | str) -> Bundle:
    """The model of a run id, of NAME@ALIAS, or in a bundle folder."""
    folder = Path(model)
    if folder.is_dir():
        from recolab.models.storage import load_bundle
        from recolab.tracking.pyfunc import bundle_in

        return load_bundle(bundle_in(folder))
    from recolab.tracking.runs import find_run

    return find_run(str(model)).bundle


def extract_features(
    detector: str,
    frame: pl.DataFrame,
    geometry: Path | str | None = None,
    *,
    config_dirs: Sequence[Path | str] = (),
    **settings: Any,
) -> pl.DataFrame:
    """A detector's features for a frame of hits. `settings` are keys of its dataset."""
    from recolab.io.frames import as_polars
    from recolab.runtime.errors import InputError
    from recolab.runtime.settings import checked

    base = (_composed if config_dirs else _built_in)(detector, *config_dirs)
    changes = settings | ({} if geometry is None else {"geometry": str(geometry)})
    extractor, hits = checked(type(base), base.model_dump() | changes), as_polars(frame)
    if not (columns := extractor.hit_columns(hits.columns)):
        raise InputError(f"The frame holds no {detector} hits.")
    if absent := [name for name in columns if name not in hits]:
        raise InputError(f"The frame has no column {absent[0]!r}.")
    return extractor.extract(hits[columns])


def _composed(name: str, *config_dirs: Path | str) -> Detector:
    from recolab.config.composer import Composer

    return Composer(config_dirs).detector(name)


_built_in = cache(_composed)  # composing takes far longer than extracting a few events
