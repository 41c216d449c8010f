"""What a reading can be: the range of each measurement, and the codes that stand for a missing one."""

from collections.abc import Callable, Mapping

import polars as pl

from pmtools.progress import log
from pmtools.table.schema import WEATHER

# The lowest and highest possible value.
# Wide enough for instrument noise below zero, and for the worst smoke and dust on record.
LIMITS = {
    "pm25": (-25, 20_000), "pm10": (-50, 60_000), "pm1": (-25, 20_000),
    "o3": (-25, 3_000), "no": (-25, 10_000), "no2": (-25, 10_000), "nox": (-50, 20_000),
    "so2": (-25, 50_000), "co": (-900, 500_000),
    "temp": (-90, 60), "dewp": (-90, 40), "rh": (0, 105), "pres": (300, 1100),
    "ws": (0, 90), "wd": (0, 360), "solar": (-50, 2_000),
    "rain": (0, 2_000), "sunshine": (0, 24), "evap": (-5, 100),
}  # fmt: skip


def without_impossible(
    frame: pl.DataFrame, limits: Mapping[str, tuple[float, float]] = LIMITS, explain: Callable[[str], None] = log.debug
) -> pl.DataFrame:
    """Make null the values that lie outside their column's limits, and say so. A likely wrong unit gets a warning."""
    frame = _without_absent_weather(frame, explain)
    for name in frame.columns:
        if name not in limits:
            continue
        low, high = limits[name]
        values = frame[name]
        # The extremes are quicker to check than every value.
        extremes = pl.Series([values.min(), values.max()], dtype=pl.Float64)
        if extremes.is_between(low, high).all():
            continue
        outside = ~values.is_between(low, high).fill_null(True)
        _report_impossible(values.filter(outside), values.count(), low, high, explain)
        frame = frame.with_columns(values.set(outside, None))
    return frame


def lacks_weather_mast(pressure: pl.Expr, humidity: pl.Expr) -> pl.Expr:
    """A logger without its weather mast writes zeros, and only pressure and humidity give that away."""
    return ((pressure == 0) & (humidity == 0)).fill_null(False)


def _without_absent_weather(frame: pl.DataFrame, explain: Callable[[str], None]) -> pl.DataFrame:
    if "pres" not in frame.columns or "rh" not in frame.columns:
        return frame
    has_no_mast = frame.select(lacks_weather_mast(pl.col("pres"), pl.col("rh"))).to_series()
    if not has_no_mast.any():
        return frame
    explain(f"removed the weather from {has_no_mast.sum():,} rows in which pressure and humidity are zero")
    return frame.with_columns(frame[name].set(has_no_mast, None) for name in WEATHER if name in frame.columns)


def _report_impossible(
    impossible: pl.Series, value_count: int, low: float, high: float, explain: Callable[[str], None]
) -> None:
    name = impossible.name
    text = f"removed {len(impossible):,} {name} values outside {low:,} to {high:,}, such as {impossible[0]:g}"
    are_over_a_tenth = len(impossible) > value_count / 10
    # One or two values that recur among good ones are an instrument's fault codes.
    are_codes = impossible.n_unique() <= 2 and len(impossible) < value_count
    if are_over_a_tenth and not are_codes:
        log.warning(f"{text}; if they are in another unit, add --unit {name}=UNIT")
    else:
        explain(text)


def sentinels(name: str) -> list[float]:
    """Codes for missing, which must go before a change of unit disguises them."""
    codes = [-999.0, -999.9, -9999.0, -99999.0, 999999.0]
    if name == "co":
        # Both -99 and 9999 µg/m³ are possible readings of CO.
        return [*codes, 99999.0]
    codes += [-99.0, -99.9, 9999.0]
    if name == "pres":
        # 99999 is a possible pressure in Pa.
        return [*codes, 9999.9]
    if name in ("rain", "evap"):
        return [*codes, 99999.0, 999.0, 999.9]
    return [*codes, 99999.0]
