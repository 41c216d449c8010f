"""`etl --update`. PMTOOLS_STRESS=1 runs 200 kills and 20 updates at once."""

import os
import random
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pipes import ENV, error, sh
from polars.testing import assert_frame_equal

from pmtools.errors import DataError
from pmtools.ingest.archive.update import update_archive
from pmtools.ingest.options import Options

KILLS, AT_ONCE = (200, 20) if os.environ.get("PMTOOLS_STRESS") else (4, 4)
ARCHIVE = Path("archive.parquet")
HEADER = "time,station,pm25,temp\n"


def update(text, **keys):
    Path("feed.csv").write_text(text)
    update_archive(ARCHIVE, [Path("feed.csv")], Options(feed=True, **keys))
    return pl.read_parquet(ARCHIVE)


def drafts():
    return list(Path().glob(".*.tmp"))


def big_archive(hours=20_000):
    times = pl.datetime_range(datetime(2020, 1, 1), datetime(2030, 1, 1), "1h", eager=True)[:hours]
    frame = pl.DataFrame({"station": list("ABCDEFGH")}).join(times.to_frame("time"), how="cross")
    noise = {name: np.random.default_rng(0).random(len(frame)) for name in ("pm25", "pm10", "o3", "temp")}
    frame = frame.select("time", "station", **noise).sort("station", "time")
    frame.write_parquet(ARCHIVE)
    return frame


def test_later_values_win_and_nulls_erase_nothing(rows, caplog):
    update(HEADER + "2024-01-01 00:00,A,1,10\n")
    update(HEADER + "2024-01-01 01:00,A,2,11\n")
    feed = "time,station,pm25,temp,ws\n2024-01-01 00:00,A,5,,3\n2024-01-01 01:00,A,-999,9999,\n2024-01-01 01:00,B,7,,\n"
    assert rows(update(feed)) == [
        ("2024-01-01 00:00", "A", 5, 10, 3),
        ("2024-01-01 01:00", "A", 2, 11, None),
        ("2024-01-01 01:00", "B", 7, None, None),
    ]
    before = ARCHIVE.read_bytes()
    update(feed)
    assert ARCHIVE.read_bytes() == before
    assert all("add --withdraw" in message for message in caplog.messages)


def test_a_feed_cut_at_any_byte_adds_nothing_wrong(rows, caplog):
    whole, last = HEADER + "2024-01-01 01:00,A,1,10\n", "2024-01-01 02:00,AB,125,21.5"
    for end in range(1, len(last) + 1):
        caplog.clear()
        assert rows(update(whole + last[:end])) == [("2024-01-01 01:00", "A", 1, 10)]
        assert "line 3 is cut off" in caplog.text
    assert len(update(whole + last, complete=True)) == 2


def test_bad_rows_do_not_hold_up_good_ones(caplog):
    bad = "2024-01-01 02:00,A,1\n2024-01-01 03:00,A,2024-01-01 04:00,A,4,4\n2024-13-01 05:00,A,5,5\n"
    assert update(HEADER + bad + "2024-01-01 06:00,A,6,6\n")["pm25"].to_list() == [6]
    assert "as were 1 more" in caplog.text
    assert "line 4: '2024-13-01 05:00' is not a time" in caplog.text


def test_the_future_stays_out(caplog):
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0, tzinfo=None)
    feed = HEADER + "".join(f"{hour + timedelta(hours=n)},A,{n},1\n" for n in (6, 9, 24, 10**6))
    assert update(feed, overrides={"zone": "+07:00"})["pm25"].to_list() == [6]
    assert "left out 3 rows stamped in the future" in caplog.text
    ARCHIVE.unlink()
    assert update(feed)["pm25"].to_list() == [6, 9]


