"""Give the forecasts of one table one baseline, and name it.

Each model brings its own: persistence, the training mean for a year-ahead model, or whatever another tool wrote.
Skills against different baselines cannot be compared, so all models take the one that is hardest to beat.
"""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from pmtools.features.names import parse
from pmtools.progress import log
from pmtools.standards.classing import class_edges
from pmtools.standards.scales import classify
from pmtools.table.time.steps import HOUR

PERSISTENCE = "persistence"
TRAINING_MEAN = "training mean"
# What --observations gives to an estimate that was published without a baseline.
EARLIER_MEAN = "earlier mean"
# The `baseline` column of another tool's table, of which nothing more is known.
GIVEN = "given"

# A column in which a table may state what its baseline is.
NAME = "baseline_name"
# Real air changes within this time, so a baseline that does not is no persistence.
_LONGEST_CALM = timedelta(days=7)
# The columns that say which value of a baseline a row gets. A table may lack some.
_FORECAST_KEYS = ("_quantity", "fold", "station", "issued", "horizon", "time")
_BASELINE_KEYS = {
    PERSISTENCE: ("_quantity", "station", "issued"),
    TRAINING_MEAN: ("_quantity", "fold", "station"),
}

BASELINE = pl.col("baseline")
IS_ESTIMATE = pl.col("_is_estimate")


def table_baseline(of_forecasts: str | None, of_estimates: str | None) -> str | None:
    """The name of a table's baseline. At horizon 0, persistence would be the answer, so a mean stands in for it."""
    if of_forecasts and of_estimates and of_forecasts != of_estimates:
        return f"{of_forecasts} ({of_estimates} at horizon 0)"
    return of_forecasts or of_estimates


def with_one_baseline(forecasts: pl.LazyFrame, model_keys: list[str]) -> tuple[pl.LazyFrame, str | None]:
    """The table with the same `baseline` for every model that has one, and that baseline's name."""
    columns = forecasts.collect_schema().names()
    if "baseline" not in columns:
        return forecasts, None
    keys = [*model_keys, "_is_estimate"]
    rows = forecasts.with_columns(_is_estimate=_is_estimate(columns))
    models = _name_baselines(rows, keys)

    names: dict[bool, str] = {}
    for (is_estimate,), own in models.group_by("_is_estimate", maintain_order=True):
        # Persistence is the same whichever model carries it. Two means need not be.
        if own.height == 1 or (own["_name"] == PERSISTENCE).all():
            names[is_estimate] = own["_name"][0]
        else:
            rows, names[is_estimate] = _share(rows, own, keys)
    return rows.select(columns), table_baseline(names.get(False), names.get(True))


def _is_estimate(columns: list[str]) -> pl.Expr:
    """Whether a row is for its own issue time. Today's daily mean is not: most of the day is still to come."""
    if "horizon" in columns:
        is_at_issue = pl.col("horizon") == 0
    elif "issued" in columns and "time" in columns:
        is_at_issue = pl.col("issued") == pl.col("time")
    else:
        return pl.lit(False)
    if "target" in columns:
        is_at_issue &= ~pl.col("target").str.contains(":daily", literal=True).fill_null(False)
    return is_at_issue.fill_null(False)


def _name_baselines(rows: pl.LazyFrame, keys: list[str]) -> pl.DataFrame:
    """A row for each combination of `keys` that has a baseline, with its name under `_name`."""
    columns = rows.collect_schema().names()
    rows = rows.filter(BASELINE.is_not_null())
    facts = {"is_from_predict": pl.lit(False), "stated": pl.lit(None, pl.String)}
    if {"target", "split", "status", "issued"} <= set(columns):
        facts["is_from_predict"] = (pl.col("split").count() > 0) & (pl.col("status").count() > 0)
    if NAME in columns:
        facts["stated"] = pl.when(pl.col(NAME).null_count() == 0).then(pl.col(NAME).cast(pl.String).first())
    models = rows.group_by(keys).agg(**facts).collect()

    if "last_year" in columns and "issued" in columns:
        models = models.join(_find_training_means(rows, keys), on=keys, nulls_equal=True)
    else:
        models = models.with_columns(is_mean=False)
    name = (
        pl.when(pl.col("stated").is_not_null()).then("stated")
        .when(~pl.col("is_from_predict")).then(pl.lit(GIVEN))
        .when(IS_ESTIMATE | pl.col("is_mean")).then(pl.lit(TRAINING_MEAN))
        .otherwise(pl.lit(PERSISTENCE))
    )  # fmt: skip
    return models.select(*keys, _name=name).sort(keys)


