"""A class's colour, and text on it, in figures and on pages."""

_SCREEN_GAMMA = 2.2
# At this relative luminance, black and white text have the same contrast.
_MIDDLE_LUMINANCE = 0.18


def text_colour_on(background: str) -> str:
    """Black or white, whichever reads better on this colour."""
    red, green, blue = (channel**_SCREEN_GAMMA for channel in _channels(background))
    luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    return "black" if luminance > _MIDDLE_LUMINANCE else "white"


def as_hex(colour: str) -> str:
    """Any colour that matplotlib knows, as a browser knows it."""
    return "#" + bytes(round(255 * channel) for channel in _channels(colour)).hex()


def _channels(colour: str) -> tuple[float, ...]:
    if colour.startswith("#") and len(colour) == len("#00e400"):
        return tuple(channel / 255 for channel in bytes.fromhex(colour[1:]))
    # It knows the colours' names, but takes longer to load than a bulletin does to write.
    from matplotlib.colors import to_rgb

    return to_rgb(colour)
