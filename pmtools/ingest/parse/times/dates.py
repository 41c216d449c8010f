"""Dates as files spell them, with or without a time of day.

They are read into a frame of *stamps*, which has a row for each cell and three columns:
- `time`: the wall-clock time, or null where the cell is no date
- `offset`: its hours ahead of UTC, where the cell states them
- `seconds`: its time of day, where the cell states one. 24:00 is 86,400, and its `time` is the next midnight.

A date order is 'dmy', 'mdy', 'ymd', or '' where it is not known.
"""

import re
from datetime import datetime

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.parse.times.calendars import (
    FIRST_YEAR,
    LAST_COMMON_ERA_YEAR,
    LAST_YEAR,
    calendar_dates,
    month_number,
)
from pmtools.ingest.parse.times.times_of_day import (
    MINUTES_PER_DAY,
    SECONDS_PER_DAY,
    SECONDS_PER_HOUR,
    TIME_OF_DAY,
    as_integer,
    plain_text,
    seconds_since_midnight,
)
from pmtools.ingest.spelling import per_value
from pmtools.table.schema import TIME

_WORD = r"[\pL\pM][\pL\pM.]*"
_ZONE = r"(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
# A date in three parts, whose meaning is settled later, and perhaps a time of day and a zone.
_STAMP = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<first>\d{{1,4}}|{_WORD})(?P<mark>[-/. 年년]+)"
    rf"(?P<middle>\d\d?|{_WORD})(?:st|nd|rd|th)?[-/., 月월]+"
    r"(?P<last>\d{1,4})[.日일]?"
    rf"(?:[t ,_:-]+{TIME_OF_DAY} ?{_ZONE})?$"
)
# 20240131 or 2024013114, up to 20240131T140000Z. The groups are the year, month, day, hour, minute, second and zone.
_COMPACT = r"^((?:19|20|25)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:[t _]?([0-2]\d)(?::?(\d\d))?(?::?(\d\d))?)?(z|[+-][\d:]+)?$"

# A spreadsheet's number for 1 January 1970.
_SPREADSHEET_DAY_OF_1970 = 25569
_SAMPLE_CELLS = 20


class AmbiguousDates(DataError):
    """Day and month could be either way round. Another file with the same header may settle it."""


def parse_stamps(cells: pl.Series, stated_order: str, likely_order: str) -> tuple[pl.DataFrame, str]:
    """The cells' stamps, and the date order as it now stands.

    `stated_order` always holds. `likely_order` is an earlier file's or the provider's, and holds only if the
    cells cannot tell by themselves.
    """
    if cells.dtype == pl.String:
        cells = _typed_if_plain_iso(cells)
    if cells.dtype in (pl.Datetime, pl.Date):
        return _stamps_of_typed(cells), likely_order

    # For speed, each distinct cell is read once.
    cells = cells.cast(pl.String)
    distinct = cells.unique(maintain_order=True)
    text = plain_text(distinct)
    stamps, order = _stamps_of_text(text, stated_order, likely_order)
    if stamps["time"].has_nulls():
        # Where most cells are written as dates, a bare number is a fault and not a date.
        of_numbers = _stamps_of_numbers(text)
        if of_numbers["time"].count() > stamps["time"].count():
            stamps = of_numbers
    of_each_cell = cells.to_frame("cell").join(
        stamps.with_columns(cell=distinct), "cell", "left", maintain_order="left"
    )
    return of_each_cell.drop("cell"), order


def holds_dates(cells: pl.Series) -> bool:
    """Whether a column opens with whole dates, as opposed to times of day, days of the month or values."""
    if cells.dtype in (pl.Datetime, pl.Date):
        return True
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration):
        return False
    for cell in cells.drop_nulls().head(_SAMPLE_CELLS).cast(pl.String):
        is_time_of_day = re.fullmatch(r"\s*(1899-12-3. .*|1900-01-01 00:00:00|\d\d?\.\d\d\.\d\d)\s*", cell)
        is_long_number = re.search(r"^\W*\d{5,}", cell)
        has_three_parts = re.search(r"\w[-/. 年년]+\w+[-/., 月월]+\d+(?![:\d])", cell)
        if not is_time_of_day and (is_long_number or has_three_parts):
            return True
    return False


