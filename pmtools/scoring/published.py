"""Forecast tables as they were published, by us or by others: what they forecast, and on which step."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.names import Recipe, extend, parse
from pmtools.table.grid import NO_STATION, Frame, Table, check_keys, infer_step
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_step
from pmtools.table.schema import PM25_RAW, as_numbers, conform, require
from pmtools.table.source import Source, group_stations
from pmtools.table.time.steps import DAY, HOUR

TIME = pl.col("time")
ISSUED = pl.col("issued")
HORIZON = pl.col("horizon")
STATION = pl.col("station")

# The values of `status`. A forecast with one of the last two is written, but must not be acted on.
OK = "ok"
DEGRADED = "degraded"
# A place without a monitor.
ESTIMATED = "estimated"
LATE = "late"
SUSPECT = "suspect"
UNTRUSTED = (LATE, SUSPECT)
IS_UNTRUSTED = pl.col("status").is_in(UNTRUSTED).fill_null(False)

PROBABILITY_DECIMALS = 6

# The forecast table's numeric columns. The last two patterns match names such as q10, p1 and p_over_50.
_NUMERIC_COLUMN = re.compile(r"(observed|baseline)(_class)?|forecast|class|last_year|mase_scale|[qp][\d.]+|p_over_.+")


@dataclass(frozen=True)
class Target:
    """A value of the `target` column, taken apart."""

    # Such as pm25:daily:class_th-2023.
    name: str
    # The name without its `daily` and `class` steps: pm25.
    measured: str
    # The scale of its `class` step: th-2023.
    scale: str | None
    # The length of the period that each forecast is a mean of.
    step: timedelta

    @property
    def day_hours(self) -> int | None:
        """If it is of days: the hours of the mean whose daily highest is forecast. 24 is the day's mean."""
        return parse(self.name).day_hours(self.step)

    def column_at(self, step: timedelta) -> str:
        """The derived name of what was forecast, in observations with this time step."""
        is_peak = self.day_hours not in (None, WHOLE_DAY)
        if step < self.step or is_peak:
            return extend(self.measured, daily_step(self.day_hours or WHOLE_DAY))
        return self.measured


def is_forecast_table(columns: list[str]) -> bool:
    return "forecast" in columns or ("issued" in columns and "class" in columns)


def targets_of(forecasts: Source, asked: str | None, default: str = "pm25") -> list[Target]:
    """What the table forecasts: the target that is asked for, else those in its `target` column, else the default."""
    require(forecasts.columns, ["time"], "a forecast table says in `time` what period each forecast is for")
    if forecasts.height == 0:
        raise DataError("the forecast table has no rows; check the stage or file that made it")
    rows = _with_whole_horizons(forecasts.data.lazy())
    names = _target_names(rows, asked) if "target" in forecasts.columns else [asked or default]
    if len(names) == 1:
        return [_parse_target(names[0], rows)]
    return [_parse_target(name, rows.filter(pl.col("target") == name)) for name in names]


def _target_names(rows: pl.LazyFrame, asked: str | None) -> list[str]:
    stated = rows.select(pl.col("target").unique().sort()).collect().to_series().to_list()
    if asked:
        quantities = {parse(name).without("class").name for name in stated if name}
        if len(quantities) > 1:
            raise UsageError(f"the table holds forecasts of {listing(sorted(quantities))}; drop --target")
        return [asked]
    if None in stated:
        raise DataError("some forecasts have no `target`; say what all of them are with --target")
    return stated


def _parse_target(name: str, rows: pl.LazyFrame) -> Target:
    recipe = parse(name)
    is_misspelled = ":" in name and not recipe.steps
    if is_misspelled or recipe.has("lead", "fit"):
        raise UsageError(f"'{name}' is not a target; write it like pm10, pm25:daily or pm25:class_th-2023")
    scale = next((step.argument for step in recipe.steps if step.kind == "class"), None)
    return Target(name, measured=recipe.without("class", "daily").name, scale=scale, step=_period(rows, recipe))


def _period(rows: pl.LazyFrame, target: Recipe) -> timedelta:
    """The length of the period that these forecasts are means of."""
    if target.has("daily"):
        return DAY
    columns = rows.collect_schema().names()
    is_daily, is_hourly = unstated_steps(columns)
    if rows.select(is_daily.any() & is_hourly.any()).collect().item():
        raise DataError(f"the table has both daily and hourly forecasts of {target.name}; give them one at a time")
    if "issued" in columns and "horizon" in columns:
        ahead = rows.filter(HORIZON > 0, TIME > ISSUED).head(1).select("horizon", lead_time=TIME - ISSUED).collect()
        if not ahead.is_empty():
            step: timedelta = ahead["lead_time"].item() / ahead["horizon"].item()
            # Others may count horizons in hours for forecasts issued at any minute, which gives no true step.
            if step in (DAY, HOUR):
                return step
    return infer_step(rows.select(TIME.drop_nulls().unique()).collect().to_series())


