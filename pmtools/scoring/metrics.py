"""Each metric as one polars aggregation. A zero denominator gives null."""

from collections.abc import Sequence

import polars as pl

# The tops of Lewis's bands of MAPE, in percent.
MAPE_HIGHLY_ACCURATE = 10
MAPE_GOOD = 20
MAPE_REASONABLE = 50

# Aggregations, by the name of the column that each gives.
Scores = dict[str, pl.Expr]


def concentration_metrics(
    forecast: pl.Expr, observed: pl.Expr, forecast_mean: pl.Expr | None = None, observed_mean: pl.Expr | None = None
) -> dict[str, pl.Expr]:
    """The errors of forecast concentrations, by name. Given the two means, a large table can be scored as a stream."""
    if forecast_mean is None:
        forecast_mean = forecast.mean()
    if observed_mean is None:
        observed_mean = observed.mean()
    error = forecast - observed
    squared_error = error.pow(2).sum()
    forecast_anomaly = forecast - forecast_mean
    observed_anomaly = observed - observed_mean
    forecast_variation = forecast_anomaly.pow(2).sum()
    observed_variation = observed_anomaly.pow(2).sum()
    # The mean of equal floats can be off by rounding, which would pass for variation.
    forecast_varies = forecast.max() > forecast.min()
    observed_varies = observed.max() > observed.min()

    covariation = (observed_anomaly * forecast_anomaly).sum()
    correlation = ratio(covariation, (observed_variation * forecast_variation).sqrt())
    correlation = pl.when(observed_varies & forecast_varies).then(correlation)
    potential_error = ((forecast - observed_mean).abs() + observed_anomaly.abs()).pow(2).sum()
    normalised_bias = ratio(error.sum(), observed.sum())
    return {
        "rmse": rmse(forecast, observed),
        "mae": error.abs().mean(),
        # Normalised absolute error.
        "nae": ratio(error.abs().sum(), observed.sum()),
        # Prediction accuracy, which is Pearson's r.
        "pa": correlation,
        "r2": correlation.pow(2),
        # Willmott's index of agreement.
        "ia": 1 - ratio(squared_error, potential_error),
        # Nash–Sutcliffe efficiency.
        "e": pl.when(observed_varies).then(1 - squared_error / observed_variation),
        "nmb": normalised_bias,
        "deviation": 100 * normalised_bias,
        "mape": 100 * ratio(error, observed).abs().mean(),
        "mape_omitted": (observed == 0).sum(),
    }


def beside_baselines(wanted: Scores, baselines: Scores) -> Scores:
    """Each score followed by the baseline's, where that has one."""
    paired = {}
    for name, score in wanted.items():
        paired[name] = score
        if name in baselines:
            paired[f"baseline_{name}"] = baselines[name]
    return paired


