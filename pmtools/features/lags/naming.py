"""The names of the history, calendar and neighbour columns that `lagfeat` is asked for."""

from collections.abc import Sequence
from datetime import timedelta

from pmtools.errors import UsageError
from pmtools.features.names import encode, extend, parse
from pmtools.features.request import as_components
from pmtools.table.time.steps import format_steps, parse_range

MAX_COLUMNS = 5_000
# A compass has no smallest or largest direction, and directions do not add up.
_UNDEFINED_FOR_DIRECTIONS = ("min", "max", "std", "sum")


def history_names(
    columns: Sequence[str],
    step: timedelta,
    lags: str | None = None,
    windows: str | None = None,
    statistics: Sequence[str] = ("mean",),
    differences: str | None = None,
    neighbours: Sequence[str] = (),
) -> list[str]:
    """Each column at each neighbour, then the lags, windows and differences of the columns and of those."""
    at_neighbours = [extend(name, f"at_{encode(station)}") for station in neighbours for name in columns]
    sources = [*columns, *at_neighbours]

    steps = _spell_steps("lag", lags, step)
    for statistic in statistics:
        steps += _spell_steps(statistic, windows, step)
    steps += _spell_steps("diff", differences, step)
    if len(steps) * len(sources) > MAX_COLUMNS:
        raise UsageError(f"that is over {MAX_COLUMNS:,} new columns; ask for fewer columns or lags")

    history = [extend(name, text) for name in sources for text in steps]
    return at_neighbours + [name for name in history if _is_defined(name)]


def lead_names(columns: Sequence[str], step: timedelta, leads: str | None) -> list[str]:
    return [extend(name, text) for name in columns for text in _spell_steps("lead", leads, step)]


def calendar_names(parts: Sequence[str], circular: bool) -> list[str]:
    """Such as `time:hour` or, if circular, `time:hour:sin` and `time:hour:cos`."""
    names = [f"time:{part}" for part in parts]
    if circular:
        return [extend(name, wave) for name in names for wave in ("sin", "cos")]
    return names


def circular_names(columns: Sequence[str]) -> list[str]:
    """The sine and cosine of every wind direction among the columns."""
    directions = [name for name in columns if parse(name).is_direction]
    return list(as_components(directions))


def _spell_steps(kind: str, amounts: str | None, step: timedelta) -> list[str]:
    """In an hourly table, the lags '1..2' are the steps 'lag1h' and 'lag2h'."""
    if not amounts:
        return []
    counts = list(parse_range(amounts, step))
    if 0 in counts:
        if kind == "lag":
            # Lag 0 is the column itself.
            counts.remove(0)
        elif kind != "lead":
            raise UsageError("a window or a difference needs at least one step")
    return [f"{kind}{format_steps(count, step)}" for count in counts]


def _is_defined(name: str) -> bool:
    recipe = parse(name)
    return not (recipe.parent.is_direction and recipe.steps[-1].kind in _UNDEFINED_FOR_DIRECTIONS)
