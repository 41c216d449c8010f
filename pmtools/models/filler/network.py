"""A small network that corrects what error is left, and says how far off it may be.

It chooses for each gap which companions to heed (attention), since the best one changes with the wind. It is written
in numpy, with its own gradients, because importing torch takes longer than training it for a town.
"""

from dataclasses import dataclass

import numpy as np

HEADS = 4
# Makes each station's own preference among its companions learn faster than the other weights.
USUAL_HEED_GAIN = 3
# In typical errors: how far the ends of an 80% interval lie from its middle, before anything is learnt.
USUAL_HALF_WIDTH = 1.6

# By name. A layer's weights are (inputs, units), and "NAME bias" is (units,). Gradients have the same form.
Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class Units:
    """The widths of the layers."""

    gap: int
    companion: int
    last: int


@dataclass(frozen=True)
class Batch:
    """Scaled inputs."""

    # (cases,)
    station: np.ndarray
    # (cases, inputs)
    of_gap: np.ndarray
    # (companions, cases, inputs). With the companions first, sums over them are quick.
    of_companions: np.ndarray

    def take(self, cases: np.ndarray) -> "Batch":
        return Batch(self.station[cases], self.of_gap[cases], self.of_companions.take(cases, axis=1))


def initial_weights(example: Batch, station_count: int, units: Units, rng: np.random.Generator) -> Weights:
    companion_count, _, companion_inputs = example.of_companions.shape
    layers = {
        "gap": (example.of_gap.shape[1], units.gap),
        "ask": (units.gap, units.companion),
        "companion": (companion_inputs, units.companion),
        "heed": (units.companion, HEADS),
        "combine": (units.gap + HEADS * companion_inputs + units.companion, units.gap),
        "last": (units.gap, units.last),
    }
    weights = {name: rng.uniform(-1, 1, shape) / np.sqrt(shape[0]) for name, shape in layers.items()}
    for name in ("gap", "ask", "combine", "last"):
        inputs, outputs = layers[name]
        weights[f"{name} bias"] = rng.uniform(-1, 1, outputs) / np.sqrt(inputs)
    # So it starts from no correction, and stays near that if there is little to learn from.
    weights["output"] = np.zeros((units.last, 3))
    weights["output bias"] = np.zeros(3)
    weights["station bias"] = np.zeros((station_count, units.gap))
    weights["usual heed"] = np.zeros((station_count, companion_count, HEADS))
    return {name: values.astype(np.float32) for name, values in weights.items()}


