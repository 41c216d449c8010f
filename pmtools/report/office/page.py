"""The `report` command: the latest forecast, its scores and the data's health, in one HTML file."""

import re
from dataclasses import dataclass

import polars as pl

from pmtools import __version__
from pmtools.errors import UsageError, listing
from pmtools.features.names import parse
from pmtools.flags import Numbers
from pmtools.report.labels import horizon_unit, quantity, target_of, unit
from pmtools.report.office.forecast import ForecastSection, forecast_section
from pmtools.report.office.health import HealthSection, health_section
from pmtools.report.office.scores import ScoresSection, scores_section
from pmtools.report.office.templates import template
from pmtools.report.plots.bands import NO_SCALE
from pmtools.report.plots.selection import forecast_rows, measured_target
from pmtools.report.plots.stations import given_names
from pmtools.scoring.exceedances.limits import Exceed, Limits
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.rows.choosing import of_targets, quantity_of, stated_targets
from pmtools.scoring.rows.impossible import without_impossible_values
from pmtools.standards.classing import has_classes
from pmtools.standards.index import load_standard
from pmtools.table.grid import PRESENT, Table, without_placeholder
from pmtools.table.inputs import AnyTable, as_source
from pmtools.table.source import Source
from pmtools.table.time.steps import HOUR

# All that the page reads of a forecast table. A year of forecasts is large, so the rest is best left on disk.
_FORECAST_COLUMNS = (
    *("model", "station", "issued", "horizon", "time", "forecast", "q10", "q90", "class", "status"),
    *("observed", "observed_class", "baseline", "baseline_class", "split", "target", "caveat", "aqi_standard"),
    *("baseline_name", "last_year", "fold", "name"),
)
_PROBABILITY_COLUMN = re.compile(r"p\d+|p_over_.+")
_STATUS_NOTES = {
    "degraded": "some inputs were missing",
    "late": "the data is old",
    "suspect": "some inputs look wrong",
}


@dataclass(frozen=True)
class TargetSections:
    # Empty if the table does not say what it forecasts.
    target: str
    quantity: str
    unit: str
    is_daily: bool
    forecast: ForecastSection
    scores: ScoresSection | None


def report(
    forecasts: AnyTable,
    observations: AnyTable | None = None,
    scale: str | None = None,
    title: str | None = None,
    target: str | None = None,
    exceed: Exceed = None,
    probability: Numbers = None,
) -> str:
    """The HTML of a page that needs no other file, script or connection."""
    limits = Limits.of(exceed, probability)
    every_forecast = without_impossible_values(with_numeric_types(_read_forecasts(forecasts, target)))
    archive = None if observations is None else as_source(observations).table()
    # For speed, the sections get rows that are already sorted and on their grid.
    observed = None if archive is None else without_placeholder(archive.frame.drop(PRESENT))
    targets = stated_targets(Source(every_forecast))
    if limits:
        limits.check(targets)

    pollutants = sorted({parse(name).source for name in targets})
    sections = []
    for own in _by_quantity(every_forecast, targets):
        own_scale = _scale_for(target_of(own), scale, pollutants)
        sections.append(_target_sections(own, observed, own_scale, limits))
    return template("page.html").render(
        title=title or f"{', '.join(each.quantity for each in sections)} forecast",
        targets=sections,
        names=given_names(observed, every_forecast),
        status_notes=_STATUS_NOTES,
        healths=[] if archive is None else _health_sections(archive, sections),
        version=__version__,
    )


def _read_forecasts(forecasts: AnyTable, target: str | None) -> pl.DataFrame:
    source = of_targets(as_source(forecasts), target)
    if "forecast" in source.columns:
        return source.frame([*_FORECAST_COLUMNS, *filter(_PROBABILITY_COLUMN.fullmatch, source.columns)])
    # Any other table is read whole, so that an error can list its columns.
    return source.frame()


def _by_quantity(forecasts: pl.DataFrame, targets: list[str]) -> list[pl.DataFrame]:
    """The rows of each target, in the table's order. Each has only the columns that it fills."""
    quantities = {name: quantity_of(name) for name in targets}
    if len(set(quantities.values())) <= 1:
        return [forecasts]
    if forecasts["target"].has_nulls():
        raise UsageError("some forecasts have no `target`, and the others have several; choose one with --target")
    parts = [rows for _, rows in forecasts.group_by(pl.col("target").replace(quantities), maintain_order=True)]
    return [rows.select(name for name in rows.columns if rows[name].count()) for rows in parts]


def _scale_for(target: str, scale: str | None, pollutants: list[str]) -> str | None:
    """Among several pollutants, one that the standard does not rate is shown without classes."""
    if not scale or scale == NO_SCALE or len(pollutants) <= 1:
        return scale
    if re.fullmatch(r"[\d.,_ ]+", scale):
        raise UsageError(
            f"the limits {scale} cannot be the scale of {listing(pollutants)} alike; "
            "give --scale a standard such as th-2023, or choose one --target"
        )
    recipe = parse(target)
    return scale if has_classes(load_standard(scale), recipe.source, recipe.day_hours(HOUR)) else NO_SCALE


def _target_sections(
    forecasts: pl.DataFrame, observations: pl.DataFrame | None, scale: str | None, limits: Limits | None
) -> TargetSections:
    rows = forecast_rows(forecasts)
    target = target_of(rows)
    latest = forecast_section(rows, observations, scale)
    # A standard's limit for a day's mean is no limit for an hour.
    scores = scores_section(forecasts, observations, limits, None if latest.hours_are_indicative else latest.bands)
    return TargetSections(target, quantity(target), unit(target), horizon_unit(rows) == "1d", latest, scores)


def _health_sections(table: Table, sections: list[TargetSections]) -> list[HealthSection]:
    measured = [parse(each.target).without("daily").name or measured_target(table) for each in sections]
    return [health_section(table, name) for name in dict.fromkeys(measured)]
