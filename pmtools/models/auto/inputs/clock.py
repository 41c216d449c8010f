"""How far back the inputs look, for any time step."""

from dataclasses import dataclass
from datetime import timedelta

from pmtools.features.names import parse
from pmtools.features.task import Task
from pmtools.table.time.steps import DAY, HOUR

# The usual course of a day is averaged over this many.
PROFILE_DAYS = 7
LONGEST_MEAN_HOURS = 72
# The longest silence that is told apart from a longer one. No gap is filled from further back.
MEMORY_STEPS = 24


@dataclass(frozen=True)
class Clock:
    """Turns look-backs, which are written in hours, into numbers of a table's steps."""

    step: timedelta

    @property
    def steps_per_day(self) -> int:
        return max(DAY // self.step, 1)

    def steps(self, hours: int) -> int:
        if self.step >= DAY:
            # Days take the place of hours, and long look-backs shrink: 24 hours become 10 days.
            return min(hours, 4 + hours // 4)
        if hours == 1:
            # The shortest look-back is the latest step, however short that is.
            return 1
        return max(1, hours * HOUR // self.step)

    def distinct_steps(self, *hours: int) -> list[int]:
        """Rising. With a long step, several look-backs may come to the same number."""
        return sorted({self.steps(each) for each in hours})


def history_steps(task: Task) -> int:
    """How many steps before the issue time the inputs read."""
    clock = Clock(task.step)
    longest_input = max(PROFILE_DAYS * clock.steps_per_day, clock.steps(LONGEST_MEAN_HOURS))
    longest_recipe = max(parse(name).lookback(task.step) // task.step for name in (task.target, *task.features))
    return longest_input + MEMORY_STEPS + 1 + longest_recipe
