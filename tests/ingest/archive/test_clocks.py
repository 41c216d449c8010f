"""An archive keeps its clock."""

import pytest
from archives import HEADER, UPDATE, at, history, hours, level, refused, stored, update
from commands import error, sh


def test_a_feed_in_utc_needs_an_archive_with_a_zone():
    history(hours(range(24)))
    in_utc = hours([17, 18], lambda hour: 99, suffix="Z")
    assert "--zone ZONE" in error(UPDATE, in_utc)
    sh("pmtools etl a.parquet --zone Asia/Bangkok -o b.parquet")
    assert update(in_utc, "b.parquet", zone="Asia/Bangkok")["pm25"].to_list() == [*map(level, range(24)), 99, 99]


@pytest.mark.parametrize(
    ("archive_suffix", "feed_suffix", "flags"),
    [
        ("Z", "", {}),
        ("+07:00", "", {}),
        ("", "+07:00", {}),
        ("", "", {"clock": "UTC"}),
        ("", "", {"zone": "Europe/Paris"}),
        ("+07:00", "", {"zone": "+08:00"}),
        ("+07:00", "", {"zone": "+06:00"}),
        ("+01:00", "Z", {}),
        ("Z", "+07:00", {}),
    ],
)
def test_another_clock_is_refused(archive_suffix, feed_suffix, flags):
    history(hours(range(24), suffix=archive_suffix))
    refused(hours(range(20, 26), suffix=feed_suffix), "zone", **flags)


def test_days_in_utc_do_not_replace_local_ones():
    history(hours(range(48), suffix="+07:00"), every="1d")
    refused(hours(range(48), suffix="Z"), "is in UTC but", every="1d")
    assert update(HEADER + "2024-03-02,A,7\n")["pm25"][1] == 7


def test_stated_offsets_are_converted():
    history(hours(range(24), suffix="-04:00"))
    update(hours([28], lambda hour: 1, suffix="Z"))
    # The clocks go back.
    archive = update(hours([24], lambda hour: 2, suffix="-05:00"))
    assert archive["pm25"].to_list() == [*map(level, range(24)), 1, 2]
    assert archive["time"].to_list() == [at(hour) for hour in range(-1, 25)]
    assert set(archive["utc_offset"]) == {-5}


def test_a_zone_that_moves_nothing_may_be_added():
    history(hours(range(24)))
    assert update(hours([24]), zone="Asia/Bangkok")["time"].to_list() == [at(hour) for hour in range(25)]


def numbered(day, span, header="date,hour"):
    row = "2024-03-0{},{},A,{}\n" if header == "date,hour" else "2024-03-0{} {:02}:00,A,{}\n"
    return f"{header},station,pm25\n" + "".join(row.format(day, hour, level(day * 24 + hour)) for hour in span)


@pytest.mark.parametrize("header", ["date,hour", "time"])
def test_hours_one_and_two_do_not_land_late(header):
    sh("pmtools etl -o a.parquet", numbered(1, range(1, 25), header))
    assert "--stamp end" in error(UPDATE, numbered(2, [1, 2], header))
    assert update(numbered(2, [1, 2], header), stamp="end")["time"].to_list() == [at(hour) for hour in range(26)]
    refused(numbered(2, [3], header), "--stamp end")


@pytest.mark.parametrize(("day", "span"), [(2, [5]), (1, [22, 23])])
def test_nor_do_other_hours_of_a_day_from_1_to_24(day, span):
    history(numbered(1, range(1, 25)))
    refused(numbered(day, span), "--stamp end")


def test_hours_from_0_to_23_need_no_flag():
    history(numbered(1, range(12)))
    for day, span in [(1, [12]), (1, [11, 12, 13]), (2, [0]), (2, [5])]:
        update(numbered(day, span))
    assert len(stored()) == 16
