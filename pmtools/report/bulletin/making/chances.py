"""A day's chance of passing its limit."""

import math
from collections.abc import Sequence

import polars as pl

from pmtools.report.bulletin.contents import WARNING_FROM
from pmtools.scoring.exceedances.rule import WarningRule

# The log odds of q90, and minus those of q10.
_INTERVAL_LOG_ODDS = 2.1972
# Swanson's rule: a mean is this share of q10, as much of q90, and the rest of the median.
_QUANTILE_SHARE = 0.3
_TINY = 1e-6
# The hours of a day do not all err in the same direction, so the day's interval is narrower than their mean one.
# With this share it held about 80% of days in Beijing, Taiwan, Ontario and Poland.
DAY_TO_HOUR_WIDTH = 0.85


def interval_of_day(forecast: pl.Expr, if_all_low: pl.Expr, if_all_high: pl.Expr) -> dict[str, pl.Expr]:
    """A day's `q10` and `q90`, from what it would be with every hour at its own q10, and at its own q90."""
    return {
        "q10": forecast + DAY_TO_HOUR_WIDTH * (if_all_low - forecast),
        "q90": forecast + DAY_TO_HOUR_WIDTH * (if_all_high - forecast),
    }


def chance_by_interval(limit: float) -> pl.Expr:
    """From `forecast`, `q10` and `q90`: log odds that run straight from the median through each quantile."""
    mean = pl.col("forecast")
    low = pl.col("q10")
    high = pl.col("q90")
    median = (mean - _QUANTILE_SHARE * (low + high)) / (1 - 2 * _QUANTILE_SHARE)
    # Concentrations lean upwards, so the median lies below the mean, and yet clear of q10.
    median = median.clip((low + mean) / 2, None).clip(None, mean)
    # On the scale of square roots, the curve lies closest to a model's own: about 0.02 from it.
    low, median, high = (value.clip(lower_bound=0).sqrt() for value in (low, median, high))
    distance = math.sqrt(limit) - median
    width = pl.when(distance > 0).then(high - median).otherwise(median - low).clip(lower_bound=_TINY)
    return 1 / (1 + (_INTERVAL_LOG_ODDS * distance / width).exp())


def stated_chance(columns: list[str], limit: float, class_limits: Sequence[float]) -> pl.Expr:
    """The model's own chance, if `predict` was given that limit, or a scale with these `class_limits`."""
    rules = [WarningRule(limit, WARNING_FROM), WarningRule(limit, WARNING_FROM, class_limits)]
    chances = [rule.level for rule in rules if set(rule.columns) <= set(columns)]
    return pl.coalesce(*chances, pl.lit(None, pl.Float64)).clip(0, 1)


def in_whole_percents(chance: pl.Expr) -> pl.Expr:
    """Rounded down, so that the public never reads 50% beside a mere watch."""
    return ((chance * 100).round(6).floor() / 100).round(2)
