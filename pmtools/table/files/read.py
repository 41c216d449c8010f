"""The one place that opens input: files, folders of Parquet and stdin."""

import atexit
import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO

import polars as pl

from pmtools.errors import DataError, UsageError, first_line
from pmtools.table.files.folder import is_archive_folder, row_order, scan_files, snapshot
from pmtools.table.files.formulas import unescape_formulas
from pmtools.table.schema import RUN_ETL, conform, is_numeric
from pmtools.table.source import BATCH_ROWS, Source

STDIN = Path("-")
# A CSV file above this size is typed batch by batch, through Parquet on disk.
LARGE_CSV_BYTES = 256 * 2**20
COPY_BUFFER_BYTES = 2**20
# A gzip file may unpack to this many times its size, and this much more. A table shrinks far less.
MAX_GZIP_GROWTH = 200
SPARE_GZIP_BYTES = 16 * 2**20
IF_DAMAGED = "the Parquet data is cut short or damaged, so make it again"

# The bytes that files of these kinds start with.
_PARQUET_SIGNATURE = b"PAR1"
_GZIP_SIGNATURE = b"\x1f\x8b"
_ZIP_SIGNATURE = b"PK\x03\x04"
# What polars adds to the second column of one name.
_DUPLICATE_SUFFIX = "_duplicated_0"


def read(paths: Sequence[Path] | None) -> Source:
    """Open tables as one. No paths means stdin."""
    return joined([_read_one(Path(path)) for path in paths or [STDIN]])


def joined(sources: Sequence[Source]) -> Source:
    """One table after the other."""
    first = sources[0]
    if len(sources) == 1:
        return first
    with reading("the input", "the files' columns must agree"):
        rows = pl.concat([source.data.lazy() for source in sources], how="diagonal_relaxed")
        if all(isinstance(source.data, pl.DataFrame) for source in sources):
            return Source(rows.collect(), first.format)
        return Source(rows, first.format)


def _read_one(path: Path) -> Source:
    on_disk = seekable(path)
    if is_archive_folder(on_disk):
        with reading(label(path), IF_DAMAGED):
            return _read_archive_folder(on_disk)
    if on_disk.is_dir():
        files = [with_unicode_name(member) for member in sorted(on_disk.rglob("*.parquet"))]
    elif _starts_with(on_disk, _GZIP_SIGNATURE):
        files = [_unpacked(on_disk, label(path))]
    else:
        files = [on_disk]
    if not files:
        raise DataError(f"folder {path} holds no .parquet files; for other files, {RUN_ETL}")
    if _starts_with(files[0], _PARQUET_SIGNATURE):
        with reading(label(path), IF_DAMAGED):
            return read_scan(scan_files(files))
    with reading(label(path), RUN_ETL):
        return _read_csv(files[0])


def is_zip(path: Path) -> bool:
    return _starts_with(path, _ZIP_SIGNATURE)


def _starts_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(signature)) == signature


def _unpacked(path: Path, name: str) -> Path:
    """A temporary file with what a gzip file holds."""
    max_bytes = MAX_GZIP_GROWTH * path.stat().st_size + SPARE_GZIP_BYTES
    unpacked = scratch_folder() / "unpacked"
    try:
        with gzip.open(path) as packed, unpacked.open("wb") as copy:
            while block := packed.read(COPY_BUFFER_BYTES):
                copy.write(block)
                if copy.tell() > max_bytes:
                    raise DataError(f"{name} grows over {MAX_GZIP_GROWTH}-fold; if you trust it, gunzip it")
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DataError(f"{name} cannot be unpacked ({first_line(error)}); make it again") from None
    return unpacked


def _read_archive_folder(folder: Path) -> Source:
    source = read_scan(snapshot(folder))
    if isinstance(source.data, pl.LazyFrame):
        return source
    # The months come one after another, and one file would have each station's rows together.
    return Source(source.data.sort(row_order(source.columns)), source.format)


