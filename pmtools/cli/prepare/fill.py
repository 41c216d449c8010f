from typing import Annotated

from typer import Option

from pmtools.cli.options import Files, Output, Seed, To
from pmtools.flags import as_list


def command(
    files: Files = None,
    columns: Annotated[
        str | None, Option(metavar="NAMES", help="Measurements to fill, or `weather`. Default: all.")
    ] = None,
    both_sides: Annotated[
        bool, Option("--both-sides", help="Also read what came after a gap. For analysis, not for forecasting.")
    ] = False,
    interval: Annotated[bool, Option("--interval", help="Add an 80% interval, as pm25_q10 and pm25_q90.")] = False,
    check: Annotated[
        bool, Option("--check", help="Hide real values instead, and give the errors by length of gap.")
    ] = False,
    seed: Seed = 0,
    output: Output = None,
    to: To = None,
) -> None:
    """Fill missing values and absent rows.

    Estimates come from the station's own past, its other variables and its neighbours, and are marked in a column
    such as pm25_filled. No command takes them for measurements. A gap with nothing to go on stays empty.
    It learns from train rows, so split first.

    \b
    pmtools fill obs.parquet --columns pm25 -o filled.parquet
    """
    from pmtools.cli.output import emit
    from pmtools.forecasting.fill.command import fill
    from pmtools.report.documents.headings import Subject
    from pmtools.table.inputs import InputFiles

    observations = InputFiles(files)
    table = fill(observations, as_list(columns), both_sides=both_sides, interval=interval, check=check, seed=seed)
    if check:
        # The errors of several variables have no one unit.
        emit(table, output, to, subject=Subject(" and ".join(table["variable"].unique())))
    else:
        emit(table, output, to, observations.format)
