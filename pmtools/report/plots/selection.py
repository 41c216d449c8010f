"""Choose the rows and columns that are drawn."""

import re
from collections.abc import Sequence
from datetime import datetime, time

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import derive
from pmtools.features.lags.neighbours import require_stations
from pmtools.features.request import Request, expand_columns, resolve
from pmtools.report.plots.bands import forecast_bands
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.rows.impossible import without_impossible_values
from pmtools.standards.scales import classify
from pmtools.table.grid import NO_STATION, Table
from pmtools.table.schema import conform, require
from pmtools.table.source import Source
from pmtools.table.stations.commas import whole_names
from pmtools.table.time.steps import DAY

MIDNIGHT = time(0, 0)


def select_rows(
    source: Source, stations: Sequence[str] = (), start: datetime | None = None, until: datetime | None = None
) -> pl.DataFrame:
    """These stations' rows from `start` to `until`. An `until` at midnight takes in that whole day."""
    if stations:
        require(source.columns, ["station"], "drop --station")
    if start or until:
        require(source.columns, ["time"], "drop --from and --until")

    rows = source.data.lazy()
    if stations:
        stations = whole_names(stations, source.stations)
        require_stations(stations, source.stations)
        rows = rows.filter(pl.col("station").is_in(stations))
    if start:
        rows = rows.filter(pl.col("time") >= start)
    if until and until.time() == MIDNIGHT:
        # The day is taken from the column, since adding it to the last date that Python has would overflow.
        rows = rows.filter(pl.col("time") - DAY < until)
    elif until:
        rows = rows.filter(pl.col("time") <= until)

    frame = conform(rows.collect())
    if frame.is_empty():
        raise DataError("there are no rows to draw; check --from, --until and the stage that made the table")
    return frame


def select_columns(observations: pl.DataFrame | Table, columns: Sequence[str]) -> tuple[Table, list[str]]:
    """The table with the named columns built where they are derived, and their names. The default is the target."""
    table = Table.of(observations)
    names = expand_columns(columns, table.columns) or [measured_target(table)]
    table = derive(table, names)
    for name in names:
        if table.frame[name].count() == 0:
            raise DataError(f"column '{name}' has no values here; choose other --columns, stations or times")
    return table, names


def select_one_column(observations: pl.DataFrame | Table, columns: Sequence[str], reason: str) -> tuple[Table, str]:
    """As `select_columns`, for a figure that takes one column only, for this `reason`."""
    table, names = select_columns(observations, columns)
    if len(names) > 1:
        raise UsageError(f"{reason}; name one with --columns")
    return table, names[0]


def measured_target(table: Table) -> str:
    """The column that `train` would forecast, if it were given no --target."""
    return resolve(Request(), table.columns, table.step).measured


def forecast_rows(forecasts: pl.DataFrame) -> pl.DataFrame:
    """A forecast table, whoever made it, with a `model`, `station`, `issued` and `time` in every row."""
    rows = without_impossible_values(with_numeric_types(forecasts))
    if _has_model_of_classes_only(rows):
        rows = _as_classes(rows)
    only_classes = "class" in rows.columns and "forecast" not in rows.columns
    value = "class" if only_classes else "forecast"
    require(rows.columns, [value, "time"], "this needs the table that `pmtools predict` writes")

    rows = rows.drop_nulls("time")
    if rows.is_empty():
        raise DataError("the table has no forecasts; check the stage or file that made it")
    defaults = {"model": pl.lit("forecast"), "station": pl.lit(NO_STATION), "issued": pl.col("time")}
    for name, default in defaults.items():
        filled = pl.col(name).fill_null(default) if name in rows.columns else default
        rows = rows.with_columns(filled.alias(name))
    return rows


def at_horizons(forecasts: pl.DataFrame, horizons: Sequence[int]) -> pl.DataFrame:
    """The rows at these horizons; all rows if none is named."""
    if not horizons:
        return forecasts
    require(forecasts.columns, ["horizon"], "drop --horizon")
    available = forecasts["horizon"].drop_nulls().cast(pl.Int64).unique().sort()
    for horizon in horizons:
        if horizon not in available:
            raise DataError(f"the table has no horizon {horizon}; it has: {listing(available)}")
    return forecasts.filter(pl.col("horizon").cast(pl.Int64).is_in(horizons))


def newest_issue(forecasts: pl.DataFrame, until: datetime | None = None) -> pl.DataFrame:
    """Each model's last forecast for each station, of those issued by `until`."""
    if until:
        forecasts = forecasts.filter(pl.col("issued") <= until)
    if forecasts.is_empty():
        raise DataError(f"no forecast was issued by {until}; choose a later --issued")
    return forecasts.filter(pl.col("issued") == pl.col("issued").max().over("model", "station"))


def _has_model_of_classes_only(forecasts: pl.DataFrame) -> bool:
    """Whether a table with concentrations also holds a model that gives none."""
    if not {"model", "forecast", "class"} <= set(forecasts.columns):
        return False
    counts = forecasts.group_by("model").agg(pl.col("forecast", "class").count())
    return not counts.filter(pl.col("forecast") == 0, pl.col("class") > 0).is_empty()


def _as_classes(forecasts: pl.DataFrame) -> pl.DataFrame:
    """Replace concentrations by their classes on the classifier's scale, so that all models can share an axis."""
    quantile_columns = [name for name in forecasts.columns if re.match(r"q\d", name)]
    concentration_columns = ["forecast", *quantile_columns]
    bands = forecast_bands(forecasts.drop(concentration_columns))
    if bands:
        for class_column, concentration in (("class", "forecast"), ("observed_class", "observed")):
            if class_column in forecasts.columns and concentration in forecasts.columns:
                classes = classify(pl.col(concentration), bands.edges)
                forecasts = forecasts.with_columns(pl.coalesce(class_column, classes))
    return forecasts.drop(concentration_columns)
