"""The size at which a figure is printed: `--size`, `--dpi` and `--font-size`. Lengths are in inches."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from pmtools.errors import UsageError
from pmtools.flags import check_number, check_type, check_whole_number

POINTS_PER_INCH = 72
MM_PER_INCH = 25.4
# Each kind chooses the size of its panels for text of this many points.
SCREEN_FONT_SIZE = 9
SCREEN_DPI = 150
# With --size, the defaults are what most journals ask for.
PRINT_FONT_SIZE = 8
PRINT_DPI = 300
# A picture takes four bytes a pixel while it is drawn.
MAX_PIXELS = 200_000_000
_MIN_MM = 20
_MAX_MM = 1200
_UNITS_PER_INCH = {"mm": MM_PER_INCH, "cm": MM_PER_INCH / 10, "in": 1, "pt": POINTS_PER_INCH}
_LENGTH = r"(\d{1,6}(?:\.\d*)?)\s*(mm|cm|in|pt)"
# The width may leave its unit to the height.
_SIZE = re.compile(rf"(?:{_LENGTH}?\s*[x×]\s*)?{_LENGTH}")


@dataclass(frozen=True)
class Printing:
    # A side that is None follows from what is drawn.
    width: float | None = None
    height: float | None = None
    dpi: int = SCREEN_DPI
    font_size: float = SCREEN_FONT_SIZE
    # Otherwise a title is a little larger, and a legend a little smaller.
    one_font_size: bool = False

    @classmethod
    def of(cls, size: str | None = None, dpi: int | None = None, font_size: float | None = None) -> "Printing":
        """From the three flags, which it checks."""
        check_type("size", size, str)
        if dpi is not None:
            check_whole_number("--dpi", dpi, 50, 2400)
        if font_size is not None:
            check_number("--font-size", font_size, 4, 48)
        if size is None:
            return cls(None, None, dpi or SCREEN_DPI, font_size or SCREEN_FONT_SIZE, font_size is not None)
        width, height = _parse_size(size)
        printing = cls(width, height, dpi or PRINT_DPI, font_size or PRINT_FONT_SIZE, one_font_size=True)
        if height is not None:
            check_pixels(width, height, printing.dpi)
        return printing

    @property
    def text_scale(self) -> float:
        """By how much to stretch a length that was chosen to hold text."""
        return self.font_size / SCREEN_FONT_SIZE

    @property
    def has_legends_below(self) -> bool:
        """In a printed column, width is scarcer than height."""
        return self.width is not None

    @property
    def em(self) -> float:
        """The height of the text."""
        return self.font_size / POINTS_PER_INCH


_CURRENT: ContextVar[Printing | None] = ContextVar("printing", default=None)


def current_printing() -> Printing:
    """How the figure that is now being drawn will be printed."""
    return _CURRENT.get() or Printing()


@contextmanager
def printed_as(printing: Printing) -> Iterator[None]:
    """Figures that are made inside this block get this size, so that no kind has to pass it on."""
    token = _CURRENT.set(printing)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def check_pixels(width: float, height: float, dpi: float) -> None:
    pixels = width * dpi * height * dpi
    if pixels > MAX_PIXELS:
        raise UsageError(
            f"that would be {pixels / 1e6:,.0f} million pixels, and {MAX_PIXELS / 1e6:.0f} million fit; "
            "lower --dpi, --size or --font-size"
        )


def _parse_size(size: str) -> tuple[float, float | None]:
    match = _SIZE.fullmatch(size.strip().lower())
    if not match:
        raise UsageError(f"--size takes a width, or width x height, such as 8.5cm, 85x60mm or 3.3x2.5in; not '{size}'")
    first, first_unit, last, last_unit = match.groups()
    if first is None:
        return _inches(last, last_unit), None
    return _inches(first, first_unit or last_unit), _inches(last, last_unit)


def _inches(number: str, unit: str) -> float:
    inches = float(number) / _UNITS_PER_INCH[unit]
    if not _MIN_MM <= round(inches * MM_PER_INCH, 6) <= _MAX_MM:
        raise UsageError(f"each side of --size is from {_MIN_MM} to {_MAX_MM} mm; not {number} {unit}")
    return inches
