"""Send a command's result to a file, a pipe or the terminal."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from pmtools.cli.overwriting import rewritten_table, without_loss
from pmtools.errors import CONTROL_CHARACTER, UsageError, printable
from pmtools.table.files.formats import SUFFIXES, check_suffix, choose_format, is_stdout, written_suffix
from pmtools.table.files.write import Batches, each_batch, open_output, write

if TYPE_CHECKING:
    from pmtools.report.documents.headings import Subject

DOCUMENT_FORMATS = ("markdown", "latex")
IMAGE_FORMATS = ("png", "svg", "pdf")


def emit(
    batches: Batches, output: Path | None, to: str | None, default: str = "csv", subject: "Subject | None" = None
) -> None:
    """Write a table in the format of --to, else of the output's suffix, else `default`. A terminal gets columns.

    If the reader closes the pipe, this returns with the remaining batches unread, and the command goes on.
    `subject` gives the headings of Markdown and LaTeX their units.
    """
    if on_terminal(output) and to == "parquet":
        raise UsageError("Parquet is not for a terminal; add -o FILE, or redirect it")
    if on_terminal(output) and to is None:
        from pmtools.report.terminal import show_table

        show_table(batches)
        return
    format = choose_format(to, output, default)
    if on_terminal(output):
        batches = map(_without_control_characters, each_batch(batches))
    if output and output == rewritten_table.get():
        batches = without_loss(batches, output, format)
    if format in DOCUMENT_FORMATS:
        from pmtools.report.documents.command import typeset

        emit_bytes(typeset(pl.concat(each_batch(batches)), format, subject).encode(), output)
        return
    with suppress(BrokenPipeError):
        write(batches, output, format)


def _without_control_characters(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
    return frame.with_columns(text.str.replace_all(CONTROL_CHARACTER, " ")).rename(printable)


def emit_text(text: str, output: Path | None) -> None:
    """Write what is meant to be read, on a terminal or later."""
    check_suffix(output, "text", (".txt", ".md", ".tex"))
    emit_bytes(printable(text).encode(), output)


def emit_bytes(content: bytes, output: Path | None) -> None:
    """Write what is not a table, such as a picture or a page."""
    with suppress(BrokenPipeError), open_output(output) as file:
        file.write(content)


def is_table_format(to: str | None, output: Path | None) -> bool:
    """Whether --to, or else the written file's suffix, asks for a table and not a picture."""
    return to not in IMAGE_FORMATS if to else written_suffix(output) in SUFFIXES


def image_format(to: str | None, output: Path | None) -> str:
    """That of --to, else the suffix of the file that is written or redirected to, else PNG."""
    if to:
        return to
    suffix = written_suffix(output).removeprefix(".")
    if suffix in IMAGE_FORMATS:
        return suffix
    if suffix and not is_stdout(output):
        raise UsageError(f"cannot draw a .{suffix} file; name it .png, .svg or .pdf, or add --to")
    check_suffix(output, "a figure", (".png",))
    return "png"


def is_for_people(output: Path | None, to: str | None) -> bool:
    """Whether a table is to be read by a person, and not by another program."""
    return (on_terminal(output) and to is None) or choose_format(to, output, "csv") in DOCUMENT_FORMATS


def on_terminal(output: Path | None) -> bool:
    return is_stdout(output) and sys.stdout.isatty()
