from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import polars as pl
import pytest
from commands import error, sh
from polars.testing import assert_frame_equal

from pmtools.errors import CheckTripped, DataError, UsageError
from pmtools.features.request import Request
from pmtools.forecasting.live.stations import station_records
from pmtools.forecasting.live.windows import recent_tables
from pmtools.forecasting.model_file.container import to_bytes
from pmtools.forecasting.prediction.one_target import forecast
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import LATEST, Wanted
from pmtools.ingest.synthetic import sample
from pmtools.studies.training.command import train
from pmtools.table.source import Source
from pmtools.table.time.clock import Clock

HOUR = timedelta(hours=1)
NETWORK = sample(3, 40, datetime(2024, 1, 1), seed=4).drop("utc_offset", strict=False)
NETWORK = NETWORK.with_columns(pl.col("station").rank("dense").replace_strict({1: "a", 2: "b", 3: "c"}))
NETWORK = NETWORK.with_columns(pl.col(pl.Float64).forward_fill().backward_fill())
END = NETWORK["time"].max()
NOW = END + 1.5 * HOUR
TIME, STATION, PM25 = pl.col("time"), pl.col("station"), pl.col("pm25")


@cache
def model(name="mlr", scale=None):
    features = ("pm25", "pm25:mean24h", "temp", "co") if name == "mlr" else ()
    settings = {"auto": {"effort": "quick"}, "ann-ovr": {"epochs": 10}}.get(name)
    return train(name, NETWORK, Request(horizon="1,2", features=features, scale=scale), settings)


def live(frame, trained=None, max_age=3 * HOUR, now=NOW, **options):
    return predict(trained or model(), frame, Wanted(LATEST, now=now, max_age=max_age, **options))


def statuses(forecasts):
    return dict(forecasts.select("station", "status").iter_rows())


def changed(name, value, hours, stations="a"):
    recent = STATION.is_in(list(stations)) & TIME.gt(END - hours * HOUR)
    return NETWORK.with_columns(pl.when(recent).then(value).otherwise(name).alias(name))


def alerts(frame, limit, probability=None, trained=None, **options):
    wanted = replace(Wanted(LATEST, now=NOW, max_age=3 * HOUR, alert=limit, probability=probability), **options)
    result = forecast(trained or model(), frame, wanted)
    return result.alert, pl.concat(result.batches)


def test_a_good_run_says_nothing_and_gives_the_age(caplog):
    forecasts = live(NETWORK)
    assert forecasts.select("status", "age_hours", "issued").unique().rows() == [("ok", 0.5, END)]
    assert not caplog.messages


def test_the_clock_is_read_in_the_stations_own_time():
    local = datetime.now(UTC).replace(tzinfo=None, minute=0, second=0, microsecond=0) + 7 * HOUR
    moved = NETWORK.with_columns(TIME + (local - HOUR - END), utc_offset=7.0)
    assert live(moved, now=None)["age_hours"].is_between(0, 1.1).all()


def test_data_ahead_of_the_clock_is_named(caplog):
    ahead = datetime.now(UTC).replace(tzinfo=None, minute=0, second=0, microsecond=0) + 9 * HOUR
    forecasts = live(NETWORK.with_columns(TIME + (ahead - END), utc_offset=0.0), now=None)
    assert "ahead of the clock" in caplog.text
    assert (forecasts["issued"] < ahead - 8 * HOUR).all()


def test_now_hides_later_rows():
    then = END - 50 * HOUR
    assert_frame_equal(
        live(NETWORK, now=then).drop("observed"), live(NETWORK.filter(TIME.le(then)), now=then).drop("observed")
    )


@pytest.mark.parametrize(
    "frame",
    [NETWORK.filter(STATION.ne("a") | TIME.le(END - 5 * HOUR)), changed("pm25", None, 5)],
    ids=["silent", "dead"],
)
def test_a_late_station_is_marked_and_named_and_the_others_stand(frame, caplog):
    forecasts = live(frame)
    assert statuses(forecasts) == {"a": "late", "b": "ok", "c": "ok"}
    assert len(caplog.messages) == 1 and "a (5.5h)" in caplog.text
    assert_frame_equal(forecasts.tail(4), live(NETWORK).tail(4))
    assert statuses(live(frame, skip=["a"])) == {"b": "ok", "c": "ok"}
    assert len(caplog.messages) == 1


