"""A pollutant's mean by wind speed and direction."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmtools.report.analyses.polar import find_surfaces
from pmtools.report.analyses.wind import CALM_SPEED
from pmtools.report.labels import quantity, with_unit
from pmtools.report.plots.analyses.dial import draw_dial, new_dials, points, round_rings
from pmtools.report.plots.analyses.groups import named_parts
from pmtools.report.plots.drawing.layout import set_title, widen
from pmtools.report.plots.drawing.legends import add_colour_bar
from pmtools.report.plots.drawing.style import styled

MAX_COLOURS = 16
LABEL_DIRECTION = 135
# In inches.
COLOUR_BAR_WIDTH = 0.7


@styled
def polar(
    observations: pl.DataFrame, columns: Sequence[str] = (), by: Sequence[str] = (), calm: float = CALM_SPEED
) -> Figure:
    """The smoothed mean, with the wind's direction as the angle and its speed as the distance from the centre."""
    found = find_surfaces(observations, columns, by, calm)
    name = found.readings.names[0]
    parts = named_parts(found.table, found.readings)
    figure, grid = new_dials([group for group, _ in parts])

    # All groups share their colours and rings.
    means = found.table["mean"].drop_nulls().to_numpy()
    levels = np.asarray(MaxNLocator(MAX_COLOURS, steps=[1, 2, 5, 10]).tick_values(means.min(), means.max()))
    speeds = round_rings(found.top_speed)
    rings = {speed / found.top_speed: f"{speed:g}" for speed in speeds if speed <= found.top_speed}
    for axes, (_, rows) in zip(grid, parts, strict=True):
        surface = _draw_surface(axes, rows, found.top_speed, levels)
        draw_dial(axes, rings, LABEL_DIRECTION)

    widen(figure, COLOUR_BAR_WIDTH)
    add_colour_bar(figure, grid, surface, with_unit(f"Mean {quantity(name)}", name))
    set_title(figure, f"{quantity(name)} by wind, {found.readings.scope()}")
    figure.supxlabel("Rings: wind speed (m/s). Blank: too few readings.")
    return figure


def _draw_surface(axes: Axes, rows: pl.DataFrame, top_speed: int, levels: np.ndarray) -> QuadContourSet:
    speeds = rows["ws"].unique().sort().to_numpy()
    means = rows["mean"].to_numpy().reshape(len(speeds), -1)
    # North comes again at the end, to close the circle.
    means = np.column_stack([means, means[:, 0]])
    places = points(np.linspace(0, 360, means.shape[1]), speeds[:, None] / top_speed)
    surface = axes.contourf(places[..., 0], places[..., 1], means, levels, cmap="magma_r")
    # Otherwise a PDF viewer shows hairlines between the colours.
    surface.set(edgecolor="face", linewidth=0.2)
    return surface
