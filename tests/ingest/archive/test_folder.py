"""An archive as a folder of months."""

import errno
import io
import os
import random
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pipes
import polars as pl
import pytest
from commands import error, sh, table
from polars.testing import assert_frame_equal

from pmtools.errors import DataError
from pmtools.features.etl import etl_batches
from pmtools.ingest.archive.folder import commit
from pmtools.ingest.assemble import row_store
from pmtools.table.files import read as reading
from pmtools.table.files.read import read

START = datetime(2024, 1, 1)
HOUR = timedelta(hours=1)


def hours(start, count, stations="ab", **columns):
    rows = [
        (start + hour * HOUR, station, 10.0 + (hour * 7 + ord(station)) % 31)
        for station in stations
        for hour in range(count)
    ]
    return pl.DataFrame(rows, schema=["time", "station", "pm25"], orient="row").with_columns(**columns)


def update(archive, feed, **flags):
    feed.write_csv("feed.csv")
    etl_batches("feed.csv", update=archive, **{"stamp": "start", **flags})


def by_polars(folder="archive"):
    return pl.read_parquet(f"{folder}/*.parquet").sort("station", "time")


def identities():
    return {path.name: path.stat().st_ino for path in Path("archive").glob("*.parquet")}


@pytest.fixture
def quarter():
    rows = hours(START, 24 * 80)
    update("archive/", rows)
    return rows


def random_feed(generator, is_guidance):
    """A few hours about the turn of some month, with the faults and changes that make an update look further."""
    start = datetime(2024, generator.randint(2, 5), 1) + generator.randint(-7, 3) * HOUR
    rows = []
    for station in generator.sample("abc", generator.randint(1, 3)):
        scale = generator.choice([1, 1, 1, 1000, 0.001])
        stuck_at = generator.choice([None, 2.0, 2.0])
        name = generator.choice([None, None, None, "old", "new"])
        for hour in range(generator.randint(2, 8)):
            value = stuck_at or generator.choice([None, 2.0, 3.0, 9.0])
            rows.append(
                {"time": start + hour * HOUR, "station": station, "pm25": value and value * scale, "name": name}
            )
    feed = pl.DataFrame(rows, schema_overrides={"pm25": pl.Float64, "name": pl.String})
    extras = [{}, {}, {"temp": 5.0}, {"count": 1}, {"count": 1.5}, {"lat": 13.0}, {"pm25_flag": pl.lit("invalid")}]
    feed = feed.with_columns(**generator.choice(extras), utc_offset=generator.choice([2, 2, 2, 2, 1]))
    if is_guidance:
        feed = feed.with_columns(
            issued=start - generator.randint(0, 2) * HOUR, **generator.choice([{}, {}, {"hours": 3}])
        )
    return feed


def outcome(archive, feed):
    try:
        update(archive, feed, stuck=3)
    except DataError as refusal:
        return str(refusal).replace("archive.parquet", "archive")
    return None


@pytest.mark.parametrize("seed", [0, 1, 2, 5])
def test_a_folder_holds_what_one_file_would(seed, monkeypatch):
    generator = random.Random(seed)
    if seed % 2:
        # As in a large archive: scans, and several batches of stations.
        monkeypatch.setattr(reading, "BATCH_ROWS", 10)
        monkeypatch.setattr(row_store, "BATCH_ROWS", 30)
    accepted = 0
    for _ in range(10):
        feed = random_feed(generator, is_guidance=seed % 3 == 2)
        refusal = outcome("archive.parquet", feed)
        assert outcome("archive/", feed) == refusal
        accepted += refusal is None
        expected = pl.read_parquet("archive.parquet")
        keys = [name for name in ("station", "issued", "time", "hours") if name in expected.columns]
        assert_frame_equal(pl.read_parquet("archive/*.parquet").sort(keys), expected)
    assert accepted >= 5


def test_a_sensor_is_seen_to_be_stuck_across_months():
    update("archive/", hours(datetime(2024, 1, 31, 22), 2, "a", pm25=pl.Series([5.0, 7.0])), stuck=3)
    update("archive/", hours(datetime(2024, 2, 9), 2, "a", pm25=7.0), stuck=3)
    update("archive/", hours(datetime(2024, 3, 1), 2, "a", pm25=7.0), stuck=3)
    assert by_polars()["pm25"].to_list() == [5, 7, 7, 7, None, None]


