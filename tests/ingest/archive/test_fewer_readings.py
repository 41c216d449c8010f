"""A stored value gives way only to one that is made from no fewer readings."""

import random
from pathlib import Path

import polars as pl
import pytest
from archives import (
    ARCHIVE,
    HEADER,
    START,
    UPDATE,
    at,
    either_start,
    flagged,
    history,
    hours,
    level,
    mean,
    stored,
    update,
)
from commands import sh


def test_a_cut_off_first_day_does_not_replace_the_whole_one():
    def smoke(hour):
        return 202.4 if hour < 6 else 12

    sh(f"{UPDATE} --every 1d", hours(range(48), smoke))
    assert sh(f"{UPDATE} --every 1d", hours(range(6, 54), smoke)).stderr == ""
    assert stored()[0] == pytest.approx(59.6)


@either_start
@pytest.mark.parametrize("span", [range(6, 54), range(20), [*range(-5, 8), *range(12, 30)]])
def test_no_part_of_a_day_replaces_the_whole(start, span):
    start(hours(range(24)), every="1d")
    archive = update(hours(span), every="1d")
    assert archive.filter(time=START)["pm25"].item() == mean(range(24))


def test_a_day_grows_with_its_readings_and_does_not_shrink():
    for last, kept in [(10, None), (19, mean(range(19))), (23, mean(range(23))), (20, mean(range(23)))]:
        update(hours(range(last)), every="1d")
        assert stored() == [kept]


@either_start
def test_a_whole_day_corrects_the_stored_one(start):
    start(hours(range(24)), every="1d")
    update(hours(range(24), lambda hour: 5 + hour % 2), every="1d")
    assert stored() == [5.5]


def test_a_day_with_holes_is_reported(caplog):
    update(hours(range(24)), every="1d")
    update(hours([*range(8), *range(12, 24)]), every="1d")
    assert "fewer readings" in caplog.text


IRREGULAR = HEADER + "".join(f"2024-03-01 10:{time},A,100\n" for time in ("03:10", "17:45", "29:02", "41:30"))


def test_one_irregular_reading_does_not_replace_four():
    sh(UPDATE, IRREGULAR)
    sh(UPDATE, HEADER + "2024-03-01 10:55:20,A,10\n")
    assert stored() == [100]


@pytest.mark.parametrize(("start", "time"), [(update, "10:55"), (history, "10:55"), (update, "10:00")])
def test_nor_does_one_on_a_whole_minute(start, time):
    start(IRREGULAR)
    update(HEADER + f"2024-03-01 {time},A,10\n", every="1h")
    assert stored() == [100]
    if start is update:
        update(IRREGULAR + "2024-03-01 10:55:20,A,10\n")
        assert stored() == [82]


def weather(span, value=level):
    Path("weather.csv").write_text("time,temp\n" + "".join(f"{at(hour)},{value(hour) / 2}\n" for hour in span))
    return "weather.csv"


def test_cut_off_weather_does_not_replace_a_whole_day(caplog):
    update(hours(range(48)), every="1d", weather=weather(range(48)))
    before = stored("temp")
    update(hours(range(48)), every="1d", weather=weather(range(5, 48)))
    assert stored("temp") == before
    assert caplog.text == ""


def test_weather_does_not_replace_what_the_station_measured():
    header = "time,station,pm25,temp\n"
    update(header + f"{at(1)},A,5,30\n")
    update(header + f"{at(1)},A,5,\n{at(2)},A,6,\n", weather=weather(range(4)))
    assert stored("temp") == [30, level(2) / 2]


def test_an_archive_needs_no_stations():
    update("time,pm25\n2024-03-01 01:00,1\n")
    assert update("time,pm25\n2024-03-01 02:00,2\n").to_dict(as_series=False) == {
        "time": [at(1), at(2)],
        "pm25": [1, 2],
    }


def test_notes_on_another_value_do_not_count():
    update(hours(range(18)), every="1d")
    history(hours(range(24)), every="1d")
    update(hours(range(20)), every="1d")
    assert stored() == [mean(range(24))]


def test_the_table_holds_no_bookkeeping():
    update(flagged(range(48), invalid=[3]), every="1d")
    assert pl.read_parquet(ARCHIVE).columns == ["time", "station", "pm25"]
    assert [path.name for path in Path().rglob("*.parquet")] == ["a.parquet"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("every", ["1h", "1d"])
def test_each_value_is_the_fullest_that_was_sent(seed, every):
    """Feeds come in any order, overlap, have holes, and have rows in a wrong year. Re-sent ones may be in mg/m³."""
    chance = random.Random(seed)
    hours_in_step = 24 if every == "1d" else 1
    fullest = {}
    sent = []
    for _ in range(25):
        first = chance.randrange(24 * 5)
        rows = [(name, hour) for name in "AB" for hour in range(first, first + 50) if chance.random() < 0.9]
        factor = 1
        if sent and chance.random() < 0.3:
            rows = chance.choice(sent)
            factor = chance.choice([1, 0.001])
        sent.append(rows)
        lines = [f"{at(hour)},{name},{level(hour) * factor}\n" for name, hour in rows]
        if chance.random() < 0.3:
            lines.append(f"{at(first).replace(year=chance.choice([1970, 2023, 2025]))},A,7\n")
        chance.shuffle(lines)
        archive = update(HEADER + "".join(lines), every=every)

        periods = {}
        for name, hour in rows:
            periods.setdefault((name, at(hour - hour % hours_in_step)), []).append(hour)
        for key, span in periods.items():
            if factor == 1 and len(span) >= max(0.75 * hours_in_step, len(fullest.get(key, []))):
                fullest[key] = span
        values = {(name, time): value for time, name, value in archive.drop_nulls().iter_rows()}
        assert values == {key: mean(span) for key, span in fullest.items()}
