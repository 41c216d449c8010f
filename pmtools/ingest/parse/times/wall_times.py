"""Each row's time as the file writes it, from whichever columns hold it. dates.py says what stamps are."""

import re
from dataclasses import replace

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.times.calendars import calendar_dates, month_number
from pmtools.ingest.parse.times.dates import holds_dates, parse_stamps
from pmtools.ingest.parse.times.times_of_day import parse_times_of_day
from pmtools.ingest.providers.description import ROLES
from pmtools.ingest.recognise.raw_table import LINE, RawTable
from pmtools.ingest.spelling import fold, per_value, search

_SIX_DIGITS = r"\s*(\d\d)(\d\d)(\d\d)(?:\.0)?\s*"
_SAMPLE_CELLS = 20
_SUMMARY_LABEL = r"^\W*(grand )?(totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|promedio)\b"


def with_wall_times(table: RawTable, context: FileContext) -> tuple[RawTable, list[str]]:
    """The rows that have a time, with their stamps as further columns; and the roles that gave those."""
    stamps, date_roles = _dates(table, context)
    stamps, clock_roles = _with_times_of_day(stamps, date_roles, table)
    time_roles = [*date_roles, *clock_roles]

    timeless = stamps["time"].is_null()
    if timeless.any():
        _check_timeless_rows(table, timeless, time_roles, context)
    names = [f"'{table.header.name_of(role)}'" for role in time_roles]
    context.explain(f"time comes from {', '.join(names)}")
    return replace(table, rows=table.rows.hstack(stamps)).filter(~timeless), time_roles


def _dates(table: RawTable, context: FileContext) -> tuple[pl.DataFrame, list[str]]:
    """The stamps in the column or columns that hold the date, and the roles of those columns."""
    roles = table.header.roles
    candidates = [role for role in ("time", "date", "end", "day") if role in roles]
    for role in candidates:
        if holds_dates(table.first_column_of(role)):
            return stamps_in_column(table, role, context), [role]
    if "year" in roles and "month" in roles and "day" in roles:
        parts = ["year", "month", "day"]
        years, months, days = (_whole_numbers(table.first_column_of(role)) for role in parts)
        return _stamps_of_dates(calendar_dates(years, months, days)), parts
    if "year" in roles and "doy" in roles:
        return _stamps_of_dates(_dates_by_day_of_year(table)), ["year", "doy"]
    if table.header.days:
        years, months = (_whole_numbers(table.first_column_of(role)) for role in ("year", "month"))
        first_days = pl.repeat(1, len(years), dtype=pl.Int64, eager=True)
        return _stamps_of_dates(calendar_dates(years, months, first_days)), ["year", "month"]
    if not candidates:
        raise DataError(
            f"it has years but no days among {listing(table.header.names)}; "
            "if a column holds whole dates, name it with --rename 'COLUMN=time'"
        )
    # No column looks like dates. Reading the likeliest one anyway lets the message show a cell that is not a time.
    likeliest = candidates[0]
    return stamps_in_column(table, likeliest, context), [likeliest]


def stamps_in_column(table: RawTable, role: str, context: FileContext) -> pl.DataFrame:
    provider = table.provider
    cells = table.first_column_of(role)
    if provider.date_prefix and cells.dtype == pl.String:
        cells = cells.str.strip_prefix(provider.date_prefix)

    stated_order = context.options.overrides.get("date_order") or _order_in_name(table.header.name_of(role))
    if not stated_order and provider.date_order == "ymd":
        stated_order = "ymd"
    cells = _with_six_digits_parted(cells, stated_order)
    # A provider's day-month order yields to the column's own evidence, as a spreadsheet may have saved the file again.
    header_key = tuple(fold(name) for name in table.header.names)
    likely_order = context.date_orders.get(header_key) or provider.date_order

    stamps, order = parse_stamps(cells, stated_order, likely_order)
    context.date_orders[header_key] = order
    if order:
        context.explain(f"dates are read as {order}")
    return stamps


def _with_six_digits_parted(cells: pl.Series, order: str) -> pl.Series:
    """Respell 210713 as 21-07-13."""
    first_cells = [str(cell) for cell in cells.head(_SAMPLE_CELLS).to_list() if re.search(r"\d", str(cell))]
    examples = [cell for cell in first_cells if re.fullmatch(_SIX_DIGITS, cell)]
    if len(examples) <= len(first_cells) / 2:
        return cells
    if not order:
        raise DataError(f"'{examples[0]}' may be a date; if so, say its order with --date-order ymd, dmy or mdy")
    return cells.cast(pl.String).str.replace(f"^{_SIX_DIGITS}$", "${1}-${2}-${3}")


