from datetime import datetime, timedelta

import polars as pl
import pytest
from commands import error, sh, table

from pmtools import evaluate

# Episodes above 50 begin on the 2nd and the 6th. The 9th follows a day of which nothing is known.
OBSERVED = [10, 60, 70, 20, 20, 90, 30, None, 80]
FORECAST = [55, 40, 65, 55, 55, 60, 10, 10, 60]
CHANCE = [0.6, 0.3, 0.9, 0.5, 0.29, 0.7, 0.0, 0.1, 0.8]
COUNTS = ["hits", "misses", "false_alarms"]
FIRST_DAY_COUNTS = [f"first_day_{name}" for name in COUNTS]


@pytest.fixture
def days():
    times = [datetime(2024, 3, day) for day in range(1, 10)]
    rows = pl.DataFrame({"time": times, "observed": OBSERVED, "forecast": FORECAST, "p_over_50": CHANCE})
    return rows.with_columns(station=pl.lit("a"), target=pl.lit("pm25"), issued=pl.col("time") - timedelta(days=1))


def test_counts_by_hand_for_each_rule_and_for_first_days(days):
    assert evaluate(days, exceed=50).select(*COUNTS, *FIRST_DAY_COUNTS).rows() == [(3, 1, 3, 1, 1, 1)]
    scores = evaluate(days, exceed=50, probability="0.3,0.5")
    assert scores.select("probability", *COUNTS, *FIRST_DAY_COUNTS).rows() == [
        (0.3, 4, 0, 2, 2, 0, 0),
        (0.5, 3, 1, 2, 1, 1, 0),
    ]
    assert scores["first_day_pod"].to_list() == [1, 0.5]
    assert scores["first_day_exceed_brier"][0] == pytest.approx((0.7**2 + 0.29**2 + 0.3**2) / 3)


def test_the_day_before_comes_from_the_archive_even_if_it_had_no_forecast(days):
    archive = days.select("time", "station", pm25="observed")
    published = days.filter(pl.col("time").dt.day().is_in([2, 3, 6])).drop("observed").with_columns(horizon=1)
    assert evaluate(published, exceed=50, observations=archive).select("events", "first_day_events").rows() == [(3, 2)]


def test_each_target_has_its_own_limits(days):
    pl.concat([days, days.with_columns(target=pl.lit("pm10:daily"))]).write_csv("f.csv")
    scores = table("pmtools evaluate f.csv --exceed pm25=50,pm25=75,pm10=65 --metrics events")
    assert scores.select("target", "limit", "events").rows() == [
        ("pm10:daily", 65, 3),
        ("pm25", 50, 4),
        ("pm25", 75, 2),
    ]
    assert "--exceed pm10=LIMIT,pm25=LIMIT" in error("pmtools evaluate f.csv --exceed 50", code=2)
    assert "a limit for o3" in error("pmtools evaluate f.csv --exceed o3=50", code=2)
    assert "--exceed 75 to `pmtools predict`" in error("pmtools evaluate f.csv --exceed pm25=75 --probability 0.3")
    assert "goes with --exceed" in error("pmtools evaluate f.csv --probability 0.3", code=2)
    assert "at most 1" in error("pmtools evaluate f.csv --exceed pm25=50 --probability 30", code=2)
    days.with_columns(pl.col("p_over_50").shift()).write_csv("f.csv")
    assert "1 forecasts have no `p_over_50`" in error("pmtools evaluate f.csv --exceed 50 --probability 0.3")


def test_suspect_data_never_warns(days):
    suspect = days.with_columns(status=pl.when(pl.col("observed") == 90).then(pl.lit("suspect")))
    assert evaluate(suspect, exceed=50).select(COUNTS).rows() == [(2, 2, 3)]


def test_the_scored_warnings_are_the_alerts_that_predict_gives():
    sh("pmtools sample --stations 1 --days 8 -o obs.csv")
    rule = "37.5 --probability 0.3"
    sh(f"pmtools predict pretrained obs.csv --horizon 3 --scale th-2023 --alert {rule} -o f.csv", code=3)
    rows = pl.read_csv("f.csv").drop_nulls(["observed", "baseline"])
    alerts = rows.filter("alert")["observed"]
    expected = [((alerts > 37.5).sum(), (alerts <= 37.5).sum())]
    assert min(expected[0]) > 0
    assert table(f"pmtools evaluate f.csv --exceed {rule}").select("hits", "false_alarms").rows() == expected
    # A table of classes alone has the same chance, as the sum of those of the classes above the limit.
    rows.drop("forecast", "q10", "q90", "p_over_37.5").write_csv("classes.csv")
    assert table(f"pmtools evaluate classes.csv --exceed {rule}").select("hits", "false_alarms").rows() == expected
    assert "15, 25, 37.5, 75" in error("pmtools evaluate classes.csv --exceed 40", code=2)
