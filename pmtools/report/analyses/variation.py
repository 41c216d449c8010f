"""Means by hour of the day, day of the week and month of the year, as in openair's `timeVariation`."""

from collections.abc import Sequence

import polars as pl

from pmtools.errors import UsageError
from pmtools.features.names import parse
from pmtools.progress import log
from pmtools.report.analyses.intervals import means_with_intervals, quarter_months
from pmtools.report.analyses.readings import Readings
from pmtools.table.schema import POLLUTANTS
from pmtools.table.time.steps import DAY

HOURS = 24
# Each cycle, with the columns that place a mean in it.
CYCLES = {"hour": ["hour"], "weekday": ["weekday"], "month": ["month"], "week": ["weekday", "hour"]}
_PLACES = ("month", "weekday", "hour")


def variation(observations: pl.DataFrame, columns: Sequence[str] = (), by: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each variable and each place in a `cycle`, with its mean and 95% interval. Monday is weekday 1."""
    return variation_of(Readings.of(observations, columns, by))


def variation_of(readings: Readings) -> pl.DataFrame:
    for name in readings.by:
        if name in _PLACES:
            raise UsageError(f"`plot variation` is by {name} already; --by takes station, year, season or a column")
    tables = []
    for name in readings.names:
        for group in readings.groups(name):
            cycles = _cycles(group.rows, name, has_hours=readings.step < DAY)
            tables.append(group.with_key(cycles.select(pl.lit(name).alias("variable"), pl.all())))
    table = pl.concat(tables)
    without_interval = table["low"].null_count()
    if without_interval:
        log.warning(f"{without_interval:,} of {table.height:,} means have no interval, which takes four weeks of data")
    return table


def _cycles(rows: pl.DataFrame, name: str, has_hours: bool) -> pl.DataFrame:
    times = rows["time"].dt
    hour, weekday, month = (part.cast(pl.Int64).to_numpy() for part in (times.hour(), times.weekday(), times.month()))
    cells = {"hour": hour, "weekday": weekday, "month": month, "week": weekday * HOURS + hour}
    values = rows[name].to_numpy()
    quarters = quarter_months(rows["time"])

    tables = []
    for cycle, own_places in CYCLES.items():
        if "hour" in own_places and not has_hours:
            continue
        means = means_with_intervals(values, cells[cycle], quarters, is_skewed=parse(name).source in POLLUTANTS)
        places = dict.fromkeys(_PLACES, pl.lit(None, pl.Int64)) | _places_in(cycle)
        tables.append(means.select(cycle=pl.lit(cycle), **places).hstack(means.drop("cell")))
    return pl.concat(tables)


def _places_in(cycle: str) -> dict[str, pl.Expr]:
    cell = pl.col("cell")
    if cycle == "week":
        return {"weekday": cell // HOURS, "hour": cell % HOURS}
    return {cycle: cell}
