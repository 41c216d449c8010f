"""A marker for each station in a view, with its name where there is room."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pmtools.report.maps.view import View

# In the view's units.
RADIUS = 12
DOT_RADIUS = 4.5
NAME_SIZE = 10
NARROW_LETTERS = " .,'()-Ifijlrt"
WIDE_LETTERS = "MWmw…"
# More names than this would hide the markers.
MAX_NAMED = 30
LONGEST_NAME = 24

Anchor = Literal["start", "middle", "end"]


@dataclass(frozen=True)
class Name:
    text: str
    x: float
    y: float
    # Which part of the text lies at x.
    anchor: Anchor


@dataclass(frozen=True)
class Marker:
    # Its position among the places that were given.
    number: int
    x: float
    y: float
    # A marker that would cover a worse station's is only a dot, with no value in it.
    is_dot: bool
    name: Name | None = None


def place_markers(view: View, places: np.ndarray, names: Sequence[str], worst_first: Sequence[int]) -> list[Marker]:
    """In the order to draw them in, which leaves the worst on top."""
    points = view.points(places).round(1)
    # Each is a middle and half a size.
    taken = [np.array([x, y, RADIUS, RADIUS]) for x, y in points]
    # The scale bar and its text lie in the bottom left corner.
    taken.append(np.array([0, view.height, view.scale_bar()[0] + 60, 20]))
    full_numbers: list[int] = []
    full = []
    dots = []
    for number in worst_first:
        x, y = points[number].tolist()
        if (np.hypot(*(points[full_numbers] - (x, y)).T) < 2 * RADIUS + 3).any():
            dots.append(Marker(number, x, y, is_dot=True))
            continue
        name = _place_name(_shortened(names[number]), x, y, view, taken) if len(places) <= MAX_NAMED else None
        full_numbers.append(number)
        full.append(Marker(number, x, y, is_dot=False, name=name))
    return [*reversed(dots), *reversed(full)]


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1].rstrip(" ,.-") + "…"


def _letter_width(letter: str) -> float:
    """As a share of its size, in a broad font."""
    if unicodedata.category(letter) == "Mn":
        return 0
    if letter in NARROW_LETTERS:
        return 0.36
    if letter in WIDE_LETTERS or unicodedata.east_asian_width(letter) in ("W", "F"):
        return 1
    return 0.72 if letter.isupper() else 0.62


def _place_name(text: str, x: float, y: float, view: View, taken: list[np.ndarray]) -> Name | None:
    """To the right of the marker, else to its left, above or below. Its room is added to `taken`."""
    half = np.array([sum(map(_letter_width, text)), 1.2]) * NAME_SIZE / 2
    gap = RADIUS + 5
    choices: list[tuple[float, float, Anchor, float]] = [
        (x + gap, y, "start", half[0]),
        (x - gap, y, "end", -half[0]),
        (x, y - gap - 4, "middle", 0),
        (x, y + gap + 4, "middle", 0),
    ]
    boxes = np.array(taken)
    for name_x, name_y, anchor, to_middle in choices:
        middle = np.array([name_x + to_middle, name_y])
        is_in_view = (middle >= half).all() and (middle + half <= (view.width, view.height)).all()
        overlaps = (np.abs(boxes[:, :2] - middle) < boxes[:, 2:] + half).all(axis=1)
        if is_in_view and not overlaps.any():
            taken.append(np.concatenate([middle, half]))
            return Name(text, round(name_x, 1), round(name_y, 1), anchor)
    return None