def ratio(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    return pl.when(denominator != 0).then(numerator / denominator)


def rmse(forecast: pl.Expr, observed: pl.Expr) -> pl.Expr:
    return (forecast - observed).pow(2).mean().sqrt()


def skill(forecast: pl.Expr, observed: pl.Expr, baseline: pl.Expr) -> pl.Expr:
    """1 - RMSE / the baseline's RMSE, on the rows that have a baseline."""
    comparable_forecast = pl.when(baseline.is_not_null()).then(forecast)
    return 1 - ratio(rmse(comparable_forecast, observed), rmse(baseline, observed))


def mape_band(mape: pl.Expr) -> pl.Expr:
    return (
        pl.when(mape < MAPE_HIGHLY_ACCURATE).then(pl.lit("highly accurate"))
        .when(mape < MAPE_GOOD).then(pl.lit("good"))
        .when(mape <= MAPE_REASONABLE).then(pl.lit("reasonable"))
        .when(mape > MAPE_REASONABLE).then(pl.lit("inaccurate"))
    )  # fmt: skip


def mase(forecast: pl.Expr, observed: pl.Expr, scale: pl.Expr) -> pl.Expr:
    """Mean absolute scaled error. `scale` is the station's mean change from one step to the next."""
    return ratio((forecast - observed).abs(), scale).mean()


def mase_band(mase: pl.Expr) -> pl.Expr:
    """MASE in words, because it is often quoted as if any small number were good."""
    return (
        pl.when(mase > 1).then(pl.lit("worse than lag-1 naive"))
        .when(mase < 1).then(pl.lit("better than lag-1 naive"))
        .when(mase == 1).then(pl.lit("same as lag-1 naive"))
    )  # fmt: skip


def class_metrics(forecast: pl.Expr, observed: pl.Expr, classes: Sequence[int]) -> dict[str, pl.Expr]:
    """Accuracy, the unweighted mean F-score and the multiclass Matthews correlation, then each class's F-score."""
    forecast_counts = {number: _count(forecast == number) for number in classes}
    observed_counts = {number: _count(observed == number) for number in classes}
    hits = {number: _count((forecast == number) & (observed == number)) for number in classes}
    f_scores = {
        f"f1_{number}": ratio(2 * hits[number], forecast_counts[number] + observed_counts[number]) for number in classes
    }
    total = pl.sum_horizontal(observed_counts.values())
    correct = pl.sum_horizontal(hits.values())

    # Gorodkin's form of the Matthews correlation. Each of the three is scaled by the square of the total.
    covariance = correct * total - pl.sum_horizontal(forecast_counts[k] * observed_counts[k] for k in classes)
    forecast_variance = total * total - pl.sum_horizontal(count * count for count in forecast_counts.values())
    observed_variance = total * total - pl.sum_horizontal(count * count for count in observed_counts.values())
    return {
        "accuracy": correct / total,
        "f1": pl.mean_horizontal(f_scores.values()),
        "mcc": ratio(covariance, (forecast_variance * observed_variance).sqrt()).fill_null(0),
        **f_scores,
    }


def exceedance_metrics(warned: pl.Expr, happened: pl.Expr) -> dict[str, pl.Expr]:
    """Probability of detection, false alarm ratio, critical success index and Gilbert skill score."""
    hits = _count(warned & happened)
    warnings = _count(warned)
    events = _count(happened)
    warnings_or_events = warnings + events - hits
    random_hits = warnings * events / happened.count()
    return {
        "pod": ratio(hits, events),
        "far": ratio(warnings - hits, warnings),
        "csi": ratio(hits, warnings_or_events),
        "gss": ratio(hits - random_hits, warnings_or_events - random_hits),
    }


def warning_counts(warned: pl.Expr, happened: pl.Expr) -> dict[str, pl.Expr]:
    return {
        "hits": (warned & happened).sum(),
        "misses": (~warned & happened).sum(),
        "false_alarms": (warned & ~happened).sum(),
    }


def _count(condition: pl.Expr) -> pl.Expr:
    return condition.sum().cast(pl.Float64)


def coverage(low: pl.Expr, high: pl.Expr, observed: pl.Expr) -> pl.Expr:
    """The share of observations inside the interval."""
    return observed.is_between(low, high).mean()


def pinball(quantiles: dict[float, pl.Expr], observed: pl.Expr) -> pl.Expr:
    """The pinball loss, averaged over quantiles. These are keyed by their level, from 0 to 1."""
    losses = []
    for level, quantile in quantiles.items():
        error = observed - quantile
        weight = pl.when(observed < quantile).then(level - 1).otherwise(level)
        losses.append((error * weight).mean())
    return pl.mean_horizontal(losses)


def brier(probabilities: Sequence[pl.Expr], happened: Sequence[pl.Expr]) -> pl.Expr:
    """The Brier score, summed over outcomes. Each outcome has a probability, and either happened or did not."""
    scores = []
    for probability, outcome in zip(probabilities, happened, strict=True):
        error = probability.cast(pl.Float64) - outcome.cast(pl.Float64)
        scores.append(error.pow(2).mean())
    return pl.sum_horizontal(scores, ignore_nulls=False)
