"""An archive keeps its time step."""

import pytest
from archives import ARCHIVE, HEADER, UPDATE, either_start, hours, refused, stored, update
from commands import error, sh


def test_an_hour_at_midnight_is_no_day():
    update(hours(range(240)), every="1d")
    before = stored()
    assert "add --every 1d" in error(UPDATE, HEADER + "2024-03-02 00:00,A,333\n")
    sh(f"{UPDATE} --every 1d", HEADER + "2024-03-02 00:00,A,333\n")
    assert stored() == before
    assert update(HEADER + "2024-03-02,A,333\n")["pm25"][1] == 333


@either_start
@pytest.mark.parametrize("days", [2, 12])
@pytest.mark.parametrize(
    ("archive_step", "feed_step"), [("1d", None), ("1d", "8h"), ("8h", None), ("8h", "1d"), (None, "8h"), (None, "1d")]
)
def test_another_step_is_refused(start, days, archive_step, feed_step):
    start(hours(range(24 * days)), every=archive_step)
    refused(hours(range(48)), "steps", every=feed_step)


def test_a_new_archive_knows_its_step():
    update(hours(range(24)), every="1d")
    refused(hours([0]), "is daily")
    ARCHIVE.unlink()
    for hour in (0, 1, 24, 28):
        update(hours([hour]))
    assert len(stored()) == 4


def test_days_that_etl_wrote_are_days():
    for span in ([0, 24], [24, 48]):
        update(hours(span))
    assert len(update(HEADER + "2024-03-04,A,7\n")) == 4


def test_an_hourly_feed_may_have_gaps():
    update(hours(range(24)))
    assert len(update(hours([24, 27, 30]))) == 27
