"""The tables in a file: its cells, from the read stage, under the header that is found among them."""

import io
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from pathlib import PurePath

import polars as pl

from pmtools.ingest.options import Options
from pmtools.ingest.read.blank_lines import check_line_lengths, filled_lines
from pmtools.ingest.read.cut_lines import LineShape, without_cut_lines
from pmtools.ingest.read.delimited import SEPARATORS, ColumnTypes, split_cells, text_rows
from pmtools.ingest.read.files import FileKind, InputFile, InputFrame, NotATable
from pmtools.ingest.read.json_records import is_json, json_batches
from pmtools.ingest.read.parquet import parquet_batches
from pmtools.ingest.read.text import TextChunk, text_chunks
from pmtools.ingest.read.workbook import top_rows_of, workbook_sheets
from pmtools.ingest.recognise.finder import HeaderFinder
from pmtools.ingest.recognise.garbled import texts_with_warning
from pmtools.ingest.recognise.header import Header, Rows
from pmtools.ingest.recognise.raw_table import LINE, RawTable
from pmtools.ingest.recognise.stacked import cut_at_repeated_headers
from pmtools.parallel import threads
from pmtools.progress import log
from pmtools.table.files.formulas import unescape_formulas, unescape_names

# The header must lie within this many rows, and characters, of the start.
TOP_ROWS = 80
_TOP_CHARACTERS = 2**17
# This many rows decide whether a column is tried as numbers.
_SAMPLE_ROWS = 10


class TableReader:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.finder = HeaderFinder(options)

    def tables(self, file: InputFile) -> Iterator[RawTable]:
        """The file's tables. Nothing is read until the first is asked for."""
        if file.kind is FileKind.WORKBOOK:
            batches = self._workbook_tables(file)
        elif file.kind is FileKind.PARQUET:
            batches = self._tables_with_named_columns(parquet_batches(file.path), file, is_typed=True)
        else:
            batches = self._text_tables(file)
        return cut_at_repeated_headers(batches)

    def tables_in_frame(self, frame: InputFrame) -> Iterator[RawTable]:
        return self._tables_with_named_columns(iter([frame.rows]), frame, is_typed=True)

    def tables_of_each(self, files: Iterator[InputFile]) -> Iterator[tuple[InputFile, Iterator[RawTable]]]:
        """Each file with its tables. For speed, a thread starts on the next file while this one is parsed."""
        tables_ahead = 1 if threads() > 1 else 0
        with ThreadPoolExecutor(1) as pool:
            previous = None
            for file in files:
                tables = self.tables(file)
                first_tables = pool.submit(list, islice(tables, tables_ahead))
                if previous:
                    yield previous
                previous = (file, _resumed(first_tables, tables))
            if previous:
                yield previous

    def _find_header(self, rows: Rows, file: InputFile | InputFrame, text: str = "") -> Header | None:
        return self.finder.find(rows, PurePath(file.name).name, text)

    def _workbook_tables(self, file: InputFile) -> Iterator[RawTable]:
        has_table = False
        first_rows_seen: Rows = []
        for sheet_name, cells in workbook_sheets(file.path):
            top_rows = top_rows_of(cells, TOP_ROWS)
            first_rows_seen = first_rows_seen or top_rows
            header = self._find_header(top_rows, file)
            has_table |= header is not None
            header = header or self.finder.find_names(top_rows)
            if header:
                yield RawTable(header, cells.with_row_index(LINE, 1)[header.first_data_row :], sheet_name)
            else:
                log.debug(f"{file.name}: skipped sheet '{sheet_name}', which has no column of times")
        if not has_table:
            filled_cells = [[cell for cell in row if cell] for row in first_rows_seen]
            raise _no_time_column(max(filled_cells, key=len, default=[]))

    def _tables_with_named_columns(
        self, batches: Iterator[pl.DataFrame], file: InputFile | InputFrame, is_typed: bool
    ) -> Iterator[RawTable]:
        """Parquet and JSON name their columns, so those names are the header."""
        row_number = 1
        for batch in batches:
            # The first row may show which column holds dates.
            first_row = [str(cell) if isinstance(cell, str | date) else "" for cell in next(batch.iter_rows(), ())]
            header = self._find_header([batch.columns, first_row], file)
            if not header or header.titles:
                raise _no_time_column(batch.columns)
            rows = batch.rename({name: str(position) for position, name in enumerate(batch.columns)})
            rows = rows.with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
            rows = rows.with_row_index(LINE, row_number)
            yield RawTable(replace(header, units=()), rows, is_typed=is_typed)
            row_number += len(rows)

    def _text_tables(self, file: InputFile) -> Iterator[RawTable]:
        later_chunks = text_chunks(file.path, self.options.encoding)
        first = next(later_chunks, TextChunk(""))
        chunks = chain([first], later_chunks)
        if is_json(first.text):
            batches = json_batches(texts_with_warning(chunks, file.name), file.name, self.options.feed)
            yield from self._tables_with_named_columns(batches, file, is_typed=False)
            return

        check_line_lengths(first.text)
        top = "".join(islice(io.StringIO(first.text[:_TOP_CHARACTERS], newline=None), TOP_ROWS))
        separator, header = self._separator_and_header(top, file)
        top_rows = list(text_rows(top, separator))
        header_lines = max((row.last_line for row in top_rows[: header.first_data_row]), default=0)
        sample = [row.cells for row in top_rows[header.first_data_row :][:_SAMPLE_ROWS]]
        types = _plain_number_types(header, sample, separator)
        shape = LineShape(separator, min_cells=header.named_width, max_cells=len(header.names))

        line_number = header_lines + 1
        for number, text in enumerate(texts_with_warning(chunks, file.name, header)):
            if number == 0:
                text = _without_first_lines(text, header_lines)
            lines = filled_lines(text, len(header.names))
            text = without_cut_lines(lines.text, line_number + lines.skipped, shape, file.name, self.options)
            rows = split_cells(text, separator, len(header.names), types)
            if "'" in text:
                rows = unescape_formulas(rows)
            numbers = lines.numbers(len(rows), line_number).alias(LINE)
            yield RawTable(header, rows.insert_column(0, numbers), separator=separator)
            line_number += len(rows) + lines.skipped

    def _separator_and_header(self, top: str, file: InputFile) -> tuple[str, Header]:
        """The first separator with which the top of a text file has a header."""
        for separator in SEPARATORS:
            if separator in top:
                rows = [row.cells for row in text_rows(top, separator)]
                if "'" in top:
                    rows = [unescape_names(row) for row in rows]
                header = self._find_header(rows, file, top)
                if header:
                    return separator, header
        # Titles may come first, and have fewer cells.
        fullest_line = max(top.splitlines(), key=lambda line: len(re.findall(r"[^,;\t|]+", line)), default="")
        raise _no_time_column([fullest_line])


