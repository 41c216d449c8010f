"""The numbers of `variation`, `rose`, `polar`, `trend` and `pairs`, beside R's openair and plain calculations."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from hypothesis import given, settings
from hypothesis import strategies as st
from pipes import in_bash
from polars.testing import assert_frame_equal
from references import daily, oracle
from scipy import signal, stats

import pmtools
from pmtools.errors import DataError, UsageError
from pmtools.report.analyses import ANALYSES
from pmtools.report.analyses.theil_sen import fit_line
from pmtools.report.plots.command import PlotOptions, plot, plot_table

OPENAIR = oracle("openair_analyses.json")
HOURS = oracle("openair_hourly_input.csv").select(
    pl.col("date").str.to_datetime("%Y-%m-%dT%H:%M:%SZ").alias("time"), pl.exclude("date")
)
DAYS = daily(pm10=oracle("daily_pm10_input.csv")["pm10"])


def numbers(kind, observations, **options):
    return plot_table(kind, observations, PlotOptions(**options))


def network(**stations):
    return pl.concat(rows.with_columns(station=pl.lit(name)) for name, rows in stations.items())


def wander(random, count, correlation):
    return signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], random.normal(size=count + 50))[50:]


@pytest.mark.parametrize(("cycle", "rows"), [("hour", HOURS), ("week", HOURS), ("weekday", DAYS), ("month", DAYS)])
def test_variation_has_openairs_means(cycle, rows):
    means = numbers("variation", rows, columns=["pm10"]).filter(cycle=cycle)["mean"]
    assert means.to_list() == pytest.approx([mean for mean in OPENAIR[cycle] if mean is not None])


def test_a_months_interval_is_students_over_the_years():
    rows = daily(temp=np.random.default_rng(0).normal(size=5 * 365))
    januaries = rows.filter(pl.col("time").dt.month() == 1).group_by(pl.col("time").dt.year()).mean()["temp"]
    found = numbers("variation", rows, columns=["temp"]).filter(month=1)
    assert found.select("low", "high").row(0) == pytest.approx(stats.ttest_1samp(januaries, 0).confidence_interval())


def test_copies_of_a_station_and_the_seasons_change_no_interval():
    alone = numbers("variation", DAYS).drop("n")
    assert_frame_equal(numbers("variation", network(a=DAYS, b=DAYS, c=DAYS)).drop("n"), alone)

    plain = DAYS.select("time", temp=pl.col("pm10") / 4)
    seasonal = plain.with_columns(pl.col("temp") + pl.col("time").dt.month())
    widths = [
        numbers("variation", rows, columns=["temp"]).select(pl.col("high") - pl.col("low"))
        for rows in (plain, seasonal)
    ]
    assert_frame_equal(*widths)


def test_intervals_of_autocorrelated_days_hold_the_truth():
    random = np.random.default_rng(0)
    records = {f"s{number}": daily(pm25=np.exp(3 + 0.6 * wander(random, 730, 0.7))) for number in range(30)}
    found = numbers("variation", network(**records), by=["station"])
    holds = found.group_by("cycle").agg(pl.lit(np.exp(3 + 0.6**2 / 2)).is_between("low", "high").mean())
    assert all(0.9 < share < 0.995 for _, share in holds.rows())


def test_a_short_record_has_means_but_no_interval(caplog):
    found = numbers("variation", HOURS)
    assert (found["mean"].null_count(), found["low"].count()) == (0, 0)
    assert "no interval" in caplog.text
    assert plot("variation", HOURS).get_supxlabel() == "Means"


@pytest.mark.parametrize(
    ("name", "options"),
    [("wind_rose", {"calm": 1.1}), ("pollution_rose", {"columns": ["pm10"], "scale": "30,50", "calm": 0})],
)
def test_roses_have_openairs_percentages(name, options):
    found = numbers("rose", HOURS.drop_nulls(["ws", "wd"]), **options)
    assert found["percent"].sum() == pytest.approx(100)
    summed = found.filter(~pl.col("calm")).with_columns(pl.col("percent").cum_sum().over("wd"))
    for number in range(1, len(OPENAIR[name])):
        expected = dict(zip(np.mod(OPENAIR[name]["wd"], 360), OPENAIR[name][f"Interval{number}"], strict=True))
        assert dict(summed.filter(pl.col("class") == number).select("wd", "percent").rows()) == pytest.approx(expected)
    if name == "wind_rose":
        assert 0 < found.filter("calm")["percent"].item() == pytest.approx(OPENAIR["calm"], abs=0.05)


@pytest.mark.parametrize(("rounding", "sectors"), [(45, 8), (22.5, 16), (10, 12), (0.25, 16)])
def test_even_winds_give_a_round_rose_however_they_were_rounded(rounding, sectors):
    directions = np.arange(rounding, 360 + rounding, rounding)
    petals = numbers("rose", daily(wd=directions, ws=np.full(len(directions), 3))).filter(pl.col("n") > 0)
    assert petals["percent"].to_list() == pytest.approx([100 / sectors] * sectors)


def test_a_calm_needs_no_direction_and_other_winds_do(caplog):
    rows = daily(ws=[0, 0.4, 3, 3, 3], wd=[np.nan, 90, 180, 180, np.nan], pm25=[80, 60, 10, 20, 500])
    found = numbers("rose", rows, columns=["pm25"], scale="50").filter(pl.col("n") > 0)
    assert found.select("calm", "wd", "percent", "mean").rows() == [(False, 180, 50, 15), (True, None, 50, 70)]
    assert "1 of 5 readings of pm25 are left out" in caplog.text
    with_vaneless = network(a=rows, b=rows.with_columns(wd=pl.lit(None, pl.Float64)))
    assert_frame_equal(numbers("rose", with_vaneless), numbers("rose", rows))
    with pytest.raises(DataError, match="has the wind beside it"):
        numbers("rose", rows.with_columns(wd=None))


def test_an_east_wind_is_drawn_to_the_right():
    rows = daily(ws=np.full(20, 3), wd=np.full(20, 90), pm25=np.arange(20))
    for kind in ("rose", "polar"):
        paths = plot(kind, rows).axes[0].collections[0].get_paths()
        x, y = np.vstack([path.vertices for path in paths]).T
        assert x.min() > 0
        assert y.mean() == pytest.approx(0, abs=0.05)


def test_polar_is_the_weighted_mean_that_the_manual_describes():
    found = numbers("polar", HOURS, columns=["o3"], calm=0)
    ws, wd, o3 = HOURS.select("ws", "wd", "o3").drop_nulls().to_numpy().T
    spread = found["ws"].max() / 20
    for speed, direction, mean in found.select("ws", "wd", "mean").drop_nulls().gather_every(17).rows():
        sharpness = speed**2 / ((speed * np.radians(10)) ** 2 + spread**2)
        weights = stats.norm.pdf(ws, speed, spread) * np.exp(sharpness * np.cos(np.radians(wd - direction)))
        assert mean == pytest.approx(np.average(o3, weights=weights), rel=0.03)


def test_polar_follows_openairs_surface():
    found = numbers("polar", HOURS, columns=["o3"])
    angles = np.radians(found["wd"].to_numpy())
    east, north = found["ws"].to_numpy() * [np.sin(angles), np.cos(angles)]
    u, v, z = (np.array(OPENAIR["polar"][name]) for name in "uvz")
    ours = found["mean"].to_numpy()[np.hypot(u[:, None] - east, v[:, None] - north).argmin(axis=1)]
    known = np.isfinite(ours)
    assert known.sum() > 30
    assert np.corrcoef(ours[known], z[known])[0, 1] > 0.8


def test_trend_is_near_openairs():
    slope, low, high = numbers("trend", DAYS).select("slope", "low", "high").row(0)
    assert low < OPENAIR["slope"] < high
    assert slope == pytest.approx(OPENAIR["slope_after_periodic_stl"], abs=0.2)


def test_the_line_is_theil_sens_through_the_deseasonalised_months():
    months = np.delete(np.arange(5, 47), [7, 8, 20])
    means = 50 - 3 * months / 12 + 20 * np.cos(months * np.pi / 6)
    assert fit_line(months, means).slope == pytest.approx(-3)

    line = fit_line(months, means + np.random.default_rng(0).normal(size=len(months)))
    plain = stats.theilslopes(line.deseasonalised, months / 12)
    assert line.slope == pytest.approx(plain.slope)
    assert line.low < plain.low_slope < plain.high_slope < line.high < 0
    assert line.p < 0.001


def test_autocorrelated_months_without_a_trend_seldom_show_one():
    random = np.random.default_rng(0)
    lines = [fit_line(np.arange(60), wander(random, 60, 0.6)) for _ in range(400)]
    assert 0.02 < np.mean([line.p < 0.05 for line in lines]) < 0.09
    assert all((line.p < 0.05) == (line.low * line.high > 0) for line in lines)


@pytest.mark.parametrize("years", [4, 10])
def test_one_season_whose_months_move_together_is_worth_one_value_a_year(years):
    random = np.random.default_rng(0)
    months = (12 * np.arange(years)[:, None] + [2, 3, 4]).ravel()
    ratios = []
    for _ in range(50):
        seasons = random.normal(size=years)
        line = fit_line(months, np.repeat(seasons, 3) + 0.1 * random.normal(size=len(months)))
        margin = stats.t.ppf(0.975, years - 2) * stats.linregress(np.arange(years), seasons).stderr
        ratios.append((line.high - line.slope) / margin)
    assert 0.8 < np.median(ratios) < 1.4


def test_a_station_that_joins_makes_no_trend(caplog):
    late = pl.col("time") >= datetime(2003, 1, 1)
    joiner = DAYS.filter(late).with_columns(pl.col("pm10") + 100)
    alone = numbers("trend", DAYS)["slope"].item()
    assert numbers("trend", network(old=DAYS, new=joiner))["slope"].item() == pytest.approx(alone)
    assert numbers("trend", network(old=DAYS, new=joiner), by=["station"])["station"].to_list() == ["old"]
    assert "no trend for pm10 new" in caplog.text
    with pytest.raises(DataError, match="share no month"):
        numbers("trend", network(old=DAYS.filter(~late), new=joiner))


def test_a_month_needs_three_quarters_of_its_values():
    assert [numbers("trend", DAYS[days:])["months"].item() for days in (7, 8)] == [36, 35]


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_pairs_has_openairs_correlations(method):
    expected = {(x, y): value for x, y, value in zip(*OPENAIR[method].values(), strict=True)}
    found = numbers("pairs", HOURS)
    assert found.height == 10
    assert found[method].to_list() == pytest.approx([expected[pair] for pair in found.select("x", "y").rows()])


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.sampled_from([np.nan, -1.5, -0.0, 0, 2, 7])] * 2), max_size=12))
def test_spearman_is_scipys_with_ties_and_gaps(rows):
    x, y = np.array([(1, 2), (2, 1), (3, 3), *rows], float).T
    found = numbers("pairs", daily(temp=x, dewp=y))["spearman"].item()
    assert found == pytest.approx(stats.spearmanr(x, y, nan_policy="omit").statistic, abs=1e-12)


@pytest.mark.parametrize("kind", ANALYSES)
def test_the_command_gives_pythons_table_without_impossible_values(kind):
    rows = pmtools.sample(1, 731 if kind == "trend" else 40)
    is_spoilt = pl.col("time").dt.hour() == 3
    rows.with_columns(pl.when(is_spoilt).then(-999).otherwise(pl.col("pm25", "ws")).name.keep()).write_parquet("o.pq")
    expected = numbers(kind, rows.with_columns(pl.when(~is_spoilt).then(pl.col("pm25", "ws"))))
    assert "impossible" in sh(f"pmtools plot {kind} o.pq -o numbers.parquet").stderr
    assert_frame_equal(pl.read_parquet("numbers.parquet"), expected)
    assert table(f"pmtools plot {kind} o.pq --to csv").columns == expected.columns


@pytest.mark.parametrize("kind", ANALYSES)
def test_filled_values_are_left_out(kind, caplog):
    rows = pmtools.sample(1, 731 if kind == "trend" else 31)
    is_filled = pl.col("time").dt.hour() == 3
    filled = rows.with_columns(pm25=pl.when(is_filled).then(500).otherwise("pm25"), pm25_filled=is_filled)
    measured = rows.with_columns(pl.when(~is_filled).then("pm25"))
    columns = ["pm25", "ws"] if kind == "pairs" else ["pm25"]
    assert_frame_equal(numbers(kind, filled, columns=columns), numbers(kind, measured, columns=columns))
    assert "fill" not in caplog.text


def test_series_draws_filled_values_apart_or_says_that_it_does_not(caplog):
    gap = [np.nan, 1, 1, np.nan]
    rows = daily(pm25=[10, 20, 30, 40], ws=[1, 2, 3, 4], pm25_q10=np.multiply(gap, 5), pm25_q90=np.multiply(gap, 50))
    rows = rows.with_columns(pm25_filled=pl.col("pm25_q10").is_not_null())
    figure = plot("series", rows)
    observed, filled = (line.get_ydata() for line in figure.axes[0].lines)
    np.testing.assert_equal([observed, filled], [[10, np.nan, np.nan, 40], [np.nan, 20, 30, np.nan]])
    assert [text.get_text() for text in figure.legends[0].texts] == ["observed", "filled", "80% interval"]
    assert not caplog.text
    plot("series", rows, PlotOptions(columns=["pm25", "ws"]))
    assert "pm25 include those that `pmtools fill` estimated" in caplog.text


def test_a_table_does_not_wait_for_matplotlib():
    HOURS.write_csv("obs.csv")
    done = in_bash("pmtools plot rose obs.csv --to markdown", b"", {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.startswith(b"| ")
    assert b"polars" in done.stderr
    assert b"matplotlib" not in done.stderr


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        ("series -o a.csv", 2, "gives no table"),
        ("rose --to csv --size 8cm", 2, "does not use --size"),
        ("rose --to csv --columns pm25,pm10", 2, "takes one column"),
        ("rose --to csv --by ws", 2, "--by takes station"),
        ("polar --to csv --calm 50", 2, "--calm takes"),
        ("polar --to csv --until 2003-08-01T02:00", 1, "often enough"),
        ("variation --to csv --columns wd", 2, "plot rose"),
        ("variation --to csv --by hour", 2, "by hour already"),
        ("trend --to csv", 1, "two years"),
        ("pairs --to csv --columns pm25", 2, "two columns"),
    ],
)
def test_what_cannot_be_done_is_explained(words, code, says):
    HOURS.write_csv("obs.csv")
    assert says in error(f"pmtools plot {words} obs.csv", code=code)


def test_describe_by_periods(observations):
    observations.write_parquet("obs.parquet")
    found = table("pmtools describe obs.parquet --columns pm25 --by hour")
    groups = observations.group_by("station", hour=pl.col("time").dt.hour())
    expected = groups.agg(mean=pl.col("pm25").mean(), coverage=pl.col("pm25").count() / 20).sort("station", "hour")
    assert_frame_equal(found.select(expected.columns), expected, check_dtypes=False)
    assert "gaps" not in found.columns

    # The last two days of January and the first of February are absent.
    months = pmtools.describe(pl.concat([DAYS[:29], DAYS[32:59]]), by="year,month")
    assert months.select("year", "month", "n", "longest_gap").rows() == [
        (2001, "2001-01", 29, 2),
        (2001, "2001-02", 27, 1),
    ]
    assert pmtools.describe(DAYS[:365], by="season").select("season", "n").rows()[:2] == [("DJF", 90), ("MAM", 92)]
    with pytest.raises(DataError, match="no hours"):
        pmtools.describe(DAYS, by="hour")
    with pytest.raises(UsageError, match="--by takes"):
        pmtools.describe(DAYS, by="week")
