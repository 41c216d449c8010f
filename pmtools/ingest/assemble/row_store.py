"""Rows in any order and of any number, handed back as batches of whole stations."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import cached_property

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.assemble.lone_times import without_lone_times
from pmtools.ingest.assemble.usual_grid import UsualGrid, usual_grid
from pmtools.ingest.providers.description import Provider
from pmtools.table.files.read import spill
from pmtools.table.grid import infer_step
from pmtools.table.source import BATCH_ROWS
from pmtools.table.time.steps import HOUR, MINUTE


class RowStore:
    """Keeps rows in memory while they are few, and on disk after that.

    Add all rows first: what the other methods work out is kept, and would not see later ones.
    """

    def __init__(self) -> None:
        # The names of the files that the rows came from, for messages.
        self.files: list[str] = []
        # The step that the rows' provider wants finer readings averaged to.
        self.provider_step: timedelta | None = None
        self.providers: set[Provider] = set()
        self._in_memory: list[pl.DataFrame] = []
        self._rows_in_memory = 0
        self._on_disk: list[pl.LazyFrame] = []

    @classmethod
    def of(cls, *parts: pl.DataFrame | pl.LazyFrame) -> "RowStore":
        store = cls()
        for rows in parts:
            store.add(rows)
        return store

    def add(self, rows: pl.DataFrame | pl.LazyFrame) -> None:
        if isinstance(rows, pl.LazyFrame):
            self._on_disk.append(rows)
            return
        self._in_memory.append(rows)
        self._rows_in_memory += len(rows)
        if self._rows_in_memory > BATCH_ROWS:
            self._move_to_disk()

    def _move_to_disk(self) -> None:
        rows = pl.concat(self._in_memory, how="diagonal_relaxed")
        # Sorted files let a batch of stations skip most of what it does not need.
        if not rows["station"].is_sorted():
            rows = rows.sort("station", maintain_order=True)
        self._on_disk.append(spill(iter([rows])))
        self._in_memory = []
        self._rows_in_memory = 0

    @cached_property
    def rows(self) -> pl.DataFrame | pl.LazyFrame:
        if not self._in_memory:
            return pl.concat(self._on_disk, how="diagonal_relaxed")
        in_memory = pl.concat(self._in_memory, how="diagonal_relaxed")
        # Let go of the pieces, in case joining them made a copy.
        self._in_memory = [in_memory]
        if not self._on_disk:
            return in_memory
        return pl.concat([*self._on_disk, in_memory.lazy()], how="diagonal_relaxed")

    @cached_property
    def times(self) -> pl.Series:
        """The distinct times, in order."""
        return self.rows.lazy().select(pl.col("time").unique().sort()).collect().to_series()

    @cached_property
    def step(self) -> timedelta | None:
        """The step that the times lie on; None for readings at irregular instants."""
        times = without_lone_times(self.times)
        if (times.dt.truncate(MINUTE) == times).all():
            try:
                return infer_step(times)
            except DataError:
                pass
        # Times that fit no grid even as whole hours hold a wrong date, which this refuses.
        infer_step(self.times.dt.truncate(HOUR))
        return None

    @cached_property
    def grid(self) -> UsualGrid | None:
        """The grid of nearly all the times, if some are off it."""
        return usual_grid(self.times)

    @cached_property
    def row_counts(self) -> pl.DataFrame:
        """Each `station`, in order, and its number of rows, `len`."""
        return self.rows.lazy().group_by("station").len().sort("station").collect()

    @property
    def stations(self) -> pl.Series:
        return self.row_counts["station"]

    def filter(self, keep: pl.Expr) -> "RowStore":
        return self.with_rows(self.rows.filter(keep))

    def with_rows(self, rows: pl.DataFrame | pl.LazyFrame) -> "RowStore":
        """A store of other rows from the same files."""
        other = RowStore()
        other.files = self.files
        other.provider_step = self.provider_step
        other.providers = self.providers
        other.add(rows)
        return other

    def between(self, first: str, last: str) -> pl.DataFrame:
        """The rows of the stations from `first` to `last`, by name."""
        if isinstance(self.rows, pl.DataFrame) and first <= self.stations[0] and self.stations[-1] <= last:
            return self.rows
        return self.rows.lazy().filter(pl.col("station").is_between(pl.lit(first), pl.lit(last))).collect()


def station_ranges(stores: Iterable[RowStore]) -> Iterator[tuple[str, str]]:
    """The first and last station of each batch, chosen so that the stores together give about BATCH_ROWS rows."""
    counts = pl.concat(store.row_counts for store in stores).group_by("station").sum().sort("station")
    batch_number = (pl.col("len").cum_sum() - 1) // BATCH_ROWS
    for _, batch in counts.group_by(batch_number.alias("batch"), maintain_order=True):
        yield batch["station"][0], batch["station"][-1]
