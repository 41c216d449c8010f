"""Fit the filler to one variable, and estimate its gaps."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from pmtools.models.filler.adjusting import Adjuster
from pmtools.models.filler.companions import Companions, learn_companions
from pmtools.models.filler.correcting import train_corrector
from pmtools.models.filler.first_guess import NEVER, FirstGuess, first_guess
from pmtools.models.filler.hiding import Gaps
from pmtools.models.filler.inputs import Cases
from pmtools.models.filler.record import Record, Scale
from pmtools.models.filler.regression import Regression
from pmtools.models.filler.view import GapView, cases_by_view
from pmtools.models.panels.threads import for_each, side_by_side, threads_for
from pmtools.parallel import parallel_map, single_threaded

# The effort follows the number of gaps, within these bounds on the examples that one network learns from.
EXAMPLES_PER_GAP = 8
MIN_EXAMPLES = 30_000
MAX_EXAMPLES = 260_000
# More examples than this only repeat each other.
MAX_EXAMPLES_PER_READING = 2
MAX_PATTERNS = 40
# Where there is work for two networks of the largest size, their estimates are averaged.
MAX_NETWORKS = 2
SECONDS_PER_EXAMPLE = 1e-4
# Stations by times that one pattern of gaps is laid over, unless that leaves fewer than so many times.
STRETCH_CELLS = 400_000
MIN_STRETCH_STEPS = 500

# A gap is filled if the station has a reading within so many days, or if its companions explain so much of it.
REACH_DAYS = 2
MIN_EXPLAINED = 0.3
# A station without training readings has no known level or companions, so a long gap there is mere guesswork.
UNTRAINED_REACH_STEPS = 3


@dataclass(frozen=True)
class Job:
    # As measured, except that `others` are scaled already. `training` has only what may be learnt from.
    record: Record
    training: Record
    # (stations, 2): NaN where unknown.
    places: np.ndarray
    is_amount: bool
    both_sides: bool
    seed: int


def estimate_gaps(job: Job, name: str) -> np.ndarray:
    """(3, stations, times): the lower end, median and upper end at each gap. NaN where there is nothing to go on."""
    # Nothing about the rows after training may change what is learnt, not even their number.
    training_times = np.flatnonzero(job.training.has_row.any(axis=0))
    training = job.training.at_times(slice(training_times[0], training_times[-1] + 1))
    scale = Scale.of(training.values, job.is_amount)
    training = replace(training, values=scale.scaled(training.values))
    job = replace(job, record=replace(job.record, values=scale.scaled(job.record.values)), training=training)
    with _threads_for(training):
        companions = learn_companions(training, job.places)
        regression = Regression.of(first_guess(training, companions, job.both_sides))

    wanted = max(MIN_EXAMPLES, EXAMPLES_PER_GAP * int(Gaps.of(training).of_values.sum()))
    examples = min(wanted, MAX_EXAMPLES, MAX_EXAMPLES_PER_READING * int(training.is_known.sum()))
    networks = MAX_NETWORKS if examples == MAX_EXAMPLES else 1
    one_network = partial(_estimate_once, job, scale, companions, regression, examples)
    estimates = parallel_map(one_network, range(networks), name, networks, examples * SECONDS_PER_EXAMPLE)
    mean: np.ndarray = np.mean(list(estimates), axis=0)
    return mean


@contextmanager
def _threads_for(record: Record) -> Iterator[None]:
    """Ours if the record is large, and never the libraries' own. Training would magnify their different rounding."""
    with threads_for(record.values.size), single_threaded():
        yield


