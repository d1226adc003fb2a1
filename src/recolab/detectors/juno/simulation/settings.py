"""The simulation's physical parameters. `docs/juno.md` says which were tuned, and to what."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from recolab.runtime.settings import Settings

LIGHT_M_PER_NS = 0.299792458
MAX_EKIN_MEV = 100.0

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
Index = Annotated[float, Field(ge=1, le=3)]
Energy = Annotated[float, Field(ge=0, le=MAX_EKIN_MEV)]


class Simulation(Settings):
    """Lengths are in metres, times in ns and energies in MeV. Pairs are (Hamamatsu, NNVT)."""

    ekin_range: tuple[Energy, Energy] = (0.0, 10.0)
    energies: tuple[Energy, ...] = ()
    """Kinetic energies that events take in turn, in place of a flat spectrum."""
    radius_range: tuple[NonNegative, NonNegative] | None = None
    """A shell for the vertices, in place of the fiducial volume."""

    scintillator_radius: Positive = 17.7
    light_yield: float = Field(default=3440.0, gt=0, le=20_000)
    """Scintillation photons per unquenched MeV, times the PMTs' detection efficiency."""
    birks_cm_per_mev: NonNegative = 0.008
    cherenkov_yield: float = Field(default=0.14, ge=0, le=2)
    """The Cherenkov light of 1 cm of track at β = 1, in MeV of scintillation."""
    decay_times: tuple[Positive, ...] = (4.6, 15.1, 76.1, 397.0)
    decay_weights: tuple[Positive, ...] = (0.707, 0.205, 0.060, 0.028)

    scintillator_index: Index = 1.496
    water_index: Index = 1.354
    group_index_ratio: Index = 1.03
    absorption_length: float = Field(default=50.0, gt=0, le=1000)
    scattering_length: float = Field(default=23.0, ge=0.5, le=1e6)
    """Rayleigh scattering and absorption with re-emission, together."""
    water_absorption_length: Positive = 40.0

    pmt_radius: Positive = 0.254
    charge_peak: Positive = 0.98
    charge_width: float = Field(default=0.28, ge=0.01, le=1)
    charge_tail_share: tuple[Share, Share] = (0.0, 0.1)
    charge_tail_length: float = Field(default=1.2, ge=0.01, le=3)
    time_spread: bool = True
    time_spread_ns: tuple[NonNegative, NonNegative] = (1.3, 7.0)
    dark_noise: bool = True
    dark_rate_khz: float = Field(default=25.0, ge=0, le=1000)

    trigger_pmts: int = Field(default=200, ge=1)
    trigger_position: Positive = 205.0
    """Where the trigger lies on the readout's clock."""
    window: tuple[Positive, Annotated[float, Field(le=10_000)]] = (35.0, 1200.0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in ("ekin_range", "radius_range", "window"):
            if (span := getattr(self, name)) and span[0] > span[1]:
                raise ValueError(f"{name} must go from low to high")
        if self.radius_range and self.radius_range[1] >= self.scintillator_radius:
            raise ValueError("radius_range must lie inside scintillator_radius")
        if not self.decay_times or len(self.decay_times) != len(self.decay_weights):
            raise ValueError("decay_times and decay_weights must be equally long, and not empty")
        if not self.window[0] < self.trigger_position < self.window[1]:
            raise ValueError("trigger_position must lie inside window")
        return self
