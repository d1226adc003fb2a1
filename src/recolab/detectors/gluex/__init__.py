"""GlueX: telling photons from hadronic split-offs in the forward calorimeter (arXiv:2002.09530)."""

from recolab.detectors.gluex.detector import GlueX

__all__ = ["GlueX"]
