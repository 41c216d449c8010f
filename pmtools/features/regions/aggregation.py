"""Summarise and average the stations of each region."""

from datetime import timedelta

import polars as pl

from pmtools.features.derive import column
from pmtools.features.names import is_derived
from pmtools.features.regions.assignment import Assignment, with_region
from pmtools.table.gate.filled import without_filled
from pmtools.table.measurements.wind import mean_direction
from pmtools.table.schema import FACTS, NUMERIC_FACTS
from pmtools.table.source import Source
from pmtools.table.stations import credits

# Sums that are taken in parallel differ in their last digits from run to run, so floats are rounded.
_ROUNDED_FLOATS = pl.col(pl.Float64).round_sig_figs(12)
_SHARED_TEXT = {
    "zone": pl.when(pl.col("zone").drop_nulls().n_unique() == 1).then(pl.col("zone").first(ignore_nulls=True)),
    "credit": pl.col("credit").drop_nulls().unique().sort().str.join(credits.SEPARATOR).replace("", None),
}


def regional_series(source: Source, assignment: Assignment) -> pl.DataFrame:
    """An observation table whose stations are the regions: at each time, the mean of the stations that reported.

    Derived columns are dropped, since they can be rebuilt from the means. Of text, only `split`, the credits,
    and a zone that all of a region's stations share are kept.
    """
    # A mean has no mark to say that part of it was filled.
    aggregates = _regional_aggregates(source.with_data(without_filled(source.data)))
    facts = [name for name in NUMERIC_FACTS if name in source.columns]
    shared = {name: summary for name, summary in _SHARED_TEXT.items() if name in source.columns}
    means = []
    places = []
    for table in source.by_time(expected_step=None, before=timedelta(0), after=timedelta(0)):
        rows = with_region(without_filled(table.rows()), assignment).drop_nulls("region")
        means.append(rows.group_by("region", "time").agg(aggregates))
        places.append(rows.select("region", "station", *facts, *shared).unique())

    # A region lies at the centre of all its stations, whichever of them reported.
    stations = pl.concat(places)
    centres = stations.drop(shared).unique().group_by("region").agg(pl.col(facts).mean())
    if shared:
        centres = centres.join(stations.group_by("region").agg(**shared), on="region")
    regions = pl.concat(means).join(centres, on="region").with_columns(_ROUNDED_FLOATS, station="region")
    order = [name for name in dict.fromkeys([*source.columns, "region"]) if name in regions.columns]
    return regions.select(column(name) for name in order).sort("station", "time")


def _regional_aggregates(source: Source) -> list[pl.Expr]:
    """How each column's values at one time become the region's value."""
    aggregates = []
    for name, dtype in source.data.collect_schema().items():
        if name == "split":
            # One held-out station holds out the region, and 'test' sorts before 'train'.
            aggregates.append(pl.col("split").min())
        elif not dtype.is_numeric() or is_derived(name) or name in FACTS:
            continue
        elif name == "wd":
            speed = pl.col("ws") if "ws" in source.columns else None
            aggregates.append(mean_direction(pl.col("wd"), speed).alias("wd"))
        else:
            aggregates.append(column(name).cast(pl.Float64).mean())
    return aggregates


def station_summary(stations: list[str], daily: pl.DataFrame, assignment: Assignment) -> pl.DataFrame:
    """Each station's region, and the statistics of its `daily_means`."""
    statistics = daily.group_by("station").agg(**_statistics())
    every_station = with_region(pl.DataFrame({"station": stations}), assignment)
    summary = every_station.join(statistics, on="station", how="left", maintain_order="left")
    return summary.with_columns(pl.col("n").fill_null(0), _ROUNDED_FLOATS)


def region_summary(daily: pl.DataFrame, assignment: Assignment) -> pl.DataFrame:
    """The statistics of the `daily_means` in each region, from the most polluted region down."""
    assigned = with_region(daily, assignment).drop_nulls("region")
    summary = assigned.group_by("region").agg(stations=pl.col("station").n_unique(), **_statistics())
    return summary.with_columns(_ROUNDED_FLOATS).sort("mean", "region", descending=[True, False])


def _statistics() -> dict[str, pl.Expr]:
    value = pl.col("value")
    return {
        "n": value.count(),
        "mean": value.mean(),
        "sd": value.std(),
        "min": value.min(),
        "q25": value.quantile(0.25, "linear"),
        "median": value.quantile(0.5, "linear"),
        "q75": value.quantile(0.75, "linear"),
        "max": value.max(),
    }