def test_an_earlier_months_level_decides_between_two_units():
    update("archive/", hours(datetime(2024, 1, 30), 30, "a", pm25=pl.col("pm25") * 20))
    update("archive/", hours(datetime(2024, 2, 1), 3, "a", pm25=pl.Series([0.4, 0.5, 2.0])))
    update("archive/", hours(datetime(2024, 2, 1, 2), 1, "a", pm25=2000.0))
    assert by_polars()["pm25"][-1] == 2000


def test_an_update_reads_and_writes_only_its_month(quarter):
    for month in ("01", "02"):
        # The same size and time of change, but nothing that could be read.
        path = Path(f"archive/2024-{month}.parquet")
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    before = identities()
    update("archive/", hours(datetime(2024, 3, 21), 2))
    after = identities()
    assert [name for name in sorted(after) if after[name] != before[name]] == ["2024-03.parquet"]
    assert pl.read_parquet("archive/2024-03.parquet").height == 2 * (20 * 24 + 2)
    update("archive/", hours(datetime(2024, 3, 21), 2))
    assert identities() == after


def test_a_filter_on_time_reads_no_rows_of_other_months(quarter, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 100)
    with Path("archive/2024-02.parquet").open("r+b") as file:
        file.seek(4)
        file.write(bytes(200))
    scan = read([Path("archive")]).data
    assert scan.filter(pl.col("time") >= datetime(2024, 3, 20)).collect().height == 48
    with pytest.raises(pl.exceptions.PolarsError):
        scan.collect()


