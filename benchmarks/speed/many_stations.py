"""Time and memory of `fill` and `predict --at` as a made-up network grows. It has as many places as stations.

python -m benchmarks.speed.many_stations [STATIONS ...]
"""

import sys
import tempfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.timing import run

HOURS = 30 * 24
END = datetime(2024, 3, 1)


def network(count: int) -> pl.DataFrame:
    """Stations about 10 km apart, with fronts that cross them, and 5% of the readings missing."""
    rng = np.random.default_rng(0)
    lat, lon = rng.uniform(0, 0.1 * np.sqrt(count), (2, count, 1))
    hours = np.arange(HOURS)
    levels = np.sin(hours / 17 + lat) / 2 + np.sin(hours / 7 + lon) / 3 + rng.normal(0, 0.1, (count, HOURS))
    is_missing = (rng.random((count, HOURS // 6)) < 0.05).repeat(6, axis=1)
    columns = {
        "time": np.tile(np.datetime64(END) + (hours - HOURS) * np.timedelta64(1, "h"), count),
        "station": np.arange(count).repeat(HOURS).astype(str),
        "pm25": np.where(is_missing, np.nan, 20 * np.exp(levels)).round(1).ravel(),
        "lat": lat.repeat(HOURS),
        "lon": lon.repeat(HOURS),
    }
    return pl.DataFrame(columns, nan_to_null=True)


def main() -> None:
    now = (END + timedelta(minutes=20)).isoformat()
    for count in map(int, sys.argv[1:] or [250, 1000, 4000]):
        rows = network(count)
        with tempfile.TemporaryDirectory() as work:
            rows.write_parquet(f"{work}/obs.parquet")
            places = rows.unique("station").select("lat", pl.col("lon") + 0.02, name="near " + pl.col("station"))
            places.write_csv(f"{work}/places.csv")
            predict = f"pmtools predict pretrained {work}/obs.parquet --latest --now {now}"
            lines = {
                "fill": f"pmtools fill {work}/obs.parquet",
                "predict": predict,
                "predict --at": f"{predict} --at {work}/places.csv",
            }
            for name, line in lines.items():
                timed = run(f"{line} -o {work}/out.parquet")
                print(f"{count} stations, {name}: {timed.seconds:.1f} s, {timed.megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
