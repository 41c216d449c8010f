"""A table as text. A column's numbers all have the same decimals, so they line up when they are set flush right."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace

import polars as pl

from pmtools.report.documents.headings import Heading, Subject, family, heading
from pmtools.report.labels import SMALLEST_P_VALUE, axis_title, quantity, unit
from pmtools.scoring.rows.choosing import quantity_of
from pmtools.table.files.cells import cell
from pmtools.table.time.periods import are_midnights

SIGNIFICANT_DIGITS = 3
# Only a column of very small numbers gets more.
USUAL_MAX_DECIMALS = 3
# Numbers that would need more decimals than this, or that are larger than that, are given with an exponent.
MAX_DECIMALS = 6
LARGEST_PLAIN = 1e12
_P_VALUES = ("p", "p_value", "p_holm")
_FIXED_DECIMALS = {"lat": 4, "lon": 4}
_CHANCE_DECIMALS = 3
# These hold the names of other columns.
_NAMES_OF_COLUMNS = ("variable", "feature", "target", "aqi_pollutant", "x", "y")
# Stands for targets whose units differ. Any name that is no measurement would do.
_OF_NO_UNIT = "several"
# Where one of these says the same in every row, it is said once, below the table.
_NOTES = ("against", "baseline", "effect_unit", "note", "caveat")


@dataclass(frozen=True)
class Column:
    heading: Heading
    cells: list[str]
    is_numeric: bool


def with_notes_apart(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The table without the columns that serve better as notes, and those notes."""
    notes = {}
    for name in _NOTES:
        if frame.schema.get(name) == pl.String and frame[name].n_unique() == 1 and frame[name][0]:
            notes[name] = f"{heading(name, Subject()).text}: {cell(frame[name][0])}."
    return frame.drop(notes), list(notes.values())


def as_columns(frame: pl.DataFrame, subject: Subject) -> list[Column]:
    subject = _with_stated_target(frame, subject)
    family_of = {name: family(name) for name in frame.columns}
    if "slope" in frame.columns:
        # The interval is the slope's, so the mean needs none of its decimals.
        family_of["mean"] = "level"
    families: dict[str, list[pl.Series]] = defaultdict(list)
    for values in frame.select(pl.selectors.float()).iter_columns():
        families[family_of[values.name]].append(values.cast(pl.Float64))
    decimals = {name: _decimals(name, pl.concat(members)) for name, members in families.items()}

    columns = []
    for values in frame.iter_columns():
        if values.dtype.is_float():
            cells = [_number(value, values.name, decimals[family_of[values.name]]) for value in values]
        else:
            cells = _texts(values, has_units="effect" in frame.columns)
        own = heading(values.name, subject)
        is_numeric = values.dtype.is_numeric()
        own = Heading(cell(own.text), own.unit if is_numeric else "")
        columns.append(Column(own, cells, is_numeric))
    return columns


def _with_stated_target(frame: pl.DataFrame, subject: Subject) -> Subject:
    if "target" not in frame.columns:
        return subject
    targets = [quantity_of(name) for name in frame["target"].cast(pl.String).drop_nulls().unique()]
    if not targets:
        return subject
    return replace(subject, target=targets[0] if len({unit(name) for name in targets}) == 1 else _OF_NO_UNIT)


def _decimals(name: str, values: pl.Series) -> int | None:
    """Enough for three digits of all but the smallest quarter, or fewer if they lose nothing. None for exponents."""
    sizes = values.filter(values.is_finite() & (values != 0)).abs()
    if sizes.is_empty():
        return 0
    if name in _FIXED_DECIMALS:
        wanted = _FIXED_DECIMALS[name]
    elif re.fullmatch(r"p\d|p_over_.+", name):
        wanted = _CHANCE_DECIMALS
    else:
        small, large = (float(sizes.quantile(share, "higher") or 0) for share in (0.25, 1))
        # A few values near zero, such as a bias, must not give the large ones a tail of decimals.
        wanted = min(_decimals_for(small), _decimals_for(large) + 2)
        if _decimals_for(large) > MAX_DECIMALS or large > LARGEST_PLAIN:
            return None
        # Errors of 101.7 and 102.3 are not the same.
        fewest = 1 if small < 1000 else 0
        most = max(USUAL_MAX_DECIMALS, _decimals_for(large) - 1)
        wanted = min(max(wanted, fewest), most)
    return next((fewer for fewer in range(wanted) if (sizes.round(fewer) == sizes).all()), wanted)


def _decimals_for(size: float) -> int:
    return SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(size))


def _number(value: float | None, name: str, decimals: int | None) -> str:
    if value is None or math.isnan(value):
        return ""
    if name in _P_VALUES:
        return f"<{SMALLEST_P_VALUE}" if value < SMALLEST_P_VALUE else f"{value:.3f}"
    if decimals is None:
        return f"{value:.{SIGNIFICANT_DIGITS - 1}e}"
    # With z, what rounds to zero has no minus sign.
    return f"{value:z.{decimals}f}"


def _texts(values: pl.Series, has_units: bool) -> list[str]:
    if values.dtype == pl.Boolean:
        words = {True: "yes", False: "no", None: ""}
        return [words[value] for value in values]
    if values.dtype == pl.Datetime:
        values = values.dt.to_string(_time_format(values))
    texts = [cell(value) for value in values]
    if values.name not in _NAMES_OF_COLUMNS:
        return texts
    # Each variable's row is in its own unit.
    spell = axis_title if values.name == "variable" and not has_units else quantity
    spelled = {text: spell(text) if text else text for text in set(texts)}
    return [spelled[text] for text in texts]


def _time_format(times: pl.Series) -> str:
    """As short as loses nothing."""
    if are_midnights(times):
        return "%Y-%m-%d"
    if (times.dt.truncate("1m") == times).all():
        return "%Y-%m-%d %H:%M"
    return "%Y-%m-%d %H:%M:%S"
