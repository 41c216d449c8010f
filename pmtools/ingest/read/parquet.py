"""A Parquet file, a batch of rows at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.read.files import MAX_GROWTH
from pmtools.ingest.read.sizes import SPARE_CELLS, check_column_count
from pmtools.table.files.ahead import read_ahead
from pmtools.table.source import BATCH_ROWS


def parquet_batches(path: Path) -> Iterator[pl.DataFrame]:
    """A file without rows gives one empty batch, which shows its columns."""
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    row_count = scan.select(pl.len()).collect().item()
    width = len(scan.collect_schema())
    check_column_count(width)
    if row_count * width > SPARE_CELLS + MAX_GROWTH * path.stat().st_size:
        raise DataError(
            f"its {row_count:,} rows of {width:,} columns are nearly all empty or alike; keep those that you need"
        )
    batch_rows = BATCH_ROWS // 2
    starts = range(0, max(1, row_count), batch_rows)
    yield from read_ahead(scan.slice(start, batch_rows).collect() for start in starts)
