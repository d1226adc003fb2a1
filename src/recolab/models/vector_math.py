"""exp and log to float32 precision, in forms that the compiler vectorises, unlike libm's."""

import numpy as np
from numba import njit

f32 = np.float32


@njit(inline="always", fastmath={"contract", "nnan", "nsz"})
def exp(x: np.float32) -> np.float32:
    x = min(max(x, f32(-80)), f32(80))
    n = np.floor(x * f32(1.4426950408889634) + f32(0.5))
    r = x - n * f32(0.693359375) + n * f32(2.1219444005469058e-4)  # ln 2 in two parts
    tail = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(0.5) + r * (f32(1 / 6) + r * tail)))
    return series * np.int32((np.int32(n) + np.int32(127)) << np.int32(23)).view(f32)


@njit(inline="always")
def log(x: np.float32) -> np.float32:
    """For a finite x from 1 up."""
    exponent = np.int32((f32(x).view(np.int32) - np.int32(0x3F3504F3)) >> np.int32(23))
    near_one = np.int32(f32(x).view(np.int32) - (exponent << np.int32(23))).view(f32)
    t = (near_one - f32(1)) / (near_one + f32(1))
    series = f32(2) + t * t * (f32(2 / 3) + t * t * (f32(2 / 5) + t * t * f32(2 / 7)))
    return f32(exponent) * f32(0.6931471805599453) + t * series
