"""The shared spatial logic, against sums worked out the long way."""

import numpy as np
import pytest

from pmtools.errors import DataError
from pmtools.spatial.kriging import Kriging
from pmtools.spatial.nearest import nearest, nearest_others
from pmtools.spatial.surface import surface
from pmtools.table.stations.geography import distance_km


@pytest.mark.parametrize("counts", [(60, 50), (1500, 1400)])
def test_the_nearest_are_found_across_the_date_line_with_and_without_the_search_tree(counts):
    rng = np.random.default_rng(0)
    stations, points = (np.c_[rng.uniform(-60, 60, n), (rng.uniform(170, 190, n) + 180) % 360 - 180] for n in counts)
    expected = np.sort(distance_km(points[:, None], stations[None]), axis=1)[:, :4]
    assert nearest(points, stations, 4).km == pytest.approx(expected)


def test_a_station_on_a_shared_mast_is_not_its_own_neighbour():
    found = nearest_others(np.array([[10.0, 10], [10, 10], [11, 10]]), 5)
    assert found.station.tolist() == [[1, 2], [0, 2], [0, 1]]


@pytest.mark.parametrize("count", [1, 3, 15])
def test_of_two_stations_on_a_mast_the_first_takes_the_last_place(count):
    rng = np.random.default_rng(0)
    points = rng.uniform(10, 11, (50, 2))
    stations = rng.permutation(np.repeat(rng.uniform(10, 11, (20, 2)), 2, axis=0))
    expected = np.argsort(distance_km(points[:, None], stations[None]), axis=1, kind="stable")[:, :count]
    assert nearest(points, stations, count).station.tolist() == expected.tolist()


def test_ordinary_weights_solve_the_textbook_equations_without_the_absent():
    positions = np.array([1.0, 2.5, 4, 7])
    among = np.exp(-np.abs(positions[:, None] - positions) / 3)
    to_target = np.exp(-np.abs(positions - 3) / 3)
    present = np.array([True, False, True, True])
    bordered = np.block([[among[present][:, present], np.ones((3, 1))], [np.ones((1, 3)), np.zeros((1, 1))]])
    expected = np.linalg.solve(bordered, [*to_target[present], 1])[:3]
    kriging = Kriging(among[None], to_target[None], mean_is_known=False)
    (weights,) = kriging.weights(np.array([0]), present[None]).of_neighbours
    assert weights == pytest.approx(np.insert(expected, 1, 0), abs=1e-5)


def test_simple_weights_are_those_of_the_present_alone_however_many_are_absent():
    rng = np.random.default_rng(0)
    series = rng.normal(size=(3, 9, 50)) + rng.normal(size=(3, 1, 50))
    # Two neighbours on one mast.
    series[:, 2] = series[:, 1]
    covariances = np.array([np.corrcoef(each) for each in series])
    among, to_target = covariances[:, 1:, 1:], covariances[:, 0, 1:]
    targets = rng.integers(3, size=200)
    are_present = rng.random((200, 8)) < np.linspace(0, 1, 200)[:, None]
    found = Kriging(among, to_target, mean_is_known=True).weights(targets, are_present)
    for case, (target, present) in enumerate(zip(targets, are_present, strict=True)):
        expected = np.zeros(8)
        expected[present] = np.linalg.pinv(among[target][present][:, present], 1e-9) @ to_target[target, present]
        assert found.of_neighbours[case] == pytest.approx(expected, abs=1e-4)
        assert found.unexplained[case] == pytest.approx(1 - expected @ to_target[target], abs=1e-4)


def test_a_surface_meets_the_stations_follows_a_slope_and_knows_nothing_far_away():
    rng = np.random.default_rng(1)
    stations = rng.uniform([13, 100], [14, 101], (60, 2))
    values = 100 * (stations[:, 0] - 13)
    values[0] = np.nan
    at_stations = surface(stations, values, stations[1:])
    assert at_stations.estimate == pytest.approx(values[1:], abs=0.01)
    assert at_stations.doubt.max() < 0.001
    found = surface(stations, values, np.array([[[13.5, 100.5], [30, 100]]]))
    assert found.estimate[0, 0] == pytest.approx(50, abs=2)
    assert 0.001 < found.doubt[0, 0] < 0.5 < 0.99 < found.doubt[0, 1]


def test_one_station_is_enough_and_none_is_refused():
    station = np.array([[13.0, 100]])
    assert surface(station, np.array([7.0]), station + 0.1).estimate == pytest.approx([7])
    with pytest.raises(DataError, match="no station"):
        surface(station, np.array([np.nan]), station)
