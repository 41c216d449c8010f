"""Columns of values: the name that each gets in our table, and where its unit and flags are."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.advice import rename_flag
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.times.periods import DAILY
from pmtools.ingest.parse.values.flags import flag_positions, without_missing
from pmtools.ingest.providers.description import ORDINARY, Provider, Variable
from pmtools.ingest.recognise.header import Header, Layout
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.recognise.variables import DECORATED, names_a_daily_mean
from pmtools.ingest.spelling import cell_matches, fold, per_value, search, split_note
from pmtools.ingest.units import is_unit
from pmtools.table.schema import KNOWN

# No name at all, or one that pandas gave to its index.
_NAMELESS = r"(unnamed: ?\d+|__index_level_\d__)?"


@dataclass(frozen=True)
class ValueColumn:
    """The cells of one variable, not yet read as numbers."""

    # Its name in our table.
    name: str
    cells: pl.Series
    # None for a column that pmtools does not know, which passes through.
    variable: Variable | None
    # Each row's unit and quality flag, if the file has columns for them. The flags keep their column's name.
    units: pl.Series | None = None
    flags: pl.Series | None = None
    # What a wide file calls it.
    header: str = ""


def wide_columns(table: RawTable, positions: list[int], context: FileContext) -> list[ValueColumn]:
    """The columns at these positions, each of which is named for what it holds."""
    header = table.header
    best_positions = _best_of_each_variable(header, _without_daily_means_of_hours(table, positions))
    flags_of = flag_positions(header) if header.layout is Layout.WIDE else {}
    judged_counts = Counter(flags_of.values())
    # Flags that have removed a value go too. Beside a later value or a mean, they would remove that on a second run.
    flags_of |= {position: position for position in flags_of.values()}
    columns = []
    taken: set[str] = set()
    for position in positions:
        text = header.names[position]
        units, flags = _units_and_flags_after(table, position)
        if flags is None and position in flags_of:
            flags = table.named_cells(flags_of[position])
            if judged_counts[flags_of[position]] > 1:
                flags = without_missing(flags)
        if position in best_positions:
            variable = header.variables[position]
            variable = replace(variable, unit=variable.unit or stated_unit(header, position))
            if units is None and len(header.variables) == 1 and header.layout is Layout.WIDE:
                units = table.role("unit")
            context.recognised(text, variable.name)
            columns.append(ValueColumn(variable.name, table.cells(position), variable, units, flags, text))
            continue
        name = "" if context.options.is_derived(text) else name_for_unknown(text, table.provider, taken)
        if name:
            taken.add(name)
            columns.append(ValueColumn(name, table.cells(position), variable=None, flags=flags))
        else:
            context.left_out(text, len(table.rows))
    return columns


def _without_daily_means_of_hours(table: RawTable, positions: list[int]) -> list[int]:
    """Beside hours, 'PM2.5 daily mean' is the same all day, and would show a model the hours that are to come."""
    if table.rows[DAILY].all():
        return positions
    header = table.header
    decorated = [position for position, variable in header.variables.items() if variable.rank >= DECORATED]
    daily_means = [position for position in decorated if names_a_daily_mean(header.names[position])]
    return [position for position in positions if position not in daily_means]


def _best_of_each_variable(header: Header, positions: list[int]) -> set[int]:
    """The position of each variable's best ranked column. Of two equally decorated names, neither is taken."""
    measured = [position for position in positions if position in header.variables]
    best: dict[str, int] = {}
    tied = set()
    for position in sorted(measured, key=lambda position: header.variables[position].rank):
        variable = header.variables[position]
        rival = best.setdefault(variable.name, position)
        if rival == position or header.variables[rival].rank != variable.rank:
            continue
        if variable.rank < DECORATED:
            raise DataError(_both_named(header.names[rival], header.names[position], variable.name))
        tied.add(rival)
    return set(best.values()) - tied


def _both_named(first: str, second: str, variable: str) -> str:
    problem = f"columns '{first}' and '{second}' are both {variable}"
    # --rename cannot tell apart names that differ only in case or punctuation.
    if fold(first) == fold(second):
        return f"{problem}; rename one in the file"
    # Dropping 'pm25' would also take its meaning from 'pm25 (µg/m³)'.
    plain, other = sorted([first, second], key=lambda name: len(fold(name)))
    return f"{problem}; to read '{plain}', add {rename_flag(other, '')}"


def name_for_unknown(text: str, provider: Provider, taken: set[str]) -> str:
    """Our table's name for a column that is no known measurement; '' to leave it out."""
    name = text.strip()
    if fold(text) in provider.renamed:
        name = provider.renamed[fold(text)]
    elif not provider.others or re.fullmatch(_NAMELESS, name.lower()):
        return ""
    elif provider.name != ORDINARY or name.startswith(("_", "^", "*")):
        # A user's own names stay as they are, unless they would pass for our inner columns or for polars' patterns.
        name = re.sub(r"\W+", "_", split_note(name).name.lower()).strip("_")

    if fold(name) in {fold(known) for known in KNOWN}:
        name = f"{fold(name)}_other"
    while name in taken:
        name += "_2"
    return name


def counts_rows(table: RawTable, position: int) -> bool:
    """Whether a column called 'No' numbers the rows, rather than holding nitric oxide."""
    name = table.header.names[position]
    is_first = position == 0
    if fold(name) != "no":
        return False
    if name.strip() in ("no", "NO") and not is_first:
        return False
    cells = table.cells(position)
    if cells.dtype == pl.String:
        cells = cells.str.strip_chars()
    numbers = cells.cast(pl.Float64, strict=False).to_numpy()
    if not (numbers == np.floor(numbers)).all():
        return False
    if is_first:
        return True
    steps = np.diff(numbers)
    mostly_counts_up = np.count_nonzero(steps == 1) >= len(steps) / 2
    return bool(mostly_counts_up) or len(np.unique(numbers)) == len(numbers)


def stated_unit(header: Header, position: int) -> str:
    """The unit in the row below a column's name, else in a title row; or ''."""
    below = header.units[position].strip() if position < len(header.units) else ""
    # Dashes stand for no unit.
    if re.search(r"[^\s-]", below):
        return below
    name = header.names[position].strip()
    if name.lower() not in header.title_text.lower():
        return ""
    # A line such as 'PS   Surface Pressure (kPa)'.
    in_title = search(rf"^{re.escape(name)}\s.*\(([^()]+)\)[ ,]*$", header.title_text)
    return in_title if in_title and is_unit(in_title) else ""


def is_flag_column(header: Header, position: int) -> bool:
    """Whether a column holds the flags or the units of the one before it."""
    return cell_matches(header.provider.flag_columns, header.names[position])


def _units_and_flags_after(table: RawTable, value_position: int) -> tuple[pl.Series | None, pl.Series | None]:
    header = table.header
    units = None
    flags = None
    for position in range(value_position + 1, len(header.names)):
        if not is_flag_column(header, position):
            break
        if fold(header.names[position]).startswith("unit"):
            # An instrument's name may follow in brackets.
            units = per_value(table.cells(position), lambda unit: split_note(unit).name)
        else:
            flags = table.named_cells(position)
    if units is None and flags is not None and table.provider.flag_unit:
        units = per_value(flags, lambda flag: search(table.provider.flag_unit, flag))
    return units, flags