def test_a_station_that_closed_long_ago_costs_no_long_grid():
    frame = NETWORK.with_columns(pl.when(STATION == "a").then(TIME - 20_000 * HOUR).otherwise(TIME))
    source = Source(frame.lazy())
    tables = list(recent_tables(model(), source, station_records(model(), source, Clock(NOW))))
    assert [stations for _, stations in tables] == [["a"], ["b", "c"]]
    # The gate reads a week at each of two stations.
    assert max(table.frame.height for table, _ in tables) < 2 * 9 * 24
    assert_frame_equal(live(frame), live(NETWORK).filter(STATION != "a"))


def test_a_new_station_is_forecast_and_its_short_record_named(caplog):
    forecasts = live(NETWORK.filter(STATION.ne("c") | TIME.gt(END - 20 * HOUR)))
    assert statuses(forecasts) == {"a": "ok", "b": "ok", "c": "degraded"}
    assert "too little history at c: 20h of the 24h" in caplog.text


def test_one_whole_day_is_history_enough_for_a_daily_persistence(caplog):
    daily = train("persistence", NETWORK, Request(horizon="0,1", daily=True))
    assert set(live(NETWORK.filter(TIME.gt(END - 24 * HOUR)), daily)["status"]) == {"ok"}
    assert not caplog.messages


def test_python_takes_one_value_for_a_list_and_refuses_other_types():
    assert set(live(NETWORK.with_columns(STATION + "x"), skip="ax")["station"]) == {"bx", "cx"}
    task = train("mlr", NETWORK, Request(horizon=[1, 6], scale=[37, 50], months=1, features="pm25")).task
    assert (task.horizons, task.scale, task.months, task.features) == ((1, 6), "37_50", (1,), ("pm25",))
    for wrong in ({"thresholds": [float("nan")]}, {"issued": "2024-01-05"}, {"issued": LATEST, "max_age": "3h"}):
        with pytest.raises(UsageError):
            Wanted(**wrong)
    with pytest.raises(UsageError, match="takes a Wanted"):
        predict(model(), NETWORK, LATEST)


def test_a_renamed_column_is_named_with_its_match(caplog):
    with pytest.raises(DataError, match="did you mean 'temp_c'"):
        live(NETWORK.rename({"temp": "temp_c"}))
    frame = changed("temp", None, 2, "abc").with_columns(Lufttemperatur=pl.when(TIME.gt(END - 2 * HOUR)).then(20.0))
    assert set(live(frame)["status"]) == {"degraded"}
    assert "no station has temp after" in caplog.text and "'Lufttemperatur'" in caplog.text


@pytest.mark.parametrize("hours", [1, 30, 200])
@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        ("pm25", PM25 * 1000, "suspect"),
        ("pm25", PM25 / 1000, "suspect"),
        ("temp", pl.col("temp") + 273.15, "degraded"),
        ("co", pl.col("co") / 1000, "degraded"),
    ],
)
def test_a_changed_unit_is_named_and_not_believed(name, value, status, hours, caplog):
    forecasts = live(changed(name, value, hours))
    assert statuses(forecasts) == {"a": status, "b": "ok", "c": "ok"}
    assert len(caplog.messages) == 1 and f"--unit {name}=" in caplog.text and " at a," in caplog.text
    assert_frame_equal(forecasts.select("forecast"), live(changed(name, None, hours)).select("forecast"))


def test_a_changed_unit_everywhere_issues_nothing(caplog):
    with pytest.raises(DataError, match="nothing issued"):
        alerts(changed("pm25", PM25 * 1000, 2, "abc"), 37.5)
    assert "--unit pm25" in caplog.text
    with pytest.raises(DataError, match=r"nothing issued.*--unit pm25"):
        alerts(changed("pm25", PM25 / 1000, 2, "abc"), 37.5)
    # At c the air was clean, so its reading in the new unit is a possible one.
    clean_at_c = changed("pm25", PM25 / 10, 9, "c")
    with pytest.raises(DataError, match="nothing issued"):
        alerts(clean_at_c.with_columns(pl.when(TIME == END).then(PM25 * 1000).otherwise(PM25)), 37.5)


