"""Make a long table of one whose values stand in several columns: one for each hour, day, station or level."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.accounting.advice import refuse_forecasts, rename_flag
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.columns import stated_unit
from pmtools.ingest.parse.times.times_of_day import SECONDS_PER_HOUR
from pmtools.ingest.parse.values.flags import flag_positions, says_invalid
from pmtools.ingest.parse.values.numbers import MISSING_WORDS
from pmtools.ingest.providers.description import ORDINARY, ROLES, Provider
from pmtools.ingest.recognise.raw_table import VOID, RawTable
from pmtools.ingest.recognise.variables import may_name_a_station, names_a_statistic, names_an_index, pollutant_within
from pmtools.ingest.spelling import fold, search, split_note
from pmtools.ingest.units import conversion

# This many rows show which columns may be text.
_SAMPLE_ROWS = 20
_STARTS_A_NUMBER = r"^\s*[-+−<]?\s*[.,]?\d"


def hours_to_rows(table: RawTable, context: FileContext) -> RawTable:
    """From a row for each day to one for each hour."""
    hours = table.header.hours
    if not hours:
        raise DataError("no columns are named for hours, such as 0 to 23; check --layout")
    positions = sorted(hours, key=lambda position: hours[position])
    seconds = pl.Series([hours[position] * SECONDS_PER_HOUR for position in positions] * len(table.rows))
    table = _stacked(table, positions, {}, context, row_by_row=True)
    time = pl.col("time") + pl.duration(seconds=pl.lit(seconds), time_unit="us")
    is_void = table.first_column_of("value").is_null()
    if "flag" in table.header.roles:
        is_void |= pl.Series(says_invalid(table.named_cells(table.header.position_of("flag")), table.provider))
    return replace(table, rows=table.rows.with_columns(time, is_void.alias(VOID), seconds=seconds))


def days_to_rows(table: RawTable, context: FileContext) -> RawTable:
    """From a row for each month to one for each day. Every month has 31 columns, so some are no days."""
    days = table.header.days
    days_after = pl.Series([day - 1 for day in days.values()] * len(table.rows))
    table = _stacked(table, list(days), {}, context, row_by_row=True)
    months = table.rows["time"]
    table = replace(table, rows=table.rows.with_columns(pl.col("time") + pl.duration(days=pl.lit(days_after))))
    exists = table.rows["time"].dt.month() == months.dt.month()
    context.ledger.drop(int((~exists).sum()) * (1 + len(table.header.variables)), "cells after their month's last day")
    return table.filter(exists)


def levels_to_value(table: RawTable, context: FileContext) -> RawTable:
    """Take each row's value from the best checked column that has one."""
    columns = _of_one_type([table.cells(position) for position in table.header.levels])
    if columns[0].dtype == pl.String:
        columns = [_without_gaps(cells) for cells in columns]
    values = pl.select(pl.coalesce(columns)).to_series()
    filled = sum(cells.count() for cells in columns)
    context.ledger.drop(filled - values.count(), "values beside a better checked one")
    # A row without any value is counted as missing once more, when it is read.
    context.ledger.missing += len(values) * len(columns) - filled - values.null_count()
    return _with_roles(table, {"value": values})


def stations_to_rows(table: RawTable, positions: Sequence[int], context: FileContext) -> RawTable:
    """From a column for each station to a row for each. `positions` are the columns that may be stations."""
    header = table.header
    station_of = {position: _station_at(table, position) for position in positions}
    text_positions = _text_positions(table, positions)
    stations = [position for position in positions if station_of[position] and position not in text_positions]
    named_stations = table.role("station")
    if not stations or (named_stations is not None and named_stations.drop_nulls().n_unique() > 1):
        raise no_value_column(table, positions)
    if "variable" in header.roles and table.provider.name == ORDINARY and not table.provider.layout:
        _refuse_long_table(table, stations, has_text=bool(text_positions))
    if table.provider.variable and not table.provider.above:
        _refuse_other_pollutants([header.names[position] for position in stations], table.provider)
    for position in sorted(set(positions) - set(stations)):
        context.left_out(header.names[position], len(table.rows))

    facts: dict[str, Sequence[str | None]] = {"station": [station_of[position] for position in stations]}
    for role in header.provider.above.keys() - {"station"}:
        facts[role] = [header.above(position).get(role) for position in stations]
    if "unit" not in header.roles and not any(facts.get("unit", [])):
        facts["unit"] = [_unit_at(table, position) for position in stations]
    facts = {role: values for role, values in facts.items() if any(values)}
    return _stacked(table, stations, facts, context, row_by_row=False)


def no_value_column(table: RawTable, positions: Sequence[int]) -> DataError:
    names = [table.header.names[position].strip() for position in positions]
    refuse_forecasts(names)
    names = [name for name in names if name and not names_an_index(name)]
    if not names:
        return DataError(f"none of the columns {listing(map(repr, table.header.names))} can hold concentrations")
    column = names[0] if len(names) == 1 else "COLUMN"
    return DataError(
        f"no column of values among {listing(map(repr, names))}; name the one that holds the readings, "
        f"with {rename_flag(column, 'value')}"
    )


