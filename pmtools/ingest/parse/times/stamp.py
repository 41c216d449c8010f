"""What a file shows of whether its times are the starts of their periods or the ends."""

from enum import StrEnum

from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.times.times_of_day import SECONDS_PER_HOUR
from pmtools.ingest.providers.description import ORDINARY
from pmtools.ingest.recognise.raw_table import RawTable


class Stamp(StrEnum):
    # --stamp says so.
    START = "start"
    END = "end"
    # Nothing says which, so they are read as starts. The hours include a 0, as those from 0 to 23 do.
    FROM_ZERO = "from zero"
    # Likewise without a 0, in a column of their own. Such hours often run from 1 to 24.
    HOUR_NUMBERS = "hour numbers"
    # Likewise without a 0, written together with the date.
    CLOCK_TIMES = "clock times"
    # The provider's are ends, but pmtools 0.1.0 stored them as starts.
    ONCE_READ_AS_STARTS = "once read as starts"
    # The provider or the header settles it, or the times are only dates.
    SETTLED = "settled"


def stamp_of(table: RawTable, time_roles: list[str], context: FileContext) -> Stamp:
    """For a table that has its wall times."""
    if "stamp" in context.options.overrides:
        return Stamp(context.options.overrides["stamp"])
    if table.provider.once_read_as_starts:
        return Stamp.ONCE_READ_AS_STARTS
    seconds = table.rows["seconds"]
    has_hour_numbers = "hour" in time_roles or bool(table.header.hours)
    if table.provider.stamp or "end" in time_roles or not seconds.count():
        return Stamp.SETTLED
    if table.provider.name != ORDINARY and not has_hour_numbers:
        return Stamp.SETTLED
    if (seconds < SECONDS_PER_HOUR).any():
        return Stamp.FROM_ZERO
    return Stamp.HOUR_NUMBERS if has_hour_numbers else Stamp.CLOCK_TIMES
