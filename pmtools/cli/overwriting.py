"""No command's output takes the place of one of its inputs, unless it is the same table with nothing lost."""

import os
import stat
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pmtools.errors import DataError, UsageError, listing
from pmtools.table.files.formats import STDOUT_DESCRIPTOR, is_stdout
from pmtools.table.files.losses import lost_columns
from pmtools.table.files.read import STDIN, read, spill
from pmtools.table.files.write import Batches, each_batch
from pmtools.table.source import BATCH_ROWS

# The commands that can give their table back whole. Whether they do depends on their flags and on the data.
_FILTERS = ("etl", "split", "fuzzify", "lagfeat", "select", "cluster", "aqi")
_OUTPUT_FLAGS = ("output", "save", "forecasts")
# These are text, since they take either a name that we know or a file.
_NAME_OR_FILE_FLAGS = ("words", "standard", "scale", "source")
_STDIN_DESCRIPTOR = 0
_ADVICE = "name another file"

# The input table that the running filter has been told to write over.
rewritten_table: ContextVar[Path | None] = ContextVar("rewritten_table", default=None)


def protect_inputs(command: str, flags: Mapping[str, Any]) -> None:
    """Refuse an output that is one of the inputs. A filter's own table is left for `without_loss` to judge."""
    tables = _tables(flags)
    side_inputs = _side_inputs(flags)
    other_inputs = [*side_inputs, *_folder_members(command, tables + side_inputs)]
    is_filter = command in _FILTERS or flags.get("append")
    for flag in _OUTPUT_FLAGS:
        output = flags.get(flag)
        if output is None and flag != "output":
            continue
        written = _identity(output if output and not is_stdout(output) else STDOUT_DESCRIPTOR)
        if written is None:
            continue
        is_table = any(_input_identity(path) == written for path in tables)
        is_other_input = any(_input_identity(path) == written for path in other_inputs)
        if is_table and not is_other_input and is_filter and not is_stdout(output):
            rewritten_table.set(output)
        elif is_table or is_other_input:
            name = "the file that stdout goes to" if is_stdout(output) else output
            raise UsageError(f"{name} is also an input, which the output would destroy; {_ADVICE}")


def without_loss(batches: Batches, path: Path, format: str) -> Batches:
    """The same batches, once it is certain that they hold all that the table in `path` does."""
    refusal = f"{path} is also an input, which the output would destroy; {_ADVICE}"
    if format not in ("csv", "parquet"):
        raise UsageError(refusal)
    new = spill(each_batch(batches))
    try:
        old = read([path]).data.lazy()
    except DataError:
        # A download that only `etl` can read.
        raise UsageError(refusal) from None
    if lost := lost_columns(old, new):
        raise UsageError(f"{path} is also an input, and would lose values of {listing(lost)}; {_ADVICE}")
    return new.collect_batches(chunk_size=BATCH_ROWS)


def _tables(flags: Mapping[str, Any]) -> list[Path]:
    """The main input: the files named, else stdin."""
    if "words" in flags:
        # `compare` has its tables among its models.
        return [STDIN]
    if "files" not in flags:
        return []
    # The word after `split --random` arrives among the files.
    named = flags["files"] or []
    existing = [path for path in named if path == STDIN or path.exists()]
    return existing or [STDIN]


def _side_inputs(flags: Mapping[str, Any]) -> list[Path]:
    """Every other file that a flag names, so that a new flag is protected without being listed here."""
    paths = []
    for flag, value in flags.items():
        # `etl --update` is meant to read and write one file.
        if flag in (*_OUTPUT_FLAGS, "files", "update"):
            continue
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Path) or (item and flag in _NAME_OR_FILE_FLAGS):
                paths.append(Path(item))
    return paths


def _folder_members(command: str, paths: list[Path]) -> Iterator[Path]:
    """The files that are read from those paths that are folders."""
    pattern = "*" if command == "etl" else "*.parquet"
    for path in paths:
        if path.is_dir():
            yield from path.rglob(pattern)


def _input_identity(path: Path) -> tuple[int, int] | None:
    return _identity(_STDIN_DESCRIPTOR if path == STDIN else path)


def _identity(file: Path | int) -> tuple[int, int] | None:
    """What all names of one regular file have in common. A pipe or a device has nothing to destroy."""
    try:
        status = os.fstat(file) if isinstance(file, int) else file.stat()
    except OSError:
        # Reading or writing it will say what is wrong.
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
