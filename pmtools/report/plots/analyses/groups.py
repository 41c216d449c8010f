"""How the groups of `--by` are named in a figure."""

from calendar import day_abbr
from collections.abc import Mapping

import polars as pl

from pmtools.report.analyses.readings import Readings


def group_name(key: Mapping[str, object], readings: Readings) -> str:
    return ", ".join(_spelled(column, value, readings) for column, value in key.items())


def named_parts(table: pl.DataFrame, readings: Readings) -> list[tuple[str, pl.DataFrame]]:
    """Each group's name and rows, in the table's order. Without `by` there is one, which has no name."""
    by = readings.by
    if not by:
        return [("", table)]
    parts = table.partition_by(by, as_dict=True)
    return [(group_name(dict(zip(by, values, strict=True)), readings), rows) for values, rows in parts.items()]


def _spelled(column: str, value: object, readings: Readings) -> str:
    if column == "station":
        name = readings.station_name(str(value))
        # A number alone does not say what it is.
        return f"Station {name}" if name.isdigit() else name
    if column == "weekday" and isinstance(value, int) and 1 <= value <= len(day_abbr[:]):
        return day_abbr[value - 1]
    if column == "hour" and isinstance(value, int):
        return f"{value:02}:00"
    return str(value)
