"""Set the forecasts of several tools side by side, on the rows that all have, with one truth and one baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.progress import log
from pmtools.scoring.baselines import with_one_baseline
from pmtools.scoring.published import targets_of
from pmtools.scoring.rows.impossible import without_impossible_values
from pmtools.scoring.verification import with_issue_and_horizon, with_observations
from pmtools.studies.ranking.entrants import Entrant
from pmtools.table.source import Source

# These are the same for every model.
_SHARED_COLUMNS = ("observed", "observed_class", "baseline", "baseline_class")
# Another tool may have rounded an observation to a whole number, or to three digits.
_ROUNDING = 0.501
_RELATIVE_ROUNDING = 0.005
# Below this share of a model's forecasts, the shared rows are few enough to mention.
_MOST_ROWS = 0.9


@dataclass(frozen=True)
class Matched:
    # By label. All have the same rows in the same order.
    forecasts: dict[str, pl.DataFrame]
    # The name of the baseline, if any table has one.
    baseline: str | None


def matched(entrants: Sequence[Entrant], observations: Source | None, horizons: Sequence[int]) -> Matched:
    """`horizons` keeps only those, unless it is empty."""
    keys = _keys(entrants)
    entrants = [replace(entrant, rows=_test_rows(entrant, observations, horizons)) for entrant in entrants]
    shared = entrants[0].rows.select(keys)
    for entrant in entrants:
        _refuse_repeats(entrant, keys)
        shared = shared.join(entrant.rows, on=keys, how="semi")
    if shared.is_empty():
        raise DataError(
            f"{listing([entrant.label for entrant in entrants])} have no forecast in common; "
            f"they are matched by {', '.join(keys)}"
        )
    _report_rows_left_out(entrants, shared.height)

    shared = shared.sort(keys)
    forecasts = {
        entrant.label: shared.join(entrant.rows, on=keys, maintain_order="left").with_columns(
            model=pl.lit(entrant.label)
        )
        for entrant in entrants
    }
    _require_same_observations(forecasts)
    return _with_shared_columns(forecasts)


def _keys(entrants: Sequence[Entrant]) -> list[str]:
    """The columns that say which forecasts are the same. A horizon can be had from an issue time."""

    def all_have(*alternatives: str) -> bool:
        return all(set(alternatives) & set(entrant.rows.columns) for entrant in entrants)

    keys = [name for name in ("fold", "station", "time") if all_have(name)]
    if all_have("issued"):
        keys.append("issued")
    elif all_have("issued", "horizon"):
        keys.append("horizon")
    return keys


def _test_rows(entrant: Entrant, observations: Source | None, horizons: Sequence[int]) -> pl.DataFrame:
    rows = entrant.rows
    if "split" in rows.columns:
        rows = rows.filter(pl.col("split").fill_null("test") == "test")
        if rows.is_empty():
            raise DataError(f"{entrant.label} has no test rows; hold some out with `pmtools split` before training")
    if observations is not None:
        rows = with_observations(Source(rows), observations, by=["fold"]).lazy().collect()
    elif ("issued" in rows.columns) != ("horizon" in rows.columns):
        rows = with_issue_and_horizon(rows, targets_of(Source(rows), None)[0].step)
    if horizons and "horizon" in rows.columns:
        rows = rows.filter(pl.col("horizon").is_in(horizons))
        if rows.is_empty():
            raise DataError(f"{entrant.label} has no horizon {listing(horizons)}; check --horizon")
    value = "forecast" if "forecast" in rows.columns else "class"
    if value not in rows.columns:
        raise DataError(f"the forecasts of {entrant.label} are all empty; check the stage or file that made them")
    return without_impossible_values(rows).drop_nulls(value).with_columns(split=pl.lit("test"))


def _refuse_repeats(entrant: Entrant, keys: list[str]) -> None:
    if not entrant.rows.select(keys).is_duplicated().any():
        return
    unshared = [
        name
        for name in ("station", "horizon", "fold")
        if name in entrant.rows.columns and not entrant.rows.select(*{*keys, name}).is_duplicated().any()
    ]
    if unshared:
        fix = f"give every table the column `{unshared[0]}`"
        fix += ", or choose one with --horizon" if unshared[0] == "horizon" else ""
    else:
        fix = "give each run a file of its own, or name it with `predict --name`"
    raise DataError(f"{entrant.label} has several forecasts for the same {', '.join(keys)}; {fix}")


def _report_rows_left_out(entrants: Sequence[Entrant], shared_count: int) -> None:
    longest = max(entrants, key=lambda entrant: entrant.rows.height)
    tell = log.warning if shared_count < _MOST_ROWS * longest.rows.height else log.info
    tell(f"all models have {shared_count:,} forecasts in common, of the {longest.rows.height:,} of {longest.label}")


def _require_same_observations(forecasts: dict[str, pl.DataFrame]) -> None:
    """Tables that disagree on what was measured are of different things, or stamp their times differently."""
    observed = {label: rows["observed"] for label, rows in forecasts.items() if "observed" in rows.columns}
    if not observed:
        return
    first_label, first = next(iter(observed.items()))
    for label, own in observed.items():
        differs = (own - first).abs() > _ROUNDING + _RELATIVE_ROUNDING * first.abs()
        if differs.any():
            row = differs.arg_true()[0]
            raise DataError(
                f"{first_label} and {label} disagree on {differs.sum():,} observations, such as {first[row]:g} and "
                f"{own[row]:g} for {forecasts[label]['time'][row]}; check that `time` is the start of the period that "
                "is forecast, and that the targets are the same"
            )


def _with_shared_columns(forecasts: dict[str, pl.DataFrame]) -> Matched:
    """Give all the same observations and baseline, and keep the rows that have both."""
    stacked, baseline = with_one_baseline(pl.concat(forecasts.values(), how="diagonal_relaxed").lazy(), ["model"])
    parts = stacked.collect().partition_by("model")
    names = [name for name in _SHARED_COLUMNS if name in parts[0].columns]
    shared = pl.select(pl.coalesce(part[name] for part in parts).alias(name) for name in names)
    truth = next((name for name in ("observed", "observed_class") if name in names), None)
    if truth is None:
        raise DataError("no table has the column `observed`; add the table of observations to the arguments")
    needed = [truth, "baseline"] if baseline else [truth]
    is_scorable = shared.select(pl.all_horizontal(pl.col(needed).is_not_null())).to_series()
    if not is_scorable.any():
        raise DataError("no shared forecast has an observation; add a table of observations that covers their times")
    return Matched(
        {label: rows.with_columns(shared).filter(is_scorable) for label, rows in forecasts.items()}, baseline
    )
