"""Rows with a wrong date stay out of an archive."""

import pytest
from archives import UPDATE, history, hours, level, refused, stored, update
from commands import sh


def test_a_row_from_1970_stays_out():
    update(hours(range(24)))
    assert "left out 1 rows" in sh(UPDATE, hours([24]) + "1970-01-01 00:00,A,5\n").stderr
    assert stored() == [level(hour) for hour in range(25)]


@pytest.mark.parametrize("year", [1970, 2000, 2023, 2025])
@pytest.mark.parametrize("stored_hours", [0, 48, 24 * 400])
def test_a_row_from_another_year_stays_out(year, stored_hours, caplog):
    if stored_hours:
        history(hours(range(-stored_hours, 0)))
    update(hours(range(3)) + f"{year}-03-01 01:00,A,5\n")
    assert stored() == [level(hour) for hour in range(-stored_hours, 3)]
    assert f"first {year}-03-01" in caplog.text


@pytest.mark.parametrize("year", ["1970", "2023", "2025"])
def test_a_whole_feed_from_another_year_is_refused(year):
    history(hours(range(-24 * 400, 0)))
    refused(hours(range(48)).replace("2024-", f"{year}-"), "wrong date")


def test_history_and_a_feed_after_an_outage_go_in(caplog):
    update(hours(range(24)))
    update(hours(range(-24 * 400, -24 * 380)))
    update(hours([24 * 200]))
    assert len(stored()) == 24 + 24 * 20 + 1
    assert caplog.text == ""
