"""Download stations, readings, past weather and weather forecasts.

The services are OpenAQ, Air4Thai and Open-Meteo. Thai stations, OpenAQ's archive and the weather need no key; for
the rest, set OPENAQ_API_KEY. These commands have been tested against recorded replies, not against the live services.

\b
pmtools fetch stations --near 'Chiang Mai' --limit 2 | pmtools fetch observations --days 21 |
    pmtools predict pretrained --latest
"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from pmtools.cli.options import Output, To
from pmtools.errors import IncompleteFetch, UsageError

if TYPE_CHECKING:
    import polars as pl

Stations = Annotated[
    list[Path] | None,
    Argument(metavar="[STATIONS]...", help="A table of stations, from `fetch stations` or your own. Default: stdin."),
]
Days = Annotated[int | None, Option(metavar="N", help="Today and the N days before it, or N days up to --until.")]
Since = Annotated[str | None, Option("--from", metavar="DATE", help="The first day, such as 2025-03-01.")]
Until = Annotated[str | None, Option(metavar="DATE", help="The last day. Default: today.")]
# Text, since a Path would lose the final slash.
Update = Annotated[
    str | None,
    Option(metavar="ARCHIVE", help="Merge into this file or FOLDER/, asking only for what it lacks and its last days."),
]
Timeout = Annotated[float, Option(metavar="SECONDS", help="How long a service may be silent.")]
CaFile = Annotated[
    Path | None, Option(metavar="FILE", help="Trust these PEM certificates too. Default: PMTOOLS_CA_FILE.")
]


def stations(
    near: Annotated[str, Option(metavar="PLACE", help="A name such as 'Paris' or 'Paris, Texas', or LAT,LON.")],
    radius: Annotated[float, Option(metavar="KM", help="How far to look.")] = 25,
    limit: Annotated[int, Option(metavar="N", help="The most stations to give; 0 gives all.")] = 10,
    variables: Annotated[str | None, Option(metavar="NAMES", help="Only stations that measure all of these.")] = None,
    source: Annotated[Literal["air4thai", "openaq"] | None, Option(help="Only this service's stations.")] = None,
    monitors: Annotated[bool, Option("--monitors", help="Leave out low-cost sensors.")] = False,
    closed: Annotated[bool, Option("--closed", help="Also give stations that have stopped reporting.")] = False,
    timeout: Timeout = 60,
    ca_file: CaFile = None,
    output: Output = None,
    to: To = None,
) -> None:
    """List the monitoring stations near a place, nearest first.

    Thai stations come from Air4Thai, with no key. The others come from OpenAQ, which needs OPENAQ_API_KEY.
    The other fetch commands read this table.

    \b
    pmtools fetch stations --near 'Chiang Mai' -o stations.csv
    pmtools fetch stations --near 18.79,98.98 --radius 50 --variables pm25
    """
    from pmtools.fetch.stations import fetch_stations

    _deliver(
        lambda: fetch_stations(
            near,
            radius=radius,
            limit=limit,
            variables=variables,
            source=source,
            monitors=monitors,
            closed=closed,
            timeout=timeout,
            ca_file=ca_file,
        ),
        output,
        to,
    )


def observations(
    files: Stations = None,
    station: Annotated[str | None, Option(metavar="IDS", help="Ids in place of a table: 8118,35t.")] = None,
    days: Days = None,
    since: Since = None,
    until: Until = None,
    variables: Annotated[str | None, Option(metavar="NAMES", help="Only these, such as pm25,pm10.")] = None,
    update: Update = None,
    keyless: Annotated[bool, Option("--keyless", help="Use OpenAQ's archive, even with a key.")] = False,
    keep_flagged: Annotated[bool, Option("--keep-flagged", help="Keep the hours that OpenAQ has flagged.")] = False,
    timeout: Timeout = 60,
    ca_file: CaFile = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Download stations' hourly readings as an observation table.

    The default is the last 30 days, or 90 for a new archive. Without OPENAQ_API_KEY, OpenAQ's stations come from
    its archive, which is three days behind. If a sensor fails, the rest is written and the exit is 1.
    After a kill or a spent quota, the same command goes on where it stopped.

    \b
    pmtools fetch observations --station 35t --days 7 -o week.csv
    pmtools fetch observations stations.csv --update archive/
    """
    from pmtools.fetch.observations.command import fetch_observations
    from pmtools.fetch.station_table.stations import stations_named
    from pmtools.flags import as_list

    if files and station is not None:
        raise UsageError("give a table of stations or --station, not both")
    table = _table(files) if station is None else stations_named(as_list(station))
    _deliver(
        lambda: fetch_observations(
            table,
            days=days,
            since=since,
            until=until,
            variables=variables,
            update=update,
            keyless=keyless,
            keep_flagged=keep_flagged,
            timeout=timeout,
            ca_file=ca_file,
        ),
        output,
        to,
        update,
    )


