"""Tables with lists of hits: three made-up ones, and the blocks of GlueX's simulated showers."""

import numpy as np
import polars as pl
import pyarrow as pa


def lists(counts, **columns):
    offsets = np.r_[0, np.cumsum(counts)]
    return pl.DataFrame(
        {name: pl.Series(pa.LargeListArray.from_arrays(offsets, x)) for name, x in columns.items()}
    )


def jets(events, seed=0):
    """One prong or two, around an axis anywhere in η and φ, with steeply falling momenta."""
    random = np.random.default_rng(seed)
    label, counts = random.integers(2, size=events), 3 + random.negative_binomial(6, 0.2, events)
    jet = np.repeat(np.arange(events), counts)
    angle, apart = random.uniform(0, 2 * np.pi, events), random.uniform(0.08, 0.3, events) * label
    is_second = random.random(len(jet)) < random.uniform(0.15, 0.5, events)[jet]
    pt = np.exp(random.normal(size=len(jet)) * 1.3 + random.normal(1, 0.5, events)[jet])
    spread = random.uniform(0.1, 0.25, events)[jet] / (1 + pt) ** 0.35
    eta, phi = (
        random.uniform(-2.5, 2.5, events)[jet]
        + (apart * turn(angle))[jet] * is_second
        + spread * random.standard_t(4, len(jet))
        for turn in (np.cos, np.sin)
    )
    return lists(counts, pt=pt, eta=eta, phi=phi).with_columns(y=label)


def tracks(events, seed=0, mean=25):
    """In one class, one to three of the tracks come from a displaced vertex."""
    random = np.random.default_rng(seed)
    label, counts = random.integers(2, size=events), 3 + random.geometric(1 / mean, events)
    event = np.repeat(np.arange(events), counts)
    position = np.arange(len(event)) - (np.cumsum(counts) - counts)[event]
    is_displaced = position < (label * random.integers(1, 4, events))[event]
    pt = random.exponential(2 + 2 * is_displaced) + 0.5
    d0 = random.normal(size=len(event)) * (0.01 + 0.05 / pt)
    d0 += is_displaced * random.exponential(0.12, len(event))
    z0 = random.normal(0, 30, events)[event] + random.normal(size=len(event)) * 0.2
    return lists(counts, pt=pt, d0=d0, z0=z0).with_columns(y=label)


def cells(events, seed=0):
    """An energy, shared among cells whose gain falls with depth, and some noise that comes late."""
    random = np.random.default_rng(seed)
    energy = np.exp(random.uniform(0, 4, events))
    counts = 2 + random.poisson(8 * energy**0.7)
    event = np.repeat(np.arange(events), counts)
    is_noise = random.random(len(event)) < 0.1
    share = random.gamma(1.0, size=len(event)) * ~is_noise
    share /= np.bincount(event, share).clip(1e-9)[event]
    depth = random.gamma(3, random.uniform(0.5, 2, events)[event])
    charge = np.where(is_noise, random.exponential(0.3, len(event)), share * energy[event])
    charge *= np.exp(-depth / 10) * random.normal(1, 0.05, len(event))
    time = random.normal(size=len(event)) + is_noise * random.uniform(5, 50, len(event))
    return lists(counts, charge=charge, depth=depth, time=time).with_columns(y=energy)


def blocks():
    """Photons against split-offs, from each shower's blocks alone."""
    from recolab.detectors.gluex import clustering, events, showers
    from recolab.detectors.gluex.detector import SAMPLE, GlueX

    detector, frame = GlueX(), pl.read_parquet(SAMPLE / "omega.parquet")
    hits, vertex_z = events.read_hits(frame), events.read_numbers(frame, "vertex_z")
    found = showers.make_showers(
        clustering.find_clusters(hits), hits, vertex_z, detector.energy_correction
    )
    columns = {name: getattr(hits, name)[found.members] for name in ("x", "y", "energy", "time")}
    kind = detector.extract(frame)["truth_type"]
    table = lists(np.diff(found.offsets), **{f"block_{n}": x for n, x in columns.items()})
    return table.with_columns(y=(kind == showers.SIGNAL)).filter(kind != showers.CHARGED)
