"""What a reader needs of a figure: names, values, dates, an order, and no classes that nobody chose."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_hex
from matplotlib.dates import num2date

from pmtools import fuzzify
from pmtools.errors import UsageError
from pmtools.ingest.synthetic import sample
from pmtools.report.plots.command import PlotOptions, plot
from pmtools.report.plots.drawing.bins import bin_edges

ONE = pl.col("station") == "synthetic-01"


def draw(kind, table, **options):
    return plot(kind, table, PlotOptions(**options))


def titles(figure):
    return [axes.get_title("left") for axes in figure.axes]


def legend(figure):
    return [text.get_text() for each in figure.legends for text in each.get_texts()]


def row_names(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def test_no_standard_is_assumed(forecasts, observations):
    plain = forecasts.filter(ONE).drop("^.*class$").with_columns(target=pl.lit("pm25"))
    assert not draw("forecast", plain).axes[0].patches
    assert draw("forecast", plain, scale="us-2024").axes[0].patches
    with pytest.raises(UsageError, match="--scale"):
        draw("classes", observations)


def test_stations_go_by_their_names_and_in_their_order(observations, forecasts):
    ids = dict(zip(observations["station"].unique().sort(), ["100", "12", "6", "7"], strict=True))
    name = pl.col("station").replace_strict({"100": "Sur", "12": "Centro", "6": "Sur"}, default=None)
    named = observations.with_columns(pl.col("station").replace(ids)).with_columns(name=name)
    expected = ["Sur (6)", "7", "Centro", "Sur (100)"]
    assert titles(draw("series", named)) == expected
    assert [label.split("  ")[0] for label in row_names(draw("coverage", named).axes[0])] == expected
    assert (
        titles(draw("forecast", forecasts.with_columns(pl.col("station").replace(ids)), observations=named)) == expected
    )


def test_a_year_ahead_is_mostly_forecast_with_each_model_and_region_in_its_place():
    days = pl.datetime_range(date(2020, 1, 1), date(2022, 12, 31), "1d", time_unit="us", eager=True).alias("time")
    observed = days.to_frame().join(pl.DataFrame({"station": ["HPR", "LPR", "MPR"], "pm25": 9.0}), how="cross")
    ahead = observed.filter(pl.col("time").dt.year() == 2022).select(
        "station", "time", issued=datetime(2021, 12, 31), horizon=pl.col("time").dt.ordinal_day(), forecast=8.0
    )
    both = ahead.join(pl.DataFrame({"model": ["a", "b"]}), how="cross")
    figure = draw("forecast", both, observations=observed, by=["model"])
    assert titles(figure) == ["HPR, a", "HPR, b", "MPR, a", "MPR, b", "LPR, a", "LPR, b"]
    assert 365 / np.ptp(figure.axes[0].get_xlim()) > 0.75


@pytest.mark.parametrize("size", [None, "85mm"])
def test_a_forecast_of_hours_has_hours_on_its_axis(size, forecasts):
    figure = draw("forecast", forecasts.filter(ONE), issued=datetime(2022, 1, 18, 6), size=size)
    assert {"18 Jan", "12:00"} <= {label.get_text() for label in figure.axes[0].get_xticklabels()}


def test_panels_that_share_labels_share_their_axis(observations):
    one_negative = observations.with_columns(pl.when(ONE).then(-1.0).otherwise("pm25").alias("pm25"))
    assert len({axes.get_ylim() for axes in draw("series", one_negative).axes}) == 1


def test_many_stations_get_a_row_each_with_the_highest_on_top():
    network = sample(96, 1).drop_nulls("pm25")
    axes = draw("series", network).axes[0]
    means = dict(network.group_by("station").agg(pl.col("pm25").mean()).iter_rows())
    highest_first = row_names(axes)
    assert [means[station] for station in highest_first] == pytest.approx(sorted(means.values(), reverse=True))
    top_row = axes.collections[0].get_array()[0].compressed()
    assert top_row.tolist() == network.filter(station=highest_first[0])["pm25"].to_list()
    assert num2date(axes.get_xlim()[0]).replace(tzinfo=None) == network["time"].min()


def test_long_rows_are_merged_into_means():
    hours = pl.datetime_range(date(2024, 1, 1), datetime(2024, 2, 9, 23), "1h", eager=True).alias("time")
    rows = hours.to_frame().join(pl.DataFrame({"station": [f"s{number}" for number in range(21)]}), how="cross")
    figure = draw("series", rows.with_columns(pm25=pl.col("time").dt.hour() + pl.col("time").dt.ordinal_day() * 1.0))
    assert figure.axes[0].collections[0].get_array()[0].tolist() == [day + 11.5 for day in range(1, 41)]
    assert "means over 1d" in figure.get_suptitle()


def test_bars_have_values_and_the_baseline_has_its_name(forecasts):
    figure = draw("scores", forecasts, metrics=["skill", "rmse"], by=["station"], stations=["synthetic-01"])
    assert [text.get_text() for text in figure.axes[0].texts] == ["0.500"]
    assert titles(figure)[0] == "Skill against persistence"
    assert legend(figure) == ["baseline: persistence"]


def test_a_leaderboards_intervals_are_drawn():
    board = pl.DataFrame(
        {
            "model": ["svr:gamma=1:kernel=rbf", "svr:gamma=1:kernel=poly", "mlr"],
            "rmse": [10.0, 11.0, 12.0],
            "rmse_sd": [1.0, 2.0, 3.0],
            "gain": [2.0, 1.0, None],
            "gain_low": [0.5, -1.0, None],
            "gain_high": [3.0, 2.5, None],
            "against": "mlr",
        }
    )
    rmse, gain = draw("scores", board).axes
    assert row_names(rmse) == ["svr:kernel=rbf", "svr:kernel=poly", "mlr"]
    assert [line[:, 0].tolist() for line in rmse.collections[0].get_segments()] == [[9, 11], [9, 13], [9, 15]]
    assert [line[:, 0].tolist() for line in gain.collections[0].get_segments()[:2]] == [[0.5, 3], [-1, 2.5]]
    assert gain.get_title("left") == "Gain in RMSE over mlr"


def test_memberships_are_named_and_classes_keep_to_the_season():
    times = [datetime(2024, 1, 20) + timedelta(days=day) for day in range(30)]
    days = pl.DataFrame({"time": times, "pm25": np.arange(30.0)})
    fuzzified = fuzzify(days, corners={"pm25": [2, 4, 10, 12, 20, 22]})
    assert legend(draw("memberships", fuzzified)) == ["low", "medium 1", "medium 2", "high", "training values"]
    figure = draw("classes", days, scale="20", months="2")
    # 1 February is the 13th day, and the last day has no next one.
    assert sorted(y for points in figure.axes[0].collections for _, y in points.get_offsets()) == list(range(12, 29))
    assert figure.get_suptitle().endswith(", Feb")


@pytest.mark.parametrize("spacing", [0.1, 1, 22.5, 100])
@pytest.mark.parametrize("readings", [12, 47, 101])
def test_evenly_spread_readings_make_a_flat_histogram(spacing, readings):
    values = np.repeat(np.arange(readings) * spacing, 5)
    counts, _ = np.histogram(values, bin_edges(values, values.min(), values.max(), 30))
    assert counts.sum() == len(values)
    assert len(set(counts[:-1])) == 1


def test_a_region_of_one_station_has_its_legends_colour(observations):
    figure = draw("dendrogram", observations.with_columns(pl.col("pm25") + 500 * ONE), k=2)
    (axes,) = figure.axes
    row = row_names(axes).index("synthetic-01  HPR")
    (branch,) = [line for line in axes.lines if list(line.get_ydata()) == [row, row] and line.get_xdata()[0] == 0]
    assert to_hex(branch.get_color()) == to_hex(figure.legends[0].legend_handles[0].get_color())


@pytest.mark.parametrize("size", [None, "85mm"])
def test_a_calendar_has_dates(size, observations):
    (axes,) = draw("calendar", observations, scale="35,75", size=size).axes
    # 1 January 2022 was a Saturday, and the 3rd began the second week.
    places = {text.get_text(): text.get_position() for text in axes.texts}
    assert (places["1"], places["3"]) == ((0.5, 5.5), (1.5, 0.5))


def test_a_kind_with_a_colour_bar_keeps_its_caption_and_its_stations_name_in_print(observations):
    figure = draw("polar", observations.filter(ONE).with_columns(name=pl.lit("Centro")), size="85mm")
    assert "Centro" in figure.get_suptitle()
    assert figure.get_supxlabel().startswith("Rings")


def test_skill_has_its_baseline_once_and_is_not_flattened_by_climatology():
    skills = {"xgb": [0.1, 0.2], "persistence": [0.0, 0.0], "climatology": [-3.0, 0.1]}
    scores = pl.concat(
        pl.DataFrame({"model": model, "horizon": [1, 24], "skill": skill, "ia": 0.5, "baseline": "persistence"})
        for model, skill in skills.items()
    )
    figure = draw("skill", scores)
    assert legend(figure) == ["xgb", "climatology", "baseline: persistence"]
    assert figure.axes[0].get_ylim()[0] > -0.2 and "−3.00" in figure.axes[0].texts[0].get_text()
    assert "persistence" in legend(draw("skill", scores, metrics=["ia"]))
    # A model of the user's own is never cut off.
    own = scores.with_columns(pl.col("model").replace("climatology", "mine"))
    assert draw("skill", own).axes[0].get_ylim()[0] < -3
