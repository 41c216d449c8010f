"""One logistic network for each class: their outputs, their loss and its gradient.

For speed, the networks are stacked along the first axis of every array, and the samples lie along the last.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pmtools.models.distribution import logistic
from pmtools.models.neural.layers import glorot_limit

# Added to every network's output, so that their sum is never 0.
OUTPUT_FLOOR = 1e-12


@dataclass(frozen=True)
class StackedLayer:
    """The same layer of every class's network."""

    # (classes, outputs, inputs)
    weights: np.ndarray
    # (classes, outputs, 1)
    biases: np.ndarray


@dataclass(frozen=True)
class Batch:
    """Samples as the networks take them, in single precision."""

    # (inputs, samples)
    x: np.ndarray
    # (classes, 1, samples): 1 for the network of the sample's own class, and 0 for the rest.
    targets: np.ndarray
    # (samples,): each sample's share of the loss. They add up to 1.
    shares: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, class_count: int) -> "Batch":
        """From scaled inputs of shape (samples, inputs), and classes from 1."""
        classes = np.arange(1, class_count + 1)
        targets = y == classes[:, None, None]
        return cls(np.ascontiguousarray(x.T, np.float32), targets.astype(np.float32), _equal_shares(len(y)))

    @classmethod
    def of_distinct(cls, x: np.ndarray, y: np.ndarray, class_count: int) -> "Batch":
        """The same loss for less work: equal samples are merged. Histories of classes repeat a lot."""
        rows = np.column_stack([x, y]).astype(np.float32)
        # Comparing each row as one string of bytes is much faster than np.unique(axis=0).
        row_bytes = rows.view(f"V{rows[0].nbytes}")
        _, distinct, counts = np.unique(row_bytes, return_index=True, return_counts=True)
        merged = cls.of(x[distinct], y[distinct], class_count)
        return cls(merged.x, merged.targets, (counts / len(y)).astype(np.float32))

    def __len__(self) -> int:
        return len(self.shares)

    def take(self, samples: np.ndarray) -> "Batch":
        """These samples, with equal shares."""
        return Batch(self.x[:, samples], self.targets[..., samples], _equal_shares(len(samples)))


def random_layers(sizes: list[int], class_count: int, rng: np.random.Generator) -> list[StackedLayer]:
    """Glorot's uniform weights and zero biases. `sizes` counts the inputs, and then each layer's units."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        limit = glorot_limit(inputs, outputs)
        weights = rng.uniform(-limit, limit, (class_count, outputs, inputs))
        layers.append(StackedLayer(weights, np.zeros((class_count, outputs, 1))))
    return layers


def class_probabilities(layers: list[StackedLayer], x: np.ndarray) -> np.ndarray:
    """(samples, classes): each network's output over the sum of all. `x` is scaled, of shape (samples, inputs)."""
    _, logits = _forward(layers, x.T)
    outputs = logistic(logits[:, 0].T) + OUTPUT_FLOOR
    probabilities: np.ndarray = outputs / outputs.sum(axis=1, keepdims=True)
    return probabilities


def loss(layers: list[StackedLayer], batch: Batch) -> float:
    """Mean binary cross-entropy, summed over the networks."""
    _, logits = _forward(layers, batch.x)
    return _cross_entropy(logits, batch)


def loss_and_gradient(layers: list[StackedLayer], batch: Batch) -> tuple[float, list[StackedLayer]]:
    hidden_outputs, logits = _forward(layers, batch.x)
    return _cross_entropy(logits, batch), _backward(layers, batch, hidden_outputs, logits)


def loss_gradient(layers: list[StackedLayer], batch: Batch) -> list[StackedLayer]:
    """The gradient alone, which is all that a step of gradient descent needs."""
    return _backward(layers, batch, *_forward(layers, batch.x))


def _backward(
    layers: list[StackedLayer], batch: Batch, hidden_outputs: list[np.ndarray], logits: np.ndarray
) -> list[StackedLayer]:
    """Back-propagation. The gradient has the shapes of the layers."""
    first_layer, *later_layers = layers

    gradient = []
    # (classes, units, samples): the loss's derivative by the weighted sums of the layer in hand.
    delta = (logistic(logits) - batch.targets) * batch.shares
    for layer, inputs in zip(reversed(later_layers), reversed(hidden_outputs), strict=True):
        gradient.append(StackedLayer(delta @ inputs.mT, delta.sum(axis=2, keepdims=True)))
        # With one output the matrix product is an elementwise one, which numpy does faster.
        has_one_output = layer.weights.shape[1] == 1
        by_inputs = layer.weights.mT * delta if has_one_output else layer.weights.mT @ delta
        logistic_slope = inputs - inputs * inputs
        delta = by_inputs * logistic_slope

    by_first_weights = delta.reshape(-1, len(batch)) @ batch.x.T
    gradient.append(StackedLayer(by_first_weights.reshape(first_layer.weights.shape), delta.sum(axis=2, keepdims=True)))
    gradient.reverse()
    return gradient


def _forward(layers: list[StackedLayer], x: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each hidden layer's outputs, of shape (classes, units, samples), and the logits, of (classes, 1, samples)."""
    first_layer, *later_layers = layers
    class_count, units, input_count = first_layer.weights.shape
    # All the networks read the same inputs, so their first layers make one matrix product.
    products = first_layer.weights.reshape(-1, input_count) @ x
    sums = products.reshape(class_count, units, -1) + first_layer.biases

    hidden_outputs = []
    for layer in later_layers:
        hidden = logistic(sums)
        hidden_outputs.append(hidden)
        sums = layer.weights @ hidden + layer.biases
    return hidden_outputs, sums


def _cross_entropy(logits: np.ndarray, batch: Batch) -> float:
    # log(1 + exp(logits)), in a form that cannot overflow.
    softplus = np.log(1 + np.exp(-np.abs(logits))) + np.maximum(logits, 0)
    losses = softplus - logits * batch.targets
    return float((losses * batch.shares).sum(dtype=np.float64))


def _equal_shares(count: int) -> np.ndarray:
    return np.full(count, 1 / count, np.float32)
