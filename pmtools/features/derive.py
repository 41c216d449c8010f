"""Turn derived names into columns. Training and forecasting both come through here."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.features.names import CALENDAR_PERIODS, STATISTICS, Recipe, Step, parse
from pmtools.standards.classing import class_edges
from pmtools.standards.scales import classify
from pmtools.table.grid import Table
from pmtools.table.measurements.peaks import highest_means
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.measurements.wind import compass_direction, wind_vector
from pmtools.table.schema import RUN_ETL, as_numbers, require
from pmtools.table.time.steps import DAY, HOUR, count_steps

FULL_CIRCLE = 360
HALF_CIRCLE = 180

_CALENDAR = {
    "hour": pl.col("time").dt.hour(),
    "weekday": pl.col("time").dt.weekday(),
    "month": pl.col("time").dt.month(),
    "dayofyear": pl.col("time").dt.ordinal_day(),
}
_ROLLING = {
    "mean": pl.Expr.rolling_mean,
    "min": pl.Expr.rolling_min,
    "max": pl.Expr.rolling_max,
    "std": pl.Expr.rolling_std,
    "sum": pl.Expr.rolling_sum,
}


def derive(table: Table, names: Iterable[str]) -> Table:
    """Add the named columns. One that is present is used as it stands."""
    wanted = list(dict.fromkeys(names))
    require_sources(wanted, table.columns)
    present = set(table.columns)
    to_build = list(dict.fromkeys(recipe for name in wanted for recipe in _missing_chain(parse(name), present)))

    read = dict.fromkeys([*wanted, *(recipe.parent.name for recipe in to_build)])
    built = _as_floats(table, [name for name in read if name in present and name != "time"])
    # A column reads only columns with fewer steps, so all those with equally many are computed together.
    for step_count in sorted({len(recipe.steps) for recipe in to_build}):
        ready = [recipe for recipe in to_build if len(recipe.steps) == step_count]
        built = built.with_columns(*(_last_step(built, recipe).cast(pl.Float64).alias(recipe.name) for recipe in ready))
    # The columns that were only needed on the way are left behind.
    return table.with_columns(*(built.frame[name] for name in wanted))


def series(table: Table, name: str) -> np.ndarray:
    """(rows,): the named column, with NaN for missing."""
    return derive(table, [name]).values(name)


def matrix(table: Table, names: Iterable[str]) -> np.ndarray:
    """(rows, names): the named columns side by side, with NaN for missing."""
    wanted = list(names)
    if not wanted:
        return np.empty((table.frame.height, 0))
    built = derive(table, wanted)
    return np.column_stack([built.values(name) for name in wanted])


def with_output(table: Table, name: str, values: np.ndarray) -> Table:
    """Add a model's output, in place of an earlier one and of all that was derived from it."""
    stale = [each for each in table.columns if parse(each).root == name]
    return table.drop(*stale).with_columns(pl.Series(name, values, nan_to_null=True))


def column(name: str) -> pl.Expr:
    """A column by its exact name; `pl.col` would take '*' and '^…$' for patterns."""
    if name == "*" or name.startswith("^"):
        return pl.selectors.by_name(name).as_expr()
    return pl.col(name)


# What a table lacks


def require_sources(names: Iterable[str], columns: list[str]) -> None:
    """Refuse names that cannot be built from these columns."""
    for name in missing_sources(names, columns):
        if parse(name).has("fit"):
            raise DataError(f"the table has no '{name}'; run the earlier model first, with `pmtools predict --append`")
        require(columns, [name], f"add it or, if it goes by another name, {RUN_ETL}")


def missing_sources(names: Iterable[str], columns: Iterable[str]) -> list[str]:
    """The columns that would have to be added before `names` could be built."""
    present = set(columns)
    missing = []
    for name in names:
        chain = _missing_chain(parse(name), present)
        if chain and _is_source(chain[0]):
            missing.append(chain[0].name)
    return list(dict.fromkeys(missing))


def _is_source(recipe: Recipe) -> bool:
    """Whether it is a measurement or a model's output, neither of which can be computed here."""
    return recipe.name == recipe.root


def _missing_chain(recipe: Recipe, present: set[str]) -> list[Recipe]:
    """The absent columns on the way to this one, in the order in which they are needed."""
    if recipe.name in present:
        return []
    if _is_source(recipe):
        return [recipe]
    chain = _missing_chain(recipe.parent, present)
    is_mean_direction = recipe.steps[-1].kind == "mean" and recipe.parent.is_direction
    if is_mean_direction and "ws" in present:
        chain += _missing_chain(_matching_speed(recipe.parent), present)
    return [*chain, recipe]


def _as_floats(table: Table, names: list[str]) -> Table:
    for name in names:
        if name in ("station", "split"):
            raise UsageError(f"'{name}' is not a measurement, so nothing can be computed from it")
        if table.frame.schema[name] != pl.Float64:
            table = table.with_columns(as_numbers(table.frame[name]))
    return table


# The formula of each step


