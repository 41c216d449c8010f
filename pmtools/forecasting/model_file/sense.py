"""Whether a model file's fields, already of the right types, have values that training could have given."""

from datetime import datetime, timedelta

from pmtools.forecasting.trained import Trained
from pmtools.table.time.steps import MINUTE

# No forecast reaches this far, and times that did might leave the calendar.
MAX_REACH = timedelta(days=365_000)


def check_sense(trained: Trained) -> None:
    """Raise ValueError, as for any other damage."""
    task = trained.task
    times = [datetime.fromisoformat(time) for time in (trained.first, *trained.last.values())]
    conditions = {
        "format": trained.format >= 1,
        "step": task.step >= MINUTE and task.step % MINUTE == timedelta(0),
        "order of horizons": list(task.horizons) == sorted(set(task.horizons)),
        "range of horizons": min(task.horizons) >= 0 and max(task.horizons) * task.step < MAX_REACH,
        "target": task.target != "",
        "months": all(1 <= month <= 12 for month in task.months),
        "scale": task.edges == sorted(task.edges),
        "seed": trained.seed >= 0,
        "fits": len(trained.fits) > 0 and trained.fits.keys() <= trained.last.keys(),
        "times": all(time.tzinfo is None for time in times),
        "held-out times": trained.held_out.size == 0 or trained.held_out.shape[1:] == (2,),
        "ranges": all(len(bounds) == 2 for bounds in trained.ranges.values()),
    }
    for field, holds in conditions.items():
        if not holds:
            raise ValueError(f"impossible {field}")
