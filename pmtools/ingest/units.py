"""Units as sources spell them, and their conversion to the table's own.

The tables map a pattern to a factor. A pattern is for a unit in lower case, with only its letters, digits and %.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from pmtools.table.measurements.gases import MOLAR_MASS, micrograms_per_ppb
from pmtools.table.schema import POLLUTANTS


@dataclass(frozen=True)
class Conversion:
    """A value in the table's unit is the source's value times `factor`, plus `offset`."""

    factor: float
    offset: float = 0.0


UNCHANGED = Conversion(1.0)

_IN_OTHER_SCRIPTS = {"微克": "ug", "毫克": "mg", "立方米": "m3", "立方公尺": "m3", "мкг/м": "ug/m", "мг/м": "mg/m"}

_TO_MICROGRAMS = {
    r"(u|micro|mc)?g(rams?)?(per)?(m3?|cubicmet(er|re))(lc|sc|25c|stp|std)?|ugm?|ugnm3": 1,
    r"(mg|milligrams?)(per)?(n?m3|cubicmet(er|re))(lc|sc|25c)?": 1000,
    r"(ng|nanograms?)(per)?(m3|cubicmet(er|re))(lc|sc|25c)?": 0.001,
}
_TO_PPB = {
    "ppbv?|partsperbillion|nmolmol": 1,
    "pphm": 10,
    "ppmv?|partspermillion|umolmol": 1000,
}
_DEGREES = "(deg(rees?)?|o)?"
_TO_CELSIUS = {
    f"{_DEGREES}(c|celsius|centigrade)": UNCHANGED,
    f"{_DEGREES}(f|fahrenheit)": Conversion(5 / 9, -160 / 9),
    f"{_DEGREES}(k|kelvin)": Conversion(1.0, -273.15),
}
_TO_MILLIMETRES = {
    "mm|millimet(er|re)s?|lm2|kgm2": 1,
    "cm": 10,
    "m": 1000,
    "in|inch(es)?(rainfall)?": 25.4,
}
_OTHER_FACTORS: dict[str, dict[str, float]] = {
    "rh": {"%(rh)?|pct|percent(relativehumidity)?": 1, "fraction": 100},
    "pres": {
        "hpa|mb|mbar|millibars?": 1,
        "pa": 0.01,
        "kpa": 10,
        "bar": 1000,
        "atm": 1013.25,
        "mmhg|torr|millimeters(of)?mercury": 1.333224,
        "inhg|inches(of)?mercury": 33.86389,
    },
    "ws": {
        "m(ps|s1?|sec)|met(er|re)s(per)?second": 1,
        "k(mh1?|mhr|ph|mph)": 1 / 3.6,
        "mph|mih|miles(per)?hour": 0.44704,
        "kn|kts?|knots?": 1852 / 3600,
    },
    "wd": {"°|o|deg(rees?)?(compass|north|n|true)?": 1, "rad(ians?)?": 57.29577951308232},
    "solar": {
        "w(atts)?m2|wmt2|watts?(per)?sq(uare)?met(er|re)": 1,
        "kwm2": 1000,
        "langleysminute": 697.3,
        "mjm2d(ay)?": 1e6 / 86400,
        "kwhr?m2d(ay)?": 1000 / 24,
        "mj(m2)?hr?": 1e6 / 3600,
    },
    "sunshine": {"h|hrs?|hours?": 1, "min(utes)?": 1 / 60, "s|sec(onds)?": 1 / 3600},
}


@lru_cache(maxsize=4096)
def conversion(variable: str, unit: str, hours: float = 1) -> Conversion | None:
    """How to turn a reading that covers `hours` into the table's unit. None if it is no unit of this variable.

    A leading number scales the unit: '0.1 m/s'.
    """
    scale = 1.0
    scaled = re.fullmatch(r"(?P<scale>\d+(?:\.\d+)?)(?: +|(?=[µμu]g))(?P<unit>.+)", unit.strip())
    if scaled:
        scale = float(scaled["scale"])
        unit = scaled["unit"]
    spelling = _plain_spelling(unit)
    for pattern, known in _conversions(variable, hours).items():
        if re.fullmatch(pattern, spelling):
            return Conversion(scale * known.factor, known.offset)
    return None


def is_unit(text: str) -> bool:
    """Whether the text is a unit of any measurement."""
    one_of_each_kind = ("co", "temp", "rain", *_OTHER_FACTORS)
    return bool(text) and any(conversion(variable, text) for variable in one_of_each_kind)


def _plain_spelling(unit: str) -> str:
    lower_case = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u")
    for word, latin in _IN_OTHER_SCRIPTS.items():
        lower_case = lower_case.replace(word, latin)
    # NOx is always counted as NO2, and the method by which particles were weighed changes no unit.
    lower_case = re.sub(r" (as no2|(reference|gravimetric) equiv.*)$", "", lower_case)
    letters_and_digits = re.sub(r"[^a-z0-9%]", "", lower_case)
    # A lone degree sign has none of those, and is often typed as the ordinal sign.
    return letters_and_digits or unit.strip().replace("º", "°")


def _conversions(variable: str, hours: float) -> dict[str, Conversion]:
    if variable in ("temp", "dewp"):
        return _TO_CELSIUS
    return {pattern: Conversion(factor) for pattern, factor in _factors(variable, hours).items()}


def _factors(variable: str, hours: float) -> dict[str, float]:
    if variable in MOLAR_MASS:
        return _TO_MICROGRAMS | {pattern: ppb * micrograms_per_ppb(variable) for pattern, ppb in _TO_PPB.items()}
    if variable in POLLUTANTS:
        return _TO_MICROGRAMS
    if variable in ("rain", "evap"):
        rates = {"mm(h|hr|hour)": hours, "mmd(ay)?": hours / 24}
        return _TO_MILLIMETRES | rates
    if variable == "solar":
        energies = {"whm2": 1 / hours, "kwhm2": 1000 / hours, "mjm2": 1e6 / 3600 / hours}
        return _OTHER_FACTORS["solar"] | energies
    return _OTHER_FACTORS.get(variable, {})
