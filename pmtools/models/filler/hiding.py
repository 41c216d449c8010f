"""Hide readings in gaps that are borrowed from other times, so that they are like the table's own.

A borrowed pattern keeps which stations and variables failed together, and for how long.
"""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.record import Record

# Patterns are laid over each other until they hide this share of the readings, or there are this many.
MIN_HIDDEN_SHARE = 0.08
MAX_PATTERNS = 20
# A few long outages can be nearly all that a table lacks, so this share of the cells also start a short gap.
SHORT_GAP_SHARE = 0.006
LONGEST_SHORT_GAP = 3


@dataclass(frozen=True)
class Gaps:
    # In the shapes of `Record.values` and `Record.others`.
    of_values: np.ndarray
    of_others: np.ndarray

    @classmethod
    def of(cls, record: Record) -> "Gaps":
        """The time before a sensor's first reading and after its last is no gap."""
        return cls(_between_readings(record.values) & record.has_row, _between_readings(record.others) & record.has_row)

    def borrowed_for(self, stretch: Record, rng: np.random.Generator) -> "Gaps":
        """For the record, or for any stretch of it."""
        is_known = stretch.is_known
        time_count = self.of_values.shape[1]
        of_values = np.zeros(stretch.values.shape, bool)
        of_others = np.zeros(stretch.others.shape, bool)
        for _ in range(MAX_PATTERNS):
            times = (rng.integers(time_count) + np.arange(is_known.shape[1])) % time_count
            of_values |= self.of_values[:, times]
            of_others |= self.of_others[:, :, times] & self.of_values[:, times].any(axis=0)
            if (of_values & is_known).sum() >= MIN_HIDDEN_SHARE * is_known.sum():
                break

        stations, starts = np.nonzero(rng.random(is_known.shape) < SHORT_GAP_SHARE)
        lengths = rng.integers(1, LONGEST_SHORT_GAP + 1, len(starts))
        for step in range(LONGEST_SHORT_GAP):
            of_values[stations, np.minimum(starts + np.minimum(step, lengths - 1), is_known.shape[1] - 1)] = True
        return Gaps(of_values & is_known, of_others)


def _between_readings(values: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(values)
    has_earlier = np.logical_or.accumulate(is_known, axis=-1)
    has_later = np.logical_or.accumulate(is_known[..., ::-1], axis=-1)[..., ::-1]
    is_gap: np.ndarray = ~is_known & has_earlier & has_later
    return is_gap
