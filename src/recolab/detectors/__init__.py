"""The built-in detectors. Each subclasses `recolab.data.dataset.Detector`."""
