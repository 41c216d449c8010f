"""Legends and colour bars. They stand beside the panels or, at a given width, below them, and so hide no data."""

import math
import textwrap
from collections.abc import Sequence
from typing import cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import Patch

from pmtools.report.plots.bands import Band, Bands
from pmtools.report.plots.drawing.printing import current_printing
from pmtools.report.plots.drawing.sheet import without_advice

# The length of a line in a legend that stands beside the panels.
LEGEND_CHARACTERS = 30
# The width of an average character, and of a legend's sample with its padding, in units of the font's size.
CHARACTER_WIDTH = 0.56
SAMPLE_WIDTH = 3.5
# In the same units.
MAX_COLOUR_BAR_LENGTH = 24
COLOUR_BAR_ROOM = 4
MAX_COLUMNS = 8
# In inches, for the figure's title.
TITLE_HEIGHT = 0.4

# What was drawn, by its name in the legend.
LegendEntries = dict[str, Artist | Container]


def add_legend(figure: Figure, entries: LegendEntries, title: str | None = None) -> None:
    """The figure grows to make room, unless its size was given."""
    if not entries:
        return
    printing = current_printing()
    if printing.has_legends_below:
        legend = _widest_that_fits(figure, entries, title)
        if printing.height is None:
            figure.set_figheight(figure.get_figheight() + _inches(legend)[1])
        return

    old_width = max((_inches(legend)[0] for legend in figure.legends), default=0)
    _new_legend(figure, entries, title, LEGEND_CHARACTERS)
    widths, heights = zip(*(_inches(legend) for legend in figure.legends), strict=True)
    figure.set_figwidth(figure.get_figwidth() + max(widths) - old_width)
    figure.set_figheight(max(figure.get_figheight(), sum(heights) + TITLE_HEIGHT * printing.text_scale))


def add_band_legend(figure: Figure, bands: Bands, opacity: float = 1, on_axis: Sequence[Band] | None = None) -> None:
    """The highest class is first, as on the axis, so that position tells the classes apart where colour cannot.

    Where the classes are drawn against an axis, `on_axis` has those that are in view.
    """
    # An axis shows the limits anyway, and a printed column has little room.
    with_limits = on_axis is None or not current_printing().has_legends_below
    entries: LegendEntries = {}
    for band in reversed(on_axis or bands.classes):
        span = band.span.replace(" ", "\N{NO-BREAK SPACE}")
        if not bands.has_names:
            name = span
        elif with_limits:
            name = f"{band.label} ({span})"
        else:
            name = band.label
        entries[f"{band.number}: {name}"] = Patch(facecolor=(band.colour, opacity), edgecolor="#999999", linewidth=0.4)
    add_legend(figure, entries, bands.title)


def add_colour_bar(
    figure: Figure, grid: list[Axes], colours: ScalarMappable, label: str, is_capped: bool = False
) -> None:
    """It stands where a legend would. `is_capped` gives it a point, for the values beyond its end."""
    printing = current_printing()
    width, height = figure.get_size_inches()
    if printing.has_legends_below:
        side, along, across = "bottom", width, height
        if printing.height is None:
            figure.set_figheight(height + COLOUR_BAR_ROOM * printing.em)
    else:
        side, along, across = "right", height, width
    shrink = min(1, MAX_COLOUR_BAR_LENGTH * printing.em / along)
    figure.colorbar(
        colours,
        ax=grid,
        label=label,
        location=side,
        extend="max" if is_capped else "neither",
        shrink=shrink,
        aspect=0.8 * shrink * along / printing.em,
        pad=0.5 * printing.em / across,
    )


def _widest_that_fits(figure: Figure, entries: LegendEntries, title: str | None) -> Legend:
    characters = max(1, round((figure.get_figwidth() / current_printing().em - SAMPLE_WIDTH) / CHARACTER_WIDTH))
    # Each count of rows once, with the fewest columns that give it.
    counts = {math.ceil(len(entries) / rows) for rows in range(1, len(entries))}
    for columns in sorted((count for count in counts if count <= MAX_COLUMNS), reverse=True):
        legend = _new_legend(figure, entries, title, characters, columns)
        if _inches(legend)[0] <= figure.get_figwidth():
            return legend
        legend.remove()
    return _new_legend(figure, entries, title, characters)


def _new_legend(figure: Figure, entries: LegendEntries, title: str | None, characters: int, columns: int = 1) -> Legend:
    # matplotlib takes a container of bars here, though its annotations allow only artists.
    handles = cast(list[Artist], list(entries.values()))
    return figure.legend(
        handles,
        [textwrap.fill(name, characters, subsequent_indent="   ") for name in entries],
        title=textwrap.fill(title, characters) if title else None,
        loc="outside right upper",
        ncols=columns,
        alignment="left",
    )


def _inches(legend: Legend) -> tuple[float, float]:
    """Its width and height."""
    with without_advice():
        box = legend.get_window_extent()
    return box.width / legend.figure.dpi, box.height / legend.figure.dpi
