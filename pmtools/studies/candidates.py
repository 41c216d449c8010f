"""What a comparison is asked to compare: models by name, their variants, and saved files."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from pmtools.errors import UsageError, suggestion
from pmtools.features.request import DEFAULT_SCALE, Request, resolve
from pmtools.features.task import Task
from pmtools.flags import as_text
from pmtools.forecasting.model_file.container import load
from pmtools.forecasting.targets.bundle import Bundle, one_of
from pmtools.forecasting.trained import Trained
from pmtools.models.protocol import Output
from pmtools.models.registry import MODELS, model_class
from pmtools.models.settings import make_settings, parse_assignments, spell
from pmtools.table.files.read import is_zip
from pmtools.table.grid import Table, check_step

BASELINES = ("persistence", "climatology")
# A colon or a comma starts a setting only before `name=`, since a value may hold either.
_NEXT_SETTING = re.compile(r"[:,](?=[A-Za-z_-]+=)")


@dataclass(frozen=True)
class Candidate:
    # As it was typed, such as 'svr:kernel=poly' or 'live.model'.
    label: str
    # The model's name in the registry.
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    # What a model file holds. It is scored as it is, with no new fit.
    saved: Trained | None = None

    @property
    def is_baseline(self) -> bool:
        return self.label in BASELINES


def parse_candidates(
    words: Sequence[str], shared: Mapping[str, Any] | None = None, target: str | None = None
) -> list[Candidate]:
    """Read 'rf', 'svr:kernel=poly:degree=2' or a file's path, and add the baselines.

    A `shared` setting goes to each model that has it. `target` chooses from a file that has several.
    """
    shared = shared or {}
    candidates = [_parse_candidate(word, shared, target) for word in dict.fromkeys([*words, *BASELINES])]

    known: set[str] = set()
    for candidate in candidates:
        if not candidate.saved:
            known |= _setting_names(candidate.name)
    for typed_name in shared:
        if typed_name.replace("-", "_") not in known:
            raise UsageError(f"no model to be fitted has a setting '{typed_name}'{suggestion(typed_name, known)}")
    return candidates


def _parse_candidate(word: str, shared: Mapping[str, Any], target: str | None) -> Candidate:
    if word not in MODELS and Path(word).is_file():
        saved = load(word)
        if isinstance(saved, Bundle):
            saved = one_of(saved, target, "compare")
        return Candidate(word, saved.name, saved=saved)
    name, _, variant = word.partition(":")
    own = parse_assignments(_NEXT_SETTING.split(variant)) if variant else {}
    known = _setting_names(name)
    settings = {key: value for key, value in with_underscores(shared).items() if key in known}
    settings |= with_underscores(own)
    # This refuses a wrong name or value.
    make_settings(model_class(name).Settings, settings, name)
    return Candidate(word, name, settings)


def _setting_names(model: str) -> set[str]:
    return {setting.name for setting in fields(model_class(model).Settings)}


def with_underscores(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A setting may be typed with hyphens."""
    return {name.replace("-", "_"): value for name, value in settings.items()}


def is_model(word: str) -> bool:
    """Whether an argument of the command line is a model, and not a table."""
    if word in MODELS:
        return True
    path = Path(word)
    if path.is_file():
        # A model file is a zip archive.
        return path.suffix == ".model" or is_zip(path)
    # A folder, a pipe or stdin.
    if path.exists() or word == "-":
        return False
    # What is left is a variant, a misspelt model or a missing file. Only the last looks like a path.
    name = word.partition(":")[0]
    return "." not in name and "/" not in name


def common_task(candidates: Sequence[Candidate], request: Request, table: Table) -> tuple[Request, Task]:
    """The request with its gaps filled, and the one task that it gives all candidates."""
    saved_tasks = {candidate.label: candidate.saved.task for candidate in candidates if candidate.saved}
    if saved_tasks:
        request = _completed_from_saved(request, list(saved_tasks.values()), table)
    task = resolve(request, table.columns, table.step)

    has_classifier = any(model_class(candidate.name).output is Output.CLASSES for candidate in candidates)
    if has_classifier and not task.scale:
        # The other models must then give classes too.
        request = replace(request, scale=DEFAULT_SCALE)
        task = resolve(request, table.columns, table.step)

    for label, saved in saved_tasks.items():
        if saved.measured != task.measured or saved.period != task.period:
            raise UsageError(f"{label} forecasts another target or time step than the others; compare it apart")
        if not set(task.horizons) <= set(saved.horizons):
            raise UsageError(f"{label} has only horizons {spell(saved.horizons)}; choose among them with --horizon")
    return request, task


def _completed_from_saved(request: Request, saved: list[Task], table: Table) -> Request:
    """Saved models decide whatever the flags leave open."""
    first = saved[0]
    check_step(table.step, first.step)
    common_horizons = [horizon for horizon in first.horizons if all(horizon in task.horizons for task in saved)]
    if not common_horizons:
        raise UsageError("the saved models have no horizon in common; compare them apart")
    first_scale = next((task.scale for task in saved if task.scale), None)
    return replace(
        request,
        target=request.target or first.period.column(first.measured),
        horizon=as_text(request.horizon) or spell(common_horizons),
        scale=request.scale or first_scale,
        daily=request.daily or first.daily,
    )
