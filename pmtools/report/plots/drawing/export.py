"""Turn a figure into the bytes of a picture, with an installed font for every script in it."""

import io
import re
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from pmtools.errors import CONTROL_CHARACTER, listing
from pmtools.progress import log
from pmtools.report.plots.drawing.sheet import without_advice
from pmtools.report.plots.drawing.style import styled

DEFAULT_FONT = "DejaVu Sans"
# Dates are left out, so that the same table gives the same bytes.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@styled
def render(figure: Figure, format: str = "png") -> bytes:
    """The figure as PNG, SVG or PDF."""
    choose_fonts(figure)
    size = figure.get_size_inches()
    if format == "png":
        # To the nearest pixel, where matplotlib would round down.
        width, height = ((size * figure.dpi).round() + 1e-6) / figure.dpi
        figure.set_size_inches(width, height)
    file = io.BytesIO()
    with without_advice():
        figure.savefig(file, format=format, metadata=_METADATA[format])
    figure.set_size_inches(*size)
    return file.getvalue()


def choose_fonts(figure: Figure) -> None:
    """Give the figure's text fonts that have all of its characters."""
    texts = figure.findobj(Text)
    for text in texts:
        # No font draws them.
        text.set_text(re.sub(CONTROL_CHARACTER, " ", text.get_text()))
    characters = frozenset("".join(text.get_text() for text in texts)) - {"\n"}
    default_font = FT2Font(font_manager.findfont(DEFAULT_FONT))
    families = _font_families(_missing_from(default_font, characters))
    for text in texts:
        text.set_fontfamily(families)


@cache
def _font_families(missing: frozenset[str]) -> list[str]:
    """The default family, and others that draw what is missing from it. It warns of any character that none has."""
    families = [DEFAULT_FONT]
    if not missing:
        return families

    for path in _installed_fonts():
        # A file that FreeType cannot read is passed over.
        with suppress(RuntimeError, OSError):
            font = FT2Font(path)
            still_missing = _missing_from(font, missing)
            is_usable = font.scalable and font.style_name in ("Regular", "Book")
            if is_usable and still_missing != missing:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing = still_missing
        if not missing:
            return families
    log.warning(f"no installed font has {listing(sorted(missing))}; install one that does, such as Noto Sans")
    return families


def _installed_fonts() -> list[str]:
    """Font files, sans-serif first. matplotlib's own list would miss those installed since its first run."""
    paths = sorted(font_manager.findSystemFonts())
    sans_serif = [path for path in paths if "Sans" in path]
    others = [path for path in paths if "Sans" not in path]
    return sans_serif + others


def _missing_from(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(character for character in characters if not font.get_char_index(ord(character)))
