"""What a command's function takes and gives: a table in any form, and batches of rows.

Each command is one function that returns batches, so that the command line can write a table too large for memory.
Python users call the same function through `in_memory`, and so meet the same checks.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import cached_property, wraps
from pathlib import Path
from typing import ParamSpec

import polars as pl

from pmtools.errors import UsageError, listing
from pmtools.progress import log
from pmtools.table.files.folder import is_archive_folder
from pmtools.table.files.read import read
from pmtools.table.files.recent import ArchiveFolder
from pmtools.table.gate.filled import names_aside, refuse_both_sides, with_filled_aside, with_filled_back
from pmtools.table.gate.impossible import gated
from pmtools.table.grid import Table
from pmtools.table.guidance import Guidance
from pmtools.table.schema import conform
from pmtools.table.source import Source

P = ParamSpec("P")


class InputFiles:
    """Files, or stdin if there are none. They are read on first use, so a wrong flag is refused before the wait."""

    def __init__(self, paths: Sequence[Path] | None) -> None:
        self.paths = paths

    @cached_property
    def source(self) -> Source:
        return read(self.paths)

    @property
    def format(self) -> str:
        return "parquet" if folder_of(self) else self.source.format


AnyTable = pl.DataFrame | Table | Source | InputFiles


def as_source(table: AnyTable) -> Source:
    """Every command opens its tables here, so none of them sees an impossible reading or a filled value."""
    source = opened(table)
    if source.ungated is None:
        measured = with_filled_aside(source.data)
        if measured is not source.data:
            source = Source(measured, source.format)
    return gated(source)


def as_history(table: AnyTable) -> Source:
    """The same for a table that a model learns or forecasts from."""
    source = as_source(table)
    refuse_both_sides(source.columns)
    return source


def as_filled(table: AnyTable) -> Source:
    """The same with its filled values, for a command that only shows a table."""
    source = as_source(table)
    names = names_aside(source.data.collect_schema())
    if not names:
        return source
    warn_of_filled(names)
    return source.with_data(with_filled_back(source.data))


def warn_of_filled(names: Sequence[str]) -> None:
    if names:
        log.warning(f"the values of {listing(names)} include those that `pmtools fill` estimated")


def as_guidance(table: AnyTable | None, step: timedelta) -> Guidance | None:
    """`step` is that of the observations."""
    return None if table is None else Guidance.of(as_source(table), step)


def folder_of(table: AnyTable) -> ArchiveFolder | None:
    """If the table is one archive folder, which can be read in part."""
    paths = table.paths if isinstance(table, InputFiles) else None
    if paths and len(paths) == 1 and is_archive_folder(Path(paths[0])):
        return ArchiveFolder(Path(paths[0]))
    return None


def opened(table: AnyTable) -> Source:
    """The table before the gate, for a look at its columns."""
    if isinstance(table, InputFiles):
        return table.source
    if isinstance(table, Source):
        return table
    if isinstance(table, Table):
        return Source.of(table)
    if isinstance(table, pl.DataFrame):
        return Source(conform(table))
    raise UsageError(
        f"a table must be a polars DataFrame, not {type(table).__name__}; "
        "read files with pmtools.etl, or convert with polars.from_pandas"
    )


def in_memory(command: Callable[P, Iterable[pl.DataFrame]]) -> Callable[P, pl.DataFrame]:
    """The same function, giving its batches as one frame."""

    @wraps(command)
    def collected(*args: P.args, **kwargs: P.kwargs) -> pl.DataFrame:
        return pl.concat(command(*args, **kwargs))

    # So that help() shows what a Python user calls and gets.
    collected.__name__ = collected.__qualname__ = command.__name__.partition("_")[0]
    signature = inspect.signature(command).replace(return_annotation=pl.DataFrame)
    vars(collected)["__signature__"] = signature
    return collected
