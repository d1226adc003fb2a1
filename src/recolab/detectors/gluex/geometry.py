"""The detector, the beam and the constants of nature, in cm, ns and GeV."""

import numpy as np

GRID = 59
CENTRE = 29
PITCH = 4.0157
BLOCK_LENGTH = 45.0
FACE_Z = 624.9
TARGET_Z = 65.0
TARGET_LENGTH = 30.0

BORE_RADIUS = 65.0  # inside the barrel calorimeter
BARREL_END_Z = 406.0
FIELD_END_Z = 370.0
FIELD_TESLA = 1.7

LIGHT_SPEED = 29.9792458
LIGHT_SPEED_IN_GLASS = 15.0

PHOTON, PI0, PI_PLUS, PI_MINUS, PROTON = 22, 111, 211, -211, 2212
MASS = {PHOTON: 0.0, PI0: 0.134977, PI_PLUS: 0.139570, PI_MINUS: 0.139570, PROTON: 0.938272}
OMEGA_MASS = 0.78266
OMEGA_WIDTH = 0.00868
BEAM_WINDOW = (7.5, 9.0)


def is_block(row: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Whether a place in the grid lies between the beam hole and the rim.

    >>> int(is_block(*np.indices((GRID, GRID))).sum())
    2800
    """
    squared = (row - CENTRE) ** 2 + (column - CENTRE) ** 2
    return (squared > 2) & (squared < 900)


def block_centre(index: np.ndarray) -> np.ndarray:
    """x for a column, y for a row."""
    return (index - CENTRE) * PITCH
