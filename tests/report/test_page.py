import base64
import re
from datetime import datetime, timedelta
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from commands import error, sh

from pmtools.report.office.health import health
from pmtools.report.office.page import report
from pmtools.table.grid import Table

ONE = pl.col("station") == "synthetic-01"


class Page(HTMLParser):
    """What a browser would take from the file."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("city", ["Medellín", pytest.param("เชียงใหม่", marks=pytest.mark.needs("Thai font"))])
def test_page_stands_alone_and_names_stay_text(forecasts, observations, city):
    name = city + ' "><script onload=x>alert(1)</script>{{ 7*7 }}'
    for path, rows in (("f.csv", forecasts.with_columns(model=pl.lit(name))), ("obs.csv", observations)):
        rows.filter(ONE).with_columns(station=pl.lit(name)).write_csv(path)
    done = sh("pmtools report --observations obs.csv --title '<i>Air</i>' -o r.html < f.csv", env={"LC_ALL": "C"})
    page = Page(Path("r.html").read_text(encoding="utf-8"))
    assert not done.stderr
    assert not page.tags & {"script", "onload", "i"}
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert {name, "<i>Air</i>"} <= set(page.texts)
    assert "pmtools predict" in error("pmtools report obs.csv -o r.html")


def svg_of(forecasts, **options):
    (link,) = (link for link in Page(report(forecasts, **options)).links if "svg" in link)
    return ElementTree.fromstring(base64.b64decode(link.partition(",")[2]))


def chart_of(forecasts, **options):
    """A function that gives the first chart's paths of one class, each as strokes of (hour, value) by its own axes."""
    svg = svg_of(forecasts, **options)
    labels = [text for text in svg.findall(".//{*}text") if text.get("x")]
    hours = np.array([(float(each.get("x")), int(each.text[:2])) for each in labels if ":" in each.text])
    values = np.array([(float(each.get("y")), float(each.text)) for each in labels if each.text.isdigit()])
    to_hour, to_value = (np.poly1d(np.polyfit(*ticks.T, 1)) for ticks in (hours, values))

    def strokes(name):
        paths = "".join(path.get("d") for path in svg.findall(f".//{{*}}path[@class='{name}']"))
        points = [re.findall(r"([\d.]+),([\d.]+)", stroke) for stroke in paths.split("M")[1:]]
        return [[(round(to_hour(float(x)), 1), round(to_value(float(y)))) for x, y in stroke] for stroke in points]

    return strokes


def test_a_chart_reads_true_by_its_own_axes_and_draws_nothing_across_a_gap():
    day = datetime(2024, 3, 1)
    rows = pl.DataFrame({"time": [day + timedelta(hours=hour) for hour in (6, 7, 8, 12)], "forecast": [10, 30, 20, 50]})
    rows = rows.with_columns(
        issued=day + timedelta(hours=5), q10=pl.col("forecast") - 5, q90=pl.col("forecast") + 9, target=pl.lit("pm25")
    )
    strokes = chart_of(rows, scale="th-2023")
    assert strokes("line") == [[(6, 10), (7, 30), (8, 20)]]
    assert strokes("interval") == [[(6, 19), (7, 39), (8, 29), (8, 15), (7, 25), (6, 5)]]
    assert (strokes("dots"), strokes("bars")) == ([[(12, 50)]], [[(12, 59), (12, 45)]])
    assert strokes("issued")[0][0][0] == 5

    classes = rows.select("time", "issued", target=pl.lit("pm25:class_th-2023"), **{"class": pl.Series([1, 3, 2, 5])})
    assert chart_of(classes)("line") == [[(6, 1), (6.5, 1), (6.5, 3), (7.5, 3), (7.5, 2), (8, 2)]]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1008, 1012], "1008 1009 1010 1011 1012"),
        ([10, 40], "0 10 20 30 40"),
        ([20, 20], "0 5 10 15 20"),
        ([-20, -20], "-20 -15 -10 -5 0"),
        ([0, 2e6], "0 500000 1000000 1500000 2000000"),
    ],
)
def test_a_charts_axis_starts_at_zero_only_if_that_is_near_and_leaves_room_for_its_numbers(values, expected):
    issued, *times = (datetime(2024, 3, 1, hour) for hour in range(3))
    rows = pl.DataFrame({"issued": issued, "time": times, "forecast": pl.Series(values, dtype=float, strict=False)})
    labels = svg_of(rows.with_columns(target=pl.lit("x"))).findall("{*}g[@text-anchor='end']/{*}text")
    assert [label.text for label in labels] == expected.split()
    title_edge, digit_width = 16, 7
    assert all(float(label.get("x")) - digit_width * len(label.text) > title_edge for label in labels)


def test_published_forecasts_are_scored_against_the_archive(forecasts, observations):
    own = forecasts.filter(ONE)
    published, scored = own.drop("observed", "observed_class"), own.drop_nulls("observed")
    assert "No forecast of unseen data" in Page(report(published)).text
    baseline = ((scored["baseline"] - scored["observed"]) ** 2).mean() ** 0.5
    expected = f"half {scored.height} +0.500 {baseline / 2:.1f} {baseline:.1f}"
    assert expected in Page(report(published, observations)).text


