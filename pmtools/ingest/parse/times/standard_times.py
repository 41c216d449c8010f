"""From times as a file writes them to the starts of their periods, in the station's standard time.

The *zone* is where a station is. The *clock* is what the file was stamped by: a zone, STANDARD or SOLAR.
"""

from dataclasses import replace

import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.stations import longitudes
from pmtools.ingest.parse.times.periods import DAILY, PERIOD_HOURS, date_of_day, with_stated_periods
from pmtools.ingest.parse.times.times_of_day import SECONDS_PER_DAY, SECONDS_PER_HOUR, parse_times_of_day
from pmtools.ingest.parse.times.whole_days import with_whole_days
from pmtools.ingest.recognise.raw_table import VOID, RawTable
from pmtools.ingest.spelling import per_value, search, tidy
from pmtools.ingest.zones import (
    LARGEST_OFFSET,
    SOLAR,
    STANDARD,
    UTC_OFFSET,
    as_duration,
    check_zone,
    civil_offsets,
    fixed_offset,
    solar_offsets,
    standard_offsets,
)
from pmtools.table.measurements.resampling import reading_interval
from pmtools.table.time.steps import DAY

# A feed with no more times than this, all at midnight, may be an hourly one with gaps.
_FEW_TIMES_IN_FEED = 8
_CLOCK_IN_NAME = r"(?:utc|gmt)(?:\s*[+-]\d\d?(?::?\d\d)?)?"
# Times of day give an offset only up to whole days. It is taken to lie in the 24 hours from this one up.
_LOWEST_OFFSET = -11.5


def with_standard_times(table: RawTable, time_roles: list[str], context: FileContext) -> RawTable:
    """Rewrite `time` as our table has it, and add DAILY and, where it is known, UTC_OFFSET."""
    table = _with_daily(table, context)
    if table.rows.is_empty():
        return table
    return on_standard_clock(table, time_roles, context)


def on_standard_clock(table: RawTable, time_roles: list[str], context: FileContext) -> RawTable:
    """The same for rows that have DAILY already."""
    clock = clock_of(table, time_roles, context)
    stamps_end_periods = _stamps_end_periods(table, time_roles, context)
    zones = _zones(table, clock, context)
    offsets = stated_offsets(table, context)
    if clock == SOLAR:
        offsets = offsets.fill_null(_offsets_by_longitude(table))
        clock = STANDARD
    rows = table.rows.with_columns(offset=offsets)
    times_may_move = stamps_end_periods or clock or (zones != "").any() or offsets.count()
    if not times_may_move:
        return replace(table, rows=rows)

    rows = rows.with_columns(series=table.series_ids(), zone=zones)
    if stamps_end_periods and rows["seconds"].count():
        context.explain("stamps are the ends of their periods, and were moved to the starts")
        rows = rows.with_columns(pl.col("time") - _period_lengths(rows))

    stamps_have_offsets = table.rows["offset"].count() > 0
    rows_by_zone = rows.partition_by("zone") if (zones != zones[0]).any() else [rows]
    moved = [_in_standard_time(group, clock, stamps_have_offsets, context) for group in rows_by_zone]
    time = pl.when(DAILY).then(date_of_day(pl.col("time"))).otherwise("time")
    return replace(table, rows=pl.concat(moved, how="diagonal").with_columns(time))


def clock_of(table: RawTable, time_roles: list[str], context: FileContext) -> str:
    """What the user, the titles, a header such as 'Time (UTC+7)' or the provider says; else ''."""
    header = table.header
    names = " ".join(header.name_of(role) for role in time_roles)
    return (
        context.options.overrides.get("clock")
        or header.from_titles("clock")
        or search(_CLOCK_IN_NAME, names)
        or table.provider.clock
    )


