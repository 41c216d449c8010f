"""Read and check the value of a flag, whether it was typed on the command line or passed from Python."""

import csv
import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from os import PathLike

from pmtools.errors import UsageError

MAX_SEED = 2**31 - 1
MAX_SEARCH_DRAWS = 10_000

AnyPath = str | PathLike[str]
# ["pm25", "ws"], or as typed: "pm25,ws".
Names = Iterable[str] | str | None
# 3, [1, 24] or range(1, 7), or as typed: "1..6,7d".
Steps = Iterable[int] | int | str | None
# 0.1 or [0.1, 0.2], or as typed: "0.1,0.2".
Numbers = Iterable[float] | float | str | None


def as_list(value: object) -> list[str]:
    """The items of a flag that takes several. Text is split at its commas, except inside double quotes."""
    if value is None:
        return []
    if isinstance(value, str):
        rows = csv.reader(value.splitlines(), skipinitialspace=True)
        return [item.strip() for row in rows for item in row if item.strip()]
    if isinstance(value, Iterable):
        return [str(item) for item in value]
    return [str(value)]


def as_text(value: object) -> str | None:
    """The value as it would be typed: 0 is '0', and [1, 24] is '1,24'."""
    if value is None or isinstance(value, str):
        return value
    return ",".join(as_list(value))


def as_floats(value: Numbers) -> list[float]:
    """The items of a flag that takes finite numbers."""
    text = as_text(value)
    refusal = UsageError(f"'{text}' is not a list of numbers; write it like 37.5 or 25,50")
    try:
        numbers = [float(item) for item in as_list(text)]
    except ValueError:
        raise refusal from None
    if not all(math.isfinite(number) for number in numbers):
        raise refusal
    return numbers


def parse_limits(flag: str, text: str | None) -> tuple[list[float], dict[str, list[float]]]:
    """The limits that stand alone, as in '37.5,50', and those that name a target, as in 'pm25=37.5,pm10=120'."""
    if text is None or "=" not in text:
        return as_floats(text), {}
    by_target: dict[str, list[float]] = {}
    for item in as_list(text):
        target, _, limit = item.rpartition("=")
        if not target or not limit:
            raise UsageError(f"{flag}: write each limit with its target, as in pm25=37.5,pm10=120; not '{item}'")
        by_target.setdefault(target.strip(), []).extend(as_floats(limit))
    return [], by_target


def check_type(name: str, value: object, expected: type) -> None:
    """Refuse an argument of a Python function that is given and is of another type."""
    if value is not None and not isinstance(value, expected):
        raise UsageError(f"{name} takes a {expected.__name__}, not a {type(value).__name__}")


def check_choice(flag: str, value: object, choices: Sequence[str]) -> None:
    """Refuse a value that is given and is not one of the choices."""
    if value is not None and value not in choices:
        raise wrong_choice(flag, value, choices)


def wrong_choice(flag: str, value: object, choices: Sequence[str]) -> UsageError:
    return UsageError(f"{flag} takes {', '.join(choices)}; not '{value}'")


def check_whole_number(flag: str, value: object, low: int, high: int | None = None) -> None:
    """Both ends are allowed."""
    expected = f"a whole number from {low}" if high is None else f"a whole number from {low} to {high:,}"
    refusal = UsageError(f"{flag} takes {expected}; not {value!r}")
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise refusal
    if int(value) < low or (high is not None and int(value) > high):
        raise refusal


def check_number(flag: str, value: object, low: float, high: float) -> None:
    """Both ends are allowed."""
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise UsageError(f"{flag} takes a number from {low:g} to {high:g}; not {value!r}")


def check_seed(seed: object) -> None:
    check_whole_number("--seed", seed, 0, MAX_SEED)
