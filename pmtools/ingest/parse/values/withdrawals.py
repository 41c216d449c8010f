"""Mark the cells of a feed that speak against a stored value: flagged as invalid, or with a code for missing."""

import numpy as np
import polars as pl

from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.marks import CODED, INVALID
from pmtools.ingest.parse.columns import ValueColumn
from pmtools.ingest.parse.values.flags import says_invalid
from pmtools.ingest.parse.values.numbers import NumberReader
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import matches
from pmtools.table.measurements.validity import sentinels

# This flag says that the source has no value, not that one which it once sent was wrong.
_MISSING_FLAG = "^missing"


def withdrawal_marks(
    column: ValueColumn, values: pl.Series, table: RawTable, numbers: NumberReader, context: FileContext
) -> list[pl.Series]:
    """The marks INVALID and CODED, each true or null, if any cell has them. `values` are the cells as read."""
    if not values.has_nulls():
        return []
    provider = table.provider
    invalid = np.full(len(values), False)
    coded = np.full(len(values), False)
    if column.variable:
        as_written, _ = numbers.read(column.cells, {})
        coded = np.isin(as_written, [*sentinels(column.name), *numbers.sentinels])
    if provider.invalid_suffix and column.cells.dtype == pl.String:
        invalid |= matches(column.cells, provider.invalid_suffix)
    if column.flags is not None:
        said_missing = matches(column.flags, _MISSING_FLAG)
        coded |= said_missing
        invalid |= says_invalid(column.flags, provider) & ~said_missing
        if context.options.strict:
            invalid |= matches(column.flags, provider.doubtful)
    if context.options.withdraw:
        invalid |= coded

    is_null = values.is_null().to_numpy()
    marks = {INVALID: is_null & invalid, CODED: is_null & coded & ~invalid}
    return [
        pl.Series(prefix + column.name, marked).set(pl.Series(~marked), None)
        for prefix, marked in marks.items()
        if marked.any()
    ]