def _order_in_name(name: str) -> str:
    """The date order in a header such as 'Date (dd/mm/yyyy)'."""
    if re.search(r"(?<!y)yy\W?mm\W?dd", name.lower()):
        return "ymd"
    match = re.search(r"(?P<day_first>dd\W?mm)|mm\W?dd\W?yy", name.lower())
    if not match:
        return ""
    return "dmy" if match["day_first"] else "mdy"


def _dates_by_day_of_year(table: RawTable) -> pl.Series:
    years = _whole_numbers(table.first_column_of("year"))
    days = _whole_numbers(table.first_column_of("doy"))
    ones = pl.repeat(1, len(years), dtype=pl.Int64, eager=True)
    new_years_day = calendar_dates(years, ones, ones)
    date = pl.lit(new_years_day) + pl.duration(days=pl.lit(days).clip(0, 367) - 1, time_unit="us")
    is_in_its_year = date.dt.year() == new_years_day.dt.year()
    return pl.select(pl.when(is_in_its_year).then(date)).to_series()


def _stamps_of_dates(dates: pl.Series) -> pl.DataFrame:
    return dates.to_frame("time").with_columns(offset=pl.lit(None, pl.Float64), seconds=pl.lit(None, pl.Int64))


def _whole_numbers(cells: pl.Series) -> pl.Series:
    """One part of a date. It may be written as '3.0', or as a month's name."""
    if cells.dtype == pl.Int64:
        return cells
    numbers = cells.cast(pl.Int64, strict=False)
    if cells.dtype != pl.String or numbers.null_count() == cells.null_count():
        return numbers
    return per_value(cells, lambda cell: month_number(cell.strip().removesuffix(".0")), pl.Int64)


def _with_times_of_day(stamps: pl.DataFrame, date_roles: list[str], table: RawTable) -> tuple[pl.DataFrame, list[str]]:
    """Add the time of day from a column of its own, if the dates have none. Also gives the roles that were used."""
    header = table.header
    candidates = [role for role in ("time", "hour", "end") if role in header.roles and role not in date_roles]
    if "end" in candidates and holds_dates(table.first_column_of("end")):
        candidates.remove("end")
    has_time_of_day = stamps["seconds"].count() > 0
    if date_roles != ["time"] and stamps["seconds"].sum() == 0:
        # A spreadsheet writes a bare date with midnight after it.
        has_time_of_day = False
    if not candidates or has_time_of_day or header.hours:
        return stamps, []

    role = candidates[0]
    clock_roles: list[str] = [role]
    cells = table.first_column_of(role)
    # A table of days may keep the column for hours, with a dash in every row.
    if cells.dtype == pl.String and (cells == "-").any() and (cells == "-").all():
        return stamps, []
    seconds = parse_times_of_day(cells)
    minutes = table.role("minute")
    if minutes is not None:
        seconds = seconds + 60 * _whole_numbers(minutes).clip(0, 60)
        clock_roles.append("minute")
    time = pl.col("time") + pl.duration(seconds=pl.lit(seconds), time_unit="us")
    return stamps.with_columns(time, seconds=seconds), clock_roles


def _check_timeless_rows(table: RawTable, timeless: pl.Series, time_roles: list[str], context: FileContext) -> None:
    """Rows without a time may be titles, notes or totals, but not readings."""
    suspects = _rows_with_numbers(table.filter(timeless))
    last_timed_line = table.rows[LINE].filter(~timeless).max()
    for row in range(len(suspects.rows)):
        stamp = " ".join(str(suspects.first_column_of(role)[row] or "") for role in time_roles).strip()
        is_summary = any(search(_SUMMARY_LABEL, cell) for cell in suspects.rows.row(row) if isinstance(cell, str))
        is_below_data = last_timed_line is not None and suspects.rows[LINE][row] > last_timed_line
        is_footer = is_below_data and stamp and not re.search(r"\d", stamp)
        if not is_summary and not is_footer:
            problem = f"'{stamp[:40]}' is not a time" if stamp else "it has values but no time"
            context.reject(f"{suspects.locate(row)}: {problem}", "write it like 2024-01-31 14:00")
            return


def _rows_with_numbers(table: RawTable) -> RawTable:
    """The rows that have a number where a value belongs."""
    header = table.header
    value_positions = [*header.variables, *header.hours, *header.days, *header.levels]
    if not value_positions:
        not_values = header.positions_of([role for role in ROLES if role != "value"])
        value_positions = [position for position in range(len(header.names)) if position not in not_values]
    has_number = pl.repeat(False, len(table.rows), eager=True)
    for position in value_positions:
        cells = table.cells(position)
        if not cells.dtype.is_nested():
            has_number |= cells.cast(pl.String).str.contains(r"^\s*-?[\d.,]+\s*$").fill_null(False)
    return table.filter(has_number)
