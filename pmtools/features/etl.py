"""`pmtools etl`. The work is in ingest/; this lies a layer above it because it must tell derived columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import polars as pl

from pmtools.errors import UsageError
from pmtools.features.names import is_derived
from pmtools.flags import AnyPath
from pmtools.ingest.assemble.clean_table import CleanTable
from pmtools.ingest.options import STUCK_READINGS, Options
from pmtools.ingest.pipeline import ingest
from pmtools.ingest.spelling import fold
from pmtools.table.files.folder import row_order
from pmtools.table.files.read import read
from pmtools.table.grid import with_station
from pmtools.table.inputs import in_memory
from pmtools.table.time.steps import parse_duration


def etl_batches(
    *paths: AnyPath,
    every: str | None = None,
    update: AnyPath | None = None,
    complete: bool = False,
    withdraw: bool = False,
    upgrade: bool = False,
    weather: AnyPath | Sequence[AnyPath] = (),
    stations: AnyPath | None = None,
    source: str | None = None,
    layout: str | None = None,
    variable: str | None = None,
    rename: Mapping[str, str] | None = None,
    unit: Mapping[str, str] | None = None,
    missing: str | Sequence[str] = (),
    station: str | None = None,
    station_from_name: bool = False,
    name_pattern: str | None = None,
    zone: str | None = None,
    clock: str | None = None,
    stamp: str | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    repeats: str | None = None,
    strict: bool = False,
    stuck: int = STUCK_READINGS,
    invert: str | None = None,
) -> CleanTable:
    """Read files, folders and archives as one clean observation table. The keywords are `pmtools etl`'s flags.

    With `update`, the files are merged into that archive at once, and the table is the whole archive. A name that
    ends in a slash, such as "archive/", starts a folder of months.
    """
    if not paths:
        raise UsageError("no file to read; give etl at least one path")
    if station_from_name and not name_pattern:
        name_pattern = ".+"
    if isinstance(weather, str | PathLike):
        weather = [weather]
    if isinstance(missing, str):
        missing = [missing]
    overrides = {
        "layout": layout,
        "variable": variable,
        "rename": dict(rename or {}),
        "forced_units": {fold(name): text for name, text in (unit or {}).items()},
        "missing": list(missing),
        "station": station,
        "station_from_name": name_pattern,
        "zone": zone,
        "clock": clock,
        "stamp": stamp,
        "date_order": date_order,
        "decimal": decimal,
        "repeats": repeats,
    }
    options = Options(
        source=source,
        overrides={key: value for key, value in overrides.items() if value},
        encoding=encoding,
        every=parse_duration(every) if every else None,
        strict=strict,
        invert=invert,
        stuck=stuck,
        weather=[Path(path) for path in weather],
        stations=Path(stations) if stations else None,
        feed=update is not None,
        complete=complete,
        withdraw=withdraw,
        upgrade=upgrade,
        is_derived=is_derived,
    )
    files = [Path(path) for path in paths]
    if update is None:
        return ingest(files, options)

    # Imported here because its file locking is slow to load.
    from pmtools.ingest.archive.update import update_archive

    table = update_archive(update, files, options)
    return replace(table, batches=_read_when_asked(Path(update)))


etl = in_memory(etl_batches)


def _read_when_asked(archive: Path) -> Iterator[pl.DataFrame]:
    """The command never asks, and so does not pay for reading the archive again."""
    rows = read([archive]).frame()
    if archive.is_dir():
        rows = rows.sort(row_order(rows.columns))
    yield with_station(rows)