class Pass:
    """The network run on one batch, with the values of each layer kept for the gradients."""

    def __init__(self, weights: Weights, batch: Batch) -> None:
        self._weights = weights
        self._batch = batch
        self._gap = _Silu(self._layer("gap", batch.of_gap) + weights["station bias"][batch.station])

        # (companions, cases, units): each companion, read in the light of the gap.
        self._companions = _product(batch.of_companions, weights["companion"])
        self._companions += self._layer("ask", self._gap.value)
        np.maximum(self._companions, 0, out=self._companions)
        # (companions, cases, heads)
        scores = _product(self._companions, weights["heed"])
        scores += USUAL_HEED_GAIN * weights["usual heed"][batch.station].swapaxes(0, 1)
        self._attention = _softmax(scores)
        # (cases, heads, inputs)
        heeded = self._attention.transpose(1, 2, 0) @ batch.of_companions.swapaxes(0, 1)
        # Unlike a mean, this is also defined for a lone sensor.
        self._share = 1 / max(1, len(scores))
        average = self._share * self._companions.sum(axis=0)

        self._summary = np.hstack([self._gap.value, heeded.reshape(len(heeded), -1), average])
        self._combined = _Silu(self._layer("combine", self._summary))
        self._last = _Silu(self._layer("last", self._combined.value))
        self._outputs = self._layer("output", self._last.value)

    def quantiles(self) -> np.ndarray:
        """(cases, 3): the error at the interval's lower end, the median and the upper end, in typical errors."""
        middle = self._outputs[:, 1]
        below, _, above = USUAL_HALF_WIDTH * np.logaddexp2(0, self._outputs).T
        return np.column_stack([middle - below, middle, middle + above])

    def gradients(self, to_quantiles: np.ndarray) -> Weights:
        """Backpropagation. A name like `to_x` stands for the gradient of the loss with respect to x."""
        weights = self._weights
        batch = self._batch
        found: Weights = {}

        def back_through(layer: str, inputs: np.ndarray, to_outputs: np.ndarray) -> np.ndarray:
            """Note the layer's gradients, and return the one to its inputs."""
            found[layer] = _gradient(inputs, to_outputs)
            if f"{layer} bias" in weights:
                found[f"{layer} bias"] = to_outputs.sum(axis=0)
            return _product(to_outputs, weights[layer].T)

        to_outputs = to_quantiles * USUAL_HALF_WIDTH * _logistic(self._outputs * np.float32(np.log(2)))
        to_outputs[:, 0] *= -1
        to_outputs[:, 1] = to_quantiles.sum(axis=1)
        to_last = back_through("output", self._last.value, to_outputs)
        to_combined = back_through("last", self._combined.value, self._last.back(to_last))
        to_summary = back_through("combine", self._summary, self._combined.back(to_combined))
        gap_units, companion_units = weights["ask"].shape
        to_gap, to_heeded, to_average = np.split(to_summary, [gap_units, -companion_units], axis=1)

        to_heeded = to_heeded.reshape(len(to_heeded), HEADS, -1)
        to_scores = (batch.of_companions.swapaxes(0, 1) @ to_heeded.swapaxes(1, 2).copy()).swapaxes(0, 1).copy()
        to_scores -= (to_scores * self._attention).sum(axis=0)
        to_scores *= self._attention
        found["usual heed"] = self._by_station("usual heed", USUAL_HEED_GAIN * to_scores.swapaxes(0, 1))

        to_companions = back_through("heed", self._companions, to_scores)
        to_companions += self._share * to_average
        to_companions *= self._companions > 0
        found["companion"] = _gradient(batch.of_companions, to_companions)

        to_gap = self._gap.back(to_gap + back_through("ask", self._gap.value, to_companions.sum(axis=0)))
        found["gap"] = _gradient(batch.of_gap, to_gap)
        found["gap bias"] = to_gap.sum(axis=0)
        found["station bias"] = self._by_station("station bias", to_gap)
        return found

    def _layer(self, name: str, inputs: np.ndarray) -> np.ndarray:
        outputs: np.ndarray = inputs @ self._weights[name]
        outputs += self._weights[f"{name} bias"]
        return outputs

    def _by_station(self, name: str, by_case: np.ndarray) -> np.ndarray:
        """The gradient of a weight that each station has for itself: the sum over its cases."""
        sums = np.zeros_like(self._weights[name])
        size = sums[0].size
        # numpy adds quickly only along one axis.
        np.add.at(sums.ravel(), (size * self._batch.station[:, None] + np.arange(size)).ravel(), by_case.ravel())
        return sums


class _Silu:
    """x times its logistic function."""

    def __init__(self, x: np.ndarray) -> None:
        self._logistic = _logistic(x)
        self.value = x * self._logistic

    def back(self, to_value: np.ndarray) -> np.ndarray:
        to_x: np.ndarray = to_value * (self._logistic + self.value * (1 - self._logistic))
        return to_x


def _logistic(x: np.ndarray) -> np.ndarray:
    """Written with tanh, which is fast and cannot overflow."""
    logistic: np.ndarray = 0.5 + 0.5 * np.tanh(0.5 * x)
    return logistic


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    powers = np.exp(scores - scores.max(axis=0, initial=-np.inf))
    shares: np.ndarray = powers / powers.sum(axis=0)
    return shares


def _product(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`inputs @ weights`, as one product of matrices however many axes the inputs have."""
    outputs: np.ndarray = inputs.reshape(-1, len(weights)) @ weights
    return outputs.reshape(*inputs.shape[:-1], weights.shape[1])


def _gradient(inputs: np.ndarray, to_outputs: np.ndarray) -> np.ndarray:
    """To the weights of that product."""
    gradient: np.ndarray = inputs.reshape(-1, inputs.shape[-1]).T @ to_outputs.reshape(-1, to_outputs.shape[-1])
    return gradient
