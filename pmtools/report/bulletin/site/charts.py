"""Lay out one station's hours: a line in its 80% band, and the same as a small table."""

import math
from dataclasses import dataclass
from datetime import date

from pmtools.report.bulletin.contents import Hours

WIDTH = 360
HEIGHT = 150
# Room for the axes' labels.
LEFT = 30
TOP = 20
BOTTOM = 130
TABLE_HOURS = range(0, 24, 3)


@dataclass(frozen=True)
class Chart:
    # Points, as SVG spells them.
    line: str
    band: str
    # Each a value and its y.
    levels: list[tuple[float, float]]
    # Each a day and the x at which it starts, where there is room for its name.
    days: list[tuple[date, float]]
    # Each an hour of the clock and its x.
    ticks: list[tuple[int, float]]
    # For each day, the forecast at each of TABLE_HOURS.
    rows: dict[date, list[float | None]]


def chart(hours: Hours) -> Chart:
    first = hours.time[0]
    elapsed = [(time - first).total_seconds() / 3600 for time in hours.time]
    per_hour = (WIDTH - LEFT - 8) / max(elapsed[-1], 1)
    xs = [round(LEFT + hour * per_hour, 1) for hour in elapsed]
    low = [value if bound is None else bound for value, bound in zip(hours.forecast, hours.q10, strict=True)]
    high = [value if bound is None else bound for value, bound in zip(hours.forecast, hours.q90, strict=True)]
    top = _round_top(max(*high, *hours.forecast))

    def points(values: list[float]) -> list[str]:
        scale = (BOTTOM - TOP) / top
        return [f"{x},{round(BOTTOM - max(value, 0) * scale)}" for x, value in zip(xs, values, strict=True)]

    day_starts: dict[date, float] = {}
    rows: dict[date, list[float | None]] = {}
    tick_every = next(step for step in (3, 6, 12, 24, math.inf) if step * per_hour >= 24)
    ticks = []
    for time, x, value in zip(hours.time, xs, hours.forecast, strict=True):
        day_starts.setdefault(time.date(), x)
        if time.hour % tick_every == 0:
            ticks.append((time.hour, x))
        if time.hour in TABLE_HOURS:
            rows.setdefault(time.date(), [None] * len(TABLE_HOURS))[TABLE_HOURS.index(time.hour)] = value
    ends = [*list(day_starts.values())[1:], WIDTH]
    return Chart(
        line=" ".join(points(hours.forecast)),
        band=" ".join([*points(high), *reversed(points(low))]),
        levels=[(0, BOTTOM), (top / 2, (BOTTOM + TOP) / 2), (top, TOP)],
        days=[(day, x) for (day, x), end in zip(day_starts.items(), ends, strict=True) if end - x >= 28],
        ticks=ticks,
        rows=rows,
    )


def _round_top(highest: float) -> float:
    """An even, round number that is no lower."""
    power = 10.0 ** math.floor(math.log10(max(highest, 10)))
    return min(power * factor for factor in (1, 2, 3, 4, 6, 8, 10) if power * factor >= highest)
