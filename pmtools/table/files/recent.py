"""Read only a stretch of an archive folder, so that an hourly run costs the same however many years it holds."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from pmtools.table.files.folder import month_column, month_files, snapshot
from pmtools.table.files.outline import MONTH, cached_outline, versions_of
from pmtools.table.files.read import IF_DAMAGED, label, reading
from pmtools.table.schema import PARTICLES, conform, is_guidance
from pmtools.table.source import Source

# More rows than this stay on disk. Two months of a thousand stations fit.
MAX_ROWS_IN_MEMORY = 3_000_000


@dataclass(frozen=True)
class ArchiveFolder:
    path: Path

    def glimpse(self, until: datetime) -> Source:
        """The last two months up to then, unread, for a look at the time step and the columns."""
        months = list(month_files(self.path))
        earlier = [month for month in months if month <= _month(until)]
        with reading(label(self.path), IF_DAMAGED):
            return Source(snapshot(self.path, earlier[-2:] or months[:2]), "parquet")

    def newest_time(self, until: datetime) -> datetime:
        """Of the rows up to then. If there are none, it is that time."""
        source = self.glimpse(until)
        time = pl.col(month_column(source.columns))
        with reading(label(self.path), IF_DAMAGED):
            newest: datetime | None = source.data.lazy().select(time).filter(time <= until).max().collect().item()
        return newest or until

    def around(self, time: datetime, before: timedelta, after: timedelta, with_every_station: bool = False) -> Source:
        """At least the rows so near to a time. If there are none, it has some others, so that it is still a table.

        `with_every_station` adds each station's first and last rows from the rest of the archive. They tell of a
        station that has closed, or that has stamped its rows with a wrong date.
        """
        start = time - min(before, time - datetime.min)
        end = time + min(after, datetime.max - time)
        files = month_files(self.path)
        months = [month for month in files if _month(start) <= month <= _month(end)] or list(files)[-1:]
        outline = pl.DataFrame()
        outlined: list[str] = []
        if with_every_station:
            # An update may be moving the files.
            with suppress(FileNotFoundError):
                outline, outlined = cached_outline(self.path, versions_of(files))
            months = [month for month in files if month in months or month not in outlined]
        with reading(label(self.path), IF_DAMAGED):
            rows = snapshot(self.path, months)
            if outlined:
                rows = _with_outline(rows, months, outline, start if months[0] in outlined else datetime.min)
            if is_guidance(rows.collect_schema()) or rows.select(pl.len()).collect().item() > MAX_ROWS_IN_MEMORY:
                return Source(rows, "parquet")
            return Source(conform(rows.collect()), "parquet")


def _month(time: datetime) -> str:
    return f"{time.year:04}-{time.month:02}"


def _with_outline(rows: pl.LazyFrame, months: list[str], outline: pl.DataFrame, start: datetime) -> pl.LazyFrame:
    """The rows of these months from `start` on, and the few of the outline's that stand for all the others."""
    is_early = pl.col("time") < start
    others = outline.filter(is_early | ~pl.col(MONTH).is_in(months))
    # Each station's first and last, before and after these months, with and without each kind of particle.
    kinds = [pl.col(name).is_null() for name in PARTICLES if name in outline.columns]
    kind = pl.struct(*kinds, pl.selectors.by_name("station", require_all=False), before=pl.col(MONTH) <= months[0])
    ends = others.filter(kind.is_first_distinct() | kind.is_last_distinct())
    columns = rows.collect_schema().names()
    return pl.concat([ends.lazy(), rows.filter(~is_early)], how="diagonal_relaxed").select(columns)
