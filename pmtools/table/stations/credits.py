"""A station has one `credit`, which must name the source of each of its columns."""

SEPARATOR = "; "


def joined_credits(*credits: str | None) -> str:
    """Each source once, in the order given."""
    parts = (part for credit in credits if credit for part in credit.split(SEPARATOR))
    return SEPARATOR.join(dict.fromkeys(parts))
