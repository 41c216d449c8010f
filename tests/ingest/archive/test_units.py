"""A feed in another unit replaces nothing."""

import pytest
from archives import UPDATE, hours, level, stored, update
from commands import sh


@pytest.mark.parametrize("factor", [0.001, 1000])
def test_another_unit_replaces_nothing_and_can_be_mended(factor):
    def true(hour):
        return level(hour) / 4

    update(hours(range(48), true))
    warnings = sh(UPDATE, hours(range(24, 72), lambda hour: true(hour) * factor)).stderr
    assert "--unit pm25=UNIT" in warnings
    assert stored() == pytest.approx([true(hour) * (factor if hour >= 48 else 1) for hour in range(72)])
    assert sh(UPDATE, hours(range(40, 72), true)).stderr == ""
    assert stored() == [true(hour) for hour in range(72)]


def test_sudden_smoke_is_told_from_another_unit():
    update(hours(range(24), lambda hour: 5 + hour % 3))
    for value, kept in [(0.9, 0.9), (900, 900), (0.9, 900), (1.5, 1.5), (1500, 1.5)]:
        update(hours([24], lambda hour, value=value: value))
        assert stored()[-1] == kept


def test_an_archive_that_began_in_another_unit_can_be_mended():
    update(hours(range(100), lambda hour: level(hour) / 1000))
    update(hours(range(90, 100)))
    update(hours(range(90, 100), lambda hour: level(hour) / 1000))
    assert stored()[90:] == [level(hour) for hour in range(90, 100)]
