"""Forecasts and observations through time."""

import math
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.report.plots.bands import Band
from pmtools.report.plots.drawing.layout import Size, columns_that_fit, label_outer_panels, new_figure, set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_band_legend, add_legend
from pmtools.report.plots.drawing.style import BLACK, MAX_LINES_IN_LEGEND, colour, line_style, styled
from pmtools.report.plots.drawing.time_axis import format_time_axis, time_axis_title
from pmtools.report.plots.timelines.data import Line, Panel, Timeline
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.report.plots.timelines.network import draw_network
from pmtools.report.plots.timelines.observations import series_timeline

# More stations than this get a row of cells each, in place of a panel.
MAX_STATION_PANELS = 20
# Behind several models' forecasts of one issue, the observations are drawn in this.
MUTED = "#808080"
BAND_OPACITY = 0.2
INTERVAL_OPACITY = 0.25
# A line with more points than this is drawn thinner.
DENSE_POINTS = 300
# Up to this many panels stand in one column.
MAX_STACKED_PANELS = 4
# Panels are wide, so a grid of them has fewer columns than rows.
COLUMNS_PER_ROW = 0.6
# The vertical axis is extended down to zero if it would start below this share of its top anyway.
NEAR_ZERO = 0.3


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
        entries |= _draw_panel(axes, panel, timeline)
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
        _set_value_axis(axes, timeline, lowest)
        bands_in_view = _draw_background(axes, timeline)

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


def _draw_panel(axes: Axes, panel: Panel, timeline: Timeline) -> LegendEntries:
    entries: LegendEntries = {}
    for line in panel.lines:
        entries |= _draw_line(axes, line, panel, timeline)
    if panel.issued:
        # matplotlib takes dates here, though its annotations allow only numbers.
        issued: float = np.datetime64(panel.issued)  # type: ignore[assignment]
        entries["issued"] = axes.axvline(issued, color=BLACK, linewidth=0.8, linestyle=":")
    if panel.shows_directions:
        axes.set_yticks(range(0, 361, 180))
    axes.margins(x=0.01)
    return entries


def _pen(line: Line, panel: Panel, timeline: Timeline) -> tuple[str, str, float]:
    """A line's colour, style and width."""
    is_dense = len(line.times) > DENSE_POINTS
    if line.is_observed:
        is_backdrop = len(timeline.coloured_names) > 1 and panel.issued is not None
        ink = MUTED if is_backdrop else BLACK
        width = 0.5 if is_dense else 1.1
        return ink, "-", width

    number = timeline.coloured_names.index(line.name)
    style = "-" if panel.model else line_style(number)
    if is_dense and not panel.issued:
        return colour(number), style, 1.0
    if panel.model or len(timeline.coloured_names) == 1:
        return colour(number), style, 1.8
    if not timeline.same_quantity:
        return colour(number), style, 1.1
    # Each model is thinner than the one beneath it, so that both show where they agree.
    lines_above = len(timeline.coloured_names) - 1 - number
    return colour(number), style, 1.1 + 0.8 * min(lines_above, 3)


def _draw_line(axes: Axes, line: Line, panel: Panel, timeline: Timeline) -> LegendEntries:
    several_colours = len(timeline.coloured_names) > 1
    line_colour, style, width = _pen(line, panel, timeline)
    if panel.shows_directions:
        axes.plot(line.times, line.values, ".", color=line_colour, markersize=1.5, rasterized=True)
        return {}

    # A value between two gaps would be invisible as part of a line, so it gets a dot, and its interval a bar.
    is_isolated = _isolated(line.values)
    (drawn,) = axes.plot(
        line.times,
        line.values,
        color=line_colour,
        # Forecasts that follow the observations closely would hide them.
        zorder=3 if line.is_observed and not panel.issued else 2,
        linestyle=style,
        linewidth=width,
        drawstyle="steps-mid" if timeline.shows_classes else "default",
        marker="." if is_isolated.any() else "",
        markersize=3 if len(line.times) > DENSE_POINTS else 6,
        markevery=is_isolated.tolist() if is_isolated.any() else None,
    )
    entries: LegendEntries = {line.name: drawn}
    if line.interval:
        low, high = line.interval.low, line.interval.high
        shading = axes.fill_between(line.times, low, high, color=line_colour, alpha=INTERVAL_OPACITY, linewidth=0)
        axes.vlines(
            line.times[is_isolated],
            low[is_isolated],
            high[is_isolated],
            color=line_colour,
            alpha=INTERVAL_OPACITY,
            linewidth=7,
        )
        name = f"{line.name}, 80% interval" if several_colours else "80% interval"
        entries[name] = shading
    return entries


def _isolated(values: np.ndarray) -> np.ndarray:
    """(points,): whether a value is there while both of its neighbours are missing."""
    is_known = np.isfinite(values)
    padded = np.pad(is_known, 1, constant_values=False)
    previous_is_known = padded[:-2]
    next_is_known = padded[2:]
    is_isolated: np.ndarray = is_known & ~previous_is_known & ~next_is_known
    return is_isolated


def _set_value_axis(axes: Axes, timeline: Timeline, lowest: float) -> None:
    """Fix the vertical limits. `lowest` is the lowest value in all panels that share them."""
    low, high = axes.get_ylim()
    if timeline.shows_classes:
        class_count = len(timeline.bands.classes) if timeline.bands else math.floor(high)
        axes.set_yticks(range(1, class_count + 1))
        axes.set_ylim(0.5, class_count + 0.5)
        return
    may_start_at_zero = timeline.same_quantity and lowest >= 0
    if may_start_at_zero and (timeline.bands or low < NEAR_ZERO * high):
        low = 0
    axes.set_ylim(low, high)


def _draw_background(axes: Axes, timeline: Timeline) -> list[Band]:
    """The classes' colours behind the lines or, without a scale, a grid. It returns the classes that are in view."""
    bands = timeline.bands
    if not bands:
        axes.grid(axis="y")
        return []
    low, high = axes.get_ylim()
    visible_edges = np.clip([low, *timeline.band_edges, high], low, high)
    in_view = []
    for band, (bottom, top) in zip(bands.classes, pairwise(visible_edges), strict=True):
        if top > bottom:
            fill = (band.colour, BAND_OPACITY)
            axes.axhspan(bottom, top, facecolor=fill, edgecolor="white", linewidth=0.6, zorder=0)
            in_view.append(band)
    return in_view
