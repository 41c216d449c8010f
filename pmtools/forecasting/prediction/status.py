"""A forecast's `status`, and the `reason` why it is not `ok`."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from pmtools.models.filling import Reasons, any_reason
from pmtools.scoring.published import DEGRADED, LATE, OK, SUSPECT

# Where several apply, the last of these is the one shown.
_RISING = (OK, DEGRADED, LATE, SUSPECT)
SEPARATOR = "; "


def joined_reasons(reasons: Reasons, count: int) -> pl.Series:
    """For each of `count` rows, the reasons that are true of it as one text; null if none is."""
    joined = pl.repeat(None, count, dtype=pl.String, eager=True)
    # Most rows have no reason, and text is slow to build.
    rows = np.flatnonzero(any_reason(reasons, count))
    if not len(rows):
        return joined
    texts = [pl.when(pl.Series(applies[rows])).then(pl.lit(reason)) for reason, applies in reasons.items()]
    return joined.scatter(rows, pl.select(pl.concat_str(texts, separator=SEPARATOR, ignore_nulls=True)).to_series())


def with_station_status(forecasts: pl.DataFrame, status: str, reasons: Mapping[str, str]) -> pl.DataFrame:
    """At each station that has a reason, put that before any others, and raise the status to at least this one."""
    if not reasons:
        return forecasts
    reason = pl.col("station").replace_strict(dict(reasons), default=None)
    applies = reason.is_not_null()
    is_lower = pl.col("status").is_in(_RISING[: _RISING.index(status)])
    with_others = pl.concat_str(reason, "reason", separator=SEPARATOR, ignore_nulls=True)
    # The model may have given the same reason itself.
    with_others = with_others.str.split(SEPARATOR).list.unique(maintain_order=True).list.join(SEPARATOR)
    return forecasts.with_columns(
        status=pl.when(applies & is_lower).then(pl.lit(status)).otherwise("status"),
        reason=pl.when(applies).then(with_others).otherwise("reason"),
    )
