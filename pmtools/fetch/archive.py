"""The file or folder of --update: what it holds already, and adding to it."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.fetch import clock
from pmtools.fetch.download import Download
from pmtools.fetch.gaps import flags_for
from pmtools.fetch.period import Period
from pmtools.fetch.services.open_meteo import is_modelled
from pmtools.flags import AnyPath
from pmtools.ingest.archive.update import add_to_archive
from pmtools.ingest.downloads import collect_parsed
from pmtools.ingest.options import STUCK_READINGS, Options
from pmtools.ingest.pipeline import clean
from pmtools.ingest.read.files import InputFrame
from pmtools.progress import log
from pmtools.table.files.read import read, reading
from pmtools.table.files.write import check_writable
from pmtools.table.gate.filled import without_filled
from pmtools.table.schema import KNOWN, is_guidance, require
from pmtools.table.stations.credits import joined_credits
from pmtools.table.stations.facts import station_facts
from pmtools.table.time.steps import DAY, HOUR

_TITLE = "the download"


class UpdateTarget:
    """It is opened before anything is asked for, so that a wrong one costs no download."""

    def __init__(self, path: AnyPath, for_guidance: bool = False) -> None:
        # As it was given, since a final slash asks for a folder.
        self.path = path
        self.rows = _stored_rows(Path(path))
        self.columns = [] if self.rows is None else self.rows.collect_schema().names()
        if self.rows is None:
            return
        with reading(str(path), "it is not an archive"):
            require(self.columns, ["time", "station"], "give --update a table that `pmtools fetch` or `etl` wrote")
        if for_guidance != is_guidance(self.columns):
            held = "observations" if for_guidance else "guidance"
            raise DataError(f"{path} holds {held}; keep observations and guidance in archives of their own")
        for name in self.columns:
            # An update would leave it empty in the new rows, and a model uses it as it stands.
            if ":" in name and name.partition(":")[0] in KNOWN:
                raise DataError(f"{path} has the derived column '{name}'; `pmtools etl {path} -o NEW` drops it")

    def hours_by_day(self, variables: Sequence[str], among: pl.LazyFrame | None = None) -> dict[str, dict[date, int]]:
        """For each station and day, in how many hours one of the variables has a value."""
        rows = self.rows if among is None else among
        present = [name for name in variables if name in self.columns]
        if rows is None or not present:
            return {}
        counts = (
            rows.filter(pl.any_horizontal(pl.col(present).is_not_null()))
            .group_by("station", day=pl.col("time").dt.date())
            .agg(pl.col("time").n_unique())
        )
        hours: dict[str, dict[date, int]] = {}
        for station, day, count in counts.collect().iter_rows():
            hours.setdefault(station, {})[day] = count
        return hours

    def credits(self) -> dict[str, str | None]:
        """Each station's newest."""
        if self.rows is None:
            return {}
        credit = pl.col("credit") if "credit" in self.columns else pl.lit(None)
        return dict(station_facts(self.rows.select("station", "time", credit=credit)).iter_rows())

    def add(self, rows: pl.DataFrame) -> None:
        options = _options(rows, feed=True)
        if not is_guidance(rows.columns):
            rows = self._with_stored_credits(rows)
        add_to_archive(self.path, collect_parsed(InputFrame(_TITLE, rows), options), options)

    def _with_stored_credits(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The new credit replaces the stored one, and so must include it."""
        stored = self.credits()
        fetched = rows.select("station", "credit").unique("station").iter_rows()
        both = {station: joined_credits(stored.get(station), credit) for station, credit in fetched}
        return rows.with_columns(credit=pl.col("station").replace_strict(both))


def _stored_rows(path: Path) -> pl.LazyFrame | None:
    if not path.exists():
        check_writable(path)
        return None
    if path.is_dir() and not any(path.rglob("*.parquet")):
        return None
    source = read([path])
    return without_filled(source.data.lazy()) if source.height else None


def _options(rows: pl.DataFrame, feed: bool) -> Options:
    if is_guidance(rows.columns):
        return Options(feed=feed, is_download=True)
    # A model has no sensor that could stick.
    stuck = 0 if is_modelled(rows["credit"].unique().to_list()) else STUCK_READINGS
    return Options(every=HOUR, stuck=stuck, feed=feed, is_download=True)


def deliver(
    rows: pl.DataFrame, download: Download, archive: UpdateTarget | None, period: Period, if_empty: str | None
) -> pl.DataFrame:
    """Check the rows, store them if there is an archive, and end the download.

    `if_empty` is the error if no rows came. None means that none were asked for.
    """
    if rows.is_empty():
        if if_empty and not download.has_failures:
            download.finished(rows)
            raise DataError(if_empty)
        if not download.has_failures:
            log.info("the archive has all that was asked for")
    elif archive:
        archive.add(rows)
        log.info(f"rows merged into {archive.path}: {rows.height:,}")
    else:
        options = _options(rows, feed=False)
        rows = pl.concat(clean(collect_parsed(InputFrame(_TITLE, rows), options), options))
        log.info(f"rows fetched: {rows.height:,}")
    if archive is None:
        return download.finished(rows)
    return download.finished(rows, is_stored=True, how_to_fill=_how_to_fill(period))


def _how_to_fill(period: Period) -> str:
    """A plain update makes up for its own failures, but not for those on days that were named."""
    if not period.is_given:
        return ""
    # --days would mean other days tomorrow. A station's own day may be one behind that of UTC.
    first = period.first or period.days(clock.now().date() - DAY)[0]
    flags = flags_for(first, period.last) if period.last else f"--from {first}"
    return f"A plain --update does not go back for what failed; run the command again with {flags}."
