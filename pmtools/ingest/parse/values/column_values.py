"""One column's cells as values in our table's unit, without codes and flagged readings.

Values are numpy arrays here, in which NaN is missing.
"""

import re
from itertools import product

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.advice import rename_flag
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.columns import ValueColumn
from pmtools.ingest.parse.times.periods import DAILY, PERIOD_HOURS
from pmtools.ingest.parse.values.flags import report_unknown_flags, says_invalid
from pmtools.ingest.parse.values.numbers import NumberReader
from pmtools.ingest.parse.values.plausible import in_likely_unit
from pmtools.ingest.providers.description import MEASURED_AS, ORDINARY, Provider
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.recognise.variables import names_an_index
from pmtools.ingest.spelling import matches, tidy
from pmtools.ingest.units import UNCHANGED, conversion
from pmtools.table.measurements.validity import sentinels
from pmtools.table.schema import POLLUTANTS

_COMPASS_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_NO_DIRECTION = ("calm", "c", "cv", "var", "vrb", "variable")
WIND_WORDS = {point: 22.5 * index for index, point in enumerate(_COMPASS_POINTS.split())}
WIND_WORDS |= dict.fromkeys(_NO_DIRECTION, float("nan"))

_FLAGGED = "values flagged as invalid"
_NOT_INVERTED = "index values that give no concentration"


def read_values(column: ValueColumn, table: RawTable, numbers: NumberReader, context: FileContext) -> pl.Series:
    if not column.variable:
        return _passed_through(column, table, numbers, context)
    provider = table.provider
    measurement = MEASURED_AS.get(column.name, column.name)

    codes = provider.codes.get(measurement, {})
    if measurement == "wd":
        codes = WIND_WORDS | codes
    values, unreadable = numbers.read(column.cells, codes)
    if unreadable:
        _report_unreadable(unreadable, column, table, context)
    _count_gaps(values, unreadable, column, provider, context)
    values = _without_sentinels(values, column.name, numbers, context)
    values = _without_flagged(values, column, provider, context)
    if provider.index or (context.options.invert and measurement in POLLUTANTS):
        values = _index_to_concentrations(values, measurement, context)
    else:
        values = _in_our_unit(values, measurement, column, table, context)
    return pl.Series(column.name, values, nan_to_null=True)


def _passed_through(column: ValueColumn, table: RawTable, numbers: NumberReader, context: FileContext) -> pl.Series:
    """A column that pmtools does not know."""
    cells = column.cells
    if cells.dtype == pl.String and not table.is_typed:
        cells = numbers.read_unknown(cells)
    context.ledger.missing += cells.null_count()
    if column.flags is not None:
        invalid = pl.Series(says_invalid(column.flags, table.provider)) & cells.is_not_null()
        if invalid.any():
            context.ledger.drop(int(invalid.sum()), _FLAGGED, column.name)
            cells = cells.set(invalid, None)
    return cells.alias(column.name)


def _count_gaps(
    values: np.ndarray, unreadable: list[str], column: ValueColumn, provider: Provider, context: FileContext
) -> None:
    """Account for the cells that gave no number."""
    is_gap = np.isnan(values)
    if unreadable:
        is_unreadable = column.cells.is_in(unreadable, nulls_equal=True).to_numpy()
        context.ledger.drop(np.count_nonzero(is_unreadable), "cells that are not numbers", column.name)
        is_gap &= ~is_unreadable
    if provider.invalid_suffix and column.cells.dtype == pl.String:
        is_flagged = is_gap & matches(column.cells, provider.invalid_suffix)
        context.ledger.drop(np.count_nonzero(is_flagged), _FLAGGED, column.name)
        is_gap &= ~is_flagged
    context.ledger.missing += int(np.count_nonzero(is_gap))


def _report_unreadable(unreadable: list[str], column: ValueColumn, table: RawTable, context: FileContext) -> None:
    # A word, '#DIV/0!' or '<2' stands in for a reading. Digits that make no number are a reading gone wrong.
    garbled = [cell for cell in unreadable if re.match(r"\s*(?![\s<#]).*\d", cell)]
    example = garbled[0] if garbled else unreadable[0]
    row = (column.cells == example).arg_true()[0]
    problem = f"{table.locate(row)}: {column.name} {example[:40]!r} is not a number"
    fix = f"correct it, or if it stands for no reading, add --missing {example[:40]!r}"
    if context.options.is_download:
        context.warn(f"{column.name} {example[:40]!r} is not a number, so it is missing")
    elif garbled:
        context.reject(problem, fix)
    else:
        context.warn(f"{problem}, so it is missing; {fix}")


def _without_sentinels(values: np.ndarray, name: str, numbers: NumberReader, context: FileContext) -> np.ndarray:
    # For speed, only the codes within the column's range are searched for.
    lowest = np.fmin.reduce(values)
    highest = np.fmax.reduce(values)
    all_codes = (*sentinels(MEASURED_AS.get(name, name)), *numbers.sentinels, np.inf, -np.inf)
    codes = [code for code in all_codes if lowest <= code <= highest]
    if not codes:
        return values
    return _without(values, np.isin(values, codes), "values that are codes for missing", name, context)


