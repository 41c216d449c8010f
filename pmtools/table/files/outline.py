"""The hidden file that keeps a few rows of each month of an archive folder. `ingest/` chooses and writes them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import polars as pl

from pmtools.table.files.folder import HIDDEN

# In an outline: the month that each row is from.
MONTH = "_month"
# A new name here discards the caches of earlier versions, as a change to the choice of rows must.
METADATA_KEY = "pmtools outline 1"
# Without its outline, an archive is only slower to read.
UNREADABLE = (OSError, pl.exceptions.PolarsError)

# For each month, its file's size and time of change.
Versions = dict[str, list[int]]


def outline_path(folder: Path) -> Path:
    return folder / HIDDEN / "outline"


def versions_of(files: Mapping[str, Path]) -> Versions:
    statuses = {month: path.stat() for month, path in files.items()}
    return {month: [status.st_size, status.st_mtime_ns] for month, status in statuses.items()}


def cached_versions(folder: Path) -> Versions:
    try:
        with outline_path(folder).open("rb") as file:
            versions: Versions = json.loads(pl.read_parquet_metadata(file)[METADATA_KEY])
    except (*UNREADABLE, KeyError):
        return {}
    return versions


def unchanged_months(folder: Path, versions: Versions) -> list[str]:
    """Those of these months that have not changed since they were outlined."""
    cached = cached_versions(folder)
    return [month for month, version in versions.items() if cached.get(month) == version]


def scan_outline(folder: Path, months: list[str]) -> pl.LazyFrame:
    """The rows of these months. The file is taken whole, since an update may replace it at any time."""
    return pl.scan_parquet(outline_path(folder).read_bytes()).filter(pl.col(MONTH).is_in(months))


def cached_outline(folder: Path, versions: Versions) -> tuple[pl.DataFrame, list[str]]:
    """The rows of the `unchanged_months`, and which those are."""
    if unchanged := unchanged_months(folder, versions):
        with suppress(*UNREADABLE):
            return scan_outline(folder, unchanged).collect(), unchanged
    return pl.DataFrame(), []
