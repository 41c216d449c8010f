"""Refuse a feed that would land one step late, as its times may be the ends of periods but are read as starts."""

from datetime import time, timedelta

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.archive.file import Archive
from pmtools.ingest.archive.notes import Notes
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.parse.times.stamp import Stamp
from pmtools.table.measurements.resampling import KEYS
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.time.steps import DAY, HOUR

_UNSTATED = (Stamp.FROM_ZERO, Stamp.HOUR_NUMBERS, Stamp.CLOCK_TIMES)


def check_stamps(archive: Archive, notes: Notes, new: RowStore, step: timedelta, stamps: dict[str, Stamp]) -> None:
    if archive.stored is None:
        return
    if step == HOUR:
        _check_not_stored_late(archive, notes, new, stamps)
    fix = "add --stamp end if its 01:00 covers the hour from 00:00, or else --stamp start"
    unstated = [station for station, stamp in stamps.items() if stamp in _UNSTATED]
    if any(notes.stamps.get(station) is Stamp.END for station in unstated):
        raise DataError(
            f"{archive.path} has had feeds stamped at the ends of periods, and this one does not say; {fix}"
        )

    unknown = [station for station in unstated if station not in notes.stamps and stamps[station] != Stamp.FROM_ZERO]
    if not unknown or step != HOUR:
        return
    is_unknown = pl.col("station").is_in(unknown)
    feed = new.rows.lazy().filter(is_unknown)
    stored = _rows_to_compare(archive, new).filter(is_unknown)
    has_hour_numbers = any(stamps[station] is Stamp.HOUR_NUMBERS for station in unknown)
    if _may_be_late(stored, feed, new.times, has_hour_numbers):
        raise DataError(
            f"the feed's hours may run from 1 to 24, and would then land an hour late in {archive.path}; {fix}"
        )


def _rows_to_compare(archive: Archive, new: RowStore) -> pl.LazyFrame:
    stored = archive.near(new, DAY).stored
    assert stored is not None
    return stored.rows.lazy()


def _check_not_stored_late(archive: Archive, notes: Notes, new: RowStore, stamps: dict[str, Stamp]) -> None:
    """An archive that has a provider's ends as starts would get a seam, and lose the value on it."""
    unchecked = [
        station
        for station, stamp in stamps.items()
        if stamp is Stamp.ONCE_READ_AS_STARTS and notes.stamps.get(station) not in (stamp, Stamp.END)
    ]
    if not unchecked:
        return
    stored = _rows_to_compare(archive, new)
    names = [name for name in MEASUREMENTS if name in stored.collect_schema()]
    if not names:
        return
    is_unchecked = pl.col("station").is_in(unchecked)
    feed = new.rows.lazy().filter(is_unchecked)
    stored = stored.filter(is_unchecked, pl.any_horizontal(pl.col(names).is_not_null()))
    as_ends = _equal_values(stored, feed)
    as_starts = _equal_values(stored, feed.with_columns(pl.col("time") + HOUR))
    # A feed that carries on from a late archive sends nothing again, and yet begins with its last hour.
    begins_on_last_hour = new.times[0] == stored.select(pl.col("time").max()).collect().item()
    if as_starts > as_ends or (as_ends == 0 and begins_on_last_hour):
        raise DataError(
            f"the feed's stamps end their hours, and {archive.path} seems to hold them an hour late, as pmtools 0.1.0 "
            f"did; build it again, or if it holds only this source, move it with `pmtools etl {archive.path} "
            "--stamp end -o NEW`. If it is right as it is, add --stamp end to this update"
        )


def _may_be_late(stored: pl.LazyFrame, feed: pl.LazyFrame, feed_times: pl.Series, has_hour_numbers: bool) -> bool:
    """Judge a feed that has no hour 0 by how it meets the archive."""
    first = feed_times[0]
    stored_end = stored.select(pl.col("time").max()).collect().item()
    if stored_end is None:
        return False
    nearby = stored.filter(pl.col("time").is_between(first - DAY, feed_times[-1])).collect().lazy()
    as_starts = _equal_values(nearby, feed)
    as_ends = _equal_values(nearby, feed.with_columns(pl.col("time") - HOUR))
    if has_hour_numbers:
        # Only a feed that is seen to fit is let in.
        if as_starts != as_ends:
            return as_ends > as_starts
        return as_starts == 0 and first != stored_end + HOUR
    # Clock times are nearly always starts. The sign of ends is a day that begins at 01:00, after a whole one.
    begins_at_one = first.time() == time(1) and len(feed_times) > 1
    skips_an_hour = first == stored_end + 2 * HOUR
    fits_only_as_ends = as_ends > 1 and as_starts == 0
    return begins_at_one and (skips_an_hour or fits_only_as_ends)


def _equal_values(stored: pl.LazyFrame, feed: pl.LazyFrame) -> int:
    """In how many rows the feed sends again what the archive has."""
    names = [name for name in MEASUREMENTS if name in stored.collect_schema() and name in feed.collect_schema()]
    if not names:
        return 0
    both = feed.select(*KEYS, *names).join(stored.select(*KEYS, *names), KEYS, suffix="_stored")
    is_equal = [pl.col(name) == pl.col(f"{name}_stored") for name in names]
    is_resent = pl.any_horizontal(is_equal) & pl.all_horizontal(equal.fill_null(True) for equal in is_equal)
    return int(both.select(is_resent.sum()).collect().item())
