"""`plot map`, and the layout that it shares with the bulletin. All readings are made up."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex

import pmtools
from pmtools.report.maps.markers import RADIUS, place_markers
from pmtools.report.maps.view import View
from pmtools.report.plots.command import PlotOptions, plot
from pmtools.table.stations.geography import distance_km

PLACES = pl.DataFrame({"station": ["west", "east", "north"], "lat": [13.0, 13.0, 17.0], "lon": [98.0, 104.0, 101.0]})
BLUE, ORANGE, GREY = "#00bff3", "#ff7e00", "#e3e3e3"


def markers_of(figure):
    """From west to east: each one's colour, and the number in it."""
    axes = figure.axes[0]
    numbers = {text.get_position(): text.get_text() for text in axes.texts}
    (circles,) = axes.collections
    placed = sorted(zip(map(tuple, circles.get_offsets()), map(to_hex, circles.get_facecolor()), strict=True))
    return [(colour, numbers.get(centre)) for centre, colour in placed]


def test_observations_show_the_last_days_mean_or_the_index_that_aqi_gave():
    times = [datetime(2024, 3, 1) + timedelta(hours=hour) for hour in range(48)]
    levels = {"west": [90] * 24 + [9, 11] * 12, "east": [5] * 24 + [40, 60] * 12, "north": [20] * 24 + [None] * 24}
    rows = pl.concat(
        pl.DataFrame({"time": times, "station": name, "pm25": pl.Series(values, dtype=pl.Float64)})
        for name, values in levels.items()
    ).join(PLACES, on="station")
    assert markers_of(plot("map", rows, PlotOptions(scale="th-2023"))) == [(BLUE, "10"), (GREY, None), (ORANGE, "50")]
    assert markers_of(plot("map", pmtools.aqi(rows, "th-2023"))) == [(BLUE, "17"), (GREY, None), (ORANGE, "134")]


def test_a_suspect_forecast_is_not_drawn_and_the_surface_fades_away_from_the_stations():
    forecasts = PLACES.with_columns(
        issued=datetime(2024, 3, 1),
        time=datetime(2024, 3, 2),
        forecast=pl.Series([10.0, 50.0, 1.0]),
        status=pl.Series(["ok", "ok", "suspect"]),
        target=pl.lit("pm25"),
    )
    figure = plot("map", forecasts, PlotOptions(scale="th-2023", surface=True))
    assert markers_of(figure) == [(BLUE, "10"), (GREY, None), (ORANGE, "50")]
    axes = figure.axes[0]
    pixels = axes.images[0].get_array()
    cell = axes.get_xlim()[1] / pixels.shape[1]
    centres = sorted(axes.collections[0].get_offsets().tolist())
    west, north, east = (pixels[int(y / cell), int(x / cell)] for x, y in centres)
    assert (to_hex(west[:3]), to_hex(east[:3])) == (BLUE, ORANGE)
    assert min(west[3], east[3]) > 0.5 and north[3] == 0


def test_only_an_estimate_has_dashes_and_they_lie_on_white():
    forecasts = PLACES.with_columns(
        issued=datetime(2024, 3, 1),
        time=datetime(2024, 3, 2),
        forecast=pl.Series([10.0, 50.0, 20.0]),
        status=pl.Series(["ok", "estimated", "ok"]),
        target=pl.lit("pm25"),
    )
    circles, dashes = plot("map", forecasts).axes[0].collections
    rims = sorted(zip(circles.get_offsets().tolist(), map(to_hex, circles.get_edgecolor()), strict=True))
    assert [colour == "#ffffff" for _, colour in rims] == [False, False, True]
    east, _ = rims[-1]
    assert dashes.get_offsets().tolist() == [east]


def test_forecasts_keep_their_own_places_and_take_only_the_lacking_from_observations():
    day = datetime(2024, 3, 1)
    forecasts = PLACES.with_columns(
        issued=day, time=day + timedelta(days=1), forecast=pl.Series([10.0, 50.0, 12.0]), target=pl.lit("pm25")
    )
    forecasts[2, "lon"] = None
    # The archive has west where east is, and east where west is.
    observations = PLACES.with_columns(time=day, pm25=1.0, lon=pl.Series([104.0, 98.0, 101.0]))
    figure = plot("map", forecasts, PlotOptions(scale="th-2023", observations=observations))
    assert markers_of(figure) == [(BLUE, "10"), (BLUE, "12"), (ORANGE, "50")]


@pytest.mark.parametrize("name", ["WOMBWELL MEADOWS", "synthetic-000001", "Wanshouxigong Road"])
def test_no_name_reaches_past_the_edge(name):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"station": list("abcdefghijklmnopqrst"), "lat": np.linspace(13, 17, 20)})
    rows = rows.with_columns(lon=rng.uniform(98, 102, 20), name=pl.lit(name), forecast=10.0, time=datetime(2024, 3, 1))
    figure = plot("map", rows)
    figure.draw_without_rendering()
    axes = figure.axes[0]
    boxes = [text.get_window_extent() for text in axes.texts if text.get_text() == name]
    assert len(boxes) > 10 and all(axes.bbox.x0 <= box.x0 and box.x1 <= axes.bbox.x1 for box in boxes)


@given(st.floats(-60, 60), st.sampled_from([0, 100, 179.9]), st.integers(2, 60))
def test_the_layout_is_true_to_scale_and_hides_no_worse_station(lat, lon, count):
    places = np.array([lat, lon]) + np.random.default_rng(count).uniform(-0.3, 0.3, (count, 2))
    places[:, 1] = (places[:, 1] + 180) % 360 - 180
    view = View.around(places)
    points = view.points(places)
    assert ((points > 0) & (points < (view.width, view.height))).all()
    km = np.hypot(*(points[1:] - points[0]).T) / view.units_per_km
    assert km == pytest.approx(distance_km(places[0], places[1:]), rel=0.02)

    markers = place_markers(view, places, ["name"] * count, range(count))
    assert sorted(marker.number for marker in markers) == list(range(count))
    assert markers[-1].number == 0 and not markers[-1].is_dot
    full = np.array([(marker.x, marker.y) for marker in markers if not marker.is_dot])
    apart = np.hypot(*(full[:, None] - full).T) + np.eye(len(full)) * 1000
    assert apart.min() >= 2 * RADIUS
