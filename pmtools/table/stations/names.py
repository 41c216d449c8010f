"""Stations as people read them: in a natural order, and told apart."""

import re

import polars as pl

# No number in a name has more digits.
_MAX_DIGITS = 20


def natural_key(text: str) -> str:
    """Sorts as the text does, but its numbers by their size, so that 6 comes before 12."""
    # The NUL sorts before any letter, so that A1 comes before AB.
    return re.sub(r"\d+", lambda number: "\0" + number[0].zfill(_MAX_DIGITS), text)


def told_apart(name: pl.Expr, station: pl.Expr) -> pl.Expr:
    """In a table with a row for each station: the names, with the id after those that are shared."""
    return pl.when(name.is_duplicated()).then(pl.format("{} ({})", name, station)).otherwise(name)
