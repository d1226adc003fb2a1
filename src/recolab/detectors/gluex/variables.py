"""The paper's eight shower variables, under the names that the experiment gives them."""

import numpy as np

from recolab.detectors.gluex.events import Hits
from recolab.detectors.gluex.showers import NearestTracks, Showers
from recolab.runtime.kernels import kernel

EIGHT = ("nHits", "e9e25Sh", "e1e9Sh", "sumUSh", "sumVSh", "asymUVSh", "speedSh", "dtTrSh")


def eight_variables(showers: Showers, hits: Hits, tracks: NearestTracks) -> dict[str, np.ndarray]:
    e1, e9, e25, along_u, along_v = _block_sums(showers, hits, tracks.u)
    with np.errstate(divide="ignore"):
        speed = np.linalg.norm(showers.path, axis=1) / showers.time
    values = (
        np.diff(showers.offsets),
        e9 / e25,
        e1 / e9,
        along_u,
        along_v,
        (along_u - along_v) / (along_u + along_v),
        speed,
        showers.time - tracks.time,
    )
    return dict(zip(EIGHT, values, strict=True))


@kernel()
def _block_sums(showers: Showers, hits: Hits, u: np.ndarray) -> np.ndarray:
    """E1, E9, E25 and the second moments along u and v, with each block at its full energy."""
    sums = np.empty((5, len(showers.event)))
    for s in range(len(showers.event)):
        top = showers.members[showers.offsets[s]]
        e9 = e25 = total = along_u = along_v = 0.0
        for hit in showers.members[showers.offsets[s] : showers.offsets[s + 1]]:
            energy = hits.energy[hit]
            ring = max(abs(hits.row[hit] - hits.row[top]), abs(hits.column[hit] - hits.column[top]))
            e9 += energy * (ring <= 1)
            e25 += energy * (ring <= 2)
            total += energy
            dx, dy = hits.x[hit] - showers.x[s], hits.y[hit] - showers.y[s]
            along_u += energy * (dx * u[s, 0] + dy * u[s, 1]) ** 2
            along_v += energy * (dx * u[s, 1] - dy * u[s, 0]) ** 2
        sums[0, s], sums[1, s], sums[2, s] = hits.energy[top], e9, e25
        sums[3, s], sums[4, s] = along_u / total, along_v / total
    return sums
