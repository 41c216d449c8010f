from typing import Annotated

from typer import Option

from pmtools.cli.options import Files, Output, To
from pmtools.flags import as_list


def command(
    files: Files = None,
    columns: Annotated[
        str | None, Option(metavar="NAMES", help="Variables to describe. Default: every column of numbers.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="PERIODS", help="Also apart by year, season, month, weekday or hour.")
    ] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Give coverage, gaps and statistics by station and variable.

    Coverage is the share of steps between a station's first and last row that have a value; an absent row
    counts as missing. Gaps are measured in steps.

    \b
    pmtools describe obs.parquet
    pmtools describe --columns pm25,pm10 daily.csv -o coverage.csv
    pmtools describe --by month obs.parquet
    """
    from pmtools.cli.output import emit
    from pmtools.table.inputs import InputFiles
    from pmtools.table.summary import describe

    emit(describe(InputFiles(files), as_list(columns), as_list(by)), output, to)