def _estimate_once(
    job: Job, scale: Scale, companions: Companions, regression: Regression, examples: int, number: int
) -> np.ndarray:
    rng = np.random.default_rng([job.seed, number])
    with _threads_for(job.record):
        cases, answers = _examples(job, companions, regression, examples, rng)
        weights = scale.slope(cases.guess, cases.station)
        weights /= weights.mean()
        adjuster = Adjuster.of(cases, answers, weights)
        # In units of each kind's typical error, or the long gaps would drown the short ones.
        errors = (answers - adjuster.estimate(cases)) / adjuster.typical_errors[cases.kind]
        network = train_corrector(cases, errors, weights, len(job.places), rng)
        del cases

        record = job.record
        first = first_guess(record, companions, job.both_sides)
        estimates = np.full((3, *record.values.shape), np.nan, np.float32)

        def estimate(cells: tuple[np.ndarray, np.ndarray]) -> None:
            stations, times = cells
            cases = Cases.of(GapView(record, companions, regression, first, stations, times))
            quantiles = adjuster.estimate(cases) + adjuster.typical_errors[cases.kind] * network.quantiles(cases).T
            estimates[:, stations, times] = scale.restored(quantiles, stations)

        for_each(estimate, cases_by_view(record.has_row & _can_be_filled(job, first)))
    return estimates


@dataclass(frozen=True)
class _Exercise:
    """A stretch of the training record, with one pattern of gaps to hide in it."""

    stretch: Record
    runs_backwards: bool
    hidden: Gaps
    # (stations, times): the hidden readings that become examples.
    is_drawn: np.ndarray


def _examples(
    job: Job, companions: Companions, regression: Regression, count: int, rng: np.random.Generator
) -> tuple[Cases, np.ndarray]:
    """About this many hidden readings: what the network sees of each, and its true value."""

    def examples_in(exercise: _Exercise) -> list[tuple[Cases, np.ndarray]]:
        shown = exercise.stretch.without(exercise.hidden.of_values, exercise.hidden.of_others)
        first = first_guess(shown, companions, job.both_sides)
        in_its_direction = regression.backwards() if exercise.runs_backwards else regression
        return [
            (Cases.of(GapView(shown, companions, in_its_direction, first, *cells)), exercise.stretch.values[cells])
            for cells in cases_by_view(exercise.is_drawn)
        ]

    cases, answers = zip(*chain.from_iterable(side_by_side(examples_in, _exercises(job, count, rng))), strict=True)
    return Cases.joined(cases), np.concatenate(answers)


def _exercises(job: Job, count: int, rng: np.random.Generator) -> Iterator[_Exercise]:
    """As many as give this many examples."""
    training = job.training
    # From the past alone, even the pattern of later gaps must not count.
    gaps = Gaps.of(job.record if job.both_sides else training)
    station_count, time_count = training.values.shape
    length = min(time_count, max(MIN_STRETCH_STEPS, STRETCH_CELLS // station_count))
    has_readings = np.flatnonzero(training.is_known.any(axis=0))
    lacking = count
    for pattern in range(MAX_PATTERNS):
        start = np.clip(rng.choice(has_readings) - length // 2, 0, time_count - length)
        stretch = training.at_times(slice(start, start + length))
        # Seen from both sides, a record that runs backwards is nearly as good as a new one.
        runs_backwards = job.both_sides and pattern % 2 == 1
        if runs_backwards:
            stretch = stretch.at_times(slice(None, None, -1))
        hidden = gaps.borrowed_for(stretch, rng)
        if pattern == 0:
            # So even the shortest record gives an example.
            hidden.of_values.flat[np.flatnonzero(stretch.is_known)[-1]] = True
        # No one pattern may give most of the examples.
        is_drawn = hidden.of_values & (rng.random(hidden.of_values.shape) * hidden.of_values.sum() < count / 4)
        yield _Exercise(stretch, runs_backwards, hidden, is_drawn)
        lacking -= is_drawn.sum()
        if lacking <= 0:
            return


def _can_be_filled(job: Job, first: FirstGuess) -> np.ndarray:
    """(stations, times): the gaps about which something is known. A station must have measured the variable."""
    record = job.record
    is_gap = ~record.is_known
    age = np.min([side.age[: len(is_gap)] for side in first.ends.values()], axis=0)
    explained = np.zeros(is_gap.shape, np.float32)
    explained[is_gap] = 1 - first.weights.unexplained
    has_clue = (age <= REACH_DAYS * record.steps_per_day) | (explained >= MIN_EXPLAINED)
    is_trained = job.training.is_known.any(axis=1, keepdims=True)
    has_clue &= is_trained | (age <= UNTRAINED_REACH_STEPS)
    can_be_filled: np.ndarray = is_gap & has_clue & (age < NEVER)
    return can_be_filled