@pytest.mark.parametrize(("peak", "hours"), [(900, 1), (2500, 2), (3000, 100)])
def test_smoke_far_above_the_training_range_is_kept_and_alerts(peak, hours, caplog):
    assert model().ranges["pm25"][1] < 400
    watch, forecasts = alerts(changed("pm25", peak - (END - TIME).dt.total_hours(), hours), 300)
    assert statuses(forecasts)["a"] == "ok" and "far outside" in caplog.text
    assert forecasts["alert"].to_list() == [True] * 2 + [False] * 4
    with pytest.raises(CheckTripped, match="pm25 above 300 at a; the worst"):
        watch.raise_unless_clear()


def test_smoke_that_builds_up_to_any_height_is_kept():
    rising = 10_000 / 3 ** (END - TIME).dt.total_hours()
    assert statuses(live(changed("pm25", rising, 5)))["a"] == "ok"


@pytest.mark.parametrize("max_age", [None, 3 * HOUR])
def test_old_smoke_raises_no_alert(max_age):
    watch, forecasts = alerts(
        changed("pm25", 400.0, 30).filter(STATION.ne("a") | TIME.le(END - 9 * HOUR)), 250, max_age=max_age
    )
    assert forecasts["forecast"].max() > 250 and not forecasts["alert"].any()
    with pytest.raises(DataError, match="cannot judge the air at a"):
        watch.raise_unless_clear()


def test_a_dead_sensor_raises_no_alert_from_the_training_mean():
    _, forecasts = alerts(changed("pm25", None, 50), 1, max_age=None)
    assert statuses(forecasts)["a"] == "late" and forecasts["forecast"].min() > 1
    assert forecasts["alert"].to_list() == [False] * 2 + [True] * 4


def test_a_classifier_alerts_on_its_own_limits():
    trained = model("ann-ovr", "20,40")
    _, forecasts = alerts(NETWORK, 20, None, trained)
    assert forecasts["alert"].to_list() == (forecasts["class"] > 1).to_list()
    chances = forecasts["p2"] + forecasts["p3"]
    assert alerts(NETWORK, 20, chances.mean(), trained)[1]["alert"].to_list() == (chances > chances.mean()).to_list()
    with pytest.raises(UsageError, match="20, 40"):
        alerts(NETWORK, 37.5, None, trained)


def test_a_probability_decides_in_place_of_the_forecast():
    limit = round(live(NETWORK, model("auto"))["forecast"].max()) + 1
    _, forecasts = alerts(NETWORK, limit, 0.01, model("auto"))
    assert forecasts["alert"].any()
    assert forecasts["alert"].to_list() == (forecasts[f"p_over_{limit}"] >= 0.01).to_list()
    Path("m.model").write_bytes(to_bytes(model("auto")))
    line = f"pmtools predict m.model --latest --now {NOW.isoformat()} --alert {limit} --probability 0.01"
    assert "% chance for" in error(line, NETWORK.write_csv(), code=3)
    assert not alerts(NETWORK, limit, 0.9, model("auto"))[1]["alert"].any()
    with pytest.raises(UsageError, match="`auto` does"):
        alerts(NETWORK, limit, 0.6)


def test_a_table_without_stations():
    alone = NETWORK.filter(station="a").drop("station")
    watch, forecasts = alerts(alone, 0)
    assert "station" not in forecasts.columns
    assert forecasts["forecast"].to_list() == pytest.approx(predict(model(), alone)["forecast"][-2:].to_list())
    with pytest.raises(CheckTripped, match="above 0; the worst"):
        watch.raise_unless_clear()


def test_exit_codes_tell_smoke_from_a_broken_feed():
    Path("m.model").write_bytes(to_bytes(model()))
    NETWORK.write_parquet("archive.parquet")
    line = "pmtools predict m.model archive.parquet --latest --max-age 3h -o out.csv"
    assert "alert" in error(f"{line} --now {NOW.isoformat()} --alert 0", code=3)
    written = Path("out.csv").read_bytes()
    assert pl.read_csv(written)["alert"].all()
    assert "nothing issued" in error(f"{line} --alert 0", code=1)
    assert Path("out.csv").read_bytes() == written
    assert sh(f"{line} --now {NOW.isoformat()} --alert 900").stderr == ""
    assert "--alert" in error(f"{line} --probability 0.6", code=2)
