"""The two time steps that there are weights for, and how far each looks back and ahead."""

from dataclasses import dataclass
from datetime import timedelta

from pmtools.table.time.steps import DAY, HOUR


@dataclass(frozen=True)
class Pace:
    """All numbers count steps."""

    name: str
    step: timedelta
    # What is usual at a station is taken from this many of its last steps.
    context: int
    # The recent past, which is read step by step.
    recent: int
    # Of the changes at the station itself, and at the others.
    lags: tuple[int, ...]
    neighbour_lags: tuple[int, ...]
    # Of the means of the station's amount, of its level, and of the other stations' excess over it.
    windows: tuple[int, ...]
    long_windows: tuple[int, ...]
    excess_windows: tuple[int, ...]
    # Stations are compared by their changes over this long.
    compared_change: int
    # The regressions' changes of the target and of anything else, and what the two of them forecast.
    regression_lags: tuple[int, ...]
    short_lags: tuple[int, ...]
    regression_leads: tuple[int, ...]
    station_regression_leads: tuple[int, ...]
    # New weights learn these leads, and the means of so many calendar days, from today on.
    leads: tuple[int, ...]
    daily_means: int
    # A shorter record gives degraded forecasts.
    min_record: int

    @property
    def steps_per_day(self) -> int:
        return DAY // self.step

    @property
    def history(self) -> int:
        """How many steps before the issue time the inputs read."""
        # The regressions are fitted at midnight, on inputs that look back themselves, at stations in any time zone.
        return self.context + 4 * self.recent + 2 * self.steps_per_day


HOURLY = Pace(
    name="hourly",
    step=HOUR,
    context=28 * 24,
    recent=24,
    lags=(1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 21, 22, 23, 24, 36, 48),
    windows=(3, 6, 12, 24, 48, 96, 192),
    long_windows=(48, 96, 192),
    excess_windows=(6, 24, 96),
    neighbour_lags=(1, 2, 3, 6, 12, 24),
    compared_change=3,
    regression_lags=(1, 2, 3, 6),
    short_lags=(1, 3),
    regression_leads=(1, 3, 6, 12, 24),
    station_regression_leads=(1, 3, 6),
    leads=(*range(1, 6), *range(6, 24, 2), *range(24, 73, 3)),
    daily_means=4,
    min_record=48,
)
DAILY = Pace(
    name="daily",
    step=DAY,
    context=56,
    recent=7,
    lags=(1, 2, 3, 4, 5, 6, 7),
    windows=(3, 7, 14, 28),
    long_windows=(7, 14, 28),
    excess_windows=(7, 28),
    neighbour_lags=(1, 2, 3),
    compared_change=1,
    regression_lags=(1, 2, 3),
    short_lags=(1, 3),
    regression_leads=(1, 2),
    station_regression_leads=(1, 2),
    leads=(1, 2, 3, 4, 5, 7, 10, 14, 21, 35, 72),
    daily_means=0,
    min_record=2,
)
PACES = {pace.step: pace for pace in (HOURLY, DAILY)}
