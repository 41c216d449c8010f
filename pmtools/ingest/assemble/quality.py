"""Readings that cannot be true: those from the future, from stuck sensors, and from failed laser channels."""

from datetime import UTC, datetime, timedelta

import polars as pl

from pmtools.errors import at_stations
from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.corrections import PM25_RAW_B
from pmtools.ingest.options import Options
from pmtools.ingest.providers.description import CHANNELS
from pmtools.ingest.zones import LARGEST_OFFSET, UTC_OFFSET, as_duration
from pmtools.progress import log
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.readings import Readings
from pmtools.table.gate.rules import stuck_after_moving
from pmtools.table.gate.suspect import MOVING_WEATHER, Suspects, find_suspect
from pmtools.table.grid import Table
from pmtools.table.measurements.validity import LIMITS
from pmtools.table.schema import PARTICLES, PM25_RAW, POLLUTANTS
from pmtools.table.time.steps import HOUR

LIMITS_WITH_CHANNELS = LIMITS | {channel: LIMITS[measurement] for channel, measurement in CHANNELS.items()}
LIMITS_WITH_CHANNELS |= {PM25_RAW: LIMITS["pm25"], PM25_RAW_B: LIMITS["pm25"]}
MAY_STICK = (PM25_RAW, *PARTICLES, *MOVING_WEATHER)

# The US EPA's rule for two-channel sensors. Each channel must have this share of an hour's readings...
CHANNEL_COVERAGE = 0.9
# ...and their means must not differ both by this many µg/m³ and by this share.
MAX_CHANNEL_GAP = 5
MAX_RELATIVE_CHANNEL_GAP = 0.7
# A station that loses this share of its readings to that rule gets a warning.
_SHARE_WORTH_A_WARNING = 0.1
# One instrument's noise may take all three sizes of particles below zero.
_MIN_NEGATIVE_POLLUTANTS = 4


def without_future(rows: pl.DataFrame, file_name: str) -> pl.DataFrame:
    """Where a station's zone is not known, it is taken to be as far ahead of UTC as any."""
    offset = pl.lit(LARGEST_OFFSET)
    if UTC_OFFSET in rows.columns:
        offset = pl.col(UTC_OFFSET).fill_null(LARGEST_OFFSET)
    now = datetime.now(UTC).replace(tzinfo=None)
    is_future = rows.select(pl.col("time") - as_duration(offset) > now).to_series()
    if is_future.any():
        station, time = rows.filter(is_future).select("station", "time").row(0)
        where = f" at station '{station}'" if station else ""
        log.warning(
            f"{file_name}: left out {is_future.sum():,} rows stamped in the future, first {time}{where}; "
            "check the feed's clock"
        )
    return rows.filter(~is_future)


def without_fault_codes(frame: pl.DataFrame) -> pl.DataFrame:
    """A failed sensor writes one code in all its columns. -1 may be PM2.5's noise, but not beside a humidity of -1."""
    names = [name for name in LIMITS if name in frame.columns]
    lowest = frame.select(pl.col(names).min()).row(0) if names else ()
    negative = {name: low for name, low in zip(names, lowest, strict=True) if low is not None and low < 0}
    codes = [
        pl.when(pl.col(name) < LIMITS[name][0]).then(name) for name, low in negative.items() if low < LIMITS[name][0]
    ]
    if not codes:
        return frame
    cleaned = []
    for name in negative:
        is_code = pl.any_horizontal(pl.col(name).eq_missing(code) for code in codes)
        # Impossible values have a rule of their own.
        cleaned.append(pl.when(~is_code | (pl.col(name) < LIMITS[name][0])).then(name))
    return frame.with_columns(cleaned)


def without_negative_rows(frame: pl.DataFrame) -> pl.DataFrame:
    """A station that is down may write -1 for every pollutant. Noise never takes them all below zero at once."""
    names = [name for name in POLLUTANTS if name in frame.columns]
    if len(names) < _MIN_NEGATIVE_POLLUTANTS:
        return frame
    pollutants = frame.select(names)
    is_down = pollutants.max_horizontal() < 0
    if not is_down.any():
        return frame
    is_down &= pollutants.select(pl.sum_horizontal(pl.all().is_not_null())).to_series() >= _MIN_NEGATIVE_POLLUTANTS
    return frame.with_columns(pl.when(~is_down.fill_null(False)).then(pl.col(names)))


def without_stuck(
    frame: pl.DataFrame, options: Options, step: timedelta, may_change: pl.Series | None = None
) -> pl.DataFrame:
    """Remove a sorted table's values once a sensor that used to move has repeated itself for too long.

    That is `options.stuck` readings, or as many hours if the step is finer; 0 removes nothing. Only earlier values
    decide, so a row's fate is the same in a live feed as afterwards. `may_change` limits which rows lose a value.
    """
    readings = options.stuck
    if not readings:
        return frame
    for name in MAY_STICK:
        if name not in frame.columns:
            continue
        series = Readings.of(frame, name, step)
        limit = readings * series.per_hour
        # Gaps do not end a run.
        stuck = series.rows[stuck_after_moving(series, name, readings).from_reading(limit + 1).positions()]
        if may_change is not None:
            stuck = stuck[may_change.gather(stuck).to_numpy()]
        if len(stuck):
            station, time, value = frame.select("station", "time", name).row(int(stuck[0]))
            where = f", station {station!r}" if station else ""
            advice = options.advice(", and if it is sound add --stuck 0")
            log.warning(
                f"removed {len(stuck):,} {name} values that repeat {limit} earlier ones, first {value:g} "
                f"at {time}{where}; check the sensor{advice}"
            )
            frame = frame.with_columns(frame[name].clone().scatter(stuck, None))
            if name == PM25_RAW and "pm25" in frame.columns:
                # Humidity keeps the corrected value of a stuck sensor moving.
                frame = frame.with_columns(frame["pm25"].clone().scatter(stuck, None))
    return frame


