"""One value as text."""

import re

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def cell(value: object) -> str:
    """A value as people read it: about four significant digits, on one line."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return _CONTROL_CHARACTERS.sub(" ", str(value))
