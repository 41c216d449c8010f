"""The archive's file: opened under a lock, and replaced whole, with its format and its owner."""

import glob
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import polars as pl
from filelock import FileLock, Timeout

from pmtools.errors import DataError
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.guidance.rows import unnamed_station
from pmtools.ingest.options import Options
from pmtools.table.files.read import read, reading
from pmtools.table.files.write import copy_access, write
from pmtools.table.gate.filled import without_filled
from pmtools.table.grid import NO_STATION
from pmtools.table.schema import is_guidance, require
from pmtools.table.source import Source

LOCK_WAIT_SECONDS = 600
# A new archive must be in a format that the next update can read.
_FORMAT_OF_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".pq": "parquet", "": "parquet"}
_ANY_WRITE_PERMISSION = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@dataclass(frozen=True)
class Archive:
    """A file is read and written whole. A folder overrides the methods, and has in `stored` only what each promises."""

    path: Path
    format: str
    # None if the file is missing or has no rows.
    stored: RowStore | None

    @property
    def notes_path(self) -> Path:
        return hidden_beside(self.path, "notes")

    def give_access(self, path: Path) -> None:
        """Give a file the archive's owner and permissions."""
        copy_access(self.path, path)

    def whole(self) -> "Archive":
        """With every row, for a change to all of them."""
        return self

    def near(self, new: RowStore, margin: timedelta) -> "Archive":
        """With every row that is within `margin` of the feed's times."""
        return self

    def reached_by(self, new: RowStore) -> "Archive":
        """With every row that merging the feed reads or changes. Only then can it be written."""
        return self

    def write(self, batches: Iterator[pl.DataFrame]) -> None:
        """Put these batches of stations in the place of `stored`."""
        write(batches, self.path, self.format)


def hidden_beside(path: Path, suffix: str) -> Path:
    """A file that belongs to the archive, wherever a link to it lies."""
    target = path.resolve()
    return target.with_name(f".{target.name}.{suffix}")


@contextmanager
def locked_file(path: Path, options: Options) -> Iterator[Archive]:
    """Open the archive once no other update has it."""
    check_replaceable(path)
    with holding(hidden_beside(path, "lock"), path):
        _remove_drafts(path.resolve())
        yield open_file(path, options)


@contextmanager
def holding(lock: Path, path: Path) -> Iterator[None]:
    """Wait for the lock of the archive at `path`."""
    try:
        with FileLock(lock, timeout=LOCK_WAIT_SECONDS):
            yield
    except Timeout:
        minutes = LOCK_WAIT_SECONDS // 60
        raise DataError(f"another update has held {path} for {minutes} minutes; stop that one") from None


def check_replaceable(path: Path) -> None:
    """A new file takes the archive's place, which its own permissions would not prevent."""
    target = path.resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()) or str(path) == "-":
        raise DataError(f"cannot write {path}: it must be a file in a folder that exists")
    if not target.exists():
        if path.suffix.lower() not in _FORMAT_OF_SUFFIX:
            raise DataError(f"an archive is Parquet or CSV, so it cannot be {path.name}; name it {path.stem}.parquet")
        return
    status = target.stat()
    # The system lets root write anything, so the mode is checked too.
    if not status.st_mode & _ANY_WRITE_PERMISSION or not os.access(target, os.W_OK):
        raise DataError(f"{path} is read-only; update a copy, or have its owner allow writing with chmod")
    if not _can_give_owner(target.parent, status):
        raise DataError(f"an update would change the owner or group of {path}; run it as the file's owner")


def _can_give_owner(folder: Path, wanted: os.stat_result) -> bool:
    """Whether a new file in the folder can have this owner and group."""
    with tempfile.TemporaryFile(dir=folder) as trial:
        given = os.fstat(trial.fileno())
        if (given.st_uid, given.st_gid) == (wanted.st_uid, wanted.st_gid):
            return True
        try:
            os.fchown(trial.fileno(), wanted.st_uid, wanted.st_gid)
        except PermissionError:
            return False
    return True


def _remove_drafts(target: Path) -> None:
    """Whoever left these was killed, as a living writer would hold the lock."""
    for name in (target.name, hidden_beside(target, "notes").name):
        for draft in target.parent.glob(f".{glob.escape(name)}.????????.tmp"):
            draft.unlink(missing_ok=True)


def open_file(path: Path, options: Options) -> Archive:
    if not path.exists():
        return Archive(path, _FORMAT_OF_SUFFIX[path.suffix.lower()], stored=None)
    if path.suffix.lower() == ".json":
        raise DataError(
            f"an archive is Parquet or CSV, not JSON; convert it with `pmtools etl {path} -o {path.stem}.parquet`"
        )
    source = read([path])
    with reading(str(path), "it is not an archive"):
        rows = stored_rows(source, options)
    return Archive(path, source.format, RowStore.of(rows) if source.height else None)


def stored_rows(source: Source, options: Options) -> pl.DataFrame | pl.LazyFrame:
    """An archive's rows as an update takes them: with a `station`, and without derived columns."""
    require(source.columns, ["time"], "give --update a table that `pmtools etl` wrote")
    # An archive holds measurements only: a stored filled value would stand in the way of the real one.
    rows = without_filled(source.data).drop(name for name in source.columns if options.is_derived(name))
    if "station" in source.columns:
        return rows
    if is_guidance(source.columns):
        return rows.with_columns(unnamed_station(source.columns))
    return rows.with_columns(station=pl.lit(NO_STATION))
