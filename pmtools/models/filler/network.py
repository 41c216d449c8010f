"""A small network that corrects what error is left, and says how far off it may be. Importing this loads torch.

It chooses for each gap which companions to heed (attention), since the best one changes with the wind.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pmtools.models.filler.inputs import Cases
from pmtools.models.neural.adam import Adam
from pmtools.models.panels.training.descent import endless_batches, fastest_precision, learning_rate
from pmtools.table.gate.filled import INTERVAL_PERCENTS

UNITS = 96
COMPANION_UNITS = 24
HEADS = 4
# In typical errors: how far the ends of an 80% interval lie from its middle, before anything is learnt.
USUAL_HALF_WIDTH = 1.6
# Inputs are cut off at this many standard deviations.
MAX_INPUT = 8

EPOCHS = 4
MAX_BATCH = 512
MIN_UPDATES = 150
PEAK_LEARNING_RATE = 5e-3
WEIGHT_DECAY = 1.0
INPUT_DROPOUT = 0.1
LEVELS = (INTERVAL_PERCENTS[0] / 100, 0.5, INTERVAL_PERCENTS[1] / 100)


class Corrector(nn.Module):
    def __init__(self, cases: Cases, station_count: int) -> None:
        super().__init__()
        _, companion_count, companion_inputs = cases.of_companions.shape
        sample = slice(None, None, 1 + len(cases.guess) // 20_000)
        self.gap_means = torch.from_numpy(cases.of_gap[sample].mean(axis=0))
        self.gap_spreads = torch.from_numpy(cases.of_gap[sample].std(axis=0) + 0.01)
        listed = cases.of_companions[sample].reshape(-1, companion_inputs)
        self.companion_spreads = torch.from_numpy(np.sqrt((listed**2).sum(axis=0) / max(1, len(listed))) + 0.01).float()

        self.read_gap = nn.Linear(cases.of_gap.shape[1], UNITS)
        self.station_bias = nn.Parameter(torch.zeros(station_count, UNITS))
        self.ask = nn.Linear(UNITS, COMPANION_UNITS)
        self.read_companion = nn.Linear(companion_inputs, COMPANION_UNITS)
        self.heed = nn.Linear(COMPANION_UNITS, HEADS)
        self.usual_heed = nn.Parameter(torch.zeros(station_count, HEADS, companion_count))
        summary_units = UNITS + HEADS * companion_inputs + COMPANION_UNITS
        self.combine = nn.Sequential(nn.Linear(summary_units, UNITS), nn.SiLU(), nn.Linear(UNITS, 64), nn.SiLU())
        self.output = nn.Linear(64, len(LEVELS))
        # So it starts from no correction, and stays near that if there is little to learn from.
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, station: Tensor, of_gap: Tensor, of_companions: Tensor) -> Tensor:
        """(cases, 3): the error at each of LEVELS, in typical errors."""
        of_gap = ((of_gap - self.gap_means) / self.gap_spreads).clamp(-MAX_INPUT, MAX_INPUT)
        of_gap = functional.dropout(of_gap, INPUT_DROPOUT, self.training)
        of_companions = (of_companions / self.companion_spreads).clamp_(-MAX_INPUT, MAX_INPUT)

        gap = functional.silu(self.read_gap(of_gap) + self.station_bias[station])
        companions = functional.relu(self.read_companion(of_companions) + self.ask(gap)[:, None])
        scores = self.heed(companions).transpose(1, 2) + 3 * self.usual_heed[station]
        heeded = (scores.softmax(dim=2) @ of_companions).flatten(1)
        # Unlike a mean, this is also defined for a lone sensor.
        average = companions.sum(dim=1) / max(1, companions.shape[1])
        below, middle, above = self.output(self.combine(torch.cat([gap, heeded, average], dim=1))).float().T
        below, above = (USUAL_HALF_WIDTH * functional.softplus(side) / math.log(2) for side in (below, above))
        return torch.stack([middle - below, middle, middle + above], dim=1)

    def quantiles(self, cases: Cases) -> np.ndarray:
        """(cases, 3): the interval's lower end, the median and the upper end."""
        with torch.no_grad():
            inputs = map(torch.from_numpy, _inputs(cases))
            quantiles: np.ndarray = self(*inputs).numpy()
        return quantiles


def _inputs(cases: Cases) -> tuple[np.ndarray, ...]:
    return cases.station, cases.of_gap, cases.of_companions


def train_corrector(
    cases: Cases, errors: np.ndarray, weights: np.ndarray, station_count: int, rng: np.random.Generator
) -> Corrector:
    """Minimise the pinball loss, which for the median is the absolute error."""
    torch.set_num_threads(1)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(int(rng.integers(2**31)))
        network = Corrector(cases, station_count)
        parameters = list(network.parameters())
        optimiser = Adam(parameters, PEAK_LEARNING_RATE, WEIGHT_DECAY)
        corrections = torch.from_numpy(errors).float()
        loss_weights = torch.from_numpy(weights).float()
        levels = torch.tensor(LEVELS)
        is_quicker_in_bfloat16 = fastest_precision(torch.device("cpu")) == torch.bfloat16

        draws = EPOCHS * len(errors)
        batch_size = min(max(draws // MIN_UPDATES, 16), MAX_BATCH, len(errors))
        updates = draws // batch_size
        for update, batch in zip(
            range(updates), endless_batches(np.arange(len(errors)), batch_size, rng), strict=False
        ):
            inputs = [torch.from_numpy(part[batch]) for part in _inputs(cases)]
            with torch.autocast("cpu", enabled=is_quicker_in_bfloat16):
                outputs = network(*inputs)
            misses = corrections[batch, None] - outputs
            loss = (misses * (levels - (misses < 0).float()) * loss_weights[batch, None]).mean()
            optimiser.rate = learning_rate(update, updates, PEAK_LEARNING_RATE)
            optimiser.step(torch.autograd.grad(loss, parameters))
    return network.eval()
