"""A feed can take back a stored value."""

import pytest
from archives import HEADER, LONG, UPDATE, flagged, hours, mean, stored, update
from commands import sh
from polars.testing import assert_frame_equal


@pytest.mark.parametrize(
    "feed",
    [
        LONG + "2024-03-01 01:00,A,pm25,985,invalid\n",
        LONG + "2024-03-01 01:00,A,pm25,985,\n2024-03-01 01:00,A,pm25,,invalid\n",
        "time,station,pm25,temp,flag\n2024-03-01 01:00,A,985,20,invalid\n",
        "time,station,pm25,pm10,pm25_flag\n2024-03-01 01:00,A,985,20,bad\n",
    ],
)
def test_an_invalid_flag_withdraws_a_value(feed):
    update(hours(range(3), [10, 985, 12].__getitem__))
    assert sh(UPDATE, feed).stderr == ""
    assert stored() == [10, None, 12]


def test_a_missing_code_names_the_flag_that_withdraws():
    update(hours(range(3), [10, 985, 12].__getitem__))
    feed = HEADER + "2024-03-01 01:00,A,-999\n2024-03-01 02:00,A,\n"
    assert "add --withdraw" in sh(UPDATE, feed).stderr
    assert stored() == [10, 985, 12]
    sh(f"{UPDATE} --withdraw", feed)
    assert stored() == [10, None, 12]


def test_one_invalid_monitor_leaves_the_other():
    update(hours([1]))
    update("time,station,poc,parameter,value,flag\n2024-03-01 01:00,A,1,pm25,8,\n2024-03-01 01:00,A,2,pm25,985,bad\n")
    assert stored() == [8]


def test_a_withdrawn_hour_leaves_its_day(caplog):
    update(flagged(range(24), invalid=[]), every="1d")
    update(flagged([22, 23], invalid=[23]), every="1d")
    assert "send all of a period's readings" in caplog.text
    assert stored() == [mean(range(24))]
    update(flagged(range(24), invalid=[23]), every="1d")
    assert stored() == [mean(range(23))]
    update(flagged(range(24), invalid=range(12)), every="1d")
    assert stored() == [None]


def test_a_stuck_run_that_is_sent_again_stays_as_stored():
    feed = hours(range(60), lambda hour: min(hour, 2))
    before = update(feed, stuck=0)
    assert_frame_equal(update(feed), before)
