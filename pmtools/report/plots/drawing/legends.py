"""Legends. They stand beside the panels or, at a given width, below them, and so hide no data."""

import textwrap
from typing import cast

from matplotlib.artist import Artist
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import Patch

from pmtools.report.plots.bands import Bands
from pmtools.report.plots.drawing.printing import current_printing
from pmtools.report.plots.drawing.sheet import without_advice

# The length of a line in a legend that stands beside the panels.
LEGEND_CHARACTERS = 30
# The width of an average character, and of a legend's sample with its padding, in units of the font's size.
CHARACTER_WIDTH = 0.56
SAMPLE_WIDTH = 3.5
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


def add_band_legend(figure: Figure, bands: Bands, opacity: float = 1) -> None:
    """The highest class is first, as on the axis, so that position tells the classes apart where colour cannot."""
    entries: LegendEntries = {}
    for band in reversed(bands.classes):
        span = band.span.replace(" ", "\N{NO-BREAK SPACE}")
        name = f"{band.number}: {band.label} ({span})"
        entries[name] = Patch(facecolor=(band.colour, opacity), edgecolor="#999999", linewidth=0.4)
    add_legend(figure, entries, bands.title)


def _widest_that_fits(figure: Figure, entries: LegendEntries, title: str | None) -> Legend:
    characters = max(1, round((figure.get_figwidth() / current_printing().em - SAMPLE_WIDTH) / CHARACTER_WIDTH))
    for columns in range(min(len(entries), MAX_COLUMNS), 1, -1):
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
        [textwrap.fill(name, characters) for name in entries],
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
