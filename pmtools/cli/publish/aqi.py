from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from pmtools.cli.options import Files, Output, To, scale_names


def command(
    files: Files = None,
    standard: Annotated[
        str | None,
        Option(
            "--standard",
            "--scale",
            metavar="NAME",
            help="Such as th-2023 or us-2024, or your own FILE.toml. Default: the forecasts' scale.",
            autocompletion=scale_names,
        ),
    ] = None,
    averaging: Annotated[
        Literal["running", "day", "nowcast", "hour"] | None,
        Option(help="The mean that hourly rows are rated on. Default: the standard's own."),
    ] = None,
    observations: Annotated[
        Path | None, Option(metavar="FILE", help="For hourly forecasts: the hours measured before them.")
    ] = None,
    target: Annotated[
        str | None,
        Option(metavar="NAME", help="Only these of several targets, or what was forecast if no column says."),
    ] = None,
    latest: Annotated[
        bool, Option("--latest", help="Keep only each station's newest observation with a class.")
    ] = False,
    max_age: Annotated[
        str | None,
        Option(metavar="AGE", help="With --latest: give no class where the data is older. Default: as for `predict`."),
    ] = None,
    now: Annotated[str | None, Option(metavar="TIME", help="With --latest: the time now, as for `predict`.")] = None,
    show_list: Annotated[bool, Option("--list", help="List the standards or, with --standard, its classes.")] = False,
    output: Output = None,
    to: To = None,
) -> None:
    """Add the official air-quality index to observations or forecasts.

    Adds the index, class, label, colour and dominant pollutant. Particles and gases count, each by the
    standard's own averaging, coverage and rounding. A row gets none if it has too few hours behind it, or
    if its reading is suspect.

    \b
    pmtools aqi obs.parquet --standard us-2024 -o rated.parquet
    pmtools predict pm25.model archive.parquet --latest | pmtools aqi --standard th-2023 --observations archive.parquet
    pmtools aqi --list
    """
    from pmtools.cli.output import emit, is_for_people
    from pmtools.report.indices import with_index_as_text
    from pmtools.scoring.index.aqi import aqi_in_batches
    from pmtools.table.inputs import InputFiles
    from pmtools.table.time.steps import parse_duration, parse_instant

    table = InputFiles(files)
    batches = aqi_in_batches(
        table,
        standard,
        averaging=averaging,
        observations=InputFiles([observations]) if observations else None,
        target=target,
        latest=latest,
        now=parse_instant(now) if now else None,
        max_age=parse_duration(max_age) if max_age else None,
        list=show_list,
    )
    if is_for_people(output, to):
        batches = map(with_index_as_text, batches)
    emit(batches, output, to, "csv" if show_list or latest else table.format)
