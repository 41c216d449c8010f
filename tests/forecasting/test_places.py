"""`predict --at` and `split --stations`."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from networks import END, HOURS_AGO, NOW, PM25, STATION, TIME, by_station, town, with_last
from polars.testing import assert_frame_equal

import pmtools
from pmtools import LATEST, Wanted
from pmtools.features.task import Task
from pmtools.forecasting.places.learning import trial_times

# Eight stations in a line, 3.3 km apart. The air gets dirtier to the north, and each site has a level of its own.
_SITE = dict(zip("abcdefgh", [0.9, 1.1, 1, 0.85, 1.15, 1, 1.1, 0.9], strict=True))
_LEVEL = (1 + 15 * (pl.col("lat") - 13.7)) * STATION.replace_strict(_SITE)
_FACTS = {"utc_offset": 7.0, "zone": pl.lit("Asia/Bangkok"), "credit": pl.lit("The city")}
ROWS = town("abcdefgh", 20).select("time", "station", "lat", "lon", pm25=(PM25 * _LEVEL).round(1), **_FACTS)
SCHOOLS = pl.DataFrame({"name": ["South", "North"], "lat": [13.715, 13.895], "lon": 100.5})
PRETRAINED = pmtools.load("pretrained")
LIVE = f"pmtools predict pretrained --horizon 1..3 --latest --now {NOW.isoformat()} --at places.csv"


def live(rows, at=SCHOOLS, **flags):
    return pmtools.predict(PRETRAINED, rows, Wanted(LATEST, now=NOW, at=at, **{"horizon": "1..3", **flags}))


def test_a_place_lies_between_its_stations_and_has_one_distribution():
    places = live(ROWS, scale="20,40", thresholds=[20, 40], quantiles=[50])
    stations = live(ROWS, at=None)
    assert set(places["status"]) == {"estimated"} and places["observed"].count() == 0
    facts = places.filter(station="South").select("name", "lat", "zone", "utc_offset", "credit", "age_hours", "reason")
    assert facts.row(0) == ("South", 13.715, "Asia/Bangkok", 7, "The city", 0.3, "nearest station 1.7 km away")
    south, a, b = (rows.filter(station=name) for rows, name in ((places, "South"), (stations, "a"), (stations, "b")))
    assert ((a["forecast"] < south["forecast"]) & (south["forecast"] < b["forecast"])).all()
    assert (south["q90"] - south["q10"] > b["q90"] - b["q10"]).all()
    assert places["p3"].to_list() == pytest.approx(places["p_over_40"].to_list(), abs=2e-6)
    assert live(ROWS, thresholds=[south["q90"][0]]).filter(station="South")[0, "p_over_" + f"{south['q90'][0]:g}"] == (
        pytest.approx(0.1, abs=0.002)
    )


def test_withheld_stations_are_scored_and_never_read():
    split = pmtools.split(ROWS, END - timedelta(days=3), stations=["c", "f"])
    wanted = Wanted(at="withheld", horizon="1,6")
    forecasts = pmtools.predict(PRETRAINED, split, wanted)
    assert set(forecasts["station"]) == {"c", "f"} and forecasts["issued"].min() == END - timedelta(days=3)
    measured = forecasts.join(ROWS, on=["station", "time"])
    assert measured.height > 250 and measured["observed"].to_list() == measured["pm25"].to_list()
    scores = pmtools.evaluate(forecasts)
    assert set(scores["baseline"]) == {"nearest station"} and scores["skill"].min() > 0.3
    assert scores["coverage"].min() > 0.7

    # Neither the withheld readings nor anything after the issue time may change a forecast.
    is_changed = STATION.is_in(["c", "f"]) | (HOURS_AGO < 24)
    changed = split.with_columns(pm25=pl.when(is_changed).then(PM25 * 1.5).otherwise(PM25))
    early = pl.col("issued") <= END - timedelta(hours=24)
    again = pmtools.predict(PRETRAINED, changed, wanted)
    assert_frame_equal(again.filter(early).drop("observed"), forecasts.filter(early).drop("observed"), abs_tol=0.002)


def test_a_caveat_says_when_the_model_learnt_from_the_test_times():
    def columns(test_from):
        split = pmtools.split(ROWS, test_from, stations=["c"])
        model = pmtools.train("pretrained", split, pmtools.Request(horizon=1))
        return pmtools.predict(model, split, Wanted(at="withheld")).columns

    assert "caveat" in columns(None)
    assert "caveat" not in columns(END - timedelta(days=1))


def test_the_interval_covers_sites_that_differ_far_more_than_forecasts_err():
    rng = np.random.default_rng(0)
    names = [f"s{number:02}" for number in range(48)]
    sites = pl.DataFrame({"station": names, "lat": rng.uniform(13, 13.5, 48), "lon": rng.uniform(100, 100.5, 48)})
    rows = town(names, 8).select("time", "station", pm25=PM25 * np.repeat(rng.uniform(1, 3, 48), 8 * 24))
    split = pmtools.split(rows.join(sites, on="station"), 0.05, stations=0.5)
    scores = pmtools.evaluate(pmtools.predict(PRETRAINED, split, Wanted(at="withheld", horizon="1")))
    assert 0.65 < scores["coverage"].item() < 0.95


def test_a_place_among_late_or_suspect_stations_is_not_trusted_and_no_alert_is_silent():
    SCHOOLS.write_csv("places.csv")
    south_is_late = ROWS.filter(~(STATION.is_in(["a", "b", "c"]) & (HOURS_AGO < 9)))
    done = sh(f"{LIVE} --alert 500", south_is_late.write_csv(), code=1)
    assert by_station(pl.read_csv(done.stdout)) == {"North": "estimated", "South": "late"}
    assert "cannot judge the air at South" in done.stderr
    assert "above 30 at North;" in sh(f"{LIVE} --alert 30", ROWS.write_csv(), code=3).stderr
    sh(f"{LIVE} --alert 500", ROWS.write_csv())

    spiked = live(with_last(ROWS, 1, 999.0, "a")).filter(station="South")
    assert set(spiked["status"]) == {"estimated"} and spiked["q90"].max() < 50
    assert "nothing issued" in error(f"{LIVE} --max-age 2h", ROWS.filter(HOURS_AGO > 5).write_csv())


def test_stations_that_report_at_different_hours_are_matched_by_the_time_forecast():
    rows = ROWS.filter(~(STATION.is_in(["a", "b"]) & (HOURS_AGO < 1)))
    places = live(rows)
    assert by_station(places, "issued") == {"North": END, "South": END - timedelta(hours=1)}
    stations = live(rows, at=None).filter(STATION.is_in(["a", "b"])).group_by("time").agg(pl.col("forecast").mean())
    south = places.filter(station="South").join(stations, on="time")
    assert south["forecast"].to_list() == pytest.approx(south["forecast_right"].to_list(), rel=0.2)


def test_daily_means_of_two_targets():
    found = live(ROWS.with_columns(pm10=PM25 * 2), target="pm25,pm10", daily=True, horizon="0..1")
    assert found.height == 2 * 2 * 2 and set(found["time"].dt.hour()) == {0}
    pm25, pm10 = (found.filter(target=f"{name}:daily")["forecast"] for name in ("pm25", "pm10"))
    assert (pm10 / pm25).to_list() == pytest.approx([2] * 4, rel=0.1)


@pytest.mark.parametrize(
    ("text", "encoding", "names"),
    [
        ("École;Latitude;Longitude\nSão José;13,715;100,5\n", "cp1252", ["São José"]),
        ("sep=;\r\nOur schools;;\r\n;;\r\nSchool;Lat;Lon\r\nTemple;13,715;100,5\r\n;;\r\n", "utf-8", ["Temple"]),
        ("X,Y,Name\n100.5,13.715,Temple\n", "utf-8", ["Temple"]),
        ("Type,School,lat,long\nPrimary,East,13.715,100.5\nPrimary,West,13.72,100.5\n", "utf-8", ["East", "West"]),
        ("lat,lng\n13.715,100.5\n", "utf-8-sig", ["13.715_100.5"]),
        ("id,name,lat,lon\nh,Temple,13.715,100.5\n", "utf-16", ["Temple"]),
    ],
)
def test_places_are_read_as_users_save_them(text, encoding, names):
    Path("places.csv").write_text(text, encoding=encoding)
    assert table(LIVE, ROWS.filter(HOURS_AGO < 48).write_csv())["station"].unique().sort().to_list() == names


@pytest.mark.parametrize(
    ("places", "rows", "message"),
    [
        ("name,lat,lon\nNear,13.7,100.5\nFar,14.2,100.5\n", ROWS, "too far from any station: Far (32.2 km)"),
        ("name,lat,lon\nX,100.5,13.7\n", ROWS, "no possible lat and lon for X"),
        ("name,lat,lon\nX,13.7,100.5\nX,13.72,100.5\n", ROWS, "two places are called 'X'"),
        ("id,lat,lon\nh,13.7,100.5\n", ROWS, "a station elsewhere has that id"),
        ("name,east,north\nX,1,2\n", ROWS, "no lat and lon among"),
        ("name,lat,lon\nX,13.7,100.5\n", ROWS.drop("lat", "lon"), "needs the stations' lat and lon"),
        ("name,lat,lon\nX,13.7,100.5\n", ROWS.filter(STATION < "c"), "needs 3 stations"),
        ("name,lat,lon\nX,13.7,100.5\n", ROWS.filter(HOURS_AGO < 4), "too little history"),
    ],
)
def test_what_cannot_be_estimated_is_refused(places, rows, message):
    Path("places.csv").write_text(places)
    assert message in error(LIVE, rows.filter(HOURS_AGO < 48).write_csv())


@pytest.mark.parametrize(
    ("stations", "horizon", "days"), [(250, 24, 28), (1000, 24, 7), (9000, 24, 7), (1000, 168, 14)]
)
def test_a_large_network_replays_less_but_every_hour_of_the_day_and_past_its_horizon(stations, horizon, days):
    hour = timedelta(hours=1)
    times = pl.datetime_range(END - timedelta(days=60), END, hour, eager=True)
    tried = pl.Series(trial_times(times, END, Task("pm25", (horizon,), hour), stations))
    assert round((END - tried.min()) / timedelta(days=1)) == days
    assert tried.dt.hour().n_unique() == 24


def test_a_withheld_station_is_not_learnt_from_and_comes_back_as_test():
    split = table("pmtools split --stations b,e", ROWS.write_csv())
    assert set(split.filter(split="test")["station"]) == {"b", "e"} and split.filter(split="test").height == 2 * 480
    model = pmtools.train("mlr", split)
    assert set(model.means) == set("acdfgh")
    forecasts = pmtools.predict(model, split)
    assert set(forecasts["split"]) == {"test"} and "other stations at the test times" in forecasts["caveat"][0]
    with pytest.raises(pmtools.UsageError, match="use auto or pretrained"):
        pmtools.predict(model, split, Wanted(at="withheld"))

    both = table("pmtools split --stations 25% --test 10%", ROWS.write_csv())
    assert both.filter(split="test").height == 2 * 480 + 6 * 48 and both.filter(TIME == END, split="train").is_empty()
    assert "no station 'z'" in error("pmtools split --stations z", ROWS.write_csv())
