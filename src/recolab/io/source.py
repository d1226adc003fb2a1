"""What every reader offers: a schema, a row count, and chosen columns in chunks."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

import polars as pl

from recolab.io.location import Location, state_of
from recolab.runtime.errors import InputError, RecolabError, unknown
from recolab.runtime.progress import listed
from recolab.runtime.secrets import without_secrets

VALUES_PER_CHUNK = 4_000_000
MAX_COLUMNS = 20_000


class SeveralTrees(InputError):
    trees: list[str]


class NoSuchTree(InputError):
    pass


class Friend(NamedTuple):
    """A tree whose rows stand beside another's. Without a `file` it lies in the same one."""

    alias: str
    tree: str
    file: str


class Source(ABC):
    """`unreadable` has the reason for each column that is left out of the schema.

    `weights` are the file's own, each with the row from which it holds. `of_friends` gives
    each column of a friend as `ALIAS.name`; one that is named so itself exists only on request.
    """

    path: Location
    schema: pl.Schema
    n_rows: int
    tree: str | None = None
    title: str | None = None  # what to call a cached file, which the user has never seen
    unreadable: Mapping[str, str] = MappingProxyType({})
    of_friends: Mapping[str, str] = MappingProxyType({})
    weights: Sequence[tuple[int, float]] = ((0, 1.0),)

    def __str__(self) -> str:
        return self.title or (f"{self.path}:{self.tree}" if self.tree else str(self.path))

    def chunks(
        self, columns: Sequence[str] | None = None, start: int = 0, stop: int | None = None
    ) -> Iterator[pl.DataFrame]:
        """Yield rows `start` to `stop` in order; one empty frame if there are none."""
        names = list(dict.fromkeys(self.schema if columns is None else columns))
        self.refuse_unreadable(names)
        for name in names:
            if name not in self.schema:
                raise unknown("column", name, self.schema, str(self))
        stop = self.n_rows if stop is None else min(stop, self.n_rows)
        if start >= stop:
            yield pl.DataFrame(schema={name: self.schema[name] for name in names})
            return
        with reading(self.path):
            for chunk in self._chunks(names, start, stop):
                yield chunk if chunk.columns == names else pl.DataFrame([chunk[n] for n in names])

    def read(self, columns: Sequence[str] | None = None, stop: int | None = None) -> pl.DataFrame:
        return pl.concat(self.chunks(columns, stop=stop))

    def shards(self, rows: int) -> list[tuple[int, int]]:
        """Ranges of about `rows` rows, each of which can be read without the ones before it."""
        return list(pairwise([0, *range(rows, self.n_rows, rows), self.n_rows]))

    def metadata(self, key: str) -> str | None:
        return None

    def state(self) -> list[object]:
        """Changes whenever the table may have."""
        return [self.tree, state_of(self.path)]

    def friends(self) -> list[Friend]:
        """Those that the table itself declares."""
        return []

    def is_indexed(self) -> bool:
        """Whether ROOT would find its rows by event number, were it a friend."""
        return False

    def refuse_unreadable(self, names: Iterable[str]) -> None:
        for name in names:
            for stored in {name, name.rpartition(".")[0]} & self.unreadable.keys():
                if name not in self.schema:
                    raise InputError(f"Cannot read {name!r} in {self}: {self.unreadable[stored]}")

    def keep_padding(self, names: Iterable[str]) -> None:  # noqa: B027
        """Read these columns as text if their whole numbers have leading zeros, as 007 has."""

    @abstractmethod
    def _chunks(self, columns: list[str], start: int, stop: int) -> Iterator[pl.DataFrame]: ...


def steps(start: int, stop: int, values_per_row: float) -> Iterator[tuple[int, int]]:
    return pairwise([*range(start, stop, chunk_rows(values_per_row)), stop])


def chunk_rows(values_per_row: float) -> int:
    return max(1, int(VALUES_PER_CHUNK / max(values_per_row, 8)))


def table_length(lengths: Iterable[int]) -> int:
    """Of arrays that lie together, the length that most have, or the longer one in a tie."""
    counts = Counter(lengths)
    return max(counts, key=lambda length: (counts[length], length), default=0)


def joined_ranges(edges: Sequence[int], rows: int) -> list[tuple[int, int]]:
    """Ranges of at least `rows` rows, where a table can be cut only at `edges`."""
    starts = [0]
    for edge in edges[:-1]:
        if edge - starts[-1] >= rows:
            starts.append(edge)
    return list(pairwise([*starts, edges[-1]]))


def choose_trees(path: Location, wanted: str | None, trees: Collection[str]) -> list[str]:
    """The tables that are meant, in a file that may hold several. `wanted` may be a pattern."""
    if wanted is not None:
        name = wanted.strip("/")
        found = (
            [name] if name.split(";")[0] in trees else [t for t in trees if fnmatchcase(t, name)]
        )
        if not found:
            raise NoSuchTree(*unknown("tree", wanted, trees, str(path)).args)
        return sorted(found)
    if not trees:
        raise InputError(f"{path} holds no tree or table.")
    if len(trees) > 1:
        error = SeveralTrees(
            f"{path} holds several trees: {listed(trees)}. Choose with dataset.tree or --tree."
        )
        error.trees = list(trees)
        raise error
    return list(trees)


@contextmanager
def reading(path: Location) -> Iterator[None]:
    """Name the file in whatever a format's library raises over it."""
    try:
        yield
    except RecolabError, MemoryError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is no ROOT, Parquet, Feather, HDF5 or NumPy file, nor UTF-8 text. "
            "If it is a table, save it as UTF-8."
        ) from error
    except (Exception, pl.exceptions.PanicException) as error:
        reason = reason_for(error)
        raise InputError(f"Cannot read {path}; is it truncated or damaged? ({reason})") from error


def reason_for(error: BaseException) -> str:
    return without_secrets(" ".join(str(error).split()))[:200] or type(error).__name__