def _typed_if_plain_iso(cells: pl.Series) -> pl.Series:
    """Dates or times if all cells have the first one's simple ISO layout, which is far faster; else the cells."""
    first = re.fullmatch(r"\d{4}-\d\d-\d\d(?:(?P<gap>[T ])\d\d:\d\d(?P<seconds>:\d\d)?)?", cells[0] or "")
    if not first:
        return cells
    if first["gap"]:
        clock = "%H:%M:%S" if first["seconds"] else "%H:%M"
        typed = cells.str.strptime(TIME, f"%Y-%m-%d{first['gap']}{clock}", strict=False)
    else:
        typed = cells.str.strptime(pl.Date, "%Y-%m-%d", strict=False)
    if typed.has_nulls() or not typed.dt.year().is_between(FIRST_YEAR, LAST_COMMON_ERA_YEAR).all():
        return cells
    return typed


def _stamps_of_typed(cells: pl.Series) -> pl.DataFrame:
    offset = pl.lit(None, pl.Float64)
    if isinstance(cells.dtype, pl.Datetime) and cells.dtype.time_zone:
        wall_times = cells.dt.replace_time_zone(None)
        offset = pl.lit((wall_times.dt.epoch("s") - cells.dt.epoch("s")) / SECONDS_PER_HOUR)
        cells = wall_times
    time = pl.col("time")
    seconds = pl.lit(None, pl.Int64) if cells.dtype == pl.Date else time.dt.epoch("s") % SECONDS_PER_DAY
    stamps = cells.cast(TIME).to_frame("time").with_columns(offset=offset, seconds=seconds)
    is_plausible = time.is_between(datetime(FIRST_YEAR, 1, 1), datetime(LAST_YEAR + 1, 1, 1), closed="left")
    return stamps.with_columns(pl.when(is_plausible).then(time))


def _stamps_of_numbers(text: pl.Series) -> pl.DataFrame:
    """Unix times, which are UTC, and spreadsheets' day numbers. Their sizes tell them apart."""
    is_compact_date = text.str.contains(r"^(19|20|25)\d{6}(\d\d){0,3}$").fill_null(False)
    text = text.set(is_compact_date, None)
    number = pl.lit(text.str.replace(",", ".", literal=True)).cast(pl.Float64, strict=False)
    # These ranges are about the years 1973 to 2128, and for day numbers 1954 to 2119.
    is_seconds = number.is_between(1e8, 5e9)
    is_milliseconds = number.is_between(1e11, 5e12)
    is_day_number = number.is_between(20_000, 80_000)

    unix_time = pl.when(is_seconds).then(number).when(is_milliseconds).then(number / 1000).floor()
    # Day numbers are often saved with too few decimals to hit the second, so they are rounded to minutes.
    minutes = ((number - _SPREADSHEET_DAY_OF_1970) * MINUTES_PER_DAY).round()
    since_1970 = pl.coalesce(unix_time, pl.when(is_day_number).then(minutes * 60)).cast(pl.Int64)
    has_time_of_day = (number % 1 != 0) | unix_time.is_not_null()
    return pl.select(
        time=(since_1970 * 1_000_000).cast(TIME),
        offset=pl.when(unix_time.is_not_null()).then(0.0),
        seconds=pl.when(has_time_of_day).then(since_1970 % SECONDS_PER_DAY),
    )


def _stamps_of_text(text: pl.Series, stated_order: str, likely_order: str) -> tuple[pl.DataFrame, str]:
    parts = _with_separators(text).str.extract_groups(_STAMP).struct.unnest().with_columns(text=text)
    dates, order = _dates_of_parts(parts, stated_order, likely_order)

    has_time_of_day = pl.col("hour").is_not_null()
    seconds = pl.when(has_time_of_day).then(seconds_since_midnight()).otherwise(0)
    zone_hours = as_integer("zone_hour") + as_integer("zone_minute").fill_null(0) / 60
    offset = pl.when(pl.col("sign") == "-").then(-zone_hours).otherwise(zone_hours)
    stamps = parts.select(
        time=dates + pl.duration(seconds=seconds, time_unit="us"),
        offset=offset.fill_null(pl.when(pl.col("utc").is_not_null()).then(0.0)),
        seconds=pl.when(has_time_of_day).then(seconds),
    )
    return stamps, order


