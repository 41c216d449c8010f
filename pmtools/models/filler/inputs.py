"""What is read to improve the first guess at a gap. Levels are given as departures from that guess."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.first_guess import AFTER
from pmtools.models.filler.view import GapView

# In steps: how far the errors beside a gap are averaged.
ERROR_SPANS = (4, 24, 168)
RECENT_STEPS = 12
# Older readings are all alike.
MAX_AGE = 1000
DAYS_COMPARED = 7
# Gaps differ in how many steps away their ends are, and in whether any companion reports.
DEPTHS = (0.6, 1.1, 2.5, 6, 15)
KINDS_OF_GAP = 2 * (len(DEPTHS) + 1)

# By name. Each is (cases,) or, if it is about the companions, (cases, companions).
Inputs = dict[str, np.ndarray]


@dataclass(frozen=True)
class Cases:
    # Each (cases,).
    station: np.ndarray
    kind: np.ndarray
    guess: np.ndarray
    # (cases, inputs)
    of_gap: np.ndarray
    # (cases, adjustments): the steps that lead from the guess to other estimates, each of which may be taken in part.
    adjustments: np.ndarray
    # (cases, companions, inputs)
    of_companions: np.ndarray

    @classmethod
    def of(cls, view: GapView) -> "Cases":
        of_gap = [_of_gap(view)]
        adjustments = [_adjustments(view)]
        of_companions = [_of_companions(view)]
        # Whatever takes a direction looks only that way.
        for direction in view.first.ends:
            of_gap.append(_of_end(view, direction))
            adjustments.append(_adjustments_from_end(view, direction))
            of_companions.append(_of_companions_at_end(view, direction))
        return cls(
            station=view.station,
            kind=_kind(view),
            guess=view.guess,
            of_gap=_stacked(of_gap + adjustments),
            adjustments=_stacked(adjustments),
            of_companions=_stacked(of_companions),
        )

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        return cls(**{field: np.concatenate([vars(part)[field] for part in parts]) for field in vars(parts[0])})


def _stacked(groups: Iterable[Inputs]) -> np.ndarray:
    """With the inputs along the last axis."""
    inputs = np.array([values for group in groups for values in group.values()], np.float32)
    return np.ascontiguousarray(np.moveaxis(inputs, 0, -1))


def _kind(view: GapView) -> np.ndarray:
    nearness = np.sum([1 / view.age(direction) for direction in view.first.ends], axis=0)
    kind: np.ndarray = 2 * np.searchsorted(DEPTHS, 1 / nearness) + view.around_is_known_now.any(axis=1)
    return kind


def _of_gap(view: GapView) -> Inputs:
    angle = 2 * np.pi * view.record.step_of_day[view.times] / view.record.steps_per_day
    inputs = {
        "guess": view.guess,
        "unexplained level": view.level_weights.unexplained,
        "unexplained change": view.change_weights.unexplained,
        "usually unexplained": view.usual_weights.unexplained,
        "companions present": view.around_is_known_now.sum(axis=1),
        "time of day, sine": np.sin(angle),
        "time of day, cosine": np.cos(angle),
    }
    if AFTER in view.first.ends:
        inputs["share of gap passed"] = view.share_of_gap_passed()
    return inputs


def _of_end(view: GapView, direction: int) -> Inputs:
    return {
        "age of end": _log_age(view.age(direction)),
        "companions present at end": view.at(view.around_is_known, view.end(direction)).sum(axis=1),
        "size of recent errors": _mean_from_end(view, np.abs(view.errors), RECENT_STEPS, direction),
    }


def _adjustments(view: GapView) -> Inputs:
    regressed = view.now(view.regressed)
    inputs = {
        "to kriged level": (view.level_weights.of_neighbours * view.around_now).sum(axis=1) - view.guess,
        "to regression": regressed - view.guess,
        "to network mean": view.now(view.network_mean) - view.guess,
    }
    if AFTER in view.first.ends:
        inputs["to straight line"] = view.interpolated(view.own) - view.guess
        inputs["bend of regression"] = regressed - view.interpolated(view.regressed)
    return inputs


def _adjustments_from_end(view: GapView, direction: int) -> Inputs:
    times = view.times
    end = view.end(direction)
    beyond_end = view.moved(end, direction)
    own_at_end = view.at(view.own, end)
    network_at_end = view.at(view.network_mean, end)
    changes_around = view.around_now - view.at(view.around, end)
    kriged_change = (view.change_weights.of_neighbours * changes_around).sum(axis=1)
    inputs = {
        "to end": own_at_end - view.guess,
        "error at end": view.at(view.errors, end),
        "error beyond end": view.at(view.own, beyond_end) - view.at(view.regressed, beyond_end),
        "to end plus kriged change": own_at_end + kriged_change - view.guess,
        "network's change to end": network_at_end - view.now(view.network_mean),
        "network's change beyond end": view.at(view.network_mean, beyond_end) - network_at_end,
    }
    for steps in (1, 3):
        inputs[f"own change {steps} beyond end"] = view.at(view.own, view.moved(end, steps * direction)) - own_at_end
    for steps in (1, 2):
        moved = view.moved(times, steps * direction)
        inputs[f"regression's change over {steps}"] = view.at(view.regressed, moved) - view.now(view.regressed)
    for span in ERROR_SPANS:
        inputs[f"mean error over {span}"] = _mean_from_end(view, view.errors, span, direction)
    return inputs | _adjustments_from_other_days(view, direction)


def _adjustments_from_other_days(view: GapView, direction: int) -> Inputs:
    end = view.end(direction)
    profiles = view.companions.profiles
    step_of_day = view.record.step_of_day
    days = direction * view.record.steps_per_day * np.arange(1, DAYS_COMPARED + 1)
    same_hours = view.moved(view.times[:, None], days)
    hours_of_end = view.moved(end[:, None], days)
    readings = view.at_several(view.own_is_known, same_hours).sum(axis=1)
    changes = view.at_several(view.own, same_hours) - view.at_several(view.own, hours_of_end)
    return {
        "usual change since end": profiles[view.station, step_of_day[view.times]]
        - profiles[view.station, step_of_day[end]],
        "error at this hour on other days": view.at_several(view.errors, same_hours).sum(axis=1) / (readings + 1),
        "change since end on other days": changes.mean(axis=1),
    }


def _of_companions(view: GapView) -> Inputs:
    heeded = view.heeded
    levels = view.around_now[:, heeded]
    is_other_variable = heeded >= view.companions.neighbours.shape[1]

    def nearby(series: np.ndarray) -> np.ndarray:
        sums = [view.fading_sum(series, view.times, RECENT_STEPS, direction) for direction in view.first.ends]
        total: np.ndarray = np.sum(sums, axis=0)
        return total

    are_known = view.own_is_known[:, None] & view.around_is_known[:, heeded]
    differences = (view.own[:, None] - view.around[:, heeded]) * are_known
    count = nearby(are_known) + 0.5
    return {
        "level": levels - view.guess[:, None],
        "is present": view.around_is_known_now[:, heeded],
        "weight of level": view.level_weights.of_neighbours[:, heeded],
        "weight of change": view.change_weights.of_neighbours[:, heeded],
        "usual weight": view.usual_weights.of_neighbours[:, heeded],
        "is another variable": np.broadcast_to(is_other_variable, levels.shape),
        "recent difference": nearby(differences) / count,
        "size of recent differences": np.sqrt((nearby(differences**2) + 0.05) / count),
    }


def _of_companions_at_end(view: GapView, direction: int) -> Inputs:
    heeded = view.heeded
    end = view.end(direction)
    changes = view.at(view.around, view.moved(view.times, direction)) - view.around_now
    rows = view.first.companion_rows[:, heeded][view.station]
    return {
        "difference at end": view.at(view.own, end)[:, None] - view.at(view.around, end)[:, heeded],
        "is present at end": view.at(view.around_is_known, end)[:, heeded],
        "change over a step": changes[:, heeded],
        "age of its own end": _log_age(view.first.ends[direction].age[rows, view.times[:, None]]),
    }


def _mean_from_end(view: GapView, errors: np.ndarray, span: int, direction: int) -> np.ndarray:
    """A mean of very few errors is drawn towards 0."""
    end = view.end(direction)
    count = view.fading_sum(view.own_is_known, end, span, direction)
    mean: np.ndarray = view.fading_sum(errors, end, span, direction) / (count + 0.3)
    return mean


def _log_age(age: np.ndarray) -> np.ndarray:
    logarithm: np.ndarray = np.log1p(np.minimum(age, MAX_AGE), dtype=np.float32)
    return logarithm