def without_suspect_parts(frame: pl.DataFrame, own_step: timedelta, period: timedelta) -> pl.DataFrame:
    """Remove the suspect readings that a mean over `period` would blend with good ones, and so hide from the gate.

    A period that has only suspect readings keeps them, because their mean shows the same fault.
    """
    table = Table(frame, own_step)
    # Which stations share a batch is chance, so no neighbour has a say.
    no_neighbours = Neighbours(frame.clear().lazy())
    # `--stuck` decides about repeats.
    readings = find_suspect(table, no_neighbours, find_stuck=False).readings
    if readings.is_empty():
        return frame

    in_period = ["station", pl.col("time").dt.truncate(period)]
    blended = []
    for (name,), found in readings.group_by("name", maintain_order=True):
        counts = frame.select(pl.col(name).count().over(in_period)).to_series().gather(found["row"])
        blended.append(Suspects(found.filter(pl.len().over(in_period) < counts)))
    left_out = Suspects.joined(blended)
    left_out.warn("left out of the means")
    cleaned = left_out.removed_from(table).frame
    if PM25_RAW not in frame.columns or "pm25" not in left_out.names:
        return cleaned
    # Later commands judge the mean by its raw value.
    return cleaned.with_columns(frame[PM25_RAW].clone().scatter(left_out.of("pm25").readings["row"], None))


def with_agreeing_channels(frame: pl.DataFrame, ledger: Ledger, is_feed: bool) -> pl.DataFrame:
    """Replace a sensor's two channels by their mean, in the hours in which both report and agree."""
    for second, first in (CHANNELS | {PM25_RAW_B: PM25_RAW}).items():
        if second not in frame.columns:
            continue
        if first in frame.columns:
            frame = _with_mean_of_channels(frame, first, second, ledger, is_feed)
        else:
            frame = frame.rename({second: first})
    return frame


def _with_mean_of_channels(frame: pl.DataFrame, first: str, second: str, ledger: Ledger, is_feed: bool) -> pl.DataFrame:
    channel_a = pl.col(first)
    channel_b = pl.col(second)
    station_hour = ["station", pl.col("time").dt.truncate(HOUR)]
    seconds_apart = pl.col("time").diff().dt.total_seconds().median().over("station").fill_null(3600)
    needed = CHANNEL_COVERAGE * 3600 / seconds_apart
    gap = (channel_a.mean() - channel_b.mean()).abs()
    level = (channel_a.mean() + channel_b.mean()) / 2
    checks = frame.select(
        has_both=(channel_b.count() > 0).over("station"),
        has_enough=pl.min_horizontal(channel_a.count(), channel_b.count()).over(station_hour) >= needed,
        agree=~((gap > MAX_CHANNEL_GAP) & (gap > MAX_RELATIVE_CHANNEL_GAP * level)).over(station_hour),
    )
    is_good = (checks["has_enough"] & checks["agree"]).fill_null(False)
    is_lost = checks["has_both"] & ~is_good
    lost = frame.filter(is_lost)
    ledger.drop(lost[first].count() + lost[second].count(), "values whose channels fail or disagree", first)
    ledger.merged += int((~is_lost & frame[first].is_not_null() & frame[second].is_not_null()).sum())
    # A feed's first and last hour are cut short, and are no fault.
    _warn_of_channels(frame, first, is_lost & ~checks["agree"] if is_feed else is_lost, checks["agree"])
    mean = pl.when(is_good).then(pl.mean_horizontal(channel_a, channel_b))
    # A station with only one channel keeps it as it is.
    value = pl.when(checks["has_both"]).then(mean).otherwise(channel_a)
    return frame.with_columns(value.alias(first)).drop(second)


def _warn_of_channels(frame: pl.DataFrame, name: str, is_lost: pl.Series, agree: pl.Series) -> None:
    rows = frame.select("station", lost=is_lost, disagree=is_lost & ~agree)
    stations = rows.group_by("station", maintain_order=True).agg(pl.col("lost", "disagree").sum(), pl.len())
    worst = stations.filter(pl.col("lost") >= _SHARE_WORTH_A_WARNING * pl.col("len"))
    if worst.is_empty():
        return
    lost, disagree, total = worst.select(pl.col("lost", "disagree", "len").sum()).row(0)
    amount = f"all {total:,}" if lost == total else f"{lost:,} of {total:,}"
    cause = "the channels disagree" if disagree >= lost / 2 else "a channel has too few readings in the hour"
    log.warning(
        f"removed {amount} {name} readings{at_stations(worst['station'].to_list())}, because {cause}; check the sensor"
    )
