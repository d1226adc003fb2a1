"""The table that a worker holds."""

from recolab.config.schema import Config
from recolab.data.prepare import prepare
from recolab.data.table import Table


class Tables:
    """Keeps the last table, so that the runs of a grid read their data once."""

    def __init__(self) -> None:
        self._last: tuple[object, Table] | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Tables, ()  # a worker reads the files itself

    def of(self, config: Config) -> Table:
        key = (config.dataset, config.inputs, config.context)
        if self._last is None or self._last[0] != key:
            self._last = None
            self._last = key, prepare(config.dataset, **dict(config.inputs), context=key[2])
        return self._last[1]
