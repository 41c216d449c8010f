"""The rows from outside a feed's months that decide how it is merged. With them, the result is the whole archive's."""

import polars as pl

from pmtools.ingest.archive.folder.months import Months
from pmtools.ingest.archive.units import is_disputed
from pmtools.ingest.assemble.quality import MAY_STICK
from pmtools.table.files.folder import month_column
from pmtools.table.files.outline import MONTH
from pmtools.table.measurements.resampling import KEYS
from pmtools.table.schema import FACTS, POLLUTANTS, is_guidance

_START = "_start"


def spreads_a_fact(outline: pl.DataFrame, feed: pl.LazyFrame) -> bool:
    """Whether a station has stored rows without a fact that it is now known to have. Those may be in any month."""
    facts = [name for name in FACTS if name in outline.columns or name in feed.collect_schema()]
    known_in_feed = feed.group_by("station").agg(
        pl.selectors.by_name(facts, require_all=False).first(ignore_nulls=True)
    )
    stored = (
        outline.lazy().select(pl.selectors.by_name("station", *facts, require_all=False)).with_columns(_is_stored=True)
    )
    both = pl.concat([stored, known_in_feed], how="diagonal_relaxed")
    spreads = [((pl.col(name).is_null() & pl.col("_is_stored")).any() & (pl.col(name).count() > 0)) for name in facts]
    by_station = both.group_by("station").agg(spreads).collect()
    return any(by_station[name].any() for name in facts)


def rows_around(
    months: Months, outline: pl.DataFrame, window: tuple[str, str], stored: pl.LazyFrame, feed: pl.LazyFrame
) -> list[pl.DataFrame]:
    """`window` is the feed's first and last month, and `stored` the archive's rows in it. Rows may come twice."""
    first, last = window
    before = outline.filter(pl.col(MONTH) < first)
    after = outline.filter(pl.col(MONTH) > last)
    if before.is_empty() and after.is_empty():
        return []

    columns = feed.collect_schema().names()
    time = pl.col(month_column(columns))
    starts = feed.group_by("station").agg(time.min().alias(_START)).collect()
    before_feed = stored.join(starts.lazy(), "station").filter(time < pl.col(_START)).drop(_START)

    # A new row takes its station's facts from the nearest row, and the outline has the nearest of each month.
    without_row = starts.lazy().join(before_feed, "station", "anti").collect()
    rows = [
        before.join(without_row, "station", "semi", maintain_order="left").unique("station", keep="last").drop(MONTH),
        after.join(without_row, "station", "semi", maintain_order="left").unique("station", keep="first").drop(MONTH),
    ]
    if not is_guidance(columns) and not before.is_empty():
        rows += _earlier_readings(months, before, before_feed, feed, _disputing_stations(stored, feed))
    return [part for part in rows if not part.is_empty()]


def _earlier_readings(
    months: Months, before: pl.DataFrame, before_feed: pl.LazyFrame, feed: pl.LazyFrame, disputing: set[str]
) -> list[pl.DataFrame]:
    """Go back a month at a time, for the stations that need it.

    Whether a sensor is stuck depends on its readings back to their last change. Which of two units is right depends on
    the station's level, and as that is rarely asked, such a station is read whole.
    """
    shared = set(feed.collect_schema()) & set(before.columns)
    names = [name for name in MAY_STICK if name in shared and months.options.stuck]
    fed = feed.group_by("station").agg(pl.col(names).count() > 0).collect()
    seen = [_extremes(before_feed, names)]
    wanted = _not_seen_to_change(fed, seen, names) | disputing

    rows = []
    for month in before[MONTH].unique().sort(descending=True):
        if not wanted:
            break
        is_wanted = pl.col("station").is_in(wanted)
        if before.filter(pl.col(MONTH) == month, is_wanted).is_empty():
            continue
        rows.append(months.rows([month]).filter(is_wanted).collect())
        seen.append(_extremes(rows[-1].lazy(), names))
        wanted = _not_seen_to_change(fed, seen, names) | disputing
    return rows


def _extremes(rows: pl.LazyFrame, names: list[str]) -> pl.DataFrame:
    """Two rows for each station: its lowest values, and its highest."""
    values = pl.selectors.by_name(names, require_all=False)
    stations = rows.group_by("station")
    return pl.concat([stations.agg(values.min()), stations.agg(values.max())]).collect()


def _not_seen_to_change(fed: pl.DataFrame, seen: list[pl.DataFrame], names: list[str]) -> set[str]:
    """The stations with a variable that is true in `fed`, and that has had fewer than two different values."""
    extremes = pl.concat(seen, how="diagonal_relaxed")
    stations: set[str] = set()
    for name in names:
        changed = extremes.group_by("station").agg(pl.col(name).min() < pl.col(name).max()).filter(name)
        stations |= set(fed.filter(name)["station"]) - set(changed["station"])
    return stations


def _disputing_stations(stored: pl.LazyFrame, feed: pl.LazyFrame) -> set[str]:
    """Those where the feed and the archive seem to be in different units."""
    names = [name for name in POLLUTANTS if name in stored.collect_schema() and name in feed.collect_schema()]
    if not names:
        return set()
    recent = stored.filter(pl.col("time") >= feed.select(pl.col("time").min()).collect().item())
    both = feed.select(*KEYS, *names).join(recent.select(*KEYS, *names), KEYS, suffix="_stored")
    disputes = both.filter(pl.any_horizontal(is_disputed(pl.col(name), pl.col(f"{name}_stored")) for name in names))
    return set(disputes.select(pl.col("station").unique()).collect().to_series())
