"""Turn a task's flags into a task. What a flag leaves open comes from the table, and else from the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from fnmatch import fnmatchcase

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import missing_sources, require_sources
from pmtools.features.names import CORNER_COUNTS, Recipe, extend, is_derived, parse
from pmtools.features.task import Task
from pmtools.flags import as_list, as_text
from pmtools.standards.classing import class_edges, official_day_hours
from pmtools.standards.scales import parse_scale
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_words
from pmtools.table.schema import MEASUREMENTS, RUN_ETL, TEXT_FACTS, WEATHER, default_target, require
from pmtools.table.stations.commas import whole_names
from pmtools.table.time.steps import DAY, HOUR, count_steps, parse_range

DEFAULT_SCALE = "th-2018"
_NOT_NUMBERS = ("time", "station", "split", *TEXT_FACTS)


@dataclass(frozen=True)
class Request:
    """The task's flags as typed."""

    target: str | None = None
    horizon: str | None = None
    scale: str | None = None
    features: Sequence[str] = ()
    months: str | None = None
    daily: bool = False
    future: Sequence[str] = ()

    def __post_init__(self) -> None:
        # From Python, a number or a list serves as well as the text, and one name as well as a list.
        for name in ("target", "horizon", "scale", "months"):
            object.__setattr__(self, name, as_text(getattr(self, name)))
        for name in ("features", "future"):
            object.__setattr__(self, name, as_list(getattr(self, name)))


def target_names(asked: str | None, columns: list[str]) -> Sequence[str | None]:
    """Each target that --target lists, or just None for the default. A column's own name may hold a comma."""
    if asked is None or "," not in asked or not missing_sources([asked], columns):
        return [asked]
    names = list(dict.fromkeys(whole_names(as_list(asked), columns)))
    return names or [asked]


def resolve(request: Request, columns: list[str], step: timedelta, needs_classes: bool = False) -> Task:
    """The task for a table with these columns and this time step.

    An earlier stage of a pipe leaves its task in the table as target columns, such as `pm25:lead3h`.
    """
    written = [recipe for recipe in map(parse, columns) if recipe.has("lead")]
    asked = _resolve_target(request, written, columns)
    target = parse(asked).without("daily").name
    of_this_target = [recipe for recipe in written if recipe.source == parse(target).source]
    written = of_this_target or written

    if request.daily and (step >= DAY or DAY % step):
        raise UsageError("--daily forecasts a day's mean from hourly data; for daily data, leave it out")
    scale = _resolve_scale(request.scale, written, needs_classes)
    task = Task(
        target=target,
        horizons=_resolve_horizons(request.horizon, written, DAY if request.daily else step),
        step=step,
        scale=scale,
        months=parse_months(request.months) if request.months else (),
        daily=request.daily,
        future=tuple(expand_columns(request.future, columns)),
        mean_hours=_resolve_mean_hours(asked, of_this_target, scale, step) if request.daily else WHOLE_DAY,
    )
    if task.is_ahead.any() and not task.reads_target:
        raise UsageError("at horizon 0 the target is hidden from the model; train that horizon on its own")
    if any(parse(name).source == task.pollutant for name in task.future):
        raise UsageError(f"{task.pollutant} is the target, so it cannot be known ahead; leave it out of --future")
    if task.scale:
        # This refuses a standard that has no classes for the pollutant.
        class_edges(task.scale, task.pollutant, task.day_hours)

    if request.features:
        features = _named_features(request.features, columns, task)
    else:
        features = _default_features(columns, task)
    return replace(task, features=as_components(features), features_named=bool(request.features))


def _agreed(values: set[str], flag: str) -> str | None:
    """The one value that the table's target columns give, if they give any."""
    if len(values) > 1:
        raise UsageError(f"the table's target columns disagree ({listing(sorted(values))}); choose with {flag}")
    return next(iter(values), None)


def _resolve_target(request: Request, written: list[Recipe], columns: list[str]) -> str:
    """It may end in the statistic that --daily is to forecast, as `o3:dailymax8h` does."""
    asked = request.target
    if len(target_names(asked, columns)) > 1:
        raise UsageError(f"only `train` and `predict` take several targets; give --target one of {asked}")
    written_targets = {recipe.without("lead", "class", "daily").name for recipe in written}
    target = asked or _agreed(written_targets, "--target")
    if target is None:
        target = default_target(columns)
        require(columns, [target], f"name another with --target, or {RUN_ETL}")
    recipe = parse(target)
    if recipe.steps and recipe.steps[-1].kind == "daily":
        if not request.daily:
            raise UsageError(f"--target {target} is a statistic of a day's hours; add --daily")
        recipe = recipe.parent
    if recipe.is_target or recipe.has("class") or recipe.name in _NOT_NUMBERS:
        raise UsageError(f"'{target}' cannot be a --target; name a concentration, and use --horizon and --scale")
    if asked:
        require_sources([target], columns)
    return target


