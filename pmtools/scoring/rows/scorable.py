"""Choose the rows of a forecast table that can be scored.

One table may hold several models, of which one has quantiles, another only classes, and so on. Each is scored on the
columns that it fills, just as it would be alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from typing import Literal

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.progress import log
from pmtools.scoring.baselines import GIVEN, with_one_baseline
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.rows.census import Census, take_census
from pmtools.scoring.rows.impossible import without_impossible_values
from pmtools.scoring.rows.repeats import refuse_repeats
from pmtools.standards.scales import MAX_LIMITS
from pmtools.table.schema import require
from pmtools.table.time.periods import PERIODS

Split = Literal["test", "train", "all"]

# The columns that tell one model's forecasts from another's.
_MODEL_KEYS = ["model", "target"]


@dataclass(frozen=True)
class Compared:
    """The names of the three columns that scores compare."""

    forecast: str
    observed: str
    baseline: str

    @staticmethod
    def among(columns: list[str]) -> "Compared":
        """Concentrations, unless there are only classes."""
        return CLASSES if "class" in columns and "forecast" not in columns else CONCENTRATIONS


CONCENTRATIONS = Compared("forecast", "observed", "baseline")
CLASSES = Compared("class", "observed_class", "baseline_class")


@dataclass(frozen=True)
class ModelGroup:
    """The models that forecast the same target and fill the same columns."""

    # Whether a row is from one of them.
    is_member: pl.Expr
    # The columns in which they have at least one value.
    columns: list[str]
    # False if no horizon in the table counts days, which saves looking for such rows.
    counts_days: bool
    target: str | None

    @property
    def can_be_scored(self) -> bool:
        compared = Compared.among(self.columns)
        return compared.forecast in self.columns and compared.observed in self.columns

    @property
    def is_scorable_row(self) -> pl.Expr:
        """Whether a row is theirs, and has a forecast, an observation and, if they have baselines, a baseline."""
        if not self.can_be_scored:
            return pl.lit(False)
        compared = Compared.among(self.columns)
        needed = [compared.forecast, compared.observed]
        if compared.baseline in self.columns:
            needed.append(compared.baseline)
        return self.is_member & pl.all_horizontal(pl.col(needed).is_not_null())


@dataclass(frozen=True)
class Scorable:
    """The rows to score, with their numeric columns typed."""

    rows: pl.LazyFrame
    # Each combination of these columns' values gets a row of scores.
    keys: list[str]
    model_groups: list[ModelGroup]
    # The name of the one baseline that all models with a baseline are scored against.
    baseline: str
    in_memory: bool
    # With those of other splits, and those that cannot be scored.
    unfiltered_rows: pl.LazyFrame

    @property
    def columns(self) -> list[str]:
        """Those that hold at least one value."""
        return list(dict.fromkeys(name for group in self.model_groups for name in group.columns))

    def has(self, *names: str) -> bool:
        columns = self.columns
        return all(name in columns for name in names)

    def parts(self) -> list["Scorable"]:
        """Each group of models as a table of its own."""
        return [
            replace(self, rows=self.rows.filter(group.is_member), model_groups=[group]) for group in self.model_groups
        ]

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        """Run a query on `rows`, as a stream if they are too many for memory."""
        return query.collect(engine="in-memory" if self.in_memory else "streaming")

    def class_numbers(self) -> list[int]:
        """Every class up to the highest that occurs. They count from 1, unless the table has a class 0."""
        classes = pl.col([name for name in ("class", "observed_class", "baseline_class") if self.has(name)])
        extremes = self.rows.select(lowest=pl.min_horizontal(classes.min()), highest=pl.max_horizontal(classes.max()))
        lowest, highest = self.collect(extremes).row(0)
        highest = highest or 1
        if highest - min(lowest or 1, 1) > MAX_LIMITS:
            raise DataError(
                f"classes run up to {highest:g}; `class` must hold class numbers from 1, not concentrations"
            )
        first = 0 if lowest == 0 else 1
        return list(range(first, int(highest) + 1))


def scorable(
    forecasts: pl.DataFrame | pl.LazyFrame, by: Sequence[str] = (), pool: bool = False, split: Split | None = None
) -> Scorable:
    """Keep the rows that have a forecast, an observation and, if their model has one, a baseline."""
    rows = (
        with_numeric_types(forecasts).lazy() if isinstance(forecasts, pl.DataFrame) else with_numeric_types(forecasts)
    )
    columns = rows.collect_schema().names()
    calendar_keys = [name for name in by if name in PERIODS and name not in columns]
    compared = Compared.among(columns)
    require(columns, [compared.forecast], "give what `pmtools predict` writes")
    require(columns, [compared.observed], "add --observations")
    require(columns, ["time" if name in calendar_keys else name for name in by], "check --by")

    model_keys = [name for name in _MODEL_KEYS if name in columns]
    every_row = rows
    rows = without_impossible_values(rows, stored=forecasts if isinstance(forecasts, pl.LazyFrame) else None)
    rows, baseline = with_one_baseline(rows, model_keys)
    if isinstance(forecasts, pl.DataFrame):
        # So that the steps above are not taken again for each score.
        rows = rows.collect().lazy()
    census = take_census(rows, model_keys, [*astuple(CONCENTRATIONS), *astuple(CLASSES)])
    groups = _group_models(census)
    rows = _with_unsplit_as_test(rows, groups, columns)
    is_scorable = pl.any_horizontal(False, *(group.is_scorable_row for group in groups))
    overview = _with_unsplit_as_test(census.kinds.lazy(), groups, columns).with_columns(scorable=is_scorable).collect()
    splits = _choose_splits(overview, split)
    _warn_of_unscored_models(overview, splits)

    unfiltered_rows = rows
    rows = rows.filter(is_scorable, pl.col("split").is_in(splits))
    rows = rows.with_columns(PERIODS[name].alias(name) for name in calendar_keys)
    keys = ["model", "split"] if "model" in columns else ["split"]
    if "horizon" in columns and not pool:
        keys.append("horizon")
    keys.extend(by)
    if "target" in columns and overview["target"].n_unique() > 1:
        keys.append("target")
    if any("caveat" in group.columns for group in groups):
        keys.append("caveat")
    refuse_repeats(rows, keys, among=every_row)
    return Scorable(
        rows,
        keys=list(dict.fromkeys(keys)),
        model_groups=[group for group in groups if group.can_be_scored],
        baseline=baseline or GIVEN,
        in_memory=isinstance(forecasts, pl.DataFrame),
        unfiltered_rows=unfiltered_rows,
    )


def _group_models(census: Census) -> list[ModelGroup]:
    # By target and filled columns: for each such model, whether a row is its own.
    members: dict[tuple[str | None, tuple[str, ...]], list[pl.Expr]] = defaultdict(list)
    for model, filled in census.filled_columns:
        is_own_row = pl.all_horizontal(True, *(pl.col(key).eq_missing(value) for key, value in model.items()))
        members[model.get("target"), filled].append(is_own_row)

    groups = []
    for (target, filled), conditions in members.items():
        # The only group has every row, so no row need be tested.
        is_member = pl.lit(True) if len(members) == 1 else pl.any_horizontal(conditions)
        groups.append(ModelGroup(is_member, list(filled), census.counts_days, target))
    # The first group sets the order of the scores' columns, so it should be the one with the most.
    return sorted(groups, key=lambda group: ("forecast" not in group.columns, -len(group.columns)))


def _with_unsplit_as_test(rows: pl.LazyFrame, groups: list[ModelGroup], columns: list[str]) -> pl.LazyFrame:
    """The forecasts of a model that gives no `split` count as test rows."""
    unsplit = [group.is_member for group in groups if "split" not in group.columns]
    if not unsplit:
        return rows
    stated = pl.col("split") if "split" in columns else pl.lit(None, pl.String)
    return rows.with_columns(split=pl.when(pl.any_horizontal(unsplit)).then(pl.lit("test")).otherwise(stated))


def _choose_splits(overview: pl.DataFrame, asked: Split | None) -> list[str]:
    available = overview.filter("scorable")["split"].drop_nulls().unique().to_list()
    if not available:
        raise DataError(
            "no forecast has an observation to be scored against; give --observations that cover their times"
        )
    if asked == "all":
        return available
    if asked is None and available == ["train"]:
        log.warning("these are training scores, which are optimistic; hold rows out with `pmtools split`")
        return available
    wanted = asked or "test"
    if wanted not in available:
        raise DataError(f"the forecasts have no {wanted} rows; try --split all, or `pmtools predict --all`")
    return [wanted]


def _warn_of_unscored_models(overview: pl.DataFrame, splits: list[str]) -> None:
    if "model" not in overview.columns:
        return
    scored = overview.filter("scorable", pl.col("split").is_in(splits))
    unscored = set(overview["model"]) - set(scored["model"])
    if unscored:
        models = listing(sorted(name or "an unnamed model" for name in unscored))
        kind_of_row = f"{splits[0]} row" if len(splits) == 1 else "row"
        log.warning(f"{models} has no {kind_of_row} with an observation, so is not scored")
