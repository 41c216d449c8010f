"""The last step for a figure of any kind: give its text the size asked for, and see that it fits the `--size`."""

import textwrap
import warnings
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from pmtools.errors import UsageError
from pmtools.progress import log
from pmtools.report.plots.drawing.export import choose_fonts
from pmtools.report.plots.drawing.printing import check_pixels, current_printing
from pmtools.report.plots.drawing.sheet import Sheet, without_advice
from pmtools.report.plots.drawing.style import styled

# A panel with a side of less than this many lines of text shows nothing.
MIN_PANEL_LINES = 1.5
_ADVICE = "give a larger --size or only its width, a smaller --font-size, or less to draw"


@styled
def fit_for_print(figure: Figure) -> None:
    printing = current_printing()
    if printing.width is not None:
        figure.set_size_inches(printing.width, printing.height or figure.get_figheight())
    check_pixels(figure.get_figwidth(), figure.get_figheight(), printing.dpi)
    if printing.one_font_size:
        _set_font_size(figure, printing.font_size)
    if printing.width is None:
        return

    _keep_label_with_panels(figure)
    choose_fonts(figure)
    # The first pass shows how large the panels are. Wrapping their titles then changes that a little.
    _lay_out(figure)
    with without_advice():
        for axes in figure.axes:
            _wrap_labels(axes)
    is_laid_out = _lay_out(figure)
    smallest_side = min(min(axes.bbox.size) for axes in figure.axes if axes.get_label() != "<colorbar>")
    if not is_laid_out or smallest_side < MIN_PANEL_LINES * printing.em * figure.dpi:
        raise UsageError(f"the text leaves no room for the data; {_ADVICE}")
    with without_advice():
        if any(_labels_overlap(axes) or _notes_fill(axes) for axes in figure.axes if axes.axison):
            log.warning(f"labels overlap at this size; {_ADVICE}")


def _set_font_size(figure: Figure, points: float) -> None:
    for text in figure.findobj(Text):
        text.set_fontsize(points)
    for axes in figure.axes:
        # For the ticks that are yet to be made.
        axes.tick_params(which="both", labelsize=points)


def _keep_label_with_panels(figure: Figure) -> None:
    """A colour bar below the panels would come between them and the label that they share."""
    colour_bars = [axes for axes in figure.axes if axes.get_label() == "<colorbar>" and axes.get_xlabel()]
    label = figure.get_supxlabel()
    if not colour_bars or not label:
        return
    for axes in figure.axes:
        cell = axes.get_subplotspec()
        if axes not in colour_bars and axes.axison and cell and cell.is_last_row():
            axes.set_xlabel(label)
            figure.supxlabel("")


def _lay_out(figure: Figure) -> bool:
    """Whether there was room for the panels. matplotlib says so only in a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure.draw_without_rendering()
    if isinstance(figure, Sheet) and min(figure.panel_area.size) <= 0:
        return False
    return not any("collapsed to zero" in str(warning.message) for warning in caught)


def _wrap_labels(axes: Axes) -> None:
    """Break the title and axis labels that are longer than the panel."""
    for text in axes.get_children():
        if isinstance(text, Text) and text.get_text() and text.get_text() == axes.get_title("left"):
            _wrap(text, axes.bbox.width)
    _wrap(axes.xaxis.label, axes.bbox.width)
    _wrap(axes.yaxis.label, axes.bbox.height)


def _wrap(text: Text, pixels: float) -> None:
    def length() -> float:
        box = text.get_window_extent()
        return box.height if text.get_rotation() == 90 else box.width

    words = text.get_text().replace("\n", " ")
    longest_word = max(map(len, words.split(" ")))
    characters = len(words)
    while length() > pixels and characters > longest_word:
        characters -= 1
        text.set_text(textwrap.fill(words, characters, break_long_words=False))


def _labels_overlap(axes: Axes) -> bool:
    """Whether any label runs into the next, along either axis or inside the panel."""
    for labels in (_tick_labels(axes.xaxis), _tick_labels(axes.yaxis), axes.texts):
        # A label's box is taller than its letters.
        boxes = [label.get_window_extent().expanded(1, 0.8) for label in labels if label.get_text()]
        if any(first.overlaps(second) for first, second in pairwise(boxes)):
            return True
    return False


def _notes_fill(axes: Axes) -> bool:
    """Whether a note in the panel's corner covers most of it."""
    boxes = [text.get_window_extent() for text in axes.texts if text.get_transform() is axes.transAxes]
    return any(box.width * box.height > axes.bbox.width * axes.bbox.height / 2 for box in boxes)


def _tick_labels(axis: Axis) -> list[Text]:
    """Those that are drawn."""
    low, high = sorted(axis.get_view_interval())
    ticks = axis.get_major_ticks(len(axis.get_majorticklocs()))
    return [tick.label1 for tick in ticks if low <= tick.get_loc() <= high and tick.label1.get_visible()]
