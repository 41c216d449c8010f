from typing import Annotated

from typer import Option

from pmtools.cli.options import Files, Horizon, Months, Output, Scale, Target, To


def command(
    files: Files = None,
    mep: Annotated[
        bool, Option("--mep", help="Learn corners by minimum entropy. The default unless --corners is given.")
    ] = False,
    columns: Annotated[
        str | None,
        Option(metavar="NAMES", help="Fuzzify these. Default: PM, and whatever separates the classes."),
    ] = None,
    corners: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=A,B,..", help="Corners by hand, a pair for each ramp. May be repeated."),
    ] = None,
    target: Target = None,
    horizon: Horizon = None,
    scale: Scale = None,
    months: Months = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Add trapezoidal memberships, cut where classes separate best.

    Cuts are learnt from train rows, against the class at the nearest horizon. That class is added too,
    so that `train` needs no repeated flags.

    \b
    pmtools fuzzify --mep obs.parquet | pmtools train ann-ovr -o classes.model
    pmtools fuzzify --corners co=750,1050,1150,1450 obs.parquet -o fuzzy.csv
    """
    from pmtools.cli.output import emit
    from pmtools.features.fuzzy.command import fuzzify_batches
    from pmtools.table.inputs import InputFiles

    corners_by_column = {}
    for item in corners or []:
        column, _, values = item.partition("=")
        corners_by_column[column] = values
    observations = InputFiles(files)
    batches = fuzzify_batches(
        observations,
        mep=mep,
        columns=columns,
        corners=corners_by_column,
        target=target,
        horizon=horizon,
        scale=scale,
        months=months,
    )
    emit(batches, output, to, observations.format)