def _last_step(table: Table, recipe: Recipe) -> pl.Expr:
    """The recipe's last step, applied to the column that holds the steps before it."""
    step = recipe.steps[-1]
    if step.kind in _CALENDAR:
        return _CALENDAR[step.kind]
    parent = recipe.parent
    values = column(parent.name)
    if step.kind == "daily":
        return _of_day(table, parent.name, step.duration)
    row_count = count_steps(step.duration, table.step)
    match step.kind:
        case "lag":
            return values.shift(row_count).over("station")
        case "lead":
            return values.shift(-row_count).over("station")
        case "diff" if parent.is_direction:
            # The shorter way round: from 355° to 5° is +10°.
            turn = values.diff(row_count).over("station")
            return (turn + HALF_CIRCLE) % FULL_CIRCLE - HALF_CIRCLE
        case "diff":
            return values.diff(row_count).over("station")
        case "mean" if parent.is_direction:
            return _mean_direction(table, parent, row_count)
        case statistic if statistic in STATISTICS:
            return _rolling(values, statistic, row_count)
        case "sin":
            return _radians(parent).sin()
        case "cos":
            return _radians(parent).cos()
        case "at":
            return _at_station(table, values, step.argument)
        case "class":
            return classify(values, class_edges(step.argument, recipe.source, parent.day_hours(table.step)))
        case _:
            return _membership(values, step)


def _rolling(values: pl.Expr, statistic: str, window: int) -> pl.Expr:
    rolled = _ROLLING[statistic](values, window, min_samples=math.ceil(COVERAGE * window))
    return rolled.fill_nan(None).over("station")


def _of_day(table: Table, name: str, window: timedelta) -> pl.Expr:
    """On every row, its calendar day's highest mean over `window`."""
    if window == DAY:
        is_covered = column(name).count() >= COVERAGE * (DAY / table.step)
        return pl.when(is_covered).then(column(name).mean()).over("station", pl.col("time").dt.date())
    if window % table.step or DAY % table.step:
        raise DataError(f"a day's highest {window // HOUR}-hour mean of {name} needs hourly values; give those")
    midnights = table.times.astype("datetime64[D]")
    starts_day = np.ones(len(midnights), bool)
    starts_day[1:] = (midnights[1:] != midnights[:-1]) | (np.diff(table.station_index) != 0)
    day_numbers = np.cumsum(starts_day) - 1
    days = np.full((starts_day.sum(), DAY // table.step), np.nan)
    days[day_numbers, (table.times - midnights) // np.timedelta64(table.step)] = table.values(name)
    return pl.lit(pl.Series(highest_means(days, window // table.step)[day_numbers], nan_to_null=True))


def _matching_speed(direction: Recipe) -> Recipe:
    """The wind speed of the same time and place: `ws:lag1h` for `wd:lag1h`."""
    return replace(direction, source="ws")


def _mean_direction(table: Table, direction: Recipe, window: int) -> pl.Expr:
    """The direction of the mean wind vector. Without speeds, every direction weighs the same."""
    speed_name = _matching_speed(direction).name
    speed = column(speed_name) if speed_name in table.columns else pl.lit(1.0)
    east, north = wind_vector(column(direction.name), speed, lambda component: _rolling(component, "mean", window))
    return compass_direction(east, north)


def _radians(angle: Recipe) -> pl.Expr:
    """A part of the calendar goes round once in its period. Any other column is taken as degrees."""
    period = CALENDAR_PERIODS[angle.steps[0].kind] if angle.source == "time" else FULL_CIRCLE
    return column(angle.name) * (2 * math.pi / period)


def _at_station(table: Table, values: pl.Expr, station: str) -> pl.Expr:
    """On every row, that station's value at the same time."""
    span = table.spans.get(station)
    if span is None:
        return pl.lit(None, pl.Float64)
    # A station has one row for every time step, so the row is computed from the time, which is faster than a join.
    since_first_row = pl.col("time") - table.frame["time"][span.start]
    row = span.start + since_first_row.dt.total_seconds() // int(table.step.total_seconds())
    return values.gather(pl.when(row.is_between(span.start, span.stop - 1)).then(row))


def _membership(values: pl.Expr, fuzzy_set: Step) -> pl.Expr:
    if fuzzy_set.kind == "low":
        return 1 - _ramp(values, *fuzzy_set.corners)
    if fuzzy_set.kind == "high":
        return _ramp(values, *fuzzy_set.corners)
    rise_start, rise_end, fall_start, fall_end = fuzzy_set.corners
    # The corners are in order, so at most one factor is below 1, and the product is their minimum.
    return _ramp(values, rise_start, rise_end) * (1 - _ramp(values, fall_start, fall_end))


def _ramp(values: pl.Expr, start: float, end: float) -> pl.Expr:
    """0 up to `start`, 1 from `end`, and a straight line between them."""
    if start == end:
        return (values > start).cast(pl.Float64)
    return ((values - start) / (end - start)).clip(0, 1)
