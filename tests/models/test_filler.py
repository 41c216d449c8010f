"""The filler's own mathematics, against sums worked out the long way."""

import numpy as np
import pytest
from scipy.signal import lfilter

from pmtools.models.filler.fading import fading_sums
from pmtools.models.filler.network import Batch, Pass, Units, initial_weights


@pytest.mark.parametrize("time_count", [1, 32, 33, 1500])
@pytest.mark.parametrize("span", [4, 168])
def test_fading_sums_are_those_of_a_recursive_filter(time_count, span):
    values = np.random.default_rng(0).normal(size=(2, 3, time_count))
    expected = lfilter([1], [1, -np.exp(-1 / span)], values)
    np.testing.assert_allclose(fading_sums(values, span), expected, atol=1e-4)


@pytest.mark.parametrize("companions", [0, 5])
def test_the_networks_gradients_are_the_slopes_of_its_quantiles(companions):
    rng = np.random.default_rng(0)
    batch = Batch(rng.integers(3, size=8), rng.normal(size=(8, 6)), rng.normal(size=(companions, 8, 7)))
    weights = {
        name: rng.normal(0, 0.2, start.shape) for name, start in initial_weights(batch, 3, Units(9, 5, 6), rng).items()
    }
    to_quantiles = rng.normal(size=(8, 3))
    gradients = Pass(weights, batch).gradients(to_quantiles)
    for name, values in weights.items():
        direction = rng.normal(size=values.shape)
        above, below = (Pass(weights | {name: values + step * direction}, batch).quantiles() for step in (1e-7, -1e-7))
        slope = (to_quantiles * (above - below)).sum() / 2e-7
        assert (gradients[name] * direction).sum() == pytest.approx(slope, rel=1e-5, abs=1e-6), name
