"""What is sent, and when."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest
from commands import sh

START, HOUR, DAY = datetime(2024, 3, 10, 6), timedelta(hours=1), timedelta(days=1)


def test_each_change_is_sent_once_however_the_chance_wavers(office):
    chances_and_exits = [(0.29, 0), (0.3, 3), (0.25, 0), (0.49, 0), (0.5, 3), (0.4, 0), (0.7, 0), (0.1, 0), (0.1, 0)]
    told = []
    for hours, (chance, code) in enumerate(chances_and_exits):
        done = office.run(office.daily([20, 30], issued=START + hours * HOUR, chances=[0, chance]), code=code)
        told += done.stderr.splitlines()
    assert office.messages() == [("new", "watch", "11"), ("raised", "warning", "11"), ("all_clear", None, "11")]
    events = ("Air pollution watch", "Air pollution warning", "All clear")
    assert told == [f"pmtools: {event}: A, Monday 11 March" for event in events]
    office.run(office.daily([20, 50], issued=START + 10 * HOUR, chances=[0, 0.9]), code=3)
    assert office.messages()[3:] == [("new", "warning", "11")]


def test_an_episode_has_a_warning_for_each_day_and_one_all_clear(office):
    for days, (values, code) in enumerate([([60, 60, 20], 3), ([60, 20, 20], 0), ([20, 20], 0), ([20, 20], 0)]):
        office.run(office.daily(values, issued=START + days * DAY), code=code)
    assert office.messages() == [("new", "warning", "10"), ("new", "warning", "11"), ("all_clear", None, "12")]
    office.run(office.daily([20], issued=START + 12 * DAY))
    assert office.messages() == [] and not list(Path("www/cap").iterdir())


@pytest.mark.parametrize("fate", ["suspect", "gone", "only pm10"])
def test_a_station_that_falls_silent_in_smoke_brings_no_all_clear(office, fate):
    office.run(office.daily([90], "A"), office.daily([10], "B"), code=3)
    later = START + HOUR
    rest = {
        "suspect": [office.daily([5], "A", later, status="suspect")],
        "gone": [],
        "only pm10": [office.daily([5], "A", later, "pm10:daily")],
    }[fate]
    office.run(office.daily([10], "B", later), *rest, code=1)
    assert office.messages() == [("new", "warning", "10")]
    for name in ("index.html", "feed.atom"):
        assert "no recent forecast for A" in office.read(name) and "A good day" not in office.read(name)


def test_smoke_comes_before_a_broken_station(office):
    done = office.run(office.daily([90], "A"), office.daily([10], "B", status="late"), code=3)
    assert "Air pollution warning" in done.stderr and "cannot judge the air at B" in done.stderr


def test_the_class_never_contradicts_the_warning(office):
    office.run(office.daily([37.2, 38], chances=[0.55, 0.2]), code=3)
    days = office.read()["areas"][0]["days"]
    assert [(day["worst"]["aqi_class"], day["level"]) for day in days] == [(4, "warning"), (4, "watch")]


def test_older_forecasts_do_not_replace_a_site_and_a_damaged_memory_holds_up_no_warning(office):
    office.run(office.daily([90]), code=3)
    assert "are older" in office.run(office.daily([10, 10], issued=START - DAY), code=1).stderr
    Path("www/bulletin.json").write_text("{")
    assert "sent again" in office.run(office.daily([90]), code=3).stderr


def test_a_warning_is_raised_once_when_its_advice_no_longer_suffices(office):
    for hours, (value, code) in enumerate([(50, 3), (70, 0), (200, 3), (60, 0), (300, 0)]):
        office.run(office.daily([value], issued=START + hours * HOUR), code=code)
    assert [(each["change"], each["health"]) for each in office.read()["messages"]] == [
        ("new", "sensitive"),
        ("raised", "unhealthy"),
    ]


def test_forecasts_that_have_stopped_coming_are_not_clean_air(office):
    office.daily([10] * 4).write_csv("forecasts.csv")
    done = sh("pmtools bulletin forecasts.csv --standard th-2023 --now 2024-03-12T07:00", code=1)
    assert "out of date" in done.stderr and done.stdout.startswith(b"This forecast is out of date")
