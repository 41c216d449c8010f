from pathlib import Path
from typing import Annotated

from typer import Option

from pmtools.cli.options import (
    Files,
    GuidanceFile,
    ModelFile,
    ModelTargets,
    Output,
    PretrainedDaily,
    Scale,
    To,
    issue_time,
    refuse_two_from_stdin,
)
from pmtools.errors import UsageError
from pmtools.flags import as_floats, as_list, parse_limits


def command(
    model: ModelFile,
    files: Files = None,
    guidance: GuidanceFile = None,
    at: Annotated[
        Path | None,
        Option(metavar="PLACES", help="Forecast at this file's lat and lon instead, or at the `withheld` stations."),
    ] = None,
    latest: Annotated[bool, Option("--latest", help="Issue once per station, from its newest data.")] = False,
    issued: Annotated[str | None, Option(metavar="TIME", help="Issue once, from the data up to this time.")] = None,
    all_rows: Annotated[bool, Option("--all", help="Issue from train rows too.")] = False,
    append: Annotated[bool, Option("--append", help="Return the input with the output as `<target>:fit`.")] = False,
    horizon: Annotated[
        str | None, Option(metavar="STEPS", help="For `pretrained`: up to 72. Default: 1..24 hours, or three days.")
    ] = None,
    daily: PretrainedDaily = False,
    target: ModelTargets = None,
    scale: Scale = None,
    quantiles: Annotated[str | None, Option(metavar="PERCENTS", help="Beside q10 and q90, such as 5,50,95.")] = None,
    exceed: Annotated[str | None, Option(metavar="LIMITS", help="Add the probability of passing each limit.")] = None,
    name: Annotated[str | None, Option(metavar="TEXT", help="For the `model` column. Default: its kind.")] = None,
    max_age: Annotated[
        str | None, Option(metavar="AGE", help="With --latest: older data is late. Default: 6h, or two steps.")
    ] = None,
    now: Annotated[
        str | None, Option(metavar="TIME", help="With --latest: the time now, with a zone or in standard time.")
    ] = None,
    skip: Annotated[str | None, Option(metavar="STATIONS", help="With --latest: leave out closed stations.")] = None,
    alert: Annotated[str | None, Option(metavar="LIMIT", help="Exit 3 if a forecast is above this.")] = None,
    probability: Annotated[
        float | None, Option(metavar="P", help="Alert on at least this chance of passing the limit, such as 0.6.")
    ] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Forecast with a trained model, or with `pretrained`.

    Issues from every test row if the table is split, else from every row. With --alert, exit 3 means an
    alert, exit 1 that some station could not be judged, and exit 0 that all were judged and are clear.

    --at forecasts at places without a monitor, from the stations around them. It takes a list with the columns
    name, lat and lon, or the word `withheld` to score the stations that `split --stations` has held out.

    Where there are several targets, each limit of --alert and --exceed names its own: pm25=37.5,pm10=120.

    \b
    pmtools predict pretrained obs.parquet --latest
    pmtools predict pm25.model obs.parquet | pmtools evaluate
    pmtools predict pm25.model archive.parquet --latest --scale us-2024 -o latest.csv
    pmtools predict pm25.model archive.parquet --latest --now 2022-01-12T09:20 --alert 900 -o alerts.json
    """
    from pmtools.cli.output import emit
    from pmtools.forecasting.model_file.container import load
    from pmtools.forecasting.targets.limits import parse_alert
    from pmtools.forecasting.targets.prediction import forecast_targets
    from pmtools.forecasting.wanted import Wanted
    from pmtools.table.inputs import InputFiles
    from pmtools.table.time.steps import parse_duration, parse_instant

    thresholds, thresholds_by_target = parse_limits("--exceed", exceed)
    alert_limit, alert_by_target = parse_alert(alert)
    if str(at) == "-":
        raise UsageError("--at takes a file, not stdin")
    wanted = Wanted(
        issued=issue_time(latest, issued),
        every_row=all_rows,
        scale=scale,
        quantiles=as_floats(quantiles),
        thresholds=thresholds,
        thresholds_by_target=thresholds_by_target,
        name=name,
        append=append,
        now=parse_instant(now) if now else None,
        max_age=parse_duration(max_age) if max_age else None,
        skip=as_list(skip),
        alert=alert_limit,
        alert_by_target=alert_by_target,
        probability=probability,
        target=target,
        horizon=horizon,
        daily=daily,
        at=None if at is None else str(at),
    )
    refuse_two_from_stdin(model, files)
    observations = InputFiles(files)
    forecasts = forecast_targets(load(model), observations, wanted, InputFiles([guidance]) if guidance else None)
    emit(forecasts.batches, output, to, "csv" if latest or issued else observations.format)
    forecasts.raise_unless_clear()
