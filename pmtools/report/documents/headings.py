"""What a column is called in print, and its unit."""

import re
from dataclasses import dataclass

from pmtools.flags import as_list
from pmtools.report.labels import horizon_unit, quantity, unit
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.rows.choosing import quantity_of, stated_targets
from pmtools.table.source import Source

_ROWS_THAT_SHOW_THE_STEP = 1000


@dataclass(frozen=True)
class Subject:
    """What a table's numbers are about, where the table itself may not say."""

    # Empty stands for a concentration.
    target: str = ""
    # The length of one step of the horizon, such as '1h'.
    step: str = ""
    # What `lead` and `gain` are differences of.
    score: str = "rmse"
    # Columns such as `mean` and `max` are statistics of the target.
    is_summary: bool = False

    @classmethod
    def of_forecasts(cls, forecasts: Source, asked: str | None = None) -> "Subject":
        """For a table of scores of these forecasts. If they have several targets, that table names them itself."""
        quantities = {quantity_of(name) for name in as_list(asked) or stated_targets(forecasts)}
        target = quantities.pop() if len(quantities) == 1 else ""
        if len({quantity_of(name) for name in stated_targets(forecasts)}) > 1:
            return cls(target)
        first_rows = with_numeric_types(forecasts.data.lazy().head(_ROWS_THAT_SHOW_THE_STEP).collect())
        return cls(target, horizon_unit(first_rows))


@dataclass(frozen=True)
class Heading:
    text: str
    unit: str = ""


# Any other name is spelled with a capital and spaces.
_TITLES = {
    **{name: name.upper() for name in ("rmse", "mae", "mape", "mase", "nae", "nmb", "ia", "pa", "mcc", "sse", "aic")},
    **{name: name.upper() for name in ("pod", "far", "csi", "gss", "aqi", "dm", "sd", "utc")},
    **{name: name for name in ("n", "r")},
    "r2": "R²",
    "e": "NSE",
    "f1": "F-score",
    "std": "SD",
    "brier": "Brier score",
    "exceed_brier": "Brier score of warnings",
    "pinball": "pinball loss",
    "mqi_f": "MQI",
    "fairmode_met": "FAIRMODE met",
    "p_value": "p",
    "p_holm": "p (Holm)",
    "low": "95% CI low",
    "high": "95% CI high",
    "slope": "change a year",
    "p95": "95th percentile",
    "lat": "latitude",
    "lon": "longitude",
    "fit_seconds": "fit time",
    "age_hours": "age",
    "train": "training",
}
_SYMBOLS = ("n", "r", "p", "p (Holm)")
_UNITS = {
    **dict.fromkeys(("mape", "deviation", "error_increase", "share"), "%"),
    **dict.fromkeys(("lat", "lon"), "°"),
    **dict.fromkeys(("age_hours", "utc_offset"), "h"),
    "fit_seconds": "s",
    "aqi_concentration": "µg/m³",
}
# These are in the unit of the target.
_LIKE_TARGET = re.compile(r"rmse(_sd)?|mae|pinball|forecast|observed|baseline|last_year|limit|mase_scale|q\d+(\.\d+)?")
_STATISTICS = ("mean", "sd", "min", "median", "max")
# A score with one of these before it has the same unit and decimals as the score alone.
_QUALIFIER = re.compile(
    r"(baseline|train|validation|last_year|first_day|past_only|interpolation|last_value)_(?!class$|name$)"
)
_DIFFERENCE = re.compile(r"(?P<name>lead|gain)(_(?P<part>low|high|is_real))?")
_STEP_UNITS = {"1h": "h", "1d": "d"}


def family(column: str) -> str:
    """'rmse' for `baseline_rmse`, and 'gain' for `gain_low`."""
    while qualifier := _QUALIFIER.match(column):
        column = column[qualifier.end() :]
    if column in ("low", "high", "slope"):
        return "mean"
    return re.sub(r"_(low|high)$", "", column)


def heading(column: str, subject: Subject) -> Heading:
    if quantity(column) != column and column:
        return Heading(quantity(column), unit(column))
    if difference := _DIFFERENCE.fullmatch(column):
        return _difference_heading(difference["name"], difference["part"], subject)
    name = family(column)
    if column == "horizon":
        own_unit = _STEP_UNITS.get(subject.step, "")
    elif _LIKE_TARGET.fullmatch(name) or (subject.is_summary and name in _STATISTICS):
        own_unit = unit(subject.target)
    elif measured := re.fullmatch(r"(.+)_(top|raw)", name):
        own_unit = unit(measured[1])
    else:
        own_unit = _UNITS.get(name, "")
    if not re.fullmatch(r"[a-z][a-z\d_.]*", column):
        # The user has spelled it already.
        return Heading(column)
    words = _words(column)
    return Heading(words if words in _SYMBOLS else words[0].upper() + words[1:], own_unit)


def _difference_heading(name: str, part: str | None, subject: Subject) -> Heading:
    if part == "is_real":
        return Heading(f"{name.capitalize()} is real")
    own_unit = unit(subject.target) if subject.score == "rmse" else ""
    if part:
        return Heading(f"95% CI {part}", own_unit)
    return Heading(f"{name.capitalize()} in {_words(subject.score)}", own_unit)


def _words(name: str) -> str:
    if name in _TITLES:
        return _TITLES[name]
    if match := re.fullmatch(r"q(\d+(\.\d+)?)", name):
        return f"{match[1]}% quantile"
    if match := re.fullmatch(r"p(\d+)", name):
        return f"chance of class {match[1]}"
    if name.startswith("p_over_"):
        return f"chance above {name.removeprefix('p_over_')}"
    first, _, rest = name.partition("_")
    if not rest:
        return quantity(name) if name else name
    return f"{_words(first)} {_words(rest)}"
