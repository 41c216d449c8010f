"""One neural network: its weights, and a forward pass that serves numpy in forecasts and torch in training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from pmtools.models.panels.scaler import InputScaler

# Rows worked at a time, so that they stay in the processor's cache.
BLOCK_ROWS = 1024
# The fields of a `Network` that come before its heads.
HIDDEN_LAYERS = ("first_weight", "station_bias", "second_weight", "second_bias")

# A numpy array or a torch tensor.
Array = TypeVar("Array")
Converted = TypeVar("Converted")


@dataclass(frozen=True)
class Cases:
    """What a network reads, with a row for each forecast."""

    # (rows, inputs)
    x: np.ndarray
    # (rows,): the station's number in the layout. All new stations share the number after the last.
    station: np.ndarray
    # (rows,): the square root of the target's present level.
    sqrt_level: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Cases":
        return Cases(self.x[rows], self.station[rows], self.sqrt_level[rows])

    def scaled(self, scaler: InputScaler) -> "Cases":
        return replace(self, x=scaler.scale(self.x))


@dataclass(frozen=True)
class Network(Generic[Array]):
    """Two hidden layers, of `first` and `second` units, and a linear head for each quantity that it gives."""

    # (inputs, first)
    first_weight: Array
    # (stations + 1, first): the first layer has a bias for each station. The last row serves new stations.
    station_bias: Array
    # (first, second) and (second,)
    second_weight: Array
    second_bias: Array
    # From here on, each weight is (second, outputs) and each bias (outputs,).
    mean_weight: Array
    mean_bias: Array
    # The part of the mean that grows with the level.
    level_weight: Array
    median_weight: Array
    median_bias: Array
    lower_weight: Array
    lower_bias: Array
    upper_weight: Array
    upper_bias: Array

    @property
    def head_weights(self) -> list[Array]:
        """All but the median's, which only training reads."""
        return [self.mean_weight, self.level_weight, self.lower_weight, self.upper_weight]

    def converted(self, convert: Callable[[Array], Converted]) -> "Network[Converted]":
        """The same network with each of its arrays converted, as from numpy to torch."""
        return Network(**{name: convert(array) for name, array in vars(self).items()})

    def first_outputs(self: "Network[np.ndarray]", count: int) -> "Network[np.ndarray]":
        """The same network without its other outputs."""
        of_heads = {name: array[..., :count] for name, array in vars(self).items() if name not in HIDDEN_LAYERS}
        return replace(self, **of_heads)


@dataclass(frozen=True)
class NetworkOutputs(Generic[Array]):
    """Of the standardised change. Each is (rows, outputs)."""

    mean: Array
    # From the median down to the 10% quantile, and up to the 90% quantile.
    lower_width: Array
    upper_width: Array


def run_networks(networks: Sequence[Network[np.ndarray]], cases: Cases) -> NetworkOutputs[np.ndarray]:
    """The mean of their outputs. The cases' inputs must be standardised."""
    sqrt_level = cases.sqrt_level[:, None]
    members = []
    for network in networks:
        hidden = hidden_units(network, cases.x, network.station_bias.take(cases.station, axis=0), _silu)
        members.append(heads(network, [hidden @ weight for weight in network.head_weights], sqrt_level))
    total, *others = members
    for name, values in vars(total).items():
        for other in others:
            values += vars(other)[name]
        values /= len(members)
    return total


def row_blocks(row_count: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, row_count)) for start in range(0, row_count, size)]


def hidden_units(
    network: Network[Any], x: Any, station_bias: Any, activation: Callable[[Any], Any], dropout_mask: Any = None
) -> Any:
    """(rows, second). `station_bias` and `dropout_mask` are (rows, first)."""
    # This is the largest array, so for speed it is changed in place.
    first = x @ network.first_weight
    first += station_bias
    first = activation(first)
    if dropout_mask is not None:
        first = first * dropout_mask
    return activation(first @ network.second_weight + network.second_bias)


def heads(network: Network[Any], products: Sequence[Any], sqrt_level: Any) -> NetworkOutputs[Any]:
    """From the products of the hidden units with the `head_weights`. `sqrt_level` is (rows, 1)."""
    mean, by_level, lower, upper = products
    return NetworkOutputs(
        mean=mean + network.mean_bias + by_level * sqrt_level,
        lower_width=_squareplus(lower + network.lower_bias),
        upper_width=_squareplus(upper + network.upper_bias),
    )


def _squareplus(x: Any) -> Any:
    """Smooth and positive like softplus, but in arithmetic that numpy and torch share."""
    return (x + (x * x + 0.25) ** 0.5) / 2


def _silu(x: np.ndarray) -> np.ndarray:
    """x times its logistic function, written with tanh, which is fast and cannot overflow. It overwrites x."""
    x *= np.float32(0.5)
    activated: np.ndarray = np.tanh(x)
    activated *= x
    activated += x
    return activated
