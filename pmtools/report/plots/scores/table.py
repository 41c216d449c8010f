"""The table of scores behind a figure: which metrics it shows, and what its rows and baseline are called."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pmtools.errors import DataError
from pmtools.progress import log
from pmtools.report.labels import metric_title, quantity, target_recipes
from pmtools.report.plots.stations import station_names
from pmtools.scoring import evaluation
from pmtools.scoring.baselines import GIVEN
from pmtools.scoring.rows.scorable import Split, scorable
from pmtools.table.schema import require

# The columns that tell rows of a table of scores apart, beside those named with --by.
KEYS = ("model", "target", "station", "scenario", "split", "year", "month", "weekday", "hour", "horizon")


@dataclass(frozen=True)
class DefaultMetrics:
    """What is drawn without --metrics. The first of each list is its main metric."""

    for_concentrations: list[str]
    for_classes: list[str]
    last_resort: list[str]


def as_scores(table: pl.DataFrame, by: Sequence[str], split: Split | None, pool: bool = False) -> pl.DataFrame:
    """Score a forecast table. A table of scores is only filtered."""
    if "observed" in table.columns or "observed_class" in table.columns:
        return evaluation.scores(scorable(table, by, pool, split))
    require(table.columns, list(by), "check --by")
    if "baseline" in table.columns and table["baseline"].drop_nulls().n_unique() > 1:
        log.warning("these scores have different baselines; for skills that compare, evaluate the forecasts together")
    if split in ("test", "train") and "split" in table.columns:
        return table.filter(pl.col("split") == split)
    return table


def choose_metrics(scored: pl.DataFrame, asked: Sequence[str], defaults: DefaultMetrics) -> list[str]:
    metrics = list(asked) or _default_metrics(scored, defaults)
    require(scored.columns, metrics, "give forecasts, or what `evaluate` or `compare` writes, and check --metrics")
    if scored.is_empty():
        raise DataError("the table has no scores; check --split, and the stage that made it")
    return metrics


def _default_metrics(scored: pl.DataFrame, defaults: DefaultMetrics) -> list[str]:
    """The list of defaults that covers the most rows, less the metrics that the table lacks."""

    def rows_with(metric: str) -> int:
        return scored[metric].count() if metric in scored.columns else 0

    main_metrics = [defaults.for_concentrations[0], defaults.for_classes[0]]
    if all(0 < rows_with(metric) < scored.height for metric in main_metrics):
        # A classifier is beside a model that gives no classes, and each needs a panel of its own.
        return main_metrics
    lists = [defaults.for_concentrations, defaults.for_classes, defaults.last_resort]
    fullest = max(lists, key=lambda metrics: max(rows_with(metric) for metric in metrics))
    present = [metric for metric in fullest if rows_with(metric) > 0]
    # If the table has none, the caller's error names the first.
    return present or fullest


def row_names(scored: pl.DataFrame, keys: Sequence[str], table: pl.DataFrame) -> pl.Series:
    """Each row's model, and whatever else differs between rows, as in 'rf, Dongsi, month 3'.

    `table` is the one that was scored, which may have the stations' names.
    """
    names = {"model": short_model_names(scored), "station": station_names(table)}
    parts = []
    for key in dict.fromkeys(keys):
        if key not in scored.columns:
            continue
        if key == "model" or scored[key].n_unique() > 1:
            # A number means nothing without its column's name.
            prefix = f"{key} " if scored[key].dtype.is_numeric() else ""
            parts.append(pl.lit(prefix) + pl.col(key).cast(pl.String).replace(names.get(key, {})))
    name = pl.concat_str(parts, separator=", ", ignore_nulls=True) if parts else pl.lit("forecast")
    return scored.with_columns(name=name)["name"]


def short_model_names(rows: pl.DataFrame) -> dict[str, str]:
    """Variants such as `svr:gamma=1:kernel=rbf`, without the settings that all variants of their model share."""
    if "model" not in rows.columns:
        return {}
    variants_by_model: dict[str, list[list[str]]] = {}
    for name in rows["model"].drop_nulls().unique().cast(pl.String):
        model, *settings = name.split(":")
        variants_by_model.setdefault(model, []).append(settings)
    names = {}
    for model, variants in variants_by_model.items():
        shared = set(variants[0]).intersection(*variants) if len(variants) > 1 else set()
        for settings in variants:
            own = [setting for setting in settings if setting not in shared]
            names[":".join([model, *settings])] = ":".join([model, *own])
    # The same settings in another order would leave two variants with one name.
    return names if len(set(names.values())) == len(names) else {}


def baseline_name(names: pl.Series | None) -> str:
    """From a column that names each row's baseline. A baseline with no one name is just 'baseline'."""
    if names is None or names.dtype != pl.String:
        return "baseline"
    distinct = names.drop_nulls().unique().to_list()
    return distinct[0] if len(distinct) == 1 and distinct[0] != GIVEN else "baseline"


def baseline_label(scored: pl.DataFrame) -> str:
    """For a legend."""
    name = baseline_name(scored.get_column("baseline", default=None))
    return name if name == "baseline" else f"baseline: {name}"


def score_title(metric: str, scored: pl.DataFrame) -> str:
    name = baseline_name(scored.get_column("baseline", default=None))
    return f"Skill against {name}" if metric == "skill" and name != "baseline" else metric_title(metric)


def figure_title(what: str, table: pl.DataFrame) -> str:
    """Such as 'PM2.5: scores', if the table names one target."""
    targets = {recipe.without("class").name for recipe in target_recipes(table)}
    return f"{quantity(targets.pop())}: {what}" if len(targets) == 1 else what.capitalize()
