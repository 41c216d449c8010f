"""The suite's jobs on a network of stations, each as a command, as a Python call, and as its peers do it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

import polars as pl

import pmtools
from benchmarks.speed.inputs import NOW
from benchmarks.timing import peer
from pmtools.report.plots.command import plot

_NOW = datetime.fromisoformat(NOW)
# `bulletin` exits 3 when it has a warning to give, and 1 when a station is silent.
_PUBLISHED = "; test -e www/index.html"


@dataclass(frozen=True)
class Job:
    name: str
    line: str
    # On tables that are already in memory. None if there is no public function.
    function: Callable[[], object] | None
    peers: dict[str, str] = field(default_factory=dict)


def network_jobs() -> list[Job]:
    @cache
    def table(name: str) -> pl.DataFrame:
        return pl.read_csv(name, try_parse_dates=True) if name.endswith("csv") else pl.read_parquet(name)

    def at_places() -> pl.DataFrame:
        wanted = pmtools.Wanted(issued=pmtools.LATEST, now=_NOW, at=table("places.csv"))
        return pmtools.predict(pmtools.load("pretrained"), table("obs.parquet"), wanted)

    def bulletin() -> object:
        return pmtools.bulletin(
            table("latest.csv"), "us-2024", observations=table("obs.parquet"), output="from-python", now=_NOW
        )

    latest = f"pmtools predict pretrained obs.parquet --latest --now {NOW}"
    interpolate = peer("tables.with_pandas_network", "places obs.parquet out.csv places.csv")
    return [
        Job(
            "`fill`",
            "pmtools fill obs.parquet --columns pm25 --both-sides -o out.parquet",
            lambda: pmtools.fill(table("obs.parquet"), ["pm25"], both_sides=True),
            {"`IterativeImputer`": peer("tables.with_pandas_network", "fill obs.parquet out.parquet")},
        ),
        Job(
            "`predict --latest --at`",
            f"{latest} --at places.csv -o out.csv",
            at_places,
            {"`predict`, then pandas": f"{latest} | {interpolate}"},
        ),
        Job(
            "`bulletin -o`",
            "rm -rf www; pmtools bulletin latest.csv --observations obs.parquet --standard us-2024 "
            f"--now {NOW} -o www/{_PUBLISHED}",
            bulletin,
        ),
        Job(
            "`aqi`, with gases",
            "pmtools aqi obs.parquet --standard us-2024 --averaging running -o out.parquet",
            lambda: pmtools.aqi(table("obs.parquet"), "us-2024", averaging="running"),
            table_peers("aqi", "obs.parquet", "out.parquet"),
        ),
        Job(
            "`plot map`",
            "pmtools plot map obs.parquet -o out.png",
            lambda: plot("map", table("obs.parquet")).savefig("out.png"),
            {"matplotlib": peer("tables.with_pandas_network", "station_map obs.parquet out.png")},
        ),
        Job(
            "`describe --by month`",
            "pmtools describe obs.parquet --by month -o out.csv",
            lambda: pmtools.describe(table("obs.parquet"), by=["month"]),
            table_peers("describe_months", "obs.parquet", "out.csv"),
        ),
        Job(
            "`compare`, of two tables",
            "pmtools compare forecast.parquet rival.parquet -o out.csv",
            lambda: pmtools.compare([], {"mlr": table("forecast.parquet"), "rival": table("rival.parquet")}),
            {"pandas": peer("tables.with_pandas_network", "compare forecast.parquet out.csv rival.parquet")},
        ),
        Job("`report`", "pmtools report latest.csv --observations obs.parquet --scale us-2024 -o out.html", None),
    ]


def table_peers(job: str, source: str, output: str) -> dict[str, str]:
    return {name: peer(f"tables.with_{name.lower()}", job, source, output) for name in ("pandas", "DuckDB")}
