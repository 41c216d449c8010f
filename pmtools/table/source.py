"""An opened table, and the batches in which a large one is worked through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property

import polars as pl

from pmtools.table.gate.filled import is_aside
from pmtools.table.grid import PRESENT, Table, check_keys, check_step, step_of
from pmtools.table.schema import conform

# About how many rows are held in memory at once.
BATCH_ROWS = 1_500_000


@dataclass(frozen=True)
class Source:
    """A table that has been opened, but not yet checked or put on its grid."""

    # A DataFrame if the table is small, else a scan of files.
    data: pl.DataFrame | pl.LazyFrame
    # The format that it was read from.
    format: str = "csv"
    # The data as it came, once `data` has been through the gate for impossible readings.
    ungated: pl.DataFrame | pl.LazyFrame | None = None
    # What `table` has returned, by step.
    _tables: dict[timedelta, Table] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, observations: pl.DataFrame | Table, expected_step: timedelta | None = None) -> "Source":
        """A table that is already in memory."""
        table = Table.of(observations, expected_step)
        return cls(table.rows(), _tables={table.step: table})

    def with_data(self, data: pl.DataFrame | pl.LazyFrame) -> "Source":
        """Some of this source's rows or columns, which need not go through the gate again."""
        return Source(data, self.format, ungated=None if self.ungated is None else data)

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.data.collect_schema() if not is_aside(name)]

    @cached_property
    def height(self) -> int:
        return int(self.data.lazy().select(pl.len()).collect().item())

    @cached_property
    def stations(self) -> list[str]:
        """The stations' names, in order. A table without the column has none."""
        if "station" not in self.columns:
            return []
        return distinct(self.data, "station").to_list()

    @cached_property
    def times(self) -> pl.Series:
        """The distinct times, in order."""
        check_keys(self.data.lazy().head(1).collect())
        return distinct(self.data, "time")

    def step(self, expected: timedelta | None = None) -> timedelta:
        """The time step. A table that is not on the `expected` one is refused."""
        step = step_of(self.times, expected)
        check_step(step, expected)
        return step

    def frame(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """All rows in memory, with those of `columns` that exist."""
        kept = [name for name in self.data.collect_schema() if columns is None or name in columns]
        if isinstance(self.data, pl.DataFrame):
            return self.data.select(kept)
        return conform(self.data.select(kept).collect())

    def table(self, expected_step: timedelta | None = None) -> Table:
        """All rows in memory, on their grid."""
        step = self.step(expected_step)
        if step not in self._tables:
            self._tables[step] = Table.on_grid(check_keys(self.frame()), step)
        return self._tables[step]

    def by_station(self, expected_step: timedelta | None = None, context: Sequence[str] = ()) -> Iterator[Table]:
        """Whole stations, a batch at a time. Every batch can also see the `context` stations."""
        if isinstance(self.data, pl.DataFrame) or "station" not in self.columns:
            yield self.table(expected_step)
            return
        step = self.step(expected_step)
        row_counts = self.data.group_by("station").len().sort("station").collect()
        # A row without a station would fall in no batch, so it is refused here. The check needs some time column.
        check_keys(row_counts.with_columns(time=self.times[0]))
        station = pl.col("station")
        for names in group_stations(row_counts):
            # The names are sorted, and a range lets a Parquet scan skip the parts of a file that lie outside it.
            is_own = station.is_between(pl.lit(names[0]), pl.lit(names[-1]))
            is_read = is_own | station.is_in(context) if context else is_own
            yield self._batch(is_read, is_own, step)

    def by_time(
        self, expected_step: timedelta | None, before: timedelta, after: timedelta, having: pl.Expr | None = None
    ) -> Iterator[Table]:
        """All stations, a stretch of time at a time, with that much context on either side.

        A stretch may be passed over if `having` is true of none of its rows.
        """
        if isinstance(self.data, pl.DataFrame):
            yield self.table(expected_step)
            return
        step = self.step(expected_step)
        times_per_batch = max(1, len(self.times) * BATCH_ROWS // self.height)
        time = pl.col("time")
        wanted_times = self.times if having is None else distinct(self.data.filter(having), "time")
        for start in range(0, len(self.times), times_per_batch):
            times = self.times[start : start + times_per_batch]
            if not wanted_times.is_between(times[0], times[-1]).any():
                continue
            is_own = time.is_between(times[0], times[-1])
            is_read = time.is_between(times[0] - before, times[-1] + after)
            yield self._batch(is_read, is_own, step)

    def _batch(self, is_read: pl.Expr, is_own: pl.Expr, step: timedelta) -> Table:
        """The rows that are read. Those that are not the batch's own are context, which `Table.rows` leaves out."""
        frame = check_keys(conform(self.data.lazy().filter(is_read).collect().rechunk()))
        return Table.on_grid(frame.with_columns(is_own.alias(PRESENT)), step)


def distinct(data: pl.DataFrame | pl.LazyFrame, column: str | pl.Expr) -> pl.Series:
    """A column's different values, in order."""
    values = pl.col(column) if isinstance(column, str) else column
    return data.lazy().select(values.drop_nulls().unique().sort()).collect().to_series()


def group_stations(row_counts: pl.DataFrame) -> list[list[str]]:
    """The stations of each batch of about BATCH_ROWS rows, from a frame of `station` and its number of rows, `len`."""
    batch_number = (pl.col("len").cum_sum() // BATCH_ROWS).alias("batch")
    batches = row_counts.group_by(batch_number, maintain_order=True).agg("station")
    return batches["station"].to_list()
