"""Choose with --target among the rows of a table that has several targets."""

import polars as pl

from pmtools.errors import UsageError, listing
from pmtools.features.names import extend, parse
from pmtools.flags import as_list
from pmtools.progress import log
from pmtools.table.source import Source, distinct
from pmtools.table.stations.commas import whole_names


def stated_targets(table: Source) -> list[str]:
    """The distinct values of the `target` column."""
    if "target" not in table.columns:
        return []
    return distinct(table.data, pl.col("target").cast(pl.String)).to_list()


def quantity_of(target: str) -> str:
    """The target without its scale."""
    return parse(target).without("class").name


def scale_of(target: str) -> str | None:
    """The scale that a target such as `pm25:class_th-2023` names."""
    return next((step.argument for step in parse(target).steps if step.kind == "class"), None)


def of_targets(table: Source, asked: str | None) -> Source:
    """The rows of the targets that are asked for. Without any, all rows."""
    if not asked:
        return table
    stated = stated_targets(table)
    if not stated:
        raise UsageError("--target chooses rows by their `target` column, and this table has none; drop --target")
    kept = []
    for name in whole_names(as_list(asked), stated):
        matches = [target for target in stated if quantity_of(target) == quantity_of(name)]
        # `pm25` serves for `pm25:daily` too, unless the table has both.
        matches = matches or [target for target in stated if parse(target).without("class", "daily").name == name]
        if not matches:
            raise UsageError(f"the table has no --target {name}; it holds forecasts of {listing(stated)}")
        kept += matches
    return table.with_data(table.data.filter(pl.col("target").is_in(kept)))


def chosen_or_named(forecasts: Source, asked: str | None) -> tuple[Source, str | None]:
    """Among several targets, --target chooses rows. Otherwise it says what all rows are, and so is given back."""
    if not asked:
        return forecasts, None
    stated = stated_targets(forecasts)
    quantities = {quantity_of(target) for target in stated}
    if len(quantities) <= 1:
        if others := [name for name in quantities if parse(name).source != parse(asked).source]:
            log.warning(f"the table holds only forecasts of {others[0]}, and --target takes them for {asked}")
        return forecasts, _as_stated(asked, stated)
    names_a_scale = len(as_list(asked)) == 1 and parse(asked).has("class")
    return of_targets(forecasts, asked), asked if names_a_scale else None


def _as_stated(asked: str, stated: list[str]) -> str:
    """`o3` serves for `o3:dailymax8h:class_us-2024`. What a table says of its days' statistic cannot be changed."""
    recipe = parse(asked)
    if not stated or recipe.source != parse(stated[0]).source:
        return asked
    statistic = [step for step in parse(stated[0]).steps if step.kind == "daily"]
    if not statistic:
        return asked
    if recipe.has("daily") and statistic[0] not in recipe.steps:
        raise UsageError(f"the table has no --target {asked}; it holds forecasts of {listing(stated)}")
    scaled = parse(stated[0]) if len(stated) == 1 and not recipe.has("class") else recipe
    classes = [step.text for step in scaled.steps if step.kind == "class"]
    return extend(recipe.without("class", "daily").name, statistic[0].text, *classes)
