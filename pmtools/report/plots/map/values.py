"""What `plot map` shows at each station."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from pmtools.errors import DataError, UsageError, at_stations
from pmtools.progress import log
from pmtools.report.labels import axis_title, target_of
from pmtools.report.plots.bands import Bands, forecast_bands, observation_bands
from pmtools.report.plots.selection import at_horizons, forecast_rows, measured_target, newest_issue, select_one_column
from pmtools.scoring.published import ESTIMATED, UNTRUSTED, is_forecast_table
from pmtools.standards.catalogue import class_table
from pmtools.standards.index import load_standard
from pmtools.table.grid import Table
from pmtools.table.schema import PARTICLES, require
from pmtools.table.stations.facts import HAS_PLACE, completed_facts, station_facts
from pmtools.table.time.periods import are_midnights
from pmtools.table.time.steps import DAY

_NEEDS_PLACES = "give `etl` the stations' list with --stations, or give forecasts their --observations"


@dataclass(frozen=True)
class MapValues:
    # A row for each station that has a place: `name`, `lat`, `lon`, `value` (which may be null) and `estimated`.
    stations: pl.DataFrame
    quantity: str
    when: str
    bands: Bands | None


def map_values(
    rows: pl.DataFrame,
    columns: Sequence[str],
    horizon: Sequence[int],
    issued: datetime | None,
    observations: pl.DataFrame | None,
    scale: str | None,
) -> MapValues:
    require(rows.columns, ["station", "time"], "a map is of several stations")
    if is_forecast_table(rows.columns):
        if columns:
            raise UsageError("--columns is for observations; choose among forecasts with --target and --horizon")
        found = _of_forecasts(rows, horizon, issued, scale)
    elif horizon or issued:
        raise UsageError("--horizon and --issued are for forecasts; choose the time of observations with --until")
    elif "aqi_class" in rows.columns and not columns and not scale:
        found = _of_ratings(rows)
    else:
        found = _of_observations(rows, columns, scale)
    return replace(found, stations=_with_places(found.stations, rows, observations))


def _of_forecasts(rows: pl.DataFrame, horizon: Sequence[int], issued: datetime | None, scale: str | None) -> MapValues:
    """The newest issue's first time, or that of the horizon which is asked for."""
    require(rows.columns, ["forecast"], "a map is of concentrations")
    if len(horizon) > 1:
        raise UsageError("a map shows one time; give one --horizon")
    forecasts = at_horizons(newest_issue(forecast_rows(rows), issued), horizon)
    status = pl.col("status") if "status" in rows.columns else pl.lit("")
    is_trusted = ~status.is_in(UNTRUSTED).fill_null(False)
    time = forecasts.filter(pl.col("issued") == pl.max("issued")).select(pl.min("time")).item()
    shown = forecasts.filter(time=time).select(
        "station", value=pl.when(is_trusted).then("forecast"), estimated=status.eq_missing(ESTIMATED)
    )
    if shown["station"].is_duplicated().any():
        raise DataError("the table has several models' forecasts for one station and time; a map shows one")
    when = f"forecast for {_spelled(forecasts['time'], time)}"
    return MapValues(shown, axis_title(target_of(rows)), when, forecast_bands(rows, scale))


def _of_observations(rows: pl.DataFrame, columns: Sequence[str], scale: str | None) -> MapValues:
    """The newest time that most stations have. Classes of particles are of a day's mean, so that is the default."""
    table = Table.of(rows)
    if not columns:
        target = measured_target(table)
        has_a_day = table.step < DAY and rows.select(pl.max("time") - pl.min("time")).item() >= DAY - table.step
        columns = [f"{target}:mean24h" if has_a_day and target in PARTICLES else target]
    table, name = select_one_column(table, columns, "a map shows one column")
    values = table.frame.select("station", "time", value=name).drop_nulls()
    counts = values.group_by("time").len()
    time = counts.filter(pl.col("len") >= pl.median("len") / 2).select(pl.max("time")).item()
    shown = values.filter(time=time).select("station", "value", estimated=False)
    return MapValues(shown, axis_title(name), _spelled(values["time"], time), observation_bands(rows, name, scale))


def _of_ratings(rows: pl.DataFrame) -> MapValues:
    """What `aqi` gave, so that the map agrees with it: the index or, where a standard has none, the class."""
    standard = load_standard(rows["aqi_standard"][0])
    bands = Bands.of(standard.name, next(iter(standard.pollutants)))
    if standard.knots:
        tops = class_table(standard)["aqi_top"].drop_nulls().to_list()
        value = pl.coalesce("aqi", pl.when(pl.col("aqi_class").is_not_null()).then(tops[-1] + 1))
        spans = [*(f"≤ {top}" for top in tops), f"> {tops[-1]}"]
    else:
        tops = list(range(1, len(bands.classes)))
        value = pl.col("aqi_class")
        spans = [str(band.number) for band in bands.classes]
    classes = [replace(band, span=span) for band, span in zip(bands.classes, spans, strict=True)]
    bands = replace(bands, edges=[top + 0.5 for top in tops], classes=classes)
    time = rows.select(pl.max("time")).item()
    # `aqi --latest` gives each station its own newest hour.
    is_latest = not rows["station"].is_duplicated().any()
    newest = rows if is_latest else rows.filter(time=time)
    shown = newest.select("station", value=value.cast(pl.Float64), estimated=False)
    return MapValues(shown, "Air-quality index" if standard.knots else "Class", _spelled(rows["time"], time), bands)


def _spelled(times: pl.Series, time: datetime) -> str:
    return f"{time:%Y-%m-%d}" if are_midnights(times) else f"{time:%Y-%m-%d %H:%M}"


def _with_places(values: pl.DataFrame, rows: pl.DataFrame, observations: pl.DataFrame | None) -> pl.DataFrame:
    stations = station_facts(rows.lazy())
    if observations is not None:
        require(observations.columns, ["station", "time"], _NEEDS_PLACES)
        stations = completed_facts(stations, station_facts(observations.lazy()))
    if not {"lat", "lon"} <= set(stations.columns):
        raise DataError(f"a map needs the columns 'lat' and 'lon'; {_NEEDS_PLACES}")
    stations = stations.join(values, on="station", how="left").sort("station")
    placed = stations.filter(HAS_PLACE)
    if not placed["value"].count():
        raise DataError(f"no station has both a place and a value to draw; {_NEEDS_PLACES}")
    if unplaced := stations.filter(~HAS_PLACE)["station"].to_list():
        log.warning(f"the map leaves out the air{at_stations(unplaced)}, for lack of lat and lon")
    name = pl.coalesce("name", "station") if "name" in placed.columns else pl.col("station")
    return placed.select("lat", "lon", "value", pl.col("estimated").fill_null(False), name=name)