def test_train_rows_are_never_scored(forecasts):
    assert "No forecast of unseen data" in Page(report(forecasts.filter(ONE).with_columns(split=pl.lit("train")))).text


@pytest.mark.parametrize(
    ("status", "badge", "note"),
    [("degraded", "4 Unhealthy ", "some inputs were missing"), ("late", "", "the data is old")],
)
def test_worst_station_leads_and_old_forecasts_are_marked(status, badge, note):
    days = [datetime(2024, 3, day) for day in range(1, 5)]
    rows = pl.DataFrame(
        [
            ("a", days[0], days[1], 999.0, "ok"),
            ("a", days[1], days[2], 10.0, "ok"),
            ("a", days[1], days[3], 37.5, "ok"),
            ("b", days[0], days[1], 37.6, status),
        ],
        ["station", "issued", "time", "forecast", "status"],
        orient="row",
    )
    text = Page(report(rows.with_columns(target=pl.lit("pm25:daily")), scale="th-2023")).text
    assert (
        f"b {badge}Highest 38 µg/m³ 2024-03-02 Older forecast, from data up to 2024-03-01 00:00 "
        f"Status: {status} ({note}) a 3 Moderate Highest 38 µg/m³ 2024-03-04"
    ) in text


def test_the_badge_is_the_official_class_and_not_that_of_the_worst_hour():
    hours = pl.datetime_range(datetime(2024, 3, 1), datetime(2024, 3, 2, 23), "1h", eager=True)
    archive = pl.DataFrame({"time": hours, "station": "36t", "name": "Chiang Mai", "pm25": [9.0, 11.0, 10.0] * 16})
    rows = pl.DataFrame({"horizon": [1, 2], "forecast": [80.0, 90.0], "station": "36t", "target": "pm25"})
    rows = rows.with_columns(issued=hours[-1], time=hours[-1] + pl.col("horizon") * timedelta(hours=1))
    # The 24-hour mean reaches (22 × 10 + 170) / 24 = 16.
    assert "Chiang Mai 36t 2 Good Highest hour 90" in Page(report(rows, archive, "th-2023")).text
    assert "36t Highest hour 90" in Page(report(rows, scale="th-2023")).text
    without_standard = Page(report(rows, archive)).text
    assert "Chiang Mai 36t Highest 90" in without_standard
    assert "Good" not in without_standard


def test_each_target_has_its_sections_with_warnings_by_lead_day():
    days = [datetime(2024, 3, day) for day in range(1, 5)]
    rows = pl.DataFrame({"time": days, "observed": [10.0, 60, 70, 20], "forecast": [55.0, 40, 65, 55], "model": "m"})
    rows = rows.join(pl.DataFrame({"horizon": [1, 2]}), how="cross")
    rows = rows.with_columns(issued=pl.col("time") - pl.col("horizon") * timedelta(days=1))
    both = rows.join(pl.DataFrame({"target": ["pm25:daily", "pm10:daily"]}), how="cross")
    both.write_csv("f.csv")
    pm25, pm10 = Page(sh("pmtools report f.csv --exceed pm25=50,pm10=62").stdout.decode()).text.split("Warnings by")[1:]
    # The model, limit and lead day; then hits, misses and false alarms, of all days and of first days.
    assert "m 50 1 1 1 2 0 1 0 m 50 2 1 1 2 0 1 0" in pm25
    assert "m 62 1 1 0 0 1 0 0" in pm10
    # Without --exceed, the limit is where the standard's air starts to harm.
    assert "m 37.5 1 2 0 2 1 0 0" in Page(report(both, scale="th-2023")).text


def test_a_model_of_classes_has_a_page_too(forecasts, observations):
    text = Page(report(forecasts.filter(ONE).drop("forecast", "q10", "q90"), observations)).text
    assert "Highest class" in text
    assert "Baseline MCC" in text


def test_a_limit_that_was_not_asked_for_does_not_stop_a_classifiers_page(forecasts):
    rows = forecasts.filter(ONE).with_columns(p_over_41=0.5)
    classifier = rows.drop("forecast", "q10", "q90", "p_over_41").with_columns(model=pl.lit("classes"))
    assert "half 41 0" in Page(report(pl.concat([rows, classifier], how="diagonal"))).text


def test_health_tells_silence_from_gaps_and_from_a_sensor_never_had():
    hours = pl.DataFrame({"time": pl.datetime_range(datetime(2024, 3, 1), datetime(2024, 3, 10, 23), "1h", eager=True)})
    rows = pl.concat(
        [
            hours.with_columns(station=pl.lit("a"), pm25=1.0, ws=1.0),
            hours[1::2].with_columns(station=pl.lit("b"), pm25=1.0),
            hours[:-42].with_columns(station=pl.lit("c"), pm25=1.0),
            hours.with_columns(station=pl.lit("d"), ws=1.0),
        ],
        how="diagonal",
    )
    found = health(Table.of(rows), "pm25")
    assert found["state"].to_list() == ["ok", "gaps", "silent", "no data"]
    assert found["hours_behind"].to_list() == [0, 0, 42, None]
    assert found["pm25"].to_list()[:3] == pytest.approx([1, 0.5, 0.75])
    assert found["ws"].to_list() == [1, None, None, 1]
