from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pmtools.cli.options import (
    Daily,
    Device,
    Effort,
    Features,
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
    Target,
    To,
    model_names,
)
from pmtools.flags import as_list


def command(
    words: Annotated[
        list[str] | None,
        Argument(
            metavar="[MODEL]... [FILE]...",
            help="Names, variants or model files; then tables of observations or forecasts. Default: stdin.",
            autocompletion=model_names,
        ),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="Test every model against this one. Default: the winner.")
    ] = None,
    metrics: Annotated[
        str | None, Option(metavar="NAMES", help="Keep only these scores, beside the interval and the p-value.")
    ] = None,
    target: Target = None,
    horizon: Horizon = None,
    scale: Scale = None,
    features: Features = None,
    months: Months = None,
    daily: Daily = False,
    future: Future = None,
    guidance: GuidanceFile = None,
    per_station: PerStation = None,
    folds: Annotated[
        int | None, Option(min=2, max=1000, metavar="N", help="Test on N stretches in turn, training on all before.")
    ] = None,
    repeats: Annotated[int | None, Option(min=1, max=1000, metavar="N", help="Test on N random splits.")] = None,
    random: Annotated[Literal["weeks", "rows"] | None, Option(help="What --repeats draws. Default: weeks.")] = None,
    test: Annotated[
        str | None, Option(metavar="SHARE", help="Share to test on. Default: 20%; 50% in --folds; 30% in --repeats.")
    ] = None,
    select: Annotated[Literal["rough", "pearson"] | None, Option(help="Select features in every fold.")] = None,
    scenarios: Annotated[
        Literal["pearson"] | None, Option(help="Try each model on the best-correlated 1, 2, 3... features.")
    ] = None,
    keep: Annotated[int | None, Option(min=1, metavar="N", help="Select N features, or stop at scenario N.")] = None,
    outliers: Annotated[bool, Option("--outliers", help="Drop train rows 3 IQR beyond the quartiles.")] = False,
    search: Search = None,
    effort: Effort = None,
    paper: Annotated[bool, Option("--paper", help="Each model as published.")] = False,
    settings: Settings = None,
    device: Device = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the winning model here.")] = None,
    forecasts: Annotated[Path | None, Option(metavar="FILE", help="Write every model's test forecasts here.")] = None,
    no_times: Annotated[bool, Option("--no-times", help="Leave out fit_seconds, which no rerun repeats.")] = False,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    output: Output = None,
    to: To = None,
) -> None:
    """Rank and test models or forecast tables on the same rows.

    Models fitted here are ranked on validation rows. `lead` is how far the winner beats each other model on test
    rows, with a 95% interval and a Diebold-Mariano p-value; `p_holm` allows for the number of models. With --against,
    `gain` is how far each beats that one. An interrupted comparison resumes when it is run again.

    \b
    pmtools compare rf xgb svr --horizon 0 --features weather --test 20% daily.csv
    pmtools compare xgb anfis:clusters=2 --folds 3 --save best.model daily.csv
    pmtools compare forecast.csv --against persistence --metrics rmse,mae,skill
    """
    from pmtools.cli.output import emit
    from pmtools.features.request import Request
    from pmtools.forecasting.model_file import container
    from pmtools.models.settings import parse_assignments
    from pmtools.progress import log
    from pmtools.report.documents.headings import Subject
    from pmtools.studies.candidates import is_model
    from pmtools.studies.comparison.command import check_destinations, run_comparison
    from pmtools.studies.comparison.results import Results
    from pmtools.studies.plan import Plan
    from pmtools.studies.ranking.entrants import named_files
    from pmtools.table.inputs import InputFiles

    words = words or []
    models = [word for word in words if is_model(word)]
    files = [Path(word) for word in words if word not in models]
    request = Request(target, horizon, scale, as_list(features), months, daily, as_list(future))
    plan = Plan(
        folds=folds or 0,
        repeats=repeats or 0,
        test=test or None,
        random=random,
        select=select,
        scenarios=scenarios,
        keep=keep,
        outliers=outliers,
        search=search or 0,
        per_station=per_station,
        seed=seed,
    )
    check_destinations(output or Path("-"), save, forecasts)
    with run_comparison(
        models,
        named_files(files),
        request,
        plan,
        against=against,
        metrics=metrics,
        guidance=InputFiles([guidance]) if guidance else None,
        settings=parse_assignments(settings or []),
        effort=effort,
        paper=paper,
        device=device,
        no_times=no_times,
        scheduler=scheduler,
        keep_winner=save is not None,
    ) as results:
        if forecasts:
            emit(results.forecasts(), forecasts, None)
        if save and isinstance(results, Results):
            container.save(results.winning_model(), save)
        emit(results.leaderboard, output, to, subject=Subject(results.target, score=results.measure.score_name))
        log.info(results.verdict())
