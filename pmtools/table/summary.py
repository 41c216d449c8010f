"""`pmtools describe`: coverage, gaps and statistics of each station's variables."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.flags import as_list, check_choice
from pmtools.table.files.ahead import read_ahead
from pmtools.table.gate.filled import interval_columns, marked_measurements
from pmtools.table.grid import Table, without_placeholder
from pmtools.table.group_statistics import Groups, coverage, direction_statistics, statistics
from pmtools.table.inputs import AnyTable, as_filled
from pmtools.table.schema import FACTS, RUN_ETL, STACKED_VALUES, require
from pmtools.table.stations.commas import whole_names
from pmtools.table.time.periods import PERIODS
from pmtools.table.time.steps import DAY


def describe(observations: AnyTable, columns: Sequence[str] = (), by: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each station, variable and period of `by`. Without `columns`, all the numeric ones are described.

    A row that is absent between a station's first and last counts as missing. Gaps are measured in steps.
    """
    columns = as_list(columns)
    # Stations are always apart.
    periods = [name for name in dict.fromkeys(as_list(by)) if name != "station"]
    for name in periods:
        check_choice("--by", name, list(PERIODS))
    source = as_filled(observations)
    # A table whose times are wrong is refused for that, whatever its columns are.
    source.step()
    schema = source.data.collect_schema()
    variables = [name for name, dtype in schema.items() if dtype.is_numeric() and name not in FACTS]
    columns = whole_names(columns, variables)
    require(variables, columns, "--columns takes columns of numbers")
    if not variables:
        raise DataError(f"the table has no columns of numbers; {RUN_ETL}")
    # What `fill --interval` adds is no variable of its own, and has values only in the gaps of one.
    intervals = [end for name in marked_measurements(source.data) for end in interval_columns(name)]
    columns = columns or [name for name in variables if name not in intervals]
    return pl.concat(_describe_stations(table, columns, periods) for table in read_ahead(source.by_station()))


def _describe_stations(table: Table, variables: list[str], periods: list[str]) -> pl.DataFrame:
    if "hour" in periods and table.step >= DAY:
        raise DataError("the table is daily, so it has no hours; drop --by hour")
    variables = list(dict.fromkeys(variables))
    keys, rows, lengths = _groups(table, periods)
    times = table.times[rows]

    def summarise(names: list[str]) -> pl.DataFrame:
        # For speed on a wide table, several variables are laid end to end and summarised at once.
        values = np.concatenate([table.values(name)[rows] for name in names])
        groups = Groups(values, np.tile(lengths, len(names)))
        numbers = direction_statistics(groups) if names == ["wd"] else statistics(groups)
        labels = pl.DataFrame({"variable": names}).join(keys, how="cross", maintain_order="left_right")
        return labels.with_columns(**coverage(groups, times), **numbers)

    ordered = [name for name in variables if name != "wd"]
    stack_size = max(1, STACKED_VALUES // table.frame.height)
    stacks = [ordered[start : start + stack_size] for start in range(0, len(ordered), stack_size)]
    if "wd" in variables:
        stacks.append(["wd"])
    summary = pl.concat(map(summarise, stacks)).select("station", pl.exclude("station"))
    summary = summary.sort("station", pl.col("variable").cast(pl.Enum(variables)), *periods)
    if not _is_unbroken(periods):
        summary = summary.drop("gaps", "longest_gap")
    return without_placeholder(summary)


def _is_unbroken(periods: list[str]) -> bool:
    """Whether each group is one stretch of time. Among the 08:00s of many days, a run of gaps means nothing."""
    return set(periods) <= {"year", "month"}


def _groups(table: Table, periods: list[str]) -> tuple[pl.DataFrame, np.ndarray | slice, np.ndarray]:
    """Each group's station and periods, the table's rows group after group, and each group's number of rows."""
    if not periods:
        lengths = np.array([span.stop - span.start for span in table.spans.values()])
        return pl.DataFrame({"station": list(table.spans)}), slice(None), lengths
    keys = table.frame.select("station", **{name: PERIODS[name] for name in periods})
    groups = keys.with_row_index("row").group_by(keys.columns).agg("row")
    return groups.drop("row"), groups["row"].explode().to_numpy(), groups["row"].list.len().to_numpy().astype(int)
