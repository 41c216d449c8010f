from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from pmtools.cli.options import Exceed, Files, Output, Probability, To
from pmtools.flags import as_list


def command(
    files: Files = None,
    observations: Annotated[
        Path | None, Option(metavar="FILE", help="Score published forecasts against this archive.")
    ] = None,
    target: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Only this one of several targets. Or, with --observations, what was forecast: pm25:class_th-2023.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="NAMES", help="Score apart by station, year, month, weekday, hour or any column.")
    ] = None,
    pool: Annotated[bool, Option("--pool", help="Merge the horizons.")] = False,
    split: Annotated[
        Literal["test", "train", "all"] | None, Option(help="Rows to score; `all` scores both, apart. Default: test.")
    ] = None,
    exceed: Exceed = None,
    probability: Probability = None,
    per_class: Annotated[bool, Option("--per-class", help="Add each class's F-score.")] = False,
    confusion: Annotated[bool, Option("--confusion", help="Write the confusion matrix instead.")] = False,
    metrics: Annotated[str | None, Option(metavar="NAMES", help="Keep only these metrics and their baselines.")] = None,
    conditions: Annotated[
        list[str] | None, Option("--require", metavar="CONDITION", help="Exit 3 unless every row has, say, 'skill>0'.")
    ] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Score forecasts against observations, beside their baseline.

    Skill is 1 - RMSE / the baseline's RMSE on the same rows: above 0 beats the baseline.
    Warnings follow the rule of `predict --alert`, and are also scored on the first days of episodes.

    \b
    pmtools evaluate forecast.csv --metrics rmse,skill,coverage
    pmtools evaluate forecast.csv --pool --by station --exceed 50
    pmtools evaluate forecast.csv --observations obs.parquet --pool --by month --require 'n>0'
    """
    from pmtools.cli.output import emit, is_for_people
    from pmtools.report.documents.headings import Subject
    from pmtools.scoring.evaluation import evaluate
    from pmtools.scoring.requirements import UnmetRequirements
    from pmtools.table.inputs import InputFiles

    forecasts = InputFiles(files)
    unmet = None
    try:
        scores = evaluate(
            forecasts,
            by=as_list(by),
            pool=pool,
            exceed=exceed,
            probability=probability,
            observations=InputFiles([observations]) if observations else None,
            target=target,
            split=split,
            per_class=per_class,
            confusion=confusion,
            metrics=as_list(metrics) if metrics else None,
            require=conditions or [],
        )
    except UnmetRequirements as error:
        unmet = error
        scores = unmet.scores
    subject = None
    if is_for_people(output, to):
        subject = Subject.of_forecasts(forecasts.source, target)
    emit(scores, output, to, subject=subject)
    if unmet:
        raise unmet
