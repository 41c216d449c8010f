"""An office runs for a month in two time zones while its feeds and sensors fail, and is checked every hour.

The calm days between the faults are taken in as one feed. PMTOOLS_SLOW=1 goes through those by the hour too.
"""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pmtools import LATEST, CheckTripped, DataError, Request, Wanted, aqi, etl, train
from pmtools.forecasting.prediction.one_target import forecast

HOUR = timedelta(hours=1)
START = datetime(2024, 1, 1)
HISTORY, HOURS = 5 * 24, 30 * 24
LIMIT, MAX_AGE = 55, 3
ARCHIVE = "archive.parquet"
# Each city's offset from UTC, place and stations.
CITIES = {"east": (-5, (40.7, -74.0), ["e1", "e2", "e3"]), "west": (-8, (34.0, -118.2), ["w1", "w2", "w3"])}
OFFSETS = {station: offset for offset, _, stations in CITIES.values() for station in stations}
# All hours count from START in UTC.
SMOKE = {"west": (200, 260), "east": (640, 690)}
MILLIGRAMS = {"east": range(215, 230), "west": range(500, 540)}
STUCK = ("e2", range(300, 360))
DEAD = ("w3", range(420, 450))
AT_ZERO = ("e1", range(660, 668))
SPIKES = {("w1", 150), ("e3", 400), ("w2", 650)}
# No sensor's fault and no smoke shows in these hours, or in the day before them.
CALM = [range(126, 144), range(176, 194), range(290, 330), range(566, 634), range(716, 828)]


@dataclass(frozen=True)
class Reading:
    value: float | None
    is_bad: bool = False


def sensor_readings(rng):
    """What each station's sensor says in each hour."""
    readings = {}
    hours = np.arange(HISTORY + HOURS)
    for city, (_, _, stations) in CITIES.items():
        first, last = SMOKE[city]
        smoke = np.interp(hours, [first, first + 6, last - 10, last], [0, 180, 120, 0])
        for station in stations:
            air = (14 + 4 * np.sin(hours / 3.8) + smoke) * rng.uniform(0.9, 1.1, len(hours))
            readings |= {(station, hour): Reading(round(float(air[hour]), 1)) for hour in range(len(hours))}
    # Nothing tells a stuck sensor from steady air until its 36th reading.
    readings |= {(STUCK[0], hour): Reading(20.05, hour >= STUCK[1][35]) for hour in STUCK[1]}
    readings |= {(DEAD[0], hour): Reading(None) for hour in DEAD[1]}
    readings |= {(AT_ZERO[0], hour): Reading(0.0, True) for hour in AT_ZERO[1]}
    return readings | dict.fromkeys(SPIKES, Reading(999.0, True))


def feed(readings, city, hours, factor=1.0, years=0):
    offset, (lat, lon), stations = CITIES[city]
    lines = ["station,lat,lon,time,pm25"]
    for hour in hours:
        time = START + (hour + offset) * HOUR + timedelta(days=365 * years)
        for number, station in enumerate(stations):
            value = readings[station, hour].value
            lines.append(f"{station},{lat + number / 50},{lon},{time},{'' if value is None else value * factor:.6}")
    return "\n".join(lines) + "\n"


