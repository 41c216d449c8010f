"""The tables that `explain` makes, in plain names and sentences."""

from dataclasses import dataclass

import polars as pl

from pmtools.features.names import parse
from pmtools.forecasting.explain.variables import ELSEWHERE, GUIDANCE, HERE, USUAL_SPAN
from pmtools.forecasting.trained import Trained
from pmtools.models.protocol import Row
from pmtools.report.labels import quantity, unit
from pmtools.standards.index import load_standard
from pmtools.table.files.cells import cell
from pmtools.table.measurements.peaks import daily_words
from pmtools.table.time.steps import DAY

BAR_WIDTH = 20
# Effects below this share of the largest, and those past the first MAX_DRIVERS, are summed in one line.
MIN_SHARE_OF_LARGEST = 0.03
MAX_DRIVERS = 7
_CALENDAR_NAMES = {"time:hour": "Time of day", "time:dayofyear": "Time of year"}
_PLACES = {HERE: " at this station", ELSEWHERE: " at other stations", GUIDANCE: ", as forecast"}
_COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


@dataclass(frozen=True)
class _Column:
    heading: str = ""
    right_aligned: bool = False


def with_names(trained: Trained, explanation: pl.DataFrame) -> pl.DataFrame:
    """Add each variable's plain name, and the units."""
    named = explanation.with_columns(effect_unit=pl.lit(_effect_unit(trained)))
    names = [_plain_name(variable, where) for variable, where in explanation.select("variable", "where").rows()]
    named.insert_column(named.columns.index("where") + 1, pl.Series("name", names, pl.String))
    if "usual" in named.columns:
        units = [unit(variable) for variable in explanation["variable"]]
        named.insert_column(named.columns.index("usual") + 1, pl.Series("unit", units, pl.String))
    return named


def reliance_text(trained: Trained, named: pl.DataFrame) -> str:
    """Which inputs the model relies on. `named` comes from `with_names`, with the largest effect first."""
    if named.is_empty() or not named["effect"].sum():
        return f"No input changes the {trained.name} model's forecasts in this table.\n"
    largest = named.row(0, named=True)
    columns = [
        _Column(),
        _Column("share", right_aligned=True),
        _Column("moves by", right_aligned=True),
        _Column("error", right_aligned=True),
        _Column(),
    ]
    rows = []
    for row in named.iter_rows(named=True):
        error_increase = "" if row["error_increase"] is None else f"{round(row['error_increase']):+d}%"
        bar = "█" * round(BAR_WIDTH * row["effect"] / largest["effect"])
        rows.append([row["name"], f"{row['share']:.0f}%", f"{row['effect']:.1f}", error_increase, bar])

    effect_unit = _effect_unit(trained) or "in its unit"
    return (
        f"The {trained.name} model's forecasts of {_subject(trained)} rely most on: {largest['name']}.\n\n"
        f"{_text_table(columns, rows)}\n"
        f"Each input in turn was given the values of other days, in {largest['n']:,} forecasts. The table shows\n"
        f"how far they moved on average ({effect_unit}), and how much their error grew.\n" + _guidance_note(named)
    )


def drivers_text(trained: Trained, named: pl.DataFrame) -> str:
    """What drove one forecast. `named` comes from `with_names`, with the largest effect first."""
    # Every row repeats the facts of the forecast.
    facts = named.row(0, named=True)
    place = f" at {facts['station']}" if "station" in facts else ""
    time_format = "%Y-%m-%d" if trained.task.period.length >= DAY else "%Y-%m-%d %H:%M"
    when = f"{facts['time']:{time_format}}, issued {facts['issued']:%Y-%m-%d %H:%M}"
    forecast = _output_text(trained, facts["forecast"])
    if trained.is_classifier:
        forecast = f"{_class_text(trained, facts['class'])}, with a chance of {forecast}"
    usual_forecast = _output_text(trained, facts["usual_forecast"])
    same_hour = " at that hour" if trained.task.step < DAY else ""
    return (
        f"The forecast of {_subject(trained)}{place} for {when}, is {forecast}.\n"
        f"In usual conditions it would be {usual_forecast}. The difference comes from:\n\n"
        f"{_drivers_table(named)}\n"
        f"Usual is the median of the last {USUAL_SPAN.days} days{same_hour}. An input's earlier values count too.\n"
        "This is what moved the model, which need not be the cause.\n" + _guidance_note(named)
    )


