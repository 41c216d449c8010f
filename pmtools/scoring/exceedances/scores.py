"""Score the warnings that a rule would have given."""

from dataclasses import replace

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.names import parse
from pmtools.scoring import metrics
from pmtools.scoring.exceedances.episodes import DAY_BEFORE, with_day_before
from pmtools.scoring.exceedances.rule import WarningRule
from pmtools.scoring.metrics import Scores, beside_baselines
from pmtools.scoring.rows.scorable import Scorable
from pmtools.standards.classing import class_edges, class_limits
from pmtools.standards.scales import classify, spell_number
from pmtools.table.time.steps import DAY, HOUR


def warning_scores(table: Scorable, rules: list[WarningRule]) -> pl.DataFrame:
    """A row for each of the table's groups and each rule, with `limit` and `probability`. The table is one part."""
    rows = table.rows
    columns = rows.collect_schema().names()
    if DAY_BEFORE not in columns and table.has("time", "observed"):
        rows = with_day_before(rows, table.unfiltered_rows)
    return pl.concat([_score_rule(table, rows, _fitted(rule, table)) for rule in rules], how="diagonal_relaxed")


def _scale_of(table: Scorable) -> tuple[str, str, int | None] | None:
    """The scale of the table's classes, their pollutant, and the `day_hours` of what they class."""
    group = table.model_groups[0]
    recipe = parse(group.target or "")
    day_hours = recipe.day_hours(DAY if group.counts_days else HOUR)
    return next(((step.argument, recipe.source, day_hours) for step in recipe.steps if step.kind == "class"), None)


def _fitted(rule: WarningRule, table: Scorable) -> WarningRule:
    """The rule on concentrations if the table has its columns, and else on classes."""
    if table.has("forecast", *rule.columns):
        return rule
    scale = _scale_of(table)
    limits = class_limits(*scale) if scale else []
    if rule.limit in limits:
        on_classes = replace(rule, class_limits=limits)
        if table.has("observed_class", *on_classes.columns):
            return on_classes
    if table.has("forecast") or rule.limit in limits:
        raise DataError(
            f"--probability needs each model's `{rule.columns[0]}`; "
            f"add --exceed {spell_number(rule.limit)} to `pmtools predict`"
        )
    if not limits:
        raise UsageError("--exceed needs forecast concentrations, and this table has only classes of an unnamed scale")
    choices = listing(map(spell_number, limits), 30)
    raise UsageError(f"a model gives classes only, so --exceed takes their limits: {choices}")


def _score_rule(table: Scorable, rows: pl.LazyFrame, rule: WarningRule) -> pl.DataFrame:
    columns = rows.collect_schema().names()
    suffix = "_class" if rule.class_limits else ""
    warned = rule.warns(columns)
    happened = rule.is_above(pl.col(f"observed{suffix}"))
    baseline_warned = rule.is_above(pl.col(f"baseline{suffix}")) if table.has(f"baseline{suffix}") else None
    # The Brier score judges the probabilities themselves, whatever the rule makes of them.
    on_probabilities = replace(rule, probability=1.0)
    probability = on_probabilities.level if table.has(*on_probabilities.columns) else None

    wanted = _scores(warned, baseline_warned, probability, happened, among=pl.lit(True))
    if DAY_BEFORE in columns:
        day_before = pl.col(DAY_BEFORE)
        scale = _scale_of(table)
        if rule.class_limits and scale:
            day_before = classify(day_before, class_edges(*scale))
        first_days = _scores(warned, baseline_warned, probability, happened, among=~rule.is_above(day_before))
        wanted |= {_first_day_name(name): score for name, score in first_days.items()}

    result = table.collect(rows.group_by(table.keys).agg(unjudged=rule.level.null_count(), **wanted))
    if unjudged := result["unjudged"].sum():
        raise DataError(
            f"{unjudged:,} forecasts have no `{rule.columns[0]}`, so it is not known whether they warned; "
            "score them apart"
        )
    return result.drop("unjudged").with_columns(
        limit=pl.lit(rule.limit, pl.Float64), probability=pl.lit(rule.probability, pl.Float64)
    )


def _scores(
    warned: pl.Expr, baseline_warned: pl.Expr | None, probability: pl.Expr | None, happened: pl.Expr, among: pl.Expr
) -> Scores:
    """Each score on the rows `among`, followed by the baseline's."""
    # The other rows become null, which every metric passes over.
    happened = pl.when(among).then(happened)

    def of(warned: pl.Expr, probability: pl.Expr | None) -> Scores:
        warned = pl.when(among).then(warned)
        scores = metrics.exceedance_metrics(warned, happened)
        if probability is not None:
            scores["exceed_brier"] = metrics.brier([probability], [happened])
        return scores | metrics.warning_counts(warned, happened)

    # The baseline is always certain.
    baselines = {} if baseline_warned is None else of(baseline_warned, baseline_warned)
    return {"events": happened.sum(), **beside_baselines(of(warned, probability), baselines)}


def _first_day_name(name: str) -> str:
    """`baseline_` stays in front, as in every other score."""
    if name.startswith("baseline_"):
        return f"baseline_first_day_{name.removeprefix('baseline_')}"
    return f"first_day_{name}"
