"""The gases: each standard's own tables, units and means, and what happens when one of them is missing."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table

from pmtools import aqi
from pmtools.errors import DataError, UsageError
from pmtools.standards.classing import class_edges
from pmtools.standards.index import load_standard
from pmtools.standards.scales import standard_names

START = datetime(2024, 6, 1)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
# µg/m³ in one ppb at 25 °C.
O3, NO2, SO2, CO = (mass / 24.45 for mass in (48.00, 46.01, 64.07, 28.01))


def observations(step=HOUR, **columns):
    count = len(next(iter(columns.values())))
    values = {name: pl.Series(numbers, dtype=pl.Float64) for name, numbers in columns.items()}
    return pl.DataFrame({"time": [START + n * step for n in range(count)], **values})


def clean(count):
    return [3 + n % 3 / 10 for n in range(count)]


def forecasts(step=HOUR, issued=START - HOUR, **targets):
    parts = [
        observations(step, forecast=values).with_columns(target=pl.lit(target), station=pl.lit("a"), issued=issued)
        for target, values in targets.items()
    ]
    return pl.concat(parts)


@pytest.mark.parametrize(
    ("name", "gas", "level", "hourly", "daily"),
    [
        # Cut to 78 ppb, this is 101 + 49 * 7 / 14.
        ("us-2024", "o3", 78.53 * O3, 126, 126),
        ("us-2024", "co", 8400 * CO, 90, 90),
        ("us-2024", "no2", 100.9 * NO2, 100, 100),
        ("us-2024", "o3", 250 * O3, 300, 300),
        ("us-2024", "o3", 604 * O3, 500, 500),
        ("us-2024", "so2", 305 * SO2, 201, 201),
        ("us-2012", "so2", 804 * SO2, 400, 400),
        ("th-2023", "o3", 70 * O3, 100, 100),
        ("th-2023", "co", 6500 * CO, 51, 51),
        ("th-2018", "no2", 340 * NO2, 200, 200),
        ("vn-2019", "o3", 170, 63, 150),
        ("vn-2019", "co", 30_000, 100, 100),
        ("co-2017", "o3", 139, 101, 101),
        ("co-2017", "o3", 795, 301, 301),
        ("cn-2012", "no2", 80, 40, 100),
        ("cn-2012", "o3", 231, 116, 166),
        ("cn-2012", "so2", 1200, 250, 250),
        ("cn-2026", "so2", 1200, 200, 250),
        ("cn-2012", "o3", 1000, 400, 400),
        ("cn-2026", "o3", 1000, 400, 300),
        ("cn-2026", "co", 4040, 40, 100),
        ("in-2014", "co", 6000, 150, 150),
        ("in-2014", "no2", 130, 150, 150),
    ],
)
def test_a_steady_gas(name, gas, level, hourly, daily):
    hours = observations(**{gas: [level] * 24})
    assert aqi(hours, name)["aqi"][-1] == hourly
    assert aqi(hours, name, averaging="day")["aqi"].unique().to_list() == [daily]


@pytest.mark.parametrize(
    ("name", "gas", "usual", "spike", "index"),
    [
        # An hour of 162 ppb gives 101 + 49 * 37 / 39, above the 8-hour mean's 126.
        ("us-2024", "o3", 66.5 * O3, 162 * O3, 147),
        ("us-2024", "o3", 20 * O3, 124 * O3, 31),
        ("us-2024", "so2", 10 * SO2, 900 * SO2, 200),
        # India reads the hour only once the 8-hour mean is past 208.
        ("in-2014", "o3", 80, 240, 100),
        ("in-2014", "o3", 200, 478, 350),
        ("cn-2012", "so2", 100, 900, 200),
    ],
)
def test_one_high_hour(name, gas, usual, spike, index):
    assert aqi(observations(**{gas: [usual] * 23 + [spike]}), name)["aqi"][-1] == index


def test_classes_without_an_index():
    ozone = observations(o3=[50] * 14 + [110] * 8 + [170, 50])
    assert aqi(ozone, "eu-2024")["aqi_class"][-4:].to_list() == [3, 3, 5, 1]
    assert aqi(ozone, "eu-2024", averaging="day")["aqi_class"].unique().to_list() == [5]
    assert aqi(ozone, "who-2021")["aqi_label"].unique().to_list() == ["Meets interim target 2"]


def test_what_etl_makes_of_ppb_falls_on_the_published_side_of_each_limit():
    rows = "".join(f"2024-06-01T0{n}:00,{ppb}\n" for n, ppb in enumerate([53, 54, 60, 61, 100, 101, 106, 107]))
    for name, classes in (("us-2024", [1, 2, 2, 2, 2, 3, 3, 3]), ("th-2023", [1, 1, 1, 2, 2, 2, 2, 3])):
        rated = table(f"pmtools etl | pmtools aqi --standard {name}", "time,no2 (ppb)\n" + rows)
        assert rated["aqi_class"].to_list() == classes


@pytest.mark.parametrize("name", standard_names())
def test_class_index_and_edges_agree_in_every_table(name):
    for standard in (load_standard(name), load_standard(name).for_days()):
        for column, each in standard.columns.items():
            edges = np.array(standard.edges(column))
            assert len(edges) == len(standard.limits(column))
            values = pl.Series(np.sort(np.concatenate([edges - 1e-4, edges + 1e-4])))
            rated = pl.DataFrame({"x": values}).select(
                index=standard.index(pl.col("x"), column), number=standard.classes(pl.col("x"), column)
            )
            assert rated["number"].to_list() == [each.first_class + (value > edges).sum() for value in values]
            if standard.knots and name != "my-api":
                tops = standard.knots[: len(standard.labels) - 1]
                for index, number in rated.drop_nulls().rows():
                    assert number == 1 + sum(index > top for top in tops)


@pytest.mark.parametrize(("name", "means_needed"), [("us-2024", 13), ("cn-2026", 14)])
def test_the_highest_8_hour_mean_matches_its_definition(name, means_needed):
    rng = np.random.default_rng(0)
    days = np.where(rng.random((60, 24)) < 0.15, np.nan, rng.uniform(20, 200, (60, 24)))
    expected = []
    for day in days:
        means = [np.nanmean(day[n : n + 8]) for n in range(17) if np.isfinite(day[n : n + 8]).sum() >= 6]
        expected.append(max(means) if len(means) >= means_needed else None)
    assert 5 < expected.count(None) < 55
    rated = aqi(observations(o3=days.ravel()).fill_nan(None), name, averaging="day")
    assert rated["aqi_concentration"][::24].to_list() == pytest.approx(expected, abs=1e-6)


def test_a_daily_mean_of_ozone_never_passes_for_its_peak(caplog):
    days = observations(DAY, pm25=[30, 30], o3=[120, 90], no2=[80, 10])
    assert aqi(days, "cn-2012").select("aqi", "aqi_inputs").rows() == [(100, "pm25 no2"), (43, "pm25 no2")]
    assert "leave out o3" in caplog.text
    # Yet the peak is at least the mean.
    assert aqi(days.with_columns(o3=231.0), "cn-2012")["aqi"].to_list() == [166, 166]
    with pytest.raises(DataError, match="highest 8-hour mean of o3"):
        aqi(days.select("time", "o3"), "cn-2012")
    peaks = days.with_columns(pl.Series("o3:dailymax8h", [231.0, -999.0]))
    assert aqi(peaks, "cn-2012").select("aqi", "aqi_inputs").rows() == [(166, "pm25 o3 no2"), (43, "pm25 no2")]

    for target in ("o3", "o3:daily", "o3:dailymax1h"):
        with pytest.raises(DataError, match=r"--target o3:dailymax8h.*add --target pm25"):
            aqi(forecasts(DAY, **{"pm25:daily": [30, 30], target: [120, 90]}), "cn-2012")
    with pytest.raises(UsageError, match="no classes for its daily mean"):
        class_edges("cn-2012", "o3", day_hours=24)
    aqi(observations(o3=[100] * 48), "cn-2012").write_csv("rated.csv")
    assert "daily mean" in error("pmtools plot calendar rated.csv --columns o3 --scale cn-2012 -o a.svg", code=2)


@pytest.mark.parametrize("failure", [None, 99_000])
def test_a_dead_gas_monitor_leaves_the_class_and_a_warning(failure, caplog):
    hours = observations(pm25=clean(48), o3=[200] * 44 + [failure] * 4)
    now = aqi(hours, "th-2023", latest=True, now=START + 2 * DAY)
    assert now.select("time", "aqi_class", "aqi_inputs").rows() == [(START + 47 * HOUR, 1, "pm25")]
    assert "leave out o3" in caplog.text


def test_gases_alone_give_no_class_where_particles_are_measured():
    hours = observations(pm25=clean(20), no2=[10] * 20)
    assert aqi(hours, "th-2023")["aqi_inputs"].to_list() == [None] * 17 + ["pm25 no2"] * 3
    ahead = forecasts(pm25=clean(20), no2=[10] * 20)
    assert aqi(ahead, "th-2023")["aqi_inputs"].to_list() == ([None] * 17 + ["pm25 no2"] * 3) * 2


def test_hourly_forecasts_of_ozone_join_the_hours_measured():
    past = observations(o3=[40] * 4 + [200] * 4).with_columns(pl.col("time") - 8 * HOUR, station=pl.lit("a"))
    rated = aqi(forecasts(o3=[200, 200, 440]), "co-2017", observations=past)
    assert rated["aqi_concentration"].to_list() == [140, 160, 440]


def test_days_and_hours_in_one_table_have_their_own_limits():
    both = pl.concat([forecasts(no2=[80, 80]), forecasts(DAY, **{"no2:daily": [80, 80]})])
    assert aqi(both[[2, 0, 3, 1]], "cn-2012")["aqi"].to_list() == [100, 40, 100, 40]


def test_a_target_that_is_late_or_has_no_rows_is_left_out_and_named(caplog):
    both = forecasts(DAY, **{"pm25:daily": [30, 30], "o3:dailymax8h": [231, 231]})
    assert aqi(both, "cn-2012")["aqi"].to_list() == [166] * 4
    assert not caplog.text

    is_ozone = pl.col("target") != "pm25:daily"
    late = both.with_columns(status=pl.when(is_ozone).then(pl.lit("late")).otherwise(pl.lit("ok")))
    assert aqi(late, "cn-2012")["aqi"].to_list() == [43, 43, None, None]
    assert "at a leave out o3" in caplog.text

    particles = both.filter(~is_ozone)
    aqi(pl.concat([both, particles.with_columns(station=pl.lit("b"))]), "cn-2012")
    assert "at b leave out o3" in caplog.text
    aqi(particles, "cn-2012", observations=observations(pm25=[5, 6], o3=[7, 8]))
    assert "leave out o3, which the observations have" in caplog.text


def test_own_tables_of_gases():
    Path("own.toml").write_text(
        "knots = [50, 100]\no3 = [{ hours = 2, unit = 'ppm', limits = [0.05, 0.1] },"
        "{ hours = 1, first_class = 2, start = 300, limits = [400] }]"
    )
    rated = aqi(observations(o3=[40 * O3, 10 * O3, 0, 380]), "own.toml")
    assert rated["aqi"].to_list() == [None, 25, 5, 97]
    assert b"1,,,50,98.2" in sh("pmtools aqi --list --standard own.toml").stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pm25 = {limits = [5], unit = 'ppb'}", "`unit` of: ug/m3"),
        ("o3 = {limits = [5], hours = 48}", "from 1 to 24"),
        ("o3 = {limits = [5], only = 'weeks'}", "`only`"),
        ("o3 = {limits = [5], capped = true}", "two `limits`"),
        ("o3 = {limits = [5], start = 2}", "`first_class`"),
        ("o3 = {limits = [5], start = 2, first_class = 2}", "from class 1"),
        ("o3 = [{limits = [5]}, {limits = [6]}]", "`hours` of its own"),
        ("o3 = [{limits = [5], hours = 8}, {limits = [6], hours = 1, start = 7, first_class = 2}]", "to rise"),
        ("knots = [10, 20]\no3.limits = [5, 5]", "rising"),
        ("o3 = []", "no pollutant"),
    ],
)
def test_a_wrong_table_of_a_gas_is_explained(text, cause):
    Path("own.toml").write_text(text)
    with pytest.raises(DataError, match=cause):
        load_standard("own.toml")