def test_a_sensor_that_sticks_across_feeds_ends_as_in_one_run(etl):
    cells = [1, 2, *[7] * 52, 3]
    lines = [f"{datetime(2024, 1, 1) + timedelta(hours=n)},A,{cell},{n}\n" for n, cell in enumerate(cells)]
    for start, end in [(0, 49), (49, 51), (51, 52), (40, 55)]:
        archive = update(HEADER + "".join(lines[start:end]))
    assert_frame_equal(archive, etl(HEADER + "".join(lines)))
    assert archive["pm25"].null_count() == 4


def test_an_update_leaves_old_rows_as_they_are(caplog):
    lines = [f"{datetime(2024, 1, 1) + timedelta(hours=n)},A,{min(n, 2)},{n}\n" for n in range(60)]
    before = update(HEADER + "".join(lines), stuck=0)
    after = update(HEADER + "2024-01-04 00:00,B,1,1\n2024-01-05 00:00,B,1,1\n")
    assert_frame_equal(after.head(60), before)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        (HEADER + "2020-02-01 00:15,A,1,1\n2020-02-01 00:30,A,1,1\n", "add --every 1h"),
        (HEADER + "2020-02-01,A,1,1\n", "daily data in an archive of its own"),
        (HEADER + "1970-01-01 01:00,A,1,1\n", "correct the wrong date"),
        ("time,pm25\n2020-02-01 01:00,1\n", "names its stations"),
        (HEADER, "no rows"),
    ],
)
def test_a_feed_that_does_not_fit_leaves_the_archive_alone(feed, message):
    before = big_archive(24)
    with pytest.raises(DataError, match=message):
        update(feed)
    assert_frame_equal(pl.read_parquet(ARCHIVE), before)


def test_cron_hears_nothing_from_a_good_run():
    Path("feed.csv").write_text(HEADER + "2024-01-01 01:00,เชียงใหม่,1,10\n", encoding="utf-8")
    done = sh('env -i LC_ALL=C "$(command -v pmtools)" etl feed.csv --update archive.parquet')
    assert (done.stdout, done.stderr) == (b"", "")
    assert pl.read_parquet(ARCHIVE)["station"].to_list() == ["เชียงใหม่"]


def test_a_full_disk_leaves_the_archive_whole():
    before = big_archive(2000)
    Path("feed.csv").write_text(HEADER + "2020-02-01 01:00,A,1,10\n")
    assert "cannot write" in error("ulimit -f 100; pmtools etl feed.csv --update archive.parquet")
    assert_frame_equal(pl.read_parquet(ARCHIVE), before)
    assert drafts() == []


def start(number):
    Path(f"{number}.csv").write_text(HEADER + f"2020-02-01 01:00,new{number:03},{number},10\n")
    return subprocess.Popen(["pmtools", "etl", f"{number}.csv", "--update", ARCHIVE], env=ENV)


def test_updates_at_once_lose_nothing():
    before = big_archive(2000)
    assert [run.wait() for run in [start(number) for number in range(AT_ONCE)]] == [0] * AT_ONCE
    after = pl.read_parquet(ARCHIVE)
    assert_frame_equal(after.head(len(before)), before)
    assert after["pm25"][len(before) :].to_list() == list(range(AT_ONCE))


def test_kills_lose_nothing_and_leave_no_pile_of_drafts():
    before, chance, kept = big_archive(), random.Random(0), set()
    for number in range(KILLS):
        old, run = set(drafts()), start(number)
        # Start-up takes most of a run, and a kill then proves little, so wait until the write begins.
        while run.poll() is None and not set(drafts()) - old:
            time.sleep(0.001)
        time.sleep(chance.random() ** 2 * 0.2 * number % 0.3)
        run.kill()
        run.wait()
        after = pl.read_parquet(ARCHIVE)
        assert_frame_equal(after.head(len(before)), before)
        added = set(after["station"][len(before) :])
        assert kept <= added <= kept | {f"new{number:03}"}
        assert len(drafts()) <= 1
        kept = added
    assert start(999).wait() == 0
    assert drafts() == []