def _guidance_note(named: pl.DataFrame) -> str:
    return "A variable of the guidance was tested by leaving it out.\n" if GUIDANCE in named["where"] else ""


def _drivers_table(named: pl.DataFrame) -> str:
    columns = [
        _Column("effect", right_aligned=True),
        _Column(),
        _Column("at issue", right_aligned=True),
        _Column("day before", right_aligned=True),
        _Column("usual", right_aligned=True),
        _Column(),
    ]
    smallest_listed = MIN_SHARE_OF_LARGEST * abs(named["effect"][0])
    is_listed = (pl.col("effect").abs() > smallest_listed) & (pl.row_index() < MAX_DRIVERS)
    rows = []
    for row in named.filter(is_listed).iter_rows(named=True):
        readings = [_reading_text(row, column) for column in ("value", "day_before", "usual")]
        # A direction is given as a point of the compass, so it needs no degrees.
        reading_unit = "" if row["unit"] == "°" or row["where"] == GUIDANCE else row["unit"]
        rows.append([f"{row['effect']:+z.1f}", row["name"], *readings, reading_unit])

    others = named.filter(~is_listed)
    if others.height:
        name = "Everything else" if rows else "All inputs"
        rows.append([f"{others['effect'].sum():+z.1f}", name, "", "", "", ""])
    return _text_table(columns, rows)


def _plain_name(variable: str, where: str) -> str:
    recipe = parse(variable)
    place = _PLACES.get(where, "")
    if recipe.has("fit"):
        return f"The earlier model's {quantity(recipe.source)}{place}"
    return _CALENDAR_NAMES.get(variable, quantity(variable)) + place


def _subject(trained: Trained) -> str:
    name = quantity(trained.task.measured)
    return f"{daily_words(trained.task.mean_hours)} {name}" if trained.task.daily else name


def _effect_unit(trained: Trained) -> str:
    return "percentage points" if trained.is_classifier else unit(trained.task.measured)


def _output_text(trained: Trained, value: float) -> str:
    """A concentration or, from a classifier, a probability in percent."""
    if trained.is_classifier:
        return f"{value:.0f}%"
    return f"{value:.1f} {unit(trained.task.measured)}".strip()


def _class_text(trained: Trained, number: int) -> str:
    labels = load_standard(str(trained.task.scale)).labels
    return f"class {number} ({labels[number - 1]})" if labels else f"class {number}"


def _reading_text(row: Row, column: str) -> str:
    value: float | None = row[column]
    if value is None:
        return "" if row["where"] == GUIDANCE else "none"
    if parse(row["variable"]).is_direction:
        degrees_per_point = 360 / len(_COMPASS)
        return _COMPASS[round(value / degrees_per_point) % len(_COMPASS)]
    decimals = 1 if abs(value) >= 1 else 2
    # Adding zero turns -0.0 into 0.0.
    return cell(round(value, decimals) + 0.0)


def _text_table(columns: list[_Column], rows: list[list[str]]) -> str:
    """Indented lines of aligned cells, with the headings first."""
    rows = [[column.heading for column in columns], *rows]
    widths = [max(len(text) for text in cells) for cells in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = [
            text.rjust(width) if column.right_aligned else text.ljust(width)
            for text, width, column in zip(row, widths, columns, strict=True)
        ]
        lines.append("  " + "  ".join(padded).rstrip() + "\n")
    return "".join(lines)
