"""Each station's own clock: which of its readings are known by now, and how old the newest is."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from pmtools.table.time.steps import DAY, HOUR

# No place on Earth is further from UTC, so these bound the time at a station whose zone is not known.
FURTHEST_AHEAD = 14.0
FURTHEST_BEHIND = -12.0
# Data is late after the longer of these. Feeds run an hour or two behind, and a daily value may come a day late.
DEFAULT_MAX_AGE = 6 * HOUR
DEFAULT_MAX_STEPS = 2
# A station that is this far behind both its own clock and the freshest station has closed.
CLOSED_AFTER = 14 * DAY
ASK_FOR_ZONE = "give `pmtools etl` the stations' --zone, or give their time with --now"


def utc_offset(columns: list[str]) -> pl.Expr:
    """Each row's offset in hours, or null."""
    if "utc_offset" in columns:
        return pl.col("utc_offset").cast(pl.Float64).fill_nan(None)
    return pl.lit(None, pl.Float64)


@dataclass(frozen=True)
class Clock:
    # With a zone, this is one instant everywhere. Without one, it is the standard time at every station.
    now: datetime

    @classmethod
    def at(cls, now: datetime | None) -> "Clock":
        """At the time given, or else the real one."""
        return cls(now or datetime.now(UTC))

    def station_time(self, offset: pl.Expr, if_unknown: float) -> pl.Expr:
        """Now, in the standard time of stations with this offset."""
        if self.now.tzinfo is None:
            return pl.lit(self.now)
        in_utc = self.now.astimezone(UTC).replace(tzinfo=None)
        seconds = (offset.fill_null(if_unknown) * 3600).cast(pl.Int64)
        return pl.lit(in_utc) + pl.duration(seconds=seconds)

    def time_at(self, offset: float) -> datetime:
        """`station_time` for one offset."""
        now: datetime = pl.select(self.station_time(pl.lit(offset), offset)).item()
        return now

    def latest_station_time(self) -> datetime:
        """Now, wherever it is latest."""
        return self.time_at(FURTHEST_AHEAD)

    def has_ended(self, columns: list[str], step: timedelta) -> pl.Expr:
        """Whether a row's period is over. Until then, its reading is not known."""
        return pl.col("time") <= self.station_time(utc_offset(columns), FURTHEST_AHEAD) - step

    def is_ahead(self, columns: list[str]) -> pl.Expr:
        """Whether a row's period has not even begun."""
        # The first comparison follows from the second. It is a plain one, which lets a scan skip most of a file.
        earliest_now = self.time_at(FURTHEST_BEHIND)
        return pl.col("time").gt(earliest_now) & ~self.has_ended(columns, timedelta(0))

    def with_ages(self, stations: pl.DataFrame, step: timedelta, max_age: timedelta | None) -> pl.DataFrame:
        """Judge stations by their `utc_offset`, and by `since`: the time of the newest reading.

        Adds `age_hours`, `is_late`, `is_closed` and `lacks_zone`. A station that lacks its zone is late or closed only
        if it would be in every zone, and its `age_hours` assumes this machine's.
        """
        if max_age is None:
            max_age = max(DEFAULT_MAX_AGE, DEFAULT_MAX_STEPS * step)
        offset = pl.col("utc_offset")

        def hours_since_end(if_unknown: float) -> pl.Expr:
            age = self.station_time(offset, if_unknown) - pl.col("since") - step
            return age.dt.total_seconds() / 3600

        least_hours = hours_since_end(FURTHEST_BEHIND)
        behind_freshest = least_hours - least_hours.clip(lower_bound=0).min()
        return stations.with_columns(
            age_hours=hours_since_end(-time.timezone / 3600).clip(lower_bound=0),
            is_late=least_hours > max_age / HOUR,
            is_closed=behind_freshest > max(CLOSED_AFTER, max_age) / HOUR,
            lacks_zone=offset.is_null() & (self.now.tzinfo is not None),
        )
