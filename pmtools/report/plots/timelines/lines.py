"""Forecasts and observations through time."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.report.plots.bands import Band
from pmtools.report.plots.drawing.layout import Size, columns_that_fit, label_outer_panels, new_figure, set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_band_legend, add_legend
from pmtools.report.plots.drawing.style import MAX_LINES_IN_LEGEND, styled
from pmtools.report.plots.drawing.time_axis import format_time_axis, time_axis_title
from pmtools.report.plots.timelines.data import Timeline
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.report.plots.timelines.network import draw_network
from pmtools.report.plots.timelines.observations import series_timeline
from pmtools.report.plots.timelines.panel import BAND_OPACITY, draw_background, draw_panel, set_value_axis

# More stations than this get a row of cells each, in place of a panel.
MAX_STATION_PANELS = 20
# Up to this many panels stand in one column.
MAX_STACKED_PANELS = 4
# Panels are wide, so a grid of them has fewer columns than rows.
COLUMNS_PER_ROW = 0.6


@styled
def forecast(
    forecasts: pl.DataFrame,
    horizon: Sequence[int] = (),
    issued: datetime | None = None,
    scale: str | None = None,
    observations: pl.DataFrame | None = None,
    by: Sequence[str] = (),
) -> Figure:
    """Forecasts and their intervals beside the observations, over the colours of the classes."""
    return _draw_timeline(forecast_timeline(forecasts, horizon, issued, scale, observations, by))


@styled
def series(observations: pl.DataFrame, columns: Sequence[str] = (), scale: str | None = None) -> Figure:
    """Observations through time: one column with a panel for each station, or several with a panel each."""
    return _draw_timeline(series_timeline(observations, columns, scale))


def _draw_timeline(timeline: Timeline) -> Figure:
    panels = timeline.panels
    if timeline.same_quantity and len({panel.title for panel in panels}) > MAX_STATION_PANELS:
        return draw_network(timeline)
    # Otherwise each panel keeps its own times: a station that fell silent long ago would squeeze the others'
    # forecasts into a corner.
    same_issue = len({panel.issued for panel in panels}) == 1
    if same_issue:
        titles = [timeline.heading(panel) for panel in panels]
    else:
        titles = [f"{timeline.heading(panel)}, {panel.issued:%Y-%m-%d %H:%M}" for panel in panels]
    columns = _column_count(timeline)
    figure, grid = new_figure(titles, _panel_size(len(panels), columns), columns)

    entries: LegendEntries = {}
    for axes, panel in zip(grid, panels, strict=True):
        entries |= draw_panel(axes, panel, timeline)
    with_data = [axes for axes in grid if np.isfinite(axes.dataLim.get_points()).all()]
    if not with_data:
        raise DataError("the table has no values to draw; check the stage or file that made it")

    # matplotlib's shared axes cost time by the square of their number, so the limits are made equal here.
    time_limits = _widest([axes.get_xlim() for axes in with_data])
    value_limits = _widest([axes.get_ylim() for axes in with_data])
    lowest = min(axes.dataLim.y0 for axes in with_data)
    bands_in_view: list[Band] = []
    label_outer_panels(grid)
    for axes in grid:
        if same_issue:
            axes.set_xlim(time_limits)
        else:
            axes.tick_params(labelbottom=True)
        if timeline.same_quantity:
            axes.set_ylim(value_limits)
        format_time_axis(axes, is_daily=timeline.is_daily)
        set_value_axis(axes, timeline, lowest)
        bands_in_view = draw_background(axes, timeline)

    set_labels(figure, timeline.title, time_axis_title(with_data, timeline.is_daily), timeline.axis_title)
    if "issued" in entries:
        # It goes last, after the models that later panels have added.
        entries["issued"] = entries.pop("issued")
    if 0 < len(timeline.coloured_names) <= MAX_LINES_IN_LEGEND:
        add_legend(figure, entries)
    if timeline.bands:
        add_band_legend(figure, timeline.bands, BAND_OPACITY, None if timeline.shows_classes else bands_in_view)
    return figure


def _column_count(timeline: Timeline) -> int:
    panel_count = len(timeline.panels)
    if timeline.panels[0].model:
        # A column for each model, or a single one if they do not all fit.
        models = len(timeline.coloured_names)
        fits = columns_that_fit(models, _panel_size(panel_count, models), models) == models
        return models if fits and panel_count > models else 1
    if panel_count <= MAX_STACKED_PANELS or not timeline.same_quantity:
        return 1
    usual = round(math.sqrt(panel_count * COLUMNS_PER_ROW))
    return columns_that_fit(panel_count, _panel_size(panel_count, usual), usual)


def _panel_size(panel_count: int, columns: int) -> Size:
    if panel_count == 1:
        return Size(7.5, 3.2)
    if columns == 1:
        return Size(7.5, 1.7)
    return Size(3.6, 1.7)


def _widest(limits: list[tuple[float, float]]) -> tuple[float, float]:
    return min(low for low, _ in limits), max(high for _, high in limits)
