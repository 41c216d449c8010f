"""`--to markdown` and `--to latex`, for any command's table."""

import polars as pl

from pmtools.flags import check_choice
from pmtools.report.documents.columns import as_columns, with_notes_apart
from pmtools.report.documents.headings import Subject
from pmtools.report.documents.latex import latex
from pmtools.report.documents.markdown import markdown


def typeset(table: pl.DataFrame, format: str, subject: Subject | None = None) -> str:
    """The table as "markdown" or "latex", with readable headings and rounded numbers."""
    check_choice("format", format, ["markdown", "latex"])
    table, notes = with_notes_apart(table)
    columns = as_columns(table, subject or Subject())
    return markdown(columns, notes) if format == "markdown" else latex(columns, notes)
