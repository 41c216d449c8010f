from typing import Annotated

from typer import Option

from pmtools.cli.options import Output, Seed, To


def command(
    stations: Annotated[int, Option(min=1, metavar="N", help="How many stations.")] = 4,
    days: Annotated[int, Option(min=1, metavar="N", help="How many days of hourly rows.")] = 365,
    start: Annotated[str, Option(metavar="DATE", help="The first day.")] = "2022-01-01",
    seed: Seed = 0,
    output: Output = None,
    to: To = None,
) -> None:
    """Make a synthetic network to try things on.

    It has daily and seasonal cycles, gaps, and episodes that travel with the weather. Scores on it say
    nothing about accuracy on real air.

    \b
    pmtools sample --stations 3 --days 60 -o sample.csv
    """
    from pmtools.cli.output import emit
    from pmtools.ingest.synthetic import sample_batches
    from pmtools.table.time.steps import parse_time

    emit(sample_batches(stations, days, parse_time(start), seed), output, to)
