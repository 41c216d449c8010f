"""Panels that list things in rows: the rows' names on the left, and their values in a column on the right."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pmtools.report.labels import with_minus
from pmtools.report.plots.drawing.legends import CHARACTER_WIDTH
from pmtools.report.plots.drawing.printing import current_printing

# In a column of values, the largest has this many digits, and the others as many decimals as it has.
SIGNIFICANT_DIGITS = 3
# In units of the font's size.
DIGIT_WIDTH = 0.62
# At a given width, the rows' names take up to this share of it.
NAMES_SHARE = 0.5
MIN_NAME_CHARACTERS = 12
MAX_NAME_CHARACTERS = 50


def name_room() -> int:
    """How many characters of a row's name fit beside the panel."""
    printing = current_printing()
    if printing.width is None:
        return MAX_NAME_CHARACTERS
    return max(MIN_NAME_CHARACTERS, round(NAMES_SHARE * printing.width / printing.em / CHARACTER_WIDTH))


def shortened(name: str) -> str:
    """Without its middle, if it is too long. Stations' names often differ only at one end."""
    kept = (name_room() - 1) // 2
    return name if len(name) <= name_room() else f"{name[:kept]}…{name[-kept:]}"


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """The rows stand at 0, 1, 2 and so on, with the first on top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, pad=4)
    axes.grid(axis="x")


def write_values(axes: Axes, rows: np.ndarray, values: np.ndarray) -> None:
    """Beside the panel, where no value can run into an interval or a baseline. A missing one is a dash."""
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    whole_digits = math.floor(math.log10(largest)) + 1 if largest >= 1 else 0
    decimals = max(0, SIGNIFICANT_DIGITS - whole_digits)
    texts = [with_minus(f"{value:z.{decimals}f}") if math.isfinite(value) else "–" for value in values]
    points = DIGIT_WIDTH * current_printing().font_size * max(map(len, texts), default=0)
    for row, text in zip(rows, texts, strict=True):
        axes.annotate(
            text,
            (1, row),
            xycoords=("axes fraction", "data"),
            xytext=(points, 0),
            textcoords="offset points",
            ha="right",
            va="center_baseline",
        )
