"""The rules that call a reading suspect. Each gives positions in a line of readings.

A rule reads only the reading itself, those before it, and the neighbours' at the same time. So a reading has the same
verdict in a live feed as it has afterwards. docs/trust.md says how often the rules fire on real networks.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from pmtools.table.gate.readings import Readings, Runs

# Gives `Neighbours.levels` for the readings at some positions.
LevelsAround = Callable[[np.ndarray, float | None], pl.DataFrame]

# Stuck: how many equal hourly readings in a row are too many.
STUCK_HOURS = 36
# In clean air, a monitor that reports whole numbers does repeat itself for a day or two.
CLEAN_AIR = 10
STUCK_HOURS_IN_CLEAN_AIR = 48
# A series that has not moved yet may be a placeholder or a worked example rather than a sensor that has failed.
STUCK_HOURS_FROM_THE_START = 120
# Fewer are enough if at least two neighbours report, and all are far higher.
STUCK_HOURS_BESIDE_NEIGHBOURS = 6
FAR_HIGHER_RATIO = 3
FAR_HIGHER_MARGIN = 35
# Fog holds the air at saturation.
SATURATED_HUMIDITY = 97

# Far below the neighbours: clean air for this long, while at least this many report, all above this level.
HOURS_FAR_BELOW = 6
MIN_NEIGHBOURS_IN_SMOG = 3
SMOG = 100

# Spike: a reading this high, and this many times the last few and all the neighbours'.
MIN_SPIKE = 500
SPIKE_RATIO = 30
# Monitors write these when they fail, and also when they are saturated. They need less evidence.
FULL_SCALE_CODES = (985, 995, 999, 999.9, 1000)
FULL_SCALE_RATIO = 10
RECENT_READINGS = 3

# Another unit: the prefixes are 1000 apart, and the air may have changed fivefold as well.
ABRUPT_RATIO = 200
# Nearly all air is below this in mg/m³, and above this in ng/m³.
MAX_IN_MILLIGRAMS = 2
MIN_IN_NANOGRAMS = 1000
MIN_ABRUPT_RISE = 3000
# A fall to zero counts as abrupt from this level up.
MIN_BEFORE_ZERO = 50
# From any level above clean air, it counts once the value has not moved for this long.
HOURS_AT_ZERO = 6
# Outdoor air does not stay below the first for half a day. Smoke and dust pass the others, but do not stay there.
MIN_SUSTAINED = 0.5
MAX_SUSTAINED = {"pm25": 5_000, "pm1": 5_000, "pm10": 15_000}
SUSTAINED_HOURS = 12


def stuck(readings: Readings, levels_around: LevelsAround, whole_runs: bool) -> np.ndarray:
    """Particle readings that have repeated for too long. With `whole_runs`, also the start of each such run."""
    shortest = readings.worth(STUCK_HOURS_BESIDE_NEIGHBOURS)
    runs = readings.repeats(shortest)
    is_clean_air = readings.values[runs.starts] <= CLEAN_AIR
    limits = np.where(is_clean_air, readings.worth(STUCK_HOURS_IN_CLEAN_AIR), readings.worth(STUCK_HOURS))
    limits[readings.is_first[runs.starts]] = readings.worth(STUCK_HOURS_FROM_THE_START)
    too_long = runs.from_reading(limits).positions()

    repeating = runs.from_reading(shortest).positions()
    around = levels_around(repeating, FAR_HIGHER_MARGIN)
    far_higher = FAR_HIGHER_RATIO * readings.values[repeating] + FAR_HIGHER_MARGIN
    left_behind = repeating[(around["count"].to_numpy() >= 2) & (around["lowest"].to_numpy() > far_higher)]

    found = np.union1d(too_long, left_behind)
    if not whole_runs:
        return found
    return runs.where(np.unique(np.searchsorted(runs.starts, found, "right") - 1)).positions()


def stuck_after_moving(readings: Readings, name: str, hours: int) -> Runs:
    """The runs of at least `hours` equal readings from a sensor that used to move."""
    runs = readings.repeats(hours * readings.per_hour)
    is_stuck = ~readings.is_first[runs.starts]
    if name == "rh":
        is_stuck &= readings.values[runs.starts] < SATURATED_HUMIDITY
    return runs.where(is_stuck)


def far_below(readings: Readings, levels_around: LevelsAround, is_smog_hour: np.ndarray) -> np.ndarray:
    """Hours of clean air while all the neighbours are in smog, as from a blocked inlet.

    `is_smog_hour` says for each reading whether enough stations anywhere are in smog, which spares most look-ups.
    """
    count = readings.worth(HOURS_FAR_BELOW)
    runs = readings.runs_of(is_smog_hour & (readings.values <= CLEAN_AIR))
    clean = runs.where(runs.lengths >= count).positions()
    around = levels_around(clean, SMOG)
    is_surrounded = (around["count"].to_numpy() >= MIN_NEIGHBOURS_IN_SMOG) & (around["lowest"].to_numpy() > SMOG)
    is_far_below = np.zeros(len(readings), bool)
    is_far_below[clean[is_surrounded]] = True
    return readings.runs_of(is_far_below).from_reading(count).positions()


def spikes(readings: Readings, levels_around: LevelsAround) -> np.ndarray:
    """A leap that no neighbour shares. Smoke that is real is believed from its second reading on."""
    # A code that repeats is no second opinion, so a run of one is judged by the readings before it.
    high = np.flatnonzero(readings.values >= MIN_SPIKE)
    runs = readings.repeats_among(high)
    is_code = np.isin(readings.values[runs.starts], FULL_SCALE_CODES)
    runs = Runs(runs.starts, np.where(is_code, runs.stops, runs.starts + 1))
    # What the station and its neighbours must all be below.
    quiet = readings.values[runs.starts] / np.where(is_code, FULL_SCALE_RATIO, SPIKE_RATIO)
    is_leap = np.fmax.reduce(readings.before(runs.starts, RECENT_READINGS), axis=1) <= quiet
    runs, is_code, quiet = runs.where(is_leap), is_code[is_leap], quiet[is_leap]

    positions = runs.positions()
    around = levels_around(positions, None)
    is_alone = around["count"].to_numpy() == 0
    neighbours_are_quiet = around["highest"].to_numpy() <= np.repeat(quiet, runs.lengths)
    # Where nobody else measures, a leap may well be a fire next door.
    spiking: np.ndarray = positions[neighbours_are_quiet | (is_alone & np.repeat(is_code, runs.lengths))]
    return spiking


def collapsed(readings: Readings) -> np.ndarray:
    """Readings near zero, since an abrupt fall or for too long: a feed in mg/m³, or a sensor that has died."""
    runs = readings.runs_of(readings.values < MAX_IN_MILLIGRAMS)
    first = readings.values[runs.starts]
    earlier = _level_before(readings, runs)
    is_abrupt = earlier >= np.where(first > 0, ABRUPT_RATIO * first, MIN_BEFORE_ZERO)

    positions, medians = _sustained_medians(readings, runs, lambda values: values)
    # Monitors do read near zero in very clean air, but in tenths. A feed in mg/m³ needs more decimals than that.
    _, mostly_more_decimals = _sustained_medians(readings, runs, lambda values: _has_more_decimals(values, 1))
    too_low = positions[(medians > 0) & (medians < MIN_SUSTAINED) & (mostly_more_decimals > 0)]

    found = [runs.where(is_abrupt).positions(), too_low, _in_thousandths(readings, runs.where(np.isnan(earlier)))]
    return np.unique(np.concatenate(found))


def resting_at_zero(readings: Readings) -> np.ndarray:
    """One value of zero or less for hours, straight after air that was not clean."""
    count = readings.worth(HOURS_AT_ZERO)
    runs = readings.repeats(count)
    runs = runs.where(readings.values[runs.starts] <= 0)
    return runs.where(_level_before(readings, runs) > CLEAN_AIR).from_reading(count).positions()


def _in_thousandths(readings: Readings, runs: Runs) -> np.ndarray:
    """In low runs that have no past to compare with: from a reading such as 0.292 until half a day can be judged."""
    found = [np.empty(0, int)]
    stops = np.minimum(runs.stops, runs.starts + readings.worth(SUSTAINED_HOURS))
    for start, stop in zip(runs.starts, stops, strict=True):
        values = readings.values[start:stop]
        # A mean of readings in very clean air has endless decimals.
        is_in_thousandths = _has_more_decimals(values, 2) & ~_has_more_decimals(values, 4)
        is_milligrams = is_in_thousandths & (values > 0) & (values < MIN_SUSTAINED)
        found.append(start + np.flatnonzero(np.logical_or.accumulate(is_milligrams)))
    return np.concatenate(found)


def _has_more_decimals(values: np.ndarray, decimals: int) -> np.ndarray:
    has_more: np.ndarray = np.abs(values - values.round(decimals)) > 1e-6
    return has_more


def inflated(readings: Readings, name: str) -> np.ndarray:
    """Huge readings that did not build up, or that stay for too long: a feed in ng/m³."""
    runs = readings.runs_of(readings.values >= MIN_IN_NANOGRAMS)
    first = readings.values[runs.starts]
    earlier = _level_before(readings, runs)
    is_abrupt = (first >= MIN_ABRUPT_RISE) & (first >= ABRUPT_RATIO * earlier)
    is_abrupt |= np.isnan(earlier) & (first > MAX_SUSTAINED[name])

    positions, medians = _sustained_medians(readings, runs, lambda values: values)
    return np.union1d(runs.where(is_abrupt).positions(), positions[medians > MAX_SUSTAINED[name]])


def _sustained_medians(
    readings: Readings, runs: Runs, of: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The positions that are half a day or more into a run, and the median `of` its values over that half day."""
    count = readings.worth(SUSTAINED_HOURS)
    positions = runs.from_reading(count).positions()
    if not len(positions):
        return positions, np.empty(0)
    in_runs = runs.where(runs.lengths >= count).positions()
    medians = pl.Series(of(readings.values[in_runs]).astype(float)).rolling_median(count).to_numpy()
    return positions, medians[np.searchsorted(in_runs, positions)]


def _level_before(readings: Readings, runs: Runs) -> np.ndarray:
    """The median of the last few readings before each run; NaN where there are none."""
    # Sorting puts NaN last. np.nanmedian would do the same, but takes longer to load than all the rules take to run.
    ordered = np.sort(readings.before(runs.starts, RECENT_READINGS), axis=1)
    counts = np.isfinite(ordered).sum(axis=1, keepdims=True)
    middles = np.hstack([(counts - 1) // 2, counts // 2])
    medians: np.ndarray = np.take_along_axis(ordered, middles, axis=1).mean(axis=1)
    return medians
