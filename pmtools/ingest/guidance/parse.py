"""From one raw table to rows of guidance."""

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.guidance.rows import unnamed_station
from pmtools.ingest.guidance.times import note_date_order, with_guidance_times
from pmtools.ingest.marks import is_mark
from pmtools.ingest.parse.layouts import value_positions
from pmtools.ingest.parse.readings import count_labels, frames_of, rows_of_readings
from pmtools.ingest.parse.times.periods import DAILY
from pmtools.ingest.recognise.header import Layout
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.table.grid import NO_STATION
from pmtools.table.guidance import holds_numbers
from pmtools.table.schema import KNOWN, as_numbers


def parse_guidance(table: RawTable, context: FileContext) -> pl.DataFrame:
    """Columns and units are those of the guidance table, but rows may be repeated and in any order, or none."""
    header = table.header
    if header.time_column is None:
        raise DataError("it has issued, but no time that is forecast; name that column with --rename 'COLUMN=time'")
    if header.layout not in (Layout.WIDE, Layout.LONG):
        raise DataError(f"guidance cannot have the {header.layout} layout; give it a row for each time and station")
    if table.rows.is_empty():
        return pl.DataFrame()

    note_date_order(table, context)
    table, time_roles = rows_of_readings(table, context)
    if table.rows.is_empty():
        return pl.DataFrame()
    context.explain(f"read as guidance, in the {header.layout} layout")
    label_roles = [*time_roles, "issued", "hours"]
    count_labels(table, label_roles, table.cell_count, context)
    timed = with_guidance_times(table, time_roles, context)
    lost_cells = (len(table.rows) - len(timed.rows)) * len(value_positions(table.header, label_roles))
    context.ledger.drop(lost_cells, "cells in rows whose issue or period is unclear")
    if timed.rows.is_empty():
        return pl.DataFrame()

    frames = frames_of(timed, label_roles, context)
    if not frames:
        raise DataError("it has issued, but no column of forecast values")
    frame = pl.concat(frames, how="diagonal_relaxed")
    frame = frame.drop(name for name in frame.columns if name == DAILY or is_mark(name))
    return _with_place_ids(_with_variables_as_floats(frame, context), context)


def _with_variables_as_floats(frame: pl.DataFrame, context: FileContext) -> pl.DataFrame:
    """A variable must not change its type with the spelling of its numbers."""
    others = frame.drop(*KNOWN, "issued", "hours", strict=False)
    for column in others.select(pl.col(pl.String)):
        is_number = column.str.replace(",", ".").cast(pl.Float64, strict=False).is_not_null()
        words = column.filter(~is_number).drop_nulls()
        if is_number.any() and len(words) and not column.name.startswith("_"):
            context.warn(
                f"'{column.name}' holds {words[0][:40]!r}, so it is text and no variable; "
                f"correct that, or if it stands for no value, add --missing {words[0][:40]!r}"
            )
    numbers = [name for name, dtype in others.schema.items() if holds_numbers(dtype)]
    return frame.with_columns(as_numbers(frame[name]) for name in numbers)


def _with_place_ids(frame: pl.DataFrame, context: FileContext) -> pl.DataFrame:
    if frame.is_empty() or frame["station"][0] != NO_STATION:
        return frame
    frame = frame.with_columns(unnamed_station(frame.columns))
    if frame["station"].has_nulls():
        time = frame.filter(pl.col("station").is_null())["time"][0]
        context.reject(f"a row for {time} has no station, and no lat and lon that can be used", "fill them in")
    return context.ledger.drop_difference(frame, frame.drop_nulls("station"), "values without a place")