def _stamps_end_periods(table: RawTable, time_roles: list[str], context: FileContext) -> bool:
    if table.provider.dated_days and "stamp" not in context.options.overrides and table.rows[DAILY].any():
        return False
    if table.provider.stamp:
        return table.provider.stamp == "end"
    if "end" in time_roles:
        return True
    seconds = table.rows["seconds"]
    hours_run_to_24 = seconds.max() == SECONDS_PER_DAY and seconds.min() != 0
    if not hours_run_to_24:
        return False
    if context.options.feed:
        raise DataError("hours run to 24, which the next feed may not show; add --stamp end or --stamp start")
    context.warn("hours run to 24, so they were read as ends of periods; say which with --stamp end or start")
    return True


def _zones(table: RawTable, clock: str, context: FileContext) -> pl.Series:
    """The zone of each row's station, or '' where it is not known."""
    provider = table.provider
    cells = table.role("zone")
    own_zones = table.role("iana_zone")
    if cells is None and own_zones is not None and not provider.zone:
        # Beside our own `zone`, times are standard already, unless they say that they are on another clock.
        is_on_other_clock = pl.col("offset").is_not_null() | pl.lit(bool(clock))
        return table.rows.select(pl.when(is_on_other_clock).then(tidy(own_zones)).fill_null("")).to_series()
    if cells is None or "zone" in context.options.overrides:
        return pl.repeat(provider.zone, len(table.rows), eager=True)

    def zone_of(cell: str) -> str:
        if provider.zones:
            return next((zone for pattern, zone in provider.zones.items() if search(pattern, cell)), provider.zone)
        try:
            check_zone(cell.strip())
        except UsageError:
            raise DataError(f"'{cell}' is not a time zone; give the stations' zone with --zone") from None
        return cell.strip()

    return per_value(cells, zone_of).fill_null(provider.zone)


def stated_offsets(table: RawTable, context: FileContext) -> pl.Series:
    """Each stamp's offset from UTC, from the stamp itself or else from another column."""
    offsets = table.rows["offset"]
    if "clock" in context.options.overrides:
        return offsets

    in_hours = table.role("utc_offset")
    if in_hours is not None:
        if in_hours.dtype.is_numeric():
            hours = in_hours.cast(pl.Float64).fill_nan(None).clip(-LARGEST_OFFSET, LARGEST_OFFSET)
        else:
            hours = per_value(tidy(in_hours), lambda cell: fixed_offset(cell.replace(",", ".")), pl.Float64)
        offsets = offsets.fill_null(hours)

    in_seconds = table.role("utc_offset_seconds")
    if in_seconds is not None:
        hours = in_seconds.cast(pl.Float64, strict=False).fill_nan(None) / SECONDS_PER_HOUR
        offsets = offsets.fill_null(hours.clip(-LARGEST_OFFSET, LARGEST_OFFSET))

    utc_times = table.role("utc")
    if utc_times is not None and table.rows["seconds"].count():
        # Only the time of day is compared, as a spreadsheet may have respelled the date.
        hours = (table.rows["seconds"] - parse_times_of_day(utc_times)) / SECONDS_PER_HOUR
        offsets = offsets.fill_null((hours - _LOWEST_OFFSET) % 24 + _LOWEST_OFFSET)
    return offsets


def _offsets_by_longitude(table: RawTable) -> pl.Series:
    """Null for days, as a date means the same day by any clock, and where the table does not give its place."""
    offsets = pl.when(~pl.col(DAILY).fill_null(False)).then(solar_offsets(longitudes(table)))
    return table.rows.select(offsets).to_series()


def _with_daily(table: RawTable, context: FileContext) -> RawTable:
    """Add the DAILY column."""
    if context.options.is_download:
        # An hour that happens to be alone at midnight is no day.
        return replace(table, rows=table.rows.with_columns(pl.lit(False).alias(DAILY)))
    is_feed = context.options.feed
    if "duration" not in table.header.roles:
        table = with_whole_days(table, _FEW_TIMES_IN_FEED + 1 if is_feed else 2, context)
    elif table.rows["seconds"].count():
        return with_stated_periods(table, context)
    return replace(table, rows=table.rows.with_columns(_covers_a_day(table, is_feed).alias(DAILY)))


