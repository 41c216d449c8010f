"""The timeline of `plot forecast`: forecasts beside what was observed."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import derive
from pmtools.features.names import extend
from pmtools.report.labels import axis_title, horizon_unit, lead_time, quantity, target_of
from pmtools.report.plots.bands import Bands, forecast_bands
from pmtools.report.plots.selection import at_horizons, forecast_rows, newest_issue
from pmtools.report.plots.stations import in_order, station_names
from pmtools.report.plots.timelines.data import OBSERVED, Line, Panel, Timeline
from pmtools.scoring.published import observations_for, targets_of
from pmtools.scoring.rows.repeats import refuse_repeats
from pmtools.table.schema import default_target
from pmtools.table.source import Source
from pmtools.table.time.periods import are_midnights
from pmtools.table.time.steps import DAY

# The observations that led up to a forecast are shown for this share of its length.
HISTORY_SHARE = 0.25
# And for at least a day or, where the steps are days, for this many.
MIN_HISTORY_DAYS = 14


def forecast_timeline(
    forecasts: pl.DataFrame,
    horizon: Sequence[int] = (),
    issued: datetime | None = None,
    scale: str | None = None,
    observations: pl.DataFrame | None = None,
    by: Sequence[str] = (),
) -> Timeline:
    """One horizon through time or, from a table of several, each station's newest forecast."""
    if set(by) - {"model", "station"}:
        raise UsageError(f"`plot forecast` can be drawn apart only --by model, not by {listing(by)}")
    rows = forecast_rows(forecasts)
    # Beside an archive, these are published forecasts, and an office may well publish one twice.
    if observations is None and "model" in forecasts.columns and "issued" in forecasts.columns:
        refuse_repeats(rows.lazy())
    bands = forecast_bands(rows, scale)
    shown = at_horizons(rows, horizon)
    one_issue = issued is not None or not _is_one_horizon_through_time(shown)
    if one_issue:
        shown = newest_issue(shown, issued)
    shown = shown.sort("issued", maintain_order=True)

    observed = _observed_in_forecasts(rows) if observations is None else _observed_in_table(rows, observations, bands)
    observed_by_station = observed.partition_by("station", as_dict=True)
    shown_by_station = shown.partition_by("station", as_dict=True)
    panels = [
        _station_panel(shown_by_station[station,], observed_by_station.get((station,)), one_issue)
        for station in in_order(shown["station"].unique())
    ]
    if "model" in by:
        panels = [own for panel in panels for own in _panel_for_each_model(panel)]

    target = target_of(rows)
    names = station_names(observations, forecasts)
    when = f"forecast issued {_issue_time(shown)}" if one_issue else lead_time(shown)
    if _has_only_classes(rows):
        what = f"{quantity(target)} class"
        return Timeline(f"{what}, {when}", what, panels, bands, shows_classes=True, names=names)
    return Timeline(f"{quantity(target)}, {when}", axis_title(target), panels, bands, names=names)


def _has_only_classes(forecasts: pl.DataFrame) -> bool:
    return "forecast" not in forecasts.columns


def _is_one_horizon_through_time(forecasts: pl.DataFrame) -> bool:
    if "horizon" in forecasts.columns and forecasts["horizon"].n_unique() > 1:
        return False
    most_issues: int = forecasts.select(pl.col("issued").n_unique().over("model", "station").max()).item()
    return most_issues != 1


def _station_panel(forecasts: pl.DataFrame, observed: pl.DataFrame | None, one_issue: bool) -> Panel:
    """From one station's forecasts, in order of issue, and its observations."""
    lines = []
    if observed is not None:
        start = _history_start(forecasts) if one_issue else forecasts["time"].min()
        in_view = observed.filter(pl.col("time").is_between(start, forecasts["time"].max()))
        lines.append(Line.of(OBSERVED, in_view, "observed"))

    column = "class" if _has_only_classes(forecasts) else "forecast"
    with_interval = "q10" in forecasts.columns and "q90" in forecasts.columns
    for (model,), rows in forecasts.group_by("model", maintain_order=True):
        lines.append(Line.of(str(model), rows, column, with_interval))

    return Panel(
        title=str(forecasts["station"][0]),
        lines=[line for line in lines if len(line.times) > 0],
        issued=forecasts["issued"][-1] if one_issue else None,
    )


def _panel_for_each_model(panel: Panel) -> list[Panel]:
    observed = [line for line in panel.lines if line.is_observed]
    panels = [replace(panel, lines=[*observed, line], model=line.name) for line in panel.lines if not line.is_observed]
    return panels or [panel]


def _issue_time(forecasts: pl.DataFrame) -> str:
    """The newest. The midnight that stands for a whole day goes unsaid."""
    text = f"{forecasts['issued'][-1]:%Y-%m-%d %H:%M}"
    return text.removesuffix(" 00:00") if _is_daily(forecasts) else text


def _history_start(forecasts: pl.DataFrame) -> datetime:
    """From when the observations that led up to a forecast are shown."""
    issued: datetime = forecasts.select(pl.col("issued").min()).item()
    last: datetime = forecasts.select(pl.col("time").max()).item()
    forecast_length = last - issued
    shortest = MIN_HISTORY_DAYS * DAY if _is_daily(forecasts) else DAY
    return issued - max(HISTORY_SHARE * forecast_length, shortest)


def _is_daily(forecasts: pl.DataFrame) -> bool:
    if horizon_unit(forecasts):
        return horizon_unit(forecasts) == "1d"
    return are_midnights(forecasts["time"])


def _observed_in_forecasts(forecasts: pl.DataFrame) -> pl.DataFrame:
    """`station`, `time` and `observed`, from the forecast table's own columns."""
    column = "observed_class" if _has_only_classes(forecasts) else "observed"
    observed = pl.col(column) if column in forecasts.columns else pl.lit(None, pl.Float64)
    return forecasts.select("station", "time", observed=observed)


def _observed_in_table(forecasts: pl.DataFrame, observations: pl.DataFrame, bands: Bands | None) -> pl.DataFrame:
    """`station`, `time` and `observed`, as daily means or as classes if the forecasts are."""
    target = targets_of(Source(forecasts), None, default_target(observations.columns))[0]
    table = observations_for(forecasts, Source(observations), target)
    if table is None:
        stations = listing(forecasts["station"].unique().sort())
        raise DataError(f"the observations have no station {stations}; check the names")

    needs_daily_means = table.step < target.step
    steps = []
    if bands and _has_only_classes(forecasts):
        steps.append(f"class_{bands.scale}")
    column = extend(target.column_at(table.step), *steps)
    observed = derive(table, [column]).frame.select("station", "time", observed=column)
    if needs_daily_means:
        # Every hour holds its day's mean, and one point a day is enough.
        observed = observed.filter(pl.col("time") == pl.col("time").dt.truncate(DAY))
    return observed
