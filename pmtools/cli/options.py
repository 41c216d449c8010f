"""Flags that several commands share, declared once so that they mean the same everywhere."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pmtools.errors import UsageError
from pmtools.flags import MAX_SEARCH_DRAWS

Files = Annotated[
    list[Path] | None,
    Argument(metavar="[FILE]...", help="CSV or Parquet tables, or a folder of Parquet. Default: stdin."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file from `train`, - for stdin, or `pretrained`.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write here, whole or not at all. Default: stdout."),
]
To = Annotated[
    Literal["csv", "parquet", "json", "markdown", "latex"] | None,
    Option("--to", help="Output format. Default: by the output's suffix, else as the input."),
]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Seed of every random choice.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Explain on stderr what is done.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="Threads to use. Default: PMTOOLS_THREADS, else all cores.")
]


def scale_names() -> list[str]:
    """For the Tab key. The file is read here, since importing the library would double the wait."""
    import tomllib

    path = Path(__file__).parents[1] / "standards" / "standards.toml"
    return list(tomllib.loads(path.read_text(encoding="utf-8")))


def model_names() -> list[str]:
    """For the Tab key."""
    from pmtools.models.registry import MODELS

    return list(MODELS)


Target = Annotated[
    str | None,
    Option(metavar="COLUMN", help="What to forecast. Default: the table's target, else pm25, else pm10."),
]
Horizon = Annotated[
    str | None,
    Option(metavar="STEPS", help="Steps ahead: 1, 1..24, 1,3,6, or 0 to estimate. Default: the table's, else 1."),
]
Scale = Annotated[
    str | None,
    Option(
        "--scale",
        "--standard",
        metavar="NAME",
        help="Classes: a standard such as th-2018, or limits such as 37,50.",
        autocompletion=scale_names,
    ),
]
Features = Annotated[
    str | None,
    Option(metavar="NAMES", help="Inputs: names, globs and `weather`. Default: measurements and derived columns."),
]
Months = Annotated[str | None, Option(metavar="MONTHS", help="Use only this season, such as 2..5.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A model setting; `pmtools models NAME` lists them."),
]
PerStation = Annotated[
    bool | None, Option("--per-station/--pooled", help="One fit for each station, or one for all. Default: by model.")
]
Daily = Annotated[bool, Option("--daily", help="Forecast calendar days, gases by their peak; horizon 0 is today.")]
PretrainedDaily = Annotated[bool, Option("--daily", help="For `pretrained`: calendar-day means; horizon 0 is today.")]
ModelTargets = Annotated[
    str | None,
    Option(metavar="COLUMNS", help="Only these of the model's targets. For `pretrained`: pm25, pm10 or both."),
]
TableTarget = Annotated[str | None, Option(metavar="NAME", help="Only this target's rows, if the table has several.")]
Exceed = Annotated[
    str | None,
    Option(metavar="LIMITS", help="Score warnings of values above these: 37.5,75 or pm25=37.5,pm10=120."),
]
Probability = Annotated[
    str | None,
    Option(metavar="CHANCES", help="With --exceed: warn from this chance of passing, such as 0.3 or 0.3,0.5."),
]
Future = Annotated[
    str | None, Option(metavar="NAMES", help="Inputs that will be known ahead, learnt from their observed values.")
]
GuidanceFile = Annotated[
    Path | None, Option("--guidance", metavar="FILE", help="Forecasts of the weather or the air, as they were issued.")
]
Outline = Annotated[Path | None, Option(metavar="FILE", help="Borders for the map, as GeoJSON.")]
Device = Annotated[str | None, Option(metavar="NAME", help="Where a torch model trains, such as cuda.")]
Effort = Annotated[Literal["quick", "normal", "best"] | None, Option(help="How long `auto` may work.")]
Search = Annotated[
    int | None,
    Option(min=1, max=MAX_SEARCH_DRAWS, metavar="N", help="Try N draws from the model's grid on validation rows."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run independent fits on this Dask cluster.")]


def issue_time(latest: bool, issued: str | None) -> datetime | None:
    """The time that --latest or --issued gives."""
    from pmtools.forecasting.wanted import LATEST
    from pmtools.table.time.steps import parse_time

    if latest and issued:
        raise UsageError("choose one of --latest and --issued")
    if latest:
        return LATEST
    return parse_time(issued) if issued else None


def refuse_two_from_stdin(model: Path, files: list[Path] | None) -> None:
    from pmtools.table.files.read import STDIN

    table_from_stdin = not files or STDIN in files
    if model == STDIN and table_from_stdin:
        raise UsageError("the model and the table cannot both come from stdin; name the table's file")