def _covers_a_day(table: RawTable, is_feed: bool) -> pl.Series:
    """For a table that has only its times to tell."""
    seconds = table.rows["seconds"]
    has_time_of_day = seconds.count() > 0
    all_at_midnight = (seconds % SECONDS_PER_DAY).sum() == 0
    few_times = _FEW_TIMES_IN_FEED if is_feed else 1
    if all_at_midnight and has_time_of_day and table.rows["time"].n_unique() <= few_times:
        return pl.repeat(None, len(seconds), dtype=pl.Boolean, eager=True)
    return pl.repeat(all_at_midnight, len(seconds), dtype=pl.Boolean, eager=True)


def _period_lengths(rows: pl.DataFrame) -> pl.Series:
    """How long each reading lasts: a day, or its series' usual spacing up to an hour. Guidance says so itself."""
    if PERIOD_HOURS in rows.columns:
        return rows.select(as_duration(pl.col(PERIOD_HOURS))).to_series()
    usual = pl.duration(seconds=reading_interval().over("series").fill_null(SECONDS_PER_HOUR), time_unit="us")
    return rows.select(pl.when(DAILY).then(DAY).otherwise(usual)).to_series()


def _in_standard_time(rows: pl.DataFrame, clock: str, stamps_have_offsets: bool, context: FileContext) -> pl.DataFrame:
    """Move rows that share a zone from their clock to that zone's standard time."""
    zone = rows["zone"][0]
    clock = clock or zone
    clock_is_a_zone = clock not in ("", STANDARD)
    some_have_offsets = rows["offset"].count() > 0
    some_lack_offsets = rows["offset"].has_nulls()
    if some_lack_offsets and clock_is_a_zone:
        rows = _with_offsets_of_clock(rows, clock, context)
    elif some_lack_offsets and some_have_offsets and stamps_have_offsets and not zone:
        example = rows["time"].filter(rows["offset"].is_null())[0]
        raise DataError(f"{example} has no UTC offset but other times do; add --zone")

    if zone:
        standard = standard_offsets(rows["time"], zone)
    elif clock_is_a_zone and not some_have_offsets:
        standard = standard_offsets(rows["time"], clock)
    else:
        # The assemble stage takes each station's smallest offset for its standard one.
        standard = rows["offset"]
    if not standard.count():
        return rows

    source = clock if some_lack_offsets else "the offsets that the file states"
    context.explain(f"times are stamped in {source}, and put in the standard time of {zone or 'the same zone'}")
    # A date means the same day by any clock.
    shift = pl.when(DAILY).then(0.0).otherwise(pl.lit(standard) - pl.col("offset")).fill_null(0.0)
    return rows.with_columns(pl.col("time") + as_duration(shift), standard.alias(UTC_OFFSET))


def _with_offsets_of_clock(rows: pl.DataFrame, clock: str, context: FileContext) -> pl.DataFrame:
    """Fill in the offsets that the file does not state, and leave out the rows for which that cannot be done."""
    if VOID in rows.columns and fixed_offset(clock) is None:
        instant = pl.col("time").dt.replace_time_zone(clock, ambiguous="earliest", non_existent="null")
        rows = rows.filter(instant.is_not_null() | ~pl.col(VOID))
    if rows[DAILY].fill_null(False).all():
        of_clock = standard_offsets(rows["time"], clock)
    else:
        of_clock = civil_offsets(rows["time"], clock, rows["series"])
    rows = rows.with_columns(offset=rows["offset"].fill_null(of_clock))
    if not rows["offset"].has_nulls():
        return rows
    example = rows["time"].filter(rows["offset"].is_null())[0]
    context.warn(
        f"{example} came twice in {clock} but is in the file once, so it was "
        "left out; if the file ignores daylight saving, add --clock standard"
    )
    return rows.drop_nulls("offset")
