"""A national network's hourly run, as whole processes: update the archive, forecast, and publish the bulletin.

    python -m benchmarks.speed.national_run FOLDER

The 1,000 stations are synthetic, and their archive is a folder of one year or of ten. The model is `auto` with 24
horizons. FOLDER keeps the prepared data, 1.5 GB, so that a second run starts at once.
"""

import argparse
import os
import shutil
from datetime import datetime, timedelta
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.timing import Run, figure, print_heading, print_row, run

YEAR = 2023
# The run is late in a month, when an update has the most to write.
FIRST_HOUR = datetime(YEAR, 12, 30, 8)
ZONE = "+07:00"
TIME = pl.col("time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stations", type=int, default=1000)
    parser.add_argument("--years", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--hours", type=int, default=5, choices=range(1, 25), metavar="N", help="the median of these")
    parser.add_argument("--cpu", action="store_true", help="give processor time")
    arguments = parser.parse_args()
    folder = arguments.folder / f"{arguments.stations}-stations"
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    prepare(arguments.stations)

    print_heading("Years in the archive", "`etl --update`", "`predict --latest`", "`bulletin -o`", "All three")
    for years in arguments.years:
        archive = fresh_archive(years)
        # The first hour fills the caches, and starts the site.
        hours = [one_hour(archive, FIRST_HOUR + timedelta(hours=hour)) for hour in range(arguments.hours + 1)][1:]
        steps = [[[step] for step in runs] for runs in zip(*hours, strict=True)]
        print_row(years, *(cell(runs, arguments.cpu) for runs in [*steps, hours]))


def prepare(stations: int) -> None:
    """Make the first year's archive, the feeds and the model, unless they are there."""
    if not Path("rest.parquet").exists():
        run(f"pmtools sample --stations {stations} --days 365 --start {YEAR}-01-01 -o year.parquet")
        year = pl.scan_parquet("year.parquet")
        year.filter(TIME < FIRST_HOUR).sink_parquet("past.parquet")
        run(f"pmtools etl past.parquet --zone {ZONE} --update months/ && rm past.parquet")
        year.filter(TIME >= FIRST_HOUR).sink_parquet("rest.parquet")
    if not Path("auto.model").exists():
        # A model's size does not depend on how long a record it learnt from.
        pl.scan_parquet("year.parquet").filter(TIME.dt.month() == 11).sink_parquet("month.parquet")
        run("pmtools train auto month.parquet --horizon 1..24 -o auto.model")


def fresh_archive(years: int) -> Path:
    """An archive that ends just before the first hour. Its earlier years are the first one, shifted."""
    archive = Path(f"archive-{years}")
    if not archive.exists():
        shutil.copytree("months", archive)
    for month in sorted(Path("months").glob("*.parquet")):
        for shift in range(1, years):
            path = archive / month.name.replace(str(YEAR), str(YEAR - shift))
            if not path.exists():
                pl.read_parquet(month).with_columns(TIME.dt.offset_by(f"-{shift}y")).write_parquet(path)
    shutil.copy(f"months/{YEAR}-12.parquet", archive)
    shutil.rmtree("www", ignore_errors=True)
    return archive


def one_hour(archive: Path, hour: datetime) -> list[Run]:
    pl.read_parquet("rest.parquet").filter(hour == TIME).write_csv("feed.csv")
    now = (hour + timedelta(minutes=80)).isoformat()
    publish = f"pmtools bulletin latest.csv --observations {archive}/ --standard us-2024 --now {now} -o www/"
    runs = [
        run(f"pmtools etl feed.csv --zone {ZONE} --update {archive}/"),
        run(f"pmtools predict auto.model {archive}/ --latest --now {now} -o latest.csv"),
        # It exits 3 on a warning and 1 on a silent station, so the page says whether it worked.
        run(f"{publish}; test www/index.html -nt latest.csv"),
    ]
    if pl.read_csv("latest.csv", try_parse_dates=True)["issued"].max() != hour:
        raise SystemExit("the forecast was not issued from the new feed")
    return runs


def cell(hours: list[list[Run]], cpu: bool) -> str:
    """The median over the hours of these steps' total time, and of their highest peak of memory."""
    seconds = median(sum(step.cpu_seconds if cpu else step.seconds for step in steps) for steps in hours)
    megabytes = median(max(step.megabytes for step in steps) for steps in hours)
    return f"{figure(seconds)} s, {megabytes:.0f} MB"


if __name__ == "__main__":
    main()
