"""How good one target's earlier forecasts and warnings were."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from pmtools.features.names import parse
from pmtools.models.protocol import Row
from pmtools.report.labels import horizon_unit, target_of
from pmtools.report.office.charts import skill_chart
from pmtools.report.plots.bands import Bands
from pmtools.scoring import evaluation
from pmtools.scoring.exceedances.limits import Limits
from pmtools.scoring.exceedances.scores import warning_scores
from pmtools.scoring.rows.scorable import scorable
from pmtools.scoring.verification import with_observations
from pmtools.standards.classing import breakpoints_for
from pmtools.standards.index import load_standard
from pmtools.table.source import Source
from pmtools.table.time.steps import HOUR


@dataclass(frozen=True)
class ScoreColumn:
    heading: str
    # As Python's `format` takes it. Empty for a column of text.
    number_format: str = ""


@dataclass(frozen=True)
class ScoresSection:
    # The times that the scored forecasts were for.
    first: datetime
    last: datetime
    columns: dict[str, ScoreColumn]
    overall: list[Row]
    # These two are empty unless there are several horizons.
    by_horizon: list[Row]
    chart: str
    caveats: list[str]
    baseline: str | None
    # A row for each model, rule and lead day. Empty if no limit is known.
    warnings: list[Row]
    warning_columns: dict[str, ScoreColumn]


# Each is shown if the table of scores has it.
_SCORE_COLUMNS = {
    "model": ScoreColumn("Model"),
    "horizon": ScoreColumn("Horizon", "g"),
    "n": ScoreColumn("Forecasts", ","),
    "skill": ScoreColumn("Skill", "+.3f"),
    "rmse": ScoreColumn("RMSE", ".1f"),
    "baseline_rmse": ScoreColumn("Baseline RMSE", ".1f"),
    "mae": ScoreColumn("MAE", ".1f"),
    "baseline_mae": ScoreColumn("Baseline MAE", ".1f"),
    "coverage": ScoreColumn("Within 80% interval", ".0%"),
    "accuracy": ScoreColumn("Right class", ".0%"),
    "baseline_accuracy": ScoreColumn("Baseline right class", ".0%"),
    "mcc": ScoreColumn("MCC", ".3f"),
    "baseline_mcc": ScoreColumn("Baseline MCC", ".3f"),
}
_WARNING_COLUMNS = {
    "model": ScoreColumn("Model"),
    "limit": ScoreColumn("Limit", "g"),
    "probability": ScoreColumn("From a chance of", ".0%"),
    "lead_day": ScoreColumn("Lead day", "g"),
    "hits": ScoreColumn("Hits", ","),
    "misses": ScoreColumn("Misses", ","),
    "false_alarms": ScoreColumn("False alarms", ","),
    "baseline_hits": ScoreColumn("Baseline hits", ","),
    "baseline_false_alarms": ScoreColumn("Baseline false alarms", ","),
    "first_day_hits": ScoreColumn("First days: hits", ","),
    "first_day_misses": ScoreColumn("First days: misses", ","),
    "first_day_false_alarms": ScoreColumn("First days: false alarms", ","),
}


def scores_section(
    forecasts: pl.DataFrame, observations: pl.DataFrame | None, limits: Limits | None, bands: Bands | None
) -> ScoresSection | None:
    """None if no forecast of unseen data has an observation yet."""
    if observations is not None:
        forecasts = with_observations(Source(forecasts), Source(observations)).lazy().collect()
    observed_columns = [name for name in ("observed", "observed_class") if name in forecasts.columns]
    if not observed_columns:
        return None
    rows = forecasts.filter(pl.any_horizontal(pl.col(observed_columns).is_not_null()))
    if "split" in rows.columns:
        rows = rows.filter(pl.col("split").fill_null("test") == "test")
    if rows.is_empty():
        return None

    overall = evaluation.scores(scorable(rows, pool=True))
    by_horizon = evaluation.scores(scorable(rows, pool=False))
    several_horizons = "horizon" in by_horizon.columns and by_horizon["horizon"].n_unique() > 1
    warnings = _warnings_by_lead_day(rows, limits, bands)
    return ScoresSection(
        first=rows.select(pl.col("time").min()).item(),
        last=rows.select(pl.col("time").max()).item(),
        columns={name: column for name, column in _SCORE_COLUMNS.items() if name in by_horizon.columns},
        overall=overall.to_dicts(),
        by_horizon=by_horizon.to_dicts() if several_horizons else [],
        chart=skill_chart(by_horizon, horizon_unit(rows)) if several_horizons else "",
        caveats=overall["caveat"].drop_nulls().unique().sort().to_list() if "caveat" in overall.columns else [],
        baseline=overall["baseline"].drop_nulls().item(0) if "baseline" in overall.columns else None,
        warnings=warnings.to_dicts(),
        warning_columns={name: column for name, column in _WARNING_COLUMNS.items() if name in warnings.columns},
    )


def _warnings_by_lead_day(rows: pl.DataFrame, limits: Limits | None, bands: Bands | None) -> pl.DataFrame:
    by = []
    if "issued" in rows.columns:
        rows = rows.with_columns(lead_day=(pl.col("time").dt.date() - pl.col("issued").dt.date()).dt.total_days())
        by.append("lead_day")
    parts = []
    implied = None if limits else _limits_in(rows, bands)
    for part in scorable(rows, by, pool=True).parts():
        # A limit that nobody asked for need not be one of a classifier's, and must not stop the page.
        chosen = implied if implied and part.has("forecast") else limits
        rules = chosen.rules(part.model_groups[0].target) if chosen else []
        if rules:
            parts.append(warning_scores(part, rules))
    if not parts:
        return pl.DataFrame()
    warnings = pl.concat(parts, how="diagonal_relaxed")
    if not (limits and limits.probabilities):
        warnings = warnings.drop("probability")
    return warnings.sort(name for name in ("model", "limit", "probability", "lead_day") if name in warnings.columns)


def _limits_in(forecasts: pl.DataFrame, bands: Bands | None) -> Limits | None:
    """For want of --exceed: those of the `p_over_` columns, or else the top of the last class that harms nobody."""
    with_chances = [name for name in forecasts.columns if name.startswith("p_over_") and forecasts[name].count()]
    limits = Limits.of(",".join(name.removeprefix("p_over_") for name in with_chances))
    if limits is None and bands:
        standard = load_standard(bands.scale)
        harmless_classes = standard.classes_over_limit.start - 1
        target = parse(target_of(forecasts))
        if harmless_classes and target.source in standard.pollutants:
            tops = breakpoints_for(standard, target.source, target.day_hours(HOUR)).class_tops
            if harmless_classes <= len(tops):
                limits = Limits.of(tops[harmless_classes - 1])
    return limits
