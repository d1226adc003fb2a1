"""Signs, in the finished features, that a file has other units or another time origin."""

import numpy as np
import polars as pl

from recolab.runtime.errors import InputError

CHECKED = ("nPMTs", "AccumCharge", "pe_50p", "ht_10p", "ht_90p", "edep", "edep_r")
FEW_HITS = 10
TELLING_HITS = 100
PULSE_NS = (2.0, 50_000.0)
HIT_PE = (0.01, 50.0)
PE_PER_MEV = (5.0, 100_000.0)


def check_time_origin(features: pl.DataFrame, dropped: int, allowed_share: float) -> None:
    total = dropped + int(features["nPMTs"].cast(pl.Int64).sum())
    if dropped > max(FEW_HITS, allowed_share * total):
        raise InputError(
            f"{dropped / total:.1%} of the hits have time ≤ 0, so time is not counted from the "
            "start of the readout window. Set time_offset, in ns, which is added to every time."
        )


def check_units(table: pl.DataFrame, size: float) -> None:
    """Judge by the typical event, so that no odd one trips the check. `size` is in metres."""
    column = {name: table[name].to_numpy() for name in CHECKED if name in table}
    telling = column["nPMTs"] >= TELLING_HITS
    pulse = _typical((column["ht_90p"] - column["ht_10p"])[telling])
    if pulse and not PULSE_NS[0] <= pulse <= PULSE_NS[1]:
        raise _doubt(f"Most of an event's hits come within {pulse:.3g} ns", "time")
    charge = _typical(column["pe_50p"][telling])
    if charge and not HIT_PE[0] <= charge <= HIT_PE[1]:
        raise _doubt(
            f"The typical hit has a charge of {charge:.3g} photoelectrons", "charge_per_pe"
        )
    if "edep_r" in column and (radius := _typical(column["edep_r"])) > 2 * size:
        raise _doubt(f"edep_r is typically {radius:.4g} m, outside the PMTs", "length")
    if "edep" in column:
        telling &= column["edep"] > 0
        light = _typical(column["AccumCharge"][telling] / column["edep"][telling])
        if light and not PE_PER_MEV[0] <= light <= PE_PER_MEV[1]:
            raise _doubt(f"Events have {light:.3g} p.e. per MeV of edep", "energy")


def _typical(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else 0.0


def _doubt(finding: str, unit: str) -> InputError:
    return InputError(f"{finding}. Set units.{unit} or, if that is right, check_units=false.")
