from typing import Annotated, Any

from typer import Argument, Option

from pmtools.cli.options import (
    Daily,
    Device,
    Effort,
    Features,
    Files,
    Future,
    GuidanceFile,
    Horizon,
    Months,
    Output,
    PerStation,
    Scale,
    Scheduler,
    Search,
    Seed,
    Settings,
    model_names,
)
from pmtools.flags import as_list


def command(
    model: Annotated[str, Argument(metavar="MODEL", help="See `pmtools models`.", autocompletion=model_names)],
    files: Files = None,
    target: Annotated[
        str | None,
        Option(
            metavar="COLUMNS", help="What to forecast, such as pm25,pm10. Default: the table's, else pm25, else pm10."
        ),
    ] = None,
    horizon: Horizon = None,
    scale: Scale = None,
    features: Features = None,
    months: Months = None,
    per_station: PerStation = None,
    all_rows: Annotated[bool, Option("--all", help="Learn from test rows too, for a model that goes live.")] = False,
    unless_worse: Annotated[
        bool,
        Option("--unless-worse", help="Test on the newest weeks, and exit 3 rather than replace a better model at -o."),
    ] = False,
    daily: Daily = False,
    future: Future = None,
    guidance: GuidanceFile = None,
    effort: Effort = None,
    paper: Annotated[bool, Option("--paper", help="The method exactly as published.")] = False,
    history: Annotated[int | None, Option(metavar="N", help="Steps of history that nft-mep or lstm reads.")] = None,
    no_fuzzy: Annotated[bool, Option("--no-fuzzy", help="nft-mep without memberships: the NT ablation.")] = False,
    device: Device = None,
    settings: Settings = None,
    search: Search = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Train a model on a table's train rows.

    The model is one self-contained file, which rebuilds its inputs from plain observations.

    \b
    pmtools train auto --horizon 1..24 --effort quick obs.parquet -o next-day.model
    pmtools train nft-mep --scale th-2018-3 --horizon 1..3 obs.parquet -o classes.model
    pmtools train mlr --target pm25,pm10 --horizon 1..3 obs.parquet -o both.model
    """
    from pmtools.cli.output import on_terminal
    from pmtools.errors import UsageError
    from pmtools.features.request import Request
    from pmtools.forecasting.model_file.container import check_model_name, save
    from pmtools.forecasting.targets.bundle import by_target
    from pmtools.models.settings import parse_assignments
    from pmtools.progress import log
    from pmtools.studies.training.command import train
    from pmtools.studies.training.targets import PartlyRetrained
    from pmtools.table.files.formats import is_stdout
    from pmtools.table.files.write import check_writable
    from pmtools.table.inputs import InputFiles

    # These flags are short for settings, and --set overrides them.
    shorthand: dict[str, Any] = {"effort": effort, "history": history, "device": device}
    if paper:
        shorthand["paper"] = True
    if no_fuzzy:
        shorthand["fuzzy"] = False
    values = {name: value for name, value in shorthand.items() if value is not None}
    values |= parse_assignments(settings or [])
    # Refuse a wrong folder before the wait for the fit.
    check_writable(output)
    check_model_name(output)
    if unless_worse and is_stdout(output):
        raise UsageError("--unless-worse compares with the model that -o names; add -o live.model")
    if on_terminal(output):
        log.warning("nothing will be saved; add -o FILE to keep the model")
    try:
        trained = train(
            model,
            InputFiles(files),
            Request(target, horizon, scale, as_list(features), months, daily, as_list(future)),
            values,
            seed,
            per_station,
            guidance=InputFiles([guidance]) if guidance else None,
            all_rows=all_rows,
            unless_worse=output if unless_worse else None,
            search=search or 0,
            scheduler=scheduler,
        )
    except PartlyRetrained as partly:
        save(partly.model, output)
        raise
    if on_terminal(output):
        from pmtools.report.model_card import show_card

        show_card(trained)
    else:
        save(trained, output)
        for name, member in by_target(trained).items():
            log.info(f"trained {model} on {member.rows:,} values of {name}, up to {max(member.last.values())}")
