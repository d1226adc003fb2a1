"""A photon-level simulation of positrons: `deposit`, then `optics`, then `readout`."""
