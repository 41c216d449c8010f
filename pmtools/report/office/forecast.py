"""The latest forecast of one target: each station's peak, its official class and its chart."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from pmtools.errors import DataError, PmtoolsError
from pmtools.models.protocol import Row
from pmtools.progress import log
from pmtools.report.labels import horizon_unit
from pmtools.report.office.charts import station_charts
from pmtools.report.plots.bands import Bands, forecast_bands
from pmtools.report.plots.drawing.style import colour
from pmtools.report.plots.selection import newest_issue
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.scoring.index.forecast_rating import rate_forecasts
from pmtools.scoring.published import UNTRUSTED, targets_of
from pmtools.standards.index import load_standard
from pmtools.standards.scales import classify
from pmtools.table.source import Source

# A chart takes far longer than the rest of a station's card, so only the worst stations get one.
MAX_CHARTS = 120


@dataclass(frozen=True)
class ForecastSection:
    issued: datetime
    until: datetime
    bands: Bands | None
    # The standard is defined on longer means than the forecasts are.
    hours_are_indicative: bool
    # For each station, the row with each model's highest forecast. The worst stations come first.
    peaks: dict[str, list[Row]]
    # By station.
    charts: dict[str, str]
    model_colours: dict[str, str]
    has_interval: bool


def forecast_section(rows: pl.DataFrame, observations: pl.DataFrame | None, scale: str | None) -> ForecastSection:
    """`rows` come from `forecast_rows`."""
    bands = forecast_bands(rows, scale)
    hours_are_indicative = bands is not None and not bands.rates_single_hours and horizon_unit(rows) != "1d"
    value = "forecast" if "forecast" in rows.columns else "class"
    # An office may well publish a forecast twice.
    latest = newest_issue(rows).drop_nulls(value).unique(["model", "station", "time"], maintain_order=True)
    if latest.is_empty():
        raise DataError("the newest forecasts are all empty; check the stage or file that made them")
    if bands and hours_are_indicative:
        classes = _classes_of_means(latest, bands, observations)
    elif value == "class":
        classes = pl.col("class")
    elif bands:
        classes = classify(pl.col("forecast"), bands.edges)
    else:
        classes = pl.lit(None)
    peaks = _peaks_by_station(latest.with_columns(class_number=classes.cast(pl.Int64)), value)

    charted = list(peaks)[:MAX_CHARTS]
    charted_rows = rows.filter(pl.col("station").is_in(charted))
    timeline = forecast_timeline(charted_rows, issued=datetime.max, scale=scale, observations=observations)
    return ForecastSection(
        issued=latest.select(pl.col("issued").max()).item(),
        until=latest.select(pl.col("time").max()).item(),
        bands=bands,
        hours_are_indicative=hours_are_indicative,
        peaks=peaks,
        charts=station_charts(timeline),
        model_colours={name: colour(number) for number, name in enumerate(timeline.coloured_names)},
        has_interval=any(line.interval for panel in timeline.panels for line in panel.lines),
    )


def _classes_of_means(latest: pl.DataFrame, bands: Bands, observations: pl.DataFrame | None) -> pl.Expr:
    """The class that `aqi` gives each row, on the standard's own mean."""
    forecasts = Source(latest)
    archive = None if observations is None else Source(observations)
    try:
        batches = rate_forecasts(load_standard(bands.scale), forecasts, targets_of(forecasts, None), archive)
        rated = latest.with_columns(pl.concat(batches)["aqi_class"])
    except PmtoolsError as error:
        log.info(f"the stations get no class: {error}")
        return pl.lit(None)
    # If the first hours lack their past, the worst class may be among them.
    is_first_rated = pl.col("aqi_class").get(pl.col("time").arg_min()).is_not_null().over("model", "station")
    return pl.lit(rated.select(pl.when(is_first_rated).then("aqi_class")).to_series())


def _peaks_by_station(latest: pl.DataFrame, value: str) -> dict[str, list[Row]]:
    status = pl.col("status").fill_null("ok") if "status" in latest.columns else pl.lit("ok")
    absent = [name for name in ("forecast", "q10", "q90") if name not in latest.columns]
    worst_class = pl.col("class_number").max().over("model", "station")
    rows = latest.with_columns(
        *(pl.lit(None).alias(name) for name in absent),
        class_number=pl.when(~status.is_in(UNTRUSTED)).then(worst_class),
        status=status,
        outdated=pl.col("issued") < pl.col("issued").max(),
    )
    worst_first = rows.sort(value, "station", "model", "time", descending=[True, False, False, False])
    peaks: dict[str, list[Row]] = {}
    for row in worst_first.unique(["station", "model"], keep="first", maintain_order=True).to_dicts():
        peaks.setdefault(str(row["station"]), []).append(row)
    return peaks
