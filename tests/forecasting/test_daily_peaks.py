"""`--daily` forecasts a gas's peak, and every command means the same by it."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table

from pmtools import predict, train
from pmtools.errors import UsageError
from pmtools.features.request import Request, resolve
from pmtools.forecasting.wanted import Wanted

START = datetime(2024, 5, 1)
HOUR = timedelta(hours=1)
DAYS = 50


@pytest.fixture(scope="module")
def ozone():
    """(days, hours): an afternoon peak, whose height changes from day to day."""
    rng = np.random.default_rng(0)
    profile = np.exp(-(((np.arange(24) - 15) / 4) ** 2))
    days = 20 + rng.uniform(80, 240, (DAYS, 1)) * profile + rng.uniform(0, 5, (DAYS, 24))
    return np.where(rng.random(days.shape) < 0.03, np.nan, days.round(1))


@pytest.fixture(scope="module")
def observations(ozone):
    times = [START + n * HOUR for n in range(ozone.size)]
    frame = pl.DataFrame({"time": times, "o3": ozone.ravel(), "no2": ozone.ravel()[::-1] / 3}, nan_to_null=True)
    split = pl.when(pl.col("time") < START + timedelta(days=40)).then(pl.lit("train")).otherwise(pl.lit("test"))
    return frame.with_columns(station=pl.lit("a"), split=split)


def peak(day):
    return max(np.nanmean(day[n : n + 8]) for n in range(17) if np.isfinite(day[n : n + 8]).sum() >= 6)


@pytest.mark.parametrize(
    ("target", "scale", "label"),
    [
        ("o3", None, "o3:dailymax8h"),
        ("no2", None, "no2:dailymax1h"),
        ("pm25", None, "pm25:daily"),
        ("o3:daily", None, "o3:daily"),
        ("no2", "cn-2026", "no2:daily:class_cn-2026"),
        ("o3", "eu-2024", "o3:dailymax1h:class_eu-2024"),
        ("pm25", "eu-2024", "pm25:dailymax1h:class_eu-2024"),
        ("pm25:daily", "eu-2024", "pm25:daily:class_eu-2024"),
    ],
)
def test_the_statistic_is_the_one_named_or_else_the_standards(target, scale, label):
    assert resolve(Request(target, scale=scale, daily=True), ["time", "pm25", "o3", "no2"], HOUR).label == label


@pytest.mark.parametrize(
    ("request_", "step", "cause"),
    [
        (Request("o3:dailymax8h"), HOUR, "add --daily"),
        (Request("o3", daily=True), 3 * HOUR, "--target o3:daily"),
        (Request("o3:daily", scale="us-2024", daily=True), HOUR, "no classes for its daily mean"),
        (Request("o3", scale="us-2024"), 24 * HOUR, "no classes for its daily mean"),
    ],
)
def test_a_statistic_that_does_not_fit_is_refused(request_, step, cause):
    with pytest.raises(UsageError, match=cause):
        resolve(request_, ["time", "o3"], step)


def test_all_commands_agree_on_the_peak(ozone, observations):
    observations.write_parquet("obs.parquet")
    sh("pmtools train climatology --set seasonal=false --daily --target o3,no2 --horizon 1 obs.parquet -o m.model")
    sh("pmtools predict m.model obs.parquet --scale cn-2026 --target o3 -o f.parquet")
    forecasts = pl.read_parquet("f.parquet").filter(pl.col("issued").dt.hour() == 8).drop_nulls("observed")
    peaks = np.array([peak(day) for day in ozone])
    days = (forecasts["time"] - START).dt.total_days().to_numpy()
    assert forecasts["observed"].to_list() == pytest.approx(peaks[days])
    assert forecasts["baseline"].to_list() == pytest.approx(peaks[days - 2])
    assert forecasts["forecast"][0] == pytest.approx(peaks[:40].mean())
    assert forecasts["observed_class"].to_list() == [
        1 + (round(p) > np.array([100, 160, 215])).sum() for p in peaks[days]
    ]

    own = table("pmtools evaluate f.parquet").select("n", "rmse", "baseline_rmse", "accuracy").row(0)
    pl.read_parquet("f.parquet").drop("^(observed|baseline).*$").write_parquet("published.parquet")
    verified = table("pmtools evaluate published.parquet --observations obs.parquet --target o3")
    assert verified.select("n", "rmse", "baseline_rmse", "accuracy").row(0) == pytest.approx(own)

    rated = table("pmtools aqi f.parquet --target o3")
    assert rated["aqi_class"].to_list() == rated["class"].to_list()
    assert "holds forecasts of o3:dailymax8h" in error("pmtools aqi f.parquet --target o3:daily", code=2)
    assert "daily mean" in error("pmtools predict m.model obs.parquet --scale cn-2026", code=2)
    assert "--target o3:dailymax8h" in error(
        "pmtools train climatology --daily --target o3:daily,no2 obs.parquet --unless-worse -o m.model", code=2
    )


def test_auto_learns_todays_peak_as_the_day_goes_on(observations):
    model = train("auto", observations, Request("o3", "0..1", daily=True), {"effort": "quick"})
    today = predict(model, observations, Wanted()).filter(horizon=0).drop_nulls("observed")
    errors = today.group_by(hour=pl.col("issued").dt.hour()).agg((pl.col("forecast") - pl.col("observed")).abs().mean())
    error_at = dict(errors.rows())
    assert error_at[23] < 0.01 and error_at[20] < error_at[5] / 3
    evening = today.filter(pl.col("issued").dt.hour() >= 20)
    assert (evening["q10"] > evening["observed"] - 0.01).all()

    # Nothing after the issue time counts.
    noon = START + timedelta(days=45, hours=12)
    changed = observations.with_columns(o3=pl.when(pl.col("time") > noon).then(400).otherwise("o3"))
    before, after = (predict(model, each, Wanted()).filter(issued=noon) for each in (observations, changed))
    assert before.select("forecast", "q10").equals(after.select("forecast", "q10"))
