"""A station table's cells, from text, JSON, a workbook or an archive.

`etl`'s reader finds a header by its times or places. A table for `fetch` may have neither, or no header at all.
"""

import re
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.fetch.station_table.columns import column_names, folded_header, is_header
from pmtools.ingest.read.delimited import split_cells, text_rows
from pmtools.ingest.read.files import FileKind, InputFile, input_files
from pmtools.ingest.read.json_records import is_json, json_batches
from pmtools.ingest.read.text import text_chunks
from pmtools.ingest.read.workbook import top_rows_of, workbook_sheets
from pmtools.table.files.formulas import unescape_formulas
from pmtools.table.files.read import read

_SEPARATORS = ",;\t|"
# The header may have so many rows of titles above it.
_MAX_TITLE_ROWS = 10


def read_cells(path: Path) -> pl.DataFrame:
    if path.is_dir():
        return _without_readings(read([path]).data.lazy())
    return pl.concat((_cells_of_file(file) for file in input_files([path])), how="diagonal_relaxed")


def _cells_of_file(file: InputFile) -> pl.DataFrame:
    if file.kind is FileKind.PARQUET:
        return _without_readings(pl.scan_parquet(file.path, glob=False))
    if file.kind is FileKind.WORKBOOK:
        for _, cells in workbook_sheets(file.path):
            if not cells.is_empty():
                rows = top_rows_of(cells, _MAX_TITLE_ROWS + 1)
                titles = _count_titles(rows)
                return _with_names(cells[titles + 1 :], rows[titles])
        raise DataError("the workbook is empty")
    text = "".join(chunk.text for chunk in text_chunks(file.path, encoding=None))
    if is_json(text):
        return pl.concat(json_batches(iter([text]), file.name, is_feed=False))
    return _cells_of_text(text)


def _without_readings(rows: pl.LazyFrame) -> pl.DataFrame:
    """An archive may be far larger than memory."""
    wanted = {name for names in column_names().values() for name in names}
    kept = [name for name in rows.collect_schema().names() if folded_header(name) in wanted]
    return rows.select(kept).unique(maintain_order=True).collect()


def _cells_of_text(text: str) -> pl.DataFrame:
    lines = text.lstrip().split("\n", _MAX_TITLE_ROWS + 1)
    titles = _count_titles([re.split(f'[{_SEPARATORS}"]', line.strip()) for line in lines[: _MAX_TITLE_ROWS + 1]])
    first_line = lines[titles]
    other_lines = "\n".join(lines[titles + 1 :])
    if not first_line:
        return pl.DataFrame({"station": []})
    separator = max(_SEPARATORS, key=first_line.count)
    if separator not in first_line and '"' not in first_line:
        separator = " "
    names = next(text_rows(first_line, separator)).cells
    # Every service's ids have a digit.
    has_no_header = all(any(character.isdigit() for character in name) for name in names)
    if has_no_header and not any("." in name for name in names):
        return pl.DataFrame({"station": text.replace(",", " ").split()})
    return _with_names(unescape_formulas(split_cells(other_lines, separator, len(names), types={})), names)


def _count_titles(rows: list[list[str]]) -> int:
    """The rows above the header, such as a caption or Excel's `sep=;`."""
    return next((position for position, row in enumerate(rows) if is_header(row)), 0)


def _with_names(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame({name: values for name, values in zip(names, cells.iter_columns(), strict=False) if name})
