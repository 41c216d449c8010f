"""The parts of a figure around the data: its grid of panels and its titles. Sizes are in inches."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmtools.errors import UsageError
from pmtools.report.plots.drawing.printing import current_printing
from pmtools.report.plots.drawing.sheet import Sheet
from pmtools.report.plots.drawing.style import styled

MAX_PANELS = 120
MAX_ROWS = 500
# Up to this many panels stand side by side. More make a square grid.
MAX_PANELS_IN_ONE_ROW = 3
TITLE_CHARACTERS_PER_INCH = 12
# To fit a given width, a panel shrinks to these shares of its usual width and height, and no further.
MIN_WIDTH_SHARE = 0.5
MIN_HEIGHT_SHARE = 0.62


@dataclass(frozen=True)
class Size:
    """A panel's usual size, with its labels."""

    width: float
    height: float
    # Its height is that of rows of text, and does not shrink with its width.
    has_rows: bool = False
    # The least width at which it can be read, if that is not the usual share of its width.
    min_width: float | None = None


# Room for the figure's title and the axes' labels.
_MARGINS = Size(0.6, 0.8)
# Of a given height, about this much does not go to the panels.
_TITLE_AND_LEGEND = 1.2


def new_figure(titles: Sequence[str], panel_size: Size, columns: int | None = None) -> tuple[Figure, list[Axes]]:
    """A figure with a panel for each title, and those panels row by row."""
    count = len(titles)
    if count > MAX_PANELS:
        raise UsageError(
            f"that would be {count} panels, and {MAX_PANELS} fit; choose fewer with --station or --columns"
        )
    if columns is None:
        usual = count if count <= MAX_PANELS_IN_ONE_ROW else math.ceil(math.sqrt(count))
        columns = columns_that_fit(count, panel_size, usual)
    rows = math.ceil(count / columns)
    figure = blank_figure(rows, columns, panel_size)

    cells: list[Axes] = list(figure.subplots(rows, columns, squeeze=False).flat)
    for unused in cells[count:]:
        unused.remove()
    grid = cells[:count]
    for axes, title in zip(grid, titles, strict=True):
        axes.set_title(textwrap.fill(title, round(TITLE_CHARACTERS_PER_INCH * panel_size.width)))
    return figure, grid


def new_untitled_figure(panel_count: int, panel_size: Size) -> tuple[Figure, list[Axes]]:
    return new_figure([""] * panel_count, panel_size)


def blank_figure(rows: int, columns: int, panel_size: Size) -> Figure:
    """A figure with no panels yet: of the size that was asked for, or else with room for these."""
    printing = current_printing()
    scale = printing.text_scale
    width = printing.width or (columns * panel_size.width + _MARGINS.width) * scale
    if printing.height is not None:
        return Sheet(width, printing.height)
    stretch = (width - _MARGINS.width * scale) / (columns * panel_size.width)
    # One wide column of panels need not be as tall as it is wide.
    if columns == 1 and rows > 1:
        stretch = min(stretch, scale)
    height_scale = scale if panel_size.has_rows else max(stretch, MIN_HEIGHT_SHARE * scale)
    return Sheet(width, rows * panel_size.height * height_scale + _MARGINS.height * scale)


def columns_that_fit(count: int, panel_size: Size, usual: int) -> int:
    """Into how many columns to set the panels, for the size that was asked for."""
    printing = current_printing()
    if printing.width is None:
        return usual
    width = printing.width - _MARGINS.width * printing.text_scale
    if printing.height is None:
        narrowest = (panel_size.min_width or MIN_WIDTH_SHARE * panel_size.width) * printing.text_scale
        return max(1, min(usual, math.floor(width / narrowest)))

    height = max(printing.height - _TITLE_AND_LEGEND * printing.text_scale, printing.height / 2)

    def panel_scale(columns: int) -> float:
        rows = math.ceil(count / columns)
        return min(width / (columns * panel_size.width), height / (rows * panel_size.height))

    return max(range(1, count + 1), key=panel_scale)


def height_for_rows(rows: int) -> float:
    """The height of a panel that lists so many things, each in a labelled row."""
    if rows > MAX_ROWS:
        raise UsageError(f"that would be {rows:,} rows, and {MAX_ROWS} fit; choose fewer, as with --station")
    return 0.7 + 0.19 * rows


def widen(figure: Figure, inches: float) -> None:
    """Make room for labels or a colour bar, unless the width was given."""
    printing = current_printing()
    if printing.width is None:
        figure.set_figwidth(figure.get_figwidth() + inches * printing.text_scale)


@styled
def set_title(figure: Figure, title: str) -> None:
    figure.suptitle(title)


def set_labels(figure: Figure, title: str, x: str = "", y: str = "") -> None:
    """The figure's title, and the axis labels that all of its panels share."""
    if len(figure.axes) == 1:
        figure.axes[0].set(xlabel=x, ylabel=y)
    else:
        figure.supxlabel(x)
        figure.supylabel(y)
    set_title(figure, title)


def label_outer_panels(grid: Sequence[Axes]) -> None:
    """For panels with the same axes: keep the ticks' labels only at the left and at the foot of each column."""
    columns = column_count(grid)
    for position, axes in enumerate(grid):
        axes.tick_params(labelleft=position % columns == 0, labelbottom=position + columns >= len(grid))


def column_count(grid: Sequence[Axes]) -> int:
    cells = grid[0].get_gridspec()
    return cells.ncols if cells else 1
