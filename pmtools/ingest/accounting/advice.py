"""What to tell a user whose table was not understood. A flag is named only with what must be true for it to help."""

from collections.abc import Collection, Sequence

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.providers.catalogue import load_formats
from pmtools.ingest.providers.description import ORDINARY, Provider
from pmtools.ingest.recognise.variables import may_name_a_level, names_an_index, pollutant_within, variable_named
from pmtools.ingest.spelling import fold, tidy
from pmtools.table.schema import PARTICLES, is_guidance
from pmtools.table.time.periods import are_midnights

# A column tells repeated rows apart if it leaves at most this share of the repeats.
_MAX_SHARE_LEFT = 0.1
_MAX_COLUMNS_TRIED = 40


def on_unknown_columns(names: Sequence[str], has_stations: bool) -> str:
    """For a table in which nothing is a known measurement. `names` are its columns of values, or its variables."""
    problem = f"no column is a known measurement ({listing(map(repr, names))})"
    if any(map(names_an_index, names)):
        index = next(filter(names_an_index, names))
        return f"{problem}; '{index}' is an index, and pmtools needs concentrations"
    names = [name for name in names if may_name_a_level(name)]
    if not names:
        return problem
    [ordinary] = load_formats(ORDINARY)
    pollutant_of = {name: pollutant for name in names if (pollutant := pollutant_within(name, ordinary))}
    likely = list(pollutant_of.values())
    # Two columns of one pollutant may be two stations', which renaming would mix in one row.
    is_each_once = len(set(likely)) == len(likely)
    if is_each_once and (len(likely) > 1 or len(likely) == len(names)):
        flags = " ".join(rename_flag(name, pollutant) for name, pollutant in pollutant_of.items())
        return f"{problem}; for those that are concentrations over each row's period, add {flags}"
    if len(names) == 1:
        return f"{problem}; if it is one, say which, as in {rename_flag(names[0], 'pm25')}"
    if has_stations:
        return f"{problem}; if some are, say which, as in --rename 'COLUMN=pm25'"
    return (
        f"{problem}; if they are stations, say what they measure, as in --variable {next(iter(likely), 'pm25')}, "
        "and otherwise name each, as in --rename 'COLUMN=pm25'"
    )


def on_missed_pollutants(unknown: Sequence[str], known: Sequence[str], provider: Provider) -> list[str]:
    """A warning for each pollutant that the table seems to have under one of the `unknown` names alone."""
    spellings: dict[str, list[str]] = {}
    for text in unknown:
        pollutant = None if fold(text) in provider.renamed else pollutant_within(text, provider)
        if pollutant and pollutant not in known:
            spellings.setdefault(pollutant, []).append(text.strip())

    warnings = []
    for pollutant, texts in spellings.items():
        levels = [text for text in texts if may_name_a_level(text)]
        if levels:
            warnings.append(
                f"{listing(map(repr, levels), 3)} may be {pollutant} but was not read as that; "
                f"if it is the concentration over each row's period, add {rename_flag(levels[0], pollutant)}"
            )
        elif pollutant in PARTICLES and any(map(names_an_index, texts)):
            warnings.append(f"{listing(map(repr, texts), 3)} is no concentration, so the table has no {pollutant}")
    return warnings


def on_repeats(keys: pl.DataFrame, others: Sequence[pl.Series], has_stations: bool) -> str:
    """Name the one of the `others` that tells apart rows with the same `keys`; '' if none does."""
    column = _telling_column(keys, others)
    if column is None:
        return ""
    cells = tidy(column).drop_nulls().unique(maintain_order=True)
    found = f"'{column.name}' tells them apart ({listing(cells, 3)})"
    if "issued" in keys.columns and has_stations:
        return f"{found}: keep the rows of one, or give each its own columns of variables"
    [ordinary] = load_formats(ORDINARY)
    as_variable = rename_flag(column.name, "variable")
    if any(variable_named(cell, ordinary) for cell in cells.head(_MAX_COLUMNS_TRIED)):
        return f"{found}: add {as_variable}"
    as_pollutants = f"name each that you need, as in {as_variable} {rename_flag(cells[0], 'pm25')}"
    if fold(column.name) in map(fold, ordinary.names["variable"]):
        return f"{found}: {as_pollutants}"

    hours = cells.cast(pl.Float64, strict=False)
    are_dates = are_midnights(keys["time"])
    if are_dates and len(hours) == 24 and hours.is_between(0, 24).fill_null(False).all():
        return f"{found}: if those are hours, add {rename_flag(column.name, 'hour')}"
    what, role = ("instruments side by side", "monitor") if has_stations else ("stations", "station")
    return f"{found}: if those are {what}, add {rename_flag(column.name, role)}; if pollutants, {as_pollutants}"


def _telling_column(keys: pl.DataFrame, others: Sequence[pl.Series]) -> pl.Series | None:
    """Values and row numbers tell rows apart too, but by having far more kinds than a time has rows."""
    repeats = len(keys) - keys.n_unique()
    most_rows = keys.group_by(keys.columns).len()["len"].max()
    assert isinstance(most_rows, int)
    candidates = [
        column
        for column in others[:_MAX_COLUMNS_TRIED]
        if column.name.strip() and not column.dtype.is_nested() and column.count()
        if column.n_unique() <= 2 * most_rows and column.n_unique() < len(keys)
    ]
    for column in sorted(candidates, key=pl.Series.n_unique):
        if len(keys) - keys.with_columns(_told=column).n_unique() <= _MAX_SHARE_LEFT * repeats:
            return column
    return None


def rename_flag(old: str, new: str) -> str:
    """As it is typed in a shell. Punctuation does not count in a name, so a quote can go."""
    pair = f"{old}={new}".replace("'", "")
    return f"--rename '{pair}'"


def refuse_forecasts(names: Collection[str]) -> None:
    """For a table that cannot be read: if its columns are those of forecasts, no flag would make it right."""
    if is_guidance(names):
        return
    if "issued" in names and "horizon" in names:
        raise DataError("these are forecasts, not observations; give them to `pmtools evaluate` or `pmtools plot`")
    if "issued" in names:
        raise DataError("these are forecasts, not observations: each time has a row for each time of issue")
