"""One table of a standard: the concentrations of a pollutant, over one averaging time, at which its classes change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from pmtools.standards.scales import CONCENTRATION_DECIMALS, FLOAT_NOISE, classify
from pmtools.table.measurements.gases import micrograms_per_ppb

Unit = Literal["ug/m3", "mg/m3", "ppb", "ppm"]
Rows = Literal["hours", "days"]


@dataclass(frozen=True)
class Breakpoints:
    """Each field is a key in TOML: see docs/aqi.md and standards.toml. Here, all concentrations are in µg/m³."""

    pollutant: str
    # The top of each class but the open-ended one.
    limits: Sequence[float]
    # Further concentrations at which the index has a knot: within the last class, and within the others.
    beyond: Sequence[float] = ()
    within: Sequence[float] = ()
    # A mean is first cut down to a multiple of this.
    truncate: float = 0
    # A mean is first rounded to a multiple of this, with halves going to the even one.
    round: float = 0
    # Each band of the index starts this far above the top of the one before.
    step: float = 0
    # The unit that the table was published in.
    unit: Unit = "ug/m3"
    # The length of its mean. A day is rated on its highest such mean. Without it, the standard's `averaging` holds.
    hours: int | None = None
    # Whether it rates only single hours, or only whole days.
    only: Rows | None = None
    # A table for the upper classes alone counts above `start`, where `first_class` begins.
    first_class: int = 1
    start: float = 0
    # Whether it counts only where the pollutant's first table is past `start` too.
    takes_over: bool = False
    # Whether it has no open-ended class, so that anything above its last limit is rated as that limit is.
    capped: bool = False

    @classmethod
    def read(cls, pollutant: str, entry: dict[str, Any]) -> "Breakpoints":
        """From a table in TOML that has been checked."""
        factor = _micrograms_per(entry.get("unit", "ug/m3"), pollutant)
        fields = {"step": entry.get("truncate", 0), **entry}
        for key in fields.keys() & {"limits", "beyond", "within"}:
            fields[key] = [value * factor for value in fields[key]]
        for key in fields.keys() & {"truncate", "round", "step", "start"}:
            fields[key] = fields[key] * factor
        return cls(pollutant, **fields)

    @property
    def class_tops(self) -> list[float]:
        """The top of each class but the table's last, to be shown. One from ppb is rounded to a tenth."""
        limits = self._limits_between_classes
        return [round(limit, 1) for limit in limits] if self.unit != "ug/m3" else limits

    @property
    def edges(self) -> list[float]:
        """The values that a concentration must exceed to enter each class after the table's first."""
        return [self.edge_above(limit) for limit in self._limits_between_classes]

    @property
    def _limits_between_classes(self) -> list[float]:
        return list(self.limits[:-1] if self.capped else self.limits)

    def edge_above(self, limit: float) -> float:
        """The highest concentration that is still within this limit, once it is truncated or rounded."""
        if self.round:
            # Halves go to the even number, so a limit of 60 holds 60.5, but one of 35 does not hold 35.5.
            multiple = math.floor(limit / self.round + FLOAT_NOISE)
            half_above = (multiple + 0.5) * self.round
            return half_above + FLOAT_NOISE if multiple % 2 == 0 else half_above - FLOAT_NOISE
        if self.truncate:
            # Where means are truncated to 0.1, a limit of 9.0 holds everything below 9.1.
            return limit + (self.truncate - FLOAT_NOISE)
        return limit + FLOAT_NOISE

    @property
    def band_tops(self) -> list[float]:
        """The concentration at each of the standard's knots, from that of `first_class` on."""
        return sorted([*self.limits, *self.within, *self.beyond])

    def classes(self, concentration: pl.Expr) -> pl.Expr:
        return classify(concentration, self.edges) + (self.first_class - 1)

    def as_reported(self, concentration: pl.Expr) -> pl.Expr:
        """A mean, held within the table's range, and cut or rounded to the precision that the standard works in."""
        concentration = concentration.clip(0, self.limits[-1] if self.capped else None)
        if self.truncate:
            return ((concentration + FLOAT_NOISE) / self.truncate).floor() * self.truncate
        if self.round:
            multiples = (concentration / self.round).round(CONCENTRATION_DECIMALS)
            return multiples.round(mode="half_to_even") * self.round
        return concentration


def _micrograms_per(unit: Unit, pollutant: str) -> float:
    if unit == "ppb":
        return micrograms_per_ppb(pollutant)
    if unit == "ppm":
        return 1000 * micrograms_per_ppb(pollutant)
    return 1000 if unit == "mg/m3" else 1
