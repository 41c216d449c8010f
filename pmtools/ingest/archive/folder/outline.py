"""A few rows of each month, which answer an update's questions about the whole archive as all of its rows would.

They hold every distinct time, and each station's first and last row of every kind. The kinds are what those questions
tell apart: the clock, the period's length, corrected and uncorrected PM2.5, and whether there are readings and facts.
A hidden file keeps the outline between updates. It is only a cache, and a month that has changed is outlined again.
"""

import json
from contextlib import suppress
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.archive.folder.months import Months
from pmtools.ingest.zones import UTC_OFFSET
from pmtools.table.files.folder import MONTH_FORMAT, month_column
from pmtools.table.files.outline import (
    METADATA_KEY,
    MONTH,
    Versions,
    cached_outline,
    cached_versions,
    outline_path,
    versions_of,
)
from pmtools.table.files.write import copy_access, open_output
from pmtools.table.schema import FACTS, MEASUREMENTS, PM25_RAW, is_guidance

_ROW = "_row"


def outline_of(months: Months) -> pl.DataFrame:
    """For a folder that has at least one month."""
    parts = [rows for rows in (_settled_outline(months), _outline_of_month(months, max(months.files))) if rows.width]
    return pl.concat(parts, how="diagonal_relaxed")


def renew_cache(months: Months) -> None:
    """Outline the months that an update has written, so that the next one need not read them."""
    if cached_versions(months.folder) != _versions(months):
        _settled_outline(months)


def _settled_outline(months: Months) -> pl.DataFrame:
    """All months but the newest, which changes with nearly every update and so is not worth keeping."""
    versions = _versions(months)
    if not versions:
        return pl.DataFrame()
    cached, unchanged = cached_outline(months.folder, versions)
    if unchanged and cached_versions(months.folder) == versions:
        return cached
    parts = [cached] if unchanged else []
    parts += [_outline_of_month(months, month) for month in versions if month not in unchanged]
    outline = pl.concat(parts, how="diagonal_relaxed").sort(MONTH, maintain_order=True)
    # On a full disk the next update is only slower.
    with suppress(DataError, OSError):
        with open_output(outline_path(months.folder)) as file:
            outline.write_parquet(file, compression="lz4", metadata={METADATA_KEY: json.dumps(versions)})
        copy_access(months.files[max(months.files)], outline_path(months.folder))
    return outline


def _versions(months: Months) -> Versions:
    return versions_of(dict(list(months.files.items())[:-1]))


def _outline_of_month(months: Months, month: str) -> pl.DataFrame:
    rows = months.rows([month]).collect()
    _refuse_misplaced(rows, month, months.files[month])
    numbered = rows.with_row_index(_ROW)
    row = pl.col(_ROW)
    ends = numbered.group_by(_kinds(rows.columns)).agg(_first=row.min(), _last=row.max())
    picked = pl.concat([ends["_first"], ends["_last"], rows["time"].arg_unique()]).unique().sort()
    return rows[picked].with_columns(pl.lit(month).alias(MONTH))


def _kinds(columns: list[str]) -> list[pl.Expr]:
    by_value = ["station", UTC_OFFSET, "hours"] if is_guidance(columns) else ["station", UTC_OFFSET]
    kinds = [pl.col(name) for name in by_value if name in columns]
    kinds += [pl.col(name).is_null().alias(f"_no_{name}") for name in ("pm25", PM25_RAW, *FACTS) if name in columns]
    measured = [name for name in MEASUREMENTS if name in columns]
    if measured:
        kinds.append(pl.all_horizontal(pl.col(measured).is_null()).alias("_no_readings"))
    return kinds


def _refuse_misplaced(rows: pl.DataFrame, month: str, path: Path) -> None:
    """Another program may have written the file. An update would overlook such a row, or lose it."""
    times = rows[month_column(rows.columns)]
    extremes = pl.Series([times.min(), times.max()], dtype=times.dtype).drop_nulls()
    if times.has_nulls() or (extremes.dt.to_string(MONTH_FORMAT) != month).any():
        raise DataError(f"{path} has rows that are not of its month; move it out, and add it again with --update")
