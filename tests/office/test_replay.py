"""A month of feeds with every fault that an office meets, against the same data in one clean piece."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from pmtools.features.request import Request
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import LATEST, Wanted
from pmtools.ingest.archive.update import update_archive
from pmtools.ingest.options import Options
from pmtools.ingest.pipeline import ingest
from pmtools.ingest.synthetic import sample
from pmtools.scoring.evaluation import scores
from pmtools.scoring.rows.scorable import scorable
from pmtools.scoring.verification import with_observations
from pmtools.studies.training.command import train
from pmtools.table.files.read import read
from pmtools.table.source import Source

START, HOUR = datetime(2016, 3, 1), timedelta(hours=1)
TIME, STATION = pl.col("time"), pl.col("station")
KEYS = ["station", "time"]
FEATURES = ("pm25", "pm25:lag1h", "pm25:mean24h", "temp", "ws")
ARCHIVE = Path("archive.parquet")


def update(text):
    Path("feed.csv").write_text(text)
    update_archive(ARCHIVE, [Path("feed.csv")], Options(feed=True))


def as_text(rows):
    return rows.write_csv(datetime_format="%Y-%m-%d %H:%M")


def deliveries(feeds, late_station):
    """For each round, the files that arrive: their text, and the rows in them that count."""
    held = []
    for number, rows in enumerate(feeds):
        files, held = [(as_text(earlier), earlier) for earlier in held], []
        text = as_text(rows)
        match number % 10:
            case 2:
                held, rows = [rows.filter(station=late_station)], rows.filter(late_station != STATION)
                text = as_text(rows)
            case 4:
                files.append((text, rows))
            case 5:
                held, rows = [rows], rows.with_columns(pl.col("pm25") + 40)
                text = as_text(rows)
            case 7:
                # Cut inside the last row's PM2.5, where what is left still reads as a number.
                last = text.splitlines()[-1]
                cut = ",".join(last.split(",")[:2]) + ",1"
                held, rows, text = [rows], rows.head(-1), text.removesuffix(last + "\n") + cut
        yield [(text, rows), *files]


def replay(observations, days, hours):
    observations = observations.select("time", "station", "pm25", "pm10", "temp", "ws")
    end, (late, dead, *_, new) = START + 24 * days * HOUR, observations["station"].unique().sort()
    middle = START + 12 * days * HOUR
    failed = STATION.eq(dead) & TIME.is_between(middle, middle + 30 * HOUR)
    clean = observations.filter(TIME.is_between(START - 40 * 24 * HOUR, end, "left"), STATION.ne(new) | TIME.ge(middle))
    clean = clean.with_columns(pl.when(~failed).then("pm25"))
    known = clean.filter(TIME < START)
    trained = train("mlr", known, Request(horizon="1..3", features=FEATURES))
    update(as_text(known))
    feeds = clean.filter(TIME >= START).sort("time").group_by(TIME.dt.truncate(f"{hours}h"), maintain_order=True)
    published = []
    for number, files in enumerate(deliveries([rows for _, rows in feeds], late)):
        for text, rows in files:
            update(text)
            known = pl.concat([known, rows]).unique(KEYS, keep="last")
        now = START + (number + 1) * hours * HOUR
        live = predict(trained, read([ARCHIVE]), Wanted(LATEST, now=now, max_age=3 * HOUR))
        afterwards = predict(trained, known.filter(now - 100 * HOUR < TIME))
        newest = afterwards.filter(pl.col("issued") == pl.col("issued").max().over("station"))
        columns = ["station", "issued", "time", "forecast", "baseline"]
        assert_frame_equal(live.select(columns), newest.select(columns))
        published.append(live)
    Path("clean.csv").write_text(as_text(clean))
    assert_frame_equal(pl.read_parquet(ARCHIVE), pl.concat(ingest([Path("clean.csv")], Options())))
    published = pl.concat(published)
    assert {late, dead} <= set(published.filter(status="late")["station"])
    assert published.filter(station=new)["status"][0] == "degraded" and "ok" in published.filter(station=new)["status"]
    once = (
        published.unique(["station", "issued", "time"]).drop_nulls("baseline").join(clean.drop_nulls("pm25"), on=KEYS)
    )
    verified = scores(scorable(with_observations(Source(published), read([ARCHIVE])), pool=True))
    assert once.height <= verified["n"][0] < published.height


def test_five_synthetic_days():
    replay(sample(4, 50, START - 40 * 24 * HOUR, seed=1), days=5, hours=6)


def test_a_month_of_beijing(testdata):
    replay(pl.read_parquet(testdata / "data" / "beijing.parquet"), days=30, hours=8)
