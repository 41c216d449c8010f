"""The example office, run as cron runs it: no terminal, no HOME, the C locale, and Thai station names."""

import json
import shutil
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from commands import sh
from pipes import ENV

from pmtools.features.request import Request
from pmtools.forecasting.model_file.container import load, save
from pmtools.ingest.synthetic import sample
from pmtools.studies.training.command import train

EXAMPLE = Path(__file__).parents[2] / "examples" / "cron"
CHIANG_MAI, LAMPANG = "เชียงใหม่", "ลำปาง"
START, HOUR, DAY = datetime(2023, 1, 1), timedelta(hours=1), timedelta(days=1)
TRAINED, NOON = START + 50 * 24 * HOUR, START + (57 * 24 + 12) * HOUR
TIME = pl.col("time")
NETWORK = sample(2, 62, START, seed=5).select("time", "station", "pm25", "temp", "ws", utc_offset=7.0)
NETWORK = NETWORK.with_columns(
    pl.col("station").rank("dense").replace_strict({1: CHIANG_MAI, 2: LAMPANG}),
    pl.col("pm25", "temp", "ws").forward_fill().backward_fill(),
).with_columns(pl.col("pm25") / 3)


def cron(script, code=0, now=NOON, **settings):
    """The lines that cron would mail. By China's standard, the made-up air is within the limit."""
    env = {"PATH": ENV["PATH"], "LC_ALL": "C", "NOW": now.isoformat(), "PYTHONPATH": ENV.get("PYTHONPATH", "")}
    env |= {"STANDARD": "cn-2012", "LIMITS": "pm25=75", "LANGUAGES": "en", **settings}
    done = subprocess.run([Path("office", script).resolve()], env=env, stdin=subprocess.DEVNULL, capture_output=True)
    assert (done.returncode, done.stdout) == (code, b""), done.stderr.decode()
    return done.stderr.decode().splitlines()


def store(rows):
    rows.write_parquet("rows.parquet")
    sh("pmtools etl rows.parquet --update office/archive/")


def deliver(rows):
    Path("office/incoming").mkdir(exist_ok=True)
    rows.drop("utc_offset").write_csv("office/incoming/feed.csv")


def bulletin():
    return json.loads(Path("office/www/bulletin.json").read_bytes())


@pytest.fixture(autouse=True)
def _office():
    shutil.copytree(EXAMPLE, "office")


def test_a_good_day_prints_nothing_and_is_scored_afterwards():
    store(NETWORK.filter(TIME.lt(NOON - HOUR)))
    deliver(NETWORK.filter(time=NOON - HOUR))
    assert cron("publish.sh") == []
    stations = bulletin()["stations"]
    assert [(each["name"], each["now"]["until"]) for each in stations] == [
        (name, "2023-02-27T12:00:00+07:00") for name in (LAMPANG, CHIANG_MAI)
    ]
    (published,) = Path("office/published").glob("daily-*")
    daily = pl.read_csv(published)
    assert [day["concentration"] for each in stations for day in each["days"]] == daily["forecast"].round(1).to_list()
    assert [len(each["hours"][0]["time"]) for each in stations] == [72, 72]

    store(NETWORK)
    daily.with_columns(forecast=5000).write_csv(published)
    (message,) = cron("verify.sh", code=3)
    assert "skill>0 fails" in message
    assert pl.read_csv("office/scores.csv").select("probability", "n").rows() == [(0.3, 8), (0.5, 8)]


def test_on_daily_data_each_kind_of_trouble_is_named_and_has_its_own_exit_code():
    days = NETWORK.group_by("station", TIME.dt.truncate("1d")).agg(pl.mean("pm25", "utc_offset")).sort("time")
    days = days.with_columns(pl.col("pm25") + 100)
    today = NOON.replace(hour=0)
    store(days.filter(TIME.lt(today)))
    assert cron("retrain.sh", DATA="daily", MODEL="persistence") == []
    Path("office/incoming").mkdir()
    Path("office/incoming/broken.CSV").touch()
    Path("office/incoming/arriving.csv.part").touch()
    refusal, *warnings = cron("publish.sh", code=3, DATA="daily")
    assert "broken.CSV" in refusal and Path("office/refused/broken.CSV").exists()
    assert Path("office/incoming/arriving.csv.part").exists()
    assert len(warnings) == 3 and "Air pollution warning: Chiang Mai, Monday 27 February" in warnings[0]

    store(days.filter(TIME.lt(today + 3 * DAY), station=LAMPANG))
    # The days that it warns of are new, and that comes before the station that it cannot judge.
    assert f"cannot judge the air at {CHIANG_MAI} " in "".join(cron("publish.sh", 3, NOON + 3 * DAY, DATA="daily"))
    assert f"cannot judge the air at {CHIANG_MAI} " in cron("publish.sh", 1, NOON + 3 * DAY, DATA="daily")[-1]
    assert [bool(each["days"]) for each in bulletin()["stations"]] == [True, False]


def test_a_feed_in_another_unit_publishes_no_class_and_trains_no_model():
    later = NOON + 4 * DAY
    store(NETWORK.filter(TIME.lt(NOON - HOUR)))
    deliver(NETWORK.filter(TIME.is_between(NOON - HOUR, later, "left")).with_columns(pl.col("pm25") / 1000))
    assert "pm25 in another unit" in "".join(cron("publish.sh", code=1, now=later))
    assert "no new model" in cron("retrain.sh", code=3, MODEL="persistence")[0]
    assert not Path("office/www").exists() and not list(Path("office").glob("*.model"))


def test_a_retrain_replaces_only_the_model_that_the_recipe_matches():
    # Every day has the same cycle, which climatology learns; the level has stepped, which persistence follows.
    cycle = 20 + TIME.dt.hour() * 3.0 + 5 * TIME.ge(NOON - 15 * DAY)
    archive = NETWORK.filter(TIME.lt(NOON)).with_columns(pm25=cycle)
    store(archive)
    requests = {"hourly": Request(horizon="1..72"), "daily": Request(horizon="0..3", daily=True, scale="cn-2012")}
    for name, request in requests.items():
        save(train("persistence", archive.filter(TIME.lt(TRAINED)), request), Path(f"office/{name}.model"))
    (message,) = cron("retrain.sh", code=3, MODEL="climatology")
    assert "no new model" in message and load("office/daily.model").name == "persistence"
    replaced = load("office/hourly.model")
    assert (replaced.name, replaced.last[LAMPANG]) == ("climatology", (NOON - (14 * 24 + 1) * HOUR).isoformat())


def test_from_a_list_of_stations_to_a_site(services):
    Path("office/stations.csv").write_text("station\n35t\n")
    done = subprocess.run(["office/publish.sh"], env=ENV, stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode in (0, 3), done.stderr.decode()
    assert [each["station"] for each in bulletin()["stations"]] == ["35t"] and "Air4Thai" in bulletin()["credits"][0]
