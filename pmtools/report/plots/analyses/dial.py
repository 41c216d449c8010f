"""Round panels with north at the top. They are plain axes, since matplotlib's polar ones take far longer to draw."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmtools.report.plots.drawing.layout import Size, columns_that_fit, new_figure
from pmtools.report.plots.drawing.style import BLACK, small_font_size

# The dial has a radius of 1. Its panel reaches this far, to hold the compass points.
PANEL_RADIUS = 1.2
LONE_DIAL = Size(3.8, 3.8)
SMALL_DIAL = Size(2.3, 2.5)
DIALS_IN_A_ROW = 4
_LINE_COLOUR = "#00000038"
# Each letter's direction and alignment.
_COMPASS = {
    "N": (0, "center", "bottom"),
    "E": (90, "left", "center"),
    "S": (180, "center", "top"),
    "W": (270, "right", "center"),
}


def new_dials(titles: Sequence[str]) -> tuple[Figure, list[Axes]]:
    count = len(titles)
    size = LONE_DIAL if count == 1 else SMALL_DIAL
    usual = max(min(count, DIALS_IN_A_ROW), round(count**0.5))
    figure, grid = new_figure(titles, size, columns_that_fit(count, size, usual))
    for axes, title in zip(grid, titles, strict=True):
        if "\n" in title:
            axes.set_title(title)
        axes.set(xlim=(-PANEL_RADIUS, PANEL_RADIUS), ylim=(-PANEL_RADIUS, PANEL_RADIUS), aspect="equal")
        axes.set_axis_off()
    return figure, grid


def points(directions: np.ndarray | float, radii: np.ndarray | float) -> np.ndarray:
    """(..., 2): x and y, from degrees clockwise of north."""
    angles = np.radians(directions)
    return np.stack([radii * np.sin(angles), radii * np.cos(angles)], axis=-1)


def round_rings(top: float) -> list[float]:
    """A few round values above zero. The last is no less than `top`."""
    return [float(ring) for ring in MaxNLocator(5, steps=[1, 2, 3, 4, 5, 10]).tick_values(0, top) if ring > 0]


def draw_dial(axes: Axes, rings: dict[float, str], label_direction: float, inner_radius: float = 0) -> None:
    """Rings at these radii with their labels, the outer edge, and the points of the compass."""
    around = np.linspace(0, 360, 121)
    lines = [points(around, radius) for radius in {*rings, 1}]
    for letter, (direction, across, up) in _COMPASS.items():
        lines.append(points(direction, np.array([inner_radius, 1])))
        x, y = points(direction, 1.03)
        axes.text(x, y, letter, ha=across, va=up, in_layout=False)
    axes.add_collection(LineCollection(lines, colors=_LINE_COLOUR, linewidths=0.5, zorder=3), autolim=False)

    backing = {"facecolor": "#ffffffcc", "linewidth": 0, "pad": 0.6}
    labelled = list(reversed(rings.items()))
    if len(axes.figure.axes) > 1:
        # Among several dials, more labels would hide the data. So only the outermost ring and the third have one.
        labelled = labelled[:3:2]
    for radius, label in labelled:
        x, y = points(label_direction, radius)
        style = {"fontsize": small_font_size(), "color": BLACK, "bbox": backing}
        axes.text(x, y, label, style, ha="center", va="center", in_layout=False, zorder=4)
