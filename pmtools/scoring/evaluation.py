"""`pmtools evaluate`: score a forecast table, whoever made it, with the baseline beside each score."""

import re
from collections.abc import Iterable, Sequence
from typing import get_args

import polars as pl

from pmtools.errors import DataError
from pmtools.flags import Numbers, as_list, as_text, check_choice
from pmtools.progress import log
from pmtools.scoring import metrics
from pmtools.scoring.exceedances.limits import Exceed, Limits
from pmtools.scoring.exceedances.scores import warning_scores
from pmtools.scoring.fairmode import fairmode_objective
from pmtools.scoring.grouping import aggregate
from pmtools.scoring.metrics import Scores, beside_baselines
from pmtools.scoring.requirements import UnmetRequirements, failure, parse_requirements
from pmtools.scoring.rows.choosing import chosen_or_named, of_targets, stated_targets
from pmtools.scoring.rows.scorable import Scorable, Split, scorable
from pmtools.scoring.verification import with_observations
from pmtools.table.inputs import AnyTable, as_source
from pmtools.table.schema import require
from pmtools.table.stations.commas import whole_names

# Sums taken in parallel differ in their last digits, and output must not.
SIGNIFICANT_DIGITS = 12
# Adding 0 turns -0.0 into 0.0.
ROUNDED_SCORES = pl.col(pl.Float64).round_sig_figs(SIGNIFICANT_DIGITS) + 0.0

FORECAST = pl.col("forecast")
OBSERVED = pl.col("observed")
BASELINE = pl.col("baseline")
CLASS = pl.col("class")
OBSERVED_CLASS = pl.col("observed_class")
BASELINE_CLASS = pl.col("baseline_class")


def evaluate(
    forecasts: AnyTable,
    by: Sequence[str] = (),
    pool: bool = False,
    exceed: Exceed = None,
    *,
    probability: Numbers = None,
    observations: AnyTable | None = None,
    target: str | None = None,
    split: Split | None = None,
    per_class: bool = False,
    confusion: bool = False,
    metrics: Sequence[str] | None = None,
    require: Sequence[str] = (),
) -> pl.DataFrame:
    """The scores of a forecast table's test rows. The keywords are `pmtools evaluate`'s flags.

    If a condition in `require` fails, this raises UnmetRequirements, which holds the table as its `scores`.
    """
    check_choice("--split", split, get_args(Split))
    requirements = parse_requirements(as_list(require))
    limits = Limits.of(exceed, probability)

    source = as_source(forecasts)
    if observations is None:
        source = of_targets(source, as_text(target))
    else:
        source, target = chosen_or_named(source, as_text(target))
    by = whole_names(as_list(by), source.columns)
    rows = source.data if observations is None else with_observations(source, as_source(observations), target, by)
    if limits:
        limits.check(stated_targets(source.with_data(rows)))
    table = scorable(rows, by, pool, split)

    # A condition may name a score that `metrics` leaves out.
    needed = None if metrics is None or requirements else as_list(metrics)
    result = confusion_matrix(table) if confusion else scores(table, limits, per_class, needed)
    keys = [*table.keys, *limits.keys] if limits else table.keys
    reason = failure(result, [key for key in keys if key in result.columns], requirements)
    if metrics is not None:
        result = _keep_metrics(result, keys, as_list(metrics))
    if reason:
        raise UnmetRequirements(reason, result)
    return result


def _keep_metrics(result: pl.DataFrame, keys: list[str], names: list[str]) -> pl.DataFrame:
    require(result.columns, names, "check --metrics")
    kept = {*keys, *_shown_with(names)}
    if _reads_baseline(kept.intersection(result.columns)):
        kept.add("baseline")
    return result.select(name for name in result.columns if name in kept)


def _shown_with(names: list[str]) -> set[str]:
    """These scores, the baseline's for each, and the number of forecasts."""
    return {"n", *names, *(f"baseline_{name}" for name in names)}


def _reads_baseline(names: Iterable[str]) -> bool:
    return any(name == "skill" or name.startswith("baseline_") for name in names)


def scores(
    table: Scorable, limits: Limits | None = None, per_class: bool = False, needed: list[str] | None = None
) -> pl.DataFrame:
    """One row per group, and per rule for warnings, with every metric that its model's columns allow.

    If only some metrics are `needed`, the others may be left out, for speed.
    """
    parts = [_score_part(part, limits, per_class, needed) for part in table.parts()]
    result = pl.concat(parts, how="diagonal_relaxed")
    rule_keys = [key for key in limits.keys if key in result.columns] if limits else []
    return _lay_out(result, [*table.keys, *rule_keys])


def confusion_matrix(table: Scorable) -> pl.DataFrame:
    """One row per observed class, and one column of counts per forecast class."""
    parts = [part for part in table.parts() if part.has("class", "observed_class")]
    if not parts:
        raise DataError("the forecasts have no classes; give `pmtools predict` a --scale")
    counts = {f"class_{number}": CLASS.eq(number).sum() for number in table.class_numbers()}
    keys = [*table.keys, "observed_class"]
    rows = pl.concat(part.rows for part in parts).cast({"observed_class": pl.Int64})
    matrix = table.collect(rows.group_by(keys).agg(n=pl.len(), **counts))
    return _lay_out(matrix, keys)


