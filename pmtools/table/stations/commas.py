"""Stations and columns whose names have a comma, in flags that are split at commas."""

from collections.abc import Collection, Iterable

from pmtools.flags import as_list
from pmtools.progress import log


def whole_names(items: Iterable[str], known: Collection[str]) -> list[str]:
    """The items, with those joined again that are the pieces of a known name such as 'Bang Na, Bangkok'."""
    by_pieces = {tuple(as_list(name)): name for name in known if "," in name}
    longest_first = sorted(filter(None, by_pieces), key=len, reverse=True)
    remaining = tuple(items)
    names = []
    while remaining:
        pieces = next((pieces for pieces in longest_first if remaining[: len(pieces)] == pieces), None)
        if pieces is None:
            pieces = remaining[:1]
            names.append(remaining[0])
        elif all(piece in known for piece in pieces):
            name = by_pieces[pieces]
            log.warning(f"'{name}' is taken as {len(pieces)} names; for the one of that name, write '\"{name}\"'")
            names += pieces
        else:
            names.append(by_pieces[pieces])
        remaining = remaining[len(pieces) :]
    return names
