"""Energy reconstruction in JUNO, or in any scintillator sphere that PMTs look into."""

from recolab.detectors.juno.detector import Juno

__all__ = ["Juno"]