def _score_part(table: Scorable, limits: Limits | None, per_class: bool, needed: list[str] | None) -> pl.DataFrame:
    """Score forecasts that all fill the same columns."""
    wanted = {"n": pl.len()}
    means = {}
    if table.has("forecast"):
        means = {"forecast_mean": FORECAST.mean(), "observed_mean": OBSERVED.mean()}
        wanted |= _concentration_scores(table)
        wanted |= quantile_scores(table.columns)
    if table.has("class", "observed_class"):
        wanted |= _class_scores(table, per_class)
    # A name that is not among these may be misspelt, and its error lists all the scores.
    if needed is not None and wanted.keys() >= set(needed):
        wanted = {name: score for name, score in wanted.items() if name in _shown_with(needed)}
    result = aggregate(table, wanted, means)

    rules = limits.rules(table.model_groups[0].target) if limits else []
    if limits and rules:
        of_warnings = warning_scores(table, rules)
        of_warnings = of_warnings.drop({"limit", "probability"}.difference(limits.keys))
        result = result.join(of_warnings, on=table.keys, nulls_equal=True)
    objective = fairmode_objective(table)
    if objective is not None:
        result = result.join(objective, on=table.keys, how="left", nulls_equal=True)
    if _reads_baseline(result.columns):
        result = result.with_columns(baseline=pl.lit(table.baseline))
    return result


def _concentration_scores(table: Scorable) -> Scores:
    errors = metrics.concentration_metrics(FORECAST, OBSERVED, pl.col("forecast_mean"), pl.col("observed_mean"))
    wanted: Scores = {}
    if table.has("baseline"):
        # These lead the table. The other errors follow them.
        baseline_errors = metrics.concentration_metrics(BASELINE, OBSERVED)
        wanted = beside_baselines({"rmse": errors["rmse"], "mae": errors["mae"]}, baseline_errors)
        wanted["skill"] = metrics.skill(FORECAST, OBSERVED, BASELINE)
    wanted |= errors
    wanted["mape_band"] = metrics.mape_band(errors["mape"])
    if table.has("mase_scale"):
        wanted["mase"] = metrics.mase(FORECAST, OBSERVED, pl.col("mase_scale"))
        wanted["mase_band"] = metrics.mase_band(wanted["mase"])
    if table.has("last_year"):
        wanted["last_year_rmse"] = metrics.rmse(pl.col("last_year"), OBSERVED)
        wanted["last_year_skill"] = metrics.skill(FORECAST, OBSERVED, pl.col("last_year"))
    return wanted


def quantile_scores(columns: list[str]) -> Scores:
    """Those that forecasts with these columns can have."""
    wanted: Scores = {}
    if "q10" in columns and "q90" in columns:
        wanted["coverage"] = metrics.coverage(pl.col("q10"), pl.col("q90"), OBSERVED)
    names = [name for name in columns if re.fullmatch(r"q\d+(\.\d+)?", name)]
    quantiles = {float(name.removeprefix("q")) / 100: pl.col(name) for name in names}
    if quantiles:
        wanted["pinball"] = metrics.pinball(quantiles, OBSERVED)
    if quantiles and "baseline" in columns:
        # The baseline is a single number, so it stands for every quantile.
        wanted["baseline_pinball"] = metrics.pinball(dict.fromkeys(quantiles, BASELINE), OBSERVED)
    return wanted


def _class_scores(table: Scorable, per_class: bool) -> Scores:
    classes = table.class_numbers()
    wanted = metrics.class_metrics(CLASS, OBSERVED_CLASS, classes)
    if not per_class:
        wanted = {name: score for name, score in wanted.items() if not name.startswith("f1_")}
    baselines: Scores = {}
    if table.has("baseline_class"):
        baselines = metrics.class_metrics(BASELINE_CLASS, OBSERVED_CLASS, classes)

    # The columns p1, p2 and so on hold each class's probability.
    numbers = [int(name.removeprefix("p")) for name in table.columns if re.fullmatch(r"p\d+", name)]
    if numbers:
        happened = [OBSERVED_CLASS.eq(number) for number in numbers]
        wanted["brier"] = metrics.brier([pl.col(f"p{number}") for number in numbers], happened)
        if table.has("baseline_class"):
            baselines["brier"] = metrics.brier([BASELINE_CLASS.eq(number) for number in numbers], happened)
    return beside_baselines(wanted, baselines)


def _lay_out(result: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Order the rows and columns, and round the numbers."""
    leading = dict.fromkeys(["model", "split", "horizon", "n", *keys])
    first_columns = [name for name in leading if name in result.columns and name != "caveat"]
    last_columns = [name for name in ("baseline", "caveat") if name in result.columns]
    if "caveat" in result.columns:
        for caveat in result["caveat"].drop_nulls().unique().sort():
            log.info(f"these scores may be optimistic: {caveat}")
    rounded = result.sort(keys).with_columns(ROUNDED_SCORES)
    return rounded.select(*first_columns, pl.exclude(*first_columns, *last_columns), *last_columns)
