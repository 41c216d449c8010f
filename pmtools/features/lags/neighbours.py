"""The stations around a site, whose values become its features."""

from collections.abc import Sequence

import polars as pl

from pmtools.errors import DataError, listing, suggestion
from pmtools.features.derive import column
from pmtools.features.names import is_derived, parse
from pmtools.progress import log
from pmtools.spatial.nearest import nearest
from pmtools.table.schema import MEASUREMENTS, require
from pmtools.table.source import Source


def nearest_stations(source: Source, site: str, count: int, columns: Sequence[str]) -> list[str]:
    """The closest to the site by great circle, among the other stations that measure any of these columns."""
    require(source.columns, ["lat", "lon"], "add the stations' coordinates, or name the stations with --neighbours")
    has_values = pl.any_horizontal(column(parse(name).root).is_not_null().any() for name in columns)
    stations = source.data.lazy().group_by("station").agg(pl.col("lat", "lon").median(), has_values=has_values)
    located = stations.drop_nulls().collect()
    if site not in located["station"]:
        raise DataError(f"station '{site}' has no lat and lon; add them, or name the stations with --neighbours")

    origin = located.filter(station=site).select("lat", "lon").to_numpy()[0]
    others = located.filter("has_values", pl.col("station") != site).sort("station")
    if others.height < count:
        raise DataError(f"only {others.height} other stations have coordinates and {listing(columns)}; lower --nearest")
    found = nearest(origin[None], others.select("lat", "lon").to_numpy(), count)
    names = others["station"].gather(found.station[0]).to_list()
    log.info("nearest: " + ", ".join(f"{name} ({km:.1f} km)" for name, km in zip(names, found.km[0], strict=True)))
    return names


def require_stations(asked: Sequence[str], stations: Sequence[str]) -> None:
    for name in asked:
        if name not in stations:
            raise DataError(
                f"the table has no station '{name}'{suggestion(name, stations)}; it has: {listing(stations)}"
            )


def own_inputs(columns: Sequence[str], target: str) -> list[str]:
    """The columns that come from a site's own instruments, apart from the target that a model learns from."""
    own = []
    for name in columns:
        recipe = parse(name)
        is_input = name in MEASUREMENTS or is_derived(name)
        is_target = name == target or recipe.is_target
        is_calendar = recipe.source == "time"
        if is_input and not (is_target or is_calendar or recipe.stations):
            own.append(name)
    return own
