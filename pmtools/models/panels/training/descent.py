"""Train one network by gradient descent. Importing this module loads torch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pmtools.models.neural.adam import Adam
from pmtools.models.panels.inputs import ALWAYS_PRESENT
from pmtools.models.panels.network import HIDDEN_LAYERS, Network, NetworkOutputs, heads, hidden_units
from pmtools.models.panels.training.effort import Effort
from pmtools.models.panels.training.schedule import endless_batches, learning_rate
from pmtools.models.panels.training.training_set import TrainingSet

PEAK_LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.2
# Batches shrink, down to the minimum, until there are this many updates.
MAX_BATCH = 512
MIN_BATCH = 16
MIN_UPDATES = 120
# A network that starts with another's hidden layers needs only this share of the training.
HEAD_START_SHARE = 0.4

# The probability of hiding a unit of the first layer, a group of inputs, and which station an example is from.
UNIT_DROPOUT = 0.1
GROUP_DROPOUT = 0.1
STATION_DROPOUT = 0.05
# The noise on slowly varying inputs, in standard deviations.
SLOW_INPUT_NOISE = 1.0
NOISE_ROWS = 4096

# Errors count by their square up to this many typical changes. A lower limit would pull the mean towards the median.
HUBER_LIMIT = 3.0
QUANTILES = (0.1, 0.5, 0.9)
QUANTILE_LOSS_WEIGHT = 0.3
# The heads start with small weights, and so near persistence, with widths of about one typical change.
INITIAL_HEAD_RANGE = 0.1
INITIAL_WIDTH_BIAS = 0.9


def train_network(
    examples: TrainingSet,
    rows: np.ndarray,
    effort: Effort,
    rng: np.random.Generator,
    device: torch.device,
    add_percent: Callable[[], None],
    start: Network[np.ndarray] | None = None,
) -> Network[np.ndarray]:
    """Fit a network to these rows of the examples. `add_percent` is called at every hundredth of the way.

    `start` has learnt something similar from these inputs, and gives the hidden layers their first weights.
    """
    torch.set_num_threads(1)
    initial = _initial_network(examples, effort, rng)
    draws = effort.draws(len(rows))
    if start is not None:
        initial = replace(initial, **{name: getattr(start, name).copy() for name in HIDDEN_LAYERS})
        draws = int(HEAD_START_SHARE * draws)
    network = initial.converted(lambda array: _tensor(array, device).requires_grad_())
    # What all stations share of the first layer's bias is learnt apart, so that every example trains it.
    shared_bias = _tensor(np.zeros(effort.first_units), device).requires_grad_()
    parameters = [*vars(network).values(), shared_bias]
    optimiser = Adam(parameters, PEAK_LEARNING_RATE, WEIGHT_DECAY)

    precision = fastest_precision(device)
    noise = _draw_noise(examples, effort.first_units, rng, device)
    noise = replace(noise, unit_mask=noise.unit_mask.to(precision))
    output_weights = _tensor(examples.output_weights, device)
    batch_size = min(max(draws // MIN_UPDATES, MIN_BATCH), MAX_BATCH, len(rows))
    updates = draws // batch_size

    percent_done = 0
    for update, batch in enumerate(islice(endless_batches(rows, batch_size, rng), updates)):
        cases = examples.cases.take(batch)
        batch_noise = noise.sample(batch_size, rng)
        # The batch is a copy, so for speed it is changed in place.
        x = _tensor(cases.x, device).add_(batch_noise.added_to_inputs).mul_(batch_noise.input_mask)
        # A hidden station takes the number that new stations share, which is how their bias is learnt.
        station = np.where(rng.random(batch_size) < STATION_DROPOUT, examples.station_count, cases.station)
        station_bias = functional.embedding(torch.from_numpy(station).to(device), network.station_bias) + shared_bias
        sqrt_level = _tensor(cases.sqrt_level[:, None], device)
        with torch.autocast("cpu", enabled=precision == torch.bfloat16):
            hidden = hidden_units(network, x, station_bias.to(precision), functional.silu, batch_noise.unit_mask)
            # One wide product is faster than five narrow ones.
            products = hidden @ torch.cat([network.median_weight, *network.head_weights], dim=1)
        of_median, *of_heads = products.float().split(len(output_weights), dim=1)
        outputs = heads(network, of_heads, sqrt_level)
        median = of_median + network.median_bias

        loss_weights = _tensor(examples.example_weights[batch, None], device) * output_weights
        loss = _loss(outputs, median, _tensor(examples.changes[batch], device), loss_weights)
        optimiser.rate = learning_rate(update, updates, PEAK_LEARNING_RATE)
        optimiser.step(torch.autograd.grad(loss, parameters))
        while percent_done < (update + 1) * 100 // updates:
            percent_done += 1
            add_percent()

    learnt = network.converted(_array)
    is_read = ~np.isin(examples.inputs.groups, examples.hidden_groups)
    return replace(
        learnt,
        first_weight=learnt.first_weight * is_read[:, None],
        station_bias=learnt.station_bias + _array(shared_bias),
    )


def _loss(outputs: NetworkOutputs[Tensor], median: Tensor, changes: Tensor, loss_weights: Tensor) -> Tensor:
    """Huber loss for the mean, plus pinball loss for the quantiles. A missing answer has no weight."""
    weights = torch.where(changes.isnan(), 0, loss_weights)
    changes = changes.nan_to_num()
    errors = changes - torch.stack([median - outputs.lower_width, median, median + outputs.upper_width])
    levels = _tensor(np.array(QUANTILES), changes.device)[:, None, None]
    # The slope is the level, or the level less 1 for a negative error. `torch.where` takes nearly thrice as long.
    slopes = levels - (errors < 0).float()
    pinball = (errors * slopes).sum(dim=0)
    huber = functional.huber_loss(outputs.mean, changes, reduction="none", delta=HUBER_LIMIT)
    return ((huber + QUANTILE_LOSS_WEIGHT * pinball) * weights).mean()


def _initial_network(examples: TrainingSet, effort: Effort, rng: np.random.Generator) -> Network[np.ndarray]:
    output_count = len(examples.output_weights)

    def layer_weight(inputs: int, units: int, limit: float = 1) -> np.ndarray:
        weight: np.ndarray = rng.uniform(-limit, limit, (inputs, units)) / np.sqrt(inputs)
        return weight

    def head_weight() -> np.ndarray:
        return layer_weight(effort.second_units, output_count, INITIAL_HEAD_RANGE)

    return Network(
        first_weight=layer_weight(len(examples.inputs.names), effort.first_units),
        station_bias=np.zeros((examples.station_count + 1, effort.first_units)),
        second_weight=layer_weight(effort.first_units, effort.second_units),
        second_bias=np.zeros(effort.second_units),
        mean_weight=head_weight(),
        mean_bias=np.zeros(output_count),
        level_weight=head_weight(),
        median_weight=head_weight(),
        median_bias=np.zeros(output_count),
        lower_weight=head_weight(),
        lower_bias=np.full(output_count, INITIAL_WIDTH_BIAS),
        upper_weight=head_weight(),
        upper_bias=np.full(output_count, INITIAL_WIDTH_BIAS),
    )


@dataclass(frozen=True)
class _Noise:
    """Rows of random disturbances. They are drawn once and sliced for each batch, which is far faster than drawing."""

    # Each (rows, inputs). The mask is 0 throughout a hidden group of inputs, and otherwise 1.
    added_to_inputs: Tensor
    input_mask: Tensor
    # (rows, first units): 0 for a dropped unit. The others are above 1, to make up for those.
    unit_mask: Tensor

    def sample(self, count: int, rng: np.random.Generator) -> "_Noise":
        start = rng.integers(NOISE_ROWS - count)
        rows = slice(start, start + count)
        return _Noise(self.added_to_inputs[rows], self.input_mask[rows], self.unit_mask[rows])


def _draw_noise(examples: TrainingSet, first_units: int, rng: np.random.Generator, device: torch.device) -> _Noise:
    inputs = examples.inputs
    # Groups draw their numbers in sorted order, so renaming one changes the weights that a seed gives.
    groups, group_of_input = np.unique(inputs.groups, return_inverse=True)
    group_is_kept = (rng.random((NOISE_ROWS, len(groups))) >= GROUP_DROPOUT) | np.isin(groups, ALWAYS_PRESENT)
    group_is_kept &= ~np.isin(groups, examples.hidden_groups)
    gaussian = SLOW_INPUT_NOISE * rng.standard_normal((NOISE_ROWS, len(inputs.names)))
    unit_is_kept = rng.random((NOISE_ROWS, first_units)) >= UNIT_DROPOUT
    return _Noise(
        added_to_inputs=_tensor(np.where(inputs.is_slow, gaussian, 0), device),
        input_mask=_tensor(group_is_kept.take(group_of_input, axis=1), device),
        unit_mask=_tensor(np.where(unit_is_kept, 1 / (1 - UNIT_DROPOUT), 0), device),
    )


def fastest_precision(device: torch.device) -> torch.dtype:
    """bfloat16 is twice as fast on a processor that has it, and far slower on one that has not."""
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"):
            return torch.bfloat16
    return torch.float32


def _tensor(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(array.astype(np.float32, copy=False)).to(device)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
