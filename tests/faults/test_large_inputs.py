"""A small or empty file must not fill the memory, and no file in a folder is passed over in silence."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from downloads import zipped
from pipes import ENV, error, sh, table

MAX_BYTES = 500 * 2**20
# Of processor time, which other jobs change less than they do the wall clock. It leaves room for a slow machine.
MAX_SECONDS = 5
ROWS = b"time,pm25\n2024-01-01 00:00,1\n2024-01-01 01:00,2\n"
LAST_ROW = b"2024-01-01 02:00,3\n"
MILLION = 10**6


def workbook(*strays, sheets=1, edit=lambda xml: xml):
    """Strays are rows and columns. They are moved down afterwards, as xlsxwriter would visit every row."""
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for _ in range(sheets):
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["time", "pm25"])
            sheet.write_row(1, 0, ["2024-01-01 01:00", 1])
            for number, (_, column) in enumerate(strays):
                sheet.write(776 + number, column, "note")
    with zipfile.ZipFile(data) as book:
        members = {name: book.read(name) for name in book.namelist()}
    for number, (row, _) in enumerate(strays):
        members = {name: xml.replace(b'%d"' % (777 + number), b'%d"' % (row + 1)) for name, xml in members.items()}
    return zipped({name: edit(xml) for name, xml in members.items()})


def ods(blank_rows, blank_columns, repeats=1):
    def row(*cells, before="", repeats=1):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        texts = "".join(map(cell.format, cells))
        return f'<table:table-row table:number-rows-repeated="{repeats}">{before}{texts}</table:table-row>'

    gap = f'<table:table-cell table:number-columns-repeated="{blank_columns}"/>'
    rows = row("time", "pm25") + row("2024-01-01 01:00", 1) + row(before=gap, repeats=blank_rows)
    rows += row("note", before=gap, repeats=repeats) if repeats else ""
    content = f'<office:document-content><table:table table:name="a">{rows}</table:table></office:document-content>'
    mimetype = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def parquet(frame):
    data = io.BytesIO()
    frame.write_parquet(data)
    return data.getvalue()


def wide(columns, rows=50):
    header = "time,pm25," + ",".join(f"c{number}" for number in range(columns))
    lines = [f"2024-01-{1 + hour // 24:02} {hour % 24:02}:00,{hour}" + ",1" * columns for hour in range(rows)]
    return "\n".join([header, *lines, ""]).encode()


def records(outer, inner):
    return json.dumps({"time": "2024-01-01 01:00", **outer, "rows": inner}).encode()


CASES = {
    "stray cell in the last row": lambda: workbook((1048575, 90)),
    "stray cell in a narrow sheet": lambda: workbook((1048575, 20)),
    "stray cell in the first column": lambda: workbook((1048575, 0)),
    "stray cells below and beside": lambda: workbook((3, 900), (100_000, 0)),
    "stray cell in every sheet": lambda: workbook((1048575, 1), sheets=30),
    "stray cell in other XML": lambda: workbook((1048575, 90), edit=lambda xml: xml.replace(b"<c r=", b"<c s='0' r=")),
    "stray cell in ODS": lambda: ods(MILLION, 90),
    "repeated cells in ODS": lambda: ods(1, 90, repeats=MILLION),
    "gzip of blank lines": lambda: gzip.compress(ROWS + b"\n" * 60 * MILLION),
    "smaller gzip of blank lines": lambda: gzip.compress(ROWS + b"\n" * 4 * MILLION + LAST_ROW),
    "gzip of words": lambda: gzip.compress(ROWS + b"x,\n" * MILLION),
    "zip of blank lines": lambda: zipped({"a.csv": ROWS + b"\r\n" * 30 * MILLION}),
    "blank lines": lambda: ROWS + b"\n" * 30 * MILLION + LAST_ROW,
    "blank lines alone": lambda: b"\n" * 30 * MILLION,
    "blank lines between spaced cells": lambda: b"date pm25\n2024-01-01 1\n" + b" \n" * 5 * MILLION,
    "blank lines under many columns": lambda: wide(1000) + b"\n" * 100_000,
    "short lines under many columns": lambda: wide(1000) + b"x\n" * 100_000,
    "lines of separators": lambda: ROWS + b",\n" * 15 * MILLION,
    "long line": lambda: ROWS + b"1," * 15 * MILLION,
    "long line among many": lambda: ROWS + b"1," * 5000 + b"\n" + LAST_ROW * 15_000,
    "long cell": lambda: ROWS + b"2024-01-01 02:00," + b"9" * 30 * MILLION + b"\n",
    "long header": lambda: b"time,pm25," + b"x " * 15 * MILLION,
    "long name": lambda: b"time,pm25," + b"x " * 50_000 + b"\n" + LAST_ROW,
    "many columns": lambda: wide(4900),
    "too many columns": lambda: wide(100_000, rows=2),
    "JSON Lines, blank": lambda: b'{"time": "2024-01-01 01:00", "pm25": 1}\n' + b"\n" * 30 * MILLION,
    "JSON, empty records": lambda: gzip.compress(b'[{"time": "2024-01-01 01:00"}' + b",{}" * MILLION + b"]"),
    "JSON, a field for each record": lambda: records({}, [{f"c{number % 4000}": 1} for number in range(20_000)]),
    "JSON, many shared fields": lambda: records({f"c{number}": 1 for number in range(4000)}, [{"pm25": 1}] * 20_000),
    "JSON, a long shared field": lambda: records({"note": "x" * 100_000}, [{"pm25": 1}] * 20_000),
    "JSON, a long outer name": lambda: records({"x" * 200_000: {f"c{number}": 1 for number in range(4000)}}, []),
    "JSON, many fields": lambda: records({f"c{number}": 1 for number in range(200_000)}, []),
    "Parquet of nulls": lambda: parquet(
        pl.select(pl.repeat(None, 30 * MILLION, dtype=pl.Boolean).alias(name) for name in ("time", "pm25", "pm10"))
    ),
}

# A child's peak memory starts from its parent's, so a small process starts it.
MEASURE = """
import resource, subprocess, sys
code = subprocess.call(["pmtools", "etl", "input", "-o", "output.csv"], timeout=30)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime)
"""


@pytest.mark.parametrize("case", CASES)
def test_it_runs_or_is_refused_in_little_memory(case):
    Path("input").write_bytes(CASES[case]())
    done = subprocess.run([sys.executable, "-c", MEASURE], env=ENV, capture_output=True, text=True)
    code, peak_bytes, seconds = map(float, done.stdout.split())
    assert "Traceback" not in done.stderr
    assert code == 0 or (code == 1 and len(done.stderr.splitlines()) <= 2), done.stderr
    assert peak_bytes < MAX_BYTES
    assert seconds < MAX_SECONDS


def test_rows_after_blank_lines_keep_their_numbers():
    blank = b"\n" * 3 * MILLION
    assert table("pmtools etl", ROWS + blank + LAST_ROW + blank)["pm25"].to_list() == [1, 2, 3]
    assert "line 3000004" in error("pmtools etl", ROWS + blank + b"2024-01-01 02:00,3x3\n")


def test_a_stray_cell_is_named():
    assert "row 1,048,576 and column 91" in error("pmtools etl", workbook((1048575, 90)))


def test_empty_cells_to_the_end_of_an_ods_sheet_cost_nothing():
    assert table("pmtools etl", ods(MILLION, 1000, repeats=0))["pm25"].to_list() == [1]


@pytest.mark.parametrize("source", ["folder", "folder.zip"])
def test_every_file_is_read_or_named(source):
    files = {
        "a.csv": ROWS,
        "logger.log": b"time,pm25\n" + LAST_ROW,
        "with-readme.csv": b"time,pm25\n2024-01-01 03:00,4\n",
        "errors.log": b"the fan has stopped\n",
        "export.xml": b"<pm25>5</pm25>",
        "empty.csv": b"",
        "README.txt": b"Hello",
    }
    Path("folder").mkdir()
    for name, content in files.items():
        Path("folder", name).write_bytes(content)
    Path("folder.zip").write_bytes(zipped(files))
    done = sh(f"pmtools etl {source}")
    assert pl.read_csv(done.stdout)["pm25"].to_list() == [1, 2, 3, 4]
    assert [name for name in files if name in done.stderr] == ["errors.log", "export.xml", "empty.csv"]
