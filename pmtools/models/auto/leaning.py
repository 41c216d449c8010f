"""How far `auto` trusts what it learnt locally. For the rest, it leans on the pretrained forecast."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.auto.inputs.view import View
from pmtools.models.panels.forecasts.track_record import TrackRecord
from pmtools.table.time.steps import DAY

# A level is familiar if the record has this many days' worth of readings above it.
DAYS_ABOVE = 2
# Beyond that, trust falls e-fold with each such rise in the log level.
LEVEL_PER_E_FOLD = 0.7
# A month is familiar if the record has this many days of it and, at half weight, of the months beside it.
DAYS_OF_SEASON = 15
# Other months have this trust, or more the more seasons the record spans between these lengths.
TRUST_IN_NEW_SEASON = 0.5
ONE_SEASON_DAYS = 120
THREE_SEASONS_DAYS = 270
# Beside a station's own trials, those at all other stations together weigh as much as this many.
OTHER_STATIONS_TRIALS = 200
# Full trust is averaged in with the weight of this many more.
PRIOR_TRIALS = 100


@dataclass(frozen=True)
class Experience:
    """What the training record has shown. The defaults find everything familiar."""

    # The highest familiar level, as `View.level` has it.
    high_level: float | None = None
    # For each month, from January, the trust in it.
    month_trust: tuple[float, ...] = (1.0,) * 12

    @classmethod
    def of(cls, levels: np.ndarray, issued: np.ndarray) -> "Experience":
        """From the level and the issue time of each training example."""
        days = np.unique(issued.astype("datetime64[D]"))
        in_month = np.bincount(_month_numbers(days), minlength=12)
        in_season = in_month + (np.roll(in_month, 1) + np.roll(in_month, -1)) / 2
        least_trust = np.interp(len(days), [ONE_SEASON_DAYS, THREE_SEASONS_DAYS], [TRUST_IN_NEW_SEASON, 1])
        month_trust = np.interp(in_season, [0, DAYS_OF_SEASON], [least_trust, 1])
        record_days = np.ptp(issued) / np.timedelta64(DAY)
        high_level = np.quantile(levels, 1 - DAYS_ABOVE / max(record_days, 2 * DAYS_ABOVE))
        return cls(float(high_level), tuple(month_trust.tolist()))

    def familiarity(self, view: View) -> np.ndarray:
        """(cells,): from 1 where the present is like the record, down to 0."""
        trust: np.ndarray = np.array(self.month_trust, np.float32)[_month_numbers(view.times)]
        if self.high_level is not None:
            trust *= np.exp(-np.maximum(view.level - self.high_level, 0) / LEVEL_PER_E_FOLD)
        return trust


def recent_worth(track_record: TrackRecord, start: np.ndarray, end: np.ndarray, width: np.ndarray) -> np.ndarray:
    """(issues, horizons): how much of the change from `start` to `end` has lately come true, from 0 to 1.

    That is the slope of the start's errors on those changes. All three arrays are (origins, horizons).
    """
    trials = track_record.trials
    unit = np.where(width[trials] > 0, width[trials], np.nan)
    errors = ((track_record.answers - start[trials]) / unit).clip(-3, 3)
    changes = np.where(np.isnan(errors), np.nan, (end[trials] - start[trials]) / unit)
    products, count = track_record.recent_mean(errors * changes, OTHER_STATIONS_TRIALS)
    squares, _ = track_record.recent_mean(changes**2, OTHER_STATIONS_TRIALS)
    slope = products / np.maximum(squares, 1e-6)
    worth = ((slope * count + PRIOR_TRIALS) / (count + PRIOR_TRIALS)).clip(0, 1)
    return track_record.at_issues(worth)


def _month_numbers(times: np.ndarray) -> np.ndarray:
    """From 0 for January."""
    numbers: np.ndarray = times.astype("datetime64[M]").astype(int) % 12
    return numbers