def _resumed(first_tables: Future[list[RawTable]], rest: Iterator[RawTable]) -> Iterator[RawTable]:
    yield from first_tables.result()
    yield from rest


def _without_first_lines(text: str, count: int) -> str:
    *first_lines, rest = text.split("\n", count)
    return rest if len(first_lines) == count else ""


def _plain_number_types(header: Header, sample: Rows, separator: str) -> ColumnTypes:
    """Types for the columns whose first rows are plain numbers, as reading those directly is twice as fast."""
    has_decimal_commas = any(re.match(r"[-\d.]+,\d", cell) for row in sample for cell in row if "," in cell)
    if separator != "," or header.provider.decimal == "," or has_decimal_commas:
        return {}

    def all_match(position: int, pattern: str) -> bool:
        return all(position < len(row) and re.fullmatch(pattern, row[position]) for row in sample)

    types: dict[str, type[pl.DataType]] = {}
    for position in header.variables:
        if all_match(position, r"-?\d+(\.\d+)?|NA|"):
            types[str(position)] = pl.Float64
    for role in ("year", "month", "day", "hour"):
        if role in header.roles and all_match(header.position_of(role), r"\d\d?|[12]\d\d\d"):
            types[str(header.position_of(role))] = pl.Int64
    return types


def _no_time_column(names: Sequence[str]) -> NotATable:
    seen = ", ".join(name for name in names if name)[:100]
    if_garbled = "" if seen.isascii() else ", or if that is garbled add --encoding, such as cp950"
    return NotATable(
        f"no column of times was found in {seen!r}; if it has one, name it with --rename 'COLUMN=time'{if_garbled}"
    )