def weather(
    files: Stations = None,
    days: Days = None,
    since: Since = None,
    until: Until = None,
    model: Annotated[
        Literal["ecmwf_ifs", "era5"] | None, Option(help="Default: ecmwf_ifs, or era5 if a day is before 2017.")
    ] = None,
    update: Update = None,
    timeout: Timeout = 60,
    ca_file: CaFile = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Download the past weather at each station, from Open-Meteo.

    The table needs only station, lat and lon. The default is the last 30 days, or 90 for a new archive.
    The values are a model's, so in an archive of measurements they are named model_temp, model_ws and so on.
    They are no forecasts: for those, see `pmtools fetch guidance`.

    \b
    pmtools fetch weather stations.csv --from 2025-03-01 --until 2025-03-31 -o weather.csv
    """
    from pmtools.fetch.weather import fetch_weather

    _deliver(
        lambda: fetch_weather(
            _table(files),
            days=days,
            since=since,
            until=until,
            model=model,
            update=update,
            timeout=timeout,
            ca_file=ca_file,
        ),
        output,
        to,
        update,
    )


def guidance(
    files: Stations = None,
    days: Days = None,
    since: Since = None,
    until: Until = None,
    model: Annotated[
        Literal["ecmwf_ifs", "ecmwf_ifs025", "gfs_seamless"], Option(help="The weather model.")
    ] = "ecmwf_ifs",
    ahead: Annotated[int, Option(metavar="HOURS", help="How far each forecast reaches.")] = 120,
    cams: Annotated[bool, Option("--cams", help="Add CAMS's forecast of the air. It has no archive.")] = False,
    runs: Annotated[
        Literal["single", "previous"] | None,
        Option(help="Whole runs, or the cheaper values of whole days before. Default: single, where there are any."),
    ] = None,
    update: Update = None,
    timeout: Timeout = 60,
    ca_file: CaFile = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Download weather forecasts from Open-Meteo, as guidance.

    The table needs only station, lat and lon. It gives the newest forecast, or with --from or --days the archived
    ones, to train on. `issued` is never earlier than the time at which a forecast could be had.

    \b
    pmtools fetch guidance stations.csv --from 2025-03-01 --until 2025-03-03 --update guidance/
    pmtools fetch guidance stations.csv --cams --update guidance/
    """
    from pmtools.fetch.guidance.command import fetch_guidance

    _deliver(
        lambda: fetch_guidance(
            _table(files),
            days=days,
            since=since,
            until=until,
            model=model,
            ahead=ahead,
            cams=cams,
            runs=runs,
            update=update,
            timeout=timeout,
            ca_file=ca_file,
        ),
        output,
        to,
        update,
    )


SUBCOMMANDS = (stations, observations, weather, guidance)


def _table(files: list[Path] | None) -> list[Path]:
    from pmtools.table.files.read import STDIN

    return files or [STDIN]


def _deliver(
    fetch: Callable[[], "pl.DataFrame"], output: Path | None, to: str | None, update: str | None = None
) -> None:
    from pmtools.cli.output import emit
    from pmtools.table.files.formats import choose_format, is_stdout
    from pmtools.table.files.write import check_writable

    if update:
        if output or to:
            raise UsageError("--update writes the archive itself; drop -o and --to")
        fetch()
        return
    if not is_stdout(output):
        # A wrong name must not cost a download.
        check_writable(output)
        choose_format(to, output, "csv")
    try:
        table = fetch()
    except IncompleteFetch as incomplete:
        emit(incomplete.table, output, to)
        raise
    emit(table, output, to)
