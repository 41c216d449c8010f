"""Numbers that cannot be in the unit that their header says or implies, such as CO of 1.5 µg/m³."""

import numpy as np

from pmtools.ingest.accounting.context import FileContext
from pmtools.table.schema import PARTICLES

# In µg/m³, no outdoor air has a median below this. In the unit beside it, nearly all has.
_TOO_LOW = {
    "co": (15, "mg/m3"),
    "o3": (0.2, "ppm"),
    "no2": (0.1, "ppm"),
    "nox": (0.2, "ppm"),
    "so2": (0.02, "ppm"),
    "pm10": (0.2, "mg/m3"),
    "pm25": (0.1, "mg/m3"),
}
# Fewer values may all be an instrument's noise around zero.
_MIN_VALUES = 3
# For speed, a long column is judged by about this many values.
_SAMPLE = 2000
# As mg/m³, hardly any CO is above this. As µg/m³, nearly all is.
_HIGHEST_CO_IN_MILLIGRAMS = 150


def in_likely_unit(values: np.ndarray, name: str, has_unit: bool, context: FileContext) -> np.ndarray:
    """Warn of values in µg/m³ that are far too low. CO without a unit is then in mg/m³, or nearly so in ppm."""
    # A few hours of clean air do give a laser sensor hundredths. An archive judges its feeds' particles itself.
    if name not in _TOO_LOW or (name in PARTICLES and context.options.feed):
        return values
    limit, unit = _TOO_LOW[name]
    sample = values[:: max(1, len(values) // _SAMPLE)]
    positive = sample[sample > 0]
    if len(positive) < (1 if name == "co" else _MIN_VALUES) or np.median(positive) >= limit:
        return values

    # An archive holds the earlier feeds as they were read, and all its values must have one unit.
    if name == "co" and not has_unit and not context.options.is_instalment:
        if np.quantile(positive, 0.99) > _HIGHEST_CO_IN_MILLIGRAMS:
            context.warn_of_header(
                "co is mostly far too low for µg/m³, and partly too high for mg/m³, so it was left as it is; "
                "if its rows differ in their unit, put those of each unit in a file of their own"
            )
            return values
        context.warn_of_header(
            "co has no unit and is far too low for µg/m³, so it was read as mg/m³; "
            "if it is, add --unit co=mg/m3, and if it is in ppm, --unit co=ppm"
        )
        in_micrograms: np.ndarray = np.round(values * 1000, 9)
        return in_micrograms
    advice = context.options.advice(f"; if it is in {unit}, add --unit {name}={unit}")
    context.warn_of_header(f"{name} is mostly below {limit:g} µg/m³, which outdoor air never is{advice}")
    return values
