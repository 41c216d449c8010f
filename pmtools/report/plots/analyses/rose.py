"""Wind and pollution roses."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pmtools.report.analyses.rose import Rose, find_rose
from pmtools.report.analyses.wind import CALM_SPEED
from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.analyses.dial import draw_dial, new_dials, points, round_rings
from pmtools.report.plots.analyses.groups import named_parts
from pmtools.report.plots.bands import class_spans
from pmtools.report.plots.drawing.layout import set_title
from pmtools.report.plots.drawing.legends import LegendEntries, add_band_legend, add_legend
from pmtools.report.plots.drawing.style import styled

# Petals start this far out, as a share of the radius, so that the first class is more than a sliver.
HOLE = 0.1
# Of its sector.
PETAL_WIDTH = 0.88
_EDGE_COLOUR = "#555555"
# Where the rings may be labelled: clear of the compass points, and one above another.
_LABEL_DIRECTIONS = (135, 225, 45, 315)


@styled
def rose(
    observations: pl.DataFrame,
    columns: Sequence[str] = (),
    by: Sequence[str] = (),
    scale: str | None = None,
    calm: float = CALM_SPEED,
) -> Figure:
    """The share of the time that the wind blows from each direction, in classes of its speed or of a column."""
    found = find_rose(observations, columns, by, scale, calm)
    name = found.readings.names[0]
    parts = named_parts(found.table, found.readings)
    figure, grid = new_dials([_panel_title(group, rows) if found.has_speed else group for group, rows in parts])

    # (groups, sectors, classes). All groups share their rings.
    percentages = np.stack([rows.filter(~pl.col("calm"))["percent"].to_numpy() for _, rows in parts])
    percentages = percentages.reshape(len(parts), found.sectors, -1)
    longest = max(1, percentages.sum(axis=2).max())
    rings = round_rings(longest)
    top = rings[-1]
    colours = _colours(found)
    for axes, shares in zip(grid, percentages, strict=True):
        _draw_petals(axes, shares / top, colours)
        labels = {HOLE + (1 - HOLE) * ring / top: f"{ring:g}%" for ring in rings}
        draw_dial(axes, labels, _emptiest_direction(shares.sum(axis=1)), HOLE)

    subject = "Wind rose" if name == "ws" else f"{quantity(name)} by wind direction"
    set_title(figure, f"{subject}, {found.readings.scope()}")
    calms = f"; calm < {calm:g} m/s" if found.has_speed and calm else ""
    figure.supxlabel(f"Share of readings from each direction{calms}")
    if found.bands:
        add_band_legend(figure, found.bands)
    else:
        add_legend(figure, _legend(found, colours), axis_title(name))
    return figure


def _panel_title(group: str, rows: pl.DataFrame) -> str:
    share = f"{rows.filter('calm')['percent'].item():.1f}% calm"
    return f"{group}\n{share}" if group else share


def _colours(found: Rose) -> list[str]:
    """From light to dark, so that the order shows in grey too."""
    if found.bands:
        return [band.colour for band in found.bands.classes]
    colour_map = colormaps["YlGnBu" if found.readings.names == ["ws"] else "magma_r"]
    return [to_hex(colour_map(share)) for share in np.linspace(0.06, 0.92, len(found.limits) + 1)]


def _draw_petals(axes: Axes, shares: np.ndarray, colours: list[str]) -> None:
    """`shares` is (sectors, classes), and a petal of 1 reaches the edge."""
    width = 360 / len(shares)
    across = np.linspace(-0.5, 0.5, 7) * PETAL_WIDTH * width
    outer = HOLE + (1 - HOLE) * shares.cumsum(axis=1)
    inner = outer - (1 - HOLE) * shares
    outlines = []
    fills = []
    for sector, position in np.argwhere(shares > 0):
        arc = sector * width + across
        outlines.append(np.vstack([points(arc, outer[sector, position]), points(arc[::-1], inner[sector, position])]))
        fills.append(colours[position])
    petals = PolyCollection(outlines, facecolors=fills, edgecolors=_EDGE_COLOUR, linewidths=0.25, zorder=3.5)
    axes.add_collection(petals, autolim=False)


def _emptiest_direction(petals: np.ndarray) -> float:
    directions = np.arange(len(petals)) * 360 / len(petals)
    return min(_LABEL_DIRECTIONS, key=lambda direction: petals[abs(directions - direction) <= 30].max())


def _legend(found: Rose, colours: list[str]) -> LegendEntries:
    """The highest class is first, as it is outermost."""
    classes = list(zip(class_spans(found.limits), colours, strict=True))
    return {span: Patch(facecolor=colour, edgecolor=_EDGE_COLOUR, linewidth=0.25) for span, colour in classes[::-1]}
