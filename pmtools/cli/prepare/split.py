from datetime import datetime
from typing import Annotated, Literal

from typer import Option

from pmtools.cli.options import Files, Output, Seed, To
from pmtools.flags import as_list


def command(
    files: Files = None,
    test_from: Annotated[str | None, Option(metavar="DATE", help="Hold out everything from this time on.")] = None,
    test: Annotated[str | None, Option(metavar="SHARE", help="Hold out this share of times. Default: 20%.")] = None,
    random: Annotated[
        bool, Option("--random", help="Draw whole weeks at random; `--random rows` draws single times.")
    ] = False,
    stations: Annotated[
        str | None, Option(metavar="NAMES", help="Hold out these stations at all times, or a share such as 25%.")
    ] = None,
    seed: Seed = 0,
    output: Output = None,
    to: To = None,
) -> None:
    """Mark each row as train or test.

    Nothing downstream learns from test rows. Neighbouring hours are near copies, so a random split
    gives optimistic scores: use it only to follow a paper. --stations alone holds out no times;
    to score forecasts, add --test or --test-from.

    \b
    pmtools split --test 20% obs.parquet -o split.parquet
    pmtools split --stations 25% --test 20% obs.parquet -o places.parquet
    """
    from pmtools.cli.output import emit
    from pmtools.errors import UsageError
    from pmtools.table.inputs import InputFiles
    from pmtools.table.split import DATE_EXCLUDES_SHARE, parse_share, split_in_batches
    from pmtools.table.time.steps import parse_time

    held_out: datetime | float | None = None
    if test_from and test:
        raise UsageError(DATE_EXCLUDES_SHARE)
    if test_from:
        held_out = parse_time(test_from)
    elif test:
        held_out = parse_share(test)
    test_stations = parse_share(stations) if stations and stations.endswith("%") else as_list(stations)

    paths = files or []
    unit: Literal["weeks", "rows"] | None = None
    if random:
        # typer has no flags with an optional value, so the word after --random arrives among the files.
        words = [path for path in paths if str(path) in ("weeks", "rows")]
        paths = [path for path in paths if path not in words]
        unit = "rows" if words and str(words[0]) == "rows" else "weeks"

    observations = InputFiles(paths)
    batches = split_in_batches(observations, held_out, unit, seed, test_stations)
    emit(batches, output, to, observations.format)
