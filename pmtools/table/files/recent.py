"""Read only a stretch of an archive folder, so that an hourly run costs the same however many years it holds."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from pmtools.table.files.folder import month_column, month_files, snapshot
from pmtools.table.files.outline import MONTH, UNREADABLE, scan_outline, unchanged_months, versions_of
from pmtools.table.files.read import IF_DAMAGED, label, reading
from pmtools.table.schema import PARTICLES, conform, is_guidance
from pmtools.table.source import Source

# More rows than this stay on disk. Two months of a thousand stations fit.
MAX_ROWS_IN_MEMORY = 3_000_000
_ROW = "_row"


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
        ends = None
        if with_every_station:
            months, start, ends = self._with_outline(files, months, start)
        with reading(label(self.path), IF_DAMAGED):
            rows = snapshot(self.path, months)
            if ends is not None:
                from_start = rows.filter(pl.col("time") >= start)
                rows = pl.concat([ends.lazy(), from_start], how="diagonal_relaxed").select(
                    rows.collect_schema().names()
                )
            if is_guidance(rows.collect_schema()) or rows.select(pl.len()).collect().item() > MAX_ROWS_IN_MEMORY:
                return Source(rows, "parquet")
            return Source(conform(rows.collect()), "parquet")

    def _with_outline(
        self, files: dict[str, Path], months: list[str], start: datetime
    ) -> tuple[list[str], datetime, pl.DataFrame | None]:
        """The months that have to be read, from which time on, and the outline's rows that stand for all the others."""
        # An update may be moving the files.
        with suppress(*UNREADABLE):
            if outlined := unchanged_months(self.path, versions_of(files)):
                months = [month for month in files if month in months or month not in outlined]
                start = start if months[0] in outlined else datetime.min
                return months, start, _ends(scan_outline(self.path, outlined), months, start)
        return list(files), datetime.min, None


def _month(time: datetime) -> str:
    return f"{time.year:04}-{time.month:02}"


def _ends(outline: pl.LazyFrame, months: list[str], start: datetime) -> pl.DataFrame:
    """Each station's first and last rows, before and after these months, with and without each kind of particle."""
    others = outline.filter((pl.col("time") < start) | ~pl.col(MONTH).is_in(months)).with_row_index(_ROW)
    lacks_particles = pl.selectors.by_name(*PARTICLES, require_all=False).is_null()
    station = pl.selectors.by_name("station", require_all=False)
    kinds = others.group_by(lacks_particles, station, before=pl.col(MONTH) <= months[0])
    # Ten years have half a million rows, so they are gone through twice rather than held in memory.
    row = pl.col(_ROW)
    ends = kinds.agg(first=row.min(), last=row.max()).collect()
    return others.filter(row.is_in(pl.concat([ends["first"], ends["last"]]).implode())).collect()