def _refuse_long_table(table: RawTable, stations: Sequence[int], has_text: bool) -> None:
    """Beside a column of pollutants, unknown columns are stations, or else the values and what describes them."""
    names = [table.header.names[position] for position in stations]
    may_name_stations_in_rows = has_text and len(names) == 1
    if may_name_stations_in_rows or not all(map(may_name_a_station, names)):
        raise DataError(f"{no_value_column(table, stations)}, or if each is a station, add --layout stations")


def _refuse_other_pollutants(stations: list[str], provider: Provider) -> None:
    """A column such as 'NO2 roadside' is no station's PM2.5."""
    stated = pollutant_within(provider.variable, provider)
    for name in stations:
        pollutant = pollutant_within(name, provider)
        # 'CO' and 'NO' are also parts of stations' codes.
        if pollutant not in (None, stated, "co", "no"):
            raise DataError(
                f"'{name}' seems to be {pollutant}, and no station's {provider.variable}; "
                f"to leave it out, add {rename_flag(name, '')}"
            )


def _station_at(table: RawTable, position: int) -> str | None:
    header = table.header
    provider = table.provider
    name = header.names[position].strip()
    if fold(name) in provider.renamed:
        return provider.renamed[fold(name)]
    if "station" in provider.above:
        return header.above(position).get("station")
    # pandas writes 'Unnamed: 3' for a column without a name.
    if name.startswith("Unnamed: ") or fold(name) == "aqi" or names_a_statistic(name):
        return None
    return search(provider.station_columns or ".+", name)


def _unit_at(table: RawTable, position: int) -> str | None:
    note = split_note(table.header.names[position]).note
    # 'Park (C)' has no unit, so only those of concentrations count in a station's name.
    if note and conversion("no2", note):
        return note
    return stated_unit(table.header, position) or None


def _text_positions(table: RawTable, positions: Sequence[int]) -> set[int]:
    """The columns that have words and no number, such as remarks or the day of the week."""
    sample = table.rows.head(_SAMPLE_ROWS).to_dict(as_series=False)
    text_positions = set()
    for position in positions:
        cells = [cell for cell in sample.get(str(position), []) if isinstance(cell, str)]
        if any(re.match(_STARTS_A_NUMBER, cell) for cell in cells):
            continue
        has_words = any(fold(cell) not in MISSING_WORDS and cell not in table.provider.missing for cell in cells)
        if has_words and not table.cells(position).str.contains(_STARTS_A_NUMBER).any():
            text_positions.add(position)
    return text_positions


def _stacked(
    table: RawTable,
    positions: Sequence[int],
    facts: Mapping[str, Sequence[str | None]],
    context: FileContext,
    row_by_row: bool,
) -> RawTable:
    """A row for each cell of these columns, with its flag. `facts` gives roles a value for each column."""
    header = table.header
    height = len(table.rows)
    cell_numbers = np.arange(height * len(positions))
    if row_by_row:
        cell_numbers = cell_numbers.reshape(len(positions), height).T.ravel()
    column_numbers, row_numbers = np.divmod(cell_numbers, height)

    def stack(columns: list[pl.Series]) -> pl.Series:
        cells = pl.concat(_of_one_type(columns), rechunk=True)
        return cells.gather(cell_numbers) if row_by_row else cells

    new_roles = {role: pl.Series(values, dtype=pl.String).gather(column_numbers) for role, values in facts.items()}
    new_roles["value"] = stack([table.cells(position) for position in positions])
    flags = flag_positions(header)
    flagged = [position for position in positions if position in flags]
    if flagged:
        no_flags = pl.repeat(None, height, dtype=pl.String, eager=True)
        flag_cells = stack([table.cells(flags[position]) if position in flags else no_flags for position in positions])
        new_roles["flag"] = flag_cells.alias(header.names[flags[flagged[0]]])

    # Columns that are named for a measurement, such as the weather, hold for each of the new rows.
    context.ledger.added += len(header.variables) * (len(cell_numbers) - height)
    kept = {str(position) for position in header.positions_of(ROLES) | header.variables.keys()}
    rows = table.rows.select(name for name in table.rows.columns if name in kept or not name.isdecimal())
    return _with_roles(replace(table, rows=rows[row_numbers]), new_roles)


def _with_roles(table: RawTable, columns: Mapping[str, pl.Series]) -> RawTable:
    """Add a column for each of these roles."""
    header = table.header
    positions = {role: len(header.names) + number for number, role in enumerate(columns)}
    # A flag's name says how to read it.
    names = [*header.names, *(cells.name if role == "flag" else "" for role, cells in columns.items())]
    rows = table.rows.with_columns(cells.alias(str(positions[role])) for role, cells in columns.items())
    return replace(table, header=replace(header, names=names, found={**header.found, **positions}), rows=rows)


def _of_one_type(columns: list[pl.Series]) -> list[pl.Series]:
    if len({cells.dtype for cells in columns}) == 1:
        return columns
    return [cells.cast(pl.String) for cells in columns]


def _without_gaps(cells: pl.Series) -> pl.Series:
    """Null for cells that have no digit."""
    return cells.set(~cells.str.contains(r"\d").fill_null(True), None)
