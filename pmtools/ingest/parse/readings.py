"""From one raw table to readings: first its rows' times, then its layout, then stations and values."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

from pmtools.errors import listing
from pmtools.ingest.accounting.advice import on_repeats
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.columns import ValueColumn
from pmtools.ingest.parse.layouts import label_positions, parts_of, value_positions
from pmtools.ingest.parse.repeats import NotRepeats, merge_repeats
from pmtools.ingest.parse.reshape import days_to_rows, hours_to_rows, levels_to_value, stations_to_rows
from pmtools.ingest.parse.rows import with_title_table, without_overlong_rows, without_skipped_rows
from pmtools.ingest.parse.stations import with_other_zones_set_apart, with_stations
from pmtools.ingest.parse.times.periods import DAILY, cut_by_period
from pmtools.ingest.parse.times.stamp import Stamp, stamp_of
from pmtools.ingest.parse.times.standard_times import with_standard_times
from pmtools.ingest.parse.times.wall_times import with_wall_times
from pmtools.ingest.parse.values.column_values import read_values
from pmtools.ingest.parse.values.numbers import NumberReader
from pmtools.ingest.parse.values.sub_indices import refuse_sub_indices
from pmtools.ingest.parse.values.uncorrected import with_raw_set_aside, without_guessed_calibrations
from pmtools.ingest.parse.values.withdrawals import withdrawal_marks
from pmtools.ingest.providers.description import ORDINARY, Provider, Variable
from pmtools.ingest.recognise.header import Layout
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.zones import UTC_OFFSET
from pmtools.table.gate.filled import marked_measurements, without_filled
from pmtools.table.measurements.resampling import KEYS

# What else the rows may say of their periods. Only guidance has the last two.
_OF_PERIOD = (DAILY, "issued", "hours")


class Resolution(Enum):
    """How long a period each reading covers."""

    DAILY = auto()
    SUB_DAILY = auto()
    # Too few rows to tell, all at midnight.
    UNKNOWN = auto()


@dataclass(frozen=True)
class Readings:
    """What the parse stage hands to the assemble stage."""

    # Columns and units are those of the observation table, but rows may be repeated and in any order.
    frame: pl.DataFrame
    resolution: Resolution
    provider: Provider
    # Worked out only for a feed.
    stamp: Stamp | None = None


def parse_table(table: RawTable, context: FileContext) -> list[Readings]:
    """The table's readings, with daily ones apart from finer ones."""
    table, time_roles = rows_of_readings(table, context)
    if table.rows.is_empty():
        return []
    refuse_sub_indices(table, context)
    return [
        readings for rows in cut_by_period(table, time_roles, context) for readings in _parse(rows, time_roles, context)
    ]


def rows_of_readings(table: RawTable, context: FileContext) -> tuple[RawTable, list[str]]:
    """The rows that hold readings, with their wall times; and the roles that gave those."""
    wanted = without_skipped_rows(with_other_zones_set_apart(table, context), context)
    timed, time_roles = (wanted, []) if wanted.rows.is_empty() else with_wall_times(wanted, context)
    whole = without_overlong_rows(timed, context)

    # Counted only now, as a file whose dates are ambiguous is read again.
    ledger = context.ledger
    ledger.cells += table.cell_count
    ledger.drop(table.cell_count - wanted.cell_count, "cells in rows that the provider's description skips")
    ledger.drop(wanted.cell_count - timed.cell_count, "cells in rows without a time: blank lines, notes and totals")
    ledger.drop(timed.cell_count - whole.cell_count, "cells in rows that are longer than the header")
    return whole, time_roles


def _parse(table: RawTable, time_roles: list[str], context: FileContext) -> list[Readings]:
    """For a table that has its wall times."""
    cells_in_file = table.cell_count
    if table.provider.title_table:
        table = with_title_table(table)
    layout = table.header.layout
    context.explain(f"read as {table.provider.title or table.provider.name}, in the {layout} layout")
    count_labels(table, time_roles, cells_in_file, context)
    as_written = table

    if layout is Layout.HOURS:
        table = hours_to_rows(table, context)
    elif layout is Layout.DAYS:
        table = days_to_rows(table, context)
    elif layout is Layout.LONG and table.header.levels:
        table = levels_to_value(table, context)
    stamp = stamp_of(table, time_roles, context) if context.options.feed else None
    timed = with_standard_times(table, time_roles, context)
    positions = value_positions(table.header, time_roles)
    lost_rows = len(table.rows) - len(timed.rows)
    context.ledger.drop(lost_rows * len(positions), "cells in rows whose period is unclear or has no place")
    if timed.rows.is_empty():
        return []
    if layout is Layout.STATIONS:
        timed = stations_to_rows(timed, sorted(set(positions) - table.header.variables.keys()), context)

    frames = frames_of(timed, time_roles, context)
    if not frames:
        return []
    readings = []
    for resolution, frame in _by_resolution(pl.concat(frames, how="diagonal_relaxed")):
        if resolution is not Resolution.DAILY:
            moved = _with_totals_moved_back(frame, table.provider.ending)
            frame = context.ledger.drop_difference(frame, moved, "totals of a period before the file's rows")
        # A long table gives a frame for each variable, whose rows are now joined.
        is_plain_long_table = layout is not Layout.WIDE and table.provider.name == ORDINARY
        if len(frames) > 1 or table.provider.repeats or is_plain_long_table:
            frame = _joined(frame, as_written, time_roles, context)
        readings.append(Readings(frame, resolution, table.provider, stamp))
    return readings


