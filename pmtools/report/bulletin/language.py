"""A language's words, from one of our files or a user's own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from string import Template
from typing import Any

from pmtools.errors import DataError, UsageError, listing, suggestion
from pmtools.table.files.toml import is_toml_name, read_toml

_FOLDER = Path(__file__).with_name("languages")
# In these tables the keys are the user's to choose.
_OPEN_TABLES = ("classes", "standards")
# A tag as in HTML and CAP, such as pt-BR. It is also part of a file's name.
_CODE = r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*"


@dataclass(frozen=True)
class Language:
    # By dotted key, such as 'page.map'. en.toml lists them all.
    words: dict[str, Any]

    @property
    def code(self) -> str:
        return str(self.words["code"])

    def say(self, key: str, **values: object) -> str:
        return Template(self.words[key]).substitute(values)

    def number(self, value: float, decimals: int = 0) -> str:
        return f"{value:.{decimals}f}".replace(".", self.words["decimal"])

    def time(self, moment: datetime) -> str:
        return self.say("dates.time", hour=f"{moment:%H}", minute=f"{moment:%M}")

    def weekday(self, day: date, short: bool = False) -> str:
        return str(self.words["short_weekdays" if short else "weekdays"][day.weekday()])

    def date(self, day: date, key: str = "dates.long_date", **values: object) -> str:
        month = self.words["months"][day.month - 1]
        year = day.year + self.words["year_offset"]
        return self.say(key, weekday=self.weekday(day), day=day.day, month=month, year=year, **values)

    def moment(self, moment: datetime) -> str:
        return self.date(moment, "dates.moment", time=self.time(moment))

    def of_standard(self, standard: str, key: str, default: Any) -> Any:
        return self.words.get(f"standards.{standard}.{key}", default)


def load_languages(names: Sequence[str]) -> list[Language]:
    languages = [_load(name) for name in names or ["en"]]
    codes = [language.code.lower() for language in languages]
    if len(set(codes)) < len(codes):
        raise UsageError(f"two languages have the same code, among {listing(codes)}; give each file its own `code`")
    return languages


def _load(name: str) -> Language:
    english = _built_in("en")
    if not is_toml_name(name):
        return Language(english | _built_in(name))
    own = _flat(read_toml(Path(name)))
    base = english | _built_in(str(own.pop("based_on", "en")))
    for key, value in own.items():
        if fault := _fault(key, value, english):
            raise DataError(f"{name}: {fault}")
    return Language(base | own)


def _built_in(name: str) -> dict[str, Any]:
    names = sorted(path.stem for path in _FOLDER.glob("*.toml"))
    if name.lower() not in names:
        raise UsageError(f"unknown language '{name}'; choose from {listing(names)}, or give your own FILE.toml")
    return _flat(read_toml(_FOLDER / f"{name.lower()}.toml"))


def _flat(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    words: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            words |= _flat(value, f"{prefix}{key}.")
        else:
            words[prefix + key] = value
    return words


def _fault(key: str, value: object, english: dict[str, Any]) -> str | None:
    """A mistake is refused now, and not on the first day that needs those words."""
    if key.partition(".")[0] in _OPEN_TABLES:
        model: object = [] if key.endswith(".labels") else ""
    elif key in english:
        model = english[key]
    else:
        return f"unknown key '{key}'{suggestion(key, english)}"
    if type(value) is not type(model):
        return f"`{key}` must be like the English {model!r}"
    if isinstance(value, list) and isinstance(model, list):
        has_right_length = not model or len(value) == len(model)
        if not has_right_length or not all(isinstance(item, str) for item in value):
            return f"`{key}` must be a list of {len(model) or 'some'} texts"
    if key == "code" and not re.fullmatch(_CODE, str(value)):
        return "`code` must be a language tag, such as pt or pt-BR"
    if isinstance(value, str) and isinstance(model, str):
        allowed = Template(model).get_identifiers()
        if "$month" in model:
            allowed = [*allowed, "weekday", "year"]
        if not Template(value).is_valid() or not set(Template(value).get_identifiers()) <= set(allowed):
            fills = listing(f"${name}" for name in dict.fromkeys(allowed)) or "nothing"
            return f"`{key}` can fill in {fills}; write $$ for the sign itself"
    return None
