"""How figures, the report and explanations spell column names, units and lead times."""

from dataclasses import dataclass

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.features.names import CORNER_COUNTS, Recipe, parse
from pmtools.table.measurements.peaks import daily_words
from pmtools.table.schema import POLLUTANTS
from pmtools.table.time.steps import HOUR, MINUTE, format_steps


@dataclass(frozen=True)
class _Variable:
    label: str
    unit: str


CONCENTRATION_UNIT = "µg/m³"
# A smaller one is only said to be below this.
SMALLEST_P_VALUE = 0.001
_VARIABLES = {
    # A pollutant is spelled in capitals, unless it is named below.
    **{name: _Variable(name.upper(), CONCENTRATION_UNIT) for name in POLLUTANTS},
    "pm25": _Variable("PM2.5", CONCENTRATION_UNIT),
    "o3": _Variable("O₃", CONCENTRATION_UNIT),
    "no2": _Variable("NO₂", CONCENTRATION_UNIT),
    "nox": _Variable("NOx", CONCENTRATION_UNIT),
    "so2": _Variable("SO₂", CONCENTRATION_UNIT),
    "temp": _Variable("Temperature", "°C"),
    "dewp": _Variable("Dew point", "°C"),
    "rh": _Variable("Humidity", "%"),
    "pres": _Variable("Pressure", "hPa"),
    "ws": _Variable("Wind speed", "m/s"),
    "wd": _Variable("Wind direction", "°"),
    "rain": _Variable("Rain", "mm"),
    "solar": _Variable("Solar radiation", "W/m²"),
    "sunshine": _Variable("Sunshine", "h"),
    "evap": _Variable("Evaporation", "mm"),
}
# A derived column with one of these steps is a pure number.
_UNITLESS_STEPS = ("sin", "cos", "class", *CORNER_COUNTS)
_METRIC_TITLES = {
    "skill": "Skill against the baseline",
    "rmse": f"RMSE ({CONCENTRATION_UNIT})",
    "mae": f"MAE ({CONCENTRATION_UNIT})",
    "pinball": f"Pinball loss ({CONCENTRATION_UNIT})",
    "mape": "MAPE (%)",
    "deviation": "Deviation (%)",
    "r2": "R²",
    "f1": "F-score",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "coverage": "Share within the 80% interval",
}
# Any other metric with a name this short is an acronym, such as MCC.
_LONGEST_ACRONYM = 4


def quantity(column: str) -> str:
    """'PM2.5 daily mean' for `pm25:daily`. The empty name stands for a target that a table does not state."""
    if not column:
        return "Concentration"
    recipe = parse(column)
    if recipe.source not in _VARIABLES:
        return column
    words = [_VARIABLES[recipe.source].label]
    for step in recipe.steps:
        words.append(daily_words(step.duration // HOUR) if step.kind == "daily" else step.text.replace("_", " "))
    return " ".join(words)


def unit(column: str) -> str:
    """Empty if the column has none, or it is unknown."""
    if not column:
        return CONCENTRATION_UNIT
    recipe = parse(column)
    if recipe.source not in _VARIABLES or recipe.has(*_UNITLESS_STEPS):
        return ""
    return _VARIABLES[recipe.source].unit


def with_unit(text: str, column: str) -> str:
    """The text, then the column's unit in brackets if it has one."""
    return f"{text} ({unit(column)})" if unit(column) else text


def axis_title(column: str) -> str:
    return with_unit(quantity(column), column)


def metric_title(metric: str) -> str:
    if metric in _METRIC_TITLES:
        return _METRIC_TITLES[metric]
    return metric.upper() if len(metric) <= _LONGEST_ACRONYM else metric


def target_recipes(forecasts: pl.DataFrame) -> list[Recipe]:
    """The distinct values of the `target` column, taken apart."""
    if "target" not in forecasts.columns:
        return []
    return [parse(target) for target in forecasts["target"].drop_nulls().unique().sort()]


def target_of(forecasts: pl.DataFrame) -> str:
    """The measured quantity that the forecasts are of; empty if the table does not say."""
    targets = list(dict.fromkeys(recipe.without("class").name for recipe in target_recipes(forecasts)))
    if len(targets) > 1:
        raise DataError(
            f"the table mixes forecasts of {listing(targets)}; give one target at a time, as in --target {targets[0]}"
        )
    return targets[0] if targets else ""


def horizon_unit(forecasts: pl.DataFrame) -> str:
    """How long one step of the horizon is, such as '1h'; empty if the table does not say."""
    if parse(target_of(forecasts)).has("daily"):
        return "1d"
    if not {"issued", "time", "horizon"} <= set(forecasts.columns):
        return ""
    ahead = forecasts.filter(pl.col("horizon") > 0, pl.col("time") > pl.col("issued"))
    steps = ahead.select(((pl.col("time") - pl.col("issued")) / pl.col("horizon")).unique()).to_series()
    # Another program's forecasts may be issued between two steps, such as at 10:15 for 11:00 and 12:00.
    if len(steps) != 1 or steps[0] % MINUTE:
        return ""
    return format_steps(1, steps[0])


def lead_time(forecasts: pl.DataFrame) -> str:
    """How far ahead the forecasts are, such as '1 to 24 h ahead'."""
    if "horizon" not in forecasts.columns:
        return "forecast"
    nearest = forecasts.select(pl.col("horizon").min()).item()
    farthest = forecasts.select(pl.col("horizon").max()).item()
    step = horizon_unit(forecasts)
    if not farthest:
        return "same day" if step else "same-time estimate"
    span = f"{nearest:g}" if nearest == farthest else f"{nearest:g} to {farthest:g}"
    if step == "1h":
        return f"{span} h ahead"
    if step == "1d":
        return f"{span} d ahead"
    return f"horizon {span}"


def with_minus(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")
