"""The simulated detector's flaws. `docs/gluex_reference.md` has the sources."""

from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from recolab.detectors.gluex.geometry import GRID
from recolab.runtime.settings import Settings

Spread = Annotated[float, Field(ge=0, le=10)]
Share = Annotated[float, Field(ge=0, le=0.5)]


class Blocks(NamedTuple):
    """By row and column. A dead block has no gain."""

    gain: np.ndarray
    time_offset: np.ndarray


class Imperfections(Settings):
    """Standard deviations in cm and ns, or relative for the gain.

    The blocks' gains, offsets and deaths are the same in every event, and follow from `seed`.
    """

    track_time: Spread = 0.2
    track_position: Spread = 0.5
    start_time: Spread = 0.1
    vertex: Spread = 0.3
    block_gain: Share = 0.02
    block_time: Spread = 0.25
    dead_blocks: Share = 0.01
    accidental_hits: Annotated[float, Field(ge=0, le=500)] = 2.0
    seed: Annotated[int, Field(ge=0)] = 0

    @cached_property
    def blocks(self) -> Blocks:
        random = np.random.default_rng(self.seed)
        gain, time = random.normal(size=(2, GRID, GRID))
        is_alive = random.random((GRID, GRID)) >= self.dead_blocks
        return Blocks(np.exp(self.block_gain * gain) * is_alive, self.block_time * time)
