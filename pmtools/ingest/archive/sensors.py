"""Keep a sensor's corrected and uncorrected PM2.5 from meeting in one series."""

from datetime import timedelta

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.archive.file import Archive
from pmtools.ingest.assemble.collection import Collection
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.corrections import EQUATION, with_corrected_pm25
from pmtools.ingest.options import Options
from pmtools.progress import log
from pmtools.table.measurements.validity import without_impossible
from pmtools.table.schema import PM25_RAW


def equations_in(collection: Collection) -> dict[str, str]:
    """The equation of each station of the feed that etl corrects."""
    equations: dict[str, str] = {}
    for store in collection.observations.values():
        if EQUATION in store.rows.collect_schema():
            named = store.rows.lazy().select("station", EQUATION).drop_nulls().unique(maintain_order=True)
            equations.update(named.collect().iter_rows())
    return equations


def check_corrections(archive: Archive, new: RowStore, equations: dict[str, str], options: Options) -> None:
    """A row with `pm25_raw` is corrected, and one with only `pm25` is not."""
    stored = archive.stored
    if stored is None or not (_has_raw(stored) or _has_raw(new)):
        return
    for station in sorted(_uncorrected(stored) & _corrected(new)):
        problem = f"{archive.path} has uncorrected pm25{_at(station)}, but the feed's is corrected"
        if station not in equations:
            raise DataError(f"{problem}; make the archive again from corrected readings, or start a new one")
        if not options.upgrade:
            raise DataError(
                f"{problem}; if it was made from PurpleAir downloads with the feed's columns, "
                "add --upgrade once to correct it too"
            )
    # A station that has both kinds already is the user's own mixture.
    for station in sorted((_corrected(stored) - _uncorrected(stored)) & (_uncorrected(new) - _corrected(new))):
        raise DataError(
            f"{archive.path} has corrected pm25{_at(station)}, but the feed has no {PM25_RAW} and so is uncorrected; "
            "send the sensor's own download, with pm2.5_cf_1 or pm2.5_atm"
        )


def with_raw_corrected(stored: pl.DataFrame, equations: dict[str, str], step: timedelta) -> pl.DataFrame:
    """Move these stations' uncorrected `pm25` to `pm25_raw`, and correct it as their feed is."""
    if "pm25" not in stored.columns or not equations:
        return stored
    if PM25_RAW not in stored.columns:
        stored = stored.with_columns(pl.lit(None, pl.Float64).alias(PM25_RAW))
    equation = pl.col("station").replace_strict(equations, default=None, return_dtype=pl.String)
    is_uncorrected = equation.is_not_null() & pl.col("pm25").is_not_null() & pl.col(PM25_RAW).is_null()
    stored = stored.with_columns(
        pl.when(is_uncorrected).then(equation).alias(EQUATION),
        pl.when(is_uncorrected).then("pm25").otherwise(PM25_RAW).alias(PM25_RAW),
    )
    corrected = with_corrected_pm25(stored, step, log.warning)
    return corrected.with_columns(without_impossible(corrected.select("pm25")))


def _has_raw(store: RowStore) -> bool:
    return PM25_RAW in store.rows.collect_schema()


def _corrected(store: RowStore) -> set[str]:
    return _stations_where(store, pl.col(PM25_RAW).is_not_null()) if _has_raw(store) else set()


def _uncorrected(store: RowStore) -> set[str]:
    if "pm25" not in store.rows.collect_schema():
        return set()
    lacks_raw = pl.col(PM25_RAW).is_null() if _has_raw(store) else pl.lit(True)
    return _stations_where(store, pl.col("pm25").is_not_null() & lacks_raw)


def _stations_where(store: RowStore, condition: pl.Expr) -> set[str]:
    return set(store.rows.lazy().filter(condition).select(pl.col("station").unique()).collect().to_series())


def _at(station: str) -> str:
    return f" for station '{station}'" if station else ""
