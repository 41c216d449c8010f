"""What the figures show is read back from their artists, and checked against an independent calculation."""

import inspect
import logging
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import wraps
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import error, sh
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.text import Text
from pipes import at_terminal
from references import daily

from pmtools import fuzzify
from pmtools.errors import DataError, PmtoolsError, UsageError
from pmtools.ingest.synthetic import sample
from pmtools.report.plots import KINDS
from pmtools.report.plots.command import OWN_OPTIONS, PlotOptions, plot
from pmtools.report.plots.drawing.export import render
from pmtools.report.plots.selection import select_rows
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.report.plots.verification.concentrations import prediction_limits
from pmtools.table.source import Source

ONE = pl.col("station") == "synthetic-01"


def function_of(kind):
    """As docs/plots.md says that it is found."""
    return getattr(import_module(f"pmtools.report.plots.{KINDS[kind]}"), kind)


def draw(kind, table, **flags):
    return function_of(kind)(table, **flags)


def words(figure):
    return [text.get_text().replace("\xa0", " ") for text in figure.findobj(Text)]


@pytest.fixture(scope="module")
def inputs(forecasts):
    """A table for each kind."""
    rich = sample(4, 31).with_columns(
        pl.lit(0.0).alias("co:low_700_900"),
        pl.lit(0.0).alias("co:high_700_900"),
        region=pl.when(ONE).then(pl.lit("A")).otherwise(pl.lit("B")),
    )
    ranking = pl.DataFrame(
        {"feature": ["ws", "rh"], "relevance": [0.9, 0.2], "rs_n": [1.0, 0], "selected": [True, False]}
    )
    years = daily(pm25=np.random.default_rng(0).uniform(10, 50, 730))
    of_forecasts = dict.fromkeys(["forecast", "scatter", "confusion", "reliability", "skill", "scores"], forecasts)
    return (
        dict.fromkeys(KINDS, rich)
        | of_forecasts
        | {"relevance": ranking, "trend": years, "classes": fuzzify(sample(1, 5), scale="20,40")}
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_draws_with_a_title_and_refuses_another_table(kind, inputs, caplog):
    figure = draw(kind, inputs[kind])
    assert figure.get_suptitle()
    assert render(figure, "svg").endswith(b"</svg>\n")
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    with pytest.raises(DataError):
        draw(kind, pl.DataFrame({"x": [1]}))


@pytest.mark.parametrize("kind", KINDS)
def test_plot_hands_each_kind_all_of_its_own_options(kind, monkeypatch, observations):
    values = {
        "columns": ["ws"],
        "horizon": [2],
        "issued": datetime(2022, 1, 2),
        "observations": observations,
        "scale": "us-2024",
        "metrics": ["mae"],
        "by": ["station"],
        "split": "all",
        "k": 2,
        "linkage": "single",
        "calm": 0.2,
        "surface": True,
        "outline": Path("city.geojson"),
        "months": "2..5",
    }
    _, *parameters = inspect.signature(function_of(kind)).parameters
    assert set(parameters) <= set(OWN_OPTIONS)

    spy = wraps(function_of(kind))(lambda table, **options: options)
    monkeypatch.setattr(f"pmtools.report.plots.{KINDS[kind]}.{kind}", spy)
    received = plot(kind, observations, PlotOptions(**{name: values[name] for name in parameters}))
    assert [str(received[name]) for name in parameters] == [str(values[name]) for name in parameters]
    for name in set(values) - set(parameters):
        with pytest.raises(UsageError, match=f"does not use -+{name}"):
            plot(kind, observations, PlotOptions(**{name: values[name]}))


def test_plot_from_python_chooses_rows_and_has_the_commands_checks(observations):
    figure = plot("series", observations, PlotOptions(stations=["synthetic-02"], title="One"))
    assert (figure.get_suptitle(), [axes.get_title("left") for axes in figure.axes]) == ("One", ["synthetic-02"])
    with pytest.raises(UsageError, match="did you mean 'series'"):
        plot("seris", observations)
    with pytest.raises(UsageError, match="does not use -k"):
        plot("series", observations, PlotOptions(k=2))
    for kind, options, says in [
        ("dendrogram", PlotOptions(k=0), "-k takes"),
        ("dendrogram", PlotOptions(linkage="nearest"), "--linkage takes"),
        ("skill", PlotOptions(split="tset"), "--split takes"),
    ]:
        with pytest.raises(UsageError, match=says):
            plot(kind, observations, options)


@settings(max_examples=80)
@given(kind=st.sampled_from(list(KINDS)), data=st.data())
def test_a_damaged_table_gives_a_figure_or_our_own_error(kind, data, inputs):
    table = inputs[kind].head(data.draw(st.sampled_from([1, 2, 60])))
    some = st.lists(st.sampled_from(table.columns), max_size=2, unique=True)
    table = table.with_columns(pl.lit(None, table.schema[name]).alias(name) for name in data.draw(some))
    with suppress(PmtoolsError):
        assert draw(kind, table.drop(data.draw(some))).axes


def test_forecast_shows_the_newest_issue_with_its_interval_over_the_classes(forecasts, observations):
    issued = datetime(2022, 1, 18, 6)
    figure = draw("forecast", forecasts.filter(ONE), issued=issued, observations=observations, scale="us-2024")
    (axes,), rows = figure.axes, forecasts.filter(ONE, issued=issued)
    observed, forecast, _ = axes.lines
    assert list(forecast.get_ydata()) == rows["forecast"].to_list()
    assert observed.get_xdata()[0] == issued - timedelta(hours=24)
    assert observed.get_ydata()[-1] == rows["observed"][-1]
    assert set(axes.collections[0].get_paths()[0].vertices[:, 1]) == {*rows["q10"], *rows["q90"]}
    assert [to_hex(band.get_facecolor()) for band in axes.patches[:2]] == ["#00e400", "#ffff00"]
    assert axes.patches[1].get_y() == pytest.approx(9.1)
    assert {"PM2.5 (µg/m³)", "80% interval", "2: Moderate (9–35.4)"} <= set(words(figure))


def test_one_horizon_is_drawn_through_time_and_never_across_a_gap(forecasts):
    rows = forecasts.filter(ONE, pl.col("time").dt.day() != 18)
    timeline = forecast_timeline(rows, horizon=[2])
    line = timeline.panels[0].lines[1]
    assert timeline.title == "PM2.5, 2 h ahead"
    assert line.values[np.isfinite(line.values)].tolist() == rows.filter(horizon=2)["forecast"].to_list()
    assert np.isnan(line.values[line.times == np.datetime64("2022-01-19")][0])


def test_daily_forecasts_are_set_beside_daily_means(observations):
    day = datetime(2022, 1, 10)
    rows = pl.DataFrame(
        {"issued": day - timedelta(hours=5), "horizon": 1, "time": day, "forecast": 9.0, "target": "pm25:daily"}
    )
    own = observations.filter(ONE)
    observed = forecast_timeline(rows, observations=own).panels[0].lines[0]
    assert observed.times[-1] == day
    assert observed.values[-1] == pytest.approx(own.filter(pl.col("time").dt.day() == 10)["pm25"].mean())


def test_classes_keep_their_own_scale(forecasts):
    classes = forecasts.drop("forecast", "q10", "q90")
    assert forecast_timeline(classes).bands.scale == "th-2018-3"
    with pytest.raises(UsageError, match="one scale"):
        forecast_timeline(classes, scale="us-2024")


def test_prediction_limits_are_those_of_the_textbook():
    from scipy import stats

    x, y = np.array([1.0, 2, 4, 5, 9]), np.array([2.0, 1, 5, 4, 8])
    design, new = np.c_[np.ones(5), x], np.array([1, 7.0])
    weights, squares = np.linalg.lstsq(design, y)[:2]
    half = stats.t.ppf(0.975, 3) * np.sqrt(squares[0] / 3 * (1 + new @ np.linalg.inv(design.T @ design) @ new))
    assert np.ravel(prediction_limits(x, y, new[1:])) == pytest.approx([new @ weights, half])


def test_scores_leave_train_rows_out(forecasts):
    mixed = pl.concat([forecasts, forecasts.with_columns(split=pl.lit("train"), forecast=pl.lit(999.0))])
    assert draw("skill", mixed).axes[0].lines[0].get_ydata() == pytest.approx([0.5] * 3)
    assert draw("scores", mixed, metrics=["skill"]).axes[0].patches[0].get_width() == pytest.approx(0.5)
    assert draw("scatter", mixed, horizon=[1]).axes[0].get_ylim()[1] < 999


def test_a_model_that_gives_only_classes_is_not_lost_beside_others(forecasts):
    both = pl.concat([forecasts, forecasts.drop("forecast").with_columns(model=pl.lit("classes"))], how="diagonal")
    for kind in ("scores", "forecast"):
        assert {"classes", "half"} <= set(words(draw(kind, both.filter(ONE))))


def test_confusion_has_observed_classes_in_rows():
    rows = pl.DataFrame({"class": [1, 3, 3, 3], "observed_class": [1, 1, 1, 3]})
    assert [text.get_text() for text in draw("confusion", rows).axes[0].texts] == list("102000001")


def test_reliability_bins_probabilities_and_counts_quantiles():
    rows = pl.DataFrame({"observed": [60.0] * 5 + [50.0] * 15}).with_columns(forecast=1.0, p_over_50=0.72, q90=55.0)
    _, exceedance, quantiles = draw("reliability", rows).axes[0].lines
    assert exceedance.get_xydata().ravel() == pytest.approx([0.72, 0.25])
    assert quantiles.get_xydata().ravel() == pytest.approx([0.9, 0.75])


def test_memberships_are_the_papers_trapezoids():
    names = ["co:low_750_1050", "co:medium_750_1050_1150_1450", "co:high_1150_1450"]
    lines = draw("memberships", pl.DataFrame(dict.fromkeys(names, 0.0))).axes[0].lines
    assert [np.interp(1390, *line.get_data()) for line in lines] == pytest.approx([0, 0.2, 0.8])


def test_calendar_puts_a_day_on_its_weekday_and_leaves_short_days_out():
    hours = pl.datetime_range(date(2024, 1, 10), datetime(2024, 1, 11, 16), "1h", eager=True)
    cells = draw("calendar", pl.DataFrame({"time": hours, "pm25": np.arange(41.0)})).axes[0].collections[0].get_array()
    # 10 January 2024 is the Wednesday of the week after that of Monday the 1st.
    assert (cells.count(), cells[2, 1]) == (1, 11.5)


def test_coverage_counts_absent_rows_as_missing():
    days = [datetime(2024, 1, day) for day in (1, 2, 3, 4, 4)]
    rows = pl.DataFrame({"time": days, "station": list("aaaab"), "pm25": [1, None, 1, 1, 1]})
    assert {"a  75%", "b  25%"} <= set(words(draw("coverage", rows)))


def test_dendrogram_names_the_most_polluted_region(observations):
    dirty = observations.with_columns(pl.col("pm25") + 500 * ONE)
    assert {"synthetic-01  HPR", "LPR, low pollution (3)"} <= set(words(draw("dendrogram", dirty, k=2)))


def test_names_stay_text_and_a_missing_font_is_reported_once(observations, caplog):
    names = {"synthetic-01": r"$\frac$ <b>", "synthetic-02": "_first", "synthetic-03": "\U0010fffd"}
    figure = draw("series", observations.with_columns(pl.col("station").replace(names)), columns=["pm25", "ws"])
    assert b"<b>" not in render(figure, "svg")
    assert set(names.values()) <= set(words(figure))
    assert caplog.text.count("no installed font has \U0010fffd") == 1


def test_until_a_date_takes_in_that_day(observations):
    rows = select_rows(Source(observations), ["synthetic-02"], datetime(2022, 1, 3), datetime(2022, 1, 3))
    assert rows["time"].dt.hour().to_list() == list(range(24))


def test_format_follows_the_suffix_and_bytes_repeat(forecasts):
    forecasts.filter(ONE).write_csv("f.csv")
    assert sh("pmtools plot forecast < f.csv").stdout.startswith(b"\x89PNG")
    done = sh("pmtools plot forecast f.csv -o a.PDF && pmtools plot forecast f.csv > b.pdf", env={"HOME": "/dev/null"})
    assert not done.stderr
    assert Path("a.PDF").read_bytes() == Path("b.pdf").read_bytes()
    assert Path("b.pdf").read_bytes().startswith(b"%PDF")


def test_mistakes_are_named_and_leave_the_old_picture(observations):
    observations.write_csv("obs.csv")
    Path("old.png").write_text("old")
    assert "did you mean 'scatter'" in error("pmtools plot scater obs.csv", code=2)
    assert ".png, .svg or .pdf" in error("pmtools plot series obs.csv -o a.jpg", code=2)
    assert "does not use --horizon" in error("pmtools plot series obs.csv --horizon 1 -o old.png", code=2)
    assert "pmtools predict" in error("pmtools plot forecast obs.csv -o old.png")
    assert Path("old.png").read_text() == "old"


def test_a_terminal_gets_characters(forecasts):
    forecasts.write_parquet("f.parquet")
    seen = at_terminal("pmtools plot forecast f.parquet --station synthetic-02; ! pmtools plot skill f.parquet")
    assert all(text in seen for text in ("synthetic-02", "80% interval", "2022-01-21 02:00", "•••", "add -o skill.png"))


def test_a_plot_in_the_terminal_does_not_wait_for_matplotlib(observations):
    observations.write_parquet("obs.parquet")
    at_terminal("PYTHONPROFILEIMPORTTIME=1 pmtools plot series obs.parquet --scale 35,75 2> imports.txt")
    imported = {line.split("|")[-1].strip() for line in Path("imports.txt").read_text().splitlines()}
    assert "plotext" in imported
    assert "matplotlib" not in imported