def _without_flagged(values: np.ndarray, column: ValueColumn, provider: Provider, context: FileContext) -> np.ndarray:
    if column.flags is None:
        return values
    report_unknown_flags(column.flags, provider, context)
    invalid = says_invalid(column.flags, provider)
    # Some networks write 0 for valid. In a feed, it is usual for all to be flagged, as that withdraws values.
    if provider.name == ORDINARY and not context.options.feed and invalid.all() and not np.isnan(values).all():
        context.warn_of_header(
            f"'{column.flags.name}' says '{column.flags[0]}' or the like in every row, which was taken for invalid; "
            f"if it means valid, add {rename_flag(column.flags.name, '')}"
        )
    values = _without(values, invalid, _FLAGGED, column.name, context)
    doubtful = matches(column.flags, provider.doubtful)
    if context.options.strict:
        return _without(values, doubtful, "values flagged as doubtful", column.name, context)
    if (doubtful & ~np.isnan(values)).any():
        context.explain(column.name, "kept though flagged as doubtful, without --strict")
    return values


def _without(values: np.ndarray, unwanted: np.ndarray, reason: str, name: str, context: FileContext) -> np.ndarray:
    if not unwanted.any():
        return values
    context.ledger.drop(np.count_nonzero(unwanted & ~np.isnan(values)), reason, name)
    return np.where(unwanted, np.nan, values)


def _in_our_unit(
    values: np.ndarray, measurement: str, column: ValueColumn, table: RawTable, context: FileContext
) -> np.ndarray:
    provider = table.provider
    rows_in_unit = _rows_in_each_unit(measurement, column, provider)
    if "" in rows_in_unit and measurement in provider.likely_units:
        rows_in_unit[provider.likely_units[measurement]] = rows_in_unit.pop("")
        _warn_of_likely_units(table, context)
    for (unit, in_unit), (hours, of_length) in product(rows_in_unit.items(), _rows_of_each_length(table).items()):
        if not unit:
            continue
        rule = conversion(measurement, unit, hours)
        rows = in_unit & of_length & ~np.isnan(values)
        if rule == UNCHANGED or not rows.any():
            continue
        if rule is None and names_an_index(unit):
            raise DataError(f"{measurement} is given as {unit!r}, an index; get the concentrations from its publisher")
        if rule is None:
            raise DataError(
                f"{measurement} is in {unit!r}, which is no unit of it that pmtools knows; "
                f"if that is misspelled, state it as docs/your-data.md does, with --unit {measurement}=UNIT"
            )
        context.explain(f"{measurement} from {unit}", "converted")
        with np.errstate(over="ignore"):
            # Without rounding, 0.3 mg/m³ would be written as 300.00000000000006.
            converted = np.round(values * rule.factor + rule.offset, 9)
        values = np.where(rows, converted, values)
    if measurement in provider.forced_units:
        return values
    return in_likely_unit(values, measurement, has_unit=any(rows_in_unit), context=context)


def _rows_of_each_length(table: RawTable) -> dict[float, np.ndarray]:
    """A mask of rows for each number of hours that a value covers, which turns a rate such as mm/h into a total."""
    if PERIOD_HOURS in table.rows.columns:
        lengths = table.rows[PERIOD_HOURS]
        return {hours: (lengths == hours).to_numpy() for hours in lengths.unique()}
    hours = 24 if table.rows[DAILY].all(ignore_nulls=False) else 1
    return {hours: np.full(len(table.rows), True)}


def _warn_of_likely_units(table: RawTable, context: FileContext) -> None:
    provider = table.provider
    present = {variable.name for variable in table.header.variables.values()} - provider.forced_units.keys()
    pairs = ",".join(f"{name}={unit}" for name, unit in provider.likely_units.items() if name in present)
    context.warn_of_header(
        f"it does not say which units were chosen for the download; confirm or correct these: --unit {pairs}"
    )


def _rows_in_each_unit(measurement: str, column: ValueColumn, provider: Provider) -> dict[str, np.ndarray]:
    """A mask of rows for each unit, with '' where none is stated.

    The user's unit wins over a row's own, that over the header's, and that over the provider's.
    """
    all_rows = np.full(len(column.cells), True)
    if provider.forced_units.get(measurement):
        return {provider.forced_units[measurement]: all_rows}
    default = provider.units.get(measurement, "")
    if column.variable and column.variable.unit:
        default = column.variable.unit
    if column.units is None:
        return {default: all_rows}
    units = tidy(column.units).fill_null(default)
    return {unit: (units == unit).to_numpy() for unit in sorted(units.unique())}


def _index_to_concentrations(index: np.ndarray, measurement: str, context: FileContext) -> np.ndarray:
    """Turn AQI values back, if the user asked. This comes before any averaging, as the scale is not linear."""
    from pmtools.standards.index import load_standard

    if not context.options.invert:
        raise DataError(
            "it holds AQI values, not concentrations; add --invert us-2012 for approximate µg/m³, "
            "or us-2024 if its publisher has moved to that scale"
        )
    standard = load_standard(context.options.invert)
    # Publishers differ in which of a gas's tables and means they use.
    invertible = [name for name, table in standard.pollutants.items() if table.hours is None]
    context.warn(f"{' and '.join(invertible)} are approximate, from rounded AQI values; the rest was left out")
    if measurement not in invertible:
        return _without(index, np.full(len(index), True), _NOT_INVERTED, measurement, context)
    concentrations = standard.concentration(pl.lit(pl.Series(index, nan_to_null=True)), measurement)
    values = pl.select(concentrations).to_series().to_numpy()
    context.ledger.drop(np.count_nonzero(np.isnan(values) & ~np.isnan(index)), _NOT_INVERTED, measurement)
    return values
