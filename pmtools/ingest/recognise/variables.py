"""Which measurement a header or a cell names, and in which unit."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache

from pmtools.ingest.providers.description import MEASURED_AS, Provider, Variable
from pmtools.ingest.spelling import fold, split_note
from pmtools.ingest.units import conversion, is_unit
from pmtools.table.measurements.gases import MOLAR_MASS
from pmtools.table.measurements.resampling import TOTALS
from pmtools.table.schema import POLLUTANTS

# A longer text is a note, and searching it for a unit would take time in the square of its length.
_LONGEST_NAME = 200
# Added to the rank of a name with decorations, so that any plain name wins over it.
DECORATED = 1000

_CHECKED = "corrected|calibrated|validated|ratified|verified"
_UNCHECKED = "raw|uncorrected"
# Words that leave the quantity as it is. 'max', '24h', 'index' and 'volatile' do not, and 'level' may be a class.
_HARMLESS = (
    "concentrations?|conc|concentraci[oó]n|konzentration|mass|value|ambient|outdoor"
    "|particulates?|particles?|matter|part[ií]culas|particules|material particulado|feinstaub"
    "|measured|hourly|daily|mean|average|avg|(?<![0-9.])1[ -]?h(?:ou)?r?|(?:by )?(?:fdms|teom|bam|fidas)"
)
_IN_EAST_ASIAN_NAMES = "농도|浓度|濃度|(?<![0-9])1시간"
_DECORATION = re.compile(rf"(?<![a-z])(?:{_CHECKED}|{_HARMLESS})(?![a-z])|{_IN_EAST_ASIAN_NAMES}")
_BRACKET = r"[()\[\]]"

_INDEX = r"(?<![a-z])(?:aqi|iaqi|aqhi|caqi|daqi|ispu|psi|api|imeca|(?:sub.?)?index|[ií]ndice)(?![a-z])|指数|指數|지수"
_STATISTIC = r"(?:max|min)(?:imum)?|std|stdev|variance|median|count|total|sum|mean|average|avg|daily|hourly|value|level"
# Words in the names of a long table's columns, which stations' names do not have.
_LONG_TABLE_WORDS = (
    rf"(?<![a-z])(?:{_STATISTIC}|conc(?:entration)?|result|id|code|nr|num(?:ber)?|obs(?:ervations)?|samples|"
    r"coverage|capture|percent|pct|altitude|elevation|uncertainty)(?![a-z])"
)
_WORST_POLLUTANT = "^(?:main|domin[ae]nt|primary|prominent|critical|defining|responsible)|kritis|首要"
# What is said of a pollutant, and is not its level.
_NO_LEVEL = (
    rf"{_INDEX}|(?<![a-z])(?:(?:max|min)(?:imum)?|std|stdev|sd|count|flag|qc|status|units?|grade|category|"
    r"lag|forecast|predicted|(?:non.?)?volatile)(?![a-z])"
)


@lru_cache(maxsize=8192)
def variable_named(text: str, provider: Provider) -> Variable | None:
    """Read 'PM2.5', 'CO (mg/m³)', 'temp_f' or 'Ozone, hourly mean'. None if it is no measurement that pmtools knows."""
    if len(text.strip()) > _LONGEST_NAME:
        return None
    variable = _plainly_named(text, provider)
    # A derived column has a colon.
    if variable or fold(text) in provider.renamed or ":" in text:
        return variable
    variable = _decorated(text, provider)
    # 'Daily rain' beside hourly rows is a running total.
    return None if variable and variable.name in TOTALS else variable


def _plainly_named(text: str, provider: Provider) -> Variable | None:
    name, note = split_note(text)

    # The whole text is a known name.
    variable = provider.variables.get(fold(text))
    if variable:
        return replace(variable, unit=note) if is_unit(note) else variable

    if fold(text) in provider.renamed:
        return None

    # A known name with a unit in brackets. A word there, as in 'PM2.5 (AQI)', makes it another quantity.
    variable = provider.variables.get(fold(name))
    if variable and (not note or _looks_like_unit(note) or variable.name in provider.forced_units):
        return replace(variable, unit=note)

    # A known name with one of its own units after it.
    for gap in re.finditer(r"[ _,/]+(?:in )?", text):
        variable = provider.variables.get(fold(text[: gap.start()]))
        unit = text[gap.end() :]
        if variable and conversion(MEASURED_AS.get(variable.name, variable.name), unit):
            return replace(variable, unit=unit)
    return None


def _decorated(text: str, provider: Provider) -> Variable | None:
    """A known name among words that change nothing, as in 'Fine particulate matter (PM2.5), hourly mean (µg/m³)'."""
    lower_case = _lower_case(text)
    pieces = [piece.strip() for piece in re.split(_BRACKET, lower_case)]
    unit = next((piece for piece in pieces[1:] if is_unit(piece)), "")
    pieces = [piece for piece in pieces if piece != unit and fold(_DECORATION.sub("", piece))]

    # The pieces are one name, as in 'PM2.5 (µg/m³) raw', or each is the same measurement's.
    named = [_among_decorations(" ".join(pieces), provider)]
    if named == [None] and len(pieces) > 1:
        named = [_among_decorations(piece, provider) for piece in pieces]
    variable = named[0]
    if variable is None or any(other is None or other.name != variable.name for other in named):
        return None
    if variable.name == "no" and _is_the_word_no(text):
        return None

    rank = 2 * DECORATED + variable.rank
    if re.search(_UNCHECKED, lower_case):
        # A gas sensor's raw signal is a voltage or a count, unless a unit says otherwise.
        if variable.name in MOLAR_MASS and not (unit or variable.unit):
            return None
        rank += DECORATED
    elif re.search(_CHECKED, lower_case):
        rank -= DECORATED
    return Variable(variable.name, rank, unit or variable.unit)


def _among_decorations(text: str, provider: Provider) -> Variable | None:
    bare = _DECORATION.sub(" ", text)
    # The word 'raw' is part of one name, pm25_raw.
    for spelling in dict.fromkeys([text, bare, re.sub(_UNCHECKED, " ", bare)]):
        variable = _plainly_named(spelling.strip(" _,-"), provider)
        if variable:
            return variable
    return None


def pollutant_within(text: str, provider: Provider) -> str | None:
    """The pollutant that some words of a text name, whatever the others say: pm25 for 'PM2.5 (sensor B)'."""
    plain = re.sub(r"</?su[bp]>", "", _lower_case(text[:_LONGEST_NAME]))
    # 'CO_2' is not CO.
    plain = re.sub(r"(?<![a-z])co[ _]2(?!\d)", "co2", plain)
    words = re.findall(r"(?:pm|mp)[ _]?(?:\d+(?:[._,p][05](?!\d))?)|[a-zà-ÿ]+\d?|[^\W_a-z]+", plain)
    for length in (3, 2, 1):
        for start in range(len(words) - length + 1):
            # 'PM10.0' is PM10.
            spelling = re.sub(r"[._]0$", "", " ".join(words[start : start + length]))
            variable = provider.variables.get(fold(spelling))
            if variable and variable.name in POLLUTANTS and not (spelling == "no" and _is_the_word_no(text)):
                return variable.name
    return None


def names_an_index(text: str) -> bool:
    return re.search(_INDEX, _lower_case(text)) is not None


def names_a_statistic(text: str) -> bool:
    """Whether the whole text is such as 'Max', 'Count' or 'daily_mean'."""
    return re.fullmatch(f"(?:{_STATISTIC})+", fold(text)) is not None


def may_name_a_station(text: str) -> bool:
    """False for such as 'mean_conc', 'SiteCode' and 'n_obs'."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.search(_LONG_TABLE_WORDS, _lower_case(words)) is None


def names_a_daily_mean(text: str) -> bool:
    return "daily" in _lower_case(text)


def names_the_worst_pollutant(text: str) -> bool:
    """Such a column gives the pollutant that sets an index, and not the one that was measured."""
    return re.search(_WORST_POLLUTANT, fold(text)) is not None


def may_name_a_level(text: str) -> bool:
    """False for a pollutant's index, maximum, flag and the like."""
    return re.search(_NO_LEVEL, _lower_case(text)) is None


def _is_the_word_no(text: str) -> bool:
    """Among other words, only 'NO' is nitric oxide."""
    return re.search(r"(?<![A-Za-z])[Nn]o(?![A-Za-z])", text) is not None


def _lower_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _looks_like_unit(note: str) -> bool:
    """A slash or a special sign marks a unit, even one that pmtools cannot convert."""
    return is_unit(note) or "/" in note or not note.isascii()
