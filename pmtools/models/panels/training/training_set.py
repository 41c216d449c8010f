"""What a network is trained on, and the steps that prepare it."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.panels.inputs import InputColumns
from pmtools.models.panels.network import Cases, row_blocks
from pmtools.models.panels.scaler import InputScaler

# Keeps a target that never changes from dividing by zero.
MIN_TYPICAL_CHANGE = 1e-6


@dataclass(frozen=True)
class TrainingSet:
    inputs: InputColumns
    # With standardised inputs.
    cases: Cases
    station_count: int
    # (examples, outputs): what is to be learnt, with a typical size of 1; NaN where nothing was measured.
    changes: np.ndarray
    # In the loss: (examples,) and (outputs,).
    example_weights: np.ndarray
    output_weights: np.ndarray
    # Groups of inputs that the network is not to read.
    hidden_groups: tuple[str, ...] = ()


def with_outages(target: np.ndarray, outages: dict[int, float], rng: np.random.Generator) -> np.ndarray:
    """Hide runs of readings at random, so that the networks learn to forecast through an outage.

    `outages` gives, for each length in steps, the share of the readings to hide.
    """
    slot_count, station_count = target.shape
    hidden = target.copy()
    for length, share in outages.items():
        count = int(target.size * share / length)
        starts = rng.integers(0, slot_count, count)
        stations = rng.integers(0, station_count, count)
        for start, station in zip(starts, stations, strict=True):
            hidden[start : start + length, station] = np.nan
    return hidden


def scaled_inputs(parts: list[np.ndarray], scaler: InputScaler) -> np.ndarray:
    """This is the largest array in training, and a further copy may not fit. So `parts` is emptied as it fills."""
    x = np.empty((sum(len(part) for part in parts), len(scaler.mean)), np.float32)
    first_row = 0
    while parts:
        part = parts.pop(0)
        rows_of_part = x[first_row : first_row + len(part)]
        for block in row_blocks(len(rows_of_part)):
            rows_of_part[block] = scaler.scale(part[block])
        first_row += len(rows_of_part)
    return x


def root_mean_squares(changes: np.ndarray) -> np.ndarray:
    counts = np.maximum(np.isfinite(changes).sum(axis=0), 1)
    mean_squares = np.nansum(changes**2, axis=0, dtype=float) / counts
    roots: np.ndarray = np.maximum(np.sqrt(mean_squares), MIN_TYPICAL_CHANGE).astype(np.float32)
    return roots
