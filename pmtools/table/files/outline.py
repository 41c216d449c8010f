"""The hidden file that keeps a few rows of each month of an archive folder. `ingest/` chooses and writes them."""

import json
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from pmtools.table.files.folder import HIDDEN

# In an outline: the month that each row is from.
MONTH = "_month"
# A new name here discards the caches of earlier versions, as a change to the choice of rows must.
METADATA_KEY = "pmtools outline 1"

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
    except (OSError, KeyError, pl.exceptions.PolarsError):
        return {}
    return versions


def cached_outline(folder: Path, versions: Versions) -> tuple[pl.DataFrame, list[str]]:
    """The rows of those of these months that have not changed since they were outlined, and which those are."""
    cached = cached_versions(folder)
    unchanged = [month for month, version in versions.items() if cached.get(month) == version]
    if not unchanged:
        return pl.DataFrame(), []
    try:
        rows = pl.read_parquet(outline_path(folder).read_bytes())
    except (OSError, pl.exceptions.PolarsError):
        return pl.DataFrame(), []
    if len(unchanged) < len(cached):
        rows = rows.filter(pl.col(MONTH).is_in(unchanged))
    return rows, unchanged
