"""Time steps, durations and the small ranges that flags take."""

import re
from datetime import datetime, timedelta

from pmtools.errors import UsageError

MICROSECOND = timedelta(microseconds=1)
MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
# Longest first.
UNITS = {"d": DAY, "h": HOUR, "min": MINUTE}
# A duration as a derived column's name spells it.
DURATION = r"\d{1,6}(?:min|h|d)"
# The most numbers that a range such as 1..24 may hold.
LONGEST_RANGE = 10_000


def parse_duration(text: str) -> timedelta:
    """Read '3h', '1d' or '15min'."""
    match = re.fullmatch(r"(?P<count>\d{1,6}) ?(?P<unit>min|h|d)", text.strip().lower())
    if not match:
        raise UsageError(f"'{text}' is not a duration; write it like 15min, 3h or 1d")
    return int(match["count"]) * UNITS[match["unit"]]


def format_steps(count: int, step: timedelta) -> str:
    """Spell `count` steps in the step's own unit: 24 hourly steps are '24h', not '1d'."""
    for name, unit in UNITS.items():
        if step % unit == timedelta(0):
            return f"{count * step // unit}{name}"
    raise ValueError(f"a step of {step} is not a whole number of minutes")


def count_steps(duration: timedelta, step: timedelta) -> int:
    """How many steps make up the duration, which must be a whole number of them."""
    if duration % step:
        raise UsageError(
            f"{format_steps(1, duration)} is not a multiple of the table's {format_steps(1, step)} steps; "
            "change it, or the step with `pmtools etl --every`"
        )
    return duration // step


def parse_range(text: str, step: timedelta | None = None) -> tuple[int, ...]:
    """Read '1..24', '1,3,6' or '0' as sorted whole numbers. Given a step, '6h' or '1d' counts its steps."""

    def parse_number(spelled: str) -> int:
        if step and re.fullmatch(DURATION, spelled.strip().lower()):
            return count_steps(parse_duration(spelled), step)
        if not re.fullmatch(r"\d{1,6}", spelled.strip()):
            raise UsageError(f"'{text}' is not a list of whole numbers; write it like 1, 1..24 or 1,3,6")
        return int(spelled)

    numbers: set[int] = set()
    for part in text.split(","):
        first, dots, last = part.partition("..")
        low = parse_number(first)
        high = parse_number(last) if dots else low
        if not 0 <= high - low < LONGEST_RANGE:
            raise UsageError(f"the range '{part}' must rise, and hold at most {LONGEST_RANGE:,} numbers")
        numbers.update(range(low, high + 1))
    return tuple(sorted(numbers))


def parse_time(text: str) -> datetime:
    time = parse_instant(text)
    refuse_zone(time, text)
    return time


def parse_instant(text: str) -> datetime:
    """A time that may have a zone, such as 2024-03-01T07:00+07:00."""
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise UsageError(f"'{text}' is not a time; write it like 2016-03-01 or 2016-03-01T14:00") from None


def refuse_zone(time: datetime, spelled: str) -> None:
    if time.tzinfo:
        raise UsageError(f"'{spelled}' has a zone; give the stations' local standard time without one")