def _find_training_means(rows: pl.LazyFrame, keys: list[str]) -> pl.DataFrame:
    """`is_mean` for each model. A year-ahead model writes `last_year`, but `compare` gives it persistence."""
    issued = pl.col("issued")
    station = pl.selectors.by_name("station", require_all=False)
    stations = rows.group_by(*keys, station).agg(
        last_years=pl.col("last_year").count(),
        is_constant=BASELINE.min() == BASELINE.max(),
        span=issued.max() - issued.min(),
    )
    has_last_year = pl.col("last_years").sum() > 0
    is_long = pl.col("span").max() > _LONGEST_CALM
    is_mean = pl.col("is_constant").all() & (has_last_year | is_long)
    return stations.group_by(keys).agg(is_mean=is_mean).collect()


def _share(rows: pl.LazyFrame, models: pl.DataFrame, keys: list[str]) -> tuple[pl.LazyFrame, str]:
    """Give these models the hardest of their baselines. The others' rows stay as they are."""
    columns = rows.collect_schema().names()
    targets = models["target"].drop_nulls().unique().to_list() if "target" in keys else []
    named = rows.join(models.lazy(), on=keys, how="left", nulls_equal=True, maintain_order="left")
    named = named.with_columns(_quantity=_quantity(targets))
    names = sorted(set(models["_name"]), key=lambda name: (name != PERSISTENCE, name))
    if "time" not in columns and "issued" not in columns:
        # Nothing says which rows belong together.
        return rows, " or ".join(names)
    for name in names:
        named = _with_candidate(named, name)
    hardest = _hardest(named, names)

    shared = pl.col(f"_baseline {hardest}")
    is_changed = pl.col("_name").is_not_null() & shared.ne_missing(BASELINE)
    _report_change(named.filter(is_changed), hardest, shared)
    changes = {"baseline": pl.when(is_changed).then(shared).otherwise(BASELINE)}
    if "baseline_class" in columns:
        changes["baseline_class"] = pl.when(is_changed).then(_classes(shared, targets)).otherwise("baseline_class")
    return named.with_columns(**changes).select(columns), hardest


def _quantity(targets: Sequence[str]) -> pl.Expr:
    """The target without its scale. A model that names none is taken to forecast what the others do."""
    quantities = {target: parse(target).without("class").name for target in targets}
    if len(set(quantities.values())) <= 1:
        return pl.lit("")
    return pl.col("target").replace(quantities)


def _with_candidate(rows: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """Add the baseline of this name as a column, for every row for which some model's rows tell it."""
    columns = rows.collect_schema().names()
    donors = rows.filter(pl.col("_name") == name).drop_nulls("baseline")
    # The same forecast by another model comes first. Then, say, another horizon of the same issue.
    lookups: dict[str, Sequence[str]] = {"_same": _FORECAST_KEYS}
    if name in _BASELINE_KEYS:
        lookups["_similar"] = _BASELINE_KEYS[name]
    for column, wanted_keys in lookups.items():
        keys = [key for key in wanted_keys if key in columns]
        # The first model by name, so that the order of the files changes nothing.
        value = BASELINE.get(pl.col("model").fill_null("").arg_min()) if "model" in columns else BASELINE.first()
        values = donors.group_by(keys).agg(value.alias(column)).collect()
        rows = rows.join(values.lazy(), on=keys, how="left", nulls_equal=True, maintain_order="left")
    return rows.with_columns(pl.coalesce(*lookups).alias(f"_baseline {name}")).drop(*lookups)


def _hardest(rows: pl.LazyFrame, names: list[str]) -> str:
    """The baseline with the least squared error where all are known. If there is no such row, the first."""
    if len(names) == 1 or "observed" not in rows.collect_schema():
        return names[0]
    candidates = [f"_baseline {name}" for name in names]
    errors = (pl.col(candidates) - pl.col("observed")).pow(2).sum()
    totals = rows.drop_nulls(["_name", *candidates]).select(errors).collect().row(0)
    return names[totals.index(min(totals))]


def _classes(concentration: pl.Expr, targets: Sequence[str]) -> pl.Expr:
    """On the scale of each row's target, and null where that names none."""
    classes = [pl.lit(None, pl.Int64)]
    for target in targets:
        recipe = parse(target)
        for step in recipe.steps:
            if step.kind == "class":
                edges = class_edges(step.argument, recipe.source, recipe.day_hours(HOUR))
                classes.append(pl.when(pl.col("target") == target).then(classify(concentration, edges)))
    return pl.coalesce(classes)


def _report_change(changed: pl.LazyFrame, name: str, shared: pl.Expr) -> None:
    changed_count, unknown_count = changed.select(pl.len(), shared.null_count()).collect().row(0)
    if unknown_count:
        log.warning(
            f"the models' baselines differ, and the shared one ({name}) is unknown for {unknown_count:,} forecasts; "
            "to score all of a model's rows against its own, give it alone"
        )
    elif changed_count:
        log.info(f"the models' baselines differ, so all are scored against one: {name}")