def test_a_reader_keeps_the_table_that_it_opened(quarter, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_ROWS", 100)
    opened = read([Path("archive")])
    update("archive/", quarter.with_columns(pl.col("pm25") + 1, temp=pl.col("pm25")))
    assert_frame_equal(opened.frame().sort("station", "time"), quarter)


def test_a_reader_starts_again_if_an_update_ends_while_it_opens_the_files(quarter, monkeypatch):
    revised = quarter.with_columns(pl.col("pm25") + 1)
    opening = Path.open

    def open_after_an_update(path, *arguments):
        if path.name == "2024-02.parquet":
            monkeypatch.setattr(Path, "open", opening)
            update("archive/", revised)
        return opening(path, *arguments)

    monkeypatch.setattr(Path, "open", open_after_an_update)
    assert_frame_equal(read([Path("archive")]).frame(), revised)


KILLED_AT_A_RENAME = """
import os, signal, sys
from pathlib import Path
from pmtools.cli.main import main
def killing(move):
    def moved(path, target):
        if Path(target).name == os.environ["KILL_AT"]:
            os.kill(os.getpid(), signal.SIGKILL)
        return move(path, target)
    return moved
Path.rename, Path.replace = killing(Path.rename), killing(Path.replace)
main()
"""


@pytest.mark.parametrize(("moment", "is_committed"), [("pending", False), ("2024-02.parquet", True)])
def test_a_kill_leaves_all_of_an_update_or_none(quarter, moment, is_committed):
    revised = quarter.with_columns(pl.col("pm25") + 1)
    revised.write_csv("revised.csv")
    Path("killed.py").write_text(KILLED_AT_A_RENAME)
    pipes.sh("python killed.py etl revised.csv --update archive/; exit $?", env={"KILL_AT": moment}, code=137)
    expected = revised if is_committed else quarter
    assert_frame_equal(read([Path("archive")]).frame(), expected)
    assert_frame_equal(table("pmtools etl archive/"), expected)

    later = hours(datetime(2024, 3, 21), 2)
    update("archive/", later)
    assert_frame_equal(by_polars(), pl.concat([expected, later]).sort("station", "time"))
    assert sorted(path.name for path in Path("archive/.pmtools").iterdir() if path.name != "lock") == [
        "notes",
        "outline",
    ]


def test_a_disk_that_fills_up_at_the_second_month_changes_nothing(quarter, monkeypatch):
    write = commit.write

    def write_until_full(rows, path, format):
        if path.name == "2024-02":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(rows, path, format)

    monkeypatch.setattr(commit, "write", write_until_full)
    quarter.with_columns(pl.col("pm25") + 1).write_csv("revised.csv")
    assert "No space left" in error("pmtools etl revised.csv --update archive/")
    assert_frame_equal(by_polars(), quarter)
    assert not Path("archive/.pmtools/drafts").exists()


def test_concurrent_runs_all_get_in():
    for station in "abc":
        hours(datetime(2024, 1, 31), 48, station).write_csv(f"{station}.csv")
    start_all = "for name in a b c; do pmtools etl $name.csv --update archive/ & runs+=($!); done"
    pipes.sh(start_all + "; for run in ${runs[@]}; do wait $run || exit; done")
    assert_frame_equal(by_polars(), hours(datetime(2024, 1, 31), 48, "abc"))


def test_a_file_is_converted_with_its_rows_and_its_notes():
    # A feed would lose the repeats.
    rows = hours(datetime(2024, 1, 29), 100, "a", pm25=pl.Series([1.0] + [2.0] * 99))
    update("old.parquet", rows.with_columns(pl.col("time") + HOUR), stamp="end", stuck=0)
    assert sh("pmtools etl old.parquet --update archive/").stderr == ""
    assert_frame_equal(by_polars(), rows)
    feed = hours(datetime(2024, 2, 3), 2, "a").write_csv()
    assert "has had feeds stamped at the ends" in error("pmtools etl --update archive", feed)


def test_a_table_without_notes_is_converted_with_its_outlying_rows():
    rows = pl.concat([hours(datetime(2023, 1, 1), 3, "a"), hours(START, 200, "a")])
    rows.write_parquet("old.parquet")
    sh("pmtools etl old.parquet --update archive/")
    assert_frame_equal(by_polars(), rows)


def test_a_copy_without_the_hidden_folder_is_still_an_archive(quarter):
    shutil.rmtree("archive/.pmtools")
    later = hours(datetime(2024, 3, 21), 2)
    update("archive", later)
    assert_frame_equal(by_polars(), pl.concat([quarter, later]).sort("station", "time"))


def test_a_month_that_was_deleted_or_edited_is_noticed(quarter):
    Path("archive/2024-02.parquet").unlink()
    shutil.copy("archive/2024-03.parquet", "archive/2024-01.parquet")
    feed = hours(datetime(2024, 3, 21), 2).write_csv()
    assert "2024-01.parquet has rows that are not of its month" in error("pmtools etl --update archive/", feed)
    Path("archive/2024-01.parquet").unlink()
    sh("pmtools etl --update archive/", feed)
    assert list(identities()) == ["2024-03.parquet"]


def test_new_files_keep_the_archives_permissions(quarter):
    Path("archive/2024-03.parquet").chmod(0o640)
    update("archive/", hours(datetime(2024, 3, 31, 23), 2))
    assert [Path(f"archive/2024-0{month}.parquet").stat().st_mode & 0o777 for month in (3, 4)] == [0o640] * 2
    Path("archive/2024-01.parquet").chmod(0o444)
    assert "read-only" in error("pmtools etl --update archive/", hours(START, 30, pm25=pl.col("pm25") + 1).write_csv())


def test_what_is_no_archive_is_left_alone():
    feed = hours(START, 3).write_csv()
    Path("downloads").mkdir()
    Path("downloads/a.csv").write_text(feed)
    assert "it holds a.csv" in error("pmtools etl --update downloads/", feed)
    assert "drop the slash" in error("pmtools etl --update downloads/a.csv/", feed)
    assert [path.name for path in Path("downloads").iterdir()] == ["a.csv"]


@pytest.mark.parametrize("batch_rows", [100, 100_000])
def test_commands_give_for_a_folder_what_they_give_for_a_file(quarter, monkeypatch, batch_rows):
    monkeypatch.setattr(reading, "BATCH_ROWS", batch_rows)
    quarter.write_parquet("archive.parquet")
    sh("pmtools train mlr archive/ -o m.model")
    for command in (
        "predict m.model --latest --now 2024-03-21T00:10",
        "aqi --standard us-2024",
        "etl --every 1d",
        "describe",
    ):
        of_file, of_folder = (
            sh(f"pmtools {command} {name} --to csv").stdout for name in ("archive.parquet", "archive/")
        )
        assert_frame_equal(pl.read_csv(io.BytesIO(of_folder)), pl.read_csv(io.BytesIO(of_file)))
