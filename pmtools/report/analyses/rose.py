"""How often the wind blows from each direction, by its speed or by a pollutant: `windRose` and `pollutionRose`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pmtools.errors import UsageError
from pmtools.features.derive import column
from pmtools.report.analyses.readings import Readings
from pmtools.report.analyses.wind import CALM_SPEED, is_calm, placed_groups, require_wind
from pmtools.report.plots.bands import NO_SCALE, Bands
from pmtools.report.round_numbers import round_at_most
from pmtools.standards.scales import classify

# Limits between the classes, in m/s.
SPEED_LIMITS = (1.0, 2.0, 4.0, 6.0, 8.0)
# Any other variable is cut at round numbers near these quantiles.
_LIMIT_QUANTILES = (0.25, 0.5, 0.75, 0.9, 0.97)
_USUAL_SECTORS = 16
# By the degrees that directions were rounded to. With 16 sectors, some would get more of the possible values.
_SECTORS_BY_ROUNDING = {45: 8, 10: 12}
_SHARE_ROUNDED = 0.9


@dataclass(frozen=True)
class Rose:
    readings: Readings
    table: pl.DataFrame
    sectors: int
    limits: Sequence[float]
    # The classes' names and colours, if they are those of a scale.
    bands: Bands | None
    # Without speeds, calms are unknown.
    has_speed: bool


def rose(
    observations: pl.DataFrame,
    columns: Sequence[str] = (),
    by: Sequence[str] = (),
    scale: str | None = None,
    calm: float = CALM_SPEED,
) -> pl.DataFrame:
    """A row for each direction and class of the column, by default `ws`, and one for calms. Percentages sum to 100."""
    return find_rose(observations, columns, by, scale, calm).table


def find_rose(
    observations: pl.DataFrame, columns: Sequence[str], by: Sequence[str], scale: str | None, calm: float
) -> Rose:
    calms = is_calm(calm)
    require_wind(observations, ["wd"] if columns else ["wd", "ws"])
    if list(columns) == ["wd"]:
        raise UsageError("every rose is by wd; drop --columns for the wind's speed, or name a pollutant")
    readings = Readings.of(observations, columns or ["ws"], by)
    name = readings.only_name("rose")
    if "ws" not in readings.rows.columns:
        readings = replace(readings, rows=readings.rows.with_columns(ws=pl.lit(None, pl.Float64)))
    groups = placed_groups(readings, name, calms | pl.col("wd").is_not_null())

    # All groups share their sectors and classes, so that they can be compared.
    blowing = pl.concat(group.rows for group in groups).filter(~calms)
    sectors = _sector_count(blowing["wd"])
    bands = Bands.of(scale, name) if scale and scale != NO_SCALE else None
    limits = list(bands.limits) if bands else _round_limits(blowing[name])
    classes = classify(column(name), bands.edges if bands else limits)
    tables = [group.with_key(_frequencies(group.rows, name, calms, sectors, classes, limits)) for group in groups]
    measured = replace(readings, rows=pl.concat(group.rows for group in groups))
    return Rose(measured, pl.concat(tables), sectors, limits, bands, has_speed=measured.rows["ws"].count() > 0)


def _sector_count(directions: pl.Series) -> int:
    for degrees, sectors in _SECTORS_BY_ROUNDING.items():
        if (directions % degrees == 0).sum() > _SHARE_ROUNDED * len(directions):
            return sectors
    return _USUAL_SECTORS


def _round_limits(values: pl.Series) -> list[float]:
    if values.is_empty():
        return list(SPEED_LIMITS[:1])
    if values.name == "ws":
        return list(SPEED_LIMITS)
    quantiles = np.quantile(values.to_numpy(), _LIMIT_QUANTILES)
    step = _round_number((quantiles[-1] - quantiles[0]) / 10)
    return sorted({float(f"{round(quantile / step) * step:.10g}") for quantile in quantiles})


def _round_number(size: float) -> float:
    return round_at_most(size) if size > 0 else 1


def _frequencies(
    rows: pl.DataFrame, name: str, calms: pl.Expr, sectors: int, classes: pl.Expr, limits: list[float]
) -> pl.DataFrame:
    width = 360 / sectors
    # The first sector is centred on north. As in openair, a direction on a boundary goes to the sector before it.
    sector = (pl.col("wd") / width - 0.5).ceil().cast(pl.Int64) % sectors
    summary = {"n": pl.len().cast(pl.Int64), "mean": column(name).mean()}
    counted = rows.filter(~calms).group_by(sector.alias("sector"), classes.alias("class")).agg(**summary)

    bounds = [float(limit) for limit in limits]
    spans = pl.DataFrame({"class": range(1, len(limits) + 2), "above": [None, *bounds], "up_to": [*bounds, None]})
    cells = pl.DataFrame({"sector": range(sectors)}).join(spans, how="cross", maintain_order="left_right")
    petals = cells.join(counted, on=["sector", "class"], how="left", maintain_order="left")
    petals = petals.with_columns(pl.col("n").fill_null(0), wd=pl.col("sector") * width, calm=False)
    table = pl.concat([petals, rows.filter(calms).select(**summary, calm=True)], how="diagonal")
    percent = 100 * pl.col("n") / rows.height
    return table.select(
        pl.lit(name).alias("variable"), "calm", "wd", "class", "above", "up_to", "n", percent.alias("percent"), "mean"
    )
