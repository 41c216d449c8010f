from pathlib import Path

import polars as pl
import pytest

from pmtools.features.names import is_derived
from pmtools.ingest.options import Options
from pmtools.ingest.pipeline import ingest
from pmtools.table.time.steps import parse_duration


@pytest.fixture(scope="session")
def etl():
    """Read text, bytes, paths or a {name: text} dict of files. Keywords are options or description keys."""

    def run(*inputs, every=None, **keys):
        paths = []
        for number, item in enumerate(inputs):
            files = {} if isinstance(item, Path) else item if isinstance(item, dict) else {f"{number}.csv": item}
            for name, content in files.items():
                Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
            paths += map(Path, files or [item])
        own = {key: keys.pop(key) for key in list(keys) if key in Options.__dataclass_fields__}
        options = Options(overrides=keys, every=every and parse_duration(every), is_derived=is_derived, **own)
        return pl.concat(ingest(paths, options))

    return run


@pytest.fixture(scope="session")
def rows():
    """A table's rows, with times as 'YYYY-MM-DD HH:MM' and numbers to two decimals."""

    def show(frame, *names):
        frame = frame.select(names or frame.columns)
        return frame.with_columns(pl.col(pl.Datetime).dt.strftime("%F %R"), pl.col(pl.Float64).round(2)).rows()

    return show
