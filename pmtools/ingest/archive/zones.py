"""Put a feed on the clock of its stations in the archive, or refuse it where the two cannot be compared."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.archive.file import Archive
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.options import Options
from pmtools.ingest.zones import STAMPS, UTC_OFFSET, as_duration, civil_offsets
from pmtools.table.time.steps import DAY

# The most that daylight saving adds, in hours.
_DAYLIGHT_SAVING = 1


def on_one_clock(
    archive: Archive, new: RowStore, step: timedelta, has_only_dates: bool, options: Options
) -> tuple[Archive, RowStore]:
    """The archive and the feed, with each station at the same offset in both."""
    if archive.stored is None:
        return archive, new
    offsets = _offsets(archive.stored, "stored").join(_offsets(new, "feed"), "station").sort("station")
    differing = offsets.filter(pl.col("stored").ne_missing(pl.col("feed")))
    if differing["stored"].has_nulls() and _zone_moves_no_stamp(new, options):
        differing = differing.drop_nulls("stored")
    if has_only_dates:
        # A date that has no zone is the station's own day.
        differing = differing.filter(pl.col("feed").is_not_null() | (pl.col("stored") == 0))
    if differing.is_empty():
        return archive, new

    shared = {}
    for station, stored, feed in differing.iter_rows():
        # Only stamps that state their own offset are sure to be the instants that they seem. Days cannot be moved.
        if stored is None or feed is None or step >= DAY or "zone" in options.overrides:
            raise _refusal(archive.path, station, stored, feed, options)
        if stored == 0 or (feed == 0 and stored == _DAYLIGHT_SAVING):
            # Zero may be UTC or the station's winter.
            raise _refusal(archive.path, station, stored, feed, options)
        began_in_summer = 0 < stored - feed <= _DAYLIGHT_SAVING
        shared[station] = feed if began_in_summer else stored
    if any(shared[station] != stored for station, stored, _ in differing.iter_rows()):
        archive = archive.whole()
        assert archive.stored is not None
        archive = replace(archive, stored=_moved(archive.stored, shared))
    return archive, _moved(new, shared)


def _offsets(store: RowStore, name: str) -> pl.DataFrame:
    """Each station's offset, which is null if it has none."""
    if UTC_OFFSET not in store.rows.collect_schema():
        return store.row_counts.select("station", pl.lit(None, pl.Float64).alias(name))
    return store.rows.lazy().group_by("station").agg(pl.col(UTC_OFFSET).min().alias(name)).collect()


def _zone_moves_no_stamp(new: RowStore, options: Options) -> bool:
    """Whether --zone only names the local time that an archive without a zone is in already."""
    zone = options.overrides.get("zone")
    if not zone:
        return False
    noons = pl.Series([new.times[-1].replace(month=month, day=15, hour=12) for month in (1, 7)])
    winter_and_summer = civil_offsets(noons, zone, series=pl.Series([0, 1]))
    return winter_and_summer.n_unique() == 1 and winter_and_summer[0] != 0


def _moved(store: RowStore, offsets: dict[str, float]) -> RowStore:
    wanted = pl.col("station").replace_strict(offsets, default=pl.col(UTC_OFFSET), return_dtype=pl.Float64)
    shift = (wanted - pl.col(UTC_OFFSET)).fill_null(0)
    return RowStore.of(store.rows.with_columns(STAMPS + as_duration(shift), wanted.alias(UTC_OFFSET)))


def _refusal(path: Path, station: str, stored: float | None, feed: float | None, options: Options) -> DataError:
    where = f" at station '{station}'" if station else ""
    problem = f"the feed {_in_zone(feed)} but {path} {_in_zone(stored)}{where}"
    convert = f"`pmtools etl {path} --zone ZONE -o NEW`"
    if options.is_download:
        return DataError(f"{problem}; correct the zone in the table of stations, or convert the archive with {convert}")
    if stored is None:
        return DataError(
            f"{problem}; give the archive the stations' zone with {convert}, "
            "adding --clock UTC or --clock standard unless its times are the wall clock's; "
            "then update NEW with the same --zone"
        )
    if feed is None and stored == 0:
        return DataError(f"{problem}; say what the feed's stamps are in, as in --clock Asia/Bangkok --zone UTC")
    if feed is None:
        return DataError(f"{problem}; add the stations' --zone, and --clock if the feed is stamped in another")
    if "zone" in options.overrides:
        return DataError(f"{problem}; correct --zone, or if it is right, convert the archive with {convert}")
    return DataError(
        f"{problem}; add the stations' --zone, and if the archive is in another, convert it with {convert}"
    )


def _in_zone(offset: float | None) -> str:
    if offset is None:
        return "has no zone"
    return "is in UTC" if offset == 0 else f"is in UTC{offset:+g}"
