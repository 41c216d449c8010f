"""Draw one panel of a timeline: its lines and intervals, its vertical axis, and the classes behind them."""

import math
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from pmtools.report.plots.bands import Band
from pmtools.report.plots.drawing.legends import LegendEntries
from pmtools.report.plots.drawing.style import BLACK, colour, line_style
from pmtools.report.plots.timelines.data import Line, Panel, Timeline

# Behind several models' forecasts of one issue, the observations are drawn in this.
MUTED = "#808080"
BAND_OPACITY = 0.2
INTERVAL_OPACITY = 0.25
# A line with more points than this is drawn thinner.
DENSE_POINTS = 300


def draw_panel(axes: Axes, panel: Panel, timeline: Timeline) -> LegendEntries:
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


def set_value_axis(axes: Axes, timeline: Timeline, lowest: float) -> None:
    """Fix the vertical limits. `lowest` is the lowest value in all panels that share them."""
    low, high = axes.get_ylim()
    if timeline.shows_classes:
        class_count = len(timeline.bands.classes) if timeline.bands else math.floor(high)
        axes.set_yticks(range(1, class_count + 1))
        axes.set_ylim(0.5, class_count + 0.5)
        return
    if lowest >= 0 and timeline.extends_to_zero(low, high):
        low = 0
    axes.set_ylim(low, high)


def draw_background(axes: Axes, timeline: Timeline) -> list[Band]:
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
