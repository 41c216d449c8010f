"""The one place that writes output: formats, and files that appear whole or not at all."""

import errno
import gzip
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.table.files.formats import STDOUT_DESCRIPTOR, is_gzip, is_stdout
from pmtools.table.files.formulas import escape_formulas
from pmtools.table.files.parquet import write_parquet
from pmtools.table.schema import CSV_TIME_FORMAT

# gzip's own default. Python's is 9, which is several times slower.
GZIP_LEVEL = 6
Batches = pl.DataFrame | Iterable[pl.DataFrame]


def write(batches: Batches, path: Path | None, format: str) -> None:
    """Write one table, given whole or in batches, to a file or stdout."""
    parts = each_batch(batches)
    with open_output(path) as file:
        if format == "csv":
            _write_csv(parts, file)
        elif format == "parquet":
            write_parquet(parts, file)
        elif format == "json":
            frame = pl.concat(parts).with_columns(pl.col(pl.Datetime).dt.to_string(CSV_TIME_FORMAT))
            file.write(f"{frame.write_json()}\n".encode())
        else:
            raise UsageError(f"this table cannot be written as {format}; name it .csv, .parquet or .json")


def each_batch(batches: Batches) -> Iterator[pl.DataFrame]:
    return iter([batches]) if isinstance(batches, pl.DataFrame) else iter(batches)


def _write_csv(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    for number, batch in enumerate(batches):
        escape_formulas(batch).write_csv(file, include_header=number == 0, datetime_format=CSV_TIME_FORMAT)


def check_writable(path: Path | None) -> None:
    if path and path.is_dir():
        raise DataError(f"cannot write {path}: it is a folder; name a file")
    if path:
        require_parent_folder(path)


def require_parent_folder(path: Path) -> None:
    if not path.resolve().parent.is_dir():
        raise DataError(f"cannot write {path}: folder {path.parent} does not exist; create it first")


@contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Open stdout, a device or a file for writing. A file appears whole or not at all, and a .gz is compressed.

    A pipe whose reader has gone raises BrokenPipeError, and any other failure to write a DataError.
    """
    with _explained("stdout" if is_stdout(path) else str(path)), _open(path) as file:
        if is_gzip(path):
            # Without a name and a date, equal tables are equal files.
            with gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0) as compressed:
                yield cast(IO[bytes], compressed)
        else:
            yield file


def _open(path: Path | None) -> AbstractContextManager[IO[bytes]]:
    if path is None or is_stdout(path):
        # A buffer of its own, so that Python does not try again at exit what could not be written.
        return open(STDOUT_DESCRIPTOR, "wb", closefd=False)
    if path.exists() and not path.is_file():
        # A device or a named pipe, such as /dev/null, must not be replaced by a file.
        return path.open("wb")
    return _open_atomically(path)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        # An error about some named file already says where it lies, which may be in the caller's reading.
        number = _error_number(error)
        if number is None or getattr(error, "filename", None):
            raise
        if number == errno.EPIPE:
            raise BrokenPipeError from None
        if number == errno.EBADF:
            raise DataError(f"cannot write {name}: it is closed; add -o FILE") from None
        raise DataError(f"cannot write {name}: {os.strerror(number)}") from None


def _error_number(error: Exception) -> int | None:
    """The system's error number. polars has it only in the text: in Rust's words, or in Python's."""
    if isinstance(error, OSError) and error.errno:
        return error.errno
    match = re.search(r"(?:\(os error|\[Errno) (\d+)", str(error))
    return int(match[1]) if match else None


def copy_access(original: Path, copy: Path) -> None:
    """Give the copy the original's permissions, and its owner and group where this user may."""
    wanted = original.stat()
    given = copy.stat()
    if (given.st_uid, given.st_gid) != (wanted.st_uid, wanted.st_gid):
        with suppress(PermissionError):
            os.chown(copy, wanted.st_uid, wanted.st_gid)
    shutil.copymode(original, copy)


@contextmanager
def _open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Write a draft beside the file and rename it, so that a failed or killed run leaves the old file whole."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        # The user has never heard of the draft.
        if error.filename != str(draft):
            raise
        raise DataError(f"cannot write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)
