"""`pmtools fill --check`: hide real readings, fill them, and score that beside the simple ways."""

from dataclasses import replace

import numpy as np
import polars as pl

from pmtools.forecasting.fill.variables import estimates_of
from pmtools.models.filler.first_guess import AFTER, BEFORE, NEVER, Ends
from pmtools.models.filler.hiding import Gaps
from pmtools.models.filler.model import Job

# The longest gap of each group, in steps.
GAP_LENGTHS = (1, 3, 12, 48, 168)
GAP_LABELS = ("1", "2 to 3", "4 to 12", "13 to 48", "49 to 168", "over 168")
# Keeps the gaps that are scored apart from those that the filler draws with the same seed.
CHECK_STREAM = 1000


def with_hidden(job: Job) -> tuple[Job, np.ndarray]:
    """The job without some of its readings, and which those are. If the table has test rows, they lie among them."""
    hidden = Gaps.of(job.record).borrowed_for(job.record, np.random.default_rng([job.seed, CHECK_STREAM]))
    is_test_row = job.record.has_row & ~job.training.has_row
    may_hide = is_test_row if is_test_row.any() else job.record.has_row
    cells = hidden.of_values & may_hide
    of_others = hidden.of_others & may_hide
    training = job.training.without(cells, of_others)
    if not training.is_known.any():
        return job, np.zeros_like(cells)
    return replace(job, record=job.record.without(cells, of_others), training=training), cells


def scores_of(named_job: tuple[str, Job]) -> pl.DataFrame:
    """A row for each length of gap, and one for all."""
    name, job = named_job
    shown, is_hidden = with_hidden(job)
    return scores_by_gap(name, job.record.values, shown.record.values, is_hidden, estimates_of((name, shown)))


def scores_by_gap(
    name: str, truth: np.ndarray, shown: np.ndarray, is_hidden: np.ndarray, estimates: np.ndarray
) -> pl.DataFrame:
    """All methods are scored on the same readings: those that were filled, and have another on either side."""
    before, after = (Ends.of(~np.isnan(shown), direction) for direction in (BEFORE, AFTER))
    cells = is_hidden & (before.age < NEVER) & (after.age < NEVER)
    stations, times = np.nonzero(cells)
    at_start, at_end = (shown[stations, side.time(stations, times)] for side in (before, after))
    steps_across = before.age[cells] + after.age[cells]
    interpolated = at_start + _difference(name, at_end, at_start) * before.age[cells] / steps_across
    true = truth[cells]
    low, estimate, high = estimates[:, cells]

    readings = pl.DataFrame(
        {
            "group": np.searchsorted(GAP_LENGTHS, steps_across - 1),
            "error": _difference(name, estimate, true),
            "of_interpolation": _difference(name, interpolated, true),
            "of_last_value": _difference(name, at_start, true),
            "is_covered": np.where(np.isnan(low), np.nan, (low <= true) & (true <= high)),
        },
        nan_to_null=True,
    ).with_columns(pl.exclude("group").cast(pl.Float64))
    is_filled = pl.col("error").is_not_null()
    statistics = {
        "n": is_filled.sum().cast(pl.Int64),
        "left_empty": (~is_filled).sum().cast(pl.Int64),
        "mae": pl.col("error").abs().mean(),
        "interpolation_mae": pl.col("of_interpolation").filter(is_filled).abs().mean(),
        "last_value_mae": pl.col("of_last_value").filter(is_filled).abs().mean(),
        "rmse": (pl.col("error") ** 2).mean().sqrt(),
        "interpolation_rmse": (pl.col("of_interpolation").filter(is_filled) ** 2).mean().sqrt(),
        "coverage": pl.col("is_covered").mean(),
    }
    by_gap = readings.group_by("group").agg(**statistics).sort("group")
    labels = [*(GAP_LABELS[group] for group in by_gap["group"]), "all"]
    scores = pl.concat([by_gap.drop("group"), readings.select(**statistics)])
    rounded = scores.with_columns(pl.col(pl.Float64).round_sig_figs(5))
    return pl.DataFrame({"variable": name, "gap_steps": labels}).hstack(rounded)


def _difference(name: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between directions, it is the short way round."""
    difference: np.ndarray = first - second
    return (difference + 180) % 360 - 180 if name == "wd" else difference
