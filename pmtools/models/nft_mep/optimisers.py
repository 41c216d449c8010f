"""The two ways to fit the one-vs-rest networks. Both treat all the networks' weights as one vector."""

import numpy as np

from pmtools.models.nft_mep.networks import Batch, StackedLayer, loss, loss_and_gradient, loss_gradient
from pmtools.parallel import single_threaded

# L-BFGS stops when a step gains less than this.
LBFGS_TOLERANCE = 1e-5
# The number of past steps from which it estimates the curvature.
LBFGS_MEMORY = 30
# From Glorot's weights, logistic layers start on a plateau that L-BFGS can take for the minimum. So the layers after
# the first start with weights this many times larger.
LATER_LAYER_GAIN = 3

SGD_BATCH = 32
SGD_MOMENTUM = 0.9
# Gradient descent stops after this many epochs without a better validation loss.
SGD_PATIENCE = 20


def fit_by_lbfgs(start: list[StackedLayer], batch: Batch, iterations: int, penalty: float) -> list[StackedLayer]:
    """Minimise the loss plus an L2 penalty, on all samples at once.

    There is no early stopping: a narrow class is learnt last, so the seed would decide whether it is learnt at all.
    """
    from scipy.optimize import minimize

    def objective(vector: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss_and_gradient(_as_layers(vector, like=start), batch)
        return value + penalty * (vector @ vector) / 2, _as_vector(gradient) + penalty * vector

    first_layer, *later_layers = start
    start_vector = np.concatenate([_as_vector([first_layer]), LATER_LAYER_GAIN * _as_vector(later_layers)])
    options = {"maxiter": iterations, "maxcor": LBFGS_MEMORY, "ftol": LBFGS_TOLERANCE}
    # The matrices are too thin for threads to pay.
    with single_threaded():
        result = minimize(objective, start_vector, jac=True, method="L-BFGS-B", options=options)
    return _as_layers(result.x, like=start)


def fit_by_sgd(
    start: list[StackedLayer], fitting: Batch, validation: Batch, epochs: int, rate: float, rng: np.random.Generator
) -> list[StackedLayer]:
    """The paper's stochastic gradient descent, with momentum. Gives the layers of the best validation epoch."""
    vector = _as_vector(start)
    velocity = np.zeros_like(vector)
    # A step is so small that cutting the vector into layers would be much of its cost. These follow it in place.
    single_precision = vector.astype(np.float32)
    layers = _views(single_precision, like=start)

    best_layers = _as_layers(vector, like=start)
    best_loss = np.inf
    best_epoch = 0
    for epoch in range(1, epochs + 1):
        shuffled = rng.permutation(len(fitting))
        for position in range(0, len(shuffled), SGD_BATCH):
            batch = fitting.take(shuffled[position : position + SGD_BATCH])
            velocity = SGD_MOMENTUM * velocity - rate * _as_vector(loss_gradient(layers, batch))
            vector += velocity
            single_precision[:] = vector

        validation_loss = loss(layers, validation)
        if validation_loss < best_loss:
            best_layers = _as_layers(vector, like=start)
            best_loss = validation_loss
            best_epoch = epoch
        if epoch - best_epoch >= SGD_PATIENCE:
            break
    return best_layers


def _as_vector(layers: list[StackedLayer]) -> np.ndarray:
    parts = []
    for layer in layers:
        parts.append(layer.weights.ravel())
        parts.append(layer.biases.ravel())
    return np.concatenate(parts)


def _as_layers(vector: np.ndarray, like: list[StackedLayer]) -> list[StackedLayer]:
    """Undo `_as_vector`. The layers are a copy in single precision, which is faster to compute with."""
    return _views(vector.astype(np.float32), like)


def _views(vector: np.ndarray, like: list[StackedLayer]) -> list[StackedLayer]:
    """Layers that share the vector's memory."""
    remaining = vector
    layers = []
    for layer in like:
        weights_end = layer.weights.size
        biases_end = weights_end + layer.biases.size
        weights = remaining[:weights_end].reshape(layer.weights.shape)
        biases = remaining[weights_end:biases_end].reshape(layer.biases.shape)
        layers.append(StackedLayer(weights, biases))
        remaining = remaining[biases_end:]
    return layers