def read_scan(scan: pl.LazyFrame) -> Source:
    """A scan of Parquet files, which stays one if it is large."""
    if scan.select(pl.len()).collect().item() <= BATCH_ROWS:
        return Source(conform(scan.collect()), "parquet")
    # Each batch is typed as it is read, but batches are chosen by time and station, so those must be right already.
    stored_types = scan.collect_schema()
    right_types = conform(scan.head(1).collect()).schema
    keys = [name for name in ("time", "station") if name in stored_types]
    if any(stored_types[name] != right_types[name] for name in keys):
        return Source(spill(_conformed_batches(scan)), "parquet")
    # Scores read the scan itself, and pandas often stores `model` and `target` as categories.
    texts = [name for name in stored_types if right_types[name] == pl.String and stored_types[name] != pl.String]
    return Source(scan.cast(dict.fromkeys(texts, pl.String)) if texts else scan, "parquet")


def _read_csv(path: Path) -> Source:
    if is_zip(path):
        raise DataError(f"this is a model, a workbook or an archive, not a table; if it holds data, {RUN_ETL}")
    as_text = pl.scan_csv(path, infer_schema=False, glob=False)
    names = as_text.collect_schema().names()
    for name in names:
        if name.endswith(_DUPLICATE_SUFFIX):
            raise DataError(f"column '{name.removesuffix(_DUPLICATE_SUFFIX)}' appears twice; {RUN_ETL}")

    def load(scan: pl.LazyFrame) -> Source:
        if path.stat().st_size <= LARGE_CSV_BYTES:
            return Source(unescape_formulas(conform(scan.collect(), infer=True)), "csv")
        return Source(spill(map(unescape_formulas, _conformed_batches(scan))), "csv")

    # A name with a colon is that of a derived column.
    number_types = {name: pl.Float64 for name in names if is_numeric(name) or ":" in name}
    try:
        return load(pl.scan_csv(path, infer_schema=False, glob=False, schema_overrides=number_types))
    except pl.exceptions.ComputeError:
        # Reading text is slower, but takes NA for missing and can name the cell that is at fault.
        return load(as_text)


def _conformed_batches(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """`conform` for a table too large for memory."""
    # Each batch is in memory twice, as it was read and with its types.
    batches = scan.collect_batches(chunk_size=BATCH_ROWS // 2)
    return (conform(batch) for batch in batches)


def label(path: Path) -> str:
    """What messages call this input. Bytes of a name that are not UTF-8 are spelled out."""
    return "stdin" if path == STDIN else os.fsencode(path).decode(errors="backslashreplace")


def with_unicode_name(path: Path) -> Path:
    """The file, or a link to it if its path is not UTF-8, as polars cannot open such a path."""
    absolute = path.absolute()
    if label(absolute) == str(absolute):
        return path
    link = scratch_folder() / "input"
    link.symlink_to(absolute)
    return link


@contextmanager
def reading(name: str, fix: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong while it is read."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: {error}") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(f"{name} cannot be read ({first_line(error)}); {fix}") from None


def seekable(path: Path) -> Path:
    """A regular file with the input's bytes, or the folder. A pipe is copied, as Parquet is read from its end."""
    if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
        raise UsageError("no input; name a file, or pipe one in")
    if path.is_dir():
        return path
    if path == STDIN:
        on_disk = _copy_to_disk(sys.stdin.buffer)
    elif path.is_file():
        on_disk = with_unicode_name(path)
    else:
        on_disk = _copy_to_disk(path.open("rb"))
    if on_disk.stat().st_size == 0:
        raise DataError(f"{label(path)} is empty; the stage that made it has probably failed")
    return on_disk


def _copy_to_disk(pipe: IO[bytes]) -> Path:
    """Read the pipe to its end, and close it."""
    path = scratch_folder() / "input"
    with pipe, path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy, COPY_BUFFER_BYTES)
    return path


def spill(batches: Iterator[pl.DataFrame]) -> pl.LazyFrame:
    """Write batches to temporary files, to be scanned as one table."""
    folder = scratch_folder()
    scans = []
    for number, batch in enumerate(batches):
        path = folder / f"{number}.parquet"
        batch.write_parquet(path, compression="lz4")
        scans.append(pl.scan_parquet(path, glob=False))
    return pl.concat(scans, how="diagonal_relaxed")


def cache_folder(name: str) -> Path:
    """Where unfinished work of this kind waits for the next run. It may not exist yet."""
    # Path.expanduser would raise for a user who has no home folder.
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(user_cache) / "pmtools" / name


def scratch_folder() -> Path:
    """A new folder that is removed when the process ends."""
    return Path(tempfile.mkdtemp(dir=_scratch_root()))


@cache
def _scratch_root() -> Path:
    root = tempfile.mkdtemp(prefix="pmtools-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return Path(root)
