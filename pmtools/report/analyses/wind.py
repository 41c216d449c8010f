"""Which readings can be placed by the wind."""

from collections.abc import Sequence

import polars as pl

from pmtools.errors import DataError
from pmtools.flags import check_number
from pmtools.progress import log
from pmtools.report.analyses.readings import Group, Readings
from pmtools.table.schema import require

# In m/s. Below this speed a vane does not turn, so its direction means nothing.
CALM_SPEED = 0.5
MAX_CALM_SPEED = 5
# With more than this share of the readings left out, the rest may not be typical.
_WORRYING_SHARE = 0.05


def require_wind(observations: pl.DataFrame, needed: Sequence[str]) -> None:
    require(observations.columns, list(needed), "add the wind with `pmtools etl --weather` or `pmtools fetch weather`")


def is_calm(calm: float) -> pl.Expr:
    check_number("--calm", calm, 0, MAX_CALM_SPEED)
    return ((pl.col("ws") < calm) | (pl.col("ws") == 0)).fill_null(False)


def placed_groups(readings: Readings, name: str, is_placed: pl.Expr) -> list[Group]:
    """The groups, with `ws` and `wd`, less the readings that have no wind to place them by."""
    groups = readings.groups(name, "ws", "wd")
    # A station with no vane would add nothing but its calms.
    has_vane = pl.col("wd").is_not_null().any().over("station")
    placed = [Group(group.key, group.rows.filter(is_placed, has_vane)) for group in groups]
    placed = [group for group in placed if group.rows.height]
    if not placed:
        raise DataError(f"no reading of {name} has the wind beside it; choose other stations, times or --columns")

    total = sum(group.rows.height for group in groups)
    left_out = total - sum(group.rows.height for group in placed)
    if left_out:
        tell = log.warning if left_out > _WORRYING_SHARE * total else log.info
        tell(f"{left_out:,} of {total:,} readings of {name} are left out, for want of the wind's direction or speed")
    return placed
