"""What every reader offers: a schema, a row count, and chosen columns in chunks."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import polars as pl

from recolab.base.errors import InputError, RecolabError, unknown

VALUES_PER_CHUNK = 4_000_000


class SeveralTrees(InputError):
    trees: list[str]


class Source(ABC):
    path: Path
    schema: pl.Schema
    n_rows: int
    tree: str | None = None
    title: str | None = None  # what to call a cached file, which the user has never seen

    def __str__(self) -> str:
        return self.title or (f"{self.path}:{self.tree}" if self.tree else str(self.path))

    def chunks(
        self, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield rows `start` to `stop` in order; one empty frame if there are none."""
        names = list(dict.fromkeys(self.schema if columns is None else columns))
        for name in names:
            if name not in self.schema:
                raise unknown("column", name, self.schema, str(self))
        stop = self.n_rows if stop is None else min(stop, self.n_rows)
        if start >= stop:
            yield pl.DataFrame(schema={name: self.schema[name] for name in names})
            return
        with reading(self.path):
            for chunk in self._chunks(names, start, stop):
                yield chunk.select(pl.selectors.by_name(names))

    def read(self, columns: Sequence[str] | None = None, stop: int | None = None) -> pl.DataFrame:
        return pl.concat(self.chunks(columns, stop=stop))

    def shards(self, rows: int) -> list[tuple[int, int]]:
        """Ranges of about `rows` rows, each of which can be read without the ones before it."""
        return list(pairwise([0, *range(rows, self.n_rows, rows), self.n_rows]))

    def metadata(self, key: str) -> str | None:
        return None

    def keep_padding(self, names: Iterable[str]) -> None:  # noqa: B027
        """Read these columns as text if their whole numbers have leading zeros, as 007 has."""

    @abstractmethod
    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]: ...


def steps(start: int, stop: int, values_per_row: float) -> Iterator[tuple[int, int]]:
    return pairwise([*range(start, stop, chunk_rows(values_per_row)), stop])


def chunk_rows(values_per_row: float) -> int:
    return max(1, int(VALUES_PER_CHUNK / max(values_per_row, 8)))


def choose_tree(path: Path, wanted: str | None, trees: Collection[str]) -> str:
    """The table that is meant, in a file that may hold several."""
    if wanted is not None:
        if wanted.strip("/").split(";")[0] not in trees:
            raise unknown("tree", wanted, trees, str(path))
        return wanted.strip("/")
    if not trees:
        raise InputError(f"{path} holds no tree or table.")
    if len(trees) > 1:
        error = SeveralTrees(
            f"{path} holds several trees: {', '.join(trees)}. Choose with dataset.tree or --tree."
        )
        error.trees = list(trees)
        raise error
    return next(iter(trees))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever a format's library raises over it."""
    try:
        yield
    except (RecolabError, MemoryError):
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not ROOT, Parquet, HDF5 or UTF-8 text. If it is a table, save it as UTF-8."
        ) from error
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"Cannot read {path}; is it truncated or damaged? ({reason})") from error
