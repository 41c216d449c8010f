"""The flags of `predict`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from os import PathLike
from typing import TYPE_CHECKING

import polars as pl

from pmtools.errors import UsageError
from pmtools.features.request import Request
from pmtools.flags import as_floats, as_list, as_text, check_type
from pmtools.table.time.clock import Clock
from pmtools.table.time.steps import refuse_zone

if TYPE_CHECKING:
    from pmtools.fetch.station import Station

LATEST = datetime.max
# As places: the stations that `split --stations` has held out.
WITHHELD = "withheld"


@dataclass(frozen=True)
class Wanted:
    """Which forecasts to issue, and what to give beside the default columns."""

    # Issue once per station, from its newest data up to this time; LATEST for a live forecast.
    issued: datetime | None = None
    # Issue from train rows too.
    every_row: bool = False
    scale: str | None = None
    # In percent.
    quantiles: Sequence[float] = ()
    # Give the probability of passing each of these.
    thresholds: Sequence[float] = ()
    # For the `model` column, to tell two runs of one model apart.
    name: str | None = None
    # Give the input table with the model's output added, in place of a forecast table.
    append: bool = False

    # With LATEST: `now` stands in for the clock. With a zone it is one instant, and without one the stations' time.
    now: datetime | None = None
    max_age: timedelta | None = None
    skip: Sequence[str] = ()

    # Mark forecasts above this limit or, given a probability, those at least that likely to pass it.
    alert: float | None = None
    probability: float | None = None

    # As in `Request`. They give `pretrained` its task, and `target` also chooses among a model file's targets.
    target: str | None = None
    horizon: str | None = None
    daily: bool = False

    # In place of `alert` and `thresholds`, where there are several targets.
    alert_by_target: Mapping[str, float] = field(default_factory=dict)
    thresholds_by_target: Mapping[str, Sequence[float]] = field(default_factory=dict)

    # Forecast at these places instead of at the stations: a file, a frame, or WITHHELD.
    at: "pl.DataFrame | str | PathLike[str] | tuple[Station, ...] | None" = None

    def __post_init__(self) -> None:
        # From Python, one value serves as well as a list.
        object.__setattr__(self, "scale", as_text(self.scale))
        object.__setattr__(self, "quantiles", as_floats(self.quantiles))
        object.__setattr__(self, "thresholds", as_floats(self.thresholds))
        object.__setattr__(self, "skip", as_list(self.skip))
        object.__setattr__(self, "target", as_text(self.target))
        check_type("alert_by_target", self.alert_by_target, Mapping)
        check_type("thresholds_by_target", self.thresholds_by_target, Mapping)
        thresholds = {target: as_floats(limits) for target, limits in self.thresholds_by_target.items()}
        object.__setattr__(self, "thresholds_by_target", thresholds)
        if isinstance(self.alert, Mapping):
            raise UsageError("alert takes one concentration; give those of several targets as alert_by_target")
        has_alert = self.alert is not None or bool(self.alert_by_target)
        check_type("issued", self.issued, datetime)
        check_type("now", self.now, datetime)
        check_type("max_age", self.max_age, timedelta)
        if self.issued:
            refuse_zone(self.issued, self.issued.isoformat())
        if sum([self.issued is not None, self.every_row, self.append]) > 1:
            raise UsageError("choose one of --latest, --issued, --all and --append")
        if self.append and (self.scale or self.quantiles or self.thresholds or self.thresholds_by_target or has_alert):
            raise UsageError(
                "--append writes only the model's own output; drop --scale, --quantiles, --exceed and --alert"
            )
        if (self.max_age is not None or self.now or self.skip) and not self.is_live:
            raise UsageError("--max-age, --now and --skip go with --latest")
        if self.alert is not None and not math.isfinite(self.alert):
            raise UsageError("--alert takes a concentration, such as 37.5")
        if self.probability is not None and (not has_alert or not 0 < self.probability <= 1):
            raise UsageError(
                "--probability goes with --alert, and is above 0 and at most 1: --alert 50 --probability 0.6"
            )
        if not all(0 < percent < 100 for percent in self.quantiles):
            raise UsageError("--quantiles takes percentages between 0 and 100, such as 5,50,95")
        self._read_places()

    def _read_places(self) -> None:
        """They are read once, since they may come down a pipe and each target asks for them."""
        if self.at is None:
            return
        if self.append:
            raise UsageError("--append returns the table's own rows, so it cannot go with --at")
        if isinstance(self.at, tuple) or (isinstance(self.at, str) and self.at == WITHHELD):
            return
        if not isinstance(self.at, pl.DataFrame | str | PathLike):
            raise UsageError(f"`at` takes a polars DataFrame or a file's name, not {type(self.at).__name__}")
        # Imported here because the readers of spreadsheets and zones are slow to load.
        from pmtools.fetch.station_table.stations import read_places

        object.__setattr__(self, "at", tuple(read_places(self.at)))

    @property
    def places(self) -> "tuple[Station, ...] | None":
        """None for WITHHELD."""
        return self.at if isinstance(self.at, tuple) else None

    @property
    def request(self) -> Request:
        return Request(self.target, self.horizon, daily=self.daily)

    @property
    def is_live(self) -> bool:
        return self.issued == LATEST

    def clock(self, step: timedelta) -> Clock:
        """The time at which a single issue is made."""
        if self.issued is None or self.is_live:
            return Clock.at(self.now)
        # The row that is stamped with the issue time is read, so its period has ended.
        return Clock(self.issued + step)
