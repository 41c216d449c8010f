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
from pmtools.report.plots.drawing.layout import (
    LegendEntries,
    Size,
    add_band_legend,
    add_legend,
    columns_that_fit,
    format_time_axis,
    new_figure,
    set_labels,
    time_axis_title,
)
from pmtools.report.plots.drawing.style import BLACK, MAX_LINES_IN_LEGEND, colour, line_style, styled
from pmtools.report.plots.timeline_data import Line, Panel, Timeline, forecast_timeline, series_timeline

BAND_OPACITY = 0.2
INTERVAL_OPACITY = 0.25
# A line with more points than this is drawn thinner.
DENSE_POINTS = 500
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
) -> Figure:
    """Forecasts and their intervals beside the observations, over the colours of the classes."""
    return _draw_timeline(forecast_timeline(forecasts, horizon, issued, scale, observations))


@styled
def series(observations: pl.DataFrame, columns: Sequence[str] = (), scale: str | None = None) -> Figure:
    """Observations through time: one column with a panel for each station, or several with a panel each."""
    return _draw_timeline(series_timeline(observations, columns, scale))


@styled
def small_timeline_chart(panel: Panel, timeline: Timeline, highest: float) -> Figure:
    """One panel with no title or legend, for the report. Its axis leaves room for the value `highest`."""
    figure = Figure(figsize=(3.7, 1.9))
    left_bottom_width_height = (0.145, 0.14, 0.79, 0.82)
    axes = figure.add_axes(left_bottom_width_height, ylabel=timeline.axis_title)
    _draw_panel(axes, panel, timeline)
    axes.set_ylim(top=1.05 * highest if highest != 0 else 1)
    format_time_axis(axes, max_ticks=5)
    _set_value_axis(axes, timeline)
    _draw_background(axes, timeline)
    return figure


def _draw_timeline(timeline: Timeline) -> Figure:
    panels = timeline.panels
    # Otherwise each panel keeps its own times: a station that fell silent long ago would squeeze the others'
    # forecasts into a corner.
    same_issue = len({panel.issued for panel in panels}) == 1
    if same_issue:
        titles = [panel.title for panel in panels]
    else:
        titles = [f"{panel.title}, {panel.issued:%Y-%m-%d %H:%M}" for panel in panels]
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
    for position, axes in enumerate(grid):
        if same_issue:
            axes.set_xlim(time_limits)
        if timeline.same_quantity:
            axes.set_ylim(value_limits)
        format_time_axis(axes, max_ticks=9 if columns == 1 else 5)
        _set_value_axis(axes, timeline)
        _draw_background(axes, timeline)
        is_lowest_in_column = position + columns >= len(panels)
        is_first_in_row = position % columns == 0
        axes.tick_params(labelbottom=is_lowest_in_column or not same_issue, labelleft=is_first_in_row)

    set_labels(figure, timeline.title, time_axis_title(with_data), timeline.axis_title)
    if 0 < len(timeline.coloured_names) <= MAX_LINES_IN_LEGEND:
        add_legend(figure, entries)
    if timeline.bands:
        add_band_legend(figure, timeline.bands, BAND_OPACITY)
    return figure


def _column_count(timeline: Timeline) -> int:
    panel_count = len(timeline.panels)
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
        entries |= _draw_line(axes, line, timeline)
    if panel.issued:
        # matplotlib takes dates here, though its annotations allow only numbers.
        issued: float = np.datetime64(panel.issued)  # type: ignore[assignment]
        entries["issued"] = axes.axvline(issued, color=BLACK, linewidth=0.8, linestyle=":")
    axes.margins(x=0.01)
    return entries


def _draw_line(axes: Axes, line: Line, timeline: Timeline) -> LegendEntries:
    several_colours = len(timeline.coloured_names) > 1
    if line.is_observed:
        line_colour = BLACK
        style = "-"
        width = 1.1
    else:
        number = timeline.coloured_names.index(line.name)
        line_colour = colour(number)
        style = line_style(number)
        width = 1.8
    if len(line.times) > DENSE_POINTS:
        width *= 0.55

    # A value between two gaps would be invisible as part of a line, so it gets a dot, and its interval a bar.
    is_isolated = _isolated(line.values)
    (drawn,) = axes.plot(
        line.times,
        line.values,
        color=line_colour,
        # Several forecasts would hide the observations, which are then raised above them.
        zorder=3 if line.is_observed and several_colours else 2,
        linestyle=style,
        linewidth=width,
        drawstyle="steps-mid" if timeline.shows_classes else "default",
        marker="." if is_isolated.any() else "",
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


def _set_value_axis(axes: Axes, timeline: Timeline) -> None:
    """Fix the vertical limits. Call it once all lines that share the axis are drawn."""
    low, high = axes.get_ylim()
    if timeline.shows_classes:
        class_count = len(timeline.bands.classes) if timeline.bands else math.floor(high)
        axes.set_yticks(range(1, class_count + 1))
        axes.set_ylim(0.5, class_count + 0.5)
        return
    may_start_at_zero = timeline.same_quantity and axes.dataLim.y0 >= 0
    if may_start_at_zero and (timeline.bands or low < NEAR_ZERO * high):
        low = 0
    axes.set_ylim(low, high)


def _draw_background(axes: Axes, timeline: Timeline) -> None:
    """The classes' colours behind the lines or, without a scale, a grid."""
    bands = timeline.bands
    if not bands:
        axes.grid(axis="y")
        return
    halfway_between_numbers = [band.number + 0.5 for band in bands.classes[:-1]]
    edges = halfway_between_numbers if timeline.shows_classes else bands.edges
    low, high = axes.get_ylim()
    visible_edges = np.clip([low, *edges, high], low, high)
    for band, (bottom, top) in zip(bands.classes, pairwise(visible_edges), strict=True):
        if top > bottom:
            fill = (band.colour, BAND_OPACITY)
            axes.axhspan(bottom, top, facecolor=fill, edgecolor="white", linewidth=0.6, zorder=0)
