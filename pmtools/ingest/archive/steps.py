"""Refuse a feed whose values are for periods of another length than the archive's."""

from datetime import timedelta

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.archive.file import Archive
from pmtools.ingest.archive.notes import Notes
from pmtools.ingest.assemble.collection import Collection
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.options import Options
from pmtools.ingest.parse.readings import Resolution
from pmtools.table.files.read import reading
from pmtools.table.grid import ENOUGH_INTERVALS, infer_step
from pmtools.table.time.periods import are_midnights
from pmtools.table.time.steps import DAY, HOUR, format_steps

# So many equal intervals, and no other, are a step and not gaps.
_EVEN_INTERVALS = 3


def common_step(
    archive: Archive, notes: Notes, new: RowStore, feed_step: timedelta, collection: Collection, options: Options
) -> timedelta:
    """The step of the archive once it has the feed."""
    if archive.stored is None:
        return feed_step
    stored_times = archive.stored.times
    # Only a feed of days, or of means that etl has made, is sure of its step. Others may have gaps.
    is_averaged = options.every is not None or any(store.provider_step for store in collection.observations.values())
    is_sure = is_averaged or feed_step >= DAY
    with reading(str(archive.path), "it is not an archive"):
        step = _apparent_step(stored_times, feed_step)
    # A few midnights are noted as hours when they come first, though they may be days.
    has_only_midnights = are_midnights(stored_times)
    if notes.step and (notes.step >= DAY or not has_only_midnights):
        step = notes.step

    if step >= DAY and not is_sure and set(collection.observations) == {Resolution.UNKNOWN}:
        if len(new.times) > 1:
            return step
        raise DataError(
            f"{archive.path} is daily, and the feed's midnight may be a day or its first hour; "
            "for a day, write its date without a time; for hours, add --every 1d"
        )
    if _is_few(stored_times) and not is_sure and step <= HOUR and notes.counts.is_empty():
        # The first feeds of an archive may be too short to show that its step is under an hour.
        return min(step, infer_step(pl.concat([stored_times, new.times]), step))

    wanted = format_steps(1, step)
    if not _lie_on(new.times, stored_times, step) or (feed_step < step and (is_sure or step >= DAY)):
        fix = "keep daily data in an archive of its own" if feed_step >= DAY > step else f"add --every {wanted}"
        if options.is_download:
            fix = "fetch into an archive of hours"
        raise DataError(f"{archive.path} has {wanted} steps, and the feed's times are not on them; {fix}")
    if feed_step > step and (is_sure or not _is_few(new.times)):
        found = format_steps(1, feed_step)
        kind = "daily" if feed_step >= DAY else found
        fix = f"keep {kind} data in an archive of its own"
        if not is_sure:
            fix += f", or add --every {wanted} if each value is for {wanted}"
        raise DataError(f"{archive.path} has {wanted} steps, but the feed has {found} steps; {fix}")
    return step


def _apparent_step(times: pl.Series, feed_step: timedelta) -> timedelta:
    """The step of an archive that has no notes. Where its times are too few to tell, the feed's is assumed."""
    intervals = times.diff().drop_nulls()
    if len(intervals) >= _EVEN_INTERVALS and intervals.n_unique() == 1 and intervals[0] < DAY:
        spacing: timedelta = intervals[0]
        return spacing
    fits_feed = (times.dt.truncate(feed_step) == times).all()
    return infer_step(times, feed_step if fits_feed else None)


def _is_few(times: pl.Series) -> bool:
    return len(times) <= ENOUGH_INTERVALS


def _lie_on(times: pl.Series, stored_times: pl.Series, step: timedelta) -> bool:
    seconds_since_start = (times - stored_times[0]).dt.total_seconds()
    return bool((seconds_since_start % int(step.total_seconds()) == 0).all())
