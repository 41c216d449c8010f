"""Changes to a table's rows before its values are read."""

from dataclasses import replace

import numpy as np
import polars as pl

from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import fold, matches, per_value


def without_skipped_rows(table: RawTable, context: FileContext) -> RawTable:
    """Leave out the rows that the description's `skip` names."""
    for name, pattern in table.provider.skip.items():
        position = table.header.positions.get(fold(name))
        if position is not None:
            skipped = matches(table.cells(position), pattern)
            if skipped.any():
                _report_lost_rows(table, skipped, position, context)
            table = table.filter(~skipped)
    return table


def _report_lost_rows(table: RawTable, skipped: np.ndarray, position: int, context: FileContext) -> None:
    """A skipped row is no loss if another has its station, variable and time."""
    header = table.header
    positions = header.positions_of(["station", "variable", "date", "time"])
    keys = pl.DataFrame([table.cells(position) for position in positions]).hash_rows()
    lost = table.filter(pl.Series(skipped) & ~keys.is_in(keys.filter(~skipped).implode()))
    if len(lost.rows) and not context.options.feed:
        context.warn(
            f"left out {len(lost.rows):,} rows by their '{header.names[position]}', "
            f"first {lost.locate(0)} ('{lost.cells(position)[0]}')"
        )


def without_overlong_rows(table: RawTable, context: FileContext) -> RawTable:
    """In text, more cells than names means that a separator has split a value and shifted the rest."""
    if not table.separator:
        return table
    width = table.header.named_width
    surplus_columns = [name for name in table.rows.columns if name.isdecimal() and int(name) >= width]
    for name in surplus_columns:
        filled = table.rows[name].str.contains(r"\S").fill_null(False)
        if filled.any():
            problem = f"{table.locate(filled.arg_true()[0])} has more cells than the header"
            context.reject(problem, f"quote values that hold a '{table.separator}', or name every column")
            table = table.filter(~filled)
    return table


def with_title_table(table: RawTable) -> RawTable:
    """Give each row the columns of a small table of places above the header, as Open-Meteo writes.

    If the main table has that table's first column too, rows are matched by it. Otherwise the first place is used.
    """
    header = table.header
    title_rows = [row for row in header.titles if any(row)]
    if not title_rows:
        return table
    names, *others = title_rows
    places = [row for row in others if len(row) >= len(names) and _may_be_number(row[0])]
    if not places:
        return table

    key_position = header.positions.get(fold(names[0]))
    all_names = list(header.names)
    rows = table.rows
    for position, name in enumerate(names):
        if not name.strip() or fold(name) in header.positions:
            continue
        new_column = str(len(all_names))
        if key_position is None:
            first_place = places[0]
            rows = rows.with_columns(pl.lit(first_place[position]).alias(new_column))
        else:
            value_of_key = {place[0]: place[position] for place in places}
            rows = rows.with_columns(per_value(table.cells(key_position), value_of_key.get).alias(new_column))
        all_names.append(name)
    return replace(table, header=replace(header, names=all_names), rows=rows)


def _may_be_number(cell: str) -> bool:
    return not cell or cell[0] in "-0123456789"
