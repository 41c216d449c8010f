"""Choose a table's time step, and put its rows on that step, cleaned."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.ingest.accounting.ledger import value_counts
from pmtools.ingest.assemble.collection import Stores
from pmtools.ingest.assemble.lone_times import without_lone_times
from pmtools.ingest.assemble.means import means_of, with_one_step_each
from pmtools.ingest.assemble.quality import (
    LIMITS_WITH_CHANNELS,
    with_agreeing_channels,
    without_fault_codes,
    without_negative_rows,
    without_stuck,
    without_suspect_parts,
)
from pmtools.ingest.assemble.row_store import RowStore, station_ranges
from pmtools.ingest.assemble.stations import with_whole_facts
from pmtools.ingest.assemble.usual_grid import UsualGrid
from pmtools.ingest.corrections import EQUATION, with_corrected_pm25
from pmtools.ingest.marks import with_counts
from pmtools.ingest.options import Options
from pmtools.ingest.parse.readings import Resolution
from pmtools.ingest.parse.repeats import FILE_ORDER, merge_repeats
from pmtools.ingest.zones import UTC_OFFSET, on_one_offset
from pmtools.progress import log
from pmtools.table.files.ahead import read_ahead
from pmtools.table.grid import MAX_STEPS_PER_TIME, SPARE_STEPS
from pmtools.table.measurements.resampling import COVERAGE, expected_readings
from pmtools.table.measurements.validity import without_impossible
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.time.steps import DAY, HOUR, MINUTE, format_steps

# How often a sensor without a fixed step is taken to report, when judging whether it is stuck.
_IRREGULAR_SPACING = 2 * MINUTE


def usable_stores(stores: Stores, options: Options) -> Stores:
    """The stores that go into the table. Daily and finer rows can share only a daily one."""
    stores = dict(stores)
    every = options.every
    if Resolution.UNKNOWN in stores and len(stores) > 1:
        unknown = stores.pop(Resolution.UNKNOWN)
        known = stores.get(Resolution.SUB_DAILY) or stores[Resolution.DAILY]
        known.add(unknown.rows)
        known.provider_step = known.provider_step or unknown.provider_step
    if len(stores) == 1 or (every and every >= DAY):
        return stores

    daily = stores.pop(Resolution.DAILY)
    daily_files = sorted(set(daily.files))
    finer_files = stores[Resolution.SUB_DAILY].files
    only_daily = [name for name in daily_files if name not in finer_files]
    if only_daily and not every:
        raise DataError(f"{only_daily[0]} is daily but {finer_files[0]} is not; add --every 1d to use both")
    log.warning(f"left out the daily rows of {listing(daily_files, 3)}; --every 1d uses them")
    counts = daily.rows.lazy().count().collect()
    for name in value_counts(counts):
        options.ledger.drop(counts[name].item(), "daily values among finer ones", name)
    return stores


def choose_step(stores: Stores, options: Options) -> timedelta:
    """The step that the user asked for, else the provider's if the data is finer, else the data's own."""
    step = _step_of_table(stores, options)
    if options.is_download:
        return step
    for resolution, store in stores.items():
        own_step = _own_step(resolution, store, options) or HOUR
        # Averaging hours to days must not let through a date that is refused among the hours.
        _check_span(store, min(step, max(own_step, HOUR)), options)
    return step


def _step_of_table(stores: Stores, options: Options) -> timedelta:
    own_steps = [_own_step(resolution, store, options) for resolution, store in stores.items()]
    finest = min(own_step or HOUR for own_step in own_steps)
    if not options.every:
        return max([finest, *(store.provider_step for store in stores.values() if store.provider_step)])

    # Hourly data with gaps can look like data with steps of some hours.
    may_be_hourly = finest < DAY and options.every >= HOUR
    is_irregular = None in own_steps
    if options.every < finest and not may_be_hourly and not is_irregular:
        found = format_steps(1, finest)
        asked = format_steps(1, options.every)
        raise UsageError(f"the data has {found} steps, which --every {asked} cannot make finer; drop the flag")
    return options.every


def _check_span(store: RowStore, step: timedelta, options: Options) -> None:
    """Name a row that lies far from all the others. Refuse it if no other command could read the table."""
    times = store.times
    longest = int(times.diff().arg_max() or 0)
    jump = f"time jumps from {times[longest - 1]} to {times[longest]}"
    if _is_too_long(times, step):
        raise DataError(f"{jump}; correct the wrong date")

    lone = times.filter(~times.is_in(without_lone_times(times).implode()))
    if len(lone) and not options.feed:
        station = store.rows.lazy().filter(time=lone[0]).select("station").head(1).collect().item()
        where = f" at station '{station}'" if station else ""
        log.warning(f"time {lone[0]}{where} lies far from all the others, and was kept; check its date")
    elif step == HOUR and not options.every and not store.provider_step and _are_minutes_far_apart(times):
        log.warning(f"{jump}, too far for steps of minutes, so they were averaged over hours; check both dates")


def _is_too_long(times: pl.Series, step: timedelta) -> bool:
    return bool((times[-1] - times[0]) // step > MAX_STEPS_PER_TIME * len(times) + SPARE_STEPS)


def _are_minutes_far_apart(times: pl.Series) -> bool:
    interval = times.diff().median()
    if not isinstance(interval, timedelta) or interval % MINUTE:
        return False
    return _is_too_long(times, interval)


def _grid(resolution: Resolution, store: RowStore, options: Options) -> UsualGrid | None:
    """The grid to put odd stamps on. If the user asks for a finer step, they may be readings in their own right."""
    if resolution is not Resolution.SUB_DAILY or store.grid is None:
        return None
    if options.is_download and store.grid.step > HOUR:
        # These are hours with gaps.
        return None
    if options.every and options.every < min(store.grid.step, HOUR):
        return None
    return store.grid


def _own_step(resolution: Resolution, store: RowStore, options: Options) -> timedelta | None:
    """None for readings at irregular instants."""
    if resolution is Resolution.DAILY:
        return DAY
    if resolution is Resolution.SUB_DAILY:
        grid = _grid(resolution, store, options)
        return grid.step if grid else store.step
    # A few rows at midnight are days if the user wants days, but a feed's may be the first hour of one.
    wants_days = options.every is not None and options.every >= DAY
    return DAY if wants_days and not options.feed else HOUR


def batches_on_step(stores: Stores, step: timedelta, options: Options) -> Iterator[pl.DataFrame]:
    """Batches of whole stations, with one row for each station and time."""
    # A source's own daily values come last, so they win over means of its hours.
    resolutions = sorted(stores, key=lambda resolution: resolution is Resolution.DAILY)
    ledger = options.ledger

    def rows_of(stations: tuple[str, str]) -> dict[Resolution, pl.DataFrame]:
        return {resolution: store.between(*stations).rechunk() for resolution, store in stores.items()}

    for rows in read_ahead(map(rows_of, station_ranges(stores.values()))):
        frames = []
        had_readings = False
        for resolution in resolutions:
            store = stores[resolution]
            own_step = _own_step(resolution, store, options)
            grid = _grid(resolution, store, options)
            frame = rows.pop(resolution)
            if grid:
                frame = grid.with_stamps_moved(frame)
            frame = _cleaned(frame, resolution, own_step, options)
            if grid:
                frame = ledger.merge_difference(frame, grid.with_rest_averaged(frame))
            frame = _corrected(frame, step, options)
            if own_step is None or own_step < step:
                trusted = without_suspect_parts(frame, own_step or _IRREGULAR_SPACING, step)
                frame = ledger.drop_difference(frame, trusted, "suspect values that a mean would hide")
            had_readings |= _has_readings(frame)
            means = _averaged(frame, store.times, own_step, step, options)
            if options.feed and means is not frame:
                means = with_counts(means, frame, own_step, step)
            frames.append(means)
        batch = _later_over_earlier(frames, options)
        if had_readings and not options.feed and not _has_readings(batch):
            advice = options.advice("; use a shorter --every")
            log.warning(f"no period has {COVERAGE:.0%} of its readings, so all are empty{advice}")
        yield with_whole_facts(batch)


def _has_readings(frame: pl.DataFrame) -> bool:
    return any(frame[name].count() for name in MEASUREMENTS if name in frame.columns)


def _cleaned(frame: pl.DataFrame, resolution: Resolution, own_step: timedelta | None, options: Options) -> pl.DataFrame:
    if resolution is Resolution.DAILY and UTC_OFFSET in frame.columns:
        # Dates do not move with the offset.
        frame = frame.with_columns(pl.col(UTC_OFFSET).min().over("station"))
    frame = on_one_offset(frame)
    ledger = options.ledger
    sound = without_negative_rows(without_fault_codes(frame))
    frame = ledger.drop_difference(frame, sound, "values that are their row's fault code")
    frame = possible_values(frame, options)
    if "repeats" in options.overrides:
        frame = merge_repeats(frame, options.overrides["repeats"], ledger)
    elif options.is_instalment:
        frame = merge_repeats(frame, "", ledger, log.debug, files_correct_each_other=True)
    else:
        frame = merge_repeats(frame, "", ledger, log.warning)
    moving = without_stuck(frame, options, own_step or _IRREGULAR_SPACING)
    frame = ledger.drop_difference(frame, moving, "values of stuck sensors")
    return with_agreeing_channels(frame, ledger, options.feed)


def possible_values(frame: pl.DataFrame, options: Options) -> pl.DataFrame:
    # The ledger says in one line what the gate would say for each batch and column.
    possible = without_impossible(frame, LIMITS_WITH_CHANNELS, explain=lambda text: None)
    return options.ledger.drop_difference(frame, possible, "values outside what is possible")


def _corrected(frame: pl.DataFrame, step: timedelta, options: Options) -> pl.DataFrame:
    if EQUATION not in frame.columns:
        return frame
    # A sensor that has no humidity would give the same warning in every feed.
    corrected = with_corrected_pm25(frame, step, log.debug if options.feed else log.warning)
    options.ledger.added += corrected["pm25"].count() - frame["pm25"].count()
    # The equation for smoke turns a failed laser's highest counts into more than any air holds.
    return possible_values(corrected, options)


def _averaged(
    frame: pl.DataFrame, all_times: pl.Series, own_step: timedelta | None, step: timedelta, options: Options
) -> pl.DataFrame:
    """`all_times` are those of every batch, so that all batches are treated alike."""
    if own_step is None:
        own_step = min(step, HOUR)
        options.ledger.note("", f"averaged irregular readings over each {format_steps(1, own_step)} of the clock")
        frame = means_of(frame, own_step, pl.lit(1), options.ledger)
    # Readings at ten past each hour have the right step, but --every 1h asks for clock hours.
    is_off_the_clock = options.every is not None and (all_times.dt.truncate(step) != all_times).any()
    if own_step >= step and not is_off_the_clock:
        return frame

    options.ledger.note("", f"averaged to {format_steps(1, step)}, where {COVERAGE:.0%} of the readings are there")
    if own_step < HOUR:
        frame = with_one_step_each(frame, min(step, HOUR), options.ledger)
    return means_of(frame, step, COVERAGE * expected_readings(step, own_step), options.ledger)


def _later_over_earlier(frames: list[pl.DataFrame], options: Options) -> pl.DataFrame:
    if len(frames) == 1:
        return frames[0]
    numbered = [frame.with_columns(pl.lit(order).alias(FILE_ORDER)) for order, frame in enumerate(frames)]
    return merge_repeats(pl.concat(numbered, how="diagonal_relaxed"), "last", options.ledger)
