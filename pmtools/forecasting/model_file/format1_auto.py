"""Bring the state of `auto` from format 1 to format 2.

Format 1 knew its inputs by position alone. Their names are rebuilt here from the stored layout and task, by the rules
of the release that wrote those files. The rules are a frozen copy: do not update them when models/auto/ changes.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np

from pmtools.features.names import parse
from pmtools.features.request import as_components
from pmtools.features.task import Task
from pmtools.table.time.steps import DAY, HOUR

Stored = dict[str, Any]

_NETWORK_FIELDS = {
    "w0": "first_weight",
    "stations": "station_bias",
    "w1": "second_weight",
    "b1": "second_bias",
    "mean": "mean_weight",
    "mean_bias": "mean_bias",
    "scaled": "level_weight",
    "median": "median_weight",
    "median_bias": "median_bias",
    "below": "lower_weight",
    "below_bias": "lower_bias",
    "above": "upper_weight",
    "above_bias": "upper_bias",
}
_PARTICLES = ("pm25", "pm10", "pm1")
_GASES = ("o3", "no", "no2", "nox", "so2", "co")
_WIND = ("wd", "wd:sin", "wd:cos")
_SEASONAL = ("temp", "dewp", "dewp:dryness", "pres")
_MEASURED = (*_PARTICLES, *_GASES, *_WIND, *_SEASONAL, "rh", "ws", "rain", "solar", "sunshine", "evap")


def upgrade_auto(state: Stored, task: Task, upgrade_trees: Callable[[Stored], Stored]) -> Stored:
    names = input_names(state["layout"], task)
    mean, inverse_deviation = state["scaler"]
    if len(names) != len(mean):
        raise ValueError(f"the model has {len(mean)} inputs, but its layout and task give {len(names)}")

    networks = [{new: member[old] for old, new in _NETWORK_FIELDS.items()} for member in state["members"]]
    boosted = None
    if state["boosted"] is not None:
        trees = [upgrade_trees(each) for each in state["boosted"]["trees"]]
        boosted = {"horizon_positions": state["boosted"]["positions"], "trees": trees}
    network_weight, ridge_weight = state["weights"]
    return {
        "layout": _layout(state["layout"]),
        "input_names": names,
        "scaler": {"mean": mean, "inverse_deviation": inverse_deviation},
        "ensemble": {
            "networks": networks,
            "ridge": {"slopes": state["linear"][:-1], "intercept": state["linear"][-1]},
        },
        "boosted": boosted,
        "typical_change": state["sizes"],
        "calibration": {
            "network_weight": network_weight,
            "ridge_weight": ridge_weight,
            "error_shapes": state["shapes"],
            "validation": state["validation"],
        },
    }


def _layout(layout: Stored) -> Stored:
    unchanged = ("stations", "places", "floor", "unit", "neighbours", "landmarks", "covers_year")
    covariates = {name: {"mean": mean, "has_sensor": layout["sensors"][name]} for name, mean in layout["means"].items()}
    return {field: layout[field] for field in unchanged} | {
        "mean_levels": layout["offsets"],
        "is_live": layout["live"],
        "covariates": covariates,
    }


def input_names(layout: Stored, task: Task) -> list[str]:
    """The name of each input of a format 1 model, in the order of its weights."""
    names = _own_station(task.step)
    if len(layout["stations"]) > 1 and task.reads_target:
        names += _other_stations(layout, task.step)
    return names + _covariates(layout, task) + _calendar(layout, task)


def _own_station(step: timedelta) -> list[str]:
    names = ["own level", "own sqrt level", "own anomaly", "own silence"]
    names += [f"own change {lag}" for lag in sorted({2, *_steps(step, 1, 2, 3, 4, 6, 9, 12, 18, 24)})]
    names += [f"own above mean {steps}" for steps in _steps(step, 6, 24, 72)]
    names += [f"own volatility {steps}" for steps in _steps(step, 6, 24)]
    names += [f"own difference {lag}" for lag in _steps(step, 1, 2, 3, 4, 5, 6, 22, 23)]
    names.append("own difference to mean")
    if DAY // step > 1:
        names.append("profile now")
        names += [f"profile ahead {lead}" for lead in _steps(step, 1, 2, 3, 6, 9, 12, 15, 18, 21)]
    return names


def _other_stations(layout: Stored, step: timedelta) -> list[str]:
    names = ["nearby excess"]
    names += [f"nearby change {lag}" for lag in _steps(step, 1, 2, 3, 6, 12, 24)]
    names += [f"nearby mean excess {steps}" for steps in _steps(step, 6, 24)]
    names.append("network excess")
    names += [f"network change {lag}" for lag in _steps(step, 1, 3, 12)]
    closest_count = min(4, layout["neighbours"].shape[1])
    for quantity in ("excess", "change"):
        names += [f"spread {quantity} {statistic}" for statistic in ("min", "median", "max", "sd")]
        names += [f"closest {quantity} {rank}" for rank in range(closest_count)]
        if np.isfinite(layout["places"]).any():
            names += [f"slope {quantity} east", f"slope {quantity} north"]
    for landmark in layout["landmarks"]:
        names += [f"landmark excess {landmark}", f"landmark change {landmark}"]
    return names


def _covariates(layout: Stored, task: Task) -> list[str]:
    columns = list(layout["means"])
    if "temp" in columns and "dewp" in columns and "dewp:dryness" not in columns:
        columns.append("dewp:dryness")
    # Format 1 told inputs known ahead apart by a key that ran the column and the lead together. So `no2:at_1` at 13
    # steps met `no2:at_11` at 3, and the later input took the earlier one's place. This dict does the same.
    names: dict[object, str] = {}
    for column in columns:
        if column in _MEASURED:
            names |= {name: name for name in _measurement(column, layout, task)}
        else:
            names[f"column {column}"] = f"column {column}"
        if column in as_components(task.future):
            for end in _lead_window_ends(task):
                names[parse(column).source, f"{column}{end}"] = f"ahead {end} {column}"
    return list(names.values())


def _measurement(column: str, layout: Stored, task: Task) -> list[str]:
    step = task.step
    names = []
    if column not in _SEASONAL or layout["covers_year"] or not task.reads_target:
        names.append(f"{column} now")
    names += [f"{column} change {lag}" for lag in _steps(step, 1, 3)]
    if len(layout["stations"]) > 1:
        names.append(f"{column} area excess")
        names += [f"{column} area change {lag}" for lag in _steps(step, 1, 3, 6, 24)]
    else:
        names += [f"{column} area change {lag}" for lag in _steps(step, 6, 24)]
    names.append(f"{column} area above mean")
    if column in _WIND:
        names += [f"{column} area mean {steps}" for steps in _steps(step, 3, 6, 12, 24)]
        names += [f"{column} landmark {landmark}" for landmark in layout["landmarks"][:8]]
    return names


def _lead_window_ends(task: Task) -> list[int]:
    half_day = DAY // task.step // 2
    ends = []
    end = 0
    while end < task.steps_ahead:
        length = max(1, task.steps_ahead // 24, min(end // 3, half_day))
        end = min(end + length, task.steps_ahead)
        ends.append(end)
    return ends


def _calendar(layout: Stored, task: Task) -> list[str]:
    names = []
    if DAY // task.step > 1:
        for harmonic in (1, 2, 3):
            names += [f"clock sin {harmonic}", f"clock cos {harmonic}"]
    if layout["covers_year"]:
        names += ["season sin", "season cos"]
    if task.pollutant not in _PARTICLES:
        names += ["weekend today", "weekend tomorrow"]
    return names


def _steps(step: timedelta, *hours: int) -> list[int]:
    """Look-backs in hours as distinct numbers of steps, rising."""
    if step >= DAY:
        return sorted({min(each, 4 + each // 4) for each in hours})
    return sorted({1 if each == 1 else max(1, each * HOUR // step) for each in hours})
