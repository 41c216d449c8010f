"""`pmtools describe`: coverage, gaps and statistics of each station's variables."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.flags import as_list, check_choice
from pmtools.table.commas import whole_names
from pmtools.table.grid import Table, without_placeholder
from pmtools.table.inputs import AnyTable, as_filled
from pmtools.table.periods import PERIODS
from pmtools.table.schema import FACTS, RUN_ETL, STACKED_VALUES, TIME, require
from pmtools.table.steps import DAY
from pmtools.table.wind import mean_direction


def describe(observations: AnyTable, columns: Sequence[str] = (), by: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each station, variable and period of `by`. Without `columns`, every column of numbers is described.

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
    return pl.concat(_describe_stations(table, columns or variables, periods) for table in source.by_station())


def _describe_stations(table: Table, variables: list[str], periods: list[str]) -> pl.DataFrame:
    if "hour" in periods and table.step >= DAY:
        raise DataError("the table is daily, so it has no hours; drop --by hour")
    variables = list(dict.fromkeys(variables))
    ordered = [name for name in variables if name != "wd"]
    stack_size = max(1, STACKED_VALUES // table.frame.height)
    stacks = [ordered[start : start + stack_size] for start in range(0, len(ordered), stack_size)]
    summaries = [_summarise(table, names, periods, _statistics()) for names in stacks]
    if "wd" in variables:
        summaries.append(_summarise(table, ["wd"], periods, _direction_statistics()))
    summary = pl.concat(summaries).sort("station", pl.col("variable").cast(pl.Enum(variables)), *periods)
    if not _is_unbroken(periods):
        summary = summary.drop("gaps", "longest_gap")
    return without_placeholder(summary)


def _is_unbroken(periods: list[str]) -> bool:
    """Whether each group is one stretch of time. Among the 08:00s of many days, a run of gaps means nothing."""
    return set(periods) <= {"year", "month"}


def _summarise(table: Table, names: list[str], periods: list[str], statistics: dict[str, pl.Expr]) -> pl.DataFrame:
    """A row for each of these variables, each station and each period."""
    stations = list(table.spans)
    first_groups = np.arange(len(names)) * len(stations)
    stacked = pl.DataFrame(
        {
            "group": pl.Series(np.add.outer(first_groups, table.station_index).ravel()).set_sorted(),
            "time": np.tile(table.times, len(names)),
            "value": pl.concat([table.frame[name].cast(pl.Float64) for name in names], rechunk=True),
        }
    )
    groups = stacked.group_by("group", *(PERIODS[name].alias(name) for name in periods), maintain_order=True)
    summary = groups.agg(**_coverage(), **statistics)
    keys = pl.DataFrame({"station": stations * len(names), "variable": [name for name in names for _ in stations]})
    return keys[summary["group"]].hstack(summary.drop("group"))


def _coverage() -> dict[str, pl.Expr]:
    value = pl.col("value")
    measured_times = pl.col("time").filter(value.is_not_null())
    runs = value.is_null().rle()
    run_is_gap = runs.struct.field("value")
    gap_lengths = runs.struct.field("len").filter(run_is_gap)
    return {
        "first": measured_times.first().cast(TIME),
        "last": measured_times.last().cast(TIME),
        "n": value.count().cast(pl.Int64),
        "coverage": value.count() / pl.len(),
        "gaps": gap_lengths.len().cast(pl.Int64),
        "longest_gap": gap_lengths.max().fill_null(0).cast(pl.Int64),
    }


def _statistics() -> dict[str, pl.Expr]:
    value = pl.col("value")
    return {
        "mean": value.mean(),
        "std": value.std(),
        "min": value.min(),
        "median": value.median(),
        "p95": value.quantile(0.95, "linear"),
        "max": value.max(),
    }


def _direction_statistics() -> dict[str, pl.Expr]:
    """Wind directions have a mean, but no order."""
    statistics = dict.fromkeys(_statistics(), pl.lit(None, pl.Float64))
    statistics["mean"] = mean_direction(pl.col("value"))
    return statistics
