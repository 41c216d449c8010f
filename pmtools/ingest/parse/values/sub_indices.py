"""Tables whose pollutants' columns hold index values, and not the concentrations that their names suggest."""

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.providers.description import ORDINARY
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.recognise.variables import names_an_index, names_the_worst_pollutant, pollutant_within
from pmtools.ingest.spelling import fold
from pmtools.table.schema import POLLUTANTS

_LARGEST = ("max", "maximum", "maks", "maksimum")
_MIN_SUB_INDICES = 2
# Published tables have slips.
_MIN_SHARE_OF_ROWS = 0.8
# A concentration may equal the index by chance in fewer rows.
_MIN_SHARE_LED = 0.05
# For speed, a table is judged by its first rows.
_SAMPLE_ROWS = 2000


def refuse_sub_indices(table: RawTable, context: FileContext) -> None:
    """An index is the largest of its pollutants' sub-indices. The largest of some concentrations means nothing."""
    header = table.header
    is_users_call = context.options.invert or context.options.source == ORDINARY
    pollutants = [position for position, variable in header.variables.items() if variable.name in POLLUTANTS]
    if is_users_call or len(pollutants) < _MIN_SUB_INDICES:
        return
    for position, name in enumerate(header.names):
        if position not in pollutants and _is_overall_index(table, position, pollutants):
            names = listing(header.names[pollutant] for pollutant in pollutants)
            raise DataError(
                f"it holds index values, not concentrations: '{name}' is the largest of {names}; "
                "get the concentrations from its publisher"
            )


def _is_overall_index(table: RawTable, position: int, pollutants: list[int]) -> bool:
    name = table.header.names[position]
    is_called_largest = fold(name) in _LARGEST
    if not is_called_largest and not names_an_index(name):
        return False
    if is_called_largest and _names_each_rows_worst_pollutant(table):
        return True

    overall = _first_numbers(table, position)
    parts = pl.DataFrame([_first_numbers(table, pollutant) for pollutant in pollutants])
    is_largest = (parts.max_horizontal() == overall).drop_nulls()
    if is_largest.is_empty() or is_largest.sum() < _MIN_SHARE_OF_ROWS * len(is_largest):
        return False
    if not all((part == part.round()).all() for part in parts):
        return False

    # In clean air, China's and India's indices equal PM10 in µg/m³, so only rows that another pollutant leads count.
    is_led_by_another = parts.max_horizontal() == overall
    for pollutant, part in zip(pollutants, parts, strict=True):
        if table.header.variables[pollutant].name == "pm10":
            is_led_by_another &= part.ne_missing(overall)
    return is_led_by_another.sum() >= _MIN_SHARE_LED * len(is_largest)


def _names_each_rows_worst_pollutant(table: RawTable) -> bool:
    """The cells must agree with the header, as 'main' may be the weather and 'dominant' the wind."""
    for position, name in enumerate(table.header.names):
        if names_the_worst_pollutant(name):
            cells = _first_cells(table, position).drop_nulls().unique()
            if any(pollutant_within(cell, table.provider) for cell in cells):
                return True
    return False


def _first_cells(table: RawTable, position: int) -> pl.Series:
    return table.cells(position).head(_SAMPLE_ROWS).cast(pl.String)


def _first_numbers(table: RawTable, position: int) -> pl.Series:
    return _first_cells(table, position).str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
