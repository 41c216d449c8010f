from pathlib import Path
from typing import Annotated

from typer import Option

from pmtools.cli.options import Exceed, Files, Output, Probability, Scale, TableTarget


def command(
    files: Files = None,
    observations: Annotated[
        Path | None, Option(metavar="FILE", help="Score against these, draw them, and check their health.")
    ] = None,
    target: TableTarget = None,
    scale: Scale = None,
    exceed: Exceed = None,
    probability: Probability = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The page's heading.")] = None,
    output: Output = None,
) -> None:
    """Write the office's own page: forecasts, scores and data health.

    Takes forecast tables. Each station's newest forecast is shown, and all that have an observation are
    scored beside the baseline, with hits, misses and false alarms by lead day.

    \b
    pmtools report forecast.csv --observations obs.parquet --scale us-2024 -o report.html
    """
    from pmtools.cli.output import emit_bytes, on_terminal
    from pmtools.errors import UsageError
    from pmtools.report.office.page import report
    from pmtools.table.files.formats import check_suffix
    from pmtools.table.files.write import check_writable
    from pmtools.table.inputs import InputFiles

    if on_terminal(output):
        raise UsageError("a web page is not for a terminal; add -o report.html")
    check_writable(output)
    check_suffix(output, "a web page", (".html", ".htm"))
    archive = InputFiles([observations]) if observations else None
    page = report(InputFiles(files), archive, scale, title, target, exceed, probability)
    emit_bytes(page.encode(), output)