def deliveries(readings, rng):
    """The files that arrive as each hour ends. The cities take turns, and each sends its last four hours."""
    arriving = defaultdict(list)
    for hour in range(HISTORY, HISTORY + HOURS):
        city = list(CITIES)[hour % 2]
        hours = range(hour - 3, hour + 1)
        factor = 0.001 if hour in MILLIGRAMS[city] else 1.0
        text = feed(readings, city, hours, factor)
        match rng.choice(["good", "late", "twice", "part", "year"], p=[0.8, 0.07, 0.04, 0.05, 0.04]):
            case "good":
                arriving[hour].append((city, text))
            case "late":
                arriving[hour + rng.integers(1, 6)].append((city, text))
            case "twice":
                arriving[hour].append((city, text))
                arriving[hour + 2].append((city, text))
            case "part":
                arriving[hour].append((city, text[: rng.integers(len(text) // 2, len(text))]))
            case "year":
                arriving[hour].append((city, feed(readings, city, hours, factor, years=int(rng.choice([-30, 30])))))
    return arriving


def take_in(city, text):
    Path("feed.csv").write_text(text)
    try:
        etl("feed.csv", zone=f"{CITIES[city][0]:+03}:00", update=ARCHIVE)
    except DataError:
        # A feed may be refused. The checks are on what is stored and published.
        return


def stored_values():
    rows = pl.read_parquet(ARCHIVE).drop_nulls("pm25")
    hour = (pl.col("time") - START).dt.total_hours() - pl.col("utc_offset").cast(pl.Int64)
    return {(station, hour): value for station, hour, value in rows.select("station", hour, "pm25").iter_rows()}


def run_alert(model, archive, now):
    """The exit code, and the stations that alerted."""
    try:
        result = forecast(model, archive, Wanted(LATEST, now=now, max_age=MAX_AGE * HOUR, alert=LIMIT))
    except DataError:
        return 1, set()
    alerted = set(pl.concat(result.batches).filter("alert")["station"])
    try:
        result.raise_unless_clear()
    except (CheckTripped, DataError) as verdict:
        return verdict.exit_code, alerted
    return 0, alerted


def test_a_month_of_faults():
    rng = np.random.default_rng(0)
    readings = sensor_readings(rng)
    arriving = deliveries(readings, rng)
    for city in CITIES:
        take_in(city, feed(readings, city, range(HISTORY)))
    model = train("persistence", pl.read_parquet(ARCHIVE), Request(horizon="1"))
    skipped = [] if os.environ.get("PMTOOLS_SLOW") else CALM
    right_before = set()
    seen = Counter()

    for hour in range(HISTORY, HISTORY + HOURS):
        if any(hour in calm for calm in skipped):
            continue
        for missed in (calm for calm in skipped if calm.stop == hour):
            for city in CITIES:
                take_in(city, feed(readings, city, range(missed.start - 1, hour)))
        for city, text in arriving[hour]:
            take_in(city, text)
        archive = pl.read_parquet(ARCHIVE)
        now = (START + (hour + 1.3) * HOUR).replace(tzinfo=UTC)
        stored = stored_values()

        # No stored reading got worse, and none is stored that was never made.
        assert stored.keys() <= readings.keys(), hour
        right = {key for key, value in stored.items() if value == readings[key].value}
        assert right >= right_before, hour
        right_before = right
        good = {key for key in right if not readings[key].is_bad}

        # No published class rests on a bad reading.
        published = aqi(archive, "th-2023", latest=True, now=now, max_age=MAX_AGE * HOUR).drop_nulls("aqi_class")
        for station, time, mean in published.select("station", "time", "aqi_concentration").iter_rows():
            last = (time - START) // HOUR - OFFSETS[station]
            day = [stored[station, each] for each in range(last - 23, last + 1) if (station, each) in good]
            assert mean == pytest.approx(np.mean(day), abs=1e-4), (hour, station)
            assert (station, last) in good or (station, last) not in stored, (hour, station)
            seen["classes"] += 1

        # Every real exceedance at a healthy station alerts, and nothing that cannot be judged exits 0.
        healthy = {}
        for station in OFFSETS:
            recent = [(station, each) for each in range(hour - MAX_AGE + 1, hour + 1) if (station, each) in stored]
            if recent and recent[-1] in good:
                healthy[station] = stored[recent[-1]]
        exceeding = {station for station, value in healthy.items() if value > LIMIT}
        code, alerted = run_alert(model, archive, now)
        assert alerted == exceeding, hour
        if exceeding:
            assert code == 3, hour
        else:
            assert code == (0 if len(healthy) == len(OFFSETS) else 1), hour
        seen[code] += 1

    checked = HOURS - sum(map(len, skipped))
    assert seen[0] > checked / 3 and seen[1] > 50 and seen[3] > 70 and seen["classes"] > 4 * checked
