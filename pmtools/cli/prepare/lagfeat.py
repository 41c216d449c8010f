from typing import Annotated

from typer import Option

from pmtools.cli.options import Files, Output, Target, To


def command(
    files: Files = None,
    columns: Annotated[
        str | None, Option(metavar="NAMES", help="Names, globs and `weather`. Default: the target.")
    ] = None,
    lags: Annotated[str | None, Option(metavar="STEPS", help="Earlier values, such as 1..6 or 1,24,7d.")] = None,
    rolling: Annotated[str | None, Option(metavar="STEPS", help="Windows that end now, such as 6,24.")] = None,
    stats: Annotated[str, Option(metavar="NAMES", help="For --rolling: mean, min, max, std, sum.")] = "mean",
    diff: Annotated[str | None, Option(metavar="STEPS", help="Changes over so many steps.")] = None,
    calendar: Annotated[str | None, Option(metavar="NAMES", help="Any of hour, weekday, month, dayofyear.")] = None,
    circular: Annotated[
        bool, Option("--circular", help="Give --calendar and wind direction as sine and cosine.")
    ] = False,
    neighbours: Annotated[
        str | None, Option(metavar="STATIONS", help="Add these stations' values to every row.")
    ] = None,
    site: Annotated[str | None, Option(metavar="STATION", help="Write only this station's rows.")] = None,
    nearest: Annotated[
        int | None, Option(min=1, metavar="K", help="Take the K stations closest to --site as its neighbours.")
    ] = None,
    neighbours_only: Annotated[
        bool, Option("--neighbours-only", help="Drop the rows' own measurements, except the target.")
    ] = False,
    target: Target = None,
    leads: Annotated[str | None, Option(metavar="STEPS", help="Later values: targets, never features.")] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Add lags, windows, calendar and neighbour columns.

    All are taken per station and by time, so a lag into a gap is missing. A window needs 75% of its steps.

    \b
    pmtools lagfeat --columns pm25,ws --lags 1..3 --rolling 24h obs.parquet -o lagged.parquet
    pmtools lagfeat --calendar hour,dayofyear --circular obs.parquet -o dated.parquet
    pmtools lagfeat --site synthetic-01 --nearest 2 --columns pm25,ws --neighbours-only obs.parquet -o site.parquet
    """
    from pmtools.cli.output import emit
    from pmtools.features.lags.command import lagfeat_batches
    from pmtools.table.inputs import InputFiles

    observations = InputFiles(files)
    batches = lagfeat_batches(
        observations,
        columns=columns,
        lags=lags,
        rolling=rolling,
        stats=stats,
        diff=diff,
        calendar=calendar,
        circular=circular,
        neighbours=neighbours,
        site=site,
        nearest=nearest,
        neighbours_only=neighbours_only,
        target=target,
        leads=leads,
    )
    emit(batches, output, to, observations.format)
