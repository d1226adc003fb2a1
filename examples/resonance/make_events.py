"""Made-up events: a narrow two-photon peak at 125 GeV, over a falling background.

    python make_events.py SIGNAL_EVENTS [SEED]

The simulation is wrong: its photons are too well isolated and its showers too narrow. A control
channel, whose data holds real photons alone, shows by how much.
"""

import sys

import numpy as np
import uproot

MASS, RESOLUTION = 125.0, 1.5
BACKGROUND_EVENTS, SIMULATED_EVENTS, CONTROL_EVENTS = 150_000, 40_000, 40_000
random = np.random.default_rng(int(sys.argv[2]) if sys.argv[2:] else 0)


def photons(count: int, kind: str) -> dict[str, np.ndarray]:
    isolation, width = {"simulated": (1.0, 0.0), "real": (1.25, 0.3), "fake": (2.0, 1.2)}[kind]
    activity = random.gamma(3, isolation / 3, count)
    return {"isolation": activity, "width": random.normal(width + 0.3 * activity)}


def events(mass: np.ndarray, kind: str) -> dict[str, np.ndarray]:
    """The photons' energy follows the mass, so a plain classifier prefers masses near 125."""
    count = len(mass)
    share = random.beta(*((3, 3) if kind == "fake" else (5, 2)), count)
    energy = mass * random.normal(1, 0.1, count)
    return {"mass": mass, "energy": energy, "pt_share": share, **photons(count, kind)}


def peak(count: int) -> np.ndarray:
    return random.normal(MASS, RESOLUTION, count)


def falling(count: int) -> np.ndarray:
    """Exponential from 100 to 160."""
    return 100 - 30 * np.log1p(random.random(count) * np.expm1(-60 / 30))


def write(name: str, *parts: dict[str, np.ndarray]) -> None:
    order = random.permutation(sum(len(part["width"]) for part in parts))
    columns = {key: np.concatenate([part[key] for part in parts])[order] for key in parts[0]}
    columns["event"] = np.arange(len(order))
    with uproot.recreate(f"{name}.root") as file:
        file.mktree("events", {key: x.dtype for key, x in columns.items()}).extend(columns)


write("data", events(falling(BACKGROUND_EVENTS), "fake"), events(peak(int(sys.argv[1])), "real"))
write("signal", events(peak(SIMULATED_EVENTS), "simulated"))
write("control_simulation", photons(CONTROL_EVENTS, "simulated"))
write("control_data", photons(CONTROL_EVENTS, "real"))