def count_labels(table: RawTable, time_roles: list[str], cells_in_file: int, context: FileContext) -> None:
    """Account for the columns that hold no values. From here on, only the others are followed."""
    header = table.header
    height = len(table.rows)
    labels = label_positions(header, time_roles)
    values = value_positions(header, time_roles)
    context.ledger.labels += height * len(labels)
    for position in sorted(set(range(len(header.names))) - labels - set(values)):
        context.left_out(header.names[position], height)
    # Rows may be wider than the header, with empty cells, or have gained cells from the titles.
    surplus = cells_in_file - height * len(header.names)
    context.ledger.missing += max(0, surplus)
    context.ledger.added += max(0, -surplus)


def _joined(frame: pl.DataFrame, table: RawTable, time_roles: list[str], context: FileContext) -> pl.DataFrame:
    """One row for each station, monitor and time. `table` still has the columns that the frame has left out."""
    conflicts_are_expected = "repeats" in context.options.overrides or context.options.is_instalment
    report = context.explain if conflicts_are_expected else context.warn
    try:
        return merge_repeats(frame, table.provider.repeats, context.ledger, report, keep_monitors=True)
    except NotRepeats as refusal:
        header = table.header
        used = label_positions(header, time_roles) | set(value_positions(header, time_roles))
        # Names may be all that tells the stations apart.
        used -= header.positions_of(["name"])
        others = [table.named_cells(position) for position in range(len(header.names)) if position not in used]
        advice = on_repeats(table.rows.select("time", series=table.series_ids()), others, "station" in header.roles)
        raise (NotRepeats(refusal.first_time, advice) if advice else refusal) from None


def frames_of(table: RawTable, time_roles: list[str], context: FileContext) -> list[pl.DataFrame]:
    """A frame of times, stations and values for each part that the layout cuts the table into."""
    parts = parts_of(table, time_roles, context)
    if not parts:
        return []
    # In guidance, any column may be a variable.
    is_guidance = table.header.is_guidance
    measured_cells = [column.cells for _, columns in parts for column in columns if column.variable or is_guidance]
    numbers = NumberReader(measured_cells, table.provider, has_semicolons=table.separator == ";")
    if numbers.decimal == ",":
        context.explain("numbers have decimal commas")
    frames = [_frame(part, columns, numbers, context) for part, columns in parts]
    if table.header.layout is Layout.LONG:
        variables = [columns[0].variable for _, columns in parts]
        return _without_second_choices(variables, frames, context)
    return frames


def _frame(table: RawTable, columns: list[ValueColumn], numbers: NumberReader, context: FileContext) -> pl.DataFrame:
    times = table.rows.select(name for name in ("time", *_OF_PERIOD, UTC_OFFSET) if name in table.rows.columns)
    frame = with_stations(times, table, context)
    frame = frame.hstack([read_values(column, table, numbers, context) for column in columns])
    if context.options.feed:
        for column in columns:
            frame = frame.hstack(withdrawal_marks(column, frame[column.name], table, numbers, context))
    ledger = context.ledger
    frame = ledger.drop_difference(frame, without_guessed_calibrations(frame, columns), "values that a model guessed")
    if filled_names := marked_measurements(frame):
        context.warn(f"left out the values of {listing(filled_names)} that `pmtools fill` wrote; fill after `etl`")
        frame = ledger.drop_difference(frame, without_filled(frame), "cells that `pmtools fill` wrote")
    frame = with_raw_set_aside(frame, columns, table.provider, context)
    # Only a feed gets this far with rows that have no station.
    if frame["station"].has_nulls():
        return ledger.drop_difference(frame, frame.drop_nulls("station"), "values without a station")
    return frame


def _without_second_choices(
    variables: list[Variable | None], frames: list[pl.DataFrame], context: FileContext
) -> list[pl.DataFrame]:
    """Where two of a provider's parameters give one variable at a station and time, keep the better ranked."""
    ranks = [variable.rank if variable else 0 for variable in variables]
    kept: list[tuple[Variable | None, pl.DataFrame]] = []
    for index in sorted(range(len(frames)), key=lambda index: ranks[index]):
        variable = variables[index]
        frame = frames[index]
        for other, other_frame in kept:
            if variable and other and other.name == variable.name and other.rank < variable.rank:
                better = other_frame.drop_nulls(variable.name)
                keys = [name for name in (*KEYS, *_OF_PERIOD) if name in frame.columns]
                rest = frame.join(better, keys, "anti", maintain_order="left")
                frame = context.ledger.drop_difference(frame, rest, "values beside those of a better method")
        kept.append((variable, frame))
    return [frame for _, frame in kept]


def _by_resolution(frame: pl.DataFrame) -> Iterator[tuple[Resolution, pl.DataFrame]]:
    if frame.is_empty():
        return
    is_mixed = frame[DAILY].ne_missing(frame[DAILY].head(1)).any()
    groups = frame.partition_by(DAILY) if is_mixed else [frame]
    for rows in groups:
        if rows[DAILY].has_nulls():
            resolution = Resolution.UNKNOWN
        elif rows[DAILY].all():
            resolution = Resolution.DAILY
        else:
            resolution = Resolution.SUB_DAILY
        yield resolution, rows.drop(DAILY)


def _with_totals_moved_back(frame: pl.DataFrame, totals: list[str]) -> pl.DataFrame:
    """Move totals that are stamped at the end of their period to the row before, if that is one step earlier."""
    totals = [name for name in totals if name in frame.columns]
    if not totals:
        return frame
    gap_to_next = pl.col("time").shift(-1) - pl.col("time")
    next_totals = pl.when(gap_to_next == gap_to_next.min()).then(pl.col(totals).shift(-1)).over("station")
    return frame.sort(KEYS).with_columns(next_totals)
