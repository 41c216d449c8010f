from typing import Annotated

from typer import Option

from pmtools.cli.options import (
    Files,
    GuidanceFile,
    ModelFile,
    Output,
    PretrainedDaily,
    Seed,
    To,
    issue_time,
    refuse_two_from_stdin,
)


def command(
    model: ModelFile,
    files: Files = None,
    guidance: GuidanceFile = None,
    latest: Annotated[bool, Option("--latest", help="Explain the newest forecast.")] = False,
    issued: Annotated[str | None, Option(metavar="TIME", help="Explain the forecast issued at this time.")] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="With --latest: the time now, as for `predict`.")] = None,
    station: Annotated[str | None, Option(metavar="NAMES", help="Only these stations.")] = None,
    horizon: Annotated[str | None, Option(metavar="STEPS", help="Only these horizons, such as 24 or 1..6.")] = None,
    daily: PretrainedDaily = False,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="One of the model's targets. For `pretrained`: pm25 or pm10.")
    ] = None,
    text: Annotated[bool, Option("--text", help="Write sentences, as on a terminal, and not a table.")] = False,
    seed: Seed = 0,
    output: Output = None,
    to: To = None,
) -> None:
    """Show which inputs a model relies on, or what drove one forecast.

    With --latest or --issued it explains one forecast: the highest, of those that --station and --horizon allow.

    \b
    pmtools explain pm25.model obs.parquet
    pmtools explain pm25.model archive.parquet --latest --horizon 24 --text
    """
    from pmtools.cli.output import emit, emit_text, on_terminal
    from pmtools.errors import UsageError
    from pmtools.features.request import Request
    from pmtools.forecasting.explain.command import explain, model_to_explain
    from pmtools.forecasting.model_file.container import load
    from pmtools.report.explanation import drivers_text, reliance_text, with_names
    from pmtools.table.inputs import InputFiles, as_source
    from pmtools.table.time.steps import parse_instant

    when = issue_time(latest, issued)
    if text and to:
        raise UsageError("choose --text or --to")
    refuse_two_from_stdin(model, files)
    trained = load(model)
    source = as_source(InputFiles(files))
    trained = model_to_explain(trained, source, Request(target, horizon, daily=daily))
    clock = parse_instant(now) if now else None
    known_ahead = InputFiles([guidance]) if guidance else None
    explanation = explain(trained, source, when, station, horizon, seed, clock, guidance=known_ahead)
    explanation = with_names(trained, explanation)
    if text or (on_terminal(output) and not to):
        sentences = drivers_text(trained, explanation) if when else reliance_text(trained, explanation)
        emit_text(sentences, output)
    else:
        emit(explanation, output, to)
