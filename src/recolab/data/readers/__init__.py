"""One reader for each file format, all behind `opening`."""

from recolab.data.readers.location import expand
from recolab.data.readers.opening import open_source, open_sources

__all__ = ["expand", "open_source", "open_sources"]