def _resolve_mean_hours(target: str, written: list[Recipe], scale: str | None, step: timedelta) -> int:
    """What --daily forecasts: the statistic that the target names, else the table's, else the standard's."""
    recipe = parse(target)
    for stated in (recipe, *written):
        if hours := stated.day_hours(step):
            return hours
    pollutant = recipe.without("fit").name
    hours = official_day_hours(scale, pollutant)
    if hours * HOUR % step:
        raise UsageError(
            f"--daily forecasts the {daily_words(hours)} of {pollutant}, which needs hourly data; "
            f"for the day's mean, write --target {pollutant}:daily"
        )
    return hours


def _resolve_horizons(asked: str | None, written: list[Recipe], unit: timedelta) -> tuple[int, ...]:
    if asked is not None:
        return parse_range(asked, unit)
    if written:
        return tuple(sorted({count_steps(recipe.total("lead"), unit) for recipe in written}))
    return (1,)


def _resolve_scale(asked: str | None, written: list[Recipe], needs_classes: bool) -> str | None:
    if asked:
        return parse_scale(asked)
    written_scales = {step.argument for recipe in written for step in recipe.steps if step.kind == "class"}
    scale = _agreed(written_scales, "--scale")
    if scale is None and needs_classes:
        return DEFAULT_SCALE
    return scale


def _default_features(columns: list[str], task: Task) -> list[str]:
    """The measurements and derived columns. Memberships take the place of the column that they were made from."""
    recipes = [parse(name) for name in columns if name in MEASUREMENTS or is_derived(name)]
    fuzzified = {recipe.parent for recipe in recipes if recipe.steps and recipe.steps[-1].kind in CORNER_COUNTS}
    return [
        recipe.name
        for recipe in recipes
        if not recipe.is_target and recipe not in fuzzified and recipe.source not in task.hidden
    ]


def _named_features(patterns: Sequence[str], columns: list[str], task: Task) -> list[str]:
    names = expand_columns(patterns, columns)
    # `predict --append` writes a target at horizon 0 when its own model did not read the target either.
    has_estimates = any(parse(name).has("lead") and not parse(name).total("lead") for name in columns)
    for recipe in map(parse, names):
        if recipe.is_target:
            raise UsageError(f"'{recipe.name}' reads the future, so it cannot be a feature; leave it out")
        if recipe.name in _NOT_NUMBERS:
            raise UsageError(f"'{recipe.name}' is not a number, so it cannot be a feature; see `pmtools lagfeat`")
        # Such a model's output is named after the target, and yet was made without reading it.
        is_earlier_estimate = has_estimates and recipe.has("fit") and recipe.root != task.target
        if task.reads_hidden(recipe) and not recipe.stations and not is_earlier_estimate:
            raise UsageError(
                f"at horizon 0, '{recipe.name}' reads the value that is to be estimated; leave it out of --features"
            )
    return names


def expand_columns(patterns: Sequence[str], columns: list[str]) -> list[str]:
    """Names, globs and `weather` as column names. A name may be one that can be rebuilt."""
    inputs = [name for name in columns if name not in _NOT_NUMBERS and not parse(name).is_target]
    found: list[str] = []
    for pattern in whole_names(patterns, columns):
        is_glob = any(character in pattern for character in "*?[")
        if pattern == "weather" and pattern not in columns:
            matches = [name for name in inputs if name in WEATHER]
        elif is_glob and pattern not in columns:
            matches = [name for name in inputs if fnmatchcase(name, pattern)]
        else:
            require_sources([pattern], columns)
            matches = [pattern]
        if not matches:
            if ":fit" in pattern:
                # This has the better message: that an earlier model has to run first.
                require_sources([pattern.rstrip(":*")], columns)
            raise DataError(f"no column matches '{pattern}'; the table has: {listing(inputs, 20)}")
        found += matches
    return list(dict.fromkeys(found))


def as_components(names: Sequence[str]) -> tuple[str, ...]:
    """Replace each wind direction by its sine and cosine."""
    components: list[str] = []
    for name in names:
        if parse(name).is_direction:
            components += [extend(name, "sin"), extend(name, "cos")]
        else:
            components.append(name)
    return tuple(dict.fromkeys(components))


def parse_months(text: str) -> tuple[int, ...]:
    """Read '2..5' or '11,12,1'. A season may wrap round the new year, as in '11..2'."""
    first, _, last = text.partition("..")
    wraps = first.isdecimal() and last.isdecimal() and int(last) < int(first) <= 12
    months = parse_range(f"{first}..12,1..{last}" if wraps else text)
    if not all(1 <= month <= 12 for month in months):
        raise UsageError(f"'{text}' is not a list of months; write it like 2..5")
    return months
