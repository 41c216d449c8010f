"""The real networks of tools/pretraining/sources.toml, each with the cut from which it is scored."""

import tomllib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from benchmarks.timing import ROOT

MANIFEST = ROOT / "tools/pretraining/sources.toml"
YEAR = timedelta(days=365)


def networks(
    folder: Path, names: Sequence[str] | None, validate: bool = False
) -> Iterator[tuple[str, pl.DataFrame, datetime]]:
    """Each one's name, rows and cut. With `validate`, the test rows are left out, and the cut is an earlier one."""
    for name, entry in tomllib.loads(MANIFEST.read_text(encoding="utf-8")).items():
        if names and name not in names:
            continue
        rows = pl.read_parquet(folder / entry["file"])
        cut = datetime.fromisoformat(str(entry["cut"]))
        if validate:
            rows = rows.filter(pl.col("time") < cut)
            cut -= min(YEAR, (cut - rows["time"].min()) / 3)
        yield name, rows, cut
