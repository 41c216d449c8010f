"""The parts that the networks are made of.

A network's forward pass is written once and takes the array library as an argument. Training passes torch, for its
gradients. Forecasting passes numpy, and so never waits for torch to be imported.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal, get_args

import numpy as np

# A numpy array or a torch tensor.
Array = Any
# Zeroes a random share of a layer's outputs in training, and changes nothing otherwise.
Dropout = Callable[[Array], Array]

Activation = Literal["relu", "elu", "tanh", "sigmoid"]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)


@dataclass(frozen=True)
class Layer:
    """A fully connected layer, without its activation. During training its arrays are torch tensors."""

    # (inputs, outputs)
    weights: np.ndarray
    # (outputs,)
    biases: np.ndarray

    @classmethod
    def random(cls, rng: np.random.Generator, inputs: int, outputs: int) -> "Layer":
        return cls(glorot_uniform(rng, inputs, outputs), np.zeros(outputs))

    def __call__(self, x: Array) -> Array:
        return x @ self.weights + self.biases


def glorot_uniform(rng: np.random.Generator, inputs: int, outputs: int) -> np.ndarray:
    """(inputs, outputs): starting weights, as Glorot and Bengio draw them."""
    limit = glorot_limit(inputs, outputs)
    return rng.uniform(-limit, limit, (inputs, outputs))


def glorot_limit(inputs: int, outputs: int) -> float:
    return math.sqrt(6 / (inputs + outputs))


def activate(library: ModuleType, activation: Activation, x: Array) -> Array:
    match activation:
        case "relu":
            return x.clip(min=0)
        case "elu":
            # Both branches are computed, so the exponential is kept from overflowing.
            return library.where(x > 0, x, library.expm1(x.clip(max=0)))
        case "tanh":
            return library.tanh(x)
        case "sigmoid":
            # numpy has no sigmoid, and this form cannot overflow.
            return 0.5 + 0.5 * library.tanh(0.5 * x)


def no_dropout(x: Array) -> Array:
    return x
