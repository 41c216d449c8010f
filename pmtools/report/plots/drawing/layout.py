"""The parts of a figure around the data: its grid of panels, titles and time axis. Sizes are in inches."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, num2date
from matplotlib.figure import Figure

from pmtools.errors import UsageError
from pmtools.report.plots.drawing.legends import LegendEntries as LegendEntries
from pmtools.report.plots.drawing.legends import add_band_legend as add_band_legend
from pmtools.report.plots.drawing.legends import add_legend as add_legend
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


# Room for the figure's title and the axes' labels.
_MARGINS = Size(0.6, 0.8)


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
    height_scale = scale if panel_size.has_rows else max(stretch, MIN_HEIGHT_SHARE * scale)
    return Sheet(width, rows * panel_size.height * height_scale + _MARGINS.height * scale)


def columns_that_fit(count: int, panel_size: Size, usual: int) -> int:
    """Into how many columns to set the panels, for the size that was asked for."""
    printing = current_printing()
    if printing.width is None:
        return usual
    width = printing.width - _MARGINS.width * printing.text_scale
    if printing.height is None:
        narrowest = MIN_WIDTH_SHARE * panel_size.width * printing.text_scale
        return max(1, min(usual, math.floor(width / narrowest)))

    height = printing.height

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


def format_time_axis(axes: Axes, max_ticks: int) -> None:
    """Put dates on the horizontal axis. Call it once the axis has its limits."""
    first_day, last_day = axes.get_xlim()
    ticks_are_days_apart = max_ticks - 1 < last_day - first_day < 7 * max_ticks
    # Ticks on round days start afresh in each month, which would print the 29th over the 1st.
    locator = AutoDateLocator(minticks=2, maxticks=max_ticks, interval_multiples=not ticks_are_days_apart)
    axes.xaxis.set_major_locator(locator)
    # Each list has a format for ticks that are years, months, days, hours, minutes and seconds apart.
    # `zero_formats` is for a tick that starts a larger unit, such as midnight among hours.
    formatter = ConciseDateFormatter(
        locator,
        formats=["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M"],
        zero_formats=["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"],
        show_offset=False,
    )
    axes.xaxis.set_major_formatter(formatter)


def time_axis_title(grid: Sequence[Axes]) -> str:
    """The title of the time axis, with the years that these panels' data spans."""
    years = [num2date(limit).year for axes in grid for limit in axes.dataLim.intervalx]
    if min(years) == max(years):
        return f"Local standard time, {min(years)}"
    return f"Local standard time, {min(years)} to {max(years)}"
