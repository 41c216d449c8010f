"""The look that all figures share: matplotlib's settings, colours, markers and dashes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl

from pmtools.report.plots.drawing.printing import current_printing

P = ParamSpec("P")
R = TypeVar("R")

BLACK = "#222222"
GREY = "#7f7f7f"
LIGHT_GREY = "#e3e3e3"
# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE = "#0072b2"
VERMILION = "#d55e00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
ORANGE = "#e69f00"
SKY_BLUE = "#56b4e9"

_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY_BLUE, GREY)
_MARKERS = "os^Dv<>PX*h"
_LINE_STYLES = ("-", "--", "-.", ":")
# With more lines than this in a panel, a legend could not tell them apart.
MAX_LINES_IN_LEGEND = 2 * len(_COLOURS)

# In points, unless one size was asked for.
TITLE_FONT_SIZE = 11
SMALL_FONT_SIZE = 8

_SETTINGS: dict[Any, Any] = {
    "figure.labelsize": "medium",
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": LIGHT_GREY,
    "legend.frameon": False,
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.7,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.35,
    "lines.linewidth": 1.3,
    "savefig.dpi": "figure",
    "savefig.bbox": "standard",
    # Without a fixed salt, the ids in an SVG file would differ on every run.
    "svg.hashsalt": "pmtools",
    # TrueType, which journals ask for, in place of Type 3.
    "pdf.fonttype": 42,
    # A station named with dollar signs is not a formula.
    "text.parse_math": False,
    "text.usetex": False,
}


def styled(draw: Callable[P, R]) -> Callable[P, R]:
    """Apply the settings while drawing, and leave the caller's own matplotlib settings alone."""

    @wraps(draw)
    def draw_in_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with mpl.rc_context(_SETTINGS | _size_settings()):
            return draw(*args, **kwargs)

    return draw_in_style


def _size_settings() -> dict[Any, Any]:
    printing = current_printing()
    title_size = printing.font_size if printing.one_font_size else TITLE_FONT_SIZE
    return {
        "figure.dpi": printing.dpi,
        "font.size": printing.font_size,
        "figure.titlesize": title_size,
        "legend.fontsize": small_font_size(),
        "legend.title_fontsize": small_font_size(),
    }


def small_font_size() -> float:
    """In points, for legends and for notes inside a panel."""
    printing = current_printing()
    return printing.font_size if printing.one_font_size else SMALL_FONT_SIZE


def colour(number: int) -> str:
    """The colour of a figure's first, second or later series, counted from 0."""
    return _COLOURS[number % len(_COLOURS)]


def marker(number: int) -> str:
    return _MARKERS[number % len(_MARKERS)]


def line_style(number: int) -> str:
    return _LINE_STYLES[number % len(_LINE_STYLES)]
