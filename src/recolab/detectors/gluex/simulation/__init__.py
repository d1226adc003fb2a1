"""Reactions in Python, transport in Geant4, and the detector's response in Python."""
