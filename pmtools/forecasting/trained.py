"""A trained model: its fits, and what it remembers of its training data."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from pmtools.features.task import Task
from pmtools.models.protocol import Model, Needs, Output
from pmtools.models.registry import model_class
from pmtools.models.settings import make_settings
from pmtools.table.guidance import Guidance

# The model file's format, which rises whenever what is saved changes its shape.
FORMAT = 2
# The key of the one fit that serves every station.
POOLED = ""
# The one model that can be named in the place of a model file.
PRETRAINED = "pretrained"


@dataclass(frozen=True)
class Trained:
    name: str
    task: Task
    settings: dict[str, Any]
    seed: int
    # The model's own state: by station, or one under POOLED.
    fits: dict[str, Any]
    # The first training time, and for each fit the last: ISO 8601.
    first: str
    last: dict[str, str]
    # (runs, 2): the first and last time of each run of test times between training times. Only a random split has any.
    held_out: np.ndarray
    # How many values of the target it was trained on.
    rows: int
    # The lowest and highest training value of each input.
    ranges: dict[str, list[float]]
    # By station: the target's mean, and its mean absolute change in one step, which scales MASE.
    means: dict[str, float]
    mean_changes: dict[str, float]
    versions: dict[str, str]
    # Of the file that it was read from.
    format: int = FORMAT
    # False only for `pretrained`, until it meets a table.
    has_task: bool = True

    @cached_property
    def model(self) -> Model[Any]:
        return self.model_given(None)

    def model_given(self, guidance: Guidance | None) -> Model[Any]:
        kind = model_class(self.name)
        return kind(self.task, make_settings(kind.Settings, self.settings, self.name), self.seed, guidance)

    @cached_property
    def needs(self) -> Needs:
        return Needs.of_all([self.model.needs(state) for state in self.fits.values()])

    @property
    def is_untrained(self) -> bool:
        """Whether it is `pretrained` as it comes, with no memory of any table."""
        return self.rows == 0

    @property
    def learnt_until(self) -> datetime:
        """The last training time of any fit."""
        return datetime.fromisoformat(max(self.last.values()))

    @property
    def is_classifier(self) -> bool:
        return self.model.output is Output.CLASSES

    def new_stations(self, stations: Iterable[str]) -> list[str]:
        """Those that it was not trained on. `pretrained` as it comes cannot tell."""
        return [] if self.is_untrained else [station for station in stations if station not in self.means]

    def is_unseen(self, fit_key: str, issued: np.ndarray, due: np.ndarray) -> np.ndarray:
        """Whether forecasts by one fit are a fair test: issued after training, or aimed at a held-out time."""
        last = np.datetime64(self.last[fit_key])
        unseen: np.ndarray = (issued > last) | ((issued == last) & (due > last))
        if len(self.held_out):
            run_starts, run_ends = self.held_out.T
            run = np.searchsorted(run_starts, due, side="right") - 1
            unseen |= (run >= 0) & (due <= run_ends[run])
        return unseen