def _with_separators(text: pl.Series) -> pl.Series:
    """Respell 2024013114 as 2024-01-31 14."""
    # A column of numbers that has a gap is saved with decimals.
    text = text.str.replace(r"^(\d{8,12})\.0$", "${1}")
    text = text.str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}${7}")
    # Parts that were absent have left colons behind.
    return text.str.replace(r" ?::?(z|[+-][\d:]+)?$", "${1}").str.replace(r"(\d) ?:$", "${1}")


def _dates_of_parts(parts: pl.DataFrame, stated_order: str, likely_order: str) -> tuple[pl.Series, str]:
    """Settle which of `first`, `middle` and `last` is the year, the month and the day."""
    first = pl.col("first")
    middle = pl.col("middle")
    last = pl.col("last")
    first_is_word = as_integer("first").is_null()
    middle_is_word = as_integer("middle").is_null()
    last_is_short = last.str.len_bytes() <= 2
    year_is_first = ~first_is_word & ((first.str.len_bytes() > 2) | (pl.lit(stated_order == "ymd") & last_is_short))

    order = likely_order
    either_way = parts.filter(~year_is_first, ~first_is_word, ~middle_is_word)
    if len(either_way):
        if not stated_order and not likely_order:
            _refuse_if_year_may_be_first(either_way.filter(last_is_short))
        order = _day_or_month_first(either_way, stated_order, likely_order)
    month_is_first = first_is_word | (pl.lit(order == "mdy") & ~year_is_first & ~middle_is_word)

    named = parts.select(
        "text",
        year=pl.when(year_is_first).then(first).otherwise(last),
        month=pl.when(month_is_first).then(first).otherwise(middle),
        day=pl.when(year_is_first).then(last).when(month_is_first).then(middle).otherwise(first),
    )
    years = _with_century(named)
    months = per_value(named["month"], month_number, pl.Int64)
    days = named["day"].cast(pl.Int64, strict=False)
    return calendar_dates(years, months, days), order


def _with_century(dates: pl.DataFrame) -> pl.Series:
    """The `year` column as numbers, with 24 as 2024 and 98 as 1998."""
    year = as_integer("year")
    has_two_digits = pl.col("year").str.len_bytes() == 2
    # In Thailand, 67 is the Buddhist year 2567.
    unclear = dates.filter(has_two_digits, year.is_between(50, 79))["text"]
    if len(unclear):
        raise DataError(f"the year of '{unclear[0]}' could be Buddhist or not; write years with four digits")
    century = pl.when(~has_two_digits).then(0).when(year < 50).then(2000).otherwise(1900)
    return dates.select(year + century).to_series()


def _day_or_month_first(parts: pl.DataFrame, stated_order: str, likely_order: str) -> str:
    """The order of dates that are all numbers and end in the year."""
    if stated_order in ("dmy", "mdy"):
        return stated_order
    first = parts["first"].cast(pl.Int64)
    middle = parts["middle"].cast(pl.Int64)
    day_first = parts["text"].filter(first > 12)
    month_first = parts["text"].filter(middle > 12)
    if len(day_first) and len(month_first):
        raise DataError(f"dates '{day_first[0]}' and '{month_first[0]}' are written in different orders; correct one")
    if len(day_first):
        return "dmy"
    if len(month_first):
        return "mdy"
    # No country writes the month first with dots.
    if (parts["mark"] == ".").all():
        return "dmy"
    if likely_order in ("dmy", "mdy") or (first == middle).all():
        return likely_order
    example = parts["text"].filter(first != middle)[0]
    raise AmbiguousDates(f"'{example}' could be day-first or month-first; add --date-order dmy or --date-order mdy")


def _refuse_if_year_may_be_first(parts: pl.DataFrame) -> None:
    """In dates like 24/03/13, the last part is taken for the year only if another part varies as much."""
    if parts.is_empty():
        return
    last_values = parts["last"].n_unique()
    other_values = max(parts["first"].n_unique(), parts["middle"].n_unique())
    # Dashes suggest ISO's order, so a tie is not enough for them.
    has_dashes = parts["mark"][0] == "-"
    if last_values > other_values or (last_values == other_values and has_dashes):
        raise DataError(f"'{parts['text'][0]}' could begin or end with the year; add --date-order dmy, mdy or ymd")
