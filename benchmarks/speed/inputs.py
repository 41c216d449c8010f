"""The files that the suite's jobs read. Each is made when a job first names it, and is kept for the next run."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import run

# The flags of `pmtools sample` for each synthetic size.
SAMPLES = {
    "month": "--stations 1 --days 30",
    "town": "--stations 10 --days 90 --start 2022-01-01 --seed 1",
    "country": "--stations 1000 --days 30 --start 2022-03-02 --seed 2",
    "tenth": "--stations 100 --days 1095",
    "national": "--stations 1000 --days 1095",
}
# Just after the last hour of the town and of the country.
NOW = "2022-04-01T00:20"
# For each file, the line that makes it when its name is added.
RECIPES = {
    "obs.csv": "pmtools split obs.parquet -o",
    "daily.parquet": "pmtools etl --every 1d obs.parquet -o",
    "small.model": "pmtools sample --stations 2 | pmtools train mlr --features pm25,pm10,co,ws,temp -o",
    "forecast.parquet": "pmtools predict small.model obs.parquet --all -o",
    "forecast.csv": "pmtools predict small.model obs.parquet --all -o",
    "rival.model": "pmtools sample --stations 2 | pmtools train mlr --features pm25,rh -o",
    "rival.parquet": "pmtools predict rival.model obs.parquet --all --name rival -o",
    "latest.csv": f"pmtools predict pretrained obs.parquet --latest --now {NOW} -o",
    # The columns station, lat and lon.
    "places.csv": "pmtools sample --stations 100 --seed 3 | cut -d, -f2,12,13 | uniq | sed s/synthetic/site/ >",
}


@dataclass(frozen=True)
class Inputs:
    # It gets a folder for each size.
    folder: Path
    # It holds beijing.parquet.
    data: Path | None

    def enter(self, size: str) -> None:
        """Work in this size's folder from now on."""
        (self.folder / size).mkdir(parents=True, exist_ok=True)
        os.chdir(self.folder / size)

    def make_for(self, line: str) -> None:
        """Make what this line reads in the current size's folder, if it is not there yet."""
        size = Path.cwd().name
        if size in SAMPLES:
            source = f"pmtools sample {SAMPLES[size]} --to parquet"
        else:
            source = f"cat '{self.data}/{size}.parquet'"
        recipes = {"obs.parquet": f"{source} | pmtools split --test 20% -o", **RECIPES}
        for name in re.findall(r"\w+\.\w+", line):
            if name in recipes and not Path(name).exists():
                self.make_for(recipes[name])
                run(f"{recipes[name]} {name}")
