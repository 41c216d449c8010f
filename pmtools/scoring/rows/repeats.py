"""Two runs of one model have the same name, and must not be scored or drawn as one."""

from collections.abc import Sequence

import polars as pl

from pmtools.errors import DataError

# Rows that agree in these are one series of forecasts. The folds of `compare --repeats` may test on the same times.
_SERIES_COLUMNS = ("model", "target", "station", "fold")


def refuse_repeats(forecasts: pl.LazyFrame, by: Sequence[str] = (), among: pl.LazyFrame | None = None) -> None:
    """Refuse a model that makes the same forecast twice. Rows that differ in a column of `by` are not the same.

    `among` is the table that the forecasts were filtered from, whose order is quicker to check.
    """
    columns = forecasts.collect_schema().names()
    timing = [name for name in ("issued", "horizon", "time") if name in columns]
    if "model" not in columns or "time" not in columns or len(timing) == 1:
        return
    series = [name for name in _SERIES_COLUMNS if name in columns]
    if "issued" in columns and _is_in_order(forecasts if among is None else among, series):
        return
    counts = forecasts.group_by(*dict.fromkeys([*series, *timing, *by])).len()
    model = counts.filter(pl.col("len") > 1).select("model").min().collect(engine="streaming").item()
    if model:
        raise DataError(
            f"{model} forecasts the same times twice; give the runs one at a time, or name each with `predict --name`"
        )


def _is_in_order(forecasts: pl.LazyFrame, series: list[str]) -> bool:
    """Whether each series only moves forward, as `predict` writes it. That rules out repeats in little memory.

    A series may come in several stretches of rows, with other series between them.
    """
    issued = pl.col("issued")
    time = pl.col("time")
    is_same_series = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in series)
    is_later = (issued > issued.shift()) | ((issued == issued.shift()) & (time > time.shift()))
    continues_stretch = (is_same_series & is_later).fill_null(False)
    rows = forecasts.select(*series, "issued", previous_issue=issued.shift(), continues_stretch=continues_stretch)
    stretches = rows.filter(~pl.col("continues_stretch")).collect(engine="streaming")

    stretches = stretches.with_columns(last_issue=pl.col("previous_issue").shift(-1))
    follows_on = (issued > pl.col("last_issue").shift()).fill_null(False)
    starts_series = pl.struct(series).is_first_distinct()
    return bool(stretches.sort(series, maintain_order=True).select((starts_series | follows_on).all()).item())
