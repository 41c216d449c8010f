from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pmtools.cli.options import Output, To
from pmtools.errors import UsageError


def _sources() -> list[str]:
    from pmtools.ingest.providers.catalogue import provider_names

    return provider_names()


def command(
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Text, Excel, Parquet, JSON, gzip, zip or folders. Default: stdin."),
    ] = None,
    every: Annotated[
        str | None, Option(metavar="STEP", help="Average to this step, such as 1h or 1d, where 75% is there.")
    ] = None,
    # Text, since a Path would lose the slash that asks for a folder.
    update: Annotated[
        str | None,
        Option(
            metavar="ARCHIVE",
            help="Merge into this file, or this FOLDER/ of months. A later value wins, unless it rests on less.",
        ),
    ] = None,
    complete: Annotated[
        bool, Option("--complete", help="With --update: trust a last line that has no line end.")
    ] = False,
    withdraw: Annotated[
        bool, Option("--withdraw", help="With --update: a code such as -999 removes the stored value.")
    ] = False,
    upgrade: Annotated[
        bool, Option("--upgrade", help="With --update: correct the archive's raw PurpleAir PM2.5 as the feed's is.")
    ] = False,
    weather: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Join this weather: its only site, or the nearest.")
    ] = None,
    stations: Annotated[Path | None, Option(metavar="FILE", help="A list of stations' places or names.")] = None,
    source: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A provider, or your own TOML description. Default: recognised.",
            autocompletion=_sources,
        ),
    ] = None,
    layout: Annotated[
        Literal["wide", "long", "hours", "stations"] | None,
        Option(help="What the columns are: variables, one value, hours or stations."),
    ] = None,
    variable: Annotated[
        str | None, Option(metavar="NAME", help="What the values are, if no column says so: pm25.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="What a column is: Feinstaub=pm10. OLD= drops it.")
    ] = None,
    unit: Annotated[list[str] | None, Option(metavar="NAME=UNIT", help="A variable's unit: co=ppm.")] = None,
    missing: Annotated[list[str] | None, Option(metavar="VALUE", help="A further code for missing.")] = None,
    station: Annotated[
        str | None, Option(metavar="NAME", help="The station of every row; {sheet} is the sheet's name.")
    ] = None,
    station_from_name: Annotated[
        bool, Option("--station-from-name", help="Each file is a station, named as the file is.")
    ] = False,
    name_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="The part of the file's name that is the station.")
    ] = None,
    zone: Annotated[
        str | None, Option("--zone", metavar="ZONE", help="The stations' time zone: Europe/Paris or +07:00.")
    ] = None,
    clock: Annotated[
        str | None,
        Option(metavar="ZONE", help="What the stamps are in, if not the zone's civil time: UTC, +01:00, standard."),
    ] = None,
    stamp: Annotated[Literal["start", "end"] | None, Option(help="Which end of its period a time marks.")] = None,
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, Option(help="How to read 01/02/03.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text's encoding: cp874, gb18030.")] = None,
    repeats: Annotated[
        Literal["last", "mean", "drop"] | None, Option(help="What to keep of repeats that differ. Default: last.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Also remove values flagged as doubtful.")] = False,
    stuck: Annotated[
        int, Option(min=0, metavar="N", help="Remove a value once it has stood for N hourly readings; 0 never.")
    ] = 48,
    invert: Annotated[
        Literal["us-2012", "us-2024"] | None, Option(help="Turn AQI values back into rough concentrations.")
    ] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Turn downloaded files into one clean observation table.

    Recognises the exports of OpenAQ, US AQS, AirNow, UK-AIR, the EEA and many others, and ordinary tables
    however they are spelled. Times become period starts in local standard time, and units the table's own.
    -v says what was understood and what became of each cell; a flag overrides any guess. A table with a column
    `issued` is guidance, another model's forecasts, and --update keeps every issue of it.

    \b
    pmtools etl raw/*.csv -o clean.parquet
    pmtools etl --every 1d obs.parquet -o days.csv
    pmtools etl feed.csv --update archive.parquet
    pmtools etl archive.parquet --update archive/
    """
    from pmtools.cli.output import emit
    from pmtools.features.etl import etl_batches
    from pmtools.table.files.read import STDIN

    if update and (output or to):
        raise UsageError("--update writes the archive itself; drop -o and --to")
    table = etl_batches(
        *(files or [STDIN]),
        every=every,
        update=update,
        complete=complete,
        withdraw=withdraw,
        upgrade=upgrade,
        weather=weather or [],
        stations=stations,
        source=source,
        layout=layout,
        variable=variable,
        rename=_pairs(rename, "--rename", "Feinstaub=pm10"),
        unit=_pairs(unit, "--unit", "co=ppm"),
        missing=missing or [],
        station=station,
        station_from_name=station_from_name,
        name_pattern=name_pattern,
        zone=zone,
        clock=clock,
        stamp=stamp,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        repeats=repeats,
        strict=strict,
        stuck=stuck,
        invert=invert,
    )
    if not update:
        emit(iter(table), output, to, table.format)


def _pairs(items: list[str] | None, flag: str, example: str) -> dict[str, str]:
    """The NAME=VALUE pairs of a flag that may be repeated, or hold several pairs with commas between."""
    pairs = {}
    for item in items or []:
        # A lone pair is not split, as a column's name may hold a comma.
        texts = item.split(",") if item.count("=") > 1 else [item]
        for text in texts:
            name, equals, value = text.rpartition("=")
            if not equals or not name.strip():
                raise UsageError(f"{flag} takes pairs such as {example}, not '{text}'")
            pairs[name.strip()] = value.strip()
    return pairs
