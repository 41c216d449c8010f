"""Mark the forecasts that pass a limit, and give a verdict once they are all written."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl

from pmtools.errors import CheckTripped, DataError, UsageError, at_stations, listing
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.scoring.exceedances.rule import WarningRule
from pmtools.scoring.published import DEGRADED, UNTRUSTED
from pmtools.standards.classing import class_limits
from pmtools.standards.scales import spell_number
from pmtools.table.time.clock import ASK_FOR_ZONE


class Alert:
    """Trips on a forecast above `limit` or, given a probability, on one that is at least that likely to pass it."""

    def __init__(self, trained: Trained, limit: float, probability: float | None = None) -> None:
        self.trained = trained
        self.limit = limit
        self.probability = probability
        # From each batch, the worst forecast that tripped at each station.
        self._worst: list[pl.DataFrame] = []
        # Why it cannot be said that all is clear, by station.
        self._unjudged: dict[str, str] = {}

    def with_its_column(self, wanted: Wanted) -> Wanted:
        """Ask for the probability of passing the limit, if that is what is compared."""
        if self.probability is None or self.trained.is_classifier:
            return wanted
        return replace(wanted, thresholds=[*wanted.thresholds, self.limit])

    def mark(self, batches: Iterable[pl.DataFrame], records: pl.DataFrame | None) -> Iterator[pl.DataFrame]:
        """Add the column `alert`. The stations' `records` come with a single issue, and not with a back-test."""
        rule = self._rule()
        for batch in batches:
            if records is not None:
                self._note_unjudged(batch, records)
            marked = batch.with_columns(alert=rule.warns(batch.columns))
            tripped = marked.filter("alert").select("time", "station", level=rule.level)
            self._worst.append(tripped.filter(pl.col("level") == pl.col("level").max().over("station")))
            yield marked

    def raise_unless_clear(self) -> None:
        """Raise CheckTripped for an alert, or else DataError if any station could not be judged."""
        worst = pl.concat(self._worst).sort("level", "station", "time", descending=[True, False, False])
        if worst.height:
            raise self._tripped(worst)
        if self._unjudged:
            station, reason = next(iter(self._unjudged.items()))
            which = f"{station}: " if len(self._unjudged) > 1 else ""
            raise DataError(f"--alert cannot judge the air{at_stations(list(self._unjudged))} ({which}{reason})")

    def _tripped(self, worst: pl.DataFrame) -> CheckTripped:
        level = worst["level"][0]
        if self.probability is not None:
            peak = f"a {level:.0%} chance"
        elif self.trained.is_classifier:
            peak = f"class {level}"
        else:
            peak = f"{level:.1f}"
        stations = worst["station"].unique(maintain_order=True).to_list()
        return CheckTripped(
            f"alert: {self.trained.task.pollutant} above {self.limit:g}{at_stations(stations)}; "
            f"the worst is {peak} for {worst['time'][0]:%Y-%m-%d %H:%M}{at_stations(stations[:1])}"
        )

    def _rule(self) -> WarningRule:
        if not self.trained.is_classifier:
            return WarningRule(self.limit, self.probability)
        task = self.trained.task
        limits = class_limits(str(task.scale), task.pollutant, task.day_hours)
        if self.limit not in limits:
            choices = listing(map(spell_number, limits), 30)
            raise UsageError(f"{self.trained.name} gives classes only, so --alert takes one of their limits: {choices}")
        return WarningRule(self.limit, self.probability, limits)

    def _note_unjudged(self, forecasts: pl.DataFrame, records: pl.DataFrame) -> None:
        statuses = forecasts.unique("station").select("station", "status", "reason")
        stations = records.join(statuses, on="station", how="left", maintain_order="left")
        doubtful = list(UNTRUSTED)
        if not self.trained.task.reads_target:
            # An estimate has no reading of the target to fall back on, so without an input it is mostly an average.
            doubtful.append(DEGRADED)
        for station in stations.iter_rows(named=True):
            if station["is_closed"]:
                self._unjudged[station["station"]] = "it seems to have closed"
            elif station["status"] is None:
                self._unjudged[station["station"]] = "it has no forecast"
            elif station["status"] in doubtful:
                self._unjudged[station["station"]] = f"{station['status']}, {station['reason']}"
            elif station["lacks_zone"]:
                self._unjudged[station["station"]] = f"without a time zone the data may be late; {ASK_FOR_ZONE}"
