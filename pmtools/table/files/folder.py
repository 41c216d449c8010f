"""An archive that is a folder of Parquet files, one for each month. docs/formats.md states the format."""

import os
import re
import sys
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

import polars as pl

from pmtools.errors import DataError
from pmtools.table.schema import is_guidance

# The hidden folder that marks an archive, and holds what only updates need.
HIDDEN = ".pmtools"
# In it: the months of an update that has been committed, until they have been moved into place.
PENDING = "pending"
# A month is named like '2024-03', so the names sort by time.
MONTH_FORMAT = "%Y-%m"
_MONTH = r"\d{4}-(0[1-9]|1[0-2])"
_SUFFIX = ".parquet"
# A reader starts again if an update ends while it opens the files, which takes milliseconds.
_ATTEMPTS = 100
# Open files beside an archive's own, such as those of a second archive.
_SPARE_OPEN_FILES = 4096


def is_archive_folder(path: Path) -> bool:
    return (path / HIDDEN).is_dir()


def month_path(folder: Path, month: str) -> Path:
    return folder / (month + _SUFFIX)


def month_column(columns: Collection[str]) -> str:
    """The column whose month says which file a row is in."""
    return "issued" if is_guidance(columns) else "time"


def row_order(columns: Collection[str]) -> list[str]:
    """The columns that `etl` sorts a table by."""
    if not is_guidance(columns):
        keys = ["station", "time"]
    elif "station" in columns:
        keys = ["station", "issued", "time", "hours"]
    else:
        keys = ["lat", "lon", "issued", "time", "hours"]
    return [name for name in keys if name in columns]


def month_files(folder: Path) -> dict[str, Path]:
    """Each month's file, oldest first. A pending one stands in for the one that it is about to replace."""
    # Files move out of the pending folder, so listing that first misses none.
    pending = []
    with suppress(FileNotFoundError):
        pending = [path for path in (folder / HIDDEN / PENDING).iterdir() if re.fullmatch(_MONTH, path.name)]
    files = {path.stem: path for path in folder.glob("*" + _SUFFIX) if re.fullmatch(_MONTH, path.stem)}
    files |= {path.name: path for path in pending}
    return dict(sorted(files.items()))


def snapshot(folder: Path, months: Collection[str] | None = None) -> pl.LazyFrame:
    """The archive, or these months of it, as it is now. The scan holds the files open, so no update changes it."""

    def chosen_files() -> list[Path]:
        return [path for month, path in month_files(folder).items() if not months or month in months]

    for _ in range(_ATTEMPTS):
        with ExitStack() as stack, suppress(FileNotFoundError):
            paths = chosen_files()
            if not paths:
                raise DataError("the archive has no rows yet; add some with --update")
            _allow_open_files(len(paths))
            files = [stack.enter_context(path.open("rb")) for path in paths]
            opened = [os.fstat(file.fileno()).st_ino for file in files]
            if opened == [path.stat().st_ino for path in chosen_files()]:
                return scan_files(files)
    raise DataError("its files keep changing or are missing; check what else writes to the folder")


def scan_files(files: Sequence[Path] | Sequence[IO[bytes]]) -> pl.LazyFrame:
    """Parquet files as one table, whether or not they have the same columns."""
    scans = [pl.scan_parquet(file, glob=False, hive_partitioning=False) for file in files]
    schemas = [scan.collect_schema() for scan in scans]
    if len(scans) > 1 and all(schema == schemas[0] for schema in schemas):
        # For speed: each query plans one scan, and not one for each file.
        return pl.scan_parquet(list(files), glob=False, hive_partitioning=False)  # type: ignore[arg-type]
    return pl.concat(scans, how="diagonal_relaxed")


def _allow_open_files(months: int) -> None:
    """macOS allows a process 256 unless it asks for more, and each month takes three while it is opened."""
    if sys.platform == "win32":
        return
    import resource

    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 3 * months + _SPARE_OPEN_FILES
    if ceiling != resource.RLIM_INFINITY:
        wanted = min(wanted, ceiling)
    if allowed != resource.RLIM_INFINITY and allowed < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
