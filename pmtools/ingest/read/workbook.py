"""From an Excel or ODS workbook to cells of text."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, first_line
from pmtools.ingest.read.extents import check_extents


def workbook_sheets(path: Path) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each sheet's name and all its cells, in columns named by position."""
    import fastexcel

    check_extents(path)
    try:
        book = fastexcel.read_excel(path.read_bytes())
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            cells = sheet.to_polars() if sheet.width else pl.DataFrame()
            cells.columns = [str(position) for position in range(cells.width)]
            yield name, cells
    except fastexcel.FastExcelError as error:
        raise DataError(f"the workbook cannot be read ({first_line(error)}); save it again") from None


def top_rows_of(cells: pl.DataFrame, count: int) -> list[list[str]]:
    """The rows in which to look for a sheet's header, with '' for an empty cell."""
    return [[cell or "" for cell in row] for row in cells.head(count).iter_rows()]
