"""Load the page's templates, with the filters that they use. All text is escaped."""

from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pmtools.report.colours import as_hex, text_colour_on


def template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["date_and_time"] = _date_and_time
    environment.filters["forecast_period"] = _forecast_period
    environment.filters["formatted"] = _formatted
    environment.filters["as_hex"] = as_hex
    environment.filters["text_colour_on"] = text_colour_on
    return environment.get_template(name)


def _forecast_period(time: datetime, is_daily: bool) -> str:
    return f"{time:%Y-%m-%d}" if is_daily else _date_and_time(time)


def _date_and_time(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M}" if time else "never"


def _formatted(value: object, number_format: str) -> str:
    return "" if value is None else format(value, number_format)
