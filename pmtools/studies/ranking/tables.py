"""`pmtools compare` for forecast tables, whichever pipe or tool made them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

import polars as pl

from pmtools.errors import UsageError, listing
from pmtools.features.names import parse
from pmtools.features.request import Request
from pmtools.scoring.baselines import PERSISTENCE
from pmtools.scoring.published import targets_of
from pmtools.scoring.rows.choosing import of_targets, quantity_of, stated_targets
from pmtools.studies.measure import Measure
from pmtools.studies.plan import Plan
from pmtools.studies.ranking.classes import on_one_scale
from pmtools.studies.ranking.columns import keep_metrics
from pmtools.studies.ranking.entrants import Entrant, entrants_of
from pmtools.studies.ranking.leaderboard import BoardOptions, Contest, rank_entries, score_fold
from pmtools.studies.ranking.leads import verdict
from pmtools.studies.ranking.matching import Matched, matched
from pmtools.table.source import Source, distinct
from pmtools.table.time.steps import DAY, parse_range


class TableResults:
    """As `Results`, for forecasts that have been made already. They are ranked on their test rows."""

    def __init__(
        self, tables: Mapping[str, Source], observations: Source | None, request: Request, options: BoardOptions
    ) -> None:
        entrants = entrants_of(_of_one_target(tables, request.target))
        targets = sorted({name for entrant in entrants for name in stated_targets(Source(entrant.rows))})
        quantity = quantity_of(targets[0]) if targets else request.target
        self.target = quantity or ""
        if quantity:
            entrants = [_with_target(entrant, quantity) for entrant in entrants]
        horizons = _horizons(request, entrants)
        if len(horizons) == 1:
            entrants = [_with_horizon(entrant, horizons[0]) for entrant in entrants]
        found = matched(entrants, observations, horizons)
        forecasts = _with_baseline_entry(found)

        gives_only_classes = any("forecast" not in rows.columns for rows in forecasts.values())
        self.measure = Measure.ACCURACY if gives_only_classes else Measure.RMSE
        self._forecasts, classes = on_one_scale(forecasts, request.scale, targets, quantity, gives_only_classes)
        longest_horizon = max(_longest_horizon(rows) for rows in forecasts.values())
        contest = Contest(self.measure, classes, longest_horizon, found.baseline, options)
        scores = rank_entries([score_fold(fold.items(), None, contest) for fold in self._folds()], contest)
        self._whole_board = self._with_caveats(scores.rename({"entry": "model"}))
        self.leaderboard = keep_metrics(self._whole_board, options.metrics, self.measure)

    def verdict(self) -> str:
        return verdict(self._whole_board, self.measure)

    def forecasts(self) -> Iterator[pl.DataFrame]:
        """Every entry's forecast table on the shared rows."""
        yield pl.concat(self._forecasts.values(), how="diagonal_relaxed")

    def _folds(self) -> list[dict[str, pl.DataFrame]]:
        if any("fold" not in rows.columns for rows in self._forecasts.values()):
            return [self._forecasts]
        numbers = next(iter(self._forecasts.values()))["fold"].unique().sort()
        return [{label: rows.filter(fold=number) for label, rows in self._forecasts.items()} for number in numbers]

    def _with_caveats(self, board: pl.DataFrame) -> pl.DataFrame:
        caveats = {
            label: "; ".join(rows["caveat"].cast(pl.String).drop_nulls().unique().sort())
            for label, rows in self._forecasts.items()
            if "caveat" in rows.columns
        }
        if not caveats:
            return board
        return board.with_columns(caveat=pl.col("model").replace_strict(caveats, default=None))


def check_without_models(tables: Mapping[str, Source], request: Request, plan: Plan, has_settings: bool) -> None:
    """Refuse a comparison of nothing, and flags that would be ignored."""
    if not tables:
        raise UsageError(
            "name the models to compare, such as `pmtools compare rf xgb`, or give forecast tables, with the columns "
            "`time` and `forecast`; see `pmtools models`"
        )
    is_plain_request = request == Request(request.target, request.horizon, request.scale)
    if has_settings or not is_plain_request or plan != Plan(seed=plan.seed):
        raise UsageError(
            "these forecasts are made already, so drop the flags for fitting and testing models; "
            "--target, --horizon, --scale, --against and --metrics still apply"
        )


def task_of_tables(tables: Mapping[str, Source], request: Request) -> Request:
    """For models that are fitted beside forecast tables, those decide whatever the flags leave open."""
    chosen = _of_one_target(tables, request.target).values()
    stated = [parse(name) for table in chosen for name in stated_targets(table)]
    if stated:
        is_daily = request.daily or stated[0].has("daily")
        request = replace(request, target=stated[0].without("class", "daily").name, daily=is_daily)
    horizons = [set(distinct(table.data, "horizon")) for table in chosen if "horizon" in table.columns]
    if horizons and not request.horizon:
        request = replace(request, horizon=",".join(map(str, sorted(set.intersection(*horizons)))) or None)
    return request


def _of_one_target(tables: Mapping[str, Source], asked: str | None) -> dict[str, Source]:
    """A table that names no target is taken to forecast what the others do."""
    chosen = {name: of_targets(table, asked) if stated_targets(table) else table for name, table in tables.items()}
    quantities = sorted({quantity_of(name) for table in chosen.values() for name in stated_targets(table)})
    if len(quantities) > 1:
        raise UsageError(
            f"the tables hold forecasts of {listing(quantities)}; give tables of the same, or choose with --target"
        )
    return chosen


def _with_target(entrant: Entrant, quantity: str) -> Entrant:
    stated = pl.col("target") if "target" in entrant.rows.columns else pl.lit(None, pl.String)
    return replace(entrant, rows=entrant.rows.with_columns(target=stated.fill_null(quantity)))


def _with_horizon(entrant: Entrant, horizon: int) -> Entrant:
    """A table that does not say how far ahead it is takes --horizon. The baseline and the blocks depend on that."""
    if {"horizon", "issued"} & set(entrant.rows.columns):
        return entrant
    return replace(entrant, rows=entrant.rows.with_columns(horizon=pl.lit(horizon, pl.Int64)))


def _horizons(request: Request, entrants: Sequence[Entrant]) -> Sequence[int]:
    if not request.horizon:
        return ()
    return parse_range(request.horizon, targets_of(Source(entrants[0].rows), None)[0].step)


def _with_baseline_entry(found: Matched) -> dict[str, pl.DataFrame]:
    """The baseline gets a row of its own, unless it is among the models."""
    if found.baseline is None or found.baseline in found.forecasts:
        return found.forecasts
    # At horizon 0, the model `persistence` is the training mean.
    persistence = found.forecasts.get(PERSISTENCE)
    if (
        persistence is not None
        and "forecast" in persistence
        and persistence["baseline"].equals(persistence["forecast"])
    ):
        return found.forecasts
    first = next(iter(found.forecasts.values()))
    shared = r"^(station|issued|horizon|time|fold|split|target|mase_scale|(observed|baseline)(_class)?)$"
    rows = first.select(pl.col(shared), model=pl.lit(found.baseline), forecast="baseline")
    return {**found.forecasts, found.baseline: rows}


def _longest_horizon(rows: pl.DataFrame) -> timedelta:
    if "issued" not in rows.columns:
        return timedelta(0)
    longest: timedelta = rows.select((pl.col("time") - pl.col("issued")).max()).item()
    # A forecast of a daily mean counts its horizon from the start of the day of issue.
    is_daily = "target" in rows.columns and parse(rows["target"][0]).has("daily")
    return -(-longest // DAY) * DAY if is_daily else longest
