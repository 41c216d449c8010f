"""What the stations around a doubtful reading measured at the same time."""

import numpy as np
import polars as pl

from pmtools.table.stations.geography import distance_km

NEAREST = 5
MAX_DISTANCE_KM = 100
# Without coordinates, a network of up to this many stations is taken to be one town's.
MAX_UNPLACED_STATIONS = 30


class Neighbours:
    """Looks readings up in a whole network's rows. It reads nothing until it is asked."""

    def __init__(self, network: pl.LazyFrame) -> None:
        self._network = network
        self._times_above: dict[tuple[str, float, int], pl.Series] = {}

    def times_above(self, name: str, level: float, stations: int) -> pl.Series:
        """The times at which at least this many stations are above a level."""
        key = (name, level, stations)
        if key not in self._times_above:
            high = self._network.filter(pl.col(name).cast(pl.Float64) > level)
            counts = high.group_by("time").len()
            self._times_above[key] = counts.filter(pl.col("len") >= stations).collect()["time"]
        return self._times_above[key]

    def levels(self, name: str, wanted: pl.DataFrame, above: float | None) -> pl.DataFrame:
        """For each `station` and `time`: how many neighbours reported (`count`), and their `lowest` and `highest`.

        The count is 0 at times when no station is `above` this level, which spares most readings of a large network.
        """
        nobody = wanted.select(count=pl.repeat(0, pl.len()), lowest=np.nan, highest=np.nan)
        if wanted.is_empty() or "station" not in self._network.collect_schema():
            return nobody
        times = wanted["time"].unique()
        if above is not None:
            times = times.filter(times.is_in(self.times_above(name, above, stations=1).implode()))
        if times.is_empty():
            return nobody
        readings = self._readings(name, times)
        asked = wanted.join(readings, on=["station", "time"], how="semi")
        if asked.is_empty():
            return nobody

        pairs = _pairs(readings, asked["station"].unique().to_list())
        of_neighbours = readings.select("time", "value", neighbour="station")
        found = asked.join(pairs, on="station").join(of_neighbours, on=["neighbour", "time"])
        # Stations without coordinates all have a distance of 0, so all of them rank first.
        nearest = found.filter(pl.col("km").rank("min").over("station", "time") <= NEAREST)
        value = pl.col("value")
        levels = nearest.group_by("station", "time").agg(count=value.count(), lowest=value.min(), highest=value.max())
        joined = wanted.join(levels, on=["station", "time"], how="left", maintain_order="left")
        return joined.select(pl.col("count").fill_null(0), "lowest", "highest")

    def _readings(self, name: str, times: pl.Series) -> pl.DataFrame:
        """Every station's `value` at these times, with its place."""
        rows = self._network.filter(pl.col("time").is_in(times.implode()))
        if not {"lat", "lon"} <= set(rows.collect_schema()):
            rows = rows.with_columns(lat=None, lon=None)
        numbers = pl.col("lat", "lon").cast(pl.Float64)
        readings = rows.select("station", "time", numbers, value=pl.col(name).cast(pl.Float64).fill_nan(None))
        return readings.drop_nulls("value").collect()


def _pairs(readings: pl.DataFrame, stations: list[str]) -> pl.DataFrame:
    """Each of these stations beside each `neighbour` that is near enough, with the distance in `km`."""
    located = readings.group_by("station").agg(pl.col("lat", "lon").max())
    names = located["station"].to_list()
    places = located.select("lat", "lon").to_numpy()
    pairs = []
    for station in stations:
        own = names.index(station)
        distances = distance_km(places[own], places)
        if np.isnan(places[own]).any() and len(names) <= MAX_UNPLACED_STATIONS:
            distances[:] = 0
        distances[own] = np.inf
        pairs += [(station, names[other], distances[other]) for other in np.flatnonzero(distances <= MAX_DISTANCE_KM)]
    return pl.DataFrame(pairs, {"station": pl.String, "neighbour": pl.String, "km": pl.Float64}, orient="row")
