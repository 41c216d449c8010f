"""The three things that a row of guidance says about time: when it was issued, its start, and its length."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.guidance.lengths import hours_of_step, whole_if_all_are
from pmtools.ingest.parse.times.dates import AmbiguousDates, holds_dates
from pmtools.ingest.parse.times.periods import DAILY, PERIOD_HOURS, lengths_to_ends
from pmtools.ingest.parse.times.standard_times import clock_of, on_standard_clock, stated_offsets
from pmtools.ingest.parse.times.wall_times import stamps_in_column
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import tidy
from pmtools.ingest.zones import SOLAR, STANDARD, UTC_OFFSET, as_duration, offsets_of_later_instants
from pmtools.table.time.steps import HOUR

# The offset that the stamp in `issued` states.
_ISSUE_OFFSET = "_issue_offset"
# No model forecasts a longer period than a year.
_LONGEST_HOURS = 366 * 24


def note_date_order(table: RawTable, context: FileContext) -> None:
    """The dates of issue may show whether the day comes first, where the times do not."""
    with suppress(AmbiguousDates):
        stamps_in_column(
            replace(table, rows=table.rows.unique(str(table.header.position_of("issued")))), "issued", context
        )


def with_guidance_times(table: RawTable, time_roles: list[str], context: FileContext) -> RawTable:
    """For a table that has its wall times. Adds `issued`, and `hours` if it is stated; all are in standard time."""
    table = _with_hours(_with_issues(table, context), time_roles, context)
    if table.rows.is_empty():
        return table
    rows = table.rows
    lengths = rows["hours"] if "hours" in rows.columns else hours_of_step(rows["time"])
    has_only_dates = rows["seconds"].count() == 0
    table = replace(
        table, rows=rows.with_columns(pl.lit(lengths).alias(PERIOD_HOURS), pl.lit(has_only_dates).alias(DAILY))
    )
    times_have_offsets = rows["offset"].count() > 0
    table = on_standard_clock(table, time_roles, context)
    if table.rows.is_empty():
        return table
    return _with_standard_issues(table, time_roles, times_have_offsets, context)


def _with_issues(table: RawTable, context: FileContext) -> RawTable:
    stamps = stamps_in_column(table, "issued", context)
    if stamps["time"].count() and not stamps["seconds"].count():
        context.warn(
            "issued has only dates, so each forecast counts as known from midnight; "
            "if it came later, add the time of day, or a back-test will be optimistic"
        )
    table = replace(table, rows=table.rows.with_columns(stamps["offset"].alias(_ISSUE_OFFSET), issued=stamps["time"]))
    return _without_unreadable(table, "issued", "issued", "a time", "write it like 2024-01-31 14:00", context)


def _with_hours(table: RawTable, time_roles: list[str], context: FileContext) -> RawTable:
    roles = table.header.roles
    if "hours" in roles:
        role = "hours"
        hours = tidy(table.first_column_of(role)).str.replace(",", ".").cast(pl.Float64, strict=False)
        expected, fix = "a period's length", "give it in hours, above 0, like 3"
    elif "end" in roles and "end" not in time_roles and holds_dates(table.first_column_of("end")):
        role = "end"
        hours = lengths_to_ends(table, context).dt.total_seconds() / HOUR.total_seconds()
        expected, fix = "a time after the period's start", "correct it"
    else:
        return table
    is_length = hours.is_between(0, _LONGEST_HOURS, closed="right").fill_null(False)
    table = replace(table, rows=table.rows.with_columns(hours=whole_if_all_are(hours.set(~is_length, None))))
    return _without_unreadable(table, role, "hours", expected, fix, context)


def _without_unreadable(
    table: RawTable, role: str, name: str, expected: str, fix: str, context: FileContext
) -> RawTable:
    """`name` is the column that was read from the role's cells."""
    is_unreadable = table.rows[name].is_null()
    if is_unreadable.any():
        row = is_unreadable.arg_true()[0]
        cell = table.first_column_of(role)[row]
        problem = "is empty" if cell in (None, "") else f"'{str(cell)[:40]}' is not {expected}"
        context.reject(f"{table.locate(row)}: {table.header.name_of(role).strip()} {problem}", fix)
    return table.filter(~is_unreadable)


def _with_standard_issues(
    table: RawTable, time_roles: list[str], times_have_offsets: bool, context: FileContext
) -> RawTable:
    """Put `issued` on the clock that `time` is now on."""
    rows = table.rows.with_columns(offset=_ISSUE_OFFSET)
    rows = rows.with_columns(offset=stated_offsets(replace(table, rows=rows), context))
    if "zone" not in rows.columns:
        rows = rows.with_columns(zone=pl.lit(""))
    if UTC_OFFSET not in rows.columns:
        rows = rows.with_columns(pl.lit(None, pl.Float64).alias(UTC_OFFSET))
    stated_clock = clock_of(table, ["issued", *time_roles], context)

    issues = []
    for (zone,), group in rows.group_by("zone", maintain_order=True):
        clock = stated_clock or zone
        offsets = group["offset"]
        if clock not in ("", STANDARD, SOLAR):
            offsets = offsets.fill_null(offsets_of_later_instants(group["issued"], clock))
        if (offsets.is_not_null() & group[UTC_OFFSET].is_null()).any():
            raise DataError("issued has a UTC offset but time has none; give the stations' zone with --zone")
        if not clock and times_have_offsets and offsets.has_nulls():
            raise DataError("time has a UTC offset but issued has none; give the stations' zone with --zone")
        shift = (pl.col(UTC_OFFSET) - pl.lit(offsets)).fill_null(0)
        issues.append(group.select(pl.col("issued") + as_duration(shift)))
    # The rows of each zone stand together already.
    return replace(table, rows=table.rows.with_columns(pl.concat(issues)))