def horizon_counts(step: timedelta) -> pl.Expr:
    """Whether a row's horizon counts steps of this length."""
    return (HORIZON > 0) & (HORIZON * step == TIME - ISSUED)


def unstated_steps(columns: list[str]) -> tuple[pl.Expr, pl.Expr]:
    """Whether a row is daily, and whether it is hourly, where only its horizon tells.

    The two must not be mixed: a model of a daily table has the same `target` as an hourly one.
    """
    if any(name not in columns for name in ("issued", "horizon", "time")):
        return pl.lit(False), pl.lit(False)
    is_daily = horizon_counts(DAY)
    is_hourly = horizon_counts(HOUR)
    if "target" in columns:
        # Rows whose target says that they are daily means cannot be mistaken.
        is_declared = pl.col("target").str.contains(":daily", literal=True).fill_null(False)
        is_daily &= ~is_declared
        is_hourly &= ~is_declared
    return is_daily, is_hourly


def with_numeric_types(forecasts: Frame) -> Frame:
    """A forecast table with its numeric columns typed."""
    names = [name for name in forecasts.collect_schema() if _NUMERIC_COLUMN.fullmatch(name)]
    if isinstance(forecasts, pl.LazyFrame):
        return _with_whole_horizons(forecasts).with_columns(pl.col(names).cast(pl.Float64).fill_nan(None))
    rows = conform(forecasts)
    return _with_whole_horizons(rows).with_columns(as_numbers(rows[name]) for name in names)


def _with_whole_horizons(rows: Frame) -> Frame:
    """With `horizon` as integers. A value such as '1h' or 1.5 is refused."""
    schema = rows.collect_schema()
    if "horizon" not in schema or schema["horizon"].is_integer():
        return rows
    text = HORIZON.cast(pl.String).str.strip_chars()
    number = text.cast(pl.Float64, strict=False).fill_nan(None)
    integer = number.cast(pl.Int64, strict=False)
    is_whole = (integer == number).fill_null(False)
    wrong = rows.lazy().filter(text.is_not_null(), ~is_whole).select(text).head(1).collect()
    if not wrong.is_empty():
        raise DataError(f"column 'horizon' holds '{wrong.item()}'; write the number of time steps ahead, such as 24")
    return rows.with_columns(integer)


def station_batches(forecasts: Source) -> Iterator[pl.DataFrame]:
    """Whole stations at a time. Each row has a station and a time, and `forecast` and `baseline` are typed."""
    rows = forecasts.data.lazy()
    if isinstance(forecasts.data, pl.LazyFrame) and "station" in forecasts.columns:
        row_counts = rows.group_by("station").len().sort("station").collect(engine="streaming")
        # Rows without a station stay in, so that check_keys refuses them.
        scans = [rows.filter(STATION.is_in(names, nulls_equal=True)) for names in group_stations(row_counts)]
    else:
        scans = [rows]
    for scan in scans:
        batch = check_keys(conform(scan.collect(engine="streaming")))
        if "issued" in batch.columns and batch["issued"].has_nulls():
            raise DataError("column 'issued' is empty in some rows; every forecast needs its issue time")
        batch = _with_whole_horizons(batch)
        yield batch.with_columns(as_numbers(batch[name]) for name in ("forecast", "baseline") if name in batch.columns)


def is_forecast_of(batch: pl.DataFrame, target: Target, targets: list[Target]) -> pl.Series:
    """Which rows forecast this one of the table's targets."""
    if len(targets) == 1:
        # The only target may come from --target or the default, whatever the rows say.
        return pl.repeat(True, batch.height, eager=True)
    return batch["target"] == target.name


def observations_for(batch: pl.DataFrame, observations: Source, target: Target) -> Table | None:
    """The target's measurements at the batch's stations, if there are any."""
    pollutant = parse(target.measured).source
    fix = "--observations takes what `pmtools etl` writes, with the pollutant that was forecast"
    require(observations.columns, [pollutant], fix)
    step = observations.step()
    gives_daily_means = target.step == DAY and step < DAY
    if step != target.step and not gives_daily_means:
        fix = "average them with `pmtools etl --every`" if step < target.step else "give the unaveraged ones"
        raise DataError(f"the observations are not on the forecasts' time step; {fix}")

    # The gate judges a corrected sensor by its raw reading.
    measurements = [pollutant, PM25_RAW] if pollutant == "pm25" else [pollutant]
    columns = [name for name in ("time", "station", *measurements) if name in observations.columns]
    rows = observations.data.lazy().select(columns)
    stations = batch["station"].unique().sort().to_list()
    if stations != [NO_STATION] and "station" in observations.columns:
        rows = rows.filter(STATION.is_in(stations))
    else:
        # One table names no station, so the two can be matched only if the other has a single one.
        named = max(stations, observations.stations, key=len)
        if len(named) > 1:
            raise DataError(f"only one of the forecasts and the observations names its stations ({listing(named)})")
        rows = rows.with_columns(station=pl.lit(stations[0]))
    found = rows.collect()
    if found.is_empty():
        return None
    return Table.on_grid(check_keys(conform(found)), step)
