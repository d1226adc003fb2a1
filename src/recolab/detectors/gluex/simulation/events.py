"""New events: reactions in Python, transport in Geant4, and the detector's response in Python."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from recolab.detectors.gluex.resolutions import Resolutions
from recolab.detectors.gluex.simulation.imperfections import Imperfections
from recolab.detectors.gluex.simulation.reactions import REACTIONS, generate
from recolab.detectors.gluex.simulation.response import SCHEMA, measure
from recolab.detectors.gluex.simulation.transport import build, transport

EVENTS_PER_CHUNK = 250


def simulate(
    reaction: str,
    numbers: range,
    seed: int,
    resolutions: Resolutions,
    flaws: Imperfections,
    geant4_config: str,
) -> Iterator[pl.DataFrame]:
    """Each event has random numbers of its own, so it is the same in whatever shard it falls."""
    program = build(geant4_config)
    stream = list(REACTIONS).index(reaction)
    randoms = [np.random.default_rng([seed, stream, number]) for number in numbers]
    primaries = [generate(REACTIONS[reaction], random) for random in randoms]
    light = transport(program, primaries, [int(random.integers(1, 2**31)) for random in randoms])
    events = (
        {"event_id": number} | measure(truth, lit, resolutions, flaws, random)
        for number, truth, lit, random in zip(numbers, primaries, light, randoms, strict=True)
    )
    while chunk := list(islice(events, EVENTS_PER_CHUNK)):
        yield pl.from_dicts(chunk, SCHEMA)
